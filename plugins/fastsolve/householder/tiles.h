/* The shapes of the tiles in kernels/column_tile.cuh. Each is a variant of the kernels on tiles. */
#ifndef ND_FASTSOLVE_TILES_H
#define ND_FASTSOLVE_TILES_H

#include "kernel_table.h"

/* A triangle needs only the first few. */
enum { ND_TILE_SHAPES = 11, ND_TRIANGLE_TILE_SHAPES = 9, ND_CLUSTER_TILE_SHAPES = 3 };

/* Its `columns` are the tile's. It has no threads if the dtype's columns would be too long. */
nd_kernel_form nd_tile_form(nd_kernel_name name);

/* The variant that covers such a matrix with the least waste, or ND_TILE_SHAPES if none does. */
int nd_tile_variant(nd_dtype dtype, int64_t rows, int64_t columns);

/* The variant to go on with, once only so many rows are left. */
int nd_shorter_tile_variant(int variant, int64_t rows);

/* The variant of a cluster's kernel whose blocks hold so many rows, or ND_CLUSTER_TILE_SHAPES. */
int nd_cluster_tile_variant(int64_t rows, int most_blocks);

/* The rows of one block of that variant. */
int nd_cluster_tile_rows(int variant);

#endif
