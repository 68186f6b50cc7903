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
template <int K>
ND_INLINE void rotate(real (&x)[K], const real (&other)[K], real sine, real half_tangent) {
#pragma unroll
    for (int j = 0; j < K; j++) x[j] = fma(-sine, fma(half_tangent, x[j], other[j]), x[j]);
}

/* Both lanes of a pair find the same angle, with opposite signs. Returns whether the rotation calls
 * for another sweep. */
template <bool LADEN>
ND_INLINE bool rotate_pair(const lane_group &g, int partner, bool active, line &x, real &square,
                           real (&cargo)[WIDTH]) {
    line other;
    g.fetch(other, partner, x);
    real other_square = g.from(partner, square), product = dot(x, other);
    real overlap = product * product, bound = square * other_square;
    active =
        active && overlap > ORTHOGONAL * bound && fmin(square, other_square) > NEGLIGIBLE_SQUARE;
    real other_cargo[WIDTH];
    if (LADEN) g.fetch(other_cargo, partner, cargo);
    if (!active) return false;

    real gap = (other_square - square) / 2;
    real tangent = product * reciprocal(fabs(gap) + root(fma(gap, gap, overlap)));
    if (gap < 0 || (gap == 0 && partner < g.lane)) tangent = -tangent;
    real cosine = inverse_root(fma(tangent, tangent, real(1))), sine = tangent * cosine;
    real half_tangent = sine * reciprocal(1 + cosine);
    rotate(x, other, sine, half_tangent);
    if (LADEN) rotate(cargo, other_cargo, sine, half_tangent);
    real updated = fma(-tangent, product, square);
    square = updated > square / 64 ? updated : dot(x, x);
    return overlap > NEARLY_ORTHOGONAL * bound || tangent * tangent > NEARLY_ORTHOGONAL;
}

/* The first `count` lanes have lines, scaled to about 1. With LADEN, `cargo` takes part in the
 * rotations. Returns whether they converged. */
template <bool LADEN>
ND_INLINE bool orthogonalise(const lane_group &g, line &x, real (&cargo)[WIDTH], int count) {
    int span = 1;
    while (span < count) span *= 2;
    multiply(x, LIFT);
    bool active = true;
    for (int sweep = 0; sweep < MOST_SWEEPS && any_in_warp(active); sweep++) {
        real square = dot(x, x);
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
    line scaled = {};
    add_multiple(scaled, scale.in(), x);
    return sqrt(dot(scaled, scaled)) * scale.out();
}
