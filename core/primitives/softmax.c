/* Softmax, as a primitive where its lines are contiguous, and otherwise as three fused passes. */
#include "decompose/decompositions.h"
#include "reduce.h"
#include "table.h"

#include <nd/ops.h>
#include <nd/plugin/primitives.h>

nd_status nd_decompose_softmax(const nd_invocation *whole) {
    return nd_assign(nd_invocation_output(whole, ND_SOFTMAX_RESULT),
                     nd_softmax_in_passes(whole->arrays[ND_SOFTMAX_INPUT], 1, (int[]){-1}));
}

static bool suits_primitive(const nd_shape *shape, uint32_t axes) {
    return shape->rank > 0 && shape->is_c && nd_dtype_kind(shape->dtype) == ND_KIND_FLOAT &&
           shape->size > 0 && (axes & ((1U << shape->rank) - 1)) == 1U << (shape->rank - 1);
}

static nd_array *invoke(const nd_array *array) {
    nd_invocation call = {.primitive = nd_primitive_of(ND_PRIMITIVE_SOFTMAX),
                          .operation = "softmax",
                          .device = nd_arrays_device(&array, 1),
                          .arrays = {array}};
    if (nd_invocation_make_outputs(&call, 0, false) != ND_OK) return NULL;
    return nd_result_if(nd_invoke(&call), nd_invocation_output(&call, ND_SOFTMAX_RESULT));
}

nd_array *nd_softmax_ex(const nd_array *array, int axis_count, const int *axes) {
    uint32_t mask;
    if (nd_axes_mask("softmax", array, axis_count, axes, &mask) != ND_OK) return NULL;
    if (suits_primitive(array->view.shape, mask)) {
        nd_error error;
        nd_error_save(&error);
        nd_array *result = invoke(array);
        if (result || nd_error_code() != ND_ERROR_OUT_OF_MEMORY) return result;
        nd_error_restore(&error); /* the passes need not store a pending input */
    }
    return nd_softmax_in_passes(array, axis_count, axes);
}

nd_array *nd_softmax(const nd_array *array) { return nd_softmax_ex(array, ND_ALL_AXES, NULL); }
