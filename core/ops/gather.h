/* Picking by indices that are known to be in range, for other ops to build on. Call these inside a
 * scope. `indices` is an i64 vector with no negative element. */
#ifndef ND_OPS_GATHER_H
#define ND_OPS_GATHER_H

#include "queue.h"

/* As nd_take. The result is pending, and fuses with what reads it. */
nd_array *nd_gather(const char *name, const nd_array *array, int axis, const nd_array *indices);

/* As nd_put, for values that have their full shape and are not empty. Points that meet must store
 * the same value, unless the reduction is MAX. */
nd_status nd_scatter(const char *name, nd_array *array, int axis, const nd_array *indices,
                     const nd_array *values, nd_reduction reduction);

/* nd_take and nd_put themselves, for any indices, with failures in the caller's name. */
nd_array *nd_checked_gather(const char *name, const nd_array *array, const nd_array *indices,
                            int axis);
nd_status nd_checked_scatter(const char *name, nd_array *array, const nd_array *indices,
                             const nd_array *values, int axis);

/* Refuses indices that are not integers. */
nd_status nd_indices_check(const nd_shape *indices);

/* Checks the axis and the indices, and gives the extents of array[..., indices, ...]. */
nd_status nd_picked_extents(const nd_shape *shape, int *axis, const nd_shape *indices,
                            nd_geometry *picked);

/* Broadcasts the values as nd_assign would. */
nd_array *nd_spread_values(const nd_array *values, const nd_geometry *to);

/* Where the indices are not from -extent up to extent - 1. */
nd_array *nd_out_of_range(const nd_array *indices, int64_t extent);

/* Gives the result a late failure if the i32 `code` is not 0. */
nd_status nd_watch_indices(const char *name, nd_array *result, const nd_array *code);

#endif
