#include "interrupt.h"

#include "span.h"
#include "trace.h"

enum {
    ASK_EVERY_NS = 20 * 1000 * 1000,
    /* A short wait spins, as the driver's would. A longer one sleeps for 1% of the time so far. */
    SPIN_NS = 10 * 1000 * 1000,
    SLEEP_SHARE = 100,
    MAX_SLEEP_NS = 1000 * 1000
};

static nd_status poll_until_passed(const nd_engine *engine, nd_fence fence) {
    int64_t start = nd_span_clock(), next_question = 0;
    for (int64_t waited = 0;; waited = nd_span_clock() - start) {
        if (waited >= next_question) {
            if (engine->interrupt(engine->interrupt_user))
                return nd_fail(ND_ERROR_INTERRUPTED, "the wait was interrupted");
            next_question = waited + ASK_EVERY_NS;
        }
        bool passed = false;
        ND_TRY(nd_fence_poll(fence, &passed));
        if (passed) return ND_OK;
        if (waited < SPIN_NS) continue;
        int64_t pause = waited / SLEEP_SHARE < MAX_SLEEP_NS ? waited / SLEEP_SHARE : MAX_SLEEP_NS;
        nanosleep(&(struct timespec){.tv_nsec = pause}, NULL);
    }
}

nd_status nd_fence_wait_interruptibly(nd_fence fence) {
    if (nd_fence_passed(fence)) return ND_OK;
    const nd_stream *stream = (const nd_stream *)fence.timeline;
    nd_engine *engine = stream->engine;
    if (!engine->interrupt || nd_log_is_deferred()) return nd_fence_wait(fence);

    nd_count(engine, ND_COUNTER_HOST_WAITS, 1);
    nd_wait_span wait;
    nd_trace_wait_begin(stream, &wait);
    return nd_trace_wait_end(stream, &wait, poll_until_passed(engine, fence));
}

nd_status nd_streams_wait_interruptibly(nd_engine *engine) {
    for (nd_stream *stream = engine->streams; stream; stream = stream->next)
        ND_TRY(nd_fence_wait_interruptibly((nd_fence){&stream->timeline, stream->submitted}));
    return ND_OK;
}
