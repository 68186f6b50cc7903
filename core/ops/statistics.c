/* The public reductions: their dtypes, and those that are made of several passes. */
#include "elementwise.h"
#include "reduce.h"

#include <float.h>
#include <math.h>
#include <nd/view.h>

typedef struct request {
    const char *name;
    const nd_array *array;
    uint32_t axes;
    bool keepdims;
    double parameter; /* ddof, or a norm's order */
} request;

/* It runs inside a scope, and may return a wider float than the array's half type. */
typedef nd_array *method(const request *self);

static nd_dtype dtype_of(const request *self) { return self->array->view.shape->dtype; }

static nd_dtype without_half(nd_dtype dtype) { return nd_dtype_is_half(dtype) ? ND_F32 : dtype; }

static nd_dtype total_dtype(nd_dtype dtype) {
    if (nd_dtype_kind(dtype) & ND_KINDS_INEXACT) return without_half(dtype);
    return nd_dtype_is_unsigned(dtype) ? ND_U64 : ND_I64;
}

static nd_dtype inexact_dtype(nd_dtype dtype) {
    return nd_dtype_kind(dtype) & ND_KINDS_INEXACT ? without_half(dtype) : ND_F64;
}

static double count_of(const request *self) {
    const nd_shape *shape = self->array->view.shape;
    double count = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (self->axes >> axis & 1) count *= (double)shape->extents[axis];
    return count;
}

static nd_array *reduce(const request *self, nd_reduction reduction, nd_dtype dtype) {
    return nd_reduce(self->name, self->array, reduction, dtype, self->axes, self->keepdims);
}

static nd_array *reduce_terms(const request *self, nd_reduction reduction, const nd_array *terms) {
    return nd_reduce(self->name, terms, reduction, nd_array_dtype(terms), self->axes,
                     self->keepdims);
}

static nd_array *with_scalar(const request *self, nd_op op, const nd_array *array, double value) {
    return nd_binary(self->name, op, array, nd_scalar(self->array->rt, value));
}

static request keeping_axes(const request *self) {
    return (request){self->name, self->array, self->axes, true, 0};
}

static nd_array *sum(const request *self) {
    return reduce(self, ND_REDUCE_SUM, total_dtype(dtype_of(self)));
}

static nd_array *prod(const request *self) {
    return reduce(self, ND_REDUCE_PROD, total_dtype(dtype_of(self)));
}

static nd_array *min(const request *self) {
    return reduce(self, ND_REDUCE_MIN, without_half(dtype_of(self)));
}

static nd_array *max(const request *self) {
    return reduce(self, ND_REDUCE_MAX, without_half(dtype_of(self)));
}

static nd_array *argmin(const request *self) {
    return reduce(self, ND_REDUCE_ARGMIN, without_half(dtype_of(self)));
}

static nd_array *argmax(const request *self) {
    return reduce(self, ND_REDUCE_ARGMAX, without_half(dtype_of(self)));
}

static nd_array *any(const request *self) { return reduce(self, ND_REDUCE_SUM, ND_BOOL); }

static nd_array *all(const request *self) { return reduce(self, ND_REDUCE_PROD, ND_BOOL); }

static nd_array *sum_as(const request *self, const nd_array *values, nd_sum_form form) {
    return nd_reduce_sum(self->name, values, form, inexact_dtype(nd_array_dtype(values)),
                         self->axes, self->keepdims);
}

/* A form has no divisor of 0, so that division is made apart. */
static nd_array *divided_sum(const request *self, const nd_array *values, nd_sum_form form) {
    nd_array *result = sum_as(self, values, form);
    return form.divisor > 0 ? result : with_scalar(self, ND_OP_DIV, result, 0);
}

static nd_array *mean(const request *self) {
    return divided_sum(self, self->array, (nd_sum_form){.divisor = count_of(self)});
}

static double degrees_of_freedom(const request *self) {
    return fmin(fmax(count_of(self) - self->parameter, 0), FLT_MAX);
}

/* Two passes: the one-pass formula cancels when the mean is large. */
static nd_array *var(const request *self) {
    request kept = keeping_axes(self);
    return divided_sum(self, nd_binary(self->name, ND_OP_SUB, self->array, mean(&kept)),
                       (nd_sum_form){2, degrees_of_freedom(self), false});
}

/* A deviation may overflow where their root mean square does not, so this works on halves. */
static nd_array *std(const request *self) {
    request kept = keeping_axes(self);
    nd_array *half_mean =
        divided_sum(&kept, self->array, (nd_sum_form){.divisor = 2 * count_of(self)});
    nd_array *x = nd_convert(self->name, self->array, inexact_dtype(dtype_of(self)));
    nd_array *halves = with_scalar(self, ND_OP_MUL, x, 0.5);
    return divided_sum(self, nd_binary(self->name, ND_OP_SUB, halves, half_mean),
                       (nd_sum_form){2, degrees_of_freedom(self) / 4, true});
}

static nd_array *norm(const request *self) {
    const char *name = self->name;
    /* No dtype tells a norm of such an order from the extreme. */
    double order = fabs(self->parameter) > 0x1p60 ? self->parameter * INFINITY : self->parameter;
    if (order == 2) return sum_as(self, self->array, (nd_sum_form){2, 0, true});
    nd_array *x = nd_convert(name, self->array, inexact_dtype(dtype_of(self)));
    nd_array *sizes = nd_unary(name, ND_OP_ABS, x);
    if (order == 1 || (order == INFINITY && count_of(self) == 0))
        return reduce_terms(self, ND_REDUCE_SUM, sizes);
    if (isinf(order)) return reduce_terms(self, order > 0 ? ND_REDUCE_MAX : ND_REDUCE_MIN, sizes);
    if (order == 0) {
        nd_array *count = reduce_terms(self, ND_REDUCE_SUM,
                                       nd_convert(name, nd_convert(name, sizes, ND_BOOL), ND_I64));
        return nd_convert(name, count, nd_array_dtype(sizes));
    }
    return sum_as(self, sizes, (nd_sum_form){order, 0, true});
}

