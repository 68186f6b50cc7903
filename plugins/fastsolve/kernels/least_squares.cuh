/* Folds A and B, N rows at a time, into a triangle R and its right-hand sides. Where only X is
 * wanted and R is proved to have full rank, substitution finishes. Otherwise Jacobi makes the rows
 * of R orthogonal, which gives the singular values and the shortest solution at any rank.
 * blockIdx.y chooses WIDTH columns of B. */
#pragma once

#include "jacobi.cuh"
#include "qr.cuh"

using sides = scalar[WIDTH];

/* The scale of some columns, which grows as their rows arrive. */
struct running_scale {
    int largest = 0;

    /* Returns the exponent that brings earlier rows to the scale of the new ones. */
    ND_INLINE int admit(int magnitude) {
        int before = exponent();
        largest = max(largest, magnitude);
        return before - exponent();
    }

    ND_INLINE real in() const { return scaling(largest).in(); }
    ND_INLINE real out() const { return scaling(largest).out(); }
    ND_INLINE int exponent() const { return scaling(largest).exponent; }
};

/* R lies in the tile, where until the end a lane touches only its own column. */
struct folding {
    sides top;            /* the lane's row of Q^H B */
    real residual[WIDTH]; /* the lane's share, at its true size */
    running_scale a_scale, b_scales[WIDTH];
};

/* A is scaled to about 1. The sides are lifted by this magnitude, as near to overflow as quotients
 * by the cut-off allow, which leaves their small elements the most room. */
ND_INLINE int lift_of_sides(real rcond) {
    constexpr int ROOM = 12;
    return (min(magnitude(rcond) >> FRACTION_BITS, BIAS - 4) - ROOM) << FRACTION_BITS;
}

/* The lane has a column of the new rows of A, and one of the new rows of B. */
ND_INLINE void rescale(const lane_group &g, folding &f, line &a, sides &b, int lift) {
    real before = f.a_scale.out();
    f.a_scale.admit(g.largest(magnitude(a)));
    real a_factor = before * f.a_scale.in();
    multiply(a, f.a_scale.in());
    if (f.a_scale.largest >= NOT_FINITE) fill(a, 0);
    if (a_factor != 1 && g.has_line())
        for (int k = 0; k < N; k++) g.row(k)[g.lane] = g.row(k)[g.lane] * a_factor;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
        wide_power factor(f.b_scales[j].admit(g.largest(magnitude(b[j])) - lift));
        b[j] = b[j] * f.b_scales[j].in();
        f.top[j] = factor.times(f.top[j]);
    }
}

ND_INLINE void fold(const lane_group &g, folding &f, line &a, sides &b, int n) {
    __shared__ __align__(16) scalar tails[GROUPS][N];
    scalar *tail = tails[threadIdx.x / LANES];
#pragma unroll 1
    for (int k = 0; k < n; k++) {
        __syncwarp();
        if (g.lane == k) write_packed(tail, a);
        __syncwarp();
        line v;
        read_packed(v, tail);
        scalar a_top = g.has_line() ? g.row(k)[g.lane] : 0, own = g.has_line() ? tail[g.lane] : 0;
        scalar product = dot(v, a);
        reflector h = reflector_for(g.from(k, real_part(a_top)), g.from(k, real_part(product)));
        scalar weight = h.weight(a_top, product);
        if (g.lane >= k && g.has_line())
            g.row(k)[g.lane] = g.lane == k ? h.image : fma(weight, h.head, a_top);
        read_again(v, tail);
        add_multiple(a, weight, v);

        /* A side times the gain of a short reflector could overflow, so the vector takes that. */
        real head = g.lane == k ? real_part(h.head) : 0, gain = real_part(h.gain);
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            scalar share = g.sum(fma(head, f.top[j], conjugate(own) * b[j]));
            f.top[j] = fma(head * gain, share, f.top[j]);
            b[j] = fma(share, own * gain, b[j]);
        }
    }
#pragma unroll
    for (int j = 0; j < WIDTH; j++)
        f.residual[j] = add_square(f.residual[j], b[j] * f.b_scales[j].out());
}

