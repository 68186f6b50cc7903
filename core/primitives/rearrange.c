/* The functions of nd/rearrange.h. Their helpers run inside a scope. */
#include "gather.h"
#include "reduce.h"
#include "selection/operands.h"

#include <inttypes.h>
#include <nd/nd.h>

/* A result must not be the caller's own array. */
static nd_array *distinct_from(const nd_array *array, const nd_array *result) {
    return result == array ? nd_copy(array) : (nd_array *)result;
}

static nd_array *roll_axis(const nd_array *array, int64_t shift, int axis) {
    int64_t extent = nd_array_extent(array, axis);
    if (extent < 0) return NULL;
    int64_t cut = extent > 0 ? -(shift % extent) : 0;
    nd_array *parts[] = {nd_slice(array, axis, cut, extent, 1), nd_slice(array, axis, 0, cut, 1)};
    return nd_concatenate(2, parts, axis);
}

nd_array *nd_roll(const nd_array *array, int64_t shift) {
    if (!nd_compose_begin("roll", &array, 1)) return NULL;
    const nd_shape *shape = array->view.shape;
    return nd_compose_end(
        "roll", array->rt,
        nd_reshape(roll_axis(nd_flat(array), shift, 0), shape->rank, shape->extents));
}

nd_array *nd_roll_ex(const nd_array *array, int count, const int64_t *shifts, const int *axes) {
    if (!nd_compose_begin("roll", &array, 1)) return NULL;
    nd_runtime *rt = array->rt;
    const nd_array *rolled = array;
    if (count < 0 || (count > 0 && (!shifts || !axes))) {
        nd_set_error(ND_ERROR_ARGUMENT, "there are no lists of %d shifts and axes", count);
        rolled = NULL;
    }
    for (int i = 0; rolled && i < count; i++) {
        nd_array *next = roll_axis(rolled, shifts[i], axes[i]);
        if (rolled != array) nd_release((nd_array *)rolled);
        rolled = next;
    }
    return nd_compose_end("roll", rt, distinct_from(array, rolled));
}

/* Lengthens an axis `times` times, by repeating each block of the axes from `first_in_block` on. */
static nd_array *repeat_blocks(const nd_array *array, int axis, int first_in_block, int64_t times) {
    nd_geometry longer = nd_shape_geometry(array->view.shape);
    int64_t blocks[] = {1, 1, 1};
    for (int i = 0; i < longer.rank; i++) blocks[i < first_in_block ? 0 : 2] *= longer.extents[i];
    if (times < 0 || __builtin_mul_overflow(longer.extents[axis], times, &longer.extents[axis])) {
        nd_set_error(ND_ERROR_ARGUMENT, "shape %s cannot be repeated %" PRId64 " times",
                     nd_shape_text(array->view.shape).text, times);
        return NULL;
    }
    nd_array *once = nd_reshape(array, 3, blocks);
    blocks[1] = times;
    nd_array *copies =
        nd_copy_ex(nd_broadcast_to(once, 3, blocks), nd_array_dtype(array), ND_ORDER_C);
    return nd_reshape(copies, longer.rank, longer.extents);
}

static const nd_array *tile(const nd_array *array, int count, const int64_t *repetitions) {
    if (count < 0 || (count > 0 && !repetitions)) {
        nd_set_error(ND_ERROR_ARGUMENT, "there is no list of %d repetitions", count);
        return NULL;
    }
    const nd_array *tiled = array;
    while (tiled && nd_array_rank(tiled) < count) tiled = nd_expand_dims(tiled, 0);
    bool is_new = false;
    for (int i = count - 1; tiled && i >= 0; i--) {
        if (repetitions[i] == 1) continue;
        int axis = nd_array_rank(tiled) - count + i;
        tiled = repeat_blocks(tiled, axis, axis, repetitions[i]);
        is_new = true;
    }
    return is_new ? tiled : nd_copy(tiled);
}

nd_array *nd_tile(const nd_array *array, int count, const int64_t *repetitions) {
    if (!nd_compose_begin("tile", &array, 1)) return NULL;
    return nd_compose_end("tile", array->rt, (nd_array *)tile(array, count, repetitions));
}

