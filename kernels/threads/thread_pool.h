/* The thread pool, which kernels, batches of BLAS and LAPACK calls, and copies all share.
 *
 * A module has one set of threads. They start when they are first needed and end when the last
 * handle closes. Each provider opens a handle, which limits how many of them work for it at once.
 * Every function is thread-safe. */
#ifndef ND_THREAD_POOL_H
#define ND_THREAD_POOL_H

#include <stdint.h>

enum { ND_MAX_THREADS = 1024 };

typedef struct nd_thread_pool nd_thread_pool;

/* `slot` tells apart the threads of one run, and is below its thread count. The caller's is 0. */
typedef void (*nd_task)(void *argument, int slot, int64_t index);

/* The cores that this process may run on. */
int nd_usable_cores(void);

/* The count that an environment variable such as OMP_NUM_THREADS gives, or 0 if it gives none. */
int nd_threads_from_environment(const char *variable);

/* The usable cores, or OMP_NUM_THREADS if that is less. */
int nd_default_threads(void);

/* `limit` counts the caller, and 0 means the default. Returns NULL if there is no memory. */
nd_thread_pool *nd_thread_pool_open(int limit);
void nd_thread_pool_close(nd_thread_pool *pool);

int nd_thread_pool_limit(const nd_thread_pool *pool);
int nd_thread_pool_helpers(const nd_thread_pool *pool);    /* the most that one run could have */
int64_t nd_thread_pool_shared(const nd_thread_pool *pool); /* the runs that asked for helpers */

/* Runs tasks 0 to count - 1 on at most `threads` threads, and waits for them. The caller takes task
 * 0, and all that no helper is free to take, so a run never waits behind another and may nest. */
void nd_thread_pool_run(nd_thread_pool *pool, int threads, nd_task task, void *argument,
                        int64_t count);

#endif
