/* The allocator and the memory handler, as hosts see them. */
#include "blocks.h"
#include "cache.h"
#include "event.h"
#include "queue.h"
#include "reclaim.h"
#include "recorder.h"
#include "sized.h"

static nd_status find_place(const char *name, nd_runtime *rt, int device, int *place) {
    ND_TRY(nd_runtime_check(name, rt));
    ND_TRY(nd_fail_in(name, nd_engine_check_device(&rt->engine, device)));
    *place = nd_work_place(&rt->engine, device);
    return ND_OK;
}

nd_status nd_memory_get_counters(nd_runtime *rt, int device, nd_memory_counters *counters) {
    int place;
    ND_TRY(find_place("memory_get_counters", rt, device, &place));
    if (!counters || counters->size < sizeof counters->size)
        return nd_fail(ND_ERROR_ARGUMENT, "memory_get_counters: set `size` in the counters");
    nd_blocks_collect(&rt->engine);
    nd_memory_counters own = {.size = sizeof own};
    rt->engine.allocator->allocator.get_counters(rt->engine.allocator->state, place, &own);
    own.size = sizeof own; /* an allocator of another age may have put its own there */
    nd_copy_sized(counters, counters->size, &own);
    return ND_OK;
}

nd_status nd_memory_trim(nd_runtime *rt, int device, size_t keep_bytes) {
    int place;
    ND_TRY(find_place("memory_trim", rt, device, &place));
    ND_TRY(nd_fail_in("memory_trim", nd_streams_poll(&rt->engine)));
    nd_blocks_collect(&rt->engine);
    rt->engine.allocator->allocator.trim(rt->engine.allocator->state, place, keep_bytes);
    return ND_OK;
}

nd_status nd_memory_purge(nd_runtime *rt) {
    ND_TRY(nd_runtime_check("memory_purge", rt));
    nd_cache_purge(rt->tads);
    nd_cache_purge(rt->constants);
    nd_shape_table_purge(rt->shapes);
    return nd_fail_in("memory_purge", nd_blocks_purge(&rt->engine));
}

nd_status nd_memory_share(nd_runtime *rt, size_t keep_bytes,
                          void (*make_room)(void *user, int device), void *user) {
    ND_TRY(nd_runtime_check("memory_share", rt));
    nd_engine *engine = &rt->engine;
    if (atomic_flag_test_and_set(&engine->is_sharing))
        return nd_fail(ND_ERROR_BUSY, "memory_share: the runtime shares its devices already");
    engine->make_room = make_room;
    engine->neighbour = user;
    engine->cache_bound = keep_bytes > 0 ? keep_bytes : 1;
    for (int place = 0; place < nd_engine_place_end(engine); place++)
        nd_blocks_bound_cache(engine, place, 0);
    return ND_OK;
}

nd_block *nd_block_alloc(nd_runtime *rt, int device, size_t bytes) {
    int place;
    if (find_place("block_alloc", rt, device, &place) != ND_OK) return NULL;
    if (bytes == 0) {
        nd_set_error(ND_ERROR_ARGUMENT, "block_alloc: a block needs at least one byte");
        return NULL;
    }
    nd_engine *engine = &rt->engine;
    nd_block *block;
    nd_status status = nd_block_take(engine, place, bytes, NULL, &block);
    if (status == ND_ERROR_OUT_OF_MEMORY && (status = nd_queue_free_orphans(rt)) == ND_OK) {
        if (place != ND_HOST) nd_blocks_ask_neighbour(engine, place);
        nd_log_defer();
        nd_rwlock_write(&engine->gate);
        status = nd_reclaim_block(engine, place, bytes, &block);
        nd_rwlock_unlock(&engine->gate);
        nd_log_resume();
    }
    return nd_fail_in("block_alloc", status) == ND_OK ? block : NULL;
}

void nd_block_free(nd_runtime *rt, nd_block *block) {
    if (rt && block && nd_runtime_check_open("block_free", rt) == ND_OK &&
        !nd_engine_forked(&rt->engine))
        nd_block_retire(&rt->engine, block, NULL, 0);
}

void *nd_block_data(const nd_block *block) { return block ? block->data : NULL; }

