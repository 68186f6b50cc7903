/* Copies between arrays and your program's own memory, which need not be pinned. `bytes` must be
 * the array's size in bytes; to copy a part, copy a view.
 *
 * The calls are thread-safe. The caller owns each result. A copy into an array blocks until `data`
 * has been read, which for a large one includes most of the transfer; nd_move only submits its
 * copy. */
#ifndef ND_TRANSFER_H
#define ND_TRANSFER_H

#include <nd/array.h>

/* Returns a new array on device 0 that holds a copy of `data`, which is in C order and may be
 * reused on return. */
ND_API nd_array *nd_from_host(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                              const void *data);

/* Returns a new array that holds a copy of `data`, as nd_from_host does. `order` is that of both
 * `data` and the array, and `device` is as in nd_empty_ex. */
ND_API nd_array *nd_from_host_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                                 const void *data, nd_order order, int device);

/* Overwrites the array with `data`, which is in C order and may be reused on return. */
ND_API nd_status nd_write(nd_array *array, const void *data, size_t bytes);

/* Copies the elements into `data`, in C order, and blocks until they are there. If the array has a
 * late failure (see nd_check), it returns that. */
ND_API nd_status nd_read(const nd_array *array, void *data, size_t bytes);

/* Reads the one element of an array as a double, and blocks as nd_read does. It refuses a complex
 * array, and one that has more or fewer elements. */
ND_API nd_status nd_item(const nd_array *array, double *value);

/* Reads the one element of an array as nd_item does, but exactly, as an integer. A value that is no
 * whole number, or does not fit, is ND_ERROR_DTYPE. */
ND_API nd_status nd_item_int(const nd_array *array, int64_t *value);

/* Reads the one element of an array of any dtype as a complex number, and blocks as nd_read
 * does. */
ND_API nd_status nd_item_complex(const nd_array *array, double *real, double *imag);

/* Starts nd_read of the array's present contents. `data` is filled by the nd_event_poll that first
 * says done, or by nd_event_wait, and must stay valid until then. The caller releases the event.
 * With no memory for a copy of the elements, it blocks and fills `data` before it returns. */
ND_API nd_event *nd_read_async(const nd_array *array, void *data, size_t bytes);

/* Sets `done` to whether the event's work has finished, without waiting for it. Once it has, this
 * returns what the blocking call would have. */
ND_API nd_status nd_event_poll(nd_event *event, bool *done);

/* Blocks until the event's work has finished, and returns what the blocking call would have. */
ND_API nd_status nd_event_wait(nd_event *event);

/* Frees an event, and abandons it if it is not done. It is safe after nd_close, and does nothing
 * with NULL. */
ND_API void nd_event_release(nd_event *event);

/* Moves the elements, which views share, to a device, where operations on them then run. With
 * ND_HOST it moves them to host memory until they are next used. It frees the memory that they
 * leave. */
ND_API nd_status nd_move(nd_array *array, int device);

#endif
