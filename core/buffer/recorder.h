/* A recorder keeps copies of tasks as they run, and the late-failure checks made among them. */
#ifndef ND_BUFFER_RECORDER_H
#define ND_BUFFER_RECORDER_H

#include "buffer.h"
#include "lease.h"
#include "task.h"

typedef struct nd_recorded_task {
    struct nd_recorded_task *next;
    nd_task *task;                        /* a copy, which retains the buffers of its uses */
    bool launches_through_device;         /* all of its work does */
    _Alignas(max_align_t) char storage[]; /* of the task */
} nd_recorded_task;

typedef struct nd_recorded_check {
    struct nd_recorded_check *next;
    nd_buffer *codes; /* retained; one of the recorded tasks writes it */
    nd_check_kind kind;
    bool batched;
} nd_recorded_check;

typedef struct nd_recorder {
    nd_engine *engine;
    uint64_t serial;           /* never 0 */
    struct nd_recorder *outer; /* of another engine, whose body this one's runs in */
    pthread_mutex_t lock;      /* any thread may submit a queued step that is being recorded */
    nd_recorded_task *tasks, **tasks_end;
    nd_recorded_check *checks, **checks_end;
    int device;             /* ND_HOST until the first task */
    atomic_bool incomplete; /* a task ran, or failed part of the way, and is not in the list */
} nd_recorder;

void nd_recorder_init(nd_recorder *recorder, nd_engine *engine);
void nd_recorder_finish(nd_recorder *recorder);

/* The recorder of the innermost body that this thread is in, whatever its engine. */
extern _Thread_local nd_recorder *nd_active_recorder;

static inline nd_recorder *nd_recorder_of(const nd_engine *engine) {
    nd_recorder *recorder = nd_active_recorder;
    while (recorder && recorder->engine != engine) recorder = recorder->outer;
    return recorder;
}

/* Call it on a new buffer that an operation fills piece by piece. A replay then takes nothing from
 * the one before, whose late failures would otherwise stay for good. */
static inline void nd_recorder_note_result(nd_buffer *buffer) {
    const nd_recorder *recorder = nd_recorder_of(buffer->engine);
    if (recorder) buffer->filled_in = recorder->serial;
}

/* Call it first in an operation that a replay could not repeat. */
static inline nd_status nd_refuse_recording(const char *operation, const nd_engine *engine) {
    if (!nd_recorder_of(engine)) return ND_OK;
    return nd_fail(ND_ERROR_UNSUPPORTED, "%s: it cannot be recorded", operation);
}

/* Fails if the recording has work on another device. */
nd_status nd_recorder_use_device(nd_recorder *recorder, int device);

/* For the launcher: after plan, and after launch while the buffers are still held. */
nd_status nd_recorder_admit(nd_recorder *recorder, const nd_task *task);
void nd_recorder_add(nd_recorder *recorder, nd_task *task, nd_status launched);

nd_status nd_recorder_add_check(nd_recorder *recorder, nd_buffer *codes, const nd_check_kind *kind,
                                bool batched);

#endif
