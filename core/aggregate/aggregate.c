/* An aggregate is checked and packed in the host's memory, and then is one task. */
#include "batch.h"
#include "external.h"
#include "log.h"
#include "names.h"
#include "sized.h"
#include "trace.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_JOBS = 1 << 22, MAX_LIST_ITEMS = 1 << 26 };

/* Enough chains at once to fill a GPU, unless their rows are very long. */
enum { MAX_SLOTS = 8192, SCRATCH_BYTES = 8 << 20, CACHE_LINE = 64 };

static const char operation[] = "aggregate";

static size_t whole_lines(size_t bytes) {
    return (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static nd_status check_tables(const nd_jobs *jobs, const nd_job_rules *rules) {
    if (jobs->count > MAX_JOBS || jobs->list_item_count > MAX_LIST_ITEMS)
        return nd_fail(ND_ERROR_ARGUMENT,
                       "%zu jobs and %zu list items are over the limits, %d and %d", jobs->count,
                       jobs->list_item_count, MAX_JOBS, MAX_LIST_ITEMS);
    if (jobs->may_race && rules->indices == 0)
        return nd_fail(ND_ERROR_ARGUMENT, "%s jobs cannot race", rules->name);
    if (jobs->count == 0) return ND_OK;
    if (!jobs->arrays || (rules->indices && !jobs->indices) || (rules->reals && !jobs->reals) ||
        (rules->lists && !jobs->list_lengths) || (jobs->list_item_count && !jobs->list_items))
        return nd_fail(ND_ERROR_ARGUMENT, "a table that %s jobs need is NULL", rules->name);
    return ND_OK;
}

/* Hands out consecutive parts of some memory; with none, it only measures. */
typedef struct carver {
    char *memory;
    size_t used;
} carver;

static void *carve(carver *self, size_t count, size_t item_bytes) {
    void *part = self->memory ? self->memory + self->used : NULL;
    self->used += whole_lines(count * item_bytes);
    return part;
}

/* One allocation, which malloc keeps for the next call where it would give several back. */
static size_t lay_out_tables(nd_batch *batch, const nd_jobs *jobs, const nd_job_rules *rules,
                             void *memory) {
    size_t uses = jobs->count * rules->arrays;
    size_t items = rules->indices ? jobs->list_item_count + jobs->count * ND_JOB_EXTRA_ITEMS : 0;
    size_t reaches = items + jobs->count * ND_JOB_EXTRA_REACHES;
    batch->use_table_bits = 65 - __builtin_clzll(uses);
    carver parts = {memory, 0};
    batch->use_table = carve(&parts, (size_t)1 << batch->use_table_bits, sizeof(uint32_t));
    if (memory) memset(memory, 0, parts.used);
    batch->jobs = carve(&parts, jobs->count, sizeof(nd_packed_job));
    batch->items = carve(&parts, items, sizeof(int64_t));
    batch->chains = carve(&parts, jobs->count, sizeof(uint32_t));
    batch->leaders = carve(&parts, jobs->count, sizeof(uint32_t));
    batch->task.uses = carve(&parts, uses, sizeof(nd_use));
    batch->buffers = carve(&parts, uses, sizeof(nd_packed_buffer));
    batch->frontiers = carve(&parts, uses, sizeof(nd_frontier));
    batch->reaches = carve(&parts, reaches, sizeof(nd_reach));
    batch->spare_reaches = carve(&parts, reaches, sizeof(nd_reach));
    return parts.used;
}

static nd_status check_arrays(const nd_batch *batch, const nd_job_rules *rules,
                              nd_array *const *arrays) {
    for (size_t i = 0; i < rules->arrays; i++) {
        const nd_array *array = arrays[i];
        ND_TRY(nd_array_check_live(operation, array));
        if (array->rt != batch->rt)
            return nd_fail(ND_ERROR_ARGUMENT, "the arrays are of different runtimes");
        nd_dtype dtype = array->view.shape->dtype;
        if (dtype != ND_F16 && dtype != ND_F32 && dtype != ND_F64)
            return nd_fail(ND_ERROR_DTYPE, "it takes f16, f32 or f64, not %s",
                           nd_dtype_name(dtype));
        if (dtype != batch->call.dtype)
            return nd_fail(ND_ERROR_DTYPE, "an array is %s, and the first of all is %s",
                           nd_dtype_name(dtype), nd_dtype_name(batch->call.dtype));
        if (rules->written >> i & 1) ND_TRY(nd_array_check_writable("an output", array));
    }
    return ND_OK;
}

/* `taken` counts the list items of the jobs so far. */
static nd_status pack_job(nd_batch *batch, const nd_jobs *jobs, const nd_job_rules *rules,
                          size_t *taken) {
    static const int64_t no_items[1];
    size_t job = batch->call.job_count;
    nd_job_entries entries = {
        .arrays = jobs->arrays + job * rules->arrays,
        .indices = rules->indices ? jobs->indices + job * rules->indices : NULL,
        .list_lengths = rules->lists ? jobs->list_lengths + job * rules->lists : NULL,
        .list_items = jobs->list_items ? jobs->list_items + *taken : no_items,
        .reals = rules->reals ? jobs->reals + job * rules->reals : NULL};
    ND_TRY(check_arrays(batch, rules, entries.arrays));
    for (size_t i = 0; entries.list_lengths && i < rules->lists; i++) {
        int64_t length = entries.list_lengths[i];
        if ((uint64_t)length > jobs->list_item_count - *taken)
            return nd_fail(ND_ERROR_ARGUMENT,
                           "a list has length %" PRId64 ", and %zu items are left", length,
                           jobs->list_item_count - *taken);
        *taken += (size_t)length;
    }
    return rules->pack(batch, &entries);
}

/* Thousands of separate arrays are mostly cache misses: first the handles', then what they point
 * at. */
static void prefetch_arrays(const nd_jobs *jobs, const nd_job_rules *rules, size_t job) {
    enum { AHEAD = 6 };
    if (job + 2 * (size_t)AHEAD >= jobs->count) return;
    for (size_t i = 0; i < rules->arrays; i++) {
        __builtin_prefetch(jobs->arrays[(job + 2 * (size_t)AHEAD) * rules->arrays + i]);
        const nd_array *array = jobs->arrays[(job + AHEAD) * rules->arrays + i];
        if (!array) continue;
        __builtin_prefetch(&array->view.buffer->bytes);
        __builtin_prefetch(&array->view.buffer->queued.readers);
        __builtin_prefetch(&array->view.shape->dtype);
        __builtin_prefetch(array->view.shape->extents);
    }
}

static nd_status pack_jobs(nd_batch *batch, const nd_jobs *jobs, const nd_job_rules *rules) {
    size_t taken = 0;
    memset(batch->jobs, 0, jobs->count * sizeof *batch->jobs);
    for (; batch->call.job_count < jobs->count; batch->call.job_count++) {
        prefetch_arrays(jobs, rules, batch->call.job_count);
        nd_status status = pack_job(batch, jobs, rules, &taken);
        if (status == ND_OK) continue;
        nd_set_error(status, "%s: %s job %" PRIu32 ": %s", operation, rules->name,
                     batch->call.job_count, nd_error_message());
        nd_set_error_index(batch->call.job_count);
        return status;
    }
    if (taken == jobs->list_item_count) return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT, "%s: the lists hold %zu items, not %zu", operation, taken,
                   jobs->list_item_count);
}

/* Points the call at the parts of an upload that lies at `memory`, and returns its size. */
static size_t lay_out_upload(nd_aggregate_call *call, void *memory) {
    carver parts = {memory, 0};
    call->jobs = carve(&parts, call->job_count, sizeof(nd_packed_job));
    call->items = carve(&parts, call->item_count, sizeof(int64_t));
    call->chains = carve(&parts, call->chain_count, sizeof(uint32_t));
    call->addresses = carve(&parts, call->buffer_count, sizeof(void *));
    return parts.used;
}

static void fill_upload(nd_batch *batch) {
    nd_aggregate_call *call = &batch->call;
    lay_out_upload(call, batch->task.workspace.host);
    memcpy((void *)call->jobs, batch->jobs, call->job_count * sizeof *call->jobs);
    memcpy((void *)call->items, batch->items, call->item_count * sizeof *call->items);
    memcpy((void *)call->chains, batch->chains, call->chain_count * sizeof *call->chains);
    for (size_t i = 0; i < call->buffer_count; i++) {
        const nd_use *use = &batch->task.uses[i];
        ((void **)call->addresses)[i] = batch->buffers[i].data = use->data;
        batch->buffers[i].is_written = use->mode & ND_ACCESS_WRITE;
    }
}

/* The workspace holds the scratch slots, and then the upload unless the device reads it where it
 * is. */
static nd_status launch(nd_task *task) {
    nd_batch *batch = (nd_batch *)task;
    nd_aggregate_call *call = &batch->call;
    fill_upload(batch);
    call->seats = task->workspace.device;
    if (batch->place != ND_HOST) {
        void *target = (char *)call->seats + call->seat_count * call->seat_bytes;
        ND_TRY(nd_stream_copy(task->stream, &(nd_copy_call){.size = sizeof(nd_copy_call),
                                                            .target = target,
                                                            .source = task->workspace.host,
                                                            .target_device = batch->place,
                                                            .source_device = ND_HOST,
                                                            .row_bytes = task->host_workspace_bytes,
                                                            .rows = 1}));
        lay_out_upload(call, target);
    }
    nd_engine *engine = &batch->rt->engine;
    ND_TRY(engine->kernels->kernels.aggregate(engine->kernels->state, &task->lease->context, call));
    nd_count(engine, ND_COUNTER_KERNELS_LAUNCHED, 1);
    return ND_OK;
}

static void describe(const nd_task *task, nd_label *label) {
    const nd_batch *batch = (const nd_batch *)task;
    nd_label_provider(label, batch->rt->engine.kernels);
    nd_text_append(label->detail, sizeof label->detail, "%s, %" PRIu32 " jobs",
                   nd_dtype_name(batch->call.dtype), batch->call.job_count);
}

static nd_status submit(nd_batch *batch) {
    nd_aggregate_call *call = &batch->call;
    call->buffers = batch->buffers;
    call->buffer_count = (uint32_t)batch->task.use_count;
    size_t wide_bytes = call->dtype == ND_F64 ? sizeof(double) : sizeof(float);
    call->seat_bytes = whole_lines(2 * (size_t)batch->longest_row * wide_bytes);
    call->seat_count = call->chain_count < MAX_SLOTS ? call->chain_count : MAX_SLOTS;
    if (call->seat_bytes > SCRATCH_BYTES / call->seat_count)
        call->seat_count = (uint32_t)(SCRATCH_BYTES / call->seat_bytes + 1);
    nd_task *task = &batch->task;
    task->host_workspace_bytes = lay_out_upload(call, NULL);
    task->workspace_bytes = call->seat_count * call->seat_bytes +
                            (batch->place == ND_HOST ? 0 : task->host_workspace_bytes);
    return nd_queue_run_task(batch->rt, task);
}

static nd_status check_finite(const nd_jobs *jobs, const nd_job_rules *rules) {
    for (size_t i = 0; i < jobs->count * rules->arrays; i++) {
        bool repeated = i >= rules->arrays && jobs->arrays[i] == jobs->arrays[i - rules->arrays];
        if (!repeated && (rules->written >> i % rules->arrays & 1))
            ND_TRY(nd_queue_check_finite(operation, &jobs->arrays[i]->view));
    }
    return ND_OK;
}

static nd_status run_jobs(const nd_jobs *jobs, const nd_job_rules *rules) {
    const nd_array *first = jobs->arrays[0];
    int device = first->view.buffer->device;
    nd_batch batch = {.task = {operation, device, .launch = launch, .describe = describe},
                      .rt = first->rt,
                      .place = nd_work_place(&first->rt->engine, device),
                      .call = {sizeof batch.call, rules->packed_kind, first->view.shape->dtype,
                               .chains_race = jobs->may_race}};
    void *memory = malloc(lay_out_tables(&batch, jobs, rules, NULL));
    if (!memory) return nd_fail_in(operation, nd_fail_no_memory());
    lay_out_tables(&batch, jobs, rules, memory);
    nd_status status = pack_jobs(&batch, jobs, rules);
    if (status == ND_OK) status = nd_fail_in(operation, nd_externals_check_apart(&batch.task));
    if (status == ND_OK) {
        nd_batch_chain(&batch);
        status = submit(&batch);
    }
    free(memory);
    return status == ND_OK && first->rt->queue->checks_finite ? check_finite(jobs, rules) : status;
}

static nd_status check_and_run(const nd_jobs *jobs) {
    const nd_job_rules *rules = nd_job_rules_of(jobs->kind);
    if (!rules)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: %d is no nd_job_kind", operation, (int)jobs->kind);
    ND_TRY(nd_fail_in(operation, check_tables(jobs, rules)));
    if (jobs->count == 0) return ND_OK;
    ND_TRY(nd_array_check(operation, jobs->arrays[0]));
    const nd_engine *engine = &jobs->arrays[0]->rt->engine;
    ND_TRY(nd_refuse_recording(operation, engine));
    if (!engine->kernels->kernels.aggregate)
        return nd_fail(ND_ERROR_UNSUPPORTED, "%s: the kernels provider has none", operation);
    nd_status status = run_jobs(jobs, rules);
    if (status != ND_DECLINED) return status;
    return nd_fail(ND_ERROR_UNSUPPORTED, "%s: the kernels provider '%s' declined these jobs",
                   operation, engine->kernels->provider.name);
}

nd_status nd_aggregate(const nd_jobs *jobs) {
    nd_jobs own;
    ND_TRY(nd_fail_in(operation, nd_take_request("nd_jobs", &own, sizeof own, jobs,
                                                 ND_SIZE_THROUGH(nd_jobs, list_item_count))));
    return check_and_run(&own);
}
