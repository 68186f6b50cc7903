#include "walk.h"

#include <nd/plugin/blas.h>

enum { NOTE_BLAS_BYTES = ND_NOTE_WALK, NOTE_LAUNCHER, NOTE_STEPS };

void *nd_walk_take_bytes(nd_walk *walk, size_t bytes) {
    char *base = walk->workspace.device, *data = base ? base + walk->used_bytes : NULL;
    walk->used_bytes += nd_block_bytes(bytes);
    return data;
}

nd_operand nd_walk_take_for(nd_walk *walk, int64_t count, nd_dtype dtype, int64_t rows,
                            int64_t columns) {
    nd_operand x = nd_view_packed(NULL, dtype, rows, columns);
    x.data = nd_walk_take_bytes(walk, nd_view_bytes(x, count));
    return x;
}

nd_operand nd_walk_take_aligned(nd_walk *walk, nd_dtype dtype, int64_t rows, int64_t columns) {
    enum { ROWS = 32 };
    int64_t pitch = (int64_t)nd_blocks_for(rows, ROWS) * ROWS;
    return nd_view_block(nd_walk_take_for(walk, 1, dtype, pitch, columns), 0, 0, rows, columns);
}

nd_status nd_walk_submit(const nd_walk *walk, const nd_kernel_launch *launch) {
    if (walk->context) return nd_launcher_run(walk->launcher, walk->context, launch);
    if (walk->launcher) return nd_launcher_prepare(walk->launcher, walk->device, launch->name);
    return walk->planner || nd_launcher_has(walk->limits, walk->device, launch->name) ? ND_OK
                                                                                      : ND_DECLINED;
}

nd_status nd_walk_launch(const nd_walk *walk, nd_kernel_launch *launch) {
    launch->name.dtype = walk->call->operands[0].dtype;
    launch->batch = walk->call->batch;
    return nd_walk_submit(walk, launch);
}

nd_status nd_walk_blas(nd_walk *walk, nd_call call) {
    call.size = sizeof call;
    if (call.batch == 0) call.batch = 1;
    call.wants_full_precision = true;
    call.operands[ND_BLAS_A].mode = call.operands[ND_BLAS_B].mode = ND_ACCESS_READ;
    bool is_overwritten = call.routine == ND_BLAS_GEMM && call.beta[0] == 0;
    call.operands[ND_BLAS_C].mode = is_overwritten ? ND_ACCESS_WRITE : ND_ACCESS_READ_WRITE;
    walk->calls_blas = true;
    if (walk->preparation) return walk->preparation->prepare_call(walk->preparation, &call);
    if (walk->planner) return walk->planner->plan_call(walk->planner, &call, &walk->blas_needs);
    if (!walk->context) return ND_OK;
    nd_status status = walk->context->run_call(walk->context, &call, &walk->blas_needs,
                                               &(nd_workspace){.device = walk->workspace.device});
    /* The operands may have changed, so the call cannot be handed back. */
    return status != ND_DECLINED
               ? status
               : walk->launcher->services->fail(
                     ND_ERROR_MODULE, "a BLAS provider planned a call and then declined it");
}

nd_status nd_walk_multiply_to(nd_walk *walk, nd_accuracy accuracy, nd_operand c, double alpha,
                              nd_operand a, nd_operand b, double beta, uint32_t flags) {
    bool is_complex = c.dtype == ND_C64 || c.dtype == ND_C128;
    return nd_walk_blas(walk, (nd_call){.routine = ND_BLAS_GEMM,
                                        .flags = is_complex ? flags : 0,
                                        .alpha = {alpha},
                                        .beta = {beta},
                                        .operands = {a, b, c},
                                        .accuracy = accuracy});
}

nd_status nd_walk_multiply(nd_walk *walk, nd_operand c, double alpha, nd_operand a, nd_operand b,
                           double beta, uint32_t flags) {
    return nd_walk_multiply_to(walk, ND_ACCURACY_COMPONENTWISE, c, alpha, a, b, beta, flags);
}

static nd_walk_steps *steps_of(const nd_plan *plan) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (nd_walk_steps *)(uintptr_t)plan->notes[NOTE_STEPS];
}

nd_status nd_walk_measure(nd_walk_steps *steps, const nd_launcher *launcher, int device,
                          const nd_call *call, nd_plan *plan) {
    nd_walk walk = {.call = call, .device = device, .limits = launcher};
    if (steps(&walk) != ND_OK) return ND_DECLINED;
    plan->notes[NOTE_LAUNCHER] = (uintptr_t)launcher;
    plan->notes[NOTE_STEPS] = (uintptr_t)steps;
    plan->workspace_bytes = walk.used_bytes;
    plan->host_workspace_bytes = walk.host_bytes;
    plan->blocks = walk.host_bytes > 0;
    plan->recordable = !plan->blocks;
    plan->calls_others = walk.calls_blas;
    return ND_OK;
}

nd_status nd_walk_prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                          const nd_plan *plan) {
    return steps_of(plan)(&(nd_walk){.call = call,
                                     .device = preparation->device,
                                     .limits = launcher,
                                     .launcher = launcher,
                                     .preparation = preparation});
}

nd_status nd_walk_plan(nd_context *context, const nd_call *call, nd_plan *plan) {
    if (!plan->calls_others) return ND_OK;
    nd_walk walk = {.call = call,
                    .device = context->device,
                    // NOLINTNEXTLINE(performance-no-int-to-ptr)
                    .limits = (const nd_launcher *)(uintptr_t)plan->notes[NOTE_LAUNCHER],
                    .planner = context,
                    .blas_needs = {.size = sizeof(nd_plan), .recordable = plan->recordable}};
    ND_TRY(steps_of(plan)(&walk));
    if (walk.blas_needs.host_workspace_bytes > 0) return ND_DECLINED;
    plan->notes[NOTE_BLAS_BYTES] = nd_block_bytes(walk.blas_needs.workspace_bytes);
    plan->workspace_bytes += plan->notes[NOTE_BLAS_BYTES];
    plan->blocks |= walk.blas_needs.blocks;
    plan->recordable = walk.blas_needs.recordable;
    return ND_OK;
}

nd_status nd_walk_run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                      const nd_plan *plan, const nd_workspace *workspace) {
    return steps_of(plan)(&(nd_walk){.call = call,
                                     .device = context->device,
                                     .limits = launcher,
                                     .launcher = launcher,
                                     .context = context,
                                     .workspace = *workspace,
                                     .blas_needs = {.size = sizeof(nd_plan),
                                                    .workspace_bytes = plan->notes[NOTE_BLAS_BYTES],
                                                    .recordable = plan->recordable},
                                     .used_bytes = plan->notes[NOTE_BLAS_BYTES]});
}
