/* Copies, casts and assignment. */
#include "direct.h"
#include "elementwise.h"
#include "external.h"

#include <nd/ops.h>

static nd_status make_copy_step(const char *name, const nd_array *source, nd_dtype dtype,
                                nd_step *step) {
    *step = (nd_step){.name = name, .op = ND_OP_CAST, .dtype = dtype, .source_count = 1};
    ND_TRY(nd_fail_in(name, nd_dtype_check(dtype)));
    return nd_fail_in(name, nd_array_source(source, dtype, &step->sources[0]));
}

static nd_array *copy_as(const char *name, const nd_array *array, nd_dtype dtype, nd_order order) {
    nd_step step;
    if (nd_array_check(name, array) != ND_OK || make_copy_step(name, array, dtype, &step) != ND_OK)
        return NULL;
    const nd_shape *shape = array->view.shape;
    int device = array->view.buffer->device;
    if (nd_is_out_of_reach(array->view.buffer, device)) {
        nd_array *copy = nd_result_of(
            name, nd_empty_ex(array->rt, dtype, shape->rank, shape->extents, order, device));
        if (!copy) return NULL;
        nd_status status = nd_copy_directly(name, &copy->view, &array->view);
        if (status != ND_DECLINED) return nd_result_if(status, copy);
        nd_release(copy);
    }
    return nd_define(array->rt, &step, dtype, shape->rank, shape->extents, order, device);
}

static nd_order order_of(const nd_array *array) {
    return nd_array_is_live(array) && array->view.shape->is_f && !array->view.shape->is_c
               ? ND_ORDER_F
               : ND_ORDER_C;
}

nd_array *nd_copy(const nd_array *array) {
    return copy_as("copy", array, nd_array_dtype(array), order_of(array));
}

nd_array *nd_copy_ex(const nd_array *array, nd_dtype dtype, nd_order order) {
    return copy_as("copy", array, dtype, order);
}

nd_array *nd_astype(const nd_array *array, nd_dtype dtype) {
    return copy_as("astype", array, dtype, order_of(array));
}

nd_array *nd_convert(const char *name, const nd_array *array, nd_dtype dtype) {
    if (!nd_array_is_live(array) || array->view.shape->dtype != dtype || array->is_weak)
        return copy_as(name, array, dtype, order_of(array));
    nd_geometry geometry = nd_shape_geometry(array->view.shape);
    return nd_result_of(name, nd_array_view(array, &geometry, 0));
}

static nd_status assign_apart(nd_array *target, const nd_array *source) {
    nd_status status = nd_copy_directly("assign", &target->view, &source->view);
    if (status != ND_DECLINED) return status;
    nd_step step;
    ND_TRY(make_copy_step("assign", source, target->view.shape->dtype, &step));
    return nd_queue_assign(&target->view, &step);
}

/* As in NumPy, the source may have extra leading axes of extent 1. */
static bool fits(const nd_shape *source, const nd_shape *target) {
    for (int i = 0; i < source->rank; i++) {
        int axis = i + target->rank - source->rank;
        if (source->extents[i] != 1 && (axis < 0 || source->extents[i] != target->extents[axis]))
            return false;
    }
    return true;
}

nd_status nd_assign(nd_array *target, const nd_array *source) {
    ND_TRY(nd_arrays_check("assign", (const nd_array *[]){target, source}, 2));
    ND_TRY(nd_array_check_writable("assign", target));
    if (!fits(source->view.shape, target->view.shape))
        return nd_fail(ND_ERROR_SHAPE, "assign: shape %s does not broadcast to %s",
                       nd_shape_text(source->view.shape).text,
                       nd_shape_text(target->view.shape).text);
    if (!nd_views_may_overlap(&target->view, &source->view) &&
        !nd_buffers_alias(target->view.buffer, source->view.buffer))
        return assign_apart(target, source);
    nd_array *copy = nd_copy(source);
    nd_status status = copy ? assign_apart(target, copy) : nd_fail_null("assign");
    nd_release(copy);
    return status;
}
