/* C = alpha A B + beta C from the split lines of A and B, if those hold the product as well as f32
 * would. It tells the plain product that follows whether anything is left to do. */
#pragma once

#include "tensor_pipeline.cuh"

/* Neighbouring blocks take tiles from a band of this many rows of them, and so share the L2 cache.
 */
constexpr int BAND = 16;

/* Whether every row and column are both large in an eighth of their terms. Then |A||B| is far above
 * what the small terms lose, and no element of C rests on a few products, which f32 might have got
 * exactly. Every thread of the block must call this. */
ND_INLINE bool is_held_by_split(const parameters &p) {
    __shared__ int fewest[2];
    const operand &counts = p.operands[ND_SPLIT_COUNTS];
    const int inner = p.integers[ND_SPLIT_INNER];
    const int of_a = p.integers[ND_SPLIT_ROW_TILES] * (ND_SPLIT_LINES / ND_SPLITTING_LINES);
    if (threadIdx.x < 2) fewest[threadIdx.x] = inner;
    __syncthreads();
    for (int i = threadIdx.x; i < counts.rows; i += THREADS)
        atomicMin(&fewest[i >= of_a], ((const int *)counts.data)[i]);
    __syncthreads();
    return fewest[0] - (inner - fewest[1]) > inner / 8;
}

/* Calls visit(tile of A's lines, tile of B's) for the block's tiles of C. */
template <class Visit> ND_INLINE void for_each_tile(const parameters &p, Visit visit) {
    const int rows = p.integers[ND_SPLIT_ROW_TILES], columns = p.integers[ND_SPLIT_COLUMN_TILES];
#pragma unroll 1
    for (int tile = blockIdx.x; tile < rows * columns; tile += gridDim.x) {
        int first = tile / (BAND * columns) * BAND, height = min(BAND, rows - first);
        int within = tile - first * columns;
        visit(first + within % height, rows + within / height);
    }
}

/* All of C's old elements are read before any is written, so that the reads overlap. */
ND_INLINE void finish_tile(const parameters &p, const tile_sums &totals, int a_tile, int b_tile) {
    const operand &c = p.operands[ND_SPLIT_C];
    const float *units = (const float *)p.operands[ND_SPLIT_UNITS].data;
    const float *row_units = units + a_tile * ND_SPLIT_LINES;
    const float *column_units = units + b_tile * ND_SPLIT_LINES;
    const scalar alpha = read_factor(p, ALPHA), beta = read_factor(p, BETA);
    const int first_row = a_tile * ND_SPLIT_LINES;
    const int first_column = (b_tile - p.integers[ND_SPLIT_ROW_TILES]) * (ND_SPLIT_LINES / PARTS);
    auto is_inside = [&](int i) {
        return first_row + row_of_sum(i) < c.rows &&
               first_column + column_of_sum(i) / PARTS < c.columns;
    };
    auto place_of = [&](int i) {
        return (scalar *)c.data + (long long)(first_row + row_of_sum(i)) * c.row_stride +
               (first_column + column_of_sum(i) / PARTS);
    };
    scalar results[SUMS / PARTS];
#pragma unroll
    for (int i = 0; i < SUMS; i += PARTS) {
        scalar product;
        set_parts(product, totals[i], totals[i + PARTS - 1]);
        results[i / PARTS] = scaled(alpha, product * read_global(row_units + row_of_sum(i)) *
                                               read_global(column_units + column_of_sum(i)));
    }
    if (!is_zero(beta)) {
#pragma unroll
        for (int i = 0; i < SUMS; i += PARTS)
            results[i / PARTS] =
                results[i / PARTS] + scaled(beta, is_inside(i) ? *place_of(i) : scalar(0));
    }
#pragma unroll
    for (int i = 0; i < SUMS; i += PARTS)
        if (is_inside(i)) write_global(place_of(i), results[i / PARTS]);
}

ND_INLINE void split_product(const parameters &p) {
    tile_pipeline pipeline;
    const bool is_held = is_held_by_split(p);
    if (blockIdx.x == 0 && threadIdx.x == 0) {
        scalar *plain = (scalar *)p.operands[ND_SPLIT_PLAIN].data;
        plain[0] = is_held ? scalar(0) : read_factor(p, ALPHA);
        plain[1] = is_held ? scalar(1) : read_factor(p, BETA);
    }
    if (!is_held) return;
    const int steps = p.integers[ND_SPLIT_STEPS];
    if (threadIdx.x < ND_MULTIPLYING_THREADS) {
        for_each_tile(p, [&](int a_tile, int b_tile) {
            tile_sums totals = {}, sums = {};
#pragma unroll 1
            for (int step = 0; step < steps; step++) {
                pipeline.multiply(sums, tile_at(p, a_tile, step), tile_at(p, b_tile, step));
#pragma unroll
                for (int i = 0; i < SUMS; i++) totals[i] += sums[i];
            }
            finish_tile(p, totals, a_tile, b_tile);
        });
    } else if (threadIdx.x == ND_MULTIPLYING_THREADS) {
        for_each_tile(p, [&](int a_tile, int b_tile) {
#pragma unroll 1
            for (int step = 0; step < steps; step++)
                pipeline.fetch(tile_at(p, a_tile, step), tile_at(p, b_tile, step));
        });
    }
}
