/* What sorting is on every back end: lines of an array, and keys that order as unsigned integers.
 * This compiles as C and as CUDA. */
#ifndef ND_COMMON_SORT_LINES_H
#define ND_COMMON_SORT_LINES_H

#include <nd/plugin/primitives.h>

#ifdef __CUDACC__
#define ND_SORT_FUNCTION static inline __host__ __device__
#else
#define ND_SORT_FUNCTION static inline
#endif

/* The axes other than the sorted one have been merged where they can be.
 */
typedef struct nd_sort_lines {
    int64_t count, length;
    int64_t input_step, output_step; /* along a line */
    int rank;
    int64_t extents[ND_MAX_RANK], input_strides[ND_MAX_RANK], output_strides[ND_MAX_RANK];
    int bytes;
    bool wants_indices;
    uint64_t sign;     /* the sign bit, or 0 for an unsigned type */
    uint64_t infinity; /* its bits, or 0 for an integer type */
    const void *input;
    void *output;
} nd_sort_lines;

#ifdef __cplusplus
extern "C" {
#endif

/* False for a dtype that has no order. */
bool nd_sort_lines_describe(const nd_call *call, nd_sort_lines *lines);

#ifdef __cplusplus
}
#endif

/* Where a line starts, in elements. */
ND_SORT_FUNCTION int64_t nd_sort_line_start(const nd_sort_lines *lines, const int64_t *strides,
                                            int64_t line) {
    int64_t offset = 0;
    for (int axis = lines->rank - 1; axis > 0; line /= lines->extents[axis--])
        offset += line % lines->extents[axis] * strides[axis];
    return offset + line * strides[0];
}

ND_SORT_FUNCTION uint64_t nd_sort_load(const nd_sort_lines *lines, int64_t offset) {
    switch (lines->bytes) {
    case 1: return ((const uint8_t *)lines->input)[offset];
    case 2: return ((const uint16_t *)lines->input)[offset];
    case 4: return ((const uint32_t *)lines->input)[offset];
    default: return ((const uint64_t *)lines->input)[offset];
    }
}

/* The key is no wider than the element. */
ND_SORT_FUNCTION uint64_t nd_sort_key(const nd_sort_lines *lines, int64_t start, int64_t index) {
    uint64_t bits = nd_sort_load(lines, start + index * lines->input_step);
    if (!lines->infinity) return bits ^ lines->sign;
    uint64_t magnitude = bits & (lines->sign - 1);
    if (magnitude > lines->infinity) return lines->sign + lines->infinity + 1;
    return bits & lines->sign ? lines->sign - magnitude : lines->sign + magnitude;
}

/* Writes what belongs at `place` of a line, given that it is the line's element `index`. */
ND_SORT_FUNCTION void nd_sort_store(const nd_sort_lines *lines, int64_t input_start,
                                    int64_t output_start, int64_t place, int64_t index) {
    int64_t at = output_start + place * lines->output_step;
    uint64_t bits = lines->wants_indices
                        ? (uint64_t)index
                        : nd_sort_load(lines, input_start + index * lines->input_step);
    switch (lines->wants_indices ? 8 : lines->bytes) {
    case 1: ((uint8_t *)lines->output)[at] = (uint8_t)bits; break;
    case 2: ((uint16_t *)lines->output)[at] = (uint16_t)bits; break;
    case 4: ((uint32_t *)lines->output)[at] = (uint32_t)bits; break;
    default: ((uint64_t *)lines->output)[at] = bits;
    }
}

#endif
