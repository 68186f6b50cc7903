/* A tall matrix over a small triangle, by substitution, in one pass through memory. */
#pragma once

#include "panels.cuh"

/* Operands: X, A, the transpose of an upper triangle R. X = A R^-1, and may be A. A thread takes
 * each row. */
ND_INLINE void divide_rows(const parameters &p) {
    __shared__ square_block known;
    __shared__ scalar inverses[PANEL];
    matrix target = matrix_of(p.operands[0], 0), source = matrix_of(p.operands[1], 0);
    matrix lower = matrix_of(p.operands[2], 0);
    int row = blockIdx.x * THREADS + threadIdx.x;
#pragma unroll 1
    for (int tile = 0; tile < lower.rows; tile += PANEL) {
        scalar x[PANEL];
        load_tile(x, source, row & -32, tile);
#pragma unroll 1
        for (int panel = 0; panel < tile; panel += PANEL) {
            multipliers solved;
            if (row < target.rows) solved.open(target, row, panel);
            known.fill<false, false>(lower, tile, panel);
            __syncthreads();
            solved.subtract_product(x, known);
            __syncthreads();
        }
        if (int j = tile + threadIdx.x; threadIdx.x < PANEL)
            inverses[threadIdx.x] = j < lower.rows ? inverse_of(lower(j, j)) : scalar(0);
        known.fill<true>(lower, tile, tile);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            x[k] = x[k] * inverses[k];
#pragma unroll
            for (int j = k + 1; j < PANEL; j++) x[j] = fma(-known.at[k][j], x[k], x[j]);
        }
        store_row(target, row, tile, count_in(target, row, tile), x);
        __syncthreads();
    }
}
