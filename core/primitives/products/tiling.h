/* How to cut C = A B so that it passes through a small device memory quickly.
 *
 * Tiles are visited with k innermost, then m, then n, then the batch. So a tile of C stays until it
 * is complete, and when k is not cut, a tile of B stays while all of A goes by. */
#ifndef ND_PRIMITIVES_TILING_H
#define ND_PRIMITIVES_TILING_H

#include <nd/plugin/blas.h>

typedef struct nd_gemm_extents {
    int64_t batch, m, n, k;
} nd_gemm_extents;

enum { ND_MAX_TILE_SLOTS = 2 };

typedef struct nd_tiling {
    nd_gemm_extents tile;
    int slots[3];         /* tiles of each operand that are on the device at once */
    size_t slot_bytes[3]; /* aligned */
    double cost;          /* estimated time, for comparing tilings; infinite when none fits */
} nd_tiling;

/* The cheapest tiling whose slots together take at most `budget` bytes. */
nd_tiling nd_tiling_choose(nd_gemm_extents whole, size_t element_bytes, size_t budget,
                           bool may_cut_k);

#endif
