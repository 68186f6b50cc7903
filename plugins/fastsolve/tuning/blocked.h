/* Where the routes for one large matrix begin, and how they cut it. */
#ifndef ND_FASTSOLVE_TUNING_BLOCKED_H
#define ND_FASTSOLVE_TUNING_BLOCKED_H

#include "launcher.h"

typedef struct nd_blocked_size {
    int64_t measured[ND_KERNEL_DTYPES]; /* on sm_90, for f32, f64, c64 and c128 */
    int64_t lowered;                    /* for fastsolve.thresholds = lowered */
} nd_blocked_size;

static const nd_blocked_size nd_least_blocked_lu_rows = {{1025, 1025, 1025, 1025}, 2};

/* An inverse gains sooner, since BLAS also takes most of its substitution. */
static const nd_blocked_size nd_least_blocked_inverse_order = {{960, 768, 1025, 1025}, 2};

static const nd_blocked_size nd_least_blocked_cholesky_order = {{1025, 1025, 1025, 1025}, 2};
static const nd_blocked_size nd_most_blocked_cholesky_order = {{16384, 6144, 16384, 0}, 16384};

static const nd_blocked_size nd_least_blocked_qr_rows = {{1025, 1025, 1025, 1025}, 2};
static const nd_blocked_size nd_least_blocked_qr_columns = {{64, 64, 64, 64}, 2};

/* With fewer rows, from this shorter side on. */
static const nd_blocked_size nd_least_blocked_qr_order = {{1025, 960, 960, 641}, 2};

/* Past this a lone fit first solves with R through BLAS. */
static const nd_blocked_size nd_most_tiled_fit_order = {{256, 256, 256, 256}, 40};

/* The columns between two updates by BLAS. LU takes a multiple of 8 up to 512, and the others one
 * of 32. */
static const nd_blocked_size nd_lu_block_columns = {{512, 512, 512, 512}, 40};
static const nd_blocked_size nd_cholesky_block_columns = {{512, 512, 512, 512}, 32};
static const nd_blocked_size nd_last_cholesky_block_columns = {{1024, 1024, 1024, 1024}, 16};
static const nd_blocked_size nd_qr_block_columns = {{256, 256, 256, 256}, 32};

/* From this shorter side on QR's blocks are twice as wide, which tensor cores repay. */
static const nd_blocked_size nd_least_wide_qr_order = {{3072, INT32_MAX, 3072, INT32_MAX},
                                                       INT32_MAX};

/* Cholesky's larger updates are halved, so that most of their work is in general products. */
static const nd_blocked_size nd_most_syrk_order = {{4096, 16384, 2048, 16384}, 64};

/* The largest triangle that one launch solves with, for many right-hand sides and for a few. */
static const nd_blocked_size nd_triangle_block_order = {{256, 256, 256, 256}, 24};
static const nd_blocked_size nd_few_sides_triangle_block_order = {{512, 512, 512, 512}, 24};

/* An LU panel with more rows takes a cluster, with a block for each so many while they last. */
static const nd_blocked_size nd_most_one_block_lu_rows = {{512, 512, 512, 512}, 32};
static const nd_blocked_size nd_lu_cluster_block_rows = {{256, 256, 256, 256}, 32};

/* Chips other than the measured one are left to the vendor. */
static inline bool nd_suits_blocked_routes(const nd_launcher *launcher, int device,
                                           const nd_call *call) {
    const nd_device_info *info = &launcher->devices[device].info;
    return call->batch == 1 && nd_kernel_dtype_index(call->operands[0].dtype) >= 0 &&
           info->cluster_blocks > 0 && (launcher->lowers_thresholds || info->architecture == 90);
}

/* For a call that suits them. */
static inline int64_t nd_blocked_size_for(const nd_launcher *launcher, const nd_call *call,
                                          const nd_blocked_size *size) {
    int type = nd_kernel_dtype_index(call->operands[0].dtype);
    return launcher->lowers_thresholds || type < 0 ? size->lowered : size->measured[type];
}

#endif
