#include "submit.h"

#include "provider.h"
#include "regions.h"

#include <stdlib.h>
#include <string.h>

/* As in CUDA, a thread has a current device. It is named by its place in a machine's ordinals. */
static _Thread_local int *current_device;

nd_status nd_sim_enter(void *state, int device, void **previous) {
    *previous = current_device;
    current_device = &((nd_machine *)state)->ordinals[device];
    return ND_OK;
}

void nd_sim_leave(void *state, void *previous) {
    (void)state;
    current_device = previous;
}

static const char *verb(bool writes) { return writes ? "writes" : "reads"; }

static void judge_address(nd_machine *m, const nd_touch *touch, const nd_sim_use *use,
                          bool is_launch) {
    const nd_footprint *bytes = &use->footprint;
    int owner = nd_regions_owner(m, bytes->low, bytes->high);
    const char *fault = NULL;
    if (owner == ND_PAGEABLE)
        fault = "that are not all mapped or pinned";
    else if (owner != use->device && !(is_launch && owner == ND_HOST))
        fault = "in another device's memory";
    else if ((uintptr_t)*use->place % use->alignment)
        fault = "that are misaligned";
    if (fault)
        nd_machine_violation(m, "%s on stream %d %s %zu bytes at %p %s", touch->what, touch->stream,
                             verb(use->writes), (size_t)(bytes->high - bytes->low), *use->place,
                             fault);
}

static void judge_order(nd_machine *m, const nd_touch *touch) {
    const nd_touch *other =
        nd_checker_find_race(&m->checker, nd_checker_clock(&m->checker, touch->stream),
                             &touch->footprint, touch->writes);
    if (other)
        nd_machine_violation(m,
                             "race: %s (number %u on stream %d) %s memory that %s (number %u on "
                             "stream %d) %s, and nothing orders them",
                             touch->what, touch->tick, touch->stream, verb(touch->writes),
                             other->what, other->tick, other->stream, verb(other->writes));
    if (!nd_checker_remember(&m->checker, touch))
        nd_machine_violation(m, "the checker ran out of memory, and can no longer judge");
}

static nd_status submit(nd_machine *m, nd_fault kind, nd_sim_stream *stream, const char *what,
                        nd_sim_work *work, const nd_sim_use *uses, int use_count) {
    nd_status status = nd_machine_begin(m, kind);
    if (status != ND_OK) {
        free(work);
        return status;
    }
    bool is_launch = kind == ND_FAULT_LAUNCH;
    ++*(is_launch ? &m->counters.launches : &m->counters.copies);
    if (is_launch && current_device != &m->ordinals[stream->device])
        nd_machine_violation(m, "%s is launched while its device is not current", what);
    if (!is_launch && nd_footprints_meet(&uses[0].footprint, &uses[1].footprint))
        nd_machine_violation(m, "the ends of a copy on stream %d overlap", stream->number);

    uint32_t tick = nd_checker_tick(&m->checker, stream->number);
    work->awaited = (nd_mark){NULL, 0};
    work->pointer_count = 0;
    if ((size_t)use_count <= ND_COUNT(work->few)) work->pointers = work->few;
    for (const nd_sim_use *use = uses; use < uses + use_count; use++) {
        if (use->footprint.low == use->footprint.high) continue;
        nd_touch touch = {what, stream->number, tick, use->writes, use->footprint};
        judge_address(m, &touch, use, is_launch);
        judge_order(m, &touch);
        work->pointers[work->pointer_count++] =
            (struct nd_pointer){use->place, use->footprint.low, use->footprint.high};
    }
    /* As on a GPU, the call that is fatal succeeds, and the next one finds out. */
    m->lost = nd_machine_fault_fires(m, ND_FAULT_LOSS);
    nd_streams_enqueue(m, stream, work);
    return nd_machine_end(m, ND_OK);
}

nd_status nd_sim_launch(nd_machine *m, nd_sim_stream *stream, const char *what, nd_sim_work *work,
                        const nd_sim_use *uses, int use_count) {
    nd_status status = submit(m, ND_FAULT_LAUNCH, stream, what, work, uses, use_count);
    nd_machine_log(m);
    return status;
}

typedef struct copy_work {
    nd_sim_work work;
    nd_copy_call call;
} copy_work;

static nd_status run_copy(nd_sim_work *work) {
    const nd_copy_call *call = &((copy_work *)work)->call;
    for (size_t row = 0; row < call->rows && call->row_bytes > 0; row++)
        memmove((char *)call->target + row * call->target_pitch,
                (const char *)call->source + row * call->source_pitch, call->row_bytes);
    return ND_OK;
}

static nd_sim_use copy_end(const nd_copy_call *call, void **place, int device, size_t pitch,
                           bool writes) {
    nd_sim_use use = {place, device, writes, 1,
                      nd_footprint_of((uintptr_t)*place, call->row_bytes)};
    nd_footprint_repeat(&use.footprint, (int64_t)call->rows, (int64_t)pitch);
    return use;
}

nd_status nd_sim_copy(void *state, void *stream, const nd_copy_call *copy) {
    nd_machine *m = state;
    if (copy->rows > 1 &&
        (copy->source_pitch < copy->row_bytes || copy->target_pitch < copy->row_bytes))
        return m->services->fail(ND_ERROR_DEVICE, "a pitch is less than a row of %zu bytes",
                                 copy->row_bytes);
    copy_work *w = malloc(sizeof *w);
    if (!w) return nd_no_memory(m->services);
    w->work.run = run_copy;
    w->call = *copy;
    nd_sim_use uses[] = {
        copy_end(copy, (void **)&w->call.source, copy->source_device, copy->source_pitch, false),
        copy_end(copy, &w->call.target, copy->target_device, copy->target_pitch, true)};
    return submit(m, ND_FAULT_COPY, stream, "a copy", &w->work, uses, (int)ND_COUNT(uses));
}
