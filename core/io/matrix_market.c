/* Matrix Market files, read into a dense matrix in F order with the dtype that SciPy gives. */
#include "decimal.h"
#include "fields.h"
#include "file_name.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef enum format { COORDINATE, ARRAY } format;
typedef enum field { REAL, DOUBLE, COMPLEX, INTEGER, UNSIGNED, PATTERN } field;
typedef enum symmetry { GENERAL, SYMMETRIC, SKEW, HERMITIAN } symmetry;

/* The banner's words, in the order of the enums. */
static const char *const object_words[] = {"matrix", NULL};
static const char *const format_words[] = {"coordinate", "array", NULL};
static const char *const field_words[] = {
    "real", "double", "complex", "integer", "unsigned-integer", "pattern", NULL};
static const char *const symmetry_words[] = {"general", "symmetric", "skew-symmetric", "hermitian",
                                             NULL};

static const struct field_facts {
    nd_dtype dtype;
    int numbers;
    const char *described;
} field_facts[] = {
    [REAL] = {ND_F64, 1, "a real number"},
    [DOUBLE] = {ND_F64, 1, "a real number"},
    [COMPLEX] = {ND_C128, 2, "a real number"},
    [INTEGER] = {ND_I64, 1, "a 64-bit integer"},
    [UNSIGNED] = {ND_U64, 1, "an unsigned 64-bit integer"},
    [PATTERN] = {ND_F64, 0, ""},
};

typedef union value {
    double parts[2];
    int64_t integer;
    uint64_t natural;
} value;

typedef struct listing {
    int64_t row, column, line;
} listing;

typedef struct matrix {
    format format;
    field field;
    symmetry symmetry;
    int64_t rows, columns, entries;
    void *data; /* NULL while entries are only checked */
    /* For coordinates with a symmetry: a bit for each place that the file has named. */
    uint8_t *named;
    /* Entries whose mirror image the file has too. They are compared once all sums are known. */
    listing *doubled;
    size_t doubled_count, doubled_capacity;
    nd_fields text;
} matrix;

#define refuse(self, ...)                                                                          \
    nd_fail_at(ND_ERROR_FORMAT, (self)->text.input->name, (self)->text.line, __VA_ARGS__)

bool nd_is_matrix_market_tag(const char *text, const char *end) {
    return nd_is_word(text, end, "%%matrixmarket") || nd_is_word(text, end, "%matrixmarket");
}

static nd_status choose_word(const matrix *self, int position, const char *const *words,
                             int *choice) {
    char known[128] = "", *end = known;
    nd_field given = self->text.field[position];
    for (*choice = 0; words[*choice]; ++*choice) {
        if (nd_is_word(given.start, given.end, words[*choice])) return ND_OK;
        end = stpcpy(stpcpy(end, *choice ? ", " : ""), words[*choice]);
    }
    return refuse(self, "the banner has %s in place of: %s", nd_field_quote(given).text, known);
}

static nd_status read_banner(matrix *self, const nd_input *input) {
    const nd_fields *text = &self->text;
    nd_status status = nd_fields_start(&self->text, input);
    if (status == ND_ERROR_IO) return status;
    if (text->count == 0 || !nd_is_matrix_market_tag(text->field[0].start, text->field[0].end))
        return refuse(self,
                      "not a .npy or Matrix Market file: it begins with %s, not %%%%MatrixMarket",
                      nd_fields_quote_line(text).text);
    ND_TRY(status);
    if (text->count > 5 && *text->field[5].start != '%')
        return refuse(self, "%s follows the banner", nd_field_quote(text->field[5]).text);
    if (text->count < 5)
        return refuse(self, "the banner must be: %%%%MatrixMarket matrix FORMAT FIELD SYMMETRY");
    const char *const *const words[] = {object_words, format_words, field_words, symmetry_words};
    int choices[ND_COUNT(words)];
    for (int i = 0; i < (int)ND_COUNT(words); i++)
        ND_TRY(choose_word(self, i + 1, words[i], &choices[i]));
    self->format = (format)choices[1];
    self->field = (field)choices[2];
    self->symmetry = (symmetry)choices[3];
    if (self->format == ARRAY && self->field == PATTERN)
        return refuse(self, "a pattern matrix must be in coordinate format");
    if (self->field == UNSIGNED && self->symmetry == SKEW)
        return refuse(self, "an unsigned matrix cannot be skew-symmetric");
    return ND_OK;
}

