/* One-sided Jacobi: rotates pairs of the group's lines until all are orthogonal. */
#pragma once

#include "lane_group.cuh"

constexpr int MOST_SWEEPS = 60;

/* Lines scaled to about 1 are lifted by this, which centres their fourth powers in the range. */
constexpr real LIFT = 0x1p20;

/* A lifted line whose square is less is left alone: it is far below the matrix's rounding errors.
 */
constexpr real NEGLIGIBLE_SQUARE = SINGLE ? 0x1p-40 : 0x1p-160;

/* Squared cosines. Lines count as orthogonal below the first. A sweep whose cosines and angles are
 * all below the second leaves them so, and saves the sweep that would only check. */
constexpr real ORTHOGONAL = 16 * ROUNDOFF * ROUNDOFF;
constexpr real NEARLY_ORTHOGONAL = ROUNDOFF / 4;

/* Rutishauser's form, in which a small rotation makes a small rounding error. */
struct rotation {
    scalar sine, half_tangent;

    ND_INLINE scalar apply(scalar x, scalar other) const {
        return fma(-sine, fma(half_tangent, x, other), x);
    }

    template <int K> ND_INLINE void apply(scalar (&x)[K], const scalar (&other)[K]) const {
#pragma unroll
        for (int j = 0; j < K; j++) x[j] = apply(x[j], other[j]);
    }

    /* The same without room for the other line, so every lane takes part. */
    template <int K> ND_INLINE void apply(const lane_group &g, scalar (&x)[K], int partner) const {
#pragma unroll
        for (int j = 0; j < K; j++) x[j] = apply(x[j], g.from(partner, x[j]));
    }
};

/* Both lanes of a pair find the same angle, with opposite signs. `gap` is half the other line's
 * square less the lane's own, and `overlap` is the square of their product. */
ND_INLINE scalar tangent_for(real gap, scalar product, real overlap, bool is_second, bool active) {
    scalar tangent =
        conjugate(product) * rough_reciprocal(fabs(gap) + rough_root(fma(gap, gap, overlap)));
    if (gap < 0 || (gap == 0 && is_second)) tangent = -tangent;
    return active ? tangent : 0;
}

ND_INLINE rotation rotation_for(scalar tangent) {
    real cosine = inverse_root(add_square(1, tangent));
    scalar sine = tangent * cosine;
    return {sine, conjugate(sine) * reciprocal(1 + cosine)};
}

/* Returns whether the rotation calls for another sweep. */
template <bool LADEN>
ND_INLINE bool rotate_pair(const lane_group &g, int partner, bool active, line &x, real &square,
                           scalar (&cargo)[WIDTH]) {
    line other;
    g.fetch(other, partner, x);
    real other_square = g.from(partner, square);
    scalar product = dot(x, other);
    real overlap = square_of(product), bound = square * other_square;
    active =
        active && overlap > ORTHOGONAL * bound && fmin(square, other_square) > NEGLIGIBLE_SQUARE;
    scalar other_cargo[WIDTH];
    if (LADEN && !WIDE) g.fetch(other_cargo, partner, cargo);
    if (!(WIDE ? any_in_warp(active) : active)) return false;

    real gap = (other_square - square) / 2;
    scalar tangent = tangent_for(gap, product, overlap, partner < g.lane, active);
    rotation turn = rotation_for(tangent);
    if (WIDE) {
        turn.apply(g, x, partner);
        if (LADEN) turn.apply(g, cargo, partner);
    } else {
        turn.apply(x, other);
        if (LADEN) turn.apply(cargo, other_cargo);
    }
    real updated = real_part(fma(-tangent, product, scalar(square)));
    square = updated > square / 64 ? updated : square_of(x);
    return active &&
           (overlap > NEARLY_ORTHOGONAL * bound || square_of(tangent) > NEARLY_ORTHOGONAL);
}

/* The first `count` lanes have lines, scaled to about 1. With LADEN, `cargo` takes part in the
 * rotations. A group that is not `active` is left as it is. Returns whether they converged. */
template <bool LADEN>
ND_INLINE bool orthogonalise(const lane_group &g, line &x, scalar (&cargo)[WIDTH], int count,
                             bool active = true) {
    int span = 1;
    while (span < count) span *= 2;
    multiply(x, LIFT);
    for (int sweep = 0; sweep < MOST_SWEEPS && any_in_warp(active); sweep++) {
        real square = square_of(x);
        bool again = false;
#pragma unroll 1
        for (int distance = span - 1; distance > 0; distance--)
            again |= rotate_pair<LADEN>(g, g.lane ^ distance, active, x, square, cargo);
        active = g.vote(again);
    }
    multiply(x, 1 / LIFT);
    return !active;
}

ND_INLINE real length_of(const line &x) {
    scaling scale(magnitude(x));
    product_sum<scalar> sum;
#pragma unroll
    for (int j = 0; j < N; j++) sum.add(j, x[j] * scale.in(), x[j] * scale.in());
    return sqrt(real_part(sum.total())) * scale.out();
}
