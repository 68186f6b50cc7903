/* Small read-only tables on a device, for a host's own kernels: constants, shape descriptors and
 * TADs. A table is a new handle to a cached array that cannot be written, through any view.
 * The handle stays good when the cache is purged. A miss copies to the device, and may block.
 *
 * The calls are thread-safe. The caller owns each handle. */
#ifndef ND_TABLES_H
#define ND_TABLES_H

#include <nd/array.h>

/* Returns the order in which one stride leads from each element to the next: ND_ORDER_F if only
 * that will do, and otherwise ND_ORDER_C. Given NULL it returns ND_ORDER_C. */
ND_API nd_order nd_array_order(const nd_array *array);

/* Returns the one stride, in elements, that leads from each element to the next in the order of
 * nd_array_order. It is 1 if the array is contiguous, and 0 if there is no such stride or the array
 * is NULL. */
ND_API int64_t nd_array_element_stride(const nd_array *array);

/* Returns a read-only vector on a device, with a copy of `count` elements from `data`, of at most 1
 * MiB. Equal contents on one device share memory. */
ND_API nd_array *nd_constant(nd_runtime *rt, nd_dtype dtype, int64_t count, const void *data,
                             int device);

/* Returns the array's descriptor, on its device, as an i64 vector: the rank, the extents, the
 * strides, then nd_array_element_stride, nd_array_order, the dtype, and 1 if it is empty or else
 * 0. */
ND_API nd_array *nd_shape_info(const nd_array *array);

/* Returns the descriptor that all the array's TADs share, in the form of nd_shape_info and with the
 * axes in the array's order.
 *
 * A TAD (tensor along dimensions) is the sub-array that spans some axes at one index of the others.
 * The axes are given as to a reduction; ND_ALL_AXES makes the whole array the one TAD. */
ND_API nd_array *nd_tad_shape_info(const nd_array *array, int axis_count, const int *axes);

/* Returns an i64 vector of the offsets of the array's TADs (see nd_tad_shape_info). They count
 * elements from the array's first element, and come in C order of the other axes. There may be at
 * most 2^27. */
ND_API nd_array *nd_tad_offsets(const nd_array *array, int axis_count, const int *axes);

#endif
