#include "exposure.h"

#include "external.h"
#include "verdict.h"

/* Reading a check runs a task, whose messages must not reach the host under the lock. */
static void lock(nd_exposures *self) {
    nd_log_defer();
    pthread_mutex_lock(&self->lock);
}

static void unlock(nd_exposures *self) {
    pthread_mutex_unlock(&self->lock);
    nd_log_resume();
}

/* A check that cannot be read now may still have failed. */
static bool has_passed(const nd_failures *failures) {
    const nd_late_check *failed;
    return nd_failures_settle(failures, &failed) == ND_OK && !failed;
}

/* Reads every check. If many failed, the last one kept stands for the rest, and is reported even
 * if the host learns of it otherwise. */
static void make_room(nd_exposures *self) {
    nd_error error;
    nd_error_save(&error);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        struct nd_exposure item = self->items[i];
        bool passed = has_passed(item.failures);
        if (!passed && kept < ND_COUNT(self->items) / 2) {
            self->items[kept++] = item;
            continue;
        }
        struct nd_exposure *last = passed ? NULL : &self->items[kept - 1];
        if (last && last->external_id != item.external_id) last->external_id = 0;
        nd_failures_release(item.failures);
    }
    self->count = kept;
    nd_error_restore(&error);
}

static bool is_noted(const nd_exposures *self, struct nd_exposure item) {
    for (size_t i = 0; i < self->count; i++)
        if (self->items[i].failures == item.failures &&
            self->items[i].external_id == item.external_id)
            return true;
    return false;
}

void nd_exposures_note(const nd_buffer *buffer, nd_failures *failures) {
    if (!nd_buffer_is_external(buffer)) return;
    nd_exposures *self = &buffer->engine->exposures;
    const struct nd_exposure item = {failures, buffer->external->id};
    lock(self);
    if (!is_noted(self, item)) {
        if (self->count == ND_COUNT(self->items)) make_room(self);
        failures->references++;
        self->items[self->count++] = item;
    }
    unlock(self);
}

void nd_exposures_dismiss(const nd_buffer *buffer) {
    nd_exposures *self = &buffer->engine->exposures;
    if (!buffer->external || self->count == 0) return;
    lock(self);
    size_t kept = 0;
    for (size_t i = 0; i < self->count; i++) {
        if (self->items[i].external_id == buffer->external->id)
            nd_failures_release(self->items[i].failures);
        else
            self->items[kept++] = self->items[i];
    }
    self->count = kept;
    unlock(self);
}

static nd_status report(const nd_failures *failures) {
    const nd_late_check *failed;
    ND_TRY(nd_failures_settle(failures, &failed));
    if (!failed) return ND_OK;
    nd_status status = nd_late_check_report(failed);
    int64_t index = nd_error_index();
    nd_set_error(status, "%s; the result went into wrapped or exported memory", nd_error_message());
    nd_set_error_index(index);
    return status;
}

nd_status nd_exposures_report(nd_engine *engine) {
    nd_exposures *self = &engine->exposures;
    if (self->count == 0) return ND_OK;
    nd_status status = ND_OK;
    lock(self);
    for (size_t i = 0; i < self->count; i++) {
        if (status == ND_OK) status = report(self->items[i].failures);
        nd_failures_release(self->items[i].failures);
    }
    self->count = 0;
    unlock(self);
    return status;
}
