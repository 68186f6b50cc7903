#include "cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef uint64_t limit_reader(const char *folder, bool is_unified);

static uint64_t lesser(uint64_t a, uint64_t b) { return a < b ? a : b; }

/* The number at `place` in the file. It is 0 if the file is absent, or says "max" or -1. */
static uint64_t read_number(const char *folder, const char *name, int place) {
    char path[PATH_MAX], text[64];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path) return 0;
    FILE *file = fopen(path, "re");
    if (!file) return 0;
    char *rest = fgets(text, sizeof text, file);
    fclose(file);
    long long number = 0;
    for (int i = 0; rest && i <= place; i++) number = strtoll(rest, &rest, 10);
    return number > 0 ? (uint64_t)number : 0;
}

static uint64_t read_memory(const char *folder, bool is_unified) {
    uint64_t bytes = read_number(folder, is_unified ? "memory.max" : "memory.limit_in_bytes", 0);
    return bytes ? bytes : UINT64_MAX;
}

static uint64_t read_cores(const char *folder, bool is_unified) {
    uint64_t quota = read_number(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    if (!quota) return UINT64_MAX;
    uint64_t period = is_unified ? read_number(folder, "cpu.max", 1)
                                 : read_number(folder, "cpu.cfs_period_us", 0);
    return !period ? UINT64_MAX : quota > period ? quota / period : 1;
}

/* Cuts `group` down as it climbs. Inside a container only the top of the path may exist. */
static uint64_t limit_from(const char *root, const char *mount, char *group, limit_reader *read) {
    uint64_t limit = UINT64_MAX;
    for (;;) {
        char folder[PATH_MAX];
        if (snprintf(folder, sizeof folder, "%s/%s%s", root, mount, group) < (int)sizeof folder)
            limit = lesser(limit, read(folder, !mount[0]));
        char *slash = strrchr(group, '/');
        if (!slash) return limit;
        *slash = '\0';
    }
}

static bool lists(char *controllers, const char *wanted) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, wanted) == 0) return true;
    return false;
}

/* A line is "number:controllers:group", and that of version 2 lists no controller. */
static uint64_t least_limit(const char *membership, const char *root, const char *controller,
                            limit_reader *read) {
    FILE *file = fopen(membership, "re");
    if (!file) return UINT64_MAX;
    uint64_t limit = UINT64_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *group = line;
        strsep(&group, ":");
        char *controllers = strsep(&group, ":");
        if (!group) continue;
        if (!controllers[0])
            limit = lesser(limit, limit_from(root, "", group, read));
        else if (lists(controllers, controller))
            limit = lesser(limit, limit_from(root, controller, group, read));
    }
    fclose(file);
    return limit;
}

uint64_t nd_cgroup_memory_limit(const char *membership, const char *root) {
    return least_limit(membership, root, "memory", read_memory);
}

uint64_t nd_cgroup_core_limit(const char *membership, const char *root) {
    return least_limit(membership, root, "cpu", read_cores);
}
