/* Compiles a CUDA C++ kernel with the host's compiler, or finds it in the disk cache, and loads it.
 * Each load has static shared memory of its own. Thread-safe. */
#ifndef ND_SIM_HOST_COMPILER_H
#define ND_SIM_HOST_COMPILER_H

#include "disk_cache.h"
#include "lane_calls.h"

#include <nd/plugin/device.h>
#include <stdatomic.h>

typedef struct nd_host_compiler {
    const nd_services *services;
    char *program;
    nd_disk_cache disk;
    atomic_llong compiled, loaded_from_disk;
} nd_host_compiler;

typedef struct nd_loaded_kernel {
    void *library; /* for dlclose */
    const nd_emulated_kernel *entry_points;
} nd_loaded_kernel;

nd_status nd_host_compiler_open(nd_host_compiler *compiler, const nd_services *services);
void nd_host_compiler_close(nd_host_compiler *compiler);

/* Text that differs whenever the compiled kernel would. The caller frees it; NULL without memory.
 */
char *nd_host_compiler_key(const nd_host_compiler *compiler, const nd_kernel_source *source);

nd_status nd_host_compiler_load(nd_host_compiler *compiler, const char *key,
                                const nd_kernel_source *source, nd_loaded_kernel *kernel);

#endif
