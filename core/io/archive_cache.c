#include "archive_cache.h"

#include "npz.h"

#include <math.h>
#include <pthread.h>
#include <time.h>

/* The directory used last is kept whatever its size. */
enum { MAX_KEPT = 64, MAX_KEPT_ENTRIES = 1 << 18 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static nd_archive_loan kept[MAX_KEPT]; /* the oldest first */
static size_t kept_count, kept_entries;

static void take_lock(void) { pthread_mutex_lock(&lock); }

static void give_lock(void) { pthread_mutex_unlock(&lock); }

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(take_lock, give_lock, give_lock);
}

static nd_archive *take_out(size_t place) {
    nd_archive *archive = kept[place].archive;
    kept_entries -= archive->count;
    memmove(&kept[place], &kept[place + 1], (--kept_count - place) * sizeof *kept);
    return archive;
}

static bool is_same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static nd_archive *take_current(const struct stat *file) {
    nd_archive *found = NULL;
    take_lock();
    for (size_t i = kept_count; i-- > 0 && !found;) {
        const struct stat *old = &kept[i].file;
        if (old->st_dev != file->st_dev || old->st_ino != file->st_ino) continue;
        if (old->st_size == file->st_size && is_same_time(old->st_mtim, file->st_mtim) &&
            is_same_time(old->st_ctim, file->st_ctim))
            found = take_out(i);
        else
            nd_archive_free(take_out(i));
    }
    give_lock();
    return found;
}

/* File times move in steps, so a file that changed a moment ago can change again unseen. */
static bool has_settled(struct timespec changed, struct timespec now) {
    double age =
        difftime(now.tv_sec, changed.tv_sec) + 1e-9 * (double)(now.tv_nsec - changed.tv_nsec);
    return fabs(age) > (changed.tv_nsec == 0 ? 2.1 : 0.03);
}

nd_status nd_archive_borrow(int descriptor, const char *path, nd_archive_loan *loan) {
    struct timespec now;
    if (clock_gettime(CLOCK_REALTIME, &now) != 0 || fstat(descriptor, &loan->file) != 0)
        return nd_fail_errno(path, "read");
    loan->archive = take_current(&loan->file);
    loan->may_keep = loan->archive || has_settled(loan->file.st_ctim, now);
    if (!loan->archive)
        return nd_archive_open(descriptor, (uint64_t)loan->file.st_size, NULL, path,
                               &loan->archive);
    loan->archive->descriptor = descriptor;
    return ND_OK;
}

void nd_archive_give_back(const nd_archive_loan *loan) {
    if (!loan->may_keep) {
        nd_archive_free(loan->archive);
        return;
    }
    loan->archive->descriptor = -1;
    take_lock();
    while (kept_count == MAX_KEPT || (kept_count > 0 && kept_entries > MAX_KEPT_ENTRIES))
        nd_archive_free(take_out(0));
    kept[kept_count++] = *loan;
    kept_entries += loan->archive->count;
    give_lock();
}

void nd_npz_forget(void) {
    take_lock();
    while (kept_count > 0) nd_archive_free(take_out(kept_count - 1));
    give_lock();
}
