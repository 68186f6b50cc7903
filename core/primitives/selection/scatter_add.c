/* scatter_add and bincount, which bring their arrays to the primitive's rows and dtypes. */
#include "gather.h"
#include "operands.h"
#include "table.h"

#include <inttypes.h>
#include <nd/nd.h>
#include <nd/plugin/primitives.h>

/* The primitive's time and workspace grow with the target. So one that has this many elements, and
 * this many rows for each index, is cut down to the rows that are added to. */
enum { SPARSE_ELEMENTS = 1 << 20, SPARSE_ROWS = 8 };

static nd_dtype summed_as(nd_dtype dtype) {
    if (!(nd_dtype_kind(dtype) & ND_KINDS_INEXACT)) return ND_I64;
    return nd_dtype_promote(dtype, ND_F32);
}

/* An i64 vector. A u64 that is too large for it must not wrap into range. */
static const nd_array *index_vector(const char *name, const nd_array *indices) {
    if (indices->view.shape->dtype == ND_U64)
        indices = nd_minimum(indices, nd_scalar_int(indices->rt, INT64_MAX));
    return nd_dense(nd_flat(nd_convert(name, indices, ND_I64)), ND_I64);
}

/* The target and the values are matrices. Nothing is empty. */
static nd_status add_rows(const char *name, nd_array *target, const nd_array *indices,
                          const nd_array *values, bool wraps) {
    if (!target || !indices || !values) return nd_fail_null(name);
    nd_dtype dtype = summed_as(target->view.shape->dtype);
    int device = target->view.buffer->device;
    nd_array *sums = (nd_array *)nd_dense(target, dtype);
    values = nd_dtype_kind(dtype) & ND_KIND_COMPLEX ? nd_dense(values, dtype) : values;
    nd_array *info = nd_empty_ex(target->rt, ND_I32, 0, NULL, ND_ORDER_C, device);
    if (!sums || !values || !info) return nd_fail_null(name);
    nd_scatter_add_attributes attributes = {sizeof attributes, wraps};
    ND_TRY(nd_invoke(&(nd_invocation){nd_primitive_of(ND_PRIMITIVE_SCATTER_ADD),
                                      name,
                                      device,
                                      {sums, indices, values, info},
                                      .call.attributes = &attributes}));
    ND_TRY(nd_watch_indices(name, sums, info));
    return nd_write_back(target, sums);
}

static nd_array *as_rows(const nd_array *array) {
    return nd_merge_axes(array, 1, nd_array_rank(array) - 1);
}

/* Equal indices share the slot where the first of them lies when they are sorted. */
static nd_status add_sparsely(const char *name, nd_array *target, const nd_array *indices,
                              const nd_array *values) {
    nd_array *rows = nd_remainder(indices, nd_scalar_int(target->rt, nd_array_extent(target, 0)));
    nd_array *sorted = nd_sort(rows), *slots = nd_searchsorted(sorted, rows);
    nd_array *sums = nd_gather(name, target, 0, sorted);
    ND_TRY(add_rows(name, as_rows(sums), slots, values, false));
    return nd_checked_scatter(name, target, indices, nd_gather(name, sums, 0, slots), 0);
}

static nd_array *with_axis_first(const nd_array *array, int axis) {
    int order[ND_MAX_RANK] = {axis}, rank = nd_array_rank(array);
    for (int i = 1; i < rank; i++) order[i] = i <= axis ? i - 1 : i;
    return nd_permute(array, rank, order);
}

/* In the dtype of the sums. Integers go by way of the array's, which a weak one has to fit. */
static const nd_array *terms_for(const char *name, const nd_array *values, nd_dtype dtype) {
    if (!(nd_dtype_kind(dtype) & ND_KINDS_INEXACT)) values = nd_convert(name, values, dtype);
    values = nd_convert(name, values, summed_as(dtype));
    return values && values->view.buffer->is_constant ? nd_copy(values) : values;
}

