#include "route.h"

#include "device.h"
#include "process.h"
#include "settings.h"
#include "timings.h"

#include <errno.h>
#include <fenv.h>
#include <nd/runtime.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The ticket of the call that this thread has forwarded. An xerbla may jump out of a call, so an
 * illegal one leaves none. In case a legal one is left that way too, only deeper frames count as
 * inside it, and the next call that is not deeper takes its place. */
static _Thread_local uintptr_t outer_ticket;

typedef struct caller_state {
    int error, cancellation;
    fenv_t floating_point;
} caller_state;

/* ndrt, and the threads that it starts, must meet no trap, odd rounding or cancellation. */
static void set_aside(caller_state *state) {
    state->error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state->cancellation);
    fegetenv(&state->floating_point);
    fesetenv(FE_DFL_ENV);
}

static void put_back(const caller_state *state) {
    fesetenv(&state->floating_point);
    pthread_setcancelstate(state->cancellation, NULL);
    errno = state->error;
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static bool is_nested(const ndblas_ticket *ticket) {
    return (uintptr_t)ticket < outer_ticket || ndblas_has_entered() || nd_in_host_library();
}

static ndblas_floor floor_of(const ndblas_settings *settings, const ndblas_routine *routine) {
    return settings->threshold < 0 ? routine->operation->floor
                                   : (ndblas_floor){.order = settings->threshold};
}

static void set_gate(ndblas_entry *entry, const ndblas_settings *settings) {
    int order = floor_of(settings, entry->routine).order;
    uint64_t gate = settings->report                          ? 0
                    : !settings->valid || ndblas_is_stopped() ? UINT64_MAX
                                                              : ndblas_volume(order, order, order);
    if (entry->gate != gate) entry->gate = gate;
}

/* Without memory, the next call looks again. */
static ndblas_binding bind(ndblas_entry *entry, const void *caller) {
    ndblas_binding found = ndblas_system_find(entry->symbol, entry->integer, caller);
    ndblas_binding *kept = malloc(sizeof *kept);
    if (!kept) return found;
    *kept = found;
    ndblas_binding *_Atomic *end = &entry->bindings;
    for (ndblas_binding *older = NULL; !atomic_compare_exchange_strong(end, &older, kept);
         older = NULL)
        end = &older->next;
    return found;
}

ndblas_function ndblas_system_function(ndblas_entry *entry, const void *caller) {
    const ndblas_binding *known = ndblas_binding_of(entry, caller);
    if (known) return known->function;
    caller_state state;
    set_aside(&state);
    ndblas_function function = bind(entry, caller).function;
    put_back(&state);
    return function;
}

static bool query_workspace(ndblas_function system, const ndblas_call *call, ndblas_needs *needs) {
    const ndblas_routine *routine = call->routine;
    call->query(system, call, needs);
    return ndblas_integer(call, &needs->info) == 0 &&
           routine->operation->has_workspace(call, ndblas_part(routine->dtype, &needs->work, 0));
}

/* On exit, the first element of a workspace whose length is given holds its best length. */
static void tell_needs(const ndblas_call *call, const ndblas_needs *needs) {
    nd_dtype dtype = call->routine->dtype;
    if (call->lwork) memcpy(call->work, &needs->work, nd_dtype_size(dtype));
    bool tells_all = call->routine->operation->tells_all_lengths;
    if (call->lrwork || (tells_all && call->rwork))
        memcpy(call->rwork, &needs->rwork, nd_dtype_size(ndblas_real_type(dtype)));
    if (call->liwork || tells_all) memcpy(call->iwork, &needs->iwork, nd_dtype_size(call->integer));
}

static bool try_device(const ndblas_call *call, ndblas_ticket *ticket) {
    if (!ndblas_enter()) return false;
    bool done = false;
    if (ndblas_device_start()) {
        ticket->route = NDBLAS_DEVICE;
        ticket->began = now();
        done = ndblas_device_run(call);
    }
    ndblas_leave();
    return done;
}

static void note_time(const ndblas_ticket *ticket) {
    const ndblas_call *call = ticket->timed;
    if (call && !ndblas_is_stopped() && !(call->info && ndblas_integer(call, call->info) < 0))
        ndblas_timings_note(call, ticket->route, now() - ticket->began);
}

static bool route(const ndblas_call *call, const ndblas_settings *settings, ndblas_ticket *ticket) {
    if (!settings->valid || ndblas_is_stopped() ||
        !ndblas_reaches(floor_of(settings, call->routine), call->extents))
        return false;
    if (settings->threshold >= 0) return try_device(call, ticket);

    ticket->timed = call;
    double start = ndblas_device_is_started() ? 0 : settings->start_seconds;
    if (ndblas_timings_choose(call, start) == NDBLAS_DEVICE && try_device(call, ticket)) {
        note_time(ticket);
        return true;
    }
    if (ticket->route == NDBLAS_CPU) ticket->began = now();
    return false;
}

static bool take(ndblas_call *call, const ndblas_settings *settings, ndblas_ticket *ticket) {
    ndblas_routine *routine = call->routine;
    ndblas_verdict verdict = routine->operation->check(call);
    ndblas_needs needs = {0};
    outer_ticket = (uintptr_t)ticket; /* a query makes queries of its own */
    if (verdict == NDBLAS_REAL_WORK && call->query &&
        !query_workspace(ticket->system, call, &needs))
        verdict = NDBLAS_ILLEGAL;
    bool done = verdict == NDBLAS_REAL_WORK && route(call, settings, ticket);
    if (done) tell_needs(call, &needs);
    if (done || verdict == NDBLAS_ILLEGAL) outer_ticket = 0;
    return done;
}

bool ndblas_offload(ndblas_entry *entry, ndblas_call *call, const void *caller,
                    ndblas_ticket *ticket) {
    const ndblas_binding *known = ndblas_binding_of(entry, caller);
    *ticket = (ndblas_ticket){known ? known->function : NULL, .route = NDBLAS_CPU};
    bool nested = is_nested(ticket);
    if (nested && known) return false;
    caller_state state;
    set_aside(&state);
    ndblas_binding found;
    if (!known) {
        found = bind(entry, caller);
        known = &found;
        ticket->system = found.function;
    }
    const ndblas_settings *settings = ndblas_settings_get();
    set_gate(entry, settings);
    call->routine = entry->routine;
    call->integer = entry->integer;
    bool done = !nested && !known->is_wide && take(call, settings, ticket);
    ndblas_routine *routine = call->routine;
    if (settings->report && !nested) ++*(done ? &routine->offloaded : &routine->forwarded);
    put_back(&state);
    return done;
}

void ndblas_forwarded(const ndblas_ticket *ticket) {
    if (outer_ticket == (uintptr_t)ticket) outer_ticket = 0;
    if (!ticket->timed) return;
    caller_state state;
    set_aside(&state);
    note_time(ticket);
    put_back(&state);
}
