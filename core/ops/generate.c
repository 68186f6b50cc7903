/* New arrays whose elements follow from their positions. */
#include "elementwise.h"

#include <inttypes.h>
#include <math.h>
#include <nd/create.h>
#include <nd/index.h>

static nd_status make_fill_step(nd_runtime *rt, int rank, const int64_t *shape,
                                const nd_array *value, int device, nd_step *step) {
    ND_TRY(nd_runtime_check(step->name, rt));
    ND_TRY(nd_array_check(step->name, value));
    if (value->rt != rt) return nd_fail(ND_ERROR_ARGUMENT, "the value is of another runtime");
    ND_TRY(nd_dtype_check(step->dtype));
    ND_TRY(nd_engine_check_device(&rt->engine, device));
    ND_TRY(nd_extents_check(rank, shape));
    if (!nd_shape_stretches_to(value->view.shape, rank, shape))
        return nd_fail(ND_ERROR_SHAPE, "shape %s does not broadcast to %s",
                       nd_shape_text(value->view.shape).text, nd_extents_text(rank, shape).text);
    return nd_array_source(value, step->dtype, &step->sources[0]);
}

nd_array *nd_full_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                     const nd_array *value, nd_order order, int device) {
    nd_step step = {.name = "full", .op = ND_OP_CAST, .dtype = dtype, .source_count = 1};
    if (!rt || !value) return nd_result_if(nd_fail_null("full"), NULL);
    if (nd_fail_in("full", make_fill_step(rt, rank, shape, value, device, &step)) != ND_OK)
        return NULL;
    return nd_define(rt, &step, dtype, rank, shape, order, device);
}

nd_array *nd_full(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape, double value) {
    nd_array *scalar = nd_scalar(rt, value);
    nd_array *array = nd_full_ex(rt, dtype, rank, shape, scalar, ND_ORDER_C, 0);
    nd_release(scalar);
    return array;
}

nd_array *nd_zeros(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape) {
    return nd_full(rt, dtype, rank, shape, 0);
}

nd_array *nd_ones(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape) {
    return nd_full(rt, dtype, rank, shape, 1);
}

static nd_order order_like(const nd_shape *shape) {
    return shape->is_f && !shape->is_c ? ND_ORDER_F : ND_ORDER_C;
}

nd_array *nd_empty_like(const nd_array *array) {
    if (nd_array_check("empty_like", array) != ND_OK) return NULL;
    const nd_shape *shape = array->view.shape;
    return nd_empty_ex(array->rt, shape->dtype, shape->rank, shape->extents, order_like(shape),
                       nd_array_device(array));
}

nd_array *nd_full_like(const nd_array *array, const nd_array *value) {
    if (nd_array_check("full_like", array) != ND_OK) return NULL;
    const nd_shape *shape = array->view.shape;
    return nd_full_ex(array->rt, shape->dtype, shape->rank, shape->extents, value,
                      order_like(shape), nd_array_device(array));
}

static nd_array *constant_like(const char *name, const nd_array *array, int64_t value) {
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    return nd_compose_end(name, array->rt, nd_full_like(array, nd_scalar_int(array->rt, value)));
}

nd_array *nd_zeros_like(const nd_array *array) { return constant_like("zeros_like", array, 0); }

nd_array *nd_ones_like(const nd_array *array) { return constant_like("ones_like", array, 1); }

/* How far each element of a matrix lies above the main diagonal. */
static nd_array *diagonal_numbers(const char *name, nd_runtime *rt, int64_t rows, int64_t columns,
                                  int device) {
    return nd_offsets(name, rt, &(nd_geometry){2, {rows, columns}, {-1, 1}}, device);
}

nd_array *nd_eye_ex(nd_runtime *rt, nd_dtype dtype, int64_t rows, int64_t columns, int64_t offset) {
    if (!nd_create_begin("eye", rt, dtype)) return NULL;
    nd_array *on = nd_binary("eye", ND_OP_EQUAL, diagonal_numbers("eye", rt, rows, columns, 0),
                             nd_scalar_int(rt, offset));
    return nd_compose_end("eye", rt, nd_convert("eye", on, dtype));
}

