/* The driver API, opened at run time so that the module loads on a machine without it. */
#ifndef ND_CUDA_DRIVER_H
#define ND_CUDA_DRIVER_H

#include "vendor.h"

#include <cuda.h>

/* clang-format off */
#define ND_CUDA_DRIVER_FUNCTIONS(X)                                                                \
    X(cuInit) X(cuDriverGetVersion)                                                                \
    X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)                  \
    X(cuDeviceTotalMem) X(cuDeviceCanAccessPeer)                                                   \
    X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease)                                       \
    X(cuCtxGetCurrent) X(cuCtxSetCurrent) X(cuCtxEnablePeerAccess) X(cuCtxGetId)                   \
    X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamQuery) X(cuStreamWaitEvent) X(cuStreamGetCtx)   \
    X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventQuery) X(cuEventSynchronize)      \
    X(cuMemGetInfo) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost)                  \
    X(cuMemGetAllocationGranularity) X(cuMemAddressReserve) X(cuMemAddressFree)                    \
    X(cuMemCreate) X(cuMemRelease) X(cuMemMap) X(cuMemUnmap) X(cuMemSetAccess)                     \
    X(cuMemcpyAsync) X(cuMemcpyPeerAsync)                                                          \
    X(cuThreadExchangeStreamCaptureMode) X(cuGraphCreate) X(cuGraphAddKernelNode)                  \
    X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags)                   \
    X(cuGraphDestroy) X(cuGraphLaunch) X(cuGraphExecDestroy)                                       \
    X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuLaunchKernel)               \
    X(cuFuncSetAttribute) X(cuFuncGetAttribute) X(cuStreamIsCapturing)                             \
    X(cuLaunchKernelEx) X(cuGraphKernelNodeSetAttribute)
/* clang-format on */

typedef struct nd_cuda_driver {
    ND_CUDA_DRIVER_FUNCTIONS(ND_CUDA_POINTER)
} nd_cuda_driver;

/* Filled once nd_cuda_driver_start has succeeded. */
extern nd_cuda_driver nd_cu;

/* Thread-safe, and makes no context. Fails with ND_ERROR_NO_DEVICE where there is no driver or no
 * GPU, and with ND_ERROR_DEVICE where there is one that cannot be used. */
nd_status nd_cuda_driver_start(const nd_services *services);

/* False in a forked child and once exit has begun, when no CUDA call is safe. */
bool nd_cuda_driver_usable(void);

/* The same, as an error. */
nd_status nd_cuda_driver_require(const nd_services *services);

/* The driver and the runtime number their errors alike. */
static inline nd_status nd_cu_check(const nd_services *services, CUresult result,
                                    const char *what) {
    return nd_cuda_check(services, (cudaError_t)result, what);
}

nd_status nd_cuda_attribute(const nd_services *services, int ordinal, CUdevice_attribute attribute,
                            int *value);

nd_status nd_cuda_capability(const nd_services *services, int ordinal, int *major, int *minor);

/* Loads compiled kernels on the current device. A failure leaves `module` as it was. */
nd_status nd_cuda_load(const nd_services *services, const void *image, CUmodule *module);

/* On any thread. Takes NULL too. */
void nd_cuda_unload(const nd_services *services, int device, CUmodule module);

#endif
