/* Tables of numbers, such as CSV and TSV. One pass checks every cell and settles the shape, the
 * dtype and the decimal mark; a second fills the array. */
#include "file_name.h"
#include "table_cell.h"
#include "table_layout.h"

#include <stdlib.h>
#include <string.h>

/* What the cells are under one decimal mark. */
typedef struct reading {
    nd_table_place objection; /* the first cell that is no number under this mark */
    bool has_complex, has_fraction, has_negative;
    bool needs_integers; /* an integer that f64 would round */
    bool passes_i64;
} reading;

typedef struct table {
    nd_csv_text text;
    nd_table_layout layout;
    int64_t rows;
    reading under[2];
    nd_table_place ambiguous; /* the first cell that is another number under each mark */
    bool has_later_integer;   /* below the first row */
    bool has_point_zero;      /* such as 2.0, from a writer that would not have written a bare 0 */
    bool may_be_one_column;   /* so far, each row would read as a number with a decimal comma */

    nd_decimal_mark mark;
    nd_dtype dtype;
    char *next; /* element to fill */
} table;

static bool is_data(const table *self, const nd_csv_row *row) {
    bool is_blank = row->extent == 0 && !(row->is_empty_cell && self->layout.extent == 1);
    return row->line >= self->layout.line && !is_blank;
}

static bool has(nd_field cell, char letter) {
    return memchr(cell.start, letter, (size_t)(cell.end - cell.start)) != NULL;
}

static bool fits_f64(uint64_t magnitude) {
    return magnitude == 0 || magnitude >> __builtin_ctzll(magnitude) >> 53 == 0;
}

static void note_number(reading *self, const nd_cell_number *number) {
    bool negative = number->parts[0] < 0;
    self->has_complex |= number->is_complex;
    self->has_fraction |= !number->is_integer;
    if (!number->is_integer) return;
    self->has_negative |= negative;
    self->needs_integers |= !fits_f64(number->magnitude);
    self->passes_i64 |= number->magnitude > (uint64_t)INT64_MAX + negative;
}

static nd_status refuse_mixed_marks(const table *self, const nd_csv_row *row, size_t column,
                                    nd_decimal_mark failed) {
    const nd_table_place *other = &self->under[!failed].objection;
    return nd_table_refuse(&self->text, row->line, column,
                           "%s needs a decimal %s, but %s on line %" PRId64 " needs a decimal %s",
                           nd_field_quote(nd_csv_cell(row, column)).text,
                           failed == ND_DECIMAL_POINT ? "comma" : "point", other->quoted.text,
                           other->line, failed == ND_DECIMAL_POINT ? "point" : "comma");
}

static nd_status check_cell(table *self, const nd_csv_row *row, size_t column) {
    nd_field cell = nd_csv_cell(row, column);
    if (cell.start == cell.end) return nd_table_refuse_empty(&self->text, row->line, column);
    bool is_open = !self->under[0].objection.line && !self->under[1].objection.line;
    for (nd_decimal_mark mark = ND_DECIMAL_POINT; mark <= ND_DECIMAL_COMMA; mark++) {
        reading *under = &self->under[mark];
        nd_cell_number number;
        if (under->objection.line) continue;
        if (nd_cell_read(cell, mark, &number)) {
            note_number(under, &number);
            self->has_later_integer |= self->rows > 0 && number.is_integer && !has(cell, '.');
            self->has_point_zero |= cell.end - cell.start > 2 && memcmp(cell.end - 2, ".0", 2) == 0;
            continue;
        }
        if (nd_cell_classify(cell) != ND_CELL_NUMBER)
            return nd_table_refuse(&self->text, row->line, column, "%s is not a number",
                                   nd_field_quote(cell).text);
        if (self->under[!mark].objection.line) return refuse_mixed_marks(self, row, column, mark);
        under->objection = nd_table_place_of(row, column);
    }
    /* A comma is the doubtful mark, except between semicolons, where it is the point. */
    if (is_open && !self->ambiguous.line && has(cell, self->text.delimiter == ';' ? '.' : ','))
        self->ambiguous = nd_table_place_of(row, column);
    return ND_OK;
}

