/* Copies within host memory that several threads share. Thread-safe. */
#ifndef NDBLAS_COPY_H
#define NDBLAS_COPY_H

#include "route.h"
#include "thread_pool.h"

enum { NDBLAS_LEAST_SHARED_COPY = 2048 }; /* elements */

/* Runs the tasks on at most that many threads, the caller among them. */
void ndblas_share(int64_t threads, nd_task task, void *argument, int64_t count);

/* BLAS's copy, with 64-bit integers. NumPy transposes a matrix with one call for each column before
 * it calls LAPACK, and on one core that takes ten times as long as the device takes to solve it. So
 * once the device is in use, threads share a copy whose elements lie a page or more apart. */
void ndblas_copy(const int64_t *n, void *x, const int64_t *incx, void *y, const int64_t *incy,
                 ndblas_entry *entry, const void *caller);

#endif
