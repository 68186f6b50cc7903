/* The tracer role: it is told what a runtime does. When a [trace] option is on, the core opens the
 * tracer of the module `trace`, after the other providers.
 *
 * Every slot is required and thread-safe. The core may hold locks meanwhile, so a slot must not
 * call the library. What a slot is given lasts until it returns. */
#ifndef ND_PLUGIN_TRACER_H
#define ND_PLUGIN_TRACER_H

#include <nd/dtype.h>
#include <nd/memory.h>
#include <nd/plugin/module.h>

/* What the time of a span went to. */
typedef enum nd_span_kind {
    ND_SPAN_OPERATION = 0, /* a computation */
    ND_SPAN_TRANSFER = 1,  /* a copy from one memory to another */
    ND_SPAN_HOST = 2 /* a wait, a compilation, a spill, a file: nothing runs on a stream for it */
} nd_span_kind;

/* Something that takes time. No text is NULL, and `detail` need not be UTF-8. */
typedef struct nd_span {
    size_t size;
    nd_span_kind kind;    /* what the time went to */
    nd_status status;     /* ND_DECLINED if the provider passed the call on */
    const char *name;     /* that of the operation, the copy or the wait */
    const char *provider; /* "module:name", or empty */
    const char *detail;   /* dtypes and shapes, a path, or empty */
    uint64_t bytes;       /* moved, or 0 */
    uint64_t work;        /* not 0 if it gave a stream work, whose span has the same number */
    int device, stream;   /* of that work; a runtime numbers all its streams from 0 */
    int64_t begin, end;   /* nanoseconds of CLOCK_MONOTONIC */
} nd_span;

/* A handle that the host had not released when it called nd_close. */
typedef struct nd_unreleased {
    size_t size;
    nd_dtype dtype;       /* the type of its elements */
    int rank;             /* its number of axes */
    const int64_t *shape; /* the extent of each axis */
    uint64_t bytes;       /* of its whole buffer, which views share */
    bool retained;        /* from nd_retain, so it outlives the close */
} nd_unreleased;

/* The functions of a tracer. In each, `state` is what the provider's open made. */
typedef struct nd_tracer_vtable {
    size_t size;

    /* These tell that a span begins and ends. They are called on the thread that spends the time,
     * properly nested. At begin only the kind, the texts, the bytes and `begin` are known. */
    void (*begin)(void *state, const nd_span *span);
    void (*end)(void *state, const nd_span *span);

    /* When a stream ran some work: told later, on any thread. One stream's spans do not overlap. */
    void (*stream_ran)(void *state, const nd_span *span);

    /* The state of a device's memory, or ND_HOST's, at `time`. It need not have changed. */
    void (*memory)(void *state, int device, int64_t time, const nd_memory_counters *counters);

    /* These come from nd_close, with finish last. Retained handles put off the provider's close,
     * maybe for good, so this is where to report. Spans may still follow. */
    void (*unreleased)(void *state, const nd_unreleased *array);
    void (*counter)(void *state, const nd_property *counter);
    void (*finish)(void *state);
} nd_tracer_vtable;

#endif
