/* A BLAS library adds each term to one of a few running sums, whose error grows with their length.
 * A long inner sum is therefore cut into blocks, and the blocks' results are added in more
 * precision. */
#ifndef ND_CPU_LONG_SUMS_H
#define ND_CPU_LONG_SUMS_H

#include "host_call.h"

typedef void (*nd_blas_runner)(nd_host_team team, const nd_call *call, char *workspace);

/* The workspace that the call needs beyond its runner's; 0 unless it is cut. */
size_t nd_long_sums_bytes(const nd_call *call);

/* Runs the call, whole or a block at a time. Its dtype is no half type. */
void nd_long_sums_run(nd_blas_runner run, nd_host_team team, const nd_call *call, char *workspace);

#endif
