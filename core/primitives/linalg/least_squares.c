/* Least squares, the pseudo-inverse and the rank: all that drops small singular values. */
#include "factors.h"
#include "glance.h"
#include "reduce.h"
#include "scaling.h"

#include <float.h>
#include <math.h>

static double epsilon_of(const nd_solver *self) {
    return self->real == ND_F32 ? FLT_EPSILON : DBL_EPSILON;
}

static int64_t longer_side(const nd_solver *self) { return self->m + self->n - self->k; }

/* NumPy's cut-off is the longer side, which for a long matrix drops directions that the data
 * determine well. The rounding errors of our SVD do not grow with that side, so neither does this.
 */
static double usual_rcond_for_fitting(const nd_solver *self) {
    enum { LEAST_EPSILONS = 32 };
    int64_t enough = 2 * self->k > LEAST_EPSILONS ? 2 * self->k : LEAST_EPSILONS;
    return (double)(longer_side(self) < enough ? longer_side(self) : enough) * epsilon_of(self);
}

static nd_array *exceed(const nd_solver *self, const nd_array *s, const nd_array *sizes,
                        double share) {
    return nd_less(nd_mul(sizes, nd_solver_number(self, share)), s);
}

static nd_array *exceed_largest(const nd_solver *self, const nd_array *s, double share) {
    nd_array *largest = nd_slice(s, -1, 0, 1, 1);
    if (!self->rconds) return exceed(self, s, largest, share);
    return nd_less(nd_mul(largest, nd_expand_dims(self->rconds, -1)), s);
}

nd_array *nd_solver_count(const nd_solver *self, const nd_array *kept) {
    return nd_solver_reduce(self, ND_REDUCE_SUM, nd_convert(self->name, kept, ND_I64), 1);
}

static nd_array *row_lengths(const nd_array *matrices) {
    return nd_norm_ex(matrices, 1, (int[]){-1}, false, 2);
}

/* A column of ones beside one of millions gives a singular value under the cut-off, though the two
 * are far from dependent. Rounding the data moves a value only in proportion to the columns that
 * its vector combines, so that is what it is measured against. An SVD in f32 is too coarse to tell.
 * A value under the rounding error of the largest is still dropped, as by LAPACK. */
static nd_status truncate_in_double(nd_solver *self, nd_truncated_svd *svd) {
    nd_solver wide = *self;
    wide.real = ND_F64;
    wide.dtype = nd_dtype_promote(self->dtype, ND_F64);
    ND_TRY(nd_made(wide.a = nd_convert(self->name, self->a, wide.dtype)));
    ND_TRY(nd_solver_svd(&wide, true, &svd->factors));
    self->codes = wide.codes;
    self->failure = wide.failure;

    bool is_tall = self->m >= self->n;
    const nd_array *s = svd->factors.s;
    nd_array *columns = row_lengths(is_tall ? nd_matrix_transpose(wide.a) : wide.a);
    nd_array *vectors = is_tall ? svd->factors.vh : nd_matrix_transpose(svd->factors.u);
    nd_array *combined = row_lengths(nd_mul(vectors, nd_expand_dims(columns, -2)));
    svd->kept = nd_bitwise_and(exceed(self, s, combined, self->rcond),
                               exceed_largest(self, s, FLT_EPSILON / 2));
    return nd_made(svd->kept);
}

nd_status nd_solver_truncated_svd(nd_solver *self, nd_truncated_svd *svd) {
    enum { LONG_SIDE = 256 };
    bool may_widen = self->real == ND_F32 && longer_side(self) > LONG_SIDE &&
                     longer_side(self) / 4 >= self->k &&
                     self->rcond == usual_rcond_for_fitting(self);
    if (may_widen && !nd_can_glance(self->rt)) return truncate_in_double(self, svd);
    ND_TRY(nd_solver_svd(self, true, &svd->factors));
    ND_TRY(nd_made(svd->kept = exceed_largest(self, svd->factors.s, self->rcond)));
    if (!may_widen) return ND_OK;
    nd_array *dropped = nd_convert(self->name, nd_logical_not(svd->kept), ND_I32);
    return nd_glance_is_zero(self->name, dropped) ? ND_OK : truncate_in_double(self, svd);
}

