/* The one convention for the signs and phases of factors, for the providers that leave it to the
 * core. nd/plugin/solvers.h states it. Each is the `fix_signs` of a row in the table. */
#ifndef ND_PRIMITIVES_SIGNS_H
#define ND_PRIMITIVES_SIGNS_H

#include "invocation.h"

nd_status nd_fix_qr_signs(const nd_invocation *qr);
nd_status nd_fix_eigh_signs(const nd_invocation *eigh);
nd_status nd_fix_svd_signs(const nd_invocation *svd);

#endif