static nd_status read_sizes(matrix *self) {
    const nd_fields *text = &self->text;
    ND_TRY(nd_fields_next(&self->text));
    if (text->count == 0) return refuse(self, "truncated: the file ends before its size line");
    int64_t *const sizes[] = {&self->rows, &self->columns, &self->entries};
    int wanted = self->format == ARRAY ? 2 : 3;
    if (text->count != wanted)
        return refuse(self, "the size line must be ROWS COLUMNS%s, not %s",
                      wanted == 3 ? " ENTRIES" : "", nd_fields_quote_line(text).text);
    for (int i = 0; i < wanted; i++)
        if (!nd_decimal_whole_to_i64(text->field[i].start, text->field[i].end, sizes[i]) ||
            *sizes[i] < 0)
            return refuse(self, "%s is not a size", nd_field_quote(text->field[i]).text);
    if (self->symmetry != GENERAL && self->rows != self->columns)
        return refuse(self, "a %s matrix must be square, not %" PRId64 " x %" PRId64,
                      symmetry_words[self->symmetry], self->rows, self->columns);
    return ND_OK;
}

/* An array with a symmetry lists its lower triangle, and when skew leaves the diagonal out. */
static int64_t first_listed_row(const matrix *self, int64_t column) {
    return self->symmetry == GENERAL ? 0 : column + (self->symmetry == SKEW);
}

static int64_t count_array_entries(const matrix *self) {
    if (self->symmetry == GENERAL) return self->rows * self->columns;
    int64_t side = self->rows - first_listed_row(self, 0);
    return side * (side + 1) / 2;
}

static nd_status refuse_short(const matrix *self, int64_t found) {
    return refuse(self,
                  "truncated: the header claims %" PRId64 " entries, one to a line, but the "
                  "file ends after %" PRId64,
                  self->entries, found);
}

static nd_status check_length(matrix *self) {
    int64_t found;
    ND_TRY(nd_fields_count_rest(&self->text, &found));
    return found < self->entries ? refuse_short(self, found) : ND_OK;
}

static nd_status read_index(const matrix *self, int axis, int64_t *index) {
    nd_field given = self->text.field[axis];
    int64_t extent = axis ? self->columns : self->rows;
    if (!nd_decimal_whole_to_i64(given.start, given.end, index) || *index < 1 || *index > extent)
        return refuse(self, "%s index %s is not an integer from 1 to %" PRId64,
                      axis ? "column" : "row", nd_field_quote(given).text, extent);
    --*index;
    return ND_OK;
}

static nd_status read_value(const matrix *self, const nd_field *given, value *result) {
    const struct field_facts *facts = &field_facts[self->field];
    *result = (value){.parts = {1, 0}};
    for (int i = 0; i < facts->numbers; i++) {
        const char *start = given[i].start, *end = given[i].end;
        bool valid = self->field == INTEGER ? nd_decimal_whole_to_i64(start, end, &result->integer)
                     : self->field == UNSIGNED
                         ? nd_decimal_whole_to_u64(start, end, &result->natural)
                         : nd_decimal_to_f64(start, end, &result->parts[i]);
        if (!valid)
            return refuse(self, "%s is not %s", nd_field_quote(given[i]).text, facts->described);
    }
    return ND_OK;
}

static size_t element_bytes(const matrix *self) {
    return self->field == COMPLEX ? sizeof(value) : sizeof(double);
}

static void *element_at(const matrix *self, int64_t index) {
    return (char *)self->data + (size_t)index * element_bytes(self);
}

static value get(const matrix *self, int64_t index) {
    value item = {0};
    const double *parts = element_at(self, index);
    memcpy(&item.parts[0], &parts[0], sizeof *parts);
    if (self->field == COMPLEX) item.parts[1] = parts[1];
    return item;
}

static void set(const matrix *self, int64_t index, value item) {
    double *parts = element_at(self, index);
    memcpy(&parts[0], &item.parts[0], sizeof *parts);
    if (self->field == COMPLEX) parts[1] = item.parts[1];
}

