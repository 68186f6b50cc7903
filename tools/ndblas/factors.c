/* LU and Cholesky, and the solvers and inverses that are built on triangles. */
#include "steps.h"

static bool has_right_hand_sides(const ndblas_call *call) {
    return ndblas_spans(call->lda, call->n) && ndblas_spans(call->ldb, call->n);
}

static ndblas_matrix right_hand_sides(const ndblas_job *job, const ndblas_call *call) {
    return ndblas_whole(job, call->b, call->n, call->nrhs, call->ldb);
}

static nd_status factor_lu(ndblas_job *job, const ndblas_call *call, int64_t rows, nd_array **lu,
                           nd_array **pivots) {
    int64_t count = ndblas_smaller(rows, call->n);
    ndblas_matrix target = ndblas_whole(job, call->a, rows, call->n, call->lda);
    *lu = ndblas_upload(job, target);
    *pivots = nd_empty(job->rt, ND_I64, 1, (int64_t[]){count});
    nd_array *info = nd_empty(job->rt, ND_I32, 0, NULL);
    NDBLAS_TRY(nd_lapack_getrf(*lu, *pivots, info));
    NDBLAS_TRY(ndblas_deliver(job, *lu, target, true));
    NDBLAS_TRY(ndblas_decline_unless_factored(*lu, info));
    return ndblas_deliver_vector(job, *pivots, call->integer, call->ipiv);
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
    return ndblas_judge_solver(call,
                               ndblas_is_one_of(call->trans, "NTC") && has_right_hand_sides(call));
}

static nd_array *upload_pivots(const ndblas_job *job, const ndblas_call *call) {
    return nd_astype(nd_from_host(job->rt, call->integer, 1, &call->n, call->ipiv), ND_I64);
}

static nd_status run_getrs(ndblas_job *job, const ndblas_call *call) {
    nd_array *lu = ndblas_upload(job, ndblas_whole(job, call->a, call->n, call->n, call->lda));
    NDBLAS_TRY(ndblas_decline_unless_invertible(lu));
    return solve_lu(job, call, lu, upload_pivots(job, call));
}

static ndblas_verdict check_gesv(ndblas_call *call) {
    return ndblas_judge_solver(call, has_right_hand_sides(call));
}

static nd_status run_gesv(ndblas_job *job, const ndblas_call *call) {
    nd_array *lu, *pivots;
    NDBLAS_TRY(factor_lu(job, call, call->n, &lu, &pivots));
    return solve_lu(job, call, lu, pivots);
}

static ndblas_verdict check_getri(ndblas_call *call) {
    return ndblas_judge(call, ndblas_spans(call->lda, call->n));
}

static nd_status run_getri(ndblas_job *job, const ndblas_call *call) {
    ndblas_matrix target = ndblas_whole(job, call->a, call->n, call->n, call->lda);
    nd_array *a = ndblas_upload(job, target), *info = nd_empty(job->rt, ND_I32, 0, NULL);
    NDBLAS_TRY(ndblas_decline_unless_invertible(a));
    NDBLAS_TRY(nd_lapack_getri(a, upload_pivots(job, call), info));
    NDBLAS_TRY(ndblas_deliver(job, a, target, true));
    return ndblas_decline_unless_factored(a, info);
}

static nd_status solve_cholesky(ndblas_job *job, const ndblas_call *call, const nd_array *factor) {
    nd_array *b = ndblas_upload(job, right_hand_sides(job, call));
    NDBLAS_TRY(nd_lapack_potrs(factor, b, call->uplo == 'U' ? ND_LAPACK_UPPER : 0));
    return ndblas_deliver(job, b, right_hand_sides(job, call), true);
}

static ndblas_verdict check_potrf(ndblas_call *call) {
    return ndblas_judge(call,
                        ndblas_is_one_of(call->uplo, "LU") && ndblas_spans(call->lda, call->n));
}

static nd_status run_potrf(ndblas_job *job, const ndblas_call *call) {
    nd_array *factor;
    return ndblas_factor_cholesky(job, call, call->a, call->lda, &factor);
}

static ndblas_verdict check_cholesky_solve(ndblas_call *call) {
    return ndblas_is_one_of(call->uplo, "LU") ? check_gesv(call) : NDBLAS_ILLEGAL;
}

