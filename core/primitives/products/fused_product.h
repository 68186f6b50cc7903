/* Matrix products as a fused multiply and sum: for integers and bools, which no BLAS has, and where
 * a BLAS would lose a long sum to rounding. */
#ifndef ND_PRIMITIVES_FUSED_PRODUCT_H
#define ND_PRIMITIVES_FUSED_PRODUCT_H

#include "invocation.h"

/* Takes a GEMM whose operands are of one dtype and not empty. Integer sums wrap around, as
 * NumPy's do, and float sums are compensated. */
nd_status nd_fused_product(const nd_invocation *gemm);

/* Whether the product is a long one with a vector that a device's BLAS would take as a gemm, which
 * adds the terms of each sum one after another. Its gemv and its dot do not. */
bool nd_needs_fused_product(const nd_invocation *gemm, nd_dtype dtype);

#endif
