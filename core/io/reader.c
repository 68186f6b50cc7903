#include "reader.h"

#include "shape.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void nd_set_file_error(nd_status status, const char *name, int64_t line, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (line > 0)
        nd_set_error(status, "%.1400s:%lld: %s", name, (long long)line, text);
    else
        nd_set_error(status, "%.1400s: %s", name, text);
}

nd_quoted nd_quote_bytes(const char *bytes, size_t length) {
    enum { SHOWN = 40 };
    nd_quoted quoted;
    char *end = stpcpy(quoted.text, "'");
    for (size_t i = 0; i < length && i < SHOWN; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        end += sprintf(end, byte >= ' ' && byte <= '~' ? "%c" : "\\x%02x", byte);
    }
    stpcpy(end, length > SHOWN ? "...'" : "'");
    return quoted;
}

nd_status nd_file_layout_bytes(const nd_input *input, const nd_file_layout *layout, size_t *bytes) {
    if (nd_extents_check(layout->rank, layout->shape) != ND_OK)
        return nd_fail_at(ND_ERROR_FORMAT, input->name, 0,
                          "the header claims an array too large for any memory");
    *bytes = nd_dtype_size(layout->dtype);
    for (int axis = 0; axis < layout->rank; axis++) *bytes *= (size_t)layout->shape[axis];
    return ND_OK;
}

bool nd_grow(void *list, size_t *capacity, size_t needed, size_t item_bytes) {
    if (needed <= *capacity) return true;
    size_t wanted = needed > *capacity + *capacity / 2 ? needed : *capacity + *capacity / 2, bytes;
    if (__builtin_mul_overflow(wanted, item_bytes, &bytes)) return false;
    void *items;
    memcpy(&items, list, sizeof items);
    items = realloc(items, bytes);
    if (!items) return false;
    memcpy(list, &items, sizeof items);
    *capacity = wanted;
    return true;
}
