#ifndef ND_CUDA_LAUNCH_CUH
#define ND_CUDA_LAUNCH_CUH

#include <cuda_runtime_api.h>

namespace nd {

template <typename T> struct exactly { using type = T; };

/* Dynamic shared memory. `most` is the same in every launch on a device, since threads share it. */
struct shared_bytes {
    size_t used, most;
};

/* Unlike <<<>>>, this returns the launch's own error rather than the thread's last. */
template <typename... Parameters>
cudaError_t launch_with(shared_bytes shared, void (*kernel)(Parameters...), cudaStream_t stream,
                        dim3 grid, dim3 block, typename exactly<Parameters>::type... arguments) {
    constexpr size_t granted_unasked = 48 << 10;
    const void *function = reinterpret_cast<const void *>(kernel);
    if (shared.used > granted_unasked)
        if (cudaError_t error =
                cudaFuncSetAttribute(function, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                     static_cast<int>(shared.most)))
            return error;
    void *addresses[] = {&arguments...};
    return cudaLaunchKernel(function, grid, block, addresses, shared.used, stream);
}

template <typename... Parameters>
cudaError_t launch(void (*kernel)(Parameters...), cudaStream_t stream, dim3 grid, dim3 block,
                   typename exactly<Parameters>::type... arguments) {
    return launch_with({}, kernel, stream, grid, block, arguments...);
}

} // namespace nd

#endif