nd_array *nd_eye(nd_runtime *rt, nd_dtype dtype, int64_t n) {
    return nd_eye_ex(rt, dtype, n, n, 0);
}

static nd_array *triangle(const char *name, const nd_array *array, int64_t offset, bool upper) {
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    nd_runtime *rt = array->rt;
    const nd_shape *shape = array->view.shape;
    if (shape->rank < 2) {
        nd_set_error(ND_ERROR_SHAPE, "shape %s has fewer than two axes", nd_shape_text(shape).text);
        return nd_compose_end(name, rt, NULL);
    }
    nd_geometry geometry = nd_shape_geometry(shape);
    for (int axis = 0; axis < shape->rank; axis++)
        geometry.strides[axis] = axis < shape->rank - 2 ? 0 : axis == shape->rank - 2 ? -1 : 1;
    nd_array *above = nd_offsets(name, rt, &geometry, array->view.buffer->device);
    nd_array *bound = nd_scalar_int(rt, offset);
    nd_array *kept =
        nd_binary(name, ND_OP_LESS_EQUAL, upper ? bound : above, upper ? above : bound);
    return nd_compose_end(name, rt,
                          nd_choose(name, kept, array, nd_zeros(rt, shape->dtype, 0, NULL)));
}

nd_array *nd_triu(const nd_array *array, int64_t offset) {
    return triangle("triu", array, offset, true);
}

nd_array *nd_tril(const nd_array *array, int64_t offset) {
    return triangle("tril", array, offset, false);
}

static nd_array *positions(const char *name, nd_runtime *rt, int rank, const int64_t *shape) {
    nd_geometry geometry;
    if (nd_geometry_make(rank, shape, ND_ORDER_C, &geometry) != ND_OK) return NULL;
    return nd_offsets(name, rt, &geometry, 0);
}

static nd_array *ramp(const char *name, const nd_array *index, nd_array *start, nd_array *step) {
    return nd_binary(name, ND_OP_ADD, nd_binary(name, ND_OP_MUL, index, step), start);
}

static nd_array *arange(nd_runtime *rt, nd_dtype dtype, double start, double stop, double step) {
    double count = fmax(ceil((stop - start) / step), 0);
    if (count == 0 && (step > 0 ? stop > start : stop < start)) count = 1; /* it underflowed */
    double second = count > 1 ? start + step : start;
    bool whole = nd_dtype_kind(dtype) & ND_KINDS_BITS;
    if (!isfinite(start) || !isfinite(stop) || !isfinite(step) || step == 0 || count > 0x1p62 ||
        (whole && fmax(fabs(start), fabs(second)) >= 0x1p62)) {
        nd_set_error(ND_ERROR_ARGUMENT, "there is no range from %g to %g by %g", start, stop, step);
        return NULL;
    }
    nd_array *index = positions("arange", rt, 1, &(int64_t){(int64_t)count});
    /* As in NumPy, the spacing is that of the first two elements. */
    nd_array *values =
        whole ? ramp("arange", index, nd_scalar_int(rt, (int64_t)start),
                     nd_scalar_int(rt, (int64_t)second - (int64_t)start))
              : ramp("arange", index, nd_scalar(rt, start), nd_scalar(rt, second - start));
    return nd_convert("arange", values, dtype);
}

nd_array *nd_arange(nd_runtime *rt, nd_dtype dtype, double start, double stop, double step) {
    if (!nd_create_begin("arange", rt, dtype)) return NULL;
    return nd_compose_end("arange", rt, arange(rt, dtype, start, stop, step));
}

