/* The views that take lists of axes, and the functions that give lists of arrays. */
#include "elementwise.h"
#include "reduce.h"

#include <inttypes.h>
#include <nd/create.h>
#include <nd/view.h>
#include <string.h>

static nd_status check_axes(const char *name, int count, const int *axes) {
    if (count == 0 || (count > 0 && axes)) return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT, "%s: there is no list of %d axes", name, count);
}

nd_array *nd_moveaxis_ex(const nd_array *array, int count, const int *sources,
                         const int *destinations) {
    const char *name = "moveaxis";
    uint32_t moved, filled;
    if (nd_axes_mask(name, array, count, sources, &moved) != ND_OK ||
        nd_axes_mask(name, array, count, destinations, &filled) != ND_OK ||
        check_axes(name, count, sources) != ND_OK)
        return NULL;
    int rank = array->view.shape->rank, order[ND_MAX_RANK] = {0};
    for (int i = 0; i < count; i++)
        order[destinations[i] < 0 ? destinations[i] + rank : destinations[i]] = sources[i];
    for (int axis = 0, next = 0; axis < rank; axis++) {
        if (filled >> axis & 1) continue;
        while (moved >> next & 1) next++;
        order[axis] = next++;
    }
    return nd_permute(array, rank, order);
}

nd_array *nd_moveaxis(const nd_array *array, int source, int destination) {
    return nd_moveaxis_ex(array, 1, &source, &destination);
}

nd_array *nd_flip_ex(const nd_array *array, int count, const int *axes) {
    uint32_t mask;
    if (nd_axes_mask("flip", array, count, axes, &mask) != ND_OK) return NULL;
    nd_geometry flipped = nd_shape_geometry(array->view.shape);
    int64_t offset = 0;
    for (int axis = 0; axis < flipped.rank && array->view.shape->size > 0; axis++) {
        if (!(mask >> axis & 1) || flipped.extents[axis] == 1) continue;
        offset += (flipped.extents[axis] - 1) * flipped.strides[axis];
        flipped.strides[axis] = -flipped.strides[axis];
    }
    return nd_result_of("flip", nd_array_view(array, &flipped, offset));
}

nd_array *nd_flip(const nd_array *array) { return nd_flip_ex(array, ND_ALL_AXES, NULL); }

nd_array *nd_squeeze_ex(const nd_array *array, int count, const int *axes) {
    uint32_t mask;
    if (nd_axes_mask("squeeze", array, count, axes, &mask) != ND_OK) return NULL;
    const nd_shape *shape = array->view.shape;
    nd_geometry kept = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(mask >> axis & 1)) {
            kept.extents[kept.rank] = shape->extents[axis];
            kept.strides[kept.rank++] = shape->strides[axis];
        } else if (shape->extents[axis] != 1) {
            nd_set_error(ND_ERROR_SHAPE, "squeeze: axis %d of shape %s does not have extent 1",
                         axis, nd_shape_text(shape).text);
            return NULL;
        }
    }
    return nd_result_of("squeeze", nd_array_view(array, &kept, 0));
}

static nd_status insert_axes(const nd_shape *shape, int count, const int *axes,
                             nd_geometry *wider) {
    if (count > ND_MAX_RANK - shape->rank)
        return nd_fail(ND_ERROR_SHAPE, "%d axes and %d more pass the limit of %d", shape->rank,
                       count, ND_MAX_RANK);
    *wider = (nd_geometry){.rank = shape->rank + count};
    for (int i = 0; i < count; i++) {
        int axis = axes[i];
        ND_TRY(nd_axis_resolve(wider->rank, &axis));
        if (wider->extents[axis]) return nd_fail(ND_ERROR_INDEX, "axis %d is given twice", axis);
        wider->extents[axis] = 1;
    }
    for (int axis = 0, old = 0; axis < wider->rank; axis++)
        if (!wider->extents[axis]) wider->extents[axis] = shape->extents[old++];
    return ND_OK;
}

nd_array *nd_expand_dims_ex(const nd_array *array, int count, const int *axes) {
    const char *name = "expand_dims";
    nd_geometry wider;
    if (nd_array_check(name, array) != ND_OK || check_axes(name, count, axes) != ND_OK ||
        nd_fail_in(name, insert_axes(array->view.shape, count, axes, &wider)) != ND_OK)
        return NULL;
    return nd_reshape(array, wider.rank, wider.extents);
}

