/* Linear algebra as in numpy.linalg: inputs are never changed, leading axes are a batch and
 * broadcast, and each result is a new array that the caller owns. The calls are thread-safe. They
 * submit their work and do not wait for it, unless memory is short or the vendor's routine waits.
 *
 * Except in products, integers and bools are taken as f64, half types are refused, and results are
 * dense but not always in C order. A is m x n, and k is min(m, n). A right-hand side `b` is a
 * vector if it has one axis, and otherwise a matrix.
 *
 * Several results come back through pointers, none of which may be NULL. On failure all are set to
 * NULL. A bad matrix is a late failure (see nd_check), whose index counts the matrices of the first
 * argument. Every floating-point result of such a matrix is NaN, and after nd_clear_failure the
 * results of the others can be read. */
#ifndef ND_LINALG_H
#define ND_LINALG_H

#include <nd/array.h>

/* An i32 array with the batch axes of the first argument of the call that made `result`, or a view
 * of it. Each element is ND_OK, or the nd_status that its matrix failed with. It does not wait, and
 * carries no late failure itself. It refuses an array that came from a call that cannot fail. */
ND_API nd_array *nd_batch_status(const nd_array *result);

/* The product, in C order, by NumPy's rules for vectors and promotion. Matrices whose rows or
 * columns are contiguous are not copied. f16 and bf16 accumulate in f32. Integers are exact and
 * wrap around; they and bools take at most 13 batch axes.
 *
 * A floating-point product that does not fit the device runs in tiles and leaves its result in host
 * memory. A factor that first has to be cast or made contiguous must fit beside its copy. */
ND_API nd_array *nd_matmul(const nd_array *a, const nd_array *b);

/* The same for batches of vectors, which nd_matmul would take for matrices: a x, x^H a and x^H y,
 * where the last axis of `x` and `y` is the vector. nd_vecdot needs both on the device. */
ND_API nd_array *nd_matvec(const nd_array *a, const nd_array *x);
ND_API nd_array *nd_vecmat(const nd_array *x, const nd_array *a);
ND_API nd_array *nd_vecdot(const nd_array *x, const nd_array *y);

/* The conjugate transpose of the last two axes; of a real array, a view. nd_matmul and the three
 * above read it from `a` with no copy, as they do any nd_conj that has not been computed yet. */
ND_API nd_array *nd_adjoint(const nd_array *a);

/* Solves a x = b by LU with partial pivoting. In these, a pivot or a diagonal element of exactly 0
 * is ND_ERROR_SINGULAR. */
