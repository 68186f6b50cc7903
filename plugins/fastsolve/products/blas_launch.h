/* What the BLAS routes share in describing a launch. */
#ifndef ND_FASTSOLVE_BLAS_LAUNCH_H
#define ND_FASTSOLVE_BLAS_LAUNCH_H

#include "kernels/product_parameters.h"
#include "launcher.h"
#include "views.h"

#include <nd/plugin/blas.h>
#include <string.h>

/* A launch with the call's operands, alpha and beta, and the options that describe those two. */
static inline nd_kernel_launch nd_blas_launch(nd_kernel_name name, const nd_call *call) {
    nd_dtype dtype = name.dtype;
    nd_kernel_launch launch = {
        .name = name,
        .batch = call->batch,
        .numbers = {call->alpha[0], call->alpha[1], call->beta[0], call->beta[1]},
        .integers = {(call->operands[ND_BLAS_ALPHA].dtype != dtype ? ND_WITH_REAL_ALPHA : 0) |
                     (call->operands[ND_BLAS_BETA].dtype != dtype ? ND_WITH_REAL_BETA : 0)}};
    memcpy(launch.operands, call->operands, (ND_BLAS_BETA + 1) * sizeof(nd_operand));
    return launch;
}

#endif
