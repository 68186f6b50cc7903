/* Matrix norms and condition numbers. */
#include "factors.h"
#include "reduce.h"
#include "scaling.h"

#include <math.h>

/* A norm reduces a vector of terms. */
typedef enum terms { SQUARES, SINGULAR_VALUES, COLUMN_SUMS, ROW_SUMS } terms;

static const struct {
    terms of;
    nd_reduction reduction;
} norms[] = {[ND_NORM_FROBENIUS] = {SQUARES, ND_REDUCE_SUM},
             [ND_NORM_NUCLEAR] = {SINGULAR_VALUES, ND_REDUCE_SUM},
             [ND_NORM_ONE] = {COLUMN_SUMS, ND_REDUCE_MAX},
             [ND_NORM_MINUS_ONE] = {COLUMN_SUMS, ND_REDUCE_MIN},
             [ND_NORM_TWO] = {SINGULAR_VALUES, ND_REDUCE_MAX},
             [ND_NORM_MINUS_TWO] = {SINGULAR_VALUES, ND_REDUCE_MIN},
             [ND_NORM_INFINITY] = {ROW_SUMS, ND_REDUCE_MAX},
             [ND_NORM_MINUS_INFINITY] = {ROW_SUMS, ND_REDUCE_MIN}};

static nd_status check_kind(nd_matrix_norm_kind kind) {
    if ((size_t)kind < ND_COUNT(norms)) return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT, "%d is no kind of matrix norm", (int)kind);
}

static nd_status refuse_empty(const nd_solver *self) {
    return nd_fail(ND_ERROR_SHAPE, "it is not defined for the empty matrices of shape %s",
                   nd_shape_text(self->a->view.shape).text);
}

/* A number for each matrix, shaped to broadcast over the matrices. */
static nd_array *spread(const nd_array *numbers) {
    return nd_expand_dims(nd_expand_dims(numbers, -1), -1);
}

static nd_array *frobenius(const nd_solver *self) {
    uint32_t axes = 3U << (self->a->view.shape->rank - 2);
    return nd_reduce_sum(self->name, self->a, (nd_sum_form){2, 0, true}, self->dtype, axes, false);
}

static nd_array *norm_of(nd_solver *self) {
    terms of = norms[self->norm].of;
    if (of == SQUARES) return frobenius(self);
    const nd_array *lines = of == COLUMN_SUMS ? nd_matrix_transpose(self->a) : self->a;
    nd_array *vectors = of == SINGULAR_VALUES
                            ? nd_solver_singular_values(self)
                            : nd_solver_reduce(self, ND_REDUCE_SUM, nd_abs(lines), 1);
    return nd_solver_reduce(self, norms[self->norm].reduction, vectors, 1);
}

static nd_status matrix_norm(nd_solver *self) {
    ND_TRY(check_kind(self->norm));
    if (self->k > 0) return nd_made(self->results[0] = norm_of(self));
    terms of = norms[self->norm].of;
    int64_t count = of == COLUMN_SUMS ? self->n : of == ROW_SUMS ? self->m : 0;
    if (norms[self->norm].reduction == ND_REDUCE_MIN && count == 0) return refuse_empty(self);
    return nd_assign(self->results[0] = nd_solver_numbers(self, self->real),
                     nd_solver_number(self, 0));
}

nd_array *nd_matrix_norm_ex(const nd_array *a, nd_matrix_norm_kind kind) {
    return nd_solver_result(&(nd_solver){.name = "matrix_norm", .a = a, .norm = kind}, matrix_norm);
}

nd_array *nd_matrix_norm(const nd_array *a) { return nd_matrix_norm_ex(a, ND_NORM_FROBENIUS); }

static nd_array *cond_from_singular_values(nd_solver *self) {
    nd_array *s = nd_solver_singular_values(self);
    nd_array *largest = nd_select(s, -1, 0), *smallest = nd_select(s, -1, -1);
    nd_array *ratio =
        self->norm == ND_NORM_TWO ? nd_div(largest, smallest) : nd_div(smallest, largest);
    return nd_where(nd_equal(largest, nd_solver_number(self, 0)), nd_solver_number(self, INFINITY),
                    ratio);
}

static nd_array *cond_from_inverse(nd_solver *self) {
    nd_invocation call = {.arrays = {self->a}};
    if (nd_solver_invoke(self, ND_LAPACK_INV, &call, 0) != ND_OK) return NULL;
    const nd_array *inverse = call.arrays[ND_INV_X], *info = call.arrays[ND_INV_INFO];
    /* A singular matrix is no failure here, and neither are the singular values of its inverse. */
    nd_array *finite = nd_solver_reduce(self, ND_REDUCE_PROD, nd_isfinite(inverse), 2);
    nd_array *regular = nd_bitwise_and(finite, nd_equal(info, nd_scalar_int(self->rt, 0)));
    nd_solver inverted = *self;
    inverted.a = nd_where(spread(regular), inverse, nd_solver_number(self, 0));
    nd_array *norm = inverted.a ? norm_of(self) : NULL;
    if (!norm) return NULL;
    return nd_where(nd_bitwise_or(regular, nd_isnan(norm)), nd_mul(norm, norm_of(&inverted)),
                    nd_solver_number(self, INFINITY));
}

static nd_status cond(nd_solver *self) {
    ND_TRY(check_kind(self->norm));
    if (self->k == 0) return refuse_empty(self);
    nd_scaling scaling; /* which leaves the condition number as it is */
    ND_TRY(nd_solver_scale(self, &scaling));
    self->results[0] = nd_array_size(self->a) == 0 ? nd_solver_numbers(self, self->real)
                       : self->square              ? cond_from_inverse(self)
                                                   : cond_from_singular_values(self);
    return ND_OK;
}

nd_array *nd_cond_ex(const nd_array *a, nd_matrix_norm_kind kind) {
    bool needs_inverse = kind != ND_NORM_TWO && kind != ND_NORM_MINUS_TWO;
    return nd_solver_result(
        &(nd_solver){.name = "cond", .a = a, .square = needs_inverse, .norm = kind}, cond);
}

nd_array *nd_cond(const nd_array *a) { return nd_cond_ex(a, ND_NORM_TWO); }
