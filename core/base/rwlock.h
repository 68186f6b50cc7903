/* A reader-writer lock at which a waiting writer goes before new readers. It is not recursive. */
#ifndef ND_BASE_RWLOCK_H
#define ND_BASE_RWLOCK_H

#include <pthread.h>

typedef struct nd_rwlock {
    pthread_rwlock_t lock;
    pthread_mutex_t turnstile; /* held by a waiting writer, where the C library prefers readers */
} nd_rwlock;

/* clang-format off */
#ifdef PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#define ND_RWLOCK_INITIALIZER                                                                      \
    {PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, PTHREAD_MUTEX_INITIALIZER}
enum { ND_RWLOCK_NEEDS_TURNSTILE = 0 };
#else
#define ND_RWLOCK_INITIALIZER {PTHREAD_RWLOCK_INITIALIZER, PTHREAD_MUTEX_INITIALIZER}
enum { ND_RWLOCK_NEEDS_TURNSTILE = 1 };
#endif
/* clang-format on */

static inline void nd_rwlock_take(nd_rwlock *self, int (*take)(pthread_rwlock_t *)) {
    if (ND_RWLOCK_NEEDS_TURNSTILE) pthread_mutex_lock(&self->turnstile);
    take(&self->lock);
    if (ND_RWLOCK_NEEDS_TURNSTILE) pthread_mutex_unlock(&self->turnstile);
}

static inline void nd_rwlock_read(nd_rwlock *self) { nd_rwlock_take(self, pthread_rwlock_rdlock); }
static inline void nd_rwlock_write(nd_rwlock *self) { nd_rwlock_take(self, pthread_rwlock_wrlock); }
static inline void nd_rwlock_unlock(nd_rwlock *self) { pthread_rwlock_unlock(&self->lock); }

#endif
