#include "launcher.h"

#include "blocks.h"
#include "external_access.h"
#include "failure_list.h"
#include "hold.h"
#include "lease.h"
#include "loan.h"
#include "reclaim.h"
#include "recorder.h"
#include "replica.h"
#include "trace.h"

/* Work on this many bytes dwarfs an event, and gets one on each side: nobody then waits for it
 * when they need only what came before, or for what follows when they need only it. */
enum { LONG_WORK_BYTES = 1 << 20 };

typedef struct launcher {
    nd_engine *engine;
    nd_task *task;
    const nd_loan *loan; /* the thread's, if the task runs on its stream */
    bool alone;          /* holds the gate exclusively */
    bool short_of_memory;
    bool repeats; /* some use relies on another's hold of its buffer */
    size_t bytes; /* of all the operands */
    nd_block *workspace, *host_workspace;
} launcher;

static nd_status take_block(launcher *self, int place, size_t bytes, const nd_stream *stream,
                            nd_block **block) {
    nd_status status = nd_block_take(self->engine, place, bytes, stream, block);
    if (status != ND_ERROR_OUT_OF_MEMORY) return status;
    if (self->alone) status = nd_reclaim_block(self->engine, place, bytes, block);
    self->short_of_memory = status == ND_ERROR_OUT_OF_MEMORY;
    return status;
}

static nd_status provide_replica(launcher *self, const nd_use *use) {
    nd_buffer *buffer = use->buffer;
    if (nd_buffer_replica(buffer, use->place)->block) return ND_OK;
    /* Reclaiming locks other buffers; alone at the gate, nobody can race for this replica. */
    if (self->alone) nd_lock_give(&buffer->lock);
    nd_block *block;
    const nd_loan *loan = self->loan;
    bool is_lent = loan && buffer->loan_id == loan->id && use->place == loan->place;
    nd_status status =
        is_lent ? nd_loan_allocate(loan, buffer->bytes, &block)
                : take_block(self, use->place, buffer->bytes, self->task->stream, &block);
    if (self->alone) nd_lock_take(&buffer->lock);
    if (status == ND_OK) nd_replica_attach(buffer, use->place, block, is_lent);
    return status;
}

static nd_status make_ready(launcher *self, nd_use *use) {
    nd_buffer *buffer = use->buffer;
    nd_replica *replica = nd_buffer_replica(buffer, use->place);
    ND_TRY(provide_replica(self, use));
    if ((use->mode & ND_ACCESS_READ) && replica->version != buffer->version) {
        nd_stream *stream = self->task->stream;
        if (!stream)
            ND_TRY(nd_lane_stream(self->engine, buffer->device, ND_LANE_DOWNLOAD, &stream));
        ND_TRY(nd_replica_refresh(buffer, use->place, stream));
    }
    use->data = nd_replica_use(buffer, use->place);
    return nd_replica_order(replica, use->mode, self->task->stream);
}

static nd_status prepare_use(launcher *self, nd_use *use) {
    nd_buffer *buffer = use->buffer;
    nd_external_access *access = NULL;
    if (buffer->external) ND_TRY(nd_external_access_open(self->task, use, &access));
    if (access && access->borrows && !access->block)
        ND_TRY(take_block(self, use->place, buffer->bytes, self->task->stream, &access->block));
    if (access) return nd_external_access_prepare(access, self->task, use);
    nd_lock_take(&buffer->lock);
    nd_status status = make_ready(self, use);
    nd_lock_give(&buffer->lock);
    return status;
}

static bool is_on_lent_stream(const launcher *self) { return self->loan && self->loan->stream; }

/* Once its scope has ended, ndrt can wait for work on a lent stream only if that was marked. There
 * is no need to where the work used nothing that ndrt may free or use again. */
static bool outlasts_loan(const launcher *self) {
    const nd_task *task = self->task;
    for (const nd_use *use = task->uses; use < task->uses + task->use_count; use++)
        if (use->buffer->loan_id != self->loan->id ||
            !nd_buffer_replica(use->buffer, use->place)->is_lent)
            return true;
    return !task->keeps_kernels || task->host_workspace_bytes > 0;
}

static bool is_long_work(const launcher *self) {
    return self->bytes >= LONG_WORK_BYTES && !is_on_lent_stream(self);
}

