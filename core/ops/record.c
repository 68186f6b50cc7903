/* A replay is one task over everything that the recorded tasks use. */
#include "external.h"
#include "graph.h"
#include "names.h"
#include "queue.h"
#include "token.h"
#include "trace.h"

#include <nd/record.h>
#include <stdlib.h>

static const nd_handle_kind recording_kind = {"the recording", "released", "released"};

/* An nd_recording is a token for one of these. */
typedef struct recording_state {
    nd_runtime *rt;
    nd_recorder recorder;
    pthread_mutex_t lock; /* one replay is submitted at a time */
    nd_task task;
    nd_buffer *workspace; /* the tasks run in turn, so they share it */
    nd_graph graph;
    nd_buffer **written;
    size_t written_count;
    char **captured_data; /* of each use, when the graph was made */
    bool is_final;        /* no task has an upgrade left */
    bool was_upgraded;    /* since the graph was made */
} recording_state;

/* One buffer's use by one task. */
typedef struct touch {
    nd_use use;
    size_t order;
} touch;

static int by_buffer(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)((const nd_use *)a)->buffer;
    uintptr_t second = (uintptr_t)((const nd_use *)b)->buffer;
    return (first > second) - (first < second);
}

static int by_buffer_then_order(const void *a, const void *b) {
    size_t first = ((const touch *)a)->order, second = ((const touch *)b)->order;
    int buffers = by_buffer(a, b);
    return buffers ? buffers : (first > second) - (first < second);
}

/* A replay reads a buffer's old contents only if the first task to touch it does. */
static void merge_touches(nd_task *task, touch *touches, size_t count) {
    qsort(touches, count, sizeof *touches, by_buffer_then_order);
    for (size_t i = 0, first = 0; i < count; i++) {
        if (i == 0 || touches[i].use.buffer != touches[first].use.buffer) {
            first = i;
            task->uses[task->use_count++] = touches[i].use;
        }
        unsigned counted = touches[i].order == touches[first].order ? ~0U : ND_ACCESS_WRITE;
        task->uses[task->use_count - 1].mode |= touches[i].use.mode & counted;
    }
}

static void list_written(recording_state *self) {
    for (nd_use *use = self->task.uses; use < self->task.uses + self->task.use_count; use++) {
        if (!(use->mode & ND_ACCESS_WRITE)) continue;
        if (use->buffer->filled_in == self->recorder.serial) use->mode = ND_ACCESS_WRITE;
        self->written[self->written_count++] = use->buffer;
    }
}

static nd_status gather_uses(recording_state *self) {
    nd_engine *engine = &self->rt->engine;
    size_t count = 1, workspace_bytes = 1;
    for (const nd_recorded_task *item = self->recorder.tasks; item; item = item->next) {
        count += item->task->use_count;
        if (item->task->workspace_bytes > workspace_bytes)
            workspace_bytes = item->task->workspace_bytes;
    }
    self->workspace = nd_buffer_create(engine, workspace_bytes, self->task.device);
    self->task.uses = calloc(count, sizeof(nd_use));
    self->captured_data = (char **)calloc(count, sizeof(char *));
    self->written = (nd_buffer **)calloc(count, sizeof(nd_buffer *));
    touch *touches = calloc(count, sizeof *touches);
    bool made =
        self->workspace && self->task.uses && self->captured_data && self->written && touches;
    if (made) {
        touches[0].use = (nd_use){self->workspace, ND_ACCESS_WRITE,
                                  nd_work_place(engine, self->task.device), NULL, false};
        size_t filled = 1, order = 0;
        for (const nd_recorded_task *item = self->recorder.tasks; item; item = item->next, order++)
            for (size_t i = 0; i < item->task->use_count; i++)
                touches[filled++] = (touch){item->task->uses[i], order};
        merge_touches(&self->task, touches, count);
        list_written(self);
    }
    free(touches);
    return made ? nd_externals_check_apart(&self->task) : nd_fail_no_memory();
}

static char *data_of(const recording_state *self, nd_buffer *buffer) {
    const nd_use *use = bsearch(&(nd_use){.buffer = buffer}, self->task.uses, self->task.use_count,
                                sizeof(nd_use), by_buffer);
    return use ? use->data : NULL;
}

/* Points the recorded tasks at their buffers, and says whether any has moved, as by spilling. */
static bool bind_addresses(recording_state *self) {
    bool moved = false;
    for (size_t i = 0; i < self->task.use_count; i++) {
        moved |= self->captured_data[i] != self->task.uses[i].data;
        self->captured_data[i] = self->task.uses[i].data;
    }
    for (const nd_recorded_task *item = self->recorder.tasks; moved && item; item = item->next) {
        item->task->workspace.device = data_of(self, self->workspace);
        for (size_t i = 0; i < item->task->use_count; i++)
            item->task->uses[i].data = data_of(self, item->task->uses[i].buffer);
    }
    return moved;
}

