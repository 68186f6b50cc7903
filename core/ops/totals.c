/* Sums and products with the array API standard's options. */
#include "elementwise.h"
#include "reduce.h"

#include <nd/create.h>
#include <nd/index.h>

static const nd_array *in_dtype(const char *name, const nd_array *array, nd_dtype dtype) {
    return dtype == ND_DTYPE_NONE ? array : nd_convert(name, array, dtype);
}

/* Integers accumulate in 64 bits, and narrowing the total wraps as each step would have. */
static nd_array *total_as(const char *name,
                          nd_array *(*total)(const nd_array *, int, const int *, bool),
                          const nd_array *array, int axis_count, const int *axes, bool keepdims,
                          nd_dtype dtype) {
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    nd_array *result = total(in_dtype(name, array, dtype), axis_count, axes, keepdims);
    return nd_compose_end(name, array->rt, (nd_array *)in_dtype(name, result, dtype));
}

nd_array *nd_sum_as(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                    nd_dtype dtype) {
    return total_as("sum", nd_sum_ex, array, axis_count, axes, keepdims, dtype);
}

nd_array *nd_prod_as(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                     nd_dtype dtype) {
    return total_as("prod", nd_prod_ex, array, axis_count, axes, keepdims, dtype);
}

nd_array *nd_count_nonzero_ex(const nd_array *array, int axis_count, const int *axes,
                              bool keepdims) {
    const char *name = "count_nonzero";
    uint32_t mask;
    if (nd_axes_mask(name, array, axis_count, axes, &mask) != ND_OK ||
        !nd_compose_begin(name, &array, 1))
        return NULL;
    nd_array *truths = nd_convert(name, array, ND_BOOL);
    return nd_compose_end(name, array->rt,
                          nd_reduce(name, truths, ND_REDUCE_SUM, ND_I64, mask, keepdims));
}

nd_array *nd_count_nonzero(const nd_array *array) {
    return nd_count_nonzero_ex(array, ND_ALL_AXES, NULL, false);
}

static nd_array *after_initial(nd_array *running, int axis, int64_t initial) {
    nd_geometry one = nd_shape_geometry(running->view.shape);
    if (nd_axis_resolve(one.rank, &axis) != ND_OK) return NULL;
    one.extents[axis] = 1;
    nd_array *first =
        nd_full_ex(running->rt, nd_array_dtype(running), one.rank, one.extents,
                   nd_scalar_int(running->rt, initial), ND_ORDER_C, nd_array_device(running));
    return nd_concatenate(2, (nd_array *[]){first, running}, axis);
}

static nd_array *cumulative(const char *name, bool multiplies, const nd_array *array, int axis,
                            nd_dtype dtype, bool include_initial) {
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    nd_array *running =
        (multiplies ? nd_cumprod_ex : nd_cumsum_ex)(in_dtype(name, array, dtype), axis);
    running = (nd_array *)in_dtype(name, running, dtype);
    if (running && include_initial) running = after_initial(running, axis, multiplies ? 1 : 0);
    return nd_compose_end(name, array->rt, running);
}

nd_array *nd_cumulative_sum(const nd_array *array, int axis, nd_dtype dtype, bool include_initial) {
    return cumulative("cumulative_sum", false, array, axis, dtype, include_initial);
}

nd_array *nd_cumulative_prod(const nd_array *array, int axis, nd_dtype dtype,
                             bool include_initial) {
    return cumulative("cumulative_prod", true, array, axis, dtype, include_initial);
}