static nd_array *arange_int(const char *name, nd_runtime *rt, nd_dtype dtype, int64_t start,
                            int64_t stop, int64_t step) {
    /* Unsigned arithmetic holds the distance between any two ends. */
    uint64_t distance = (uint64_t)stop - (uint64_t)start, stride = (uint64_t)step, count = 0;
    if (step > 0 && stop > start) count = (distance - 1) / stride + 1;
    if (step < 0 && stop < start) count = (-distance - 1) / -stride + 1;
    if (step == 0 || count > INT64_MAX) {
        nd_set_error(ND_ERROR_ARGUMENT,
                     "there is no range from %" PRId64 " to %" PRId64 " by %" PRId64, start, stop,
                     step);
        return NULL;
    }
    int64_t last = (int64_t)((uint64_t)start + (count - 1) * stride);
    if (count > 0 && nd_dtype_kind(dtype) == ND_KIND_INT &&
        !(nd_integer_fits(start, dtype) && nd_integer_fits(last, dtype))) {
        nd_set_error(ND_ERROR_DTYPE,
                     "the integers from %" PRId64 " to %" PRId64 " do not fit in %s", start, last,
                     nd_dtype_name(dtype));
        return NULL;
    }
    nd_array *index = positions(name, rt, 1, &(int64_t){(int64_t)count});
    return nd_convert(name, ramp(name, index, nd_scalar_int(rt, start), nd_scalar_int(rt, step)),
                      dtype);
}

nd_array *nd_arange_int(nd_runtime *rt, nd_dtype dtype, int64_t start, int64_t stop, int64_t step) {
    const char *name = "arange_int";
    if (!nd_create_begin(name, rt, dtype)) return NULL;
    return nd_compose_end(name, rt, arange_int(name, rt, dtype, start, stop, step));
}

static nd_array *spaced(const char *name, nd_runtime *rt, double start, double stop, int64_t count,
                        bool endpoint) {
    int64_t steps = count > 0 ? count - endpoint : 0;
    nd_array *index = positions(name, rt, 1, &count);
    /* Ends whose distance overflows are halved, and the points doubled. */
    double unit = isinf(stop - start) && isfinite(start) && isfinite(stop) ? 2 : 1;
    double step = steps > 0 ? (stop / unit - start / unit) / (double)steps : 0;
    nd_array *values = ramp(name, index, nd_scalar(rt, start / unit), nd_scalar(rt, step));
    if (unit != 1) values = nd_binary(name, ND_OP_MUL, values, nd_scalar(rt, unit));
    if (endpoint && steps > 0)
        values = nd_choose(name, nd_binary(name, ND_OP_EQUAL, index, nd_scalar_int(rt, steps)),
                           nd_scalar(rt, stop), values);
    return values;
}

nd_array *nd_linspace_ex(nd_runtime *rt, nd_dtype dtype, double start, double stop, int64_t count,
                         bool endpoint) {
    const char *name = "linspace";
    if (!nd_create_begin(name, rt, dtype)) return NULL;
    nd_array *values = spaced(name, rt, start, stop, count, endpoint);
    if (nd_dtype_kind(dtype) == ND_KIND_INT) values = nd_unary(name, ND_OP_FLOOR, values);
    return nd_compose_end(name, rt, nd_convert(name, values, dtype));
}

nd_array *nd_linspace(nd_runtime *rt, nd_dtype dtype, double start, double stop, int64_t count) {
    return nd_linspace_ex(rt, dtype, start, stop, count, true);
}

nd_array *nd_linspace_complex(nd_runtime *rt, nd_dtype dtype, const double *start,
                              const double *stop, int64_t count, bool endpoint) {
    const char *name = "linspace";
    if (!nd_create_begin(name, rt, dtype)) return NULL;
    nd_array *values = NULL;
    if (nd_dtype_kind(dtype) != ND_KIND_COMPLEX)
        nd_set_error(ND_ERROR_DTYPE, "%s is no complex dtype", nd_dtype_name(dtype));
    else if (!start || !stop)
        nd_set_error(ND_ERROR_ARGUMENT, "an end is NULL");
    else
        values = nd_from_parts(name, spaced(name, rt, start[0], stop[0], count, endpoint),
                               spaced(name, rt, start[1], stop[1], count, endpoint));
    return nd_compose_end(name, rt, nd_convert(name, values, dtype));
}
