/* LU, Cholesky and QR, and the solvers built on the first two. */
#include "job.h"

#include <math.h>

static ndblas_verdict judge(const ndblas_call *call, bool is_legal) {
    if (!is_legal) return NDBLAS_ILLEGAL;
    bool is_empty = !call->extents[0] || !call->extents[1] || !call->extents[2];
    return is_empty || call->lwork == -1 ? NDBLAS_TRIVIAL : NDBLAS_REAL_WORK;
}

/* Libraries differ in what they make of a NaN or an infinity, which ends up on the diagonal. */
static nd_status decline_unless_finite(const nd_array *factor) {
    double sum;
    NDBLAS_TRY(nd_item(nd_blas_asum(nd_diagonal(factor, 0)), &sum));
    return isfinite(sum) ? ND_OK : ND_DECLINED;
}

static nd_status decline_unless_factored(const nd_array *factor, const nd_array *info) {
    int64_t code;
    NDBLAS_TRY(nd_item_int(info, &code));
    return code == 0 ? decline_unless_finite(factor) : ND_DECLINED;
}

static bool has_right_hand_sides(const ndblas_call *call) {
    return call->nrhs >= 0 && ndblas_spans(call->lda, call->n) && ndblas_spans(call->ldb, call->n);
}

static ndblas_matrix right_hand_sides(const ndblas_job *job, const ndblas_call *call) {
    return ndblas_whole(job, call->b, call->n, call->nrhs, call->ldb);
}

static ndblas_verdict check_matrix(ndblas_call *call) {
    return judge(call, call->n >= 0 && ndblas_spans(call->lda, call->m));
}

static nd_status factor_lu(ndblas_job *job, const ndblas_call *call, int rows, nd_array **lu,
                           nd_array **pivots) {
    int count = rows < call->n ? rows : call->n;
    ndblas_matrix target = ndblas_whole(job, call->a, rows, call->n, call->lda);
    *lu = ndblas_upload(job, target);
    *pivots = nd_empty(job->rt, ND_I64, 1, (int64_t[]){count});
    nd_array *info = nd_empty(job->rt, ND_I32, 0, NULL);
    NDBLAS_TRY(nd_lapack_getrf(*lu, *pivots, info));
    NDBLAS_TRY(ndblas_deliver(job, *lu, target, true));
    NDBLAS_TRY(decline_unless_factored(*lu, info));
    return ndblas_deliver(job, *pivots, ndblas_vector(ND_I32, call->ipiv, count), false);
}

static nd_status solve_lu(ndblas_job *job, const ndblas_call *call, const nd_array *lu,
                          const nd_array *pivots) {
    uint32_t flags = call->trans == 'T'   ? ND_LAPACK_TRANSPOSE
                     : call->trans == 'C' ? ND_LAPACK_ADJOINT
                                          : 0;
    nd_array *b = ndblas_upload(job, right_hand_sides(job, call));
    NDBLAS_TRY(nd_lapack_getrs(lu, pivots, b, flags));
    return ndblas_deliver(job, b, right_hand_sides(job, call), true);
}

static nd_status run_getrf(ndblas_job *job, const ndblas_call *call) {
    nd_array *lu, *pivots;
    return factor_lu(job, call, call->m, &lu, &pivots);
}

static ndblas_verdict check_getrs(ndblas_call *call) {
    return judge(call, ndblas_is_one_of(call->trans, "NTC") && has_right_hand_sides(call));
}

static nd_status run_getrs(ndblas_job *job, const ndblas_call *call) {
    nd_array *lu = ndblas_upload(job, ndblas_whole(job, call->a, call->n, call->n, call->lda));
    nd_array *pivots = nd_from_host(job->rt, ND_I32, 1, (int64_t[]){call->n}, call->ipiv);
    return solve_lu(job, call, lu, nd_astype(pivots, ND_I64));
}

/* With no right-hand side, some libraries factorise and some do not. */
static ndblas_verdict check_gesv(ndblas_call *call) {
    ndblas_verdict verdict = judge(call, has_right_hand_sides(call));
    return verdict == NDBLAS_REAL_WORK && call->nrhs == 0 ? NDBLAS_TRIVIAL : verdict;
}

static nd_status run_gesv(ndblas_job *job, const ndblas_call *call) {
    nd_array *lu, *pivots;
    NDBLAS_TRY(factor_lu(job, call, call->n, &lu, &pivots));
    return solve_lu(job, call, lu, pivots);
}

static uint32_t triangle_flag(const ndblas_call *call) {
    return call->uplo == 'U' ? ND_LAPACK_UPPER : 0;
}

static nd_status factor_cholesky(ndblas_job *job, const ndblas_call *call, nd_array **factor) {
    ndblas_matrix target = ndblas_triangle(call, call->a, call->n, call->lda);
    *factor = ndblas_upload(job, target);
    nd_array *info = nd_empty(job->rt, ND_I32, 0, NULL);
    NDBLAS_TRY(nd_lapack_potrf(*factor, info, triangle_flag(call)));
    NDBLAS_TRY(ndblas_deliver(job, *factor, target, true));
    return decline_unless_factored(*factor, info);
}

