/* The allocator role. An allocator never calls the core and never waits for the device: it says
 * out-of-memory, and the core trims, spills and asks again. Every slot is thread-safe. */
#ifndef ND_PLUGIN_ALLOCATOR_H
#define ND_PLUGIN_ALLOCATOR_H

#include <nd/memory.h>
#include <nd/plugin/device.h>

/* How far a stream is known to have run. The core advances it; it lasts until close. */
typedef struct nd_timeline {
    uint64_t completed; /* the sequence number up to which its work is done */
} nd_timeline;

/* A point in a stream's work. With no timeline it has always passed. */
typedef struct nd_fence {
    const nd_timeline *timeline; /* that of the stream, or NULL */
    uint64_t sequence;           /* the number of the work on that stream */
} nd_fence;

/* Returns whether the work up to the fence is known to be done. It never blocks. */
static inline bool nd_fence_passed(nd_fence fence) {
    return fence.timeline == NULL ||
           __atomic_load_n(&fence.timeline->completed, __ATOMIC_ACQUIRE) >= fence.sequence;
}

/* A block of memory, as an allocator sees it. The allocator owns this struct, and may make it the
 * start of a larger one. */
struct nd_block {
    void *data;     /* its address */
    size_t bytes;   /* its length, as asked for */
    int device;     /* the device that it is on, or ND_HOST */
    nd_fence fence; /* the last work on this memory; the core sets it before release */
};

/* Whether an allocator may ask the driver for memory. */
typedef enum nd_allocate_mode {
    /* Returns ND_DECLINED, counting no miss, where the driver would be needed. The core then finds
     * out which fences have passed before it asks again. */
    ND_ALLOCATE_CACHED = 0,
    ND_ALLOCATE_ANY = 1 /* it may; take a mode that you do not know as this one */
} nd_allocate_mode;

/* The functions of an allocator. In each, `state` is what the provider's open made. */
typedef struct nd_allocator_vtable {
    size_t size;

    /* Gives a block of `bytes` > 0 whose fence has passed or lies on `stream`, which may be NULL.
     * Returns ND_ERROR_OUT_OF_MEMORY, for which it need set no message, when the limit or the
     * driver refuses even after it has given back what is idle in its caches. */
    nd_status (*allocate)(void *state, int device, size_t bytes, const nd_timeline *stream,
                          nd_allocate_mode mode, nd_block **block);

    /* Takes a block back. If its fence has not passed and it cannot be cached, returns false and
     * changes nothing: the core releases it again once the fence has passed. */
    bool (*release)(void *state, nd_block *block);

    /* Frees idle cached memory, any thread's, until at most `keep_bytes` are cached. */
    void (*trim)(void *state, int device, size_t keep_bytes);

    /* Reports the counters of a device, or of ND_HOST. */
    void (*get_counters)(void *state, int device, nd_memory_counters *counters);
} nd_allocator_vtable;

#endif
