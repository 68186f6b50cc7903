#include "process_limits.h"

#include "thread_pool.h"

#include <pthread.h>
#include <signal.h>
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

/* The bounds are kept, because glibc reads a file to find those of the main thread. */
size_t nd_stack_bytes_left(void) {
    static _Thread_local void *lowest;
    static _Thread_local size_t bytes;
    static _Thread_local bool has_asked;
    pthread_attr_t attributes;
    if (!has_asked && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        if (pthread_attr_getstack(&attributes, &lowest, &bytes) != 0) bytes = 0;
        pthread_attr_destroy(&attributes);
    }
    has_asked = true;
    size_t left = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)lowest;
    return left < bytes ? left : 0;
}

/* The thread blocks every signal, so that the host's handlers run on the host's threads. */
bool nd_run_with_stack(size_t bytes, void *(*function)(void *), void *argument) {
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_attr_setstacksize(&attributes, bytes) == 0 &&
                   pthread_create(&thread, &attributes, function, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    if (started) pthread_join(thread, NULL);
    pthread_setcancelstate(cancellation, NULL);
    return started;
}
