/* A run takes no lock and makes no system call while the helpers are awake. The caller puts an
 * offer in the mailbox of each helper that it wants, and takes back those that were not accepted by
 * the time that the tasks run out. */
#include "thread_pool.h"

#include <alloca.h>
#include <fenv.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <time.h>

enum {
    /* LAPACK needs more than musl's default, or than a low `ulimit -s` leaves. */
    LEAST_STACK_BYTES = 2 << 20,
    CACHE_LINE = 64,
    /* A wait spins for about what sleeping and waking can cost, and soon lets others go first. */
    SPIN_NANOSECONDS = 300000,
    YIELD_NANOSECONDS = 25000,
    WAKES_EACH = 2,
    CALLER_SLEEPS = 1 << 30
};

struct nd_thread_pool {
    int limit;
    int cores;          /* the usable ones, or the limit if the user has set it higher */
    atomic_int permits; /* for helpers, that no run holds */
    atomic_int helpers;
    _Atomic int64_t shared;
    cpu_set_t allowed; /* the opener's affinity mask; empty if unknown */
};

/* The stretch of a run's tasks that one slot starts on. */
typedef struct share {
    _Alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
    struct run *run;
    struct helper *_Atomic helper; /* that has the slot, or an offer of it */
} share;

/* Lives on the caller's stack, until the last helper has left it. */
typedef struct run {
    nd_thread_pool *pool;
    nd_task task;
    void *argument;
    share *shares;
    int slots, cores;
    fenv_t environment; /* helpers round and flush as the caller does */

    _Alignas(CACHE_LINE) atomic_int pending; /* the helpers and offers, and CALLER_SLEEPS */
    int permits;
    bool lacks_threads;
} run;

typedef enum rest { AWAKE, ASLEEP, CALLED /* asleep, and for anybody to wake */ } rest;

typedef struct helper {
    _Alignas(2 * CACHE_LINE) share *_Atomic mailbox; /* NULL, an offer, or &accepted */
    _Atomic rest rest;
    sem_t alarm;
    pthread_t thread;
} helper;

static share accepted;
static helper helpers[ND_MAX_THREADS];
static atomic_int started;
static atomic_bool stopping;

/* Callers inside runs, and reserved cores. Helper i works only while i + occupied is less than the
 * cores, which bounds the threads at work without counting the helpers. */
static struct { _Alignas(2 * CACHE_LINE) atomic_int count; } occupied;
static _Thread_local int times_counted;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* for starting, and what follows */
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int handles, reserved;
static uint64_t tickets_given, tickets_served;

static int least(int a, int b) { return a < b ? a : b; }

static bool has_core(const helper *self, int cores) {
    return self - helpers + atomic_load_explicit(&occupied.count, memory_order_relaxed) < cores;
}

static void count_caller(void) {
    if (times_counted++ == 0) occupied.count++;
}

static void uncount_caller(void) {
    if (--times_counted == 0) occupied.count--;
}

typedef struct spinner {
    int64_t rounds, began, yielded;
} spinner;

/* One round of a busy wait. Returns false when it is time to sleep. */
static bool spin(spinner *self) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
    if (++self->rounds % 64 != 0) return true;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
    if (!self->began) self->began = self->yielded = now;
    if (now - self->yielded > YIELD_NANOSECONDS) {
        sched_yield();
        self->yielded = now;
    }
    return now - self->began < SPIN_NANOSECONDS;
}

/* Each helper that wakes does this too, so the caller pays for only a few system calls. */
static void wake_some(void) {
    for (int i = 0, woken = 0; i < started && woken < WAKES_EACH; i++) {
        rest expected = CALLED;
        if (helpers[i].rest != CALLED ||
            !atomic_compare_exchange_strong(&helpers[i].rest, &expected, AWAKE))
            continue;
        sem_post(&helpers[i].alarm);
        woken++;
    }
}

/* Looks at the slot's own share and then at the others. `emptied` counts those that it has left. */
static bool claim(const run *work, int slot, int *emptied, int64_t *index) {
    for (; *emptied < work->slots; ++*emptied) {
        share *from = &work->shares[(slot + *emptied) % work->slots];
        if (atomic_load_explicit(&from->next, memory_order_relaxed) >= from->end) continue;
        *index = atomic_fetch_add_explicit(&from->next, 1, memory_order_relaxed);
        if (*index < from->end) return true;
    }
    return false;
}

