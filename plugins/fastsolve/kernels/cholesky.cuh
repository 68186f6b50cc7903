/* A lane keeps a row. What it computes beyond the diagonal is never used. */
#pragma once

#include "lines.cuh"

/* With integers[0] this is POTRF, which leaves the other triangle alone, and keeps the columns that
 * come before a failure. */
ND_INLINE void cholesky(const parameters &p) {
    const operand &a = p.operands[0], &l = p.operands[1];
    bool in_place = p.integers[0];
    lane_group g(p.batch);
    line row, column;
    load_hermitian(g, row, a);
    int exponent = max(rescue_exponent(g.largest(magnitude(row))), 0);
    real pivot = 1;
    multiply(row, power_of_two(exponent));
    __syncwarp();
#pragma unroll
    for (int k = 0; k < N; k++) {
        if (k >= a.rows) break;
        real square = g.from(k, real_part(row[k]));
        if (g.lane == k) pivot = square;
        row[k] = row[k] * any_inverse_root(square);
        g.publish(k, conjugate(row[k]));
        read_packed(column, g.row(k), k + 1);
        add_multiple(row, -row[k], column, k + 1);
    }
    int info = __ffs(g.vote(!(pivot > 0)));
    real diagonal = sqrt(pivot);
    real unit = info && !in_place ? not_a_number() : power_of_two(-exponent / 2);
#pragma unroll
    for (int j = 0; j < N; j++) row[j] = (j < g.lane ? row[j] : j > g.lane ? 0 : diagonal) * unit;
    store(g, rows_of(g, l), g.lane, row, in_place);
    store_scalar(g, p.operands[2], info);
}