/* What to subtract so that no exponential overflows. */
static nd_array *find_shift(const request *self) {
    request kept = keeping_axes(self);
    if (nd_dtype_kind(dtype_of(self)) == ND_KIND_COMPLEX) {
        nd_set_error(ND_ERROR_DTYPE, "it is not defined for %s", nd_dtype_name(dtype_of(self)));
        return NULL;
    }
    return reduce(&kept, count_of(self) == 0 ? ND_REDUCE_SUM : ND_REDUCE_MAX,
                  inexact_dtype(dtype_of(self)));
}

static nd_array *shifted_exp(const request *self, const nd_array *shift) {
    return nd_unary(self->name, ND_OP_EXP, nd_binary(self->name, ND_OP_SUB, self->array, shift));
}

static nd_array *logsumexp(const request *self) {
    const char *name = self->name;
    nd_array *largest = find_shift(self);
    nd_array *shift = nd_choose(name, nd_unary(name, ND_OP_ISFINITE, largest), largest,
                                nd_scalar(self->array->rt, 0));
    nd_array *total = reduce_terms(self, ND_REDUCE_SUM, shifted_exp(self, shift));
    if (!total) return NULL;
    return nd_binary(name, ND_OP_ADD, nd_unary(name, ND_OP_LOG, total),
                     nd_reshape(shift, nd_array_rank(total), nd_array_shape(total)));
}

/* The exponentials are computed twice, which is cheaper than storing them. */
static nd_array *softmax(const request *self) {
    nd_array *shift = find_shift(self);
    nd_array *total = reduce_terms(self, ND_REDUCE_SUM, shifted_exp(self, shift));
    return total ? nd_binary(self->name, ND_OP_DIV, shifted_exp(self, shift), total) : NULL;
}

static nd_array *narrow_like(const char *name, nd_array *result, const nd_array *array) {
    nd_dtype dtype = array->view.shape->dtype;
    return nd_dtype_is_half(dtype) && nd_array_dtype(result) == ND_F32
               ? nd_convert(name, result, dtype)
               : result;
}

static nd_array *run(method *compute, request self, int axis_count, const int *axes) {
    if (nd_axes_mask(self.name, self.array, axis_count, axes, &self.axes) != ND_OK ||
        !nd_compose_begin(self.name, &self.array, 1))
        return NULL;
    return nd_compose_end(self.name, self.array->rt,
                          narrow_like(self.name, compute(&self), self.array));
}

#define REDUCTION(name)                                                                            \
    nd_array *nd_##name(const nd_array *array) {                                                   \
        return nd_##name##_ex(array, ND_ALL_AXES, NULL, false);                                    \
    }                                                                                              \
    nd_array *nd_##name##_ex(const nd_array *array, int axis_count, const int *axes,               \
                             bool keepdims) {                                                      \
        return run(name, (request){#name, array, 0, keepdims, 0}, axis_count, axes);               \
    }
REDUCTION(sum)
REDUCTION(prod)
REDUCTION(min)
REDUCTION(max)
REDUCTION(argmin)
REDUCTION(argmax)
REDUCTION(any)
REDUCTION(all)
REDUCTION(mean)
REDUCTION(logsumexp)

nd_array *nd_var_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                    double ddof) {
    return run(var, (request){"var", array, 0, keepdims, ddof}, axis_count, axes);
}

nd_array *nd_std_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                    double ddof) {
    return run(std, (request){"std", array, 0, keepdims, ddof}, axis_count, axes);
}

nd_array *nd_norm_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                     double order) {
    return run(norm, (request){"norm", array, 0, keepdims, order}, axis_count, axes);
}

nd_array *nd_softmax_in_passes(const nd_array *array, int axis_count, const int *axes) {
    return run(softmax, (request){"softmax", array, 0, true, 0}, axis_count, axes);
}

nd_array *nd_var(const nd_array *array) { return nd_var_ex(array, ND_ALL_AXES, NULL, false, 0); }

nd_array *nd_std(const nd_array *array) { return nd_std_ex(array, ND_ALL_AXES, NULL, false, 0); }

nd_array *nd_norm(const nd_array *array) { return nd_norm_ex(array, ND_ALL_AXES, NULL, false, 2); }

static nd_array *scan(const char *name, nd_reduction reduction, const nd_array *array, bool flat,
                      int axis) {
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    const nd_shape *shape = array->view.shape;
    const nd_array *input = flat ? nd_reshape(array, 1, &shape->size) : array;
    nd_array *result = nd_scan(name, input, reduction, total_dtype(shape->dtype), axis);
    return nd_compose_end(name, array->rt, narrow_like(name, result, array));
}

nd_array *nd_cumsum(const nd_array *array) { return scan("cumsum", ND_REDUCE_SUM, array, true, 0); }

nd_array *nd_cumprod(const nd_array *array) {
    return scan("cumprod", ND_REDUCE_PROD, array, true, 0);
}

nd_array *nd_cumsum_ex(const nd_array *array, int axis) {
    return scan("cumsum", ND_REDUCE_SUM, array, false, axis);
}

nd_array *nd_cumprod_ex(const nd_array *array, int axis) {
    return scan("cumprod", ND_REDUCE_PROD, array, false, axis);
}
