/* An entry is the value, the whole key, and a checksum of both. It appears by a rename. */
#include "disk_cache.h"

#include "hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only files with this in their name are ever removed. */
#define ENTRY_MARK ".ndkernel"

/* Measuring is slow, so it happens once in this share of the limit, and frees as much. */
enum { SLACK_DIVISOR = 16, LARGEST_ENTRY = 256 << 20 };

bool nd_disk_cache_open(nd_disk_cache *cache, const char *folder, uint64_t max_bytes) {
    *cache = (nd_disk_cache){.max_bytes = max_bytes, .lock = PTHREAD_MUTEX_INITIALIZER};
    const char *below = "";
    if (!*folder) {
        folder = secure_getenv("XDG_CACHE_HOME");
        below = "/ndrt";
    }
    if (!folder || !*folder) {
        folder = secure_getenv("HOME");
        below = "/.cache/ndrt";
    }
    if (max_bytes == 0 || !folder || !*folder) return true;
    if (asprintf(&cache->folder, "%s%s", folder, below) >= 0) return true;
    cache->folder = NULL;
    return false;
}

void nd_disk_cache_close(nd_disk_cache *cache) {
    pthread_mutex_destroy(&cache->lock);
    free(cache->folder);
}

static bool entry_path(const nd_disk_cache *cache, const char *key, const char *suffix,
                       char path[PATH_MAX]) {
    int length = snprintf(path, PATH_MAX, "%s/%016" PRIx64 ENTRY_MARK "%s", cache->folder,
                          nd_hash(0, key, strlen(key)), suffix);
    return length > 0 && length < PATH_MAX;
}

static uint64_t checksum(const char *key, nd_blob value) {
    return nd_hash(nd_hash(0, value.data, value.bytes), key, strlen(key));
}

static bool read_entry(int file, const char *key, nd_blob *value) {
    struct stat facts;
    uint64_t sum = 0;
    size_t key_bytes = strlen(key);
    if (fstat(file, &facts) != 0 || facts.st_size > LARGEST_ENTRY ||
        (size_t)facts.st_size <= key_bytes + sizeof sum)
        return false;
    char *data = malloc((size_t)facts.st_size);
    *value = (nd_blob){data, (size_t)facts.st_size - key_bytes - sizeof sum};
    if (data && read(file, data, (size_t)facts.st_size) == facts.st_size) {
        memcpy(&sum, data + value->bytes + key_bytes, sizeof sum);
        if (memcmp(data + value->bytes, key, key_bytes) == 0 && sum == checksum(key, *value))
            return true;
    }
    free(data);
    return false;
}

bool nd_disk_cache_load(nd_disk_cache *cache, const char *key, nd_blob *value) {
    char path[PATH_MAX];
    if (!cache->folder || !entry_path(cache, key, "", path)) return false;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) return false;
    bool hit = read_entry(file, key, value);
    if (hit) (void)futimens(file, NULL); /* in a read-only folder nothing is evicted either */
    close(file);
    return hit;
}

typedef struct entry_age {
    char name[NAME_MAX + 1];
    struct timespec used;
    uint64_t bytes;
} entry_age;

static int newest_first(const void *left, const void *right) {
    const struct timespec *a = &((const entry_age *)left)->used,
                          *b = &((const entry_age *)right)->used;
    if (a->tv_sec != b->tv_sec) return a->tv_sec < b->tv_sec ? 1 : -1;
    return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static size_t list_entries(DIR *folder, entry_age **entries) {
    size_t count = 0, capacity = 0;
    for (const struct dirent *item; (item = readdir(folder));) {
        struct stat facts;
        if (!strstr(item->d_name, ENTRY_MARK) ||
            fstatat(dirfd(folder), item->d_name, &facts, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (count == capacity) {
            capacity = 2 * capacity + 64;
            entry_age *grown = reallocarray(*entries, capacity, sizeof *grown);
            if (!grown) break;
            *entries = grown;
        }
        entry_age *entry = &(*entries)[count++];
        *entry = (entry_age){.used = facts.st_mtim, .bytes = (uint64_t)facts.st_size};
        memcpy(entry->name, item->d_name, strnlen(item->d_name, NAME_MAX));
    }
    return count;
}

/* What a crashed writer left behind ages and goes like any entry. */
static void shrink_to(const char *path, uint64_t bytes) {
    DIR *folder = opendir(path);
    if (!folder) return;
    entry_age *entries = NULL;
    size_t count = list_entries(folder, &entries);
    if (count > 0) qsort(entries, count, sizeof *entries, newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        total += entries[i].bytes;
        if (total > bytes) (void)unlinkat(dirfd(folder), entries[i].name, 0);
    }
    free(entries);
    closedir(folder);
}

static void make_room(nd_disk_cache *cache, uint64_t bytes) {
    if (cache->allowance < bytes) {
        uint64_t slack = cache->max_bytes / SLACK_DIVISOR;
        cache->allowance = slack > bytes ? slack : bytes;
        shrink_to(cache->folder, cache->max_bytes - cache->allowance);
    }
    cache->allowance -= bytes;
}

/* A failure shows when the entry is made. */
static void make_folders(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool write_all(int file, const void *data, size_t bytes) {
    return write(file, data, bytes) == (ssize_t)bytes;
}

static bool write_entry(const nd_disk_cache *cache, const char *key, nd_blob value) {
    char path[PATH_MAX], draft[PATH_MAX];
    if (!entry_path(cache, key, "", path) || !entry_path(cache, key, ".XXXXXX", draft))
        return false;
    make_folders(path);
    int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0) return false;
    uint64_t sum = checksum(key, value);
    bool written = write_all(file, value.data, value.bytes) && write_all(file, key, strlen(key)) &&
                   write_all(file, &sum, sizeof sum);
    if (close(file) == 0 && written && rename(draft, path) == 0) return true;
    (void)unlink(draft);
    return false;
}

bool nd_disk_cache_store(nd_disk_cache *cache, const char *key, nd_blob value) {
    uint64_t bytes = value.bytes + strlen(key) + sizeof(uint64_t);
    if (!cache->folder || bytes > cache->max_bytes || bytes > LARGEST_ENTRY) return true;
    pthread_mutex_lock(&cache->lock);
    make_room(cache, bytes);
    bool stored = write_entry(cache, key, value);
    pthread_mutex_unlock(&cache->lock);
    return stored;
}
