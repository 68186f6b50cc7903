/* Loads a host library within the limits of the process, and on kernels that suit the processor. */
#include "openblas.h"
#include "process_limits.h"
#include "provider.h"
#include "routines/routine_table.h"
#include "thread_pool.h"
#include "vendor.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    CODE_BYTES = 56 << 20,
    THREAD_BYTES = ND_OPENBLAS_BUFFER_BYTES + (72 << 20), /* with a stack and an arena of malloc */
    /* Under a limit, threads and callers get these fractions of the room, and arrays the rest. */
    THREADS_DIVISOR = 4,
    CALLERS_DIVISOR = 16
};

typedef struct request {
    const nd_services *services;
    const char *key, *name;
    bool was_loaded;  /* so that the host may be calling it now */
    int most_threads; /* that the limits of the process allow */
    bool is_lowered;  /* that is fewer than the library would start */
} request;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static nd_vendor *_Atomic vendors;
static bool watches_forks;

static void begin_child(void) {
    pthread_mutex_init(&lock, NULL);
    nd_vendor_note_fork();
}

/* The reference that this takes is never dropped, which keeps the answer true. */
static bool is_loaded(const char *name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD) != NULL; }

static nd_status refuse_for_memory(const request *asked, size_t needed, size_t room) {
    return asked->services->fail(ND_ERROR_OUT_OF_MEMORY,
                                 "out of memory: %s needs %zu MiB of address space, and the limits "
                                 "of the process (ulimit -v, ulimit -d) leave %zu MiB",
                                 asked->name, needed >> 20, room >> 20);
}

/* OpenBLAS starts its threads as it loads. It raises SIGINT if one cannot start. */
static void limit_threads(request *asked, int threads) {
    size_t room = nd_mappable_bytes();
    int own = (int)nd_smaller(nd_openblas_threads_from_environment(), nd_usable_cores());
    int wanted = own ? own : nd_default_threads();
    if (threads > wanted) wanted = threads;
    int64_t most = 1 + (int64_t)(room / THREADS_DIVISOR / THREAD_BYTES);
    if (!nd_can_start_threads((int)nd_smaller(wanted, most) - 1)) most = 1;
    asked->is_lowered = most < wanted || most < nd_default_threads();
    asked->most_threads =
        room == SIZE_MAX && !asked->is_lowered ? ND_MAX_THREADS : (int)nd_smaller(wanted, most);
}

/* Opens the library by name, or with `original` a private copy of it. Left alone, OpenBLAS starts a
 * thread for each core whatever the quota, and they spin for a tenth of a second after each call,
 * on cores that the pool needs. */
static void *open_within_limits(const request *asked, nd_host_function original) {
    static char own[40], openmp[32];
    const char *settings[3];
    size_t count = 0;
    if (!getenv("OPENBLAS_THREAD_TIMEOUT")) settings[count++] = "OPENBLAS_THREAD_TIMEOUT=21";
    if (asked->is_lowered) {
        snprintf(own, sizeof own, "OPENBLAS_NUM_THREADS=%d", asked->most_threads);
        snprintf(openmp, sizeof openmp, "OMP_NUM_THREADS=%d", asked->most_threads);
        settings[count++] = own;
        settings[count++] = openmp;
    } else if (nd_usable_cores() == nd_quota_cores() && !nd_openblas_threads_from_environment()) {
        snprintf(own, sizeof own, "OPENBLAS_NUM_THREADS=%d", nd_default_threads());
        settings[count++] = own;
    }
    if (!nd_environment_push(settings, count)) return NULL;
    void *handle =
        original ? nd_open_private_copy(original) : dlopen(asked->name, RTLD_LAZY | RTLD_LOCAL);
    nd_environment_pop();
    return handle;
}

/* The host may be inside its OpenBLAS at any moment. So the kernels of that one cannot be changed,
 * and a lock of ours would not make a serial build safe. */
static void repair_openblas(const request *asked, nd_vendor *vendor) {
    nd_host_function mark = vendor->mark;
    void *handle = vendor->handle, *copy = NULL;
    bool is_unfit =
        nd_openblas_has_fallen_back(handle) || nd_openblas_build_of(handle) == ND_OPENBLAS_SERIAL;
    if (asked->was_loaded && is_unfit &&
        nd_mappable_bytes() / 2 >= CODE_BYTES + ND_OPENBLAS_BUFFER_BYTES)
        copy = open_within_limits(asked, mark);
    if (copy) handle = copy;
    if ((copy || !asked->was_loaded) && nd_openblas_has_fallen_back(handle))
        nd_openblas_choose_kernels(handle);
    int threads = vendor->gate.get_threads(&vendor->gate);
    nd_vendor_identify(vendor, handle);
    vendor->mark = mark;
    vendor->is_private = copy != NULL;
    if (copy)
        vendor->gate.set_threads(&vendor->gate, (int)nd_smaller(threads, asked->most_threads));
}

