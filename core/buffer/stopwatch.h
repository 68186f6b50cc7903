/* Finding out when a stream ran some work, without waiting for it: a timer goes on each side of the
 * work, and is read once it is seen to be done. Thread-safe. Nothing here fails or changes the
 * thread's error; work that cannot be timed is only counted. */
#ifndef ND_BUFFER_STOPWATCH_H
#define ND_BUFFER_STOPWATCH_H

#include "stream_state.h"

/* The texts of an operation's span; longer ones are cut. */
typedef struct nd_label {
    char name[96], provider[96], detail[160];
    bool launches_through_device; /* all of its work does */
} nd_label;

typedef struct nd_stopwatch nd_stopwatch;
typedef struct nd_lap nd_lap;

/* NULL if memory is short. It is destroyed when no work is in flight, before the streams. */
nd_stopwatch *nd_stopwatch_create(nd_engine *engine);
void nd_stopwatch_destroy(nd_stopwatch *watch);

/* Call these around giving the stream work. Stop takes NULL, which start may return. */
nd_lap *nd_stopwatch_start(nd_stopwatch *watch, nd_stream *stream);
void nd_stopwatch_stop(nd_stopwatch *watch, nd_lap *lap, const nd_span *span);

/* Tells the tracer of the stream's work that is done. */
void nd_stopwatch_collect(nd_stopwatch *watch, nd_stream *stream);

/* Waits for all timed work and tells of it. Returns how much work was never timed. */
int64_t nd_stopwatch_finish(nd_stopwatch *watch);

#endif
