/* A lane group is the threads of a block along x. It takes one line: a column, or a whole matrix.
 * A group past the last line sees no rows, and stays for the barriers. */
#ifndef ND_CUDA_LANE_GROUPS_CUH
#define ND_CUDA_LANE_GROUPS_CUH

#include "elements.cuh"
#include "launch.cuh"

namespace nd {

constexpr int block_threads = 256, largest_group = 512, elements_per_thread = 2;

inline unsigned group_size(int64_t length) {
    unsigned size = 1;
    while (size < largest_group && size * elements_per_thread < length) size *= 2;
    return size;
}

template <typename... Parameters, typename... Arguments>
cudaError_t launch_groups(void (*kernel)(int64_t, Parameters...), cudaStream_t stream,
                          int64_t lines, int64_t length, Arguments... arguments) {
    unsigned size = group_size(length), groups = size < block_threads ? block_threads / size : 1;
    int64_t blocks = (lines + groups - 1) / groups;
    if (blocks > INT_MAX) return cudaErrorInvalidConfiguration;
    return nd::launch(kernel, stream, static_cast<unsigned>(blocks), dim3(size, groups), lines,
                      arguments...);
}

inline __device__ int64_t own_line() { return int64_t{blockIdx.x} * blockDim.y + threadIdx.y; }

/* The threads of a group that share a warp. */
inline __device__ int group_lanes() { return min(blockDim.x, 32U); }

/* Every thread of the warp must call this. Each gets the result of its own `lanes`. */
template <typename Value, typename Combine>
__device__ Value reduce_lanes(Value value, Combine combine, int lanes = group_lanes()) {
    for (int apart = lanes / 2; apart > 0; apart /= 2)
        value = combine(value, __shfl_xor_sync(~0U, value, apart));
    return value;
}

/* Every thread of the block must call this. Each gets the result of its own group. */
template <typename Value, typename Combine>
__device__ Value reduce_group(Value value, Combine combine) {
    __shared__ Value of_warps[largest_group / 32];
    value = reduce_lanes(value, combine);
    int warps = blockDim.x / 32;
    if (warps <= 1) return value;
    Value *own = of_warps + threadIdx.y * warps;
    __syncthreads();
    if (threadIdx.x % 32 == 0) own[threadIdx.x / 32] = value;
    __syncthreads();
    value = own[0];
#pragma unroll 1
    for (int warp = 1; warp < warps; warp++) value = combine(value, own[warp]);
    return value;
}

struct add {
    template <typename Value> __device__ Value operator()(Value a, Value b) const { return a + b; }
};

struct larger {
    template <typename Value> __device__ Value operator()(Value a, Value b) const {
        return a > b ? a : b;
    }
};

template <typename Value> __device__ Value group_max(Value value) {
    return reduce_group(value, larger{});
}

template <typename Value> __device__ Value group_sum(Value value) {
    return reduce_group(value, add{});
}

/* Calls action(i, x[i]) for the thread's share of the rows from `first`. Several loads are in
 * flight at once, which the compiler would not dare if the action stores. Unrolling any further
 * would only lengthen the build. */
template <typename T, typename Action>
__device__ void for_rows(column<T> x, int64_t first, int64_t end, Action action) {
    constexpr int depth = 4;
    int64_t step = blockDim.x;
#pragma unroll 1
    for (int64_t i = first + threadIdx.x; i < end; i += depth * step) {
        T loaded[depth];
#pragma unroll
        for (int k = 0; k < depth; k++) loaded[k] = i + k * step < end ? x[i + k * step] : T{};
#pragma unroll
        for (int k = 0; k < depth; k++)
            if (i + k * step < end) action(i + k * step, loaded[k]);
    }
}

template <typename T> __device__ void fill_rows(column<T> x, int64_t rows, T value) {
    for (int64_t i = threadIdx.x; i < rows; i += blockDim.x) x.set(i, value);
}

template <typename T> __device__ void shift_rows(column<T> x, int64_t rows, int by) {
    if (by != 0) for_rows(x, 0, rows, [&](int64_t i, T value) { x.set(i, value.shifted(by)); });
}

/* Exponents for what has none, which order as magnitudes do. */
constexpr int all_zero = INT_MIN, has_infinity = INT_MAX - 1, has_nan = INT_MAX;

/* Finds the exponent of the largest part among the elements that a group's threads show it. */
template <typename T> struct exponent_finder {
    typename T::real peak = 0;
    bool saw_nan = false;

    __device__ void see(T x) {
        saw_nan |= x.is_nan();
        peak = fmax(peak, x.largest_part());
    }
    /* Every thread of the block must call this. */
    __device__ int of_group() const {
        return group_max(saw_nan       ? has_nan
                         : isinf(peak) ? has_infinity
                         : peak == 0   ? all_zero
                                       : ilogb(peak));
    }
};

} // namespace nd

#endif
