/* QR, and the least-squares drivers that are built on it. */
#include "steps.h"

#include <math.h>

static nd_array *first_rows(const nd_array *matrix, int64_t count) {
    return nd_slice(matrix, 0, 0, count, 1);
}

/* The letters for Q and for its adjoint. */
static bool has_legal_trans(const ndblas_call *call) {
    return ndblas_is_one_of(call->trans, ndblas_is_complex(call->routine->dtype) ? "NC" : "NT");
}

static nd_status factor_qr(const ndblas_job *job, const ndblas_call *call, nd_array *a,
                           nd_array **tau) {
    *tau = nd_empty(job->rt, job->dtype, 1, (int64_t[]){ndblas_smaller(call->m, call->n)});
    return nd_lapack_geqrf(a, *tau);
}

static nd_status run_geqrf(ndblas_job *job, const ndblas_call *call) {
    ndblas_matrix target = ndblas_whole(job, call->a, call->m, call->n, call->lda);
    nd_array *a = ndblas_upload(job, target), *tau;
    NDBLAS_TRY(factor_qr(job, call, a, &tau));
    NDBLAS_TRY(ndblas_decline_unless_finite(a));
    NDBLAS_TRY(ndblas_deliver_vector(job, tau, job->dtype, call->tau));
    return ndblas_deliver(job, a, target, true);
}

static ndblas_verdict check_orgqr(ndblas_call *call) {
    return ndblas_judge(call, call->k >= 0 && call->k <= call->n && call->n <= call->m &&
                                  ndblas_spans(call->lda, call->m));
}

static nd_array *upload_tau(const ndblas_job *job, const ndblas_call *call) {
    return nd_from_host(job->rt, job->dtype, 1, &call->k, call->tau);
}

static nd_status run_orgqr(ndblas_job *job, const ndblas_call *call) {
    ndblas_matrix target = ndblas_whole(job, call->a, call->m, call->n, call->lda);
    nd_array *q = ndblas_upload(job, ndblas_whole(job, call->a, call->m, call->k, call->lda));
    if (call->k < call->n) {
        nd_array *reflectors = q;
        q = ndblas_zeros(job, call->m, call->n);
        NDBLAS_TRY(nd_assign(nd_slice(q, 1, 0, call->k, 1), reflectors));
    }
    NDBLAS_TRY(nd_lapack_orgqr(q, upload_tau(job, call)));
    return ndblas_deliver(job, q, target, true);
}

static int64_t order_of_q(const ndblas_call *call) { return call->side == 'L' ? call->m : call->n; }

static ndblas_verdict check_ormqr(ndblas_call *call) {
    return ndblas_judge(call, ndblas_is_one_of(call->side, "LR") && has_legal_trans(call) &&
                                  call->n >= 0 && call->k >= 0 && call->k <= order_of_q(call) &&
                                  ndblas_spans(call->lda, order_of_q(call)) &&
                                  ndblas_spans(call->ldc, call->m));
}

static bool has_ormqr_workspace(const ndblas_call *call, double best) {
    (void)best;
    return call->lwork >= (call->side == 'L' ? call->n : call->m);
}

static nd_status run_ormqr(ndblas_job *job, const ndblas_call *call) {
    ndblas_matrix target = ndblas_whole(job, call->c, call->m, call->n, call->ldc);
    nd_array *a =
        ndblas_upload(job, ndblas_whole(job, call->a, order_of_q(call), call->k, call->lda));
    nd_array *c = ndblas_upload(job, target);
    uint32_t flags =
        (call->side == 'R' ? ND_LAPACK_RIGHT : 0) | (call->trans == 'N' ? 0 : ND_LAPACK_ADJOINT);
    NDBLAS_TRY(nd_lapack_ormqr(a, upload_tau(job, call), c, flags));
    return ndblas_deliver(job, c, target, true);
}

static ndblas_verdict check_least_squares(ndblas_call *call) {
    return ndblas_judge_solver(call, call->n >= 0 && ndblas_spans(call->lda, call->m) &&
                                         ndblas_spans(call->ldb, ndblas_larger(call->m, call->n)));
}

/* A, and the right-hand sides, which are the first `rows` rows of B. */
static nd_status upload_problem(const ndblas_job *job, const ndblas_call *call, int64_t rows,
                                nd_array **a, nd_array **b) {
    *a = ndblas_upload(job, ndblas_whole(job, call->a, call->m, call->n, call->lda));
    *b = ndblas_upload(job, ndblas_whole(job, call->b, rows, call->nrhs, call->ldb));
    NDBLAS_TRY(ndblas_decline_unless_moderate(*a));
    return ndblas_decline_unless_moderate(*b);
}

/* The solutions, and under those of a tall problem the residuals in Q's coordinates. */
static nd_status deliver_solutions(ndblas_job *job, const ndblas_call *call, const nd_array *b) {
    int64_t rows = ndblas_larger(call->m, call->n);
    return ndblas_deliver(job, b, ndblas_whole(job, call->b, rows, call->nrhs, call->ldb), true);
}

static ndblas_verdict check_gels(ndblas_call *call) {
    return has_legal_trans(call) ? check_least_squares(call) : NDBLAS_ILLEGAL;
}

static bool has_gels_workspace(const ndblas_call *call, double best) {
    (void)best;
    int64_t k = ndblas_smaller(call->m, call->n);
    return call->lwork >= k + ndblas_larger(k, call->nrhs);
}

