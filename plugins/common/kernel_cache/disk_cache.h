/* A bounded folder of compiled kernels, shared between processes. It is only ever an optimisation:
 * an entry that cannot be read or written is a miss. Thread-safe. */
#ifndef ND_COMMON_DISK_CACHE_H
#define ND_COMMON_DISK_CACHE_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct nd_blob {
    void *data; /* from malloc */
    size_t bytes;
} nd_blob;

typedef struct nd_disk_cache {
    char *folder; /* NULL when the cache is off */
    uint64_t max_bytes;
    pthread_mutex_t lock;
    uint64_t allowance; /* bytes that may be added before the folder is measured again */
} nd_disk_cache;

/* An empty `folder` means the user's cache folder. Touches no file. False when out of memory. */
bool nd_disk_cache_open(nd_disk_cache *cache, const char *folder, uint64_t max_bytes);
void nd_disk_cache_close(nd_disk_cache *cache);

/* On a hit, the caller frees `value->data`. */
bool nd_disk_cache_load(nd_disk_cache *cache, const char *key, nd_blob *value);

/* Makes room by removing the entries that were used longest ago. */
bool nd_disk_cache_store(nd_disk_cache *cache, const char *key, nd_blob value);

#endif
