/* Which calls the kernels with a lane group for each matrix take, and how they are launched. */
#include "route.h"

#include <nd/plugin/solvers.h>
#include <string.h>

/* Past these, one lane group would do in turn what the vendor spreads over the device. */
enum { MOST_SOLVE_SIDES = 128, MOST_FIT_SIDES = 32, MOST_FIT_ROWS = 256 };

enum { NOTE_KERNEL, NOTE_VARIANT };

#define NO_KERNEL ND_KERNEL_IDS

static bool wants(const nd_call *call, int operand) {
    return call->operands[operand].dtype != ND_DTYPE_NONE;
}

/* The kernel does not resolve singular values far below the rounding errors of the largest. */
static nd_kernel_id choose_fit(const nd_call *call) {
    const nd_operand *a = &call->operands[ND_LSTSQ_A];
    int64_t sides = call->operands[ND_LSTSQ_B].columns;
    double least_rcond = a->dtype == ND_F32 || a->dtype == ND_C64 ? 0x1p-36 : 0x1p-96;
    if (a->rows > MOST_FIT_ROWS || sides > MOST_FIT_SIDES || !(call->alpha[0] >= least_rcond))
        return NO_KERNEL;
    return sides > 1 ? ND_KERNEL_FIT : ND_KERNEL_FIT_ONE;
}

static nd_kernel_id choose_solve(int64_t sides) {
    return sides > MOST_SOLVE_SIDES ? NO_KERNEL : sides > 1 ? ND_KERNEL_SOLVE : ND_KERNEL_SOLVE_ONE;
}

static nd_kernel_id choose_kernel(const nd_call *call) {
    if (call->flags != 0) return NO_KERNEL;
    switch (call->routine) {
    case ND_LAPACK_SOLVE: return choose_solve(call->operands[ND_SOLVE_B].columns);
    case ND_LAPACK_INV: return ND_KERNEL_SOLVE;
    case ND_LAPACK_DET: return ND_KERNEL_DETERMINANT;
    case ND_LAPACK_LU: return ND_KERNEL_LU;
    case ND_LAPACK_CHOLESKY: return ND_KERNEL_CHOLESKY;
    case ND_LAPACK_QR: return wants(call, ND_QR_Q) ? ND_KERNEL_QR : ND_KERNEL_QR_R;
    case ND_LAPACK_EIGH:
        return wants(call, ND_EIGH_VECTORS) ? ND_KERNEL_EIGH : ND_KERNEL_EIGENVALUES;
    case ND_LAPACK_SVD: return wants(call, ND_SVD_U) ? ND_KERNEL_SVD : ND_KERNEL_SINGULAR_VALUES;
    case ND_LAPACK_LSTSQ: return choose_fit(call);
    default: return NO_KERNEL;
    }
}

static nd_kernel_name planned_kernel(const nd_call *call, const nd_plan *plan) {
    return (nd_kernel_name){(nd_kernel_id)plan->notes[NOTE_KERNEL], call->operands[0].dtype,
                            (int)plan->notes[NOTE_VARIANT]};
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    const nd_operand *a = &call->operands[0];
    bool streams_rows = call->routine == ND_LAPACK_LSTSQ;
    int64_t order = streams_rows || a->columns > a->rows ? a->columns : a->rows;
    nd_kernel_name name = {choose_kernel(call), a->dtype, nd_padded_variant(order)};
    if (name.id == NO_KERNEL || !nd_launcher_has(launcher, device, name) ||
        !nd_launcher_can_address(call))
        return ND_DECLINED;
    plan->notes[NOTE_KERNEL] = name.id;
    plan->notes[NOTE_VARIANT] = (uint64_t)name.variant;
    plan->recordable = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    return nd_launcher_prepare(launcher, preparation->device, planned_kernel(call, plan));
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    (void)workspace;
    nd_kernel_launch launch = {
        .name = planned_kernel(call, plan), .batch = call->batch, .numbers = {call->alpha[0]}};
    memcpy(launch.operands, call->operands, sizeof launch.operands);
    if (call->routine == ND_LAPACK_INV) { /* which is a solve that has no B */
        launch.operands[ND_SOLVE_B] = (nd_operand){.dtype = ND_DTYPE_NONE};
        launch.operands[ND_SOLVE_X] = call->operands[ND_INV_X];
        launch.operands[ND_SOLVE_INFO] = call->operands[ND_INV_INFO];
    }
    nd_kernel_form form = nd_kernel_form_of(launch.name);
    launch.grid[0] = nd_blocks_for(call->batch, form.matrices);
    if (call->routine == ND_LAPACK_LSTSQ)
        launch.grid[1] = nd_blocks_for(call->operands[ND_LSTSQ_B].columns, form.columns);
    return nd_launcher_run(launcher, context, &launch);
}

const nd_route nd_small_route = {.supports = supports, .prepare = prepare, .run = run};
