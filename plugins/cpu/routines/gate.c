#include "gate.h"

#include <pthread.h>
#include <stddef.h>

typedef struct nd_gate_waiter {
    nd_gate_request request;
    bool admitted;
    struct nd_gate_waiter *next;
} waiter;

/* These guard all gates. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static nd_gate *gates;
static int forks; /* that wait for the gates to empty */

static void wait_for_change(void) {
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_cond_wait(&changed, &lock);
    pthread_setcancelstate(cancellation, NULL);
}

static int resolve(const nd_gate *gate, int threads) {
    if (threads == ND_THREADS_AS_FOUND)
        threads = gate->holders > 0 ? gate->found : gate->get_threads(gate);
    return threads < gate->most_threads ? threads : gate->most_threads;
}

/* All callers share the same helpers, however many each has asked for. */
static int room_after(const nd_gate *gate, nd_gate_request request) {
    int helpers = gate->helpers + request.helpers;
    if (helpers > gate->most_helpers) helpers = gate->most_helpers;
    return gate->capacity - gate->callers - 1 - helpers;
}

static bool try_admit(nd_gate *gate, nd_gate_request request) {
    if (forks > 0 || room_after(gate, request) < 0) return false;
    int threads = request.threads;
    if (threads != ND_THREADS_ANY) {
        if (gate->holders == 0) {
            gate->found = gate->get_threads(gate);
            gate->threads = resolve(gate, threads);
            if (gate->threads != gate->found) gate->set_threads(gate, gate->threads);
        } else if (resolve(gate, threads) != gate->threads) {
            return false;
        }
        gate->holders++;
    }
    gate->callers++;
    gate->helpers += request.helpers;
    return true;
}

/* Nobody passes the first in line, but all who can share its count go in with it. */
static void admit_waiters(nd_gate *gate) {
    for (waiter **link = &gate->queue, *first = *link; *link;) {
        waiter *next = *link;
        next->admitted = try_admit(gate, next->request);
        if (next == first && !next->admitted) return;
        if (next == first) pthread_cond_broadcast(&changed);
        if (next->admitted)
            *link = next->next;
        else
            link = &next->next;
    }
}

void nd_gate_expect_helpers(nd_gate *gate, int count) {
    pthread_mutex_lock(&lock);
    if (count > gate->most_helpers) gate->most_helpers = count;
    pthread_mutex_unlock(&lock);
}

void nd_gate_enter(nd_gate *gate, nd_gate_request request) {
    pthread_mutex_lock(&lock);
    bool delays_nobody =
        !gate->queue || (request.threads == ND_THREADS_ANY && room_after(gate, request) > 0);
    if (!delays_nobody || !try_admit(gate, request)) {
        waiter self = {.request = request}, **end = &gate->queue;
        while (*end) end = &(*end)->next;
        *end = &self;
        while (!self.admitted) wait_for_change();
    }
    pthread_mutex_unlock(&lock);
}

void nd_gate_leave(nd_gate *gate, nd_gate_request request) {
    pthread_mutex_lock(&lock);
    gate->callers--;
    gate->helpers -= request.helpers;
    /* A count that the host has set in the meantime stays. */
    if (request.threads != ND_THREADS_ANY && --gate->holders == 0 && gate->threads != gate->found &&
        gate->get_threads(gate) == gate->threads)
        gate->set_threads(gate, gate->found);
    if (forks > 0) pthread_cond_broadcast(&changed);
    admit_waiters(gate);
    pthread_mutex_unlock(&lock);
}

int nd_gate_threads(const nd_gate *gate, int threads) {
    pthread_mutex_lock(&lock);
    int count = resolve(gate, threads);
    pthread_mutex_unlock(&lock);
    return count;
}

/* The handlers are registered once for each gate, and only the outermost of them act. */
static _Thread_local int handler_depth;

static void before_fork(void) {
    if (handler_depth++ > 0) return;
    pthread_mutex_lock(&lock);
    forks++;
    for (const nd_gate *gate = gates; gate; gate = gate->next)
        while (gate->callers > 0) wait_for_change();
}

static void after_fork_in_parent(void) {
    if (--handler_depth > 0) return;
    forks--;
    for (nd_gate *gate = gates; gate; gate = gate->next) admit_waiters(gate);
    pthread_mutex_unlock(&lock);
}

static void after_fork_in_child(void) {
    if (--handler_depth > 0) return;
    forks = 0;
    for (nd_gate *gate = gates; gate; gate = gate->next) gate->queue = NULL;
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&lock);
}

bool nd_gate_register(nd_gate *gate) {
    if (pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) != 0) return false;
    pthread_mutex_lock(&lock);
    gate->next = gates;
    gates = gate;
    pthread_mutex_unlock(&lock);
    return true;
}
