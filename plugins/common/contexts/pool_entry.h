/* A context's place in a pool. */
#ifndef ND_COMMON_POOL_ENTRY_H
#define ND_COMMON_POOL_ENTRY_H

#include <nd/plugin/module.h>
#include <stdalign.h>
#include <stdatomic.h>

/* It fills a cache line, so that threads on different contexts write no line in common. */
typedef struct nd_pool_entry {
    alignas(64) atomic_bool taken;
} nd_pool_entry;

static inline bool nd_pool_entry_take(nd_pool_entry *entry) {
    return !atomic_load(&entry->taken) && !atomic_exchange(&entry->taken, true);
}

static inline void nd_pool_entry_release(nd_pool_entry *entry) {
    atomic_store(&entry->taken, false);
}

static inline nd_status nd_pool_abandoned(const nd_services *services) {
    return services->fail(ND_ERROR_DEVICE_LOST, "no context can be leased: the device is lost");
}

#endif
