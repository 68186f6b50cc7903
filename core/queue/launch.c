#include "group.h"

static nd_status launch_kernel(nd_task *task) {
    nd_group *group = (nd_group *)task;
    nd_kernel_call *call = &group->call;
    call->output.data = group->uses[0].data + group->offsets[0];
    for (int i = 0, use = 1; i < call->input_count; i++) {
        if (!group->inputs[i].buffer) continue;
        call->inputs[i].data = group->uses[use].data + group->offsets[use];
        use++;
    }
    nd_engine *engine = task->stream->engine;
    const nd_bound_provider *bound = engine->kernels;
    ND_TRY(bound->kernels.run(bound->state, &task->lease->context, call, &group->plan,
                              task->workspace.device));
    nd_count(engine, ND_COUNTER_KERNELS_LAUNCHED, 1);
    return ND_OK;
}

static void add_use(nd_group *group, const nd_view *view, nd_access_mode mode, int place) {
    group->offsets[group->task.use_count] = nd_view_byte_offset(view);
    group->uses[group->task.use_count++] = nd_view_use(view, mode, place);
}

static nd_status fail_plan(nd_engine *engine, const char *name, nd_status status) {
    if (status != ND_DECLINED) return nd_fail_in(name, nd_engine_note(engine, status));
    return nd_fail(ND_ERROR_UNSUPPORTED, "%s: the kernels provider '%s' declined the program", name,
                   engine->kernels->provider.name);
}

/* A plan while its provider makes it. */
typedef struct planning {
    nd_kernel_plan plan; /* first: the provider hands this pointer back */
    nd_engine *engine;
} planning;

static nd_status wait_for_work(nd_kernel_plan *plan) {
    return nd_streams_wait(((planning *)plan)->engine);
}

/* Outside the launcher, only a bracket makes a thread hold a context. */
static bool holds_context(nd_engine *engine) {
    if (((nd_runtime *)engine)->queue->open_brackets == 0) return false;
    for (const nd_lease *lease = engine->leases; lease; lease = lease->next)
        if (lease->depth > 0 && lease->thread == nd_thread_id()) return true;
    return false;
}

static nd_status make_plan(nd_engine *engine, int device, const nd_kernel_call *call,
                           nd_kernel_plan *plan) {
    bool is_held = holds_context(engine);
    planning made = {{.size = sizeof made.plan,
                      .holds_context = is_held,
                      .wait_for_work = is_held ? NULL : wait_for_work},
                     engine};
    nd_status status =
        engine->kernels->kernels.plan(engine->kernels->state, device, call, &made.plan);
    *plan = made.plan;
    return status;
}

static void release_plan(const nd_engine *engine, const nd_kernel_plan *plan) {
    const nd_bound_provider *bound = engine->kernels;
    if (bound->kernels.release) bound->kernels.release(bound->state, plan);
}

static void finish_kernel(nd_task *task) {
    const nd_group *group = (nd_group *)task;
    release_plan(group->output.buffer->engine, &group->plan);
}

static nd_status upgrade_kernel(nd_task *task) {
    nd_group *group = (nd_group *)task;
    nd_engine *engine = group->output.buffer->engine;
    nd_kernel_plan plan;
    nd_status status = make_plan(engine, task->device, &group->call, &plan);
    if (status != ND_OK) return fail_plan(engine, task->name, status);
    if (plan.provisional) {
        release_plan(engine, &plan);
        return ND_OK;
    }
    release_plan(engine, &group->plan);
    group->plan = plan;
    task->upgrade = NULL;
    return ND_OK;
}

void nd_group_compile(nd_engine *engine, int device, const nd_group *group) {
    nd_error error;
    nd_error_save(&error);
    nd_log_defer();
    nd_kernel_plan plan;
    if (make_plan(engine, device, &group->call, &plan) == ND_OK) release_plan(engine, &plan);
    nd_log_resume();
    nd_error_restore(&error);
}

/* The launcher provides for the uses in order, and then for the workspace. */
ND_RARE static nd_status name_shortage(const nd_group *group) {
    const nd_view *view = group->uses[0].data ? NULL : &group->output;
    for (int i = 0, use = 1; !view && i < group->call.input_count; i++)
        if (group->inputs[i].buffer && !group->uses[use++].data) view = &group->inputs[i];
    if (!view) return ND_ERROR_OUT_OF_MEMORY;
    return nd_fail(ND_ERROR_OUT_OF_MEMORY, "%s, for %s, %s of shape %s", nd_error_message(),
                   view == &group->output ? "the result" : "an input",
                   nd_dtype_name(view->shape->dtype), nd_shape_text(view->shape).text);
}

nd_status nd_group_launch(nd_group *group) {
    nd_engine *engine = group->output.buffer->engine;
    const char *name = group->task.name;
    int device = group->output.buffer->device, place = nd_work_place(engine, device);
    nd_group_plan_strides(group);
    nd_status planned = make_plan(engine, device, &group->call, &group->plan);
    if (planned != ND_OK) return fail_plan(engine, name, planned);

    group->task = (nd_task){.name = name,
                            .device = device,
                            .uses = group->uses,
                            .workspace_bytes = group->plan.workspace_bytes,
                            .launch = launch_kernel,
                            .describe = nd_group_describe,
                            .repeat_bytes = offsetof(nd_group, members),
                            .recorder = group->task.recorder,
                            .finish = finish_kernel,
                            .upgrade = group->plan.provisional ? upgrade_kernel : NULL};
    bool scatters = group->call.kind == ND_KERNEL_SCATTER;
    add_use(group, &group->output, scatters ? ND_ACCESS_READ_WRITE : ND_ACCESS_WRITE, place);
    for (int i = 0; i < group->call.input_count; i++)
        if (group->inputs[i].buffer) add_use(group, &group->inputs[i], ND_ACCESS_READ, place);
    nd_status status = nd_task_submit(engine, &group->task);
    if (group->task.finish) release_plan(engine, &group->plan);
    return status == ND_ERROR_OUT_OF_MEMORY ? name_shortage(group) : status;
}
