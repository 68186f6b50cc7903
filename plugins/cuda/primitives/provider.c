/* The cuda module's primitives. */
#include "cuda_primitives.h"

static const nd_primitive_row *const rows[] = {
    &nd_cuda_nearest, &nd_cuda_softmax,     &nd_cuda_sort, &nd_cuda_topk,
    &nd_cuda_search,  &nd_cuda_scatter_add, NULL};

static nd_status supports(void *services, int device, const nd_call *call, nd_plan *plan) {
    (void)services, (void)device;
    plan->recordable = true;
    return nd_primitive_row_find(rows, call) ? ND_OK : ND_DECLINED;
}

static nd_status plan_call(void *services, nd_context *context, const nd_call *call,
                           nd_plan *plan) {
    return nd_primitive_row_find(rows, call)->supports(services, context->device, call, plan);
}

static nd_status run(void *services, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    return nd_primitive_row_find(rows, call)->run(services, context, call, plan, workspace);
}

static nd_status open_provider(const nd_services *services, void **state) {
    *state = (void *)services;
    return ND_OK;
}

static void close_provider(void *services) { (void)services; }

static const nd_routine_vtable vtable = {
    .size = sizeof vtable, .supports = supports, .plan = plan_call, .run = run};

const nd_provider nd_cuda_primitives = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_PRIMITIVES,
    .name = "cub",
    .family = "cuda",
    .summary = "selection, scatter-add, softmax, neighbours, and sorting with NVIDIA's CUB",
    .vtable = &vtable,
    .open = open_provider,
    .close = close_provider,
};
