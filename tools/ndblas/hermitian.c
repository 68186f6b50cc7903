/* The Hermitian eigenproblems: whole, for a range of eigenvalues, and generalised. */
#include "steps.h"

static bool has_legal_problem(const ndblas_call *call) {
    return ndblas_is_one_of(call->jobz, "NV") && ndblas_is_one_of(call->uplo, "LU") &&
           ndblas_spans(call->lda, call->n);
}

static nd_array *upload_triangle(const ndblas_job *job, const ndblas_call *call) {
    return ndblas_upload(job, ndblas_triangle(call, call->a, call->n, call->lda));
}

/* The whole operation, unlike the LAPACK step, is offered to every route of fastsolve. It releases
 * `a`, and leaves `vectors` NULL unless the call wants them. */
static nd_status solve(const ndblas_call *call, nd_array *a, nd_array **values,
                       nd_array **vectors) {
    *vectors = NULL;
    if (call->jobz == 'V')
        NDBLAS_TRY(nd_eigh_ex(a, call->uplo == 'U', values, vectors));
    else
        *values = nd_eigvalsh_ex(a, call->uplo == 'U');
    nd_release(a);
    return ndblas_decline_unless_converged(*values);
}

static nd_status deliver_over_a(ndblas_job *job, const ndblas_call *call, const nd_array *values,
                                const nd_array *vectors) {
    NDBLAS_TRY(ndblas_deliver_vector(job, values, ndblas_real_type(job->dtype), call->s));
    if (call->jobz == 'N') return ND_OK;
    return ndblas_deliver(job, vectors, ndblas_whole(job, call->a, call->n, call->n, call->lda),
                          true);
}

static ndblas_verdict check_syevd(ndblas_call *call) {
    return ndblas_judge(call, has_legal_problem(call));
}

static bool has_syevd_workspace(const ndblas_call *call, double best) {
    (void)best;
    int64_t n = call->n;
    if (n == 1)
        return call->lwork >= 1 && call->liwork >= 1 && call->lrwork >= call->routine->hermitian;
    bool vectors = call->jobz == 'V';
    if (call->liwork < (vectors ? 3 + 5 * n : 1)) return false;
    if (!call->routine->hermitian)
        return call->lwork >= (vectors ? 1 + 6 * n + 2 * n * n : 2 * n + 1);
    return call->lwork >= (vectors ? 2 * n + n * n : n + 1) &&
           call->lrwork >= (vectors ? 1 + 5 * n + 2 * n * n : n);
}

static nd_status run_syevd(ndblas_job *job, const ndblas_call *call) {
    nd_array *values, *vectors;
    NDBLAS_TRY(solve(call, upload_triangle(job, call), &values, &vectors));
    return deliver_over_a(job, call, values, vectors);
}

static double bound(const ndblas_call *call, const void *data) {
    return ndblas_part(ndblas_real_type(call->routine->dtype), data, 0);
}

/* The bounds of the other kind of range need not exist. */
static bool has_legal_range(const ndblas_call *call) {
    if (call->range == 'V') return bound(call, call->vl) < bound(call, call->vu);
    if (call->range != 'I') return call->range == 'A';
    int64_t first = ndblas_integer(call, call->il), last = ndblas_integer(call, call->iu);
    return first >= 1 && first <= last && last <= call->n;
}

static ndblas_verdict check_syevr(ndblas_call *call) {
    return ndblas_judge(call, has_legal_problem(call) && has_legal_range(call) &&
                                  ndblas_spans(call->ldz, call->jobz == 'V' ? call->n : 0));
}

static bool has_syevr_workspace(const ndblas_call *call, double best) {
    (void)best;
    int64_t n = call->n;
    return call->liwork >= 10 * n &&
           (call->routine->hermitian ? call->lwork >= 2 * n && call->lrwork >= 24 * n
                                     : call->lwork >= 26 * n);
}

static nd_status count_up_to(const ndblas_job *job, const nd_array *values, double limit,
                             int64_t *count) {
    return nd_item_int(nd_count_nonzero(nd_less_equal(values, nd_scalar(job->rt, limit))), count);
}

/* The eigenvalues from `first` up to `end`, counted from 0. An interval is open at its lower end.
 */
static nd_status find_range(const ndblas_job *job, const ndblas_call *call, const nd_array *values,
                            int64_t *first, int64_t *end) {
    *first = call->range == 'I' ? ndblas_integer(call, call->il) - 1 : 0;
    *end = call->range == 'I' ? ndblas_integer(call, call->iu) : call->n;
    if (call->range != 'V') return ND_OK;
    NDBLAS_TRY(count_up_to(job, values, bound(call, call->vl), first));
    return count_up_to(job, values, bound(call, call->vu), end);
}

