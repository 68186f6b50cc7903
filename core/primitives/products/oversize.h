/* Products that do not fit on the device. They run in tiles from the operands' host replicas, with
 * uploads, arithmetic and downloads on three streams, and leave the result on the host. */
#ifndef ND_PRIMITIVES_OVERSIZE_H
#define ND_PRIMITIVES_OVERSIZE_H

#include "dispatch.h"

/* nd_dispatch for a GEMM with no flags and a beta of 0, in tiles if it has to be. */
nd_status nd_dispatch_gemm(nd_invocation *gemm);

#endif
