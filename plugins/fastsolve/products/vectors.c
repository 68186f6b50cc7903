/* Level 1 of BLAS for a batch of vectors, in one launch. */
#include "blas_launch.h"
#include "route.h"

#include <stdlib.h>

enum { TERMS_PER_CALL = 1 << 14, MOST_LENGTH = 1 << 22, LANES_TO_FILL = 1 << 17 };

_Static_assert(ND_BLAS_ROT - ND_BLAS_DOT == ND_VECTOR_ROT, "the operations are in the same order");

static bool reduces(const nd_call *call) { return call->routine < ND_BLAS_AXPY; }

static nd_kernel_name kernel_for(const nd_call *call) {
    return (nd_kernel_name){reduces(call) ? ND_KERNEL_REDUCE_VECTORS : ND_KERNEL_UPDATE_VECTORS,
                            call->operands[ND_BLAS_A].dtype, 0};
}

/* The vendor would take a call for each vector, and spread that over the device. Here a reduction
 * has at most a block for each. */
static bool beats_a_loop(const nd_call *call) {
    int64_t length = call->operands[ND_BLAS_A].rows * call->operands[ND_BLAS_A].columns;
    return call->batch > 1 && length <= MOST_LENGTH &&
           (!reduces(call) || length / TERMS_PER_CALL < call->batch);
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    uint32_t known_flags = call->routine == ND_BLAS_DOT ? ND_BLAS_CONJUGATE_A : 0;
    if (call->routine < ND_BLAS_DOT || call->routine > ND_BLAS_ROT || call->flags & ~known_flags ||
        !beats_a_loop(call) || !nd_launcher_has(launcher, device, kernel_for(call)) ||
        !nd_launcher_can_address(call))
        return ND_DECLINED;
    plan->recordable = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    (void)plan;
    return nd_launcher_prepare(launcher, preparation->device, kernel_for(call));
}

/* Where the vectors are interleaved, neighbouring lanes are better off with different ones, if
 * there are enough of them. */
static int lanes_for(const nd_operand *a, int64_t batch) {
    bool interleaved = a->batch_stride != 0 && llabs(a->batch_stride) < llabs(a->row_stride);
    int lanes = 1;
    while (lanes < ND_VECTOR_THREADS && lanes * (int64_t)ND_VECTOR_UNROLL < a->rows &&
           (lanes * batch < LANES_TO_FILL || (!interleaved && lanes < 32)))
        lanes *= 2;
    return lanes;
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    (void)plan, (void)workspace;
    nd_kernel_launch launch = nd_blas_launch(kernel_for(call), call);
    nd_operand *a = &launch.operands[ND_BLAS_A];
    if (call->routine == ND_BLAS_DOT) *a = nd_view_transposed(*a);
    launch.integers[ND_VECTOR_OPERATION] = (int)call->routine - ND_BLAS_DOT;
    if (reduces(call)) {
        int lanes = launch.integers[ND_VECTOR_LANES] = lanes_for(a, call->batch);
        launch.grid[0] = nd_blocks_for(call->batch, ND_VECTOR_THREADS / lanes);
    } else {
        launch.grid[0] =
            nd_blocks_for(call->batch * a->rows, (int64_t)ND_VECTOR_THREADS * ND_VECTOR_UNROLL);
    }
    return nd_launcher_run(launcher, context, &launch);
}

const nd_route nd_vector_route = {.supports = supports, .prepare = prepare, .run = run};
