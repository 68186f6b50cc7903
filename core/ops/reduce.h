/* Reductions, for the other ops to build on. */
#ifndef ND_OPS_REDUCE_H
#define ND_OPS_REDUCE_H

#include "queue.h"

#include <nd/reduce.h>

/* Combines the array, cast to `dtype` (no half type), along a mask of axes, which the result keeps
 * with extent 1 if `keep_axes`. Pending inputs are fused in. Only SUM and PROD take empty axes. */
nd_array *nd_reduce(const char *name, const nd_array *array, nd_reduction reduction, nd_dtype dtype,
                    uint32_t axes, bool keep_axes);

/* Inside a scope. As nd_reduce, for a SUM of a float or complex dtype under a form. The result is
 * real if the form has a power: the parts of a complex square are added before any root. Neither
 * the terms nor their sum need be within the dtype's range. */
nd_array *nd_reduce_sum(const char *name, const nd_array *array, nd_sum_form form, nd_dtype dtype,
                        uint32_t axes, bool keep_axes);

/* The running SUM or PROD along an axis. */
nd_array *nd_scan(const char *name, const nd_array *array, nd_reduction reduction, nd_dtype dtype,
                  int axis);

/* As nd_softmax_ex, by two reductions and a pending map. */
nd_array *nd_softmax_in_passes(const nd_array *array, int axis_count, const int *axes);

/* Checks the array and a caller's list of axes, which may be ND_ALL_AXES long. */
nd_status nd_axes_mask(const char *name, const nd_array *array, int count, const int *axes,
                       uint32_t *mask);

#endif
