/* LAPACK's routines, in place, on arrays of any layout. Column-major matrices are never slower.
 *
 * Leading axes are a batch. The arrays that a call writes all have the same batch axes and share no
 * element with each other; those that it only reads broadcast to that batch. Matrices and `tau`
 * have one dtype: f32, f64, c64 or c128. Eigenvalues and singular values have its real type. Pivots
 * are i64 and count from 1. No argument may be NULL. Below, k is min(m, n).
 *
 * `info` is an i32 array of the batch's shape, so of rank 0 for one matrix. It gets 0 for each good
 * matrix and stays on the device until it is read. A bad matrix shows only there: the call
 * succeeds, the rest of the batch is right, and no late failure (see nd_check) is set.
 *
 * The calls are thread-safe and borrow their arguments. They do not wait for the device, except
 * gesvd and syevd, which may. */
#ifndef ND_LAPACK_H
#define ND_LAPACK_H

#include <nd/array.h>

/* Options of the routines, which may be joined with |. Each routine names the flags that it takes,
 * and refuses the others. */
typedef enum nd_lapack_flag {
    ND_LAPACK_TRANSPOSE = 1 << 0,  /* use the transpose of the matrix */
    ND_LAPACK_ADJOINT = 1 << 1,    /* the conjugate transpose; of a real matrix, the transpose */
    ND_LAPACK_UPPER = 1 << 2,      /* the upper triangle stands for the matrix, and not the lower */
    ND_LAPACK_RIGHT = 1 << 3,      /* multiply from the right, and not from the left */
    ND_LAPACK_VALUES_ONLY = 1 << 4 /* compute no eigenvectors */
} nd_lapack_flag;

/* Computes the LU factorisation a = P L U of an m x n matrix, with partial pivoting. It replaces
 * `a` by L, without its unit diagonal, and U. `pivots` gets k indices: row i was exchanged with row
 * pivots[i]. `info` is the first i, from 1, for which U(i, i) is exactly 0. If `a` holds a NaN, the
 * factors are all NaN and `info` is 0. */
ND_API nd_status nd_lapack_getrf(nd_array *a, nd_array *pivots, nd_array *info);

/* Solves a x = b, given what nd_lapack_getrf made of the n x n matrix a. It replaces `b`, which is
 * n x r or a vector of one axis, by the solution. A pivot outside 1 to n exchanges nothing. With
 * ND_LAPACK_TRANSPOSE or ND_LAPACK_ADJOINT it solves with that form of a. */
ND_API nd_status nd_lapack_getrs(const nd_array *lu, const nd_array *pivots, nd_array *b,
                                 uint32_t flags);

/* Inverts an n x n matrix. It replaces `lu`, which nd_lapack_getrf made of that matrix, by the
 * inverse. `info` is as for nd_lapack_getrf, and where it is not 0 the matrix is left
 * unspecified. */
ND_API nd_status nd_lapack_getri(nd_array *lu, const nd_array *pivots, nd_array *info);

/* Computes the Cholesky factor of an n x n positive definite matrix. It replaces the lower triangle
 * of `a` by L, where a = L L^H, or with ND_LAPACK_UPPER the upper one by U, where a = U^H U. The
 * other triangle is ignored and kept. `info` is the order of the first leading minor that is not
 * positive definite. */
ND_API nd_status nd_lapack_potrf(nd_array *a, nd_array *info, uint32_t flags);

/* Solves a x = b, given the factor that nd_lapack_potrf made of a. It replaces `b`, which is n x r
 * or a vector of one axis, by the solution. Give ND_LAPACK_UPPER for an upper factor. */
ND_API nd_status nd_lapack_potrs(const nd_array *factor, nd_array *b, uint32_t flags);

/* Computes the QR factorisation a = Q R of an m x n matrix. It replaces `a` by R and, below the
 * diagonal, the k reflectors whose product is Q. Reflector i is I - tau[i] v v^H, where v[i] is an
 * implied 1. */
ND_API nd_status nd_lapack_geqrf(nd_array *a, nd_array *tau);

/* Forms Q from what nd_lapack_geqrf made. It replaces the m x n matrix `a` by the first n columns
 * of Q. On entry the first r columns of `a` hold the reflectors, where r is the length of `tau` and
 * r <= n <= m. For a complex dtype this is ungqr. */
ND_API nd_status nd_lapack_orgqr(nd_array *a, const nd_array *tau);

/* Multiplies by the Q of nd_lapack_geqrf without forming it. It replaces `c`, a matrix or a vector
 * of one axis, by Q c. The reflectors are the first r columns of the m x n matrix `a`, where r is
 * the length of `tau` and r <= k. ND_LAPACK_ADJOINT takes Q^H, and ND_LAPACK_RIGHT gives c Q. For a
 * complex dtype this is unmqr. */
ND_API nd_status nd_lapack_ormqr(const nd_array *a, const nd_array *tau, nd_array *c,
                                 uint32_t flags);

/* Computes the singular value decomposition a = u diag(s) vh of an m x n matrix, and destroys `a`.
 * The k values in `s` descend. The shapes that you give choose thin or full factors: `u` is m x k
 * or m x m, and `vh` is k x n or n x n. `info` is positive if the iteration did not converge, or if
 * `a` is not finite, in which case the results are all NaN. */
ND_API nd_status nd_lapack_gesvd(nd_array *a, nd_array *s, nd_array *u, nd_array *vh,
                                 nd_array *info);

/* Does what nd_lapack_gesvd does, without the right singular vectors. */
ND_API nd_status nd_lapack_gesvd_u(nd_array *a, nd_array *s, nd_array *u, nd_array *info);

/* Does what nd_lapack_gesvd does, without the left singular vectors. */
ND_API nd_status nd_lapack_gesvd_vh(nd_array *a, nd_array *s, nd_array *vh, nd_array *info);

/* Does what nd_lapack_gesvd does, for the singular values alone. */
ND_API nd_status nd_lapack_gesvd_values(nd_array *a, nd_array *s, nd_array *info);

/* Computes the eigenvalues and eigenvectors of the n x n Hermitian matrix that the lower triangle
 * of `a` stands for, or with ND_LAPACK_UPPER the upper one. `w` gets the n eigenvalues in ascending
 * order, and the columns of `a` are replaced by the eigenvectors. With ND_LAPACK_VALUES_ONLY the
 * call destroys that triangle and keeps the other. `info` is as for nd_lapack_gesvd. For a complex
 * dtype this is heevd. */
ND_API nd_status nd_lapack_syevd(nd_array *a, nd_array *w, nd_array *info, uint32_t flags);

#endif
