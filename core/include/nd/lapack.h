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

/* Each routine names the flags that it takes, and refuses the others. */
typedef enum nd_lapack_flag {
    ND_LAPACK_TRANSPOSE = 1 << 0,
    ND_LAPACK_ADJOINT = 1 << 1, /* the conjugate transpose; of a real matrix, the transpose */
    ND_LAPACK_UPPER = 1 << 2,   /* the upper triangle stands for the matrix, and not the lower */
    ND_LAPACK_RIGHT = 1 << 3,   /* multiply from the right, and not from the left */
    ND_LAPACK_VALUES_ONLY = 1 << 4
} nd_lapack_flag;

/* Replaces a (m, n) by L, without its unit diagonal, and U, where a = P L U. Row i was exchanged
 * with row pivots[i], of k. `info` is the first i, from 1, for which U(i, i) is exactly 0. If a
 * holds a NaN, the factors are all NaN and `info` is 0. */
ND_API nd_status nd_lapack_getrf(nd_array *a, nd_array *pivots, nd_array *info);

/* Replaces b, (n, r) or a vector of one axis, by the solution of a x = b, given what getrf made of
 * a (n, n). A pivot outside 1 to n exchanges nothing. Flags: TRANSPOSE or ADJOINT, of a. */
ND_API nd_status nd_lapack_getrs(const nd_array *lu, const nd_array *pivots, nd_array *b,
                                 uint32_t flags);

/* Replaces what getrf made of a (n, n) by the inverse of a. `info` is as for getrf, and where it is
 * not 0 the matrix is left unspecified. */
ND_API nd_status nd_lapack_getri(nd_array *lu, const nd_array *pivots, nd_array *info);

/* Replaces a triangle of a (n, n) by L, where a = L L^H, or by U, where a = U^H U. The other one is
 * ignored and kept. `info` is the order of the first leading minor that is not positive definite.
 * Flags: UPPER. */
ND_API nd_status nd_lapack_potrf(nd_array *a, nd_array *info, uint32_t flags);

/* As getrs, given what potrf made of a. Flags: UPPER. */
ND_API nd_status nd_lapack_potrs(const nd_array *factor, nd_array *b, uint32_t flags);

/* Replaces a (m, n) by R and, below the diagonal, the reflectors whose product is Q, where a = Q R.
 * Reflector i is I - tau[i] v v^H, of k, where v[i] is an implied 1. */
ND_API nd_status nd_lapack_geqrf(nd_array *a, nd_array *tau);

/* Replaces a (m, n) by the first n columns of Q. On entry its first r columns hold the reflectors,
 * where r is the length of `tau` and r <= n <= m. For a complex dtype this is ungqr. */
ND_API nd_status nd_lapack_orgqr(nd_array *a, const nd_array *tau);

/* Replaces c, a matrix or a vector of one axis, by Q c. The reflectors are the first r columns of a
 * (m, n), where r is the length of `tau` and r <= k. For a complex dtype this is unmqr. Flags:
 * ADJOINT for Q^H, and RIGHT for c Q. */
ND_API nd_status nd_lapack_ormqr(const nd_array *a, const nd_array *tau, nd_array *c,
                                 uint32_t flags);

/* a = u diag(s) vh, for a (m, n), which is destroyed. The k values descend. The shapes choose thin
 * or full factors: u is (m, k) or (m, m), and vh is (k, n) or (n, n). `info` is positive if the
 * iteration did not converge, or if a is not finite, in which case the results are all NaN. */
ND_API nd_status nd_lapack_gesvd(nd_array *a, nd_array *s, nd_array *u, nd_array *vh,
                                 nd_array *info);
ND_API nd_status nd_lapack_gesvd_u(nd_array *a, nd_array *s, nd_array *u, nd_array *info);
ND_API nd_status nd_lapack_gesvd_vh(nd_array *a, nd_array *s, nd_array *vh, nd_array *info);
ND_API nd_status nd_lapack_gesvd_values(nd_array *a, nd_array *s, nd_array *info);

/* Gives w the n ascending eigenvalues of the Hermitian matrix that a triangle of a (n, n) stands
 * for, and replaces the columns of a by the eigenvectors. For a complex dtype this is heevd. `info`
 * is as for gesvd. Flags: UPPER, and VALUES_ONLY, which destroys that triangle and keeps the other.
 */
ND_API nd_status nd_lapack_syevd(nd_array *a, nd_array *w, nd_array *info, uint32_t flags);

#endif
