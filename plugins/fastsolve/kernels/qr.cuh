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

/* The last element of a complex diagonal takes a reflector too, which makes it real. */
constexpr int MOST_REFLECTORS = COMPLEX ? N : N - 1;

ND_INLINE int reflector_count(int rows, int columns) {
    return min(COMPLEX ? rows : rows - 1, columns);
}

/* Column k from its diagonal on. Complex numbers would take twice the shuffles, so they go through
 * row k of the tile. */
ND_INLINE void share_column(const lane_group &g, line &copy, int k, const line &column) {
    if (!COMPLEX) return g.fetch(copy, k, column, k);
    if (g.lane == k) write_packed(g.row(k), column, k);
    __syncwarp();
    read_packed(copy, g.row(k), k);
}

/* Turns the lane's column into that of R, with VECTORS above the tail of the reflector that it
 * returns. The column also becomes the lane's row of the tile. */
ND_INLINE reflector triangulate(const lane_group &g, line &column, int steps) {
    scaling scale(magnitude(column));
    multiply(column, scale.in());
    reflector mine = {};
    __syncwarp();
#pragma unroll
    for (int k = 0; k < MOST_REFLECTORS; k++) {
        if (k >= steps) break;
        line v;
        share_column(g, v, k, column);
        scalar product = dot(v, column, k + 1);
        reflector h = reflector_for(v[k], g.from(k, real_part(product)));
        scalar weight = !VECTORS || g.lane > k ? h.weight(column[k], product) : 0;
        column[k] = g.lane == k ? h.image : fma(weight, h.head, column[k]);
        if (g.lane == k) mine = h;
        read_again(v, g.row(k), k + 1);
        add_multiple(column, weight, v, k + 1);
    }
#pragma unroll
    for (int j = 0; j < N; j++)
        if (!VECTORS || j <= g.lane) column[j] = column[j] * scale.out();
    g.put(column, g.lane);
    return mine;
}

/* Gives the lane its column of the product of the reflectors, which is Q^H. Reflector k is that of
 * lane k, and its head lies at element k + SHIFT. */
template <int SHIFT>
ND_INLINE void multiply_reflectors(const lane_group &g, line &x, const reflector &mine, int steps) {
    set_unit_vector(x, g.lane);
#pragma unroll
    for (int k = 0; k < MOST_REFLECTORS - SHIFT; k++) {
        if (k >= steps) break;
        int top = k + SHIFT;
        reflector h = {0, g.from(k, mine.head), g.from(k, mine.gain)};
        line v;
        read_packed(v, g.row(k), top + 1);
        scalar weight = h.weight(x[top], dot(v, x, top + 1));
        x[top] = fma(weight, h.head, x[top]);
        read_again(v, g.row(k), top + 1);
        add_multiple(x, weight, v, top + 1);
    }
}

/* After triangulate: a bit for each row of R, and column of Q, that is to change its sign. */
ND_INLINE unsigned negative_diagonal(const lane_group &g) {
    return g.vote(g.has_line() && real_part(g.row(g.lane)[g.lane]) < 0);
}

ND_INLINE void negate_some(line &x, unsigned bits) {
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = bits >> j & 1 ? -x[j] : x[j];
}

ND_INLINE void qr(const parameters &p) {
    const operand &a = p.operands[0], &q = p.operands[1], &r = p.operands[2];
    lane_group g(p.batch);
    line x;
    load(g, x, columns_of(g, a));
    int steps = reflector_count(a.rows, a.columns);
    reflector mine = triangulate(g, x, steps);
    lines columns = columns_of(g, r);
    bool turn = columns.needs_turning();
    unsigned negative = negative_diagonal(g);
    if (turn) g.get_column(x);
    negate_some(x, turn ? 0 - (negative >> g.lane & 1) : negative);
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = (turn ? j >= g.lane : j <= g.lane) ? x[j] : 0;
    store_line(g, turn ? columns.crosswise() : columns, g.lane, x);
    if (!VECTORS) return;
    multiply_reflectors<0>(g, x, mine, steps);
    negate_some(x, negative);
    conjugate_all(x);
    store(g, rows_of(g, q), g.lane, x);
}
