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

enum { ND_LAPACK_FIRST_STEP = 256, ND_LAPACK_FIRST_WHOLE = 512 };

typedef enum nd_lapack_routine {
    /* LAPACK's own steps, which work in place. */
    ND_LAPACK_GETRF = 256,
    ND_LAPACK_GETRS = 257,
    ND_LAPACK_GETRI = 258,
    ND_LAPACK_POTRF = 259,
    ND_LAPACK_POTRS = 260,
    ND_LAPACK_GEQRF = 261,
    ND_LAPACK_ORGQR = 262,
    ND_LAPACK_ORMQR = 263,
    ND_LAPACK_GESVD = 264,
    ND_LAPACK_SYEVD = 265,
    ND_LAPACK_GEEV = 266,

    /* Whole operations leave their inputs alone. They are offered first, in the caller's
     * layout, and the core breaks one into steps when every provider has declined it. */
    ND_LAPACK_SOLVE = 512
} nd_lapack_routine;

/* A = P L U, by partial pivoting. */
enum {
    ND_GETRF_A = 0,      /* m x n, replaced by L, without its unit diagonal, and U */
    ND_GETRF_PIVOTS = 1, /* min(m, n) x 1, written: row i was exchanged with row pivots[i] */
    ND_GETRF_INFO = 2    /* written: 0, or the first i for which U(i, i) is exactly 0 */
};

/* Solves A X = B, given what GETRF made of A. A batch stride of 0 shares one factorisation.
 * Flags: TRANSPOSE or ADJOINT. */
enum {
    ND_GETRS_LU = 0,     /* n x n, read */
    ND_GETRS_PIVOTS = 1, /* n x 1, read; one outside 1 to n exchanges nothing */
    ND_GETRS_B = 2       /* n x r, replaced by X */
};

enum {
    ND_GETRI_A = 0,      /* n x n, what GETRF made of A, replaced by the inverse */
    ND_GETRI_PIVOTS = 1, /* read, as by GETRS */
    ND_GETRI_INFO = 2    /* written, as by GETRF */
};

/* Flags: UPPER. */
enum {
    ND_POTRF_A = 0,   /* n x n; one triangle is replaced by the factor, and the other is kept */
    ND_POTRF_INFO = 1 /* written: 0, or the order of the first minor that is not positive */
};

/* Flags: UPPER. */
enum {
    ND_POTRS_FACTOR = 0, /* n x n; one triangle is read */
    ND_POTRS_B = 1       /* n x r, replaced by X */
};

enum {
    ND_GEQRF_A = 0,  /* m x n, replaced by R and the reflectors */
    ND_GEQRF_TAU = 1 /* min(m, n) x 1, written */
};

enum {
    ND_ORGQR_A = 0,  /* m x n, with r reflectors and r <= n <= m; replaced by n columns of Q */
    ND_ORGQR_TAU = 1 /* r x 1, read */
};

/* Flags: ADJOINT and RIGHT. */
enum {
    ND_ORMQR_A = 0,   /* m x n, read; the first r <= min(m, n) columns are reflectors */
    ND_ORMQR_TAU = 1, /* r x 1, read */
    ND_ORMQR_C = 2    /* m x p, or with RIGHT p x m; replaced by the product */
};

/* The call may do without U, VH or both. With k = min(m, n): */
enum {
    ND_GESVD_A = 0,   /* m x n, destroyed */
    ND_GESVD_S = 1,   /* k x 1, real, written */
    ND_GESVD_U = 2,   /* m x k or m x m, written */
    ND_GESVD_VH = 3,  /* k x n or n x n, written */
    ND_GESVD_INFO = 4 /* written: positive if A did not converge, or is not finite and gave NaN */
};

/* Flags: UPPER and VALUES_ONLY. */
enum {
    ND_SYEVD_A = 0,   /* n x n, replaced by the vectors; without them the other triangle is kept */
    ND_SYEVD_W = 1,   /* n x 1, real, written */
    ND_SYEVD_INFO = 2 /* written, as by GESVD */
};

/* The eigenvalues of a general matrix, and its right eigenvectors, of length 1. The core gives it
 * finite matrices whose largest elements have squares within the dtype's range. In a real matrix, a
 * conjugate pair of values is adjacent, and the first has the positive imaginary part. Their two
 * columns of V are then the real and imaginary parts of the first one's vector. */
enum {
    ND_GEEV_A = 0,   /* n x n, destroyed */
    ND_GEEV_W = 1,   /* n x 1, complex, written */
    ND_GEEV_V = 2,   /* n x n, of A's dtype, written; the call may do without it */
    ND_GEEV_INFO = 3 /* written: positive if A did not converge */
};

/* Solves A X = B, as accurately as GETRF and GETRS do. */
enum {
    ND_SOLVE_A = 0,   /* n x n, read */
    ND_SOLVE_B = 1,   /* n x r, read */
    ND_SOLVE_X = 2,   /* n x r, written */
    ND_SOLVE_INFO = 3 /* written, as by GETRF */
};

#endif
