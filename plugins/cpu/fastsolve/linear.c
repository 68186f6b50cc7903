/* Products, LU, Cholesky and substitution, for one instruction set and dtype. The templates share a
 * unit because the compiler takes longer over its own intrinsics' header than over most of them. */
#include "routines/lapack_form.h"

#include "cholesky_template.h"
#include "packing_template.h"
#include "product_template.h"
#include "solve_template.h"
#include "substitution_template.h"

const nd_simd_row TYPED(nd_linear_rows)[] = {
    {ND_BLAS_GEMM, ND_BLAS_CONJUGATE_A | ND_BLAS_CONJUGATE_B, plan_product},
    {ND_LAPACK_SOLVE, 0, plan_solve},
    {ND_LAPACK_INV, 0, plan_solve},
    {ND_LAPACK_DET, 0, plan_solve},
    {ND_LAPACK_LU, 0, plan_lu},
    {ND_LAPACK_GETRF, 0, plan_lu},
    {ND_LAPACK_SUBSTITUTE,
     ND_SUBSTITUTE_CHOLESKY | ND_SUBSTITUTE_UPPER | ND_SUBSTITUTE_UNIT_DIAGONAL, plan_substitution},
    {ND_LAPACK_GETRS, ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT, plan_substitution},
    {ND_LAPACK_GETRI, 0, plan_substitution},
    {ND_LAPACK_POTRS, ND_LAPACK_UPPER, plan_substitution},
    {ND_BLAS_TRSM,
     ND_BLAS_CONJUGATE_A | ND_BLAS_UPPER_TRIANGLE | ND_BLAS_A_ON_RIGHT | ND_BLAS_UNIT_DIAGONAL,
     plan_substitution},
    {ND_LAPACK_CHOLESKY, 0, plan_cholesky},
    {ND_LAPACK_POTRF, ND_LAPACK_UPPER, plan_cholesky},
    {0},
};
