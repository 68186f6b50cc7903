/* A thread that ends only marks its own token, and never touches a pool. So pools may close before,
 * after or while threads end, and a context passes on once its owner has ended and it is idle. */
#include "contexts/pool_entry.h"
#include "contexts/pools.h"
#include "provider.h"

#include <pthread.h>
#include <stdlib.h>

enum { BUCKET_BITS = 6, BUCKETS = 1 << BUCKET_BITS };

/* Stands for a thread. The thread holds a reference, and so does each entry that it owns. */
typedef struct token {
    atomic_int references;
    atomic_bool ended;
} token;

typedef struct entry {
    nd_pool_entry in_pool;
    struct entry *next;
    nd_context *context;
    _Atomic(token *) owner; /* written under the pool's lock */
} entry;

typedef struct per_thread_pool {
    const nd_services *services;
    atomic_bool abandoned;
    pthread_mutex_t lock;
    _Atomic(entry *) buckets[BUCKETS]; /* by context; they only grow, and are read with no lock */
} per_thread_pool;

static pthread_once_t key_once = PTHREAD_ONCE_INIT;
static pthread_key_t token_key; /* never deleted, as modules are never unloaded */
static bool key_made;

static void drop_token(token *t) {
    if (atomic_fetch_sub(&t->references, 1) == 1) free(t);
}

static void end_thread(void *value) {
    token *t = value;
    t->ended = true;
    drop_token(t);
}

static void make_key(void) { key_made = pthread_key_create(&token_key, end_thread) == 0; }

static token *own_token(void) {
    token *t = pthread_getspecific(token_key);
    if (t || !(t = calloc(1, sizeof *t))) return t;
    t->references = 1;
    if (pthread_setspecific(token_key, t) == 0) return t;
    free(t);
    return NULL;
}

static size_t bucket_of(const nd_context *context) {
    return (size_t)((uint64_t)(uintptr_t)context * 0x9E3779B97F4A7C15U >> (64 - BUCKET_BITS));
}

static entry *entry_of(per_thread_pool *pool, const nd_context *context) {
    entry *e = pool->buckets[bucket_of(context)];
    while (e && e->context != context) e = e->next;
    return e;
}

/* Under the lock. With NULL for `owner`, takes a context whose thread has ended. */
static entry *take_owned_by(per_thread_pool *pool, int device, const token *owner) {
    for (size_t b = 0; b < BUCKETS; b++)
        for (entry *e = pool->buckets[b]; e; e = e->next) {
            token *present = e->owner;
            bool matches = owner ? present == owner : present->ended;
            if (matches && e->context->device == device && nd_pool_entry_take(&e->in_pool))
                return e;
        }
    return NULL;
}

static entry *take_or_inherit(per_thread_pool *pool, int device, token *self) {
    pthread_mutex_lock(&pool->lock);
    entry *e = take_owned_by(pool, device, self);
    if (!e && (e = take_owned_by(pool, device, NULL))) {
        self->references++;
        drop_token(atomic_exchange(&e->owner, self));
    }
    pthread_mutex_unlock(&pool->lock);
    return e;
}

static nd_status add_entry(per_thread_pool *pool, nd_context_factory *factory, int device,
                           token *self, nd_context **context) {
    entry *e = aligned_alloc(alignof(entry), sizeof *e);
    if (!e) return nd_no_memory(pool->services);
    nd_status status = factory->create(factory, device, &e->context);
    if (status != ND_OK) {
        free(e);
        return status;
    }
    atomic_init(&e->in_pool.taken, true);
    atomic_init(&e->owner, self);
    self->references++;
    *context = e->context;

    pthread_mutex_lock(&pool->lock);
    e->next = pool->buckets[bucket_of(e->context)];
    pool->buckets[bucket_of(e->context)] = e;
    pthread_mutex_unlock(&pool->lock);
    return ND_OK;
}

static nd_status lease(void *state, nd_context_factory *factory, int device, nd_context *preferred,
                       nd_context **context) {
    per_thread_pool *pool = state;
    if (pool->abandoned) return nd_pool_abandoned(pool->services);
    token *self = own_token();
    if (!self) return nd_no_memory(pool->services);

    entry *e = preferred && preferred->device == device ? entry_of(pool, preferred) : NULL;
    if (!e || e->owner != self || !nd_pool_entry_take(&e->in_pool))
        e = take_or_inherit(pool, device, self);
    if (!e) return add_entry(pool, factory, device, self, context);
    *context = e->context;
    return ND_OK;
}

static void release(void *state, nd_context *context) {
    nd_pool_entry_release(&entry_of(state, context)->in_pool);
}

static void abandon(void *state) { ((per_thread_pool *)state)->abandoned = true; }

static nd_status open_pool(const nd_services *services, void **state) {
    pthread_once(&key_once, make_key);
    per_thread_pool *pool = key_made ? calloc(1, sizeof *pool) : NULL;
    if (!pool) return nd_no_memory(services);
    pool->services = services;
    pthread_mutex_init(&pool->lock, NULL);
    *state = pool;
    return ND_OK;
}

static void close_pool(void *state) {
    per_thread_pool *pool = state;
    for (size_t b = 0; b < BUCKETS; b++)
        for (entry *e = pool->buckets[b], *next; e; e = next) {
            next = e->next;
            drop_token(e->owner);
            free(e);
        }
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

static const nd_contexts_vtable vtable = {sizeof vtable, lease, release, abandon};

const nd_provider nd_per_thread_pool = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_CONTEXTS,
    .name = "per-thread",
    .summary = "a context for each thread and device",
    .vtable = &vtable,
    .open = open_pool,
    .close = close_pool,
};
