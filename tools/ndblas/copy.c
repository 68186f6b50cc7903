#include "copy.h"

#include "device.h"
#include "process.h"

#include <errno.h>
#include <pthread.h>

enum { MOST_THREADS = 16, TASK_ELEMENTS = 512, LEAST_STRIDE_BYTES = 4096 };

static nd_thread_pool *pool; /* never closed, like the runtime */

static void open_pool(void) {
    pool = nd_thread_pool_open((int)ndblas_smaller(nd_default_threads(), MOST_THREADS));
}

void ndblas_share(int64_t threads, nd_task task, void *argument, int64_t count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_pool);
    if (pool)
        nd_thread_pool_run(pool, (int)ndblas_smaller(threads, MOST_THREADS), task, argument, count);
    else
        for (int64_t index = 0; index < count; index++) task(argument, 0, index);
}

typedef void copy_function(const int64_t *n, void *x, const int64_t *incx, void *y,
                           const int64_t *incy);

typedef struct vector_copy {
    copy_function *system;
    char *x, *y;
    int64_t n, incx, incy, element_bytes;
} vector_copy;

static bool ends_before(const vector_copy *copy, const char *vector, int64_t step,
                        const char *other) {
    return (uintptr_t)vector + (uintptr_t)(((copy->n - 1) * step + 1) * copy->element_bytes) <=
           (uintptr_t)other;
}

static bool is_worth_sharing(const vector_copy *copy) {
    return copy->n >= NDBLAS_LEAST_SHARED_COPY && copy->incx > 0 && copy->incy > 0 &&
           ndblas_larger(copy->incx, copy->incy) >= LEAST_STRIDE_BYTES / copy->element_bytes &&
           (ends_before(copy, copy->x, copy->incx, copy->y) ||
            ends_before(copy, copy->y, copy->incy, copy->x));
}

static void copy_stretch(void *argument, int slot, int64_t index) {
    (void)slot;
    const vector_copy *copy = argument;
    int64_t first = index * TASK_ELEMENTS, count = ndblas_smaller(TASK_ELEMENTS, copy->n - first);
    copy->system(&count, copy->x + first * copy->incx * copy->element_bytes, &copy->incx,
                 copy->y + first * copy->incy * copy->element_bytes, &copy->incy);
}

void ndblas_copy(const int64_t *n, void *x, const int64_t *incx, void *y, const int64_t *incy,
                 ndblas_entry *entry, const void *caller) {
    vector_copy copy = {
        (copy_function *)ndblas_system_function(entry, caller), x, y, *n, *incx, *incy,
        (int64_t)nd_dtype_size(entry->routine->dtype)};
    if (!ndblas_device_is_started() || ndblas_is_stopped() || !is_worth_sharing(&copy)) {
        copy.system(n, x, incx, y, incy);
        return;
    }
    int error = errno;
    int64_t tasks = (copy.n - 1) / TASK_ELEMENTS + 1;
    ndblas_share(tasks, copy_stretch, &copy, tasks);
    errno = error;
}
