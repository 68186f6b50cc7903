#include "dispatch.h"

#include "nested.h"
#include "queue.h"
#include "trace.h"

#include <nd/ops.h>
#include <nd/plugin/device.h>
#include <stdlib.h>
#include <string.h>

/* One provider's turn at a call. It points at no array, so that a recording can keep a copy. */
typedef struct call_task {
    nd_task task;
    const nd_primitive *primitive;
    const nd_bound_provider *provider;
    nd_context *host_context; /* NULL unless the provider is of the host's back end */
    int count;
    unsigned misfits; /* a mask of the operands that fall short of the plan's layouts */
    bool handed_back; /* by run, after it had waited to see the numbers */
    nd_plan prepared, plan;
    nd_use uses[ND_MAX_OPERANDS];
    size_t offsets[ND_MAX_OPERANDS]; /* of each use's operand, in bytes */
    nd_call call;

    /* What the call points at. Most calls leave these alone. */
    _Alignas(max_align_t) char attributes[ND_MAX_ATTRIBUTE_BYTES];
    nd_axes axes[ND_MAX_OPERANDS];
} call_task;

/* A recording's copy of the task lies elsewhere than the original. */
static const nd_call *call_of(call_task *self) {
    if (self->call.axes) self->call.axes = self->axes;
    if (self->call.attributes) self->call.attributes = self->attributes;
    return &self->call;
}

static nd_context *context_of(const call_task *self) {
    return self->host_context ? self->host_context : &self->task.lease->context;
}

/* The host's providers get both workspaces in one block of host memory. */
static size_t host_part_offset(const nd_plan *plan) {
    return (plan->workspace_bytes + ND_BLOCK_ALIGNMENT - 1) / ND_BLOCK_ALIGNMENT *
           ND_BLOCK_ALIGNMENT;
}

static nd_status plan_call(nd_task *task) {
    call_task *self = (call_task *)task;
    const nd_bound_provider *provider = self->provider;
    nd_plan *plan = &self->plan;
    *plan = self->prepared;
    if (provider->routines.plan) {
        ND_TRY(provider->routines.plan(provider->state, context_of(self), call_of(self), plan));
        if ((self->misfits = nd_plan_misfits(&self->call, plan))) return ND_DECLINED;
    }
    if (self->host_context) {
        task->host_workspace_bytes = host_part_offset(plan) + plan->host_workspace_bytes;
        return ND_OK;
    }
    bool recordable = plan->recordable && plan->host_workspace_bytes == 0;
    if (task->recorder && !recordable && self->primitive->decompose) return ND_DECLINED;
    task->workspace_bytes = plan->workspace_bytes;
    task->host_workspace_bytes = plan->host_workspace_bytes;
    bool points = self->call.axes || self->call.attributes;
    task->repeat_bytes = !recordable ? 0 : points ? sizeof *self : offsetof(call_task, attributes);
    return ND_OK;
}

static nd_status run_call(nd_task *task) {
    call_task *self = (call_task *)task;
    nd_operand *operands = self->call.operands;
    for (int i = 0, use = 0; i < self->count; i++) {
        if (!operands[i].dtype) continue;
        operands[i].data = task->uses[use].data + self->offsets[use];
        use++;
    }
    nd_workspace workspace = task->workspace;
    if (self->host_context && workspace.host)
        workspace =
            (nd_workspace){workspace.host, (char *)workspace.host + host_part_offset(&self->plan)};
    nd_status status = self->provider->routines.run(self->provider->state, context_of(self),
                                                    call_of(self), &self->plan, &workspace);
    for (int i = 0; i < self->count; i++) operands[i].data = NULL;
    self->handed_back = status == ND_DECLINED && self->plan.blocks;
    return status;
}

static void describe_call(const nd_task *task, nd_label *label) {
    const call_task *self = (const call_task *)task;
    nd_label_call(label, task->name, self->primitive, &self->call);
    nd_label_provider(label, self->provider);
    if (self->plan.calls_others) label->launches_through_device = false;
}

static void take_call(call_task *self, const nd_invocation *given) {
    self->call = given->call;
    self->count = given->count;
    const void *attributes = given->call.attributes;
    if (attributes) memcpy(self->attributes, attributes, *(const size_t *)attributes);
    if (given->primitive->parameters[0].form != ND_AS_ARRAY) return;
    self->call.axes = self->axes;
    for (int i = 0; i < given->count; i++) {
        self->axes[i] = (nd_axes){0};
        if (!given->arrays[i]) continue;
        const nd_shape *shape = given->arrays[i]->view.shape;
        size_t bytes = (size_t)shape->rank * sizeof(int64_t);
        self->axes[i].rank = shape->rank;
        memcpy(self->axes[i].extents, shape->extents, bytes);
        memcpy(self->axes[i].strides, shape->strides, bytes);
    }
}

