/* Scatter-add with integer atomics. A survey finds the range of the terms' exponents. If the limbs
 * hold every term exactly under the largest, all the cells share that anchor, and otherwise another
 * pass finds each cell's own. Where there are few bins, a block first adds in shared memory. */
#include "cuda_primitives.h"

#include "primitives/scatter_sums.h"
#include "routines/launch.cuh"
extern "C" {
#include "vendor.h"
}

#include <initializer_list>

namespace {

constexpr int threads = 512, rows_in_flight = 4, warp_lanes = 32;
constexpr int shared_cells = 3072, least_shared_stripe = 8;
constexpr int64_t resident_blocks = 512, most_blocks = 4096;

using limb = unsigned long long;

struct alignas(128) survey {     /* the limbs after it start a cache line */
    int largest, least_from_top; /* exponents; the second counts down from that of infinity */
    int has_bad_index;
};

/* All that it points at starts as 0. Integers have no low limbs and no anchors. */
struct scatter {
    nd_scatter_sums sums;
    int stripe_bits; /* a block takes a stripe of columns at a time */
    survey *found;
    limb *highs, *lows;
    int *anchors;

    __device__ bool shares_anchor() const {
        if (!sums.is_float) return true;
        int infinite = nd_infinite_exponent(sums.bytes), least = infinite - found->least_from_top;
        return found->largest < infinite &&
               found->largest - least <= 2 * sums.limb_bits - nd_float_precision(sums.bytes);
    }
    __device__ int64_t first_stripe() const { return int64_t{blockIdx.y} << stripe_bits; }
    __device__ int64_t stripe_step() const { return int64_t{gridDim.y} << stripe_bits; }
    __device__ int within_stripe(int at) const { return at & ((1 << stripe_bits) - 1); }
};

/* Calls visit(index, column, bits) for this thread's terms of a stripe. */
template <int bytes, bool reads_indices, typename Visit>
__device__ void for_each_term(const scatter &work, int64_t stripe, Visit visit) {
    const nd_scatter_sums &sums = work.sums;
    const int64_t column = stripe + work.within_stripe(threadIdx.x);
    const int rows_each = threads >> work.stripe_bits;
    if (column >= sums.width) return;
    for (int64_t first =
             int64_t{blockIdx.x} * rows_each * rows_in_flight + (threadIdx.x >> work.stripe_bits);
         first < sums.count; first += int64_t{gridDim.x} * rows_each * rows_in_flight) {
        int64_t indices[rows_in_flight];
        uint64_t bits[rows_in_flight];
#pragma unroll
        for (int i = 0; i < rows_in_flight; i++) {
            int64_t row = first + i * rows_each < sums.count ? first + i * rows_each : first;
            indices[i] = reads_indices ? sums.indices[row * sums.index_step] : 0;
            bits[i] = nd_scatter_term(&sums, bytes, row, column);
        }
#pragma unroll
        for (int i = 0; i < rows_in_flight; i++)
            if (first + i * rows_each < sums.count) visit(indices[i], column, bits[i]);
    }
}

/* Looking first spares a busy address nearly all the atomics. */
__device__ void raise_to(int *maximum, int value) {
    if (*static_cast<volatile int *>(maximum) < value) atomicMax(maximum, value);
}

template <int bytes>
__global__ void __launch_bounds__(threads) survey_terms(const __grid_constant__ scatter work) {
    __shared__ survey own;
    if (threadIdx.x == 0) own = {};
    __syncthreads();
    int largest = 0, least_from_top = 0;
    for (int64_t stripe = work.first_stripe(); stripe < work.sums.width;
         stripe += work.stripe_step())
        for_each_term<bytes, false>(work, stripe, [&](int64_t, int64_t, uint64_t bits) {
            int exponent = nd_term_exponent(bytes, bits);
            largest = max(largest, exponent);
            if (exponent > 0)
                least_from_top = max(least_from_top, nd_infinite_exponent(bytes) - exponent);
        });
    for (int apart = 1; apart < warp_lanes; apart *= 2) {
        largest = max(largest, __shfl_xor_sync(~0U, largest, apart));
        least_from_top = max(least_from_top, __shfl_xor_sync(~0U, least_from_top, apart));
    }
    if (threadIdx.x % warp_lanes == 0) {
        atomicMax(&own.largest, largest);
        atomicMax(&own.least_from_top, least_from_top);
    }
    __syncthreads();
    if (threadIdx.x > 0) return;
    atomicMax(&work.found->largest, own.largest);
    atomicMax(&work.found->least_from_top, own.least_from_top);
}

template <int bytes>
__global__ void __launch_bounds__(threads) find_anchors(const __grid_constant__ scatter work) {
    if (work.shares_anchor()) return;
    for (int64_t stripe = work.first_stripe(); stripe < work.sums.width;
         stripe += work.stripe_step())
        for_each_term<bytes, true>(work, stripe, [&](int64_t index, int64_t column, uint64_t bits) {
            int64_t bin = nd_scatter_bin(&work.sums, index);
            if (bin >= 0)
                raise_to(work.anchors + bin * work.sums.width + column,
                         nd_term_exponent(bytes, bits));
        });
}

/* Shared memory adds only 32 bits at once, so a limb is two words there, `shared_cells` apart. */
__device__ void add_in_halves(uint32_t *words, uint64_t value) {
    if (!value) return;
    uint32_t low = static_cast<uint32_t>(value), high = value >> 32;
    high += atomicAdd(words, low) + low < low;
    if (high) atomicAdd(words + shared_cells, high);
}

__device__ uint64_t join_halves(const uint32_t *words) {
    return uint64_t{words[shared_cells]} << 32 | words[0];
}

__device__ void add_to_cell(const scatter &work, int64_t cell, nd_limbs term) {
    if (term.high) atomicAdd(work.highs + cell, limb{term.high});
    if (term.low) atomicAdd(work.lows + cell, limb{term.low});
}

template <int bytes, bool in_shared>
__global__ void __launch_bounds__(threads) add_terms(const __grid_constant__ scatter work) {
    __shared__ uint32_t words[in_shared ? 4 * shared_cells : 1];
    const nd_scatter_sums &sums = work.sums;
    const bool shares_anchor = work.shares_anchor(), is_float = bytes == 4 || sums.is_float;
    const int largest = work.found->largest;
    const int cells = in_shared ? static_cast<int>(sums.bins) << work.stripe_bits : 0;
    for (int64_t stripe = work.first_stripe(); stripe < sums.width; stripe += work.stripe_step()) {
        for (int at = threadIdx.x; at < cells; at += threads)
            for (int part = 0; part < 4; part++) words[part * shared_cells + at] = 0;
        if (in_shared) __syncthreads();
        for_each_term<bytes, true>(work, stripe, [&](int64_t index, int64_t column, uint64_t bits) {
            int64_t bin = nd_scatter_bin(&sums, index), cell = bin * sums.width + column;
            if (bin < 0) {
                work.found->has_bad_index = 1;
                return;
            }
            nd_limbs term = {bits, 0};
            if (is_float)
                term = nd_term_limbs(bytes, sums.limb_bits, bits,
                                     shares_anchor ? largest : work.anchors[cell]);
            if (!in_shared) return add_to_cell(work, cell, term);
            uint32_t *own = words + (static_cast<int>(bin) << work.stripe_bits) +
                            work.within_stripe(threadIdx.x);
            add_in_halves(own, term.high);
            add_in_halves(own + 2 * shared_cells, term.low);
        });
        if (in_shared) __syncthreads();
        for (int at = threadIdx.x; at < cells; at += threads)
            add_to_cell(work,
                        (at >> work.stripe_bits) * sums.width + stripe + work.within_stripe(at),
                        {join_halves(words + at), join_halves(words + 2 * shared_cells + at)});
    }
}

__global__ void __launch_bounds__(threads) finish_cells(const __grid_constant__ scatter work) {
    const nd_scatter_sums &sums = work.sums;
    const int64_t first = int64_t{blockIdx.x} * threads + threadIdx.x;
    if (first == 0) *sums.info = work.found->has_bad_index;
    if (work.found->has_bad_index) return;
    const bool shares_anchor = work.shares_anchor();
    for (int64_t cell = first; cell < sums.bins * sums.width; cell += int64_t{gridDim.x} * threads)
        nd_scatter_finish(&sums, cell, {work.highs[cell], sums.is_float ? work.lows[cell] : 0},
                          shares_anchor ? work.found->largest : work.anchors[cell]);
}

unsigned pieces(int64_t whole, int64_t piece, int64_t most) {
    int64_t count = (whole - 1) / piece + 1;
    return static_cast<unsigned>(count < most ? count : most);
}

dim3 grid_for(const scatter &work, int64_t blocks) {
    unsigned stripes = pieces(work.sums.width, 1 << work.stripe_bits, blocks);
    return {
        pieces(work.sums.count, (threads >> work.stripe_bits) * rows_in_flight, blocks / stripes),
        stripes};
}

template <int bytes> cudaError_t add_all(scatter work, cudaStream_t stream) {
    const nd_scatter_sums &sums = work.sums;
    while (1 << work.stripe_bits < threads && 1 << work.stripe_bits < sums.width)
        work.stripe_bits++;
    if (sums.is_float) {
        for (auto kernel : {survey_terms<bytes>, find_anchors<bytes>})
            if (cudaError_t error =
                    nd::launch(kernel, stream, grid_for(work, resident_blocks), threads, work))
                return error;
    }
    scatter narrow = work;
    auto fits = [&] { return sums.bins <= shared_cells >> narrow.stripe_bits; };
    while (!fits() && 1 << narrow.stripe_bits > least_shared_stripe) narrow.stripe_bits--;
    return fits() ? nd::launch(add_terms<bytes, true>, stream, grid_for(narrow, resident_blocks),
                               threads, narrow)
                  : nd::launch(add_terms<bytes, false>, stream, grid_for(work, most_blocks),
                               threads, work);
}

nd_status supports(void *, int, const nd_call *call, nd_plan *plan) {
    nd_scatter_sums sums;
    if (!nd_scatter_sums_describe(call, &sums)) return ND_DECLINED;
    size_t cell_bytes = sums.is_float ? 2 * sizeof(limb) + sizeof(int) : sizeof(limb);
    plan->workspace_bytes = sizeof(survey) + sums.bins * sums.width * cell_bytes;
    return ND_OK;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *plan,
              const nd_workspace *workspace) {
    scatter work = {};
    if (!nd_scatter_sums_describe(call, &work.sums)) return ND_DECLINED;
    const int64_t cells = work.sums.bins * work.sums.width;
    work.found = static_cast<survey *>(workspace->device);
    work.highs = reinterpret_cast<limb *>(work.found + 1);
    if (work.sums.is_float) {
        work.lows = work.highs + cells;
        work.anchors = reinterpret_cast<int *>(work.lows + cells);
    }
    auto stream = static_cast<cudaStream_t>(context->stream);
    cudaError_t error = cudaMemsetAsync(workspace->device, 0, plan->workspace_bytes, stream);
    if (error == cudaSuccess)
        error = work.sums.bytes == 4 ? add_all<4>(work, stream) : add_all<8>(work, stream);
    if (error == cudaSuccess)
        error =
            nd::launch(finish_cells, stream, pieces(cells, threads, most_blocks), threads, work);
    return nd_cuda_check(static_cast<const nd_services *>(services), error, "adding at indices");
}

} // namespace

const nd_primitive_row nd_cuda_scatter_add = {ND_PRIMITIVE_SCATTER_ADD, supports, run};