/* Leaves the buffers' contents as they were, whether or not it succeeds. */
static nd_status prepare(launcher *self) {
    nd_task *task = self->task;
    self->bytes = 0;
    for (size_t i = 0; i < task->use_count; i++) {
        nd_use *use = &task->uses[i];
        nd_prefetch_ahead(task, i);
        if ((use->mode & ND_ACCESS_READ) && use->buffer->failures)
            ND_TRY(nd_failures_gather(&task->inherited, use->buffer));
        self->bytes += use->buffer->bytes;
        self->repeats |= !use->held;
        if (!use->data && use->buffer->bytes > 0) ND_TRY(prepare_use(self, use));
    }
    int place = nd_work_place(self->engine, task->device);
    if (task->workspace_bytes > 0)
        ND_TRY(
            is_on_lent_stream(self)
                ? nd_loan_allocate(self->loan, task->workspace_bytes, &self->workspace)
                : take_block(self, place, task->workspace_bytes, task->stream, &self->workspace));
    /* The host may write to this one at once, so it has to be idle. */
    if (task->host_workspace_bytes > 0)
        ND_TRY(take_block(self, ND_HOST, task->host_workspace_bytes, NULL, &self->host_workspace));
    task->workspace = (nd_workspace){self->workspace ? self->workspace->data : NULL,
                                     self->host_workspace ? self->host_workspace->data : NULL};
    return task->stream && is_long_work(self) ? nd_stream_mark(task->stream) : ND_OK;
}

/* Returns the place of the replica that it was noted on. */
static int note_use(const nd_task *task, const nd_use *use, nd_fence fence) {
    if (task->external_accesses) return nd_external_access_note(use, fence);
    nd_replica_note(nd_buffer_replica(use->buffer, use->place), use->mode, fence);
    return use->place;
}

static void note_write(const launcher *self, nd_buffer *buffer, int written) {
    nd_buffer_replica(buffer, written)->version = ++buffer->version;
    if (!self->task->frees_other_replicas) return;
    for (int place = ND_HOST; place < nd_engine_place_end(buffer->engine); place++)
        if (place != written && !nd_buffer_replica(buffer, place)->is_lent)
            nd_replica_drop(buffer, place);
}

static bool stays_open(const nd_task *task, nd_status status) {
    return task->is_bracket && status == ND_OK;
}

static atomic_int *bracket_count(const nd_use *use) {
    return use->mode & ND_ACCESS_WRITE ? &use->buffer->write_brackets : &use->buffer->read_brackets;
}

/* The use that holds a buffer goes last, so that every use of it is noted before it is let go. */
static void register_uses(const launcher *self, nd_status launched) {
    nd_task *task = self->task;
    nd_failures *failures = launched > ND_OK ? nd_failures_unfinished() : task->inherited;
    for (int holding = !self->repeats; holding <= 1; holding++) {
        for (size_t i = 0; i < task->use_count; i++) {
            nd_use *use = &task->uses[i];
            if (use->held != holding) continue;
            nd_prefetch_ahead(task, i);
            nd_buffer *buffer = use->buffer;
            nd_failures *replaced = NULL;
            nd_lock_take(&buffer->lock);
            int place = note_use(task, use, task->fence);
            if ((use->mode & ND_ACCESS_WRITE) && launched != ND_DECLINED) {
                note_write(self, buffer, place);
                replaced = nd_failures_swap(buffer, failures);
            }
            if (stays_open(task, launched)) ++*bracket_count(use);
            nd_unhold(use);
            nd_lock_give(&buffer->lock);
            nd_failures_release(replaced);
        }
    }
}

static void mark_long_work(const launcher *self) {
    nd_error error; /* without the mark, waits are only coarser */
    nd_error_save(&error);
    if (nd_stream_mark(self->task->stream) != ND_OK) nd_error_restore(&error);
}

static void retire_workspace(launcher *self, nd_block **block, bool used) {
    if (!*block) return;
    nd_fence fence = used ? self->task->fence : (*block)->fence;
    if (block == &self->workspace && is_on_lent_stream(self))
        nd_lent_block_return(*block, &fence, 1);
    else
        nd_block_retire(self->engine, *block, &fence, 1);
    *block = NULL;
}

static nd_status launch(nd_engine *engine, nd_task *task) {
    return engine->trace ? nd_trace_launch(engine, task) : task->launch(task);
}

