#include "table_layout.h"

#include "decimal.h"
#include "table_cell.h"

#include <string.h>

enum { SAMPLED_ROWS = 1000, SAMPLED_NUMBERS = 4096 };

typedef struct census {
    size_t of[ND_CELL_KINDS];
    size_t first_other; /* the first cell that is neither empty nor a number */
} census;

static census count_kinds(const nd_csv_row *row, size_t first, size_t most) {
    census found = {.first_other = SIZE_MAX};
    for (size_t column = first; column < row->extent && column < most; column++) {
        nd_cell_kind kind = nd_cell_classify(nd_csv_cell(row, column));
        found.of[kind]++;
        if (kind > ND_CELL_NUMBER && found.first_other == SIZE_MAX) found.first_other = column;
    }
    return found;
}

typedef struct trial {
    char delimiter;
    size_t rows, numbers;
} trial;

/* Titles and labels have spaces too, so those count only in rows of nothing but numbers. */
static nd_status score_row(void *user, const nd_csv_row *row) {
    trial *self = user;
    census found = count_kinds(row, 0, SAMPLED_NUMBERS);
    bool counts = self->delimiter != ' ' || found.of[ND_CELL_WORD] == 0 ||
                  found.of[ND_CELL_NUMBER] > found.of[ND_CELL_WORD];
    if (row->count > 1 && counts) self->numbers += found.of[ND_CELL_NUMBER];
    if (self->numbers > SAMPLED_NUMBERS) self->numbers = SAMPLED_NUMBERS;
    if (row->extent > 0) self->rows++;
    return self->rows < SAMPLED_ROWS && self->numbers < SAMPLED_NUMBERS ? ND_OK : ND_DECLINED;
}

/* The delimiter is the one that gives the most numbers. The comma comes late in a tie, because it
 * may be a decimal mark. */
nd_status nd_table_choose_delimiter(nd_csv_text *text) {
    static const char delimiters[] = "\t;|, ";
    size_t length = (size_t)(text->end - text->start), best = 0;
    if (length > 5 && memcmp(text->start, "sep=", 4) == 0 && strchr(delimiters, text->start[4]) &&
        strchr("\r\n", text->start[5])) {
        text->delimiter = text->start[4];
        text->start += 5;
        return ND_OK;
    }
    nd_error earlier;
    nd_error_save(&earlier);
    text->delimiter = ',';
    for (const char *delimiter = delimiters; *delimiter; delimiter++) {
        if (!memchr(text->start, *delimiter, length)) continue;
        nd_csv_text candidate = *text;
        candidate.delimiter = *delimiter;
        trial result = {.delimiter = *delimiter};
        nd_status status = nd_csv_walk(&candidate, score_row, &result);
        if (status != ND_OK && status != ND_ERROR_FORMAT) return status;
        if (result.numbers <= best) continue;
        best = result.numbers;
        text->delimiter = *delimiter;
    }
    nd_error_restore(&earlier);
    return ND_OK;
}

/* The widest of a run of rows that hold text and no number. */
typedef struct header {
    int64_t line;
    size_t first, extent;
    size_t rows;
    bool is_detached;    /* a blank row follows */
    bool is_numbered;    /* ",0,1,2", as pandas writes for columns without names */
    nd_table_place last; /* the first cell of the last row of the run */
    bool last_has_number;
} header;

/* Rows with text beside values: details of an export, or rows of the table with a bad cell. */
typedef struct doubt {
    nd_table_place place; /* in the first of the widest */
    size_t extent;
    bool blank_follows, names_follow;
} doubt;

typedef struct search {
    nd_csv_text *text;
    nd_table_layout *layout;
    header header;
    doubt doubt;
    nd_table_place first_faulty;
} search;

static bool counts_from_zero(const nd_csv_row *row) {
    for (size_t column = row->first; column < row->extent; column++) {
        nd_field cell = nd_csv_cell(row, column);
        uint64_t number;
        if (!nd_decimal_to_u64(cell.start, cell.end, &number) || number != column - row->first)
            return false;
    }
    return true;
}

static bool has_number_as_word(nd_field cell) {
    for (const char *at = cell.start; at < cell.end;) {
        const char *space = memchr(at, ' ', (size_t)(cell.end - at));
        if (nd_cell_classify((nd_field){at, space ? space : cell.end}) == ND_CELL_NUMBER)
            return true;
        at = space ? space + 1 : cell.end;
    }
    return false;
}

static nd_status take_names(search *self, const nd_csv_row *row) {
    nd_field cell = nd_csv_cell(row, row->first);
    const char *space = memchr(cell.start, ' ', (size_t)(cell.end - cell.start));
    if (nd_is_matrix_market_tag(cell.start, space ? space : cell.end))
        return nd_fail_at(ND_ERROR_FORMAT, self->text->name, row->line,
                          "a Matrix Market banner must be the first line of its file");
    header *names = &self->header;
    if (names->is_detached) *names = (header){0};
    if (row->extent > names->extent || (row->extent == names->extent && row->first < names->first))
        *names = (header){row->line, row->first, row->extent, .rows = names->rows};
    self->text->labels_from = names->first > 0 ? names->line : 0;
    names->rows++;
    names->last = nd_table_place_of(row, row->first);
    names->last_has_number = has_number_as_word(cell);
    self->doubt.names_follow = true;
    return ND_OK;
}

