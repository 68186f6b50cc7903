#include "event.h"

#include "failure.h"
#include "interrupt.h"
#include "region.h"
#include "token.h"

#include <stdlib.h>

static const nd_handle_kind event_kind = {"the event", "released", "released"};

/* An nd_event is a token for one of these. */
typedef struct event_state {
    nd_engine *engine;
    nd_fence fence;
    nd_buffer *staging;
    void *data;
    pthread_mutex_t lock; /* one thread delivers, and the others wait for it */
    bool delivered;
    nd_error *failure; /* of work that was over before the event was made */
} event_state;

static void free_parts(const event_state *event) {
    if (event->staging) nd_buffer_release(event->staging);
    free(event->failure);
}

/* Takes over the parts, also on failure. */
static nd_event *create(event_state parts) {
    event_state *event = malloc(sizeof *event);
    nd_event *token = event ? nd_token_create((nd_runtime *)parts.engine, event) : NULL;
    if (!token) {
        free_parts(&parts);
        free(event);
        nd_fail_no_memory();
        return NULL;
    }
    *event = parts;
    event->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    nd_engine_retain(event->engine);
    return token;
}

nd_event *nd_event_create(nd_engine *engine, nd_fence fence, nd_buffer *staging, void *data) {
    return create(
        (event_state){.engine = engine, .fence = fence, .staging = staging, .data = data});
}

nd_event *nd_event_create_done(nd_engine *engine, nd_status status) {
    nd_error *failure = NULL;
    if (status != ND_OK) {
        if (!(failure = malloc(sizeof *failure))) return NULL;
        nd_error_save(failure);
    }
    return create((event_state){.engine = engine, .failure = failure});
}

static nd_status deliver(event_state *event) {
    if (event->failure) {
        nd_error_restore(event->failure);
        return event->failure->code;
    }
    if (!event->staging) return ND_OK;
    ND_TRY(nd_failures_check(event->staging));
    nd_status status = ND_OK;
    nd_log_defer();
    pthread_mutex_lock(&event->lock);
    if (!event->delivered)
        status =
            nd_region_read(event->staging, 0, event->data, event->staging->bytes, ND_LANE_HOST);
    event->delivered = status == ND_OK;
    pthread_mutex_unlock(&event->lock);
    nd_log_resume();
    return status;
}

nd_status nd_event_poll(nd_event *event, bool *done) {
    if (done) *done = true; /* so that a loop that polls ends on a failure too */
    event_state *self = nd_token_object("event_poll", &event_kind, event);
    if (!self) return nd_fail_null("event_poll");
    if (!done) return nd_fail(ND_ERROR_ARGUMENT, "event_poll: `done` is NULL");
    ND_TRY(nd_fail_in("event_poll", nd_engine_check(self->engine)));
    bool passed;
    ND_TRY(nd_fail_in("event_poll", nd_fence_poll(self->fence, &passed)));
    *done = passed;
    return passed ? deliver(self) : ND_OK;
}

nd_status nd_event_wait(nd_event *event) {
    event_state *self = nd_token_object("event_wait", &event_kind, event);
    if (!self) return nd_fail_null("event_wait");
    ND_TRY(nd_fail_in("event_wait", nd_engine_check(self->engine)));
    ND_TRY(nd_fail_in("event_wait", nd_fence_wait_interruptibly(self->fence)));
    return deliver(self);
}

void nd_event_release(nd_event *event) {
    event_state *self = event ? nd_token_object("event_release", &event_kind, event) : NULL;
    if (!self || nd_engine_forked(self->engine)) return;
    nd_token_release(event);
    free_parts(self);
    nd_engine_release(self->engine);
    free(self);
}