static nd_status check_margin(const table *self, const nd_csv_row *row) {
    const nd_table_layout *layout = &self->layout;
    for (size_t column = row->first; column < layout->first; column++) {
        if (!layout->has_labels) return nd_table_refuse_empty(&self->text, layout->line, column);
        nd_field cell = nd_csv_cell(row, column);
        nd_cell_number number;
        if (nd_cell_classify(cell) != ND_CELL_NUMBER) continue;
        bool is_index = nd_cell_read(cell, ND_DECIMAL_POINT, &number) && number.is_integer;
        if (is_index && column + 1 == layout->first) continue;
        return nd_table_refuse(&self->text, row->line, column,
                               "%s is in a column without a name, so it may be a row's label or a "
                               "value; name the column or remove it",
                               nd_field_quote(cell).text);
    }
    return ND_OK;
}

static bool is_digits(nd_field cell) {
    while (cell.start < cell.end && *cell.start >= '0' && *cell.start <= '9') cell.start++;
    return cell.start == cell.end;
}

#define ONE_COLUMN_ADVICE "if the commas are decimal marks, add a first line that reads sep=;"

static nd_status check_width(const table *self, const nd_csv_row *row) {
    const nd_table_layout *layout = &self->layout;
    if (row->extent <= layout->extent && row->count >= layout->extent) return ND_OK;
    bool is_long = row->extent > layout->extent;
    if (is_long && !layout->has_header && layout->cells >= row->extent)
        return nd_table_refuse_empty(&self->text, layout->line, layout->extent);
    size_t cells = is_long ? row->extent : row->count;
    return nd_table_refuse(&self->text, row->line, is_long ? layout->extent : cells,
                           "the row has %zu cell%s, but the table has %zu column%s%s", cells,
                           cells == 1 ? "" : "s", layout->extent, layout->extent == 1 ? "" : "s",
                           self->may_be_one_column ? "; " ONE_COLUMN_ADVICE : "");
}

static nd_status check_row(void *user, const nd_csv_row *row) {
    table *self = user;
    if (!is_data(self, row)) return ND_OK;
    self->may_be_one_column = self->may_be_one_column && row->count <= 2 &&
                              is_digits(nd_csv_cell(row, 1)) && !has(nd_csv_cell(row, 0), '.');
    ND_TRY(check_width(self, row));
    ND_TRY(check_margin(self, row));
    for (size_t column = self->layout.first; column < self->layout.extent; column++)
        ND_TRY(check_cell(self, row, column));
    self->rows++;
    return ND_OK;
}

/* Tables whose every cell is a number, and that can still be read in two ways. */
static nd_status check_meaning(const table *self) {
    const nd_table_layout *layout = &self->layout;
    const nd_table_place *cell = &self->ambiguous;
    if (cell->line && !self->under[0].objection.line && !self->under[1].objection.line)
        return nd_table_refuse(&self->text, cell->line, cell->column,
                               "the mark in %s may be a decimal mark or part thousands, and no "
                               "other cell tells; give one number a further decimal, or save "
                               "without thousands marks",
                               cell->quoted.text);
    bool expects_one_column =
        layout->names == 1 || nd_file_type_of(self->text.name).format == ND_FILE_TSV;
    if (self->may_be_one_column && layout->extent == 2 && !layout->has_header && expects_one_column)
        return nd_table_refuse(&self->text, layout->line, 1, "%s",
                               "this may be one column or two; " ONE_COLUMN_ADVICE
                               ", and if not, name both columns");
    if (layout->starts_with_count && !layout->has_header && self->rows > 1 &&
        (!self->has_later_integer || self->has_point_zero))
        return nd_table_refuse(&self->text, layout->line, layout->first, "%s",
                               "the row counts from 0 above rows of decimals, so it may be the "
                               "header that pandas writes; if so, begin its line with #, and if "
                               "not, write 0.0");
    return ND_OK;
}

