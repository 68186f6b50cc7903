/* Tiles: boxes of a call's index space, small enough that their values stay in cache. The values of
 * a tile lie densely, in the C order of the tiling's own arrangement of the dimensions. */
#ifndef ND_CPU_TILE_H
#define ND_CPU_TILE_H

#include "loops/loops.h"

typedef struct nd_axis {
    int dimension; /* the call's */
    int64_t extent, block;
} nd_axis;

typedef struct nd_tiling {
    int rank;
    nd_axis axes[ND_MAX_RANK];
} nd_tiling;

/* Axes `begin` to `end - 1` of a tiling. */
typedef struct nd_axis_range {
    int begin, end;
} nd_axis_range;

typedef struct nd_tile {
    const nd_tiling *tiling;
    int64_t origin[ND_MAX_RANK], counts[ND_MAX_RANK]; /* by axis */
} nd_tile;

static inline int64_t nd_least(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t nd_greatest(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t nd_divide_up(int64_t a, int64_t b) { return a <= b ? 1 : (a - 1) / b + 1; }

/* Gives an axis the largest block within `budget` points, and returns what is left for others. */
int64_t nd_axis_take(nd_axis *axis, int64_t budget);

int64_t nd_tiling_tiles(const nd_tiling *tiling, nd_axis_range span);
int64_t nd_tiling_capacity(const nd_tiling *tiling,
                           nd_axis_range span); /* the points of a full tile */

/* These move a tile along the axes of `span` only, which number their tiles in C order. */
void nd_tile_seek(nd_tile *tile, nd_axis_range span, int64_t index);
void nd_tile_advance(nd_tile *tile, nd_axis_range span);

int64_t nd_tile_points(const nd_tile *tile, nd_axis_range span);

/* Where an operand's elements lie for one tile, with the axes merged that can be. */
typedef struct nd_footprint {
    int rank; /* at least 1 */
    int64_t offset;
    int64_t counts[ND_MAX_RANK], strides[ND_MAX_RANK];
} nd_footprint;

void nd_footprint_find(nd_footprint *footprint, const nd_tile *tile, nd_axis_range span,
                       const nd_kernel_operand *operand);

/* The operand's own memory if its elements lie as a tile's values do, else NULL. */
static inline void *nd_footprint_dense(const nd_footprint *footprint,
                                       const nd_kernel_operand *operand) {
    if (footprint->rank > 1 || footprint->strides[0] != 1) return NULL;
    return (char *)operand->data +
           footprint->offset * (int64_t)nd_dtype_describe(operand->dtype)->bytes;
}

void nd_footprint_load(const nd_footprint *footprint, const nd_loops *loops,
                       const nd_kernel_operand *operand, void *values);
void nd_footprint_store(const nd_footprint *footprint, const nd_loops *loops,
                        const nd_kernel_operand *operand, const void *values);
void nd_footprint_offsets(const nd_footprint *footprint, int64_t *offsets);

#endif
