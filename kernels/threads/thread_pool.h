/* The thread pool, which kernels, BLAS and LAPACK calls, and copies all share.
 *
 * A module has one set of threads, its helpers. They start when they are first needed and end when
 * the last handle closes. Each provider opens a handle, which limits how many of them work for it
 * at once. Helpers get only the cores that callers and libraries leave free, and step aside between
 * two tasks when more callers come. Every function is thread-safe. */
#ifndef ND_THREAD_POOL_H
#define ND_THREAD_POOL_H

#include "cores.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct nd_thread_pool nd_thread_pool;

/* `slot` tells apart the threads of one run, and is below its thread count. The caller's is 0. */
typedef void (*nd_task)(void *argument, int slot, int64_t index);

/* `limit` counts the caller, and 0 means the default. Returns NULL if there is no memory. */
nd_thread_pool *nd_thread_pool_open(int limit);
void nd_thread_pool_close(nd_thread_pool *pool);

int nd_thread_pool_limit(const nd_thread_pool *pool);
int nd_thread_pool_cores(const nd_thread_pool *pool);      /* the usable ones, or a higher limit */
int nd_thread_pool_helpers(const nd_thread_pool *pool);    /* the most that one run has had */
int64_t nd_thread_pool_shared(const nd_thread_pool *pool); /* the runs that asked for helpers */

enum { ND_NANOSECONDS_PER_THREAD = 8000 }; /* several times the cost of handing work to a helper */

/* For work that would take one core about that long: whether no second thread pays, and how many
 * threads do. */
static inline bool nd_thread_pool_is_brief(double nanoseconds) {
    return nanoseconds < 2 * ND_NANOSECONDS_PER_THREAD;
}
int nd_thread_pool_deserved(const nd_thread_pool *pool, double nanoseconds);

/* Runs tasks 0 to count - 1 on at most `threads` threads, and waits for them. Each slot starts on
 * its own stretch of the tasks, so that a run finds in each core's cache what the one before left
 * there, and then takes from the other stretches. The caller takes task 0, and all that no helper
 * is free to take, so a run never waits behind another and may nest. */
void nd_thread_pool_run(nd_thread_pool *pool, int threads, nd_task task, void *argument,
                        int64_t count);

/* Bracket long work outside the pool, on the calling thread and `threads` - 1 of a library's own,
 * so that helpers keep off those cores. With more than one, the first waits its turn until such
 * work of other callers leaves enough cores. Brackets do not nest, but may hold runs. */
void nd_thread_pool_reserve_cores(const nd_thread_pool *pool, int threads);
void nd_thread_pool_release_cores(int threads);

#endif
