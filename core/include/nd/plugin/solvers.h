/* The whole operations of the lapack role, beside ND_LAPACK_SOLVE of nd/plugin/lapack.h. Providers
 * are offered one first, and the core breaks it into LAPACK's steps when all have declined.
 *
 * - Inputs come in the caller's layout and are only read. Outputs are fresh and dense, and their
 *   matrices are column-major unless the strides say otherwise.
 * - A provider that takes a call writes every element of every output, zeros and `info` included.
 *   The core waits for nothing, and adds only what `wants_nan` and `wants_signs` still ask for.
 * - An output marked optional has the dtype ND_DTYPE_NONE when it is not wanted.
 * - Run may hand the call back with ND_DECLINED, whatever it has written by then. If its plan
 *   `blocks`, each matrix of a batch is then offered again by itself.
 * - A provider is passed over when its workspace does not fit, or an open recording cannot take it.
 * - `info` is an i32 for each matrix; anything but 0 becomes a late failure. The outputs of such a
 *   matrix are unspecified, unless the routine says otherwise, and the others must still be right.
 * - A NaN or an infinity in A never hangs. In EIGH, SVD and LSTSQ it must give an `info`; elsewhere
 *   a NaN or an infinity in the outputs will do.
 * - Finite entries of any size must not overflow or underflow where the results are representable.
 * - Matrices share one dtype of f32, f64, c64 and c128; "real" is that of its parts.
 * - The signs that `wants_signs` asks for: in QR, no element of R's diagonal is negative. In EIGH
 *   for each eigenvector v, and in SVD for each row v of VH, the sum of v[i] / (i + pi), with i
 *   from 0, is real and not negative; a column of U turns with its row of VH.
 * - k is min(m, n). Only SUBSTITUTE has flags. */
#ifndef ND_PLUGIN_SOLVERS_H
#define ND_PLUGIN_SOLVERS_H

#include <nd/plugin/lapack.h>

/* The values of nd_call.routine for the whole operations. */
typedef enum nd_solver_routine {
    ND_LAPACK_INV = 513,       /* the inverse */
    ND_LAPACK_DET = 514,       /* the determinant, or its sign and logarithm */
    ND_LAPACK_LU = 515,        /* LU factors */
    ND_LAPACK_CHOLESKY = 516,  /* the Cholesky factor */
    ND_LAPACK_QR = 517,        /* QR factors */
    ND_LAPACK_EIGH = 518,      /* eigenvalues and vectors of a Hermitian matrix */
    ND_LAPACK_SVD = 519,       /* the singular value decomposition */
    ND_LAPACK_LSTSQ = 520,     /* a least-squares solution */
    ND_LAPACK_EIG = 521,       /* eigenvalues and vectors of a general matrix */
    ND_LAPACK_EXPM = 522,      /* the matrix exponential */
    ND_LAPACK_SUBSTITUTE = 523 /* a solution from factors */
} nd_solver_routine;

/* The operands of ND_LAPACK_INV, where X is the inverse of A. */
enum {
    ND_INV_A = 0,   /* n x n: the matrix */
    ND_INV_X = 1,   /* n x n: its inverse */
    ND_INV_INFO = 2 /* as by GETRF */
};

/* The operands of ND_LAPACK_SUBSTITUTE, which solves A X = B, given the factors of A. With pivots
 * they are what GETRF made. Without, only one triangle is read, which is A itself or its Cholesky
 * factor. */
enum {
    ND_SUBSTITUTE_FACTORS = 0, /* n x n: the factors of A */
    ND_SUBSTITUTE_B = 1,       /* n x r: the right-hand sides */
    ND_SUBSTITUTE_X = 2,       /* n x r: the solutions */
    ND_SUBSTITUTE_PIVOTS = 3,  /* n x 1, i64, optional, as for GETRS */
    ND_SUBSTITUTE_INFO = 4     /* the place from 1 of a 0 on the diagonal; absent if that is unit */
};

/* The flags of ND_LAPACK_SUBSTITUTE. */
enum {
    ND_SUBSTITUTE_CHOLESKY = 1 << 0,     /* the triangle is A's Cholesky factor, and not A itself */
    ND_SUBSTITUTE_UPPER = 1 << 1,        /* the upper triangle is read, and not the lower */
    ND_SUBSTITUTE_UNIT_DIAGONAL = 1 << 2 /* the diagonal is taken as ones */
};

/* The operands of ND_LAPACK_EXPM. X is the exponential of A, or all NaN if A is not finite. */
enum {
    ND_EXPM_A = 0, /* n x n: the matrix */
    ND_EXPM_X = 1  /* n x n, row-major: its exponential */
};

