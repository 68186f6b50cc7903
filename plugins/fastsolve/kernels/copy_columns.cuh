/* Takes results out of the Householder route's workspace. */
#pragma once

#include "scaled_columns.cuh"

/* The whole batch has fewer than 2^31 elements. */
ND_INLINE void copy_columns(const parameters &p) {
    operand source = piece_of(p.operands[ND_COPY_SOURCE]),
            target = piece_of(p.operands[ND_COPY_TARGET]);
    operand exponents = piece_of(p.operands[ND_COPY_EXPONENTS], sizeof(int));
    bool along_rows = abs(target.column_stride) < abs(target.row_stride);
    unsigned runs = (target.columns - 1) / ND_COPY_RUN + 1;
    unsigned inner = along_rows ? runs : target.rows, outer = along_rows ? target.rows : runs;
    unsigned index = blockIdx.x * THREADS + threadIdx.x, line = index / inner,
             matrix = line / outer;
    if (matrix >= p.batch) return;
    int along = index - line * inner, across = line - matrix * outer, kind = p.integers[0];
    int i = along_rows ? across : along, first = (along_rows ? along : across) * ND_COPY_RUN;
    real sign = kind == ND_COPY_R && i < first + ND_COPY_RUN ? diagonal_sign(source, i, matrix) : 1;
    scalar x[ND_COPY_RUN];
    int shifts[ND_COPY_RUN];
#pragma unroll
    for (int e = 0; e < ND_COPY_RUN; e++) {
        int j = min(first + e, target.columns - 1);
        bool whole = i <= j || kind == ND_COPY_ALL;
        x[e] =
            whole || kind == ND_COPY_FACTORS ? element_of<scalar>(source, i, j, matrix) : scalar(0);
        shifts[e] = whole ? given_exponent(exponents, j, matrix) -
                                given_exponent(p.operands[ND_COPY_GIVEN], j, matrix)
                          : 0;
    }
#pragma unroll
    for (int e = 0; e < ND_COPY_RUN; e++)
        if (first + e < target.columns) /* the sum turns -0 into 0 */
            element_of<scalar>(target, i, first + e, matrix) =
                wide_power(shifts[e]).times(x[e] * sign) + scalar(0);
}

/* For each column, the largest of its pieces' exponents. A block of one warp takes each. */
ND_INLINE void largest_exponents(const parameters &p) {
    const operand &pieces = p.operands[0], &largest = p.operands[1];
    int found =
        largest_exponent(pieces, pieces.rows / largest.rows, blockIdx.y, blockIdx.x, largest.rows);
    if (threadIdx.x == 0) element_of<int>(largest, blockIdx.x) = found;
}
