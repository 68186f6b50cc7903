#include "cuda_primitives.h"

#include "primitives/sort_lines.h"
#include "routines/launch.cuh"
extern "C" {
#include "vendor.h"
}

namespace {

constexpr int threads = 256;
constexpr int64_t max_blocks = 1 << 20;

__global__ void search_each(const __grid_constant__ nd_search search) {
    for (int64_t at = int64_t{blockIdx.x} * threads + threadIdx.x; at < search.count;
         at += int64_t{gridDim.x} * threads)
        nd_search_one(&search, at);
}

nd_status supports(void *, int, const nd_call *call, nd_plan *) {
    nd_search search;
    return nd_search_describe(call, &search) ? ND_OK : ND_DECLINED;
}

nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *,
              const nd_workspace *) {
    nd_search search;
    if (!nd_search_describe(call, &search)) return ND_DECLINED;
    int64_t blocks = (search.count - 1) / threads + 1;
    cudaError_t error = nd::launch(search_each, static_cast<cudaStream_t>(context->stream),
                                   static_cast<unsigned>(blocks < max_blocks ? blocks : max_blocks),
                                   threads, search);
    return nd_cuda_check(static_cast<const nd_services *>(services), error, "searching");
}

} // namespace

const nd_primitive_row nd_cuda_search = {ND_PRIMITIVE_SEARCH, supports, run};
