#include "writer.h"

#include "chunks.h"
#include "decimal.h"
#include "dtype_rules.h"
#include "npy_header.h"

#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <string.h>

enum { MAX_ELEMENT_TEXT = 80 };

static bool is_table(nd_file_format format) {
    return format == ND_FILE_CSV || format == ND_FILE_TSV;
}

static bool is_text(nd_file_format format) { return is_table(format) || format == ND_FILE_MTX; }

nd_status nd_check_encodable(const nd_array *array, nd_file_format format, const char *name) {
    if (is_text(format) && nd_array_rank(array) > 2)
        return nd_fail_at(ND_ERROR_SHAPE, name, 0,
                          "this format holds a matrix, but the array has %d axes; save it as .npy",
                          nd_array_rank(array));
    if (is_table(format) && nd_array_size(array) == 0)
        return nd_fail_at(ND_ERROR_SHAPE, name, 0,
                          "a table cannot hold the shape of an empty array; save it as .npy");
    return ND_OK;
}

static nd_status copy_chunks(nd_chunks *chunks, nd_output *output) {
    do {
        ND_TRY(nd_chunks_next(chunks));
        ND_TRY(nd_output_write(output, chunks->data, chunks->count * nd_dtype_size(chunks->dtype)));
    } while (chunks->count > 0);
    return ND_OK;
}

static nd_status encode_npy(const nd_array *array, nd_output *output) {
    nd_file_layout layout = nd_npy_layout_of(array);
    char preamble[ND_NPY_PREAMBLE_MAX];
    ND_TRY(nd_output_write(output, preamble, nd_npy_format_preamble(&layout, preamble)));
    nd_chunks chunks;
    nd_status status = nd_chunks_open(&chunks, array, layout.dtype, layout.order);
    if (status == ND_OK) status = copy_chunks(&chunks, output);
    nd_chunks_close(&chunks);
    return status;
}

/* Text that reads back as the same f64. A whole number gets ".0", so that it is told from an
 * integer and a first row of 0, 1, 2 is not taken for a header. */
static char *print_real(char *out, double value) {
    if (isnan(value)) return stpcpy(out, "nan");
    char text[32];
    double back;
    int length = snprintf(text, sizeof text, "%.15g", value);
    if (!nd_decimal_to_f64(text, text + length, &back) || back != value)
        snprintf(text, sizeof text, "%.17g", value);
    return stpcpy(stpcpy(out, text), strpbrk(text, ".en") ? "" : ".0");
}

static char *print_element(char *out, const nd_chunks *chunks, size_t i, nd_file_format format) {
    if (chunks->dtype == ND_I64)
        return out + sprintf(out, "%" PRId64, ((const int64_t *)chunks->data)[i]);
    if (chunks->dtype == ND_U64)
        return out + sprintf(out, "%" PRIu64, ((const uint64_t *)chunks->data)[i]);
    if (chunks->dtype == ND_F64) return print_real(out, ((const double *)chunks->data)[i]);
    const double *parts = (const double *)chunks->data + 2 * i;
    if (format == ND_FILE_MTX) return print_real(stpcpy(print_real(out, parts[0]), " "), parts[1]);
    out = print_real(stpcpy(out, "("), parts[0]);
    if (isnan(parts[1]) || !signbit(parts[1])) *out++ = '+';
    return stpcpy(print_real(out, parts[1]), "j)");
}

typedef struct printer {
    nd_output *output;
    nd_file_format format;
    int64_t per_line, on_line;
} printer;

static nd_status print_chunk(printer *self, const nd_chunks *chunks) {
    char text[8192], *end = text;
    for (size_t i = 0; i < chunks->count; i++) {
        end = print_element(end, chunks, i, self->format);
        if (++self->on_line == self->per_line) self->on_line = 0;
        end = stpcpy(end, self->on_line == 0 ? "\n" : self->format == ND_FILE_TSV ? "\t" : ",");
        if (end + MAX_ELEMENT_TEXT < text + sizeof text) continue;
        ND_TRY(nd_output_write(self->output, text, (size_t)(end - text)));
        end = text;
    }
    return nd_output_write(self->output, text, (size_t)(end - text));
}

static nd_status print_chunks(printer *self, nd_chunks *chunks, locale_t plain) {
    do {
        ND_TRY(nd_chunks_next(chunks));
        locale_t usual = uselocale(plain);
        nd_status status = print_chunk(self, chunks);
        uselocale(usual);
        ND_TRY(status);
    } while (chunks->count > 0);
    return ND_OK;
}

/* Each value is written as the widest dtype of its kind has it, which is what readers give back. */
static nd_dtype widest_of_kind(nd_dtype dtype) {
    if (nd_dtype_kind(dtype) == ND_KIND_COMPLEX) return ND_C128;
    if (nd_dtype_kind(dtype) == ND_KIND_FLOAT) return ND_F64;
    return dtype == ND_U64 ? ND_U64 : ND_I64;
}

static nd_status write_banner(nd_output *output, nd_dtype dtype, int64_t rows, int64_t columns) {
    static const char *const fields[] = {[ND_I64] = "integer",
                                         [ND_U64] = "unsigned-integer",
                                         [ND_F64] = "real",
                                         [ND_C128] = "complex"};
    char text[128];
    int length = snprintf(text, sizeof text,
                          "%%%%MatrixMarket matrix array %s general\n%" PRId64 " %" PRId64 "\n",
                          fields[dtype], rows, columns);
    return nd_output_write(output, text, (size_t)length);
}

/* A vector is a column. */
static nd_status encode_text(const nd_array *array, nd_file_format format, nd_output *output) {
    int64_t rows = nd_array_rank(array) > 0 ? nd_array_shape(array)[0] : 1;
    int64_t columns = nd_array_rank(array) > 1 ? nd_array_shape(array)[1] : 1;
    nd_dtype dtype = widest_of_kind(nd_array_dtype(array));
    if (format == ND_FILE_MTX) ND_TRY(write_banner(output, dtype, rows, columns));
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) return nd_fail_no_memory();
    printer self = {output, format, is_table(format) ? columns : 1, 0};
    nd_chunks chunks;
    nd_status status =
        nd_chunks_open(&chunks, array, dtype, is_table(format) ? ND_ORDER_C : ND_ORDER_F);
    if (status == ND_OK) status = print_chunks(&self, &chunks, plain);
    nd_chunks_close(&chunks);
    freelocale(plain);
    return status;
}

nd_status nd_encode(const nd_array *array, nd_file_format format, nd_output *output) {
    return is_text(format) ? encode_text(array, format, output) : encode_npy(array, output);
}
