/* What the functions of nd/select.h and nd/sort.h share. All but nd_results_begin are called inside
 * a scope, and pass on a NULL. */
#ifndef ND_PRIMITIVES_SELECTION_OPERANDS_H
#define ND_PRIMITIVES_SELECTION_OPERANDS_H

#include "elementwise.h"

/* The array itself if it is stored densely in C order with that dtype, or else such a copy. */
const nd_array *nd_dense(const nd_array *array, nd_dtype dtype);

/* With `count` axes from `first` on made one. As with nd_reshape, it may be a copy. */
nd_array *nd_merge_axes(const nd_array *array, int first, int count);

/* The elements in C order, as a vector. */
nd_array *nd_flat(const nd_array *array);

/* Given what nd_merge_axes or the like made of an array, and was then written: writes it back,
 * unless it is a view. */
nd_status nd_write_back(nd_array *array, const nd_array *reshaped);

/* nd_compose_begin and nd_compose_end for several results, which are all NULL on failure. */
nd_status nd_results_begin(const char *name, const nd_array *array, nd_array **const *results,
                           size_t count);
nd_status nd_results_end(const char *name, nd_runtime *rt, nd_status status,
                         nd_array **const *results, size_t count);

/* Ends the scope of a function that returns no array. */
nd_status nd_status_end(const char *name, nd_runtime *rt, nd_status status);

#endif
