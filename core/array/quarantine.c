#include "quarantine.h"

#include "fail.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { WINDOW_BYTES = 1 << 30, RESIDENT_WINDOW_BYTES = 8 << 20, UNITS_PER_MAPPING = 64 };

/* A part of the queue of resting units. It lies in one of them, so giving back cannot fail. */
typedef struct nd_resting_units {
    struct nd_resting_units *next;
    size_t first, end;
    char *units[500];
} nd_resting_units;

/* LeakSanitizer looks for pointers in a mapping only if it is told to. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((weak, visibility("default"))) void __lsan_register_root_region(const void *start,
                                                                              size_t bytes);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void take_lock(void) { pthread_mutex_lock(&lock); }

static void give_lock(void) { pthread_mutex_unlock(&lock); }

/* A forked child may open runtimes of its own. */
__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(take_lock, give_lock, give_lock);
}

size_t nd_page_bytes(void) { return (size_t)getpagesize(); }

/* Resting units take address space, which `ulimit -v` may ration. */
static void measure(nd_quarantine *self) {
    size_t page = nd_page_bytes(), window_bytes = WINDOW_BYTES;
    self->unit_bytes = (self->bytes + page - 1) / page * page;
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur / 64 < window_bytes)
        window_bytes = limit.rlim_cur / 64;
    self->window = window_bytes / self->unit_bytes;
}

static char *take_fresh(nd_quarantine *self) {
    if (self->fresh == self->fresh_end) {
        size_t bytes = UNITS_PER_MAPPING * self->unit_bytes;
        char *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (start == MAP_FAILED) return NULL;
        /* A huge page would bring resting units back. This fails only where there are none. */
        (void)madvise(start, bytes, MADV_NOHUGEPAGE);
        if (__lsan_register_root_region) __lsan_register_root_region(start, bytes);
        self->fresh = start;
        self->fresh_end = start + bytes;
    }
    self->fresh += self->unit_bytes;
    return self->fresh - self->unit_bytes;
}

static char *take_oldest(nd_quarantine *self) {
    nd_resting_units *part = self->oldest;
    if (!part) return NULL;
    self->resting_count--;
    if (part->first < part->end) return part->units[part->first++];
    if (!(self->oldest = part->next)) self->newest = NULL;
    return (char *)part;
}

void *nd_quarantine_take(nd_quarantine *quarantine) {
    take_lock();
    if (quarantine->unit_bytes == 0) measure(quarantine);
    char *unit = quarantine->resting_count > quarantine->window ? NULL : take_fresh(quarantine);
    if (!unit) unit = take_oldest(quarantine);
    give_lock();
    return unit;
}

static void put_to_rest(nd_quarantine *self, char *unit) {
    self->resting_count++;
    nd_resting_units *part = self->newest;
    if (part && part->end < ND_COUNT(part->units)) {
        part->units[part->end++] = unit;
        return;
    }
    self->newest = (nd_resting_units *)unit;
    *self->newest = (nd_resting_units){0};
    *(part ? &part->next : &self->oldest) = self->newest;
}

static int by_address(const void *a, const void *b) {
    uintptr_t first = (uintptr_t)(*(char *const *)a), second = (uintptr_t)(*(char *const *)b);
    return (first > second) - (first < second);
}

/* Neighbours go back to the system in one call. It refuses if the host has locked its memory. */
static void empty_recent(nd_quarantine *self) {
    char **units = self->recent;
    size_t count = self->recent_count, resident_window = RESIDENT_WINDOW_BYTES / self->unit_bytes;
    qsort((void *)units, count, sizeof *units, by_address);
    for (size_t first = 0, end = 1; end <= count; end++) {
        if (end < count && units[end] == units[end - 1] + self->unit_bytes) continue;
        if (madvise(units[first], (end - first) * self->unit_bytes, MADV_DONTNEED) != 0 &&
            self->window > resident_window)
            self->window = resident_window;
        first = end;
    }
    for (size_t i = 0; i < count; i++) put_to_rest(self, units[i]);
    self->recent_count = 0;
}

void nd_quarantine_give(nd_quarantine *quarantine, void *unit) {
    take_lock();
    if (quarantine->recent_count == ND_COUNT(quarantine->recent)) empty_recent(quarantine);
    quarantine->recent[quarantine->recent_count++] = unit;
    give_lock();
}
