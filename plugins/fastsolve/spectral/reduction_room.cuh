/* The shared memory of a reduction. What is left after the room is the tile, for the matrix. */
#pragma once

#include "packets.cuh"

constexpr int PHASE_LANES = 8; /* whose packets fill the banks of shared memory once */

/* Element (i, j) grows by first[i] first[j] + second[i] second[j], then multiplies next[j]. */
struct __align__(ND_PACKET_BYTES) column_factors {
    scalar first, second, next;

    ND_INLINE void update(packet & x, packet row_first, packet row_second, packet & sums) const {
#pragma unroll
        for (int r = 0; r < PACKET; r++) {
            x.at[r] = fma(row_first.at[r], first, fma(row_second.at[r], second, x.at[r]));
            sums.at[r] = fma(x.at[r], next, sums.at[r]);
        }
    }
};

struct block_sum {
    real of_warp[32];
    scalar head;
};

struct __align__(ND_PACKET_BYTES) reduction_room {
    scalar first[ORDER], second[ORDER];
    column_factors columns[ORDER];
    scalar partial_sums[THREADS * PACKET];
    block_sum sums[2];
    int largest;
};

static_assert(sizeof(reduction_room) <= SHARED_BYTES && ORDER <= THREADS);
constexpr int TILE = (SHARED_BYTES - sizeof(reduction_room)) / sizeof(scalar);
constexpr bool ALWAYS_ON_CHIP = TILE >= ORDER * ORDER;
