/* The implicit QR iteration on a real band: a symmetric tridiagonal matrix, or an upper bidiagonal
 * one. In each sweep, every lane works on the last block of its own band that has not yet split,
 * and is left exactly as it was elsewhere. So no lane's result depends on another's. */
#ifndef ND_SIMD_BANDS_H
#define ND_SIMD_BANDS_H

#include "rotations.h"

enum { MOST_SWEEPS_FOR_A_VALUE = 30 };

typedef struct band {
    vreal *diagonal, *beside; /* beside[i] couples rows i and i + 1 */
    int order;
    bool is_bidiagonal;
    int basis_count; /* 0 for the values alone */
    basis bases[2];  /* the right vectors, and a bidiagonal matrix's left ones */
} band;

INLINE void take_band(arena *memory, int order, bool is_bidiagonal, bool with_vectors, band *b) {
    b->diagonal = take_reals(memory, order);
    b->beside = take_reals(memory, order);
    b->order = order;
    b->is_bidiagonal = is_bidiagonal;
    b->basis_count = with_vectors ? 1 + is_bidiagonal : 0;
    for (int i = 0; i < b->basis_count; i++) take_basis(memory, order, &b->bases[i]);
}

/* Each lane's block. Where the band is diagonal, `bottom` is 0. */
typedef struct active_blocks {
    vreal top, bottom;             /* its first and last rows */
    vreal first;                   /* the diagonal at the top */
    vreal upper, coupling, corner; /* the last 2 x 2 of it */
    vreal least_diagonal, largest; /* absolute values, in a bidiagonal band */
} active_blocks;

/* Makes negligible couplings 0. The floor is far under the rounding errors of a scaled matrix, and
 * keeps a bulge from underflow. */
INLINE active_blocks find_blocks(const band *b, int end, bool is_bidiagonal) {
    const vreal floor = v_power_of_two(-10);
    const vreal *d = b->diagonal;
    vreal *e = b->beside, row = v_zero();
    active_blocks found = {.top = v_all((real)end)};
    vmask was_coupled = m_none();
    for (int i = 0; i < end; i++) {
        vreal here = v_abs(d[i]), below = v_abs(d[i + 1]), size = v_abs(e[i]);
        vmask coupled = v_less(v_fma(here + below, v_all(REAL_EPSILON / 2), floor), size);
        vmask starts = coupled & ~was_coupled;
        was_coupled = coupled;
        e[i] = v_select(coupled, e[i], v_zero());
        found.top = v_select(starts, row, found.top);
        found.first = v_select(starts, d[i], found.first);
        row += 1;
        found.bottom = v_select(coupled, row, found.bottom);
        found.upper = v_select(coupled, d[i], found.upper);
        found.coupling = v_select(coupled, e[i], found.coupling);
        found.corner = v_select(coupled, d[i + 1], found.corner);
        if (!is_bidiagonal) continue;
        vreal least = v_min(v_select(starts, here, found.least_diagonal), below);
        vreal most = v_max(v_select(starts, here, found.largest), v_max(below, size));
        found.least_diagonal = v_select(coupled, least, found.least_diagonal);
        found.largest = v_select(coupled, most, found.largest);
    }
    return found;
}

INLINE vmask lanes_at(const active_blocks *blocks, vreal row) {
    return v_less_equal(blocks->top, row) & v_less(row, blocks->bottom);
}

/* With Wilkinson's shift. `moved` is what the last rotation took from the next diagonal element. */
INLINE void sweep_tridiagonal(band *b, const active_blocks *blocks, sweep range) {
    vreal *d = b->diagonal, *e = b->beside;
    rotation *log = b->basis_count ? add_sweep(&b->bases[0], range) : NULL;
    vreal gap = (blocks->upper - blocks->corner) / 2, square = blocks->coupling * blocks->coupling;
    vreal shift =
        blocks->corner - square / (gap + v_copysign(v_sqrt(v_fma(gap, gap, square)), gap));
    vreal lead = blocks->first - shift, moved = v_zero(), row = v_all((real)range.first);
    rotation last = {v_all(1), v_zero()};
    vmask was_active = m_none();
    for (int i = range.first; i < range.last; i++, row += 1) {
        vmask active = lanes_at(blocks, row);
        vreal bulge = v_select(was_active, last.sine * e[i], e[i]), rest = last.cosine * e[i];
        vreal length, upper = d[i] - moved;
        last = rotation_for(lead, bulge, active, &length);
        if (log) *log++ = last;
        if (i > 0) e[i - 1] = v_select(active & was_active, length, e[i - 1]);
        vreal mixed = v_fma(last.cosine, rest + rest, (d[i + 1] - upper) * last.sine);
        moved = v_select(active, last.sine * mixed, v_zero());
        lead = v_select(active, v_fma(last.cosine, mixed, -rest), lead);
        d[i] = v_select(active, upper + moved, upper);
        e[i] = v_select(active, lead, e[i]);
        was_active = active;
    }
    d[range.last] -= moved;
}

