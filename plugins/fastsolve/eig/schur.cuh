/* Householder's reduction to Hessenberg form, then Francis's double-shift QR, which keeps a real
 * matrix real. It leaves blocks of order 1 and 2 on the diagonal, in a complex matrix too. A lane
 * takes a column when a reflector acts from the left, and a row when it acts from the right. */
#pragma once

#include "matrix_group.cuh"

constexpr real EPSILON = 2 * ROUNDOFF;
constexpr real NEGLIGIBLE = LEAST_SQUARE; /* beside elements near 1; its reciprocal is safe */

/* These count the sweeps since the last deflation. */
constexpr int EXCEPTIONAL_PERIOD = 10, PATIENT_SWEEPS = 40, MOST_SWEEPS = 1000;

ND_INLINE void assign(real &target, complex x) { target = x.re; }
ND_INLINE void assign(complex &target, complex x) { target = x; }

/* For a number that is real if the matrix is. */
ND_INLINE scalar as_scalar(complex x) {
    scalar result;
    assign(result, x);
    return result;
}

ND_INLINE complex square_root(real x) { return x < 0 ? complex(0, sqrt(-x)) : complex(sqrt(x)); }

ND_INLINE complex square_root(complex x) {
    if (is_zero(x)) return x;
    real larger = sqrt((hypot(x.re, x.im) + fabs(x.re)) / 2), smaller = x.im / (2 * larger);
    return x.re < 0 ? complex(fabs(smaller), copysign(larger, x.im)) : complex(larger, smaller);
}

/* The eigenvalues of [a b; c d], where c is not 0. With z as `gap`, (z, c) is an eigenvector of the
 * first, and (b, -z) of the second, which is the nearer to d. */
struct block_spectrum {
    complex first, second, gap;
    bool is_conjugate; /* the matrix is real, and they are not */
};

ND_INLINE block_spectrum spectrum_at(const square<scalar> &h, int k) {
    scalar a = h[k][k], b = h[k][k + 1], c = h[k + 1][k], d = h[k + 1][k + 1];
    scalar half = (a - d) * real(0.5);
    scaling scale(max(magnitude(half), magnitude(b) / 2 + magnitude(c) / 2));
    scalar p = half * scale.in(), product = (b * scale.in()) * (c * scale.in());
    complex root = square_root(fma(p, p, product));
    if (!COMPLEX && root.im != 0) {
        complex first = {real_part(a + d) / 2, root.im * scale.out()};
        return {first, conjugate(first), {real_part(half), first.im}, true};
    }
    complex gap = complex(p) + (real_part(conjugate(complex(p)) * root) < 0 ? -root : root);
    complex move = is_zero(product) ? 0 : complex(product) * inverse_of(gap) * scale.out();
    return {complex(a) + move, complex(d) - move, gap * scale.out(), false};
}

/* For a vector scaled to about 1. A tail whose squares underflow still has to be reflected, or the
 * small end of a graded matrix would never move. */
ND_INLINE reflector eager_reflector(scalar first, real tail_square) {
    return reflector_for(first, fmax(tail_square, LEAST_SQUARE));
}

ND_INLINE void reflect_row(scalar *row, const scalar *v, scalar gain, int first, int end) {
    scalar weight = 0;
    for (int j = first; j < end; j++) weight = fma(row[j], v[j], weight);
    weight = weight * conjugate(gain);
    for (int j = first; j < end; j++) row[j] = fma(weight, conjugate(v[j]), row[j]);
}

ND_INLINE void reduce_to_hessenberg(const matrix_group &g, eig_room &room, bool with_vectors) {
    square<scalar> &h = room.h;
    const scalar *v = room.reflected;
    for (int k = 0; k + 2 < g.n; k++) {
        bool is_below = g.lane > k && g.has_line(), is_tail = g.lane > k + 1;
        scalar x = is_below ? h[g.lane][k] : 0;
        if (!g.vote(is_tail && !is_zero(x))) continue;
        scaling scale(g.largest(magnitude(x)));
        x = x * scale.in();
        reflector r = eager_reflector(g.from(k + 1, x), g.sum(is_tail ? square_of(x) : 0));
        room.reflected[g.lane] = is_tail ? x : r.head;
        g.sync();
        if (is_below) {
            h[g.lane][k] = is_tail ? 0 : r.image * scale.out();
            scalar weight = 0;
            for (int i = k + 1; i < g.n; i++) weight = fma(conjugate(v[i]), h[i][g.lane], weight);
            weight = weight * r.gain;
            for (int i = k + 1; i < g.n; i++) h[i][g.lane] = fma(weight, v[i], h[i][g.lane]);
        }
        g.sync();
        if (g.has_line()) reflect_row(h[g.lane], v, r.gain, k + 1, g.n);
        if (g.has_line() && with_vectors) reflect_row(room.z[g.lane], v, r.gain, k + 1, g.n);
        g.sync();
    }
}

/* Whether element (k, k - 1) can be dropped. The second test, of Ahues and Tisseur, spares the
 * small eigenvalues of a graded matrix. */
