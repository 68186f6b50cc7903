/* The cuda module's descriptor. */
#include "allocator/allocators.h"
#include "contexts/pools.h"
#include "cuda_primitives.h"
#include "cuda_routines.h"
#include "device_list.h"
#include "memory/handlers.h"
#include "provider.h"
#include "providers.h"

/* clang-format off */
static const nd_option rows[] = {
    {"cuda", "devices", ND_OPTION_LIST, "all",
     .help = "The GPUs that may be used: all, or their CUDA numbers."},
    {"cuda", "local_rank", ND_OPTION_TEXT, "none",
     .help = ND_LOCAL_RANK_HELP},
    {"cuda", "allocator", ND_OPTION_TEXT, "caching",
     .help = "The allocator: direct, caching-zero or caching."},
    {"cuda", "memory", ND_OPTION_TEXT, "mirrored",
     .help = "The memory handler: mirrored or zero-copy."},
    {"cuda", "contexts", ND_OPTION_TEXT, "limited",
     .help = "The context pool: limited or per-thread."},
    {"cuda", "kernels", ND_OPTION_TEXT, "nvrtc",
     .help = "The provider of element-wise kernels and reductions."},
    {"cuda", "blas", ND_OPTION_LIST, "fastsolve, fastsolve:split, cublas",
     .help = "BLAS providers; a call goes to the first that takes it."},
    {"cuda", "lapack", ND_OPTION_LIST, "fastsolve, cusolver",
     .help = "LAPACK providers; a call goes to the first that takes it."},
    {"cuda", "primitives", ND_OPTION_LIST, "cub, cufft",
     .help = "Providers of sorting, selection, FFTs and the like; the rest runs on the host."},
    {"cuda", "tf32", ND_OPTION_BOOL, "false",
     .help = "Let f32 and c64 matrix products round their inputs to TF32, for speed."},
};

static const nd_provider *const providers[] = {
    &nd_cuda_device,
    &nd_direct_allocator, &nd_caching_zero_allocator, &nd_caching_allocator,
    &nd_mirrored_memory, &nd_zero_copy_memory,
    &nd_limited_pool, &nd_per_thread_pool,
    &nd_cuda_kernels,
    &nd_cublas_provider,
    &nd_cusolver_provider,
    &nd_cuda_primitives, &nd_cufft_provider,
};
/* clang-format on */

static const nd_option_table options = {sizeof options, sizeof rows[0], ND_COUNT(rows), rows};

static const nd_module module = {sizeof module, ND_PLUGIN_ABI,      "cuda", "NVIDIA GPUs", &options,
                                 providers,     ND_COUNT(providers)};

const nd_module *nd_module_describe(void) { return &module; }
