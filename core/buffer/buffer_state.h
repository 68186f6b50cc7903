/* A buffer: bytes with a replica on the host and on each device. A replica gets its block when
 * first needed, and is current while its version is the buffer's. */
#ifndef ND_BUFFER_BUFFER_STATE_H
#define ND_BUFFER_BUFFER_STATE_H

#include "stream.h"

/* At most one fence for each stream. */
typedef struct nd_fence_set {
    int count, capacity;
    nd_fence *more; /* used instead of `few` once they are outgrown */
    nd_fence few[2];
} nd_fence_set;

static inline nd_fence *nd_fences(nd_fence_set *set) { return set->more ? set->more : set->few; }

typedef struct nd_replica {
    nd_block *block;
    char *data; /* the block's */
    uint64_t version, last_use;
    nd_fence writer;
    nd_fence_set readers; /* since the writer */
    nd_link resident;     /* under the place's lock */
    struct nd_buffer *buffer;
    bool is_lent; /* the block is the host's: see loan.h */
} nd_replica;

/* The outcome of each matrix of a solver's call, for nd_batch_status. */
typedef struct nd_batch_codes {
    struct nd_buffer *codes; /* retained */
    nd_status failure;       /* what a code other than 0 means */
    int rank;
    int64_t extents[];
} nd_batch_codes;

typedef struct nd_buffer {
    atomic_size_t references;
    nd_engine *engine;
    size_t bytes;
    atomic_int device;        /* where operations on it run */
    atomic_bool prefers_host; /* where copies in go while no replica is current */
    bool is_constant;         /* `constant` is its value for good, and needs no replica */
    nd_element constant;
    uint64_t loan_id;            /* of the stream scope that it was made in, or 0 */
    uint64_t filled_in;          /* see nd_recorder_note_result */
    nd_batch_codes *batch_codes; /* from malloc, and owned; set before the array is handed out */

    /* Of memory that is wrapped or exported: see external.h. */
    struct nd_external *_Atomic external;
    size_t gap_bytes;         /* between the elements, where no view reaches */
    atomic_int partner_count; /* changed under the lock */
    uint8_t address_bits;     /* the lowest; a block's are all 0 */

    /* The queue's own notes, under the queue's lock. This layer only zeroes them. */
    struct {
        struct nd_node *first_writer, *last_writer;
        atomic_int writers, readers;
        bool orphaned;
        struct nd_buffer *next_dropped;
    } queued;

    nd_lock lock; /* guards the rest */
    nd_signal unheld;
    const void *write_holder;
    int read_holds, waiting_writers;
    atomic_int read_brackets, write_brackets; /* may be read without the lock */
    struct nd_failures *_Atomic failures;
    uint64_t version; /* 0 until the first write */
    nd_replica replicas[];
} nd_buffer;

/* Fails if an open bracket rules out this use. */
static inline nd_status nd_buffer_check_brackets(const nd_buffer *buffer, nd_access_mode mode) {
    bool written = buffer->write_brackets > 0;
    if (!written && !((mode & ND_ACCESS_WRITE) && buffer->read_brackets > 0)) return ND_OK;
    return nd_fail(ND_ERROR_BUSY, "an array is inside an open nd_access that %s it",
                   written ? "writes" : "reads");
}

/* Whether different elements that come to `bytes` are all that the buffer has. */
static inline bool nd_buffer_is_filled_by(const nd_buffer *buffer, size_t bytes) {
    return bytes + buffer->gap_bytes == buffer->bytes;
}

static inline nd_replica *nd_buffer_replica(nd_buffer *buffer, int place) {
    return &buffer->replicas[place + 1];
}

#endif
