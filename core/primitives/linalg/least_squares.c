/* Least squares, the pseudo-inverse and the rank: all that drops small singular values. */
#include "factors.h"
#include "scaling.h"

#include <float.h>
#include <math.h>

/* A negative rcond stands for so many epsilons. */
static void default_rcond(nd_solver *self, int64_t epsilons) {
    if (self->rcond < 0)
        self->rcond = (double)epsilons * (self->real == ND_F32 ? FLT_EPSILON : DBL_EPSILON);
}

static int64_t longer_side(const nd_solver *self) { return self->m + self->n - self->k; }

/* NumPy's cut-off is the longer side, which for a long matrix drops directions that the data
 * determine well. The rounding errors of our SVD do not grow with that side, so neither does this.
 */
static void default_rcond_for_fitting(nd_solver *self) {
    enum { LEAST_EPSILONS = 32 };
    int64_t enough = 2 * self->k > LEAST_EPSILONS ? 2 * self->k : LEAST_EPSILONS;
    default_rcond(self, longer_side(self) < enough ? longer_side(self) : enough);
}

nd_array *nd_solver_are_kept(const nd_solver *self, const nd_array *s) {
    return nd_less(nd_mul(nd_slice(s, -1, 0, 1, 1), nd_solver_number(self, self->rcond)), s);
}

nd_array *nd_solver_count(const nd_solver *self, const nd_array *kept) {
    return nd_solver_reduce(self, ND_REDUCE_SUM, nd_convert(self->name, kept, ND_I64), 1);
}

/* A reciprocal of a singular value might overflow where a quotient does not. */
nd_array *nd_solver_apply_pseudo_inverse(const nd_solver *self, const nd_svd_factors *svd,
                                         const nd_array *rows) {
    nd_array *kept = nd_expand_dims(nd_solver_are_kept(self, svd->s), -1);
    nd_array *divisors = nd_where(kept, nd_expand_dims(svd->s, -1), nd_solver_number(self, 1));
    return nd_matmul(nd_solver_adjoint(self, svd->vh), nd_div(nd_mul(rows, kept), divisors));
}

static nd_status lstsq(nd_solver *self) {
    enum { EXTRAS = 1 << ND_LSTSQ_RESIDUALS | 1 << ND_LSTSQ_RANK | 1 << ND_LSTSQ_S };
    default_rcond_for_fitting(self);
    nd_invocation call = {.arrays = {self->a, self->b}, .call.alpha = {self->rcond}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_LSTSQ, &call, self->result_count > 1 ? 0 : EXTRAS));
    for (int i = 0; i < self->result_count; i++)
        self->results[i] = nd_invocation_output(&call, ND_LSTSQ_X + i);
    self->results[0] = nd_solver_shaped_as_b(self, self->results[0]);
    return ND_OK;
}

nd_array *nd_lstsq(const nd_array *a, const nd_array *b) {
    return nd_solver_result(
        &(nd_solver){.name = "lstsq", .a = a, .b = b, .has_b = true, .rcond = -1}, lstsq);
}

nd_status nd_lstsq_ex(const nd_array *a, const nd_array *b, double rcond, nd_array **x,
                      nd_array **residuals, nd_array **rank, nd_array **singular_values) {
    return nd_solver_run(
        &(nd_solver){.name = "lstsq", .a = a, .b = b, .has_b = true, .rcond = rcond}, lstsq, 4,
        (nd_array * *[]){x, residuals, rank, singular_values});
}

static nd_status pinv(nd_solver *self) {
    default_rcond_for_fitting(self);
    nd_scaling scaling;
    ND_TRY(nd_solver_scale(self, &scaling));
    nd_svd_factors svd;
    ND_TRY(nd_solver_svd(self, true, &svd));
    nd_array *inverse = nd_solver_apply_pseudo_inverse(self, &svd, nd_solver_adjoint(self, svd.u));
    self->results[0] = (nd_array *)nd_scaled(scaling, inverse);
    return ND_OK;
}

nd_array *nd_pinv_ex(const nd_array *a, double rcond) {
    return nd_solver_result(&(nd_solver){.name = "pinv", .a = a, .rcond = rcond}, pinv);
}

nd_array *nd_pinv(const nd_array *a) { return nd_pinv_ex(a, -1); }

static nd_status matrix_rank(nd_solver *self) {
    default_rcond(self, longer_side(self));
    nd_scaling scaling;
    ND_TRY(nd_solver_scale(self, &scaling));
    ND_TRY(nd_scaling_for_vectors(&scaling));
    nd_array *s = nd_solver_singular_values(self);
    nd_array *kept = nd_solver_are_kept(self, s);
    if (self->tolerance > 0)
        kept = nd_bitwise_and(
            kept, nd_less(nd_solver_number(self, self->tolerance), nd_unscaled(scaling, s)));
    self->results[0] = nd_solver_count(self, kept);
    return ND_OK;
}

nd_array *nd_matrix_rank_ex(const nd_array *a, double tolerance, double rcond) {
    return nd_solver_result(
        &(nd_solver){.name = "matrix_rank", .a = a, .rcond = rcond, .tolerance = tolerance},
        matrix_rank);
}

nd_array *nd_matrix_rank(const nd_array *a) { return nd_matrix_rank_ex(a, 0, -1); }
