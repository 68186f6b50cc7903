/* Who releases a handle if the host does not: a scope, or the runtime at close. Threads are spread
 * over shards, and a shard's lock guards its threads' scopes, their handles and its free slots. */
#ifndef ND_ARRAY_OWNERS_H
#define ND_ARRAY_OWNERS_H

#include "list.h"
#include "lock.h"
#include "slots.h"

#include <nd/scope.h>

typedef struct nd_scope {
    nd_link handles;
    uint64_t thread;
    struct nd_scope *outer; /* of the same thread, or the shard's root */
    struct nd_scope *next;  /* the shard's open scopes, newest first */
} nd_scope;

typedef struct nd_owner_shard {
    _Alignas(64) nd_lock lock;
    uint64_t holder; /* the thread that last locked it as its own */
    nd_slots slots;
    nd_scope *open;
    nd_scope root;
    nd_scope retained; /* lists handles from nd_retain for a trace, and releases none */
} nd_owner_shard;

typedef struct nd_owners {
    nd_owner_shard shards[32];
} nd_owners;

typedef struct nd_ownership {
    nd_owner_shard *shard;
    nd_scope *scope;
    nd_link link;
} nd_ownership;

void nd_owners_init(nd_owners *owners);

/* Ends every scope and releases every handle that has an owner. */
void nd_owners_close(nd_owners *owners);

/* Once the last handle is gone. */
void nd_owners_finish(nd_owners *owners);

/* Locks the calling thread's shard. */
nd_owner_shard *nd_owners_lock_shard(nd_owners *owners);

/* A handle in the calling thread's innermost scope, or in none if `retained`. Only its stamp and
 * its ownership are set. Returns NULL on failure. */
nd_array *nd_owners_make_handle(nd_owners *owners, bool retained);

/* The visitor runs under a lock that releasing a handle takes. */
typedef void (*nd_handle_visitor)(const nd_array *array, bool retained);
void nd_owners_visit(nd_owners *owners, nd_handle_visitor visit);

#endif