static nd_decimal_mark choose_mark(const table *self) {
    if (self->under[ND_DECIMAL_POINT].objection.line) return ND_DECIMAL_COMMA;
    if (self->under[ND_DECIMAL_COMMA].objection.line) return ND_DECIMAL_POINT;
    return self->text.delimiter == ';' ? ND_DECIMAL_COMMA : ND_DECIMAL_POINT;
}

static nd_dtype choose_dtype(const reading *cells) {
    if (cells->has_complex) return ND_C128;
    if (cells->has_fraction || !cells->needs_integers) return ND_F64;
    if (!cells->passes_i64) return ND_I64;
    return cells->has_negative ? ND_F64 : ND_U64;
}

static nd_status fill_row(void *user, const nd_csv_row *row) {
    table *self = user;
    if (!is_data(self, row)) return ND_OK;
    size_t bytes = nd_dtype_size(self->dtype);
    bool is_integral = self->dtype == ND_I64 || self->dtype == ND_U64;
    for (size_t column = self->layout.first; column < self->layout.extent; column++) {
        nd_cell_number number;
        /* The cell has been checked, so only the lack of memory for a locale can fail it. */
        if (!nd_cell_read(nd_csv_cell(row, column), self->mark, &number))
            return nd_fail_no_memory();
        uint64_t integer = number.parts[0] < 0 ? -number.magnitude : number.magnitude;
        self->next = mempcpy(self->next, is_integral ? (void *)&integer : number.parts, bytes);
    }
    return ND_OK;
}

static nd_status read_table(const nd_input *input, nd_csv_text text, const nd_sink *sink) {
    table self = {.text = text};
    ND_TRY(nd_table_choose_delimiter(&self.text));
    ND_TRY(nd_table_find_layout(&self.text, &self.layout));
    self.may_be_one_column = self.text.delimiter == ',';
    ND_TRY(nd_csv_walk(&self.text, check_row, &self));
    ND_TRY(check_meaning(&self));
    self.mark = choose_mark(&self);
    self.dtype = choose_dtype(&self.under[self.mark]);
    nd_file_layout layout = {
        self.dtype, ND_ORDER_C, 2, {self.rows, (int64_t)(self.layout.extent - self.layout.first)}};
    size_t bytes = 0;
    void *data = NULL;
    ND_TRY(nd_file_layout_bytes(input, &layout, &bytes));
    ND_TRY(sink->reserve(sink->user, &layout, bytes, &data));
    self.next = data;
    return nd_csv_walk(&self.text, fill_row, &self);
}

static nd_status refuse_long(const nd_input *input, uint64_t limit) {
    return nd_fail_at(ND_ERROR_OUT_OF_MEMORY, input->name, 0,
                      "the table's text is longer than the memory limit (memory.host_limit), "
                      "which is %" PRIu64,
                      limit);
}

static nd_status read_text(const nd_input *input, uint64_t limit, char **text, size_t *length) {
    enum { STEP = 1 << 16 };
    for (size_t capacity = 0, got = STEP; got == STEP;) {
        if (!nd_grow(text, &capacity, *length + STEP, 1)) return nd_fail_no_memory();
        got = fread(*text + *length, 1, STEP, input->stream);
        if (ferror(input->stream)) return nd_fail_errno(input->name, "read");
        const char *nul = memchr(*text + *length, '\0', got);
        if (nul)
            return nd_fail_at(ND_ERROR_FORMAT, input->name, 0,
                              "not a .npy or Matrix Market file, nor a table in ASCII or UTF-8: "
                              "byte %td is NUL",
                              nul - *text);
        *length += got;
        if (*length > limit || (input->size > 0 && (uint64_t)input->size > limit))
            return refuse_long(input, limit);
    }
    return ND_OK;
}

nd_status nd_decode_table(const nd_input *input, const nd_sink *sink) {
    ND_TRY(nd_csv_require(input->name));
    char *text = NULL;
    size_t length = 0;
    nd_status status = read_text(input, sink->limit, &text, &length);
    if (status == ND_OK) {
        size_t skipped = length >= 3 && memcmp(text, ND_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
        status = read_table(
            input, (nd_csv_text){input->name, text + skipped, text + length, ',', 0}, sink);
    }
    free(text);
    return status;
}
