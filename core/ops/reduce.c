#include "reduce.h"

#include "elementwise.h"
#include "tad.h"

enum { SHORTEST_LINE = 1024 };

static nd_array *reduce_nothing(const char *name, const nd_array *array, nd_reduction reduction,
                                nd_dtype dtype, const nd_shape *result) {
    if (reduction != ND_REDUCE_SUM && reduction != ND_REDUCE_PROD) {
        nd_set_error(ND_ERROR_SHAPE, "%s: shape %s has no elements along the axes", name,
                     nd_shape_text(array->view.shape).text);
        return NULL;
    }
    nd_source identity = {
        .dtype = ND_I64, .cast_to = dtype, .scalar.integer = reduction == ND_REDUCE_PROD};
    nd_step step = {name, ND_OP_CAST, dtype, 1, {identity}};
    return nd_define(array->rt, &step, dtype, result->rank, result->extents, ND_ORDER_C,
                     array->view.buffer->device);
}

static nd_array *reduce_to(nd_pass *pass, const nd_array *array, nd_dtype dtype,
                           const nd_shape *shown, const nd_shape *kept) {
    const nd_shape *space = array->view.shape;
    for (int axis = 0; space->size == 0 && axis < space->rank; axis++)
        if ((pass->axes >> axis & 1) && space->extents[axis] == 0)
            return reduce_nothing(pass->name, array, pass->reduction, dtype, shown);
    nd_array *result =
        nd_result_of(pass->name, nd_array_create(array->rt, shown, array->view.buffer->device));
    if (!result || space->size == 0) return result;
    pass->output = (nd_view){result->view.buffer, kept, 0};
    nd_status status = nd_array_source(array, dtype, &pass->value);
    return nd_result_if(status == ND_OK ? nd_queue_run_pass(pass) : status, result);
}

static bool finds_index(const nd_pass *pass) {
    return pass->reduction == ND_REDUCE_ARGMIN || pass->reduction == ND_REDUCE_ARGMAX;
}

/* Of `pass`, the name, reduction, axes and form are given. */
static nd_array *reduce_at_once(nd_pass pass, const nd_array *array, nd_dtype dtype,
                                bool keep_axes) {
    if (!array) return NULL;
    nd_cached shapes;
    nd_status status =
        nd_tad_result_shapes(array, pass.axes, finds_index(&pass) ? ND_I64 : dtype, &shapes);
    if (nd_fail_in(pass.name, status) != ND_OK) return NULL;
    const nd_shape *kept = shapes.other_shape;
    pass.kind = ND_KERNEL_REDUCE;
    pass.space = array->view.shape;
    nd_array *result = reduce_to(&pass, array, dtype, keep_axes ? kept : shapes.view.shape, kept);
    nd_cached_release(&shapes);
    return result;
}

/* The last of the axes, as few as make a line worth a result of its own. Returns 0 if that leaves
 * no others. */
static uint32_t inner_axes(const nd_shape *space, uint32_t axes, int64_t *points) {
    uint32_t inner = 0;
    *points = 1;
    for (int axis = space->rank - 1; axis >= 0; axis--) {
        if (!(axes >> axis & 1) || space->extents[axis] == 1) continue;
        if (*points >= SHORTEST_LINE) return inner;
        inner |= 1U << axis;
        *points *= space->extents[axis];
    }
    return 0;
}

/* Of the lines that hold the extreme, the first one's position comes first. */
static nd_array *find_in_lines(nd_pass inner, nd_pass outer, const nd_array *array, nd_dtype dtype,
                               int64_t line_points, bool keep_axes) {
    const char *name = inner.name;
    nd_array *places = reduce_at_once(inner, array, dtype, true);
    inner.reduction = outer.reduction =
        inner.reduction == ND_REDUCE_ARGMIN ? ND_REDUCE_MIN : ND_REDUCE_MAX;
    nd_array *extremes = places ? reduce_at_once(inner, array, dtype, true) : NULL;
    if (!extremes) return NULL;
    nd_geometry lines = nd_shape_geometry(extremes->view.shape);
    for (int axis = lines.rank - 1; axis >= 0; axis--) {
        lines.strides[axis] = outer.axes >> axis & 1 ? line_points : 0;
        if (outer.axes >> axis & 1) line_points *= lines.extents[axis];
    }
    nd_array *starts = nd_offsets(name, array->rt, &lines, array->view.buffer->device);
    nd_array *holds = nd_binary(
        name, ND_OP_BITWISE_OR, nd_binary(name, ND_OP_NOT_EQUAL, extremes, extremes),
        nd_binary(name, ND_OP_EQUAL, extremes, reduce_at_once(outer, extremes, dtype, true)));
    nd_array *candidates = nd_choose(name, holds, nd_binary(name, ND_OP_ADD, starts, places),
                                     nd_scalar_int(array->rt, INT64_MAX));
    outer.reduction = ND_REDUCE_MIN;
    return reduce_at_once(outer, candidates, ND_I64, keep_axes);
}

