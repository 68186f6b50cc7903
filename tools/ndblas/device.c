#include "device.h"

#include "job.h"
#include "process.h"
#include "settings.h"

#include <pthread.h>
#include <string.h>
#include <time.h>

enum { DLPACK_CPU = 1, MOST_WARNINGS = 20, MOST_SECONDS_FOR_START = 30 };

static nd_runtime *_Atomic runtime;

bool ndblas_device_is_started(void) { return runtime != NULL; }

static bool works_on_cpu(nd_runtime *rt) {
    int32_t type = 0, id;
    nd_array *probe = nd_empty(rt, ND_F64, 1, (int64_t[]){1});
    (void)nd_dlpack_device(probe, &type, &id);
    nd_release(probe);
    return type == DLPACK_CPU;
}

static nd_runtime *open_runtime(bool takes_cpu) {
    /* The program is waiting for one routine, so the kernels of all the others are left. */
    nd_runtime *rt =
        nd_open_with(&(nd_open_options){.size = sizeof(nd_open_options),
                                        .overrides = (const char *[]){"kernels.preload=false"},
                                        .override_count = 1,
                                        .log = ndblas_log});
    if (rt && !takes_cpu && works_on_cpu(rt)) {
        nd_close(rt);
        return NULL;
    }
    if (nd_warm_up(rt) == ND_OK) return rt;
    ndblas_say("%s; all calls stay on the CPU", nd_error_message());
    nd_close(rt);
    return NULL;
}

/* A call that was chosen by time does not wait for another's start. One that must be offloaded
 * does, but not for ever: it may come from a constructor, and hold the loader's lock. */
bool ndblas_device_start(void) {
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;
    if (runtime) return true;
    bool is_forced = ndblas_settings_get()->threshold >= 0;
    struct timespec deadline = {.tv_sec = is_forced ? time(NULL) + MOST_SECONDS_FOR_START : 0};
    if (pthread_mutex_timedlock(&starting, &deadline) != 0) return false;
    if (!runtime && !ndblas_is_stopped()) {
        runtime = open_runtime(is_forced);
        if (!runtime) ndblas_stop();
        ndblas_precede_exit_handlers();
    }
    pthread_mutex_unlock(&starting);
    return runtime != NULL;
}

static void warn(const char *name) {
    static _Atomic uint64_t count;
    if (ndblas_settings_get()->log_level < ND_LOG_WARNING) return;
    uint64_t number = ++count;
    if (number <= MOST_WARNINGS)
        ndblas_say("%s is done on the CPU: %s%s", name, nd_error_message(),
                   number == MOST_WARNINGS ? " (no more of these will be shown)" : "");
}

bool ndblas_device_run(const ndblas_call *call) {
    ndblas_routine *routine = call->routine;
    ndblas_job job = {.rt = runtime, .dtype = routine->dtype};
    nd_status status = nd_scope_begin(job.rt);
    if (status == ND_OK) {
        status = routine->operation->run(&job, call);
        if (status == ND_OK) status = ndblas_commit(&job);
        (void)nd_scope_end(job.rt);
    }
    ndblas_finish(&job);
    if (status != ND_OK && status != ND_DECLINED) warn(routine->name);
    if (status == ND_ERROR_DEVICE_LOST && ndblas_stop())
        ndblas_say("the device is lost; all later calls stay on the CPU");

    /* A routine's first run may have loaded a library. */
    if (!atomic_exchange(&routine->has_run, true)) ndblas_precede_exit_handlers();
    if (status != ND_OK) return false;
    /* Callers such as SciPy show that they lent A by its having changed. One element will do. */
    if (job.destroys_a) memcpy(call->a, call->s, nd_dtype_size(ndblas_real_type(job.dtype)));
    if (call->found) ndblas_set_integer(call, call->found, job.found);
    if (call->info) ndblas_set_integer(call, call->info, 0);
    return true;
}
