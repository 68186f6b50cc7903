#include "lifecycle.h"

#include "blocks.h"
#include "external.h"
#include "lease.h"
#include "trace.h"

#include <stdlib.h>

static void init_place(nd_engine *engine, int index) {
    nd_place *place = nd_engine_place(engine, index);
    nd_list_init(&place->residents);
    nd_list_init(&place->oldest_first);
    nd_memory_counters counters = {.size = sizeof counters};
    engine->allocator->allocator.get_counters(engine->allocator->state,
                                              nd_work_place(engine, index), &counters);
    place->limit = counters.limit;
}

void nd_engine_init(nd_engine *engine, nd_backend *backend, void (*destroy)(nd_engine *engine)) {
    static _Atomic uint64_t last_id;
    *engine = (nd_engine){
        .backend = backend,
        .device = &backend->providers[ND_ROLE_DEVICE],
        .allocator = &backend->providers[ND_ROLE_ALLOCATOR],
        .memory = &backend->providers[ND_ROLE_MEMORY],
        .contexts = &backend->providers[ND_ROLE_CONTEXTS],
        .kernels = &backend->providers[ND_ROLE_KERNELS],
        .works_on_host = backend->providers[ND_ROLE_MEMORY].memory.works_on_host,
        .id = ++last_id,
        .fork_count = nd_fork_count,
        .factory = {.size = sizeof engine->factory, .create = nd_lease_create},
        .destroy = destroy,
        .references = 1,
        .gate = ND_RWLOCK_INITIALIZER,
        .retire_lock = PTHREAD_MUTEX_INITIALIZER,
        .external_lock = PTHREAD_MUTEX_INITIALIZER,
        .exposures.lock = PTHREAD_MUTEX_INITIALIZER,
    };
    nd_list_init(&engine->retired);
    nd_list_init(&engine->leaving);
    for (int place = ND_HOST; place < backend->device_count; place++) init_place(engine, place);
}

void nd_engine_finish(nd_engine *engine) {
    nd_error error;
    nd_error_save(&error);
    /* If the wait fails the device is past running anything, and the rest is freed all the same. */
    (void)nd_streams_wait(engine);
    for (nd_stream *stream = engine->streams; stream; stream = stream->next)
        __atomic_store_n(&stream->timeline.completed, UINT64_MAX, __ATOMIC_RELEASE);
    nd_blocks_collect(engine);
    nd_externals_collect(engine);
    nd_trace_destroy(engine);
    nd_leases_destroy(engine);
    nd_streams_destroy(engine);
    nd_backend_close(engine->backend);

    /* The timelines outlive the allocator, whose cached blocks still point at them. */
    while (engine->streams) {
        nd_stream *stream = engine->streams;
        engine->streams = stream->next;
        free(stream);
    }
    while (engine->leases) {
        nd_lease *lease = engine->leases;
        engine->leases = lease->next;
        free(lease);
    }
    nd_error_restore(&error);
}
