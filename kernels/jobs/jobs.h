/* The arithmetic of aggregates, shared by the C compiler and nvcc: nd_run_chain_<dtype>.
 *
 * A chain is run by a group of lanes: a block of threads on a GPU, and one thread on a CPU. A sum
 * is made of ND_SUM_PARTS interleaved parts in both, so they round alike; on a GPU the group of a
 * kind that sums is therefore one warp. */
#ifndef ND_JOBS_H
#define ND_JOBS_H

#include "scalar_half.h"

#include <nd/plugin/aggregate.h>

/* A part of a dot product or a matrix product takes a block of terms one after another. */
enum { ND_SUM_PARTS = 32, ND_SUM_BLOCK = 64 };

#ifdef __CUDACC__
#define ND_LANE ((int)threadIdx.x)
#define ND_LANES ((int)blockDim.x)
#define ND_LANES_BARRIER() __syncthreads()
enum { ND_OWN_PARTS = 1, ND_STRIP = 1 };
#else
#define ND_LANE 0
#define ND_LANES 1
#define ND_LANES_BARRIER() ((void)0)
/* A lane keeps this many parts of a sum, and computes this many columns of a product at a time. */
enum { ND_OWN_PARTS = ND_SUM_PARTS, ND_STRIP = 16 };
#endif

#define ND_T nd_f16
#define ND_WIDE nd_f32
#define ND_FN(name) nd_##name##_f16
#define ND_LOAD(x) nd_widen_f16(x)
#define ND_STORED(x) nd_narrow_f16(x)
#define ND_EXP expf
#include "jobs_template.h"

#define ND_T nd_f32
#define ND_WIDE nd_f32
#define ND_FN(name) nd_##name##_f32
#define ND_LOAD(x) (x)
#define ND_STORED(x) (x)
#define ND_EXP expf
#include "jobs_template.h"

#define ND_T nd_f64
#define ND_WIDE nd_f64
#define ND_FN(name) nd_##name##_f64
#define ND_LOAD(x) (x)
#define ND_STORED(x) (x)
#define ND_EXP exp
#include "jobs_template.h"

#endif
