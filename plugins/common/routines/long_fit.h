/* The long fits in single precision of nd/linalg.h. */
#ifndef ND_LONG_FIT_H
#define ND_LONG_FIT_H

#include <float.h>
#include <nd/plugin/solvers.h>

/* Whether a call of LSTSQ is one of them at its usual cut-off, so that a singular value under that
 * is to be measured against the columns that its vector combines. */
static inline bool nd_fit_weighs_columns(const nd_call *call) {
    enum { LONG_SIDE = 256, LONG_ASPECT = 4, LEAST_EPSILONS = 32 };
    const nd_operand *a = &call->operands[ND_LSTSQ_A];
    int64_t k = a->rows < a->columns ? a->rows : a->columns, longer = a->rows + a->columns - k;
    int64_t epsilons = 2 * k > LEAST_EPSILONS ? 2 * k : LEAST_EPSILONS;
    return (a->dtype == ND_F32 || a->dtype == ND_C64) && longer > LONG_SIDE &&
           longer / LONG_ASPECT >= k && call->alpha[0] == (double)epsilons * FLT_EPSILON;
}

#endif
