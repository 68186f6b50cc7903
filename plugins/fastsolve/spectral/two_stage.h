/* The two-stage reduction of one large Hermitian matrix: to a band by products, and from there to a
 * tridiagonal one by chasing bulges. It does not wait for the device. */
#ifndef ND_FASTSOLVE_TWO_STAGE_H
#define ND_FASTSOLVE_TWO_STAGE_H

#include "tuning/spectral.h"
#include "walk.h"

typedef struct nd_two_stage {
    nd_walk *walk; /* whose call has one matrix */
    nd_grid_sizes sizes;
    nd_dtype dtype;
    int64_t n;

    /* Workspace that must start as zeros. The tiles are there only if vectors are wanted. */
    nd_operand messages, tiles;

    /* The panels' [V W] and [W V] side by side, until they are applied; and small squares. */
    nd_operand terms, twins, products, exponents;
} nd_two_stage;

/* Whether the device can hold the panels and the bulges. */
bool nd_two_stage_fits(const nd_device_info *device, int64_t n);

/* These take the workspace, given the first four members. */
void nd_two_stage_take_zeros(nd_two_stage *self, bool with_vectors);
void nd_two_stage_take_room(nd_two_stage *self);

/* `a` has both triangles, is scaled by 2^-ND_GRID_HEADROOM, and is overwritten. The first stage's
 * reflectors and gains start as zeros, and the reflectors are optional. */
nd_status nd_two_stage_reduce(const nd_two_stage *self, nd_operand a, nd_operand reflectors,
                              nd_operand gains, nd_operand band);

/* Undoes the second stage in eigenvectors, whose columns are aligned and padded to whole packets.
 */
nd_status nd_two_stage_undo_chase(const nd_two_stage *self, nd_operand vectors);

#endif
