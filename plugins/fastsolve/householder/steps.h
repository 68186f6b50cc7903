/* The steps of which the Householder route makes its routines. A routine is written once, and
 * walked through to measure its workspace, to prepare its kernels, and to run each chunk. */
#ifndef ND_FASTSOLVE_HOUSEHOLDER_WALK_H
#define ND_FASTSOLVE_HOUSEHOLDER_WALK_H

#include "kernels/householder_steps.h"
#include "provider.h"
#include "route.h"
#include "views.h"

typedef struct nd_walk {
    const nd_call *call; /* of one chunk */
    int device;
    const nd_launcher *limits;   /* the launcher, even while measuring */
    nd_launcher *launcher;       /* NULL while measuring */
    nd_preparation *preparation; /* only while preparing */
    nd_context *context;         /* NULL until run, as is the workspace */
    nd_workspace workspace;
    size_t used_bytes, host_bytes; /* a walk that needs host bytes waits for the device */
} nd_walk;

enum { ND_MOST_GRID_EXTENT = 65535, ND_MOST_LEVELS = 8 };

/* The operands of factor_panel in kernels/householder_steps.h. */
typedef struct nd_reflectors {
    nd_operand factors, tau, exponents;
    nd_operand squares, given; /* optional */
    int64_t pieces;            /* 0 counts as 1 */
} nd_reflectors;

/* Q is the product of the levels' and then the last's, which has R. */
typedef struct nd_levels {
    int count;
    nd_reflectors levels[ND_MOST_LEVELS], last;
} nd_levels;

static inline bool is_single(nd_dtype dtype) { return dtype == ND_F32 || dtype == ND_C64; }

void *nd_walk_take_bytes(nd_walk *walk, size_t bytes);

/* So many packed matrices in the workspace. */
nd_operand nd_walk_take_for(nd_walk *walk, int64_t count, nd_dtype dtype, int64_t rows,
                            int64_t columns);

static inline nd_operand nd_walk_take(nd_walk *walk, nd_dtype dtype, int64_t rows,
                                      int64_t columns) {
    return nd_walk_take_for(walk, walk->call->batch, dtype, rows, columns);
}

/* The kernel takes the chunk as its batch, and the dtype of the call. Declines if it is missing. */
nd_status nd_walk_launch(const nd_walk *walk, nd_kernel_launch *launch);

/* The same for a kernel on tiles, which are to cover so many rows and columns. */
nd_status nd_walk_launch_tiles(const nd_walk *walk, nd_kernel_launch *launch, int64_t rows,
                               int64_t columns);

/* Scales [a sides] into `to`, and makes as many reflectors as its tau has rows. */
nd_status nd_walk_factor(const nd_walk *walk, nd_operand a, nd_operand sides,
                         const nd_reflectors *to);

/* These two are apply_reflectors and copy_columns of kernels/householder_steps.h. */
nd_status nd_walk_reflect(const nd_walk *walk, const nd_reflectors *q, nd_operand source,
                          nd_operand exponents, nd_operand target, int flags);
nd_status nd_walk_copy(const nd_walk *walk, const nd_reflectors *source, nd_operand given,
                       nd_operand target, int kind);

/* As nd_walk_factor, for columns of any length. The caller gives `q->last` its tau, its exponents
 * and any squares. */
nd_status nd_walk_factor_levels(nd_walk *walk, nd_operand a, nd_operand sides, nd_levels *q);

/* As nd_walk_reflect, with no ND_REFLECT_ADJOINT, and only as many columns of Q as R has rows. */
nd_status nd_walk_reflect_levels(nd_walk *walk, const nd_levels *q, nd_operand source,
                                 nd_operand exponents, nd_operand target, int flags);

/* Launches settle_fit to mark the hard matrices, and solves those by the batched SVD. It declines,
 * having done nothing, if that does not take their triangles. */
nd_status nd_walk_settle_by_svd(nd_walk *walk, nd_kernel_launch *settle);

/* The walk of ND_LAPACK_LSTSQ. */
nd_status nd_walk_least_squares(nd_walk *walk);

#endif
