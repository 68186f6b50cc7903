#include "stream.h"

#include "trace.h"

#include <sched.h>
#include <stdlib.h>

/* Calls a slot of the device table. */
#define DEVICE(engine, slot, ...)                                                                  \
    nd_engine_note((engine), (engine)->device->device.slot((engine)->device->state, __VA_ARGS__))

static nd_stream *stream_of(nd_fence fence) { return (nd_stream *)fence.timeline; }

static bool is_synchronous(const nd_engine *engine) { return engine->device->device.synchronous; }

static nd_stream *enlist(nd_engine *engine, int device, nd_stream *stream) {
    stream->engine = engine;
    stream->device = device;
    pthread_mutex_init(&stream->lock, NULL);
    stream->next = engine->streams;
    do stream->index = stream->next ? stream->next->index + 1 : 0;
    while (!atomic_compare_exchange_weak(&engine->streams, &stream->next, stream));
    return stream;
}

nd_status nd_stream_create(nd_engine *engine, int device, bool for_capture, nd_stream **created) {
    nd_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return nd_fail_no_memory();
    nd_status status = ND_OK;
    if (for_capture && engine->device->device.capture_stream_create)
        status = DEVICE(engine, capture_stream_create, device, &stream->native);
    else if (!is_synchronous(engine))
        status = DEVICE(engine, stream_create, device, &stream->native);
    if (status != ND_OK) {
        free(stream);
        return status;
    }
    *created = enlist(engine, device, stream);
    return ND_OK;
}

nd_status nd_stream_adopt(nd_engine *engine, int device, void *native, nd_stream **created) {
    nd_stream *stream = calloc(1, sizeof *stream);
    if (!stream) return nd_fail_no_memory();
    stream->native = native;
    stream->is_lent = stream->owes_mark = true; /* so that it has a mark whenever it is away */
    *created = enlist(engine, device, stream);
    return ND_OK;
}

nd_status nd_lane_stream(nd_engine *engine, int device, nd_lane lane, nd_stream **stream) {
    nd_stream *_Atomic *slot = &nd_engine_place(engine, device)->lanes[lane != ND_LANE_UPLOAD];
    if ((*stream = *slot)) return ND_OK;
    nd_stream *made;
    ND_TRY(nd_stream_create(engine, device, false, &made));
    /* The loser of a race stays unused until close. */
    if (atomic_compare_exchange_strong(slot, stream, made)) *stream = made;
    return ND_OK;
}

void nd_streams_destroy(nd_engine *engine) {
    const nd_bound_provider *bound = engine->device;
    for (nd_stream *stream = engine->streams; stream; stream = stream->next) {
        for (int i = 0; i < ND_STREAM_MARKS; i++)
            if (stream->marks[i].event)
                bound->device.event_destroy(bound->state, stream->marks[i].event);
        if (!is_synchronous(engine) && !stream->is_lent)
            bound->device.stream_destroy(bound->state, stream->native);
        pthread_mutex_destroy(&stream->lock);
    }
}

nd_fence nd_stream_advance(nd_stream *stream) {
    if (is_synchronous(stream->engine)) return (nd_fence){0};
    return (nd_fence){&stream->timeline, ++stream->submitted};
}

static nd_fence end_of(nd_stream *stream) {
    return (nd_fence){&stream->timeline, stream->submitted};
}

