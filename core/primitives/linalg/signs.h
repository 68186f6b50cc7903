/* The one convention for the signs and phases of factors, for the providers that leave it to the
 * core. nd/plugin/solvers.h states it. A row of the table names its `fix_signs`. */
#ifndef ND_PRIMITIVES_SIGNS_H
#define ND_PRIMITIVES_SIGNS_H

#include "solver.h"

/* The factors, 1 or -1, that leave no negative element on the diagonal of R. */
nd_array *nd_signs_of_diagonal(const nd_solver *solver, const nd_array *r);

nd_status nd_fix_qr_signs(const nd_invocation *qr);
nd_status nd_fix_eigh_signs(const nd_invocation *eigh);
nd_status nd_fix_svd_signs(const nd_invocation *svd);

#endif
