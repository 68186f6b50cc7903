/* The routines of the blas role, and their operands in nd_call.operands.
 *
 * Operands are the matrices of the formula as it is written: a transposed one arrives with its
 * strides exchanged, so there are no transposition flags. A vector is a matrix of one column or one
 * row, so level 2 arrives as level 3. Unless a routine says otherwise, its operands share one
 * dtype: f32, f64, c64 or c128. */
#ifndef ND_PLUGIN_BLAS_H
#define ND_PLUGIN_BLAS_H

#include <nd/plugin/routine.h>

/* The values of nd_call.routine for this role, which lie from 1 to 255. When beta is 0, C is not
 * read. */
typedef enum nd_blas_routine {
    /* C = alpha A B + beta C. Also f16 and bf16, which accumulate in f32 and are rounded once. */
    ND_BLAS_GEMM = 1,
    ND_BLAS_SYMM = 2,  /* as GEMM for a symmetric A, of which one triangle is read */
    ND_BLAS_SYRK = 3,  /* one triangle of C = alpha A A^T + beta C */
    ND_BLAS_SYR2K = 4, /* one triangle of C = P + P^T + beta C, where P = alpha A B^T */
    ND_BLAS_TRMM = 5,  /* C = alpha A C, for a triangular A */
    ND_BLAS_TRSM = 6,  /* C = alpha A^-1 C, for a triangular A */

    ND_BLAS_DOT = 7,    /* C = A B, for a row A and a column B */
    ND_BLAS_NRM2 = 8,   /* C, which is real, = the Euclidean norm of the column A */
    ND_BLAS_ASUM = 9,   /* C, which is real, = the sum of |re| + |im| over the column A */
    ND_BLAS_IAMAX = 10, /* C, an i64, = the index from 1 of A's first largest |re| + |im| */
    ND_BLAS_AXPY = 11,  /* C += alpha A, for columns */
    ND_BLAS_SWAP = 12,  /* (A, C) = (C, A), for columns */
    ND_BLAS_ROT = 13    /* (A, C) = (alpha A + beta C, alpha C - beta A); alpha and beta are real */
} nd_blas_routine;

/* The places of the operands. A routine does without the operands that its formula does not name.
 * Its alpha and beta are either all in the nd_call, or all 1 x 1 operands that the batch shares. As
 * operands they have C's dtype, but f32 for a half type, and the real dtype where they are said to
 * be real. */
enum {
    ND_BLAS_A = 0,     /* the A of the formula */
    ND_BLAS_B = 1,     /* the B of the formula */
    ND_BLAS_C = 2,     /* the C of the formula, which is written */
    ND_BLAS_ALPHA = 3, /* alpha, if it is on the device */
    ND_BLAS_BETA = 4   /* beta, if it is on the device */
};

/* The operands of ND_BLAS_GEMM. */
enum {
    ND_GEMM_A = ND_BLAS_A, /* m x k, read */
    ND_GEMM_B = ND_BLAS_B, /* k x n, read */
    ND_GEMM_C = ND_BLAS_C  /* m x n, written */
};

/* The bits of nd_call.flags for this role. Only complex calls carry the first three. */
enum {
    /* The operand stands for its conjugate: A in GEMM, TRMM, TRSM and DOT, and B in GEMM. In a
     * Hermitian SYRK or SYR2K the first covers both A and B. */
    ND_BLAS_CONJUGATE_A = 1 << 0,
    ND_BLAS_CONJUGATE_B = 1 << 1,
    /* SYMM, SYRK and SYR2K become HEMM, HERK and HER2K: each ^T is the adjoint, and HERK's alpha
     * and beta and HER2K's beta are real. */
    ND_BLAS_HERMITIAN = 1 << 2,
    ND_BLAS_UPPER_TRIANGLE = 1 << 3, /* the upper triangle counts, and not the lower */
    ND_BLAS_A_ON_RIGHT = 1 << 4,     /* in SYMM, TRMM and TRSM: A is the right factor */
    ND_BLAS_UNIT_DIAGONAL = 1 << 5   /* in TRMM and TRSM: A's diagonal is taken as ones */
};

#endif
