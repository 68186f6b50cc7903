/* The device role: the narrow seam to a driver. Allocators, memory handlers and context pools are
 * written over this table alone.
 *
 * Every slot is thread-safe and leaves the calling thread's current device as it was. Devices are
 * numbered from 0 among those that the configuration allows. A failure after which nothing more can
 * run is ND_ERROR_DEVICE_LOST, and from then on no slot blocks. */
#ifndef ND_PLUGIN_DEVICE_H
#define ND_PLUGIN_DEVICE_H

#include <nd/plugin/module.h>

/* Stands for memory that the allocator did not give, wherever a device index or ND_HOST is
 * expected. */
enum { ND_PAGEABLE = -2 };

/* Blocks and driver allocations are aligned to this many bytes. */
enum { ND_BLOCK_ALIGNMENT = 256 };

/* What a device, or host memory, offers. */
typedef struct nd_device_info {
    size_t size;
    int ordinal;          /* the driver's own number for the device; -1 for ND_HOST */
    uint64_t total_bytes; /* the size of its memory */
    size_t page_bytes;    /* the unit of the page slots; 0 where this memory cannot be mapped */

    /* Revision 2; 0 where they do not apply. */
    size_t block_shared_bytes; /* the most shared memory that a block of a kernel can have */
    int f64_slowdown;          /* how many times slower f64 arithmetic is than f32 */
    int multiprocessors;       /* how many it has */
    int architecture;          /* its compute capability: 90 for sm_90 */
    int cluster_blocks;        /* the most blocks in a cluster */
} nd_device_info;

/* A copy of `rows` runs of `row_bytes` bytes, which lie a pitch apart. The two ends do not
 * overlap. */
typedef struct nd_copy_call {
    size_t size;
    void *target;                      /* where the first row goes */
    const void *source;                /* where the first row is */
    int target_device, source_device;  /* a device, ND_HOST or ND_PAGEABLE */
    size_t row_bytes, rows;            /* the length of a row, and how many there are */
    size_t target_pitch, source_pitch; /* in bytes; unused when `rows` is 1 */
} nd_copy_call;

/* A file that kernel source may include by its bare name. A list ends with a NULL name. */
typedef struct nd_source_file {
    const char *name;          /* as an #include gives it */
    const unsigned char *data; /* its contents, followed by a zero */
    size_t bytes;              /* the length of the contents */
} nd_source_file;

/* What a call of kernel_load did to get its kernel. */
typedef enum nd_kernel_origin {
    ND_ORIGIN_NONE = 0,     /* an earlier call had loaded it */
    ND_ORIGIN_PREBUILT = 1, /* it came with the module's build */
    ND_ORIGIN_DISK = 2,     /* it was in the cache on disk */
    ND_ORIGIN_COMPILER = 3  /* it was compiled now */
} nd_kernel_origin;

/* A kernel in the language of the device's family: CUDA C++ for "cuda". */
typedef struct nd_kernel_source {
    size_t size;
    const char *text;              /* its source code */
    const char *entry;             /* the name of its extern "C" function */
    const nd_source_file *headers; /* what it may include; static and never changed, or NULL */
    size_t shared_bytes;           /* the most dynamic shared memory that a launch asks for */

    /* Static images that the module's build compiled, each named by all that it was made from, or
     * NULL. One is used only if that name matches. */
    const nd_source_file *prebuilt;

    nd_kernel_origin *origin; /* NULL, or ND_ORIGIN_NONE for kernel_load to change */
} nd_kernel_source;

/* A pointer in a kernel's first argument, and the elements that the kernel reaches through it. */
typedef struct nd_launch_pointer {
    size_t offset, element_bytes;   /* its place in the argument, and an element's size */
    bool writes;                    /* the kernel writes through it */
    int64_t extents[3], strides[3]; /* the elements that it reaches */
} nd_launch_pointer;

/* The blocks of a launch that are sure to run at the same time, and so may wait for each other. */
typedef enum nd_team {
    ND_TEAM_BLOCK = 0,   /* each block by itself */
    ND_TEAM_CLUSTER = 1, /* those that differ only in z, which can write to each other's memory */
    ND_TEAM_GRID = 2     /* all; the launch is declined if the device cannot hold them */
} nd_team;

/* A launch of a kernel of the driver's own. */
typedef struct nd_launch_call {
    size_t size;
    void *function;                           /* for the family "cuda", a CUfunction */
    unsigned grid[3], block[3], shared_bytes; /* the launch's sizes, and dynamic shared memory */
    void **arguments;                         /* a pointer to each of the kernel's arguments */

    /* For a device that emulates kernels, which takes only those with one argument. */
    const nd_launch_pointer *pointers;
    int pointer_count;

    nd_team team;      /* which blocks must run at the same time */
    bool starts_early; /* the kernel itself waits for the one before, so it may be placed sooner */
} nd_launch_call;

