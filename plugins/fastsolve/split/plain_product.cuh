/* The rows of C's tiles that the split product has left, each element as one chain of fused
 * multiply-adds in f32. A block takes a tile, and a thread four squares of 4 x 4 in it. */
#pragma once

#include "real_product.cuh"

constexpr int DEPTH = 2 * PACK_TERMS, PITCH = ND_SPLIT_LINES + 4, HALF = ND_SPLIT_LINES / 2;
constexpr int SIDE = 8;

/* The terms of one step, with the lines side by side. */
using staged_lines = float[DEPTH][PITCH];

/* Which line is the i-th of the thread at this place along one side of the tile. */
ND_INLINE int line_at(int place, int i) { return i / 4 * HALF + place * 4 + i % 4; }

ND_INLINE void read_side(float (&x)[SIDE], const float *lines, int place) {
    const float4 words[] = {*(const float4 *)(lines + line_at(place, 0)),
                            *(const float4 *)(lines + line_at(place, 4))};
    memcpy(x, words, sizeof x);
}

ND_INLINE void add_step(tile_sums &sums, const staged_lines (&both)[2], int down, int across) {
#pragma unroll
    for (int term = 0; term < DEPTH; term++) {
        float a[SIDE], b[SIDE];
        read_side(a, both[0][term], down);
        read_side(b, both[1][term], across);
#pragma unroll
        for (int i = 0; i < SUMS; i++) sums[i] = fma(a[i / SIDE], b[i % SIDE], sums[i]);
    }
}

ND_INLINE void plain_product(const parameters &p) {
    __shared__ __align__(16) staged_lines staged[2][2];
    const c_tile tile(p, blockIdx.x);
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const unsigned wanted =
        __ballot_sync(WARP, lane < THREADS / 32 && tile.verdict->is_plain[lane]);
    if (!wanted) return;

    /* A warp loads two packs of each of 16 lines. */
    const int own = warp * 16 + lane % 16, own_pack = lane / 16;
    const int down = warp / 2 * 4 + lane / 8, across = warp % 2 * 8 + lane % 8;
    const real_line lines[] = {
        {p, tile.a * ND_SPLIT_LINES + own, false},
        {p, (tile.b - p.integers[ND_SPLIT_ROW_TILES]) * ND_SPLIT_LINES + own, true}};
    const int steps = (p.integers[ND_SPLIT_INNER] + DEPTH - 1) / DEPTH;
    tile_sums sums = {};
#pragma unroll 1
    for (int step = 0; step <= steps; step++) {
        float next[2][PACK_TERMS];
#pragma unroll
        for (int i = 0; i < 2; i++) lines[i].load(next[i], 2 * step + own_pack);
        if (step > 0) add_step(sums, staged[(step - 1) % 2], down, across);
#pragma unroll
        for (int i = 0; i < 2 * PACK_TERMS; i++)
            staged[step % 2][i / PACK_TERMS][own_pack * PACK_TERMS + i % PACK_TERMS][own] =
                next[i / PACK_TERMS][i % PACK_TERMS];
        __syncthreads();
    }
    auto row_of = [&](int i) {
        int row = line_at(down, i / SIDE);
        return wanted >> row / WARP_ROWS & 1 ? row : p.operands[ND_SPLIT_C].rows;
    };
    tile.finish(p, sums, row_of, [&](int i) { return line_at(across, i % SIDE); });
}
