/* The exponentials of a batch of small matrices, in one launch. */
#include "route.h"

#include <nd/plugin/solvers.h>

static nd_kernel_name kernel_for(const nd_call *call) {
    return (nd_kernel_name){ND_KERNEL_EXPONENTIAL, call->operands[ND_EXPM_A].dtype, 0};
}

/* A thread has two rows and two columns. */
static int64_t matrices_in_block(const nd_call *call) {
    int64_t side = (call->operands[ND_EXPM_A].rows + 1) / 2;
    return nd_kernel_form_of(kernel_for(call)).threads / (side * side);
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (call->routine != ND_LAPACK_EXPM || call->flags != 0 ||
        !nd_launcher_has(launcher, device, kernel_for(call)) || !nd_launcher_can_address(call) ||
        matrices_in_block(call) == 0)
        return ND_DECLINED;
    plan->recordable = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    (void)plan;
    return nd_launcher_prepare(launcher, preparation->device, kernel_for(call));
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    (void)plan, (void)workspace;
    nd_kernel_launch launch = {.name = kernel_for(call),
                               .grid = {nd_blocks_for(call->batch, matrices_in_block(call))},
                               .batch = call->batch,
                               .operands = {call->operands[ND_EXPM_A], call->operands[ND_EXPM_X]}};
    return nd_launcher_run(launcher, context, &launch);
}

const nd_route nd_exponential_route = {.supports = supports, .prepare = prepare, .run = run};
