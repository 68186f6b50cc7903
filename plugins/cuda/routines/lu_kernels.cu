/* LU factorisations that divide by their pivots, whatever their size. A matrix with a NaN gets
 * factors that are all NaN, no exchanges and an info of 0. */
#include "repair.cuh"

namespace {

using namespace nd;

/* Who works on a column: a warp on its own, or a lane group in step with its block. */
struct one_warp {
    using index = int;
    static __device__ int size() { return 32; }
    static __device__ void sync() { __syncwarp(); }
    template <typename Value> static __device__ Value largest(Value value) {
        return reduce_lanes(value, larger{}, 32);
    }
};

struct one_group {
    using index = int64_t;
    static __device__ int size() { return blockDim.x; }
    static __device__ void sync() { __syncthreads(); }
    template <typename Value> static __device__ Value largest(Value value) {
        return group_max(value);
    }
};

/* Exchanges x[j] with the first of the largest from there on, divides those below by it, and
 * returns the row that it came from. A NaN counts as largest, so that no zero is chosen over it. */
template <typename Who, typename T, typename Index = typename Who::index>
__device__ Index factor_column(column<T> x, typename Who::index rows, typename Who::index j) {
    typename T::real peak = -1;
    Index row = j, first = j + threadIdx.x;
    for (Index i = first; i < rows; i += Who::size()) {
        T value = x[i];
        auto size = value.is_nan() ? INFINITY : fabs(value.re) + fabs(value.im);
        if (size > peak) peak = size, row = i;
    }
    row = -Who::largest(peak == Who::largest(peak) ? -row : -rows);
    T pivot = rows ? x[row] : T{}, head = rows ? x[j] : T{};
    Who::sync();
    for (Index i = first; !pivot.is_zero() && i < rows; i += Who::size())
        x.set(i, i == j ? pivot : (i == row ? head : x[i]) / pivot);
    Who::sync();
    return row;
}

/* Applies step k, with its exchange, to the later column x. */
template <typename Who, typename T, typename Index>
__device__ void eliminate(column<T> x, column<T> multipliers, Index rows, Index k, Index row) {
    T top = x[row], head = x[k];
    Who::sync();
    for (Index i = k + threadIdx.x; i < rows; i += Who::size())
        x.set(i, i == k ? top : (i == row ? head : x[i]) - multipliers[i] * top);
    Who::sync();
}

constexpr int tile_bytes = 46 << 10, tile_max_rows = 256, tile_max_warps = 16;

/* An odd pitch spreads a row over the banks. */
__host__ __device__ int tile_pitch(int64_t rows) { return static_cast<int>(rows) | 1; }

/* A block to a matrix, in shared memory. At each step the first warp brings the next column up to
 * date and factorises it while the others update the rest, so that a step has one barrier. */
template <typename T>
__global__ void __launch_bounds__(32 * tile_max_warps)
    factor_on_chip(nd_operand a, int64_t *pivots, int *info) {
    __shared__ typename T::real tile[tile_bytes / sizeof(typename T::real)];
    __shared__ int pivot_rows[tile_max_rows];
    int m = a.rows, n = a.columns, steps = min(m, n), warp = threadIdx.y, warps = blockDim.y;
    int64_t matrix = blockIdx.x;
    auto on_chip = [&](int j) { return column<T>{tile + j * tile_pitch(m) * T::parts, 1}; };
    int thread = warp * 32 + threadIdx.x, threads = warps * 32, spoiled = 0;
    for (int at = thread; at < m * n; at += threads) {
        T value = column_of<T>(a, matrix, at / m)[at % m];
        spoiled |= value.is_nan();
        on_chip(at / m).set(at % m, value);
    }
    spoiled = __syncthreads_or(spoiled);
    int first_zero = 0;
    for (int k = -1; !spoiled && k < steps; k++) {
        auto update = [&](int j) {
            if (k >= 0) eliminate<one_warp>(on_chip(j), on_chip(k), m, k, pivot_rows[k]);
        };
        if (warp == 0 && k + 1 < n) update(k + 1);
        if (warp == 0 && k + 1 < steps) {
            int row = factor_column<one_warp>(on_chip(k + 1), m, k + 1);
            if (threadIdx.x == 0) pivot_rows[k + 1] = row;
            if (!first_zero && on_chip(k + 1)[k + 1].is_zero()) first_zero = k + 2;
        }
        for (int j = k + 1 + warp; warp > 0 && j < n; j += warps - 1) update(j);
        __syncthreads();
    }
    for (int j = thread; j < steps; j += threads) {
        pivots[matrix * steps + j] = (spoiled ? j : pivot_rows[j]) + 1;
        for (int k = j + 1; !spoiled && k < steps; k++) on_chip(j).exchange(k, pivot_rows[k]);
    }
    __syncthreads();
    for (int at = thread; at < m * n; at += threads)
        column_of<T>(a, matrix, at / m).set(at % m, spoiled ? T::nan() : on_chip(at / m)[at % m]);
    if (thread == 0) info[matrix] = first_zero;
}

template <typename T> __device__ bool is_suspect(T pivot) {
    return !pivot.is_finite() || pivot.is_extreme_pivot();
}

/* Right-looking, in place, for a square matrix of order n, which is a.rows or 0. */
template <typename T>
__device__ void factor_in_group(const nd_operand &a, int n, int64_t *pivots, int *info) {
    int64_t matrix = own_line();
    int first_zero = 0;
    for (int j = 0; j < a.rows; j++) {
        column<T> x = column_of<T>(a, matrix, j);
        int64_t row = factor_column<one_group>(x, n, j);
        if (n && threadIdx.x == 0) pivots[matrix * n + j] = row + 1;
        if (n && !first_zero && x[j].is_zero()) first_zero = j + 1;
        for (int other = threadIdx.x; row != j && other < n; other += blockDim.x)
            if (other != j) column_of<T>(a, matrix, other).exchange(j, row);
        __syncthreads();
        int rest = max(n - j - 1, 0);
        for (int at = threadIdx.x; at < rest * rest; at += blockDim.x) {
            int i = j + 1 + at % rest;
            column<T> later = column_of<T>(a, matrix, j + 1 + at / rest);
            later.set(i, later[i] - x[i] * later[j]);
        }
        __syncthreads();
    }
    if (n && threadIdx.x == 0) info[matrix] = first_zero;
}

template <typename T>
__global__ void __launch_bounds__(largest_group)
    factor_batch(int64_t lines, nd_operand a, nd_operand kept, int64_t *pivots, int *info) {
    int64_t matrix = own_line();
    const nd_operand &source = kept.dtype ? kept : a;
    int n = matrix < lines ? a.rows : 0, suspect = !kept.dtype;
    exponent_finder<T> finder;
    for (int at = threadIdx.x; at < n * n; at += blockDim.x)
        finder.see(column_of<T>(source, matrix, at / n)[at % n]);
    if (kept.dtype)
        for_rows(diagonal_of<T>(a, matrix), 0, n, [&](int64_t, T x) { suspect |= is_suspect(x); });
    int exponent = finder.of_group();
    suspect = group_max(suspect) || exponent >= has_infinity;
    if (!__syncthreads_or(suspect)) return;
    bool spoiled = exponent == has_nan;
    for (int at = threadIdx.x; (spoiled || (suspect && kept.dtype)) && at < n * n; at += blockDim.x)
        column_of<T>(a, matrix, at / n)
            .set(at % n, spoiled ? T::nan() : column_of<T>(kept, matrix, at / n)[at % n]);
    for (int j = threadIdx.x; spoiled && j < n; j += blockDim.x) pivots[matrix * n + j] = j + 1;
    if (spoiled && threadIdx.x == 0) info[matrix] = 0;
    __syncthreads();
    factor_in_group<T>(a, suspect && !spoiled ? n : 0, pivots, info);
}

/* A thread to a column. */
template <typename T>
__global__ void judge_factors(int64_t lines, nd_operand lu, nd_repair repair,
                              const int64_t *pivots) {
    int64_t j = own_line();
    if (j >= lines) return;
    int exponent = repair.exponents[j];
    bool suspect = exponent >= has_infinity;
    if (j < lu.rows)
        suspect |= is_suspect(diagonal_of<T>(lu, 0)[j]) || pivots[j] <= j || pivots[j] > lu.rows;
    if (suspect)
        atomicOr(&repair.progress->verdict, exponent == has_nan ? gives_nan : needs_repair);
}

/* Later columns read a column of L as its own step left it, so it takes the later exchanges only
 * when all have finished. The tickets after the last column are for that. */
template <typename T>
__global__ void __launch_bounds__(largest_group)
    repair_factors(nd_operand lu, nd_repair repair, int64_t *pivots, int *info) {
    int verdict = repair.progress->verdict;
    if (!verdict) return;
    int64_t m = lu.rows, n = lu.columns, steps = min(m, n), j;
    column_queue queue(repair.progress);
    while ((j = queue.take()) < n) {
        column<T> x = column_of<T>(lu, 0, j);
        if (j == 0 && threadIdx.x == 0) *info = 0;
        if (verdict & gives_nan) {
            fill_rows(x, m, T::nan());
            if (j < steps && threadIdx.x == 0) pivots[j] = j + 1;
            continue;
        }
        for_rows(column_of<T>(repair.kept, 0, j), 0, m, [&](int64_t i, T old) { x.set(i, old); });
        __syncthreads();
        for (int64_t k = 0; k < min(j, steps); k++) {
            queue.wait_for(k + 1);
            eliminate<one_group>(x, column_of<T>(lu, 0, k), m, k, pivots[k] - 1);
        }
        if (j < steps) {
            int64_t row = factor_column<one_group>(x, m, j);
            if (threadIdx.x == 0) pivots[j] = row + 1;
            if (threadIdx.x == 0 && *info == 0 && x[j].is_zero()) *info = static_cast<int>(j + 1);
        }
        queue.finish();
    }
    for (; !(verdict & gives_nan) && (j - n) * blockDim.x < steps; j = queue.take()) {
        queue.wait_for(n);
        int64_t own = (j - n) * blockDim.x + threadIdx.x;
        for (int64_t k = own + 1; k < steps; k++)
            column_of<T>(lu, 0, own).exchange(k, pivots[k] - 1);
    }
}

} // namespace

