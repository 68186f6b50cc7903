/* Householder's reduction to tridiagonal form, then implicit QL with Wilkinson's shift. A lane
 * keeps a row, so that it applies the rotations to the eigenvectors without talking to the others.
 */
#pragma once

#include "qr.cuh"

constexpr int MOST_QL_STEPS = 30 * N;

/* Lane i has elements (i, i) and (i + 1, i). */
struct __align__(2 * sizeof(real)) tridiagonal {
    real diagonal, below;
};

/* Leaves reflector k in slot k of the tile, and its gain in lane k. */
ND_INLINE tridiagonal reduce_to_tridiagonal(const lane_group &g, line &row, real &gain, int n) {
    real below = 0;
    __syncwarp();
#pragma unroll
    for (int k = 0; k < N - 2; k++) {
        if (k >= n - 2) break;
        real v = g.lane > k + 1 ? row[k] : 0;
        reflector h(g.from(k + 1, row[k]), g.sum(v * v));
        if (g.lane == k) gain = h.gain;
        if (g.lane == k) below = h.image;
        if (g.lane == k + 1) v = h.head;
        line all_v, all_w;
        g.publish(k, v);
        g.read(all_v, k, k + 1);
        real w = g.lane > k ? h.gain * dot(row, all_v, k + 1) : 0;
        w = fma(h.gain / 2 * g.sum(w * v), v, w);
        g.publish(N - 1, w);
        add_multiple(row, w, all_v, k + 1);
        g.read(all_w, N - 1, k + 1);
        add_multiple(row, v, all_w, k + 1);
    }
    real last = g.from(n - 1, pick(row, n - 2));
    return {pick(row, g.lane), g.lane == n - 2 ? last : below};
}

ND_INLINE void multiply_reflectors(const lane_group &g, line &z, real gain, int n) {
    set_unit_vector(z, g.lane);
#pragma unroll
    for (int k = 0; k < N - 2; k++) {
        if (k >= n - 2) break;
        line v;
        g.read(v, k, k + 1);
        add_multiple(z, g.from(k, gain) * dot(z, v, k + 1), v, k + 1);
    }
}

/* Chases the bulge up the block of rows `top` to `bottom`. Every lane follows the whole recurrence
 * on the copy in `all`, and keeps its own part. Groups may diverge here. */
ND_INLINE void ql_step(int lane, tridiagonal &mine, line &z, const tridiagonal *all, int top,
                       int bottom) {
    real corner = all[top].diagonal, square = all[top].below * all[top].below;
    real gap = (all[top + 1].diagonal - corner) / 2;
    real shift = fma(-square, reciprocal(gap + copysign(root(fma(gap, gap, square)), gap)), corner);
    real previous = all[bottom].diagonal, lead = previous - shift, sine = 1, cosine = 1, moved = 0;
    unsigned block = (1u << bottom) - (1u << top);
#pragma unroll
    for (int i = N - 2; i >= 0; i--) {
        if (!(block >> i & 1)) continue;
        tridiagonal here = all[i];
        real bulge = sine * here.below, rest = cosine * here.below;
        real length_square = fma(bulge, bulge, lead * lead);
        bool vanished = length_square < LEAST_SQUARE;
        real inverse = vanished ? 0 : inverse_root(length_square);
        sine = bulge * inverse;
        cosine = vanished ? 1 : lead * inverse;
        real lower = previous - moved;
        real mixed = fma(here.diagonal - lower, sine, 2 * cosine * rest);
        moved = sine * mixed;
        lead = fma(cosine, mixed, -rest);
        previous = here.diagonal;
        if (lane == i + 1) mine = {lower + moved, length_square * inverse};
        if (!VECTORS) continue;
        real next = z[i + 1];
        z[i + 1] = fma(sine, z[i], cosine * next);
        z[i] = fma(cosine, z[i], -sine * next);
    }
    if (lane == top) mine = {corner - moved, lead};
    if (lane == bottom) mine.below = 0;
}

/* Returns whether it converged. The matrix is scaled to about 1. */
ND_INLINE bool diagonalise(const lane_group &g, tridiagonal &mine, line &z) {
    tridiagonal *all = reinterpret_cast<tridiagonal *>(g.tile);
    for (int step = 0;; step++) {
        real near = fabs(mine.diagonal) + fabs(g.from(g.lane + 1, mine.diagonal));
        if (fabs(mine.below) <= ROUNDOFF * (near + real(0x1p-6))) mine.below = 0;
        unsigned coupled = g.vote(mine.below != 0);
        if (!any_in_warp(coupled) || step == MOST_QL_STEPS) return !coupled;
        __syncwarp();
        if (g.has_line()) all[g.lane] = mine;
        __syncwarp();
        if (!coupled) continue;
        int top = __ffs(coupled) - 1;
        ql_step(g.lane, mine, z, all, top, top + __ffs(~(coupled >> top)) - 1);
    }
}

ND_INLINE void eigh(const parameters &p) {
    const operand &a = p.operands[0], &values = p.operands[1], &vectors = p.operands[2];
    lane_group g(p.batch);
    line row, z;
    load(g, row, rows_of(g, a), true);
    real unit = normalise(g, row), gain = 0;
    g.put(row, g.lane);
    g.get(z, 1, PITCH);
#pragma unroll
    for (int j = 0; j < N; j++) row[j] = j <= g.lane ? row[j] : z[j];
    tridiagonal mine = reduce_to_tridiagonal(g, row, gain, a.rows);
    if (VECTORS) multiply_reflectors(g, z, gain, a.rows);
    bool converged = diagonalise(g, mine, z);
    int place = g.rank(mine.diagonal, a.rows);
    store_element(g, values, place, mine.diagonal * unit);
    store_scalar(g, p.operands[3], int(!converged || isnan(unit)));
    if (!VECTORS) return;
    g.transpose(z, g.lane);
    store(g, columns_of(g, vectors), place, z);
}
