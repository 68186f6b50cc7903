/* The cpu module's primitives, which are also what other back ends fall back on. */
#include "cpu_primitives.h"

#include "provider.h"
#include "thread_pool.h"

static const nd_primitive_row *const rows[] = {&nd_cpu_fft,  &nd_cpu_nearest, &nd_cpu_sort,
                                               &nd_cpu_topk, &nd_cpu_search,  &nd_cpu_scatter_add,
                                               NULL};

static nd_status supports(void *pool, int device, const nd_call *call, nd_plan *plan) {
    const nd_primitive_row *row = nd_primitive_row_find(rows, call);
    plan->recordable = true;
    return row ? row->supports(pool, device, call, plan) : ND_DECLINED;
}

static nd_status run(void *pool, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    return nd_primitive_row_find(rows, call)->run(pool, context, call, plan, workspace);
}

static nd_status open_provider(const nd_services *services, void **state) {
    int64_t threads;
    ND_TRY(nd_read_number(services, "cpu.threads", &threads));
    return (*state = nd_thread_pool_open((int)threads)) ? ND_OK : nd_no_memory(services);
}

static void close_provider(void *pool) { nd_thread_pool_close(pool); }

static const nd_routine_vtable vtable = {.size = sizeof vtable, .supports = supports, .run = run};

const nd_provider nd_cpu_primitives = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_PRIMITIVES,
    .name = "threaded",
    .family = "cpu",
    .summary = "sorting, selection, FFTs and nearest points, on the thread pool",
    .vtable = &vtable,
    .open = open_provider,
    .close = close_provider,
};
