#include "allocator/preallocator.h"
#include "allocator/growth.h"

#include <signal.h>
#include <stdlib.h>

enum { BACKLOG = 32 };

typedef struct {
    nd_space *space;
    size_t bytes;
} miss;

struct nd_preallocator {
    size_t block_count, block_max;
    enum { NOT_STARTED, RUNNING, STOPPING, STOPPED } phase;
    nd_ring link; /* among `running` while its thread exists */
    pthread_t thread;
    miss backlog[BACKLOG];
    unsigned noted, begun;
};

/* These guard all preallocators. They are touched only on a miss, and never held for long. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static nd_ring running = {&running, &running};
static bool exiting;
static bool handlers_installed;

static void *work(void *argument) {
    nd_preallocator *self = argument;
    pthread_mutex_lock(&lock);
    while (self->phase == RUNNING) {
        if (self->begun == self->noted) {
            pthread_cond_wait(&changed, &lock);
            continue;
        }
        miss next = self->backlog[self->begun++ % BACKLOG];
        bool added = true;
        for (size_t made = 0; added && made < self->block_count && self->phase == RUNNING; made++) {
            pthread_mutex_unlock(&lock);
            added = nd_growth_preallocate(next.space, next.bytes, self->block_count);
            pthread_mutex_lock(&lock);
        }
    }
    pthread_mutex_unlock(&lock);
    return NULL;
}

/* Needs `lock`, and drops it while waiting. */
static void stop(nd_preallocator *self) {
    self->phase = STOPPING;
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    pthread_join(self->thread, NULL);
    pthread_mutex_lock(&lock);
    nd_ring_remove(&self->link);
    self->phase = STOPPED;
    pthread_cond_broadcast(&changed);
}

static void stop_all(void) {
    pthread_mutex_lock(&lock);
    exiting = true;
    while (!nd_ring_empty(&running)) {
        nd_preallocator *first = ND_MEMBER(running.next, nd_preallocator, link);
        if (first->phase == RUNNING)
            stop(first);
        else
            pthread_cond_wait(&changed, &lock);
    }
    pthread_mutex_unlock(&lock);
}

static void before_fork(void) { pthread_mutex_lock(&lock); }

static void after_fork_in_parent(void) { pthread_mutex_unlock(&lock); }

/* A child has none of the threads, so it must not wait for them. */
static void after_fork_in_child(void) {
    for (nd_ring *link = running.next; link != &running; link = link->next)
        ND_MEMBER(link, nd_preallocator, link)->phase = STOPPED;
    nd_ring_init(&running);
    pthread_cond_init(&changed, NULL);
    pthread_mutex_unlock(&lock);
}

/* Exit handlers run last first. After a miss the driver has installed its own, so ours precedes. */
static void install_handlers(void) {
    handlers_installed =
        pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child) == 0 &&
        atexit(stop_all) == 0;
}

static void start(nd_preallocator *self) {
    sigset_t all, before; /* the host's signals are not for this thread */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&self->thread, NULL, work, self) == 0) {
        self->phase = RUNNING;
        nd_ring_insert_after(&running, &self->link);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

nd_preallocator *nd_preallocator_create(size_t block_count, size_t block_max) {
    nd_preallocator *self = malloc(sizeof *self);
    if (self) *self = (nd_preallocator){.block_count = block_count, .block_max = block_max};
    return self;
}

void nd_preallocator_destroy(nd_preallocator *self) {
    if (!self) return;
    pthread_mutex_lock(&lock);
    if (self->phase == RUNNING) stop(self);
    while (self->phase == STOPPING) pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
    free(self);
}

void nd_preallocator_note_miss(nd_preallocator *self, nd_space *space, size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (bytes > self->block_max || !nd_space_caches(space, bytes)) return;
    pthread_once(&once, install_handlers);
    pthread_mutex_lock(&lock);
    if (self->phase == NOT_STARTED && handlers_installed && !exiting) start(self);
    if (self->noted - self->begun < BACKLOG) {
        self->backlog[self->noted++ % BACKLOG] = (miss){space, bytes};
        pthread_cond_broadcast(&changed);
    }
    pthread_mutex_unlock(&lock);
}
