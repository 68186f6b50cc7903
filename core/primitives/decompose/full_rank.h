/* Least squares by QR, for the usual matrix, of which the cut-off drops no singular value. */
#ifndef ND_PRIMITIVES_FULL_RANK_H
#define ND_PRIMITIVES_FULL_RANK_H

#include "linalg/factors.h"

/* Gives x and, if `wants_values`, the singular values and `kept` of `svd`. Returns ND_DECLINED
 * unless the host can see that every matrix is such a one. a and b are scaled into the safe range.
 */
nd_status nd_fit_if_full_rank(nd_solver *solver, const nd_array *b, bool wants_values,
                              nd_truncated_svd *svd, nd_array **x);

#endif
