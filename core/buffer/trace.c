#include "trace.h"

#include "counter.h"
#include "span.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct nd_tracing {
    const nd_bound_provider *tracer;
    nd_stopwatch *watch; /* NULL for NVTX alone, whose profiler times the device itself */
    bool follows_memory;
    _Atomic uint64_t last_work;
} nd_tracing;

/* The span of the task that this thread is running. */
static _Thread_local nd_span *task_span;

nd_status nd_trace_open(nd_engine *engine) {
    nd_backend *backend = engine->backend;
    ND_TRY(nd_backend_open_tracer(backend));
    if (!backend->tracer) return ND_OK;
    nd_option_value file = {.size = sizeof file}, summary = file;
    ND_TRY(nd_config_get(backend->config, "trace.file", &file));
    ND_TRY(nd_config_get(backend->config, "trace.summary", &summary));
    nd_tracing *trace = engine->trace = calloc(1, sizeof *trace);
    if (!trace) return nd_fail_no_memory();
    trace->tracer = backend->tracer;
    trace->follows_memory = file.text[0];
    if (!file.text[0] && !summary.integer) return ND_OK;
    trace->watch = nd_stopwatch_create(engine);
    return trace->watch ? ND_OK : nd_fail_no_memory();
}

void nd_trace_destroy(nd_engine *engine) {
    if (!engine->trace) return;
    nd_stopwatch_destroy(engine->trace->watch);
    free(engine->trace);
    engine->trace = NULL;
}

static void sample_memory(nd_engine *engine, int place) {
    const nd_bound_provider *tracer = engine->trace->tracer;
    nd_memory_counters counters = {.size = sizeof counters};
    engine->allocator->allocator.get_counters(engine->allocator->state, place, &counters);
    tracer->tracer.memory(tracer->state, place, nd_span_clock(), &counters);
}

void nd_trace_flush(nd_engine *engine) {
    const nd_tracing *trace = engine->trace;
    if (trace->watch)
        nd_visit_counter(trace->tracer->tracer.counter, trace->tracer->state, "trace.untimed",
                         nd_stopwatch_finish(trace->watch));
    for (int place = ND_HOST; place < nd_engine_place_end(engine); place++)
        sample_memory(engine, place);
}

void nd_label_provider(nd_label *label, const nd_bound_provider *provider) {
    label->launches_through_device = provider->provider.launches_through_device;
    snprintf(label->provider, sizeof label->provider, "%s:%s", provider->module,
             provider->provider.name);
}

static nd_lap *start_work(nd_tracing *trace, nd_stream *stream, nd_span *span) {
    span->work = ++trace->last_work;
    span->device = stream->device;
    span->stream = (int)stream->index;
    return trace->watch ? nd_stopwatch_start(trace->watch, stream) : NULL;
}

static void stop_work(const nd_tracing *trace, nd_lap *lap, nd_span *span, nd_status status) {
    span->status = status;
    if (trace->watch) nd_stopwatch_stop(trace->watch, lap, span);
}

nd_status nd_trace_task(nd_engine *engine, nd_task *task,
                        nd_status (*run)(nd_engine *engine, nd_task *task)) {
    const nd_tracing *trace = engine->trace;
    nd_label label;
    label.name[0] = label.provider[0] = label.detail[0] = '\0';
    if (task->describe) task->describe(task, &label);
    nd_span span = {.kind = ND_SPAN_OPERATION,
                    .name = label.name[0] ? label.name : task->name,
                    .provider = label.provider,
                    .detail = label.detail};
    nd_log_defer(); /* the log callback may run tasks, and its time is not this one's */
    task_span = &span;
    nd_span_begin(trace->tracer, &span);
    nd_status status = run(engine, task);
    nd_span_end(trace->tracer, &span, status);
    task_span = NULL;

    if (trace->watch && task->stream) nd_stopwatch_collect(trace->watch, task->stream);
    if (trace->follows_memory) {
        sample_memory(engine, ND_HOST);
        if (task->stream && !engine->works_on_host) sample_memory(engine, task->device);
    }
    nd_log_resume();
    return status;
}

nd_status nd_trace_launch(nd_engine *engine, nd_task *task) {
    if (!task->describe || !task->stream) return task->launch(task);
    nd_lap *lap = start_work(engine->trace, task->stream, task_span);
    nd_status status = task->launch(task);
    stop_work(engine->trace, lap, task_span, status);
    return status;
}

static const char *direction_of(const nd_copy_call *copy) {
    if (copy->source_device < 0) return copy->target_device < 0 ? "host to host" : "host to device";
    if (copy->target_device < 0) return "device to host";
    return copy->source_device == copy->target_device ? "within a device" : "device to device";
}

nd_status nd_trace_copy(nd_stream *stream, const nd_copy_call *copy) {
    nd_tracing *trace = stream->engine->trace;
    const nd_bound_provider *handler = stream->engine->memory;
    bool pageable = copy->source_device == ND_PAGEABLE || copy->target_device == ND_PAGEABLE;
    nd_span span = {.kind = ND_SPAN_TRANSFER,
                    .name = direction_of(copy),
                    .detail = pageable ? "pageable" : "",
                    .bytes = copy->row_bytes * copy->rows};
    nd_span_begin(trace->tracer, &span);
    nd_lap *lap = start_work(trace, stream, &span);
    nd_status status = handler->memory.copy(handler->state, stream->device, stream->native, copy);
    stop_work(trace, lap, &span, status);
    nd_span_end(trace->tracer, &span, status);
    return status;
}

void nd_trace_wait_begin(const nd_stream *stream, nd_wait_span *wait) {
    if (!stream->engine->trace) return;
    snprintf(wait->detail, sizeof wait->detail, "device %d stream %u", stream->device,
             stream->index);
    wait->span = nd_host_span_begin(stream->engine->backend, "wait", wait->detail);
}

nd_status nd_trace_wait_end(const nd_stream *stream, nd_wait_span *wait, nd_status status) {
    nd_engine *engine = stream->engine;
    if (!engine->trace) return status;
    nd_host_span_end(engine->backend, &wait->span, status);
    nd_stopwatch *watch = engine->trace->watch;
    for (nd_stream *any = engine->streams; watch && any; any = any->next)
        nd_stopwatch_collect(watch, any);
    return status;
}
