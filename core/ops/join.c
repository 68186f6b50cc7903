#include "elementwise.h"

#include <nd/index.h>
#include <nd/ops.h>
#include <nd/view.h>

/* The result's dtype and extents, with `axis` resolved. Stacking adds that axis. */
static nd_status measure(size_t count, const nd_array *const *arrays, bool stacks, int *axis,
                         nd_geometry *joined) {
    const nd_shape *first = arrays[0]->view.shape;
    joined->rank = first->rank + stacks;
    if (joined->rank > ND_MAX_RANK) return nd_extents_check(joined->rank, NULL);
    ND_TRY(nd_axis_resolve(joined->rank, axis));
    for (int i = 0; i < joined->rank; i++)
        joined->extents[i] = i == *axis ? 0 : first->extents[i - (stacks && i > *axis)];
    for (size_t k = 0; k < count; k++) {
        const nd_shape *shape = arrays[k]->view.shape;
        bool matches = shape->rank == first->rank;
        for (int i = 0; matches && i < first->rank; i++)
            matches = shape->extents[i] == first->extents[i] || (!stacks && i == *axis);
        if (!matches)
            return nd_fail(ND_ERROR_SHAPE, "shapes %s and %s do not join along axis %d",
                           nd_shape_text(first).text, nd_shape_text(shape).text, *axis);
        joined->extents[*axis] += stacks ? 1 : shape->extents[*axis];
        ND_TRY(nd_extents_check(joined->rank, joined->extents));
    }
    return ND_OK;
}

static nd_status fill(nd_array *result, size_t count, const nd_array *const *arrays, bool stacks,
                      int axis) {
    int64_t start = 0;
    for (size_t k = 0; k < count; k++) {
        int64_t stop = start + (stacks ? 1 : arrays[k]->view.shape->extents[axis]);
        nd_array *part =
            stacks ? nd_select(result, axis, start) : nd_slice(result, axis, start, stop, 1);
        nd_status status = nd_assign(part, arrays[k]);
        nd_release(part);
        ND_TRY(status);
        start = stop;
    }
    return ND_OK;
}

static nd_array *join(const char *name, size_t count, const nd_array *const *arrays, bool stacks,
                      int axis) {
    nd_geometry joined;
    if (nd_list_check(name, arrays, count) != ND_OK ||
        nd_fail_in(name, measure(count, arrays, stacks, &axis, &joined)) != ND_OK)
        return NULL;
    nd_array *result = nd_empty_ex(arrays[0]->rt, nd_common_dtype(arrays, (int)count), joined.rank,
                                   joined.extents, ND_ORDER_C, nd_arrays_device(arrays, count));
    if (!result) return nd_result_of(name, NULL);
    nd_recorder_note_result(result->view.buffer);
    return nd_result_if(nd_fail_in(name, fill(result, count, arrays, stacks, axis)), result);
}

nd_array *nd_concatenate(size_t count, nd_array *const *arrays, int axis) {
    return join("concatenate", count, (const nd_array *const *)arrays, false, axis);
}

nd_array *nd_stack(size_t count, nd_array *const *arrays, int axis) {
    return join("stack", count, (const nd_array *const *)arrays, true, axis);
}
