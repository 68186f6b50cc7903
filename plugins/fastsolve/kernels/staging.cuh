/* Moves a tile of each of several matrices between global and shared memory. Whatever the strides,
 * neighbouring threads take the elements that lie closest together. The host works out how, since
 * for tiny matrices that would take more instructions than the product. */
#pragma once

#include "async_copy.cuh"
#include "product_parameters.h"

static_assert(sizeof(word) == ND_PRODUCT_WORD);

constexpr int UNROLLED_MOVES = 4;

ND_INLINE int lane_quotient(unsigned count, unsigned inverse) {
    return count * inverse >> ND_INVERSE_BITS;
}

struct tiles {
    const nd_tile_layout &layout;
    scalar *global;
    int matrices, rows, columns;

    ND_INLINE scalar *shared() const { return dynamic_shared<scalar>() + layout.start; }

    ND_INLINE int extent_along(const nd_tile_axis &axis) const {
        unsigned extents = (matrices << ND_MATRICES_BIT) + (rows << ND_ROWS_BIT) +
                           (columns << ND_COLUMNS_BIT) + (1 << ND_ONE_BIT);
        return extents >> axis.extent_bit & ((1 << ND_EXTENT_BITS) - 1);
    }
};

template <class Unit, class Move> ND_INLINE void for_each_unit(const tiles &t, Move move) {
    const nd_tile_axis &x = t.layout.axes[0], &y = t.layout.axes[1], &z = t.layout.axes[2];
    int line = lane_quotient(threadIdx.x, x.inverse), k = lane_quotient(line, y.inverse);
    int first_i = threadIdx.x - line * x.lanes, j = line - k * y.lanes;
    int width = unsigned(t.extent_along(x)) / (sizeof(Unit) / sizeof(scalar)),
        height = t.extent_along(y);
    if (k >= z.lanes || first_i >= width || j >= height) return;
    int count = lane_quotient(t.extent_along(z) - k + z.lanes - 1, z.inverse);
    scalar *first_global = element(t.global, z.stride, k), *first_shared = t.shared() + k * z.pitch;
    long long stride = (long long)z.stride * z.lanes;
    int pitch = z.pitch * z.lanes;
#pragma unroll 1
    do {
        int i = first_i;
#pragma unroll 1
        do {
            scalar *global = element(element(first_global, x.stride, i), y.stride, j);
            scalar *shared = first_shared + (i * x.pitch + j * y.pitch);
            int left = count;
#pragma unroll 1
            for (; left >= UNROLLED_MOVES; left -= UNROLLED_MOVES)
#pragma unroll
                for (int u = 0; u < UNROLLED_MOVES; u++, global += stride, shared += pitch)
                    move((Unit *)shared, (Unit *)global);
#pragma unroll 1
            for (; left > 0; left--, global += stride, shared += pitch)
                move((Unit *)shared, (Unit *)global);
        } while ((i += x.lanes) < width);
    } while ((j += y.lanes) < height);
}

/* Calls move(shared, global) for each element or, where the layout allows it, each word. */
template <class Move> ND_INLINE void for_each_element(const tiles &t, Move move) {
    if (t.layout.by_words)
        for_each_unit<word>(t, move);
    else
        for_each_unit<scalar>(t, move);
}

ND_INLINE word conjugate(word x) {
    conjugate_all(x.at);
    return x;
}

ND_INLINE void write_global(word *at, word x) { __stwb((float4 *)at, *(float4 *)&x); }

/* For numbers under 2^20, in a fifth of a division's instructions. */
ND_INLINE int small_quotient(int dividend, int divisor) {
    return int((float(dividend) + 0.5f) * estimate_reciprocal(float(divisor)));
}

/* Calls visit(shared, matrix, row, column) for each element. It is slower, and for tiles that a
 * diagonal may run through. */
template <class Visit> ND_INLINE void for_each_place(const tiles &t, Visit visit) {
    int count = (t.layout.matrix_pitch ? t.matrices : 1) * t.rows * t.columns;
#pragma unroll 2
    for (int index = threadIdx.x; index < count; index += THREADS) {
        int line = small_quotient(index, t.columns), matrix = small_quotient(line, t.rows);
        int row = line - matrix * t.rows, column = index - line * t.columns;
        visit(t.shared() + matrix * t.layout.matrix_pitch + row * t.layout.row_pitch + column,
              matrix, row, column);
    }
}

/* The elements are there after finish_own_copies and a barrier. */
ND_INLINE void begin_loading(const tiles &t) {
    for_each_element(t, [](auto *to, auto *from) { begin_copy(to, from); });
}

/* A thread changes the elements that it has loaded, so no barrier need come first. */
ND_INLINE void conjugate_own_copies(const tiles &t) {
    for_each_element(t, [](auto *copy, auto *) { *copy = conjugate(*copy); });
}

ND_INLINE void store_tiles(const tiles &t) {
    for_each_element(t, [](auto *from, auto *to) { write_global(to, *from); });
}
