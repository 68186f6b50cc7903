/* The frequencies of a transform's terms, and the shifts that sort the terms by them. */
#include "reduce.h"

#include <inttypes.h>
#include <math.h>
#include <nd/nd.h>

/* With `back`, the middle moves to the front. */
static nd_array *shift(const char *name, const nd_array *array, int count, const int *axes,
                       bool back) {
    uint32_t mask;
    if (nd_axes_mask(name, array, count, axes, &mask) != ND_OK) return NULL;
    const nd_shape *shape = array->view.shape;
    int64_t shifts[ND_MAX_RANK] = {0};
    int rolled[ND_MAX_RANK] = {0}, used = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(mask >> axis & 1)) continue;
        shifts[used] = shape->extents[axis] / (back ? -2 : 2);
        rolled[used++] = axis;
    }
    return nd_result_of(name, nd_roll_ex(array, used, shifts, rolled));
}

nd_array *nd_fftshift_ex(const nd_array *array, int axis_count, const int *axes) {
    return shift("fftshift", array, axis_count, axes, false);
}

nd_array *nd_ifftshift_ex(const nd_array *array, int axis_count, const int *axes) {
    return shift("ifftshift", array, axis_count, axes, true);
}

nd_array *nd_fftshift(const nd_array *array) { return nd_fftshift_ex(array, ND_ALL_AXES, NULL); }
nd_array *nd_ifftshift(const nd_array *array) { return nd_ifftshift_ex(array, ND_ALL_AXES, NULL); }

static nd_array *frequencies(const char *name, nd_runtime *rt, int64_t n, double spacing,
                             bool halved) {
    if (nd_runtime_check(name, rt) != ND_OK) return NULL;
    if (n < 1 || spacing == 0 || !isfinite(spacing)) {
        (void)nd_fail(ND_ERROR_ARGUMENT,
                      "%s: needs at least 1 point and a finite spacing other than 0, not %" PRId64
                      " and %g",
                      name, n, spacing);
        return NULL;
    }
    if (nd_fail_in(name, nd_scope_begin(rt)) != ND_OK) return NULL;
    int64_t count = halved ? n / 2 + 1 : n, positive = halved ? count : n - n / 2;
    nd_array *terms = nd_arange(rt, ND_F64, 0, (double)count, 1);
    terms = nd_where(nd_less(terms, nd_scalar_int(rt, positive)), terms,
                     nd_sub(terms, nd_scalar_int(rt, n)));
    double step = 1 / ((double)n * spacing);
    nd_array *result = nd_keep(
        isnormal(step) ? nd_mul(terms, nd_scalar(rt, step))
                       : nd_div(nd_div(terms, nd_scalar_int(rt, n)), nd_scalar(rt, spacing)));
    (void)nd_scope_end(rt);
    return result;
}

nd_array *nd_fftfreq(nd_runtime *rt, int64_t n, double spacing) {
    return frequencies("fftfreq", rt, n, spacing, false);
}

nd_array *nd_rfftfreq(nd_runtime *rt, int64_t n, double spacing) {
    return frequencies("rfftfreq", rt, n, spacing, true);
}