/* Any element of a vector may differ from 0, so each has the support 1 to n. */
static nd_status deliver_supports(ndblas_job *job, const ndblas_call *call) {
    nd_array *ends = nd_from_host(job->rt, ND_I64, 1, (int64_t[]){2}, (int64_t[]){1, call->n});
    return ndblas_deliver_vector(job, nd_tile(ends, 1, &call->n), call->integer, call->isuppz);
}

static nd_status run_syevr(ndblas_job *job, const ndblas_call *call) {
    nd_array *values, *vectors;
    int64_t first, end;
    NDBLAS_TRY(solve(call, upload_triangle(job, call), &values, &vectors));
    NDBLAS_TRY(find_range(job, call, values, &first, &end));
    job->found = end - first;
    if (job->found == 0) return ND_OK;
    NDBLAS_TRY(ndblas_deliver_vector(job, nd_slice(values, 0, first, end, 1),
                                     ndblas_real_type(job->dtype), call->s));
    if (!vectors) return ND_OK;
    if (call->range != 'V' && job->found == call->n) NDBLAS_TRY(deliver_supports(job, call));
    return ndblas_deliver(job, nd_slice(vectors, 1, first, end, 1),
                          ndblas_whole(job, call->z, call->n, job->found, call->ldz), false);
}

static ndblas_verdict check_sygvd(ndblas_call *call) {
    return ndblas_judge(call, call->itype >= 1 && call->itype <= 3 && has_legal_problem(call) &&
                                  ndblas_spans(call->ldb, call->n));
}

static nd_array *upload_both_triangles(const ndblas_job *job, const ndblas_call *call) {
    nd_array *a = upload_triangle(job, call);
    __typeof__(nd_triu) *part = call->uplo == 'U' ? nd_triu : nd_tril;
    nd_array *mirrored = nd_adjoint(part(a, call->uplo == 'U' ? 1 : -1));
    return nd_copy_ex(nd_add(part(a, 0), mirrored), job->dtype, ND_ORDER_F);
}

/* Multiplies x by L, by L^H or by the inverse of either, where B = L L^H. An upper factor is L^H.
 */
static nd_status apply(const ndblas_call *call, __typeof__(nd_blas_trmm) *routine,
                       nd_blas_side side, const nd_array *factor, bool adjoint, nd_array *x) {
    nd_blas_op op = adjoint != (call->uplo == 'U') ? ND_BLAS_ADJOINT : ND_BLAS_PLAIN;
    return routine(side, ndblas_uplo(call), op, ND_BLAS_NON_UNIT,
                   nd_scalar(nd_array_runtime(factor), 1), factor, x);
}

/* Type 1 is the standard problem of L^-1 A L^-H, and the others are that of L^H A L. From its
 * vector y, types 1 and 2 have the vector L^-H y, and type 3 has L y. */
static nd_status run_sygvd(ndblas_job *job, const ndblas_call *call) {
    nd_array *factor, *values, *vectors;
    NDBLAS_TRY(ndblas_factor_cholesky(job, call, call->b, call->ldb, &factor));
    nd_array *a = upload_both_triangles(job, call);
    bool divides = call->itype == 1;
    __typeof__(nd_blas_trmm) *reduce = divides ? nd_blas_trsm : nd_blas_trmm;
    NDBLAS_TRY(apply(call, reduce, ND_BLAS_LEFT, factor, !divides, a));
    NDBLAS_TRY(apply(call, reduce, ND_BLAS_RIGHT, factor, divides, a));
    NDBLAS_TRY(solve(call, a, &values, &vectors));
    if (vectors)
        NDBLAS_TRY(apply(call, call->itype == 3 ? nd_blas_trmm : nd_blas_trsm, ND_BLAS_LEFT, factor,
                         call->itype != 3, vectors));
    return deliver_over_a(job, call, values, vectors);
}

/* With vectors, an H100 is 1.2 to 2 times as fast as 16 cores at n = 128, and 3 to 5 at 256. */
const ndblas_operation ndblas_syevd = {check_syevd, has_syevd_workspace, run_syevd,
                                       {256, 32},   .flops = 4.0 / 3,    .reads = 1.0 / 6};
const ndblas_operation ndblas_syevr = {check_syevr, has_syevr_workspace, run_syevr,
                                       {256, 32},   .flops = 4.0 / 3,    .reads = 1.0 / 6};
const ndblas_operation ndblas_sygvd = {check_sygvd, has_syevd_workspace, run_sygvd,
                                       {256, 32},   .flops = 2,          .reads = 1.0 / 6};
