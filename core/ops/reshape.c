#include "handle.h"

#include <nd/ops.h>
#include <nd/view.h>

static nd_status resolve_shape(const nd_shape *from, int rank, const int64_t *shape,
                               nd_geometry *to) {
    if (rank < 0 || rank > ND_MAX_RANK || (rank > 0 && !shape))
        return nd_extents_check(rank, shape);
    int64_t extents[ND_MAX_RANK] = {0}, known = 1;
    int unknown = -1;
    for (int i = 0; i < rank; i++) {
        if (shape[i] == -1 && unknown < 0) unknown = i;
        extents[i] = i == unknown ? 1 : shape[i];
    }
    ND_TRY(nd_extents_check(rank, extents));
    for (int i = 0; i < rank; i++) known *= extents[i];
    if (unknown >= 0 ? known == 0 || from->size % known != 0 : known != from->size)
        return nd_fail(ND_ERROR_SHAPE, "shape %s cannot become %s", nd_shape_text(from).text,
                       nd_extents_text(rank, shape).text);
    if (unknown >= 0) extents[unknown] = from->size / known;
    return nd_geometry_make(rank, extents, ND_ORDER_C, to);
}

/* From the last axis on, each new axis takes its elements from an evenly spaced run of old ones. */
static bool find_strides(const nd_shape *from, nd_geometry *to) {
    int old = from->rank;
    int64_t left = 1, stride = 1;
    for (int axis = to->rank - 1; axis >= 0; axis--) {
        int64_t extent = to->extents[axis];
        while (left % extent != 0) {
            if (from->extents[--old] == 1) continue;
            if (left == 1)
                stride = from->strides[old];
            else if (from->strides[old] != stride * left)
                return false;
            left *= from->extents[old];
        }
        to->strides[axis] = stride;
        stride *= extent;
        left /= extent;
    }
    return true;
}

static nd_array *reshape(const char *name, const nd_array *array, int rank, const int64_t *shape,
                         bool may_copy) {
    nd_geometry packed;
    if (nd_array_check(name, array) != ND_OK ||
        nd_fail_in(name, resolve_shape(array->view.shape, rank, shape, &packed)) != ND_OK)
        return NULL;
    if (array->view.shape->is_c) return nd_result_of(name, nd_array_view(array, &packed, 0));
    nd_geometry strided = packed;
    if (find_strides(array->view.shape, &strided))
        return nd_result_of(name, nd_array_view(array, &strided, 0));
    if (!may_copy) {
        nd_set_error(ND_ERROR_SHAPE, "the strides of shape %s cannot express %s without a copy",
                     nd_shape_text(array->view.shape).text, nd_extents_text(rank, shape).text);
        return nd_result_of(name, NULL);
    }
    nd_array *copy = nd_copy_ex(array, array->view.shape->dtype, ND_ORDER_C);
    nd_array *result = copy ? nd_array_view(copy, &packed, 0) : NULL;
    nd_release(copy);
    return nd_result_of(name, result);
}

nd_array *nd_reshape(const nd_array *array, int rank, const int64_t *shape) {
    return reshape("reshape", array, rank, shape, true);
}

nd_array *nd_reshape_view(const nd_array *array, int rank, const int64_t *shape) {
    return reshape("reshape_view", array, rank, shape, false);
}
