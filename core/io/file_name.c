#include "file_name.h"

#include <string.h>

bool nd_is_word(const char *text, const char *end, const char *word) {
    if ((size_t)(end - text) != strlen(word)) return false;
    for (const char *at = text; at < end; at++)
        if ((*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at) != *word++) return false;
    return true;
}

static bool ends_with(const char *name, size_t length, const char *suffix) {
    size_t tail = strlen(suffix);
    return length >= tail && nd_is_word(name + length - tail, name + length, suffix);
}

nd_file_type nd_file_type_of(const char *name) {
    static const char *const suffixes[] = {[ND_FILE_NPY] = ".npy",
                                           [ND_FILE_NPZ] = ".npz",
                                           [ND_FILE_MTX] = ".mtx",
                                           [ND_FILE_CSV] = ".csv",
                                           [ND_FILE_TSV] = ".tsv"};
    size_t length = strlen(name);
    nd_file_type type = {ND_FILE_UNNAMED, ends_with(name, length, ".gz")};
    if (type.is_gzip) length -= strlen(".gz");
    for (int format = ND_FILE_NPY; format <= ND_FILE_TSV; format++)
        if (ends_with(name, length, suffixes[format])) type.format = (nd_file_format)format;
    return type;
}