static void serve(helper *self, share *own) {
    run *work = own->run;
    int slot = (int)(own - work->shares), emptied = 0;
    fesetenv(&work->environment);
    for (int64_t index; has_core(self, work->cores) && claim(work, slot, &emptied, &index);)
        work->task(work->argument, slot, index);
    atomic_store_explicit(&own->helper, NULL, memory_order_release);
    atomic_store_explicit(&self->mailbox, NULL, memory_order_release);
    if (work->pending-- != CALLER_SLEEPS + 1) return;
    pthread_mutex_lock(&lock);
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

static void sleep_until_called(helper *self) {
    self->rest = ASLEEP;
    if (!self->mailbox && !stopping) sem_wait(&self->alarm);
    self->rest = AWAKE;
    wake_some();
}

static void *help(void *argument) {
    helper *self = argument;
    times_counted = 1;
    int cores = ND_MAX_THREADS;
    for (spinner wait = {0}; !stopping;) {
        share *offer = self->mailbox;
        if (offer && atomic_compare_exchange_strong(&self->mailbox, &offer, &accepted)) {
            cores = offer->run->cores;
            serve(self, offer);
            wait = (spinner){0};
        } else if (!spin(&wait) || (wait.yielded > wait.began && !has_core(self, cores))) {
            sleep_until_called(self);
            wait = (spinner){0};
            cores = ND_MAX_THREADS;
        }
    }
    return NULL;
}

/* A helper would otherwise inherit the mask of its first caller, who may be pinned to one core. */
static bool start_helper(helper *self, const pthread_attr_t *attributes, const cpu_set_t *allowed) {
    self->mailbox = NULL;
    self->rest = AWAKE;
    if (sem_init(&self->alarm, 0, 0) != 0 ||
        pthread_create(&self->thread, attributes, help, self) != 0)
        return false;
    (void)pthread_setaffinity_np(self->thread, sizeof *allowed, allowed);
    pthread_setname_np(self->thread, "ndrt-pool");
    return true;
}

/* Helpers block every signal, so that the host's handlers run on the host's threads. */
static bool start_helpers(const nd_thread_pool *pool, int wanted) {
    pthread_attr_t attributes;
    size_t stack_bytes;
    if (pthread_attr_init(&attributes) != 0) return false;
    if (pthread_attr_getstacksize(&attributes, &stack_bytes) == 0 &&
        stack_bytes < LEAST_STACK_BYTES)
        pthread_attr_setstacksize(&attributes, LEAST_STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&lock);
    while (started < wanted && start_helper(&helpers[started], &attributes, &pool->allowed))
        started++;
    pthread_mutex_unlock(&lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    return started >= wanted;
}

static void take_permits(run *work) {
    int left = work->pool->permits, taken;
    do taken = least(left, work->slots - 1 - work->permits);
    while (taken > 0 && !atomic_compare_exchange_weak(&work->pool->permits, &left, left - taken));
    work->permits += taken;
}

static bool make_offer(helper *to, share *vacant) {
    share *empty = NULL;
    atomic_store_explicit(&vacant->helper, to, memory_order_relaxed);
    if (atomic_compare_exchange_strong(&to->mailbox, &empty, vacant)) return true;
    atomic_store_explicit(&vacant->helper, NULL, memory_order_relaxed);
    return false;
}

/* Offers the vacant slots to the first helpers that are idle and have a core. The run does without
 * a thread that cannot start. */
static void recruit(run *work) {
    take_permits(work);
    int wanted = work->permits - work->pending, slot = 1;
    if (wanted <= 0 || !has_core(helpers, work->cores)) return;
    int most = atomic_fetch_add(&work->pending, wanted) + wanted;
    bool must_wake = false;
    for (int i = 0; wanted > 0 && has_core(&helpers[i], work->cores); i++) {
        if (i >= started && !work->lacks_threads)
            work->lacks_threads = !start_helpers(work->pool, i + 1);
        if (i >= started) break;
        while (work->shares[slot].helper) slot++;
        if (helpers[i].mailbox || !make_offer(&helpers[i], &work->shares[slot])) continue;
        wanted--, slot++;
        rest asleep = ASLEEP;
        must_wake |= helpers[i].rest == ASLEEP &&
                     atomic_compare_exchange_strong(&helpers[i].rest, &asleep, CALLED);
    }
    if (wanted > 0) work->pending -= wanted;
    if (must_wake) wake_some();
    if (most - wanted > work->pool->helpers) work->pool->helpers = most - wanted;
}

/* Waits only for helpers that have accepted: one that wakes late finds nothing to do. */
static void dismiss(run *work) {
    for (int slot = 1; slot < work->slots && work->pending > 0; slot++) {
        share *offer = &work->shares[slot];
        helper *to = offer->helper;
        if (to && to->mailbox == offer &&
            atomic_compare_exchange_strong(&to->mailbox, &offer, NULL))
            work->pending--;
    }
    for (spinner wait = {0}; work->pending > 0 && spin(&wait);) continue;
    if (work->pending > 0) {
        pthread_mutex_lock(&lock);
        work->pending += CALLER_SLEEPS;
        while (work->pending != CALLER_SLEEPS) pthread_cond_wait(&changed, &lock);
        pthread_mutex_unlock(&lock);
    }
    work->pool->permits += work->permits;
}

static void lead(run *work, int64_t count) {
    int64_t each = count / work->slots, longer = count % work->slots, begin = 0;
    for (int slot = 0; slot < work->slots; slot++) {
        int64_t end = begin + each + (slot >= work->slots - longer);
        work->shares[slot] = (share){slot == 0 ? 1 : begin, end, work, NULL};
        begin = end;
    }
    fegetenv(&work->environment);
    int64_t index = 0;
    int emptied = 0;
    do {
        if (work->pending < work->slots - 1) recruit(work);
        work->task(work->argument, 0, index);
    } while (claim(work, 0, &emptied, &index));
    dismiss(work);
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
    char *room = alloca((size_t)(threads + 1) * sizeof(share));
    share *shares = (share *)(room + -(uintptr_t)room % CACHE_LINE);
    pool->shared++;
    count_caller();
    lead(&(run){pool, task, argument, shares, threads, .cores = pool->cores}, count);
    uncount_caller();
    pthread_setcancelstate(cancellation, NULL);
}

int nd_thread_pool_deserved(const nd_thread_pool *pool, double nanoseconds) {
    if (nd_thread_pool_is_brief(nanoseconds)) return 1;
    double threads = nanoseconds / ND_NANOSECONDS_PER_THREAD;
    return threads < pool->limit ? (int)threads : pool->limit;
}

void nd_thread_pool_reserve_cores(const nd_thread_pool *pool, int threads) {
    if (threads > 1) {
        int cancellation;
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
        pthread_mutex_lock(&lock);
        uint64_t ticket = tickets_given++;
        while (ticket != tickets_served || (reserved > 0 && reserved + threads > pool->cores))
            pthread_cond_wait(&changed, &lock);
        tickets_served++;
        reserved += threads;
        pthread_cond_broadcast(&changed);
        pthread_mutex_unlock(&lock);
        pthread_setcancelstate(cancellation, NULL);
        occupied.count += threads - 1;
    }
    count_caller();
}

void nd_thread_pool_release_cores(int threads) {
    uncount_caller();
    if (threads <= 1) return;
    occupied.count -= threads - 1;
    pthread_mutex_lock(&lock);
    reserved -= threads;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
}

/* A forked child has none of the threads, and one of them may have held the lock. */
static void forget_threads(void) {
    pthread_mutex_init(&lock, NULL);
    pthread_cond_init(&changed, NULL);
    started = occupied.count = reserved = 0;
    tickets_served = tickets_given;
    stopping = false;
}

static bool watches_forks;

static void watch_forks(void) { watches_forks = pthread_atfork(NULL, NULL, forget_threads) == 0; }

nd_thread_pool *nd_thread_pool_open(int limit) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    nd_thread_pool *pool = watches_forks ? calloc(1, sizeof *pool) : NULL;
    if (!pool) return NULL;
    (void)sched_getaffinity(0, sizeof pool->allowed, &pool->allowed);
    int cores = nd_usable_cores();
    pool->limit = limit > 0 ? least(limit, ND_MAX_THREADS) : nd_default_threads();
    pool->cores = cores > pool->limit ? cores : pool->limit;
    pool->permits = pool->limit - 1;
    pthread_mutex_lock(&lock);
    while (stopping) pthread_cond_wait(&changed, &lock);
    handles++;
    pthread_mutex_unlock(&lock);
    return pool;
}

void nd_thread_pool_close(nd_thread_pool *pool) {
    pthread_mutex_lock(&lock);
    if (--handles == 0 && started > 0) {
        stopping = true;
        pthread_mutex_unlock(&lock);
        for (int i = 0; i < started; i++) sem_post(&helpers[i].alarm);
        for (int i = 0; i < started; i++) pthread_join(helpers[i].thread, NULL);
        pthread_mutex_lock(&lock);
        for (; started > 0; started--) sem_destroy(&helpers[started - 1].alarm);
        stopping = false;
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
    free(pool);
}

int nd_thread_pool_limit(const nd_thread_pool *pool) { return pool->limit; }
int nd_thread_pool_cores(const nd_thread_pool *pool) { return pool->cores; }
int nd_thread_pool_helpers(const nd_thread_pool *pool) { return pool->helpers; }
int64_t nd_thread_pool_shared(const nd_thread_pool *pool) { return pool->shared; }
