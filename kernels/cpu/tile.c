#include "tile.h"

int64_t nd_axis_take(nd_axis *axis, int64_t budget) {
    axis->block = nd_least(axis->extent, budget);
    return axis->block == budget ? 1 : (int)budget / (int)axis->block;
}

int64_t nd_tiling_tiles(const nd_tiling *tiling, nd_axis_range span) {
    int64_t tiles = 1;
    for (int i = span.begin; i < span.end; i++)
        tiles *= nd_divide_up(tiling->axes[i].extent, tiling->axes[i].block);
    return tiles;
}

int64_t nd_tiling_capacity(const nd_tiling *tiling, nd_axis_range span) {
    int64_t points = 1;
    for (int i = span.begin; i < span.end; i++) points *= tiling->axes[i].block;
    return points;
}

static void place(nd_tile *tile, int i, int64_t origin) {
    const nd_axis *axis = &tile->tiling->axes[i];
    tile->origin[i] = origin;
    tile->counts[i] = nd_least(axis->block, axis->extent - origin);
}

void nd_tile_seek(nd_tile *tile, nd_axis_range span, int64_t index) {
    for (int i = span.end - 1; i >= span.begin; i--) {
        const nd_axis *axis = &tile->tiling->axes[i];
        int64_t tiles = nd_divide_up(axis->extent, axis->block);
        place(tile, i, (index < tiles ? index : index % tiles) * axis->block);
        index = index < tiles ? 0 : index / tiles;
    }
}

void nd_tile_advance(nd_tile *tile, nd_axis_range span) {
    for (int i = span.end - 1; i >= span.begin; i--) {
        int64_t next = tile->origin[i] + tile->counts[i];
        bool wraps = next == tile->tiling->axes[i].extent;
        place(tile, i, wraps ? 0 : next);
        if (!wraps) return;
    }
}

int64_t nd_tile_points(const nd_tile *tile, nd_axis_range span) {
    int64_t points = 1;
    for (int i = span.begin; i < span.end; i++) points *= tile->counts[i];
    return points;
}

void nd_footprint_find(nd_footprint *footprint, const nd_tile *tile, nd_axis_range span,
                       const nd_kernel_operand *operand) {
    int rank = 0;
    int64_t offset = 0;
    footprint->counts[0] = footprint->strides[0] = 1;
    for (int i = span.begin; i < span.end; i++) {
        int64_t count = tile->counts[i], stride = operand->strides[tile->tiling->axes[i].dimension];
        offset += tile->origin[i] * stride;
        if (count == 1) continue;
        if (rank > 0 && footprint->strides[rank - 1] == count * stride)
            count *= footprint->counts[--rank];
        footprint->counts[rank] = count;
        footprint->strides[rank++] = stride;
    }
    footprint->rank = rank ? rank : 1;
    footprint->offset = offset;
}

/* The offset of the `index`th point of the first `rank` axes. */
static int64_t offset_of(const nd_footprint *footprint, int rank, int64_t index) {
    int64_t offset = footprint->offset;
    for (int i = rank - 1; i > 0; i--) {
        offset += index % footprint->counts[i] * footprint->strides[i];
        index /= footprint->counts[i];
    }
    return offset + index * footprint->strides[0];
}

static int64_t points_of(const nd_footprint *footprint, int rank) {
    int64_t points = 1;
    for (int i = 0; i < rank; i++) points *= footprint->counts[i];
    return points;
}

/* Copies a plane at a time: the last axis, and the longest of the others. */
static void transfer(const nd_footprint *footprint, const nd_loops *loops,
                     const nd_kernel_operand *operand, char *values, bool storing) {
    int64_t size = (int64_t)nd_dtype_describe(operand->dtype)->bytes;
    nd_copy_loop copy = loops->copy[__builtin_ctzll((uint64_t)size)];
    int last = footprint->rank - 1, longest = 0;
    for (int i = 1; i < last; i++)
        if (footprint->counts[i] >= footprint->counts[longest]) longest = i;
    int64_t rows = last ? footprint->counts[longest] : 1, columns = footprint->counts[last];
    int64_t inner = 1, outer = points_of(footprint, longest);
    for (int i = longest + 1; i < last; i++) inner *= footprint->counts[i];

    int64_t row = footprint->strides[longest] * size, column = footprint->strides[last] * size;
    int64_t dense_row = inner * columns * size;
    nd_plane plane = storing ? (nd_plane){rows, columns, row, column, dense_row, size}
                             : (nd_plane){rows, columns, dense_row, size, row, column};
    for (int64_t i = 0; i < outer; i++) {
        for (int64_t line = i * rows * inner, end = line + inner; line < end; line++) {
            char *strided = (char *)operand->data + offset_of(footprint, last, line) * size;
            char *dense = values + line * columns * size;
            copy(storing ? strided : dense, storing ? dense : strided, &plane);
        }
    }
}

void nd_footprint_load(const nd_footprint *footprint, const nd_loops *loops,
                       const nd_kernel_operand *operand, void *values) {
    transfer(footprint, loops, operand, values, false);
}

void nd_footprint_store(const nd_footprint *footprint, const nd_loops *loops,
                        const nd_kernel_operand *operand, const void *values) {
    transfer(footprint, loops, operand, (char *)values, true);
}

void nd_footprint_offsets(const nd_footprint *footprint, int64_t *offsets) {
    int last = footprint->rank - 1;
    int64_t lines = points_of(footprint, last);
    int64_t length = footprint->counts[last], stride = footprint->strides[last];
    for (int64_t line = 0; line < lines; line++) {
        int64_t first = offset_of(footprint, last, line);
        for (int64_t i = 0; i < length; i++) *offsets++ = first + i * stride;
    }
}