static bool is_integral(const matrix *self) {
    return self->field == INTEGER || self->field == UNSIGNED;
}

/* Returns false when an integer overflows. */
static bool add(const matrix *self, value *sum, value item) {
    if (self->field == INTEGER)
        return !__builtin_add_overflow(sum->integer, item.integer, &sum->integer);
    if (self->field == UNSIGNED)
        return !__builtin_add_overflow(sum->natural, item.natural, &sum->natural);
    for (int i = 0; i < 2; i++) sum->parts[i] += item.parts[i];
    return true;
}

static bool can_mirror(const matrix *self, value item) {
    return self->symmetry != SKEW || self->field != INTEGER || item.integer != INT64_MIN;
}

/* Coordinate entries are sums, whose zeros have no sign. */
static value mirror(const matrix *self, value item) {
    double zero = self->format == ARRAY ? -0.0 : 0.0;
    if (is_integral(self)) {
        if (self->symmetry == SKEW) item.natural = -item.natural;
    } else if (self->symmetry != SYMMETRIC) {
        if (self->symmetry == SKEW) item.parts[0] = zero - item.parts[0];
        item.parts[1] = zero - item.parts[1];
    }
    return item;
}

static bool is_same_real(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

static bool mirrors_agree(const matrix *self, int64_t row, int64_t column) {
    value a = get(self, row + column * self->rows);
    value b = mirror(self, get(self, column + row * self->rows));
    if (is_integral(self)) return a.natural == b.natural;
    return is_same_real(a.parts[0], b.parts[0]) && is_same_real(a.parts[1], b.parts[1]);
}

static nd_status note_doubled(matrix *self, int64_t row, int64_t column) {
    if (!nd_grow(&self->doubled, &self->doubled_capacity, self->doubled_count + 1, sizeof(listing)))
        return nd_fail_no_memory();
    self->doubled[self->doubled_count++] = (listing){row, column, self->text.line};
    return ND_OK;
}

static nd_status check_doubled(const matrix *self) {
    for (size_t i = 0; i < self->doubled_count; i++) {
        listing entry = self->doubled[i];
        if (mirrors_agree(self, entry.row, entry.column)) continue;
        return nd_fail_at(ND_ERROR_FORMAT, self->text.input->name, entry.line,
                          "entry (%" PRId64 ", %" PRId64 ") disagrees with entry (%" PRId64
                          ", %" PRId64 "), but the banner says that the matrix is %s",
                          entry.row + 1, entry.column + 1, entry.column + 1, entry.row + 1,
                          symmetry_words[self->symmetry]);
    }
    return ND_OK;
}

static nd_status refuse_overflow(const matrix *self) {
    return refuse(self, "summing or negating this entry overflows 64 bits");
}

static bool is_named(const matrix *self, int64_t index) {
    return self->named[index / 8] >> index % 8 & 1;
}

/* Entries with the same coordinates add up. A mirror image holds only until its place is named. */
static nd_status put_coordinate(matrix *self, int64_t row, int64_t column, value item) {
    int64_t index = row + column * self->rows, image = column + row * self->rows;
    bool has_image = self->symmetry != GENERAL && row != column;
    bool is_first = has_image && !is_named(self, index);
    value sum = is_first ? (value){0} : get(self, index);
    if (!add(self, &sum, item) || (has_image && !can_mirror(self, sum)))
        return refuse_overflow(self);
    set(self, index, sum);
    if (!has_image) return ND_OK;
    self->named[index / 8] |= (uint8_t)(1U << index % 8);
    if (is_named(self, image)) return is_first ? note_doubled(self, row, column) : ND_OK;
    set(self, image, mirror(self, sum));
    return ND_OK;
}

/* Only its length tells whether an array with a symmetry lists one triangle or both. So entries are
 * stored as if it were both, and the first that would then be at fault is noted. */
static nd_status put_in_sequence(matrix *self, int64_t index, value item) {
    set(self, index, item);
    if (self->symmetry == GENERAL) return ND_OK;
    if (!can_mirror(self, item)) return refuse_overflow(self);
    int64_t row = index % self->rows, column = index / self->rows;
    if (self->doubled_count > 0 || row >= column || mirrors_agree(self, row, column)) return ND_OK;
    return note_doubled(self, row, column);
}

/* From the end, since each entry moves to a later place. */
static void unpack_triangle(const matrix *self) {
    int64_t side = self->rows, packed = self->entries;
    for (int64_t column = side - 1; column >= 0; column--) {
        int64_t first = first_listed_row(self, column), count = side - first;
        packed -= count;
        memmove(element_at(self, first + column * side), element_at(self, packed),
                (size_t)count * element_bytes(self));
    }
    for (int64_t column = 0; column < side; column++) {
        if (self->symmetry == SKEW) set(self, column + column * side, (value){0});
        for (int64_t row = column + 1; row < side; row++)
            set(self, column + row * side, mirror(self, get(self, row + column * side)));
    }
}

static nd_status read_entry(matrix *self, int64_t number) {
    int indices = self->format == COORDINATE ? 2 : 0;
    int wanted = indices + field_facts[self->field].numbers;
    if (self->text.count != wanted)
        return refuse(self, "%s has %d fields, but an entry in %s %s format has %d",
                      nd_fields_quote_line(&self->text).text, self->text.count,
                      format_words[self->format], field_words[self->field], wanted);
    int64_t row = 0, column = 0;
    if (indices) {
        ND_TRY(read_index(self, 0, &row));
        ND_TRY(read_index(self, 1, &column));
    }
    value item;
    ND_TRY(read_value(self, &self->text.field[indices], &item));
    if (!self->data) return ND_OK;
    return indices ? put_coordinate(self, row, column, item) : put_in_sequence(self, number, item);
}

static nd_status read_entries(matrix *self) {
    int64_t most = self->format == ARRAY ? self->rows * self->columns : self->entries, done = 0;
    for (;; done++) {
        ND_TRY(nd_fields_next(&self->text));
        if (self->text.count == 0) break;
        if (done == most)
            return refuse(self, "%s follows the %" PRId64 " entries that the header claims",
                          nd_fields_quote_line(&self->text).text, most);
        ND_TRY(read_entry(self, done));
    }
    if (done < self->entries) return refuse_short(self, done);
    if (done == most) return check_doubled(self);
    if (done > self->entries)
        return refuse(self,
                      "the file has %" PRId64 " entries, but one triangle has %" PRId64
                      " and the whole matrix %" PRId64,
                      done, self->entries, most);
    if (self->data) unpack_triangle(self);
    return ND_OK;
}

/* Refuses a bad file before memory is taken. Checking every entry doubles the parsing, so that is
 * kept for a file that is small beside its dense matrix. */
static nd_status look_ahead(matrix *self, size_t bytes) {
    enum { MAX_UNCHECKED_EXPANSION = 64 };
    int64_t size = self->text.input->size;
    if (size < 0) return ND_OK;
    nd_fields_place entries = nd_fields_tell(&self->text);
    ND_TRY(bytes / MAX_UNCHECKED_EXPANSION >= (size_t)size ? read_entries(self)
                                                           : check_length(self));
    return nd_fields_seek(&self->text, entries);
}

static nd_status read_matrix(matrix *self, const nd_input *input, const nd_sink *sink) {
    ND_TRY(read_banner(self, input));
    ND_TRY(read_sizes(self));
    nd_file_layout layout = {
        field_facts[self->field].dtype, ND_ORDER_F, 2, {self->rows, self->columns}};
    size_t bytes = 0;
    ND_TRY(nd_file_layout_bytes(input, &layout, &bytes));
    if (self->format == ARRAY) self->entries = count_array_entries(self);
    ND_TRY(look_ahead(self, bytes));
    ND_TRY(sink->reserve(sink->user, &layout, bytes, &self->data));
    if (bytes > 0) memset(self->data, 0, bytes);
    if (self->format == COORDINATE && self->symmetry != GENERAL) {
        self->named = calloc((size_t)(self->rows * self->columns / 8 + 1), 1);
        if (!self->named) return nd_fail_no_memory();
    }
    return read_entries(self);
}

nd_status nd_decode_matrix_market(const nd_input *input, const nd_sink *sink) {
    matrix *self = calloc(1, sizeof *self);
    if (!self) return nd_fail_no_memory();
    nd_status status = read_matrix(self, input, sink);
    free(self->named);
    free(self->doubled);
    free(self);
    return status;
}
