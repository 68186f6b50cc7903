/* Reading .npy files of versions 1 to 3. */
#include "dtype_rules.h"
#include "npy_header.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_HEADER_BYTES = 1 << 20,
    CHUNK_BYTES = 1 << 20 /* small enough to be still in cache when its bytes are swapped */
};

typedef struct npy_file {
    const nd_input *input;
    size_t offset;
} npy_file;

static nd_status refuse_truncated(const npy_file *file, size_t needed, size_t held) {
    return nd_fail_at(ND_ERROR_FORMAT, file->input->name, 0,
                      "truncated: the header calls for %zu bytes, but the file holds %zu", needed,
                      held);
}

static nd_status check_holds(const npy_file *file, size_t bytes) {
    int64_t size = file->input->size;
    if (size < 0 || file->offset + bytes <= (size_t)size) return ND_OK;
    return refuse_truncated(file, file->offset + bytes, (size_t)size);
}

static nd_status read_exactly(npy_file *file, void *data, size_t bytes) {
    size_t needed = file->offset + bytes;
    file->offset += fread(data, 1, bytes, file->input->stream);
    if (ferror(file->input->stream)) return nd_fail_errno(file->input->name, "read");
    return file->offset == needed ? ND_OK : refuse_truncated(file, needed, file->offset);
}

static nd_status read_header_length(npy_file *file, size_t *length) {
    const char *name = file->input->name;
    uint8_t start[ND_NPY_MAGIC_BYTES + 2], digits[4] = {0};
    ND_TRY(read_exactly(file, start, sizeof start));
    if (memcmp(start, ND_NPY_MAGIC, ND_NPY_MAGIC_BYTES) != 0)
        return nd_fail_at(ND_ERROR_FORMAT, name, 0, "not a .npy file: its magic string is wrong");
    int major = start[ND_NPY_MAGIC_BYTES], minor = start[ND_NPY_MAGIC_BYTES + 1];
    if (major < 1 || major > 3 || minor != 0)
        return nd_fail_at(ND_ERROR_UNSUPPORTED, name, 0,
                          ".npy version %d.%d is not one of 1.0, 2.0 and 3.0", major, minor);
    ND_TRY(read_exactly(file, digits, major == 1 ? 2 : 4));
    *length =
        digits[0] | (size_t)digits[1] << 8 | (size_t)digits[2] << 16 | (size_t)digits[3] << 24;
    ND_TRY(check_holds(file, *length));
    if (*length <= MAX_HEADER_BYTES) return ND_OK;
    return nd_fail_at(ND_ERROR_FORMAT, name, 0, "a header of %zu bytes is past the limit of %d",
                      *length, MAX_HEADER_BYTES);
}

static nd_status read_header(npy_file *file, nd_npy_header *header) {
    size_t length = 0;
    ND_TRY(read_header_length(file, &length));
    char *text = calloc(1, length + 1);
    if (!text) return nd_fail_no_memory();
    nd_status status = read_exactly(file, text, length);
    if (status == ND_OK) status = nd_npy_parse_header(file->input->name, text, length, header);
    free(text);
    return status;
}

static void swap_bytes(void *data, size_t bytes, size_t width) {
    uint16_t *halves = data;
    uint32_t *words = data;
    uint64_t *longs = data;
    for (size_t i = 0; width == 2 && i < bytes / 2; i++) halves[i] = __builtin_bswap16(halves[i]);
    for (size_t i = 0; width == 4 && i < bytes / 4; i++) words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; width == 8 && i < bytes / 8; i++) longs[i] = __builtin_bswap64(longs[i]);
}

static nd_status read_elements(npy_file *file, const nd_npy_header *header, uint8_t *data,
                               size_t bytes) {
    nd_dtype dtype = header->layout.dtype;
    for (size_t done = 0; done < bytes; done += CHUNK_BYTES) {
        uint8_t *chunk = data + done;
        size_t length = bytes - done < CHUNK_BYTES ? bytes - done : CHUNK_BYTES;
        ND_TRY(read_exactly(file, chunk, length));
        if (header->swapped) swap_bytes(chunk, length, nd_dtype_bytes(nd_dtype_real(dtype)));
        for (size_t i = 0; dtype == ND_BOOL && i < length; i++) chunk[i] = chunk[i] != 0;
    }
    return ND_OK;
}

/* Another array follows when numpy.save is called twice on one open file. Anything else means a
 * damaged shape, or bytes inserted on the way. */
static nd_status check_rest(const npy_file *file) {
    char next[ND_NPY_MAGIC_BYTES] = {0};
    if (fread(next, 1, sizeof next, file->input->stream) == 0) return ND_OK;
    if (memcmp(next, ND_NPY_MAGIC, sizeof next) == 0)
        return nd_fail_at(ND_ERROR_UNSUPPORTED, file->input->name, 0,
                          "the file holds more than one array, the second from byte %zu; save "
                          "each to a file of its own, or as a member of a .npz archive",
                          file->offset);
    return nd_fail_at(ND_ERROR_FORMAT, file->input->name, 0,
                      "corrupt: the file goes on past the %zu bytes that the header calls for",
                      file->offset);
}

nd_status nd_decode_npy(const nd_input *input, const nd_sink *sink) {
    npy_file file = {input, 0};
    nd_npy_header header;
    size_t bytes = 0;
    void *data = NULL;
    ND_TRY(read_header(&file, &header));
    ND_TRY(nd_file_layout_bytes(input, &header.layout, &bytes));
    ND_TRY(check_holds(&file, bytes));
    ND_TRY(sink->reserve(sink->user, &header.layout, bytes, &data));
    ND_TRY(read_elements(&file, &header, data, bytes));
    return check_rest(&file);
}
