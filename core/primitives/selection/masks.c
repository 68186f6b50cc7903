/* Picking by masks and by several index arrays. Each merges the axes that it picks from. */
#include "gather.h"
#include "operands.h"
#include "reduce.h"

#include <nd/nd.h>

/* The place of the n-th element that is not 0 is where their running count first exceeds n. */
static nd_array *nonzero_places(const char *name, const nd_array *array) {
    nd_array *counts =
        nd_scan(name, nd_flat(nd_convert(name, array, ND_BOOL)), ND_REDUCE_SUM, ND_I64, 0);
    int64_t count = 0;
    if (!counts ||
        (nd_array_size(counts) > 0 && nd_item_int(nd_select(counts, 0, -1), &count) != ND_OK))
        return NULL;
    nd_array *ordinals =
        nd_offsets(name, array->rt, &(nd_geometry){1, {count}, {1}}, nd_arrays_device(&array, 1));
    return nd_searchsorted_ex(counts, ordinals, true);
}

nd_array *nd_flatnonzero(const nd_array *array) {
    if (!nd_compose_begin("flatnonzero", &array, 1)) return NULL;
    return nd_compose_end("flatnonzero", array->rt, nonzero_places("flatnonzero", array));
}

static nd_array *nonzero(const nd_array *array) {
    const nd_shape *shape = array->view.shape;
    if (shape->rank == 0) {
        (void)nd_fail(ND_ERROR_SHAPE, "an array of rank 0 has no indices");
        return NULL;
    }
    nd_array *rows[ND_MAX_RANK], *rest = nonzero_places("nonzero", array);
    for (int axis = shape->rank - 1; axis > 0; axis--) {
        nd_array *extent = nd_scalar_int(array->rt, shape->extents[axis]);
        rows[axis] = nd_remainder(rest, extent);
        rest = nd_floor_divide(rest, extent);
    }
    rows[0] = rest;
    return nd_stack((size_t)shape->rank, rows, 0);
}

nd_array *nd_nonzero(const nd_array *array) {
    if (!nd_compose_begin("nonzero", &array, 1)) return NULL;
    return nd_compose_end("nonzero", array->rt, nonzero(array));
}

static nd_status check_mask(const nd_shape *shape, const nd_shape *mask) {
    if (mask->dtype != ND_BOOL)
        return nd_fail(ND_ERROR_DTYPE, "the mask is %s, not bool", nd_dtype_name(mask->dtype));
    bool matches = mask->rank <= shape->rank;
    for (int axis = 0; matches && axis < mask->rank; axis++)
        matches = mask->extents[axis] == shape->extents[axis];
    if (matches) return ND_OK;
    return nd_fail(ND_ERROR_SHAPE, "a mask of shape %s does not match the leading axes of %s",
                   nd_shape_text(mask).text, nd_shape_text(shape).text);
}

nd_array *nd_take_mask(const nd_array *array, const nd_array *mask) {
    const char *name = "take_mask";
    if (!nd_compose_begin(name, (const nd_array *[]){array, mask}, 2)) return NULL;
    nd_array *result = NULL;
    if (check_mask(array->view.shape, mask->view.shape) == ND_OK)
        result = nd_gather(name, nd_merge_axes(array, 0, mask->view.shape->rank), 0,
                           nonzero_places(name, mask));
    return nd_compose_end(name, array->rt, result);
}

/* `values` has a row for each place that the mask should pick, and the array's other axes. */
static nd_status put_rows(const char *name, nd_array *array, const nd_array *mask,
                          const nd_array *values) {
    if (!values || !mask) return nd_fail_null(name);
    nd_runtime *rt = array->rt;
    int64_t count = nd_array_extent(values, 0);
    nd_array *fits = nd_equal(nd_sum(mask), nd_scalar_int(rt, count));
    if (count > 0) {
        nd_array *rows = nd_sub(nd_cumsum(mask), nd_scalar_int(rt, 1));
        rows = nd_clip(rows, nd_scalar_int(rt, 0), nd_scalar_int(rt, count - 1));
        nd_array *spread = nd_reshape(nd_gather(name, values, 0, rows), array->view.shape->rank,
                                      array->view.shape->extents);
        ND_TRY(nd_assign(array, nd_where(nd_logical_and(mask, fits), spread, array)));
    }
    nd_array *code = nd_convert(name, nd_logical_not(fits), ND_I32);
    const nd_check_kind kind = {name, ND_ERROR_SHAPE,
                                "the mask does not pick as many places as there are values", NULL};
    return code ? nd_queue_watch(&array, 1, code, &kind) : nd_fail_null(name);
}

