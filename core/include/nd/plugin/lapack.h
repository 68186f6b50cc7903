/* The routines of the lapack role, and their operands in nd_call.operands.
 *
 * The matrices of a call share one dtype: f32, f64, c64 or c128. Pivots are i64 and count from 1.
 * `info` is an i32 for each matrix, in the device's memory, with LAPACK's meaning. A bad matrix is
 * reported only there: run still succeeds, and the rest of the batch is still right.
 * Flags are nd_lapack_flag, and nd/lapack.h says what each step computes. */
#ifndef ND_PLUGIN_LAPACK_H
#define ND_PLUGIN_LAPACK_H

#include <nd/lapack.h>
#include <nd/plugin/routine.h>

/* Where the numbers of this role's routines start. */
enum {
    ND_LAPACK_FIRST_STEP = 256, /* LAPACK's own steps, which work in place */
    ND_LAPACK_FIRST_WHOLE = 512 /* whole operations, which leave their inputs alone */
};

/* The values of nd_call.routine for this role. nd/plugin/solvers.h has more. */
typedef enum nd_lapack_routine {
    ND_LAPACK_GETRF = 256, /* LU factors */
    ND_LAPACK_GETRS = 257, /* a solution from LU factors */
    ND_LAPACK_GETRI = 258, /* the inverse from LU factors */
    ND_LAPACK_POTRF = 259, /* the Cholesky factor */
    ND_LAPACK_POTRS = 260, /* a solution from the Cholesky factor */
    ND_LAPACK_GEQRF = 261, /* QR factors, with Q as reflectors */
    ND_LAPACK_ORGQR = 262, /* Q from its reflectors */
    ND_LAPACK_ORMQR = 263, /* a product with Q */
    ND_LAPACK_GESVD = 264, /* the singular value decomposition */
    ND_LAPACK_SYEVD = 265, /* eigenvalues and vectors of a Hermitian matrix */
    ND_LAPACK_GEEV = 266,  /* eigenvalues and vectors of a general matrix */

    /* The whole solution of A X = B. Whole operations leave their inputs alone. They are offered
     * first, in the caller's layout, and the core breaks one into steps when every provider has
     * declined it. */
    ND_LAPACK_SOLVE = 512
} nd_lapack_routine;

/* The operands of ND_LAPACK_GETRF, which factors A = P L U by partial pivoting. */
enum {
    ND_GETRF_A = 0,      /* m x n, replaced by L, without its unit diagonal, and U */
    ND_GETRF_PIVOTS = 1, /* min(m, n) x 1, written: row i was exchanged with row pivots[i] */
    ND_GETRF_INFO = 2    /* written: 0, or the first i for which U(i, i) is exactly 0 */
};

/* The operands of ND_LAPACK_GETRS, which solves A X = B, given what GETRF made of A. A batch stride
 * of 0 shares one factorisation. Flags: TRANSPOSE or ADJOINT. */
enum {
    ND_GETRS_LU = 0,     /* n x n, read */
    ND_GETRS_PIVOTS = 1, /* n x 1, read; one outside 1 to n exchanges nothing */
    ND_GETRS_B = 2       /* n x r, replaced by X */
};

/* The operands of ND_LAPACK_GETRI, which inverts A. */
enum {
    ND_GETRI_A = 0,      /* n x n, what GETRF made of A, replaced by the inverse */
    ND_GETRI_PIVOTS = 1, /* read, as by GETRS */
    ND_GETRI_INFO = 2    /* written, as by GETRF */
};

/* The operands of ND_LAPACK_POTRF, which computes the Cholesky factor. Flags: UPPER. */
enum {
    ND_POTRF_A = 0,   /* n x n; one triangle is replaced by the factor, and the other is kept */
    ND_POTRF_INFO = 1 /* written: 0, or the order of the first minor that is not positive */
};

/* The operands of ND_LAPACK_POTRS, which solves A X = B, given that factor of A. Flags: UPPER. */
enum {
    ND_POTRS_FACTOR = 0, /* n x n; one triangle is read */
    ND_POTRS_B = 1       /* n x r, replaced by X */
};

/* The operands of ND_LAPACK_GEQRF, which factors A = Q R. */
enum {
    ND_GEQRF_A = 0,  /* m x n, replaced by R and the reflectors */
    ND_GEQRF_TAU = 1 /* min(m, n) x 1, written */
};

/* The operands of ND_LAPACK_ORGQR, which forms Q. */
enum {
    ND_ORGQR_A = 0,  /* m x n, with r reflectors and r <= n <= m; replaced by n columns of Q */
    ND_ORGQR_TAU = 1 /* r x 1, read */
};

/* The operands of ND_LAPACK_ORMQR, which multiplies C by Q. Flags: ADJOINT and RIGHT. */
enum {
    ND_ORMQR_A = 0,   /* m x n, read; the first r <= min(m, n) columns are reflectors */
    ND_ORMQR_TAU = 1, /* r x 1, read */
    ND_ORMQR_C = 2    /* m x p, or with RIGHT p x m; replaced by the product */
};

/* The operands of ND_LAPACK_GESVD, which factors A = U diag(S) VH. The call may do without U, VH or
 * both. Here k is min(m, n). */
enum {
    ND_GESVD_A = 0,   /* m x n, destroyed */
    ND_GESVD_S = 1,   /* k x 1, real, written */
    ND_GESVD_U = 2,   /* m x k or m x m, written */
    ND_GESVD_VH = 3,  /* k x n or n x n, written */
    ND_GESVD_INFO = 4 /* written: positive if A did not converge, or is not finite and gave NaN */
};

/* The operands of ND_LAPACK_SYEVD, which finds the eigenvalues W of a Hermitian matrix, and its
 * eigenvectors. Flags: UPPER and VALUES_ONLY. */
enum {
    ND_SYEVD_A = 0,   /* n x n, replaced by the vectors; without them the other triangle is kept */
    ND_SYEVD_W = 1,   /* n x 1, real, written */
    ND_SYEVD_INFO = 2 /* written, as by GESVD */
};

/* The operands of ND_LAPACK_GEEV, which finds the eigenvalues of a general matrix, and its right
 * eigenvectors, of length 1. The core gives it finite matrices whose largest elements have squares
 * within the dtype's range. In a real matrix, a conjugate pair of values is adjacent, and the first
 * has the positive imaginary part. Their two columns of V are then the real and imaginary parts of
 * the first one's vector. */
enum {
    ND_GEEV_A = 0,   /* n x n, destroyed */
    ND_GEEV_W = 1,   /* n x 1, complex, written */
    ND_GEEV_V = 2,   /* n x n, of A's dtype, written; the call may do without it */
    ND_GEEV_INFO = 3 /* written: positive if A did not converge */
};

/* The operands of ND_LAPACK_SOLVE, which solves A X = B as accurately as GETRF and GETRS do. */
enum {
    ND_SOLVE_A = 0,   /* n x n, read */
    ND_SOLVE_B = 1,   /* n x r, read */
    ND_SOLVE_X = 2,   /* n x r, written */
    ND_SOLVE_INFO = 3 /* written, as by GETRF */
};

#endif
