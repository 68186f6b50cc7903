/* The memory role: where a device's operands live, and copies between any two places. */
#ifndef ND_PLUGIN_MEMORY_H
#define ND_PLUGIN_MEMORY_H

#include <nd/plugin/device.h>

/* The functions of a memory provider. In each, `state` is what the provider's open made. */
typedef struct nd_memory_vtable {
    size_t size;

    /* Devices work on ND_HOST blocks, and arrays get no device replica. */
    bool works_on_host;

    /* Submits a copy to a native stream of `device`. With an ND_PAGEABLE end it returns only when
     * it has finished with that memory, even on failure, and so may block. Thread-safe. */
    nd_status (*copy)(void *state, int device, void *stream, const nd_copy_call *copy);

    /* Optional. Frees the buffers of its own that no copy is using. Thread-safe; does not wait. */
    void (*trim)(void *state);
} nd_memory_vtable;

#endif
