/* Joining arrays, and picking elements by index. Those that return an array make
 * a new one. nd/select.h has more ways to pick.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_INDEX_H
#define ND_INDEX_H

#include <nd/array.h>

/* Along an axis that the arrays have, and along a new one. Dtypes are promoted. */
ND_API nd_array *nd_concatenate(size_t count, nd_array *const *arrays, int axis);
ND_API nd_array *nd_stack(size_t count, nd_array *const *arrays, int axis);

/* NumPy's array[..., indices, ...], with an integer array of any shape at `axis`. Negative indices
 * count from the end. One out of range is a late failure (see nd_check), ND_ERROR_INDEX. */
ND_API nd_array *nd_take(const nd_array *array, const nd_array *indices, int axis);

/* Picks from each line along `axis` by that line's own indices, such as nd_argsort gives. The two
 * have the same rank, and their other axes broadcast. Indices are treated as in nd_take. */
ND_API nd_array *nd_take_along_axis(const nd_array *array, const nd_array *indices, int axis);

/* array[..., indices, ...] = values, broadcast and cast. Of repeated indices the last wins. If one
 * is out of range, no element changes and the array gets a late failure. */
ND_API nd_status nd_put(nd_array *array, const nd_array *indices, const nd_array *values, int axis);

/* Zeroes the last two axes below, or above, the diagonal that is `offset` above the main one. */
ND_API nd_array *nd_triu(const nd_array *array, int64_t offset);
ND_API nd_array *nd_tril(const nd_array *array, int64_t offset);

#endif
