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

    ND_INLINE scalar gain_for(scalar pivot) const { return -reciprocal(real_part(pivot)); }
};

/* Adds gain times row k times the streamed column, which has zeros but in the thread's rows from
 * FIRST up to END. Row k is in the quarter from TOP. */
template <int TOP, int FIRST, int END>
ND_INLINE void eliminate(group_reducer &group, tile &x, int k, const packet *streamed, real gain) {
    column u = {};
    read_packets<FIRST, END>(u, streamed);
    scalar row[WIDTH];
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        row[w] = 0;
#pragma unroll
        for (int i = TOP; i < TOP + QUARTER; i++) row[w] = own_row(i) == k ? x[w][i] : row[w];
        if constexpr (LANES <= 32) row[w] = from_lane(row[w], k % LANES, LANES);
    }
    if (LANES > 32) group.sum(row);
#pragma unroll
    for (int w = 0; w < WIDTH; w++) add_multiple(x[w], row[w] * gain, u, FIRST, END);
}

/* The squared lengths of the inverse's columns go to column `place` of the squares. */
ND_INLINE void store_squares(group_reducer &group, const tile &x, const operand &squares,
                             int first_column, int place) {
    real sums[WIDTH];
#pragma unroll
    for (int w = 0; w < WIDTH; w++) sums[w] = square_of(x[w]);
    group.sum(sums);
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        int j = first_column + own_column(w);
        if (own_lane() == 0 && j < squares.rows) element_of<real>(squares, j, place) = sums[w];
    }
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
    bool wide = p.integers[ND_FIT_WIDE];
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
    bool work = has_columns(k + p.operands[ND_FIT_SIDES].columns - first_column);
    stream_columns(source, source.count, work, [&](int step, const packet *u, scalar gain) {
        int row = source.index_of(step);
        with_quarter_of(row, [&](auto top) {
            constexpr int TOP = decltype(top)::value;
            if (wide)
                eliminate<TOP, TOP, DEPTH>(group, x, row, u, real_part(gain));
            else
                eliminate<TOP, 0, TOP + QUARTER>(group, x, row, u, real_part(gain));
        });
    });
    scale_rows(x, k, [&](int i) {
        return reciprocal(real_part(element_of<scalar>(r, i, i))) * (wide ? 1 : inverse_scale(i));
    });

    store_tile(x, p.operands[ND_FIT_SOLUTION], first_column - k);
    const operand &squares = p.operands[ND_FIT_SQUARES];
    store_squares(group, x, squares, first_column, ND_SQUARES_INVERSE);
    if (wide || !p.integers[ND_FIT_WEIGHS]) return;
    scale_rows(x, k, [&](int i) {
        return sqrt(element_of<real>(squares, i)) * power_of_two(-LIFT) / inverse_scale(i);
    });
    store_squares(group, x, squares, first_column, ND_SQUARES_WEIGHED);
}
