/* Matrix products of integers and bools, which no BLAS has, as a fused multiply and sum. */
#ifndef ND_PRIMITIVES_INTEGER_PRODUCT_H
#define ND_PRIMITIVES_INTEGER_PRODUCT_H

#include "invocation.h"

/* Takes a GEMM whose operands are of one dtype and not empty. Sums wrap around, as NumPy's do. */
nd_status nd_integer_product(const nd_invocation *gemm);

#endif
