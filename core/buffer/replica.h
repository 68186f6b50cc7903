/* One replica of a buffer: its block, its contents and the work on it. Hold the buffer's lock. */
#ifndef ND_BUFFER_REPLICA_H
#define ND_BUFFER_REPLICA_H

#include "buffer_state.h"

bool nd_replica_is_current(nd_buffer *buffer, int place);

/* A current place other than `except`, devices first; ND_PAGEABLE if there is none. */
int nd_replica_find_current(nd_buffer *buffer, int except);

/* Gives the replica a block, whose fence counts as its last write. */
void nd_replica_attach(nd_buffer *buffer, int place, nd_block *block, bool is_lent);

/* Retires the replica's block, if it has one. */
void nd_replica_drop(nd_buffer *buffer, int place);

/* Makes a replica that has a block current, by a copy on `stream` if need be. */
nd_status nd_replica_refresh(nd_buffer *buffer, int place, nd_stream *stream);

/* Orders `stream`, or with NULL the calling thread, after the work that conflicts with `mode`. */
nd_status nd_replica_order(nd_replica *replica, nd_access_mode mode, nd_stream *stream);

/* Finds out, without blocking, whether all work on the replica is done. */
nd_status nd_replica_poll(nd_replica *replica, bool *idle);

/* Whether work on `stream` can use the replica as it is, with no copy and no wait. */
bool nd_replica_is_ready(nd_buffer *buffer, int place, nd_access_mode mode,
                         const nd_stream *stream);

/* Notes work that was ordered by nd_replica_order and ends at `fence`. */
void nd_replica_note(nd_replica *replica, nd_access_mode mode, nd_fence fence);

/* The replica's memory, which now counts as the most recently used. */
static inline char *nd_replica_use(nd_buffer *buffer, int place) {
    nd_replica *replica = nd_buffer_replica(buffer, place);
    replica->last_use = atomic_load_explicit(&buffer->engine->clock, memory_order_relaxed);
    return replica->data;
}

#endif
