/* The transforms of nd/fft.h, which bring their axes to where the primitive wants them. */
#include "elementwise.h"
#include "matrices.h"
#include "reduce.h"
#include "table.h"

#include <inttypes.h>
#include <math.h>
#include <nd/nd.h>
#include <nd/plugin/primitives.h>

/* A Hermitian transform is a real one in the other direction, between conjugates. */
enum { INVERSE = 1, FROM_REAL = 2, TO_REAL = 4, HERMITIAN = 8 };

typedef struct transform {
    const char *name;
    unsigned kind;
    int count, axes[ND_MAX_RANK];
    int64_t lengths[ND_MAX_RANK]; /* the points along each axis of the array */
    double scale;
    nd_dtype real, complex;
} transform;

static bool is_halved(const transform *self, unsigned kind, int axis) {
    return (self->kind & kind) && axis == self->axes[self->count - 1];
}

static nd_status find_lengths(transform *self, const nd_shape *shape, const int64_t *lengths) {
    for (int axis = 0; axis < shape->rank; axis++) self->lengths[axis] = shape->extents[axis];
    for (int i = 0; i < self->count; i++) {
        int64_t *n = &self->lengths[self->axes[i]];
        if (lengths && lengths[i] != ND_FFT_OWN_LENGTH)
            *n = lengths[i];
        else if (is_halved(self, TO_REAL, self->axes[i]))
            *n = *n > 0 && *n <= INT64_MAX / 2 ? 2 * (*n - 1) : 0;
        if (*n < 1)
            return nd_fail(ND_ERROR_SHAPE,
                           "%s: axis %d of %s would have %" PRId64 " points, and needs at least 1",
                           self->name, self->axes[i], nd_shape_text(shape).text, *n);
    }
    return ND_OK;
}

static nd_status find_scale(transform *self, nd_fft_norm norm) {
    if (norm != ND_FFT_BACKWARD && norm != ND_FFT_ORTHO && norm != ND_FFT_FORWARD)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: %d is no nd_fft_norm", self->name, (int)norm);
    double points = 1;
    for (int i = 0; i < self->count; i++) points *= (double)self->lengths[self->axes[i]];
    bool goes_back = !(self->kind & INVERSE) != !(self->kind & HERMITIAN);
    bool divides = norm == (goes_back ? ND_FFT_BACKWARD : ND_FFT_FORWARD);
    self->scale = norm == ND_FFT_ORTHO ? 1 / sqrt(points) : divides ? 1 / points : 1;
    return ND_OK;
}

/* The axes come out ascending, but for a halved one, which stays last. */
static nd_status describe(transform *self, const nd_array *array, int count, const int *axes,
                          const int64_t *lengths) {
    uint32_t mask;
    ND_TRY(nd_axes_mask(self->name, array, count, axes, &mask));
    const nd_shape *shape = array->view.shape;
    self->count = count == ND_ALL_AXES ? shape->rank : count;
    for (int i = 0; i < self->count; i++)
        self->axes[i] = count == ND_ALL_AXES ? i : (axes[i] + shape->rank) % shape->rank;
    bool halves = self->kind & (FROM_REAL | TO_REAL);
    if (halves && self->count == 0)
        return nd_fail(ND_ERROR_SHAPE, "%s: needs an axis to transform", self->name);
    if ((self->kind & FROM_REAL) && (nd_dtype_kind(shape->dtype) & ND_KIND_COMPLEX))
        return nd_fail(ND_ERROR_DTYPE, "%s: takes real numbers, not %s", self->name,
                       nd_dtype_name(shape->dtype));
    ND_TRY(find_lengths(self, shape, lengths));
    if (halves) mask &= ~(1U << self->axes[self->count - 1]);
    for (int axis = 0, i = 0; axis < shape->rank; axis++)
        if (mask >> axis & 1) self->axes[i++] = axis;
    bool single = shape->dtype == ND_F16 || shape->dtype == ND_BF16 || shape->dtype == ND_F32 ||
                  shape->dtype == ND_C64;
    self->real = single ? ND_F32 : ND_F64;
    self->complex = single ? ND_C64 : ND_C128;
    return ND_OK;
}

