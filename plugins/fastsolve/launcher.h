/* Prepares and launches the kernels of kernel_table.h through the device provider, which makes one
 * piece of host code serve both CUDA and sim. Thread-safe, but for open and close. */
#ifndef ND_FASTSOLVE_LAUNCHER_H
#define ND_FASTSOLVE_LAUNCHER_H

#include "kernel_table.h"
#include "kernels/parameters.h"

#include <nd/plugin/routine.h>

/* In the order of the choices of fastsolve.split_products. */
enum { ND_SPLIT_AUTO, ND_SPLIT_NEVER, ND_SPLIT_ALWAYS };

typedef struct nd_launcher {
    const nd_services *services;
    int64_t splits, may_round; /* the second is cuda.tf32 */
    int64_t lowers_thresholds;
    _Atomic int64_t loads[ND_ORIGIN_COMPILER + 1]; /* by nd_kernel_origin */
    struct nd_device_kernels {
        nd_device_info info;
        _Atomic(void *) functions[ND_KERNEL_IDS][ND_KERNEL_DTYPES][ND_MOST_VARIANTS];
    } devices[];
} nd_launcher;

/* What becomes the kernel's nd_parameters, and its blocks. sim checks the operands' modes. */
typedef struct nd_kernel_launch {
    nd_kernel_name name;
    unsigned grid[3]; /* 0 counts as 1 */
    int64_t batch;    /* 0 too */
    unsigned threads; /* 0 for the form's, which is the most */
    nd_team team;
    bool starts_early; /* where the device can; the kernel begins with follow_earlier_launch */
    double numbers[ND_KERNEL_NUMBERS];
    int integers[ND_KERNEL_INTEGERS];
    nd_operand operands[ND_KERNEL_OPERANDS];
} nd_kernel_launch;

/* The caller frees it with free. */
nd_status nd_launcher_open(const nd_services *services, nd_launcher **launcher);

/* For supports: whether the kernel exists, and the device has the shared memory for it. */
bool nd_launcher_has(const nd_launcher *launcher, int device, nd_kernel_name name);

/* For supports: whether the batch, and the extents and strides in a matrix, are all under 2^31. */
bool nd_launcher_can_address(const nd_call *call);

/* For prepare, with no context held. Quick after the first time. */
nd_status nd_launcher_prepare(nd_launcher *launcher, int device, nd_kernel_name name);

/* For run. The kernel has been prepared. */
nd_status nd_launcher_run(nd_launcher *launcher, const nd_context *context,
                          const nd_kernel_launch *launch);

static inline unsigned nd_blocks_for(int64_t count, int64_t each) {
    return (unsigned)((count + each - 1) / each);
}

/* The same for a cluster whose blocks send letters, which a lone block cannot do. */
static inline unsigned nd_cluster_blocks_for(int64_t count, int64_t each) {
    return count > each ? nd_blocks_for(count, each) : 2;
}

#endif
