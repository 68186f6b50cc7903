/* How the whole operations of nd/plugin/solvers.h break into LAPACK's steps. Each is the
 * `decompose` of a row in the table. */
#ifndef ND_PRIMITIVES_DECOMPOSITIONS_H
#define ND_PRIMITIVES_DECOMPOSITIONS_H

#include "invocation.h"

typedef nd_status nd_decomposition(const nd_invocation *whole);

nd_decomposition nd_decompose_solve, nd_decompose_inv, nd_decompose_det, nd_decompose_lu,
    nd_decompose_cholesky, nd_decompose_qr, nd_decompose_eigh, nd_decompose_svd, nd_decompose_lstsq;
nd_status nd_decompose_softmax(const nd_invocation *whole);

nd_decomposition nd_decompose_eig;
nd_decomposition nd_decompose_expm, nd_decompose_substitute;

#endif