bool nd_lu_fits_on_chip(int64_t rows, int64_t columns, size_t element_bytes) {
    return rows <= tile_max_rows &&
           columns <= static_cast<int64_t>(tile_bytes / element_bytes) / tile_pitch(rows);
}

cudaError_t nd_factor_lu_on_chip(cudaStream_t stream, int batch, nd_operand a, int64_t *pivots,
                                 int *info) {
    auto warps = static_cast<unsigned>(2 + a.columns / 4);
    dim3 block(32, warps < tile_max_warps ? warps : tile_max_warps);
    return by_dtype(a.dtype, [&](auto x) {
        return nd::launch(factor_on_chip<decltype(x)>, stream, batch, block, a, pivots, info);
    });
}

cudaError_t nd_factor_lu(cudaStream_t stream, int64_t batch, nd_operand a, nd_operand kept,
                         int64_t *pivots, int *info) {
    /* What is left to update averages about a quarter of the matrix. */
    return by_dtype(a.dtype, [&](auto x) {
        return launch_groups(factor_batch<decltype(x)>, stream, batch, a.rows * a.columns / 4, a,
                             kept, pivots, info);
    });
}

cudaError_t nd_before_getrf(cudaStream_t stream, nd_operand a, nd_repair repair) {
    return by_dtype(a.dtype, [&](auto x) {
        return launch_groups(keep_columns<decltype(x), false>, stream, a.columns, a.rows, a,
                             repair);
    });
}

cudaError_t nd_after_getrf(cudaStream_t stream, nd_operand lu, nd_repair repair, int64_t *pivots,
                           int *info) {
    return by_dtype(lu.dtype, [&](auto x) {
        cudaError_t error =
            launch_groups(judge_factors<decltype(x)>, stream, lu.columns, 1, lu, repair, pivots);
        if (error != cudaSuccess) return error;
        return launch_repair(repair_factors<decltype(x)>, stream, lu, repair, pivots, info);
    });
}
