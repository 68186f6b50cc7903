#include "blocks.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RETIRED = 256 };

typedef struct retired_block {
    nd_link link;
    nd_block *block;
    int count;
    nd_fence fences[];
} retired_block;

nd_status nd_block_take(nd_engine *engine, int place, size_t bytes, const nd_stream *stream,
                        nd_block **block) {
    const nd_bound_provider *bound = engine->allocator;
    const nd_timeline *timeline = stream ? &stream->timeline : NULL;
    nd_status status =
        bound->allocator.allocate(bound->state, place, bytes, timeline, ND_ALLOCATE_CACHED, block);
    if (status != ND_DECLINED) return status;

    ND_TRY(nd_streams_poll(engine));
    nd_blocks_collect(engine);
    nd_error error;
    nd_error_save(&error);
    status =
        bound->allocator.allocate(bound->state, place, bytes, timeline, ND_ALLOCATE_ANY, block);
    if (status == ND_OK || status == ND_ERROR_OUT_OF_MEMORY) nd_error_restore(&error);
    return nd_engine_note(engine, status);
}

/* The allocator can keep track of one fence. */
static bool try_release(nd_engine *engine, nd_block *block, const nd_fence *fences, int count) {
    block->fence = (nd_fence){0};
    for (int i = 0; i < count; i++) {
        if (nd_fence_passed(fences[i])) continue;
        if (block->fence.timeline) return false;
        block->fence = fences[i];
    }
    return engine->allocator->allocator.release(engine->allocator->state, block);
}

void nd_blocks_collect(nd_engine *engine) {
    if (engine->retired_count == 0) return;
    pthread_mutex_lock(&engine->retire_lock);
    for (nd_link *link = engine->retired.next, *next; link != &engine->retired; link = next) {
        next = link->next;
        retired_block *retired = ND_CONTAINER(link, retired_block, link);
        if (!try_release(engine, retired->block, retired->fences, retired->count)) continue;
        nd_list_remove(link);
        free(retired);
        engine->retired_count--;
    }
    pthread_mutex_unlock(&engine->retire_lock);
}

nd_status nd_blocks_drain(nd_engine *engine) {
    nd_status status = nd_streams_wait(engine);
    nd_blocks_collect(engine);
    return status;
}

static void put_by(nd_engine *engine, nd_block *block, const nd_fence *fences, int count) {
    retired_block *retired = malloc(sizeof *retired + (size_t)count * sizeof *fences);
    if (!retired) {
        /* If even the wait fails, the block stays out until the allocator closes. */
        if (nd_streams_wait(engine) == ND_OK) try_release(engine, block, fences, count);
        return;
    }
    retired->block = block;
    retired->count = count;
    memcpy(retired->fences, fences, (size_t)count * sizeof *fences);
    pthread_mutex_lock(&engine->retire_lock);
    nd_list_append(&engine->retired, &retired->link);
    engine->retired_count++;
    pthread_mutex_unlock(&engine->retire_lock);

    if (engine->retired_count < MAX_RETIRED) return;
    if (nd_streams_poll(engine) == ND_OK) nd_blocks_collect(engine);
    if (engine->retired_count > MAX_RETIRED / 2) (void)nd_blocks_drain(engine);
}

/* Counting the cache takes a lock, so it is done only each time a part of the bound is released. */
static bool may_pass_bound(nd_engine *engine, const nd_block *block) {
    uint64_t bound = engine->cache_bound;
    if (bound == 0 || block->device == ND_HOST) return false;
    _Atomic uint64_t *released = &nd_engine_place(engine, block->device)->released;
    if (atomic_fetch_add(released, block->bytes) + block->bytes < bound / 16) return false;
    *released = 0;
    return true;
}

void nd_blocks_bound_cache(nd_engine *engine, int place, uint64_t put_by_bytes) {
    const nd_bound_provider *bound = engine->allocator;
    nd_memory_counters counters = {.size = sizeof counters};
    bound->allocator.get_counters(bound->state, place, &counters);
    if (counters.cached + put_by_bytes <= engine->cache_bound) return;
    (void)nd_blocks_drain(engine);
    bound->allocator.trim(bound->state, place, engine->cache_bound);
}

void nd_block_retire(nd_engine *engine, nd_block *block, const nd_fence *fences, int count) {
    int place = block->device;
    size_t bytes = block->bytes;
    bool bounds = may_pass_bound(engine, block);
    bool released = try_release(engine, block, fences, count);
    if (released && !bounds) return;
    nd_error error; /* releasing cannot fail; a fault of the device shows in the next call */
    nd_error_save(&error);
    if (!released) put_by(engine, block, fences, count);
    if (bounds) nd_blocks_bound_cache(engine, place, released ? 0 : bytes);
    nd_error_restore(&error);
}

void nd_blocks_ask_neighbour(nd_engine *engine, int device) {
    if (engine->cache_bound == 0 || engine->works_on_host || !engine->make_room) return;
    nd_error error;
    nd_error_save(&error);
    engine->make_room(engine->neighbour, device);
    nd_error_restore(&error);
}

void nd_blocks_trim_staging(nd_engine *engine) {
    const nd_bound_provider *handler = engine->memory;
    if (!handler->memory.trim) return;
    nd_error error; /* a fault of the device shows in the next call */
    nd_error_save(&error);
    handler->memory.trim(handler->state);
    nd_error_restore(&error);
}

nd_status nd_blocks_purge(nd_engine *engine) {
    nd_status status = nd_blocks_drain(engine);
    nd_blocks_trim_staging(engine);
    for (int place = ND_HOST; place < nd_engine_place_end(engine); place++)
        engine->allocator->allocator.trim(engine->allocator->state, place, 0);
    return status;
}
