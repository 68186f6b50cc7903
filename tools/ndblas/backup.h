/* Host memory that keeps an input safe while its result is copied over it. Thread-safe. */
#ifndef NDBLAS_BACKUP_H
#define NDBLAS_BACKUP_H

#include "thread_pool.h"

#include <stddef.h>

typedef struct ndblas_backup {
    char *data;
    size_t bytes;
} ndblas_backup;

/* Returns at least that much, or NULL. `result` is the place of the matrix among a call's results.
 */
ndblas_backup *ndblas_backup_take(int result, size_t bytes);

/* Keeps it for the next call, which then meets no page faults. The system may take the pages back
 * whenever it needs them. */
void ndblas_backup_give_back(int result, ndblas_backup *backup);

/* Runs tasks that copy `bytes` between them, on as many threads as that deserves. */
void ndblas_backup_copy(size_t bytes, nd_task task, void *argument, int64_t count);

#endif
