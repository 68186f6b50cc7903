/* The copies before and between the stages of one large eigenproblem. */
#pragma once

#include "grid_stages.h"
#include "packets.cuh"
#include "tall_steps.cuh"

ND_INLINE int largest_in_block(int value) {
    __shared__ int of_warp[WARPS];
    value = largest_in_warp(value);
    if (lane_in_warp() == 0) of_warp[warp_in_block()] = value;
    __syncthreads();
    for (int warp = 0; warp < WARPS; warp++) value = max(value, of_warp[warp]);
    return value;
}

/* From the lower triangle. */
ND_INLINE scalar hermitian_element(const operand &a, int i, int j) {
    scalar x = read_global(&at(a, max(i, j), min(i, j)));
    return i == j ? scalar(real_part(x)) : i > j ? x : conjugate(x);
}

/* Lists the largest magnitude that each block finds, and clears the third operand. */
ND_INLINE void survey(const operand &a, const operand &largest, const operand &cleared) {
    int found = 0, across = (a.rows - 1) / WARP_LANES + 1;
    for (int tile = blockIdx.x; tile < across * across; tile += gridDim.x) {
        int top = tile % across * WARP_LANES, left = tile / across * WARP_LANES;
        if (top < left) continue;
        for_tile(a, top, left, [&](int i, int j) {
            found = max(found, magnitude(hermitian_element(a, top + i, left + j)));
        });
    }
    found = largest_in_block(found);
    if (threadIdx.x == 0) at<int>(largest, blockIdx.x, 0) = found;
    for (int i = blockIdx.x * THREADS + threadIdx.x; i < cleared.rows / PACKET;
         i += gridDim.x * THREADS)
        ((packet *)cleared.data)[i] = {};
}

/* Makes the scaled working copy, with a block for each tile. One that is not finite is zeros. */
ND_INLINE void load(const operand &a, const operand &largest, const operand &copy,
                    const operand &band, const operand &info) {
    int found =
        largest_in_block(int(threadIdx.x) < largest.rows ? at<int>(largest, threadIdx.x, 0) : 0);
    bool finite = found < NOT_FINITE;
    scaling scale(found);
    int top = blockIdx.x * WARP_LANES, left = blockIdx.y * WARP_LANES;
    for_tile(copy, top, left, [&](int i, int j) {
        at(copy, top + i, left + j) = finite && top + i < a.rows
                                          ? hermitian_element(a, top + i, left + j) * scale.in() *
                                                power_of_two(-ND_GRID_HEADROOM)
                                          : scalar(0);
    });
    if (top > 0 || left > 0 || threadIdx.x > 0) return;
    at<real>(band, 0, ND_BAND_UNIT) = finite ? scale.out() : not_a_number();
    at<int>(info, 0, 0) = !finite;
}

/* Fills in the upper triangle, with a block for each tile. */
ND_INLINE void mirror(const operand &a) {
    int top = blockIdx.x * WARP_LANES, left = blockIdx.y * WARP_LANES;
    for_tile(a, top, left, [&](int i, int j) {
        if (top + i < left + j) at(a, top + i, left + j) = conjugate(at(a, left + j, top + i));
    });
}

/* Puts the band's real vectors in order, with a block for each. */
ND_INLINE void gather_vectors(const operand &source, const operand &ranks, const operand &target,
                              const operand &info) {
    int j = blockIdx.x, rank = at<int>(ranks, j, 0);
    bool failed = at<int>(info, 0, 0);
#pragma unroll 4
    for (int i = threadIdx.x; i < target.rows; i += THREADS)
        at(target, i, rank) =
            failed ? scalar(1) * not_a_number() : scalar(read_global(&at<real>(source, i, j)));
}

/* The reflectors of a panel V make I - V T V^H, where the inverse of T is the upper triangle of
 * V^H V with the gains' inverses on its diagonal. The panels' triangles lie side by side, and this
 * also starts each T as the identity. A block takes each column. */
ND_INLINE void close_triangles(const operand &gains, const operand &inverses,
                               const operand &triangles) {
    int j = blockIdx.x, diagonal = j % triangles.rows;
    for (int i = threadIdx.x; i < triangles.rows; i += THREADS)
        at(triangles, i, j) = real(i == diagonal);
    scalar gain = at(gains, j, 0);
    if (threadIdx.x == 0) at(inverses, diagonal, j) = is_zero(gain) ? scalar(1) : inverse_of(gain);
}

ND_INLINE void grid_step(const parameters &p) {
    const operand *x = p.operands;
    switch (p.integers[ND_PHASE]) {
    case ND_SURVEY: return survey(x[0], x[1], x[2]);
    case ND_LOAD: return load(x[0], x[1], x[2], x[3], x[4]);
    case ND_MIRROR: return mirror(x[0]);
    case ND_GATHER_VECTORS: return gather_vectors(x[0], x[1], x[2], x[3]);
    default: return close_triangles(x[0], x[1], x[2]);
    }
}
