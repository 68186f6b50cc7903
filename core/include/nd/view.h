/* Views: new handles on the same elements, made without a copy. A write through one shows through
 * the others. Negative axes and indices count from the end.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each handle, and the
 * elements last until the last handle to them goes. */
#ifndef ND_VIEW_H
#define ND_VIEW_H

#include <nd/array.h>

/* Returns a view with the axes in reverse order. */
ND_API nd_array *nd_transpose(const nd_array *array);

/* Returns a view with the last two axes swapped, which transposes each matrix of a batch. */
ND_API nd_array *nd_matrix_transpose(const nd_array *array);

/* Returns a view whose axis i is axis `axes[i]` of the array. `count` is the array's rank. */
ND_API nd_array *nd_permute(const nd_array *array, int count, const int *axes);

/* Returns a view in which axis `source` has become axis `destination`. The other axes keep their
 * order. */
ND_API nd_array *nd_moveaxis(const nd_array *array, int source, int destination);

/* Returns a view in which each of `count` axes `sources[i]` has become axis `destinations[i]`. The
 * other axes keep their order. */
ND_API nd_array *nd_moveaxis_ex(const nd_array *array, int count, const int *sources,
                                const int *destinations);

/* Returns a view with the elements reversed along every axis, or in nd_flip_ex along the `count`
 * axes that are listed. */
ND_API nd_array *nd_flip(const nd_array *array);
ND_API nd_array *nd_flip_ex(const nd_array *array, int count, const int *axes);

/* Returns a view of Python's start:stop:step along one axis. Bounds past an end are clipped, so
 * INT64_MAX and INT64_MIN stand for "to the end" in either direction. */
ND_API nd_array *nd_slice(const nd_array *array, int axis, int64_t start, int64_t stop,
                          int64_t step);

/* Returns a view of the sub-array at one index of an axis, without that axis. */
ND_API nd_array *nd_select(const nd_array *array, int axis, int64_t index);

/* Gives in `results` the view that nd_select would for each index of an axis. `count` must be the
 * axis's extent. On failure all the results are set to NULL. */
ND_API nd_status nd_unstack(const nd_array *array, int axis, size_t count, nd_array **results);

/* Returns the elements in C order under another shape, of which one extent may be -1 and is then
 * worked out. As in NumPy, the result is a copy when no strides can express it as a view. */
ND_API nd_array *nd_reshape(const nd_array *array, int rank, const int64_t *shape);

/* Returns the view that nd_reshape would. Where that would copy, this fails with ND_ERROR_SHAPE. */
ND_API nd_array *nd_reshape_view(const nd_array *array, int rank, const int64_t *shape);

/* Returns a view in a shape that the array broadcasts to. A view that repeats elements cannot be
 * written through. */
ND_API nd_array *nd_broadcast_to(const nd_array *array, int rank, const int64_t *shape);

/* Gives in `results` a view of each of `count` arrays, broadcast to the shape of all together.
 * `arrays` and `results` must be different lists. On any other failure all the results are set to
 * NULL. */
ND_API nd_status nd_broadcast_arrays(size_t count, nd_array *const *arrays, nd_array **results);

/* Gives in `rank` and `shape` the shape that `count` shapes broadcast to, where `shapes[i]` has
 * `ranks[i]` extents. `shape` needs room for ND_MAX_RANK extents. */
ND_API nd_status nd_broadcast_shapes(size_t count, const int *ranks, const int64_t *const *shapes,
                                     int *rank, int64_t *shape);

/* Returns a view without any axis of extent 1. nd_squeeze_ex drops only the `count` axes that are
 * listed, which must have that extent. */
ND_API nd_array *nd_squeeze(const nd_array *array);
ND_API nd_array *nd_squeeze_ex(const nd_array *array, int count, const int *axes);

/* Returns a view with a new axis of extent 1, or in nd_expand_dims_ex with `count` of them. The new
 * axes have the given numbers in the result. */
ND_API nd_array *nd_expand_dims(const nd_array *array, int axis);
ND_API nd_array *nd_expand_dims_ex(const nd_array *array, int count, const int *axes);

/* Returns a view of a diagonal of the last two axes, as the result's last axis. A positive `offset`
 * is above the main diagonal. */
ND_API nd_array *nd_diagonal(const nd_array *array, int64_t offset);

#endif
