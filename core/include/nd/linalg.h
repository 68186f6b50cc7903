/* Linear algebra as in numpy.linalg.
 *
 * Inputs are never changed, leading axes are a batch and broadcast, and each result is a new array
 * that the caller owns. The calls are thread-safe. They submit their work and do not wait for it,
 * unless memory is short or the vendor's routine waits. A plain form is a function without _ex,
 * which takes the default options.
 *
 * Except in products, integers and bools are taken as f64, half types are refused, and results are
 * dense but not always in C order. The matrix `a` is m x n, and k is min(m, n). A right-hand side
 * `b` is a vector if it has one axis, and otherwise a matrix.
 *
 * Several results come back through pointers, none of which may be NULL. On failure all are set to
 * NULL. A bad matrix is a late failure (see nd_check), whose index counts the matrices of the first
 * argument. Every floating-point result of such a matrix is NaN, and after nd_clear_failure the
 * results of the others can be read. Wherever eigenvalues or singular values are needed, a matrix
 * that is not finite is ND_ERROR_NO_CONVERGENCE. */
#ifndef ND_LINALG_H
#define ND_LINALG_H

#include <nd/array.h>

/* Tells which matrices of a batch failed. `result` is a solver's result, or a view of one. This
 * returns an i32 array with the batch axes of that solver's first argument, in which each element
 * is ND_OK or the nd_status that its matrix failed with. It does not wait, and carries no late
 * failure itself. It refuses an array that came from a call that cannot fail. */
ND_API nd_array *nd_batch_status(const nd_array *result);

/* Returns the matrix product a b, in C order, by NumPy's rules for vectors and promotion. Matrices
 * whose rows or columns are contiguous are not copied. f16 and bf16 accumulate in f32. Integers are
 * exact and wrap around; they and bools take at most 13 batch axes.
 *
 * A floating-point product that does not fit the device runs in tiles and leaves its result in host
 * memory. A factor that first has to be cast or made contiguous must fit beside its copy. */
ND_API nd_array *nd_matmul(const nd_array *a, const nd_array *b);

/* Returns the product a x for batches of matrices and vectors. The last axis of `x` is the vector,
 * where nd_matmul would take a batch of vectors for a matrix. */
ND_API nd_array *nd_matvec(const nd_array *a, const nd_array *x);

/* Returns the product x^H a for batches of vectors and matrices. The last axis of `x` is the
 * vector. */
ND_API nd_array *nd_vecmat(const nd_array *x, const nd_array *a);

/* Returns the dot product x^H y for batches of vectors, which lie along the last axis. Both arrays
 * must fit on the device. */
ND_API nd_array *nd_vecdot(const nd_array *x, const nd_array *y);

/* Returns the conjugate transpose of the last two axes; of a real array, that is a view. nd_matmul,
 * nd_matvec, nd_vecmat and nd_vecdot read it from `a` with no copy, as they do any nd_conj that has
 * not been computed yet. */
ND_API nd_array *nd_adjoint(const nd_array *a);

/* Returns the x that solves a x = b for a square `a`, by LU with partial pivoting. A pivot of
 * exactly 0 is the late failure ND_ERROR_SINGULAR. */
ND_API nd_array *nd_solve(const nd_array *a, const nd_array *b);

/* Returns the inverse of a square matrix. A pivot of exactly 0 is the late failure
 * ND_ERROR_SINGULAR. */
ND_API nd_array *nd_inv(const nd_array *a);

/* Solves a x = b for a batch of vectors. The last axis of `b` is the vector, where nd_solve would
 * take a batch of vectors for a matrix. */
ND_API nd_array *nd_solve_vectors(const nd_array *a, const nd_array *b);

/* Returns the x that solves a x = b for a triangular `a`. It reads the upper triangle, or with
 * `lower` the lower one. With `unit_diagonal` the diagonal is taken as ones; otherwise an element
 * of exactly 0 there is the late failure ND_ERROR_SINGULAR. */
