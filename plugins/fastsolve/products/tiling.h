/* How a product is divided among blocks, and laid out in their shared memory. */
#ifndef ND_FASTSOLVE_TILING_H
#define ND_FASTSOLVE_TILING_H

#include "launcher.h"

/* Fills in the grid and the integers of a launch of the product kernel, which has its options, its
 * factors and its operands. */
void nd_tile_product(nd_kernel_launch *launch);

/* Whether the packed product suits these operands, as far as can be told without their addresses.
 */
bool nd_is_packed_product(const nd_operand *operands, int64_t batch);

/* The variant of the packed product for the C of such operands. */
int nd_packed_variant(const nd_operand *c);

/* Turns a launch of the general product on such operands into a whole one of the packed product,
 * and returns true, unless their addresses rule that out. */
bool nd_pack_product(nd_kernel_launch *launch, int variant);

#endif