static void complete(nd_stream *stream, uint64_t sequence) {
    uint64_t *completed = &stream->timeline.completed;
    uint64_t known = __atomic_load_n(completed, __ATOMIC_RELAXED);
    while (known < sequence && !__atomic_compare_exchange_n(completed, &known, sequence, true,
                                                            __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
}

/* The earliest mark that covers the fence, recording one if there is none. Its event may be
 * recorded again once the lock is let go, but only ever further on, so waiting for it stays right.
 * On a stream that is away, the work after the last mark concerns only the host. */
static nd_status find_mark(nd_fence fence, struct nd_mark *found) {
    nd_stream *stream = stream_of(fence);
    nd_status status = ND_OK;
    pthread_mutex_lock(&stream->lock);
    unsigned index = stream->newest_mark;
    if (stream->marks[index].sequence < fence.sequence && stream->is_away) {
        stream->marks[index].sequence = fence.sequence;
    } else if (stream->marks[index].sequence < fence.sequence) {
        index = (index + 1) % ND_STREAM_MARKS;
        struct nd_mark *mark = &stream->marks[index];
        uint64_t sequence = stream->submitted;
        void *event = mark->event;
        if (!event) status = DEVICE(stream->engine, event_create, stream->device, &event);
        if (status == ND_OK) {
            mark->event = event;
            status = DEVICE(stream->engine, event_record, event, stream->native);
        }
        mark->sequence = status == ND_OK ? sequence : 0;
        if (status == ND_OK) stream->newest_mark = index;
    } else {
        for (int back = 1; back < ND_STREAM_MARKS; back++) {
            unsigned earlier = (index + ND_STREAM_MARKS - 1) % ND_STREAM_MARKS;
            if (stream->marks[earlier].sequence < fence.sequence) break;
            index = earlier;
        }
    }
    *found = stream->marks[index];
    pthread_mutex_unlock(&stream->lock);
    return status;
}

nd_status nd_stream_mark(nd_stream *stream) {
    nd_fence end = end_of(stream);
    struct nd_mark mark;
    return nd_fence_passed(end) ? ND_OK : find_mark(end, &mark);
}

static void set_away(nd_stream *stream, bool is_away) {
    pthread_mutex_lock(&stream->lock);
    stream->is_away = is_away;
    pthread_mutex_unlock(&stream->lock);
}

void nd_stream_take_lent(nd_stream *stream) { set_away(stream, false); }

/* The work is submitted, so this cannot fail: work that cannot be marked is waited for. */
ND_RARE static void leave_mark(nd_stream *stream) {
    nd_error error;
    nd_error_save(&error);
    struct nd_mark mark;
    nd_fence end = nd_stream_advance(stream);
    stream->owes_mark = find_mark(end, &mark) != ND_OK;
    if (stream->owes_mark) {
        nd_native_drain(stream->engine, stream->native);
        complete(stream, end.sequence);
    }
    nd_error_restore(&error);
}

void nd_stream_give_back(nd_stream *stream) {
    if (stream->owes_mark || stream->lent_blocks > 0) leave_mark(stream);
    set_away(stream, true);
}

nd_status nd_stream_follow(nd_stream *stream, nd_fence fence) {
    if (fence.timeline == &stream->timeline || nd_fence_passed(fence)) return ND_OK;
    nd_fence *followed = &stream->followed[stream_of(fence)->index % ND_STREAM_FOLLOWED];
    pthread_mutex_lock(&stream->lock);
    bool known = followed->timeline == fence.timeline && followed->sequence >= fence.sequence;
    pthread_mutex_unlock(&stream->lock);
    if (known) return ND_OK;

    struct nd_mark mark;
    ND_TRY(find_mark(fence, &mark));
    ND_TRY(DEVICE(stream->engine, stream_wait, stream->native, mark.event));
    nd_count(stream->engine, ND_COUNTER_STREAM_WAITS, 1);
    pthread_mutex_lock(&stream->lock);
    *followed = (nd_fence){fence.timeline, mark.sequence};
    pthread_mutex_unlock(&stream->lock);
    return ND_OK;
}

nd_status nd_native_follow(nd_engine *engine, int device, void *follower, void *leader) {
    if (is_synchronous(engine) || follower == leader) return ND_OK;
    void *event;
    ND_TRY(DEVICE(engine, event_create, device, &event));
    nd_status status = DEVICE(engine, event_record, event, leader);
    if (status == ND_OK) status = DEVICE(engine, stream_wait, follower, event);
    engine->device->device.event_destroy(engine->device->state, event);
    return status;
}

nd_status nd_native_is_captured(nd_engine *engine, int device, void *stream, bool *captured) {
    *captured = false;
    if (!engine->device->device.stream_is_captured) return ND_OK;
    return DEVICE(engine, stream_is_captured, device, stream, captured);
}

nd_status nd_native_refuse_capture(nd_engine *engine, int device, void *stream) {
    bool captured;
    ND_TRY(nd_native_is_captured(engine, device, stream, &captured));
    if (!captured) return ND_OK;
    return nd_fail(ND_ERROR_UNSUPPORTED,
                   "the stream is being captured into a graph, which cannot hold ndrt's work");
}

void nd_native_drain(nd_engine *engine, void *stream) {
    bool idle = false;
    while (DEVICE(engine, stream_query, stream, &idle) == ND_OK && !idle) sched_yield();
}

nd_status nd_stream_copy(nd_stream *stream, const nd_copy_call *copy) {
    nd_engine *engine = stream->engine;
    const nd_bound_provider *handler = engine->memory;
    ND_TRY(nd_engine_note(
        engine, engine->trace
                    ? nd_trace_copy(stream, copy)
                    : handler->memory.copy(handler->state, stream->device, stream->native, copy)));
    int64_t bytes = (int64_t)(copy->row_bytes * copy->rows);
    bool from_device = copy->source_device >= 0, to_device = copy->target_device >= 0;
    if (from_device != to_device)
        nd_count(engine, to_device ? ND_COUNTER_BYTES_TO_DEVICE : ND_COUNTER_BYTES_TO_HOST, bytes);
    else if (to_device && copy->source_device != copy->target_device)
        nd_count(engine, ND_COUNTER_BYTES_BETWEEN_DEVICES, bytes);
    return ND_OK;
}

nd_status nd_fence_wait(nd_fence fence) {
    if (nd_fence_passed(fence)) return ND_OK;
    nd_stream *stream = stream_of(fence);
    struct nd_mark mark;
    ND_TRY(find_mark(fence, &mark));
    nd_count(stream->engine, ND_COUNTER_HOST_WAITS, 1);
    nd_wait_span wait;
    nd_trace_wait_begin(stream, &wait);
    ND_TRY(nd_trace_wait_end(stream, &wait, DEVICE(stream->engine, event_wait, mark.event)));
    complete(stream, mark.sequence);
    return ND_OK;
}

nd_status nd_fence_poll(nd_fence fence, bool *passed) {
    *passed = nd_fence_passed(fence);
    if (*passed) return ND_OK;
    nd_stream *stream = stream_of(fence);
    struct nd_mark mark;
    ND_TRY(find_mark(fence, &mark));
    ND_TRY(DEVICE(stream->engine, event_query, mark.event, passed));
    if (*passed) complete(stream, mark.sequence);
    return ND_OK;
}

static nd_status poll_stream(nd_stream *stream) {
    nd_fence end = end_of(stream);
    if (nd_fence_passed(end)) return ND_OK;
    bool done = false;
    if (!stream->is_lent) ND_TRY(DEVICE(stream->engine, stream_query, stream->native, &done));
    if (done) {
        complete(stream, end.sequence);
        return ND_OK;
    }
    /* A stream that is never idle moves on mark by mark. */
    do {
        uint64_t completed = __atomic_load_n(&stream->timeline.completed, __ATOMIC_RELAXED);
        if (completed >= end.sequence) break;
        ND_TRY(nd_fence_poll((nd_fence){&stream->timeline, completed + 1}, &done));
    } while (done);
    return ND_OK;
}

nd_status nd_streams_poll(nd_engine *engine) {
    for (nd_stream *stream = engine->streams; stream; stream = stream->next)
        ND_TRY(poll_stream(stream));
    return ND_OK;
}

nd_status nd_streams_wait(nd_engine *engine) {
    nd_status result = ND_OK;
    for (nd_stream *stream = engine->streams; stream; stream = stream->next) {
        nd_status status = nd_fence_wait(end_of(stream));
        if (status != ND_OK) result = status;
    }
    return result;
}
