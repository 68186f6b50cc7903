#include "external_access.h"

#include "blocks.h"
#include "replica.h"

#include <stdlib.h>

static bool reaches(const nd_task *task, const nd_use *use) {
    const nd_external *external = use->buffer->external;
    int where = external->memory.device;
    if (use->place != external->place) return false;
    if (!task->stream) return where < 0;
    if (task->reaches_anywhere || where == ND_HOST) return true;
    return where == task->device || use->buffer->engine->device->device.synchronous;
}

/* A task may list thousands of buffers, and each more than once. */
static nd_external_access **bucket_of(const nd_task *task, const nd_buffer *buffer) {
    uint64_t hash = (uintptr_t)buffer * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return &task->access_buckets[hash * task->use_count >> 32];
}

nd_status nd_external_access_open(nd_task *task, const nd_use *use, nd_external_access **access) {
    nd_buffer *buffer = use->buffer;
    for (*access = task->external_accesses ? *bucket_of(task, buffer) : NULL; *access;
         *access = (*access)->next_in_bucket)
        if ((*access)->buffer == buffer && (*access)->place == use->place) return ND_OK;
    if (!nd_buffer_is_external(buffer)) return ND_OK;
    nd_stream *stream = task->stream;
    if (!stream)
        ND_TRY(nd_lane_stream(buffer->engine, buffer->external->device, ND_LANE_DOWNLOAD, &stream));
    size_t bucket_count = task->external_accesses ? 0 : task->use_count;
    if (!(*access = calloc(1, sizeof **access + bucket_count * sizeof(nd_external_access *))))
        return nd_fail_no_memory();
    if (bucket_count > 0) task->access_buckets = (nd_external_access **)(*access + 1);
    nd_external_access **bucket = bucket_of(task, buffer);
    **access = (nd_external_access){.next = task->external_accesses,
                                    .next_in_bucket = *bucket,
                                    .buffer = buffer,
                                    .place = use->place,
                                    .borrows = !reaches(task, use),
                                    .stream = stream};
    task->external_accesses = *bucket = *access;
    return ND_OK;
}

/* Overlapping buffers know nothing of each other's work, so the task follows all there is. The CPU
 * touches pageable memory, also when a stream copies it. */
static nd_status follow_overlaps(const nd_external_access *access, const nd_task *task) {
    nd_engine *engine = access->buffer->engine;
    const nd_external *external = access->buffer->external;
    if (!nd_external_needs_all_work(access->buffer)) return ND_OK;
    if (!task->stream || external->memory.device == ND_PAGEABLE) return nd_streams_wait(engine);
    for (nd_stream *other = engine->streams; other; other = other->next)
        ND_TRY(nd_stream_follow(task->stream, (nd_fence){&other->timeline, other->submitted}));
    return ND_OK;
}

static nd_status follow_partners(const nd_external_access *access, const nd_task *task) {
    const nd_external *external = access->buffer->external;
    bool followed = false;
    for (nd_link *link = external->streams.next; link != &external->streams; link = link->next) {
        const nd_partner *partner = ND_CONTAINER(link, nd_partner, link);
        ND_TRY(nd_partner_lead(external, partner, access->stream));
        followed = true;
    }
    return followed && !task->stream ? nd_fence_wait(nd_stream_advance(access->stream)) : ND_OK;
}

static nd_status copy_elements(nd_external_access *access, const nd_task *task,
                               nd_access_mode mode) {
    const nd_external *external = access->buffer->external;
    nd_block outside = external->memory;
    if (access->original)
        outside.data = access->original + (mode == ND_ACCESS_WRITE) * outside.bytes;
    const nd_block *target = mode == ND_ACCESS_WRITE ? &outside : access->block;
    const nd_block *source = mode == ND_ACCESS_WRITE ? access->block : &outside;
    nd_status status = nd_runs_copy(&external->runs, access->stream,
                                    (nd_copy_call){.target = target->data,
                                                   .source = source->data,
                                                   .target_device = target->device,
                                                   .source_device = source->device});
    access->fence = nd_stream_advance(access->stream); /* a failed copy may be submitted in part */
    nd_use home = {.buffer = access->buffer, .mode = mode, .place = external->place};
    nd_lock_take(&access->buffer->lock);
    nd_external_access_note(&home, access->fence);
    nd_lock_give(&access->buffer->lock);
    if (!task->stream) ND_TRY(nd_fence_wait(access->fence));
    return status;
}

/* Meanwhile the host may change the elements outside the view, so only those that the task changes
 * may be written back. The block is filled from a snapshot, which shows which they are. */
