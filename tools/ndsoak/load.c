#include "load.h"

#include "clock.h"
#include "task.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define TASK(function)                                                                             \
    { #function, function }
static const struct {
    const char *name;
    task_function *run;
} tasks[] = {
    TASK(allocate_arrays), TASK(allocate_blocks), TASK(take_views),   TASK(make_tables),
    TASK(fuse_chain),      TASK(reduce),          TASK(multiply),     TASK(solve),
    TASK(solve_batch),     TASK(decompose),       TASK(transfer),     TASK(read_async),
    TASK(replay),          TASK(hand_over),       TASK(start_thread), TASK(fail_calls),
    TASK(use_files),
};

typedef struct member {
    client client;
    load *load;
    pthread_t thread;
    sem_t start;
    void *leaked;
    double memory[3][HOST_ELEMENTS];
} member;

struct load {
    _Atomic(nd_array *) mailboxes[MAILBOXES];
    sem_t finished;

    /* Set between rounds. */
    int64_t last_ticket;
    double deadline;
    fault injected;
    bool stopping;

    _Atomic int64_t tickets, done, refused;
    _Atomic(const char *) complaint;
    int count;
    member members[];
};

/* Each kind shows on a different gauge. */
static void leak(member *self, fault kind) {
    enum { SMALL = 4 << 10, LARGE = 128 << 10 };
    if (kind == FAULT_HEAP) self->leaked = malloc(SMALL);
    if (kind == FAULT_ARRAYS) nd_eval(nd_ones(self->client.rt, ND_U8, SHAPE(SMALL)));
    if (kind == FAULT_PAGES)
        self->leaked = mmap(NULL, LARGE, PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void work_a_round(member *self) {
    load *all = self->load;
    self->client.spoils_answers = all->injected == FAULT_ANSWER;
    while (!atomic_load(&all->complaint) && seconds_now() < all->deadline) {
        int64_t ticket = atomic_fetch_add(&all->tickets, 1);
        if (ticket >= all->last_ticket) return;
        size_t which = (size_t)ticket % (sizeof tasks / sizeof *tasks);
        bool refused = false;
        if (!task_run(&self->client, tasks[which].name, tasks[which].run, &refused))
            atomic_store(&all->complaint, self->client.complaint);
        atomic_fetch_add(&all->done, 1);
        atomic_fetch_add(&all->refused, refused);
        leak(self, all->injected);
    }
}

/* glibc counts the free chunks in a thread's cache as in use. Left to fill by chance, over minutes,
 * those caches look like a leak; full, they are a constant. */
static void fill_malloc_cache(void) {
    enum { CHUNKS = 7, SMALLEST = 24, STEP = 16, LARGEST = 1032 };
    for (size_t bytes = SMALLEST; bytes <= LARGEST; bytes += STEP) {
        void *volatile chunks[CHUNKS];
        for (int i = 0; i < CHUNKS; i++) chunks[i] = malloc(bytes);
        for (int i = 0; i < CHUNKS; i++) free(chunks[i]);
    }
}

static void wait_for(sem_t *signal) {
    while (sem_wait(signal) != 0) continue; /* interrupted */
}

static void *work(void *argument) {
    member *self = argument;
    memset(self->memory, 0xff, sizeof self->memory); /* resident from the start */
    for (wait_for(&self->start); !self->load->stopping; wait_for(&self->start)) {
        work_a_round(self);
        fill_malloc_cache();
        sem_post(&self->load->finished);
    }
    return NULL;
}

load *load_start(nd_runtime *rt, int threads) {
    load *self = calloc(1, sizeof *self + (size_t)threads * sizeof(member));
    if (!self) return NULL;
    sem_init(&self->finished, 0, 0);
    for (; self->count < threads; self->count++) {
        member *new = &self->members[self->count];
        new->load = self;
        new->client = (client){.rt = rt,
                               .mailboxes = self->mailboxes,
                               .random = (uint64_t)self->count,
                               .input = new->memory[0],
                               .expected = new->memory[1],
                               .output = new->memory[2]};
        sem_init(&new->start, 0, 0);
        int error = pthread_create(&new->thread, NULL, work, new);
        if (error == 0) continue;
        load_stop(self);
        errno = error;
        return NULL;
    }
    return self;
}

void load_inject(load *self, fault kind) { self->injected = kind; }

void load_stop(load *self) {
    self->stopping = true;
    for (int i = 0; i < self->count; i++) {
        sem_post(&self->members[i].start);
        pthread_join(self->members[i].thread, NULL);
    }
    for (int i = 0; i < MAILBOXES; i++) nd_release(atomic_load(&self->mailboxes[i]));
    free(self);
}

const char *load_run(load *self, int64_t task_count, double seconds, tally *total) {
    int64_t first = atomic_load(&self->tickets);
    self->last_ticket = task_count ? first + task_count : INT64_MAX;
    self->deadline = task_count ? HUGE_VAL : seconds_now() + seconds;
    for (int i = 0; i < self->count; i++) sem_post(&self->members[i].start);
    for (int i = 0; i < self->count; i++) wait_for(&self->finished);
    int64_t done = atomic_exchange(&self->done, 0);
    atomic_store(&self->tickets, first + done);
    total->tasks += done;
    total->refused += atomic_exchange(&self->refused, 0);
    return atomic_load(&self->complaint);
}
