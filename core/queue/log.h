/* The queue's log of pending steps. Everything here is under the queue's lock. */
#ifndef ND_QUEUE_LOG_H
#define ND_QUEUE_LOG_H

#include "queue.h"

/* What a step comes to with its pending inputs fused in. An input that several steps share
 * counts for each. */
typedef struct nd_weight {
    int instructions, inputs, scalars;
    bool has_cuts;
} nd_weight;

/* The queue holds one reference to each buffer that any node mentions. */
typedef struct nd_node {
    nd_link link;
    struct nd_node *next_writer; /* of the same buffer */
    uint64_t sequence;
    nd_view output;
    nd_weight weight;
    nd_recorder *recorder; /* of the body that logged it */
    bool defines;          /* the whole of a new buffer; otherwise it is an assignment */
    bool claimed;          /* a thread is submitting it, alone or fused into another */
    uint8_t fusions;       /* how often it has been computed as part of other work */
    bool stays_alone;      /* there was no memory to run it fused */

    /* Broadcasting makes it far larger than all that it is computed from, so it is stored only as
     * a last resort. Where its chain is too long it is a cut: it stays pending, and its readers
     * weigh it as an input. */
    bool is_inflated, is_cut;

    /* Notes of the group being built. */
    uint64_t visit, wanted;
    int value, group_reads;
    bool reads_target;

    nd_step step;
} nd_node;

typedef struct nd_queue {
    bool fuses, checks_finite;
    nd_lock lock;
    nd_signal unclaimed;
    nd_link log; /* in order of sequence */
    int length, inflated_count;
    int64_t least_inflated_size; /* in elements */
    uint64_t last_sequence, last_visit;
    nd_node *spare;     /* kept for reuse, through `next_writer` */
    nd_buffer *dropped; /* whose last references nd_queue_unlock releases */

    /* Of buffers that the host has released and only pending steps keep. Read without the lock. */
    atomic_size_t orphan_bytes;
    size_t max_orphan_bytes;

    atomic_int open_brackets; /* those that hold a context; lowered without the lock */
    int unleased_claims;
    uint64_t abandoned; /* steps dropped for want of memory */
} nd_queue;

static inline nd_node *nd_node_of(const nd_link *link) { return ND_CONTAINER(link, nd_node, link); }

static inline bool nd_node_is_fill(const nd_node *node) {
    return node->step.op == ND_OP_CAST && !node->step.sources[0].view.shape;
}

static inline bool nd_views_are_same(const nd_view *a, const nd_view *b) {
    return a->buffer == b->buffer && a->shape == b->shape && a->offset == b->offset;
}

/* Returns NULL if memory is short. */
nd_node *nd_node_append(nd_queue *queue, const nd_view *output, const nd_step *step);

/* Takes out the first writer of a buffer, and the pending work that only it could have read. */
void nd_node_remove(nd_queue *queue, nd_node *node);

/* Call it when a queued buffer has lost a reference or a mention. */
void nd_queue_reconsider(nd_queue *queue, nd_buffer *buffer);

/* Lets go of the lock, and then frees the buffers that were dropped under it. */
void nd_queue_unlock(nd_queue *queue);

static inline bool nd_is_queued(const nd_buffer *buffer) {
    return buffer->queued.writers + buffer->queued.readers > 0;
}

/* Whether anything but the queue refers to a queued buffer. */
static inline bool nd_is_reachable(const nd_buffer *buffer) { return buffer->references > 1; }

/* The node, or if only other steps can see its result, the first that it would be fused into. */
nd_node *nd_first_wanted(const nd_queue *queue, nd_node *node);

bool nd_node_reads(const nd_node *node, const nd_buffer *buffer);

#endif
