#include "external.h"

#include "replica.h"

#include <stdlib.h>

/* Past this many released wraps with work in flight, a release waits. */
enum { MAX_LEAVING = 64 };

static bool meet(const nd_block *a, const nd_block *b) {
    uintptr_t first = (uintptr_t)a->data, second = (uintptr_t)b->data;
    return a->bytes > 0 && b->bytes > 0 && first < second + b->bytes && second < first + a->bytes;
}

static bool meets_any(const nd_engine *engine, const nd_external *external) {
    return nd_intervals_meet(engine->pageable_ranges, &external->range) ||
           nd_intervals_meet(engine->streamed_ranges, &external->range);
}

/* Hold the engine's external lock. */
static void set_listed(nd_engine *engine, nd_external *external, bool listed) {
    const nd_block *memory = &external->memory;
    if (memory->bytes == 0) return;
    nd_interval **ranges =
        memory->device == ND_PAGEABLE ? &engine->pageable_ranges : &engine->streamed_ranges;
    if (listed) {
        uintptr_t start = (uintptr_t)memory->data;
        external->range = (nd_interval){.start = start, .end = start + memory->bytes};
        external->met_another = meets_any(engine, external);
    }
    *ranges = listed ? nd_intervals_add(*ranges, &external->range)
                     : nd_intervals_remove(*ranges, &external->range);
    if (external->met_another) engine->overlap_count += listed ? 1 : -1;
}

/* Each stream is listed once, however many partners name it. */
static void add_stream_partner(nd_external *external, nd_partner *partner) {
    nd_list_init(&partner->peers);
    for (nd_link *link = external->streams.next; link != &external->streams; link = link->next) {
        nd_partner *listed = ND_CONTAINER(link, nd_partner, link);
        if (listed->stream != partner->stream) continue;
        nd_list_append(&listed->peers, &partner->peers);
        nd_list_init(&partner->link);
        return;
    }
    nd_list_append(&external->streams, &partner->link);
}

static void remove_stream_partner(nd_partner *partner) {
    if (!nd_list_empty(&partner->link) && !nd_list_empty(&partner->peers))
        nd_list_append(&partner->link, &ND_CONTAINER(partner->peers.next, nd_partner, peers)->link);
    nd_list_remove(&partner->link);
    nd_list_remove(&partner->peers);
}

void nd_partner_set(nd_buffer *buffer, nd_partner *partner, bool present) {
    nd_engine *engine = buffer->engine;
    nd_external *external = buffer->external;
    int change = present ? 1 : -1;
    pthread_mutex_lock(&engine->external_lock);
    if (buffer->partner_count == !present) set_listed(engine, external, present);
    nd_lock_take(&buffer->lock);
    if (partner->handoff == ND_HANDOFF_BLOCKING) external->blocking_partners += change;
    if (partner->handoff == ND_HANDOFF_STREAM && present) add_stream_partner(external, partner);
    if (partner->handoff == ND_HANDOFF_STREAM && !present) remove_stream_partner(partner);
    buffer->partner_count += change;
    nd_lock_give(&buffer->lock);
    pthread_mutex_unlock(&engine->external_lock);
}

nd_status nd_external_provide(nd_buffer *buffer) {
    static _Atomic uint64_t last_id;
    nd_external *none = NULL, *external = buffer->external ? NULL : calloc(1, sizeof *external);
    if (!external) return buffer->external ? ND_OK : nd_fail_no_memory();
    external->id = ++last_id;
    nd_list_init(&external->streams);
    if (!atomic_compare_exchange_strong(&buffer->external, &none, external)) free(external);
    return ND_OK;
}

/* A default stream is that of the device which is current. */
static nd_status order_streams(const nd_external *external, nd_engine *engine, int leader_device,
                               void *follower, void *leader) {
    void *previous;
    ND_TRY(nd_device_enter(engine, external->device, &previous));
    nd_status status = nd_native_follow(engine, leader_device, follower, leader);
    nd_device_leave(engine, previous);
    return status;
}

nd_status nd_partner_lead(const nd_external *external, const nd_partner *partner,
                          nd_stream *stream) {
    ND_TRY(nd_native_refuse_capture(stream->engine, external->device, partner->stream));
    return order_streams(external, stream->engine, external->device, stream->native,
                         partner->stream);
}

nd_status nd_partner_follow(const nd_external *external, const nd_partner *partner,
                            nd_stream *stream) {
    return order_streams(external, stream->engine, stream->device, partner->stream, stream->native);
}

static void run_callback(nd_deferred_call *call) {
    nd_external *external = ND_CONTAINER(call, nd_external, release);
    if (external->callback) external->callback(external->user);
    free(external->last_work.readers.more);
    free(external);
}

static bool is_idle(nd_external *external) {
    bool idle = false;
    return nd_replica_poll(&external->last_work, &idle) == ND_ERROR_DEVICE_LOST || idle;
}

