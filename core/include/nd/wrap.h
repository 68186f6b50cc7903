/* Arrays over memory that the host owns. The memory never moves and counts against no limit, no
 * byte between its elements is touched, and work on it is submitted at once, not queued. An
 * operation that runs where it cannot reach the memory copies the elements in, and back if it
 * writes them. A late failure that reaches the memory is returned by the next nd_sync. */
#ifndef ND_WRAP_H
#define ND_WRAP_H

#include <nd/array.h>

typedef enum nd_memory_kind {
    ND_MEMORY_HOST = 0,   /* any that the CPU can address; always handed off as BLOCKING */
    ND_MEMORY_PINNED = 1, /* host memory that the devices can address too */
    ND_MEMORY_DEVICE = 2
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
    ND_HANDOFF_NONE = 3
} nd_handoff;

/* Zero it, set `size`, and then what you need. */
typedef struct nd_wrap_options {
    size_t size;
    const int64_t *strides; /* in elements, of any sign; NULL for C order */
    nd_memory_kind memory;
    int device; /* where operations on the array run, and where device memory is */
    nd_handoff handoff;
    bool read_only; /* implied by strides that may lead to one element twice */
    void *stream;

    /* Optional. Runs exactly once, with no lock held, when the last handle, view, recording and
     * export are gone and all work on the memory is done. That is inside the last release if no
     * work is in flight, else in a later wrap, nd_sync or nd_close, on whichever thread. */
    void (*release)(void *user);
    void *user;
} nd_wrap_options;

/* Wraps host memory in C order, which must outlive the array and its views. Operations on it block
 * until they have finished with it, so the host may read and change it between any two calls.
 * `data` is aligned as the C type of the elements is. Thread-safe; does not block. */
ND_API nd_array *nd_wrap(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                         void *data);

/* `data` is the element at index zero; pinned and device memory is aligned to a whole element. If
 * the call fails, `release` is not called and the memory is still the caller's. Thread-safe; may
 * wait for a context, but not for the stream. */
ND_API nd_array *nd_wrap_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                            void *data, const nd_wrap_options *options);

/* Whether a stream of the device is being captured into a graph. An export that is shared on it
 * must not be deleted until the capture has ended. Thread-safe; does not block. */
ND_API nd_status nd_stream_is_captured(nd_runtime *rt, int device, void *stream, bool *captured);

#endif
