/* The Hermitian eigenproblem and the singular value decomposition. */
#include "job.h"

static ndblas_verdict judge(const ndblas_call *call, bool is_legal) {
    if (!is_legal) return NDBLAS_ILLEGAL;
    bool is_query = call->lwork == -1 || call->lrwork == -1 || call->liwork == -1;
    return is_query || !call->extents[0] || !call->extents[1] ? NDBLAS_TRIVIAL : NDBLAS_REAL_WORK;
}

static ndblas_matrix values(const ndblas_job *job, const ndblas_call *call, int count) {
    return ndblas_vector(ndblas_real_type(job->dtype), call->s, count);
}

static ndblas_verdict check_syevd(ndblas_call *call) {
    return judge(call, ndblas_is_one_of(call->jobz, "NV") && ndblas_is_one_of(call->uplo, "LU") &&
                           ndblas_spans(call->lda, call->n));
}

static bool has_syevd_workspace(const ndblas_call *call, double best) {
    (void)best;
    double n = call->n;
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
    bool vectors = call->jobz == 'V';
    nd_array *a = ndblas_upload(job, ndblas_triangle(call, call->a, call->n, call->lda));
    nd_array *w = nd_empty(job->rt, ndblas_real_type(job->dtype), 1, (int64_t[]){call->n});
    nd_array *info = nd_empty(job->rt, ND_I32, 0, NULL);
    uint32_t flags =
        (call->uplo == 'U' ? ND_LAPACK_UPPER : 0) | (vectors ? 0 : ND_LAPACK_VALUES_ONLY);
    int64_t code;
    NDBLAS_TRY(nd_lapack_syevd(a, w, info, flags));
    NDBLAS_TRY(nd_item_int(info, &code));
    if (code != 0) return ND_DECLINED;
    NDBLAS_TRY(ndblas_deliver(job, w, values(job, call, call->n), false));
    if (!vectors) return ND_OK;
    return ndblas_deliver(job, a, ndblas_whole(job, call->a, call->n, call->n, call->lda), true);
}

static int least_extent(const ndblas_call *call) { return call->m < call->n ? call->m : call->n; }

static ndblas_verdict check_gesvd(ndblas_call *call) {
    char u = call->jobz, vt = call->jobvt;
    int vt_rows = vt == 'A' ? call->n : vt == 'S' ? least_extent(call) : 0;
    return judge(call, ndblas_is_one_of(u, "ASON") && ndblas_is_one_of(vt, "ASON") &&
                           (u != 'O' || vt != 'O') && call->n >= 0 &&
                           ndblas_spans(call->lda, call->m) &&
                           ndblas_spans(call->ldu, ndblas_is_one_of(u, "AS") ? call->m : 0) &&
                           ndblas_spans(call->ldvt, vt_rows));
}

/* In gesvd's terms, 'O' overwrites A with the larger factor. The other is then square. */
static ndblas_call as_gesvd(const ndblas_call *call) {
    ndblas_call twin = *call;
    twin.jobvt = call->jobz;
    if (call->jobz == 'O') *(call->m >= call->n ? &twin.jobvt : &twin.jobz) = 'S';
    return twin;
}

static ndblas_verdict check_gesdd(ndblas_call *call) {
    ndblas_call twin = as_gesvd(call);
    return check_gesvd(&twin);
}

/* The documented least is no more than enough, and may be more than the best. */
static bool has_svd_workspace(const ndblas_call *call, double documented, double best) {
    return call->lwork >= documented || (best >= 1 && call->lwork >= best);
}

static bool has_gesvd_workspace(const ndblas_call *call, double best) {
    double k = least_extent(call), most = (double)call->m + call->n - k;
    double real = 3 * k + (most > 2 * k ? most : 2 * k);
    return has_svd_workspace(call, ndblas_is_complex(call->routine->dtype) ? 2 * k + most : real,
                             best);
}

static bool has_gesdd_workspace(const ndblas_call *call, double best) {
    double k = least_extent(call), most = (double)call->m + call->n - k;
    bool is_complex = ndblas_is_complex(call->routine->dtype);
    double documented;
    if (call->jobz == 'S') {
        documented = is_complex ? k * k + 3 * k : 4 * k * k + 7 * k;
    } else if (call->jobz == 'A') {
        documented = (is_complex ? k * k + 2 * k : 4 * k * k + 6 * k) + most;
    } else if (is_complex) {
        documented = (call->jobz == 'O' ? 2 * k * k : 0) + 2 * k + most;
    } else {
        double inner = call->jobz == 'O' ? 5 * k * k + 4 * k : 7 * k;
        documented = 3 * k + (most > inner ? most : inner);
    }
    return has_svd_workspace(call, documented, best);
}

static nd_status deliver_factor(ndblas_job *job, const ndblas_call *call, char how,
                                const nd_array *factor, void *data, int pitch) {
    if (how == 'N') return ND_OK;
    ndblas_matrix target =
        ndblas_whole(job, how == 'O' ? call->a : data, (int)nd_array_extent(factor, 0),
                     (int)nd_array_extent(factor, 1), how == 'O' ? call->lda : pitch);
    return ndblas_deliver(job, factor, target, how == 'O');
}

/* The whole operation, unlike the LAPACK step, is offered to solver modules such as fastsolve. */
static nd_status run_gesvd(ndblas_job *job, const ndblas_call *call) {
    nd_array *a = ndblas_upload(job, ndblas_whole(job, call->a, call->m, call->n, call->lda));
    nd_array *u = NULL, *s, *vt = NULL;
    bool full =
        (call->jobz == 'A' && call->m > call->n) || (call->jobvt == 'A' && call->n > call->m);
    if (call->jobz == 'N' && call->jobvt == 'N')
        s = nd_svdvals(a);
    else
        NDBLAS_TRY(nd_svd_ex(a, full, &u, &s, &vt));
    nd_status status = nd_check(s);
    NDBLAS_TRY(status == ND_ERROR_NO_CONVERGENCE ? ND_DECLINED : status);
    NDBLAS_TRY(ndblas_deliver(job, s, values(job, call, least_extent(call)), false));
    NDBLAS_TRY(deliver_factor(job, call, call->jobz, u, call->u, call->ldu));
    return deliver_factor(job, call, call->jobvt, vt, call->vt, call->ldvt);
}

static nd_status run_gesdd(ndblas_job *job, const ndblas_call *call) {
    ndblas_call twin = as_gesvd(call);
    return run_gesvd(job, &twin);
}

/* With vectors, an H100 is 1.2 to 2 times as fast as 16 cores at n = 128, and 3 to 5 at 256. */
const ndblas_operation ndblas_syevd = {
    check_syevd, has_syevd_workspace, run_syevd, {256, 32}, 4.0 / 3, 1.0 / 6};
const ndblas_operation ndblas_gesvd = {check_gesvd, has_gesvd_workspace, run_gesvd, {256, 32}, 2,
                                       2.0 / 3};
const ndblas_operation ndblas_gesdd = {check_gesdd, has_gesdd_workspace, run_gesdd, {256, 32}, 2,
                                       2.0 / 3};