/* LAPACK leaves the LQ factors of a wide A, which are the adjoint of the QR factors of A^H. */
static nd_status run_gels(ndblas_job *job, const ndblas_call *call) {
    bool is_wide = call->m < call->n, is_overdetermined = is_wide != (call->trans == 'N');
    int64_t k = ndblas_smaller(call->m, call->n);
    nd_array *a, *b, *tau;
    NDBLAS_TRY(upload_problem(job, call, call->trans == 'N' ? call->m : call->n, &a, &b));
    if (is_wide) a = nd_copy_ex(nd_adjoint(a), job->dtype, ND_ORDER_F);
    NDBLAS_TRY(factor_qr(job, call, a, &tau));
    NDBLAS_TRY(ndblas_decline_unless_invertible(a));

    if (is_overdetermined) NDBLAS_TRY(nd_lapack_ormqr(a, tau, b, ND_LAPACK_ADJOINT));
    NDBLAS_TRY(nd_blas_trsm(ND_BLAS_LEFT, ND_BLAS_UPPER,
                            is_overdetermined ? ND_BLAS_PLAIN : ND_BLAS_ADJOINT, ND_BLAS_NON_UNIT,
                            nd_scalar(job->rt, 1), first_rows(a, k), first_rows(b, k)));
    if (!is_overdetermined) {
        const nd_array *coordinates = b;
        b = ndblas_zeros(job, ndblas_larger(call->m, call->n), call->nrhs);
        NDBLAS_TRY(nd_assign(first_rows(b, k), coordinates));
        NDBLAS_TRY(nd_lapack_ormqr(a, tau, b, 0));
    }
    NDBLAS_TRY(deliver_solutions(job, call, b));
    return ndblas_deliver(job, is_wide ? nd_adjoint(a) : a,
                          ndblas_whole(job, call->a, call->m, call->n, call->lda), true);
}

/* LAPACK takes any cut-off outside (0, 1) as its unit roundoff. */
static double cut_off_of(const ndblas_call *call) {
    nd_dtype real = ndblas_real_type(call->routine->dtype);
    double rcond = ndblas_part(real, call->rcond, 0);
    return rcond <= 0 || rcond >= 1 ? ndblas_epsilon(real) / 2 : rcond;
}

static ndblas_verdict check_gelsd(ndblas_call *call) {
    ndblas_verdict verdict = check_least_squares(call);
    return verdict == NDBLAS_REAL_WORK && isnan(cut_off_of(call)) ? NDBLAS_TRIVIAL : verdict;
}

/* The rank, and with it the whole solution, must not depend on whose rounding errors decide it. */
static nd_status decline_unless_rank_is_clear(const ndblas_job *job, const nd_array *s,
                                              double cut_off) {
    double noise = (4 + sqrt((double)nd_array_size(s))) * ndblas_epsilon(job->dtype);
    nd_array *largest = nd_select(s, 0, 0);
    nd_array *distances = nd_abs(nd_sub(s, nd_mul(largest, nd_scalar(job->rt, cut_off))));
    return ndblas_decline_if(nd_less_equal(distances, nd_mul(largest, nd_scalar(job->rt, noise))));
}

static nd_status run_gelsd(ndblas_job *job, const ndblas_call *call) {
    nd_array *a, *b, *tau, *x, *residuals, *rank, *s;
    NDBLAS_TRY(upload_problem(job, call, call->m, &a, &b));
    bool is_tall = call->m > call->n;
    if (is_tall) {
        NDBLAS_TRY(factor_qr(job, call, a, &tau));
        NDBLAS_TRY(nd_lapack_ormqr(a, tau, b, ND_LAPACK_ADJOINT));
        a = nd_triu(first_rows(a, call->n), 0);
    }
    nd_array *sides = first_rows(b, call->n);
    NDBLAS_TRY(nd_lstsq_ex(a, sides, cut_off_of(call), &x, &residuals, &rank, &s));
    NDBLAS_TRY(ndblas_decline_unless_converged(s));
    NDBLAS_TRY(decline_unless_rank_is_clear(job, s, cut_off_of(call)));
    NDBLAS_TRY(nd_item_int(rank, &job->found));
    job->destroys_a = true;
    if (is_tall) NDBLAS_TRY(nd_assign(sides, x));
    NDBLAS_TRY(ndblas_deliver_vector(job, s, ndblas_real_type(job->dtype), call->s));
    return deliver_solutions(job, call, is_tall ? b : x);
}

/* QR has twice the arithmetic of LU for the same bytes. */
const ndblas_operation ndblas_geqrf = {
    ndblas_check_matrix, ndblas_has_row_of_workspace, run_geqrf, {768, 32}, .flops = 4.0 / 3};
const ndblas_operation ndblas_orgqr = {
    check_orgqr, ndblas_has_row_of_workspace, run_orgqr, {768, 32}, .flops = 4.0 / 3};
const ndblas_operation ndblas_ormqr = {
    check_ormqr, has_ormqr_workspace, run_ormqr, {768, 32}, .flops = 2};
const ndblas_operation ndblas_gels = {
    check_gels, has_gels_workspace, run_gels, {768, 32}, .flops = 4.0 / 3};
const ndblas_operation ndblas_gelsd = {
    check_gelsd,      ndblas_has_best_workspace, run_gelsd, {256, 32}, .flops = 2,
    .reads = 2.0 / 3, .tells_all_lengths = true};
