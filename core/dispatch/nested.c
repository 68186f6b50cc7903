#include "nested.h"

#include "lease.h"
#include "sized.h"

#include <nd/plugin/lapack.h>
#include <nd/plugin/primitives.h>

const nd_provider_list *nd_providers_for(const nd_backend *backend, uint32_t routine,
                                         const char **key) {
    bool is_blas = routine < ND_LAPACK_FIRST_STEP, is_lapack = routine < ND_FIRST_PRIMITIVE;
    if (key) *key = is_blas ? "blas" : is_lapack ? "lapack" : "primitives";
    return is_blas ? &backend->blas : is_lapack ? &backend->lapack : &backend->primitives;
}

unsigned nd_plan_misfits(const nd_call *call, const nd_plan *plan) {
    static const nd_layout any[ND_MAX_OPERANDS];
    if (call->axes || memcmp(plan->layouts, any, sizeof any) == 0) return 0;
    unsigned misfits = 0;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (plan->layouts[i] != ND_LAYOUT_ANY && call->operands[i].dtype &&
            !nd_has_layout(&call->operands[i], call->batch, plan->layouts[i]))
            misfits |= 1U << i;
    return misfits;
}

/* The call comes from one module and goes to another, so it is first brought to this core's size.
 */
static nd_status take_call(const nd_call *given, nd_call *own) {
    if (given->size < ND_SIZE_THROUGH(nd_call, operands))
        return nd_fail(ND_ERROR_MODULE, "a provider made a call whose size is not set");
    if (nd_sets_unknown_members(given, sizeof *own)) return ND_DECLINED;
    nd_copy_sized(own, sizeof *own, given);
    return ND_OK;
}

typedef struct preparation {
    nd_preparation shown;
    const nd_backend *backend;
} preparation;

/* Any provider may yet decline in plan or run, so all that support the call are prepared. */
static nd_status prepare_call(nd_preparation *shown, const nd_call *given) {
    nd_call call;
    ND_TRY(take_call(given, &call));
    const nd_provider_list *list =
        nd_providers_for(((preparation *)shown)->backend, call.routine, NULL);
    nd_status outcome = ND_DECLINED;
    for (int i = 0; i < list->count; i++) {
        nd_plan plan;
        nd_status status = nd_provider_prepare(&list->first[i], shown->device, &call, &plan);
        if (status > ND_OK) return status;
        if (status == ND_OK) outcome = ND_OK;
    }
    return outcome;
}

nd_status nd_provider_prepare(const nd_bound_provider *provider, int device, const nd_call *call,
                              nd_plan *plan) {
    const nd_routine_vtable *routines = &provider->routines;
    *plan = (nd_plan){.size = sizeof *plan};
    if (routines->supports) ND_TRY(routines->supports(provider->state, device, call, plan));
    if (!routines->prepare || nd_plan_misfits(call, plan)) return ND_OK;
    preparation own = {{sizeof own.shown, device, prepare_call}, provider->backend};
    return routines->prepare(provider->state, &own.shown, call, plan);
}

/* The outer provider has prepared the call, so preparing it here only finds what was loaded. */
static nd_status plan_as_laid_out(const nd_bound_provider *provider, nd_context *context,
                                  const nd_call *call, nd_plan *plan) {
    ND_TRY(nd_provider_prepare(provider, context->device, call, plan));
    if (nd_plan_misfits(call, plan)) return ND_DECLINED;
    if (provider->routines.plan)
        ND_TRY(provider->routines.plan(provider->state, context, call, plan));
    return nd_plan_misfits(call, plan) ? ND_DECLINED : ND_OK;
}

static nd_status run_blas(nd_context *context, const nd_call *given) {
    nd_call call;
    ND_TRY(take_call(given, &call));
    call.lacks_workspace = true;
    return context->run_call(context, &call, &(nd_plan){.size = sizeof(nd_plan)},
                             &(nd_workspace){0});
}

static nd_status plan_with(const nd_backend *backend, nd_context *context, const nd_call *given,
                           nd_plan *needs) {
    nd_call call;
    ND_TRY(take_call(given, &call));
    const nd_provider_list *list = nd_providers_for(backend, call.routine, NULL);
    nd_plan plan;
    nd_status status = ND_DECLINED;
    for (int i = 0; i < list->count && status == ND_DECLINED; i++)
        status = plan_as_laid_out(&list->first[i], context, &call, &plan);
    ND_TRY(status);
    if (plan.workspace_bytes > needs->workspace_bytes)
        needs->workspace_bytes = plan.workspace_bytes;
    if (plan.host_workspace_bytes > needs->host_workspace_bytes)
        needs->host_workspace_bytes = plan.host_workspace_bytes;
    needs->blocks |= plan.blocks;
    needs->recordable &= plan.recordable;
    return ND_OK;
}

static nd_status run_with(const nd_backend *backend, nd_context *context, const nd_call *given,
                          const nd_plan *needs, const nd_workspace *workspace) {
    nd_call call;
    ND_TRY(take_call(given, &call));
    nd_call unplaced = call;
    for (int i = 0; i < ND_MAX_OPERANDS; i++) unplaced.operands[i].data = NULL;
    const nd_provider_list *list = nd_providers_for(backend, call.routine, NULL);
    nd_status status = ND_DECLINED;
    for (int i = 0; i < list->count && status == ND_DECLINED; i++) {
        const nd_bound_provider *provider = &list->first[i];
        nd_plan plan;
        status = plan_as_laid_out(provider, context, &unplaced, &plan);
        if (status != ND_OK) continue;
        bool fits = plan.workspace_bytes <= needs->workspace_bytes &&
                    plan.host_workspace_bytes <= needs->host_workspace_bytes &&
                    (plan.recordable || !needs->recordable);
        status = fits ? provider->routines.run(provider->state, context, &call, &plan, workspace)
                      : ND_DECLINED;
    }
    return status;
}

static nd_status plan_on_lease(nd_context *context, const nd_call *call, nd_plan *needs) {
    return plan_with(((nd_lease *)context)->stream->engine->backend, context, call, needs);
}

static nd_status run_on_lease(nd_context *context, const nd_call *call, const nd_plan *needs,
                              const nd_workspace *workspace) {
    return run_with(((nd_lease *)context)->stream->engine->backend, context, call, needs,
                    workspace);
}

void nd_context_equip(nd_context *context) {
    context->run_blas = run_blas;
    context->plan_call = plan_on_lease;
    context->run_call = run_on_lease;
}

static nd_status plan_on_host(nd_context *context, const nd_call *call, nd_plan *needs) {
    return plan_with(((nd_host_context *)context)->backend, context, call, needs);
}

static nd_status run_on_host(nd_context *context, const nd_call *call, const nd_plan *needs,
                             const nd_workspace *workspace) {
    return run_with(((nd_host_context *)context)->backend, context, call, needs, workspace);
}

void nd_host_context_init(nd_host_context *self, const nd_backend *backend) {
    *self = (nd_host_context){.context = {.size = sizeof self->context,
                                          .slots = self->slots,
                                          .run_blas = run_blas,
                                          .plan_call = plan_on_host,
                                          .run_call = run_on_host},
                              .backend = backend};
}

void nd_host_context_finish(nd_host_context *self) {
    for (int slot = self->backend->provider_count - 1; slot >= 0; slot--) {
        const nd_bound_provider *bound = &self->backend->providers[slot];
        if (self->slots[slot] && bound->provider.close_slot)
            bound->provider.close_slot(bound->state, self->slots[slot]);
    }
}
