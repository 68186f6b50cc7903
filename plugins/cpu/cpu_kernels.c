#include "cpu_kernels.h"

#include "aggregate.h"
#include "engine.h"
#include "provider.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct kernels {
    const nd_services *services;
    nd_cpu_engine engine;
} kernels;

static nd_status open_kernels(const nd_services *services, void **state) {
    char key[128];
    int64_t threads;
    snprintf(key, sizeof key, "%s.threads", services->backend);
    ND_TRY(nd_read_number(services, key, &threads));
    kernels *self = malloc(sizeof *self);
    nd_thread_pool *pool = self ? nd_thread_pool_open((int)threads) : NULL;
    if (!pool) {
        free(self);
        return nd_no_memory(services);
    }
    self->services = services;
    self->engine.pool = pool;
    nd_loops_choose(&self->engine.loops, ND_ISA_BEST);
    *state = self;
    return ND_OK;
}

static void close_kernels(void *state) {
    kernels *self = state;
    nd_thread_pool_close(self->engine.pool);
    free(self);
}

/* Lowering a program takes less time than finding it in a cache would, so it is left to run. */
static nd_status plan_call(void *state, int device, const nd_kernel_call *call,
                           nd_kernel_plan *plan) {
    (void)device, (void)plan;
    return nd_kernel_call_is_known(((const kernels *)state)->services, call) ? ND_OK : ND_DECLINED;
}

static nd_status run_call(void *state, nd_context *context, const nd_kernel_call *call,
                          const nd_kernel_plan *plan, void *workspace) {
    (void)context, (void)plan, (void)workspace;
    kernels *self = state;
    nd_status status = nd_cpu_engine_run(&self->engine, call);
    if (status == ND_ERROR_OUT_OF_MEMORY) return nd_no_memory(self->services);
    if (status == ND_OK) return ND_OK;
    return self->services->fail(status, "the CPU kernels lack an operation of this program");
}

static nd_status run_aggregate(void *state, nd_context *context, const nd_aggregate_call *call) {
    (void)context;
    if (!nd_aggregate_call_is_known(call)) return ND_DECLINED;
    nd_run_aggregate(((kernels *)state)->engine.pool, call);
    return ND_OK;
}

static nd_status visit_properties(void *state, nd_property_visitor visit, void *user) {
    const kernels *self = state;
    nd_visit_text(visit, user, "kernels.instructionSet", self->engine.loops.isa_name);
    nd_visit_integer(visit, user, "kernels.threads", nd_thread_pool_limit(self->engine.pool));
    return ND_OK;
}

static void visit_counters(void *state, nd_property_visitor visit, void *user) {
    const kernels *self = state;
    nd_visit_integer(visit, user, "kernels.threaded", nd_thread_pool_shared(self->engine.pool));
}

static const nd_kernels_vtable vtable = {.size = sizeof vtable,
                                         .plan = plan_call,
                                         .run = run_call,
                                         .aggregate = run_aggregate,
                                         .takes_sum_forms = true};

const nd_provider nd_cpu_kernels = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_KERNELS,
    .name = "tiled",
    .family = "cpu",
    .summary = "vectorised loops over cache-sized tiles, on a pool of threads",
    .vtable = &vtable,
    .open = open_kernels,
    .close = close_kernels,
    .properties = visit_properties,
    .counters = visit_counters,
};
