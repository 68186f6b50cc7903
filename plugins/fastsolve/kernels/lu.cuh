/* LU with partial pivoting, and what is made from it. A lane keeps its row throughout: exchanging
 * rows only changes their places. */
#pragma once

#include "lines.cuh"

struct elimination {
    line row;      /* of L and U */
    int place;     /* of that row */
    int exchanged; /* the place that step `lane` took its pivot from */
    real pivot;    /* the row's, or 1 */
    int exponent;  /* the matrix was multiplied by 2 to this */
    int info;
};

/* Scales the group's numbers down only while quotients by the smallest of them keep room to grow.
 */
template <int K> ND_INLINE int exact_rescue_exponent(const lane_group &g, const real (&x)[K]) {
    int exponent = rescue_exponent(g.largest(magnitude(x)));
    if (!any_in_warp(exponent < 0)) return exponent;
    int least = NOT_FINITE;
#pragma unroll
    for (int j = 0; j < K; j++) least = x[j] != 0 ? min(least, magnitude(x[j])) : least;
    return max(exponent, min(g.largest(BIAS / 2 - (least >> FRACTION_BITS)), 0));
}

/* x / pivot if it is wanted, and else 0. In f32 it takes no branch, as a division would. */
ND_INLINE real fraction_of(real x, real pivot, bool wanted) {
    if (!SINGLE) return wanted ? x / pivot : 0;
    real scale = scaling(magnitude(pivot)).in();
    x *= scale;
    pivot *= scale;
    real inverse = estimate_reciprocal(pivot), guess = x * inverse;
    return wanted ? fma(fma(-guess, pivot, x), inverse, guess) : 0;
}

/* Which of the candidates hold the largest number. A NaN is larger than any. */
ND_INLINE bool is_largest(const lane_group &g, bool candidate, real x) {
    int high = candidate ? magnitude(x) : -1;
    candidate = high == g.largest(high);
    if (SINGLE || !any_in_warp(__popc(g.vote(candidate)) > 1)) return candidate;
    int low = candidate ? int(__double2loint(x) ^ 0x80000000) : -0x7fffffff - 1;
    return (low == g.largest(low)) && candidate;
}

/* Returns the lane of the pivot. ORDERED breaks ties and records exchanges as LAPACK does;
 * otherwise a row has no place until it is chosen. */
template <bool ORDERED>
ND_INLINE int choose_pivot(const lane_group &g, elimination &e, int k, int m) {
    bool best = is_largest(g, e.place >= k && g.lane < m, e.row[k]);
    if (ORDERED) {
        int place = LANES - g.largest(best ? LANES - e.place : 0);
        best = e.place == place;
        if (g.lane == k) e.exchanged = place;
        if (e.place == k) e.place = place;
    }
    int source = g.last_lane(best);
    if (g.lane == source) e.place = k;
    return source;
}

template <bool ORDERED>
ND_INLINE void eliminate(const lane_group &g, elimination &e, const operand &a) {
    load(g, e.row, rows_of(g, a));
    e.exponent = exact_rescue_exponent(g, e.row);
    multiply(e.row, power_of_two(e.exponent));
    e.place = ORDERED ? g.lane : LANES;
    e.exchanged = g.lane;
    int steps = min(a.rows, a.columns);
#pragma unroll
    for (int k = 0; k < N; k++) {
        if (k >= steps) break;
        line top;
        g.fetch(top, choose_pivot<ORDERED>(g, e, k, a.rows), e.row, k);
        bool below = e.place > k && e.row[k] != 0;
        real factor = fraction_of(e.row[k], top[k], below);
        e.row[k] = below ? factor : e.row[k];
        add_multiple(e.row, -factor, top, k + 1);
    }
    e.pivot = e.place < steps ? pick(e.row, e.place) : 1;
    int from_end = g.largest(e.pivot == 0 ? LANES - e.place : 0);
    e.info = from_end ? LANES - from_end + 1 : 0;
}

ND_INLINE void lu(const parameters &p) {
    const operand &a = p.operands[0], &factors = p.operands[1], &pivots = p.operands[2];
    lane_group g(p.batch);
    elimination e;
    eliminate<true>(g, e, a);
#pragma unroll
    for (int j = 0; j < N; j++)
        if (j >= e.place) e.row[j] *= power_of_two(-e.exponent);
    store(g, rows_of(g, factors), e.place, e.row);
    store_element(g, pivots, g.lane, e.exchanged + 1LL);
    store_scalar(g, p.operands[3], e.info);
}

/* Fractions and exponents are gathered apart, so that no partial product overflows. */
ND_INLINE void determinant(const parameters &p) {
    const operand &a = p.operands[0];
    lane_group g(p.batch);
    elimination e;
    eliminate<true>(g, e, a);
    int exponent, carry;
    real fraction = frexp(e.exchanged == g.lane ? e.pivot : -e.pivot, &exponent);
    fraction = frexp(g.reduce(fraction, [](real x, real y) { return x * y; }), &carry);
    exponent = g.sum(exponent) + carry - a.rows * e.exponent;
    if (fabs(fraction) < real(0.75)) { /* so that a logarithm near 0 does not cancel */
        fraction *= 2;
        exponent--;
    }
    if (fraction == 0) fraction = 0; /* without a sign */
    real sign = fraction > 0 ? 1 : fraction < 0 ? -1 : fraction;
    store_scalar(g, p.operands[1], ldexp(fraction, exponent));
    store_scalar(g, p.operands[2], sign);
    store_scalar(g, p.operands[3],
                 fma(real(exponent), real(0.6931471805599453), log(fabs(fraction))));
}

/* Each lane brings its row of B, and leaves with row `place` of X. Steps in the padding only add
 * zeros, and cost less than a branch in every step would. */
ND_INLINE void substitute(const lane_group &g, const elimination &e, real (&x)[WIDTH]) {
    real known[WIDTH];
#pragma unroll
    for (int k = 0; k < N - 1; k++) {
        g.fetch(known, g.last_lane(e.place == k), x);
        if (e.place > k) add_multiple(x, -e.row[k], known);
    }
    /* The reciprocal of a subnormal pivot would overflow. */
    real lift = magnitude(e.pivot) >> FRACTION_BITS ? 1 : 1 / ROUNDOFF;
    real inverse = 1 / (e.pivot * lift);
#pragma unroll
    for (int k = N - 1; k > 0; k--) {
        int source = g.last_lane(e.place == k);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) known[j] = g.from(source, x[j] * inverse * lift);
        if (e.place < k) add_multiple(x, -e.row[k], known);
    }
    multiply(x, inverse);
    multiply(x, lift);
}

/* Without a B, this inverts. */
ND_INLINE void solve(const parameters &p) {
    const operand &a = p.operands[0], &b = p.operands[1], &solution = p.operands[2];
    lane_group g(p.batch);
    elimination e;
    eliminate<false>(g, e, a);
#pragma unroll 1
    for (int first = 0; first < solution.columns; first += WIDTH) {
        real x[WIDTH];
        int exponents[WIDTH];
        load_line(x, rows_of(g, b).after(first), g.lane);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            if (!b.data) x[j] = first + j == g.lane;
            const real element[] = {x[j]};
            exponents[j] = b.data ? exact_rescue_exponent(g, element) : 0;
            x[j] *= power_of_two(exponents[j]);
        }
        substitute(g, e, x);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) x[j] *= power_of_two(e.exponent - exponents[j]);
        store_line(g, rows_of(g, solution).after(first), e.place, x);
    }
    store_scalar(g, p.operands[3], e.info);
}
