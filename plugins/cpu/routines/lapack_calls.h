/* The lapacke provider's routines, as the halves of an nd_routine_row. Each goes through its batch
 * with the workspace of one matrix. */
#ifndef ND_CPU_LAPACK_CALLS_H
#define ND_CPU_LAPACK_CALLS_H

#include "careful.h"
#include "host_call.h"
#include "provider.h"
#include "routines/lapack_form.h"

#include <string.h>

typedef nd_status nd_host_plan(void *library, const nd_call *call, nd_plan *plan);
typedef nd_status nd_host_run(void *library, const nd_call *call, const nd_plan *plan,
                              const nd_workspace *workspace);

nd_host_plan nd_host_plan_getrf, nd_host_plan_getrs, nd_host_plan_getri, nd_host_plan_cholesky,
    nd_host_plan_geqrf, nd_host_plan_orgqr, nd_host_plan_ormqr, nd_host_plan_gesvd,
    nd_host_plan_syevd, nd_host_plan_geev;
nd_host_run nd_host_getrf, nd_host_getrs, nd_host_getri, nd_host_potrf, nd_host_potrs,
    nd_host_geqrf, nd_host_orgqr, nd_host_ormqr, nd_host_gesvd, nd_host_syevd, nd_host_geev;

/* The symbol that serves the call's routine and dtype. */
static inline nd_host_function nd_lapack_symbol(const nd_host_library *library,
                                                const nd_call *call) {
    return library
        ->functions[call->routine - ND_LAPACK_FIRST_STEP][nd_precision(call->operands[0].dtype)];
}

/* What the careful LU and the blocked factorisations are made of. From GEMM on, they follow the
 * steps in the table of symbols. */
enum {
    ND_HELPER_GETRF = ND_LAPACK_GETRF - ND_LAPACK_FIRST_STEP,
    ND_HELPER_POTRF = ND_LAPACK_POTRF - ND_LAPACK_FIRST_STEP,
    ND_HELPER_GEQRF = ND_LAPACK_GEQRF - ND_LAPACK_FIRST_STEP,
    ND_HELPER_GEMM = ND_LAPACK_GEEV - ND_LAPACK_FIRST_STEP + 1,
    ND_HELPER_TRSM,
    ND_HELPER_LASWP,
    ND_HELPER_HERK,
    ND_HELPER_LARFT,
    ND_HELPER_LARFB
};

typedef void nd_getrf_function(const int *m, const int *n, void *a, const int *lda, int *pivots,
                               int *info);
typedef void nd_potrf_function(const char *triangle, const int *n, void *a, const int *lda,
                               int *info, size_t triangle_length);
typedef void nd_geqrf_function(const int *m, const int *n, void *a, const int *lda, void *tau,
                               void *work, const int *lwork, int *info);

static inline nd_host_function nd_lapack_helper(const nd_host_library *library, int helper,
                                                const nd_operand *a) {
    return library->functions[helper][nd_precision(a->dtype)];
}

static inline int nd_host_pitch(const nd_operand *operand) { return (int)nd_column_pitch(operand); }

/* Between column-major operands; the source may be the larger. */
static inline void nd_host_copy_matrix(const nd_operand *target, int64_t to,
                                       const nd_operand *source, int64_t from) {
    int64_t bytes = (int64_t)nd_element_bytes(target);
    for (int64_t j = 0; j < target->columns; j++)
        memcpy((char *)nd_operand_matrix(target, to) + j * nd_column_pitch(target) * bytes,
               (char *)nd_operand_matrix(source, from) + j * nd_column_pitch(source) * bytes,
               (size_t)(target->rows * bytes));
}

/* Where a routine called with a `lwork` of -1 answers, in its own dtype. */
typedef union nd_work_answer {
    float narrow[2];
    double wide[2];
} nd_work_answer;

/* LAPACK's `work` starts the workspace, and this note is its `lwork`. */
enum { ND_NOTE_LWORK = 0, ND_FIRST_HOST_NOTE };

/* Plans for the answer, or refuses one that 32 bits cannot count. Call it before nd_reserve. */
nd_status nd_host_reserve_work(const nd_host_library *library, const nd_call *call,
                               nd_work_answer answer, nd_plan *plan);

/* Refuses a call whose `elements` of workspace would overflow within LAPACK's own query. */
nd_status nd_host_check_work(const nd_host_library *library, const nd_call *call, double elements);

#endif
