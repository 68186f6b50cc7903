#include "reclaim.h"

#include "blocks.h"
#include "buffer.h"
#include "external.h"
#include "replica.h"
#include "span.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

static bool retain_if_alive(nd_buffer *buffer) {
    size_t references = buffer->references;
    while (references > 0)
        if (atomic_compare_exchange_weak(&buffer->references, &references, references + 1))
            return true;
    return false;
}

static nd_replica *resident_of(nd_link *link) { return ND_CONTAINER(link, nd_replica, resident); }

static int by_last_use(const void *a, const void *b) {
    uint64_t first = (*(nd_replica *const *)a)->last_use,
             second = (*(nd_replica *const *)b)->last_use;
    return (first > second) - (first < second);
}

/* Moves the other residents to the end of `oldest_first`. */
static nd_status sort_residents(nd_engine *engine, nd_place *place) {
    nd_lock_take(&place->lock);
    size_t count = 0;
    for (nd_link *link = place->residents.next; link != &place->residents; link = link->next)
        count++;
    nd_replica **replicas = (nd_replica **)calloc(count + 1, sizeof(nd_replica *));
    if (replicas) {
        for (size_t i = 0; i < count; i++)
            replicas[i] = resident_of(nd_list_pop(&place->residents));
        qsort((void *)replicas, count, sizeof(nd_replica *), by_last_use);
        for (size_t i = 0; i < count; i++)
            nd_list_append(&place->oldest_first, &replicas[i]->resident);
        place->sorted_at = engine->clock;
    }
    nd_lock_give(&place->lock);
    if (!replicas) return nd_fail_no_memory();
    free((void *)replicas);
    return ND_OK;
}

/* Retains the next buffer of `oldest_first` that was last used before `time`; NULL at the end. One
 * that another thread is in the middle of freeing is waited for. */
static nd_buffer *take_oldest(nd_place *place, uint64_t time) {
    nd_buffer *taken = NULL;
    nd_lock_take(&place->lock);
    while (!taken && !nd_list_empty(&place->oldest_first)) {
        nd_replica *replica = resident_of(place->oldest_first.next);
        if (replica->last_use < time && !retain_if_alive(replica->buffer)) {
            nd_lock_give(&place->lock);
            sched_yield();
            nd_lock_take(&place->lock);
            continue;
        }
        if (replica->last_use < time) taken = replica->buffer;
        nd_list_append(&place->residents, nd_list_pop(&place->oldest_first));
    }
    nd_lock_give(&place->lock);
    return taken;
}

/* Whether the buffer can give up its block, and whether that holds the only copy of its contents.
 */
static bool is_evictable(nd_buffer *buffer, int place, bool *only_copy) {
    nd_lock_take(&buffer->lock);
    const nd_replica *replica = nd_buffer_replica(buffer, place);
    bool idle = replica->block && !replica->is_lent && !nd_buffer_is_external(buffer) &&
                !buffer->write_holder &&
                buffer->read_holds + buffer->read_brackets + buffer->write_brackets == 0;
    *only_copy = buffer->version > 0 && !buffer->is_constant &&
                 nd_replica_is_current(buffer, place) &&
                 nd_replica_find_current(buffer, place) == ND_PAGEABLE;
    nd_lock_give(&buffer->lock);
    return idle && !(*only_copy && place == ND_HOST);
}

static nd_status give_up_replica(nd_buffer *buffer, int place, bool only_copy) {
    nd_engine *engine = buffer->engine;
    nd_stream *stream = NULL;
    nd_block *block = NULL;
    if (only_copy) ND_TRY(nd_lane_stream(engine, place, ND_LANE_DOWNLOAD, &stream));
    if (only_copy && !nd_buffer_replica(buffer, ND_HOST)->block) {
        nd_status status = nd_block_take(engine, ND_HOST, buffer->bytes, stream, &block);
        if (status == ND_ERROR_OUT_OF_MEMORY)
            status = nd_reclaim_block(engine, ND_HOST, buffer->bytes, &block);
        if (status != ND_OK) return status == ND_ERROR_OUT_OF_MEMORY ? ND_DECLINED : status;
    }
    nd_lock_take(&buffer->lock);
    if (block) nd_replica_attach(buffer, ND_HOST, block, false);
    nd_status status = only_copy ? nd_replica_refresh(buffer, ND_HOST, stream) : ND_OK;
    if (status == ND_OK)
        status = nd_replica_order(nd_buffer_replica(buffer, place), ND_ACCESS_WRITE, NULL);
    if (status == ND_OK) nd_replica_drop(buffer, place);
    nd_lock_give(&buffer->lock);
    if (status == ND_OK && only_copy) nd_count(engine, ND_COUNTER_SPILLS, 1);
    return status;
}

