/* Making and releasing buffers, and the lists of checks that they carry. Thread-safe. */
#ifndef ND_BUFFER_BUFFER_H
#define ND_BUFFER_BUFFER_H

#include "buffer_state.h"
#include "check.h"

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

/* Here because each may release the other: a check keeps its buffer of codes. Takes NULL. */
void nd_failures_release(nd_failures *failures);

/* Where a copy in or out should go: a current replica, the home device's if it can, else the place
 * that the buffer prefers and fits. Only advice, since it may change at once. */
int nd_buffer_best_place(nd_buffer *buffer);

/* Where external memory really is: a device, ND_HOST or ND_PAGEABLE. */
int nd_buffer_whereabouts(nd_buffer *buffer);

/* The last write to the replica at `place`. */
nd_fence nd_buffer_last_write(nd_buffer *buffer, int place);

#endif
