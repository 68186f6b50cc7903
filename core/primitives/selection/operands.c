#include "operands.h"

#include <nd/ops.h>
#include <nd/view.h>

const nd_array *nd_dense(const nd_array *array, nd_dtype dtype) {
    if (!array) return NULL;
    const nd_shape *shape = array->view.shape;
    bool suits = shape->is_c && shape->dtype == dtype && !array->view.buffer->is_constant;
    return suits ? array : nd_copy_ex(array, dtype, ND_ORDER_C);
}

nd_array *nd_merge_axes(const nd_array *array, int first, int count) {
    if (!array) return NULL;
    const nd_shape *shape = array->view.shape;
    int64_t extents[ND_MAX_RANK + 1];
    extents[first] = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axis >= first && axis < first + count)
            extents[first] *= shape->extents[axis];
        else
            extents[axis < first ? axis : axis - count + 1] = shape->extents[axis];
    }
    return nd_reshape(array, shape->rank - count + 1, extents);
}

nd_array *nd_flat(const nd_array *array) { return nd_merge_axes(array, 0, nd_array_rank(array)); }

nd_status nd_write_back(nd_array *array, const nd_array *reshaped) {
    if (reshaped->view.buffer == array->view.buffer) return ND_OK;
    const nd_shape *shape = array->view.shape;
    return nd_assign(array, nd_reshape(reshaped, shape->rank, shape->extents));
}

nd_status nd_results_begin(const char *name, const nd_array *array, nd_array **const *results,
                           size_t count) {
    bool has_places = true;
    for (size_t i = 0; i < count; i++) {
        if (results[i])
            *results[i] = NULL;
        else
            has_places = false;
    }
    ND_TRY(nd_array_check(name, array));
    if (!has_places) return nd_fail(ND_ERROR_ARGUMENT, "%s: the place for a result is NULL", name);
    return nd_fail_in(name, nd_scope_begin(array->rt));
}

nd_status nd_results_end(const char *name, nd_runtime *rt, nd_status status,
                         nd_array **const *results, size_t count) {
    for (size_t i = 0; i < count && status == ND_OK; i++)
        if (!*results[i]) status = nd_fail_null(name);
    for (size_t i = 0; i < count; i++) *results[i] = status == ND_OK ? nd_keep(*results[i]) : NULL;
    return nd_status_end(name, rt, status);
}

nd_status nd_status_end(const char *name, nd_runtime *rt, nd_status status) {
    (void)nd_scope_end(rt);
    return nd_fail_in(name, status);
}
