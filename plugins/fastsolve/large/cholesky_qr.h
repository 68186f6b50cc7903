/* QR from the Cholesky factor of A^H A, repeated until Q is known to be orthonormal.
 *
 * A pass replaces A by A R^-1. It keeps A = Q R to rounding, and leaves Q as far from orthonormal
 * as the roundoff times the squared condition number of A with its columns scaled to length 1. Each
 * pass measures that number, so a well-conditioned matrix takes one pass, most others take two, and
 * one whose Gram matrix is numerically singular takes three, the first with a shifted diagonal. */
#ifndef ND_FASTSOLVE_CHOLESKY_QR_H
#define ND_FASTSOLVE_CHOLESKY_QR_H

#include "work.h"

typedef struct nd_qr_factors {
    nd_operand r;               /* in work->r, with a positive diagonal */
    nd_operand basis, finisher; /* Q is their product, which is left to a caller that wants it */
    double condition;           /* at least the condition number of A, in the 2-norm */
} nd_qr_factors;

/* `a` has the work's dtype, and is overwritten only if it lies in work->spare. The basis is `a` or
 * lies there too. Waits once a pass. Returns ND_DECLINED for a matrix that is not finite, has a
 * column whose squares leave the safe range, or is too near to singular. */
nd_status nd_cholesky_qr(const nd_large_work *work, nd_operand a, nd_qr_factors *factors);

#endif
