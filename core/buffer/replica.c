#include "replica.h"

#include "blocks.h"
#include "loan.h"

#include <stdlib.h>
#include <string.h>

bool nd_replica_is_current(nd_buffer *buffer, int place) {
    const nd_replica *replica = nd_buffer_replica(buffer, place);
    return replica->block && replica->version == buffer->version;
}

int nd_replica_find_current(nd_buffer *buffer, int except) {
    for (int place = nd_engine_place_end(buffer->engine) - 1; place >= ND_HOST; place--)
        if (place != except && nd_replica_is_current(buffer, place)) return place;
    return ND_PAGEABLE;
}

/* With one place there is nowhere to evict to, and no list is kept. */
static void set_resident(nd_buffer *buffer, int index, bool resident) {
    if (buffer->engine->works_on_host) return;
    nd_place *place = nd_engine_place(buffer->engine, index);
    nd_link *link = &nd_buffer_replica(buffer, index)->resident;
    nd_lock_take(&place->lock);
    if (resident)
        nd_list_append(&place->residents, link);
    else
        nd_list_remove(link);
    nd_lock_give(&place->lock);
}

void nd_replica_attach(nd_buffer *buffer, int place, nd_block *block, bool is_lent) {
    *nd_buffer_replica(buffer, place) = (nd_replica){.block = block,
                                                     .data = block->data,
                                                     .writer = block->fence,
                                                     .buffer = buffer,
                                                     .is_lent = is_lent};
    if (!is_lent) set_resident(buffer, place, true);
}

/* Each reader was ordered after the writer, so readers stand for it. */
static int conflicts_of(nd_replica *replica, nd_access_mode mode, const nd_fence **fences) {
    bool with_readers = (mode & ND_ACCESS_WRITE) && replica->readers.count > 0;
    *fences = with_readers ? nd_fences(&replica->readers) : &replica->writer;
    return with_readers ? replica->readers.count : 1;
}

void nd_replica_drop(nd_buffer *buffer, int place) {
    nd_replica *replica = nd_buffer_replica(buffer, place);
    if (!replica->block) return;
    const nd_fence *fences;
    int count = conflicts_of(replica, ND_ACCESS_WRITE, &fences);
    if (replica->is_lent) {
        nd_lent_block_return(replica->block, fences, count);
    } else {
        nd_block_retire(buffer->engine, replica->block, fences, count);
        /* Last, so that whoever is short of memory sees the replica or can have its block. */
        set_resident(buffer, place, false);
    }
    free(replica->readers.more);
    *replica = (nd_replica){0};
}

nd_status nd_replica_order(nd_replica *replica, nd_access_mode mode, nd_stream *stream) {
    const nd_fence *fences;
    for (int i = 0, count = conflicts_of(replica, mode, &fences); i < count; i++)
        if (!nd_fence_passed(fences[i]))
            ND_TRY(stream ? nd_stream_follow(stream, fences[i]) : nd_fence_wait(fences[i]));
    return ND_OK;
}

nd_status nd_replica_poll(nd_replica *replica, bool *idle) {
    const nd_fence *fences;
    *idle = true;
    for (int i = 0, count = conflicts_of(replica, ND_ACCESS_WRITE, &fences); *idle && i < count;
         i++)
        ND_TRY(nd_fence_poll(fences[i], idle));
    return ND_OK;
}

bool nd_replica_is_ready(nd_buffer *buffer, int place, nd_access_mode mode,
                         const nd_stream *stream) {
    if (buffer->partner_count > 0 || !nd_replica_is_current(buffer, place)) return false;
    const nd_fence *fences;
    for (int i = conflicts_of(nd_buffer_replica(buffer, place), mode, &fences) - 1; i >= 0; i--)
        if (fences[i].timeline != (const nd_timeline *)stream && !nd_fence_passed(fences[i]))
            return false;
    return true;
}

static bool make_room(nd_fence_set *set) {
    int capacity = set->more ? set->capacity : (int)ND_COUNT(set->few);
    if (set->count < capacity) return true;
    nd_fence *more = malloc(2 * (size_t)capacity * sizeof *more);
    if (!more) return false;
    memcpy(more, nd_fences(set), (size_t)set->count * sizeof *more);
    free(set->more);
    set->more = more;
    set->capacity = 2 * capacity;
    return true;
}

static void add_reader(nd_fence_set *set, nd_fence fence) {
    nd_fence *fences = nd_fences(set);
    int kept = 0;
    for (int i = 0; i < set->count; i++) {
        if (fences[i].timeline != fence.timeline) {
            if (!nd_fence_passed(fences[i])) fences[kept++] = fences[i];
        } else if (fences[i].sequence > fence.sequence) {
            fence = fences[i];
        }
    }
    set->count = kept;
    /* The work is submitted, so this cannot fail: with no room to note it, wait for it. */
    if (make_room(set))
        nd_fences(set)[set->count++] = fence;
    else
        (void)nd_fence_wait(fence);
}

void nd_replica_note(nd_replica *replica, nd_access_mode mode, nd_fence fence) {
    if (!replica->block) return; /* the buffer is empty */
    if (mode & ND_ACCESS_WRITE) {
        replica->writer = fence;
        replica->readers.count = 0;
    } else if (fence.timeline) {
        add_reader(&replica->readers, fence);
    }
}

nd_status nd_replica_refresh(nd_buffer *buffer, int place, nd_stream *stream) {
    nd_replica *target = nd_buffer_replica(buffer, place);
    if (target->version == buffer->version) return ND_OK;
    int from = buffer->is_constant ? ND_PAGEABLE : nd_replica_find_current(buffer, place);
    nd_replica *source = from == ND_PAGEABLE ? NULL : nd_buffer_replica(buffer, from);
    if (source) ND_TRY(nd_replica_order(source, ND_ACCESS_READ, stream));
    ND_TRY(nd_replica_order(target, ND_ACCESS_WRITE, stream));
    nd_status status = nd_stream_copy(
        stream, &(nd_copy_call){.size = sizeof(nd_copy_call),
                                .target = target->block->data,
                                .source = source ? source->block->data : buffer->constant.bytes,
                                .target_device = place,
                                .source_device = from,
                                .row_bytes = buffer->bytes,
                                .rows = 1});
    nd_fence fence = nd_stream_advance(stream); /* a failed copy may be submitted in part */
    if (source) nd_replica_note(source, ND_ACCESS_READ, fence);
    nd_replica_note(target, ND_ACCESS_WRITE, fence);
    if (status == ND_OK) target->version = buffer->version;
    return status;
}