static nd_status solve_cholesky(ndblas_job *job, const ndblas_call *call, const nd_array *factor) {
    nd_array *b = ndblas_upload(job, right_hand_sides(job, call));
    NDBLAS_TRY(nd_lapack_potrs(factor, b, triangle_flag(call)));
    return ndblas_deliver(job, b, right_hand_sides(job, call), true);
}

static ndblas_verdict check_potrf(ndblas_call *call) {
    return judge(call, ndblas_is_one_of(call->uplo, "LU") && ndblas_spans(call->lda, call->n));
}

static nd_status run_potrf(ndblas_job *job, const ndblas_call *call) {
    nd_array *factor;
    return factor_cholesky(job, call, &factor);
}

static ndblas_verdict check_cholesky_solve(ndblas_call *call) {
    return ndblas_is_one_of(call->uplo, "LU") ? check_gesv(call) : NDBLAS_ILLEGAL;
}

static nd_status run_potrs(ndblas_job *job, const ndblas_call *call) {
    return solve_cholesky(job, call,
                          ndblas_upload(job, ndblas_triangle(call, call->a, call->n, call->lda)));
}

static nd_status run_posv(ndblas_job *job, const ndblas_call *call) {
    nd_array *factor;
    NDBLAS_TRY(factor_cholesky(job, call, &factor));
    return solve_cholesky(job, call, factor);
}

static bool has_qr_workspace(const ndblas_call *call, double best) {
    (void)best;
    return call->lwork >= call->n;
}

static nd_status run_geqrf(ndblas_job *job, const ndblas_call *call) {
    int count = call->m < call->n ? call->m : call->n;
    ndblas_matrix target = ndblas_whole(job, call->a, call->m, call->n, call->lda);
    nd_array *a = ndblas_upload(job, target);
    nd_array *tau = nd_empty(job->rt, job->dtype, 1, (int64_t[]){count});
    NDBLAS_TRY(nd_lapack_geqrf(a, tau));
    NDBLAS_TRY(decline_unless_finite(a));
    NDBLAS_TRY(ndblas_deliver(job, tau, ndblas_vector(job->dtype, call->tau, count), false));
    return ndblas_deliver(job, a, target, true);
}

static ndblas_verdict check_orgqr(ndblas_call *call) {
    return judge(call, call->k >= 0 && call->k <= call->n && call->n <= call->m &&
                           ndblas_spans(call->lda, call->m));
}

static nd_status run_orgqr(ndblas_job *job, const ndblas_call *call) {
    ndblas_matrix target = ndblas_whole(job, call->a, call->m, call->n, call->lda);
    nd_array *q = ndblas_upload(job, ndblas_whole(job, call->a, call->m, call->k, call->lda));
    if (call->k < call->n) {
        nd_array *reflectors = q;
        q = nd_full_ex(job->rt, job->dtype, 2, (int64_t[]){call->m, call->n}, nd_scalar(job->rt, 0),
                       ND_ORDER_F, 0);
        NDBLAS_TRY(nd_assign(nd_slice(q, 1, 0, call->k, 1), reflectors));
    }
    nd_array *tau = nd_from_host(job->rt, job->dtype, 1, (int64_t[]){call->k}, call->tau);
    NDBLAS_TRY(nd_lapack_orgqr(q, tau));
    return ndblas_deliver(job, q, target, true);
}

/* With its transfers, dgesv on an H100 loses to one core at n = 256, is twice as fast at 512, and
 * beats 16 cores at 1024. QR has twice the arithmetic for the same bytes. */
const ndblas_operation ndblas_getrf = {check_matrix, NULL, run_getrf, {1024, 128}, 2.0 / 3, 0};
const ndblas_operation ndblas_getrs = {check_getrs, NULL, run_getrs, {1024, 128}, 2, 0};
const ndblas_operation ndblas_gesv = {check_gesv, NULL, run_gesv, {1024, 128}, 2.0 / 3, 0};
const ndblas_operation ndblas_potrf = {check_potrf, NULL, run_potrf, {1024, 128}, 1.0 / 3, 0};
const ndblas_operation ndblas_potrs = {check_cholesky_solve, NULL, run_potrs, {1024, 128}, 2, 0};
const ndblas_operation ndblas_posv = {check_cholesky_solve, NULL,    run_posv,
                                      {1024, 128},          1.0 / 3, 0};
const ndblas_operation ndblas_geqrf = {check_matrix, has_qr_workspace, run_geqrf,
                                       {768, 32},    4.0 / 3,          0};
const ndblas_operation ndblas_orgqr = {check_orgqr, has_qr_workspace, run_orgqr,
                                       {768, 32},   4.0 / 3,          0};
