/* What the providers know of a kernel, whatever its instruction set and dtype. */
#ifndef ND_SIMD_KERNEL_H
#define ND_SIMD_KERNEL_H

#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

/* Neighbouring matrices of a batch, at least one. */
typedef struct nd_group {
    int64_t first;
    int count;
} nd_group;

/* Writes all the outputs of a group. `scratch` is the thread's own, aligned for vectors, and holds
 * whatever the last group left there. */
typedef void nd_simd_kernel(const nd_call *call, nd_group group, void *scratch);

/* From a kernel that has changed no input: once all groups are done, the call goes on to the next
 * provider. Its plan has to say `may_hand_back`, since a replay has no next provider. */
void nd_simd_hand_back(const nd_call *call);

typedef struct nd_simd_plan {
    nd_simd_kernel *kernel;
    size_t scratch_bytes;
    double cycles;                /* roughly what a full group takes, which chooses the threads */
    int64_t items;                /* what groups are cut from: at first, the batch */
    int group_size;               /* only a batch's last group has fewer matrices */
    bool writes_nan, fixes_signs; /* as in nd_plan */
    bool may_hand_back;
} nd_simd_plan;

typedef struct nd_simd_row {
    uint32_t routine;
    uint32_t flags; /* those it understands */
    /* Fills in a plan that is zeroed but for `items`, or declines. It sees no data. */
    bool (*plan)(const nd_call *call, nd_simd_plan *plan);
} nd_simd_row;

/* Each of the two units is compiled for every instruction set and dtype, and has one table, which
 * ends in a row without a plan. */
#define ND_SIMD_TABLES(isa, dtype)                                                                 \
    extern const nd_simd_row nd_linear_rows_##isa##_##dtype[], nd_spectral_rows_##isa##_##dtype[]

#endif
