/* Streams, events, and the schedule by which queued work runs. */
#ifndef ND_SIM_STREAMS_H
#define ND_SIM_STREAMS_H

#include "machine.h"

#include <nd/plugin/kernels.h>

/* A point in a stream's work. With no stream it has always passed. */
typedef struct nd_mark {
    struct nd_sim_stream *stream;
    uint32_t tick;
} nd_mark;

/* The start of a malloc'd struct that holds a copy of the call. */
typedef struct nd_sim_work {
    struct nd_sim_work *next;
    nd_mark awaited;
    nd_status (*run)(struct nd_sim_work *work); /* NULL for a wait */
    int pointer_count;
    /* The call's pointers, which are translated just before it runs, and the bytes they reach. */
    struct nd_pointer {
        void **place;
        uintptr_t low, high;
    } few[ND_MAX_INPUTS + 2];
    struct nd_pointer *pointers; /* work with more uses than `few` holds brings its own room */
} nd_sim_work;

typedef struct nd_sim_stream {
    int number, device;
    uint32_t submitted, done;
    nd_sim_work *first, *last;
} nd_sim_stream;

/* The stream and event slots of nd/plugin/device.h. */
nd_status nd_sim_stream_create(void *state, int device, void **stream);
void nd_sim_stream_destroy(void *state, void *stream);
nd_status nd_sim_stream_query(void *state, void *stream, bool *idle);
nd_status nd_sim_stream_wait(void *state, void *stream, void *event);
nd_status nd_sim_event_create(void *state, int device, void **event);
void nd_sim_event_destroy(void *state, void *event);
nd_status nd_sim_event_record(void *state, void *event, void *stream);
nd_status nd_sim_event_query(void *state, void *event, bool *done);
nd_status nd_sim_event_wait(void *state, void *event);
nd_status nd_sim_timer_create(void *state, int device, void **event);
nd_status nd_sim_timer_elapsed(void *state, int device, void *from, void *to, int64_t *nanoseconds);

/* Under the lock, after one nd_checker_tick. Takes the work, and may run it. */
void nd_streams_enqueue(nd_machine *m, nd_sim_stream *stream, nd_sim_work *work);

void nd_streams_destroy(nd_machine *m);

#endif