/* The functions of a device provider. In each, `state` is what the provider's open made. */
typedef struct nd_device_vtable {
    size_t size;

    /* Work is done when the call that submits it returns, so the stream and event slots may be
     * NULL. */
    bool synchronous;

    /* Returns the number of devices. */
    int (*count)(void *state);

    /* Fills `info` for a device, or for ND_HOST. */
    nd_status (*describe)(void *state, int device, nd_device_info *info);

    /* Optional. The core brackets all work on a context with these, so that vendor calls
     * find `device` current. */
    nd_status (*enter)(void *state, int device, void **previous);
    void (*leave)(void *state, void *previous);

    /* These make a stream, end it, and ask whether it is idle. Streams run their work in order, and
     * never wait for one another unless told to. */
    nd_status (*stream_create)(void *state, int device, void **stream);
    void (*stream_destroy)(void *state, void *stream);
    nd_status (*stream_query)(void *state, void *stream, bool *idle);
    /* Later work on `stream` follows what the event, of any device, marks at this moment. */
    nd_status (*stream_wait)(void *state, void *stream, void *event);

    /* These make and end an event, record it on a stream, and ask or wait until its work is done.
     * An event marks the work submitted to a stream of its device so far, and may be reused. */
    nd_status (*event_create)(void *state, int device, void **event);
    void (*event_destroy)(void *state, void *event);
    nd_status (*event_record)(void *state, void *event, void *stream);
    nd_status (*event_query)(void *state, void *event, bool *done);
    nd_status (*event_wait)(void *state, void *event); /* blocks */

    /* These take and give back device memory, or with ND_HOST memory that every device can reach at
     * the same address. These may be slow and may block. Memory is freed only when no work on it is
     * in flight. */
    nd_status (*allocate)(void *state, int device, size_t bytes, void **data);
    void (*free)(void *state, int device, void *data, size_t bytes);

    /* Optional. Address ranges that are backed on demand; sizes and offsets are whole pages. Any
     * mapped pages may be unmapped, however they were mapped. A failed map maps nothing. */
    nd_status (*range_reserve)(void *state, int device, size_t bytes, void **range);
    void (*range_release)(void *state, int device, void *range, size_t bytes); /* none mapped */
    nd_status (*pages_map)(void *state, int device, void *first, size_t bytes);
    void (*pages_unmap)(void *state, int device, void *first, size_t bytes);

    /* Submits a copy. Only a synchronous device is ever given an ND_PAGEABLE end. */
    nd_status (*copy)(void *state, void *stream, const nd_copy_call *copy);

    /* Optional, all four or none. Between begin and end, on one thread with the stream's device
     * current, work given to the stream
     * is kept and not run. With NULL for `graph`, end throws it away and sets no error. A graph may
     * be launched on any stream of its device, and is destroyed only when idle. */
    nd_status (*capture_begin)(void *state, void *stream);
    nd_status (*capture_end)(void *state, void *stream, void **graph);
    nd_status (*graph_launch)(void *state, void *graph, void *stream);
    void (*graph_destroy)(void *state, void *graph);

    /* Optional, both or neither; a synchronous device needs none. A timer is an event that also
     * notes when its stream reached it. Elapsed takes two that are done, of any streams of
     * `device`; the result is negative if `to` came first. */
    nd_status (*timer_create)(void *state, int device, void **event);
    nd_status (*timer_elapsed)(void *state, int device, void *from, void *to, int64_t *nanoseconds);

    /* This slot and the rest came with revision 2. Optional. Submits a kernel, and needs the
     * stream's device current. */
    nd_status (*launch)(void *state, void *stream, const nd_launch_call *launch);

    /* Optional, and only with launch and the graph slots. It is like capture_begin, and capture_end
     * ends it, but it keeps only what this thread gives to launch, so it cannot disturb other
     * threads. A device that has it may return ND_DECLINED from capture_begin. */
    nd_status (*build_begin)(void *state, void *stream);

    /* Optional, and only with launch. Gives a function for launch that is valid until close. It
     * comes from the runtime's one kernel cache, and may have to be compiled, so hold no context.
     * Finding it again hashes the text: keep the function. */
    nd_status (*kernel_load)(void *state, int device, const nd_kernel_source *source,
                             void **function);

    /* Optional. Makes a stream that is given only to capture_begin and build_begin, and never runs
     * work. stream_destroy ends it. */
    nd_status (*capture_stream_create)(void *state, int device, void **stream);

    /* Optional. Whether other code is capturing a stream of `device`, or one that work on it would
     * wait for. Asking does not disturb that capture. */
    nd_status (*stream_is_captured)(void *state, int device, void *stream, bool *captured);
} nd_device_vtable;

#endif
