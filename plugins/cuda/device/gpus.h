/* The state of the device provider, and the slots that its files share. */
#ifndef ND_CUDA_GPUS_H
#define ND_CUDA_GPUS_H

#include "device_list.h"
#include "driver.h"
#include "provider.h"

#include <nd/plugin/device.h>
#include <pthread.h>
#include <stdatomic.h>

enum { ND_MAX_GPUS = 64 };

typedef struct nd_gpu {
    int ordinal;
    CUdevice handle;
    size_t total_bytes, page_bytes;
    uint64_t reached_by;        /* a bit for each other device that can address this one's memory */
    _Atomic(CUcontext) context; /* the primary one; NULL until the device is first used */
} nd_gpu;

typedef struct nd_gpus {
    const nd_services *services;
    pthread_mutex_t start_lock;
    struct nd_kernel_cache *kernels;
    int count;
    nd_gpu devices[ND_MAX_GPUS];
    nd_rank_choice rank_choice;
} nd_gpus;

/* survey.c. Fills in the devices, and starts the first. */
nd_status nd_gpus_survey(nd_gpus *gpus);

/* Retains the GPU's primary context for the question alone. */
CUresult nd_gpu_free_bytes(const nd_gpu *gpu, size_t *free_bytes);

/* current.c. Between these, which nest, no call of this thread is refused because of a capture in
 * another thread, nor breaks that capture. */
CUresult nd_gpu_relax_capture(void);
void nd_gpu_restore_capture(void);

/* Each makes a context current, and relaxes the capture mode, until nd_gpu_leave on the same
 * thread. ND_HOST stands for any device. */
nd_status nd_gpu_context(nd_gpus *gpus, int device, CUcontext *context);
nd_status nd_gpu_switch(nd_gpus *gpus, CUcontext context, void **previous);
nd_status nd_gpu_enter(void *state, int device, void **previous);
nd_status nd_gpu_enter_stream(nd_gpus *gpus, void *stream, void **previous);
void nd_gpu_leave(void *state, void *previous);

/* Leaves, and checks the result of the call that was made inside. */
nd_status nd_gpu_finish(nd_gpus *gpus, void *previous, CUresult result, const char *what);

/* For slots that free something: false if it must be left to the process's end. They ignore the
 * driver's result, because freeing fails only on a lost device, which every later call reports. */
bool nd_gpu_enter_to_free(nd_gpus *gpus, int device, void **previous);

/* streams.c */
nd_status nd_gpu_stream_create(void *state, int device, void **stream);
void nd_gpu_stream_destroy(void *state, void *stream);
nd_status nd_gpu_stream_query(void *state, void *stream, bool *idle);
nd_status nd_gpu_stream_is_captured(void *state, int device, void *stream, bool *captured);
nd_status nd_gpu_stream_wait(void *state, void *stream, void *event);
nd_status nd_gpu_event_create(void *state, int device, void **event);
void nd_gpu_event_destroy(void *state, void *event);
nd_status nd_gpu_event_record(void *state, void *event, void *stream);
nd_status nd_gpu_event_query(void *state, void *event, bool *done);
nd_status nd_gpu_event_wait(void *state, void *event);
nd_status nd_gpu_timer_create(void *state, int device, void **event);
nd_status nd_gpu_timer_elapsed(void *state, int device, void *from, void *to, int64_t *nanoseconds);

/* green_streams.c */
nd_status nd_gpu_capture_stream_create(void *state, int device, void **stream);
bool nd_gpu_is_green(const nd_gpus *gpus, void *stream);

/* graphs.c */
nd_status nd_gpu_capture_begin(void *state, void *stream);
nd_status nd_gpu_build_begin(void *state, void *stream);
nd_status nd_gpu_launch(void *state, void *stream, const nd_launch_call *launch);
nd_status nd_gpu_capture_end(void *state, void *stream, void **graph);
nd_status nd_gpu_graph_launch(void *state, void *graph, void *stream);
void nd_gpu_graph_destroy(void *state, void *graph);

/* memory.c */
nd_status nd_gpu_choose_page_bytes(const nd_services *services, nd_gpu *gpu);
nd_status nd_gpu_allocate(void *state, int device, size_t bytes, void **data);
void nd_gpu_free(void *state, int device, void *data, size_t bytes);
nd_status nd_gpu_range_reserve(void *state, int device, size_t bytes, void **range);
void nd_gpu_range_release(void *state, int device, void *range, size_t bytes);
nd_status nd_gpu_pages_map(void *state, int device, void *first, size_t bytes);
void nd_gpu_pages_unmap(void *state, int device, void *first, size_t bytes);
nd_status nd_gpu_copy(void *state, void *stream, const nd_copy_call *copy);

#endif
