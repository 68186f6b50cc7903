#include "gauges.h"

#include "heap_use.h"
#include "task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { KIB = 1 << 10, MIB = 1 << 20, LARGEST_STEP = 32 /* times the noise */ };

/* Caches keep their peak, which threads reach by chance, so RESERVED creeps up ever more slowly.
 * CACHED is a part of it that swings, and is not judged by itself. */
static const struct {
    const char *name;
    int64_t noise;   /* the most that it may rise in a third of the run */
    int64_t settled; /* the most that it may rise in the warm-up's last round */
    bool holds[2];   /* a rise in what the host, or devices, reserve may show here too */
} gauges[GAUGE_COUNT] = {
    [RESIDENT] = {"resident", 16 * MIB, 4 * MIB, {true, true}},
    [HEAP] = {"heap", 256 * KIB, 128 * KIB, {true, true}},
    [LIVE] = {"live", 256 * KIB, 128 * KIB, {false, false}},
    [CACHED] = {"cached", 0, 0, {false, false}},
    [RESERVED] = {"reserved", 64 * MIB, 4 * MIB, {false, false}},
    [DEVICE_FREE] = {"device free", 16 * MIB, 4 * MIB, {false, true}},
};

const char *gauge_name(gauge which) { return gauges[which].name; }

/* Left to itself, glibc lets each thread's arena keep up to 64 MiB that malloc_trim cannot reach.
 */
void gauges_prepare(void) {
#ifdef __GLIBC__
    mallopt(M_TRIM_THRESHOLD, 128 * KIB);
    mallopt(M_MMAP_THRESHOLD, 32 * MIB);
#endif
}

static inline int64_t trim_and_measure_heap(void) {
#ifdef __GLIBC__
    malloc_trim(0); /* or free memory that malloc keeps would hide a leak's first megabytes */
    return heap_bytes_in_use();
#else
    return UNKNOWN;
#endif
}

/* A sanitizer replaces malloc, and holds on to freed memory. */
static void measure_process(sample *taken) {
    taken->bytes[RESIDENT] = taken->bytes[HEAP] = UNKNOWN;
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    taken->bytes[HEAP] = trim_and_measure_heap();
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file) return;
    char line[256];
    const char *second_field = fgets(line, sizeof line, file) ? strchr(line, ' ') : NULL;
    if (second_field) taken->bytes[RESIDENT] = strtoll(second_field, NULL, 10) * getpagesize();
    fclose(file);
#endif
}

static void take_property(void *user, const nd_property *property) {
    sample *taken = user;
    const char *key = property->key, *dot = strchr(key, '.');
    int64_t *free_bytes = &taken->bytes[DEVICE_FREE];
    if (dot && strcmp(dot, ".freeMemory") == 0)
        *free_bytes = (*free_bytes == UNKNOWN ? 0 : *free_bytes) + property->integer;
    if (strcmp(key, "kernels.compiled") == 0 || strcmp(key, "kernels.loaded_from_disk") == 0)
        taken->kernels += property->integer;
    if (strcmp(key, "staging.bytes") == 0) taken->bytes[LIVE] -= property->integer;
    if (strcmp(key, "sim.races") == 0) taken->races = property->integer;
}

/* Where a device works on host memory, its counters are the host's. */
static nd_status measure_runtime(nd_runtime *rt, sample *taken) {
    nd_memory_counters host = {0};
    for (int device = ND_HOST; device < nd_device_count(rt); device++) {
        nd_memory_counters counters = {.size = sizeof counters};
        TRY(nd_memory_get_counters(rt, device, &counters));
        if (device == ND_HOST)
            host = counters;
        else if (counters.hits == host.hits && counters.misses == host.misses &&
                 counters.limit == host.limit)
            continue;
        taken->bytes[LIVE] += (int64_t)counters.live;
        taken->bytes[CACHED] += (int64_t)counters.cached;
        taken->bytes[RESERVED] += (int64_t)counters.reserved;
        taken->reserved[device != ND_HOST] += (int64_t)counters.reserved;
    }
    return ND_OK;
}

static void note_compiling(void *user, const nd_property *property) {
    if (strcmp(property->key, "kernels.compiling") == 0) *(int64_t *)user = property->integer;
}

/* The compiler's working memory would pass for growth. */
static nd_status wait_for_compiler(nd_runtime *rt) {
    for (;; usleep(1000)) {
        int64_t compiling = 0;
        TRY(nd_counters_visit(rt, note_compiling, &compiling));
        if (compiling == 0) return ND_OK;
    }
}

nd_status sample_take(nd_runtime *rt, sample *taken) {
    *taken = (sample){.bytes[DEVICE_FREE] = UNKNOWN};
    TRY(nd_sync(rt));
    TRY(wait_for_compiler(rt));
    TRY(measure_runtime(rt, taken));
    TRY(nd_properties_visit(rt, take_property, taken));
    TRY(nd_counters_visit(rt, take_property, taken));
    measure_process(taken);
    return ND_OK;
}

static int64_t rise(gauge which, const sample *earlier, const sample *later) {
    if (which == CACHED) return 0;
    int64_t change = later->bytes[which] - earlier->bytes[which];
    if (which == DEVICE_FREE) change = -change;
    for (int side = 0; side < 2; side++) {
        int64_t explained = later->reserved[side] - earlier->reserved[side];
        if (gauges[which].holds[side] && explained > 0) change -= explained;
    }
    return change;
}

bool sample_is_settled(const sample *earlier, const sample *later) {
    for (gauge which = 0; which < GAUGE_COUNT; which++)
        if (rise(which, earlier, later) > gauges[which].settled) return false;
    return later->kernels == earlier->kernels;
}

static int compare(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t median_of(int64_t *values, size_t count) {
    qsort(values, count, sizeof *values, compare);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static sample median(const sample *samples, size_t count) {
    sample middle = {0};
    int64_t values[MAX_SAMPLES / 3];
    for (gauge which = 0; which < GAUGE_COUNT; which++) {
        for (size_t i = 0; i < count; i++) values[i] = samples[i].bytes[which];
        middle.bytes[which] = median_of(values, count);
    }
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; i < count; i++) values[i] = samples[i].reserved[side];
        middle.reserved[side] = median_of(values, count);
    }
    return middle;
}

/* A leak goes on rising from each third of the run to the next. A late kernel or a new context is
 * one step, which counts only if it is large. */
int64_t gauge_growth(gauge which, const sample *samples, size_t count) {
    size_t third = count / 3;
    sample first = median(samples, third), middle = median(samples + (count - third) / 2, third);
    sample last = median(samples + count - third, third);
    int64_t noise = gauges[which].noise, whole = rise(which, &first, &last);
    bool steady = rise(which, &first, &middle) > noise && rise(which, &middle, &last) > noise;
    return steady || whole > LARGEST_STEP * noise ? whole : 0;
}