ND_API nd_array *nd_solve_triangular(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_solve_triangular_ex(const nd_array *a, const nd_array *b, bool lower,
                                        bool unit_diagonal);

/* Returns the determinant of a square matrix. A singular matrix is no failure: it gives 0. */
ND_API nd_array *nd_det(const nd_array *a);

/* Gives the sign of the determinant and the natural logarithm of its absolute value, which suits a
 * determinant that would overflow. A singular matrix is no failure: it gives 0 and minus
 * infinity. */
ND_API nd_status nd_slogdet(const nd_array *a, nd_array **sign, nd_array **log_abs);

/* Factors any matrix as a = p l u, as scipy.linalg.lu does. The permutation matrix `p` is m x m and
 * real, the lower triangular `l` is m x k, and the upper triangular `u` is k x n. */
ND_API nd_status nd_lu(const nd_array *a, nd_array **p, nd_array **l, nd_array **u);

/* Computes LU factors that nd_lu_solve can use many times. They are packed as nd_lapack_getrf
 * leaves them: the pivots are i64 and count from 1. A pivot of exactly 0 is the late failure
 * ND_ERROR_SINGULAR. */
ND_API nd_status nd_lu_factor(const nd_array *a, nd_array **lu, nd_array **pivots);

/* Returns the x that solves a x = b, given what nd_lu_factor made of a. A pivot of exactly 0 is the
 * late failure ND_ERROR_SINGULAR. */
ND_API nd_array *nd_lu_solve(const nd_array *lu, const nd_array *pivots, const nd_array *b);

/* Returns the Cholesky factor l, where a = l l^H, from the lower triangle of `a`. With `upper` it
 * returns u, where a = u^H u, from the upper triangle. A matrix that has no such factor is the late
 * failure ND_ERROR_NOT_POSITIVE_DEFINITE. */
ND_API nd_array *nd_cholesky(const nd_array *a);
ND_API nd_array *nd_cholesky_ex(const nd_array *a, bool upper);

/* Returns the x that solves a x = b, given the factor that nd_cholesky made of a. `upper` says that
 * it is the upper factor. A 0 on its diagonal is the late failure ND_ERROR_SINGULAR. */
ND_API nd_array *nd_cholesky_solve(const nd_array *factor, const nd_array *b);
ND_API nd_array *nd_cholesky_solve_ex(const nd_array *factor, const nd_array *b, bool upper);

/* Factors a matrix as a = q r, where `q` has orthonormal columns and `r` is upper triangular. `q`
 * is m x k, or m x m if `complete`. The diagonal of `r` is real and not negative. */
ND_API nd_status nd_qr(const nd_array *a, nd_array **q, nd_array **r);
ND_API nd_status nd_qr_ex(const nd_array *a, bool complete, nd_array **q, nd_array **r);

/* Returns the k x n factor r of nd_qr, without forming q. */
ND_API nd_array *nd_qr_r(const nd_array *a);

/* Gives the eigenvalues of a Hermitian or real symmetric matrix in ascending order, and its
 * eigenvectors as the columns of `vectors`. It reads the lower triangle, or with `upper` the upper
 * one.
 *
 * Each vector v has the sign, or phase, that makes the sum of v[i] / (i + pi) positive, with i from
 * 0. */
ND_API nd_status nd_eigh(const nd_array *a, nd_array **values, nd_array **vectors);
ND_API nd_status nd_eigh_ex(const nd_array *a, bool upper, nd_array **values, nd_array **vectors);

/* Returns the ascending eigenvalues that nd_eigh gives, without the vectors. It reads the lower
 * triangle, or with `upper` the upper one. */
ND_API nd_array *nd_eigvalsh(const nd_array *a);
ND_API nd_array *nd_eigvalsh_ex(const nd_array *a, bool upper);

/* Solves the eigenproblem a v = w b v, where `a` is Hermitian and `b` is positive definite, as
 * scipy.linalg.eigh(a, b) does. The eigenvalues ascend, and the vectors are columns, scaled so that
 * v^H b v is the identity. Only the lower triangles are read. The batches of `a` and `b` broadcast,
 * and a failure's index counts that common batch. The failure is ND_ERROR_NOT_POSITIVE_DEFINITE
 * where `b` is not positive definite. */
ND_API nd_status nd_eigh_generalized(const nd_array *a, const nd_array *b, nd_array **values,
                                     nd_array **vectors);

/* Returns the eigenvalues that nd_eigh_generalized gives, without the vectors. */
ND_API nd_array *nd_eigvalsh_generalized(const nd_array *a, const nd_array *b);

/* Gives only the eigenvalues of nd_eigh from `first` to `last`, and their vectors. Both ends are
 * included and count from 0, as in SciPy's subset_by_index. This takes about as long as finding
 * them all. */
ND_API nd_status nd_eigh_subset(const nd_array *a, int64_t first, int64_t last, nd_array **values,
                                nd_array **vectors);

/* Returns the eigenvalues that nd_eigh_subset gives, without the vectors. */
ND_API nd_array *nd_eigvalsh_subset(const nd_array *a, int64_t first, int64_t last);

/* Gives only the eigenvalues of nd_eigh_generalized from `first` to `last`, counted as in
 * nd_eigh_subset, and their vectors. */
ND_API nd_status nd_eigh_generalized_subset(const nd_array *a, const nd_array *b, int64_t first,
                                            int64_t last, nd_array **values, nd_array **vectors);

/* Returns the eigenvalues that nd_eigh_generalized_subset gives, without the vectors. */
ND_API nd_array *nd_eigvalsh_generalized_subset(const nd_array *a, const nd_array *b, int64_t first,
                                                int64_t last);

/* Gives the eigenvalues of any square matrix, in no set order, and its right eigenvectors as
 * columns. Both are always complex. The vectors have length 1 and the phases of nd_eigh's. A real
 * matrix gives values and vectors that are exactly real or exactly conjugate; a pair is adjacent,
 * with the positive imaginary part first. A matrix that is not finite is
 * ND_ERROR_NO_CONVERGENCE. */
ND_API nd_status nd_eig(const nd_array *a, nd_array **values, nd_array **vectors);

/* Returns the complex eigenvalues that nd_eig gives, without the vectors. */
ND_API nd_array *nd_eigvals(const nd_array *a);

/* Computes the singular value decomposition a = u diag(s) vh, with `s` descending. With
 * `full_matrices`, as in the plain form, `u` and `vh` are square; without, they are m x k and k x
 * n. The rows of `vh`, or for a wide matrix the columns of `u`, have their signs as the
 * eigenvectors of nd_eigh do. */
ND_API nd_status nd_svd(const nd_array *a, nd_array **u, nd_array **s, nd_array **vh);
ND_API nd_status nd_svd_ex(const nd_array *a, bool full_matrices, nd_array **u, nd_array **s,
                           nd_array **vh);

/* Returns the k singular values in descending order, without the vectors. */
ND_API nd_array *nd_svdvals(const nd_array *a);

/* Returns the least-squares solution: the shortest x that minimises |b - a x|, for a matrix of any
 * shape and rank.
 *
 * Singular values of at most `rcond` times the largest are taken as 0. Here `rcond` is max(m, n)
 * times the dtype's epsilon, but at most max(2 k, 32) epsilons. In a long f32 or c64 matrix, the
 * call may keep a value that only the columns' units make small. */
ND_API nd_array *nd_lstsq(const nd_array *a, const nd_array *b);

/* Solves as nd_lstsq does, with your own `rcond`, or for a negative one with that of nd_lstsq. It
 * also gives the i64 rank and the singular values of `a`. `residuals` has |b - a x|^2 for each
 * right-hand side, even where NumPy's is empty. */
ND_API nd_status nd_lstsq_ex(const nd_array *a, const nd_array *b, double rcond, nd_array **x,
                             nd_array **residuals, nd_array **rank, nd_array **singular_values);

/* Returns the Moore-Penrose pseudo-inverse, with singular values of at most `rcond` times the
 * largest taken as 0. The plain form, and a negative `rcond`, choose that limit as nd_lstsq
 * does. */
ND_API nd_array *nd_pinv(const nd_array *a);
ND_API nd_array *nd_pinv_ex(const nd_array *a, double rcond);

/* Returns the i64 count of the singular values that are above both `tolerance` and `rcond` times
 * the largest. The plain form has no tolerance. There, and for a negative `rcond`, `rcond` is
 * max(m, n) times the dtype's epsilon, as in NumPy. */
ND_API nd_array *nd_matrix_rank(const nd_array *a);
ND_API nd_array *nd_matrix_rank_ex(const nd_array *a, double tolerance, double rcond);

/* Returns nd_pinv_ex with an `rcond` for each matrix, from a real array that broadcasts to the
 * batch. One that is negative or NaN is the late failure ND_ERROR_ARGUMENT. */
ND_API nd_array *nd_pinv_each(const nd_array *a, const nd_array *rconds);

/* Returns nd_matrix_rank with an `rcond` for each matrix, given as in nd_pinv_each. */
ND_API nd_array *nd_matrix_rank_each(const nd_array *a, const nd_array *rconds);

/* Returns the matrix exponential, which is all NaN for a matrix that is not finite. It waits for
 * the device once, and so cannot be recorded, unless fastsolve takes it, which it does up to order
 * 32. */
ND_API nd_array *nd_expm(const nd_array *a);

/* Returns the matrix product of `exponent` copies of `a`, in its dtype, as by nd_matmul. A negative
 * exponent multiplies copies of the inverse, which fails as in nd_inv. */
ND_API nd_array *nd_matrix_power(const nd_array *a, int64_t exponent);

/* Returns any real power of a Hermitian positive definite matrix, of which only the lower triangle
 * counts. With a positive exponent, the matrix may be semidefinite: an eigenvalue that is below 0
 * by at most n epsilons times the largest counts as 0. Any other matrix is a late failure. */
ND_API nd_array *nd_hermitian_power(const nd_array *a, double exponent);

/* Which norm of a matrix to take. These are the values of NumPy's `ord`. */
typedef enum nd_matrix_norm_kind {
    ND_NORM_FROBENIUS = 0,     /* the root of the sum of the squared magnitudes */
    ND_NORM_NUCLEAR = 1,       /* the sum of the singular values */
    ND_NORM_ONE = 2,           /* the largest sum of magnitudes in a column */
    ND_NORM_MINUS_ONE = 3,     /* the smallest sum of magnitudes in a column */
    ND_NORM_TWO = 4,           /* the largest singular value */
    ND_NORM_MINUS_TWO = 5,     /* the smallest singular value */
    ND_NORM_INFINITY = 6,      /* the largest sum of magnitudes in a row */
    ND_NORM_MINUS_INFINITY = 7 /* the smallest sum of magnitudes in a row */
} nd_matrix_norm_kind;

/* Returns a norm of each matrix, which in the plain form is the Frobenius norm. It overflows only
 * if the result does. */
ND_API nd_array *nd_matrix_norm(const nd_array *a);
ND_API nd_array *nd_matrix_norm_ex(const nd_array *a, nd_matrix_norm_kind kind);

/* Returns the condition number in a norm, which in the plain form is ND_NORM_TWO. It is infinite
 * for a singular matrix. Only ND_NORM_TWO and ND_NORM_MINUS_TWO take matrices that are not square,
 * and no norm takes empty ones. */
ND_API nd_array *nd_cond(const nd_array *a);
ND_API nd_array *nd_cond_ex(const nd_array *a, nd_matrix_norm_kind kind);

#endif
