/* Streams and events are the driver's own handles. Any context will do to query an event. */
#include "gpus.h"

#include <math.h>

static nd_status finish_query(nd_gpus *gpus, void *previous, CUresult result, const char *what,
                              bool *done) {
    *done = result == CUDA_SUCCESS;
    return nd_gpu_finish(gpus, previous, result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result,
                         what);
}

nd_status nd_gpu_stream_create(void *state, int device, void **stream) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, device, &previous));
    CUstream made = NULL;
    CUresult result = nd_cu.cuStreamCreate(&made, CU_STREAM_NON_BLOCKING);
    *stream = made;
    return nd_gpu_finish(state, previous, result, "cuStreamCreate");
}

void nd_gpu_stream_destroy(void *state, void *stream) {
    void *previous = NULL;
    if (!nd_cuda_driver_usable() || nd_gpu_enter_stream(state, stream, &previous) != ND_OK) return;
    (void)nd_cu.cuStreamDestroy(stream);
    nd_gpu_leave(state, previous);
}

nd_status nd_gpu_stream_query(void *state, void *stream, bool *idle) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter_stream(state, stream, &previous));
    return finish_query(state, previous, nd_cu.cuStreamQuery(stream), "cuStreamQuery", idle);
}

/* For the default stream, the driver tells of a blocking stream's capture by an error. */
nd_status nd_gpu_stream_is_captured(void *state, int device, void *stream, bool *captured) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, device, &previous));
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = nd_cu.cuStreamIsCapturing(stream, &capture);
    bool is_implicit = result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *captured = is_implicit || capture != CU_STREAM_CAPTURE_STATUS_NONE;
    return nd_gpu_finish(state, previous, is_implicit ? CUDA_SUCCESS : result,
                         "cuStreamIsCapturing");
}

nd_status nd_gpu_stream_wait(void *state, void *stream, void *event) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter_stream(state, stream, &previous));
    return nd_gpu_finish(state, previous, nd_cu.cuStreamWaitEvent(stream, event, 0),
                         "cuStreamWaitEvent");
}

static nd_status create_event(void *state, int device, unsigned flags, void **event) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, device, &previous));
    CUevent made = NULL;
    CUresult result = nd_cu.cuEventCreate(&made, flags);
    *event = made;
    return nd_gpu_finish(state, previous, result, "cuEventCreate");
}

nd_status nd_gpu_event_create(void *state, int device, void **event) {
    return create_event(state, device, CU_EVENT_DISABLE_TIMING, event);
}

nd_status nd_gpu_timer_create(void *state, int device, void **event) {
    return create_event(state, device, CU_EVENT_DEFAULT, event);
}

/* Through the runtime, since newer headers name a driver function that older drivers lack. */
nd_status nd_gpu_timer_elapsed(void *state, int device, void *from, void *to,
                               int64_t *nanoseconds) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, device, &previous));
    float milliseconds = 0;
    cudaError_t error = cudaEventElapsedTime(&milliseconds, from, to);
    /* CUDA does not say what two events in reverse order give, so a zero may hide that. */
    bool reversed = error == cudaSuccess && milliseconds == 0;
    if (reversed) error = cudaEventElapsedTime(&milliseconds, to, from);
    *nanoseconds = llround(milliseconds * (reversed ? -1e6 : 1e6));
    return nd_gpu_finish(state, previous, (CUresult)error, "cudaEventElapsedTime");
}

void nd_gpu_event_destroy(void *state, void *event) {
    void *previous = NULL;
    if (!nd_gpu_enter_to_free(state, ND_HOST, &previous)) return;
    (void)nd_cu.cuEventDestroy(event);
    nd_gpu_leave(state, previous);
}

nd_status nd_gpu_event_record(void *state, void *event, void *stream) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter_stream(state, stream, &previous));
    return nd_gpu_finish(state, previous, nd_cu.cuEventRecord(event, stream), "cuEventRecord");
}

nd_status nd_gpu_event_query(void *state, void *event, bool *done) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, ND_HOST, &previous));
    return finish_query(state, previous, nd_cu.cuEventQuery(event), "cuEventQuery", done);
}

nd_status nd_gpu_event_wait(void *state, void *event) {
    void *previous = NULL;
    ND_TRY(nd_gpu_enter(state, ND_HOST, &previous));
    return nd_gpu_finish(state, previous, nd_cu.cuEventSynchronize(event), "cuEventSynchronize");
}
