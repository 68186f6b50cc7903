/* Triangular solves in which each lane keeps one right-hand side, and so needs nothing from the
 * others. Row k of the tile holds column k of both triangles, with the divisor for the diagonal. */
#pragma once

#include "lines.cuh"

/* After the columns are in the tile. */
ND_INLINE void put_divisor(const lane_group &g, int place, scalar pivot) {
    divisor d = divisor_for(pivot);
    if (g.has_line()) {
        g.row(place)[place] = d.inverse;
        g.row(place)[N] = d.lift;
    }
    __syncwarp();
}

template <bool DOWN>
ND_INLINE void substitute(const lane_group &g, line &x, int n, bool unit_diagonal) {
#pragma unroll
    for (int step = 0; step < N; step++) {
        int k = DOWN ? step : N - 1 - step;
        if (k >= n) continue;
        line column;
        read_packed(column, g.row(k), DOWN ? k : 0, DOWN ? N : k + 1);
        if (!unit_diagonal) x[k] = divisor{column[k], real_part(g.row(k)[N])}.divide(x[k]);
        add_multiple(x, -x[k], column, DOWN ? k + 1 : 0, DOWN ? N : k);
    }
}

/* Where the lane's row ends up after LAPACK's exchanges, or with `undo`, before them. */
ND_INLINE int exchanged_place(const lane_group &g, const operand &pivots, bool undo) {
    int n = pivots.rows, place = g.lane, mine = g.lane;
    if (g.lane < n) {
        long long pivot =
            ((const long long *)pivots
                 .data)[g.matrix * pivots.batch_stride + (long long)g.lane * pivots.row_stride];
        if (pivot >= 1 && pivot <= n) mine = int(pivot) - 1;
    }
    for (int step = 0; step < n; step++) {
        int k = undo ? n - 1 - step : step, other = g.from(k, mine);
        place = place == k ? other : place == other ? k : place;
    }
    return place;
}

/* Copies the factors a few elements at a time, as a line of B is in registers already. A Cholesky
 * factor is mirrored. Returns the lane's element of the diagonal. */
ND_INLINE scalar put_factors(const lane_group &g, const lines &rows, bool mirrored,
                             bool conjugated) {
    constexpr int AT_ONCE = N < 8 ? N : 8;
    bool turn = rows.needs_turning();
    lines source = turn ? rows.crosswise() : rows;
    __syncwarp();
#pragma unroll 1
    for (int first = 0; first < N; first += AT_ONCE) {
        scalar some[AT_ONCE];
        load_line(some, source.after(first), g.lane);
#pragma unroll
        for (int step = 0; step < AT_ONCE; step++) {
            int i = turn ? first + step : g.lane, j = turn ? g.lane : first + step;
            scalar value = conjugated ? conjugate(some[step]) : some[step];
            if (!g.has_line() || (mirrored && j > i)) continue;
            if (mirrored) g.row(i)[j] = conjugate(value);
            g.row(j)[i] = value;
        }
    }
    __syncwarp();
    return g.lane < rows.count ? g.row(g.lane)[g.lane] : 1;
}

/* GETRS, or without pivots POTRS, on the N columns of B that blockIdx.y chooses. The factors come
 * transposed if integers[0], and stand for their conjugates if integers[1]. */
ND_INLINE void solve_factored(const parameters &p) {
    const operand &factors = p.operands[0], &pivots = p.operands[1], &b = p.operands[2];
    bool is_lu = pivots.data, transposed = p.integers[0];
    lane_group g(p.batch);
    lines sides = rows_of(g, b).after(blockIdx.y * N);
    sides.length = min(sides.length, N);
    int place = exchanged_place(g, pivots, transposed);
    line x;
    load(g, x, sides);
    g.transpose(x, transposed ? g.lane : place);
    scalar diagonal = put_factors(g, rows_of(g, factors), !is_lu, p.integers[1]);
    put_divisor(g, g.lane, is_lu ? diagonal : real_part(diagonal));
    substitute<true>(g, x, factors.rows, is_lu && !transposed);
    substitute<false>(g, x, factors.rows, is_lu && transposed);
    g.transpose(x, g.lane);
    store(g, sides, transposed ? place : g.lane, x);
}
