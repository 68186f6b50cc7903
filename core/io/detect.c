/* Choosing a decoder from the first bytes of a file. */
#include "file_name.h"
#include "reader.h"

#include <string.h>

enum { HEAD_BYTES = 4096 };

/* An input whose first bytes have been read ahead. */
typedef struct peeked {
    FILE *rest;
    size_t length, replayed;
    char head[HEAD_BYTES + 1];
} peeked;

static bool has_magic(const peeked *file, size_t offset, const char *magic) {
    size_t length = strlen(magic);
    return offset + length <= file->length && memcmp(file->head + offset, magic, length) == 0;
}

static nd_status refuse_foreign(const peeked *file, const char *name) {
    static const struct {
        size_t offset;
        const char *magic, *advice;
    } foreign[] = {
        {0, "PK\x03\x04", "a zip or .npz archive, which can be read only from a regular file"},
        {0, "\x1f\x8b", "gzip data inside gzip data; unpack it once first"},
        {4, "1AY&SY", "bzip2 data; unpack it first"},
        {0, "\xfd\x37zXZ", "xz data; unpack it first"},
        {0, "\x28\xb5\x2f\xfd", "Zstandard data; unpack it first"},
        {0, "\xff\xfe", "UTF-16 text; save it as ASCII or UTF-8"},
        {0, "\xfe\xff", "UTF-16 text; save it as ASCII or UTF-8"},
        {257, "ustar", "a tar archive; unpack it and name the file inside"},
    };
    for (size_t i = 0; i < ND_COUNT(foreign); i++) {
        /* Text may hold those letters by chance, but no NUL. */
        if (foreign[i].offset == 257 && strlen(file->head) == file->length) continue;
        if (has_magic(file, foreign[i].offset, foreign[i].magic))
            return nd_fail_at(ND_ERROR_UNSUPPORTED, name, 0, "this is %s", foreign[i].advice);
    }
    return ND_OK;
}

/* Matrix Market entries that have lost their banner would pass for a table, so the name counts. */
static bool is_table(const peeked *file, const char *name) {
    const char *text = file->head + (has_magic(file, 0, ND_BYTE_ORDER_MARK) ? 3 : 0);
    text += strspn(text, " \t\f\v\r\n");
    nd_file_format format = nd_file_type_of(name).format;
    if (format == ND_FILE_UNNAMED) return *text != '%' && *text != '\0';
    if (format != ND_FILE_CSV && format != ND_FILE_TSV) return false;
    return !nd_is_matrix_market_tag(text, text + strcspn(text, " \t\r\n"));
}

static ssize_t replay(void *user, char *data, size_t bytes) {
    peeked *file = user;
    size_t left = file->length - file->replayed;
    if (left == 0) {
        size_t read = fread(data, 1, bytes, file->rest);
        return ferror(file->rest) ? -1 : (ssize_t)read;
    }
    if (bytes > left) bytes = left;
    memcpy(data, file->head + file->replayed, bytes);
    file->replayed += bytes;
    return (ssize_t)bytes;
}

static nd_status dispatch(const peeked *file, const nd_input *input, const nd_sink *sink) {
    /* The first byte alone is also a quotation mark in Windows' text. */
    if (has_magic(file, 0, "\x93NU") || (has_magic(file, 0, "\x93") && file->length < 3))
        return nd_decode_npy(input, sink);
    if (has_magic(file, 0, "\x1f\x8b") && !input->is_inflated) return nd_decode_gzip(input, sink);
    ND_TRY(refuse_foreign(file, input->name));
    return is_table(file, input->name) ? nd_decode_table(input, sink)
                                       : nd_decode_matrix_market(input, sink);
}

nd_status nd_decode(const nd_input *input, const nd_sink *sink) {
    peeked file = {.rest = input->stream};
    file.length = fread(file.head, 1, HEAD_BYTES, input->stream);
    if (ferror(input->stream)) return nd_fail_errno(input->name, "read");
    if (file.length == 0) return nd_fail_at(ND_ERROR_FORMAT, input->name, 0, "the file is empty");
    if (input->size >= 0) {
        if (fseeko(input->stream, 0, SEEK_SET) != 0) return nd_fail_errno(input->name, "seek");
        return dispatch(&file, input, sink);
    }
    nd_input whole = *input;
    whole.stream = fopencookie(&file, "r", (cookie_io_functions_t){.read = replay});
    if (!whole.stream) return nd_fail_no_memory();
    nd_status status = dispatch(&file, &whole, sink);
    fclose(whole.stream);
    return status;
}
