/* The thread pool by itself. */
#include "thread_pool.h"
#include "cgroup.h"
#include "harness.h"

#include <dirent.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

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

typedef struct mask_check {
    cpu_set_t wanted;
    atomic_int arrived, mistakes;
} mask_check;

static void compare_mask(void *argument, int slot, int64_t index) {
    mask_check *self = argument;
    meet(&self->arrived, slot, index);
    cpu_set_t own;
    if (slot > 0)
        self->mistakes +=
            sched_getaffinity(0, sizeof own, &own) != 0 || !CPU_EQUAL(&own, &self->wanted);
}

static void helpers_do_not_share_the_core_of_a_pinned_caller(void **state) {
    (void)state;
    mask_check self = {0};
    require(sched_getaffinity(0, sizeof self.wanted, &self.wanted) == 0);
    nd_thread_pool *pool = nd_thread_pool_open(LIMIT);
    require(pool);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    require(sched_setaffinity(0, sizeof one, &one) == 0);
    nd_thread_pool_run(pool, LIMIT, compare_mask, &self, LIMIT);
    require(sched_setaffinity(0, sizeof self.wanted, &self.wanted) == 0);
    nd_thread_pool_close(pool);
    assert_int_equal(self.mistakes, 0);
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

/* Task 0 outlasts all the others, so the rest of the caller's stretch has to be taken from it. */
static void hold_up_first(void *done, int slot, int64_t index) {
    (void)slot;
    while (index == 0 && *(atomic_int *)done < TASKS - 1) sched_yield();
    ++*(atomic_int *)done;
}

static void helpers_wake_and_take_what_a_slow_thread_leaves(void **state) {
    (void)state;
    enum { MANY = 9, UNTIL_ASLEEP_US = 3000 };
    nd_thread_pool *pool = nd_thread_pool_open(MANY);
    require(pool);
    for (int round = 0; round < 5; round++) {
        atomic_int done = 0;
        nd_thread_pool_run(pool, MANY, hold_up_first, &done, TASKS);
        assert_int_equal(done, TASKS);
        usleep(UNTIL_ASLEEP_US);
    }
    nd_thread_pool_close(pool);
}

typedef struct crowd {
    nd_thread_pool *pool;
    atomic_int inside, mistakes;
} crowd;

static void refuse_helpers(void *argument, int slot, int64_t index) {
    (void)index;
    ((crowd *)argument)->mistakes += slot != 0;
    sched_yield();
}

static void run_with_every_core_reserved(void *argument, int index) {
    (void)index;
    crowd *self = argument;
    int cores = nd_thread_pool_limit(self->pool);
    for (int round = 0; round < 5; round++) {
        nd_thread_pool_reserve_cores(self->pool, cores);
        self->mistakes += self->inside++ != 0;
        nd_thread_pool_run(self->pool, cores, refuse_helpers, self, LIMIT);
        self->inside--;
        nd_thread_pool_release_cores(cores);
    }
}

static void reserved_cores_go_to_no_helper_and_no_other_library(void **state) {
    (void)state;
    crowd self = {.pool = nd_thread_pool_open(nd_usable_cores() + LIMIT)};
    require(self.pool);
    run_threads(3, run_with_every_core_reserved, &self);
    assert_int_equal(self.mistakes, 0);
    assert_int_equal(nd_thread_pool_helpers(self.pool), 0);
    atomic_int arrived = 0;
    nd_thread_pool_run(self.pool, LIMIT, meet, &arrived, LIMIT);
    nd_thread_pool_close(self.pool);
}

static void the_least_limit_of_a_group_and_its_ancestors_holds(void **state) {
    (void)state;
    /* A path, and its text unless it is a folder. */
    static const char *const tree[][2] = {
        {"unified", "0::/a/b\n"},
        {"legacy", "6:cpuset:/c\n5:cpu,cpuacct:/a\n4:memory:/outside/the/container\n0::/\n"},
        {"small", "0::/c\n"},
        {"free", "0::/\n"},
        {"a"},
        {"a/memory.max", "5000\n"},
        {"a/cpu.max", "350000 100000\n"},
        {"a/b"},
        {"a/b/memory.max", "max\n"},
        {"a/b/cpu.max", "max 100000\n"},
        {"c"},
        {"c/cpu.max", "10000 100000\n"},
        {"memory"},
        {"memory/memory.limit_in_bytes", "7000\n"},
        {"cpu"},
        {"cpu/cpu.cfs_quota_us", "200000\n"},
        {"cpu/cpu.cfs_period_us", "50000\n"},
        {"cpu/a"},
        {"cpu/a/cpu.cfs_quota_us", "-1\n"},
        {"cpu/a/cpu.cfs_period_us", "100000\n"},
    };
    static const uint64_t bytes[] = {5000, 7000, UINT64_MAX, UINT64_MAX};
    static const uint64_t cores[] = {3, 4, 1, UINT64_MAX};
    char root[] = "/tmp/ndrt-cgroup-XXXXXX", paths[COUNT(tree)][96];
    require(mkdtemp(root));
    for (size_t i = 0; i < COUNT(tree); i++) {
        snprintf(paths[i], sizeof paths[i], "%s/%s", root, tree[i][0]);
        FILE *file = tree[i][1] ? fopen(paths[i], "w") : NULL;
        if (file) fputs(tree[i][1], file);
        require((file ? fclose(file) : mkdir(paths[i], 0700)) == 0);
    }
    for (size_t i = 0; i < COUNT(cores); i++) {
        assert_int_equal(nd_cgroup_memory_limit(paths[i], root), bytes[i]);
        assert_int_equal(nd_cgroup_core_limit(paths[i], root), cores[i]);
    }
    for (size_t i = COUNT(tree); i > 0; i--) remove(paths[i - 1]);
    remove(root);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_task_runs_once_while_handles_come_and_go),
        cmocka_unit_test(handles_share_their_threads),
        cmocka_unit_test(helpers_do_not_share_the_core_of_a_pinned_caller),
        cmocka_unit_test(helpers_wake_and_take_what_a_slow_thread_leaves),
        cmocka_unit_test(reserved_cores_go_to_no_helper_and_no_other_library),
        cmocka_unit_test(the_least_limit_of_a_group_and_its_ancestors_holds),
        cmocka_unit_test(omp_num_threads_only_lowers_the_default),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
