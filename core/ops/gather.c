/* take, take_along_axis and put. Each works inside a scope. */
#include "gather.h"

#include "elementwise.h"
#include "reduce.h"

#include <nd/create.h>
#include <nd/index.h>
#include <nd/ops.h>
#include <nd/view.h>

enum { LEAST_DIGIT_BITS = 4, LEAST_TABLE = 1 << 13 };

typedef struct picking {
    const char *name;
    int axis;
    int64_t extent;     /* of the array along the axis */
    nd_geometry picked; /* the shape of array[..., indices, ...] */
    nd_array *indices;  /* all within the extent; a vector for take and put */
    nd_array *code;     /* not 0 if one was out of range */
} picking;

nd_status nd_indices_check(const nd_shape *indices) {
    if (nd_dtype_kind(indices->dtype) == ND_KIND_INT) return ND_OK;
    return nd_fail(ND_ERROR_DTYPE, "the indices are %s, not integers",
                   nd_dtype_name(indices->dtype));
}

static nd_status check_picking(const nd_shape *shape, int *axis, const nd_shape *indices) {
    ND_TRY(nd_axis_resolve(shape->rank, axis));
    ND_TRY(nd_indices_check(indices));
    if (shape->extents[*axis] > 0 || indices->size == 0) return ND_OK;
    return nd_fail(ND_ERROR_INDEX, "axis %d of shape %s is empty", *axis,
                   nd_shape_text(shape).text);
}

nd_status nd_picked_extents(const nd_shape *shape, int *axis, const nd_shape *indices,
                            nd_geometry *picked) {
    ND_TRY(check_picking(shape, axis, indices));
    picked->rank = shape->rank - 1 + indices->rank;
    if (picked->rank > ND_MAX_RANK) return nd_extents_check(picked->rank, NULL);
    for (int i = 0; i < picked->rank; i++) {
        int inner = i - *axis;
        picked->extents[i] = inner < 0               ? shape->extents[i]
                             : inner < indices->rank ? indices->extents[inner]
                                                     : shape->extents[i + 1 - indices->rank];
    }
    return nd_extents_check(picked->rank, picked->extents);
}

nd_array *nd_out_of_range(const nd_array *indices, int64_t extent) {
    if (!indices) return NULL;
    return nd_bitwise_or(nd_less(indices, nd_scalar_int(indices->rt, -extent)),
                         nd_greater_equal(indices, nd_scalar_int(indices->rt, extent)));
}

static nd_status bring_into_range(picking *self, const nd_array *array, const nd_array *given) {
    const char *name = self->name;
    self->extent = array->view.shape->extents[self->axis];
    nd_array *any_bad =
        nd_reduce(name, nd_out_of_range(given, self->extent), ND_REDUCE_SUM, ND_BOOL, ~0U, false);
    self->code = nd_convert(name, any_bad, ND_I32);
    self->indices = nd_binary(name, ND_OP_REMAINDER, nd_convert(name, given, ND_I64),
                              nd_scalar_int(array->rt, self->extent));
    return self->code && self->indices ? ND_OK : nd_fail_null(name);
}

static nd_status begin(picking *self, const nd_array *array, const nd_array *indices) {
    ND_TRY(nd_picked_extents(array->view.shape, &self->axis, indices->view.shape, &self->picked));
    return bring_into_range(self, array, nd_reshape(indices, 1, &indices->view.shape->size));
}

/* The offsets of the indices along an axis, shaped to broadcast over the axes after it. */
static nd_array *offsets_along(const char *name, const nd_array *array, int axis,
                               const nd_array *indices) {
    const nd_shape *shape = array->view.shape;
    int64_t extents[ND_MAX_RANK];
    for (int i = 0; i < ND_MAX_RANK; i++) extents[i] = i == 0 ? nd_array_size(indices) : 1;
    nd_array *offsets =
        nd_binary(name, ND_OP_MUL, indices, nd_scalar_int(array->rt, shape->strides[axis]));
    return nd_reshape(offsets, shape->rank - axis, extents);
}

/* The offsets broadcast to the space, whose strides lead to where they count from. */
static nd_array *gather_at(const char *name, const nd_array *array, nd_geometry space,
                           const nd_array *offsets) {
    nd_array *base = offsets ? nd_array_view(array, &space, 0) : NULL;
    if (!base) return NULL;
    nd_dtype dtype = array->view.shape->dtype;
    nd_step step = {name,
                    ND_OP_GATHER,
                    dtype,
                    2,
                    {nd_view_source(&base->view, dtype), nd_view_source(&offsets->view, ND_I64)}};
    return nd_define(array->rt, &step, dtype, space.rank, space.extents, ND_ORDER_C,
                     array->view.buffer->device);
}

