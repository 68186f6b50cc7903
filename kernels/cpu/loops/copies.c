/* Copies of a strided plane, by element size. */
#include "install.h"

#include <stdlib.h>
#include <string.h>

enum { VECTOR_BYTES = 64, SHORT_RUN = 8, ROWS_AHEAD = 8, SHORT_ROW_BYTES = 1024 };

/* The processor cannot foresee short rows that lie far apart, as a transposing tile's do. */
static inline void prefetch_row(const char *row, int64_t pitch, int64_t bytes) {
    if (bytes <= SHORT_ROW_BYTES && llabs(pitch) > SHORT_ROW_BYTES)
        nd_prefetch(row, ROWS_AHEAD * pitch, bytes / ND_CACHE_LINE + 1);
}

ND_SPECIALISED void fill_row(char *target, const char *source, int64_t count, int64_t size) {
    char pattern[VECTOR_BYTES];
    for (int64_t at = 0; at < VECTOR_BYTES; at += size) memcpy(pattern + at, source, (size_t)size);
    int64_t last = count * size - VECTOR_BYTES;
    for (int64_t at = 0; at < last; at += VECTOR_BYTES) memcpy(target + at, pattern, VECTOR_BYTES);
    memcpy(target + last, pattern, VECTOR_BYTES);
}

/* The inner loop follows the side that would otherwise touch a cache line for each element. */
static nd_plane best_order(nd_plane plane) {
    int64_t across = llabs(plane.source_column) + llabs(plane.target_column);
    int64_t down = llabs(plane.source_row) + llabs(plane.target_row);
    bool swap = plane.rows >= SHORT_RUN && (plane.columns < SHORT_RUN || down < across);
    if (!swap) return plane;
    return (nd_plane){plane.columns,    plane.rows,          plane.target_column,
                      plane.target_row, plane.source_column, plane.source_row};
}

ND_SPECIALISED void copy_elements(char *target, const char *source, nd_plane plane, int64_t size) {
    for (int64_t row = 0; row < plane.rows; row++) {
        char *to = target + row * plane.target_row;
        const char *from = source + row * plane.source_row;
        if (plane.source_column == size) prefetch_row(from, plane.source_row, plane.columns * size);
        _Pragma("GCC unroll 4") for (int64_t i = 0; i < plane.columns; i++)
            memcpy(to + i * plane.target_column, from + i * plane.source_column, (size_t)size);
    }
}

/* From `length` groups of `width` adjacent elements to `width` rows that are `pitch` bytes
 * apart. With a constant width, the compiler turns this into shuffles of whole vectors. */
ND_SPECIALISED void separate(char *restrict rows, const char *restrict groups, int64_t pitch,
                             int64_t length, int width, int64_t size) {
    typedef uint32_t narrow __attribute__((may_alias, aligned(1)));
    typedef uint64_t wide __attribute__((may_alias, aligned(1)));
    ND_SIMD for (int64_t i = 0; i < length; i++) {
        _Pragma("GCC unroll 8") for (int j = 0; j < width; j++) {
            if (size == sizeof(narrow))
                ((narrow *)(rows + j * pitch))[i] = ((const narrow *)groups)[i * width + j];
            else
                ((wide *)(rows + j * pitch))[i] = ((const wide *)groups)[i * width + j];
        }
    }
}

/* Points, colours and the like, as a reduction over each of them loads them. */
ND_SPECIALISED bool separate_if_short(char *to, const char *from, nd_plane plane, int64_t size) {
    if ((size != 4 && size != 8) || plane.target_column != size || plane.source_row != size ||
        plane.source_column != plane.rows * size)
        return false;
    switch (plane.rows) {
    case 2: separate(to, from, plane.target_row, plane.columns, 2, size); return true;
    case 3: separate(to, from, plane.target_row, plane.columns, 3, size); return true;
    case 4: separate(to, from, plane.target_row, plane.columns, 4, size); return true;
    case 8: separate(to, from, plane.target_row, plane.columns, 8, size); return true;
    default: return false;
    }
}

static void copy_rows(char *target, const char *source, nd_plane plane, int64_t bytes) {
    for (int64_t row = 0; row < plane.rows; row++) {
        char *to = target + row * plane.target_row;
        const char *from = source + row * plane.source_row;
        prefetch_row(to, plane.target_row, bytes);
        prefetch_row(from, plane.source_row, bytes);
        memcpy(to, from, (size_t)bytes);
    }
}

ND_SPECIALISED void copy(char *target, const char *source, nd_plane plane, int64_t size) {
    bool long_rows = plane.target_column == size && plane.columns * size >= VECTOR_BYTES;
    if (long_rows && plane.source_column == size) {
        copy_rows(target, source, plane, plane.columns * size);
    } else if (long_rows && plane.source_column == 0) {
        for (int64_t row = 0; row < plane.rows; row++)
            fill_row(target + row * plane.target_row, source + row * plane.source_row,
                     plane.columns, size);
    } else if (!separate_if_short(target, source, plane, size)) {
        copy_elements(target, source, best_order(plane), size);
    }
}

static void copy_1(char *to, const char *from, const nd_plane *plane) { copy(to, from, *plane, 1); }
static void copy_2(char *to, const char *from, const nd_plane *plane) { copy(to, from, *plane, 2); }
static void copy_4(char *to, const char *from, const nd_plane *plane) { copy(to, from, *plane, 4); }
static void copy_8(char *to, const char *from, const nd_plane *plane) { copy(to, from, *plane, 8); }
static void copy_16(char *to, const char *from, const nd_plane *plane) {
    copy(to, from, *plane, 16);
}

void ND_INSTALLER(copies)(nd_loops *loops) {
    static const nd_copy_loop copies[ND_ELEMENT_SIZES] = {copy_1, copy_2, copy_4, copy_8, copy_16};
    memcpy(loops->copy, copies, sizeof copies);
}
