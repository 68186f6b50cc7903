/* A BLAS or LAPACK library of the host, and the provider slots that are the same over either.
 *
 * Calls go through the Fortran symbols, which every implementation has. Their integers are 32 bits
 * wide, and the length of each character argument follows the visible arguments. */
#ifndef ND_CPU_HOST_LIBRARY_H
#define ND_CPU_HOST_LIBRARY_H

#include "routines/routine_table.h"
#include "thread_pool.h"
#include "vendor.h"

#include <pthread.h>
#include <stdatomic.h>

/* A routine's s, d, c and z symbols. */
typedef const char *const nd_host_symbols[ND_PRECISIONS];
#define ND_HOST_SYMBOLS(name)                                                                      \
    { "s" name "_", "d" name "_", "c" name "_", "z" name "_" }

typedef struct nd_host_interface {
    const char *option; /* the key that names the library */
    const nd_host_symbols *symbols;
    size_t symbol_count;
    const nd_routine_row *rows; /* their `library` is the nd_host_library */
    size_t row_count;
} nd_host_interface;

typedef struct nd_host_library {
    const nd_services *services;
    const nd_host_interface *interface;
    const char *name;
    int threads; /* as configured: 0 is the default */
    nd_thread_pool *pool;
    pthread_mutex_t loading;
    atomic_bool loaded; /* publishes what follows */
    void *handle;
    nd_vendor *vendor;
    int batch_threads; /* the most threads of the pool that one call gets */
    /* CBLAS's cdotu, zdotu, cdotc and zdotc, by conjugation and precision; NULL if it has none. */
    nd_host_function complex_dots[2][2];
    nd_host_function functions[][ND_PRECISIONS]; /* in the order of the interface's symbols */
} nd_host_library;

/* A library that the configuration names is loaded now, so that a wrong name is found at open. The
 * default one waits for its first use. */
nd_status nd_host_library_open(const nd_services *services, const nd_host_interface *interface,
                               void **state);
void nd_host_library_close(void *state);

/* Brackets calls into the library, whose own calls a library such as libndblas may intercept. */
static inline void nd_host_count_calls(const nd_host_library *library, int change) {
    const nd_services *services = library->services;
    if (ND_HAS(services, count_host_calls) && services->count_host_calls)
        services->count_host_calls(change);
}

/* Gives blas.vendor, blas.library, blas.threads and, where known, blas.kernels. */
nd_status nd_host_library_properties(void *state, nd_property_visitor visit, void *user);

/* Gives blas.threaded or lapack.threaded: how often work was shared among the pool. */
void nd_host_library_counters(void *state, nd_property_visitor visit, void *user);

/* Refuses extents and strides past 32 bits, so the routines may narrow them freely. A batch may
 * reach a row's run in chunks, on several threads, each with a workspace as planned. */
extern const nd_routine_vtable nd_host_library_vtable;

static inline const char *nd_transposition_letter(nd_transposition transposition) {
    return &"NTC"[transposition];
}

#endif
