/* The runtime's memory: counters, giving cached memory back, and raw blocks. `device` may be
 * ND_HOST. On a back end whose device works on host memory, every device index means ND_HOST.
 *
 * The calls are thread-safe, and wait for the device only where they say so. The caller owns a
 * block until nd_block_free or nd_close. */
#ifndef ND_MEMORY_H
#define ND_MEMORY_H

#include <nd/error.h>

/* What the allocator has counted for one device, or for host memory. */
typedef struct nd_memory_counters {
    size_t size;            /* set by the caller to sizeof(nd_memory_counters) */
    uint64_t hits;          /* allocations that needed no driver call */
    uint64_t misses;        /* allocations that needed one */
    uint64_t driver_calls;  /* calls that took memory from the driver or gave it back */
    uint64_t live;          /* bytes in blocks that are in use */
    uint64_t cached;        /* bytes kept for reuse */
    uint64_t reserved;      /* bytes held from the driver */
    uint64_t peak_live;     /* the most that was live; may count bytes granted to thread caches */
    uint64_t peak_reserved; /* the most that was reserved */
    uint64_t limit;         /* the most bytes that may be reserved */
} nd_memory_counters;

/* Fills `counters` with the present figures of a device, or of ND_HOST. Set `counters->size`
 * first. */
ND_API nd_status nd_memory_get_counters(nd_runtime *rt, int device, nd_memory_counters *counters);

/* Gives idle cached memory back to the driver until at most `keep_bytes` are cached. The driver may
 * wait for the device as it takes it. */
ND_API nd_status nd_memory_trim(nd_runtime *rt, int device, size_t keep_bytes);

/* Blocks until submitted work is done, then empties every cache on the host and all devices. */
ND_API nd_status nd_memory_purge(nd_runtime *rt);

/* Shares the devices with another library that caches memory too. From now on, a release that
 * leaves more than `keep_bytes` cached on a device waits for submitted work and gives the surplus
 * back. Before ndrt spills or fails for lack of memory it calls `make_room`, unless that is NULL,
 * for the other library to empty its cache. That runs on the thread that is short, and must not
 * call ndrt. A second call is refused with ND_ERROR_BUSY. */
ND_API nd_status nd_memory_share(nd_runtime *rt, size_t keep_bytes,
                                 void (*make_room)(void *user, int device), void *user);

/* Allocates a block of device memory, or with ND_HOST of pinned memory. It is aligned to 256 bytes
 * and has no work in flight on it. It counts against the limits and never moves. The call blocks
 * only when memory is short. */
ND_API nd_block *nd_block_alloc(nd_runtime *rt, int device, size_t bytes);

/* Frees a block. Your own work on it, and the copies that you started, must be done by then. Does
 * nothing with NULL. */
ND_API void nd_block_free(nd_runtime *rt, nd_block *block);

/* Returns the address of the block's memory, or NULL given NULL. */
ND_API void *nd_block_data(const nd_block *block);

/* Copies `bytes` bytes between two blocks, on any devices, and blocks until that is done. The
 * offsets are in bytes, and the two ranges must not overlap. */
ND_API nd_status nd_block_copy(nd_runtime *rt, nd_block *target, size_t target_offset,
                               const nd_block *source, size_t source_offset, size_t bytes);

/* Starts the copy that nd_block_copy would make, and returns an event (see nd_event_wait) for the
 * caller to release. Copies in flight are in no order. */
ND_API nd_event *nd_block_copy_async(nd_runtime *rt, nd_block *target, size_t target_offset,
                                     const nd_block *source, size_t source_offset, size_t bytes);

/* Copies `bytes` bytes from your own memory into a block, from byte `offset` on. It blocks. */
ND_API nd_status nd_block_write(nd_runtime *rt, nd_block *target, size_t offset, const void *data,
                                size_t bytes);

/* Copies `bytes` bytes of a block, from byte `offset` on, into your own memory. It blocks. */
ND_API nd_status nd_block_read(nd_runtime *rt, const nd_block *source, size_t offset, void *data,
                               size_t bytes);

#endif
