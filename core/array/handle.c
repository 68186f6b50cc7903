#include "handle.h"

#include "external.h"

#include <nd/tables.h>

void nd_set_stale_array_error(const char *operation, const nd_array *array) {
    static const nd_handle_kind kind = {
        "an array", "released by nd_release",
        "released: by nd_release, when its scope ended, or when its runtime was closed"};
    nd_set_stale_error(operation, &kind, &array->stamp);
}

nd_status nd_array_check_writable(const char *operation, const nd_array *array) {
    if (array->view.buffer->is_constant)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: a scalar from nd_scalar is read-only", operation);
    if (array->is_read_only)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: %s is read-only", operation,
                       nd_buffer_is_external(array->view.buffer) ? "the wrapped memory"
                                                                 : "a cached table");
    if (array->view.shape->repeats)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: a broadcast view of shape %s is read-only",
                       operation, nd_shape_text(array->view.shape).text);
    return ND_OK;
}

/* Takes over the view's references, also on failure. */
static inline nd_array *make_handle(nd_runtime *rt, nd_view view, bool retained) {
    nd_array *array = nd_owners_make_handle(&rt->owners, retained);
    if (!array) {
        nd_shape_release(view.shape);
        rt->release_buffer(view.buffer);
        return NULL;
    }
    array->view = view;
    array->rt = rt;
    array->is_weak = array->is_read_only = false;
    return array;
}

nd_array *nd_array_create(nd_runtime *rt, const nd_shape *shape, int device) {
    nd_view view = {.shape = shape};
    view.buffer = nd_buffer_create(&rt->engine, nd_view_bytes(&view), device);
    if (!view.buffer) return NULL;
    nd_shape_retain(shape);
    return make_handle(rt, view, false);
}

nd_array *nd_array_view(const nd_array *array, const nd_geometry *geometry, int64_t offset) {
    const nd_shape *shape = nd_shape_intern(array->rt->shapes, array->view.shape->dtype, geometry);
    if (!shape) return NULL;
    nd_external *external = array->view.buffer->external;
    if (external && shape->size < array->view.shape->size)
        external->part_width = nd_dtype_bytes(shape->dtype);
    offset = shape->size == 0 ? 0 : array->view.offset + offset;
    nd_view view = {nd_buffer_retain(array->view.buffer), shape, offset};
    return array->is_read_only ? nd_array_read_only(array->rt, view)
                               : make_handle(array->rt, view, false);
}

nd_array *nd_array_read_only(nd_runtime *rt, nd_view view) {
    nd_array *array = make_handle(rt, view, false);
    if (array) array->is_read_only = true;
    return array;
}

nd_array *nd_retain(const nd_array *array) {
    if (nd_array_check("retain", array) != ND_OK) return NULL;
    nd_buffer_retain(array->view.buffer);
    nd_shape_retain(array->view.shape);
    nd_array *retained = make_handle(array->rt, array->view, true);
    if (!retained) return NULL;
    retained->is_weak = array->is_weak;
    retained->is_read_only = array->is_read_only;
    return retained;
}

int nd_arrays_device(const nd_array *const *arrays, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!arrays[i]->view.buffer->is_constant) return arrays[i]->view.buffer->device;
    return 0;
}

/* Asking about NULL is no failure. */
static bool can_ask(const char *operation, const nd_array *array) {
    return array && nd_array_check_live(operation, array) == ND_OK;
}

nd_runtime *nd_array_runtime(const nd_array *array) {
    return can_ask("array_runtime", array) ? array->rt : NULL;
}

nd_dtype nd_array_dtype(const nd_array *array) {
    return can_ask("array_dtype", array) ? array->view.shape->dtype : ND_DTYPE_NONE;
}

int nd_array_rank(const nd_array *array) {
    return can_ask("array_rank", array) ? array->view.shape->rank : -1;
}

const int64_t *nd_array_shape(const nd_array *array) {
    return can_ask("array_shape", array) ? array->view.shape->extents : NULL;
}

int64_t nd_array_extent(const nd_array *array, int axis) {
    if (!can_ask("array_extent", array)) return -1;
    const nd_shape *shape = array->view.shape;
    if (nd_fail_in("array_extent", nd_axis_resolve(shape->rank, &axis)) != ND_OK) return -1;
    return shape->extents[axis];
}

const int64_t *nd_array_strides(const nd_array *array) {
    return can_ask("array_strides", array) ? array->view.shape->strides : NULL;
}

int64_t nd_array_size(const nd_array *array) {
    return can_ask("array_size", array) ? array->view.shape->size : -1;
}

nd_order nd_array_order(const nd_array *array) {
    return can_ask("array_order", array) ? array->view.shape->order : ND_ORDER_C;
}

int64_t nd_array_element_stride(const nd_array *array) {
    return can_ask("array_element_stride", array) ? array->view.shape->element_stride : 0;
}

int nd_array_device(const nd_array *array) {
    return can_ask("array_device", array) ? array->view.buffer->device : -1;
}
