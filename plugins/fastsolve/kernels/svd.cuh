/* Jacobi makes the columns of A orthogonal, without accumulating its rotations. U is then the Q of
 * those columns, longest first, and V is the Q of A^H U. That halves the work of a sweep, and both
 * are orthogonal whatever the rank. */
#pragma once

#include "jacobi.cuh"
#include "phases.cuh"
#include "qr.cuh"

/* From the lane's column of U to its column of A^H U. */
ND_INLINE void project(const lane_group &g, line &x, const operand &a) {
    g.put(x, g.lane);
    load_line(x, columns_of(g, a), g.lane);
    normalise(g, x);
#pragma unroll 1
    for (int j = 0; j < a.columns; j++) {
        line u;
        read_packed(u, g.row(j));
        scalar product = dot(x, u);
        __syncwarp();
        g.publish(j, product);
    }
    g.get_row(x);
    if (g.lane >= a.columns) fill(x, 0);
}

/* Multiplies each column of U, which `store` has written, by the factor in its lane. A lane reads
 * only what it wrote itself. */
ND_INLINE void turn_columns(const lane_group &g, const lines &rows, scalar factor) {
    bool turn = rows.needs_turning();
    lines own = turn ? rows.crosswise() : rows;
    const scalar *start = own.data + (long long)g.lane * own.line_stride;
    int length = g.writes && g.lane < own.count ? own.length : 0;
    line x;
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = j < length ? *element(start, own.stride, j) : 0;
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = x[j] * g.from(turn ? g.lane : j, factor);
    store_line(g, own, g.lane, x);
}

ND_INLINE void svd(const parameters &p) {
    const operand &a = p.operands[0], &u = p.operands[1], &vh = p.operands[3];
    lane_group g(p.batch);
    line x;
    scalar no_cargo[WIDTH];
    load(g, x, columns_of(g, a));
    real unit = normalise(g, x);
    bool failed = !orthogonalise<false>(g, x, no_cargo, a.columns) || isnan(unit);
    real value = length_of(x);
    int place = g.rank(-value, a.columns);
    store_element(g, p.operands[2], place, failed ? not_a_number() : value * unit);
    store_scalar(g, p.operands[4], int(failed));
    if (!VECTORS) return;

    g.permute(x, place);
#pragma unroll 1 /* one copy of the QR serves both sides */
    for (int side = 0; side < 2; side++) {
        int steps = reflector_count(side == 0 ? a.rows : a.columns, a.columns);
        reflector mine = triangulate(g, x, steps);
        unsigned negative = negative_diagonal(g);
        multiply_reflectors<0>(g, x, mine, steps);
        negate_some(x, negative);
        if (failed) multiply(x, not_a_number());
        if (side == 1) break;
        conjugate_all(x);
        store(g, rows_of(g, u), g.lane, x);
        if (!rows_of(g, u).needs_turning()) g.transpose(x, g.lane); /* else store has */
        project(g, x, a);
    }
    g.transpose(x, g.lane);
    scalar phase = fix_phase(x);
    store(g, rows_of(g, vh), g.lane, x);
    turn_columns(g, rows_of(g, u), conjugate(phase));
}
