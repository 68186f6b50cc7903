/* A provider's stages, for the dispatcher and for providers that call primitives themselves. */
#ifndef ND_DISPATCH_NESTED_H
#define ND_DISPATCH_NESTED_H

#include "backend.h"

/* The providers that a routine goes to, and the key that lists them. */
const nd_provider_list *nd_providers_for(const nd_backend *backend, uint32_t routine,
                                         const char **key);

/* A mask of the operands that fall short of the plan's layouts. */
unsigned nd_plan_misfits(const nd_call *call, const nd_plan *plan);

/* Asks whether the provider supports the call, and has it prepare one that suits its layouts. */
nd_status nd_provider_prepare(const nd_bound_provider *provider, int device, const nd_call *call,
                              nd_plan *plan);

/* Gives a leased context its functions for calling primitives. */
void nd_context_equip(nd_context *context);

/* A context for one call on the host's back end, outside any pool. */
typedef struct nd_host_context {
    nd_context context;
    const nd_backend *backend;
    void *slots[ND_MAX_PROVIDERS];
} nd_host_context;

void nd_host_context_init(nd_host_context *self, const nd_backend *backend);
void nd_host_context_finish(nd_host_context *self);

#endif
