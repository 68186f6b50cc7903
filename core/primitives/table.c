/* Every primitive, one row each. The headers in nd/plugin/ say what
 * each computes. */
#include "table.h"

#include "decompose/decompositions.h"
#include "linalg/signs.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/primitives.h>
#include <nd/plugin/solvers.h>

/* clang-format off */
#define OPERAND(name, mode, form, type, rows, columns, traits) \
    {#name, ND_ACCESS_##mode, ND_AS_##form, ND_TYPE_##type, ND_EXTENT_##rows, ND_EXTENT_##columns, \
     traits}
#define MATRIX(name, mode, rows, columns, traits) \
    OPERAND(name, mode, MATRIX, SAME, rows, columns, traits)
#define VECTOR(name, mode, type, length) OPERAND(name, mode, COLUMN, type, length, ANY, 0)
#define NUMBER(name, type) OPERAND(name, WRITE, SCALAR, type, ANY, ANY, 0)
#define ARRAY(name, mode, type) OPERAND(name, mode, ARRAY, type, ANY, ANY, 0)
#define INFO NUMBER(info, INFO)

/* Several BLAS functions share each routine, so blas/functions.c gives their shapes. */
#define BLAS(a_mode, c_mode, c_traits) {                                     \
    MATRIX(a, a_mode, ANY, ANY, 0), MATRIX(b, READ, ANY, ANY, ND_TRAIT_OPTIONAL), \
    MATRIX(c, c_mode, ANY, ANY, c_traits),                                   \
    OPERAND(alpha, READ, SCALAR, SAME, ANY, ANY, ND_TRAIT_OPTIONAL),         \
    OPERAND(beta,  READ, SCALAR, SAME, ANY, ANY, ND_TRAIT_OPTIONAL)}

enum { A = 1 << ND_BLAS_A, B = 1 << ND_BLAS_B, C = 1 << ND_BLAS_C };

