#include "graph.h"

#include "span.h"

#include <stdlib.h>

static nd_status plan_on(nd_task *task, nd_lease *lease) {
    if (task->lease == lease) return ND_OK;
    task->lease = lease;
    task->stream = lease->stream;
    nd_status status = task->plan ? nd_fail_in(task->name, task->plan(task)) : ND_OK;
    if (status != ND_OK) task->lease = NULL;
    return status;
}

static nd_status launch_on(nd_task *task, nd_lease *lease) {
    nd_status status = plan_on(task, lease);
    if (status == ND_OK) status = task->launch(task);
    if (status == ND_DECLINED)
        status = nd_fail(ND_ERROR_UNSUPPORTED, "its provider declined it this time");
    return nd_fail_in(task->name, status);
}

static nd_status launch_each(const nd_recorded_task *first, const nd_recorded_task *end,
                             nd_lease *lease) {
    for (const nd_recorded_task *item = first; item != end; item = item->next)
        ND_TRY(launch_on(item->task, lease));
    return ND_OK;
}

static nd_status discard(nd_graph *graph) {
    if (!graph->parts) return ND_OK;
    nd_status status = nd_fence_wait(graph->last_launch);
    const nd_bound_provider *bound = graph->own->stream->engine->device;
    for (size_t i = 0; i < graph->part_count; i++)
        if (graph->parts[i].native)
            bound->device.graph_destroy(bound->state, graph->parts[i].native);
    free(graph->parts);
    graph->parts = NULL;
    graph->part_count = 0;
    return status;
}

/* Adds one graph of the tasks from `first` up to `end`. `begin` is one of the device's two ways. */
static nd_status add_graph(nd_graph *graph, const nd_recorded_task *first,
                           const nd_recorded_task *end, nd_status (*begin)(void *, void *)) {
    const nd_bound_provider *bound = graph->own->stream->engine->device;
    for (const nd_recorded_task *item = first; item != end; item = item->next)
        ND_TRY(plan_on(item->task, graph->own)); /* handles cannot be made during a capture */
    void *stream = graph->own->stream->native, *native = NULL;
    ND_TRY(begin(bound->state, stream));
    nd_status status = launch_each(first, end, graph->own);
    nd_status ended =
        bound->device.capture_end(bound->state, stream, status == ND_OK ? &native : NULL);
    ND_TRY(status == ND_OK ? ended : status);
    graph->parts[graph->part_count++] = (nd_graph_part){.native = native};
    return ND_OK;
}

/* The first task whose work does not all pass through the device's launch slot, or NULL. */
static const nd_recorded_task *first_opaque(const nd_recorded_task *item) {
    while (item && item->launches_through_device) item = item->next;
    return item;
}

/* It is asked beforehand, so that no library handles are made for a capture that is declined. */
static bool allows_capture(const nd_stream *stream) {
    const nd_bound_provider *bound = stream->engine->device;
    return bound->device.capture_begin(bound->state, stream->native) == ND_OK &&
           bound->device.capture_end(bound->state, stream->native, NULL) == ND_OK;
}

static nd_status make_parts(nd_graph *graph, const nd_recorded_task *tasks,
                            const nd_stream *stream) {
    const nd_device_vtable *device = &stream->engine->device->device;
    if (!graph->own) ND_TRY(nd_lease_take_private(stream->engine, stream->device, &graph->own));
    size_t task_count = 1;
    for (const nd_recorded_task *item = tasks->next; item; item = item->next) task_count++;
    graph->parts = calloc(task_count, sizeof *graph->parts);
    if (!graph->parts) return nd_fail_no_memory();
    if (!device->build_begin || (first_opaque(tasks) && allows_capture(graph->own->stream)))
        return add_graph(graph, tasks, NULL, device->capture_begin);
    while (tasks) {
        const nd_recorded_task *opaque = first_opaque(tasks);
        if (opaque != tasks) ND_TRY(add_graph(graph, tasks, opaque, device->build_begin));
        if (!opaque) break;
        graph->parts[graph->part_count++] = (nd_graph_part){.task = opaque->task};
        tasks = opaque->next;
    }
    return ND_OK;
}

/* A capture can be broken from outside. This replay then goes without a graph, and the next one
 * tries again. */
static nd_status try_to_make_parts(nd_graph *graph, const nd_recorded_task *tasks,
                                   const nd_stream *stream) {
    nd_error error;
    nd_error_save(&error);
    const nd_backend *backend = stream->engine->backend;
    nd_span span = nd_host_span_begin(backend, "capture", NULL);
    nd_status status = nd_host_span_end(backend, &span, make_parts(graph, tasks, stream));
    if (status == ND_OK) return ND_OK;
    ND_TRY(discard(graph));
    if (status == ND_ERROR_DEVICE_LOST) return status;
    nd_log_message(&backend->logger, ND_LOG_WARNING, "replay: no graph was made: %s",
                   nd_error_message());
    nd_error_restore(&error);
    return ND_OK;
}

static nd_status launch_parts(nd_graph *graph, nd_lease *lease) {
    nd_engine *engine = lease->stream->engine;
    const nd_bound_provider *bound = engine->device;
    nd_status status = ND_OK;
    bool has_native = false;
    for (size_t i = 0; i < graph->part_count && status == ND_OK; i++) {
        const nd_graph_part *part = &graph->parts[i];
        has_native |= !part->task;
        status = part->task ? launch_on(part->task, lease)
                            : bound->device.graph_launch(bound->state, part->native,
                                                         lease->stream->native);
    }
    graph->last_launch = nd_stream_advance(lease->stream);
    if (has_native && status == ND_OK) nd_count(engine, ND_COUNTER_GRAPHS_LAUNCHED, 1);
    return status;
}

nd_status nd_graph_launch(nd_graph *graph, const nd_recorded_task *tasks, bool moved,
                          nd_lease *lease) {
    if (moved) ND_TRY(discard(graph));
    if (!graph->parts && lease->stream->engine->device->device.graph_launch)
        ND_TRY(try_to_make_parts(graph, tasks, lease->stream));
    return graph->parts ? launch_parts(graph, lease) : launch_each(tasks, NULL, lease);
}

void nd_graph_finish(nd_graph *graph) {
    nd_error error; /* a fault of the device shows in the next call */
    nd_error_save(&error);
    if (discard(graph) != ND_OK) nd_error_restore(&error);
    if (graph->own) nd_lease_return_private(graph->own);
}
