/* The arithmetic of a merge. LANES lanes share each sum, and all of them get its result. */
#pragma once

#include "merge_tree.cuh"

/* Each merge is scaled to about 1, and neglects what is no larger than this. */
constexpr real DEFLATION_TOLERANCE = 4 * ROUNDOFF;

/* Also raises `largest` to the largest of the lane's share of the values. */
template <int LANES = 1>
ND_INLINE int rank_among(const real *values, int begin, int end, int place, real &largest) {
    real mine = values[place];
    int rank = 0;
#pragma unroll 4
    for (int i = begin + threadIdx.x % LANES; i < end; i += LANES) {
        real other = values[i];
        rank += other < mine || (other == mine && i < place);
        largest = fmax(largest, SVD ? other : fabs(other));
    }
    return sum_over_lanes(rank, LANES);
}

/* After these, every other step bisects, which ends any search within the rest. */
constexpr int FREE_SECULAR_STEPS = 16, MOST_SECULAR_STEPS = 200;

/* A step of this relative size leaves an error of about its square. */
constexpr real LAST_SECULAR_STEP = SINGLE ? 0x1p-13 : 0x1p-28;

/* The terms on each side of the origin, and their derivatives. */
template <int LANES> struct secular_sums {
    real below = 0, above = 0, slope_below = 0, slope_above = 0;

    ND_INLINE secular_sums(const secular_term *terms, int count, int origin, real offset) {
        secular_root at = {terms[origin].pole, offset};
#pragma unroll 4
        for (int i = threadIdx.x % LANES; i < count; i += LANES) {
            secular_term term = terms[i];
            real ratio = term.weight * rough_reciprocal(at.distance_to(term.pole));
            real lower = i < origin ? ratio : 0, upper = i > origin ? ratio : 0;
            below = fma(term.weight, lower, below);
            above = fma(term.weight, upper, above);
            slope_below = fma(lower, lower, slope_below);
            slope_above = fma(upper, upper, slope_above);
        }
        below = sum_over_lanes(below, LANES);
        above = sum_over_lanes(above, LANES);
        slope_below = sum_over_lanes(slope_below, LANES);
        slope_above = sum_over_lanes(slope_above, LANES);
    }
};

/* The root, over x, of a model with poles at 0 and `gap` that is rest - near at x. The first pole
 * gives -near there, and the second has the derivative slope / x. */
ND_INLINE real model_root(real x, real gap, real rest, real near, real slope) {
    real inverse = rough_reciprocal(gap - x), ratio = x * inverse, reach = gap * inverse;
    real a = fma(ratio, rest, -slope), b = fma(reach, rest, fma(ratio, near, -slope));
    real c = near * reach, radical = sqrt(fmax(fma(b, b, -4 * a * c), real(0)));
    return (b > 0 ? 2 * c : b - radical) * rough_reciprocal(b > 0 ? b + radical : 2 * a);
}

/* The root after pole j, of at least two ascending poles. The squares of the weights add up to
 * about `total`. The search runs over the distance x from the nearer pole. As in LAPACK, the model
 * gives that pole its own weight or, when that is slow, also the weights behind it. */
template <int LANES = 1>
ND_INLINE secular_root solve_secular(const secular_term *terms, int count, int j, real total) {
    bool is_last = j == count - 1, lumps = false;
    real gap = secular_root{terms[j].pole, 0}.distance_to(terms[is_last ? j - 1 : j + 1].pole);
    real x = is_last ? total : gap / 2, low = 0, high = is_last ? 2 * x : x;
    real direction = 1, previous = 0;
    int origin = j;
    for (int step = 0; step < MOST_SECULAR_STEPS; step++) {
        secular_sums<LANES> sums(terms, count, origin, direction * x);
        real inverse = rough_reciprocal(x), near = square_of(terms[origin].weight) * inverse;
        real rest = direction * (1 + sums.below + sums.above), value = rest - near;
        real behind = x * (direction > 0 ? sums.slope_below : sums.slope_above);
        real ahead = x * (direction > 0 ? sums.slope_above : sums.slope_below);
        if (fabs(value) <= 4 * ROUNDOFF * (1 + sums.above - sums.below + near)) break;
        if (step == 0 && !is_last && value < 0) {
            real far = square_of(terms[++origin].weight) * inverse, turned = behind + near;
            direction = -1;
            value = -value;
            rest = value + far;
            behind = fmax(ahead - far, real(0));
            ahead = turned;
            near = far;
        }
        high = value > 0 ? x : high;
        low = value > 0 ? low : x;
        if (value * previous > 0 && 10 * fabs(value) > fabs(previous)) lumps = !lumps;
        previous = value;
        real moved = lumps ? behind : 0;
        real factor =
            model_root(x, gap, rest + moved, near + moved, lumps ? ahead : ahead + behind);
        x *= factor;
        if (fabs(factor - 1) <= LAST_SECULAR_STEP) break;
        if (!(x > low && x < high) || (step >= FREE_SECULAR_STEPS && step % 2))
            x = low > 0 ? sqrt(low) * sqrt(high) : high / 16;
        if (high - low <= 4 * ROUNDOFF * high) break;
    }
    return {terms[origin].pole, direction * x};
}

/* The size of weight j for which the computed roots are exact. That makes the vectors orthogonal.
 * It reads no weight. */
template <int LANES = 1>
ND_INLINE real exact_weight(const secular_term *terms, const secular_root *roots, int count,
                            int j) {
    real pole = terms[j].pole, product = 1;
#pragma unroll 4
    for (int i = threadIdx.x % LANES; i < count; i += LANES) {
        real gap = secular_root{terms[i].pole, 0}.distance_to(pole);
        real ratio = roots[i].distance_to(pole) * reciprocal(gap);
        product *= i == j ? 1 : ratio;
    }
#pragma unroll
    for (int bit = 1; bit < LANES; bit *= 2) product *= from_partner(product, bit);
    return sqrt(fabs(product * roots[j].distance_to(pole)));
}
