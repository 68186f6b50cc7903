/* A lane keeps a row. What it computes beyond the diagonal is never used. */
#pragma once

#include "lines.cuh"

ND_INLINE void cholesky(const parameters &p) {
    const operand &a = p.operands[0], &l = p.operands[1];
    lane_group g(p.batch);
    line row, column;
    load(g, row, rows_of(g, a), true);
    int exponent = max(rescue_exponent(g.largest(magnitude(row))), 0);
    real pivot = 1;
    multiply(row, power_of_two(exponent));
    __syncwarp();
#pragma unroll
    for (int k = 0; k < N; k++) {
        if (k >= a.rows) break;
        real square = g.from(k, row[k]);
        if (g.lane == k) pivot = square;
        row[k] *= any_inverse_root(square);
        g.publish(k, row[k]);
        g.read(column, k, k + 1);
        add_multiple(row, -row[k], column, k + 1);
    }
    real diagonal = sqrt(pivot), unit = power_of_two(-exponent / 2);
#pragma unroll
    for (int j = 0; j < N; j++) row[j] = unit * (j < g.lane ? row[j] : j > g.lane ? 0 : diagonal);
    store(g, rows_of(g, l), g.lane, row);
    store_scalar(g, p.operands[2], __ffs(g.vote(!(pivot > 0))));
}
