/* Contexts, and a thread's lease of one from the pool. */
#ifndef ND_BUFFER_LEASE_H
#define ND_BUFFER_LEASE_H

#include "stream.h"

typedef struct nd_lease {
    nd_context context; /* first: providers hand this pointer back */
    nd_stream *stream;
    struct nd_lease *next;
    _Atomic uint64_t thread; /* who took it last */
    atomic_int depth;        /* 0 while it is in the pool */
    atomic_bool is_spare;    /* one outside the pool that nobody has */
    void *slots[ND_MAX_PROVIDERS];
} nd_lease;

nd_status nd_lease_create(nd_context_factory *factory, int device, nd_context **context);
void nd_leases_destroy(nd_engine *engine);

/* Blocks while the pool has none. A thread that already holds one for the device shares it. */
nd_status nd_lease_take(nd_engine *engine, int device, nd_lease **taken);

/* May be called on any thread. */
void nd_lease_return(nd_lease *lease);

/* Gives the thread a context on the host's own stream, which nd_lease_take then shares for that
 * device until the thread unbinds it. A thread binds one at a time. Never blocks. */
nd_status nd_lease_bind(nd_engine *engine, int device, void *native, nd_lease **bound);
void nd_lease_unbind(nd_lease *lease);

/* A context outside the pool, for as long as the caller likes. Return it idle. */
nd_status nd_lease_take_private(nd_engine *engine, int device, nd_lease **taken);
void nd_lease_return_private(nd_lease *lease);

#endif
