/* Switches the thread's context and puts the caller's back. This is done through the driver because
 * going back with cudaSetDevice would start a context on a device that nobody uses. */
#include "gpus.h"

/* While any thread captures in global mode, as PyTorch does, CUDA refuses allocations, waits and
 * library set-up on every other thread that is not relaxed, and breaks the capture too. */
static _Thread_local struct {
    int depth;
    CUstreamCaptureMode callers_mode;
} relaxed;

CUresult nd_gpu_relax_capture(void) {
    if (relaxed.depth++ > 0) return CUDA_SUCCESS;
    relaxed.callers_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    CUresult result = nd_cu.cuThreadExchangeStreamCaptureMode(&relaxed.callers_mode);
    if (result != CUDA_SUCCESS) relaxed.depth = 0;
    return result;
}

/* The exchange fails only for a mode that CUDA did not give. */
void nd_gpu_restore_capture(void) {
    if (--relaxed.depth == 0 && nd_cuda_driver_usable())
        (void)nd_cu.cuThreadExchangeStreamCaptureMode(&relaxed.callers_mode);
}

static nd_status relax(const nd_gpus *gpus) {
    return nd_cu_check(gpus->services, nd_gpu_relax_capture(), "cuThreadExchangeStreamCaptureMode");
}

static CUcontext started_context(nd_gpus *gpus, int device) {
    return atomic_load_explicit(&gpus->devices[device].context, memory_order_acquire);
}

/* A refusal only means that access is on already, or that copies pass through the host. */
static void open_to_peer(nd_gpus *gpus, CUcontext owner, CUcontext peer) {
    void *previous = NULL;
    if (nd_gpu_switch(gpus, peer, &previous) != ND_OK) return;
    (void)nd_cu.cuCtxEnablePeerAccess(owner, 0);
    nd_gpu_leave(gpus, previous);
}

/* Like the CUDA runtime's, the context is kept until the process ends: it takes long to start, and
 * the host may have come to rely on it. */
static nd_status start_device(nd_gpus *gpus, int device) {
    nd_gpu *gpu = &gpus->devices[device];
    CUcontext context = NULL;
    ND_TRY(nd_cu_check(gpus->services, nd_cu.cuDevicePrimaryCtxRetain(&context, gpu->handle),
                       "cuDevicePrimaryCtxRetain"));
    for (int other = 0; other < gpus->count; other++) {
        CUcontext theirs = started_context(gpus, other);
        if (theirs && gpu->reached_by >> other & 1) open_to_peer(gpus, context, theirs);
        if (theirs && gpus->devices[other].reached_by >> device & 1)
            open_to_peer(gpus, theirs, context);
    }
    atomic_store_explicit(&gpu->context, context, memory_order_release);
    return ND_OK;
}

static int any_device(nd_gpus *gpus) {
    for (int device = 0; device < gpus->count; device++)
        if (started_context(gpus, device)) return device;
    return 0;
}

nd_status nd_gpu_context(nd_gpus *gpus, int device, CUcontext *context) {
    ND_TRY(nd_cuda_driver_require(gpus->services));
    if (device == ND_HOST) device = any_device(gpus);
    *context = started_context(gpus, device);
    if (*context) return ND_OK;
    ND_TRY(relax(gpus));
    pthread_mutex_lock(&gpus->start_lock);
    nd_status status = started_context(gpus, device) ? ND_OK : start_device(gpus, device);
    pthread_mutex_unlock(&gpus->start_lock);
    nd_gpu_restore_capture();
    *context = started_context(gpus, device);
    return status;
}

/* `previous` is the state itself when there is nothing to put back. */
nd_status nd_gpu_switch(nd_gpus *gpus, CUcontext context, void **previous) {
    CUcontext current = NULL;
    ND_TRY(nd_cu_check(gpus->services, nd_cu.cuCtxGetCurrent(&current), "cuCtxGetCurrent"));
    *previous = current == context ? (void *)gpus : current;
    ND_TRY(relax(gpus));
    CUresult result = current == context ? CUDA_SUCCESS : nd_cu.cuCtxSetCurrent(context);
    if (result != CUDA_SUCCESS) nd_gpu_restore_capture();
    return nd_cu_check(gpus->services, result, "cuCtxSetCurrent");
}

nd_status nd_gpu_enter(void *state, int device, void **previous) {
    CUcontext context = NULL;
    ND_TRY(nd_gpu_context(state, device, &context));
    return nd_gpu_switch(state, context, previous);
}

/* The default stream has no context of its own when the thread has none. */
nd_status nd_gpu_enter_stream(nd_gpus *gpus, void *stream, void **previous) {
    CUcontext context = NULL;
    if (gpus->count > 1 && nd_cuda_driver_usable() &&
        nd_cu.cuStreamGetCtx(stream, &context) == CUDA_SUCCESS)
        return nd_gpu_switch(gpus, context, previous);
    return nd_gpu_enter(gpus, ND_HOST, previous);
}

/* This fails only if the caller's context is gone, and the caller's next CUDA call says so. */
void nd_gpu_leave(void *state, void *previous) {
    if (previous != state && nd_cuda_driver_usable()) (void)nd_cu.cuCtxSetCurrent(previous);
    nd_gpu_restore_capture();
}

nd_status nd_gpu_finish(nd_gpus *gpus, void *previous, CUresult result, const char *what) {
    nd_status status = nd_cu_check(gpus->services, result, what);
    nd_gpu_leave(gpus, previous);
    return status;
}

bool nd_gpu_enter_to_free(nd_gpus *gpus, int device, void **previous) {
    return nd_cuda_driver_usable() && nd_gpu_enter(gpus, device, previous) == ND_OK;
}
