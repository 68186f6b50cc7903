/* A block of threads for each scratch slot, which runs one chain at a time. Blocks never wait for
 * one another. */
#include "aggregate.h"

#include "jobs/jobs.h"

namespace {

constexpr unsigned axpy_threads = 128, gemm_threads = 256;

template <nd_dtype Dtype>
__global__ void __launch_bounds__(gemm_threads) run_chains(const nd_aggregate_call call) {
    for (uint32_t chain = blockIdx.x; chain < call.chain_count; chain += gridDim.x) {
        if constexpr (Dtype == ND_F16) nd_run_chain_f16(&call, chain, blockIdx.x);
        if constexpr (Dtype == ND_F32) nd_run_chain_f32(&call, chain, blockIdx.x);
        if constexpr (Dtype == ND_F64) nd_run_chain_f64(&call, chain, blockIdx.x);
    }
}

} // namespace

cudaError_t nd_launch_aggregate(cudaStream_t stream, const nd_aggregate_call *call) {
    void (*kernel)(nd_aggregate_call) = call->dtype == ND_F16   ? run_chains<ND_F16>
                                        : call->dtype == ND_F32 ? run_chains<ND_F32>
                                                                : run_chains<ND_F64>;
    unsigned threads = call->kind == ND_PACKED_AXPY   ? axpy_threads
                       : call->kind == ND_PACKED_GEMM ? gemm_threads
                                                      : unsigned{ND_SUM_PARTS};
    void *arguments[] = {const_cast<nd_aggregate_call *>(call)};
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernel), call->seat_count, threads,
                            arguments, 0, stream);
}
