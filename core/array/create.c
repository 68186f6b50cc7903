/* Arrays that need no kernel to make. */
#include "handle.h"

static nd_array *make_empty(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *extents,
                            nd_order order, int device) {
    nd_geometry geometry;
    if (nd_dtype_check(dtype) != ND_OK || nd_engine_check_device(&rt->engine, device) != ND_OK ||
        nd_geometry_make(rank, extents, order, &geometry) != ND_OK)
        return NULL;
    const nd_shape *shape = nd_shape_intern(rt->shapes, dtype, &geometry);
    if (!shape) return NULL;
    nd_array *array = nd_array_create(rt, shape, device);
    nd_shape_release(shape);
    return array;
}

nd_array *nd_empty_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                      nd_order order, int device) {
    if (nd_runtime_check("empty", rt) != ND_OK) return NULL;
    return nd_result_of("empty", make_empty(rt, dtype, rank, shape, order, device));
}

nd_array *nd_empty(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape) {
    return nd_empty_ex(rt, dtype, rank, shape, ND_ORDER_C, 0);
}

static nd_array *make_scalar(nd_runtime *rt, nd_dtype dtype, nd_element value) {
    if (nd_runtime_check("scalar", rt) != ND_OK) return NULL;
    nd_array *array = nd_result_of("scalar", make_empty(rt, dtype, 0, NULL, ND_ORDER_C, 0));
    if (!array) return NULL;
    array->is_weak = true;
    nd_buffer *buffer = array->view.buffer;
    buffer->is_constant = true;
    buffer->constant = value;
    buffer->version = 1;
    return array;
}

nd_array *nd_scalar(nd_runtime *rt, double value) {
    return make_scalar(rt, ND_F64, (nd_element){.parts = {value}});
}

nd_array *nd_scalar_int(nd_runtime *rt, int64_t value) {
    return make_scalar(rt, ND_I64, (nd_element){.integer = value});
}

nd_array *nd_scalar_complex(nd_runtime *rt, double real, double imag) {
    return make_scalar(rt, ND_C128, (nd_element){.parts = {real, imag}});
}
