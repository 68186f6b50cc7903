/* Arrays over memory that your program owns, made without a copy.
 *
 * The memory never moves and counts against no limit. ndrt touches no byte between the elements,
 * and submits work on them at once, without queueing it. An operation that runs where it cannot
 * reach the memory copies the elements in, and back if it writes them. A late failure that reaches
 * the memory is returned by the next nd_sync. */
#ifndef ND_WRAP_H
#define ND_WRAP_H

#include <nd/array.h>

/* Where wrapped memory lies. */
typedef enum nd_memory_kind {
    ND_MEMORY_HOST = 0,   /* any that the CPU can address; always handed off as BLOCKING */
    ND_MEMORY_PINNED = 1, /* host memory that the devices can address too */
    ND_MEMORY_DEVICE = 2  /* memory of a device, such as cudaMalloc gives */
} nd_memory_kind;

/* How ndrt's work on shared memory is ordered with the other party's. A stream is a cudaStream_t of
 * the array's device, where NULL is the default stream. The cpu back end is always BLOCKING. */
typedef enum nd_handoff {
    /* Each call has finished with the memory on return, and expects the same of the other party. */
    ND_HANDOFF_BLOCKING = 0,
    /* Each call acts as if its work were on the stream, which must last as long as the sharing. */
    ND_HANDOFF_STREAM = 1,
    /* The receiver's work follows what the giver has submitted so far. Nothing later is ordered,
     * and the stream is not kept. */
    ND_HANDOFF_STREAM_ONCE = 2,
    /* ndrt orders nothing: the two parties see to that themselves. */
    ND_HANDOFF_NONE = 3
} nd_handoff;

/* How nd_wrap_ex treats the memory. Zero the struct, set `size`, and then fill in what you need. */
typedef struct nd_wrap_options {
    size_t size;
    const int64_t *strides; /* in elements, of any sign; NULL for C order */
    nd_memory_kind memory;  /* where the memory lies */
    int device;             /* where operations on the array run, and where device memory is */
    nd_handoff handoff;     /* how ndrt's work is ordered with yours */
    bool read_only;         /* refuse writes; implied by strides that may reach one element twice */
    void *stream;           /* the stream that `handoff` speaks of */

    /* Optional. Runs exactly once, with no lock held, when the last handle, view, recording and
     * export are gone and all work on the memory is done. That is inside the last release if no
     * work is in flight, else in a later wrap, nd_sync or nd_close, on whichever thread. */
    void (*release)(void *user);
    void *user; /* passed to `release` */
} nd_wrap_options;

/* Returns an array over host memory in C order, which must outlive the array and its views.
 * Operations on it block until they have finished with it, so the host may read and change it
 * between any two calls. `data` is aligned as the C type of the elements is. Thread-safe; does not
 * block. */
ND_API nd_array *nd_wrap(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                         void *data);

/* Returns an array over host, pinned or device memory with any strides, as `options` describes it.
 * `data` is the element at index zero; pinned and device memory is aligned to a whole element. If
 * the call fails, `release` is not called and the memory is still the caller's. Thread-safe; may
 * wait for a context, but not for the stream. */
ND_API nd_array *nd_wrap_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                            void *data, const nd_wrap_options *options);

/* Sets `captured` to whether a stream of the device is being captured into a graph. An export that
 * is shared on that stream must not be deleted until the capture has ended. Thread-safe; does not
 * block. */
ND_API nd_status nd_stream_is_captured(nd_runtime *rt, int device, void *stream, bool *captured);

#endif