nd_array *nd_gather(const char *name, const nd_array *array, int axis, const nd_array *indices) {
    if (!array || !indices) return NULL;
    nd_geometry space = nd_shape_geometry(array->view.shape);
    space.extents[axis] = nd_array_size(indices);
    space.strides[axis] = 0;
    return gather_at(name, array, space, offsets_along(name, array, axis, indices));
}

nd_status nd_scatter(const char *name, nd_array *array, int axis, const nd_array *indices,
                     const nd_array *values, nd_reduction reduction) {
    if (!array || !indices || !values) return nd_fail_null(name);
    nd_array *offsets = offsets_along(name, array, axis, indices);
    nd_array *base = offsets ? nd_slice(array, axis, 0, 1, 1) : NULL;
    if (!base) return nd_fail_null(name);
    return nd_queue_run_pass(&(nd_pass){ND_KERNEL_SCATTER, reduction, values->view.shape, 0,
                                        base->view, name,
                                        nd_view_source(&values->view, array->view.shape->dtype),
                                        .offsets = nd_view_source(&offsets->view, ND_I64)});
}

nd_status nd_watch_indices(const char *name, nd_array *result, const nd_array *code) {
    if (!result) return nd_fail_null(name);
    const nd_check_kind kind = {name, ND_ERROR_INDEX, "an index is out of range", NULL};
    return nd_queue_watch(&result, 1, code, &kind);
}

static nd_status watch(const picking *self, nd_array *result) {
    return nd_watch_indices(self->name, result, self->code);
}

nd_array *nd_checked_gather(const char *name, const nd_array *array, const nd_array *indices,
                            int axis) {
    if (!nd_compose_begin(name, (const nd_array *[]){array, indices}, 2)) return NULL;
    picking self = {.name = name, .axis = axis};
    nd_array *result = NULL;
    if (begin(&self, array, indices) == ND_OK) {
        result = nd_reshape(nd_gather(name, array, self.axis, self.indices), self.picked.rank,
                            self.picked.extents);
        if (watch(&self, result) != ND_OK) result = NULL;
    }
    return nd_compose_end(name, array->rt, result);
}

nd_array *nd_take(const nd_array *array, const nd_array *indices, int axis) {
    return nd_checked_gather("take", array, indices, axis);
}

static nd_status take_along(picking *self, const nd_array *array, const nd_array *indices,
                            nd_array **result) {
    const nd_shape *shape = array->view.shape, *given = indices->view.shape;
    ND_TRY(check_picking(shape, &self->axis, given));
    nd_geometry space = nd_shape_geometry(shape);
    space.extents[self->axis] = 1;
    if (given->rank != shape->rank || !nd_geometry_broadcast(&space, given->rank, given->extents))
        return nd_fail(ND_ERROR_SHAPE, "indices of shape %s do not match shape %s beside axis %d",
                       nd_shape_text(given).text, nd_shape_text(shape).text, self->axis);
    for (int i = 0; i < space.rank; i++)
        space.strides[i] = i == self->axis ? 0 : nd_shape_broadcast_stride(shape, space.rank, i);
    ND_TRY(bring_into_range(self, array, indices));
    nd_array *stride = nd_scalar_int(array->rt, shape->strides[self->axis]);
    *result = gather_at(self->name, array, space,
                        nd_binary(self->name, ND_OP_MUL, self->indices, stride));
    return watch(self, *result);
}

nd_array *nd_take_along_axis(const nd_array *array, const nd_array *indices, int axis) {
    picking self = {.name = "take_along_axis", .axis = axis};
    if (!nd_compose_begin(self.name, (const nd_array *[]){array, indices}, 2)) return NULL;
    nd_array *result = NULL;
    nd_status status = take_along(&self, array, indices, &result);
    return nd_compose_end(self.name, array->rt, status == ND_OK ? result : NULL);
}

