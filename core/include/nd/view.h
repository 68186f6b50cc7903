/* Views: new handles on the same elements, made without a copy. A write through one shows through
 * the others. Negative axes and indices count from the end.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each handle, and the
 * elements last until the last handle to them goes. */
#ifndef ND_VIEW_H
#define ND_VIEW_H

#include <nd/array.h>

/* Reverses the axes. */
ND_API nd_array *nd_transpose(const nd_array *array);

/* Swaps the last two axes. */
ND_API nd_array *nd_matrix_transpose(const nd_array *array);

/* Axis i of the result is axis `axes[i]` of the array. */
ND_API nd_array *nd_permute(const nd_array *array, int count, const int *axes);

/* Axis `sources[i]` becomes axis `destinations[i]`, and the others keep their order. */
ND_API nd_array *nd_moveaxis(const nd_array *array, int source, int destination);
ND_API nd_array *nd_moveaxis_ex(const nd_array *array, int count, const int *sources,
                                const int *destinations);

/* Reverses the elements along every axis, or along those that are listed. */
ND_API nd_array *nd_flip(const nd_array *array);
ND_API nd_array *nd_flip_ex(const nd_array *array, int count, const int *axes);

/* Python's start:stop:step along one axis. Bounds past an end are clipped, so INT64_MAX and
 * INT64_MIN stand for "to the end" in either direction. */
ND_API nd_array *nd_slice(const nd_array *array, int axis, int64_t start, int64_t stop,
                          int64_t step);

/* The sub-array at one index of an axis, without that axis. */
ND_API nd_array *nd_select(const nd_array *array, int axis, int64_t index);

/* All those sub-arrays; `count` must be the axis's extent. On failure all the results are NULL. */
ND_API nd_status nd_unstack(const nd_array *array, int axis, size_t count, nd_array **results);

/* The elements in C order under another shape, of which one extent may be -1. As in NumPy, this is
 * a copy when no strides can express it. */
ND_API nd_array *nd_reshape(const nd_array *array, int rank, const int64_t *shape);

/* The same, but where that would copy, this fails with ND_ERROR_SHAPE. */
ND_API nd_array *nd_reshape_view(const nd_array *array, int rank, const int64_t *shape);

/* A view that repeats elements, and so cannot be written through. */
ND_API nd_array *nd_broadcast_to(const nd_array *array, int rank, const int64_t *shape);

/* Each array broadcast to the shape of all together. The two lists must be different ones. On any
 * other failure all the results are NULL. */
ND_API nd_status nd_broadcast_arrays(size_t count, nd_array *const *arrays, nd_array **results);

/* The shape that `count` shapes broadcast to. `shape` has room for ND_MAX_RANK extents. */
ND_API nd_status nd_broadcast_shapes(size_t count, const int *ranks, const int64_t *const *shapes,
                                     int *rank, int64_t *shape);

/* Drops every axis of extent 1, or those that are listed, which must have that extent. */
ND_API nd_array *nd_squeeze(const nd_array *array);
ND_API nd_array *nd_squeeze_ex(const nd_array *array, int count, const int *axes);

/* Inserts axes of extent 1, which have those numbers in the result. */
ND_API nd_array *nd_expand_dims(const nd_array *array, int axis);
ND_API nd_array *nd_expand_dims_ex(const nd_array *array, int count, const int *axes);

/* A diagonal of the last two axes, as the result's last axis; a positive offset is above the main.
 */
ND_API nd_array *nd_diagonal(const nd_array *array, int64_t offset);

#endif
