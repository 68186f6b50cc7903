/* A loaded implementation of BLAS: whose it is, and how to call it safely on a given number of
 * threads. There is one record for each, however many names and runtimes lead to it, and it is
 * never freed. Every function is thread-safe. */
#ifndef ND_CPU_VENDOR_H
#define ND_CPU_VENDOR_H

#include "gate.h"
#include "loading.h"

#include <nd/plugin/module.h>

typedef enum nd_vendor_kind {
    ND_VENDOR_GENERIC, /* such as the reference library, which has no mark of its own */
    ND_VENDOR_OPENBLAS,
    ND_VENDOR_BLIS,
    ND_VENDOR_MKL
} nd_vendor_kind;

typedef struct nd_vendor {
    nd_gate gate; /* first, for its callbacks. A generic library and MKL use only its limits. */
    nd_vendor_kind kind;
    const char *name, *kernels; /* the second may be NULL */
    void *handle;               /* of the private copy, if there is one */
    bool is_private, has_old_kernels;
    int default_threads; /* where its own count is no guide; 0 leaves it to OpenMP */
    nd_host_function mark, get_threads, set_threads;
    int (*get_openmp_threads)(void); /* both NULL unless its threads are OpenMP's */
    void (*set_openmp_threads)(int count);
    struct nd_vendor *next;
} nd_vendor;

static inline bool nd_vendor_has_gate(const nd_vendor *vendor) {
    return vendor->kind == ND_VENDOR_OPENBLAS || vendor->kind == ND_VENDOR_BLIS;
}

/* Opens the library `name` for calls on `threads` threads, where 0 is the default. It is never
 * unloaded, as it may have started threads. Messages start with `key`. */
nd_status nd_vendor_load(const nd_services *services, const char *key, const char *name,
                         int threads, void **handle, nd_vendor **vendor);

/* A routine of the library that was opened as `handle`, or NULL. */
nd_host_function nd_vendor_find(const nd_vendor *vendor, void *handle, const char *name);

/* The count that the vendor's own environment variable gives, or 0. */
int nd_vendor_threads_from_environment(const nd_vendor *vendor);

/* The threads that a large call gets if it asks for `threads`. */
int nd_vendor_threads(const nd_vendor *vendor, int threads);

typedef struct nd_vendor_call {
    nd_gate_request request;
    int own_threads_before;
} nd_vendor_call;

/* Bracket calls into the library, on one thread. The first may wait as the gate does. */
nd_vendor_call nd_vendor_enter(nd_vendor *vendor, nd_gate_request request);
void nd_vendor_leave(nd_vendor *vendor, nd_vendor_call call);

/* Sets the count that MKL and OpenMP keep for the calling thread, and returns the one it had. */
int nd_vendor_set_own_threads(const nd_vendor *vendor, int count);

/* For loading: fills in the kind, the functions and the gate's callbacks from `handle`. */
void nd_vendor_identify(nd_vendor *vendor, void *handle);

/* For loading: OpenMP's threads do not survive a fork, and GNU's runtime waits for them. */
void nd_vendor_note_fork(void);

#endif
