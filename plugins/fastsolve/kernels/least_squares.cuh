/* Folds A and B, N rows at a time, into a triangle R and its right-hand sides. Jacobi then makes
 * the rows of R orthogonal, which gives the singular values and the shortest solution at any rank.
 * blockIdx.y chooses WIDTH columns of B. */
#pragma once

#include "jacobi.cuh"
#include "qr.cuh"

/* A row of R, then one of Q'B. The odd pitch spreads the rows over the banks. */
using folded_row = real[(N + WIDTH) | 1];

/* The scale of some columns, which grows as their rows arrive. */
struct running_scale {
    int largest = 0;

    /* Scales the new rows, and returns the factor that brings earlier ones to the same scale. */
    ND_INLINE real admit(line &x, int magnitude) {
        real before = scaling(largest).out();
        largest = max(largest, magnitude);
        multiply(x, scaling(largest).in());
        return before * scaling(largest).in();
    }
};

/* Until the end, a lane touches only its own columns of `rows`. */
struct folding {
    folded_row *rows;
    running_scale a_scale, b_scale;
    real residual; /* of the lane's column of B */
};

ND_INLINE void rescale(const lane_group &g, folding &f, line &a, line &b) {
    real a_factor = f.a_scale.admit(a, g.largest(magnitude(a)));
    real b_factor = f.b_scale.admit(b, magnitude(b));
    if (f.a_scale.largest >= NOT_FINITE) cut_after(a, -1);
    if (a_factor == 1 && b_factor == 1) return;
    f.residual = f.residual * b_factor * b_factor;
    for (int k = 0; k < N; k++) {
        if (g.has_line()) f.rows[k][g.lane] *= a_factor;
        if (g.lane < WIDTH) f.rows[k][N + g.lane] *= b_factor;
    }
}

ND_INLINE void fold(const lane_group &g, folding &f, line &a, line &b, int n) {
#pragma unroll 1
    for (int k = 0; k < n; k++) {
        line v;
        g.fetch(v, k, a);
        real a_top = g.has_line() ? f.rows[k][g.lane] : 0;
        real b_top = g.lane < WIDTH ? f.rows[k][N + g.lane] : 0;
        real product = dot(v, a);
        reflector h(g.from(k, a_top), g.from(k, product));
        h.apply(a_top, a, v, product, 0);
        h.apply(b_top, b, v, dot(v, b), 0);
        if (g.lane >= k && g.has_line()) f.rows[k][g.lane] = g.lane == k ? h.image : a_top;
        if (g.lane < WIDTH) f.rows[k][N + g.lane] = b_top;
    }
    f.residual += dot(b, b);
}

ND_INLINE folding fold_all(const lane_group &g, const lines &a, const lines &b, int first_column) {
    __shared__ folded_row rows[GROUPS][N];
    folding f = {rows[threadIdx.x / LANES]};
    for (int k = 0; k < N; k++) {
        if (g.has_line()) f.rows[k][g.lane] = 0;
        if (g.lane < WIDTH) f.rows[k][N + g.lane] = 0;
    }
#pragma unroll 1
    for (int first = 0; first < a.length; first += N) {
        line a_column, b_column;
        load_line(b_column, b.after(first), g.lane < WIDTH ? first_column + g.lane : b.count);
        load(g, a_column, a.after(first));
        rescale(g, f, a_column, b_column);
        fold(g, f, a_column, b_column, a.count);
    }
    __syncwarp();
    return f;
}

ND_INLINE void least_squares(const parameters &p) {
    const operand &a = p.operands[0], &b = p.operands[1], &x = p.operands[2];
    lane_group g(p.batch);
    int first_column = blockIdx.y * WIDTH;
    folding f = fold_all(g, columns_of(g, a), columns_of(g, b), first_column);
    line row;
    real sides[WIDTH];
#pragma unroll
    for (int j = 0; j < N; j++) row[j] = g.has_line() ? f.rows[g.lane][j] : 0;
#pragma unroll
    for (int j = 0; j < WIDTH; j++) sides[j] = g.has_line() ? f.rows[g.lane][N + j] : 0;
    bool converged = orthogonalise<true>(g, row, sides, a.columns);

    real value = length_of(row);
    real cutoff = real(p.numbers[0]) * g.reduce(value, [](real u, real v) { return fmax(u, v); });
    int place = g.rank(-value, a.columns);
    bool kept = value > cutoff && place < a.rows;
    scaling a_scale(f.a_scale.largest);
    g.transpose(row, g.lane);
#pragma unroll
    for (int j = 0; j < WIDTH; j++) {
        if (first_column + j >= b.columns) break;
        scaling b_scale(g.from(j, f.b_scale.largest));
        line weights;
        __syncwarp();
        g.publish(0, kept ? sides[j] / value / value : 0);
        g.read(weights, 0, 0);
        real element[] = {ldexp(dot(row, weights), b_scale.exponent - a_scale.exponent)};
        store_line(g, rows_of(g, x).after(first_column + j), g.lane, element);
        real residual = g.from(j, f.residual) + g.sum(kept ? 0 : sides[j] * sides[j]);
        if (g.lane == 0)
            store_element(g, p.operands[3], first_column + j,
                          ldexp(residual, 2 * b_scale.exponent));
    }
    if (first_column > 0) return;
    store_scalar(g, p.operands[4], (long long)__popc(g.vote(kept)));
    store_element(g, p.operands[5], place, value * a_scale.out());
    store_scalar(g, p.operands[6], int(!converged || f.a_scale.largest >= NOT_FINITE));
}
