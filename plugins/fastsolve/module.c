/* The fastsolve module: one lapack provider, which takes only what it does better than cuSOLVER. */
#include "large.h"
#include "provider.h"
#include "small.h"

#include <stdlib.h>

enum { NOTE_IS_SMALL = 7 };

typedef struct fastsolve {
    nd_small *small;
    nd_cuda_routines *large;
} fastsolve;

static void close_provider(void *state) {
    fastsolve *self = state;
    nd_small_close(self->small);
    free(self->large);
    free(self);
}

static nd_status open_provider(const nd_services *services, void **state) {
    fastsolve *self = calloc(1, sizeof *self);
    if (!self) return nd_no_memory(services);
    void *large = NULL;
    nd_status status = nd_cuda_routines_open(services, nd_large_rows, nd_large_row_count, &large);
    self->large = large;
    if (status == ND_OK) status = nd_small_open(services, &self->small);
    if (status != ND_OK) {
        close_provider(self);
        return status;
    }
    self->large->tf32 = false; /* a factorisation keeps its accuracy */
    *state = self;
    return ND_OK;
}

static void close_slot(void *state, void *slot) {
    nd_cuda_routines_close_slot(((fastsolve *)state)->large, slot);
}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    fastsolve *self = state;
    nd_status status = nd_small_plan(self->small, context, call, plan);
    plan->notes[NOTE_IS_SMALL] = status != ND_DECLINED;
    if (status != ND_DECLINED) return status;
    return nd_cuda_routines_plan(self->large, context, call, plan);
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    fastsolve *self = state;
    if (plan->notes[NOTE_IS_SMALL]) return nd_small_run(self->small, context, call);
    return nd_cuda_routines_run(self->large, context, call, plan, workspace);
}

static void counters(void *state, nd_property_visitor visit, void *user) {
    nd_small_counters(((fastsolve *)state)->small, visit, user);
}

static const nd_routine_vtable vtable = {.size = sizeof vtable, .plan = plan_call, .run = run_call};

static const nd_provider provider = {
    .size = sizeof provider,
    .role = ND_ROLE_LAPACK,
    .name = "fastsolve",
    .family = "cuda",
    .summary = "Batches of small matrices, tall matrices and large SVDs",
    .vtable = &vtable,
    .open = open_provider,
    .close = close_provider,
    .close_slot = close_slot,
    .counters = counters,
};

static const nd_provider *const providers[] = {&provider};

static const nd_module module = {
    .size = sizeof module,
    .abi = ND_PLUGIN_ABI,
    .name = "fastsolve",
    .summary = "Faster solvers for NVIDIA GPUs",
    .providers = providers,
    .provider_count = ND_COUNT(providers),
};

const nd_module *nd_module_describe(void) { return &module; }