/* The queue runs a long chain in tiles of whole lines, so several long axes take two passes. */
static nd_array *reduce(nd_pass pass, const nd_array *array, nd_dtype dtype, bool keep_axes) {
    int64_t line_points;
    nd_pass inner = pass, outer = pass;
    inner.axes = inner_axes(array->view.shape, pass.axes, &line_points);
    if (!inner.axes || !nd_queue_needs_tiles(&array->view))
        return reduce_at_once(pass, array, dtype, keep_axes);
    if (!nd_compose_begin(pass.name, &array, 1)) return NULL;
    /* The root of a sum of powers is that of the powers of its lines' roots. */
    outer.sum = (nd_sum_form){pass.sum.takes_root ? pass.sum.power : 0, 0, pass.sum.takes_root};
    nd_array *result =
        finds_index(&pass)
            ? find_in_lines(inner, outer, array, dtype, line_points, keep_axes)
            : reduce_at_once(outer, reduce_at_once(inner, array, dtype, true), dtype, keep_axes);
    return nd_compose_end(pass.name, array->rt, result);
}

nd_array *nd_reduce(const char *name, const nd_array *array, nd_reduction reduction, nd_dtype dtype,
                    uint32_t axes, bool keep_axes) {
    if (nd_array_check(name, array) != ND_OK) return NULL;
    return reduce((nd_pass){.reduction = reduction, .axes = axes, .name = name}, array, dtype,
                  keep_axes);
}

/* For a provider that takes no forms, and for a sum of nothing. */
static nd_array *sum_in_steps(const char *name, const nd_array *array, nd_sum_form form,
                              nd_dtype dtype, uint32_t axes, bool keep_axes) {
    nd_runtime *rt = array->rt;
    if (form.power != 0) {
        array = nd_convert(name, array, dtype);
        array = form.power == 2 ? nd_unary(name, ND_OP_ABS_SQUARED, array)
                                : nd_binary(name, ND_OP_POW, array, nd_scalar(rt, form.power));
        dtype = nd_dtype_real(dtype);
    }
    nd_array *sum = nd_reduce(name, array, ND_REDUCE_SUM, dtype, axes, keep_axes);
    if (form.divisor != 0) sum = nd_binary(name, ND_OP_DIV, sum, nd_scalar(rt, form.divisor));
    if (!form.takes_root) return sum;
    return form.power == 2 ? nd_unary(name, ND_OP_SQRT, sum)
                           : nd_binary(name, ND_OP_POW, sum, nd_scalar(rt, 1 / form.power));
}

nd_array *nd_reduce_sum(const char *name, const nd_array *array, nd_sum_form form, nd_dtype dtype,
                        uint32_t axes, bool keep_axes) {
    if (nd_array_check(name, array) != ND_OK) return NULL;
    if (!array->rt->engine.kernels->kernels.takes_sum_forms || array->view.shape->size == 0)
        return sum_in_steps(name, array, form, dtype, axes, keep_axes);
    nd_pass pass = {.reduction = ND_REDUCE_SUM, .axes = axes, .name = name, .sum = form};
    nd_array *sum = reduce(pass, array, dtype, keep_axes);
    if (form.power == 0 || nd_dtype_kind(dtype) != ND_KIND_COMPLEX) return sum;
    if (form.takes_root) return nd_unary(name, ND_OP_ABS, sum);
    return nd_binary(name, ND_OP_ADD, nd_unary(name, ND_OP_REAL, sum),
                     nd_unary(name, ND_OP_IMAG, sum));
}

nd_status nd_axes_mask(const char *name, const nd_array *array, int count, const int *axes,
                       uint32_t *mask) {
    ND_TRY(nd_array_check(name, array));
    *mask = count == ND_ALL_AXES ? ~0U : 0;
    if (count < ND_ALL_AXES || (count > 0 && !axes))
        return nd_fail(ND_ERROR_ARGUMENT, "%s: there is no list of %d axes", name, count);
    for (int i = 0; i < count; i++) {
        int axis = axes[i];
        ND_TRY(nd_fail_in(name, nd_axis_resolve(array->view.shape->rank, &axis)));
        if (*mask >> axis & 1)
            return nd_fail(ND_ERROR_INDEX, "%s: axis %d is given twice", name, axis);
        *mask |= 1U << axis;
    }
    return ND_OK;
}

nd_array *nd_scan(const char *name, const nd_array *array, nd_reduction reduction, nd_dtype dtype,
                  int axis) {
    if (nd_array_check(name, array) != ND_OK) return NULL;
    const nd_shape *space = array->view.shape;
    if (nd_fail_in(name, nd_axis_resolve(space->rank, &axis)) != ND_OK) return NULL;
    nd_array *result = nd_empty_ex(array->rt, dtype, space->rank, space->extents, ND_ORDER_C,
                                   array->view.buffer->device);
    if (!result || space->size == 0) return result;
    nd_pass pass = {ND_KERNEL_SCAN, reduction, space, 1U << axis, result->view, .name = name};
    nd_status status = nd_array_source(array, dtype, &pass.value);
    return nd_result_if(status == ND_OK ? nd_queue_run_pass(&pass) : status, result);
}
