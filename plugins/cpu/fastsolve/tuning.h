/* Where groups give way to blocks, and blocks to the host's BLAS and LAPACK. */
#ifndef ND_SIMD_TUNING_H
#define ND_SIMD_TUNING_H

#include "packing.h"

enum {
    CHOLESKY_GROUP_ORDER = 24,
    LU_GROUP_ORDER = 32,
    GROUP_SIDES = 64,
    THIN_ORDER = 32, /* a product with two extents within this may have any third */
    PRODUCT_ORDER = ND_VECTOR_BYTES > 16 ? 256 : THIN_ORDER,
    /* One thread works on a block. The host's libraries bring them all to a lone large matrix. */
    LONE_BLOCK_ORDER = 128,
    BLOCK_ORDER = 256
};

static inline bool fits_blocks(const nd_call *call, int64_t order) {
    return order <= (call->batch < 4 ? LONE_BLOCK_ORDER : BLOCK_ORDER);
}

/* A group costs the same however few lanes it fills, and a block the same however few rows do. */
static inline bool suits_groups(const nd_call *call, int order, int largest_order) {
    return order <= largest_order && (order <= 8 || call->batch * 32 >= order * LANES);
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
