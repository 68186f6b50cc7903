/* What the kernels need beyond cuda_on_host.cuh, with which the real header would clash. */
#pragma once

#define NAN __builtin_nanf("")
#define INFINITY __builtin_inff()

ND_BOTH_PRECISIONS(scalbn)
inline int ilogb(double x) { return __builtin_ilogb(x); }