static const nd_primitive primitives[] = {
    {ND_BLAS_GEMM,  "gemm",  BLAS(READ, READ_WRITE, ND_TRAIT_SCALED),
     .independent_rows = A | C, .independent_columns = B | C},
    {ND_BLAS_SYMM,  "symm",  BLAS(READ, READ_WRITE, ND_TRAIT_SCALED),
     .independent_columns = B | C, .from_right = ND_BLAS_A_ON_RIGHT},
    {ND_BLAS_SYRK,  "syrk",  .parameters = BLAS(READ, READ_WRITE, 0)},
    {ND_BLAS_SYR2K, "syr2k", .parameters = BLAS(READ, READ_WRITE, 0)},
    {ND_BLAS_TRMM,  "trmm",  BLAS(READ, READ_WRITE, 0),
     .independent_columns = C, .from_right = ND_BLAS_A_ON_RIGHT},
    {ND_BLAS_TRSM,  "trsm",  BLAS(READ, READ_WRITE, 0),
     .independent_columns = C, .from_right = ND_BLAS_A_ON_RIGHT},
    {ND_BLAS_DOT,   "dot",   .parameters = BLAS(READ, WRITE, 0)},
    {ND_BLAS_NRM2,  "nrm2",  .parameters = BLAS(READ, WRITE, 0)},
    {ND_BLAS_ASUM,  "asum",  .parameters = BLAS(READ, WRITE, 0)},
    {ND_BLAS_IAMAX, "iamax", .parameters = BLAS(READ, WRITE, 0)},
    {ND_BLAS_AXPY,  "axpy",  BLAS(READ, READ_WRITE, 0),       .independent_rows = A | C},
    {ND_BLAS_SWAP,  "swap",  BLAS(READ_WRITE, READ_WRITE, 0), .independent_rows = A | C},
    {ND_BLAS_ROT,   "rot",   BLAS(READ_WRITE, READ_WRITE, 0), .independent_rows = A | C},

    {ND_LAPACK_GETRF, "getrf", .parameters =
     {MATRIX(a, READ_WRITE, M, N, 0), VECTOR(pivots, WRITE, INDEX, K), INFO}},
    {ND_LAPACK_GETRS, "getrs",
     {MATRIX(lu, READ, M, M, 0), VECTOR(pivots, READ, INDEX, M),
      MATRIX(b, READ_WRITE, M, ANY, ND_TRAIT_TARGET)},
     ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT, .independent_columns = 1 << ND_GETRS_B},
    {ND_LAPACK_GETRI, "getri", .parameters =
     {MATRIX(lu, READ_WRITE, M, M, 0), VECTOR(pivots, READ, INDEX, M), INFO}},
    {ND_LAPACK_POTRF, "potrf",
     {MATRIX(a, READ_WRITE, M, M, 0), INFO},
     .flags = ND_LAPACK_UPPER},
    {ND_LAPACK_POTRS, "potrs",
     {MATRIX(factor, READ, M, M, 0), MATRIX(b, READ_WRITE, M, ANY, ND_TRAIT_TARGET)},
     ND_LAPACK_UPPER, .independent_columns = 1 << ND_POTRS_B},
    {ND_LAPACK_GEQRF, "geqrf", .parameters =
     {MATRIX(a, READ_WRITE, M, N, 0), VECTOR(tau, WRITE, SAME, K)}},
    {ND_LAPACK_ORGQR, "orgqr", .parameters =
     {MATRIX(a, READ_WRITE, M, AT_MOST_K, ND_TRAIT_BASIS), VECTOR(tau, READ, SAME, AT_MOST_K)}},
    {ND_LAPACK_ORMQR, "ormqr",
     {MATRIX(a, READ, M, N, 0), VECTOR(tau, READ, SAME, AT_MOST_K),
      MATRIX(c, READ_WRITE, M, ANY, ND_TRAIT_TARGET)},
     ND_LAPACK_ADJOINT | ND_LAPACK_RIGHT,
     .independent_columns = 1 << ND_ORMQR_C, .from_right = ND_LAPACK_RIGHT},
    {ND_LAPACK_GESVD, "gesvd", .parameters =
     {MATRIX(a, READ_WRITE, M, N, 0), VECTOR(s, WRITE, REAL, K),
      MATRIX(u, WRITE, M, K_OR_M, ND_TRAIT_BASIS), MATRIX(vh, WRITE, K_OR_N, N, ND_TRAIT_BASIS),
      INFO}},
    {ND_LAPACK_SYEVD, "syevd",
     {MATRIX(a, READ_WRITE, M, M, 0), VECTOR(w, WRITE, REAL, M), INFO},
     .flags = ND_LAPACK_UPPER | ND_LAPACK_VALUES_ONLY},
    {ND_LAPACK_GEEV, "geev", .parameters =
     {MATRIX(a, READ_WRITE, M, M, 0), VECTOR(w, WRITE, COMPLEX, M), MATRIX(v, WRITE, M, M, 0),
      INFO}},

    {ND_LAPACK_SOLVE, "solve",
     {MATRIX(a, READ, M, M, 0), MATRIX(b, READ, M, R, 0), MATRIX(x, WRITE, M, R, 0), INFO},
     .failure = ND_ERROR_SINGULAR, .decompose = nd_decompose_solve},
    {ND_LAPACK_SUBSTITUTE, "substitute",
     {MATRIX(factors, READ, M, M, 0), MATRIX(b, READ, M, R, 0), MATRIX(x, WRITE, M, R, 0),
      OPERAND(pivots, READ, COLUMN, INDEX, M, ANY, ND_TRAIT_OPTIONAL), INFO},
     .failure = ND_ERROR_SINGULAR, .decompose = nd_decompose_substitute},
    {ND_LAPACK_INV, "inv",
     {MATRIX(a, READ, M, M, 0), MATRIX(x, WRITE, M, M, 0), INFO},
     .failure = ND_ERROR_SINGULAR, .decompose = nd_decompose_inv},
    {ND_LAPACK_EXPM, "expm",
     {MATRIX(a, READ, M, M, 0), MATRIX(x, WRITE, M, M, 0)},
     .decompose = nd_decompose_expm},
    {ND_LAPACK_DET, "det",
     {MATRIX(a, READ, M, M, 0), NUMBER(value, SAME), NUMBER(sign, SAME), NUMBER(log, REAL)},
     .decompose = nd_decompose_det},
    {ND_LAPACK_LU, "lu",
     {MATRIX(a, READ, M, N, 0), MATRIX(lu, WRITE, M, N, 0), VECTOR(pivots, WRITE, INDEX, K), INFO},
     .failure = ND_ERROR_SINGULAR, .decompose = nd_decompose_lu},
    {ND_LAPACK_CHOLESKY, "cholesky",
     {MATRIX(a, READ, M, M, 0), MATRIX(l, WRITE, M, M, 0), INFO},
     .failure = ND_ERROR_NOT_POSITIVE_DEFINITE, .decompose = nd_decompose_cholesky},
    {ND_LAPACK_QR, "qr",
     {MATRIX(a, READ, M, N, 0), MATRIX(q, WRITE, M, K_OR_M, 0), MATRIX(r, WRITE, K_OR_M, N, 0)},
     .decompose = nd_decompose_qr, .fix_signs = nd_fix_qr_signs,
     .decomposition_fixes_signs = true},
    {ND_LAPACK_EIGH, "eigh",
     {MATRIX(a, READ, M, M, 0), VECTOR(w, WRITE, REAL, M), MATRIX(v, WRITE, M, M, 0), INFO},
     .failure = ND_ERROR_NO_CONVERGENCE, .decompose = nd_decompose_eigh,
     .fix_signs = nd_fix_eigh_signs},
    {ND_LAPACK_EIG, "eig",
     {MATRIX(a, READ, M, M, 0), VECTOR(w, WRITE, COMPLEX, M),
      OPERAND(v, WRITE, MATRIX, COMPLEX, M, M, 0), INFO},
     .failure = ND_ERROR_NO_CONVERGENCE, .decompose = nd_decompose_eig},
    {ND_LAPACK_SVD, "svd",
     {MATRIX(a, READ, M, N, 0), MATRIX(u, WRITE, M, K_OR_M, 0), VECTOR(s, WRITE, REAL, N),
      MATRIX(vh, WRITE, N, N, 0), INFO},
     .failure = ND_ERROR_NO_CONVERGENCE, .decompose = nd_decompose_svd,
     .fix_signs = nd_fix_svd_signs},
    {ND_LAPACK_LSTSQ, "lstsq",
     {MATRIX(a, READ, M, N, 0), MATRIX(b, READ, M, R, 0), MATRIX(x, WRITE, N, R, 0),
      VECTOR(residuals, WRITE, REAL, R), NUMBER(rank, INDEX), VECTOR(s, WRITE, REAL, K), INFO},
     .failure = ND_ERROR_NO_CONVERGENCE, .decompose = nd_decompose_lstsq},

    /* fft.c makes the output, whose dtype and extents follow no rule of this table. */
    {ND_PRIMITIVE_FFT, "fft", .parameters = {ARRAY(input, READ, SAME), ARRAY(output, WRITE, SAME)}},
    {ND_PRIMITIVE_NEAREST, "nearest",
     {MATRIX(points, READ, ANY, ANY, 0), MATRIX(queries, READ, ANY, ANY, 0),
      MATRIX(distances, WRITE, ANY, ANY, 0), OPERAND(indices, WRITE, MATRIX, INDEX, ANY, ANY, 0)},
     .independent_rows = 1 << ND_NEAREST_QUERIES | 1 << ND_NEAREST_DISTANCES | 1 << ND_NEAREST_INDICES},
    {ND_PRIMITIVE_TOPK, "topk", .parameters =
     {ARRAY(input, READ, SAME), ARRAY(values, WRITE, SAME), ARRAY(indices, WRITE, INDEX)}},
    {ND_PRIMITIVE_SEARCH, "search", .parameters =
     {ARRAY(sorted, READ, SAME), ARRAY(values, READ, SAME), ARRAY(places, WRITE, INDEX)}},
    {ND_PRIMITIVE_SCATTER_ADD, "scatter_add", .parameters =
     {ARRAY(target, READ_WRITE, SAME), ARRAY(indices, READ, INDEX), ARRAY(values, READ, SAME),
      OPERAND(info, WRITE, ARRAY, INFO, ANY, ANY, 0)}},
    {ND_PRIMITIVE_SORT, "sort", .parameters =
     {ARRAY(input, READ, SAME), ARRAY(values, WRITE, SAME), ARRAY(indices, WRITE, INDEX)}},
    {ND_PRIMITIVE_SOFTMAX, "softmax", {ARRAY(input, READ, SAME), ARRAY(result, WRITE, SAME)},
     .decompose = nd_decompose_softmax},
};
/* clang-format on */

const nd_primitive *nd_primitive_of(uint32_t routine) {
    const nd_primitive *row = primitives;
    while (row->routine != routine && row < primitives + ND_COUNT(primitives) - 1) row++;
    return row;
}