ND_INLINE folding fold_all(const lane_group &g, const lines &a_columns, const lines &b_rows,
                           real rcond) {
    folding f = {};
    if (g.has_line())
        for (int k = 0; k < N; k++) g.row(k)[g.lane] = 0;
#pragma unroll 1
    for (int first = 0; first < a_columns.length; first += N) {
        line a;
        sides b;
        load_line(b, b_rows, g.has_line() ? first + g.lane : b_rows.count);
        load_line(a, a_columns.after(first), g.lane);
        rescale(g, f, a, b, lift_of_sides(rcond));
        fold(g, f, a, b, a_columns.count);
    }
    __syncwarp();
    return f;
}

/* Gives the lane its row of R^-1 times `top`, and returns whether R's condition is surely under
 * 1 / (2 rcond). The same substitution on the moduli of R bounds the rows of the inverse. */
ND_INLINE bool substitute_safely(const lane_group &g, const sides &top, sides &x, int n,
                                 real rcond) {
    const scalar *row = g.row(g.lane < n ? g.lane : 0);
    real inverse = 1 / real_part(row[g.lane < n ? g.lane : 0]), bound = 1, square = 0;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) x[j] = top[j];
#pragma unroll 1
    for (int k = n - 1; k >= 0; k--) {
        scalar entry = g.lane <= k ? row[k] : 0;
        square = add_square(square, entry);
        real known_bound = g.from(k, bound * fabs(inverse));
        bound = g.lane == k  ? known_bound
                : g.lane < k ? fma(part_sum(entry), known_bound, bound)
                             : bound;
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            scalar known = g.from(k, x[j] * inverse);
            x[j] = g.lane == k ? known : fma(-entry, known, x[j]);
        }
    }
    real limit = 4 * n * rcond * rcond * g.sum(square);
    return !g.vote(g.lane < n && !(bound * bound * limit < 1));
}

struct spectrum {
    real value; /* the lane's singular value */
    int place;  /* of that value */
    bool kept, converged;
};

/* Gives the lane its row of the shortest solution, unless the group is not `active`. */
ND_INLINE spectrum solve_shortest(const lane_group &g, folding &f, sides &x, const operand &a,
                                  real rcond, bool active) {
    line row;
    g.get_row(row);
    spectrum s;
    s.converged = orthogonalise<true>(g, row, f.top, a.columns, active);
    s.value = length_of(row);
    real cutoff = rcond * g.reduce(s.value, [](real u, real v) { return fmax(u, v); });
    s.place = g.rank(-s.value, a.columns);
    s.kept = s.value > cutoff && s.place < a.rows;
    real inverse = s.kept ? 1 / s.value : 0;
    multiply(row, inverse);
    g.transpose(row, g.lane);
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
        line weights;
        __syncwarp();
        g.publish(0, s.kept ? f.top[j] / s.value : 0);
        read_packed(weights, g.row(0));
        if (active) x[j] = dot(row, weights);
        if (!s.kept) f.residual[j] = add_square(f.residual[j], f.top[j] * f.b_scales[j].out());
    }
    return s;
}

ND_INLINE void least_squares(const parameters &p) {
    const operand &a = p.operands[0], &b = p.operands[1], &solution = p.operands[2];
    const operand &residuals = p.operands[3], &rank = p.operands[4], &values = p.operands[5];
    lane_group g(p.batch);
    int first = blockIdx.y * WIDTH;
    real rcond = p.numbers[0];
    folding f = fold_all(g, columns_of(g, a), rows_of(g, b).after(first), rcond);
    sides x = {};
    spectrum s = {0, 0, false, true};
    bool solved =
        !values.data && a.rows >= a.columns && substitute_safely(g, f.top, x, a.columns, rcond);
    if (any_in_warp(!solved)) s = solve_shortest(g, f, x, a, rcond, !solved);

    bool failed = !s.converged || f.a_scale.largest >= NOT_FINITE;
    real unit = failed ? not_a_number() : 1;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
        x[j] = shifted(x[j], f.b_scales[j].exponent() - f.a_scale.exponent()) * unit;
        if (!residuals.data) continue;
        real residual = g.sum(f.residual[j]) * unit;
        if (g.lane == 0) store_element(g, residuals, first + j, residual);
    }
    store_line(g, rows_of(g, solution).after(first), g.lane, x);
    if (first > 0) return;
    store_scalar(g, rank, (long long)__popc(g.vote(s.kept && !failed)));
    store_element(g, values, s.place, s.value * power_of_two(f.a_scale.exponent()) * unit);
    store_scalar(g, p.operands[6], int(failed));
}
