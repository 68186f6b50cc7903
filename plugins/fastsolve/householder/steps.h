/* The steps of which the Householder route makes its routines. */
#ifndef ND_FASTSOLVE_HOUSEHOLDER_WALK_H
#define ND_FASTSOLVE_HOUSEHOLDER_WALK_H

#include "kernels/householder_steps.h"
#include "walk.h"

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

/* As nd_walk_launch, for a kernel on tiles, which are to cover so many rows and columns. */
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
