/* The singular value decomposition. */
#include "steps.h"

static int64_t least_extent(const ndblas_call *call) { return ndblas_smaller(call->m, call->n); }

static ndblas_verdict check_gesvd(ndblas_call *call) {
    char u = call->jobz, vt = call->jobvt;
    int64_t vt_rows = vt == 'A' ? call->n : vt == 'S' ? least_extent(call) : 0;
    return ndblas_judge(
        call, ndblas_is_one_of(u, "ASON") && ndblas_is_one_of(vt, "ASON") &&
                  (u != 'O' || vt != 'O') && call->n >= 0 && ndblas_spans(call->lda, call->m) &&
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
    return (double)call->lwork >= documented || ndblas_has_best_workspace(call, best);
}

static bool has_gesvd_workspace(const ndblas_call *call, double best) {
    double k = (double)least_extent(call), most = (double)ndblas_larger(call->m, call->n);
    double real = 3 * k + (most > 2 * k ? most : 2 * k);
    return has_svd_workspace(call, ndblas_is_complex(call->routine->dtype) ? 2 * k + most : real,
                             best);
}

static bool has_gesdd_workspace(const ndblas_call *call, double best) {
    double k = (double)least_extent(call), most = (double)ndblas_larger(call->m, call->n);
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
                                const nd_array *factor, void *data, int64_t pitch) {
    if (how == 'N') return ND_OK;
    ndblas_matrix target =
        ndblas_whole(job, how == 'O' ? call->a : data, nd_array_extent(factor, 0),
                     nd_array_extent(factor, 1), how == 'O' ? call->lda : pitch);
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
    NDBLAS_TRY(ndblas_decline_unless_converged(s));
    job->destroys_a = call->jobz != 'O' && call->jobvt != 'O';
    NDBLAS_TRY(ndblas_deliver_vector(job, s, nd_array_dtype(s), call->s));
    NDBLAS_TRY(deliver_factor(job, call, call->jobz, u, call->u, call->ldu));
    return deliver_factor(job, call, call->jobvt, vt, call->vt, call->ldvt);
}

static nd_status run_gesdd(ndblas_job *job, const ndblas_call *call) {
    ndblas_call twin = as_gesvd(call);
    return run_gesvd(job, &twin);
}

/* With vectors, an H100 is 1.2 to 2 times as fast as 16 cores at n = 128, and 3 to 5 at 256. */
const ndblas_operation ndblas_gesvd = {check_gesvd, has_gesvd_workspace, run_gesvd,
                                       {256, 32},   .flops = 2,          .reads = 2.0 / 3};
const ndblas_operation ndblas_gesdd = {check_gesdd, has_gesdd_workspace, run_gesdd,
                                       {256, 32},   .flops = 2,          .reads = 2.0 / 3};
