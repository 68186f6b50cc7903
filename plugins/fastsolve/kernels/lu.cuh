/* LU with partial pivoting, and what is made from it. A lane keeps its row throughout: exchanging
 * rows only changes their places. */
#pragma once

#include "determinant.cuh"
#include "substitution.cuh"

struct elimination {
    line row;      /* of L and U */
    int place;     /* of that row */
    int exchanged; /* the place that step `lane` took its pivot from */
    scalar pivot;  /* the row's, or 1 */
    int exponent;  /* the row was multiplied by 2 to this */
    int info;      /* 0 for a matrix with a NaN, which is not known to be singular */
    bool has_nan;
};

template <int K> ND_INLINE int least_magnitude(const scalar (&x)[K]) {
    int least = NOT_FINITE;
#pragma unroll
    for (int j = 0; j < K; j++) least = is_zero(x[j]) ? least : min(least, magnitude(x[j]));
    return least;
}

/* Numbers are scaled down only while quotients by the smallest of them keep room to grow. */
ND_INLINE int least_exponent_for(int least) { return min(BIAS / 2 - (least >> FRACTION_BITS), 0); }

template <int K> ND_INLINE int exact_rescue_exponent(const lane_group &g, const scalar (&x)[K]) {
    int exponent = rescue_exponent(g.largest(magnitude(x)));
    if (!any_in_warp(exponent < 0)) return exponent;
    return max(exponent, g.largest(least_exponent_for(least_magnitude(x))));
}

