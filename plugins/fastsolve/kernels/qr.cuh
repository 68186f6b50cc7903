/* Householder's QR. A lane keeps a column, so products with a reflector need no sum over lanes. */
#pragma once

#include "lines.cuh"

/* The unitary I + gain v v^H, which takes (first, tail) to (image, 0). v is (head, tail). */
struct reflector {
    real image;
    scalar head, gain;

    /* Of (top, x), given the product of the tail and x: the multiple of v that it gains. */
    ND_INLINE scalar weight(scalar top, scalar product) const {
        return gain * fma(conjugate(head), top, product);
    }
};

ND_INLINE reflector reflector_for(scalar first, real tail_square) {
    real lead = real_part(first), rest = add_imaginary_square(tail_square, first);
    bool needless = rest < LEAST_SQUARE;
    real length = copysign(root(needless ? 1 : fma(lead, lead, rest)), lead);
    scalar head = first + length;
    return {needless ? lead : -length, head, needless ? 0 : -reciprocal_of_product(length, head)};
}

/* Real kernels form Q along with R. Complex ones have no registers for that, and would take twice
 * the shuffles: they pass each reflector through its row of the tile, and form Q afterwards. */
constexpr bool DEFERS_Q = COMPLEX;

/* Column k from its diagonal on. */
ND_INLINE void share_column(const lane_group &g, line &copy, int k, const line &column) {
    if (!DEFERS_Q) return g.fetch(copy, k, column, k);
    if (g.lane == k) write_packed(g.row(k), column, k);
    __syncwarp();
    read_packed(copy, g.row(k), k);
}

/* Adds a multiple of the reflector whose head lies at `top`, and whose tail is in `v` and, if Q is
 * deferred, in row k of the tile. */
ND_INLINE void add_reflector(const lane_group &g, line &x, scalar weight, scalar head, line &v,
                             int k, int top) {
    x[top] = fma(weight, head, x[top]);
    read_again(v, g.row(k), top + 1);
    add_multiple(x, weight, v, top + 1);
}

/* Turns the lane's column into that of R, whose diagonal is not negative, and returns the reflector
 * that lies below. With VECTORS, finish_q then completes `q`, the lane's column of Q^H. */
ND_INLINE reflector triangulate(const lane_group &g, line &column, line &q, int steps) {
    constexpr bool KEEPS_TAILS = VECTORS && DEFERS_Q, FORMS_Q = VECTORS && !DEFERS_Q;
    scaling scale(magnitude(column));
    multiply(column, scale.in());
    reflector mine = {};
    if (FORMS_Q) set_unit_vector(q, g.lane);
    if (DEFERS_Q) __syncwarp();
#pragma unroll
    for (int k = 0; k < N; k++) {
        if (k >= steps) break;
        line v;
        share_column(g, v, k, column);
        scalar product = dot(v, column, k + 1);
        reflector h = reflector_for(v[k], k < N - 1 ? g.from(k, real_part(product)) : 0);
        bool done = KEEPS_TAILS && g.lane <= k;
        add_reflector(g, column, done ? 0 : h.weight(column[k], product), h.head, v, k, k);
        real sign = copysign(real(1), h.image);
        column[k] = g.lane == k ? fabs(h.image) : done ? column[k] : column[k] * sign;
        if (g.lane == k) mine = h;
        if (!FORMS_Q) continue;
        add_reflector(g, q, h.weight(q[k], dot(v, q, k + 1)), h.head, v, k, k);
        q[k] = q[k] * sign;
    }
#pragma unroll
    for (int j = 0; j < N; j++)
        if (!KEEPS_TAILS || j <= g.lane) column[j] = column[j] * scale.out();
    return mine;
}

/* Gives the lane its column of the product of at most MOST reflectors. Reflector k is that of lane
 * k and of the tile's row k, and its head lies at element k + SHIFT. */
template <int SHIFT, int MOST>
ND_INLINE void multiply_reflectors(const lane_group &g, line &x, const reflector &mine, int steps) {
    set_unit_vector(x, g.lane);
#pragma unroll
    for (int k = 0; k < MOST; k++) {
        if (k >= steps) break;
        int top = k + SHIFT;
        reflector h = {0, g.from(k, mine.head), g.from(k, mine.gain)};
        line v;
        read_packed(v, g.row(k), top + 1);
        add_reflector(g, x, h.weight(x[top], dot(v, x, top + 1)), h.head, v, k, top);
    }
}

ND_INLINE void negate_some(line &x, unsigned bits) {
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = bits >> j & 1 ? -x[j] : x[j];
}

ND_INLINE void finish_q(const lane_group &g, line &q, const reflector &mine, int steps) {
    if (!DEFERS_Q) return;
    multiply_reflectors<0, N>(g, q, mine, steps);
    negate_some(q, g.vote(copysign(real(1), mine.image) < 0));
}

ND_INLINE void qr(const parameters &p) {
    const operand &a = p.operands[0], &q = p.operands[1], &r = p.operands[2];
    lane_group g(p.batch);
    line x, q_line;
    load(g, x, columns_of(g, a));
    int steps = min(a.rows, a.columns);
    reflector mine = triangulate(g, x, q_line, steps);

    /* Tails pass through the tile with R, so they are still there afterwards. */
    lines columns = columns_of(g, r);
    bool turn = columns.needs_turning();
    if (turn) g.transpose(x, g.lane);
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = (turn ? j >= g.lane : j <= g.lane) ? x[j] : 0;
    store_line(g, turn ? columns.crosswise() : columns, g.lane, x);
    if (!VECTORS) return;
    finish_q(g, q_line, mine, steps);
    conjugate_all(q_line);
    store(g, rows_of(g, q), g.lane, q_line);
}
