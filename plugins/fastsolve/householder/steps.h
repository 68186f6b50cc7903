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

    /* Of a matrix that goes by blocks: their inverses of T side by side, and room to work in. */
    nd_operand inverses, covered, products;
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

/* The same for the columns from `begin` up to `stop` of one matrix. Both are at whole tiles, or at
 * its end. The call that begins at 0 scales every column. */
nd_status nd_walk_factor_in_clusters(const nd_walk *walk, nd_operand a, nd_operand sides,
                                     const nd_reflectors *to, int64_t begin, int64_t stop);

/* Whether the call is of one matrix that is large enough for the next two. */
bool nd_goes_by_blocks(const nd_launcher *launcher, int device, const nd_call *call);

/* As nd_walk_factor, but it finds room for the factors. `q_columns` is 0 if Q is not to be formed.
 */
nd_status nd_walk_factor_blocks(nd_walk *walk, nd_operand a, nd_operand sides, nd_reflectors *q,
                                int64_t q_columns);

/* With the signs of R's diagonal. It overwrites R. */
nd_status nd_walk_form_q_of_blocks(nd_walk *walk, const nd_reflectors *q, nd_operand target);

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

/* Finishes the fit of one tall matrix from the factors of [A B] and their exponents. It waits, and
 * declines unless A is seen to have full rank. */
nd_status nd_walk_large_fit(nd_walk *walk, nd_operand factors, nd_operand exponents);

/* The walk of ND_LAPACK_LSTSQ. */
nd_status nd_walk_least_squares(nd_walk *walk);

#endif
