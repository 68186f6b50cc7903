/* The small steps of one fit with a large triangle. A warp takes each column. */
#pragma once

#include "scaled_columns.cuh"

ND_INLINE int column_of_warp() { return (blockIdx.x * THREADS + threadIdx.x) / 32; }

/* Operands: [R Q^H B] as it is scaled, its exponents, T, [I C], info, the exponents of
 * T^-1 C. T is R and C is Q^H B, each
 * brought to about 1. */
ND_INLINE void start_large_fit(const parameters &p) {
    const operand &factors = p.operands[0], &exponents = p.operands[1];
    int k = factors.rows, j = column_of_warp(), lane = threadIdx.x % 32;
    if (j >= factors.columns) return;
    int largest = largest_exponent(exponents, k);
    wide_power scale((j < k ? element_of<int>(exponents, j) - largest : 0) - LIFT);
    for (int i = lane; i < k; i += 32) {
        scalar x = i <= j ? scale.times(element_of<scalar>(factors, i, j)) : scalar(0);
        if (j < k) element_of<scalar>(p.operands[2], i, j) = x;
        element_of<scalar>(p.operands[3], i, j) = j < k ? scalar(real(i == j)) : x;
    }
    if (lane == 0 && j >= k)
        element_of<int>(p.operands[5], j - k) = element_of<int>(exponents, j) - largest;
    if (lane == 0 && j == 0) element_of<int>(p.operands[4], 0) = 0;
}

/* Operands: a matrix, the squared lengths of its columns in f64. */
ND_INLINE void measure_columns(const parameters &p) {
    const operand &matrix = p.operands[0];
    int j = column_of_warp();
    if (j >= matrix.columns) return;
    real sum = 0;
    for (int i = threadIdx.x % 32; i < matrix.rows; i += 32)
        sum = add_square(sum, element_of<scalar>(matrix, i, j));
    sum = sum_over_lanes(sum);
    if (threadIdx.x % 32 == 0) element_of<double>(p.operands[1], j) = sum;
}

ND_INLINE void large_fit_step(const parameters &p) {
    p.operands[2].data ? start_large_fit(p) : measure_columns(p);
}