static nd_array *create(const transform *self, const nd_array *like, nd_dtype dtype,
                        const int64_t *extents) {
    nd_matrices_spec spec = {
        self->name, nd_arrays_device(&like, 1), dtype, like->view.shape->rank, extents, ND_ORDER_C};
    nd_array *made = NULL;
    return nd_matrices_create(like->rt, &spec, &made) == ND_OK ? made : NULL;
}

/* `x` in C order, cut short or padded to the extents. A real array must start on a pair. */
static const nd_array *fit(const transform *self, const nd_array *x, nd_dtype dtype,
                           const int64_t *extents) {
    int rank = x->view.shape->rank;
    bool pads = false;
    for (int axis = 0; x && axis < rank; axis++) {
        pads |= x->view.shape->extents[axis] < extents[axis];
        if (x->view.shape->extents[axis] > extents[axis])
            x = nd_slice(x, axis, 0, extents[axis], 1);
    }
    if (!x || (!pads && x->view.shape->is_c && x->view.shape->dtype == dtype &&
               (dtype == self->complex || x->view.offset % 2 == 0)))
        return x;
    nd_array *whole = create(self, x, dtype, extents), *part = whole;
    if (pads && nd_assign(whole, nd_scalar_int(x->rt, 0)) != ND_OK) return NULL;
    for (int axis = 0; pads && axis < rank; axis++)
        part = nd_slice(part, axis, 0, x->view.shape->extents[axis], 1);
    return nd_assign(part, x) == ND_OK ? whole : NULL;
}

/* One call of the primitive. `kind` says whether this is the one that halves. */
static nd_array *transform_axes(const transform *self, const nd_array *x, const int *axes,
                                int count, unsigned kind, double scale) {
    if (!x) return NULL;
    int rank = x->view.shape->rank, order[ND_MAX_RANK], back[ND_MAX_RANK], placed = 0;
    bool leads = !kind && x->view.shape->is_c && axes[count - 1] == count - 1;
    uint32_t moved = 0;
    for (int i = 0; !leads && i < count; i++) moved |= 1U << axes[i];
    for (int axis = 0; axis < rank; axis++)
        if (!(moved >> axis & 1)) order[placed++] = axis;
    for (int i = 0; placed < rank; i++) order[placed++] = axes[i];

    nd_fft_attributes attributes = {sizeof attributes, leads ? 0 : rank - count, count,
                                    self->kind & INVERSE, scale};
    int64_t given[ND_MAX_RANK] = {0}, made[ND_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        bool is_own = i >= attributes.first_axis && i < attributes.first_axis + count;
        given[i] = made[i] = is_own ? self->lengths[order[i]] : x->view.shape->extents[order[i]];
        if (kind && i == rank - 1) (kind & FROM_REAL ? made : given)[i] = made[i] / 2 + 1;
        back[order[i]] = i;
    }
    x = nd_permute(x, rank, order);
    if (x) x = fit(self, x, kind & FROM_REAL ? self->real : self->complex, given);
    nd_array *y = x ? create(self, x, kind & TO_REAL ? self->real : self->complex, made) : NULL;
    if (!y) return NULL;
    nd_invocation call = {nd_primitive_of(ND_PRIMITIVE_FFT), self->name,
                          nd_arrays_device(&x, 1),           {x, y},
                          .call.attributes = &attributes,    .are_outputs_new = true};
    return nd_invoke(&call) == ND_OK ? nd_permute(y, rank, back) : NULL;
}

/* The axes go in groups. The last, which may halve, comes first unless it makes the array real. */
static nd_array *transform_all(const transform *self, const nd_array *x) {
    if (self->count == 0) return nd_astype(x, self->complex);
    unsigned halving = self->kind & (FROM_REAL | TO_REAL);
    bool conjugates = self->kind & HERMITIAN;
    if (conjugates && halving == TO_REAL) x = nd_conj(nd_convert(self->name, x, self->complex));
    int groups = (self->count - 1) / ND_MOST_FFT_AXES + 1;
    nd_array *y = NULL;
    for (int step = 0; step < groups; step++, x = y) {
        int end = self->count - (halving == TO_REAL ? groups - 1 - step : step) * ND_MOST_FFT_AXES;
        int first = end > ND_MOST_FFT_AXES ? end - ND_MOST_FFT_AXES : 0;
        y = transform_axes(self, x, self->axes + first, end - first,
                           end == self->count ? halving : 0, step == 0 ? self->scale : 1);
    }
    return conjugates && halving == FROM_REAL ? nd_conj(y) : y;
}

