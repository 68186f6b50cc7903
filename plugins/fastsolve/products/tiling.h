/* How a product is divided among blocks, and laid out in their shared memory. */
#ifndef ND_FASTSOLVE_TILING_H
#define ND_FASTSOLVE_TILING_H

#include "launcher.h"

/* Fills in the grid and the integers of a launch of the product kernel, which has its options, its
 * factors and its operands. */
void nd_tile_product(nd_kernel_launch *launch);

#endif