ND_INLINE bool is_negligible(const square<scalar> &h, int k, int n) {
    real below = part_sum(h[k][k - 1]), above = part_sum(h[k - 1][k]), own = part_sum(h[k][k]);
    real near = part_sum(h[k - 1][k - 1]) + own;
    if (near == 0)
        near = (k > 1 ? part_sum(h[k - 1][k - 2]) : 0) + (k + 1 < n ? part_sum(h[k + 1][k]) : 0);
    if (below <= NEGLIGIBLE) return true;
    if (below > EPSILON * near) return false;
    real gap = part_sum(h[k - 1][k - 1] - h[k][k]);
    real coupling = fmax(below, above), diagonal = fmax(own, gap), all = coupling + diagonal;
    return fmin(below, above) * (coupling / all) <=
           fmax(NEGLIGIBLE, EPSILON * fmin(own, gap) * (diagonal / all));
}

struct shift_pair {
    complex first, second;
};

/* Exceptional shifts, from each end in turn, break the symmetry that stalls a cyclic matrix. */
ND_INLINE shift_pair choose_shifts(const square<scalar> &h, int top, int bottom, int sweeps) {
    if (sweeps % EXCEPTIONAL_PERIOD) {
        block_spectrum corner = spectrum_at(h, bottom - 1);
        return {corner.is_conjugate ? corner.first : corner.second, corner.second};
    }
    bool from_top = sweeps / EXCEPTIONAL_PERIOD % 2;
    int k = from_top ? top : bottom - 2, end = from_top ? top : bottom;
    real reach = part_sum(h[k + 1][k]) + part_sum(h[k + 2][k + 1]);
    complex centre = complex(h[end][end]) + real(0.75) * reach, offset = {0, real(0.66) * reach};
    return {centre + offset, centre - offset};
}

/* A multiple of the first column of (h - first)(h - second), in the block that starts at k. */
ND_INLINE void start_bulge(scalar (&x)[3], const square<scalar> &h, int k, shift_pair shifts) {
    complex lead = complex(h[k][k]) - shifts.first, other = complex(h[k][k]) - shifts.second;
    real scale = scaling(max(magnitude(other), magnitude(h[k + 1][k]))).in();
    scalar below = h[k + 1][k] * scale;
    x[0] = fma(below, h[k][k + 1], as_scalar(lead * (other * scale)));
    x[1] = below * as_scalar(lead + (complex(h[k + 1][k + 1]) - shifts.second));
    x[2] = below * h[k + 2][k + 1];
}

/* x += gain v (v^H x), for the two or three elements that lie `stride` apart. */
ND_INLINE void reflect_few(scalar *x, int stride, const scalar (&v)[3], scalar gain, bool three) {
    scalar own[3] = {x[0], x[stride], three ? x[2 * stride] : 0};
    add_multiple(own, gain * dot(v, own), v);
    x[0] = own[0];
    x[stride] = own[1];
    if (three) x[2 * stride] = own[2];
}

ND_INLINE void chase_bulge(const matrix_group &g, eig_room &room, int top, int bottom,
                           shift_pair shifts, bool with_vectors) {
    square<scalar> &h = room.h;
    scalar v[3];
    start_bulge(v, h, top, shifts);
    g.sync();
    for (int k = top; k < bottom; k++) {
        bool three = k + 2 <= bottom;
        if (k > top) v[0] = h[k][k - 1], v[1] = h[k + 1][k - 1], v[2] = three ? h[k + 2][k - 1] : 0;
        if (is_zero(v[1]) && is_zero(v[2])) continue;
        scaling scale(magnitude(v));
        multiply(v, scale.in());
        reflector r = eager_reflector(v[0], add_square(square_of(v[1]), v[2]));
        v[0] = r.head;
        if (g.lane >= k && g.has_line()) reflect_few(&h[k][g.lane], N + 1, v, r.gain, three);
        g.sync();
        conjugate_all(v);
        if (g.lane <= min(k + 3, bottom)) {
            reflect_few(&h[g.lane][k], 1, v, conjugate(r.gain), three);
            if (k > top && g.lane >= k) h[g.lane][k - 1] = g.lane == k ? r.image * scale.out() : 0;
        }
        if (g.has_line() && with_vectors)
            reflect_few(&room.z[g.lane][k], 1, v, conjugate(r.gain), three);
        g.sync();
    }
}

/* Returns whether it converged. A block that is slow to split is judged by the norm of the whole.
 */
ND_INLINE bool reduce_to_schur(const matrix_group &g, eig_room &room, bool with_vectors) {
    square<scalar> &h = room.h;
    for (int bottom = g.n - 1, sweeps = 0; bottom > 0;) {
        int k = g.lane;
        bool splits = k > 0 && k <= bottom &&
                      (is_negligible(h, k, g.n) ||
                       (sweeps > PATIENT_SWEEPS && part_sum(h[k][k - 1]) <= EPSILON));
        int top = 31 - __clz(g.vote(splits) | 1);
        g.sync();
        if (splits && k == top) h[k][k - 1] = 0;
        g.sync();
        if (bottom - top < 2) {
            bottom = top - 1;
            sweeps = 0;
            continue;
        }
        if (++sweeps > MOST_SWEEPS) return false;
        chase_bulge(g, room, top, bottom, choose_shifts(h, top, bottom, sweeps), with_vectors);
    }
    return true;
}
