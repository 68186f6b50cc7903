#include "handoff.h"

#include "external_access.h"
#include "interrupt.h"
#include "launcher.h"

/* A task with no work of its own, whose fence stands for all work on the buffer. */
typedef struct handover {
    nd_task task;
    nd_use use;
    nd_partner *partner;
    bool has_joined;
} handover;

static nd_status hand_over(handover *self, nd_buffer *buffer, int place, nd_lane lane,
                           nd_status (*launch)(nd_task *task)) {
    self->use = (nd_use){.buffer = buffer, .mode = ND_ACCESS_READ_WRITE, .place = place};
    self->task = (nd_task){.name = "handoff",
                           .device = place == ND_HOST ? buffer->device : place,
                           .lane = lane,
                           .uses = &self->use,
                           .use_count = 1,
                           .launch = launch,
                           .frees_other_replicas = true,
                           .reaches_anywhere = true};
    return nd_task_launch(buffer->engine, &self->task);
}

static nd_status follow_owner(nd_task *task) {
    const nd_external *external = task->uses->buffer->external;
    return nd_partner_lead(external, &external->owner, task->stream);
}

nd_status nd_external_wrap(nd_buffer *buffer, void *data, int where, const nd_runs *runs,
                           nd_partner owner) {
    ND_TRY(nd_external_provide(buffer));
    nd_external *external = buffer->external;
    external->place = where < 0 ? ND_HOST : nd_work_place(buffer->engine, where);
    external->device = buffer->device;
    external->memory = (nd_block){.data = data, .bytes = buffer->bytes, .device = where};
    external->runs = *runs;
    external->is_wrap = true;
    external->owner = owner;
    nd_partner_set(buffer, &external->owner, true);
    if (buffer->bytes == 0) return ND_OK;
    buffer->version = 1;
    buffer->address_bits = (uint8_t)(uintptr_t)data;
    *nd_buffer_replica(buffer, external->place) =
        (nd_replica){.block = &external->memory, .data = data, .version = 1, .buffer = buffer};
    if (owner.handoff != ND_HANDOFF_STREAM_ONCE) return ND_OK;
    return hand_over(&(handover){0}, buffer, external->place, ND_LANE_POOL, follow_owner);
}

static nd_status add_partner(nd_task *task) {
    handover *self = (handover *)task;
    nd_buffer *buffer = self->use.buffer;
    nd_external *external = buffer->external;
    if (task->external_accesses && task->external_accesses->borrows) return ND_DECLINED;
    pthread_mutex_lock(&buffer->engine->external_lock);
    if (!nd_buffer_is_external(buffer)) {
        external->place = self->use.place;
        external->device = task->device;
        external->memory = (nd_block){self->use.data, buffer->bytes, self->use.place, {0}};
        external->runs = (nd_runs){.bytes = (int64_t)buffer->bytes};
    }
    pthread_mutex_unlock(&buffer->engine->external_lock);
    nd_partner_set(buffer, self->partner, true);
    self->has_joined = true;
    return ND_OK;
}

nd_status nd_external_join(nd_buffer *buffer, int place, nd_partner *partner) {
    ND_TRY(nd_external_provide(buffer));
    handover self = {.partner = partner};
    nd_status status = hand_over(&self, buffer, place, ND_LANE_POOL, add_partner);
    if (status == ND_DECLINED)
        return nd_fail(ND_ERROR_BUSY, "another thread has just exported the array elsewhere");
    if (status == ND_OK && partner->handoff == ND_HANDOFF_BLOCKING)
        status = nd_fence_wait_interruptibly(self.task.fence);
    else if (status == ND_OK && partner->handoff != ND_HANDOFF_NONE)
        status = nd_partner_follow(buffer->external, partner, self.task.stream);
    if (status != ND_OK && self.has_joined) nd_partner_set(buffer, partner, false);
    return status;
}

static void drain_partner(nd_engine *engine, const nd_external *external,
                          const nd_partner *partner) {
    void *previous;
    if (nd_device_enter(engine, external->device, &previous) != ND_OK) return;
    nd_native_drain(engine, partner->stream);
    nd_device_leave(engine, previous);
}

/* Every task follows the partners' streams. This one is on a stream outside the pool, so that it
 * waits for no context and holds up no other array's work. */
void nd_external_leave(nd_buffer *buffer, nd_partner *partner) {
    const nd_external *external = buffer->external;
    if (partner->handoff == ND_HANDOFF_STREAM &&
        hand_over(&(handover){0}, buffer, external->place, ND_LANE_UPLOAD, NULL) != ND_OK)
        drain_partner(buffer->engine, external, partner);
    nd_partner_set(buffer, partner, false);
}
