#include "backup.h"

#include "job.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { BYTES_PER_THREAD = 1 << 20, MOST_THREADS = 12 };

static ndblas_backup *_Atomic spares[NDBLAS_MOST_RESULTS];

static void discard(ndblas_backup *backup) {
    if (backup) munmap(backup->data, backup->bytes);
    free(backup);
}

ndblas_backup *ndblas_backup_take(int result, size_t bytes) {
    ndblas_backup *backup = atomic_exchange(&spares[result], NULL);
    if (backup && backup->bytes >= bytes) return backup;
    discard(backup);
    if (!(backup = malloc(sizeof *backup))) return NULL;
    *backup = (ndblas_backup){
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), bytes};
    if (backup->data == MAP_FAILED) {
        free(backup);
        return NULL;
    }
    madvise(backup->data, bytes, MADV_HUGEPAGE); /* a hint, which some kernels do not know */
    return backup;
}

void ndblas_backup_give_back(int result, ndblas_backup *backup) {
    if (backup && madvise(backup->data, backup->bytes, MADV_FREE) == 0)
        backup = atomic_exchange(&spares[result], backup);
    discard(backup);
}

static nd_thread_pool *pool; /* never closed, like the runtime */

static void open_pool(void) {
    int cores = nd_usable_cores();
    pool = nd_thread_pool_open(cores < MOST_THREADS ? cores : MOST_THREADS);
}

void ndblas_backup_copy(size_t bytes, nd_task task, void *argument, int64_t count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pool);
    size_t threads = bytes / BYTES_PER_THREAD;
    if (pool)
        nd_thread_pool_run(pool, threads < MOST_THREADS ? (int)threads : MOST_THREADS, task,
                           argument, count);
    else
        for (int64_t index = 0; index < count; index++) task(argument, 0, index);
}
