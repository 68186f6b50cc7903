/* Checking and repairing the vendor's GETRF or GEQRF of one matrix, with no wait on the host.
 *
 * One kernel keeps a copy before the vendor runs, and another judges the result. A third leaves at
 * once unless the verdict is bad, and otherwise factorises the copy, left-looking, a block to a
 * column. Blocks take columns by ticket and wait only for earlier tickets. Those belong to blocks
 * that have started, so the grid need not be resident all at once. */
#ifndef ND_CUDA_REPAIR_CUH
#define ND_CUDA_REPAIR_CUH

#include "lane_groups.cuh"

namespace nd {

/* The bits of a verdict. */
constexpr int needs_repair = 1, gives_nan = 2;

/* The power of two that a column is divided by to bring it near 1. */
inline __device__ int balancing_shift(int exponent) {
    constexpr int harmless = 8;
    bool has_one = exponent != all_zero && exponent < has_infinity;
    return has_one && abs(exponent) > harmless ? exponent : 0;
}

template <typename T, bool Balances>
__global__ void __launch_bounds__(largest_group)
    keep_columns(int64_t lines, nd_operand a, nd_repair repair) {
    int64_t j = own_line(), rows = j < lines ? a.rows : 0;
    column<T> x = column_of<T>(a, 0, j), kept = column_of<T>(repair.kept, 0, j);
    exponent_finder<T> finder;
    for_rows(x, 0, rows, [&](int64_t i, T value) { finder.see(value), kept.set(i, value); });
    int exponent = finder.of_group();
    if (rows && threadIdx.x == 0) repair.exponents[j] = exponent;
    if (j == 0 && threadIdx.x == 0) *repair.progress = {};
    if (Balances) shift_rows(x, rows, -balancing_shift(exponent));
}

/* Every thread of the block must make each of these calls. */
class column_queue {
  public:
    __device__ explicit column_queue(nd_repair_progress *shared) : progress(shared) {}

    __device__ int64_t take() {
        return from_first_thread([&] { return atomicAdd(&progress->tickets, 1ULL); });
    }

    /* Columns that others depend on finish in order, so a count says which they are. */
    __device__ void wait_for(int64_t count) {
        while (finished < count)
            finished = from_first_thread([&] {
                auto seen = *static_cast<volatile unsigned long long *>(&progress->finished);
                __threadfence();
                return seen;
            });
    }

    __device__ void finish() {
        __threadfence();
        __syncthreads();
        if (threadIdx.x == 0) atomicAdd(&progress->finished, 1ULL);
    }

  private:
    template <typename Read> static __device__ int64_t from_first_thread(Read read) {
        __shared__ int64_t value;
        __syncthreads();
        if (threadIdx.x == 0) value = static_cast<int64_t>(read());
        __syncthreads();
        return value;
    }

    nd_repair_progress *progress;
    int64_t finished = 0;
};

template <typename... Parameters, typename... Arguments>
cudaError_t launch_repair(void (*kernel)(nd_operand, Parameters...), cudaStream_t stream,
                          nd_operand a, Arguments... arguments) {
    constexpr int64_t most_blocks = 256;
    auto blocks = static_cast<unsigned>(a.columns < most_blocks ? a.columns : most_blocks);
    return nd::launch(kernel, stream, blocks, group_size(a.rows < 64 ? 64 : a.rows), a,
                      arguments...);
}

} // namespace nd

#endif
