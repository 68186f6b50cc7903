/* The fastsolve module: a lapack and two blas providers, which take only what they do better than
 * cuSOLVER and cuBLAS. Routines have numbers of their own, so all share one list of routes. */
#include "provider.h"
#include "route.h"

#include <stdlib.h>

/* The first is the provider `split`, and the others serve the other two. */
static const nd_route *const routes[] = {
    &nd_split_route,    &nd_product_route,     &nd_vector_route,      &nd_blocked_factor_route,
    &nd_small_route,    &nd_factor_route,      &nd_exponential_route, &nd_grid_eigh_route,
    &nd_spectral_route, &nd_householder_route, &nd_large_route,       &nd_spectral_step_route};

static const nd_route *route_of(const nd_plan *plan) { return routes[plan->notes[ND_NOTE_ROUTE]]; }

static nd_status supports_call(void *state, int device, const nd_call *call, nd_plan *plan) {
    for (size_t i = 1; i < ND_COUNT(routes); i++) {
        nd_status status = routes[i]->supports(state, device, call, plan);
        plan->notes[ND_NOTE_ROUTE] = i;
        if (status != ND_DECLINED) return status;
    }
    return ND_DECLINED;
}

static nd_status supports_split(void *state, int device, const nd_call *call, nd_plan *plan) {
    return routes[0]->supports(state, device, call, plan);
}

static nd_status prepare_call(void *state, nd_preparation *preparation, const nd_call *call,
                              nd_plan *plan) {
    return route_of(plan)->prepare(state, preparation, call, plan);
}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    (void)state;
    return route_of(plan)->plan ? route_of(plan)->plan(context, call, plan) : ND_OK;
}

static nd_status run_call(void *state, nd_context *context, const nd_call *call,
                          const nd_plan *plan, const nd_workspace *workspace) {
    return route_of(plan)->run(state, context, call, plan, workspace);
}

/* A context's slot holds the event, which is made at its first wait. */
nd_status nd_route_wait(const nd_launcher *launcher, nd_context *context) {
    const nd_device_vtable *device = launcher->services->device;
    void *state = launcher->services->device_state;
    void **event = &context->slots[launcher->services->slot];
    if (!*event) ND_TRY(device->event_create(state, context->device, event));
    ND_TRY(device->event_record(state, *event, context->stream));
    return device->event_wait(state, *event);
}

static void close_slot(void *state, void *event) {
    const nd_services *services = ((nd_launcher *)state)->services;
    services->device->event_destroy(services->device_state, event);
}

static void counters(void *state, nd_property_visitor visit, void *user) {
    nd_launcher *launcher = state;
    nd_visit_integer(visit, user, "fastsolve.compiled", launcher->loads[ND_ORIGIN_COMPILER]);
    nd_visit_integer(visit, user, "fastsolve.loaded_from_disk", launcher->loads[ND_ORIGIN_DISK]);
}

static nd_status open_provider(const nd_services *services, void **state) {
    nd_launcher *launcher = NULL;
    ND_TRY(nd_launcher_open(services, &launcher));
    *state = launcher;
    return ND_OK;
}

static const nd_routine_vtable vtable = {.size = sizeof vtable,
                                         .supports = supports_call,
                                         .prepare = prepare_call,
                                         .plan = plan_call,
                                         .run = run_call};

static const nd_routine_vtable split_vtable = {.size = sizeof vtable,
                                               .supports = supports_split,
                                               .prepare = prepare_call,
                                               .plan = plan_call,
                                               .run = run_call};

static const nd_provider provider = {
    .size = sizeof provider,
    .role = ND_ROLE_LAPACK,
    .name = "fastsolve",
    .summary = "Batches of small matrices, tall matrices and large SVDs",
    .vtable = &vtable,
    .open = open_provider,
    .close = free,
    .close_slot = close_slot,
    .counters = counters,
    .launches_through_device = true,
};

static const nd_provider blas_provider = {
    .size = sizeof blas_provider,
    .role = ND_ROLE_BLAS,
    .name = "products",
    .summary = "Small products, and batches of every BLAS routine",
    .vtable = &vtable,
    .open = open_provider,
    .close = free,
    .close_slot = close_slot,
    .launches_through_device = true,
};

static const nd_provider split_provider = {
    .size = sizeof split_provider,
    .role = ND_ROLE_BLAS,
    .name = "split",
    .summary = "Large f32 and c64 products on tensor cores, at full accuracy",
    .vtable = &split_vtable,
    .open = open_provider,
    .close = free,
    .launches_through_device = true,
};

static const nd_provider *const providers[] = {&provider, &blas_provider, &split_provider};

static const nd_option rows[] = {
    {"fastsolve", "split_products", ND_OPTION_CHOICE, "auto", .choices = "auto, never, always",
     .help = "When large f32 and c64 products go to tensor cores: where that is faster, never, or "
             "at every size, which is for tests."},
    {"fastsolve", "thresholds", ND_OPTION_CHOICE, "measured", .choices = "measured, lowered",
     .help = "From what sizes the routes for one large matrix are taken: where they are faster, or "
             "from small ones, which is for tests."},
};

static const nd_option_table options = {sizeof options, sizeof rows[0], ND_COUNT(rows), rows};

static const nd_module module = {
    .size = sizeof module,
    .abi = ND_PLUGIN_ABI,
    .name = "fastsolve",
    .summary = "Faster solvers for NVIDIA GPUs",
    .options = &options,
    .providers = providers,
    .provider_count = ND_COUNT(providers),
};

const nd_module *nd_module_describe(void) { return &module; }