static nd_status run_potrs(ndblas_job *job, const ndblas_call *call) {
    nd_array *factor = ndblas_upload(job, ndblas_triangle(call, call->a, call->n, call->lda));
    NDBLAS_TRY(ndblas_decline_unless_invertible(factor));
    return solve_cholesky(job, call, factor);
}

static nd_status run_posv(ndblas_job *job, const ndblas_call *call) {
    nd_array *factor;
    NDBLAS_TRY(ndblas_factor_cholesky(job, call, call->a, call->lda, &factor));
    return solve_cholesky(job, call, factor);
}

/* With W the inverse of the factor, the inverse of the matrix is W^H W, or for U, W W^H. */
static nd_status run_potri(ndblas_job *job, const ndblas_call *call) {
    ndblas_matrix target = ndblas_triangle(call, call->a, call->n, call->lda);
    nd_array *a = ndblas_upload(job, target), *one = nd_scalar(job->rt, 1);
    NDBLAS_TRY(ndblas_decline_unless_invertible(a));
    nd_array *w = nd_matrix_transpose(nd_eye(job->rt, job->dtype, call->n));
    NDBLAS_TRY(
        nd_blas_trsm(ND_BLAS_LEFT, ndblas_uplo(call), ND_BLAS_PLAIN, ND_BLAS_NON_UNIT, one, a, w));
    NDBLAS_TRY(nd_blas_herk(ndblas_uplo(call), call->uplo == 'U' ? ND_BLAS_PLAIN : ND_BLAS_ADJOINT,
                            one, w, nd_scalar(job->rt, 0), a));
    NDBLAS_TRY(ndblas_deliver(job, a, target, true));
    return ndblas_decline_unless_finite(a);
}

static ndblas_verdict check_trtrs(ndblas_call *call) {
    bool has_flags = ndblas_is_one_of(call->uplo, "LU") && ndblas_is_one_of(call->diag, "NU");
    return has_flags ? check_getrs(call) : NDBLAS_ILLEGAL;
}

static nd_status run_trtrs(ndblas_job *job, const ndblas_call *call) {
    nd_array *a = ndblas_upload(job, ndblas_triangle(call, call->a, call->n, call->lda));
    if (call->diag == 'N') NDBLAS_TRY(ndblas_decline_unless_invertible(a));
    nd_array *b = ndblas_upload(job, right_hand_sides(job, call));
    NDBLAS_TRY(nd_blas_trsm(ND_BLAS_LEFT, ndblas_uplo(call), ndblas_op(call->trans),
                            ndblas_diag(call), nd_scalar(job->rt, 1), a, b));
    return ndblas_deliver(job, b, right_hand_sides(job, call), true);
}

/* With its transfers, dgesv on an H100 loses to one core at n = 256, is twice as fast at 512, and
 * beats 16 cores at 1024. */
const ndblas_operation ndblas_getrf = {
    ndblas_check_matrix, NULL, run_getrf, {1024, 128}, .flops = 2.0 / 3};
const ndblas_operation ndblas_getrs = {check_getrs, NULL, run_getrs, {1024, 128}, .flops = 2};
const ndblas_operation ndblas_gesv = {check_gesv, NULL, run_gesv, {1024, 128}, .flops = 2.0 / 3};
const ndblas_operation ndblas_getri = {
    check_getri, ndblas_has_row_of_workspace, run_getri, {1024, 128}, .flops = 4.0 / 3};
const ndblas_operation ndblas_potrf = {check_potrf, NULL, run_potrf, {1024, 128}, .flops = 1.0 / 3};
const ndblas_operation ndblas_potrs = {
    check_cholesky_solve, NULL, run_potrs, {1024, 128}, .flops = 2};
const ndblas_operation ndblas_posv = {
    check_cholesky_solve, NULL, run_posv, {1024, 128}, .flops = 1.0 / 3};
const ndblas_operation ndblas_potri = {check_potrf, NULL, run_potri, {1024, 128}, .flops = 2.0 / 3};
const ndblas_operation ndblas_trtrs = {check_trtrs, NULL, run_trtrs, {1024, 128}, .flops = 1};
