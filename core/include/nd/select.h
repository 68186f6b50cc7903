/* Picking by several index arrays and by masks, sets, and adding at indices. The results are
 * NumPy's. Indices are integers of any dtype, and those that ndrt gives are i64.
 *
 * The calls are thread-safe, and the caller owns each result. Only those whose result has a shape
 * that depends on the data wait for the device, and they say so. Those cannot be recorded, and
 * return at once any late failure of the array that decides the shape. */
#ifndef ND_SELECT_H
#define ND_SELECT_H

#include <nd/array.h>

/* Returns NumPy's array[..., indices[0], indices[1], ...], for `count` neighbouring axes that start
 * at `axis`. The index arrays broadcast together. In all else this is as nd_take. */
ND_API nd_array *nd_take_at(const nd_array *array, size_t count, nd_array *const *indices,
                            int axis);

/* Writes `values` to the elements that nd_take_at would pick. In all else this is as nd_put. */
ND_API nd_status nd_put_at(nd_array *array, size_t count, nd_array *const *indices,
                           const nd_array *values, int axis);

/* Returns the indices of the elements that are not 0, in C order, as a matrix with a row for each
 * axis. It waits for the device. */
ND_API nd_array *nd_nonzero(const nd_array *array);

/* Returns the places in the flattened array of the elements that are not 0, as a vector in C order.
 * It waits for the device. */
ND_API nd_array *nd_flatnonzero(const nd_array *array);

/* Returns NumPy's array[mask], where the mask is bool and has the shape of the array's leading
 * axes. It waits for the device. */
ND_API nd_array *nd_take_mask(const nd_array *array, const nd_array *mask);

/* Writes `values`, broadcast and cast, where the mask is true, as NumPy's array[mask] = values
 * does. If there are values for another number of places than the mask picks, no element changes
 * and the array gets a late failure, ND_ERROR_SHAPE. */
ND_API nd_status nd_put_mask(nd_array *array, const nd_array *mask, const nd_array *values);

/* Returns the distinct elements as a sorted vector; complex ones go by their real parts first. -0
 * equals 0, and all the NaNs count as one. It waits for the device. */
ND_API nd_array *nd_unique(const nd_array *array);

/* Gives the distinct elements in `values`, as nd_unique does, except that each NaN is distinct if
 * `equal_nan` is false. `indices` are the flat places where they first occur, `inverse` has the
 * array's shape and gives each element's place among them, and `counts` say how often they occur.
 * On failure all the results are set to NULL. It waits for the device. */
ND_API nd_status nd_unique_ex(const nd_array *array, bool equal_nan, nd_array **values,
                              nd_array **indices, nd_array **inverse, nd_array **counts);

/* Returns, for each element, whether it equals any of the candidates. Both arrays may have any
 * shape. */
ND_API nd_array *nd_isin(const nd_array *elements, const nd_array *candidates);

/* Computes array[..., indices, ...] += values, where a repeated index adds each time, as in
 * numpy.add.at. The values are broadcast, and may not be of a higher kind than the array (bool,
 * integer, float, complex). Indices are treated as in nd_put. Floats are added in fixed point, to
 * at least 63 bits under the largest term of each sum for up to 2^30 indices, and then rounded. So
 * a result does not depend on the order of the indices, and repeats bit for bit. */
ND_API nd_status nd_scatter_add(nd_array *array, const nd_array *indices, const nd_array *values,
                                int axis);

/* As the `length` of nd_bincount, stands for the largest index plus 1. The call then waits for the
 * device. */
enum { ND_LENGTH_FROM_DATA = -1 };

/* Returns how often each of 0 to length - 1 occurs in a vector of integers. Any other index is a
 * late failure, ND_ERROR_INDEX. */
ND_API nd_array *nd_bincount(const nd_array *indices, int64_t length);

/* Returns, for each of 0 to length - 1, the f64 sum of the weights at the places where it occurs in
 * `indices`. The weights are real, and broadcast to that vector. In all else this is as
 * nd_bincount. */
ND_API nd_array *nd_bincount_ex(const nd_array *indices, const nd_array *weights, int64_t length);

#endif