static void take_doubtful(search *self, const nd_csv_row *row, size_t column) {
    doubt *rows = &self->doubt;
    rows->blank_follows = rows->names_follow = false;
    size_t extent = row->is_empty_cell ? 1 : row->extent;
    if (extent <= rows->extent) return;
    rows->extent = extent;
    rows->place = nd_table_place_of(row, column);
}

static nd_status refuse_text(const search *self, const nd_table_place *place) {
    if (strcmp(place->quoted.text, "''") == 0)
        return nd_table_refuse_empty(self->text, place->line, place->column);
    return nd_table_refuse(self->text, place->line, place->column,
                           "%s is not a number; if this row is a title or a header, begin its "
                           "line with #",
                           place->quoted.text);
}

static nd_status check_doubt(const search *self, size_t extent) {
    const doubt *rows = &self->doubt;
    int signs = (rows->extent < extent) + rows->blank_follows + rows->names_follow;
    return rows->extent == 0 || signs >= 2 ? ND_OK : refuse_text(self, &rows->place);
}

static nd_status check_header(const search *self, const nd_csv_row *row) {
    const header *names = &self->header;
    size_t count = names->extent - names->first;
    if (names->rows == 0 || names->is_detached) return ND_OK;
    /* In a single column, only its place tells a name from a bad cell. */
    if (row->extent - row->first == 1 && names->extent == row->extent && count == 1 &&
        (names->rows > 1 || names->last_has_number))
        return refuse_text(self, &names->last);
    bool is_short =
        self->text->delimiter == ' ' ? count + 1 == row->extent : names->extent < row->extent;
    if (count < 2 || !is_short) return ND_OK;
    return nd_table_refuse(self->text, row->line, names->extent,
                           "the row has %zu cells, but line %" PRId64 " names %zu columns; name "
                           "each, or begin a title with #",
                           row->extent, names->line, count);
}

static nd_status settle(search *self, const nd_csv_row *row) {
    const header *names = &self->header;
    bool spans = names->extent == row->extent ||
                 (names->extent > row->extent && self->text->delimiter != ' ' &&
                  (!names->is_detached || names->extent <= row->count));
    nd_table_layout *layout = self->layout;
    *layout = (nd_table_layout){
        .line = row->line,
        .cells = row->count,
        .first = spans ? names->first : row->first,
        .extent = spans ? names->extent : row->extent,
        .has_labels = spans && names->first > 0,
        .names = names->is_detached ? 0 : names->extent - names->first,
        .has_header = spans,
        .starts_with_count = counts_from_zero(row),
    };
    ND_TRY(check_doubt(self, layout->extent));
    if (names->is_numbered && (!spans || row->first > 0))
        return nd_table_refuse(self->text, names->line, 0, "%s",
                               "the cell is empty, but the rows below have no labels for it to "
                               "head; remove the empty column");
    ND_TRY(check_header(self, row));
    return ND_DECLINED;
}

static nd_status search_row(void *user, const nd_csv_row *row) {
    search *self = user;
    header *names = &self->header;
    if (row->is_empty_cell) take_doubtful(self, row, 0);
    if (row->extent == 0) {
        names->is_detached = self->doubt.blank_follows = true;
        return ND_OK;
    }
    if (row->first == 1 && names->extent < row->extent && counts_from_zero(row)) {
        *names = (header){row->line, 1, row->extent, .is_numbered = true};
        self->text->labels_from = row->line;
        self->doubt.names_follow = true;
        return ND_OK;
    }
    /* Under a header that leaves the first columns unnamed, anything may label a row. */
    size_t labels = row->count >= names->extent ? names->first : 0;
    census found = count_kinds(row, labels, SIZE_MAX);
    if (found.first_other == SIZE_MAX && found.of[ND_CELL_NUMBER] == 0)
        found = count_kinds(row, 0, SIZE_MAX);
    if (found.first_other == SIZE_MAX) return settle(self, row);
    if (found.of[ND_CELL_FAULTY] > 0 && self->first_faulty.line == 0)
        self->first_faulty = nd_table_place_of(row, found.first_other);
    bool is_labelled = labels > 0 && nd_cell_classify(nd_csv_cell(row, 0)) == ND_CELL_NUMBER;
    if (found.of[ND_CELL_NUMBER] == 0 && found.of[ND_CELL_WORD] > 0 && !is_labelled)
        return take_names(self, row);
    take_doubtful(self, row, found.first_other);
    return ND_OK;
}

nd_status nd_table_find_layout(nd_csv_text *text, nd_table_layout *layout) {
    search self = {.text = text, .layout = layout};
    *layout = (nd_table_layout){0};
    ND_TRY(nd_csv_walk(text, search_row, &self));
    if (layout->line > 0) return ND_OK;
    if (self.doubt.extent > 0) return refuse_text(&self, &self.doubt.place);
    if (self.first_faulty.line > 0) return refuse_text(&self, &self.first_faulty);
    return nd_fail_at(ND_ERROR_FORMAT, text->name, 0,
                      "not a .npy or Matrix Market file, nor a table with a row of numbers");
}
