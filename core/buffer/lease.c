#include "lease.h"

#include <stdlib.h>

/* The contexts that this thread had last. An entry of a closed engine never matches again. */
static _Thread_local struct recent {
    uint64_t engine_id;
    nd_lease *lease;
} recents[16];

static _Thread_local nd_lease *bound_lease;

typedef enum stream_kind { FOR_POOL, FOR_CAPTURE, LENT } stream_kind;

static nd_status create(nd_engine *engine, int device, stream_kind kind, void *lent,
                        nd_context **context) {
    nd_lease *lease = calloc(1, sizeof *lease);
    if (!lease) return nd_fail_no_memory();
    nd_status status = kind == LENT
                           ? nd_stream_adopt(engine, device, lent, &lease->stream)
                           : nd_stream_create(engine, device, kind == FOR_CAPTURE, &lease->stream);
    if (status != ND_OK) {
        free(lease);
        return status;
    }
    lease->context = (nd_context){.size = sizeof lease->context,
                                  .device = device,
                                  .stream = lease->stream->native,
                                  .slots = lease->slots};
    engine->equip_context(&lease->context);
    lease->next = engine->leases;
    while (!atomic_compare_exchange_weak(&engine->leases, &lease->next, lease)) {
    }
    nd_count(engine, ND_COUNTER_CONTEXTS_CREATED, 1);
    *context = &lease->context;
    return ND_OK;
}

nd_status nd_lease_create(nd_context_factory *factory, int device, nd_context **context) {
    return create(ND_CONTAINER(factory, nd_engine, factory), device, FOR_POOL, NULL, context);
}

void nd_leases_destroy(nd_engine *engine) {
    const nd_backend *backend = engine->backend;
    for (nd_lease *lease = engine->leases; lease; lease = lease->next) {
        void *previous;
        bool entered = nd_device_enter(engine, lease->context.device, &previous) == ND_OK;
        for (int slot = backend->provider_count - 1; slot >= 0; slot--) {
            const nd_bound_provider *bound = &backend->providers[slot];
            if (lease->slots[slot] && bound->provider.close_slot)
                bound->provider.close_slot(bound->state, lease->slots[slot]);
        }
        if (entered) nd_device_leave(engine, previous);
    }
}

/* Another thread may end this one's bracket at any moment, and a third then lease the context. */
static bool share_if_held(nd_lease *lease, uint64_t thread) {
    int depth = lease->depth;
    while (depth > 0 && lease->thread == thread) {
        if (!atomic_compare_exchange_weak(&lease->depth, &depth, depth + 1)) continue;
        if (lease->thread == thread) return true;
        nd_lease_return(lease);
        break;
    }
    return false;
}

/* For when another engine or device has taken this one's place among the recents. */
static nd_lease *share_any_held(nd_engine *engine, int device, uint64_t thread) {
    for (nd_lease *lease = engine->leases; lease; lease = lease->next)
        if (lease->context.device == device && share_if_held(lease, thread)) return lease;
    return NULL;
}

nd_status nd_lease_take(nd_engine *engine, int device, nd_lease **taken) {
    *taken = bound_lease;
    if (*taken && (*taken)->stream->engine == engine && (*taken)->context.device == device) {
        (*taken)->depth++;
        return ND_OK;
    }
    struct recent *recent = &recents[(engine->id * 5 + (uint64_t)device) % ND_COUNT(recents)];
    bool known = recent->engine_id == engine->id && recent->lease->context.device == device;
    uint64_t thread = nd_thread_id();
    if (known && share_if_held(recent->lease, thread)) {
        *taken = recent->lease;
        return ND_OK;
    }
    if (!known && (*taken = share_any_held(engine, device, thread))) {
        *recent = (struct recent){engine->id, *taken};
        return ND_OK;
    }
    const nd_bound_provider *pool = engine->contexts;
    nd_context *context;
    ND_TRY(nd_engine_note(engine,
                          pool->contexts.lease(pool->state, &engine->factory, device,
                                               known ? &recent->lease->context : NULL, &context)));
    nd_lease *lease = (nd_lease *)context;
    atomic_store_explicit(&lease->thread, thread, memory_order_relaxed);
    atomic_store_explicit(&lease->depth, 1, memory_order_release);
    *recent = (struct recent){engine->id, lease};
    *taken = lease;
    return ND_OK;
}

void nd_lease_return(nd_lease *lease) {
    const nd_bound_provider *pool = lease->stream->engine->contexts;
    if (--lease->depth == 0 && !lease->stream->is_lent)
        pool->contexts.release(pool->state, &lease->context);
}

static nd_status take_spare(nd_engine *engine, int device, stream_kind kind, void *lent,
                            nd_lease **taken) {
    for (*taken = engine->leases; *taken; *taken = (*taken)->next) {
        const nd_stream *stream = (*taken)->stream;
        bool fits = kind == LENT ? stream->is_lent && stream->native == lent : !stream->is_lent;
        if (fits && stream->device == device && atomic_exchange(&(*taken)->is_spare, false))
            return ND_OK;
    }
    nd_context *context;
    ND_TRY(create(engine, device, kind, lent, &context));
    *taken = (nd_lease *)context;
    return ND_OK;
}

nd_status nd_lease_bind(nd_engine *engine, int device, void *native, nd_lease **bound) {
    ND_TRY(take_spare(engine, device, LENT, native, bound));
    nd_stream_take_lent((*bound)->stream);
    bound_lease = *bound;
    return ND_OK;
}

void nd_lease_unbind(nd_lease *lease) {
    bound_lease = NULL;
    nd_stream_give_back(lease->stream);
    lease->is_spare = true;
}

nd_status nd_lease_take_private(nd_engine *engine, int device, nd_lease **taken) {
    return take_spare(engine, device, FOR_CAPTURE, NULL, taken);
}

void nd_lease_return_private(nd_lease *lease) { lease->is_spare = true; }
