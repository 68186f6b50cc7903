#include "steps.h"

#include <math.h>

ndblas_verdict ndblas_check_matrix(ndblas_call *call) {
    return ndblas_judge(call, call->n >= 0 && ndblas_spans(call->lda, call->m));
}

bool ndblas_has_row_of_workspace(const ndblas_call *call, double best) {
    (void)best;
    return call->lwork >= call->n;
}

bool ndblas_has_best_workspace(const ndblas_call *call, double best) {
    return best >= 1 && (double)call->lwork >= best;
}

nd_status ndblas_decline_if(const nd_array *condition) {
    int64_t holds;
    NDBLAS_TRY(nd_item_int(nd_any(condition), &holds));
    return holds ? ND_DECLINED : ND_OK;
}

nd_status ndblas_decline_unless_finite(const nd_array *factor) {
    double sum;
    NDBLAS_TRY(nd_item(nd_blas_asum(nd_diagonal(factor, 0)), &sum));
    return isfinite(sum) ? ND_OK : ND_DECLINED;
}

nd_status ndblas_decline_unless_invertible(const nd_array *factor) {
    NDBLAS_TRY(ndblas_decline_unless_finite(factor));
    return ndblas_decline_if(nd_logical_not(nd_diagonal(factor, 0)));
}

nd_status ndblas_decline_unless_factored(const nd_array *factor, const nd_array *info) {
    int64_t code;
    NDBLAS_TRY(nd_item_int(info, &code));
    return code == 0 ? ndblas_decline_unless_finite(factor) : ND_DECLINED;
}

nd_status ndblas_decline_unless_converged(const nd_array *result) {
    nd_status status = nd_check(result);
    return status == ND_ERROR_NO_CONVERGENCE ? ND_DECLINED : status;
}

nd_status ndblas_decline_unless_moderate(const nd_array *matrix) {
    double largest;
    NDBLAS_TRY(nd_item(nd_max(nd_abs(matrix)), &largest));
    nd_dtype real = ndblas_real_type(nd_array_dtype(matrix));
    double least = sqrt((real == ND_F32 ? FLT_MIN : DBL_MIN) / ndblas_epsilon(real));
    return largest == 0 || (largest >= least && largest <= 1 / least) ? ND_OK : ND_DECLINED;
}

nd_status ndblas_deliver_vector(ndblas_job *job, const nd_array *vector, nd_dtype dtype,
                                void *data) {
    if (!vector) return nd_error_code();
    return ndblas_deliver(job, vector, ndblas_vector(dtype, data, nd_array_size(vector)), false);
}

nd_status ndblas_factor_cholesky(ndblas_job *job, const ndblas_call *call, void *data,
                                 int64_t pitch, nd_array **factor) {
    ndblas_matrix target = ndblas_triangle(call, data, call->n, pitch);
    *factor = ndblas_upload(job, target);
    nd_array *info = nd_empty(job->rt, ND_I32, 0, NULL);
    NDBLAS_TRY(nd_lapack_potrf(*factor, info, call->uplo == 'U' ? ND_LAPACK_UPPER : 0));
    NDBLAS_TRY(ndblas_deliver(job, *factor, target, true));
    return ndblas_decline_unless_factored(*factor, info);
}

nd_array *ndblas_zeros(const ndblas_job *job, int64_t rows, int64_t columns) {
    return nd_full_ex(job->rt, job->dtype, 2, (int64_t[]){rows, columns}, nd_scalar(job->rt, 0),
                      ND_ORDER_F, 0);
}
