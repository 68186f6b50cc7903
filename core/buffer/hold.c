#include "hold.h"

#include "replica.h"

static bool writes(const nd_use *use) { return use->mode & ND_ACCESS_WRITE; }

/* New readers give way to a waiting writer, which a stream of them would otherwise starve. */
static bool must_wait(const nd_use *use) {
    const nd_buffer *buffer = use->buffer;
    return buffer->write_holder || (writes(use) ? buffer->read_holds : buffer->waiting_writers) > 0;
}

/* Returns ND_DECLINED if another task is in the way. */
static nd_status try_hold(const nd_task *task, nd_use *use) {
    nd_buffer *buffer = use->buffer;
    nd_lock_take(&buffer->lock);
    nd_status status = nd_buffer_check_brackets(buffer, use->mode);
    if (status != ND_OK || buffer->write_holder == task) {
        use->held = false; /* refused, or an earlier use of this task covers it */
    } else if (must_wait(use)) {
        status = ND_DECLINED;
    } else {
        use->held = true;
        if (writes(use))
            buffer->write_holder = task;
        else
            buffer->read_holds++;
    }
    bool ready =
        status == ND_OK && nd_replica_is_ready(buffer, use->place, use->mode, task->stream);
    use->data = ready ? nd_replica_use(buffer, use->place) : NULL;
    nd_lock_give(&buffer->lock);
    return status;
}

static void wait_for(const nd_use *use) {
    nd_buffer *buffer = use->buffer;
    nd_lock_take(&buffer->lock);
    buffer->waiting_writers += writes(use);
    while (must_wait(use)) nd_signal_wait(&buffer->unheld, &buffer->lock);
    buffer->waiting_writers -= writes(use);
    if (writes(use)) nd_signal_all(&buffer->unheld);
    nd_lock_give(&buffer->lock);
}

/* Writes go first, so that a buffer that is also read is found already held. */
static nd_status try_hold_all(nd_task *task, const nd_use **refused) {
    for (int writing = 1; writing >= 0; writing--) {
        for (size_t i = 0; i < task->use_count; i++) {
            if (writes(&task->uses[i]) != writing) continue;
            nd_prefetch_ahead(task, i);
            *refused = &task->uses[i];
            ND_TRY(try_hold(task, &task->uses[i]));
        }
    }
    return ND_OK;
}

nd_status nd_hold_all(nd_task *task) {
    for (size_t i = 0; i < task->use_count; i++) task->uses[i].held = false;
    for (;;) {
        const nd_use *refused = NULL;
        nd_status status = try_hold_all(task, &refused);
        if (status != ND_OK) nd_unhold_all(task);
        if (status != ND_DECLINED) return status;
        wait_for(refused);
    }
}

void nd_unhold(nd_use *use) {
    if (!use->held) return;
    use->held = false;
    nd_buffer *buffer = use->buffer;
    if (writes(use))
        buffer->write_holder = NULL;
    else
        buffer->read_holds--;
    if (buffer->read_holds == 0) nd_signal_all(&buffer->unheld);
}

void nd_unhold_all(nd_task *task) {
    for (size_t i = 0; i < task->use_count; i++) {
        nd_use *use = &task->uses[i];
        if (!use->held) continue;
        nd_lock_take(&use->buffer->lock);
        nd_unhold(use);
        nd_lock_give(&use->buffer->lock);
    }
}
