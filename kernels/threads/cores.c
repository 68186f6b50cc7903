#include "cores.h"

#include "cgroup.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

int nd_quota_cores(void) {
    static atomic_int known;
    if (!known) {
        uint64_t cores = nd_cgroup_core_limit(ND_CGROUP_MEMBERSHIP, ND_CGROUP_ROOT);
        known = cores < ND_MAX_THREADS ? (int)cores : ND_MAX_THREADS;
    }
    return known;
}

int nd_usable_cores(void) {
    cpu_set_t allowed;
    long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? CPU_COUNT(&allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return cores < 1 ? 1 : cores < nd_quota_cores() ? (int)cores : nd_quota_cores();
}

/* Of a list such as "4,2", OpenMP gives the first to the outermost level. */
int nd_threads_from_environment(const char *variable) {
    const char *text = getenv(variable);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count < 0 ? 0 : count > ND_MAX_THREADS ? ND_MAX_THREADS : (int)count;
}

int nd_default_threads(void) {
    int asked = nd_threads_from_environment("OMP_NUM_THREADS"), cores = nd_usable_cores();
    return asked && asked < cores ? asked : cores;
}
