/* What a system needs before, between and after the blocks of its LU, when it has more rows than a
 * block has threads. The blocks along y take turns with the columns. */
#pragma once

#include "panels.cuh"

/* For the whole block. */
ND_INLINE int largest_in_block(int value) {
    __shared__ int largest_of[THREADS / 32];
    value = largest_in_warp(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0) largest_of[threadIdx.x / 32] = value;
    __syncthreads();
    return largest_in_warp(largest_of[threadIdx.x % (blockDim.x / 32)]);
}

/* Operands: A, the pivots. Integers: where a block of columns begins and ends, the width of its
 * panels, the first column to change. Each column takes those of the block's exchanges that it has
 * not had. There are two threads for each exchange. The integers are a multiple of PANEL apart, but
 * for the end. */
ND_INLINE void exchange_rows(const parameters &p) {
    follow_earlier_launch();
    matrix a = matrix_of(p.operands[0]);
    int begin = p.integers[0], end = p.integers[1], width = p.integers[2], left = p.integers[3];
    const int *partners = list_partners(p.operands[1], begin, end, a.rows);
    int count = end - begin, own = threadIdx.x, traced = -1, source = 0;
    int row = own < count ? begin + own : own < 2 * count ? partners[own - count] : a.rows;
    int before = (end - left + PANEL - 1) / PANEL;
#pragma unroll 1
    for (int index = blockIdx.y;; index += gridDim.y) {
        int tile = index < before ? left + index * PANEL : end + (index - before) * PANEL;
        if (tile >= a.columns) return;
        int had = tile < begin || tile >= end ? 0 : ((tile - begin) / width + 1) * width;
        if (had >= count) continue;
        if (had != traced) source = trace_row(partners + had, begin + had, end, row);
        traced = had;
        int columns = source == row ? 0 : (tile < end ? end : a.columns) - tile;
        scalar x[PANEL];
        load_row(x, a, source, tile, columns);
        __syncthreads();
        store_row(a, row, tile, columns, x);
    }
}

/* Operands: A, the survey's exponents, the shifts (optional), B (optional), its copy (optional).
 *
 * An A with a NaN becomes all NaN. With shifts, this scales A's rows and B as the kernels for one
 * block do. They get the rows' shifts, and then what undoes that of each side. Without a B, the
 * copy becomes the identity. */
ND_INLINE void scale_system(const parameters &p) {
    follow_earlier_launch();
    const operand &exponents = p.operands[1], &shifts = p.operands[2];
    matrix a = matrix_of(p.operands[0]), b = matrix_of(p.operands[3]);
    matrix sides = matrix_of(p.operands[4]);
    int n = a.rows, top = SAFE_EXPONENT, farthest = 0;
    for (int i = threadIdx.x; i < n; i += THREADS) {
        top = max(top, min(entry_of<int>(exponents, i), ROOMY_EXPONENT));
        farthest = max(farthest, abs(entry_of<int>(exponents, i)));
    }
    top = largest_in_block(top);
    farthest = largest_in_block(farthest);
    bool has_nan = farthest == ROW_HAS_NAN;
    bool scales = shifts.data && !has_nan && farthest > SAFE_EXPONENT;
    auto shift_of = [&](int i) { return scales ? row_shift(entry_of<int>(exponents, i), top) : 0; };

    for (int i = blockIdx.y * THREADS + threadIdx.x; shifts.data && i < n; i += gridDim.y * THREADS)
        entry_of<int>(shifts, i) = shift_of(i);
    for (int j = blockIdx.y; (scales || has_nan) && j < a.columns; j += gridDim.y)
        for (int i = threadIdx.x; i < n; i += THREADS)
            if (has_nan)
                set_nan(a(i, j));
            else if (int shift = shift_of(i))
                a(i, j) = wide_power(shift).times(a(i, j));

    for (int j = blockIdx.y; j < sides.columns; j += gridDim.y) {
        if (!b.data) {
            for (int i = threadIdx.x; i < n; i += THREADS) sides(i, j) = real(i == j);
            continue;
        }
        int largest = -ROW_HAS_NAN;
        for (int i = threadIdx.x; i < n; i += THREADS)
            if (scalar x = b(i, j); !is_zero(x))
                largest = max(largest, exponent_in(magnitude(x)) + shift_of(i));
        int restoring = -shift_into(largest_in_block(largest));
        if (threadIdx.x == 0) entry_of<int>(shifts, n + j) = restoring;
        for (int i = threadIdx.x; i < n; i += THREADS)
            sides(i, j) = wide_power(shift_of(i) - restoring).times(b(i, j));
    }
}

/* As source_row, for any number of exchanges. */
ND_INLINE int first_place_of(const operand &pivots, int row) {
    for (int first = (pivots.rows - 1) / THREADS * THREADS; first >= 0; first -= THREADS) {
        int end = min(first + THREADS, pivots.rows);
        const int *partners = list_partners(pivots, first, end, pivots.rows);
        if (row < pivots.rows) row = trace_row(partners, first, end, row);
        __syncthreads();
    }
    return row;
}

/* Operands: the factors, info, and optionally the solution of the scaled system, its shifts, X, and
 * the pivots. Integers: the flags. With pivots the solution is the inverse of L U, whose columns
 * have yet to be exchanged. A block then has no more columns than threads. */
ND_INLINE void finish_system(const parameters &p) {
    follow_earlier_launch();
    matrix factors = matrix_of(p.operands[0]), solution = matrix_of(p.operands[2]);
    matrix x = matrix_of(p.operands[4]);
    int order = min(factors.rows, factors.columns), rest = 0; /* from the first zero pivot on */
#pragma unroll 4
    for (int i = threadIdx.x; i < order; i += THREADS)
        rest = max(rest, is_zero(factors(i, i)) ? order - i : 0);
    rest = largest_in_block(rest);
    if (blockIdx.y == 0 && threadIdx.x == 0)
        entry_of<int>(p.operands[1], 0) = rest ? order - rest + 1 : 0;
    __shared__ int targets[THREADS];
    const operand &pivots = p.operands[5];
    int own = blockIdx.y + threadIdx.x * gridDim.y;
    if (pivots.data) targets[threadIdx.x] = first_place_of(pivots, own);
    __syncthreads();
    for (int j = blockIdx.y, turn = 0; j < x.columns; j += gridDim.y, turn++) {
        int target = pivots.data ? targets[turn] : j;
        wide_power restoring(entry_of<int>(p.operands[3], pivots.data ? target : order + j));
#pragma unroll 4
        for (int i = threadIdx.x; i < order; i += THREADS) {
            scalar value = restoring.times(solution(i, j));
            if (rest && p.integers[0] & ND_PANELS_WRITE_NAN) set_nan(value);
            x(i, target) = value;
        }
    }
}
