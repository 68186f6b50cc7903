/* What an entry point asks before it forwards a call. Thread-safe. */
#ifndef NDBLAS_ROUTE_H
#define NDBLAS_ROUTE_H

#include "system.h"

typedef struct ndblas_entry {
    /* A call of less volume goes straight to its binding. It is 0 while calls are counted. */
    _Atomic uint64_t gate;
    ndblas_binding *_Atomic bindings; /* never freed; of two that overlap, the older counts */
    const char *symbol;
    nd_dtype integer;
    ndblas_routine *routine;
} ndblas_entry;

/* Lives in the entry point's frame while the system's library works. */
typedef struct ndblas_ticket {
    ndblas_function system;
    const ndblas_call *timed; /* NULL if the time is of no use */
    ndblas_route route;
    double began;
} ndblas_ticket;

/* NULL until code there has made its first call. */
static inline const ndblas_binding *ndblas_binding_of(ndblas_entry *entry, const void *caller) {
    const ndblas_binding *binding = entry->bindings;
    while (binding && (uintptr_t)caller - binding->first >= binding->length)
        binding = binding->next;
    return binding;
}

/* The system's function for a call that is never offloaded. */
ndblas_function ndblas_system_function(ndblas_entry *entry, const void *caller);

/* Sets the call's routine and integer type from the entry's. Returns true if the call is done. If
 * not, give it to `ticket->system`, then pass the ticket on. Both leave errno and the
 * floating-point environment as they find them. */
bool ndblas_offload(ndblas_entry *entry, ndblas_call *call, const void *caller,
                    ndblas_ticket *ticket);
void ndblas_forwarded(const ndblas_ticket *ticket);

#endif
