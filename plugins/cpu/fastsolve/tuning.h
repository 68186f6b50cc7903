/* Where groups give way to blocks, and blocks to the host's BLAS and LAPACK. */
#ifndef ND_SIMD_TUNING_H
#define ND_SIMD_TUNING_H

#include "packing.h"

enum {
    GROUP_ORDER = LANES > 2 ? 64 : 32, /* such a group still fits the second cache */
    GROUP_SIDES = 64,
    ONE_SIDE_ORDER = 96, /* a block substitutes for one side in one of its lanes */
    THIN_ORDER = 32,     /* a product with two extents within this may have any third */
    PRODUCT_ORDER = ND_VECTOR_BYTES > 16 ? 256 : THIN_ORDER,
    /* One thread works on a block. The host's libraries bring them all to a lone large matrix. */
    LONE_BLOCK_ORDER = 128,
    BLOCK_ORDER = 256
};

static inline bool fits_blocks(const nd_call *call, int64_t order) {
    return order <= (call->batch < 4 ? LONE_BLOCK_ORDER : BLOCK_ORDER);
}

/* A group costs the same however few lanes it fills, and large ones have to be enough to share
 * out among threads. */
static inline bool suits_groups(const nd_call *call, int order, int largest_order) {
    if (order > largest_order) return false;
    return order <= 8 ||
           (order <= 32 ? call->batch * 40 >= order * LANES : call->batch >= 8 * LANES);
}

/* `scratch` counts vscalars, and `products` the steps on them that a group or a block takes. */
static inline bool plan_blocks(nd_simd_plan *plan, nd_simd_kernel *kernel, ptrdiff_t scratch,
                               double products) {
    plan->kernel = kernel;
    plan->scratch_bytes = (size_t)scratch * sizeof(vscalar);
    plan->group_size = 1;
    plan->cycles = products * PARTS * PARTS + 100;
    return true;
}

static inline void widen_groups(nd_simd_plan *plan, int size) {
    plan->cycles *= (double)size / plan->group_size;
    plan->group_size = size;
}

/* For a kernel that goes through `many` by lanes_from. */
static inline bool plan_groups(nd_simd_plan *plan, nd_simd_kernel *kernel, ptrdiff_t scratch,
                               double products) {
    plan_blocks(plan, kernel, scratch, products);
    plan->group_size = LANES;
    if (plan->cycles < 1000) widen_groups(plan, MANY_LANES);
    return true;
}

#endif
