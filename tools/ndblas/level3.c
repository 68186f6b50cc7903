/* Level 3 BLAS. Row-major matrices are the transposes of column-major ones, so each such call has a
 * column-major twin. */
#include "steps.h"

/* A panel is worth its own launch, and a product is cut into no more than it can deliver. */
enum { LEAST_PANEL_COLUMNS = 1024 };

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        __typeof__(a) first = (a);                                                                 \
        (a) = (b);                                                                                 \
        (b) = first;                                                                               \
    } while (0)

static char other(char flag, const char pair[2]) {
    return (char)(flag == pair[0] ? pair[1] : flag == pair[1] ? pair[0] : '?');
}

static bool is_zero(nd_dtype dtype, const void *number) {
    return ndblas_part(dtype, number, 0) == 0 && ndblas_part(dtype, number, 1) == 0;
}

static nd_array *scalar(const ndblas_job *job, nd_dtype dtype, const void *number, bool conjugate) {
    double real = ndblas_part(dtype, number, 0), imag = ndblas_part(dtype, number, 1);
    return ndblas_is_complex(dtype) ? nd_scalar_complex(job->rt, real, conjugate ? -imag : imag)
                                    : nd_scalar(job->rt, real);
}

static nd_blas_side side_of(const ndblas_call *call) {
    return call->side == 'L' ? ND_BLAS_LEFT : ND_BLAS_RIGHT;
}

static ndblas_verdict judge(const ndblas_call *call, bool is_legal, nd_dtype alpha_type) {
    if (!is_legal || call->layout == '?') return NDBLAS_ILLEGAL;
    bool is_empty = !call->extents[0] || !call->extents[1] || !call->extents[2];
    return is_empty || is_zero(alpha_type, call->alpha) ? NDBLAS_TRIVIAL : NDBLAS_REAL_WORK;
}

/* The matrix that is stored, where op of it has these extents. */
static ndblas_matrix before_op(const ndblas_job *job, char trans, void *data, int64_t rows,
                               int64_t columns, int64_t pitch) {
    if (trans != 'N') SWAP(rows, columns);
    return ndblas_whole(job, data, rows, columns, pitch);
}

static bool spans_before_op(char trans, int64_t pitch, int64_t rows, int64_t columns) {
    return ndblas_is_one_of(trans, "NTC") && rows >= 0 && columns >= 0 &&
           ndblas_spans(pitch, trans == 'N' ? rows : columns);
}

/* C, which is not read when beta is 0. */
static nd_array *accumulator(const ndblas_job *job, ndblas_matrix c, bool is_read) {
    return is_read ? ndblas_upload(job, c) : ndblas_blank(job, c);
}

static ndblas_verdict check_gemm(ndblas_call *call) {
    if (call->layout == 'R') {
        SWAP(call->trans, call->transb);
        SWAP(call->m, call->n);
        SWAP(call->a, call->b);
        SWAP(call->lda, call->ldb);
    }
    return judge(call,
                 spans_before_op(call->trans, call->lda, call->m, call->k) &&
                     spans_before_op(call->transb, call->ldb, call->k, call->n) &&
                     ndblas_spans(call->ldc, call->m),
                 call->routine->dtype);
}

/* By panels of columns, so that the device multiplies one while the next is uploaded. */
static nd_status run_gemm(ndblas_job *job, const ndblas_call *call) {
    nd_array *alpha = scalar(job, job->dtype, call->alpha, false);
    nd_array *beta = scalar(job, job->dtype, call->beta, false);
    nd_array *a =
        ndblas_upload(job, before_op(job, call->trans, call->a, call->m, call->k, call->lda));
    if (!a) return nd_error_code();
    bool reads_c = !is_zero(job->dtype, call->beta);
    size_t size = nd_dtype_size(job->dtype);
    int64_t step =
        ((call->n - 1) / (NDBLAS_MOST_RESULTS * LEAST_PANEL_COLUMNS) + 1) * LEAST_PANEL_COLUMNS;
    for (int64_t first = 0; first < call->n; first += step) {
        int64_t columns = ndblas_smaller(call->n - first, step);
        char *b_data =
            (char *)call->b + (size_t)(first * (call->transb == 'N' ? call->ldb : 1)) * size;
        char *c_data = (char *)call->c + (size_t)(first * call->ldc) * size;
        ndblas_matrix target = ndblas_whole(job, c_data, call->m, columns, call->ldc);
        nd_array *b =
            ndblas_upload(job, before_op(job, call->transb, b_data, call->k, columns, call->ldb));
        nd_array *c = accumulator(job, target, reads_c);
        NDBLAS_TRY(
            nd_blas_gemm(ndblas_op(call->trans), ndblas_op(call->transb), alpha, a, b, beta, c));
        nd_release(b); /* or it would be spilled to make room for a later one */
        NDBLAS_TRY(ndblas_deliver(job, c, target, reads_c));
    }
    return ND_OK;
}

/* For symm and trmm, where A is square and stands on one side of B. */
static bool check_sides(ndblas_call *call) {
    if (call->layout == 'R') {
        call->side = other(call->side, "LR");
        call->uplo = other(call->uplo, "LU");
        SWAP(call->m, call->n);
    }
    return ndblas_is_one_of(call->side, "LR") && ndblas_is_one_of(call->uplo, "LU") &&
           call->n >= 0 && ndblas_spans(call->lda, call->side == 'L' ? call->m : call->n) &&
           ndblas_spans(call->ldb, call->m);
}

static nd_array *upload_square(const ndblas_job *job, const ndblas_call *call) {
    int64_t order = call->side == 'L' ? call->m : call->n;
    return ndblas_upload(job, ndblas_triangle(call, call->a, order, call->lda));
}