static nd_status hold_and_launch(launcher *self) {
    nd_task *task = self->task;
    /* A step of the clock that is lost to a race costs at most a poor choice of what to spill. */
    _Atomic uint64_t *clock = &self->engine->clock;
    atomic_store_explicit(clock, atomic_load_explicit(clock, memory_order_relaxed) + 1,
                          memory_order_relaxed);
    ND_TRY(nd_hold_all(task));
    nd_status status = prepare(self);
    bool launched = status == ND_OK;
    if (is_on_lent_stream(self) && (!launched || outlasts_loan(self)))
        task->stream->owes_mark = true;
    if (launched) {
        if (task->launch) status = nd_engine_note(self->engine, launch(self->engine, task));
        if (task->external_accesses && status == ND_OK && !task->is_bracket)
            status = nd_external_accesses_write_back(task);
        task->fence = task->stream ? nd_stream_advance(task->stream) : (nd_fence){0};
        if (task->fence.timeline && is_long_work(self)) mark_long_work(self);
        if (task->recorder) nd_recorder_add(task->recorder, task, status);
        if (task->external_accesses && !stays_open(task, status))
            nd_external_accesses_hand_back(task, task->fence);
        register_uses(self, status);
    } else {
        nd_external_accesses_hand_back(task, (nd_fence){0});
        nd_unhold_all(task);
    }
    if (task->external_accesses && !stays_open(task, status)) nd_external_accesses_close(task);
    retire_workspace(self, &self->workspace, launched);
    retire_workspace(self, &self->host_workspace, launched);
    return status;
}

ND_RARE static nd_status launch_alone(launcher *self) {
    nd_error error;
    nd_error_save(&error);
    self->alone = true;
    self->short_of_memory = false;
    nd_status status = hold_and_launch(self);
    if (!self->short_of_memory || !nd_reclaim_operands(self->engine, self->task)) return status;
    nd_error_restore(&error);
    return hold_and_launch(self);
}

static nd_status pass_gate(launcher *self) {
    const nd_loan *loan = nd_loan_of(self->engine);
    if (loan && (!loan->stream || loan->stream == self->task->stream)) self->loan = loan;
    if (self->task->recorder) ND_TRY(nd_recorder_admit(self->task->recorder, self->task));
    nd_rwlock *gate = &self->engine->gate;
    nd_rwlock_read(gate);
    nd_status status = hold_and_launch(self);
    nd_rwlock_unlock(gate);
    if (!self->short_of_memory) return status;

    nd_blocks_ask_neighbour(self->engine, self->task->device);
    nd_rwlock_write(gate);
    status = launch_alone(self);
    nd_rwlock_unlock(gate);
    return status;
}

static nd_status run_on_stream(launcher *self) {
    nd_task *task = self->task;
    if (task->lane == ND_LANE_POOL) {
        ND_TRY(nd_lease_take(self->engine, task->device, &task->lease));
        task->stream = task->lease->stream;
    } else {
        ND_TRY(nd_lane_stream(self->engine, task->device, task->lane, &task->stream));
    }
    void *previous;
    nd_status status = nd_device_enter(self->engine, task->device, &previous);
    if (status == ND_OK) {
        if (task->plan) status = nd_engine_note(self->engine, task->plan(task));
        if (status == ND_OK) status = pass_gate(self);
        nd_device_leave(self->engine, previous);
    }
    if (task->lease && !stays_open(task, status)) nd_lease_return(task->lease);
    return status;
}

static nd_status run_task(nd_engine *engine, nd_task *task) {
    launcher self = {.engine = engine, .task = task};
    task->lease = NULL;
    task->stream = NULL;
    task->external_accesses = NULL;
    task->awaited = (nd_fence){0};
    nd_log_defer();
    nd_status status = task->lane == ND_LANE_HOST ? pass_gate(&self) : run_on_stream(&self);
    if (task->awaited.timeline) status = nd_external_accesses_await(task, status);
    nd_log_resume();
    return nd_fail_in(task->name, status);
}

nd_status nd_task_launch_inheriting(nd_engine *engine, nd_task *task) {
    task->inherited = NULL;
    ND_TRY(nd_fail_in(task->name, nd_engine_check(engine)));
    bool traced = engine->trace && !task->is_untraced;
    return traced ? nd_trace_task(engine, task, run_task) : run_task(engine, task);
}

nd_status nd_task_launch(nd_engine *engine, nd_task *task) {
    nd_status status = nd_task_launch_inheriting(engine, task);
    nd_failures_release(task->inherited);
    return status;
}

nd_status nd_task_end_bracket(nd_task *task) {
    nd_log_defer();
    nd_status status = nd_external_accesses_write_back(task);
    nd_fence fence = task->stream ? nd_stream_advance(task->stream) : (nd_fence){0};
    nd_external_accesses_hand_back(task, fence);
    for (size_t i = 0; i < task->use_count; i++) {
        const nd_use *use = &task->uses[i];
        nd_lock_take(&use->buffer->lock);
        note_use(task, use, fence);
        --*bracket_count(use);
        nd_lock_give(&use->buffer->lock);
    }
    nd_external_accesses_close(task);
    if (task->lease) nd_lease_return(task->lease);
    if (task->awaited.timeline) status = nd_external_accesses_await(task, status);
    nd_log_resume();
    return status;
}
