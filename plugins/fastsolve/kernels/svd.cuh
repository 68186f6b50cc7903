/* Jacobi makes the columns of A orthogonal, without accumulating its rotations. U is then the Q of
 * those columns, longest first, and V is the Q of A'U. That halves the work of a sweep, and both
 * are orthogonal whatever the rank. */
#pragma once

#include "jacobi.cuh"
#include "qr.cuh"

/* From the lane's row of U to its column of A'U. */
ND_INLINE void project(const lane_group &g, line &column, const line &u, const operand &a) {
    line row, other;
    load(g, row, rows_of(g, a));
    normalise(g, row);
    g.put(u, g.lane);
    cut_after(column, -1);
#pragma unroll 1
    for (int i = 0; i < a.rows; i++) {
        g.fetch(other, i, row);
        add_multiple(column, g.lane < a.columns ? g.tile[i * PITCH + g.lane] : 0, other);
    }
}

ND_INLINE void svd(const parameters &p) {
    const operand &a = p.operands[0], &u = p.operands[1], &vh = p.operands[3];
    lane_group g(p.batch);
    line column, q;
    real no_cargo[WIDTH];
    load(g, column, columns_of(g, a));
    real unit = normalise(g, column);
    bool converged = orthogonalise<false>(g, column, no_cargo, a.columns);
    real value = length_of(column);
    int place = g.rank(-value, a.columns);
    store_element(g, p.operands[2], place, value * unit);
    store_scalar(g, p.operands[4], int(!converged || isnan(unit)));
    if (!VECTORS) return;

    g.permute(column, place);
#pragma unroll 1 /* one copy of the QR serves both sides */
    for (int side = 0; side < 2; side++) {
        triangulate<true>(g, column, q, side == 0 ? min(a.rows - 1, a.columns) : a.columns - 1);
        if (side == 0) {
            project(g, column, q, a);
        } else {
            unsigned negative = g.vote(pick(column, g.lane) < 0);
#pragma unroll
            for (int j = 0; j < N; j++) q[j] = negative >> j & 1 ? -q[j] : q[j];
        }
        store(g, side == 0 ? rows_of(g, u) : columns_of(g, vh), g.lane, q);
    }
}
