/* What the BLAS routes share in describing a launch. */
#ifndef ND_FASTSOLVE_BLAS_LAUNCH_H
#define ND_FASTSOLVE_BLAS_LAUNCH_H

#include "kernels/product_parameters.h"
#include "launcher.h"
#include "views.h"

#include <nd/plugin/blas.h>
#include <stdlib.h>
#include <string.h>

/* A launch with the call's operands, alpha and beta, and the options that describe those. */
static inline nd_kernel_launch nd_blas_launch(nd_kernel_name name, const nd_call *call) {
    nd_dtype dtype = name.dtype;
    nd_kernel_launch launch = {
        .name = name,
        .batch = call->batch,
        .numbers = {call->alpha[0], call->alpha[1], call->beta[0], call->beta[1]},
        .integers = {(call->operands[ND_BLAS_ALPHA].dtype != dtype ? ND_WITH_REAL_ALPHA : 0) |
                     (call->operands[ND_BLAS_BETA].dtype != dtype ? ND_WITH_REAL_BETA : 0) |
                     (call->flags & ND_BLAS_CONJUGATE_A ? ND_WITH_CONJUGATE_A : 0) |
                     (call->flags & ND_BLAS_CONJUGATE_B ? ND_WITH_CONJUGATE_B : 0)}};
    memcpy(launch.operands, call->operands, (ND_BLAS_BETA + 1) * sizeof(nd_operand));
    return launch;
}

/* The kernels prefer a C that is by rows, or one column, which C^T = B^T A^T may have. Returns
 * whether the operands have been turned into those. */
static inline bool nd_orient_operands(nd_operand *x) {
    const nd_operand a = x[ND_BLAS_A], c = x[ND_BLAS_C];
    if (c.columns == 1 || (c.rows > 1 && llabs(c.row_stride) >= llabs(c.column_stride)))
        return false;
    x[ND_BLAS_A] = nd_view_transposed(x[ND_BLAS_B]);
    x[ND_BLAS_B] = nd_view_transposed(a);
    x[ND_BLAS_C] = nd_view_transposed(c);
    return true;
}

/* The same for the launch of a general product, whose conjugations go with their operands. */
static inline void nd_orient_product(nd_kernel_launch *launch) {
    enum { BOTH = ND_WITH_CONJUGATE_A | ND_WITH_CONJUGATE_B };
    int conjugated = launch->integers[0] & BOTH;
    if (nd_orient_operands(launch->operands) && conjugated && conjugated != BOTH)
        launch->integers[0] ^= BOTH;
}

#endif
