/* The solvers of nd/linalg.h, writing into arrays that the caller gives and reporting in `info` as
 * LAPACK does. This suits a library that allocates its own results and raises its own errors. */
#ifndef ND_SOLVER_INTO_H
#define ND_SOLVER_INTO_H

#include <nd/array.h>

/* Each kind lists its inputs and then its outputs. A is m x n, k is min(m, n), and b has r columns.
 * The outputs have the shapes and dtypes of the function's results in nd/linalg.h. */
typedef enum nd_solver_kind {
    ND_SOLVER_LU_FACTOR = 0,        /* a; lu, pivots, info */
    ND_SOLVER_LU_SOLVE = 1,         /* lu, b, pivots; x, info */
    ND_SOLVER_SOLVE_TRIANGULAR = 2, /* a, b; x, info. Flags: UPPER and UNIT_DIAGONAL. */
    ND_SOLVER_INV = 3,              /* a; x, info */
    ND_SOLVER_CHOLESKY = 4,         /* a; factor, info. Flags: UPPER. */
    ND_SOLVER_CHOLESKY_SOLVE = 5,   /* factor, b; x, info. Flags: UPPER. */
    ND_SOLVER_QR = 6,               /* a; q, r. R's diagonal is real, and of either sign. */
    ND_SOLVER_QR_R = 7,             /* a; r */
    ND_SOLVER_EIGH = 8,             /* a; values, vectors, info. Flags: UPPER. */
    ND_SOLVER_EIGVALSH = 9,         /* a; values, info. Flags: UPPER. */
    ND_SOLVER_EIG = 10,             /* a; values, vectors, info */
    ND_SOLVER_EIGVALS = 11,         /* a; values, info */
    ND_SOLVER_SVD = 12,             /* a; u, s, vh, info */
    ND_SOLVER_SVDVALS = 13,         /* a; s, info */
    ND_SOLVER_LSTSQ = 14,           /* a, b; x, info */
    ND_SOLVER_LSTSQ_EX = 15,        /* a, b; x, residuals, rank, singular values, info */
    ND_SOLVER_EXPM = 16,            /* a; x */
    ND_SOLVER_SOLVE = 17            /* a, b; x, info */
} nd_solver_kind;

typedef enum nd_solver_flag {
    ND_SOLVER_UPPER = 1 << 0,        /* the upper triangle counts, and not the lower */
    ND_SOLVER_UNIT_DIAGONAL = 1 << 1 /* nothing can fail then, and the call takes no `info` */
} nd_solver_flag;

/* Nothing is promoted, and `b` is always a matrix. The outputs share no element and have one batch,
 * to which the inputs broadcast. Each output is dense with its batch in C order, and its matrices
 * may be in either order. Their shapes choose between thin and full factors. Only least squares
 * uses `rcond`, which must not be negative.
 *
 * `info` is an i32 for each matrix, as in nd/lapack.h, and no late failure is set. Where it is not
 * 0 the matrix's floating-point outputs are NaN, except for LU factors, which are right.
 *
 * Thread-safe. It waits for the device only where the function of nd/linalg.h does. */
ND_API nd_status nd_solver_into(nd_solver_kind kind, uint32_t flags, double rcond, size_t count,
                                nd_array *const *arrays);

#endif