static ndblas_verdict check_symm(ndblas_call *call) {
    return judge(call, check_sides(call) && ndblas_spans(call->ldc, call->m), call->routine->dtype);
}

static nd_status run_symm(ndblas_job *job, const ndblas_call *call) {
    bool reads_c = !is_zero(job->dtype, call->beta);
    ndblas_matrix target = ndblas_whole(job, call->c, call->m, call->n, call->ldc);
    nd_array *a = upload_square(job, call);
    nd_array *b = ndblas_upload(job, ndblas_whole(job, call->b, call->m, call->n, call->ldb));
    nd_array *c = accumulator(job, target, reads_c);
    NDBLAS_TRY((call->routine->hermitian ? nd_blas_hemm : nd_blas_symm)(
        side_of(call), ndblas_uplo(call), scalar(job, job->dtype, call->alpha, false), a, b,
        scalar(job, job->dtype, call->beta, false), c));
    return ndblas_deliver(job, c, target, reads_c);
}

static ndblas_verdict check_triangular(ndblas_call *call) {
    return judge(call,
                 check_sides(call) && ndblas_is_one_of(call->trans, "NTC") &&
                     ndblas_is_one_of(call->diag, "NU"),
                 call->routine->dtype);
}

static nd_status run_triangular(ndblas_job *job, const ndblas_call *call,
                                __typeof__(nd_blas_trmm) *routine) {
    ndblas_matrix target = ndblas_whole(job, call->b, call->m, call->n, call->ldb);
    nd_array *a = upload_square(job, call), *b = ndblas_upload(job, target);
    NDBLAS_TRY(routine(side_of(call), ndblas_uplo(call), ndblas_op(call->trans), ndblas_diag(call),
                       scalar(job, job->dtype, call->alpha, false), a, b));
    return ndblas_deliver(job, b, target, true);
}

static nd_status run_trmm(ndblas_job *job, const ndblas_call *call) {
    return run_triangular(job, call, nd_blas_trmm);
}

static nd_status run_trsm(ndblas_job *job, const ndblas_call *call) {
    return run_triangular(job, call, nd_blas_trsm);
}

/* Of beta in herk and her2k, and of alpha in herk. */
static nd_dtype update_scalar_type(const ndblas_call *call) {
    nd_dtype dtype = call->routine->dtype;
    return call->routine->hermitian ? ndblas_real_type(dtype) : dtype;
}

static bool check_update(ndblas_call *call) {
    const char *ops = call->routine->hermitian ? "NC" : "NT";
    if (!ndblas_is_complex(call->routine->dtype) && call->trans == 'C') call->trans = 'T';
    if (call->layout == 'R') {
        call->uplo = other(call->uplo, "LU");
        call->trans = other(call->trans, ops);
    }
    return ndblas_is_one_of(call->uplo, "LU") && ndblas_is_one_of(call->trans, ops) &&
           spans_before_op(call->trans, call->lda, call->n, call->k) &&
           ndblas_spans(call->ldc, call->n);
}

static ndblas_verdict check_syrk(ndblas_call *call) {
    return judge(call, check_update(call), update_scalar_type(call));
}

static ndblas_verdict check_syr2k(ndblas_call *call) {
    return judge(call,
                 check_update(call) && spans_before_op(call->trans, call->ldb, call->n, call->k),
                 call->routine->dtype);
}

static nd_status run_update(ndblas_job *job, const ndblas_call *call) {
    bool hermitian = call->routine->hermitian, is_rank_2k = call->ldb > 0;
    nd_dtype beta_type = update_scalar_type(call);
    bool reads_c = !is_zero(beta_type, call->beta);
    ndblas_matrix target = ndblas_triangle(call, call->c, call->n, call->ldc);
    nd_array *alpha = scalar(job, is_rank_2k ? job->dtype : beta_type, call->alpha,
                             hermitian && call->layout == 'R');
    nd_array *beta = scalar(job, beta_type, call->beta, false);
    nd_array *a =
        ndblas_upload(job, before_op(job, call->trans, call->a, call->n, call->k, call->lda));
    nd_array *c = accumulator(job, target, reads_c);
    if (is_rank_2k) {
        nd_array *b =
            ndblas_upload(job, before_op(job, call->trans, call->b, call->n, call->k, call->ldb));
        NDBLAS_TRY((hermitian ? nd_blas_her2k : nd_blas_syr2k)(
            ndblas_uplo(call), ndblas_op(call->trans), alpha, a, b, beta, c));
    } else {
        NDBLAS_TRY((hermitian ? nd_blas_herk : nd_blas_syrk)(
            ndblas_uplo(call), ndblas_op(call->trans), alpha, a, beta, c));
    }
    return ndblas_deliver(job, c, target, reads_c);
}

/* With its transfers, dgemm on an H100 ties with 16 cores at n = 512. The routines with half the
 * arithmetic move more than half as much. */
const ndblas_operation ndblas_gemm = {check_gemm, NULL, run_gemm, {768, 128}, .flops = 2};
const ndblas_operation ndblas_symm = {check_symm, NULL, run_symm, {768, 128}, .flops = 2};
const ndblas_operation ndblas_syrk = {check_syrk, NULL, run_update, {1024, 128}, .flops = 1};
const ndblas_operation ndblas_syr2k = {check_syr2k, NULL, run_update, {768, 128}, .flops = 2};
const ndblas_operation ndblas_trmm = {check_triangular, NULL, run_trmm, {1024, 128}, .flops = 1};
const ndblas_operation ndblas_trsm = {check_triangular, NULL, run_trsm, {1024, 128}, .flops = 1};