static nd_status scatter_add(const char *name, nd_array *array, const nd_array *indices,
                             const nd_array *values, int axis, bool wraps) {
    const nd_shape *shape = array->view.shape;
    nd_geometry picked;
    ND_TRY(nd_array_check_writable(name, array));
    ND_TRY(nd_picked_extents(shape, &axis, indices->view.shape, &picked));
    if (nd_dtype_kind(values->view.shape->dtype) > nd_dtype_kind(shape->dtype))
        return nd_fail(ND_ERROR_DTYPE, "%s values cannot be added to an array of %s",
                       nd_dtype_name(values->view.shape->dtype), nd_dtype_name(shape->dtype));
    nd_array *spread = nd_spread_values(terms_for(name, values, shape->dtype), &picked);
    if (!spread) return nd_fail_null(name);
    if (spread->view.shape->size == 0) return ND_OK;

    nd_array *target = with_axis_first(array, axis);
    nd_array *terms =
        as_rows(with_axis_first(nd_merge_axes(spread, axis, indices->view.shape->rank), axis));
    const nd_array *rows = index_vector(name, indices);
    if (!target || !terms || !rows) return nd_fail_null(name);
    if (wraps && shape->size >= SPARSE_ELEMENTS &&
        shape->extents[axis] / SPARSE_ROWS >= nd_array_size(rows))
        return add_sparsely(name, target, rows, terms);
    nd_array *matrix = as_rows(target);
    ND_TRY(add_rows(name, matrix, rows, terms, wraps));
    return nd_write_back(target, matrix);
}

nd_status nd_scatter_add(nd_array *array, const nd_array *indices, const nd_array *values,
                         int axis) {
    const char *name = "scatter_add";
    if (!nd_compose_begin(name, (const nd_array *[]){array, indices, values}, 3))
        return nd_fail_null(name);
    return nd_status_end(name, array->rt, scatter_add(name, array, indices, values, axis, true));
}

static nd_status choose_length(const nd_array *indices, int64_t *length) {
    const nd_shape *shape = indices->view.shape;
    ND_TRY(nd_indices_check(shape));
    if (shape->rank != 1)
        return nd_fail(ND_ERROR_SHAPE, "the indices have shape %s, and are no vector",
                       nd_shape_text(shape).text);
    if (*length != ND_LENGTH_FROM_DATA || shape->size == 0) {
        if (*length == ND_LENGTH_FROM_DATA) *length = 0;
        return ND_OK;
    }
    int64_t largest;
    ND_TRY(nd_item_int(nd_max(index_vector("bincount", indices)), &largest));
    if (largest < 0 || largest == INT64_MAX)
        return nd_fail(ND_ERROR_INDEX, "the index %" PRId64 " is out of range", largest);
    *length = largest + 1;
    return ND_OK;
}

static nd_array *bincount(const nd_array *indices, const nd_array *weights, nd_dtype dtype,
                          int64_t length) {
    if (!weights || choose_length(indices, &length) != ND_OK) return NULL;
    nd_array *bins = nd_full_ex(indices->rt, dtype, 1, &length, nd_scalar_int(indices->rt, 0),
                                ND_ORDER_C, nd_arrays_device(&indices, 1));
    return bins && scatter_add("bincount", bins, indices, weights, 0, false) == ND_OK ? bins : NULL;
}

nd_array *nd_bincount(const nd_array *indices, int64_t length) {
    if (!nd_compose_begin("bincount", &indices, 1)) return NULL;
    return nd_compose_end("bincount", indices->rt,
                          bincount(indices, nd_scalar_int(indices->rt, 1), ND_I64, length));
}

nd_array *nd_bincount_ex(const nd_array *indices, const nd_array *weights, int64_t length) {
    if (!nd_compose_begin("bincount", (const nd_array *[]){indices, weights}, 2)) return NULL;
    return nd_compose_end("bincount", indices->rt, bincount(indices, weights, ND_F64, length));
}
