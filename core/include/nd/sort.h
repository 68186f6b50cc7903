/* Sorting, as numpy.sort and numpy.argsort with kind="stable". The order ascends, equal elements
 * keep their order, -0 equals 0, and NaN comes last. Complex arrays are refused.
 *
 * The plain forms sort along the last axis, and a negative axis counts from the end. Each result is
 * a new array in C order. The calls are thread-safe, and do not wait for a GPU. */
#ifndef ND_SORT_H
#define ND_SORT_H

#include <nd/array.h>

ND_API nd_array *nd_sort(const nd_array *array);
ND_API nd_array *nd_sort_ex(const nd_array *array, int axis);

/* The i64 places along the axis that nd_sort takes its elements from. */
ND_API nd_array *nd_argsort(const nd_array *array);
ND_API nd_array *nd_argsort_ex(const nd_array *array, int axis);

#endif