static nd_use use_of(const nd_invocation *given, int index, int place) {
    const nd_operand *operand = &given->call.operands[index];
    nd_use use = {
        .buffer = given->arrays[index]->view.buffer, .mode = operand->mode, .place = place};
    if (use.mode != ND_ACCESS_WRITE) return use;
    size_t elements = (size_t)(given->call.batch * operand->rows * operand->columns);
    if (!nd_buffer_is_filled_by(use.buffer, elements * nd_dtype_bytes(operand->dtype)))
        use.mode = ND_ACCESS_READ_WRITE;
    return use;
}

static nd_status submit(call_task *self, const nd_invocation *given) {
    nd_runtime *rt = given->arrays[0]->rt;
    self->task = (nd_task){.name = given->operation,
                           .device = given->device,
                           .lane = self->host_context ? ND_LANE_HOST : ND_LANE_POOL,
                           .uses = self->uses,
                           .plan = plan_call,
                           .launch = run_call,
                           .describe = describe_call,
                           .keeps_kernels = true};
    int place = self->host_context ? ND_HOST : nd_work_place(&rt->engine, given->device);
    for (int i = 0; i < given->count; i++) {
        if (!given->arrays[i]) continue;
        size_t offset = (size_t)(given->arrays[i]->view.offset + given->offsets[i]);
        self->offsets[self->task.use_count] =
            offset * nd_dtype_bytes(given->call.operands[i].dtype);
        self->uses[self->task.use_count++] = use_of(given, i, place);
    }
    if (self->host_context && nd_recorder_of(&rt->engine))
        return nd_fail(ND_ERROR_UNSUPPORTED,
                       "%s: it cannot be recorded, because no provider of '%s' takes it and so it "
                       "runs on the host",
                       given->operation, rt->engine.backend->name);
    /* A task on the host has no lease to plan with. */
    if (self->host_context) ND_TRY(nd_fail_in(given->operation, plan_call(&self->task)));
    return nd_queue_run_task(rt, &self->task);
}

static nd_status try_as_laid_out(call_task *self, const nd_invocation *given) {
    nd_engine *engine = &given->arrays[0]->rt->engine;
    take_call(self, given);
    self->misfits = 0;
    self->task.workspace_bytes = 0;
    self->plan.calls_others = false; /* a trace describes the task before it is planned */
    nd_log_defer();
    nd_status status = nd_provider_prepare(self->provider, self->host_context ? 0 : given->device,
                                           call_of(self), &self->prepared);
    if (status > ND_OK) status = nd_fail_in(given->operation, nd_engine_note(engine, status));
    nd_log_resume();
    ND_TRY(status);
    if ((self->misfits = nd_plan_misfits(&self->call, &self->prepared))) {
        self->plan = self->prepared;
        return ND_DECLINED;
    }
    ND_TRY(submit(self, given));
    _Atomic int64_t *taken = self->host_context
                                 ? &engine->counters[ND_COUNTER_CALLS_ON_HOST]
                                 : &engine->calls_taken[self->provider->services.slot];
    atomic_fetch_add_explicit(taken, 1, memory_order_relaxed);
    return ND_OK;
}

/* An operand as an array of rank 3. One that all the batch shares is a batch of one. */
static nd_array *view_of(const nd_invocation *given, int index) {
    const nd_operand *operand = &given->call.operands[index];
    nd_geometry geometry = {
        3,
        {operand->batch_stride == 0 ? 1 : given->call.batch, operand->rows, operand->columns},
        {operand->batch_stride, operand->row_stride, operand->column_stride}};
    return nd_array_view(given->arrays[index], &geometry, given->offsets[index]);
}

nd_status nd_dispatch_rearrange(nd_invocation *self, int index, nd_layout layout, nd_array **copy) {
    nd_operand *operand = &self->call.operands[index];
    nd_array *view = view_of(self, index);
    ND_TRY(nd_fail_in(self->operation, nd_made(view)));
    /* Given the choice, keep the order, which makes the faster copy. */
    bool by_rows =
        layout == ND_LAYOUT_ROWS || (layout == ND_LAYOUT_COLUMNS_OR_ROWS &&
                                     llabs(operand->column_stride) <= llabs(operand->row_stride));
    const int64_t *extents = view->view.shape->extents;
    nd_matrices_spec spec = {self->operation, self->device,
                             operand->dtype,  3,
                             extents,         by_rows ? ND_ORDER_C : ND_ORDER_F};
    nd_status status = operand->mode & ND_ACCESS_READ ? nd_matrices_copy(view, &spec, copy)
                                                      : nd_matrices_create(view->rt, &spec, copy);
    nd_release(view);
    ND_TRY(status);
    self->arrays[index] = *copy;
    self->offsets[index] = 0;
    if (operand->batch_stride != 0) operand->batch_stride = operand->rows * operand->columns;
    operand->row_stride = by_rows ? operand->columns : 1;
    operand->column_stride = by_rows ? 1 : operand->rows;
    return ND_OK;
}