/* Under a limit, every buffer is mapped while there is room, and no caller comes without one. */
static nd_status reserve_buffers(const request *asked, nd_vendor *vendor) {
    nd_gate *gate = &vendor->gate;
    size_t room = nd_mappable_bytes();
    if (room < ND_OPENBLAS_BUFFER_BYTES)
        return refuse_for_memory(asked, ND_OPENBLAS_BUFFER_BYTES, room);
    if (room == SIZE_MAX) {
        /* In case a limit comes later. */
        nd_openblas_reserve_buffers(vendor->handle,
                                    (int)nd_smaller(gate->capacity, nd_default_threads()));
        return ND_OK;
    }
    int64_t buffers = (int64_t)(room / ND_OPENBLAS_BUFFER_BYTES);
    gate->capacity = (int)nd_smaller(nd_smaller(gate->capacity, nd_usable_cores()),
                                     1 + buffers / CALLERS_DIVISOR);
    gate->most_threads = (int)nd_smaller(gate->most_threads, 1 + buffers / THREADS_DIVISOR);
    nd_openblas_reserve_buffers(vendor->handle, gate->capacity + gate->most_threads - 1);
    return ND_OK;
}

static nd_status adopt(const request *asked, nd_vendor *vendor) {
    bool is_openblas = vendor->kind == ND_VENDOR_OPENBLAS;
    if (is_openblas) repair_openblas(asked, vendor);
    vendor->default_threads = nd_vendor_threads_from_environment(vendor);
    if (!vendor->default_threads && !is_openblas) vendor->default_threads = nd_default_threads();
    vendor->gate.most_threads = (int)nd_smaller(vendor->gate.most_threads, asked->most_threads);
    if (is_openblas) ND_TRY(reserve_buffers(asked, vendor));
    if (nd_vendor_has_gate(vendor) && !nd_gate_register(&vendor->gate))
        return nd_no_memory(asked->services);
    vendor->next = vendors;
    vendors = vendor;
    return ND_OK;
}

static nd_vendor *find_known(void *handle) {
    nd_vendor found, *known = vendors;
    nd_vendor_identify(&found, handle);
    while (known && known->mark != found.mark) known = known->next;
    return known;
}

static nd_status load(request *asked, int threads, void **handle, nd_vendor **vendor) {
    const nd_services *services = asked->services;
    if (!watches_forks && !(watches_forks = pthread_atfork(NULL, NULL, begin_child) == 0))
        return nd_no_memory(services);
    *handle = dlopen(asked->name, RTLD_LAZY | RTLD_NOLOAD);
    if (*handle && (*vendor = find_known(*handle))) return ND_OK;

    /* Any name may lead to OpenBLAS, and its OpenMP build maps a buffer as it loads. */
    asked->was_loaded = *handle || is_loaded("libopenblas.so.0");
    size_t room = nd_mappable_bytes(), needed = CODE_BYTES + ND_OPENBLAS_BUFFER_BYTES;
    if (!asked->was_loaded && room < needed) return refuse_for_memory(asked, needed, room);
    limit_threads(asked, threads);
    if (!*handle && !(*handle = open_within_limits(asked, NULL))) {
        const char *cause = dlerror();
        if (!cause) return nd_no_memory(services);
        return services->fail(ND_ERROR_MODULE, "%s: cannot open %s", asked->key, cause);
    }
    if ((*vendor = find_known(*handle))) return ND_OK;

    if (!(*vendor = malloc(sizeof **vendor))) return nd_no_memory(services);
    nd_vendor_identify(*vendor, *handle);
    nd_status status = adopt(asked, *vendor);
    if (status != ND_OK) free(*vendor);
    return status;
}

nd_status nd_vendor_load(const nd_services *services, const char *key, const char *name,
                         int threads, void **handle, nd_vendor **vendor) {
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&lock);
    nd_status status =
        load(&(request){services, key, name, .most_threads = 1}, threads, handle, vendor);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancellation, NULL);
    return status;
}
