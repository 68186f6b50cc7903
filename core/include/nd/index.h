/* Joining arrays, and picking elements by index. The functions that return an array make a new one.
 * nd/select.h has more ways to pick.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_INDEX_H
#define ND_INDEX_H

#include <nd/array.h>

/* Joins `count` arrays along an axis that they have. Their other extents must be equal, and their
 * dtypes are promoted. */
ND_API nd_array *nd_concatenate(size_t count, nd_array *const *arrays, int axis);

/* Joins `count` arrays of one shape along a new axis, which is number `axis` in the result. Their
 * dtypes are promoted. */
ND_API nd_array *nd_stack(size_t count, nd_array *const *arrays, int axis);

/* Returns the elements at `indices` along `axis`, as NumPy's array[..., indices, ...] does.
 * `indices` is an integer array of any shape, and negative ones count from the end. One that is out
 * of range is a late failure (see nd_check), ND_ERROR_INDEX. */
ND_API nd_array *nd_take(const nd_array *array, const nd_array *indices, int axis);

/* Picks from each line along `axis` by that line's own indices, such as nd_argsort gives. The two
 * have the same rank, and their other axes broadcast. Indices are treated as in nd_take. */
ND_API nd_array *nd_take_along_axis(const nd_array *array, const nd_array *indices, int axis);

/* Writes `values`, broadcast and cast, at `indices` along `axis`, as NumPy's array[..., indices,
 * ...] = values does. Where an index is repeated, the last value wins. If one is out of range, no
 * element changes and the array gets a late failure. */
ND_API nd_status nd_put(nd_array *array, const nd_array *indices, const nd_array *values, int axis);

/* Returns the upper triangle of each matrix in the last two axes: a copy with zeros below the
 * diagonal that is `offset` above the main one. */
ND_API nd_array *nd_triu(const nd_array *array, int64_t offset);

/* Returns the lower triangle of each matrix in the last two axes: a copy with zeros above the
 * diagonal that is `offset` above the main one. */
ND_API nd_array *nd_tril(const nd_array *array, int64_t offset);

#endif
