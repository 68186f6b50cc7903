/* Arrays: making them, asking about them, and letting them go.
 *
 * A function that returns an nd_array gives the caller one reference, used up exactly once: by
 * nd_release, by the end of the scope it was made in, or by nd_close. An operation runs on the
 * device of its first array operand, and the others follow it there.
 *
 * Every function refuses a handle that has been used up, and sets the thread's error even if it
 * returns no status. The calls are thread-safe, as long as no thread releases a handle while
 * another is using it. They wait for the device only where they say so. */
#ifndef ND_ARRAY_H
#define ND_ARRAY_H

#include <nd/dtype.h>
#include <nd/error.h>

typedef enum nd_order {
    ND_ORDER_C = 0, /* the last index varies fastest */
    ND_ORDER_F = 1  /* the first index varies fastest */
} nd_order;

/* An array with unspecified contents, in C order on device 0. Memory is taken at first use. */
ND_API nd_array *nd_empty(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape);

/* With ND_HOST for `device`, copies in go to host memory and operations run on device 0. */
ND_API nd_array *nd_empty_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                             nd_order order, int device);

/* Read-only numbers of rank 0 that are weakly typed, as Python's are in NumPy 2: an f32 array times
 * nd_scalar(rt, 0.5) is f32. They reach a kernel as arguments, not through memory. */
ND_API nd_array *nd_scalar(nd_runtime *rt, double value);
ND_API nd_array *nd_scalar_int(nd_runtime *rt, int64_t value);
ND_API nd_array *nd_scalar_complex(nd_runtime *rt, double real, double imag);

/* Returns another handle to the same elements that no scope owns and that outlives nd_close. The
 * caller releases it, on any thread. After close it can only be asked about and released. */
ND_API nd_array *nd_retain(const nd_array *array) __attribute__((warn_unused_result));

/* Uses up the handle. Work in flight on its memory is unharmed. It waits for the device only when
 * hundreds of released blocks are still in use there, or if the driver does in freeing one that is
 * not cached. Does nothing with NULL. */
ND_API void nd_release(nd_array *array);

/* Given NULL or a handle that has been used up, these return NULL, ND_DTYPE_NONE or -1. Pointers
 * last as long as the handle. */
ND_API nd_runtime *nd_array_runtime(const nd_array *array);
ND_API nd_dtype nd_array_dtype(const nd_array *array);
ND_API int nd_array_rank(const nd_array *array);
ND_API const int64_t *nd_array_shape(const nd_array *array);
ND_API const int64_t *nd_array_strides(const nd_array *array); /* in elements */
ND_API int64_t nd_array_size(const nd_array *array);           /* the number of elements */
ND_API int nd_array_device(const nd_array *array);

/* The extent of one axis; a negative one counts from the end. Returns -1 given NULL, and also, with
 * ND_ERROR_INDEX, for an axis that the array lacks. */
ND_API int64_t nd_array_extent(const nd_array *array, int axis);

/* Submits the array's pending work, without waiting for it. */
ND_API nd_status nd_eval(const nd_array *array);

/* Some failures, such as a singular matrix, are found on the device after the call has returned.
 * They pass to whatever is computed from the result and surface when it is read. This blocks until
 * that is known and returns the failure, without reading the array. */
ND_API nd_status nd_check(const nd_array *array);

/* Forgets such a failure, so that the good matrices of a batch can be read. */
ND_API nd_status nd_clear_failure(nd_array *array);

#endif