/* A reciprocal of a singular value might overflow where a quotient does not. */
nd_array *nd_solver_apply_pseudo_inverse(const nd_solver *self, const nd_truncated_svd *svd,
                                         const nd_array *rows) {
    nd_array *kept = nd_expand_dims(svd->kept, -1);
    nd_array *divisors =
        nd_where(kept, nd_expand_dims(svd->factors.s, -1), nd_solver_number(self, 1));
    return nd_precise_matmul(nd_solver_adjoint(self, svd->factors.vh),
                             nd_div(nd_mul(rows, kept), divisors));
}

static nd_status lstsq(nd_solver *self) {
    enum { EXTRAS = 1 << ND_LSTSQ_RESIDUALS | 1 << ND_LSTSQ_RANK | 1 << ND_LSTSQ_S };
    if (self->rcond < 0) self->rcond = usual_rcond_for_fitting(self);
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
    if (self->rcond < 0) self->rcond = usual_rcond_for_fitting(self);
    nd_scaling scaling;
    ND_TRY(nd_solver_scale(self, &scaling));
    nd_truncated_svd svd;
    ND_TRY(nd_solver_truncated_svd(self, &svd));
    nd_array *inverse =
        nd_solver_apply_pseudo_inverse(self, &svd, nd_solver_adjoint(self, svd.factors.u));
    self->results[0] = (nd_array *)nd_scaled(scaling, inverse);
    if (inverse && nd_array_dtype(inverse) != self->dtype)
        self->results[0] = nd_convert(self->name, self->results[0], self->dtype);
    return ND_OK;
}

nd_array *nd_pinv_ex(const nd_array *a, double rcond) {
    return nd_solver_result(&(nd_solver){.name = "pinv", .a = a, .rcond = rcond}, pinv);
}

nd_array *nd_pinv(const nd_array *a) { return nd_pinv_ex(a, -1); }

static nd_status matrix_rank(nd_solver *self) {
    if (self->rcond < 0) self->rcond = (double)longer_side(self) * epsilon_of(self);
    nd_scaling scaling;
    ND_TRY(nd_solver_scale(self, &scaling));
    ND_TRY(nd_scaling_for_vectors(&scaling));
    nd_array *s = nd_solver_singular_values(self);
    nd_array *kept = exceed_largest(self, s, self->rcond);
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

static nd_array *solve_with_rconds(const char *name, nd_method *method, const nd_array *a,
                                   const nd_array *rconds) {
    const nd_check_kind kind = {name, ND_ERROR_ARGUMENT, "a cut-off is negative or NaN", NULL};
    const nd_shape *shape = a->view.shape;
    if (nd_dtype_kind(nd_array_dtype(rconds)) == ND_KIND_COMPLEX) {
        nd_set_error(ND_ERROR_DTYPE, "the cut-offs are complex");
        return NULL;
    }
    nd_array *each = nd_broadcast_to(rconds, shape->rank > 2 ? shape->rank - 2 : 0, shape->extents);
    if (!each) return NULL;
    nd_array *result = nd_solver_result(&(nd_solver){.name = name, .a = a, .rconds = each}, method);
    if (!result || nd_array_size(result) == 0) return result;
    nd_array *is_bad = nd_logical_not(nd_greater_equal(each, nd_scalar_int(a->rt, 0)));
    nd_array *code = nd_reduce(name, is_bad, ND_REDUCE_MAX, ND_I32, ~0U, false);
    return code && nd_queue_watch(&result, 1, code, &kind) == ND_OK ? result : NULL;
}

static nd_array *with_rconds(const char *name, nd_method *method, const nd_array *a,
                             const nd_array *rconds) {
    if (!nd_compose_begin(name, (const nd_array *[]){a, rconds}, 2)) return NULL;
    return nd_compose_end(name, a->rt, solve_with_rconds(name, method, a, rconds));
}

nd_array *nd_pinv_each(const nd_array *a, const nd_array *rconds) {
    return with_rconds("pinv", pinv, a, rconds);
}

nd_array *nd_matrix_rank_each(const nd_array *a, const nd_array *rconds) {
    return with_rconds("matrix_rank", matrix_rank, a, rconds);
}
