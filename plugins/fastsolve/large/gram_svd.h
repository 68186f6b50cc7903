/* The SVD from the eigenvectors V of A^H A, without the loss of accuracy that this is known for.
 *
 * Whatever the errors in V, it is unitary, so with A V = U R we have A = U R V^H to rounding.
 * Forming A^H A leaves entries of about eps s_1^2 / s_i beside the diagonal in row i of R. In the
 * rows of the large singular values these are rounding errors and are dropped. What remains is a
 * smaller block with a smaller norm, which is decomposed in the same way; four levels reach eps. */
#ifndef ND_FASTSOLVE_GRAM_SVD_H
#define ND_FASTSOLVE_GRAM_SVD_H

#include "work.h"

/* Leaves the singular values in work->values and, with vectors, U in `u` and V in work->v. `a` has
 * the work's dtype, and may lie where `u` does. Waits several times. Returns ND_DECLINED where
 * nd_cholesky_qr does, and if what would be dropped is more than rounding error. */
nd_status nd_gram_svd(const nd_large_work *work, nd_operand a, bool with_vectors, nd_operand u);

#endif
