/* The traced forms of what the buffer layer does. Call them only when `engine->trace` is set. */
#ifndef ND_BUFFER_TRACE_H
#define ND_BUFFER_TRACE_H

#include "stopwatch.h"
#include "task.h"

/* Opens the tracer and sets `engine->trace`, if the configuration asks for one. */
nd_status nd_trace_open(nd_engine *engine);

/* For nd_close: tells the tracer of the last work and the state of memory. */
void nd_trace_flush(nd_engine *engine);

/* Does nothing if tracing is off. */
void nd_trace_destroy(nd_engine *engine);

/* For a task's describe. */
void nd_label_provider(nd_label *label, const nd_bound_provider *provider);

/* Calls `run` inside the task's span. It must launch through nd_trace_launch. */
ND_RARE nd_status nd_trace_task(nd_engine *engine, nd_task *task,
                                nd_status (*run)(nd_engine *engine, nd_task *task));
ND_RARE nd_status nd_trace_launch(nd_engine *engine, nd_task *task);

/* Stands in for the memory handler's copy. */
ND_RARE nd_status nd_trace_copy(nd_stream *stream, const nd_copy_call *copy);

/* Around the host's wait for a stream. They do nothing while tracing is off. The end returns
 * `status`. */
typedef struct nd_wait_span {
    nd_span span;
    char detail[48];
} nd_wait_span;
void nd_trace_wait_begin(const nd_stream *stream, nd_wait_span *wait);
nd_status nd_trace_wait_end(const nd_stream *stream, nd_wait_span *wait, nd_status status);

#endif