static nd_status launch_replay(nd_task *task) {
    recording_state *self = ND_CONTAINER(task, recording_state, task);
    bool changed = bind_addresses(self) || self->was_upgraded;
    self->was_upgraded = false;
    return nd_graph_launch(&self->graph, self->recorder.tasks, changed, task->lease);
}

/* A chain that was recorded while it was being compiled moves to its kernel once that is ready. */
static nd_status upgrade_tasks(recording_state *self) {
    bool is_final = true;
    for (const nd_recorded_task *item = self->recorder.tasks; item; item = item->next) {
        if (!item->task->upgrade) continue;
        ND_TRY(item->task->upgrade(item->task));
        if (item->task->upgrade)
            is_final = false;
        else
            self->was_upgraded = true;
    }
    self->is_final = is_final;
    return ND_OK;
}

static void describe_replay(const nd_task *task, nd_label *label) {
    const recording_state *self = ND_CONTAINER(task, recording_state, task);
    size_t steps = 0;
    for (const nd_recorded_task *item = self->recorder.tasks; item; item = item->next) steps++;
    nd_label_provider(label, self->rt->engine.device);
    nd_text_append(label->detail, sizeof label->detail, "%zu steps", steps);
}

nd_status nd_replay(nd_recording *recording) {
    recording_state *self = nd_token_object("replay", &recording_kind, recording);
    if (!self) return nd_fail_null("replay");
    ND_TRY(nd_runtime_check("replay", self->rt));
    ND_TRY(nd_refuse_recording("replay", &self->rt->engine));
    if (!self->recorder.tasks) return ND_OK;
    nd_log_defer();
    pthread_mutex_lock(&self->lock);
    nd_status status = self->is_final ? ND_OK : upgrade_tasks(self);
    if (status == ND_OK) status = nd_queue_run_task(self->rt, &self->task);
    for (const nd_recorded_check *check = self->recorder.checks; check && status == ND_OK;
         check = check->next)
        status = nd_failures_watch_copy(self->written, self->written_count, check->codes,
                                        &check->kind, check->batched);
    pthread_mutex_unlock(&self->lock);
    nd_log_resume();
    return nd_fail_in("replay", status);
}

static void destroy(recording_state *self) {
    nd_engine *engine = &self->rt->engine;
    nd_graph_finish(&self->graph);
    nd_recorder_finish(&self->recorder);
    if (self->workspace) nd_buffer_release(self->workspace);
    free(self->task.uses);
    free((void *)self->captured_data);
    free((void *)self->written);
    free(self);
    nd_engine_release(engine);
}

void nd_recording_release(nd_recording *recording) {
    if (!recording) return;
    recording_state *self = nd_token_object("recording_release", &recording_kind, recording);
    if (!self || nd_engine_forked(&self->rt->engine)) return;
    nd_token_release(recording);
    destroy(self);
}

static nd_status run_body(recording_state *self, nd_status (*body)(void *user), void *user) {
    self->recorder.outer = nd_active_recorder;
    nd_active_recorder = &self->recorder;
    nd_status status = body(user);
    nd_active_recorder = self->recorder.outer;
    if (status != ND_OK && status != nd_error_code())
        nd_set_error(status, "record: the body returned %s", nd_status_name(status));
    nd_status flushed = nd_queue_end_recording(self->rt, &self->recorder, status == ND_OK);
    ND_TRY(status);
    ND_TRY(flushed);
    if (self->recorder.incomplete)
        return nd_fail(ND_ERROR_DEVICE, "record: one of the operations failed part of the way");
    self->task = (nd_task){"replay", self->recorder.device, .launch = launch_replay,
                           .describe = describe_replay};
    return self->recorder.tasks ? nd_fail_in("record", gather_uses(self)) : ND_OK;
}

nd_recording *nd_record(nd_runtime *rt, nd_status (*body)(void *user), void *user) {
    if (nd_runtime_check("record", rt) != ND_OK ||
        nd_refuse_recording("record", &rt->engine) != ND_OK)
        return NULL;
    recording_state *self = body ? malloc(sizeof *self) : NULL;
    if (!self) {
        nd_fail_in("record", body ? nd_fail_no_memory() : nd_fail(ND_ERROR_ARGUMENT, "no body"));
        return NULL;
    }
    *self = (recording_state){.rt = rt, .lock = PTHREAD_MUTEX_INITIALIZER};
    nd_engine_retain(&rt->engine);
    nd_recorder_init(&self->recorder, &rt->engine);
    nd_recording *recording = nd_token_create(rt, self);
    if (recording && run_body(self, body, user) == ND_OK) return recording;
    if (recording) nd_token_release(recording);
    destroy(self);
    return NULL;
}
