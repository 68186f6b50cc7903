/* Which calls the kernels with a lane group for each matrix take, and how they are launched. */
#include "route.h"
#include "views.h"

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

static int64_t sides_of(const nd_call *call) {
    switch (call->routine) {
    case ND_LAPACK_SOLVE: return call->operands[ND_SOLVE_B].columns;
    case ND_LAPACK_GETRS: return call->operands[ND_GETRS_B].columns;
    case ND_LAPACK_POTRS: return call->operands[ND_POTRS_B].columns;
    case ND_LAPACK_LSTSQ: return call->operands[ND_LSTSQ_B].columns;
    default: return 1;
    }
}

static uint32_t known_flags(uint32_t routine) {
    if (routine == ND_LAPACK_GETRS) return ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT;
    return routine == ND_LAPACK_POTRF || routine == ND_LAPACK_POTRS ? ND_LAPACK_UPPER : 0;
}

static nd_kernel_id choose_kernel(const nd_call *call) {
    int64_t sides = sides_of(call);
    if (call->flags & ~known_flags(call->routine) || sides > MOST_SOLVE_SIDES) return NO_KERNEL;
    switch (call->routine) {
    case ND_LAPACK_SOLVE: return sides > 1 ? ND_KERNEL_SOLVE : ND_KERNEL_SOLVE_ONE;
    case ND_LAPACK_GETRS:
    case ND_LAPACK_POTRS: return ND_KERNEL_SOLVE_FACTORED;
    case ND_LAPACK_INV: return ND_KERNEL_SOLVE;
    case ND_LAPACK_DET: return ND_KERNEL_DETERMINANT;
    case ND_LAPACK_GETRF:
    case ND_LAPACK_LU: return ND_KERNEL_LU;
    case ND_LAPACK_POTRF:
    case ND_LAPACK_CHOLESKY: return ND_KERNEL_CHOLESKY;
    case ND_LAPACK_QR: return wants(call, ND_QR_Q) ? ND_KERNEL_QR : ND_KERNEL_QR_R;
    case ND_LAPACK_EIGH:
        return wants(call, ND_EIGH_VECTORS) ? ND_KERNEL_EIGH : ND_KERNEL_EIGENVALUES;
    case ND_LAPACK_EIG: return ND_KERNEL_EIG;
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
    if (name.id == ND_KERNEL_EIG) name.variant = nd_eig_variant(order);
    if (name.id == NO_KERNEL || !nd_launcher_has(launcher, device, name) ||
        !nd_launcher_can_address(call) || nd_is_lowered_spectral_call(launcher, call))
        return ND_DECLINED;
    plan->notes[NOTE_KERNEL] = name.id;
    plan->notes[NOTE_VARIANT] = (uint64_t)name.variant;
    plan->recordable = plan->fixes_signs = true;
    plan->writes_nan = call->routine >= ND_LAPACK_FIRST_WHOLE;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    return nd_launcher_prepare(launcher, preparation->device, planned_kernel(call, plan));
}

static nd_operand transposed_if(bool condition, nd_operand x) {
    return condition ? nd_view_transposed(x) : x;
}

/* The kernels take their operands in the order of the whole operations. */
static void arrange_arguments(const nd_call *call, nd_kernel_launch *launch) {
    const nd_operand *given = call->operands;
    nd_operand *operands = launch->operands;
    bool upper = call->flags & ND_LAPACK_UPPER;
    memcpy(operands, given, sizeof launch->operands);
    switch (call->routine) {
    case ND_LAPACK_INV:
        operands[ND_SOLVE_B] = ND_NO_OPERAND;
        operands[ND_SOLVE_X] = given[ND_INV_X];
        operands[ND_SOLVE_INFO] = given[ND_INV_INFO];
        break;
    case ND_LAPACK_LU: launch->integers[0] = ND_HAS(call, wants_nan) && call->wants_nan; break;
    case ND_LAPACK_GETRF:
        operands[ND_LU_FACTORS] = given[ND_GETRF_A];
        operands[ND_LU_PIVOTS] = given[ND_GETRF_PIVOTS];
        operands[ND_LU_INFO] = given[ND_GETRF_INFO];
        break;
    case ND_LAPACK_GETRS:
        operands[ND_GETRS_LU] = transposed_if(call->flags != 0, given[ND_GETRS_LU]);
        launch->integers[0] = call->flags != 0;
        launch->integers[1] = (call->flags & ND_LAPACK_ADJOINT) != 0;
        break;
    case ND_LAPACK_POTRF:
        operands[ND_CHOLESKY_A] = operands[ND_CHOLESKY_L] = transposed_if(upper, given[ND_POTRF_A]);
        operands[ND_CHOLESKY_INFO] = given[ND_POTRF_INFO];
        launch->integers[0] = true;
        break;
    case ND_LAPACK_POTRS:
        operands[ND_GETRS_LU] = transposed_if(upper, given[ND_POTRS_FACTOR]);
        operands[ND_GETRS_PIVOTS] = ND_NO_OPERAND;
        operands[ND_GETRS_B] = given[ND_POTRS_B];
        launch->integers[1] = upper;
        break;
    default: launch->numbers[0] = call->alpha[0];
    }
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    (void)workspace;
    nd_kernel_launch launch = {.name = planned_kernel(call, plan), .batch = call->batch};
    arrange_arguments(call, &launch);
    nd_kernel_form form = nd_kernel_form_of(launch.name);
    launch.grid[0] = nd_blocks_for(call->batch, form.matrices);
    launch.grid[1] = nd_blocks_for(sides_of(call), form.columns);
    return nd_launcher_run(launcher, context, &launch);
}

const nd_route nd_small_route = {.supports = supports, .prepare = prepare, .run = run};
