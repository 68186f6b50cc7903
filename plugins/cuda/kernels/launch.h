/* Turns a call and its plan into kernel arguments, and launches. */
#ifndef ND_CUDA_LAUNCH_H
#define ND_CUDA_LAUNCH_H

#include "arrangement.h"
#include "kernel_cache.h"

/* What a plan's notes hold. */
typedef struct nd_launch {
    nd_kernel *kernel; /* held until the plan is released; NULL if built in or interpreted */
    CUfunction function;
    nd_kernel_grid grid;
    uint8_t skeleton, indexing, lane_space, lanes, unroll, tile_side; /* of the form */
    bool interprets;
} nd_launch;

/* Leaves the kernel, the function and `interprets` as they are. */
void nd_launch_arrange(nd_launch *launch, const nd_arrangement *arrangement);

nd_status nd_launch_submit(const nd_services *services, const nd_launch *launch,
                           const nd_kernel_call *call, void *workspace, CUstream stream);

#endif
