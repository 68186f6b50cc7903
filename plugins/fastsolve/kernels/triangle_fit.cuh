/* Solves with the triangle of a QR factorisation, for the right-hand sides and for the identity.
 * Only the lengths of the inverse's columns are kept: they bound the triangle's condition.
 *
 * With R the scaled triangle and D its columns' scales over the largest, the system is R D for a
 * tall matrix, and D R' for a wide one. */
#pragma once

#include "column_tile.cuh"

/* The columns of R from the last, or those of R' from the first, without the diagonal. */
struct triangle_source {
    operand triangle;
    bool lower;
    int count;

    ND_INLINE int index_of(int step) const { return lower ? step : count - 1 - step; }

    ND_INLINE streamed_column column_of(int step) const {
        int j = index_of(step);
        return {strip(triangle, j), lower ? j + 1 : 0, lower ? triangle.rows : j, -1};
    }

    ND_INLINE scalar number_of(int step) const {
        return element_of<scalar>(triangle, index_of(step), index_of(step));
    }
};

ND_INLINE real from_lane(real x, int lane) { return __shfl_sync(WARP, x, lane, LANES); }

ND_INLINE complex from_lane(complex x, int lane) {
    return {from_lane(x.re, lane), from_lane(x.im, lane)};
}

/* Row k of the group's columns. */
ND_INLINE void fetch_row(group_reducer &group, const tile &x, int k, scalar (&row)[WIDTH]) {
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        row[w] = 0;
#pragma unroll
        for (int i = 0; i < DEPTH; i++) row[w] = i * LANES == k - own_lane() ? x[w][i] : row[w];
        if constexpr (LANES <= 32) row[w] = from_lane(row[w], k % LANES);
    }
    if (LANES > 32) group.sum(row);
}

/* Multiplies each of the first `rows` rows by factor_of(row). */
template <class Factors> ND_INLINE void scale_rows(tile &x, int rows, Factors factor_of) {
#pragma unroll
    for (int i = 0; i < DEPTH; i++) {
        real factor = factor_of(min(own_row(i), rows - 1));
#pragma unroll
        for (int w = 0; w < WIDTH; w++) x[w][i] = x[w][i] * factor;
    }
}

/* The tiles cover the identity's k columns, then the sides. A row is divided by its pivot only at
 * the end, so that no step writes to a register that the step's number chooses. */
ND_INLINE void solve_triangle(const parameters &p) {
    const operand &r = p.operands[ND_FIT_FACTORS], &exponents = p.operands[ND_FIT_EXPONENTS];
    bool wide = p.integers[0];
    int k = r.rows, first_column = (gridDim.x - 1 - blockIdx.x) * TILE_COLUMNS;
    group_reducer group;
    tile x;
    load_tile(x, false,
              [&](int j) { return strip(p.operands[ND_FIT_SIDES], first_column + j - k); });
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        int j = first_column + own_column(w);
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            if (own_row(i) == j && j < k) x[w][i] = power_of_two(LIFT);
    }
    int largest = largest_exponent(exponents, k);
    auto inverse_scale = [&](int i) {
        return relative_scale(largest - element_of<int>(exponents, i));
    };
    if (wide) scale_rows(x, k, inverse_scale);

    triangle_source source = {r, wide, wide ? k : min(k, first_column + TILE_COLUMNS)};
    source.triangle.row_stride = wide ? r.column_stride : r.row_stride;
    source.triangle.column_stride = wide ? r.row_stride : r.column_stride;
    stream_columns(source, source.count, [&](int step, const packet *streamed, scalar pivot) {
        column u;
        scalar row[WIDTH];
        read_packets(u, streamed);
        fetch_row(group, x, source.index_of(step), row);
        real gain = -reciprocal(real_part(pivot));
#pragma unroll
        for (int w = 0; w < WIDTH; w++) add_multiple(x[w], row[w] * gain, u);
    });
    scale_rows(x, k, [&](int i) {
        return reciprocal(real_part(element_of<scalar>(r, i, i))) * (wide ? 1 : inverse_scale(i));
    });

    store_tile(x, p.operands[ND_FIT_SOLUTION], first_column - k);
    real squares[WIDTH];
#pragma unroll
    for (int w = 0; w < WIDTH; w++) squares[w] = square_of(x[w]);
    group.sum(squares);
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        int j = first_column + own_column(w);
        if (own_lane() == 0 && j < k)
            element_of<real>(p.operands[ND_FIT_SQUARES], j, 1) = squares[w];
    }
}
