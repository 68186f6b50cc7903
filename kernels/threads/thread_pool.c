#include "thread_pool.h"

#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

/* LAPACK needs more than musl's default, or than a low `ulimit -s` leaves. */
enum { LEAST_STACK_BYTES = 2 << 20 };

struct nd_thread_pool {
    int limit;
    int helping; /* under the lock */
    atomic_int helpers;
    _Atomic int64_t shared;
};

/* Lives on the caller's stack, until the last helper has left it. */
typedef struct run {
    nd_thread_pool *pool;
    nd_task task;
    void *argument;
    int64_t count;
    _Atomic int64_t next_index;
    fenv_t environment; /* helpers round and flush as the caller does */
    int slots, slots_taken, helping;
    struct run *next;
} run;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER, left = PTHREAD_COND_INITIALIZER;
static run *runs;
static int handles, started, busy;
static bool stopping;
static pthread_t helpers[ND_MAX_THREADS];

static int least(int a, int b) { return a < b ? a : b; }

int nd_usable_cores(void) {
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 1 ? (int)online : 1;
}

/* Of a list such as "4,2", OpenMP gives the first to the outermost level. */
int nd_threads_from_environment(const char *variable) {
    const char *text = getenv(variable);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count < 0 ? 0 : count > ND_MAX_THREADS ? ND_MAX_THREADS : (int)count;
}

int nd_default_threads(void) {
    int asked = nd_threads_from_environment("OMP_NUM_THREADS");
    return least(nd_usable_cores(), asked ? asked : ND_MAX_THREADS);
}

static void take_tasks(run *work, int slot) {
    for (int64_t index; (index = work->next_index++) < work->count;)
        work->task(work->argument, slot, index);
}

static bool wants_help(const run *work) {
    return work->slots_taken < work->slots && work->next_index < work->count &&
           work->pool->helping < work->pool->limit - 1;
}

static void *help(void *unused) {
    pthread_mutex_lock(&lock);
    while (!stopping) {
        run *work = runs;
        while (work && !wants_help(work)) work = work->next;
        if (!work) {
            pthread_cond_wait(&posted, &lock);
            continue;
        }
        int slot = work->slots_taken++;
        busy++, work->helping++, work->pool->helping++;
        pthread_mutex_unlock(&lock);
        fesetenv(&work->environment);
        take_tasks(work, slot);
        pthread_mutex_lock(&lock);
        busy--, work->helping--, work->pool->helping--;
        if (work->helping == 0) pthread_cond_broadcast(&left);
    }
    pthread_mutex_unlock(&lock);
    return unused;
}

/* Helpers block every signal, so that the host's handlers run on the host's threads. The pool does
 * without a thread that cannot start. */
static void start_helpers(int wanted) {
    pthread_attr_t attributes;
    size_t stack_bytes;
    if (started >= wanted || pthread_attr_init(&attributes) != 0) return;
    if (pthread_attr_getstacksize(&attributes, &stack_bytes) == 0 &&
        stack_bytes < LEAST_STACK_BYTES)
        pthread_attr_setstacksize(&attributes, LEAST_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    while (started < wanted && pthread_create(&helpers[started], &attributes, help, NULL) == 0)
        pthread_setname_np(helpers[started++], "ndrt-pool");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

static void post(run *work) {
    nd_thread_pool *pool = work->pool;
    fegetenv(&work->environment);
    pthread_mutex_lock(&lock);
    int wanted = least(work->slots - 1, pool->limit - 1 - pool->helping);
    start_helpers(wanted);
    /* Runs of other handles add threads only while there are cores for them. */
    if (busy + wanted > started) start_helpers(least(busy + wanted, nd_usable_cores() - 1));
    if (least(wanted, started) > pool->helpers) pool->helpers = least(wanted, started);
    pool->shared++;
    work->next = runs;
    runs = work;
    bool wants_all = wanted >= started - busy;
    pthread_mutex_unlock(&lock);
    if (wants_all)
        pthread_cond_broadcast(&posted);
    else
        for (int i = 0; i < wanted; i++) pthread_cond_signal(&posted);
}

/* Waits only for helpers that have joined: one that wakes late finds nothing to do. */
static void withdraw(const run *work) {
    pthread_mutex_lock(&lock);
    run **link = &runs;
    while (*link != work) link = &(*link)->next;
    *link = work->next;
    while (work->helping > 0) pthread_cond_wait(&left, &lock);
    pthread_mutex_unlock(&lock);
}

void nd_thread_pool_run(nd_thread_pool *pool, int threads, nd_task task, void *argument,
                        int64_t count) {
    if (threads > pool->limit) threads = pool->limit;
    if (threads > count) threads = (int)count;
    if (threads <= 1) {
        for (int64_t index = 0; index < count; index++) task(argument, 0, index);
        return;
    }
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    run work = {pool, task, argument, count, .next_index = 1, .slots = threads, .slots_taken = 1};
    post(&work);
    task(argument, 0, 0);
    take_tasks(&work, 0);
    withdraw(&work);
    pthread_setcancelstate(cancellation, NULL);
}

/* A forked child has none of the threads, and one of them may have held the lock. */
static void forget_threads(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&posted, NULL);
    pthread_cond_init(&left, NULL);
    runs = NULL;
    started = busy = 0;
    stopping = false;
}

static bool watches_forks;

static void watch_forks(void) { watches_forks = pthread_atfork(NULL, NULL, forget_threads) == 0; }

nd_thread_pool *nd_thread_pool_open(int limit) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    nd_thread_pool *pool = watches_forks ? calloc(1, sizeof *pool) : NULL;
    if (!pool) return NULL;
    pool->limit = limit > 0 ? least(limit, ND_MAX_THREADS) : nd_default_threads();
    pthread_mutex_lock(&lock);
    while (stopping) pthread_cond_wait(&left, &lock);
    handles++;
    pthread_mutex_unlock(&lock);
    return pool;
}

void nd_thread_pool_close(nd_thread_pool *pool) {
    pthread_mutex_lock(&lock);
    if (--handles == 0 && started > 0) {
        stopping = true;
        pthread_cond_broadcast(&posted);
        pthread_mutex_unlock(&lock);
        for (int i = 0; i < started; i++) pthread_join(helpers[i], NULL);
        pthread_mutex_lock(&lock);
        started = 0;
        stopping = false;
        pthread_cond_broadcast(&left);
    }
    pthread_mutex_unlock(&lock);
    free(pool);
}

int nd_thread_pool_limit(const nd_thread_pool *pool) { return pool->limit; }
int nd_thread_pool_helpers(const nd_thread_pool *pool) { return pool->helpers; }
int64_t nd_thread_pool_shared(const nd_thread_pool *pool) { return pool->shared; }
