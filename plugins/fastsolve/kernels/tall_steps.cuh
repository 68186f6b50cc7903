/* The little work that lies between the products of the tall and large routes. Operands are single
 * matrices with any strides, of `scalar` unless it says otherwise. */
#pragma once

#include "phases.cuh"
#include "warp.cuh"

constexpr int WARP_LANES = 32, WARPS = THREADS / WARP_LANES;

template <class T = scalar> ND_INLINE T &at(const operand &matrix, long long i, long long j) {
    return static_cast<T *>(matrix.data)[i * matrix.row_stride + j * matrix.column_stride];
}

ND_INLINE int lane_in_warp() { return threadIdx.x % WARP_LANES; }
ND_INLINE int warp_in_block() { return threadIdx.x / WARP_LANES; }

/* Of a number of any size. */
ND_INLINE real absolute(real x) { return fabs(x); }
ND_INLINE real absolute(complex x) { return hypot(x.re, x.im); }

/* A scalar in any precision. */
template <class T> struct __align__(sizeof(T) << COMPLEX) parts {
    T of[1 + COMPLEX];

    template <class U> ND_INLINE parts<U> converted(double scale, bool conjugated) const {
        parts<U> result;
#pragma unroll
        for (int i = 0; i <= COMPLEX; i++)
            result.of[i] = U((i && conjugated ? -scale : scale) * of[i]);
        return result;
    }
};

/* Visits the thread's share of a square tile, with a warp along the matrix's shorter stride. */
template <class Visit>
ND_INLINE void for_tile(const operand &matrix, long long top, long long left, Visit visit) {
    bool by_rows = abs(matrix.column_stride) < abs(matrix.row_stride);
#pragma unroll
    for (int step = 0; step < WARP_LANES; step += WARPS) {
        int along = lane_in_warp(), across = warp_in_block() + step;
        int i = by_rows ? across : along, j = by_rows ? along : across;
        if (top + i < matrix.rows && left + j < matrix.columns) visit(i, j);
    }
}

/* target = numbers[0] source, with a block for each tile while they last. The source is in single
 * precision if integers[0], else in double, and is conjugated if integers[1]. It may be the target.
 */
ND_INLINE void scaled_copy(const parameters &p) {
    const operand &target = p.operands[0], &source = p.operands[1];
    __shared__ parts<double> tile[WARP_LANES][WARP_LANES + 1];
    long long down = (source.rows - 1) / WARP_LANES + 1;
    long long count = down * ((source.columns - 1) / WARP_LANES + 1);
    for (long long index = blockIdx.x; index < count; index += gridDim.x) {
        long long top = index % down * WARP_LANES, left = index / down * WARP_LANES;
        for_tile(source, top, left, [&](int i, int j) {
            tile[i][j] =
                p.integers[0]
                    ? at<parts<float>>(source, top + i, left + j).converted<double>(1, false)
                    : at<parts<double>>(source, top + i, left + j);
        });
        __syncthreads();
        for_tile(target, top, left, [&](int i, int j) {
            at<parts<real>>(target, top + i, left + j) =
                tile[i][j].converted<real>(p.numbers[0], p.integers[1]);
        });
        __syncthreads();
    }
}

/* A column of i32, with a thread for each. Without a source it writes zeros. */
ND_INLINE void copy_words(const parameters &p) {
    const operand &target = p.operands[0], &source = p.operands[1];
    int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < target.rows) at<int>(target, i, 0) = source.data ? at<int>(source, i, 0) : 0;
}

ND_INLINE real length_in(const operand &gram, int i) { return sqrt(real_part(at(gram, i, i))); }

/* With D the square root of gram's diagonal: factor = D^-1 gram' D^-1 + numbers[0] I, and
 * inverse = I. Each column has blocks of its own along y. */
ND_INLINE void balance(const parameters &p) {
    const operand &gram = p.operands[0], &factor = p.operands[1], &inverse = p.operands[2];
    int i = blockIdx.x * THREADS + threadIdx.x, j = blockIdx.y;
    if (i >= gram.rows) return;
    at(factor, i, j) = i == j
                           ? real(1 + p.numbers[0])
                           : conjugate(at(gram, i, j)) / (length_in(gram, i) * length_in(gram, j));
    at(inverse, i, j) = real(i == j);
}

/* factor = factor D and inverse = D^-1 inverse, both with zeros below the diagonal. */
ND_INLINE void unbalance(const parameters &p) {
    const operand &gram = p.operands[0], &factor = p.operands[1], &inverse = p.operands[2];
    int i = blockIdx.x * THREADS + threadIdx.x, j = blockIdx.y;
    if (i >= gram.rows) return;
    at(factor, i, j) = i <= j ? at(factor, i, j) * length_in(gram, j) : 0;
    at(inverse, i, j) = i <= j ? at(inverse, i, j) / length_in(gram, i) : 0;
}

/* The sum of the magnitudes in each column, or with integers[0] in its part above the diagonal. A
 * warp takes each column. */
ND_INLINE void column_sums(const parameters &p) {
    const operand &sums = p.operands[0], &matrix = p.operands[1];
    int j = blockIdx.x * WARPS + warp_in_block();
    if (j >= matrix.columns) return;
    int rows = p.integers[0] ? min(j, matrix.rows) : matrix.rows;
    real sum = 0;
    for (long long i = lane_in_warp(); i < rows; i += WARP_LANES) sum += absolute(at(matrix, i, j));
    sum = sum_over_lanes(sum);
    if (lane_in_warp() == 0) at<real>(sums, j, 0) = sum;
}

/* Gives each column of the first matrix its conventional sign, and turns that column of the second,
 * if there is one, with it. A warp takes each column. */
ND_INLINE void fix_signs(const parameters &p) {
    const operand &vectors = p.operands[0], &others = p.operands[1];
    int j = blockIdx.x * WARPS + warp_in_block();
    if (j >= vectors.columns) return;
    scalar sum = 0;
    for (int i = lane_in_warp(); i < vectors.rows; i += WARP_LANES)
        sum = fma(phase_weight(i), at(vectors, i, j), sum);
    scalar phase = phase_for(sum_over_lanes(sum));
    for (int i = lane_in_warp(); i < vectors.rows; i += WARP_LANES)
        at(vectors, i, j) = at(vectors, i, j) * phase;
    for (int i = lane_in_warp(); i < others.rows; i += WARP_LANES)
        at(others, i, j) = at(others, i, j) * phase;
}
