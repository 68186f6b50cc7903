#include "overlap.h"

#include <stdlib.h>

/* Modulo some period, a view's offsets are all from `first` to `first + span`. */
typedef struct band {
    int64_t first, span;
} band;

static band band_of(const nd_view *view, int64_t period) {
    band covered = {view->offset, 0};
    for (int axis = 0; axis < view->shape->rank; axis++) {
        int64_t stride = view->shape->strides[axis];
        if (stride % period == 0) continue;
        int64_t reach = stride * (view->shape->extents[axis] - 1);
        if (reach < 0) covered.first += reach;
        covered.span += llabs(reach);
    }
    return covered;
}

/* Tries each stride of `a` as the period. */
static bool interleaves(const nd_view *a, const nd_view *b) {
    for (int axis = 0; axis < a->shape->rank; axis++) {
        int64_t period = llabs(a->shape->strides[axis]);
        if (period < 2) continue;
        band own = band_of(a, period), other = band_of(b, period);
        int64_t distance = (other.first - own.first) % period;
        if (distance < 0) distance += period;
        if (distance > own.span && other.span < period - distance) return true;
    }
    return false;
}

bool nd_views_may_meet(const nd_view *a, const nd_view *b) {
    return nd_views_may_overlap(a, b) && !interleaves(a, b) && !interleaves(b, a);
}
