/* Householder's QR. A lane keeps a column, so products with a reflector need no sum over lanes. */
#pragma once

#include "lines.cuh"

/* I + gain v v', which takes (first, tail) to (image, 0). v is (head, tail). */
struct reflector {
    real image, head, gain;

    ND_INLINE reflector(real first, real tail_square) {
        bool needless = tail_square < LEAST_SQUARE;
        real length = copysign(root(needless ? 1 : fma(first, first, tail_square)), first);
        image = needless ? first : -length;
        head = first + length;
        gain = needless ? 0 : -reciprocal(length * head);
    }

    /* Reflects (top, x), where x starts at `first`, given the product of x and the tail. */
    ND_INLINE void apply(real &top, line &x, const line &tail, real product, int first) const {
        real weight = gain * fma(head, top, product);
        top = fma(weight, head, top);
        add_multiple(x, weight, tail, first);
    }
};

/* Replaces the lane's column by that of R, and with WITH_Q gives it its row of Q. */
template <bool WITH_Q>
ND_INLINE void triangulate(const lane_group &g, line &column, line &q, int steps) {
    scaling scale(magnitude(column));
    multiply(column, scale.in());
    if (WITH_Q) set_unit_vector(q, g.lane);
#pragma unroll
    for (int k = 0; k < N - 1; k++) {
        if (k >= steps) break;
        line v;
        g.fetch(v, k, column, k);
        real product = dot(v, column, k + 1);
        reflector h(v[k], g.from(k, product));
        h.apply(column[k], column, v, product, k + 1);
        column[k] = g.lane == k ? h.image : column[k];
        if (WITH_Q) h.apply(q[k], q, v, dot(v, q, k + 1), k + 1);
    }
    multiply(column, scale.out());
    cut_after(column, g.lane);
}

ND_INLINE void qr(const parameters &p) {
    const operand &a = p.operands[0], &q = p.operands[1], &r = p.operands[2];
    lane_group g(p.batch);
    line column, q_row;
    load(g, column, columns_of(g, a));
    triangulate<VECTORS>(g, column, q_row, min(a.rows - 1, a.columns));
    store(g, columns_of(g, r), g.lane, column);
    if (VECTORS) store(g, rows_of(g, q), g.lane, q_row);
}
