/* The small steps in the reduction of a Hermitian matrix to a band, one panel at a time. */
#pragma once

#include "band_stages.h"
#include "packets.cuh"

constexpr int WIDTH = ND_BAND_WIDTH, ROWS = ND_BAND_PANEL_ROWS, SHARE = WIDTH * ROWS / THREADS;

ND_INLINE scalar &at(const operand &x, int i, int j) { return entry((scalar *)x.data, x, i, j); }

/* Moves R from the panel's scaled factors into the band, which leaves V. A reflector that is the
 * identity gets a vector of zeros. A thread takes each element, with the columns along y. */
ND_INLINE void close_panel(const operand *x) {
    const int i = blockIdx.x * THREADS + threadIdx.x, j = blockIdx.y;
    if (i >= x[ND_PANEL_V_AND_W].rows) return;
    scalar &v = at(x[ND_PANEL_V_AND_W], i, j);
    if (i <= j) {
        at(x[ND_PANEL_R], i, j) = shifted(v, ((const int *)x[ND_PANEL_R_EXPONENTS].data)[j]);
        v = real(i == j && !is_zero(at(x[ND_PANEL_GAINS], j, 0)));
    }
    if (x[ND_PANEL_KEPT].data) at(x[ND_PANEL_KEPT], i, j) = v;
}

using small_square = scalar[WIDTH][WIDTH + 1];

/* The T of I - V T V^H, from V^H V. A lane finds each row. */
ND_INLINE void form_triangle(small_square &t, const small_square &gram, const operand &gains) {
    const int i = threadIdx.x;
    const scalar gain = at(gains, i, 0);
    scalar sums[WIDTH] = {};
#pragma unroll
    for (int k = 0; k < WIDTH; k++) {
        const scalar own = from_lane(gain, k) * (k == i ? scalar(1) : -sums[k]);
        t[i][k] = own;
#pragma unroll
        for (int j = k + 1; j < WIDTH; j++) sums[j] = fma(own, gram[k][j], sums[j]);
    }
}

/* Sets each element of a square to the sum of term(i, k, j) over k. It ends with a barrier. */
template <class Term> ND_INLINE void fill_square(small_square &target, Term term) {
#pragma unroll
    for (int first = 0; first < WIDTH * WIDTH; first += THREADS) {
        const int index = first + threadIdx.x;
        scalar sum = 0;
#pragma unroll 8
        for (int k = 0; k < WIDTH; k++) sum = sum + term(index / WIDTH, k, index % WIDTH);
        target[index / WIDTH][index % WIDTH] = sum;
    }
    __syncthreads();
}

/* Given [V Y] with Y = A V, and V^H [V Y], this puts W = Y T - V T^H V^H Y T / 2 in the place of Y.
 * The reflected matrix is then A - V W^H - W V^H. Every block works out the small squares. */
ND_INLINE void finish_panel(const operand *x) {
    small_square *squares = dynamic_shared<small_square>();
    small_square &first = squares[0], &second = squares[1], &t = squares[2];
#pragma unroll
    for (int left = 0; left < 2 * WIDTH; left += THREADS / WIDTH) {
        const int i = threadIdx.x % WIDTH, j = left + threadIdx.x / WIDTH;
        squares[left / WIDTH][i][j % WIDTH] = read_global(&at(x[ND_PANEL_PRODUCTS], i, j));
    }
    __syncthreads();
    if (threadIdx.x < WIDTH) form_triangle(t, first, x[ND_PANEL_GAINS]);
    __syncthreads();
    fill_square(first, [&](int i, int k, int j) { return second[i][k] * t[k][j]; });
    fill_square(second,
                [&](int i, int k, int j) { return conjugate(t[k][i]) * first[k][j] * real(-0.5); });

    const operand &both = x[ND_PANEL_V_AND_W], &twin = x[ND_PANEL_TWIN];
    const int i = blockIdx.x * ROWS + threadIdx.x % ROWS, left = threadIdx.x / ROWS * SHARE;
    scalar w[SHARE] = {};
#pragma unroll 8
    for (int k = 0; k < WIDTH; k++) {
        const int row = min(i, both.rows - 1);
        const scalar v = at(both, row, k), y = at(both, row, WIDTH + k);
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            w[q] = fma(y, t[k][left + q], fma(v, second[k][left + q], w[q]));
    }
    __syncthreads();
    if (i >= both.rows) return;
#pragma unroll
    for (int q = 0; q < SHARE; q++) {
        at(both, i, WIDTH + left + q) = at(twin, i, left + q) = w[q];
        at(twin, i, WIDTH + left + q) = at(both, i, left + q);
    }
}

ND_INLINE void band_panel_step(const parameters &p) {
    follow_earlier_launch();
    p.integers[0] == ND_CLOSE_PANEL ? close_panel(p.operands) : finish_panel(p.operands);
}
