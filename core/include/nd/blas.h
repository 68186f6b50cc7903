/* BLAS, in place, on arrays of any layout.
 *
 * The arrays of a call share one dtype: f32, f64, c64 or c128. Leading axes are a batch, and those
 * of the inputs broadcast to the output's. An output that overlaps an input gets the result that
 * separate arrays would give. The functions that return an array make a new one, which the caller
 * owns. It has an element for each vector of the batch, and stays on the device until it is read.
 *
 * `alpha` and `beta` are arrays of rank 0. One from nd_scalar travels by value; any other is read
 * on the device, with no wait on the host. When beta is 0, the output's old contents are not read.
 *
 * A Hermitian routine takes the imaginary parts of the diagonal as 0. On a real dtype it is the
 * symmetric routine.
 *
 * The calls are thread-safe, borrow their arguments, submit their work without waiting for it, and
 * can be recorded. */
#ifndef ND_BLAS_H
#define ND_BLAS_H

#include <nd/array.h>

/* What op(A) stands for in the formulas. For a real dtype the adjoint is the transpose. */
typedef enum nd_blas_op {
    ND_BLAS_PLAIN = 0,     /* the matrix as it is */
    ND_BLAS_TRANSPOSE = 1, /* its transpose */
    ND_BLAS_ADJOINT = 2    /* the conjugate of the transpose */
} nd_blas_op;

/* The part of a square matrix that is used, by its indices and before any op. The other part is
 * never changed, and may hold anything. */
typedef enum nd_blas_triangle {
    ND_BLAS_LOWER = 0, /* the diagonal and what is below it */
    ND_BLAS_UPPER = 1  /* the diagonal and what is above it */
} nd_blas_triangle;

/* Where the square matrix stands in a product. */
typedef enum nd_blas_side {
    ND_BLAS_LEFT = 0, /* before the other matrix, as in A B */
    ND_BLAS_RIGHT = 1 /* after the other matrix, as in B A */
} nd_blas_side;

/* Whether the diagonal of a triangular matrix is read. */
typedef enum nd_blas_diagonal {
    ND_BLAS_NON_UNIT = 0, /* the diagonal is as it is stored */
    ND_BLAS_UNIT = 1      /* the diagonal is taken as ones, whatever is stored there */
} nd_blas_diagonal;

/* Level 1: vectors. */

/* Returns the sum of x[i] y[i], with no conjugation. */
ND_API nd_array *nd_blas_dot(const nd_array *x, const nd_array *y);

/* Returns the sum of conj(x[i]) y[i]. */
ND_API nd_array *nd_blas_dotc(const nd_array *x, const nd_array *y);

/* Returns the Euclidean norm of x, which is real. It does not overflow needlessly. */
ND_API nd_array *nd_blas_nrm2(const nd_array *x);

/* Returns the sum of |re| + |im| over the elements of x, which is real. */
ND_API nd_array *nd_blas_asum(const nd_array *x);

/* Returns the i64 index, from 0, of the first element with the largest |re| + |im|, or -1 for an
 * empty vector. Which element is chosen when there is a NaN depends on the library. */
ND_API nd_array *nd_blas_iamax(const nd_array *x);

/* Adds a multiple of one vector to another: y += alpha x. */
ND_API nd_status nd_blas_axpy(const nd_array *alpha, const nd_array *x, nd_array *y);

/* Scales a vector: x *= alpha. A NaN stays even when alpha is 0. */
ND_API nd_status nd_blas_scal(const nd_array *alpha, nd_array *x);

/* Copies the vector x into y. */
ND_API nd_status nd_blas_copy(const nd_array *x, nd_array *y);

/* Exchanges the elements of x and y. An element that they share gets the value meant for y. */
ND_API nd_status nd_blas_swap(nd_array *x, nd_array *y);

/* Applies a plane rotation: (x, y) = (c x + s y, c y - s x). `c` and `s` are real, and are passed
 * as alpha is. An element that x and y share gets the value meant for y. */
ND_API nd_status nd_blas_rot(nd_array *x, nd_array *y, const nd_array *c, const nd_array *s);

/* Level 2: a matrix and vectors. */

/* Multiplies a matrix by a vector: y = alpha op(A) x + beta y. */
ND_API nd_status nd_blas_gemv(nd_blas_op op, const nd_array *alpha, const nd_array *a,
                              const nd_array *x, const nd_array *beta, nd_array *y);

/* Adds an outer product to a matrix: A += alpha x y^T. */
ND_API nd_status nd_blas_ger(const nd_array *alpha, const nd_array *x, const nd_array *y,
                             nd_array *a);