ND_API nd_array *nd_solve(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_inv(const nd_array *a);

/* nd_solve for a batch of vectors, which it would take for a matrix: b's last axis is the vector.
 */
ND_API nd_array *nd_solve_vectors(const nd_array *a, const nd_array *b);

/* Uses one triangle of `a`, the upper in the plain form. */
ND_API nd_array *nd_solve_triangular(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_solve_triangular_ex(const nd_array *a, const nd_array *b, bool lower,
                                        bool unit_diagonal);

/* A singular matrix is no failure: it has determinant 0, sign 0 and logarithm minus infinity. */
ND_API nd_array *nd_det(const nd_array *a);
ND_API nd_status nd_slogdet(const nd_array *a, nd_array **sign, nd_array **log_abs);

/* a = p l u as in SciPy, for any matrix: p is m x m and real, l is m x k, and u is k x n. */
ND_API nd_status nd_lu(const nd_array *a, nd_array **p, nd_array **l, nd_array **u);

/* Factors to solve with many times, as nd_lapack_getrf leaves them: the pivots are i64 and count
 * from 1. A pivot of exactly 0 is ND_ERROR_SINGULAR, in either call. */
ND_API nd_status nd_lu_factor(const nd_array *a, nd_array **lu, nd_array **pivots);
ND_API nd_array *nd_lu_solve(const nd_array *lu, const nd_array *pivots, const nd_array *b);

/* The l of a = l l^H, from the lower triangle; or the u of a = u^H u, from the upper. The late
 * failure is ND_ERROR_NOT_POSITIVE_DEFINITE. */
ND_API nd_array *nd_cholesky(const nd_array *a);
ND_API nd_array *nd_cholesky_ex(const nd_array *a, bool upper);

/* Solves a x = b, given that factor of a. A 0 on its diagonal is ND_ERROR_SINGULAR. */
ND_API nd_array *nd_cholesky_solve(const nd_array *factor, const nd_array *b);
ND_API nd_array *nd_cholesky_solve_ex(const nd_array *factor, const nd_array *b, bool upper);

/* a = q r, where q is m x k, or m x m if `complete`. The diagonal of r is real and not
 * negative. nd_qr_r gives the k x n factor alone. */
ND_API nd_status nd_qr(const nd_array *a, nd_array **q, nd_array **r);
ND_API nd_status nd_qr_ex(const nd_array *a, bool complete, nd_array **q, nd_array **r);
ND_API nd_array *nd_qr_r(const nd_array *a);

/* The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns. One triangle is
 * used, the lower in the plain forms. Here and wherever singular values are needed, a matrix that
 * is not finite is ND_ERROR_NO_CONVERGENCE.
 *
 * Each vector v has the sign, or phase, that makes the sum of v[i] / (i + pi) positive, with i
 * from 0. */
ND_API nd_status nd_eigh(const nd_array *a, nd_array **values, nd_array **vectors);
ND_API nd_status nd_eigh_ex(const nd_array *a, bool upper, nd_array **values, nd_array **vectors);
ND_API nd_array *nd_eigvalsh(const nd_array *a);
ND_API nd_array *nd_eigvalsh_ex(const nd_array *a, bool upper);

/* The same for a v = w b v, where b is positive definite, as scipy.linalg.eigh(a, b). Only the
 * lower triangles are used, and the vectors are scaled so that v^H b v is the identity. The batches
 * of a and b broadcast, and a failure's index counts that common batch. It is
 * ND_ERROR_NOT_POSITIVE_DEFINITE where b is not. */
ND_API nd_status nd_eigh_generalized(const nd_array *a, const nd_array *b, nd_array **values,
                                     nd_array **vectors);
ND_API nd_array *nd_eigvalsh_generalized(const nd_array *a, const nd_array *b);

/* Only the eigenvalues from `first` to `last`, both included and counted from 0, as by SciPy's
 * subset_by_index. These take about as long as finding them all. */
ND_API nd_status nd_eigh_subset(const nd_array *a, int64_t first, int64_t last, nd_array **values,
                                nd_array **vectors);
ND_API nd_array *nd_eigvalsh_subset(const nd_array *a, int64_t first, int64_t last);
ND_API nd_status nd_eigh_generalized_subset(const nd_array *a, const nd_array *b, int64_t first,
                                            int64_t last, nd_array **values, nd_array **vectors);
ND_API nd_array *nd_eigvalsh_generalized_subset(const nd_array *a, const nd_array *b, int64_t first,
                                                int64_t last);

/* The eigenvalues of any square matrix, in no set order, and its right eigenvectors as columns.
 * Both are always complex. The vectors have length 1 and the phases of nd_eigh's. A real matrix
 * gives values and vectors that are exactly real or exactly conjugate; a pair is adjacent, with the
 * positive imaginary part first. A matrix that is not finite is ND_ERROR_NO_CONVERGENCE. */
ND_API nd_status nd_eig(const nd_array *a, nd_array **values, nd_array **vectors);
ND_API nd_array *nd_eigvals(const nd_array *a);

/* a = u diag(s) vh, with s descending. With `full_matrices`, as in the plain form, u and vh are
 * square; without, they are m x k and k x n. The rows of vh, or for a wide matrix the columns of u,
 * have their signs as eigenvectors do. */
ND_API nd_status nd_svd(const nd_array *a, nd_array **u, nd_array **s, nd_array **vh);
ND_API nd_status nd_svd_ex(const nd_array *a, bool full_matrices, nd_array **u, nd_array **s,
                           nd_array **vh);
ND_API nd_array *nd_svdvals(const nd_array *a);

/* The next three take singular values of at most `rcond` times the largest as 0. A negative `rcond`
 * stands for that of the plain forms. For nd_matrix_rank that is max(m, n) times the dtype's
 * epsilon, as in NumPy. For the other two it is the same, but at most max(2 k, 32) epsilons, and
 * in a long f32 or c64 matrix they may keep a value that only the columns' units make small. */

/* The shortest x that minimises |b - a x|, for any shape and rank. `residuals` has |b - a x|^2 for
 * each right-hand side, also where NumPy's is empty. `rank` is i64. */
ND_API nd_array *nd_lstsq(const nd_array *a, const nd_array *b);
ND_API nd_status nd_lstsq_ex(const nd_array *a, const nd_array *b, double rcond, nd_array **x,
                             nd_array **residuals, nd_array **rank, nd_array **singular_values);

ND_API nd_array *nd_pinv(const nd_array *a);
ND_API nd_array *nd_pinv_ex(const nd_array *a, double rcond);

/* The i64 count of the other singular values, leaving out those of at most `tolerance` too. */
ND_API nd_array *nd_matrix_rank(const nd_array *a);
ND_API nd_array *nd_matrix_rank_ex(const nd_array *a, double tolerance, double rcond);

/* The same two with an `rcond` for each matrix, in a real array that broadcasts to the batch. One
 * that is negative or NaN is a late failure, ND_ERROR_ARGUMENT. */
ND_API nd_array *nd_pinv_each(const nd_array *a, const nd_array *rconds);
ND_API nd_array *nd_matrix_rank_each(const nd_array *a, const nd_array *rconds);

/* The matrix exponential, which is all NaN for a matrix that is not finite. It waits for the device
 * once, and so cannot be recorded, unless fastsolve takes it, which it does up to order 32. */
ND_API nd_array *nd_expm(const nd_array *a);

/* The product of `exponent` copies of a, in a's dtype, as by nd_matmul. A negative exponent takes
 * those of the inverse, which fails as in nd_inv. */
ND_API nd_array *nd_matrix_power(const nd_array *a, int64_t exponent);

/* Any real power of a Hermitian positive definite matrix, of which only the lower triangle counts.
 * With a positive exponent, the matrix may be semidefinite: an eigenvalue that is below 0 by at
 * most n epsilons times the largest counts as 0. Any other matrix is a late failure. */
ND_API nd_array *nd_hermitian_power(const nd_array *a, double exponent);

/* NumPy's `ord` for matrices. */
typedef enum nd_matrix_norm_kind {
    ND_NORM_FROBENIUS = 0,
    ND_NORM_NUCLEAR = 1,       /* the sum of the singular values */
    ND_NORM_ONE = 2,           /* the largest column sum */
    ND_NORM_MINUS_ONE = 3,     /* the smallest */
    ND_NORM_TWO = 4,           /* the largest singular value */
    ND_NORM_MINUS_TWO = 5,     /* the smallest */
    ND_NORM_INFINITY = 6,      /* the largest row sum */
    ND_NORM_MINUS_INFINITY = 7 /* the smallest */
} nd_matrix_norm_kind;

/* A norm of each matrix, Frobenius's in the plain form. It overflows only if the result does. */
ND_API nd_array *nd_matrix_norm(const nd_array *a);
ND_API nd_array *nd_matrix_norm_ex(const nd_array *a, nd_matrix_norm_kind kind);

/* The condition number, which is infinite for a singular matrix. The plain form uses ND_NORM_TWO.
 * Only that and ND_NORM_MINUS_TWO take matrices that are not square, and none takes empty ones. */
ND_API nd_array *nd_cond(const nd_array *a);
ND_API nd_array *nd_cond_ex(const nd_array *a, nd_matrix_norm_kind kind);

#endif
