/* The sim module's descriptor. */
#include "allocator/allocators.h"
#include "contexts/pools.h"
#include "machine.h"
#include "memory/handlers.h"
#include "provider.h"
#include "providers.h"

#define OPTION(key, kind, initial, ...)                                                            \
    {                                                                                              \
        .section = "sim", .name = (key), .type = ND_OPTION_##kind, .default_value = (initial),     \
        .help = __VA_ARGS__                                                                        \
    }

static const nd_option rows[] = {
    OPTION("allocator", TEXT, "caching", "The allocator: direct, caching-zero or caching."),
    OPTION("memory", TEXT, "mirrored", "The memory handler: mirrored or zero-copy."),
    OPTION("contexts", TEXT, "limited", "The context pool: limited or per-thread."),
    OPTION("kernels", TEXT, "queued", "The provider of element-wise kernels and reductions."),
    OPTION("blas", LIST, "cblas", "BLAS providers; a call goes to the first that takes it."),
    OPTION("lapack", LIST, "lapacke", "LAPACK providers; a call goes to the first that takes it."),
    OPTION("threads", INTEGER, "1", "Threads that run one piece of work; 0 uses every core.",
           .max = 1024),
    OPTION("blas_library", TEXT, "", "The BLAS library to open; empty for the default."),
    OPTION("lapack_library", TEXT, "", "The LAPACK library to open; empty for the default."),
    OPTION("device_count", INTEGER, "2", "How many devices are present.",
           .max = ND_SIM_MAX_DEVICES),
    OPTION("devices", LIST, "all", "The devices that may be used: all, or their numbers."),
    OPTION("local_rank", TEXT, "none", ND_LOCAL_RANK_HELP),
    OPTION("device_memory", SIZE, "4GiB", "The memory of each device.", .min = 4096,
           .max = INT64_C(1) << 40),
    OPTION("page_size", SIZE, "2MiB",
           "The unit in which device memory is mapped; 0 for no mapping.", .max = 1 << 30),
    OPTION("schedule", CHOICE, "late", "When queued work runs.", .choices = "late, random, eager"),
    OPTION("seed", INTEGER, "1", "Seeds the random schedule, and which queries make progress."),
    OPTION("lane_order", CHOICE, "mixed",
           "In which order an emulated kernel's lanes and warps run.",
           .choices = "mixed, forward, reverse, random"),
    OPTION("compiler", TEXT, "c++", "The C++ compiler that builds emulated kernels."),
    OPTION("drop_waits", BOOL, "false", "Ignore waits between streams, to see the checker fire."),
    OPTION("fail_allocation", INTEGER, "0", "Fail this allocation or mapping, counting from 1."),
    OPTION("fail_copy", INTEGER, "0", "Fail this copy, counting from 1."),
    OPTION("fail_launch", INTEGER, "0", "Fail this kernel, BLAS or LAPACK call, counting from 1."),
    OPTION("fail_event", INTEGER, "0",
           "Fail this call that makes a stream or makes, records or follows an event."),
    OPTION("lose_device", INTEGER, "0",
           "Lose the devices at this copy or launch, counting from 1."),
};

static const nd_option_table options = {sizeof options, sizeof rows[0], ND_COUNT(rows), rows};

static const nd_provider *const providers[] = {
    &nd_sim_device,        &nd_direct_allocator, &nd_caching_zero_allocator,
    &nd_caching_allocator, &nd_mirrored_memory,  &nd_zero_copy_memory,
    &nd_limited_pool,      &nd_per_thread_pool,  &nd_sim_kernels,
    &nd_sim_blas,          &nd_sim_lapack,
};

const nd_module *nd_module_describe(void) {
    static const nd_module module = {
        .size = sizeof module,
        .abi = ND_PLUGIN_ABI,
        .name = "sim",
        .summary = "simulated GPUs that judge ordering and inject faults, for tests",
        .options = &options,
        .providers = providers,
        .provider_count = ND_COUNT(providers),
    };
    return &module;
}
