/* The small steps around the products with a block of reflectors. */
#pragma once

#include "scaled_columns.cuh"

/* A thread takes each element of the first operand, with the columns along z. */
ND_INLINE void block_reflector_step(const parameters &p) {
    follow_earlier_launch();
    const operand &target = p.operands[ND_BLOCK_TARGET], &other = p.operands[ND_BLOCK_OTHER];
    int i = blockIdx.x * THREADS + threadIdx.x, j = blockIdx.z, kind = p.integers[0];
    if (i >= target.rows) return;
    scalar &own = element_of<scalar>(target, i, j);
    if (kind == ND_BLOCK_SIGNS) {
        own = i == j ? diagonal_sign(other, j) : 0;
        return;
    }
    if (i > j) return;
    scalar tau = element_of<scalar>(p.operands[ND_BLOCK_TAU], j);
    scalar &kept = element_of<scalar>(other, i, j);
    if (kind == ND_BLOCK_UNCOVER) {
        kept = own;
        own = real(i == j && !is_zero(tau));
    } else if (kind == ND_BLOCK_COVER) {
        own = kept;
    } else if (i < j) {
        kept = own;
    } else {
        kept = is_zero(tau) ? scalar(1) : inverse_of(tau);
        own = conjugate(kept);
    }
}
