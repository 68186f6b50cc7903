/* What sorting is on every back end: lines of an array, and keys that order as unsigned integers.
 * This compiles as C and as CUDA. */
#ifndef ND_COMMON_SORT_LINES_H
#define ND_COMMON_SORT_LINES_H

#include "primitive_rows.h"

typedef struct nd_sort_order {
    int bytes;
    uint64_t sign;     /* the sign bit, or 0 for an unsigned type */
    uint64_t infinity; /* its bits, or 0 for an integer type */
    uint64_t reversal; /* all the element's bits if the order descends, or else 0 */
} nd_sort_order;

/* A sort or a top-k. The axes other than the sorted one have been merged where they can be. */
typedef struct nd_sort_lines {
    int64_t count, length;
    int64_t kept;                    /* how much of each sorted line is written */
    int64_t input_step, output_step; /* along a line */
    int rank;
    int64_t extents[ND_MAX_RANK], input_strides[ND_MAX_RANK], output_strides[ND_MAX_RANK];
    nd_sort_order order;
    bool wants_indices;
    const void *input;
    void *values; /* either of these may be NULL */
    int64_t *indices;
} nd_sort_lines;

typedef struct nd_search {
    nd_sort_order order;
    int64_t length, count;
    bool right;
    const void *sorted, *values;
    int64_t *places;
} nd_search;

#ifdef __cplusplus
extern "C" {
#endif

/* False for a dtype that has no order. */
bool nd_sort_lines_describe(const nd_call *call, nd_sort_lines *lines);
bool nd_search_describe(const nd_call *call, nd_search *search);

#ifdef __cplusplus
}
#endif

/* Where a line starts, in elements. */
ND_HOST_AND_DEVICE int64_t nd_sort_line_start(const nd_sort_lines *lines, const int64_t *strides,
                                              int64_t line) {
    int64_t offset = 0;
    for (int axis = lines->rank - 1; axis > 0; line /= lines->extents[axis--])
        offset += line % lines->extents[axis] * strides[axis];
    return offset + line * strides[0];
}

ND_HOST_AND_DEVICE uint64_t nd_bits_load(const void *data, int bytes, int64_t at) {
    switch (bytes) {
    case 1: return ((const uint8_t *)data)[at];
    case 2: return ((const uint16_t *)data)[at];
    case 4: return ((const uint32_t *)data)[at];
    default: return ((const uint64_t *)data)[at];
    }
}

ND_HOST_AND_DEVICE void nd_bits_store(void *data, int bytes, int64_t at, uint64_t bits) {
    switch (bytes) {
    case 1: ((uint8_t *)data)[at] = (uint8_t)bits; break;
    case 2: ((uint16_t *)data)[at] = (uint16_t)bits; break;
    case 4: ((uint32_t *)data)[at] = (uint32_t)bits; break;
    default: ((uint64_t *)data)[at] = bits;
    }
}

/* The key is no wider than the element, so a GPU may compute it in a narrower word. */
#ifdef __cplusplus
template <typename nd_sort_word>
#else
typedef uint64_t nd_sort_word;
#endif
ND_HOST_AND_DEVICE nd_sort_word nd_sort_key_of(const nd_sort_order *order, nd_sort_word bits) {
    nd_sort_word sign = (nd_sort_word)order->sign, infinity = (nd_sort_word)order->infinity;
    nd_sort_word magnitude = bits & (sign - 1);
    nd_sort_word number = bits & sign ? sign - magnitude : sign + magnitude;
    nd_sort_word of_float = magnitude > infinity ? sign + infinity + 1 : number;
    return (infinity ? of_float : bits ^ sign) ^ (nd_sort_word)order->reversal;
}

ND_HOST_AND_DEVICE uint64_t nd_sort_key_at(const nd_sort_order *order, const void *data,
                                           int64_t at) {
    return nd_sort_key_of(order, nd_bits_load(data, order->bytes, at));
}

/* Writes what belongs at `place` of a line, given that it is the line's element `index`. */
ND_HOST_AND_DEVICE void nd_sort_store(const nd_sort_lines *lines, int64_t input_start,
                                      int64_t output_start, int64_t place, int64_t index) {
    int64_t from = input_start + index * lines->input_step;
    int64_t to = output_start + place * lines->output_step;
    int bytes = lines->order.bytes;
    if (lines->indices) lines->indices[to] = index;
    if (lines->values)
        nd_bits_store(lines->values, bytes, to, nd_bits_load(lines->input, bytes, from));
}

ND_HOST_AND_DEVICE void nd_search_one(const nd_search *search, int64_t at) {
    uint64_t wanted = nd_sort_key_at(&search->order, search->values, at);
    int64_t low = 0, high = search->length;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        uint64_t key = nd_sort_key_at(&search->order, search->sorted, middle);
        bool is_before = search->right ? key <= wanted : key < wanted;
        low = is_before ? middle + 1 : low;
        high = is_before ? high : middle;
    }
    search->places[at] = low;
}

#endif
