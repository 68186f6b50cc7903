/* Blocks from the allocator, and their way back while work on them may be in flight. */
#ifndef ND_BUFFER_BLOCKS_H
#define ND_BUFFER_BLOCKS_H

#include "stream.h"

/* A block that is idle, or in use only by `stream` if that is not NULL. Returns
 * ND_ERROR_OUT_OF_MEMORY with no message set: see nd_reclaim_block. */
nd_status nd_block_take(nd_engine *engine, int place, size_t bytes, const nd_stream *stream,
                        nd_block **block);

/* The block is reused only after the fences. Blocks only when too many are waiting. */
void nd_block_retire(nd_engine *engine, nd_block *block, const nd_fence *fences, int count);

/* Trims a device's cache to the engine's bound, waiting for submitted work if it is over that.
 * `put_by_bytes` are on their way to the cache. */
void nd_blocks_bound_cache(nd_engine *engine, int place, uint64_t put_by_bytes);

/* Asks the library that shares the device, if any, to empty its cache. Hold at most a context. */
void nd_blocks_ask_neighbour(nd_engine *engine, int device);

/* Releases the retired blocks whose fences are known to have passed. */
void nd_blocks_collect(nd_engine *engine);

/* Waits for all submitted work, after which every released block is the allocator's and idle. */
nd_status nd_blocks_drain(nd_engine *engine);

/* Has the memory handler give its idle buffers back to the allocator. */
void nd_blocks_trim_staging(nd_engine *engine);

/* Drains, then empties the memory handler's and the allocator's caches. */
nd_status nd_blocks_purge(nd_engine *engine);

#endif
