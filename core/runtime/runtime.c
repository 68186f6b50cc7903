/* Putting the layers together, and taking them apart. */
#include "blocks.h"
#include "cache.h"
#include "closing.h"
#include "exposure.h"
#include "external.h"
#include "interrupt.h"
#include "lifecycle.h"
#include "nested.h"
#include "npz.h"
#include "quarantine.h"
#include "queue.h"
#include "trace.h"

#include <string.h>

static nd_quarantine runtimes = {.bytes = sizeof(nd_runtime)};

static void destroy(nd_engine *engine) {
    nd_runtime *rt = (nd_runtime *)engine;
    nd_engine_finish(engine);
    nd_queue_destroy(rt);
    nd_cache_destroy(rt->tads);
    nd_cache_destroy(rt->constants);
    nd_shape_table_destroy(rt->shapes);
    nd_config_free(rt->config);
    nd_owners_finish(&rt->owners);
    nd_quarantine_give(&runtimes, rt);
}

/* The first lease makes the pool's contexts, and shows that the device really works. */
static nd_status start(nd_runtime *rt) {
    rt->shapes = nd_shape_table_create();
    rt->tads = nd_cache_create("tads");
    rt->constants = nd_cache_create("constants");
    if (!rt->shapes || !rt->tads || !rt->constants) return nd_fail_no_memory();
    ND_TRY(nd_queue_create(rt));
    ND_TRY(nd_task_submit(&rt->engine, &(nd_task){.name = "open"}));
    return nd_trace_open(&rt->engine);
}

nd_runtime *nd_open_with(const nd_open_options *options) {
    nd_config *config = nd_config_load(options);
    if (!config) return NULL;
    nd_open_options known = {0};
    memcpy(&known, options, options->size < sizeof known ? options->size : sizeof known);
    nd_runtime *rt = nd_quarantine_take(&runtimes);
    nd_backend *backend = NULL;
    if (!rt) nd_fail_no_memory();
    if (!rt || nd_backend_open(config, known.log, known.log_user, &backend) != ND_OK) {
        if (rt) nd_quarantine_give(&runtimes, rt);
        nd_config_free(config);
        return NULL;
    }
    *rt = (nd_runtime){.stamp = (nd_stamp)&rt->stamp, .config = config};
    nd_engine_init(&rt->engine, backend, destroy);
    rt->engine.equip_context = nd_context_equip;
    rt->engine.interrupt = known.interrupt;
    rt->engine.interrupt_user = known.interrupt_user;
    nd_owners_init(&rt->owners);
    if (start(rt) == ND_OK) return rt;
    rt->stamp = 0;
    nd_engine_release(&rt->engine);
    return NULL;
}

nd_runtime *nd_open(const char *path) {
    return nd_open_with(&(nd_open_options){.size = sizeof(nd_open_options), .path = path});
}

/* The last chance to tell of a failure in the host's memory. An earlier error is left in place. */
static void report_exposures(nd_runtime *rt, nd_error *error) {
    if (nd_fail_in("close", nd_exposures_report(&rt->engine)) == ND_OK) return;
    if (error->code == ND_OK) nd_error_save(error);
    nd_log_message(&rt->engine.backend->logger, ND_LOG_WARNING, "%s", nd_error_message());
}

void nd_close(nd_runtime *rt) {
    if (!rt || nd_runtime_check_open("close", rt) != ND_OK || nd_engine_forked(&rt->engine)) return;
    if (atomic_exchange(&rt->is_closing, true)) {
        nd_set_error(ND_ERROR_CLOSED, "close: the runtime is being closed already");
        return;
    }
    nd_error error; /* a host often closes first and reports its failure after */
    nd_error_save(&error);
    if (rt->engine.trace) nd_report_unreleased(rt);
    nd_owners_close(&rt->owners);
    nd_queue_clear(rt);
    report_exposures(rt, &error);
    nd_cache_purge(rt->tads);
    nd_cache_purge(rt->constants);
    nd_npz_forget();
    (void)nd_blocks_purge(&rt->engine);
    if (rt->engine.trace) nd_report_totals(rt);
    rt->engine.state = ND_ERROR_CLOSED;
    rt->stamp = 0;
    nd_externals_collect(&rt->engine);
    nd_engine_release(&rt->engine);
    nd_error_restore(&error);
}

nd_status nd_sync(nd_runtime *rt) {
    ND_TRY(nd_runtime_check("sync", rt));
    nd_status flushed = nd_queue_flush(rt);
    if (flushed == ND_OK && rt->engine.interrupt)
        ND_TRY(nd_fail_in("sync", nd_streams_wait_interruptibly(&rt->engine)));
    nd_status drained = nd_fail_in("sync", nd_blocks_drain(&rt->engine));
    nd_externals_collect(&rt->engine);
    ND_TRY(drained);
    ND_TRY(flushed);
    return nd_fail_in("sync", nd_exposures_report(&rt->engine));
}

static nd_status warm_providers(nd_task *task) {
    const nd_backend *backend = task->stream->engine->backend;
    for (int slot = ND_ROLE_BLAS; slot < backend->provider_count; slot++) {
        const nd_bound_provider *bound = &backend->providers[slot];
        if (bound->routines.warm_up)
            ND_TRY(bound->routines.warm_up(bound->state, &task->lease->context));
    }
    return ND_OK;
}

static nd_status warm_kernels(nd_engine *engine, int device) {
    const nd_bound_provider *bound = engine->kernels;
    if (!bound->kernels.warm_up) return ND_OK;
    nd_log_defer();
    nd_status status = nd_engine_note(engine, bound->kernels.warm_up(bound->state, device));
    nd_log_resume();
    return status;
}

nd_status nd_warm_up(nd_runtime *rt) {
    ND_TRY(nd_runtime_check("warm_up", rt));
    for (int device = 0; device < rt->engine.backend->device_count; device++) {
        ND_TRY(nd_fail_in("warm_up", warm_kernels(&rt->engine, device)));
        ND_TRY(nd_task_submit(&rt->engine, &(nd_task){"warm_up", device, .plan = warm_providers}));
    }
    return ND_OK;
}

int nd_device_count(nd_runtime *rt) {
    return nd_runtime_check("device_count", rt) == ND_OK ? rt->engine.backend->device_count : 0;
}

const nd_config *nd_runtime_config(nd_runtime *rt) {
    return rt && nd_runtime_check_open("runtime_config", rt) == ND_OK ? rt->config : NULL;
}

const char *nd_version(void) { return ND_VERSION; }
