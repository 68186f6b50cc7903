/* The limits that a container sets, through control groups of version 1 or 2.
 *
 * Each function gives the least limit of the groups listed in the file `membership` and of their
 * ancestors, under the hierarchies mounted at `root`, or UINT64_MAX if there is none. */
#ifndef ND_CGROUP_H
#define ND_CGROUP_H

#include <stdint.h>

#define ND_CGROUP_MEMBERSHIP "/proc/self/cgroup"
#define ND_CGROUP_ROOT "/sys/fs/cgroup"

uint64_t nd_cgroup_memory_limit(const char *membership, const char *root);

/* The whole cores that the CPU quota pays for, and at least 1. */
uint64_t nd_cgroup_core_limit(const char *membership, const char *root);

#endif
