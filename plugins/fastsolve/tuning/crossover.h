/* A crossover is a size at which one route gives way to another, or to the vendor. Each family of
 * routes keeps its own in a file of this folder, apart from its kernels. */
#ifndef ND_FASTSOLVE_CROSSOVER_H
#define ND_FASTSOLVE_CROSSOVER_H

#include "kernel_table.h"

/* Each row has a value for f32, f64, c64 and c128. Only the first row is measured. */
typedef struct nd_crossover {
    int64_t sm_90[ND_KERNEL_DTYPES];    /* and later chips with its shared memory and fast f64 */
    int64_t fast_f64[ND_KERNEL_DTYPES]; /* other chips with fast f64, such as sm_80 */
    int64_t slow_f64[ND_KERNEL_DTYPES]; /* such as sm_75, sm_86, sm_89 and sm_120 */
} nd_crossover;

/* 0 for a dtype that has no kernels. */
static inline int64_t nd_crossover_on(const nd_crossover *crossover, const nd_device_info *device,
                                      nd_dtype dtype) {
    enum { SM_90_SHARED_BYTES = 227 << 10, MOST_FAST_F64_SLOWDOWN = 4 };
    int type = nd_kernel_dtype_index(dtype);
    if (type < 0) return 0;
    if (device->f64_slowdown > MOST_FAST_F64_SLOWDOWN) return crossover->slow_f64[type];
    return device->block_shared_bytes >= SM_90_SHARED_BYTES ? crossover->sm_90[type]
                                                            : crossover->fast_f64[type];
}

#endif
