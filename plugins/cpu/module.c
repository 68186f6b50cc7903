/* The cpu module's descriptor. */
#include "allocator/allocators.h"
#include "contexts/pools.h"
#include "cpu_device.h"
#include "cpu_fastsolve.h"
#include "cpu_kernels.h"
#include "cpu_primitives.h"
#include "cpu_routines.h"
#include "memory/handlers.h"
#include "provider.h"

static const nd_option rows[] = {
    {"cpu", "allocator", ND_OPTION_TEXT, "caching", .help = "The allocator: direct or caching."},
    {"cpu", "memory", ND_OPTION_TEXT, "host", .help = "The memory handler."},
    {"cpu", "contexts", ND_OPTION_TEXT, "limited",
     .help = "The context pool: limited or per-thread."},
    {"cpu", "kernels", ND_OPTION_TEXT, "tiled",
     .help = "The provider of element-wise kernels and reductions."},
    {"cpu", "blas", ND_OPTION_LIST, "simd-products, cblas",
     .help = "BLAS providers; a call goes to the first that takes it."},
    {"cpu", "lapack", ND_OPTION_LIST, "simd-solvers, lapacke",
     .help = "LAPACK providers; a call goes to the first that takes it."},
    {"cpu", "primitives", ND_OPTION_LIST, "threaded",
     .help =
         "Providers of sorting, selection, FFTs and the like; the first to take a call runs it."},
    {"cpu", "threads", ND_OPTION_INTEGER, "0",
     .help = "Threads for one kernel, BLAS or LAPACK call; 0 uses every core that the affinity "
             "mask, the CPU quota, OMP_NUM_THREADS and the BLAS library allow.",
     .max = 1024},
    {"cpu", "instruction_set", ND_OPTION_CHOICE, "avx512", .choices = "baseline, avx2, avx512",
     .help = "The widest instructions that simd-products and simd-solvers may use, if the "
             "processor has them."},
    {"cpu", "blas_library", ND_OPTION_TEXT, "",
     .help = "The BLAS library to open; empty for the default."},
    {"cpu", "lapack_library", ND_OPTION_TEXT, "",
     .help = "The LAPACK library to open; empty for the default."},
};

static const nd_option_table options = {sizeof options, sizeof rows[0], ND_COUNT(rows), rows};

static const nd_provider *const providers[] = {
    &nd_cpu_device,     &nd_direct_allocator,       &nd_caching_allocator,
    &nd_host_memory,    &nd_limited_pool,           &nd_per_thread_pool,
    &nd_cpu_kernels,    &nd_cblas_provider,         &nd_lapacke_provider,
    &nd_cpu_primitives, &nd_cpu_fastsolve_products, &nd_cpu_fastsolve_solvers,
};

static const nd_module module = {
    .size = sizeof module,
    .abi = ND_PLUGIN_ABI,
    .name = "cpu",
    .summary = "the host's processors, with its BLAS and LAPACK",
    .options = &options,
    .providers = providers,
    .provider_count = ND_COUNT(providers),
};

const nd_module *nd_module_describe(void) { return &module; }