nd_array *nd_repeat(const nd_array *array, int64_t repeats, int axis) {
    if (!nd_compose_begin("repeat", &array, 1)) return NULL;
    bool has_axis = nd_axis_resolve(array->view.shape->rank, &axis) == ND_OK;
    return nd_compose_end("repeat", array->rt,
                          has_axis ? repeat_blocks(array, axis, axis + 1, repeats) : NULL);
}

/* Waits once, for the total in f64, where it cannot wrap, and for how many are negative. */
static nd_status add_up(const nd_array *counts, int64_t *total) {
    nd_runtime *rt = counts->rt;
    nd_array *negative = nd_less(counts, nd_scalar_int(rt, 0));
    double read[2];
    nd_array *sums[] = {nd_sum_as(counts, ND_ALL_AXES, NULL, false, ND_F64),
                        nd_sum_as(negative, ND_ALL_AXES, NULL, false, ND_F64)};
    ND_TRY(nd_read(nd_stack(2, sums, 0), read, sizeof read));
    double sum = read[0], negatives = read[1];
    if (negatives > 0) return nd_fail(ND_ERROR_ARGUMENT, "a number of repeats is negative");
    if (sum >= 0x1p53)
        return nd_fail(ND_ERROR_SHAPE, "the repeats add up to %g, which is too many", sum);
    *total = (int64_t)sum;
    return ND_OK;
}

/* Place i of the result takes the first element whose running count exceeds i. */
static nd_array *repeat_each(const char *name, const nd_array *array, const nd_array *repeats,
                             int axis) {
    const nd_shape *shape = array->view.shape;
    if (nd_axis_resolve(shape->rank, &axis) != ND_OK) return NULL;
    if (!nd_isdtype(nd_array_dtype(repeats), ND_DTYPES_INTEGRAL)) {
        nd_set_error(ND_ERROR_DTYPE, "the repeats are %s, not integers",
                     nd_dtype_name(nd_array_dtype(repeats)));
        return NULL;
    }
    nd_array *counts = nd_broadcast_to(repeats, 1, &shape->extents[axis]);
    int64_t total = 0;
    if (!counts || add_up(counts, &total) != ND_OK) return NULL;
    nd_array *ends = nd_scan(name, counts, ND_REDUCE_SUM, ND_I64, 0);
    nd_array *places =
        nd_offsets(name, array->rt, &(nd_geometry){1, {total}, {1}}, nd_arrays_device(&array, 1));
    return nd_gather(name, array, axis, nd_searchsorted_ex(ends, places, true));
}

nd_array *nd_repeat_ex(const nd_array *array, const nd_array *repeats, int axis) {
    if (!nd_compose_begin("repeat", (const nd_array *[]){array, repeats}, 2)) return NULL;
    return nd_compose_end("repeat", array->rt, repeat_each("repeat", array, repeats, axis));
}

static const nd_array *differences(const nd_array *array, int n, int axis) {
    if (nd_axis_resolve(array->view.shape->rank, &axis) != ND_OK) return NULL;
    if (n < 0) {
        nd_set_error(ND_ERROR_ARGUMENT, "the order is %d, and must not be negative", n);
        return NULL;
    }
    if (n >= nd_array_extent(array, axis)) return nd_copy(nd_slice(array, axis, 0, 0, 1));
    nd_op op = nd_array_dtype(array) == ND_BOOL ? ND_OP_NOT_EQUAL : ND_OP_SUB;
    const nd_array *x = array;
    for (int i = 0; x && i < n; i++) {
        nd_array *later = nd_slice(x, axis, 1, INT64_MAX, 1),
                 *earlier = nd_slice(x, axis, 0, -1, 1);
        if (x != array) nd_release((nd_array *)x);
        x = nd_binary("diff", op, later, earlier);
        nd_release(later);
        nd_release(earlier);
    }
    return x;
}

nd_array *nd_diff_ex(const nd_array *array, int n, int axis) {
    if (!nd_compose_begin("diff", &array, 1)) return NULL;
    return nd_compose_end("diff", array->rt, distinct_from(array, differences(array, n, axis)));
}

nd_array *nd_diff(const nd_array *array) { return nd_diff_ex(array, 1, -1); }
