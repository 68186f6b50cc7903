/* Running ndrt as one step of another library's work: on its stream, on its memory, and with its
 * allocator. Nothing is handed from one stream to another, so this costs less than a wrap does.
 *
 * A stream scope is a scope (nd/scope.h) of the thread that begins it. Until it ends, that thread's
 * work on the device goes to the stream, and the arrays that it makes there get the allocator's
 * memory. ndrt leaves the stream alone afterwards, so nd_sync need not wait for that work. */
#ifndef ND_STREAM_SCOPE_H
#define ND_STREAM_SCOPE_H

#include <nd/array.h>

/* The stream and the allocator of a stream scope. Zero the struct, set `size`, and then fill in the
 * rest. */
typedef struct nd_stream_scope_options {
    size_t size;
    int device; /* the runtime's device that the stream belongs to */

    /* A cudaStream_t of the device, where NULL is the default stream, and never the per-thread
     * default stream. The cpu back end has no use for it. */
    void *stream;

    /* Returns memory that work on the stream may use from now on, or NULL if there is none. It is
     * aligned to 256 bytes, or on the cpu back end to 64. `owner` is for the allocator to set. */
    void *(*allocate)(void *user, size_t bytes, void **owner);

    /* Takes that memory back, though work that is already on the stream may still use it. It runs
     * by the end of the scope unless an array was retained, and then on any thread. Neither
     * function may call ndrt, or wait for a thread that does. */
    void (*release)(void *owner);
    void *user; /* passed to `allocate` */
} nd_stream_scope_options;

/* Begins a stream scope on this thread. A thread has one stream scope at a time, and none inside a
 * recording. A stream that is being captured into a graph is refused with ND_ERROR_UNSUPPORTED, and
 * its capture is unharmed. Does not block. */
ND_API nd_status nd_stream_scope_begin(nd_runtime *rt, const nd_stream_scope_options *options);

/* Ends this thread's stream scope. It first submits what is pending for writable borrowed arrays,
 * and ends the scope even if that fails. End any scope inside it first. */
ND_API nd_status nd_stream_scope_end(nd_runtime *rt);

/* Returns an array over memory of the stream scope's device, which the work so far on the stream
 * makes ready. The array and its views must not outlast the scope, and nothing else may write the
 * memory meanwhile. `data` and `strides` are as in nd_wrap_ex. A scope takes 16 writable arrays,
 * each of which has no gaps between its elements and overlaps no other array. Does not block. */
ND_API nd_array *nd_borrow(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                           const int64_t *strides, void *data, bool writable);

/* Hands a result to the other library. It submits the array's pending work, so that later work on
 * the stream finds its elements from `data` on. `owner` is that of the allocation which holds them,
 * for the caller to keep alive; it is NULL if they are in other memory, or there are none. A late
 * failure is neither awaited nor returned. */
ND_API nd_status nd_stream_scope_result(const nd_array *array, void **data, void **owner);

#endif
