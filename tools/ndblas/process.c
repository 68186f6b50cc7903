#include "process.h"

#include "call.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* A call may be stuck behind a lock that the exiting thread holds. */
enum { MOST_MILLISECONDS_AT_EXIT = 10000 };

/* NOLINTBEGIN(bugprone-reserved-identifier): glibc's way to a destructor of a thread */
extern int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library)
    __attribute__((weak));
extern void *__dso_handle;
/* NOLINTEND(bugprone-reserved-identifier) */

static atomic_bool stopped, exiting;
static atomic_int users;
static _Thread_local bool entered;

bool ndblas_stop(void) { return !atomic_exchange(&stopped, true); }

bool ndblas_is_stopped(void) { return stopped; }

bool ndblas_enter(void) {
    users++;
    entered = true;
    if (!stopped) return true;
    ndblas_leave();
    return false;
}

void ndblas_leave(void) {
    entered = false;
    users--;
}

bool ndblas_has_entered(void) { return entered; }

/* The runtime is never closed: no CUDA call is safe from here on. */
static void begin_exit(void) {
    stopped = true;
    if (atomic_exchange(&exiting, true)) return;
    for (int waited = 0; users > entered && waited < MOST_MILLISECONDS_AT_EXIT; waited++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void ndblas_precede_exit_handlers(void) { (void)atexit(begin_exit); }

static void end_main_thread(void *unused) {
    (void)unused;
    begin_exit();
}

static void begin_child(void) {
    stopped = exiting = true;
    for (size_t i = 0; i < ndblas_routine_count; i++)
        ndblas_routines[i].offloaded = ndblas_routines[i].forwarded = 0;
}

/* exit runs its own thread's destructors before any handler, however late that was registered.
 * musl has no such destructors, and leaves it to ndblas_precede_exit_handlers. */
__attribute__((constructor)) static void watch_process(void) {
    if (pthread_atfork(NULL, NULL, begin_child) != 0) stopped = true;
    if (__cxa_thread_atexit_impl && syscall(SYS_gettid) == getpid())
        (void)__cxa_thread_atexit_impl(end_main_thread, NULL, &__dso_handle);
}

/* Calls are counted only if the report is on. */
__attribute__((destructor)) static void report(void) {
    begin_exit();
    for (size_t i = 0; i < ndblas_routine_count; i++) {
        const ndblas_routine *routine = &ndblas_routines[i];
        uint64_t offloaded = routine->offloaded, forwarded = routine->forwarded;
        if (offloaded + forwarded > 0)
            dprintf(STDERR_FILENO, "%s: %" PRIu64 " offloaded, %" PRIu64 " forwarded\n",
                    routine->name, offloaded, forwarded);
    }
}
