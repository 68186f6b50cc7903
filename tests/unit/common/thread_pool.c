/* The thread pool by itself. */
#include "thread_pool.h"
#include "harness.h"

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { TASKS = 200, LIMIT = 3 };

typedef struct tally {
    nd_thread_pool *pool;
    atomic_int runs[TASKS], in_slot[LIMIT], mistakes;
    bool nests;
} tally;

static int run_and_count_mistakes(nd_thread_pool *pool, bool nests);

static void count_task(void *argument, int slot, int64_t index) {
    tally *self = argument;
    self->mistakes += slot >= LIMIT || (index == 0 && slot != 0);
    self->mistakes += self->in_slot[slot % LIMIT]++ != 0;
    self->runs[index]++;
    if (self->nests && index % 50 == 0) self->mistakes += run_and_count_mistakes(self->pool, false);
    self->in_slot[slot % LIMIT]--;
}

static int run_and_count_mistakes(nd_thread_pool *pool, bool nests) {
    tally self = {pool, .nests = nests};
    nd_thread_pool_run(pool, LIMIT + 5, count_task, &self, TASKS);
    for (int i = 0; i < TASKS; i++) self.mistakes += self.runs[i] != 1;
    return self.mistakes;
}

static void open_run_and_close(void *mistakes, int index) {
    for (int round = 0; round < 30; round++) {
        nd_thread_pool *pool = nd_thread_pool_open(LIMIT);
        *(atomic_int *)mistakes += !pool || run_and_count_mistakes(pool, index % 2);
        if (pool) nd_thread_pool_close(pool);
    }
}

static void each_task_runs_once_while_handles_come_and_go(void **state) {
    (void)state;
    atomic_int mistakes = 0;
    run_threads(4, open_run_and_close, &mistakes);
    assert_int_equal(mistakes, 0);
}

static int count_threads(void) {
    DIR *folder = opendir("/proc/self/task");
    require(folder);
    int count = 0;
    while (readdir(folder)) count++;
    closedir(folder);
    return count;
}

static void meet(void *arrived, int slot, int64_t index) {
    (void)slot, (void)index;
    ++*(atomic_int *)arrived;
    while (*(atomic_int *)arrived < LIMIT) sched_yield();
}

static void handles_share_their_threads(void **state) {
    (void)state;
    nd_thread_pool *first = nd_thread_pool_open(LIMIT), *second = nd_thread_pool_open(LIMIT);
    require(first && second);
    atomic_int arrived = 0;
    nd_thread_pool_run(first, LIMIT, meet, &arrived, LIMIT);
    int threads = count_threads();
    nd_thread_pool_close(first);
    arrived = 0;
    nd_thread_pool_run(second, LIMIT, meet, &arrived, LIMIT);
    require(count_threads() <= threads);
    nd_thread_pool_close(second);
}

static void omp_num_threads_only_lowers_the_default(void **state) {
    (void)state;
    static const char *const no_limit[] = {"", "0", "-3", "many", "99999999999999999999"};
    for (size_t i = 0; i < COUNT(no_limit); i++) {
        require(setenv("OMP_NUM_THREADS", no_limit[i], 1) == 0);
        assert_int_equal(nd_default_threads(), nd_usable_cores());
    }
    require(setenv("OMP_NUM_THREADS", " 1,8", 1) == 0);
    assert_int_equal(nd_default_threads(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_while_handles_come_and_go),
        cmocka_unit_test(handles_share_their_threads),
        cmocka_unit_test(omp_num_threads_only_lowers_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
