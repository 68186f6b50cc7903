/* Householder's reduction to tridiagonal form, then implicit QL with Wilkinson's shift. The
 * tridiagonal matrix is real. A lane keeps a row of the eigenvectors, so that it applies the
 * rotations without talking to the others. */
#pragma once

#include "graded.cuh"
#include "qr.cuh"

constexpr int MOST_QL_STEPS = 30 * N;

/* The last element beside a complex diagonal takes a reflector too, which makes it real. */
ND_INLINE constexpr int reflector_count(int n) { return COMPLEX ? n - 1 : n - 2; }

/* Lane i has elements (i, i) and (i + 1, i). */
struct __align__(2 * sizeof(real)) tridiagonal {
    real diagonal, below;
};

/* Leaves reflector k in row k of the tile and in lane k. The lane keeps a column, which is the
 * conjugate of its row. */
ND_INLINE tridiagonal reduce_to_tridiagonal(const lane_group &g, line &column, reflector &mine,
                                            int n) {
    __syncwarp();
#pragma unroll
    for (int k = 0; k < reflector_count(N); k++) {
        if (k >= reflector_count(n)) break;
        scalar own = conjugate(column[k]), v = g.lane > k + 1 ? own : 0;
        reflector h = reflector_for(g.from(k + 1, own), g.sum(square_of(v)));
        if (g.lane == k) mine = h;
        if (g.lane == k + 1) v = h.head;
        line all_v, all_w;
        g.publish(k, v);
        read_packed(all_v, g.row(k), k + 1);
        scalar w = g.lane > k ? conjugate(h.gain) * dot(column, all_v, k + 1) : 0;
        w = fma(g.sum(real_part(h.gain * (conjugate(v) * w))) / 2, v, w);
        g.publish(N - 1, w);
        if (WIDE) read_packed(all_v, g.row(k), k + 1);
        add_multiple(column, conjugate(w), all_v, k + 1);
        read_packed(all_w, g.row(N - 1), k + 1);
        add_multiple(column, conjugate(v), all_w, k + 1);
    }
    real last = g.from(n - 1, real_part(pick(column, n - 2)));
    return {real_part(pick(column, g.lane)), !COMPLEX && g.lane == n - 2 ? last : mine.image};
}

/* Chases the bulge up the block of rows `top` to `bottom`. Every lane follows the whole recurrence
 * on the copy in `all`, and one writes the new block to `next`. Groups may diverge here. */
ND_INLINE void ql_step(bool writes, line &z, const tridiagonal *all, tridiagonal *next, int top,
                       int bottom) {
    real corner = all[top].diagonal, square = all[top].below * all[top].below;
    real gap = (all[top + 1].diagonal - corner) / 2;
    real shift = fma(
        -square, rough_reciprocal(gap + copysign(rough_root(fma(gap, gap, square)), gap)), corner);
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
        if (writes) next[i + 1] = {lower + moved, length_square * inverse};
        if (!VECTORS) continue;
        scalar after = z[i + 1];
        z[i + 1] = fma(sine, z[i], after * cosine);
        z[i] = fma(cosine, z[i], after * -sine);
    }
    if (writes) next[top] = {corner - moved, lead};
}

/* Returns whether it converged. The matrix is scaled to about 1. */
ND_INLINE bool diagonalise(const lane_group &g, tridiagonal &mine, line &z) {
    tridiagonal *all = reinterpret_cast<tridiagonal *>(g.tile), *next = all + N;
    __syncwarp();
    for (int step = 0;; step++) {
        real near = fabs(mine.diagonal) + fabs(g.from(g.lane + 1, mine.diagonal));
        if (fabs(mine.below) <= ROUNDOFF * (near + real(0x1p-6))) mine.below = 0;
        unsigned coupled = g.vote(mine.below != 0);
        if (!any_in_warp(coupled) || step == MOST_QL_STEPS) return !coupled;
        if (g.has_line()) all[g.lane] = mine;
        __syncwarp();
        int top = __ffs(coupled) - 1, bottom = -1;
        if (coupled) {
            bottom = top + __ffs(~(coupled >> top)) - 1;
            ql_step(g.lane == 0, z, all, next, top, bottom);
        }
        __syncwarp();
        if (g.lane >= top && g.lane <= bottom) mine = next[g.lane];
        if (g.lane == bottom) mine.below = 0;
    }
}

ND_INLINE void eigh(const parameters &p) {
    const operand &a = p.operands[0], &values = p.operands[1], &vectors = p.operands[2];
    lane_group g(p.batch);
    line x;
    load_hermitian(g, x, a);
    real unit = normalise(g, x);
    g.put(x, g.lane);
#pragma unroll
    for (int j = 0; j < N; j++)
        x[j] = j > g.lane ? g.row(j)[g.lane] : conjugate(x[j]); /* past N, no j is greater */
    reflector h = {};
    tridiagonal mine = reduce_to_tridiagonal(g, x, h, a.rows);
    if (VECTORS) multiply_reflectors<1, reflector_count(N)>(g, x, h, reflector_count(a.rows));
    bool failed = !diagonalise(g, mine, x) || isnan(unit);
    if (VECTORS) {
        conjugate_all(x);
        if (failed) multiply(x, not_a_number());
        g.transpose(x, g.lane);
    }
    mend_eigh(g, a, failed, mine.diagonal, unit, x);
    int place = g.rank(mine.diagonal, a.rows);
    store_element(g, values, place, failed ? not_a_number() : mine.diagonal * unit);
    store_scalar(g, p.operands[3], int(failed));
    if (!VECTORS) return;
    fix_phase(x);
    store(g, columns_of(g, vectors), place, x);
}
