/* The queue: a bounded, ordered log of element-wise work that runs, fused, when it is needed. Any
 * thread can resolve it. Its lock is never held while compiling, running or waiting. Call these
 * with no task in progress. */
#ifndef ND_QUEUE_QUEUE_H
#define ND_QUEUE_QUEUE_H

#include "failure.h"
#include "handle.h"
#include "recorder.h"

/* An argument of a step: a view, or with no shape a scalar. */
typedef struct nd_source {
    nd_view view;     /* for ND_OP_INDEX the buffer is NULL, and only the strides count */
    nd_dtype dtype;   /* of the scalar or the view's elements */
    nd_dtype cast_to; /* what the op takes it as */
    nd_element scalar;
} nd_source;

/* One op over sources that broadcast to the result. ND_OP_CAST passes its one source on. The first
 * source of ND_OP_GATHER may reach anywhere in its buffer, by the offsets that the second gives. */
typedef struct nd_step {
    const char *name; /* static */
    nd_op op;
    nd_dtype dtype; /* of the op's result, which is then cast to the output's */
    int source_count;
    nd_source sources[3];
} nd_step;

static inline nd_source nd_view_source(const nd_view *view, nd_dtype cast_to) {
    return (nd_source){.view = *view, .dtype = view->shape->dtype, .cast_to = cast_to};
}

nd_status nd_queue_create(nd_runtime *rt);
void nd_queue_destroy(nd_runtime *rt);

/* Forgets all pending work, at close. */
void nd_queue_clear(nd_runtime *rt);

/* A new array of a dense shape that the step defines; NULL on failure. */
nd_array *nd_queue_define(nd_runtime *rt, const nd_step *step, const nd_shape *shape, int device);

/* Logs a write. A source that overlaps `target` must be the very same view. */
nd_status nd_queue_assign(const nd_view *target, const nd_step *step);

/* A reduction, scan or scatter, which runs at once with its pending inputs fused in. */
typedef struct nd_pass {
    nd_kernel_kind kind;
    nd_reduction reduction;
    const nd_shape *space; /* the extents to run over; not empty */
    uint32_t axes;         /* a mask of those that are reduced or scanned */
    nd_view output;        /* broadcasts to `space`; a scatter may reach anywhere in its buffer */
    const char *name;
    nd_source value;
    nd_source offsets; /* of a scatter */
    nd_sum_form sum;   /* all 0 unless the kernels provider takes such forms */
} nd_pass;

nd_status nd_queue_run_pass(const nd_pass *pass);

/* Whether a result of `size` elements is large, and far larger than an input of `input_size`. */
bool nd_queue_inflates(const nd_runtime *rt, int64_t input_size, double size);

/* Whether a reduction of the view would run in tiles. Each has all the points along its axes. */
bool nd_queue_needs_tiles(const nd_view *view);

nd_status nd_queue_resolve_pending(nd_buffer *buffer, nd_access_mode mode);

/* Submits the pending writers of a buffer, and for a mode that writes its pending readers too. */
static inline nd_status nd_queue_resolve(nd_buffer *buffer, nd_access_mode mode) {
    bool pending =
        buffer->queued.writers > 0 || ((mode & ND_ACCESS_WRITE) && buffer->queued.readers > 0);
    return pending ? nd_queue_resolve_pending(buffer, mode) : ND_OK;
}

/* Call it before taking memory. Runs the steps that keep released arrays alive, if those come to
 * more than an eighth of the memory limit. */
nd_status nd_queue_free_orphans(nd_runtime *rt);

/* Around a bracket that holds a context, from before its lease. The first may block briefly. */
void nd_queue_open_bracket(nd_runtime *rt);
void nd_queue_close_bracket(nd_runtime *rt);

/* Submits every pending assignment. One that runs out of memory is dropped and reported. */
nd_status nd_queue_flush(nd_runtime *rt);

/* With `run`, submits the steps logged under the recorder. Any that are left no longer know it. */
nd_status nd_queue_end_recording(nd_runtime *rt, const nd_recorder *recorder, bool run);

/* With `[kernels] check_finite`, gives the view a late failure in `name`'s name if it holds a NaN
 * or an infinity. Steps and passes do this themselves; call it on what a task wrote. */
nd_status nd_queue_check_finite(const char *name, const nd_view *view);

/* Around this thread's part of an operation of many steps, which then checks its own results. */
void nd_queue_pause_finite_checks(void);
void nd_queue_resume_finite_checks(void);

/* Resolves each of the task's uses, then runs it, and records it if this thread is recording. */
nd_status nd_queue_run_task(nd_runtime *rt, nd_task *task);

/* nd_failures_watch for arrays, which may be pending. `codes` is a whole contiguous i32 array, with
 * rank 0 unless there is a batch; the caller still releases its handle. */
nd_status nd_queue_watch(nd_array *const *results, size_t count, const nd_array *codes,
                         const nd_check_kind *kind);

#endif