static nd_status widen(nd_geometry *common, int rank, const int64_t *extents) {
    ND_TRY(nd_extents_check(rank, extents));
    nd_geometry before = *common;
    if (nd_geometry_broadcast(common, rank, extents))
        return nd_extents_check(common->rank, common->extents);
    return nd_fail(ND_ERROR_SHAPE, "shapes %s and %s do not broadcast",
                   nd_extents_text(before.rank, before.extents).text,
                   nd_extents_text(rank, extents).text);
}

nd_status nd_broadcast_shapes(size_t count, const int *ranks, const int64_t *const *shapes,
                              int *rank, int64_t *shape) {
    if (!rank || !shape || (count > 0 && (!ranks || !shapes)))
        return nd_fail(ND_ERROR_ARGUMENT, "broadcast_shapes: an argument is NULL");
    nd_geometry common = {0};
    for (size_t i = 0; i < count; i++)
        ND_TRY(nd_fail_in("broadcast_shapes", widen(&common, ranks[i], shapes[i])));
    *rank = common.rank;
    memcpy(shape, common.extents, (size_t)common.rank * sizeof *shape);
    return ND_OK;
}

static nd_status clear_results(const char *name, size_t count, nd_array **results) {
    if (count > 0 && !results)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: the place for the results is NULL", name);
    for (size_t i = 0; i < count; i++) results[i] = NULL;
    return ND_OK;
}

static nd_status begin_lists(const char *name, size_t count, nd_array *const *arrays,
                             nd_array **results) {
    if (arrays && arrays == results)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: the results need a list of their own", name);
    ND_TRY(clear_results(name, count, results));
    return nd_list_check(name, (const nd_array *const *)arrays, count);
}

/* Keeps all the results or none. */
static nd_status settle_results(const char *name, size_t count, nd_array **results) {
    size_t made = 0;
    while (made < count && results[made]) made++;
    if (made == count) return ND_OK;
    for (size_t i = 0; i < count; i++) {
        nd_release(results[i]);
        results[i] = NULL;
    }
    return nd_fail_in(name, nd_error_code());
}

nd_status nd_broadcast_arrays(size_t count, nd_array *const *arrays, nd_array **results) {
    const char *name = "broadcast_arrays";
    if (count == 0) return ND_OK;
    ND_TRY(begin_lists(name, count, arrays, results));
    nd_geometry common = {0};
    for (size_t i = 0; i < count; i++)
        ND_TRY(
            nd_fail_in(name, widen(&common, nd_array_rank(arrays[i]), nd_array_shape(arrays[i]))));
    for (size_t i = 0; i < count; i++)
        results[i] = nd_broadcast_to(arrays[i], common.rank, common.extents);
    return settle_results(name, count, results);
}

nd_status nd_unstack(const nd_array *array, int axis, size_t count, nd_array **results) {
    const char *name = "unstack";
    ND_TRY(clear_results(name, count, results));
    ND_TRY(nd_array_check(name, array));
    const nd_shape *shape = array->view.shape;
    ND_TRY(nd_fail_in(name, nd_axis_resolve(shape->rank, &axis)));
    if ((size_t)shape->extents[axis] != count)
        return nd_fail(ND_ERROR_SHAPE, "%s: axis %d of shape %s does not have %zu elements", name,
                       axis, nd_shape_text(shape).text, count);
    for (size_t i = 0; i < count; i++) results[i] = nd_select(array, axis, (int64_t)i);
    return settle_results(name, count, results);
}

static int grid_axis(size_t i, size_t count, bool xy) {
    return (int)(xy && count > 1 && i < 2 ? 1 - i : i);
}

nd_status nd_meshgrid(size_t count, nd_array *const *arrays, bool xy, nd_array **grids) {
    const char *name = "meshgrid";
    if (count == 0) return ND_OK;
    ND_TRY(begin_lists(name, count, arrays, grids));
    int rank = (int)count;
    if (rank > ND_MAX_RANK) return nd_fail_in(name, nd_extents_check(rank, NULL));
    int64_t extents[ND_MAX_RANK];
    for (size_t i = 0; i < count; i++) extents[grid_axis(i, count, xy)] = nd_array_size(arrays[i]);
    for (size_t i = 0; i < count; i++) {
        int64_t along[ND_MAX_RANK];
        for (int axis = 0; axis < rank; axis++)
            along[axis] = axis == grid_axis(i, count, xy) ? extents[axis] : 1;
        nd_array *line = nd_reshape(arrays[i], rank, along);
        grids[i] = nd_full_ex(arrays[i]->rt, nd_array_dtype(arrays[i]), rank, extents, line,
                              ND_ORDER_C, nd_array_device(arrays[i]));
        nd_release(line);
    }
    return settle_results(name, count, grids);
}
