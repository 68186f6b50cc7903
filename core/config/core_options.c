#include "core_options.h"

#include "fail.h"

enum { KIB = 1024, MAX_CONTEXTS = 1024 };

static const nd_option rows[] = {
    {"runtime", "backend", ND_OPTION_LIST, "cuda, cpu",
     "Device modules to try in order. The first that works is used; a single name never falls "
     "back.",
     0, 0, NULL},
    {"runtime", "plugin_path", ND_OPTION_LIST, "",
     "Directories to search for modules, ahead of the core library's own. In a file, a relative "
     "path starts at that file.",
     0, 0, NULL},
    /* The choices are in the order of nd_log_level. */
    {"runtime", "log_level", ND_OPTION_CHOICE, "warning",
     "The least severe messages that reach the log callback.", 0, 0, "error, warning, info, debug"},

    {"cache", "host_max", ND_OPTION_SIZE, "3GiB", "The most freed host memory to keep for reuse.",
     0, 0, NULL},
    {"cache", "device_max", ND_OPTION_SHARE, "100%",
     "The most freed memory to keep on each device; a share is of memory.device_limit.", 0, 0,
     NULL},
    {"cache", "host_max_block", ND_OPTION_SIZE, "1GiB",
     "Host blocks larger than this are never cached.", 0, 0, NULL},
    {"cache", "device_max_block", ND_OPTION_SHARE, "100%",
     "Device blocks larger than this are never cached; a share is of memory.device_limit.", 0, 0,
     NULL},
    {"cache", "preallocate", ND_OPTION_BOOL, "false",
     "After a cache miss, take more blocks of that size from the driver in the background.", 0, 0,
     NULL},
    {"cache", "preallocate_blocks", ND_OPTION_INTEGER, "8", "How many blocks to preallocate.", 0,
     65536, NULL},
    {"cache", "preallocate_max_block", ND_OPTION_SIZE, "16MiB",
     "Blocks larger than this are never preallocated.", 0, 0, NULL},
    {"cache", "device_reserve", ND_OPTION_SHARE, "0",
     "Memory to take from each device at open; a share is of memory.device_limit.", 0, 0, NULL},
    {"cache", "host_reserve", ND_OPTION_SIZE, "0", "Host memory to take at open.", 0, 0, NULL},

    /* The least limit catches a percentage that was typed without its sign. */
    {"memory", "device_limit", ND_OPTION_SHARE, "85%",
     "The most memory to hold on each device, caches included; a share is of the device's total.",
     KIB, 0, NULL},
    {"memory", "host_limit", ND_OPTION_SHARE, "85%",
     "The most host memory to hold, caches included; a share is of the machine's total.", KIB, 0,
     NULL},
    {"memory", "copy_threads", ND_OPTION_INTEGER, "0",
     "Threads that share a large copy of host memory; 0 chooses from the number of cores.", 0, 256,
     NULL},
    {"memory", "staging_size", ND_OPTION_SIZE, "64MiB",
     "Pinned memory that copies to and from pageable memory pass through.", 4 * KIB, 0, NULL},

    {"contexts", "size", ND_OPTION_INTEGER, "4",
     "Contexts that a device's limited pool starts with. A context is a stream with its own "
     "library handles.",
     1, MAX_CONTEXTS, NULL},
    {"contexts", "max", ND_OPTION_INTEGER, "16", "The most contexts that a device's pool grows to.",
     1, MAX_CONTEXTS, NULL},
    {"contexts", "timeout", ND_OPTION_DURATION, "30s",
     "How long a call waits for a context before it fails.", 0, 0, NULL},

    {"kernels", "fuse", ND_OPTION_BOOL, "true",
     "Run chains of element-wise operations as one kernel.", 0, 0, NULL},
    {"kernels", "check_finite", ND_OPTION_BOOL, "false",
     "Check each result for NaN and infinity; a read then names the operation that made the first.",
     0, 0, NULL},
    {"kernels", "cache_dir", ND_OPTION_TEXT, "",
     "Where compiled kernels are kept. Empty means $XDG_CACHE_HOME/ndrt, else ~/.cache/ndrt.", 0, 0,
     NULL},
    {"kernels", "cache_max", ND_OPTION_SIZE, "256MiB",
     "The most disk space for compiled kernels; 0 turns the disk cache off.", 0, 0, NULL},
    {"kernels", "loaded_max", ND_OPTION_INTEGER, "1024",
     "The most compiled kernels to keep loaded. Those of solvers and of recordings always stay.", 1,
     1 << 20, NULL},
    {"kernels", "interpret", ND_OPTION_CHOICE, "auto",
     "When a GPU interprets a chain: auto does so while the chain is being compiled, never waits "
     "for the compiler, and always compiles no chain.",
     0, 0, "auto, never, always"},
    {"kernels", "preload", ND_OPTION_BOOL, "true",
     "Have nd_warm_up load the compiler and the vendor libraries' kernels too.", 0, 0, NULL},

    {"trace", "summary", ND_OPTION_BOOL, "false",
     "At close, print operations, transfers, caches, peak memory and unreleased arrays to stderr.",
     0, 0, NULL},
    {"trace", "file", ND_OPTION_TEXT, "",
     "Write a trace for Perfetto here. If the file exists, a number is added to the name.", 0, 0,
     NULL},
    {"trace", "file_max", ND_OPTION_SIZE, "1GiB", "The trace ends once its file is this large.",
     KIB, 0, NULL},
    {"trace", "nvtx", ND_OPTION_BOOL, "false",
     "Mark operations with NVTX ranges, for a profiler such as Nsight Systems.", 0, 0, NULL},

    /* Here, so that every host which shares a file with libndblas checks them and shows them. */
    {"ndblas", "threshold", ND_OPTION_INTEGER, "-1",
     "libndblas sends a call through ndrt if it is as large as a square problem of this order, so "
     "0 sends all. With -1, measured times decide, and a back end on the CPU gets none.",
     -1, 1000000, NULL},
    {"ndblas", "start_after", ND_OPTION_DURATION, "500ms",
     "With threshold = -1, the device is started once large calls would have cost the CPU this "
     "much.",
     0, 0, NULL},
    {"ndblas", "report", ND_OPTION_BOOL, "false",
     "At exit, print to stderr how many calls of each routine were offloaded and forwarded.", 0, 0,
     NULL},
};

const nd_option_table nd_core_options = {sizeof(nd_option_table), sizeof(nd_option), ND_COUNT(rows),
                                         rows};
