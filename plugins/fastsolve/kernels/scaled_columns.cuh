/* What the kernels of the Householder route share. They work on columns that have each been divided
 * by a power of two, whose exponent is kept beside the matrix. */
#pragma once

#include "householder_steps.h"
#include "warp.cuh"

/* A scaled column is about 2^LIFT, which leaves room above for sums of its squares, and much room
 * below for those of what elimination leaves of it. */
constexpr int LIFT = SINGLE ? 40 : 400;

template <class T>
ND_INLINE T &element_of(const operand &x, int row, int column = 0, unsigned matrix = blockIdx.y) {
    return ((T *)x.data)[matrix * x.batch_stride + (long long)row * x.row_stride +
                         (long long)column * x.column_stride];
}

/* The block's share of the rows. */
ND_INLINE operand piece_of(operand x, int element_bytes = sizeof(scalar)) {
    if (gridDim.z == 1) return x;
    unsigned each = unsigned(x.rows) / gridDim.z, longer = x.rows - each * gridDim.z;
    long long top = blockIdx.z * each + min(blockIdx.z, longer);
    x.data = (char *)x.data + top * x.row_stride * element_bytes;
    x.rows = each + (blockIdx.z < longer);
    return x;
}

ND_INLINE int given_exponent(const operand &given, int j, unsigned matrix = blockIdx.y) {
    return j < given.rows ? element_of<int>(given, j, 0, matrix) : 0;
}

/* The sign by which row i of R, and column i of Q, make R's diagonal not negative. */
ND_INLINE real diagonal_sign(const operand &factors, int i, unsigned matrix = blockIdx.y) {
    bool on_diagonal = i < factors.rows && i < factors.columns;
    return on_diagonal && real_part(element_of<scalar>(factors, i, i, matrix)) < 0 ? -1 : 1;
}

/* Of `count` exponents, `step` apart. Each warp finds it for itself. */
ND_INLINE int largest_exponent(const operand &exponents, int count, unsigned matrix = blockIdx.y,
                               int first = 0, int step = 1) {
    int largest = element_of<int>(exponents, first, 0, matrix);
    for (int j = threadIdx.x % 32; j < count; j += 32)
        largest = max(largest, element_of<int>(exponents, first + j * step, 0, matrix));
    return largest_in_warp(largest);
}

/* 2^exponent, for an exponent of a column less the largest, or the reverse. */
ND_INLINE real relative_scale(int exponent) {
    return power_of_two(min(max(exponent, 1 - BIAS), BIAS));
}