static nd_status put_mask(const char *name, nd_array *array, const nd_array *mask,
                          const nd_array *values) {
    const nd_shape *shape = array->view.shape, *given = values->view.shape;
    ND_TRY(nd_array_check_writable(name, array));
    ND_TRY(check_mask(shape, mask->view.shape));
    int masked = mask->view.shape->rank;
    nd_geometry picked = {.rank = shape->rank - masked + 1};
    if (picked.rank > ND_MAX_RANK) return nd_extents_check(picked.rank, NULL);
    picked.extents[0] = given->rank < picked.rank ? 1 : given->extents[given->rank - picked.rank];
    for (int axis = 1; axis < picked.rank; axis++)
        picked.extents[axis] = shape->extents[masked + axis - 1];
    nd_array *spread = nd_spread_values(nd_convert(name, values, shape->dtype), &picked);
    nd_geometry padded = nd_shape_geometry(shape);
    for (int axis = masked; axis < shape->rank; axis++) padded.extents[axis] = 1;
    mask = nd_reshape(mask, padded.rank, padded.extents);
    if (picked.extents[0] != 1) return put_rows(name, array, mask, spread);
    return nd_assign(array, nd_where(mask, nd_select(spread, 0, 0), array));
}

nd_status nd_put_mask(nd_array *array, const nd_array *mask, const nd_array *values) {
    const char *name = "put_mask";
    if (!nd_compose_begin(name, (const nd_array *[]){array, mask, values}, 3))
        return nd_fail_null(name);
    return nd_status_end(name, array->rt, put_mask(name, array, mask, values));
}

/* One index into the merged axes, which is out of range wherever any of the given ones is. */
static nd_status merge_indices(const char *name, const nd_array *array, size_t count,
                               nd_array *const *indices, int *axis, nd_array **merged) {
    const nd_shape *shape = array->view.shape;
    nd_runtime *rt = array->rt;
    ND_TRY(nd_axis_resolve(shape->rank, axis));
    if (!indices || count == 0 || count > (size_t)(shape->rank - *axis))
        return nd_fail(ND_ERROR_ARGUMENT, "shape %s takes 1 to %d index arrays from axis %d on",
                       nd_shape_text(shape).text, shape->rank - *axis, *axis);
    ND_TRY(nd_list_check(name, (const nd_array *const *)indices, count));
    nd_array *place = nd_scalar_int(rt, 0), *is_bad = NULL;
    for (size_t i = 0; i < count; i++) {
        ND_TRY(nd_arrays_check(name, (const nd_array *[]){array, indices[i]}, 2));
        ND_TRY(nd_indices_check(indices[i]->view.shape));
        int64_t length = shape->extents[*axis + (int)i];
        nd_array *extent = nd_scalar_int(rt, length), *bad = nd_out_of_range(indices[i], length);
        place = nd_add(nd_mul(place, extent),
                       nd_remainder(nd_convert(name, indices[i], ND_I64), extent));
        is_bad = i > 0 ? nd_bitwise_or(is_bad, bad) : bad;
    }
    *merged = nd_where(is_bad, nd_scalar_int(rt, INT64_MAX), place);
    return *merged ? ND_OK : nd_fail_null(name);
}

nd_array *nd_take_at(const nd_array *array, size_t count, nd_array *const *indices, int axis) {
    if (!nd_compose_begin("take_at", &array, 1)) return NULL;
    nd_array *merged, *result = NULL;
    if (merge_indices("take_at", array, count, indices, &axis, &merged) == ND_OK)
        result = nd_checked_gather("take_at", nd_merge_axes(array, axis, (int)count), merged, axis);
    return nd_compose_end("take_at", array->rt, result);
}

static nd_status put_at(nd_array *array, size_t count, nd_array *const *indices,
                        const nd_array *values, int axis) {
    nd_array *merged;
    ND_TRY(nd_array_check_writable("put_at", array));
    ND_TRY(merge_indices("put_at", array, count, indices, &axis, &merged));
    nd_array *target = nd_merge_axes(array, axis, (int)count);
    ND_TRY(nd_checked_scatter("put_at", target, merged, values, axis));
    return nd_write_back(array, target);
}

nd_status nd_put_at(nd_array *array, size_t count, nd_array *const *indices, const nd_array *values,
                    int axis) {
    if (!nd_compose_begin("put_at", (const nd_array *[]){array, values}, 2))
        return nd_fail_null("put_at");
    return nd_status_end("put_at", array->rt, put_at(array, count, indices, values, axis));
}
