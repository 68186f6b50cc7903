/* Sorting, as numpy.sort and numpy.argsort with kind="stable". The order ascends, equal elements
 * keep their order, -0 equals 0, and NaN comes last. Complex arrays are refused.
 *
 * The plain forms sort along the last axis, and a negative axis counts from the end. Each result is
 * a new array in C order. The calls are thread-safe, and do not wait for a GPU. */
#ifndef ND_SORT_H
#define ND_SORT_H

#include <nd/array.h>

/* Returns a copy in which each line along the axis is sorted. */
ND_API nd_array *nd_sort(const nd_array *array);
ND_API nd_array *nd_sort_ex(const nd_array *array, int axis);

/* Returns the i64 places along the axis that nd_sort takes its elements from. */
ND_API nd_array *nd_argsort(const nd_array *array);
ND_API nd_array *nd_argsort_ex(const nd_array *array, int axis);

/* Gives the `k` largest elements of each line along the axis, largest first, and their i64 places.
 * Without `largest`, nd_topk_ex gives the `k` smallest, smallest first. NaN is the largest, and of
 * equal elements the earlier comes first. `k` is from 0 to the length of the axis. On failure both
 * results are set to NULL. */
ND_API nd_status nd_topk(const nd_array *array, int64_t k, nd_array **values, nd_array **indices);
ND_API nd_status nd_topk_ex(const nd_array *array, int64_t k, int axis, bool largest,
                            nd_array **values, nd_array **indices);

/* Returns, for each of the values, the first i64 place in a sorted vector where it could be
 * inserted, or with `right` the last. The two arrays are promoted to one dtype, but integers always
 * compare exactly. */
ND_API nd_array *nd_searchsorted(const nd_array *sorted, const nd_array *values);
ND_API nd_array *nd_searchsorted_ex(const nd_array *sorted, const nd_array *values, bool right);

#endif
