/* The solvers of nd/linalg.h, writing into arrays that the caller gives and reporting in `info` as
 * LAPACK does. This suits a library that allocates its own results and raises its own errors. */
#ifndef ND_SOLVER_INTO_H
#define ND_SOLVER_INTO_H

#include <nd/array.h>

/* Which solver nd_solver_into runs. Each kind names the function of nd/linalg.h whose shapes and
 * dtypes its outputs have. Then it lists the arrays in their order: the inputs, and after the arrow
 * the outputs. */
typedef enum nd_solver_kind {
    ND_SOLVER_LU_FACTOR = 0,        /* nd_lu_factor: a -> lu, pivots, info */
    ND_SOLVER_LU_SOLVE = 1,         /* nd_lu_solve: lu, b, pivots -> x, info */
    ND_SOLVER_SOLVE_TRIANGULAR = 2, /* nd_solve_triangular: a, b -> x, info */
    ND_SOLVER_INV = 3,              /* nd_inv: a -> x, info */
    ND_SOLVER_CHOLESKY = 4,         /* nd_cholesky: a -> factor, info */
    ND_SOLVER_CHOLESKY_SOLVE = 5,   /* nd_cholesky_solve: factor, b -> x, info */
    ND_SOLVER_QR = 6,               /* nd_qr: a -> q, r, whose real diagonal has either sign */
    ND_SOLVER_QR_R = 7,             /* nd_qr_r: a -> r */
    ND_SOLVER_EIGH = 8,             /* nd_eigh: a -> values, vectors, info */
    ND_SOLVER_EIGVALSH = 9,         /* nd_eigvalsh: a -> values, info */
    ND_SOLVER_EIG = 10,             /* nd_eig: a -> values, vectors, info */
    ND_SOLVER_EIGVALS = 11,         /* nd_eigvals: a -> values, info */
    ND_SOLVER_SVD = 12,             /* nd_svd: a -> u, s, vh, info */
    ND_SOLVER_SVDVALS = 13,         /* nd_svdvals: a -> s, info */
    ND_SOLVER_LSTSQ = 14,           /* nd_lstsq: a, b -> x, info */
    ND_SOLVER_LSTSQ_EX = 15,        /* nd_lstsq_ex: a, b -> x, residuals, rank, s, info */
    ND_SOLVER_EXPM = 16,            /* nd_expm: a -> x */
    ND_SOLVER_SOLVE = 17            /* nd_solve: a, b -> x, info */
} nd_solver_kind;

/* Options of nd_solver_into, which may be joined with |. */
typedef enum nd_solver_flag {
    /* The upper triangle counts, and not the lower. This is for the kinds SOLVE_TRIANGULAR,
     * CHOLESKY, CHOLESKY_SOLVE, EIGH and EIGVALSH. */
    ND_SOLVER_UPPER = 1 << 0,
    /* SOLVE_TRIANGULAR takes the diagonal as ones. Nothing can fail then, so the call takes no
     * `info`. */
    ND_SOLVER_UNIT_DIAGONAL = 1 << 1
} nd_solver_flag;

/* Runs a solver on `count` arrays, which are its inputs and then its outputs, in the order that
 * nd_solver_kind lists. `flags` are those of nd_solver_flag.
 *
 * Nothing is promoted, and `b` is always a matrix. The outputs share no element and have one batch,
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
