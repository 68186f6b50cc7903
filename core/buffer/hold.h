/* Holds keep conflicting tasks on one buffer apart from prepare to register: many readers, or one
 * writer. A task waits only while it holds nothing, so holds cannot deadlock. */
#ifndef ND_BUFFER_HOLD_H
#define ND_BUFFER_HOLD_H

#include "buffer_state.h"
#include "task.h"

/* Takes all the task's buffers, or none with ND_ERROR_BUSY if an open bracket conflicts. Sets
 * `data` in the uses that need no preparing, and clears it in the others. */
nd_status nd_hold_all(nd_task *task);

/* Hold the buffer's lock. */
void nd_unhold(nd_use *use);

void nd_unhold_all(nd_task *task);

/* A task over thousands of buffers spends its time waiting for their cache lines. */
static inline void nd_prefetch_ahead(const nd_task *task, size_t index) {
    enum { AHEAD = 12 };
    if (index + AHEAD >= task->use_count) return;
    const nd_use *use = &task->uses[index + AHEAD];
    const nd_replica *replica = nd_buffer_replica(use->buffer, use->place);
    __builtin_prefetch(&use->buffer->bytes);
    __builtin_prefetch(&use->buffer->lock, 1);
    __builtin_prefetch(&use->buffer->version, 1);
    __builtin_prefetch(replica, 1);
    __builtin_prefetch(&replica->readers, 1);
    __builtin_prefetch(&replica->readers.few[0].sequence, 1);
}

#endif