/* The operands of ND_LAPACK_DET. Either VALUE is wanted, or SIGN and LOG are. A singular matrix is
 * no failure: it gives 0, 0 and minus infinity. */
enum {
    ND_DET_A = 0,     /* n x n: the matrix */
    ND_DET_VALUE = 1, /* 1 x 1, optional: the determinant */
    ND_DET_SIGN = 2,  /* 1 x 1, optional: the determinant over its absolute value */
    ND_DET_LOG = 3    /* 1 x 1, real, optional: the natural logarithm of its absolute value */
};

/* The operands of ND_LAPACK_LU, which is GETRF out of place. The factors and pivots of a singular
 * matrix must be right too. */
enum {
    ND_LU_A = 0,       /* m x n: the matrix */
    ND_LU_FACTORS = 1, /* m x n: L, without its unit diagonal, and U */
    ND_LU_PIVOTS = 2,  /* k x 1, i64, from 1 */
    ND_LU_INFO = 3     /* as by GETRF */
};

/* The operands of ND_LAPACK_CHOLESKY, which factors A = L L^H. The upper factor is asked for by
 * exchanging the strides of A. */
enum {
    ND_CHOLESKY_A = 0,   /* n x n: only the lower triangle counts, and the diagonal's real parts */
    ND_CHOLESKY_L = 1,   /* n x n, with a positive diagonal and zeros above it */
    ND_CHOLESKY_INFO = 2 /* the order of the first leading minor that is not positive */
};

/* The operands of ND_LAPACK_QR, which factors A = Q R, where p is k, or m for the complete form.
 * R's diagonal is real, of either sign. Q has orthonormal columns whatever the rank of A. Nothing
 * can fail, so there is no `info`. */
enum {
    ND_QR_A = 0, /* m x n: the matrix */
    ND_QR_Q = 1, /* m x p, optional */
    ND_QR_R = 2  /* p x n, with zeros below the diagonal */
};

/* The operands of ND_LAPACK_EIGH, which factors A = V diag(W) V^H, for a Hermitian A. */
enum {
    ND_EIGH_A = 0,       /* n x n, which counts as in CHOLESKY */
    ND_EIGH_VALUES = 1,  /* n x 1, real, ascending */
    ND_EIGH_VECTORS = 2, /* n x n, optional: column i belongs to value i */
    ND_EIGH_INFO = 3     /* not 0 if A is not finite, or the iteration did not converge */
};

/* The operands of ND_LAPACK_EIG, which solves A V = V diag(W), for any A. The values come in any
 * order. Those of a real matrix are exactly real or in exact conjugate pairs, as are their vectors;
 * a pair is adjacent, with the positive imaginary part first. The vectors have length 1, and always
 * the phases that EIGH's are asked for. */
enum {
    ND_EIG_A = 0,       /* n x n: the matrix */
    ND_EIG_VALUES = 1,  /* n x 1, complex */
    ND_EIG_VECTORS = 2, /* n x n, complex, optional: column i belongs to value i */
    ND_EIG_INFO = 3     /* not 0 if A is not finite, or the iteration did not converge */
};

/* The operands of ND_LAPACK_SVD, which factors A = U diag(S) VH. Always m >= n, since a wide matrix
 * arrives transposed. U and VH are wanted both or neither, and are orthonormal whatever the rank of
 * A. */
enum {
    ND_SVD_A = 0,   /* m x n: the matrix */
    ND_SVD_U = 1,   /* m x n, or m x m for the full form; optional */
    ND_SVD_S = 2,   /* n x 1, real, descending and not negative */
    ND_SVD_VH = 3,  /* n x n, optional */
    ND_SVD_INFO = 4 /* not 0 if A is not finite, or the iteration did not converge */
};

/* The operands of ND_LAPACK_LSTSQ. X is the shortest of the matrices that minimise |B - A X|, with
 * the singular values of A that are at most rcond times the largest taken as 0. rcond is
 * `alpha[0]`, and is not negative. RESIDUALS, RANK and S are wanted all or none; with none, any
 * method will do that tells full rank from less. */
enum {
    ND_LSTSQ_A = 0,         /* m x n, tall or wide */
    ND_LSTSQ_B = 1,         /* m x r: the right-hand sides */
    ND_LSTSQ_X = 2,         /* n x r: the solutions */
    ND_LSTSQ_RESIDUALS = 3, /* r x 1, real, optional: each column's |b - A x|^2, at any rank */
    ND_LSTSQ_RANK = 4,      /* 1 x 1, i64, optional: how many singular values were kept */
    ND_LSTSQ_S = 5,         /* k x 1, real, optional: all of them, descending */
    ND_LSTSQ_INFO = 6       /* not 0 if A is not finite, or the iteration did not converge */
};

#endif
