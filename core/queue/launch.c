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

/* The flow provides for the uses in order, and then for the workspace. */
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
    group->plan = (nd_kernel_plan){.size = sizeof group->plan};
    const nd_bound_provider *bound = engine->kernels;
    nd_status planned = bound->kernels.plan(bound->state, device, &group->call, &group->plan);
    if (planned != ND_OK) return fail_plan(engine, name, planned);

    group->task = (nd_task){.name = name,
                            .device = device,
                            .uses = group->uses,
                            .workspace_bytes = group->plan.workspace_bytes,
                            .launch = launch_kernel,
                            .describe = nd_group_describe,
                            .repeat_bytes = offsetof(nd_group, members),
                            .recorder = group->task.recorder};
    bool scatters = group->call.kind == ND_KERNEL_SCATTER;
    add_use(group, &group->output, scatters ? ND_ACCESS_READ_WRITE : ND_ACCESS_WRITE, place);
    for (int i = 0; i < group->call.input_count; i++)
        if (group->inputs[i].buffer) add_use(group, &group->inputs[i], ND_ACCESS_READ, place);
    nd_status status = nd_flow_run(engine, &group->task);
    return status == ND_ERROR_OUT_OF_MEMORY ? name_shortage(group) : status;
}
