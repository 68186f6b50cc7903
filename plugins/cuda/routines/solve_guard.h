/* Makes a vendor's GETRS, POTRS or TRSM right for pivots of any size, with no wait on the host. */
#ifndef ND_CUDA_SOLVE_GUARD_H
#define ND_CUDA_SOLVE_GUARD_H

#include "handles.h"

/* The workspace for `count` of the call's systems: about the size of their right-hand sides. */
size_t nd_solve_guard_bytes(const nd_call *call, int64_t count);

/* The vendor's routine goes between these two. */
nd_status nd_solve_guard_begin(const nd_cuda_handles *handles, const nd_call *call, void *memory);
nd_status nd_solve_guard_end(const nd_cuda_handles *handles, const nd_call *call, void *memory);

#endif
