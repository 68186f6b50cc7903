#include "queue.h"
#include "token.h"

#include <stdlib.h>

typedef enum access_side { ON_HOST, ON_DEVICE, ON_OWN_STREAM } access_side;

static const nd_handle_kind bracket_kind = {"the bracket", "ended", "ended"};

/* An nd_access is a token for one of these. */
typedef struct bracket {
    nd_task task;
    nd_runtime *rt;
    access_side side;
    void *own_stream;
    size_t *offsets; /* in bytes; they follow the uses */
    nd_use uses[];
} bracket;

static nd_status check_arguments(size_t count, nd_array *const *arrays,
                                 const nd_access_mode *modes) {
    if (count == 0 || count > INT32_MAX || !arrays || !modes)
        return nd_fail(ND_ERROR_ARGUMENT, "access: it needs at least one array, and its mode");
    ND_TRY(nd_arrays_check("access", (const nd_array *const *)arrays, count));
    ND_TRY(nd_refuse_recording("access", &arrays[0]->rt->engine));
    for (size_t i = 0; i < count; i++) {
        if (modes[i] < ND_ACCESS_READ || modes[i] > ND_ACCESS_READ_WRITE)
            return nd_fail(ND_ERROR_ARGUMENT, "access: %d is no nd_access_mode", (int)modes[i]);
        if (modes[i] & ND_ACCESS_WRITE) ND_TRY(nd_array_check_writable("access", arrays[i]));
    }
    return ND_OK;
}

/* The context's stream has waited for all that conflicts, so the host's need only follow it. */
static nd_status hand_to_own_stream(nd_task *task) {
    const bracket *self = (bracket *)task;
    return nd_native_follow(&self->rt->engine, task->device, self->own_stream,
                            task->stream->native);
}

static nd_status open_bracket(bracket *self, size_t count, nd_array *const *arrays,
                              const nd_access_mode *modes) {
    bool on_host = self->side == ON_HOST;
    int device = nd_arrays_device((const nd_array *const *)arrays, count);
    int place = on_host ? ND_HOST : nd_work_place(&self->rt->engine, device);
    for (size_t i = 0; i < count; i++) {
        if (on_host && (modes[i] & ND_ACCESS_READ)) ND_TRY(nd_check(arrays[i]));
        self->uses[i] = nd_view_use(&arrays[i]->view, modes[i], place);
        self->offsets[i] = nd_view_byte_offset(&arrays[i]->view);
    }
    self->task = (nd_task){.name = "access",
                           .device = device,
                           .lane = on_host ? ND_LANE_HOST : ND_LANE_POOL,
                           .uses = self->uses,
                           .use_count = count,
                           .launch = self->side == ON_OWN_STREAM ? hand_to_own_stream : NULL,
                           .is_bracket = true};
    if (!on_host) nd_queue_open_bracket(self->rt);
    nd_status status = nd_queue_run_task(self->rt, &self->task);
    if (!on_host && status != ND_OK) nd_queue_close_bracket(self->rt);
    return status;
}

static nd_access *begin(size_t count, nd_array *const *arrays, const nd_access_mode *modes,
                        access_side side, void *own_stream) {
    if (check_arguments(count, arrays, modes) != ND_OK) return NULL;
    bracket *self = malloc(sizeof *self + count * (sizeof(nd_use) + sizeof(size_t)));
    if (!self) {
        nd_fail_in("access", nd_fail_no_memory());
        return NULL;
    }
    *self = (bracket){.rt = arrays[0]->rt, .side = side, .own_stream = own_stream};
    self->offsets = (size_t *)(self->uses + count);
    nd_access *token = nd_token_create(self->rt, self);
    if (!token || open_bracket(self, count, arrays, modes) != ND_OK) {
        if (token) nd_token_release(token);
        free(self);
        return NULL;
    }
    for (size_t i = 0; i < count; i++) nd_buffer_retain(self->uses[i].buffer);
    return token;
}

nd_access *nd_access_host(size_t count, nd_array *const *arrays, const nd_access_mode *modes) {
    return begin(count, arrays, modes, ON_HOST, NULL);
}

nd_access *nd_access_device(size_t count, nd_array *const *arrays, const nd_access_mode *modes) {
    return begin(count, arrays, modes, ON_DEVICE, NULL);
}

nd_access *nd_access_device_on(size_t count, nd_array *const *arrays, const nd_access_mode *modes,
                               void *stream) {
    return begin(count, arrays, modes, ON_OWN_STREAM, stream);
}

void *nd_access_data(const nd_access *access, size_t index) {
    const bracket *self = access ? nd_token_object("access_data", &bracket_kind, access) : NULL;
    if (!self || index >= self->task.use_count || !self->uses[index].data) return NULL;
    return self->uses[index].data + self->offsets[index];
}

void *nd_access_stream(const nd_access *access) {
    const bracket *self = access ? nd_token_object("access_stream", &bracket_kind, access) : NULL;
    if (!self || self->side == ON_HOST) return NULL;
    return self->side == ON_OWN_STREAM ? self->own_stream : self->task.stream->native;
}

nd_status nd_access_end(nd_access *access) {
    bracket *self = nd_token_object("access_end", &bracket_kind, access);
    if (!self) return nd_fail_null("access_end");
    nd_runtime *rt = self->rt;
    if (nd_engine_forked(&rt->engine)) return nd_runtime_check("access_end", rt);
    nd_token_release(access);
    nd_task *task = &self->task;
    nd_status status = ND_OK;
    if (self->side == ON_OWN_STREAM)
        status =
            nd_native_follow(&rt->engine, task->device, task->stream->native, self->own_stream);
    /* Later work will count on being ordered after the host's. */
    if (status != ND_OK) nd_native_drain(&rt->engine, self->own_stream);
    nd_status ended = nd_task_end_bracket(task);
    if (self->side != ON_HOST) nd_queue_close_bracket(rt);
    for (size_t i = 0; i < task->use_count; i++) rt->release_buffer(self->uses[i].buffer);
    free(self);
    return nd_fail_in("access_end", ended != ND_OK ? ended : status);
}
