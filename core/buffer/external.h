/* External memory: a buffer that is wrapped or exported keeps to one replica, which other code can
 * reach. That replica has the contents between any two tasks, and the buffer has no other.
 * Thread-safe. */
#ifndef ND_BUFFER_EXTERNAL_H
#define ND_BUFFER_EXTERNAL_H

#include "buffer_state.h"
#include "interval_tree.h"
#include "runs.h"
#include "task.h"

#include <nd/wrap.h>

/* One party that the memory is shared with. */
typedef struct nd_partner {
    nd_handoff handoff;
    void *stream;
    nd_link link, peers; /* for ND_HANDOFF_STREAM; the peers name the same stream */
} nd_partner;

/* A wrap's is fixed. An export's changes only while there is no partner, in a task that holds the
 * buffer alone, and under the engine's external lock. */
typedef struct nd_external {
    int place;       /* of the replica */
    int device;      /* of the partners' streams */
    nd_block memory; /* its `device` is where the memory really is, and may be ND_PAGEABLE */
    nd_runs runs;    /* of the elements, from the start of the memory */
    uint64_t id;     /* never 0, and never used again */

    /* Under the buffer's lock. */
    nd_link streams; /* one partner for each stream that is kept in step */
    int blocking_partners;

    /* Under the engine's external lock. */
    nd_interval range;
    bool met_another; /* when it was listed */

    /* Of a wrap. */
    bool is_wrap;
    nd_partner owner;
    atomic_size_t part_width; /* the element size, once a view of only some elements was made */
    nd_deferred_call release;
    void (*callback)(void *user);
    void *user;
    nd_replica last_work; /* once the buffer is gone */
    nd_link leaving;
} nd_external;

static inline bool nd_buffer_is_external(const nd_buffer *buffer) {
    return buffer->partner_count > 0;
}

/* The bytes that a use of the buffer at `place` takes of the limit there. */
static inline size_t nd_buffer_charge(const nd_buffer *buffer, int place) {
    const nd_external *external = buffer->external;
    return external && external->is_wrap && external->memory.device == place ? 0 : buffer->bytes;
}

/* Gives the buffer its record of external memory, unless it has one. */
nd_status nd_external_provide(nd_buffer *buffer);

/* Adds or removes a partner. The memory is external while there is any. */
void nd_partner_set(nd_buffer *buffer, nd_partner *partner, bool present);

/* Whether the buffer overlaps other external memory, and a stream may be using either. */
bool nd_external_needs_all_work(const nd_buffer *buffer);

/* For the buffer's last release. */
ND_RARE void nd_external_finish(nd_buffer *buffer);

/* Lets go of the released wraps whose work is done. */
void nd_externals_collect(nd_engine *engine);

ND_RARE bool nd_externals_meet(const nd_buffer *a, const nd_buffer *b);

/* Whether two different buffers may have memory in common. */
static inline bool nd_buffers_alias(const nd_buffer *a, const nd_buffer *b) {
    return nd_buffer_is_external(a) && nd_externals_meet(a, b);
}

/* For a task of many steps, which cannot order them across buffers that alias: fails if it writes
 * one such. */
nd_status nd_externals_check_apart(const nd_task *task);

/* Orders the stream after the partner's stream, or the partner's after it. */
nd_status nd_partner_lead(const nd_external *external, const nd_partner *partner,
                          nd_stream *stream);
nd_status nd_partner_follow(const nd_external *external, const nd_partner *partner,
                            nd_stream *stream);

#endif