static nd_array *run(const char *name, unsigned kind, const nd_array *array, int count,
                     const int *axes, const int64_t *lengths, nd_fft_norm norm) {
    transform self = {.name = name, .kind = kind};
    if (describe(&self, array, count, axes, lengths) != ND_OK || find_scale(&self, norm) != ND_OK ||
        nd_fail_in(name, nd_scope_begin(array->rt)) != ND_OK)
        return NULL;
    nd_array *result = nd_keep(transform_all(&self, array));
    (void)nd_scope_end(array->rt);
    return result;
}

nd_array *nd_fft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm) {
    return run("fft", 0, array, 1, &axis, &n, norm);
}

nd_array *nd_ifft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm) {
    return run("ifft", INVERSE, array, 1, &axis, &n, norm);
}

nd_array *nd_rfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm) {
    return run("rfft", FROM_REAL, array, 1, &axis, &n, norm);
}

nd_array *nd_irfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm) {
    return run("irfft", INVERSE | TO_REAL, array, 1, &axis, &n, norm);
}

nd_array *nd_hfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm) {
    return run("hfft", HERMITIAN | INVERSE | TO_REAL, array, 1, &axis, &n, norm);
}

nd_array *nd_ihfft_ex(const nd_array *array, int64_t n, int axis, nd_fft_norm norm) {
    return run("ihfft", HERMITIAN | FROM_REAL, array, 1, &axis, &n, norm);
}

nd_array *nd_fftn_ex(const nd_array *array, int axis_count, const int *axes, const int64_t *lengths,
                     nd_fft_norm norm) {
    return run("fftn", 0, array, axis_count, axes, lengths, norm);
}

nd_array *nd_ifftn_ex(const nd_array *array, int axis_count, const int *axes,
                      const int64_t *lengths, nd_fft_norm norm) {
    return run("ifftn", INVERSE, array, axis_count, axes, lengths, norm);
}

nd_array *nd_rfftn_ex(const nd_array *array, int axis_count, const int *axes,
                      const int64_t *lengths, nd_fft_norm norm) {
    return run("rfftn", FROM_REAL, array, axis_count, axes, lengths, norm);
}

nd_array *nd_irfftn_ex(const nd_array *array, int axis_count, const int *axes,
                       const int64_t *lengths, nd_fft_norm norm) {
    return run("irfftn", INVERSE | TO_REAL, array, axis_count, axes, lengths, norm);
}

nd_array *nd_fft(const nd_array *array) {
    return nd_fft_ex(array, ND_FFT_OWN_LENGTH, -1, ND_FFT_BACKWARD);
}

nd_array *nd_ifft(const nd_array *array) {
    return nd_ifft_ex(array, ND_FFT_OWN_LENGTH, -1, ND_FFT_BACKWARD);
}

nd_array *nd_rfft(const nd_array *array) {
    return nd_rfft_ex(array, ND_FFT_OWN_LENGTH, -1, ND_FFT_BACKWARD);
}

nd_array *nd_irfft(const nd_array *array) {
    return nd_irfft_ex(array, ND_FFT_OWN_LENGTH, -1, ND_FFT_BACKWARD);
}

nd_array *nd_hfft(const nd_array *array) {
    return nd_hfft_ex(array, ND_FFT_OWN_LENGTH, -1, ND_FFT_BACKWARD);
}

nd_array *nd_ihfft(const nd_array *array) {
    return nd_ihfft_ex(array, ND_FFT_OWN_LENGTH, -1, ND_FFT_BACKWARD);
}

nd_array *nd_fftn(const nd_array *array) {
    return nd_fftn_ex(array, ND_ALL_AXES, NULL, NULL, ND_FFT_BACKWARD);
}

nd_array *nd_ifftn(const nd_array *array) {
    return nd_ifftn_ex(array, ND_ALL_AXES, NULL, NULL, ND_FFT_BACKWARD);
}

nd_array *nd_rfftn(const nd_array *array) {
    return nd_rfftn_ex(array, ND_ALL_AXES, NULL, NULL, ND_FFT_BACKWARD);
}

nd_array *nd_irfftn(const nd_array *array) {
    return nd_irfftn_ex(array, ND_ALL_AXES, NULL, NULL, ND_FFT_BACKWARD);
}