/* For each of the keys, which are less than `bound`, the position of its last occurrence. */
static nd_array *last_positions(const char *name, const nd_array *keys, int64_t bound, int device) {
    if (!keys) return NULL;
    nd_runtime *rt = keys->rt;
    nd_array *table = nd_full_ex(rt, ND_I64, 1, &bound, nd_scalar_int(rt, 0), ND_ORDER_C, device);
    nd_array *positions =
        nd_offsets(name, rt, &(nd_geometry){1, {nd_array_size(keys)}, {1}}, device);
    nd_array *last = nd_scatter(name, table, 0, keys, positions, ND_REDUCE_MAX) == ND_OK
                         ? nd_gather(name, table, 0, keys)
                         : NULL;
    nd_status status = last ? nd_eval(last) : nd_fail_null(name);
    nd_release(table);
    return status == ND_OK ? last : NULL;
}

static nd_array *with_integer(const char *name, nd_op op, const nd_array *array, int64_t value) {
    return array ? nd_binary(name, op, array, nd_scalar_int(array->rt, value)) : NULL;
}

/* For each index, the position of its last occurrence. The table is in proportion to the indices,
 * so a longer axis takes a few bits at a time: indices that agree in their leading bits share a
 * position, and that position with the next bits is the key of the next round. */
static nd_array *last_occurrences(const picking *self, int device) {
    const char *name = self->name;
    int64_t count = nd_array_size(self->indices);
    int digit_bits = LEAST_DIGIT_BITS, shift = 0;
    while (count << digit_bits < LEAST_TABLE) digit_bits++;
    int64_t room = count << digit_bits, digit_mask = (INT64_C(1) << digit_bits) - 1;
    while ((self->extent - 1) >> shift >= room) shift += digit_bits;
    const nd_array *leading =
        shift ? with_integer(name, ND_OP_RIGHT_SHIFT, self->indices, shift) : self->indices;
    nd_array *last = last_positions(name, leading, ((self->extent - 1) >> shift) + 1, device);
    for (shift -= digit_bits; shift >= 0; shift -= digit_bits) {
        nd_array *rest = with_integer(name, ND_OP_RIGHT_SHIFT, self->indices, shift);
        nd_array *keys =
            nd_binary(name, ND_OP_ADD, with_integer(name, ND_OP_LEFT_SHIFT, last, digit_bits),
                      with_integer(name, ND_OP_BITWISE_AND, rest, digit_mask));
        last = last_positions(name, keys, room, device);
    }
    return last;
}

nd_array *nd_spread_values(const nd_array *values, const nd_geometry *to) {
    while (nd_array_rank(values) > to->rank && nd_array_shape(values)[0] == 1)
        values = nd_select(values, 0, 0);
    return nd_broadcast_to(values, to->rank, to->extents);
}

static nd_status put(picking *self, nd_array *array, const nd_array *indices,
                     const nd_array *values) {
    const char *name = self->name;
    ND_TRY(nd_array_check_writable(name, array));
    ND_TRY(begin(self, array, indices));
    nd_geometry flat = nd_shape_geometry(array->view.shape);
    flat.extents[self->axis] = indices->view.shape->size;
    nd_array *cast = nd_convert(name, values, array->view.shape->dtype);
    nd_array *spread = nd_reshape(nd_spread_values(cast, &self->picked), flat.rank, flat.extents);
    if (!spread) return nd_fail_null(name);
    if (spread->view.shape->size == 0) return watch(self, array);
    /* The array gets the check from the scatter, so that no other thread's write can lose it. */
    ND_TRY(watch(self, self->indices));

    /* Points that meet then store the same value, so the order of the stores does not matter. */
    if (indices->view.shape->size > 1)
        spread =
            nd_gather(name, spread, self->axis, last_occurrences(self, array->view.buffer->device));
    nd_array *stored =
        nd_choose(name, self->code, nd_gather(name, array, self->axis, self->indices), spread);
    return nd_scatter(name, array, self->axis, self->indices, stored, ND_REDUCE_NONE);
}

nd_status nd_checked_scatter(const char *name, nd_array *array, const nd_array *indices,
                             const nd_array *values, int axis) {
    if (!nd_compose_begin(name, (const nd_array *[]){array, indices, values}, 3))
        return nd_fail_null(name);
    nd_status status = put(&(picking){.name = name, .axis = axis}, array, indices, values);
    (void)nd_scope_end(array->rt);
    return nd_fail_in(name, status);
}

nd_status nd_put(nd_array *array, const nd_array *indices, const nd_array *values, int axis) {
    return nd_checked_scatter("put", array, indices, values, axis);
}
