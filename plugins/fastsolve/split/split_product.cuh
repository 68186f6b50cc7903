/* C = alpha A B + beta C from the split lines of A and B, wherever that is as accurate as f32. It
 * leaves the rest of C to the plain product. */
#pragma once

#include "tensor_pipeline.cuh"

/* Whether every row and column of the tile are both large in an eighth of their terms. Then |A||B|
 * is far above what the small terms lose, and no element rests on a few products, which f32 might
 * have got exactly. Every lane of the warp must call this. */
ND_INLINE bool has_many_large_terms(const parameters &p, const c_tile &tile) {
    const int inner = p.integers[ND_SPLIT_INNER];
    int small_in_a = 0, small_in_b = 0;
#pragma unroll
    for (int line = threadIdx.x % 32; line < ND_SPLIT_LINES; line += 32) {
        small_in_a = max(small_in_a, inner - facts_of(p, tile.a * ND_SPLIT_LINES + line)->large);
        small_in_b = max(small_in_b, inner - facts_of(p, tile.b * ND_SPLIT_LINES + line)->large);
    }
    return inner - largest_in_warp(small_in_a) - largest_in_warp(small_in_b) > inner / 8;
}

/* Where neighbouring terms cancel, the running sums of f32 stay small and so round very little.
 * That shows in a sample of the steps' sums, whose squares fall far short of those of unrelated
 * terms. The updates of an elimination always cancel so, and their error bound allows for it. */
constexpr int SAMPLE_STEP = 21, SHORTFALL = 4;

/* Every lane of the warp must call this. */
ND_INLINE bool neighbours_cancel(const parameters &p, const c_tile &tile, float squares) {
    float unrelated = 0;
#pragma unroll
    for (int i = 0; i < SUMS; i += SAMPLE_STEP)
        unrelated += facts_of(p, tile.a * ND_SPLIT_LINES + row_of_sum(i))->squares *
                     facts_of(p, tile.b * ND_SPLIT_LINES + column_of_sum(i))->squares;
    float excess = SHORTFALL * squares - unrelated / float(p.integers[ND_SPLIT_INNER]);
#pragma unroll
    for (int step = 16; step > 0; step /= 2) excess += from_partner(excess, step);
    return excess < 0;
}

/* Returns false if the warp has left its rows of the tile as they were. */
ND_INLINE bool compute_tile(const parameters &p, const c_tile &tile, tile_pipeline &pipeline) {
    tile_sums totals = {}, sums = {};
    float squares = 0;
#pragma unroll 1
    for (int step = 0; step < p.integers[ND_SPLIT_STEPS]; step++) {
        pipeline.multiply(sums, tile_at(p, tile.a, step), tile_at(p, tile.b, step));
#pragma unroll
        for (int i = 0; i < SUMS; i++) {
            totals[i] += sums[i];
            if (i % SAMPLE_STEP == 0) squares = add_square(squares, sums[i]);
        }
    }
    if (p.integers[ND_SPLIT_ACCURACY] == ND_SPLIT_PLAIN && neighbours_cancel(p, tile, squares))
        return false;
#pragma unroll
    for (int i = 0; i < SUMS; i++)
        totals[i] = totals[i] * facts_of(p, tile.a * ND_SPLIT_LINES + row_of_sum(i))->unit *
                    facts_of(p, tile.b * ND_SPLIT_LINES + column_of_sum(i))->unit;
    tile.finish(
        p, totals, [](int i) { return row_of_sum(i); }, [](int i) { return column_of_sum(i); });
    return true;
}

ND_INLINE void fetch_tile(const parameters &p, const c_tile &tile, tile_pipeline &pipeline) {
    if (threadIdx.x % 32 == 0) {
#pragma unroll 1
        for (int step = 0; step < p.integers[ND_SPLIT_STEPS]; step++)
            pipeline.fetch(tile_at(p, tile.a, step), tile_at(p, tile.b, step));
    }
    __syncwarp();
}

ND_INLINE void split_product(const parameters &p) {
    tile_pipeline pipeline;
    __syncthreads();
    const int tiles = p.integers[ND_SPLIT_ROW_TILES] * p.integers[ND_SPLIT_COLUMN_TILES];
    const int warp = __shfl_sync(WARP, int(threadIdx.x / 32), 0);
#pragma unroll 1
    for (int number = blockIdx.x; number < tiles; number += gridDim.x) {
        const c_tile tile(p, number);
        const bool is_split = has_many_large_terms(p, tile);
        if (warp == ND_MULTIPLYING_THREADS / 32) {
            if (is_split) fetch_tile(p, tile, pipeline);
            continue;
        }
        const bool is_done = is_split && compute_tile(p, tile, pipeline);
        if (threadIdx.x % 32 == 0) tile.verdict->is_plain[warp] = !is_done;
    }
}
