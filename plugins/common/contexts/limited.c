/* While nobody queues, a lease is one exchange on the context's own cache line. Otherwise only the
 * head of the queue may take a context, so none overtakes a waiter.
 *
 * No wake-up is lost: a waiter joins the queue and then looks at the entries, a release leaves its
 * entry and then looks at the queue, and all four steps are sequentially consistent. */
#include "contexts/pool_entry.h"
#include "contexts/pools.h"
#include "provider.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

enum { NANOSECONDS = 1000000000, NO_ENTRY = -1 };

typedef struct waiter {
    struct waiter *next;
    pthread_cond_t turn;
} waiter;

/* The contexts of one device. */
typedef struct group {
    nd_context **contexts; /* the first `count` never change */
    nd_pool_entry *entries;
    atomic_int count;
    atomic_uint rotation;    /* where a thread with no preference starts to look */
    _Atomic(waiter *) queue; /* written under the pool's lock, like the rest */
    int promised;            /* made, or being made */
    bool starting;           /* the first contexts are being made */
} group;

typedef struct limited_pool {
    const nd_services *services;
    int size, max;
    int64_t timeout;
    atomic_bool abandoned;
    pthread_mutex_t lock;
    group groups[];
} limited_pool;

static int entry_of(const group *g, const nd_context *context) {
    int count = atomic_load(&g->count);
    for (int i = 0; i < count; i++)
        if (g->contexts[i] == context) return i;
    return NO_ENTRY;
}

static int take_idle(group *g, const nd_context *preferred) {
    int entry = preferred ? entry_of(g, preferred) : NO_ENTRY;
    if (entry != NO_ENTRY && nd_pool_entry_take(&g->entries[entry])) return entry;

    unsigned count = (unsigned)atomic_load(&g->count);
    unsigned start = count ? atomic_fetch_add_explicit(&g->rotation, 1, memory_order_relaxed) : 0;
    for (unsigned i = 0; i < count; i++) {
        entry = (int)((start % count + i) % count);
        if (nd_pool_entry_take(&g->entries[entry])) return entry;
    }
    return NO_ENTRY;
}

static void wake_head(group *g) {
    waiter *head = g->queue;
    if (head) pthread_cond_signal(&head->turn);
}

static void join_queue(group *g, waiter *self) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&self->turn, &monotonic);
    pthread_condattr_destroy(&monotonic);

    self->next = NULL;
    waiter *last = g->queue;
    while (last && last->next) last = last->next;
    if (last)
        last->next = self;
    else
        g->queue = self;
}

static void leave_queue(group *g, waiter *self) {
    if (g->queue == self) g->queue = self->next;
    for (waiter *w = g->queue; w; w = w->next)
        if (w->next == self) w->next = self->next;
    pthread_cond_destroy(&self->turn);
    wake_head(g);
}

static void wake_all(group *g) {
    for (waiter *w = g->queue; w; w = w->next) pthread_cond_signal(&w->turn);
}

static struct timespec deadline_after(int64_t nanoseconds) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    int64_t fraction = now.tv_nsec + nanoseconds % NANOSECONDS;
    return (struct timespec){now.tv_sec + nanoseconds / NANOSECONDS + fraction / NANOSECONDS,
                             fraction % NANOSECONDS};
}

/* Under the lock, waits until it has an entry or the right to make `*to_make` contexts. */
static nd_status wait_for_turn(limited_pool *pool, group *g, waiter *self,
                               const nd_context *preferred, int *entry, int *to_make) {
    struct timespec deadline = deadline_after(pool->timeout);
    for (bool expired = false;;) {
        if (pool->abandoned) return ND_ERROR_DEVICE_LOST;
        if (g->queue == self && (*entry = take_idle(g, preferred)) != NO_ENTRY) return ND_OK;

        bool may_grow = g->promised < pool->max;
        if (g->queue == self && may_grow && !g->starting) {
            g->starting = g->promised == 0;
            *to_make = g->starting ? pool->size : 1;
            g->promised += *to_make;
            return ND_OK;
        }
        /* The time-out is for contexts that are held, not for those yet to be made. */
        if (g->starting || may_grow)
            pthread_cond_wait(&self->turn, &pool->lock);
        else if (expired)
            return ND_ERROR_TIMEOUT;
        else
            expired = pthread_cond_timedwait(&self->turn, &pool->lock, &deadline) == ETIMEDOUT;
    }
}

static void release(void *state, nd_context *context) {
    limited_pool *pool = state;
    group *g = &pool->groups[context->device];
    nd_pool_entry_release(&g->entries[entry_of(g, context)]);
    if (!g->queue) return;
    pthread_mutex_lock(&pool->lock);
    wake_head(g);
    pthread_mutex_unlock(&pool->lock);
}

