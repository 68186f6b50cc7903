/* Splits text into rows of cells, through libcsv. Lines end with LF, CRLF or CR. A line that begins
 * with # is a comment, unless that is a spreadsheet's mark of an error, such as #N/A. So is the
 * fence of a Markdown code block. */
#ifndef ND_IO_CSV_ROWS_H
#define ND_IO_CSV_ROWS_H

#include "fields.h"

enum { ND_CSV_MAX_COLUMNS = 1 << 24 };

typedef struct nd_csv_text {
    const char *name;
    const char *start, *end;
    char delimiter;      /* a space stands for any number of them */
    int64_t labels_from; /* past this line, unless it is 0, a # may begin a row's label */
} nd_csv_text;

typedef struct nd_csv_row {
    int64_t line; /* where it begins */
    size_t count;
    size_t first, extent; /* the cells before `first` and from `extent` on are empty */
    bool is_empty_cell;   /* it is just "", as pandas writes a missing value in a single column */
    const char *text;
    const size_t *ends;
} nd_csv_row;

/* Without its quotes and outer blanks. Past the last cell, it is empty. */
static inline nd_field nd_csv_cell(const nd_csv_row *row, size_t column) {
    if (column >= row->count) return (nd_field){row->text, row->text};
    return (nd_field){row->text + (column ? row->ends[column - 1] : 0),
                      row->text + row->ends[column]};
}

/* The row lasts for the call. ND_DECLINED ends the walk early, which is then a success. */
typedef nd_status (*nd_csv_visitor)(void *user, const nd_csv_row *row);

/* Fails, and says why, if this build or this machine lacks libcsv. */
nd_status nd_csv_require(const char *name);

/* Blank lines are visited too. */
nd_status nd_csv_walk(const nd_csv_text *text, nd_csv_visitor visit, void *user);

#endif
