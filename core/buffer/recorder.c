#include "recorder.h"

#include "trace.h"

#include <stdlib.h>
#include <string.h>

_Thread_local nd_recorder *nd_active_recorder;

void nd_recorder_init(nd_recorder *recorder, nd_engine *engine) {
    static _Atomic uint64_t last_serial;
    *recorder = (nd_recorder){.engine = engine,
                              .serial = ++last_serial,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .tasks_end = &recorder->tasks,
                              .checks_end = &recorder->checks,
                              .device = ND_HOST};
}

void nd_recorder_finish(nd_recorder *recorder) {
    for (nd_recorded_task *item = recorder->tasks, *next; item; item = next) {
        next = item->next;
        if (item->task->finish) item->task->finish(item->task);
        for (size_t i = 0; i < item->task->use_count; i++)
            nd_buffer_release(item->task->uses[i].buffer);
        free(item);
    }
    for (nd_recorded_check *item = recorder->checks, *next; item; item = next) {
        next = item->next;
        nd_buffer_release(item->codes);
        free(item);
    }
}

nd_status nd_recorder_use_device(nd_recorder *recorder, int device) {
    pthread_mutex_lock(&recorder->lock);
    if (recorder->device == ND_HOST) recorder->device = device;
    int first = recorder->device;
    pthread_mutex_unlock(&recorder->lock);
    if (first == device) return ND_OK;
    return nd_fail(ND_ERROR_UNSUPPORTED, "it cannot be recorded on device %d after work on %d",
                   device, first);
}

nd_status nd_recorder_admit(nd_recorder *recorder, const nd_task *task) {
    if (task->repeat_bytes == 0 || task->host_workspace_bytes > 0)
        return nd_fail(ND_ERROR_UNSUPPORTED, "it cannot be recorded");
    return nd_recorder_use_device(recorder, task->device);
}

static nd_recorded_task *copy_task(nd_task *task) {
    nd_recorded_task *item = malloc(sizeof *item + task->repeat_bytes);
    if (!item) return NULL;
    nd_label label = {0}; /* the copy may be too short for its own describe */
    if (task->describe) task->describe(task, &label);
    *item = (nd_recorded_task){.task = (nd_task *)item->storage,
                               .launches_through_device = label.launches_through_device};
    memcpy(item->task, task, task->repeat_bytes);
    item->task->uses = (nd_use *)((char *)item->task + ((char *)task->uses - (const char *)task));
    for (size_t i = 0; i < task->use_count; i++) nd_buffer_retain(task->uses[i].buffer);
    task->finish = NULL;
    return item;
}

void nd_recorder_add(nd_recorder *recorder, nd_task *task, nd_status launched) {
    if (launched == ND_DECLINED) return;
    nd_recorded_task *item = launched == ND_OK ? copy_task(task) : NULL;
    pthread_mutex_lock(&recorder->lock);
    if (!item) recorder->incomplete = true;
    if (item) {
        *recorder->tasks_end = item;
        recorder->tasks_end = &item->next;
    }
    pthread_mutex_unlock(&recorder->lock);
}

nd_status nd_recorder_add_check(nd_recorder *recorder, nd_buffer *codes, const nd_check_kind *kind,
                                bool batched) {
    nd_recorded_check *item = malloc(sizeof *item);
    if (!item) return nd_fail_no_memory();
    *item = (nd_recorded_check){NULL, nd_buffer_retain(codes), *kind, batched};
    pthread_mutex_lock(&recorder->lock);
    *recorder->checks_end = item;
    recorder->checks_end = &item->next;
    pthread_mutex_unlock(&recorder->lock);
    return ND_OK;
}