/* Brings an extreme row to where multipliers between any two rows stay in range. */
ND_INLINE int row_exponent(const line &row, int largest) {
    constexpr int SAFE = BIAS / 3;
    int exponent = (largest >> FRACTION_BITS) - BIAS;
    if (exponent <= SAFE) return max(-SAFE - exponent, 0);
    return max(SAFE - exponent, least_exponent_for(least_magnitude(row)));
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
    real size = COMPLEX ? part_sum(e.row[k]) : real_part(e.row[k]);
    bool best = is_largest(g, e.place >= k && g.lane < m, size);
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

/* Rows get scales of their own unless the factors themselves are wanted. */
template <bool FOR_FACTORS = false>
ND_INLINE void load_scaled(const lane_group &g, elimination &e, const operand &a) {
    load(g, e.row, rows_of(g, a));
    int largest = magnitude(e.row);
    e.has_nan = g.vote(largest > NOT_FINITE);
    e.exponent = FOR_FACTORS       ? exact_rescue_exponent(g, e.row)
                 : g.lane < a.rows ? row_exponent(e.row, largest)
                                   : 0;
    multiply(e.row, power_of_two(e.exponent));
}

/* In a small matrix the product is rounded first, so that a multiple of the pivot's row tends to
 * cancel. A fused step would keep the factor's rounding error, and miss that [[1, 2], [3, 6]] is
 * singular. */
ND_INLINE void subtract_pivot_row(line &row, scalar factor, const line &top, int first) {
    if (N > 8) return add_multiple(row, -factor, top, first);
#pragma unroll
    for (int j = 0; j < N; j++)
        if (j >= first) row[j] = row[j] + -factor * top[j];
}

/* The lane's element of a right-hand side, if there is one, is eliminated with its row. */
template <bool ORDERED>
ND_INLINE void eliminate(const lane_group &g, elimination &e, const operand &a,
                         scalar *side = nullptr) {
    e.place = ORDERED || g.lane >= a.rows ? g.lane : LANES;
    e.exchanged = g.lane;
    int steps = min(a.rows, a.columns);
#pragma unroll
    for (int k = 0; k < N; k++) {
        if (k >= steps) break;
        line top;
        int source = choose_pivot<ORDERED>(g, e, k, a.rows);
        g.fetch(top, source, e.row, k);
        bool below = e.place > k && !is_zero(e.row[k]);
        scalar factor = fraction_of(e.row[k], top[k], below);
        e.row[k] = below ? factor : e.row[k];
        subtract_pivot_row(e.row, factor, top, k + 1);
        if (!side) continue;
        scalar known = g.from(source, *side);
        if (below) *side = fma(-factor, known, *side);
    }
    e.pivot = e.place < steps ? pick(e.row, e.place) : 1;
    int from_end = g.largest(is_zero(e.pivot) ? LANES - e.place : 0);
    e.info = from_end && !e.has_nan ? LANES - from_end + 1 : 0;
}

/* The factors may replace A. They are all NaN if it has one, or with integers[0] is singular. */
ND_INLINE void lu(const parameters &p) {
    const operand &a = p.operands[0], &factors = p.operands[1], &pivots = p.operands[2];
    lane_group g(p.batch);
    elimination e;
    load_scaled<true>(g, e, a);
    eliminate<true>(g, e, a);
    bool spoilt = e.has_nan || (e.info && p.integers[0]);
    real unit = spoilt ? not_a_number() : power_of_two(-e.exponent);
    int first = spoilt ? 0 : e.place;
#pragma unroll
    for (int j = 0; j < N; j++)
        if (j >= first) e.row[j] = e.row[j] * unit;
    store(g, rows_of(g, factors), e.place, e.row);
    store_element(g, pivots, g.lane, e.exchanged + 1LL);
    store_scalar(g, p.operands[3], e.info);
}

/* Fractions and exponents are gathered apart, so that no partial product overflows. */
ND_INLINE void determinant(const parameters &p) {
    const operand &a = p.operands[0];
    lane_group g(p.batch);
    elimination e;
    load_scaled(g, e, a);
    eliminate<true>(g, e, a);
    int exponent, carry;
    scalar fraction = fraction_part(e.exchanged == g.lane ? e.pivot : -e.pivot, exponent);
    fraction = fraction_part(g.reduce(fraction, [](scalar x, scalar y) { return x * y; }), carry);
    exponent = g.sum(exponent - e.exponent) + carry;
    determinant_forms forms = determinant_from(fraction, exponent);
    store_scalar(g, p.operands[1], forms.value);
    store_scalar(g, p.operands[2], forms.sign);
    store_scalar(g, p.operands[3], forms.logarithm);
}

/* The factor that takes a solution back from the scale of B, or makes it NaN. */
ND_INLINE real solution_unit(const elimination &e, int b_exponent) {
    return e.info || e.has_nan ? not_a_number() : power_of_two(-b_exponent);
}

/* For one right-hand side. Each lane brings its element of B, and leaves with element `place` of X.
 * Steps in the padding only add zeros, and cost less than a branch in every step would. */
ND_INLINE void solve_one(const parameters &p) {
    const operand &a = p.operands[0], &b = p.operands[1], &solution = p.operands[2];
    lane_group g(p.batch);
    elimination e;
    scalar x[1];
    load_line(x, rows_of(g, b), g.lane);
    load_scaled(g, e, a);
    multiply(x, power_of_two(e.exponent));
    int exponent = exact_rescue_exponent(g, x);
    multiply(x, power_of_two(exponent));
    eliminate<false>(g, e, a, x);
    divisor d = divisor_for(e.pivot);
#pragma unroll
    for (int k = N - 1; k > 0; k--) {
        scalar known = g.from(g.last_lane(e.place == k), d.divide(x[0]));
        if (e.place < k) x[0] = fma(-e.row[k], known, x[0]);
    }
    x[0] = d.divide(x[0]) * solution_unit(e, exponent);
    store_line(g, rows_of(g, solution), e.place, x);
    store_scalar(g, p.operands[3], e.info);
}

/* The lane's column of B, in the order of the rows of U. Returns the exponent of its scale. */
ND_INLINE int load_exchanged(const lane_group &g, line &x, const lines &columns,
                             const elimination &e) {
    const scalar *start = columns.data + (long long)g.lane * columns.line_stride;
#pragma unroll
    for (int k = 0; k < N; k++) {
        long long row = g.last_lane(e.place == k);
        bool present = k < columns.length && g.lane < columns.count;
        x[k] = present ? read_global(start + row * columns.stride) : 0;
    }
    if (any_in_warp(e.exponent != 0)) {
#pragma unroll
        for (int k = 0; k < N; k++)
            x[k] = x[k] * power_of_two(g.from(g.last_lane(e.place == k), e.exponent));
    }
    int exponent = rescue_exponent(magnitude(x));
    if (exponent < 0) exponent = max(exponent, least_exponent_for(least_magnitude(x)));
    multiply(x, power_of_two(exponent));
    return exponent;
}

/* Solves for N columns of B, from `first`. Without a B, this inverts. */
ND_INLINE void solve_columns(const parameters &p, const lane_group &g, const elimination &e,
                             int first) {
    const operand &a = p.operands[0], &b = p.operands[1], &solution = p.operands[2];
    __syncwarp();
#pragma unroll
    for (int k = 0; k < N; k++)
        if (g.has_line()) g.row(k)[e.place] = e.row[k];
    put_divisor(g, e.place, e.pivot);

    int exponent = 0;
    line x;
    if (b.data)
        exponent = load_exchanged(g, x, rows_of(g, b).after(first).crosswise(), e);
    else
        set_unit_vector(x, e.place, power_of_two(e.exponent));
    substitute<true>(g, x, a.rows, true);
    substitute<false>(g, x, a.rows, false);
    multiply(x, solution_unit(e, exponent));
    lines columns = rows_of(g, solution).after(first).crosswise();
    columns.count = min(columns.count, N);
    store(g, columns, g.lane, x);
}

/* Solves for the WIDTH columns that blockIdx.y chooses. */
ND_INLINE void solve(const parameters &p) {
    lane_group g(p.batch);
    elimination e;
    load_scaled(g, e, p.operands[0]);
    eliminate<false>(g, e, p.operands[0]);
    int first = blockIdx.y * WIDTH, done = 0;
#pragma unroll 1
    do {
        solve_columns(p, g, e, first + done);
        done += N;
    } while (done < WIDTH && first + done < p.operands[2].columns);
    if (first == 0) store_scalar(g, p.operands[3], e.info);
}
