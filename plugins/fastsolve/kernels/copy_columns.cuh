/* Takes results out of the Householder route's workspace, an element for each thread. */
#pragma once

#include "scaled_columns.cuh"

/* The whole batch has fewer than 2^31 elements. */
ND_INLINE void copy_columns(const parameters &p) {
    operand source = piece_of(p.operands[ND_COPY_SOURCE]),
            target = piece_of(p.operands[ND_COPY_TARGET]);
    operand exponents = piece_of(p.operands[ND_COPY_EXPONENTS], sizeof(int));
    bool along_rows = abs(target.column_stride) < abs(target.row_stride);
    unsigned inner = along_rows ? target.columns : target.rows;
    unsigned outer = along_rows ? target.rows : target.columns;
    unsigned index = blockIdx.x * THREADS + threadIdx.x, line = index / inner,
             matrix = line / outer;
    if (matrix >= p.batch) return;
    int along = index - line * inner, across = line - matrix * outer;
    int i = along_rows ? across : along, j = along_rows ? along : across, kind = p.integers[0];
    scalar x = 0;
    if (kind == ND_COPY_ALL || kind == ND_COPY_FACTORS || i <= j) {
        x = element_of<scalar>(source, i, j, matrix);
        if (kind == ND_COPY_R) x = x * diagonal_sign(source, i, matrix) + scalar(0); /* not -0 */
        if (exponents.rows && (kind == ND_COPY_ALL || i <= j))
            x = wide_power(element_of<int>(exponents, j, 0, matrix) -
                           given_exponent(p.operands[ND_COPY_GIVEN], j, matrix))
                    .times(x);
    }
    element_of<scalar>(target, i, j, matrix) = x;
}

/* For each column, the largest of its pieces' exponents. A block of one warp takes each. */
ND_INLINE void largest_exponents(const parameters &p) {
    const operand &pieces = p.operands[0], &largest = p.operands[1];
    int found =
        largest_exponent(pieces, pieces.rows / largest.rows, blockIdx.y, blockIdx.x, largest.rows);
    if (threadIdx.x == 0) element_of<int>(largest, blockIdx.x) = found;
}
