#include "engine.h"

#include "counter.h"

#include <stdio.h>

void nd_engine_retain(nd_engine *engine) {
    atomic_fetch_add_explicit(&engine->references, 1, memory_order_relaxed);
}

void nd_engine_release(nd_engine *engine) {
    if (--engine->references == 0) engine->destroy(engine);
}

nd_status nd_engine_refuse(const nd_engine *engine) {
    if (nd_engine_forked(engine))
        return nd_fail(ND_ERROR_CLOSED, "the runtime was opened before a fork, and only the parent "
                                        "process can use it");
    if (engine->state == ND_ERROR_CLOSED) return nd_fail(ND_ERROR_CLOSED, "the runtime is closed");
    return nd_fail(ND_ERROR_DEVICE_LOST, "the device was lost earlier");
}

nd_status nd_engine_note(nd_engine *engine, nd_status status) {
    nd_status running = ND_OK;
    if (status == ND_ERROR_DEVICE_LOST &&
        atomic_compare_exchange_strong(&engine->state, &running, status))
        engine->contexts->contexts.abandon(engine->contexts->state);
    return status;
}

nd_status nd_engine_check_device(const nd_engine *engine, int device) {
    if (device >= ND_HOST && device < engine->backend->device_count) return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT, "there is no device %d; the runtime has %d", device,
                   engine->backend->device_count);
}

void nd_engine_visit_counters(nd_engine *engine, nd_property_visitor visit, void *user) {
#define ND_COUNTER_NAME(NAME, name) name,
    static const char *const names[] = {ND_COUNTER_TABLE(ND_COUNTER_NAME)};
#undef ND_COUNTER_NAME
    for (int i = 0; i < ND_COUNTER_COUNT; i++)
        nd_visit_counter(visit, user, names[i], engine->counters[i]);

    const nd_backend *backend = engine->backend;
    for (int slot = 0; slot < backend->provider_count; slot++) {
        const nd_bound_provider *bound = &backend->providers[slot];
        if (bound->provider.counters) bound->provider.counters(bound->state, visit, user);
        if (bound->provider.role < ND_ROLE_BLAS) continue;
        char key[256];
        snprintf(key, sizeof key, "calls.%s:%s", bound->module, bound->provider.name);
        nd_visit_counter(visit, user, key, engine->calls_taken[slot]);
    }
}
