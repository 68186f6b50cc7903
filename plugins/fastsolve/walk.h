/* A routine of several steps is written once, and walked through to measure its workspace, to
 * prepare its kernels, to plan its calls of BLAS, and to run. */
#ifndef ND_FASTSOLVE_WALK_H
#define ND_FASTSOLVE_WALK_H

#include "provider.h"
#include "route.h"
#include "routines/routine_table.h"
#include "tuning/blocked.h"
#include "views.h"

typedef struct nd_walk {
    const nd_call *call; /* of one chunk */
    int device;
    const nd_launcher *limits;   /* the launcher, at every stage */
    nd_launcher *launcher;       /* only while preparing and running */
    nd_preparation *preparation; /* only while preparing */
    nd_context *planner;         /* only while planning */
    nd_context *context;         /* NULL until run, as is the workspace */
    nd_workspace workspace;      /* which starts with the room for BLAS */
    nd_plan blas_needs;
    size_t used_bytes, host_bytes; /* a walk that needs host bytes waits for the device */
    bool calls_blas;
} nd_walk;

typedef nd_status nd_walk_steps(nd_walk *walk);

static inline const nd_device_info *nd_walk_device(const nd_walk *walk) {
    return &walk->limits->devices[walk->device].info;
}

static inline int64_t nd_walk_size(const nd_walk *walk, const nd_blocked_size *size) {
    return nd_blocked_size_for(walk->limits, walk->call, size);
}

/* Until it runs, a walk learns nothing from further launches of one kernel, and the device is idle
 * meanwhile. */
static inline bool nd_walk_skips_repeats(const nd_walk *walk) { return !walk->context; }

void *nd_walk_take_bytes(nd_walk *walk, size_t bytes);

/* So many packed matrices in the workspace. */
nd_operand nd_walk_take_for(nd_walk *walk, int64_t count, nd_dtype dtype, int64_t rows,
                            int64_t columns);

static inline nd_operand nd_walk_take(nd_walk *walk, nd_dtype dtype, int64_t rows,
                                      int64_t columns) {
    return nd_walk_take_for(walk, walk->call->batch, dtype, rows, columns);
}

/* One matrix whose columns are aligned, as BLAS likes them. */
nd_operand nd_walk_take_aligned(nd_walk *walk, nd_dtype dtype, int64_t rows, int64_t columns);

/* Declines if the kernel is missing. */
nd_status nd_walk_submit(const nd_walk *walk, const nd_kernel_launch *launch);

/* The same, with the chunk as the kernel's batch, and the dtype of the call. */
nd_status nd_walk_launch(const nd_walk *walk, nd_kernel_launch *launch);

/* One call of the chosen BLAS on single matrices, at full precision. The operands' modes are set
 * here. */
nd_status nd_walk_blas(nd_walk *walk, nd_call call);

/* c = alpha a b + beta c, with the flags of ND_BLAS_GEMM, and errors that are small beside |a||b|.
 */
nd_status nd_walk_multiply(nd_walk *walk, nd_operand c, double alpha, nd_operand a, nd_operand b,
                           double beta, uint32_t flags);

/* The same with another bound on the errors. */
nd_status nd_walk_multiply_to(nd_walk *walk, nd_accuracy accuracy, nd_operand c, double alpha,
                              nd_operand a, nd_operand b, double beta, uint32_t flags);

/* For a route's supports. It keeps the steps in the notes from ND_NOTE_WALK on, so that the other
 * three can be the route's remaining stages. */
enum { ND_NOTE_WALK = 3 };
nd_status nd_walk_measure(nd_walk_steps *steps, const nd_launcher *launcher, int device,
                          const nd_call *call, nd_plan *plan);
nd_status nd_walk_prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                          const nd_plan *plan);
nd_status nd_walk_plan(nd_context *context, const nd_call *call, nd_plan *plan);
nd_status nd_walk_run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                      const nd_plan *plan, const nd_workspace *workspace);

#endif