/* Makes the promised contexts and leases the first. Those made before a failure stay in the pool.
 */
static nd_status grow(limited_pool *pool, nd_context_factory *factory, int device, int to_make,
                      nd_context **context) {
    group *g = &pool->groups[device];
    nd_context *first = NULL;
    nd_status status = ND_OK;
    for (int left = to_make; left > 0 && status == ND_OK; left--) {
        nd_context *made = NULL;
        status = factory->create(factory, device, &made);

        pthread_mutex_lock(&pool->lock);
        if (status == ND_OK) {
            g->contexts[g->count] = made;
            atomic_init(&g->entries[g->count].taken, first == NULL);
            g->count++;
            if (!first) first = made;
        } else {
            g->promised -= left;
        }
        if (status != ND_OK || left == 1) g->starting = false;
        wake_all(g);
        pthread_mutex_unlock(&pool->lock);
    }
    if (status == ND_OK)
        *context = first;
    else if (first)
        release(pool, first);
    return status;
}

static nd_status lease(void *state, nd_context_factory *factory, int device, nd_context *preferred,
                       nd_context **context) {
    limited_pool *pool = state;
    group *g = &pool->groups[device];
    int entry = pool->abandoned || g->queue ? NO_ENTRY : take_idle(g, preferred);
    if (entry == NO_ENTRY) {
        waiter self;
        int to_make = 0;
        pthread_mutex_lock(&pool->lock);
        join_queue(g, &self);
        nd_status status = wait_for_turn(pool, g, &self, preferred, &entry, &to_make);
        leave_queue(g, &self);
        pthread_mutex_unlock(&pool->lock);

        if (status == ND_ERROR_DEVICE_LOST) return nd_pool_abandoned(pool->services);
        if (status != ND_OK)
            return pool->services->fail(
                status,
                "timed out after %g s waiting for a context: all %d of device %d are held (end an "
                "open nd_access, or raise contexts.max or contexts.timeout)",
                (double)pool->timeout / NANOSECONDS, pool->max, device);
        if (to_make) return grow(pool, factory, device, to_make, context);
    }
    *context = g->contexts[entry];
    return ND_OK;
}

static void abandon(void *state) {
    limited_pool *pool = state;
    pthread_mutex_lock(&pool->lock);
    pool->abandoned = true;
    for (int d = 0; d < pool->services->device_count; d++) wake_all(&pool->groups[d]);
    pthread_mutex_unlock(&pool->lock);
}

static void close_pool(void *state) {
    limited_pool *pool = state;
    for (int d = 0; d < pool->services->device_count; d++) {
        free((void *)pool->groups[d].contexts);
        free(pool->groups[d].entries);
    }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static nd_status open_pool(const nd_services *services, void **state) {
    int64_t size, max, timeout;
    ND_TRY(nd_read_number(services, "contexts.size", &size));
    ND_TRY(nd_read_number(services, "contexts.max", &max));
    ND_TRY(nd_read_number(services, "contexts.timeout", &timeout));
    if (size < 1 || max < 1 || max > UINT16_MAX)
        return services->fail(ND_ERROR_CONFIG, "contexts.size and contexts.max must be 1 to %d",
                              UINT16_MAX);

    limited_pool *pool = calloc(1, sizeof *pool + (size_t)services->device_count * sizeof(group));
    if (!pool) return nd_no_memory(services);
    pool->services = services;
    pool->size = (int)(size < max ? size : max);
    pool->max = (int)max;
    pool->timeout = timeout;
    pthread_mutex_init(&pool->lock, NULL);
    for (int d = 0; d < services->device_count; d++) {
        group *g = &pool->groups[d];
        g->contexts = (nd_context **)calloc((size_t)max, sizeof(nd_context *));
        g->entries = aligned_alloc(alignof(nd_pool_entry), (size_t)max * sizeof(nd_pool_entry));
        g->rotation = 1; /* the first entry goes to the thread that makes it */
        if (!g->contexts || !g->entries) {
            close_pool(pool);
            return nd_no_memory(services);
        }
    }
    *state = pool;
    return ND_OK;
}

static const nd_contexts_vtable vtable = {sizeof vtable, lease, release, abandon};

const nd_provider nd_limited_pool = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_CONTEXTS,
    .name = "limited",
    .summary = "a bounded pool of contexts with a fair wait",
    .vtable = &vtable,
    .open = open_pool,
    .close = close_pool,
};
