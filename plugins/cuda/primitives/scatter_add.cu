/* Scatter-add with integer atomics. Where there are few bins, a block first adds in shared memory.
 * Many single terms for more bins than that go by buckets. */
#include "cuda_primitives.h"

#include "scatter_buckets.cuh"
extern "C" {
#include "vendor.h"
}

#include <algorithm>
#include <nd/plugin/device.h>

namespace {

constexpr int threads = 512, rows_in_flight = 8, least_shared_stripe = 8;
constexpr int64_t surveying_blocks = 512, most_blocks = 4096;

/* Each block adds all its shared cells to the global ones at its end, so it should first have
 * taken this many terms for each. */
constexpr int terms_per_shared_cell = 4;

using limb = unsigned long long;

struct gpu {
    size_t most_shared;
    int multiprocessors;
};

/* All that it points at starts as 0. Integers have no low limbs and no anchors. */
struct scatter {
    nd_scatter_sums sums;
    int stripe_bits; /* a block takes a stripe of columns at a time */
    survey *found;
    limb *highs, *lows;
    int *anchors;

    __device__ bool has_one_anchor() const { return found->allows_one_anchor(sums); }
    __device__ int within_stripe(int at) const { return at & ((1 << stripe_bits) - 1); }

    template <typename Visit> __device__ void for_each_stripe(Visit visit) const {
        for (int64_t first = int64_t{blockIdx.y} << stripe_bits; first < sums.width;
             first += int64_t{gridDim.y} << stripe_bits)
            visit(first);
    }
};

/* Calls visit(index, column, bits) for this thread's terms of a stripe. */
template <int bytes, bool reads_indices, typename Visit>
__device__ void for_each_term(const scatter &work, int64_t stripe, Visit visit) {
    const nd_scatter_sums &sums = work.sums;
    const int64_t column = stripe + work.within_stripe(threadIdx.x);
    if (column >= sums.width) return;
    const int rows_each = blockDim.x >> work.stripe_bits, step = gridDim.x * rows_each;
    int64_t row = blockIdx.x * rows_each + (threadIdx.x >> work.stripe_bits);
    const int64_t *index = sums.indices + row * sums.index_step;
    const auto *term = static_cast<const term_bits<bytes> *>(sums.values) + row * sums.row_step +
                       column * sums.column_step;
    const int64_t index_step = step * sums.index_step, term_step = step * sums.row_step;
    for (; row + (rows_in_flight - 1) * step < sums.count; row += rows_in_flight * step) {
        int64_t indices[rows_in_flight];
        term_bits<bytes> bits[rows_in_flight];
#pragma unroll
        for (int i = 0; i < rows_in_flight; i++, index += index_step, term += term_step) {
            indices[i] = reads_indices ? *index : 0;
            bits[i] = *term;
        }
#pragma unroll
        for (int i = 0; i < rows_in_flight; i++) visit(indices[i], column, bits[i]);
    }
#pragma unroll 1
    for (; row < sums.count; row += step, index += index_step, term += term_step)
        visit(reads_indices ? *index : 0, column, *term);
}

template <int bytes>
__global__ void __launch_bounds__(threads) survey_terms(const __grid_constant__ scatter work) {
    survey own = {};
    work.for_each_stripe([&](int64_t stripe) {
        for_each_term<bytes, false>(work, stripe,
                                    [&](int64_t, int64_t, uint64_t bits) { own.see<bytes>(bits); });
    });
    own.report_to(work.found);
}

template <int bytes>
__global__ void __launch_bounds__(threads) find_anchors(const __grid_constant__ scatter work) {
    if (work.has_one_anchor()) return;
    work.for_each_stripe([&](int64_t stripe) {
        for_each_term<bytes, true>(work, stripe, [&](int64_t index, int64_t column, uint64_t bits) {
            int64_t bin = nd_scatter_bin(&work.sums, index);
            if (bin >= 0)
                survey::raise_to(work.anchors + bin * work.sums.width + column,
                                 nd_term_exponent(bytes, bits));
        });
    });
}

__device__ void add_to_cell(const scatter &work, int64_t cell, nd_limbs term) {
    if (term.high) atomicAdd(work.highs + cell, limb{term.high});
    if (term.low) atomicAdd(work.lows + cell, limb{term.low});
}

template <int bytes, bool in_shared, bool has_one_anchor>
__device__ void add_stripe(const scatter &work, int64_t stripe) {
    const nd_scatter_sums &sums = work.sums;
    const int largest = work.found->largest, stripe_width = 1 << work.stripe_bits;
    const int own_column = work.within_stripe(threadIdx.x);
    const high_limb_scale<bytes> scale(sums, largest);
    const shared_sums own = {in_shared ? static_cast<int>(sums.bins) * stripe_width : 0};
    if (in_shared) {
        own.clear();
        __syncthreads();
    }
    for_each_term<bytes, true>(work, stripe, [&](int64_t index, int64_t column, uint64_t bits) {
        uint64_t high;
        if (in_shared && has_one_anchor &&
            scale.holds(bits, &high) &
                (static_cast<uint64_t>(index) < static_cast<uint64_t>(sums.bins)))
            return own.add_high(static_cast<int>(index) * stripe_width + own_column, high);
        int64_t bin = nd_scatter_bin(&sums, index), cell = bin * sums.width + column;
        if (bin < 0) {
            work.found->has_bad_index = 1;
            return;
        }
        nd_limbs term = limbs_of<bytes>(sums, bits, has_one_anchor ? largest : work.anchors[cell]);
        if (!in_shared) return add_to_cell(work, cell, term);
        own.add(static_cast<int>(bin) * stripe_width + own_column, term);
    });
    if (!in_shared) return;
    __syncthreads();
    for (int at = threadIdx.x; at < own.cells; at += full_block)
        add_to_cell(work, (at >> work.stripe_bits) * sums.width + stripe + work.within_stripe(at),
                    own.at(at));
    __syncthreads();
}

template <int bytes, bool in_shared>
__global__ void __launch_bounds__(in_shared ? full_block : threads)
    add_terms(const __grid_constant__ scatter work) {
    const bool has_one_anchor = work.has_one_anchor();
    work.for_each_stripe([&](int64_t stripe) {
        if (has_one_anchor)
            add_stripe<bytes, in_shared, true>(work, stripe);
        else
            add_stripe<bytes, in_shared, false>(work, stripe);
    });
}

__global__ void __launch_bounds__(threads) finish_cells(const __grid_constant__ scatter work) {
    const nd_scatter_sums &sums = work.sums;
    const int64_t first = int64_t{blockIdx.x} * threads + threadIdx.x;
    if (first == 0) *sums.info = work.found->has_bad_index;
    if (work.found->has_bad_index) return;
    const bool has_one_anchor = work.has_one_anchor();
    for (int64_t cell = first; cell < sums.bins * sums.width; cell += int64_t{gridDim.x} * threads)
        nd_scatter_finish(&sums, cell, {work.highs[cell], sums.is_float ? work.lows[cell] : 0},
                          has_one_anchor ? work.found->largest : work.anchors[cell]);
}

unsigned pieces(int64_t whole, int64_t piece, int64_t most) {
    return static_cast<unsigned>(std::min(divide_up(whole, piece), most));
}

/* Up to `blocks` blocks, each of which has at least about `terms` to add. */
dim3 grid_for(const scatter &work, int64_t terms, int64_t blocks) {
    unsigned stripes = pieces(work.sums.width, 1 << work.stripe_bits, blocks);
    return {pieces(work.sums.count, terms >> work.stripe_bits, blocks / stripes), stripes};
}

int widest_stripe(const nd_scatter_sums &sums) {
    int bits = 0;
    while (1 << bits < threads && 1 << bits < sums.width) bits++;
    return bits;
}

/* The widest stripe whose cells fit in shared memory, or -1. */
int shared_stripe(const nd_scatter_sums &sums, const gpu &device) {
    const int64_t most_cells = device.most_shared / (shared_sums::words_each * sizeof(uint32_t));
    int bits = widest_stripe(sums);
    while (sums.bins > most_cells >> bits && 1 << bits > least_shared_stripe) bits--;
    return sums.bins <= most_cells >> bits ? bits : -1;
}

template <int bytes> cudaError_t add_all(scatter work, const gpu &device, cudaStream_t stream) {
    const nd_scatter_sums &sums = work.sums;
    constexpr int least_terms = threads * rows_in_flight;
    work.stripe_bits = widest_stripe(sums);
    if (sums.is_float) {
        for (auto kernel : {survey_terms<bytes>, find_anchors<bytes>})
            if (cudaError_t error = nd::launch(
                    kernel, stream, grid_for(work, least_terms, surveying_blocks), threads, work))
                return error;
    }
    if (shared_stripe(sums, device) < 0)
        return nd::launch(add_terms<bytes, false>, stream, grid_for(work, least_terms, most_blocks),
                          threads, work);
    work.stripe_bits = shared_stripe(sums, device);
    const int64_t cells = sums.bins << work.stripe_bits;
    const int64_t terms = std::max<int64_t>(least_terms, cells * terms_per_shared_cell);
    return nd::launch_with({cells * shared_sums::words_each * sizeof(uint32_t), device.most_shared},
                           add_terms<bytes, true>, stream,
                           grid_for(work, terms, device.multiprocessors), full_block, work);
}

size_t workspace_bytes(const nd_scatter_sums &sums) {
    size_t cell_bytes = sums.is_float ? 2 * sizeof(limb) + sizeof(int) : sizeof(limb);
    return sizeof(survey) + sums.bins * sums.width * cell_bytes;
}

template <int bytes>
cudaError_t add_directly(const nd_scatter_sums &sums, const gpu &device, void *workspace,
                         cudaStream_t stream) {
    const int64_t cells = sums.bins * sums.width;
    scatter work = {sums, 0, static_cast<survey *>(workspace)};
    work.highs = reinterpret_cast<limb *>(work.found + 1);
    if (sums.is_float) {
        work.lows = work.highs + cells;
        work.anchors = reinterpret_cast<int *>(work.lows + cells);
    }
    cudaError_t error = cudaMemsetAsync(workspace, 0, workspace_bytes(sums), stream);
    if (error == cudaSuccess) error = add_all<bytes>(work, device, stream);
    if (error != cudaSuccess) return error;
    return nd::launch(finish_cells, stream, pieces(cells, threads, most_blocks), threads, work);
}

bool goes_by_buckets(const nd_scatter_sums &sums, const gpu &device, buckets *work) {
    return shared_stripe(sums, device) < 0 && plan_buckets(sums, device.most_shared, work);
}

template <int bytes>
cudaError_t add(const nd_scatter_sums &sums, const gpu &device, void *workspace,
                cudaStream_t stream) {
    buckets work;
    return goes_by_buckets(sums, device, &work)
               ? add_by_buckets<bytes>(work, device.most_shared, workspace, stream)
               : add_directly<bytes>(sums, device, workspace, stream);
}

enum { NOTE_MOST_SHARED, NOTE_MULTIPROCESSORS };

gpu gpu_in(const nd_plan *plan) {
    return {static_cast<size_t>(plan->notes[NOTE_MOST_SHARED]),
            static_cast<int>(plan->notes[NOTE_MULTIPROCESSORS])};
}

nd_status supports(void *state, int device, const nd_call *call, nd_plan *plan) {
    const auto *services = static_cast<const nd_services *>(state);
    nd_scatter_sums sums;
    if (!nd_scatter_sums_describe(call, &sums)) return ND_DECLINED;
    nd_device_info info = {sizeof info};
    if (nd_status status = services->device->describe(services->device_state, device, &info))
        return status;
    plan->notes[NOTE_MOST_SHARED] = info.block_shared_bytes;
    plan->notes[NOTE_MULTIPROCESSORS] = info.multiprocessors;
    buckets work;
    plan->workspace_bytes =
        goes_by_buckets(sums, gpu_in(plan), &work) ? workspace_bytes(work) : workspace_bytes(sums);
    return ND_OK;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *plan,
              const nd_workspace *workspace) {
    nd_scatter_sums sums;
    if (!nd_scatter_sums_describe(call, &sums)) return ND_DECLINED;
    cudaError_t error =
        (sums.bytes == 4 ? add<4> : add<8>)(sums, gpu_in(plan), workspace->device,
                                            static_cast<cudaStream_t>(context->stream));
    return nd_cuda_check(static_cast<const nd_services *>(services), error, "adding at indices");
}

} // namespace

const nd_primitive_row nd_cuda_scatter_add = {ND_PRIMITIVE_SCATTER_ADD, supports, run};
