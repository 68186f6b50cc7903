/* A runtime's one cache of compiled kernels. The device provider owns it, the kernels provider uses
 * it directly, and other modules reach it through kernel_load. Thread-safe, but for open and close.
 */
#ifndef ND_CUDA_KERNEL_CACHE_H
#define ND_CUDA_KERNEL_CACHE_H

#include "compiler.h"
#include "driver.h"

#include <nd/plugin/kernels.h>

typedef struct nd_kernel_cache nd_kernel_cache;

typedef struct nd_kernel_key {
    int device;
    const void *data;
    size_t bytes;
} nd_kernel_key;

typedef struct nd_kernel {
    atomic_bool ready; /* once set, the functions do not change */
    CUfunction main, second;
    atomic_bool failed;                /* in the background; ND_BUILD_NOW gives the reason */
    _Atomic uint64_t interpreted_work; /* for the kernels provider to count in */

    /* The rest is the cache's own. */
    nd_kernel_cache *cache;
    struct nd_kernel *next;
    uint64_t hash, last_use;
    atomic_llong holders;
    _Atomic nd_kernel_origin origin; /* until a caller of kernel_load has been told */
    pthread_mutex_t build_lock;      /* over the members from here to `key` */
    bool searched, queued;
    nd_compilation compilation;
    nd_blob image;
    CUmodule module;
    char *entry;
    const char *second_entry;
    size_t shared_bytes;
    nd_kernel_key key;
} nd_kernel;

/* How far a caller will go for a kernel that is neither prebuilt nor on disk. */
typedef enum nd_build_mode {
    ND_BUILD_NEVER,
    ND_BUILD_IN_BACKGROUND,
    ND_BUILD_NOW,
} nd_build_mode;

/* The device's table is given because the services of a device provider have none. */
nd_status nd_kernel_cache_open(const nd_services *services, const nd_device_vtable *device,
                               void *device_state, nd_kernel_cache **cache);

/* No work may be in flight. Takes NULL too. */
void nd_kernel_cache_close(nd_kernel_cache *cache);

/* These two give a kernel that stays until it is released. Find gives NULL on a miss, and add may
 * give one that another thread added first. `second_entry` is a static name, or NULL. */
nd_kernel *nd_kernel_cache_find(nd_kernel_cache *cache, nd_kernel_key key);
nd_status nd_kernel_cache_add(nd_kernel_cache *cache, nd_kernel_key key,
                              const nd_kernel_source *source, const char *second_entry,
                              nd_kernel **kernel);
void nd_kernel_release(nd_kernel *kernel);

/* A call that is made again need not be arranged again. The cache keeps the notes of recent plans,
 * until it next drops a kernel, each under words that say all that the plan depends on. */
enum { ND_MOST_SIGNATURE_WORDS = 16 };
typedef struct nd_plan_signature {
    size_t count; /* the first and the last word choose its place */
    uint64_t words[ND_MOST_SIGNATURE_WORDS];
} nd_plan_signature;

/* The caller holds the plan's kernel. */
void nd_kernel_cache_remember(nd_kernel *kernel, const nd_plan_signature *signature,
                              const nd_kernel_plan *plan);

/* Fills in the notes and holds their kernel, or returns false. */
bool nd_kernel_cache_recall(nd_kernel_cache *cache, const nd_plan_signature *signature,
                            nd_kernel_plan *plan);

/* Only with ND_BUILD_NOW does success mean that the kernel is ready, and only then is there a wait
 * for the compiler. A failure leaves the kernel for the next caller to try again. */
nd_status nd_kernel_build(nd_kernel *kernel, nd_build_mode mode);

/* Over its limit, the cache drops the kernels that nobody holds and were used longest ago. It calls
 * the plan's wait_for_work before it unloads them. */
nd_status nd_kernel_cache_trim(nd_kernel_cache *cache, nd_kernel_plan *plan);

/* As kernel_load in nd_device_vtable. */
nd_status nd_kernel_cache_load(nd_kernel_cache *cache, int device, const nd_kernel_source *source,
                               void **function);

void nd_kernel_cache_counters(nd_kernel_cache *cache, nd_property_visitor visit, void *user);

#endif
