#include "streams.h"

#include "provider.h"
#include "regions.h"

#include <stdlib.h>
#include <time.h>

/* One query in this many finishes what it asks about, so that polling ends. */
enum { QUERIES_TO_PROGRESS = 3 };

typedef struct sim_event {
    int device;
    nd_mark mark;
    nd_clock clock;
    bool is_timer;
    struct stamp *stamp; /* a timer's latest, which is freed once the mark has passed */
    int64_t time;
} sim_event;

/* Work that tells a timer when the stream got there. */
typedef struct stamp {
    nd_sim_work work;
    sim_event *timer;
} stamp;

static bool passed(nd_mark mark) { return !mark.stream || mark.stream->done >= mark.tick; }

static nd_mark end_of(nd_sim_stream *stream) { return (nd_mark){stream, stream->submitted}; }

/* A host may name one of CUDA's default streams, whose handles are 0, 1 and 2. */
static nd_status check_stream(const nd_machine *m, const void *stream) {
    if ((uintptr_t)stream > 2) return ND_OK;
    return m->services->fail(ND_ERROR_ARGUMENT, "sim has no default stream");
}

/* Work on memory that has gone was counted as a violation when it went, and does not run. */
static bool translate(nd_machine *m, nd_sim_work *work) {
    for (int i = 0; i < work->pointer_count; i++) {
        const struct nd_pointer *pointer = &work->pointers[i];
        char *low = nd_regions_translate(m, pointer->low, pointer->high);
        if (!low) return false;
        *pointer->place = low + ((uintptr_t)*pointer->place - pointer->low);
    }
    return true;
}

static nd_sim_work *pop(nd_sim_stream *stream) {
    nd_sim_work *work = stream->first;
    stream->first = work->next;
    stream->done++;
    return work;
}

static void run_first(nd_machine *m, nd_sim_stream *stream) {
    nd_sim_work *work = pop(stream);
    nd_status status = work->run && translate(m, work) ? work->run(work) : ND_OK;
    if (status != ND_OK)
        nd_machine_violation(m, "work on stream %d failed with status %d", stream->number, status);
    free(work);
}

/* Runs one piece of work that waits for nothing, if there is any. */
static void run_any(nd_machine *m) {
    nd_sim_stream *chosen = NULL;
    uint32_t ready = 0;
    for (int s = 0; s < m->checker.stream_count; s++) {
        nd_sim_stream *stream = m->streams[s];
        if (stream->first && passed(stream->first->awaited) && nd_machine_random(m, ++ready) == 0)
            chosen = stream;
    }
    if (chosen) run_first(m, chosen);
}

static void run_until(nd_machine *m, nd_mark mark) {
    while (!passed(mark)) {
        if (m->schedule == ND_SCHEDULE_RANDOM) {
            run_any(m);
        } else {
            run_until(m, mark.stream->first->awaited);
            run_first(m, mark.stream);
        }
    }
}

void nd_streams_enqueue(nd_machine *m, nd_sim_stream *stream, nd_sim_work *work) {
    work->next = NULL;
    *(stream->first ? &stream->last->next : &stream->first) = work;
    stream->last = work;
    stream->submitted++;
    if (m->lost) return;
    if (m->schedule == ND_SCHEDULE_EAGER) run_until(m, end_of(stream));
    if (m->schedule == ND_SCHEDULE_RANDOM && nd_machine_random(m, 2)) run_any(m);
}

/* The host learns that work is done only here, however long ago it ran. */
static bool observe(nd_machine *m, nd_mark mark, const nd_clock *clock, bool blocks) {
    if (blocks || (!passed(mark) && nd_machine_random(m, QUERIES_TO_PROGRESS) == 0))
        run_until(m, mark);
    if (!passed(mark)) return false;
    nd_checker_host_follows(&m->checker, clock);
    return true;
}

nd_status nd_sim_stream_create(void *state, int device, void **stream) {
    nd_machine *m = state;
    ND_TRY(nd_machine_begin(m, ND_FAULT_EVENT));
    nd_sim_stream *made = calloc(1, sizeof *made);
    if (!made || (made->number = nd_checker_add_stream(&m->checker)) < 0) {
        free(made);
        return nd_machine_end(m, m->services->fail(ND_ERROR_OUT_OF_MEMORY,
                                                   "sim has no room for a stream (the most is %d)",
                                                   ND_SIM_MAX_STREAMS));
    }
    made->device = device;
    *stream = m->streams[made->number] = made;
    m->counters.objects++;
    return nd_machine_end(m, ND_OK);
}

/* The struct stays until close, as events and waits may still name it. */
void nd_sim_stream_destroy(void *state, void *stream) {
    nd_machine *m = state;
    nd_sim_stream *s = stream;
    pthread_mutex_lock(&m->lock);
    while (s->first) {
        if (s->first->run && !m->lost)
            nd_machine_violation(m, "stream %d is destroyed with work in flight", s->number);
        free(pop(s));
    }
    m->counters.objects--;
    pthread_mutex_unlock(&m->lock);
}

void nd_streams_destroy(nd_machine *m) {
    for (int s = 0; s < m->checker.stream_count; s++) {
        while (m->streams[s]->first) free(pop(m->streams[s]));
        free(m->streams[s]);
    }
}

