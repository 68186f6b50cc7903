/* What the kernels of the Householder route share. They work on columns that have each been divided
 * by a power of two, whose exponent is kept beside the matrix. */
#pragma once

#include "householder_steps.h"
#include "scalar.cuh"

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

/* 2^exponent, as two factors, since it may be out of range itself. */
struct wide_power {
    real first, second;

    ND_INLINE explicit wide_power(int exponent) {
        exponent = min(max(exponent, 2 - 2 * BIAS), 2 * BIAS - 2);
        first = power_of_two(exponent / 2);
        second = power_of_two(exponent - exponent / 2);
    }

    ND_INLINE scalar times(scalar x) const { return x * first * second; }
};

/* The sign by which row i of R, and column i of Q, make R's diagonal not negative. */
ND_INLINE real diagonal_sign(const operand &factors, int i, unsigned matrix = blockIdx.y) {
    bool on_diagonal = i < factors.rows && i < factors.columns;
    return on_diagonal && real_part(element_of<scalar>(factors, i, i, matrix)) < 0 ? -1 : 1;
}

ND_INLINE int from_partner(int x, int bit) { return __shfl_xor_sync(WARP, x, bit); }
ND_INLINE real from_partner(real x, int bit) { return __shfl_xor_sync(WARP, x, bit); }

ND_INLINE complex from_partner(complex x, int bit) {
    return {from_partner(x.re, bit), from_partner(x.im, bit)};
}

/* Of `count` exponents, `step` apart. Each warp finds it for itself. */
ND_INLINE int largest_exponent(const operand &exponents, int count, unsigned matrix = blockIdx.y,
                               int first = 0, int step = 1) {
    int largest = element_of<int>(exponents, first, 0, matrix);
    for (int j = threadIdx.x % 32; j < count; j += 32)
        largest = max(largest, element_of<int>(exponents, first + j * step, 0, matrix));
#pragma unroll
    for (int bit = 1; bit < 32; bit *= 2) largest = max(largest, from_partner(largest, bit));
    return largest;
}

/* 2^exponent, for an exponent of a column less the largest, or the reverse. */
ND_INLINE real relative_scale(int exponent) {
    return power_of_two(min(max(exponent, 1 - BIAS), BIAS));
}