/* The smaller singular value of the block's last 2 x 2. */
INLINE vreal bidiagonal_shift(const active_blocks *blocks) {
    vreal upper = v_abs(blocks->upper), corner = v_abs(blocks->corner);
    vreal sum = upper + corner, gap = upper - corner, square = blocks->coupling * blocks->coupling;
    return 2 * upper * corner / (v_sqrt(v_fma(sum, sum, square)) + v_sqrt(v_fma(gap, gap, square)));
}

/* Golub and Kahan's sweep. No shift gets past a diagonal element that is as good as 0, so such a
 * block takes Demmel and Kahan's sweep without one, which moves that element to the corner. */
INLINE void sweep_bidiagonal(band *b, const active_blocks *blocks, sweep range) {
    vreal *d = b->diagonal, *e = b->beside;
    rotation *right_log = b->basis_count ? add_sweep(&b->bases[0], range) : NULL;
    rotation *left_log = b->basis_count ? add_sweep(&b->bases[1], range) : NULL;
    vmask unshifted = v_less_equal(blocks->least_diagonal, blocks->largest * REAL_EPSILON);
    vreal shift = bidiagonal_shift(blocks), size = v_abs(blocks->first);
    vreal lead = size - shift, first_share = blocks->first / (size + shift);
    vreal pivot = d[range.first], unturned = pivot, row = v_all((real)range.first);
    rotation left = {v_all(1), v_zero()};
    vmask was_active = m_none();
    for (int i = range.first; i < range.last; i++, row += 1) {
        vmask active = lanes_at(blocks, row);
        vreal bulge = v_select(was_active, left.sine, first_share) * e[i];
        vreal beside = left.cosine * e[i], length;
        rotation right = rotation_for(v_select(unshifted, unturned, lead),
                                      v_select(unshifted, e[i], bulge), active, &length);
        vreal above = v_fma(right.cosine, lead, right.sine * bulge);
        if (i > 0) e[i - 1] = v_select(active & was_active, above, e[i - 1]);
        left = rotation_for(v_fma(right.cosine, pivot, right.sine * beside), right.sine * d[i + 1],
                            active, &length);
        beside = v_select(unshifted, v_zero(), v_fnma(right.sine, pivot, right.cosine * beside));
        unturned = right.cosine * d[i + 1];
        d[i] = v_select(active, length, pivot);
        lead = v_select(active, v_fma(left.sine, unturned, left.cosine * beside), lead);
        pivot = v_select(active, v_fnma(left.sine, beside, left.cosine * unturned), unturned);
        e[i] = v_select(active, lead, e[i]);
        was_active = active;
        if (!right_log) continue;
        *right_log++ = right;
        *left_log++ = left;
    }
    d[range.last] = pivot;
}

/* Returns the lanes that have converged. */
INLINE vmask iterate(band *b, bool is_bidiagonal) {
    sweep range = {0, b->order - 1};
    for (int sweeps = 0;; sweeps++) {
        active_blocks blocks = find_blocks(b, range.last, is_bidiagonal);
        range = (sweep){-(int)v_max_across(-blocks.top)[0], (int)v_max_across(blocks.bottom)[0]};
        if (range.last == 0 || sweeps == MOST_SWEEPS_FOR_A_VALUE * b->order)
            return v_is_zero(blocks.bottom);
        if (is_bidiagonal)
            sweep_bidiagonal(b, &blocks, range);
        else
            sweep_tridiagonal(b, &blocks, range);
    }
}

INLINE void exchange(vmask lanes, vreal *x, vreal *y, int count) {
    for (int i = 0; i < count; i++) {
        vreal kept = x[i], other = y[i];
        x[i] = v_select(lanes, other, kept);
        y[i] = v_select(lanes, kept, other);
    }
}

INLINE void order_pair(const band *b, int i, int j) {
    vreal *d = b->diagonal;
    vmask wrong = b->is_bidiagonal ? v_less(v_abs(d[i]), v_abs(d[j])) : v_less(d[j], d[i]);
    exchange(wrong, &d[i], &d[j], 1);
    if (b->basis_count == 0 || !m_any(wrong)) return;
    for (const basis *z = b->bases; z < b->bases + b->basis_count; z++)
        exchange(wrong, basis_column(z, i), basis_column(z, j), z->order);
}

/* Batcher's odd-even merges, whose comparisons are the same for every lane. */
static void sort_values(const band *b) {
    int n = b->order;
    for (int run = 1; run < n; run *= 2)
        for (int distance = run; distance > 0; distance /= 2)
            for (int start = distance & (run - 1); start + distance < n; start += 2 * distance)
                if ((start ^ (start + distance)) < 2 * run)
                    for (int i = start; i < smaller(start + distance, n - distance); i++)
                        order_pair(b, i, i + distance);
}

/* Leaves eigenvalues ascending, or singular values descending but of either sign, and their vectors
 * in the bases. Returns the lanes that have converged. */
OUT_OF_LINE vmask diagonalise(band *b) {
    for (int i = 0; i < b->basis_count; i++) start_basis(&b->bases[i]);
    vmask converged = b->is_bidiagonal ? iterate(b, true) : iterate(b, false);
    for (int i = 0; i < b->basis_count; i++) apply_sweeps(&b->bases[i]);
    sort_values(b);
    return converged;
}

#endif
