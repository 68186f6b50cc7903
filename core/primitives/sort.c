/* The functions of nd/sort.h. */
#include "table.h"

#include <nd/plugin/primitives.h>
#include <nd/sort.h>

static nd_status check_input(const nd_shape *shape, int *axis) {
    if (nd_dtype_kind(shape->dtype) & ND_KIND_COMPLEX)
        return nd_fail(ND_ERROR_DTYPE, "%s %s: complex numbers have no order",
                       nd_dtype_name(shape->dtype), nd_shape_text(shape).text);
    return nd_axis_resolve(shape->rank, axis);
}

static nd_array *sort(const char *operation, const nd_array *array, int axis, int wanted) {
    if (nd_array_check(operation, array) != ND_OK ||
        nd_fail_in(operation, check_input(array->view.shape, &axis)) != ND_OK)
        return NULL;
    nd_sort_attributes attributes = {sizeof attributes, axis};
    nd_invocation call = {nd_primitive_of(ND_PRIMITIVE_SORT),
                          operation,
                          nd_arrays_device(&array, 1),
                          {array},
                          .call.attributes = &attributes};
    if (nd_invocation_make_outputs(&call, ~(1U << wanted), false) != ND_OK) return NULL;
    return nd_result_if(nd_invoke(&call), nd_invocation_output(&call, wanted));
}

nd_array *nd_sort_ex(const nd_array *array, int axis) {
    return sort("sort", array, axis, ND_SORT_VALUES);
}

nd_array *nd_sort(const nd_array *array) { return nd_sort_ex(array, -1); }

nd_array *nd_argsort_ex(const nd_array *array, int axis) {
    return sort("argsort", array, axis, ND_SORT_INDICES);
}

nd_array *nd_argsort(const nd_array *array) { return nd_argsort_ex(array, -1); }
