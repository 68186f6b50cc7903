/* Where in a table's text its numbers are: what parts the cells, and which rows and columns are
 * titles, names and labels. */
#ifndef ND_IO_TABLE_LAYOUT_H
#define ND_IO_TABLE_LAYOUT_H

#include "csv_rows.h"

#include <inttypes.h>

typedef struct nd_table_layout {
    int64_t line;         /* of the first row of numbers */
    size_t cells;         /* in that row, empty ones too */
    size_t first, extent; /* the numbers are in these columns */
    bool has_labels;      /* the columns before `first` label the rows; else they must be empty */
    size_t names;         /* how many cells of text the row directly above has */
    bool has_header;
    bool starts_with_count; /* the first row is 0, 1, 2 and so on */
} nd_table_layout;

/* Sets the delimiter, and steps past a line such as "sep=;". */
nd_status nd_table_choose_delimiter(nd_csv_text *text);

/* Also sets where labels begin in the text. */
nd_status nd_table_find_layout(nd_csv_text *text, nd_table_layout *layout);

/* A cell kept for a later message. Its line is 0 until it is set. */
typedef struct nd_table_place {
    int64_t line;
    size_t column;
    nd_quoted quoted;
} nd_table_place;

static inline nd_table_place nd_table_place_of(const nd_csv_row *row, size_t column) {
    return (nd_table_place){row->line, column, nd_field_quote(nd_csv_cell(row, column))};
}

#define nd_table_refuse(text, line, column, format, ...)                                           \
    nd_fail_at(ND_ERROR_FORMAT, (text)->name, (line), "column %zu: " format, (size_t)(column) + 1, \
               __VA_ARGS__)

static inline nd_status nd_table_refuse_empty(const nd_csv_text *text, int64_t line,
                                              size_t column) {
    return nd_table_refuse(text, line, column, "%s",
                           "the cell is empty; write a number, or nan for a missing one");
}

#endif