void nd_externals_collect(nd_engine *engine) {
    if (engine->leaving_count == 0) return;
    nd_error error; /* a fault of the device shows in the next call */
    nd_error_save(&error);
    nd_log_defer();
    pthread_mutex_lock(&engine->external_lock);
    for (nd_link *link = engine->leaving.next, *next; link != &engine->leaving; link = next) {
        next = link->next;
        nd_external *external = ND_CONTAINER(link, nd_external, leaving);
        if (!is_idle(external)) continue;
        nd_list_remove(link);
        engine->leaving_count--;
        set_listed(engine, external, false);
        nd_call_when_free(&external->release);
    }
    pthread_mutex_unlock(&engine->external_lock);
    nd_log_resume();
    nd_error_restore(&error);
}

void nd_external_finish(nd_buffer *buffer) {
    nd_engine *engine = buffer->engine;
    nd_external *external = buffer->external;
    if (!external->is_wrap) {
        free(external);
        return;
    }
    nd_replica *replica = nd_buffer_replica(buffer, external->place);
    external->last_work = *replica;
    external->release.run = run_callback;
    *replica = (nd_replica){0};
    nd_error error;
    nd_error_save(&error);
    if (engine->state != ND_OK || engine->leaving_count >= MAX_LEAVING)
        (void)nd_replica_order(&external->last_work, ND_ACCESS_WRITE, NULL);
    bool idle = is_idle(external);
    nd_error_restore(&error);

    /* An idle one stays off the list, from which another thread could take its callback. */
    pthread_mutex_lock(&engine->external_lock);
    if (idle)
        set_listed(engine, external, false);
    else
        nd_list_append(&engine->leaving, &external->leaving);
    engine->leaving_count += !idle;
    pthread_mutex_unlock(&engine->external_lock);
    if (idle) nd_call_when_free(&external->release);
    nd_externals_collect(engine);
}

bool nd_external_needs_all_work(const nd_buffer *buffer) {
    nd_engine *engine = buffer->engine;
    const nd_external *external = buffer->external;
    if (engine->overlap_count == 0 || external->memory.bytes == 0) return false;
    pthread_mutex_lock(&engine->external_lock);
    bool needs = external->memory.device == ND_PAGEABLE
                     ? nd_intervals_meet(engine->streamed_ranges, &external->range)
                     : meets_any(engine, external);
    pthread_mutex_unlock(&engine->external_lock);
    return needs;
}

bool nd_externals_meet(const nd_buffer *a, const nd_buffer *b) {
    if (a == b || a->engine->overlap_count == 0 || !nd_buffer_is_external(b)) return false;
    pthread_mutex_lock(&a->engine->external_lock);
    bool alias = meet(&a->external->memory, &b->external->memory);
    pthread_mutex_unlock(&a->engine->external_lock);
    return alias;
}

typedef struct used_range {
    uintptr_t start, end;
    const nd_buffer *buffer;
    bool is_written;
} used_range;

/* The uses of one buffer come together, those that write first. */
static int by_start(const void *first, const void *second) {
    const used_range *a = first, *b = second;
    if (a->start != b->start) return a->start < b->start ? -1 : 1;
    if (a->buffer != b->buffer) return (uintptr_t)a->buffer < (uintptr_t)b->buffer ? -1 : 1;
    return b->is_written - a->is_written;
}

static bool writes_an_overlap(used_range *ranges, size_t count) {
    qsort(ranges, count, sizeof *ranges, by_start);
    uintptr_t used_end = 0, written_end = 0;
    for (const used_range *range = ranges; range < ranges + count; range++) {
        if (range > ranges && range->buffer == range[-1].buffer) continue;
        if (range->start < (range->is_written ? used_end : written_end)) return true;
        if (range->end > used_end) used_end = range->end;
        if (range->is_written) written_end = range->end;
    }
    return false;
}

nd_status nd_externals_check_apart(const nd_task *task) {
    if (task->use_count == 0 || task->uses->buffer->engine->overlap_count == 0) return ND_OK;
    nd_engine *engine = task->uses->buffer->engine;
    used_range *ranges = calloc(task->use_count, sizeof *ranges);
    if (!ranges) return nd_fail_no_memory();
    size_t count = 0;
    pthread_mutex_lock(&engine->external_lock);
    for (const nd_use *use = task->uses; use < task->uses + task->use_count; use++) {
        if (!nd_buffer_is_external(use->buffer) || use->buffer->bytes == 0) continue;
        const nd_interval *range = &use->buffer->external->range;
        ranges[count++] =
            (used_range){range->start, range->end, use->buffer, use->mode & ND_ACCESS_WRITE};
    }
    pthread_mutex_unlock(&engine->external_lock);
    bool overlap = writes_an_overlap(ranges, count);
    free(ranges);
    if (!overlap) return ND_OK;
    return nd_fail(ND_ERROR_UNSUPPORTED,
                   "it writes one of two wraps that overlap; use views of one wrap");
}