nd_status nd_sim_stream_query(void *state, void *stream, bool *idle) {
    nd_machine *m = state;
    nd_sim_stream *s = stream;
    ND_TRY(check_stream(m, stream));
    ND_TRY(nd_machine_begin(m, ND_FAULT_NONE));
    *idle = observe(m, end_of(s), nd_checker_clock(&m->checker, s->number), false);
    return nd_machine_end(m, ND_OK);
}

nd_status nd_sim_stream_wait(void *state, void *stream, void *event) {
    nd_machine *m = state;
    nd_sim_stream *s = stream;
    const sim_event *e = event;
    ND_TRY(check_stream(m, stream));
    ND_TRY(nd_machine_begin(m, ND_FAULT_EVENT));
    m->counters.stream_waits++;
    if (m->drop_waits) return nd_machine_end(m, ND_OK);

    nd_sim_work *wait = calloc(1, sizeof *wait);
    if (!wait) return nd_machine_end(m, nd_no_memory(m->services));
    wait->awaited = e->mark;
    nd_checker_stream_follows(&m->checker, s->number, &e->clock);
    nd_checker_tick(&m->checker, s->number);
    nd_streams_enqueue(m, s, wait);
    return nd_machine_end(m, ND_OK);
}

static nd_status create_event(nd_machine *m, int device, bool is_timer, void **event) {
    ND_TRY(nd_machine_begin(m, ND_FAULT_EVENT));
    sim_event *made = calloc(1, sizeof *made);
    if (!made) return nd_machine_end(m, nd_no_memory(m->services));
    made->device = device;
    made->is_timer = is_timer;
    *event = made;
    m->counters.objects++;
    return nd_machine_end(m, ND_OK);
}

nd_status nd_sim_event_create(void *state, int device, void **event) {
    return create_event(state, device, false, event);
}

nd_status nd_sim_timer_create(void *state, int device, void **event) {
    return create_event(state, device, true, event);
}

/* As on a GPU, the clock is not the host's: this one counts from the calendar's epoch. */
static nd_status run_stamp(nd_sim_work *work) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    ((stamp *)work)->timer->time = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
    return ND_OK;
}

static void cancel_stamp(sim_event *e) {
    if (e->stamp && !passed(e->mark)) e->stamp->work.run = NULL;
}

static nd_status enqueue_stamp(nd_machine *m, nd_sim_stream *stream, sim_event *timer) {
    stamp *made = calloc(1, sizeof *made);
    if (!made) return nd_no_memory(m->services);
    cancel_stamp(timer);
    made->work.run = run_stamp;
    made->timer = timer;
    timer->stamp = made;
    nd_checker_tick(&m->checker, stream->number);
    nd_streams_enqueue(m, stream, &made->work);
    return ND_OK;
}

nd_status nd_sim_timer_elapsed(void *state, int device, void *from, void *to,
                               int64_t *nanoseconds) {
    nd_machine *m = state;
    const sim_event *timers[] = {from, to};
    ND_TRY(nd_machine_begin(m, ND_FAULT_NONE));
    for (size_t i = 0; i < ND_COUNT(timers); i++)
        if (!timers[i]->stamp || !passed(timers[i]->mark) || timers[i]->device != device)
            nd_machine_violation(m, "an event is read that is no finished timer of device %d",
                                 device);
    *nanoseconds = timers[1]->time - timers[0]->time;
    return nd_machine_end(m, ND_OK);
}

void nd_sim_event_destroy(void *state, void *event) {
    nd_machine *m = state;
    pthread_mutex_lock(&m->lock);
    cancel_stamp(event);
    free(event);
    m->counters.objects--;
    pthread_mutex_unlock(&m->lock);
}

nd_status nd_sim_event_record(void *state, void *event, void *stream) {
    nd_machine *m = state;
    nd_sim_stream *s = stream;
    sim_event *e = event;
    ND_TRY(check_stream(m, stream));
    ND_TRY(nd_machine_begin(m, ND_FAULT_EVENT));
    if (e->device != s->device)
        nd_machine_violation(m, "an event of device %d is recorded on a stream of device %d",
                             e->device, s->device);
    nd_status status = e->is_timer ? enqueue_stamp(m, s, e) : ND_OK;
    if (status != ND_OK) return nd_machine_end(m, status);
    e->mark = end_of(s);
    e->clock = *nd_checker_clock(&m->checker, s->number);
    return nd_machine_end(m, ND_OK);
}

nd_status nd_sim_event_query(void *state, void *event, bool *done) {
    nd_machine *m = state;
    const sim_event *e = event;
    ND_TRY(nd_machine_begin(m, ND_FAULT_NONE));
    *done = observe(m, e->mark, &e->clock, false);
    return nd_machine_end(m, ND_OK);
}

nd_status nd_sim_event_wait(void *state, void *event) {
    nd_machine *m = state;
    const sim_event *e = event;
    ND_TRY(nd_machine_begin(m, ND_FAULT_NONE));
    m->counters.host_waits++;
    observe(m, e->mark, &e->clock, true);
    return nd_machine_end(m, ND_OK);
}
