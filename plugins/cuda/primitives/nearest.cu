/* Runs each pass of the search for nearest points as a kernel, with a thread for each step. */
#include "cuda_primitives.h"

#include "primitives/nearest.h"
#include "routines/launch.cuh"
extern "C" {
#include "vendor.h"
}

#include <algorithm>

namespace {

constexpr int threads = 128;
constexpr int64_t wanted_steps = 1 << 17, max_blocks = 1 << 24;

/* The search has a kernel of its own, so that the other passes cost it no registers. */
template <bool single, bool searches>
__global__ void __launch_bounds__(threads, single ? 6 : 3)
    run_steps(const __grid_constant__ nd_nearest_search search, nd_nearest_pass given) {
    nd_nearest_pass pass = searches ? ND_SEARCH_PARTS : given;
    if (!searches && pass == ND_SEARCH_PARTS) return;
    for (int64_t step = int64_t{blockIdx.x} * threads + threadIdx.x; step < search.steps[pass];
         step += int64_t{gridDim.x} * threads) {
        if (single)
            nd_nearest_step_f32(&search, pass, step);
        else
            nd_nearest_step_f64(&search, pass, step);
    }
}

template <bool single>
cudaError_t run_passes(const nd_nearest_search &search, cudaStream_t stream) {
    cudaError_t error = cudaSuccess;
    for (int pass = 0; pass < ND_NEAREST_PASSES && error == cudaSuccess; pass++) {
        int64_t blocks = std::min((search.steps[pass] - 1) / threads + 1, max_blocks);
        auto kernel = pass == ND_SEARCH_PARTS ? run_steps<single, true> : run_steps<single, false>;
        error = nd::launch(kernel, stream, static_cast<unsigned>(blocks), threads, search,
                           static_cast<nd_nearest_pass>(pass));
    }
    return error;
}

nd_status supports(void *, int, const nd_call *call, nd_plan *plan) {
    nd_nearest_search search;
    if (!nd_nearest_describe(call, wanted_steps, nullptr, &search)) return ND_DECLINED;
    plan->workspace_bytes = search.workspace_bytes;
    return ND_OK;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *,
              const nd_workspace *workspace) {
    nd_nearest_search search;
    if (!nd_nearest_describe(call, wanted_steps, workspace->device, &search)) return ND_DECLINED;
    auto run_all = search.distances.dtype == ND_F32 ? run_passes<true> : run_passes<false>;
    return nd_cuda_check(static_cast<const nd_services *>(services),
                         run_all(search, static_cast<cudaStream_t>(context->stream)),
                         "searching for the nearest points");
}

} // namespace

const nd_primitive_row nd_cuda_nearest = {ND_PRIMITIVE_NEAREST, supports, run};
