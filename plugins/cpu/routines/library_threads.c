#include "library_threads.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int inside[ND_LARGE_WORK + 1];
static int withheld;                  /* how many threads it had; 0 while it has them */
static nd_host_library withheld_from; /* enough to give them back, should its runtime close */

static void give_back(void) {
    if (withheld > 0) nd_host_set_threads(&withheld_from, withheld);
    withheld = 0;
}

static void withhold(const nd_host_library *library) {
    int own = withheld > 0 ? 1 : nd_host_threads(library);
    if (own <= 1) return;
    withheld = own;
    withheld_from.set_threads = library->set_threads;
    withheld_from.is_blis = library->is_blis;
    nd_host_set_threads(library, 1);
}

static void take_lock(void) { pthread_mutex_lock(&lock); }
static void give_lock(void) { pthread_mutex_unlock(&lock); }

/* The threads that were inside do not exist in the child. */
static void forget_callers(void) {
    inside[ND_SMALL_WORK] = inside[ND_LARGE_WORK] = 0;
    give_lock();
}

/* If there is no memory for the handlers, only a child's own runtime is at risk. */
static void watch_forks(void) { (void)pthread_atfork(take_lock, give_lock, forget_callers); }

static void count_caller(const nd_host_library *library, nd_work_size size, int change) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (!library->set_threads || nd_thread_pool_limit(library->pool) == 1) return;
    pthread_once(&once, watch_forks);
    take_lock();
    inside[size] += change;
    if (inside[ND_SMALL_WORK] > 0 && inside[ND_LARGE_WORK] == 0)
        withhold(library);
    else
        give_back();
    give_lock();
}

void nd_library_enter(const nd_host_library *library, nd_work_size size) {
    count_caller(library, size, 1);
}

void nd_library_leave(const nd_host_library *library, nd_work_size size) {
    count_caller(library, size, -1);
}