static nd_status take_snapshot(nd_external_access *access) {
    const nd_external *external = access->buffer->external;
    if (!(access->original = malloc(2 * external->memory.bytes))) return nd_fail_no_memory();
    nd_runs_copy_on_host(&external->runs, access->original, external->memory.data, NULL, 0);
    access->is_filled = false;
    return ND_OK;
}

nd_status nd_external_access_prepare(nd_external_access *access, const nd_task *task, nd_use *use) {
    nd_buffer *buffer = use->buffer;
    int home = buffer->external->place;
    ND_TRY(follow_overlaps(access, task));
    nd_lock_take(&buffer->lock);
    nd_status status = nd_replica_order(nd_buffer_replica(buffer, home), use->mode, task->stream);
    if (status == ND_OK) status = follow_partners(access, task);
    use->data = access->block ? access->block->data : nd_replica_use(buffer, home);
    nd_lock_give(&buffer->lock);
    ND_TRY(status);
    if (use->mode & ND_ACCESS_WRITE) access->is_written = true;
    if (access->block && use->mode == ND_ACCESS_READ_WRITE && buffer->external->part_width &&
        !access->original && buffer->external->memory.device == ND_PAGEABLE)
        ND_TRY(take_snapshot(access));
    if (!access->block || access->is_filled || !(use->mode & ND_ACCESS_READ)) return ND_OK;
    access->is_filled = true;
    return copy_elements(access, task, ND_ACCESS_READ);
}

nd_status nd_external_accesses_write_back(const nd_task *task) {
    for (nd_external_access *access = task->external_accesses; access; access = access->next) {
        if (!access->block || !access->is_written) continue;
        ND_TRY(copy_elements(access, task, ND_ACCESS_WRITE));
        const nd_external *external = access->buffer->external;
        if (access->original)
            nd_runs_copy_on_host(&external->runs, external->memory.data,
                                 access->original + external->memory.bytes, access->original,
                                 external->part_width);
    }
    return ND_OK;
}

int nd_external_access_note(const nd_use *use, nd_fence fence) {
    nd_buffer *buffer = use->buffer;
    bool borrowed = use->data != nd_buffer_replica(buffer, use->place)->data;
    int place = borrowed ? buffer->external->place : use->place;
    nd_replica *replica = nd_buffer_replica(buffer, place);
    /* A copy has finished with pageable memory when it returns. */
    if (replica->block && replica->block->device != ND_PAGEABLE)
        nd_replica_note(replica, use->mode, fence);
    return place;
}

/* The work is submitted, so this cannot fail: a partner that cannot follow it is waited for. */
static bool needs_wait(const nd_external_access *access) {
    const nd_external *external = access->buffer->external;
    if (external->memory.device == ND_PAGEABLE || nd_fence_passed(access->fence)) return false;
    nd_error error;
    nd_error_save(&error);
    nd_lock_take(&access->buffer->lock);
    bool waits = external->blocking_partners > 0;
    for (nd_link *link = external->streams.next; link != &external->streams; link = link->next) {
        const nd_partner *partner = ND_CONTAINER(link, nd_partner, link);
        if (nd_partner_follow(external, partner, access->stream) != ND_OK) waits = true;
    }
    nd_lock_give(&access->buffer->lock);
    nd_error_restore(&error);
    return waits;
}

void nd_external_accesses_hand_back(nd_task *task, nd_fence fence) {
    for (nd_external_access *access = task->external_accesses; access; access = access->next) {
        if (fence.timeline) access->fence = fence;
        if (needs_wait(access) && access->fence.sequence > task->awaited.sequence)
            task->awaited = access->fence;
    }
}

void nd_external_accesses_close(nd_task *task) {
    for (nd_external_access *access; (access = task->external_accesses); free(access)) {
        task->external_accesses = access->next;
        free(access->original);
        if (!access->block) continue;
        nd_fence last = access->fence.timeline ? access->fence : access->block->fence;
        nd_block_retire(access->buffer->engine, access->block, &last, 1);
    }
}

nd_status nd_external_accesses_await(nd_task *task, nd_status status) {
    nd_stream *stream = (nd_stream *)task->awaited.timeline;
    nd_error error;
    nd_error_save(&error);
    if (nd_fence_wait(task->awaited) == ND_OK) return status;
    nd_native_drain(stream->engine, stream->native);
    nd_error_restore(&error);
    return stream->engine->state == ND_ERROR_DEVICE_LOST ? nd_engine_refuse(stream->engine)
                                                         : status;
}
