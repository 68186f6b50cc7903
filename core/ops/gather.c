/* take and put. Both work on the indices as a vector, inside a scope. */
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
    nd_array *indices;  /* a vector, all within the extent */
    nd_array *code;     /* not 0 if one was out of range */
} picking;

static nd_status measure(picking *self, const nd_shape *shape, const nd_shape *indices) {
    ND_TRY(nd_axis_resolve(shape->rank, &self->axis));
    if (nd_dtype_kind(indices->dtype) != ND_KIND_INT)
        return nd_fail(ND_ERROR_DTYPE, "the indices are %s, not integers",
                       nd_dtype_name(indices->dtype));
    self->extent = shape->extents[self->axis];
    if (self->extent == 0 && indices->size > 0)
        return nd_fail(ND_ERROR_INDEX, "axis %d of shape %s is empty", self->axis,
                       nd_shape_text(shape).text);
    nd_geometry *picked = &self->picked;
    picked->rank = shape->rank - 1 + indices->rank;
    if (picked->rank > ND_MAX_RANK) return nd_extents_check(picked->rank, NULL);
    for (int i = 0; i < picked->rank; i++) {
        int inner = i - self->axis;
        picked->extents[i] = inner < 0               ? shape->extents[i]
                             : inner < indices->rank ? indices->extents[inner]
                                                     : shape->extents[i + 1 - indices->rank];
    }
    return nd_extents_check(picked->rank, picked->extents);
}

static nd_status begin(picking *self, const nd_array *array, const nd_array *indices) {
    const char *name = self->name;
    nd_runtime *rt = array->rt;
    ND_TRY(measure(self, array->view.shape, indices->view.shape));
    nd_array *given = nd_reshape(indices, 1, &indices->view.shape->size);
    nd_array *extent = nd_scalar_int(rt, self->extent);
    nd_array *bad = nd_bitwise_or(nd_less(given, nd_scalar_int(rt, -self->extent)),
                                  nd_greater_equal(given, extent));
    nd_array *any_bad = nd_reduce(name, bad, ND_REDUCE_SUM, ND_BOOL, ~0U, false);
    self->code = nd_convert(name, any_bad, ND_I32);
    self->indices = nd_binary(name, ND_OP_REMAINDER, nd_convert(name, given, ND_I64), extent);
    return self->code && self->indices ? ND_OK : nd_fail_null(name);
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

static nd_array *gather(const char *name, const nd_array *array, int axis,
                        const nd_array *indices) {
    if (!array || !indices) return NULL;
    nd_geometry space = nd_shape_geometry(array->view.shape);
    space.extents[axis] = nd_array_size(indices);
    space.strides[axis] = 0;
    nd_array *base = nd_array_view(array, &space, 0);
    nd_array *offsets = base ? offsets_along(name, array, axis, indices) : NULL;
    if (!offsets) return NULL;
    nd_dtype dtype = array->view.shape->dtype;
    nd_step step = {name,
                    ND_OP_GATHER,
                    dtype,
                    2,
                    {nd_view_source(&base->view, dtype), nd_view_source(&offsets->view, ND_I64)}};
    return nd_define(array->rt, &step, dtype, space.rank, space.extents, ND_ORDER_C,
                     array->view.buffer->device);
}

static nd_status scatter(const char *name, nd_array *array, int axis, const nd_array *indices,
                         const nd_array *values, nd_reduction reduction) {
    if (!array || !values) return nd_fail_null(name);
    nd_array *offsets = offsets_along(name, array, axis, indices);
    nd_array *base = offsets ? nd_slice(array, axis, 0, 1, 1) : NULL;
    if (!base) return nd_fail_null(name);
    return nd_queue_run_pass(&(nd_pass){ND_KERNEL_SCATTER, reduction, values->view.shape, 0,
                                        base->view, name,
                                        nd_view_source(&values->view, array->view.shape->dtype),
                                        .offsets = nd_view_source(&offsets->view, ND_I64)});
}

static nd_status watch(const picking *self, nd_array *result) {
    if (!result) return nd_fail_null(self->name);
    const nd_check_kind kind = {self->name, ND_ERROR_INDEX, "an index is out of range", NULL};
    return nd_queue_watch(&result, 1, self->code, &kind);
}

nd_array *nd_take(const nd_array *array, const nd_array *indices, int axis) {
    if (!nd_compose_begin("take", (const nd_array *[]){array, indices}, 2)) return NULL;
    picking self = {.name = "take", .axis = axis};
    nd_array *result = NULL;
    if (begin(&self, array, indices) == ND_OK) {
        result = nd_reshape(gather("take", array, self.axis, self.indices), self.picked.rank,
                            self.picked.extents);
        if (watch(&self, result) != ND_OK) result = NULL;
    }
    return nd_compose_end("take", array->rt, result);
}

/* For each of the keys, which are less than `bound`, the position of its last occurrence. */
static nd_array *last_positions(const char *name, const nd_array *keys, int64_t bound, int device) {
    if (!keys) return NULL;
    nd_runtime *rt = keys->rt;
    nd_array *table = nd_full_ex(rt, ND_I64, 1, &bound, nd_scalar_int(rt, 0), ND_ORDER_C, device);
    nd_array *positions =
        nd_offsets(name, rt, &(nd_geometry){1, {nd_array_size(keys)}, {1}}, device);
    nd_array *last = scatter(name, table, 0, keys, positions, ND_REDUCE_MAX) == ND_OK
                         ? gather(name, table, 0, keys)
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

static nd_status put(picking *self, nd_array *array, const nd_array *indices,
                     const nd_array *values) {
    const char *name = self->name;
    ND_TRY(nd_array_check_writable(name, array));
    ND_TRY(begin(self, array, indices));
    nd_geometry flat = nd_shape_geometry(array->view.shape);
    flat.extents[self->axis] = indices->view.shape->size;
    nd_array *cast = nd_convert(name, values, array->view.shape->dtype);
    while (nd_array_rank(cast) > self->picked.rank && nd_array_shape(cast)[0] == 1)
        cast = nd_select(cast, 0, 0); /* as nd_assign does */
    nd_array *spread = nd_reshape(nd_broadcast_to(cast, self->picked.rank, self->picked.extents),
                                  flat.rank, flat.extents);
    if (!spread) return nd_fail_null(name);
    if (spread->view.shape->size == 0) return watch(self, array);
    /* The array gets the check from the scatter, so that no other thread's write can lose it. */
    ND_TRY(watch(self, self->indices));

    /* Points that meet then store the same value, so the order of the stores does not matter. */
    if (indices->view.shape->size > 1)
        spread =
            gather(name, spread, self->axis, last_occurrences(self, array->view.buffer->device));
    nd_array *stored =
        nd_choose(name, self->code, gather(name, array, self->axis, self->indices), spread);
    return scatter(name, array, self->axis, self->indices, stored, ND_REDUCE_NONE);
}

nd_status nd_put(nd_array *array, const nd_array *indices, const nd_array *values, int axis) {
    if (!nd_compose_begin("put", (const nd_array *[]){array, indices, values}, 3))
        return nd_fail_null("put");
    nd_status status = put(&(picking){.name = "put", .axis = axis}, array, indices, values);
    (void)nd_scope_end(array->rt);
    return nd_fail_in("put", status);
}