static nd_status copy_back(const nd_invocation *given, int index, const nd_array *copy) {
    nd_array *view = view_of(given, index);
    nd_status status = nd_assign(view, copy);
    nd_release(view);
    return nd_fail_in(given->operation, status);
}

/* What a provider asks of one operand may depend on another, so it may take several rounds. One
 * that is not content with a copy made to its order has declined. */
static nd_status try_through_copies(call_task *self, const nd_invocation *given) {
    nd_invocation moved = *given;
    nd_array *copies[ND_MAX_OPERANDS] = {0};
    nd_status status = ND_DECLINED;
    for (unsigned copied = 0;
         status == ND_DECLINED && self->misfits && !(self->misfits & copied);) {
        copied |= self->misfits;
        status = ND_OK;
        for (int i = 0; i < moved.count && status == ND_OK; i++)
            if (self->misfits >> i & 1)
                status = nd_dispatch_rearrange(&moved, i, self->plan.layouts[i], &copies[i]);
        if (status == ND_OK) status = try_as_laid_out(self, &moved);
    }
    for (int i = 0; i < moved.count; i++) {
        if (status == ND_OK && copies[i] && (moved.call.operands[i].mode & ND_ACCESS_WRITE))
            status = copy_back(given, i, copies[i]);
        nd_release(copies[i]);
    }
    return status;
}

static nd_status try_provider(call_task *self, const nd_invocation *given) {
    nd_status status = try_as_laid_out(self, given);
    return self->misfits ? try_through_copies(self, given) : status;
}

/* The decomposition, or the next provider, may fit where a provider's workspace does not. */
static nd_status try_if_it_fits(call_task *self, const nd_invocation *given) {
    nd_error error;
    nd_error_save(&error);
    nd_status status = try_provider(self, given);
    if (status != ND_ERROR_OUT_OF_MEMORY || self->task.workspace_bytes == 0) return status;
    nd_error_restore(&error);
    return ND_DECLINED;
}

static nd_status try_providers(nd_invocation *given, const nd_backend *backend,
                               nd_context *host_context) {
    const nd_provider_list *list = nd_providers_for(backend, given->call.routine, NULL);
    call_task self;
    self.primitive = given->primitive;
    self.host_context = host_context;
    for (int i = 0; i < list->count; i++) {
        self.provider = &list->first[i];
        self.handed_back = false;
        bool has_other_way = self.primitive->decompose || i + 1 < list->count;
        nd_status status =
            has_other_way ? try_if_it_fits(&self, given) : try_provider(&self, given);
        if (status == ND_OK && !self.plan.writes_nan) given->owes_nan = true;
        if (status == ND_OK && !self.plan.fixes_signs) given->owes_signs = true;
        if (status != ND_DECLINED) return status;
        if (self.handed_back && self.primitive->decompose && given->call.batch > 1)
            return nd_invoke_singly(given);
    }
    return ND_DECLINED;
}

static nd_status try_host(nd_invocation *given, nd_backend *backend) {
    nd_backend *host;
    ND_TRY(nd_fail_in(given->operation, nd_backend_host(backend, &host)));
    nd_host_context context;
    nd_host_context_init(&context, host);
    nd_status status = try_providers(given, host, &context.context);
    nd_host_context_finish(&context);
    return status;
}

nd_status nd_dispatch(nd_invocation *self) {
    nd_backend *backend = self->arrays[0]->rt->engine.backend;
    nd_status status = try_providers(self, backend, NULL);
    if (status != ND_DECLINED || self->primitive->decompose) return status;
    if ((status = try_host(self, backend)) != ND_DECLINED) return status;
    const char *key;
    (void)nd_providers_for(backend, self->call.routine, &key);
    return nd_fail(ND_ERROR_UNSUPPORTED, "%s: every provider in %s.%s declined %s for %s",
                   self->operation, backend->name, key, self->primitive->name,
                   nd_dtype_name(self->call.operands[0].dtype));
}
