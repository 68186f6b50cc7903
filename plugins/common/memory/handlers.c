#include "memory/handlers.h"

#include "memory/staging.h"

static const nd_memory_vtable on_device = {sizeof on_device, false, nd_staging_copy,
                                           nd_staging_trim};
static const nd_memory_vtable on_host = {sizeof on_host, true, nd_staging_copy, nd_staging_trim};

#define HANDLER(handler_name, table, text)                                                         \
    {                                                                                              \
        .size = sizeof(nd_provider), .role = ND_ROLE_MEMORY, .name = (handler_name),               \
        .summary = (text), .vtable = &(table), .open = nd_staging_open, .close = nd_staging_close, \
        .counters = nd_staging_counters                                                            \
    }

const nd_provider nd_mirrored_memory =
    HANDLER("mirrored", on_device, "arrays have a device replica and a pinned host replica");
const nd_provider nd_zero_copy_memory =
    HANDLER("zero-copy", on_host, "the device works on pinned host memory");
const nd_provider nd_host_memory = HANDLER("host", on_host, "arrays live in host memory");
