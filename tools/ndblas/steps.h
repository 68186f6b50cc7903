/* Flags, checks and steps that several routines share. The functions that decline wait for the
 * device, and return ND_DECLINED to leave the call to the system's library. */
#ifndef NDBLAS_STEPS_H
#define NDBLAS_STEPS_H

#include "job.h"

static inline nd_blas_op ndblas_op(char trans) {
    return trans == 'N' ? ND_BLAS_PLAIN : trans == 'T' ? ND_BLAS_TRANSPOSE : ND_BLAS_ADJOINT;
}

static inline nd_blas_triangle ndblas_uplo(const ndblas_call *call) {
    return call->uplo == 'L' ? ND_BLAS_LOWER : ND_BLAS_UPPER;
}

static inline nd_blas_diagonal ndblas_diag(const ndblas_call *call) {
    return call->diag == 'U' ? ND_BLAS_UNIT : ND_BLAS_NON_UNIT;
}

/* For a routine whose only matrix is an m x n A. */
ndblas_verdict ndblas_check_matrix(ndblas_call *call);

/* Whether `work` has n elements, and whether it has as many as a query asks for. */
bool ndblas_has_row_of_workspace(const ndblas_call *call, double best);
bool ndblas_has_best_workspace(const ndblas_call *call, double best);

/* `condition` is a bool array, of which any true element declines. */
nd_status ndblas_decline_if(const nd_array *condition);

/* These look at a factor's diagonal. Libraries differ in what they make of a NaN or an infinity,
 * which ends up there. An invertible factor has no 0 there either. */
nd_status ndblas_decline_unless_finite(const nd_array *factor);
nd_status ndblas_decline_unless_invertible(const nd_array *factor);
nd_status ndblas_decline_unless_factored(const nd_array *factor, const nd_array *info);

/* For a result of an eigenvalue or singular value solver. */
nd_status ndblas_decline_unless_converged(const nd_array *result);

/* LAPACK's drivers rescale a matrix that is near overflow or underflow, and that shows in what they
 * leave behind. A matrix of zeros passes. */
nd_status ndblas_decline_unless_moderate(const nd_array *matrix);

/* For a result of one axis that overwrites no input. */
nd_status ndblas_deliver_vector(ndblas_job *job, const nd_array *vector, nd_dtype dtype,
                                void *data);

/* Factorises the call's triangle of the n x n matrix at `data`, and delivers the factor there. */
nd_status ndblas_factor_cholesky(ndblas_job *job, const ndblas_call *call, void *data,
                                 int64_t pitch, nd_array **factor);

/* A column-major matrix of zeros. */
nd_array *ndblas_zeros(const ndblas_job *job, int64_t rows, int64_t columns);

#endif
