/* Jacobi makes the columns of A orthogonal, without accumulating its rotations. U is then the Q of
 * those columns, longest first, and V is the Q of A^H U. That halves the work of a sweep, and both
 * are orthogonal whatever the rank. A graded matrix does accumulate V, in graded.cuh. */
#pragma once

#include "graded.cuh"
#include "qr.cuh"

/* Gives the lane its column of A^H U, where the tile's rows are the columns of U. */
ND_INLINE void project(const lane_group &g, line &x, const operand &a) {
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

/* Stores U, given the lane's row, and gives the lane its column of A^H U. That is nearly a multiple
 * of V's, so a real U, for which there are registers, waits for the signs that V will likely have.
 */
ND_INLINE void store_and_project(const lane_group &g, line &row, line &x, const operand &a,
                                 const lines &u, bool has_signs) {
    if (DEFERS_Q) store(g, u, g.lane, row);
    if (DEFERS_Q && u.needs_turning())
        g.put(row, g.lane); /* which store has made a column */
    else
        g.put_column(row);
    project(g, x, a);
    if (DEFERS_Q) return;
    negate_some(row, g.vote(real_part(fix_phase(x)) < 0 && !has_signs));
    store(g, u, g.lane, row);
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
    line x, q;
    scalar no_cargo[WIDTH];
    load(g, x, columns_of(g, a));
    real unit = normalise(g, x);
    bool failed = !orthogonalise<false>(g, x, no_cargo, a.columns) || isnan(unit);
    real value = length_of(x);
    bool is_graded = mend_svd(g, a, failed, value, unit, x);
    int place = g.rank(-value, a.columns);
    store_element(g, p.operands[2], place, failed ? not_a_number() : value * unit);
    store_scalar(g, p.operands[4], int(failed));
    if (!VECTORS) return;

    if (is_graded) store_right_vector(g, rows_of(g, vh), place, x);
    g.permute(x, place);
#pragma unroll 1 /* one copy of the QR serves both sides */
    for (int side = 0; side < 2; side++) {
        finish_q(g, q, triangulate(g, x, q, a.columns), a.columns);
        if (failed) multiply(q, not_a_number());
        if (side == 1) break;
        conjugate_all(q);
        store_and_project(g, q, x, a, rows_of(g, u), is_graded);
    }
    g.transpose(q, g.lane);
    scalar phase = fix_phase(q);
    if (is_graded) phase = 1;
    lane_group unless_graded = g;
    unless_graded.writes &= !is_graded;
    store(unless_graded, rows_of(g, vh), g.lane, q);
    if (DEFERS_Q || any_in_warp(real_part(phase) < 0))
        turn_columns(g, rows_of(g, u), conjugate(phase));
}
