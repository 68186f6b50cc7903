/* The passes over a Hermitian matrix in global memory, which move only its lower half. That is kept
 * as packed squares, row after row, and those on the diagonal are whole. Each warp takes a run of
 * squares, and adds their products into a vector of its own, in the tile. */
#pragma once

#include "reduction_room.cuh"

constexpr int SIDE = ND_LINE_BYTES / sizeof(scalar);
constexpr int TRIANGLE_WARPS = TILE / ORDER < THREADS / 32 ? TILE / ORDER : THREADS / 32;

/* Fewer warps would have too few loads in flight. */
constexpr bool KEEPS_TRIANGLE = !SVD && !ALWAYS_ON_CHIP && TRIANGLE_WARPS >= 12;

static_assert(SIDE == PHASE_LANES * PACKET);
static_assert(!KEEPS_TRIANGLE || TILE >= ND_LEAST_ORDER * ND_LEAST_ORDER);

/* Adds the sum of x[j] over the lanes that differ in bits FIRST up to END to sums[j stride]. */
template <int FIRST, int END, int COUNT>
ND_INLINE void add_across_lanes(scalar (&x)[COUNT], scalar *sums, int stride) {
    int index = fold_across_lanes<FIRST, END>(x);
    if (threadIdx.x % END < FIRST * COUNT) sums[index * stride] = sums[index * stride] + x[0];
    __syncwarp();
}

struct triangle {
    const reduction_room &room;
    scalar *const data, *const warp_sums;
    const int order;

    static ND_INLINE int squares_above(int row) { return row * (row + 1) / 2; }
    static ND_INLINE bool has(unsigned row, unsigned column) { return row / SIDE >= column / SIDE; }

    ND_INLINE int square_rows() const { return (order + SIDE - 1) / SIDE; }

    ND_INLINE scalar *square(int row, int column) const {
        return data + (squares_above(row) + column) * (SIDE * SIDE);
    }

    ND_INLINE scalar &at(unsigned row, unsigned column) const {
        return square(row / SIDE, column / SIDE)[column % SIDE * SIDE + row % SIDE];
    }

    /* The padding, and the warps' sums, which each pass clears again as it reads them. */
    ND_INLINE void clear() const {
        scalar *last_row = square(square_rows() - 1, 0);
        for (int i = threadIdx.x; i < square_rows() * SIDE * SIDE; i += THREADS) last_row[i] = 0;
        for (int i = threadIdx.x; i < TRIANGLE_WARPS * ORDER; i += THREADS) warp_sums[i] = 0;
    }

    /* `count` squares of one row, from `column` in that direction. */
    ND_INLINE void update_run(int row, int column, int count, int direction) const {
        constexpr int COLUMN_LANES = 32 / PHASE_LANES, EACH = SIDE / COLUMN_LANES;
        constexpr int LOADS = EACH < LOADS_IN_FLIGHT ? EACH : LOADS_IN_FLIGHT;
        const int lane = threadIdx.x % 32, top = row * SIDE + lane % PHASE_LANES * PACKET;
        scalar *sums = warp_sums + threadIdx.x / 32 * ORDER;
        packet first = (packet &)room.first[top], second = (packet &)room.second[top];
        packet next, row_sums = {};
#pragma unroll
        for (int r = 0; r < PACKET; r++) next.at[r] = room.columns[top + r].next;
#pragma unroll 1
        for (; count > 0; count--, column += direction)
#pragma unroll 1
            for (int part = 0; part < EACH; part += LOADS) {
                packet *place = (packet *)square(row, column) + part * 32 + lane, x[LOADS];
                int left = column * SIDE + part * COLUMN_LANES + lane / PHASE_LANES;
                scalar column_sums[LOADS];
#pragma unroll
                for (int j = 0; j < LOADS; j++) x[j] = place[j * 32];
#pragma unroll
                for (int j = 0; j < LOADS; j++) {
                    column_factors factors = room.columns[left + j * COLUMN_LANES];
                    factors.update(x[j], first, second, row_sums);
                    place[j * 32] = x[j];
                    column_sums[j] = dot(x[j].at, next.at);
                }
                if (column < row)
                    add_across_lanes<1, PHASE_LANES>(column_sums, sums + left, COLUMN_LANES);
            }
        add_across_lanes<PHASE_LANES, 32>(row_sums.at, sums + top, 1);
    }

    /* Every other pass goes backwards, so that it starts with what the cache still has. */
    ND_INLINE void update_share(int step) const {
        int corner = (step + 1) / SIDE, all = squares_above(square_rows() - corner);
        int warp = threadIdx.x / 32, begin = all * warp / TRIANGLE_WARPS;
        int count = all * (warp + 1) / TRIANGLE_WARPS - begin;
        bool backwards = step % 2;
        int row = 0, column = backwards ? begin + count - 1 : begin;
        while (column > row) column -= ++row;
        while (count > 0) {
            int run = min(count, backwards ? column + 1 : row - column + 1);
            update_run(corner + row, corner + column, run, backwards ? -1 : 1);
            count -= run;
            row += backwards ? -1 : 1;
            column = backwards ? row : 0;
        }
    }

    /* As that of a reduction. */
    ND_INLINE scalar update_and_multiply(int step) const {
        const int i = threadIdx.x;
        __syncthreads();
        if (i / 32 < TRIANGLE_WARPS) update_share(step);
        __syncthreads();
        scalar total = 0;
        if (i > step && i < order) {
#pragma unroll 8
            for (int warp = 0; warp < TRIANGLE_WARPS; warp++) {
                total = total + warp_sums[warp * ORDER + i];
                warp_sums[warp * ORDER + i] = 0;
            }
        }
        return total;
    }
};
