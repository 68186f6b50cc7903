/* A back end: one open provider for each role, or a list of them. They never change once open. */
#ifndef ND_LOADER_BACKEND_H
#define ND_LOADER_BACKEND_H

#include "logger.h"

#include <nd/config.h>
#include <nd/plugin/allocator.h>
#include <nd/plugin/kernels.h>
#include <nd/plugin/memory.h>
#include <nd/plugin/routine.h>
#include <nd/plugin/tracer.h>
#include <pthread.h>

enum { ND_MAX_LISTED = 8, ND_MAX_PROVIDERS = 5 + 3 * ND_MAX_LISTED, ND_MAX_DEVICES = 64 };

/* The descriptor and table are copies, so slots that an older module lacks are NULL. */
typedef struct nd_bound_provider {
    nd_services services; /* first, so that a service can find the rest */
    struct nd_backend *backend;
    nd_provider provider;
    const char *module;
    void *state;
    union {
        nd_device_vtable device;
        nd_allocator_vtable allocator;
        nd_memory_vtable memory;
        nd_contexts_vtable contexts;
        nd_kernels_vtable kernels;
        nd_routine_vtable routines;
        nd_tracer_vtable tracer;
    };
} nd_bound_provider;

typedef struct nd_provider_list {
    nd_bound_provider *first;
    int count;
} nd_provider_list;

typedef struct nd_backend {
    const nd_config *config;
    nd_logger logger;
    const char *name;
    int device_count;
    /* In role order, so the first five are indexed by nd_role. The index is the context slot. */
    nd_bound_provider providers[ND_MAX_PROVIDERS];
    int provider_count;
    nd_provider_list blas, lapack, primitives;
    nd_bound_provider *tracer; /* NULL unless tracing is on; it has no slot */
    char *passed_over; /* why earlier back ends in the list were not used; NULL if none was tried */
    pthread_mutex_t host_lock;
    struct nd_backend *_Atomic host; /* see nd_backend_host */
} nd_backend;

/* Opens the first back end of `[runtime] backend` that works. `config` must outlive it. If a broken
 * one was passed over, one warning says why: to `log`, or without one to stderr. */
nd_status nd_backend_open(const nd_config *config, nd_log_callback log, void *log_user,
                          nd_backend **backend);

/* The cpu module's back end, for calls that no provider of `backend` takes. It is opened at first
 * use, on any thread, and closed with `backend`. Returns ND_DECLINED if `backend` is of that family
 * itself, or if the module cannot be used. */
nd_status nd_backend_host(nd_backend *backend, nd_backend **host);

/* Sets `tracer` if the configuration asks for one. Call it before other threads have the back end.
 */
nd_status nd_backend_open_tracer(nd_backend *backend);

/* Closes the providers in reverse. Contexts, streams and blocks must be gone. */
void nd_backend_close(nd_backend *backend);

/* The environment properties: the back end's own, then each provider's. */
nd_status nd_backend_properties(nd_backend *backend, nd_property_visitor visit, void *user);

#endif