/* One end of a raw copy. */
typedef struct copy_end {
    char *data;
    int device;
} copy_end;

/* nd_close frees the blocks, so the runtime is checked first. */
static nd_status block_end(const nd_runtime *rt, const nd_block *block, size_t offset, size_t bytes,
                           copy_end *end) {
    ND_TRY(nd_runtime_check("block_copy", rt));
    if (!block) return nd_fail_null("block_copy");
    if (offset > block->bytes || bytes > block->bytes - offset)
        return nd_fail(ND_ERROR_INDEX, "block_copy: %zu bytes at offset %zu overrun a block of %zu",
                       bytes, offset, block->bytes);
    *end = (copy_end){(char *)block->data + offset, block->device};
    return ND_OK;
}

typedef struct raw_copy {
    nd_task task;
    nd_copy_call copy;
} raw_copy;

static nd_status launch_copy(nd_task *task) {
    return nd_stream_copy(task->stream, &((raw_copy *)task)->copy);
}

static nd_status submit_copy(nd_runtime *rt, copy_end target, copy_end source, size_t bytes,
                             nd_fence *fence) {
    *fence = (nd_fence){0};
    ND_TRY(nd_refuse_recording("block_copy", &rt->engine));
    if (bytes == 0) return ND_OK;
    if (!target.data || !source.data)
        return nd_fail(ND_ERROR_ARGUMENT, "block_copy: the data pointer is NULL");
    uintptr_t to = (uintptr_t)target.data, from = (uintptr_t)source.data;
    if ((to > from ? to - from : from - to) < bytes)
        return nd_fail(ND_ERROR_ARGUMENT, "block_copy: the two ranges overlap");
    int device = target.device >= 0 ? target.device : source.device >= 0 ? source.device : 0;
    raw_copy self = {{"block_copy", device, .launch = launch_copy},
                     {sizeof self.copy, target.data, source.data, target.device, source.device,
                      .row_bytes = bytes, .rows = 1}};
    nd_status status = nd_task_submit(&rt->engine, &self.task);
    *fence = self.task.fence;
    return status;
}

/* Waits even for a copy that failed part of the way, since the host may now free the blocks. */
static nd_status copy_and_wait(nd_runtime *rt, copy_end target, copy_end source, size_t bytes) {
    nd_fence fence;
    nd_status status = submit_copy(rt, target, source, bytes, &fence);
    ND_TRY(nd_fail_in("block_copy", nd_fence_wait(fence)));
    return status;
}

nd_status nd_block_copy(nd_runtime *rt, nd_block *target, size_t target_offset,
                        const nd_block *source, size_t source_offset, size_t bytes) {
    copy_end to, from;
    ND_TRY(block_end(rt, target, target_offset, bytes, &to));
    ND_TRY(block_end(rt, source, source_offset, bytes, &from));
    return copy_and_wait(rt, to, from, bytes);
}

nd_event *nd_block_copy_async(nd_runtime *rt, nd_block *target, size_t target_offset,
                              const nd_block *source, size_t source_offset, size_t bytes) {
    copy_end to, from;
    nd_fence fence = {0};
    nd_event *event = NULL;
    if (block_end(rt, target, target_offset, bytes, &to) == ND_OK &&
        block_end(rt, source, source_offset, bytes, &from) == ND_OK &&
        submit_copy(rt, to, from, bytes, &fence) == ND_OK)
        event = nd_event_create(&rt->engine, fence, NULL, NULL);
    if (!event) (void)nd_fence_wait(fence);
    return event;
}

nd_status nd_block_write(nd_runtime *rt, nd_block *target, size_t offset, const void *data,
                         size_t bytes) {
    copy_end to;
    ND_TRY(block_end(rt, target, offset, bytes, &to));
    return copy_and_wait(rt, to, (copy_end){(char *)data, ND_PAGEABLE}, bytes);
}

nd_status nd_block_read(nd_runtime *rt, const nd_block *source, size_t offset, void *data,
                        size_t bytes) {
    copy_end from;
    ND_TRY(block_end(rt, source, offset, bytes, &from));
    return copy_and_wait(rt, (copy_end){data, ND_PAGEABLE}, from, bytes);
}
