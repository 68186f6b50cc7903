/* Arrays: making them, asking about them, and letting them go.
 *
 * An array has a dtype, a rank, which is its number of axes, and a shape, which is the extent of
 * each axis. A function that takes `rank` and `shape` reads that many extents from `shape`. An
 * operation runs on the device of its first array operand, and ndrt brings the others there.
 *
 * A function that returns an nd_array gives the caller one reference, used up exactly once: by
 * nd_release, by the end of the scope it was made in, or by nd_close.
 *
 * Every function refuses a handle that has been used up, and sets the thread's error even if it
 * returns no status. The calls are thread-safe, as long as no thread releases a handle while
 * another is using it. They wait for the device only where they say so. */
#ifndef ND_ARRAY_H
#define ND_ARRAY_H

#include <nd/dtype.h>
#include <nd/error.h>

/* The order in which an array's elements lie in memory. */
typedef enum nd_order {
    ND_ORDER_C = 0, /* row-major: the last index varies fastest */
    ND_ORDER_F = 1  /* column-major: the first index varies fastest */
} nd_order;

/* Returns a new array with unspecified contents, in C order on device 0. It takes no memory until
 * its first use. */
ND_API nd_array *nd_empty(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape);

/* Returns a new array with unspecified contents, in the given order and on the given device. With
 * ND_HOST for `device`, data that you write to it goes to host memory, and operations on it run on
 * device 0. */
ND_API nd_array *nd_empty_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                             nd_order order, int device);

/* Returns a real number as a read-only array of rank 0. It is weakly typed, as Python's numbers are
 * in NumPy 2: an f32 array times nd_scalar(rt, 0.5) is f32. It reaches a kernel as an argument, not
 * through memory. */
ND_API nd_array *nd_scalar(nd_runtime *rt, double value);

/* Returns an integer as a weakly typed scalar, like those of nd_scalar. Arithmetic with an integer
 * array keeps that array's dtype, and fails if the value does not fit in it. */
ND_API nd_array *nd_scalar_int(nd_runtime *rt, int64_t value);

/* Returns a complex number as a weakly typed scalar, like those of nd_scalar. */
ND_API nd_array *nd_scalar_complex(nd_runtime *rt, double real, double imag);

/* Returns another handle to the same elements that no scope owns and that outlives nd_close. The
 * caller releases it, on any thread. After close it can only be asked about and released. */
ND_API nd_array *nd_retain(const nd_array *array) __attribute__((warn_unused_result));

/* Uses up the handle. The elements are freed once no other handle refers to them, and work in
 * flight on them is unharmed. It waits for the device only when hundreds of released blocks are
 * still in use there, or if the driver does in freeing one that is not cached. Does nothing with
 * NULL. */
ND_API void nd_release(nd_array *array);

/* Returns the runtime that the array belongs to, or NULL given NULL or a used-up handle. */
ND_API nd_runtime *nd_array_runtime(const nd_array *array);

/* Returns the type of the elements, or ND_DTYPE_NONE given NULL or a used-up handle. */
ND_API nd_dtype nd_array_dtype(const nd_array *array);

/* Returns the number of axes, or -1 given NULL or a used-up handle. */
ND_API int nd_array_rank(const nd_array *array);

/* Returns the extent of each axis, or NULL given NULL or a used-up handle. The pointer lasts as
 * long as the handle. */
ND_API const int64_t *nd_array_shape(const nd_array *array);

/* Returns the step along each axis, in elements and not bytes, or NULL given NULL or a used-up
 * handle. The pointer lasts as long as the handle. */
ND_API const int64_t *nd_array_strides(const nd_array *array);

/* Returns the number of elements, or -1 given NULL or a used-up handle. */
ND_API int64_t nd_array_size(const nd_array *array);

/* Returns the index of the array's device, or ND_HOST. It is also -1 given NULL or a used-up
 * handle. */
ND_API int nd_array_device(const nd_array *array);

/* Returns the extent of one axis; a negative `axis` counts from the end. Returns -1 given NULL, and
 * also, with ND_ERROR_INDEX, for an axis that the array lacks. */
ND_API int64_t nd_array_extent(const nd_array *array, int axis);

/* Starts the element-wise work that is still queued for the array, without waiting for it. A read
 * does this by itself. */
ND_API nd_status nd_eval(const nd_array *array);

/* Blocks until the array has been computed and returns its late failure, or ND_OK, without reading
 * the elements.
 *
 * A late failure is one that the device finds after the call has returned, such as a singular
 * matrix. It stays with the result, passes to whatever is computed from that, and is returned when
 * any of those arrays is read. Overwriting the whole array clears it. */
ND_API nd_status nd_check(const nd_array *array);

/* Forgets the array's late failure (see nd_check), so that the good matrices of a batch can be
 * read. */
ND_API nd_status nd_clear_failure(nd_array *array);

/* Gives the array's memory a late failure in place of any that it has, so that a copy that was sent
 * to another process fails as the original does. `code`, `index` and `message` are what nd_check,
 * nd_error_index and nd_error_message gave there. The message is copied, up to 2047 bytes. A
 * read-only array is refused. */
ND_API nd_status nd_set_failure(nd_array *array, nd_status code, int64_t index,
                                const char *message);

#endif
