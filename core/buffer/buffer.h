/* A buffer: bytes with a side on the host and on each device. A side gets its block when first
 * needed, and is current while its tick is the buffer's. */
#ifndef ND_BUFFER_BUFFER_H
#define ND_BUFFER_BUFFER_H

#include "stream.h"

/* At most one fence for each stream. */
typedef struct nd_fence_set {
    int count, capacity;
    nd_fence *more; /* used instead of `few` once they are outgrown */
    nd_fence few[2];
} nd_fence_set;

static inline nd_fence *nd_fences(nd_fence_set *set) { return set->more ? set->more : set->few; }

typedef struct nd_side {
    nd_block *block;
    char *data; /* the block's */
    uint64_t tick, last_use;
    nd_fence writer;
    nd_fence_set readers; /* since the writer */
    nd_link resident;     /* under the place's lock */
    struct nd_buffer *buffer;
} nd_side;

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
    atomic_bool prefers_host; /* where copies in go while no side is current */
    bool is_constant;         /* `constant` is its value for good, and needs no side */
    nd_element constant;
    uint64_t filled_in;          /* see nd_recorder_note_result */
    nd_batch_codes *batch_codes; /* from malloc, and owned; set before the array is handed out */

    /* Of memory that is wrapped or exported: see anchor.h. */
    struct nd_anchor *_Atomic anchor;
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
    uint64_t tick; /* 0 until the first write */
    nd_side sides[];
} nd_buffer;

/* Takes no device memory yet. `device` may be ND_HOST. Returns NULL on failure. */
nd_buffer *nd_buffer_create(nd_engine *engine, size_t bytes, int device);

static inline nd_buffer *nd_buffer_retain(nd_buffer *buffer) {
    atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
    return buffer;
}

/* Releases it only if that leaves at least `kept` references, and says whether it did. */
static inline bool nd_buffer_release_unless(nd_buffer *buffer, size_t kept) {
    size_t references = buffer->references;
    while (references > kept)
        if (atomic_compare_exchange_weak(&buffer->references, &references, references - 1))
            return true;
    return false;
}

/* The last release hands its blocks back with their fences; it rarely blocks. */
void nd_buffer_release(nd_buffer *buffer);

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

/* Where a copy in or out should go: a current side, the home device's if it can, else the place
 * that the buffer prefers and fits. Only advice, since it may change at once. */
int nd_buffer_best_place(nd_buffer *buffer);

/* The last write to the side at `place`. */
nd_fence nd_buffer_last_write(nd_buffer *buffer, int place);

static inline nd_side *nd_buffer_side(nd_buffer *buffer, int place) {
    return &buffer->sides[place + 1];
}

#endif