/* Adds an outer product to a matrix, with y conjugated: A += alpha x y^H. */
ND_API nd_status nd_blas_gerc(const nd_array *alpha, const nd_array *x, const nd_array *y,
                              nd_array *a);

/* Computes y = alpha A x + beta y for a symmetric A, of which it reads one triangle. */
ND_API nd_status nd_blas_symv(nd_blas_triangle triangle, const nd_array *alpha, const nd_array *a,
                              const nd_array *x, const nd_array *beta, nd_array *y);

/* Computes y = alpha A x + beta y for a Hermitian A, of which it reads one triangle. */
ND_API nd_status nd_blas_hemv(nd_blas_triangle triangle, const nd_array *alpha, const nd_array *a,
                              const nd_array *x, const nd_array *beta, nd_array *y);

/* Multiplies a triangular matrix by a vector: x = op(A) x. */
ND_API nd_status nd_blas_trmv(nd_blas_triangle triangle, nd_blas_op op, nd_blas_diagonal diagonal,
                              const nd_array *a, nd_array *x);

/* Solves a triangular system: x = op(A)^-1 x. A zero on the diagonal is not reported: the solution
 * then holds infinities or NaN. */
ND_API nd_status nd_blas_trsv(nd_blas_triangle triangle, nd_blas_op op, nd_blas_diagonal diagonal,
                              const nd_array *a, nd_array *x);

/* Level 3: matrices. */

/* Multiplies two matrices: C = alpha op(A) op(B) + beta C. It also takes f16 and bf16, which
 * accumulate in f32. */
ND_API nd_status nd_blas_gemm(nd_blas_op op_a, nd_blas_op op_b, const nd_array *alpha,
                              const nd_array *a, const nd_array *b, const nd_array *beta,
                              nd_array *c);

/* Computes C = alpha A B + beta C for a symmetric A, of which it reads one triangle. With
 * ND_BLAS_RIGHT the product is B A. */
ND_API nd_status nd_blas_symm(nd_blas_side side, nd_blas_triangle triangle, const nd_array *alpha,
                              const nd_array *a, const nd_array *b, const nd_array *beta,
                              nd_array *c);

/* Computes C = alpha A B + beta C for a Hermitian A, of which it reads one triangle. With
 * ND_BLAS_RIGHT the product is B A. */
ND_API nd_status nd_blas_hemm(nd_blas_side side, nd_blas_triangle triangle, const nd_array *alpha,
                              const nd_array *a, const nd_array *b, const nd_array *beta,
                              nd_array *c);

/* Computes one triangle of C = alpha op(A) op(A)^T + beta C. As in BLAS, it refuses ND_BLAS_ADJOINT
 * for a complex dtype. */
ND_API nd_status nd_blas_syrk(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                              const nd_array *a, const nd_array *beta, nd_array *c);

/* Computes one triangle of C = alpha op(A) op(A)^H + beta C, where alpha and beta are real. As in
 * BLAS, it refuses ND_BLAS_TRANSPOSE for a complex dtype. */
ND_API nd_status nd_blas_herk(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                              const nd_array *a, const nd_array *beta, nd_array *c);

/* Computes one triangle of C = P + P^T + beta C, where P = alpha op(A) op(B)^T. As in BLAS, it
 * refuses ND_BLAS_ADJOINT for a complex dtype. */
ND_API nd_status nd_blas_syr2k(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                               const nd_array *a, const nd_array *b, const nd_array *beta,
                               nd_array *c);

/* Computes one triangle of C = P + P^H + beta C, where P = alpha op(A) op(B)^H and beta is real. As
 * in BLAS, it refuses ND_BLAS_TRANSPOSE for a complex dtype. */
ND_API nd_status nd_blas_her2k(nd_blas_triangle triangle, nd_blas_op op, const nd_array *alpha,
                               const nd_array *a, const nd_array *b, const nd_array *beta,
                               nd_array *c);

/* Multiplies by a triangular matrix: B = alpha op(A) B, or with ND_BLAS_RIGHT, B = alpha B
 * op(A). */
ND_API nd_status nd_blas_trmm(nd_blas_side side, nd_blas_triangle triangle, nd_blas_op op,
                              nd_blas_diagonal diagonal, const nd_array *alpha, const nd_array *a,
                              nd_array *b);

/* Solves a triangular system for many right-hand sides: B = alpha op(A)^-1 B, or with
 * ND_BLAS_RIGHT, B = alpha B op(A)^-1. As in nd_blas_trsv, a zero on the diagonal is not
 * reported. */
ND_API nd_status nd_blas_trsm(nd_blas_side side, nd_blas_triangle triangle, nd_blas_op op,
                              nd_blas_diagonal diagonal, const nd_array *alpha, const nd_array *a,
                              nd_array *b);

#endif
