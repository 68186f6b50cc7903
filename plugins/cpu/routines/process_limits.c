#include "process_limits.h"

#include "thread_pool.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool overcommit_is_strict(void) {
    FILE *file = fopen("/proc/sys/vm/overcommit_memory", "re");
    if (!file) return false;
    bool strict = fgetc(file) == '2';
    fclose(file);
    return strict;
}

static bool can_map(size_t bytes) {
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return mapped != MAP_FAILED && munmap(mapped, bytes) == 0;
}

size_t nd_mappable_bytes(void) {
    if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA) && !overcommit_is_strict())
        return SIZE_MAX;
    size_t bytes = 0;
    for (size_t step = SIZE_MAX / 4 + 1; step >= 1 << 20; step /= 2)
        if (can_map(bytes + step)) bytes += step;
    return bytes;
}

static void *pass(void *barrier) {
    pthread_mutex_lock(barrier);
    pthread_mutex_unlock(barrier);
    return NULL;
}

bool nd_can_start_threads(int count) {
    pthread_t threads[ND_MAX_THREADS];
    pthread_mutex_t barrier = PTHREAD_MUTEX_INITIALIZER;
    int started = 0;
    pthread_mutex_lock(&barrier);
    while (started < count && started < ND_MAX_THREADS &&
           pthread_create(&threads[started], NULL, pass, &barrier) == 0)
        started++;
    pthread_mutex_unlock(&barrier);
    for (int i = 0; i < started; i++) pthread_join(threads[i], NULL);
    return started >= count;
}
