#include "mock_driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

mock_driver mock;

static _Thread_local CUcontext current;
static _Thread_local CUstreamCaptureMode capture_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult mock_call(void) {
    if (capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED) mock.unrelaxed_calls++;
    return CUDA_SUCCESS;
}

static CUresult note(char letter) {
    if (letter == 'k' || letter == 'G') mock.is_busy = true;
    size_t length = strlen(mock.work);
    snprintf(mock.work + length, sizeof mock.work - length, "%c", letter);
    return mock_call();
}

static CUresult make_handle(void *handle) {
    static char objects[1 << 16];
    static atomic_size_t made;
    void *object = &objects[made++ % sizeof objects];
    memcpy(handle, (void *)&object, sizeof object);
    return mock_call();
}

static void *pointer_of(CUdeviceptr address) {
    void *pointer = NULL;
    memcpy((void *)&pointer, &address, sizeof pointer);
    return pointer;
}

CUresult cuInit(unsigned flags) { return mock.init_result; }

CUresult cuDriverGetVersion(int *version) { return *version = mock.version, CUDA_SUCCESS; }

CUresult cuDeviceGetCount(int *count) { return *count = mock.gpu_count, CUDA_SUCCESS; }

CUresult cuDeviceGet(CUdevice *device, int ordinal) { return *device = ordinal, CUDA_SUCCESS; }

CUresult cuDeviceGetName(char *name, int capacity, CUdevice device) {
    snprintf(name, (size_t)capacity, "mock %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    return *bytes = (size_t)1 << 32, CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
    const mock_gpu *gpu = &mock.gpus[device];
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = gpu->architecture / 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = gpu->architecture % 10; break;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_MODE: *value = (int)gpu->mode; break;
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: *value = 0; break;
    default: *value = 1024;
    }
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    mock_gpu *gpu = &mock.gpus[device];
    gpu->starts += gpu->references == 0;
    if (gpu->start_result != CUDA_SUCCESS) return gpu->start_result;
    gpu->references++;
    *context = (CUcontext)gpu;
    return mock_call();
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    mock.gpus[device].references--;
    return mock_call();
}

CUresult cuCtxGetCurrent(CUcontext *context) { return *context = current, CUDA_SUCCESS; }

CUresult cuCtxSetCurrent(CUcontext context) { return current = context, CUDA_SUCCESS; }

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) { return CUDA_ERROR_INVALID_CONTEXT; }

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    CUstreamCaptureMode previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *total) {
    *free_bytes = ((const mock_gpu *)current)->free_bytes;
    cuDeviceTotalMem(total, 0);
    return mock_call();
}

CUresult cuMemHostAlloc(void **data, size_t bytes, unsigned flags) {
    return posix_memalign(data, 256, bytes) == 0 ? mock_call() : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuMemFreeHost(void *data) { return free(data), mock_call(); }

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    void *data = NULL;
    CUresult result = cuMemHostAlloc(&data, bytes, 0);
    *address = (CUdeviceptr)data;
    return result;
}

CUresult cuMemFree(CUdeviceptr address) { return cuMemFreeHost(pointer_of(address)); }

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
    memcpy(pointer_of(target), pointer_of(source), bytes);
    return mock_call();
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) { return make_handle(stream); }

CUresult cuStreamQuery(CUstream stream) {
    mock.is_busy = false;
    return mock_call(), mock.wait_result;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) { return make_handle(event); }

CUresult cuEventQuery(CUevent event) { return cuStreamQuery(NULL); }

CUresult cuEventSynchronize(CUevent event) { return cuStreamQuery(NULL); }

CUresult cuModuleLoadData(CUmodule *module, const void *image) { return make_handle(module); }

CUresult cuModuleUnload(CUmodule module) {
    mock.unloads++;
    mock.unloads_while_busy += mock.is_busy;
    return mock_call();
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    return make_handle(function);
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra) {
    mock.blocks = grid_x;
    return note('k');
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) { return note('C'); }

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) { return make_handle(graph); }

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *before,
                              size_t before_count, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    make_handle(node);
    return note(before_count == 1 && *before ? 'n' : 'r');
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
                                     unsigned long long flags) {
    return make_handle(executable);
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) { return note('G'); }

/* Under names of their own, since the headers of CUDA 12.0 lack them and later ones differ. */
CUresult get_resource(void) __asm__("cuDeviceGetDevResource");
CUresult describe_resources(void) __asm__("cuDevResourceGenerateDesc");
CUresult create_green_context(void **green) __asm__("cuGreenCtxCreate");
CUresult create_green_stream(void **stream) __asm__("cuGreenCtxStreamCreate");
CUresult get_green_context(void *stream, void **green) __asm__("cuStreamGetGreenCtx");

static char green_handle;

CUresult get_resource(void) { return mock_call(); }
CUresult describe_resources(void) { return mock_call(); }

CUresult create_green_context(void **green) {
    *green = &green_handle;
    return mock.has_green_contexts ? mock_call() : CUDA_ERROR_NOT_SUPPORTED;
}

CUresult create_green_stream(void **stream) { return create_green_context(stream); }

CUresult get_green_context(void *stream, void **green) {
    *green = stream == &green_handle ? stream : NULL;
    return mock_call();
}
