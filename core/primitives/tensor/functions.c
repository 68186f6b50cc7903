/* The functions of nd/tensor.h but einsum. */
#include "contraction.h"
#include "elementwise.h"
#include "matrices.h"

#include <nd/nd.h>

static bool begin_with_two(const char *name, const nd_array *a, const nd_array *b) {
    return nd_compose_begin(name, (const nd_array *[]){a, b}, 2);
}

/* The first array's axes are labelled by their numbers, and the second's from ND_MAX_RANK on. */
static nd_status pair_axes(nd_contraction *self, int count, const int *a_axes, const int *b_axes) {
    const nd_array *a = self->factors[0].array, *b = self->factors[1].array;
    int *a_labels = self->factors[0].labels.of, *b_labels = self->factors[1].labels.of;
    int a_rank = a->view.shape->rank, b_rank = b->view.shape->rank;
    for (int i = 0; i < 2; i++) {
        const nd_shape *shape = self->factors[i].array->view.shape;
        self->factors[i].labels.rank = shape->rank;
        for (int axis = 0; axis < shape->rank; axis++)
            self->extents[self->factors[i].labels.of[axis] = i * ND_MAX_RANK + axis] =
                shape->extents[axis];
    }
    if (count < 0 || count > a_rank || count > b_rank)
        return nd_refuse_shapes(self->name, a, b, "they do not have that many axes to sum over");
    if (a_rank + b_rank - 2 * count > ND_MAX_RANK)
        return nd_refuse_shapes(self->name, a, b, "the result would have too many axes");
    uint32_t summed = 0;
    for (int i = 0; i < count; i++) {
        int left = a_axes ? a_axes[i] : a_rank - count + i, right = b_axes ? b_axes[i] : i;
        ND_TRY(nd_axis_resolve(a_rank, &left));
        ND_TRY(nd_axis_resolve(b_rank, &right));
        if (summed >> left & 1 || b_labels[right] < ND_MAX_RANK)
            return nd_fail(ND_ERROR_ARGUMENT, "an axis is listed twice");
        if (self->extents[a_labels[left]] != self->extents[b_labels[right]])
            return nd_refuse_shapes(self->name, a, b, "the extents to sum over differ");
        summed |= 1U << left;
        b_labels[right] = left;
    }
    for (int axis = 0; axis < a_rank; axis++)
        if (!(summed >> axis & 1)) self->result.of[self->result.rank++] = axis;
    for (int axis = 0; axis < b_rank; axis++)
        if (b_labels[axis] >= ND_MAX_RANK) self->result.of[self->result.rank++] = b_labels[axis];
    return ND_OK;
}

static nd_array *tensordot(const nd_array *a, const nd_array *b, int count, const int *a_axes,
                           const int *b_axes) {
    if (!begin_with_two("tensordot", a, b)) return NULL;
    nd_contraction self = {
        .name = "tensordot", .count = 2, .factors = {{.array = a}, {.array = b}}};
    bool is_valid = pair_axes(&self, count, a_axes, b_axes) == ND_OK;
    return nd_compose_end(self.name, a->rt, is_valid ? nd_contract(&self) : NULL);
}

nd_array *nd_tensordot(const nd_array *a, const nd_array *b, int count) {
    return tensordot(a, b, count, NULL, NULL);
}

nd_array *nd_tensordot_ex(const nd_array *a, const nd_array *b, int count, const int *a_axes,
                          const int *b_axes) {
    if (count <= 0 || (a_axes && b_axes)) return tensordot(a, b, count, a_axes, b_axes);
    nd_set_error(ND_ERROR_ARGUMENT, "tensordot: a list of axes is NULL");
    return NULL;
}

nd_array *nd_outer(const nd_array *a, const nd_array *b) {
    if (!begin_with_two("outer", a, b)) return NULL;
    nd_array *column = nd_reshape(a, 2, (int64_t[]){a->view.shape->size, 1});
    nd_array *row = nd_reshape(b, 2, (int64_t[]){1, b->view.shape->size});
    return nd_compose_end("outer", a->rt, nd_mul(column, row));
}

/* Multiplies views whose axes alternate between the two, without those of extent 1. */
static nd_array *kron(const nd_array *const *arrays) {
    int ranks[] = {arrays[0]->view.shape->rank, arrays[1]->view.shape->rank};
    int rank = ranks[0] > ranks[1] ? ranks[0] : ranks[1], spread = 0;
    int64_t extents[ND_MAX_RANK];
    nd_geometry views[2] = {0};
    for (int axis = 0; axis < rank; axis++) {
        extents[axis] = 1;
        for (int i = 0; i < 2; i++) {
            const nd_shape *shape = arrays[i]->view.shape;
            int own = axis - (rank - ranks[i]);
            if (own < 0 || shape->extents[own] == 1) continue;
            if (spread == ND_MAX_RANK ||
                __builtin_mul_overflow(extents[axis], shape->extents[own], &extents[axis])) {
                (void)nd_refuse_shapes("kron", arrays[0], arrays[1], "the product is too large");
                return NULL;
            }
            views[i].extents[spread] = shape->extents[own];
            views[i].strides[spread] = shape->strides[own];
            views[1 - i].extents[spread++] = 1;
        }
    }
    views[0].rank = views[1].rank = spread;
    return nd_reshape(
        nd_mul(nd_array_view(arrays[0], &views[0], 0), nd_array_view(arrays[1], &views[1], 0)),
        rank, extents);
}

nd_array *nd_kron(const nd_array *a, const nd_array *b) {
    if (!begin_with_two("kron", a, b)) return NULL;
    return nd_compose_end("kron", a->rt, kron((const nd_array *[]){a, b}));
}

static nd_status check_vectors(const nd_array *array, int axis) {
    const nd_shape *shape = array->view.shape;
    ND_TRY(nd_axis_resolve(shape->rank, &axis));
    if (shape->extents[axis] == 3) return ND_OK;
    return nd_fail(ND_ERROR_SHAPE, "shape %s does not have 3 elements along axis %d",
                   nd_shape_text(shape).text, axis);
}

static nd_array *cross(const nd_array *a, const nd_array *b, int axis) {
    if (check_vectors(a, axis) != ND_OK || check_vectors(b, axis) != ND_OK) return NULL;
    nd_dtype dtype = nd_dtype_promote(a->view.shape->dtype, b->view.shape->dtype);
    /* The products of a half type would overflow, and cancel to a few digits. */
    if (dtype == ND_F16 || dtype == ND_BF16) a = nd_convert("cross", a, ND_F32);
    nd_array *parts[3];
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        parts[i] = nd_convert("cross",
                              nd_sub(nd_mul(nd_select(a, axis, j), nd_select(b, axis, k)),
                                     nd_mul(nd_select(a, axis, k), nd_select(b, axis, j))),
                              dtype);
    }
    return nd_stack(3, parts, axis);
}

nd_array *nd_cross_ex(const nd_array *a, const nd_array *b, int axis) {
    if (!begin_with_two("cross", a, b)) return NULL;
    return nd_compose_end("cross", a->rt, cross(a, b, axis));
}

nd_array *nd_cross(const nd_array *a, const nd_array *b) { return nd_cross_ex(a, b, -1); }

nd_array *nd_trace_ex(const nd_array *array, int64_t offset) {
    if (!nd_compose_begin("trace", &array, 1)) return NULL;
    return nd_compose_end("trace", array->rt,
                          nd_sum_ex(nd_diagonal(array, offset), 1, (int[]){-1}, false));
}

nd_array *nd_trace(const nd_array *array) { return nd_trace_ex(array, 0); }
