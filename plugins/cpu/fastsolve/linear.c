/* Products, LU, Cholesky and substitution, for one instruction set and dtype. The templates share a
 * unit because the compiler takes longer over its own intrinsics' header than over most of them. */
#include "routines/lapack_form.h"

#include "cholesky_template.h"
#include "multiply_template.h"
#include "packing_template.h"

const nd_simd_row TYPED(nd_linear_rows)[] = {
    {ND_LAPACK_CHOLESKY, 0, plan_cholesky},
    {ND_LAPACK_POTRF, ND_LAPACK_UPPER, plan_cholesky},
    {0},
};
