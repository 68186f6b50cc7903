#include "backup.h"

#include "copy.h"
#include "job.h"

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

void ndblas_backup_copy(size_t bytes, nd_task task, void *argument, int64_t count) {
    ndblas_share(ndblas_smaller((int64_t)(bytes / BYTES_PER_THREAD), MOST_THREADS), task, argument,
                 count);
}
