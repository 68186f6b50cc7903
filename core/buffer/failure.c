#include "failure.h"

#include "copy_task.h"
#include "exposure.h"
#include "verdict.h"

#include <stdlib.h>
#include <string.h>

/* A task that is writing the buffer will put back the checks that it found there. */
static void lock_between_writes(nd_buffer *buffer) {
    nd_lock_take(&buffer->lock);
    while (buffer->write_holder) nd_signal_wait(&buffer->unheld, &buffer->lock);
}

static void set_failures(nd_buffer *buffer, nd_failures *failures) {
    lock_between_writes(buffer);
    nd_failures *replaced = nd_failures_swap(buffer, failures);
    nd_lock_give(&buffer->lock);
    nd_failures_release(replaced);
}

nd_status nd_failures_check(nd_buffer *buffer) {
    nd_failures *failures = nd_failures_of(buffer);
    if (!failures) return ND_OK;
    const nd_late_check *failed;
    nd_status status = nd_failures_settle(failures, &failed);
    if (failed) {
        status = nd_late_check_report(failed);
        nd_exposures_dismiss(buffer);
    }
    nd_failures_release(failures);
    return status;
}

void nd_failures_clear(nd_buffer *buffer) {
    set_failures(buffer, NULL);
    nd_exposures_dismiss(buffer);
}

static nd_late_check *make_check(const nd_check_kind *kind) {
    static _Atomic uint64_t last_serial;
    size_t owned = kind->operation ? 0 : strlen(kind->problem) + 1;
    nd_late_check *item = malloc(sizeof *item + owned);
    if (!item) return NULL;
    *item = (nd_late_check){1, ++last_serial, *kind, .lock = PTHREAD_MUTEX_INITIALIZER};
    if (owned) item->kind.problem = memcpy(item + 1, kind->problem, owned);
    return item;
}

/* A list of one new check; NULL if memory is short. */
static nd_failures *make_list(const nd_check_kind *kind) {
    nd_failures *list = malloc(sizeof *list + sizeof(nd_late_check *));
    nd_late_check *item = list ? make_check(kind) : NULL;
    if (!item) {
        free(list);
        return NULL;
    }
    *list = (nd_failures){1, 1, (nd_late_check **)(list + 1)};
    list->checks[0] = item;
    return list;
}

static void mark_failed(nd_buffer *buffer, nd_failures *list) {
    if (list) list->checks[0]->verdict = ND_CHECK_FAILED;
    set_failures(buffer, list ? list : nd_failures_unfinished());
    nd_exposures_note(buffer, list ? list : nd_failures_unfinished());
    nd_failures_release(list);
}

void nd_failures_set(nd_buffer *buffer, const nd_check_kind *kind) {
    mark_failed(buffer, make_list(kind));
}

nd_status nd_failures_set_reported(nd_buffer *buffer, nd_status code, int64_t index,
                                   const char *message) {
    nd_failures *list = make_list(&(nd_check_kind){.status = code, .problem = message});
    if (!list) return nd_fail_no_memory();
    list->checks[0]->batched = index >= 0;
    list->checks[0]->index = index;
    mark_failed(buffer, list);
    return ND_OK;
}

static nd_status add_failures(nd_buffer *buffer, nd_failures *added) {
    lock_between_writes(buffer);
    nd_failures *failures = buffer->failures;
    if (failures) failures->references++;
    nd_status status = nd_failures_merge(&failures, added);
    nd_failures *replaced = status == ND_OK ? nd_failures_swap(buffer, failures) : NULL;
    nd_lock_give(&buffer->lock);
    nd_failures_release(replaced);
    nd_exposures_note(buffer, added);
    nd_failures_bound(failures);
    nd_failures_release(failures);
    return status;
}

nd_status nd_failures_watch(nd_buffer *const *results, size_t count, nd_buffer *codes,
                            const nd_check_kind *kind, bool batched) {
    nd_failures *added = make_list(kind);
    if (!added) return nd_fail_no_memory();
    added->checks[0]->batched = batched;
    added->checks[0]->codes = nd_buffer_retain(codes);
    nd_failures_clear(codes); /* or each check would keep all the earlier ones alive */
    nd_status status = ND_OK;
    for (size_t i = 0; i < count && status == ND_OK; i++) status = add_failures(results[i], added);
    nd_failures_release(added);
    return status;
}

nd_status nd_failures_watch_copy(nd_buffer *const *results, size_t count, nd_buffer *codes,
                                 const nd_check_kind *kind, bool batched) {
    int device = codes->device, place = nd_work_place(codes->engine, device);
    nd_buffer *copy = nd_buffer_create(codes->engine, codes->bytes, device);
    if (!copy) return ND_ERROR_OUT_OF_MEMORY;
    nd_copy_task task;
    nd_copy_task_init(&task, device, ND_LANE_POOL, (nd_region){copy, place, 0, 0},
                      (nd_region){codes, place, 0, 0}, codes->bytes, 1);
    nd_status status = nd_task_launch(codes->engine, &task.task);
    if (status == ND_OK) status = nd_failures_watch(results, count, copy, kind, batched);
    nd_buffer_release(copy);
    return status;
}