/* Returns ND_DECLINED if the buffer has to stay. */
static nd_status evict(nd_buffer *buffer, int place) {
    bool only_copy;
    if (!is_evictable(buffer, place, &only_copy)) return ND_DECLINED;
    const nd_backend *backend = buffer->engine->backend;
    nd_span span = nd_host_span_begin(backend, only_copy ? "spill" : "evict", NULL);
    span.bytes = buffer->bytes;
    return nd_host_span_end(backend, &span, give_up_replica(buffer, place, only_copy));
}

static nd_status evict_older(nd_engine *engine, int place, uint64_t time, size_t bytes,
                             nd_block **block) {
    nd_status status = ND_ERROR_OUT_OF_MEMORY;
    for (nd_buffer *buffer; status == ND_ERROR_OUT_OF_MEMORY &&
                            (buffer = take_oldest(nd_engine_place(engine, place), time));) {
        nd_status evicted = evict(buffer, place);
        nd_buffer_release(buffer);
        if (evicted == ND_DECLINED) continue;
        status = evicted == ND_OK ? nd_block_take(engine, place, bytes, NULL, block) : evicted;
    }
    return status;
}

/* Buffers that have not been used since the last sort are still the oldest, and still in order, so
 * one sort serves many shortages. */
static nd_status evict_until_taken(nd_engine *engine, int place, size_t bytes, nd_block **block) {
    nd_place *lists = nd_engine_place(engine, place);
    nd_status status = evict_older(engine, place, lists->sorted_at, bytes, block);
    if (status != ND_ERROR_OUT_OF_MEMORY) return status;
    ND_TRY(sort_residents(engine, lists));
    return evict_older(engine, place, UINT64_MAX, bytes, block);
}

static nd_status drain_and_take(nd_engine *engine, int place, size_t bytes, nd_block **block) {
    ND_TRY(nd_blocks_drain(engine));
    return nd_block_take(engine, place, bytes, NULL, block);
}

static nd_status refuse(nd_engine *engine, int place, size_t bytes) {
    nd_memory_counters counters = {.size = sizeof counters};
    engine->allocator->allocator.get_counters(engine->allocator->state, place, &counters);
    char name[32] = "the host";
    if (place != ND_HOST) snprintf(name, sizeof name, "device %d", place);
    return nd_fail(ND_ERROR_OUT_OF_MEMORY,
                   "out of memory on %s: a request of %zu bytes, with %" PRIu64 " live, %" PRIu64
                   " cached and %" PRIu64 " reserved, against a limit of %" PRIu64
                   " (memory.%s_limit)",
                   name, bytes, counters.live, counters.cached, counters.reserved, counters.limit,
                   place == ND_HOST ? "host" : "device");
}

nd_status nd_reclaim_block(nd_engine *engine, int place, size_t bytes, nd_block **block) {
    if (bytes > nd_engine_place(engine, place)->limit) return refuse(engine, place, bytes);
    nd_error error;
    nd_error_save(&error);
    nd_status status = drain_and_take(engine, place, bytes, block);
    if (status == ND_ERROR_OUT_OF_MEMORY) status = evict_until_taken(engine, place, bytes, block);
    if (status == ND_ERROR_OUT_OF_MEMORY && place == ND_HOST) nd_blocks_trim_staging(engine);
    /* Other threads may have released buffers meanwhile. */
    if (status == ND_ERROR_OUT_OF_MEMORY) status = drain_and_take(engine, place, bytes, block);
    if (status == ND_OK) nd_error_restore(&error);
    return status == ND_ERROR_OUT_OF_MEMORY ? refuse(engine, place, bytes) : status;
}

bool nd_reclaim_operands(nd_engine *engine, const nd_task *task) {
    int place = nd_work_place(engine, task->device);
    size_t bytes = task->workspace_bytes;
    for (size_t i = 0; i < task->use_count; i++)
        if (task->uses[i].place == place &&
            __builtin_add_overflow(bytes, nd_buffer_charge(task->uses[i].buffer, place), &bytes))
            return false;
    if (place == ND_HOST || bytes > nd_engine_place(engine, place)->limit) return false;
    bool moved = false;
    for (size_t i = 0; i < task->use_count; i++)
        if (task->uses[i].place == place) moved |= evict(task->uses[i].buffer, place) == ND_OK;
    return moved;
}
