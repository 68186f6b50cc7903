/* How reductions and scans cut up their index space. */
#include "engine.h"

#include <stdlib.h>

enum { TILE_POINTS = 2048, LONG_TILE_POINTS = 8192, SEARCH_DEPTH = 8 };

static int64_t distance(const nd_kernel_call *call, int dimension) {
    int64_t sum = 0;
    for (int i = 0; i < call->input_count; i++)
        if (call->inputs[i].dtype != ND_DTYPE_NONE)
            sum += llabs(call->inputs[i].strides[dimension]);
    return sum;
}

/* Of the last kept and the last reduced dimension not yet taken: is the latter nearer in memory? */
static bool runs_along(const nd_kernel_call *call, int kept, int along) {
    if (kept < 0 || along < call->kept_rank) return kept < 0;
    return distance(call, along) <= distance(call, kept);
}

static bool searches(const nd_kernel_call *call) {
    return call->reduction == ND_REDUCE_ARGMIN || call->reduction == ND_REDUCE_ARGMAX;
}

/* The size may follow the program only where the order of combining does not matter, so that fusing
 * never changes a sum. Lines side by side are long too: short runs of memory are slow to stream. */
static int64_t tile_points(const nd_kernel_call *call) {
    int kept = call->kept_rank - 1;
    if (!runs_along(call, kept, call->rank - 1))
        return call->extents[kept] > TILE_POINTS || searches(call) ? LONG_TILE_POINTS : TILE_POINTS;
    return call->reduction >= ND_REDUCE_MIN && call->result == 0 ? LONG_TILE_POINTS : TILE_POINTS;
}

/* A tile grows in the order of memory. It takes the reduced dimensions from the last, so that each
 * of its lines is one stretch of their C order. A search notes positions once a tile, so the
 * lines leave it room for several elements of each. */
void nd_line_tiling_choose(nd_line_tiling *lines, const nd_kernel_call *call, int64_t shortest) {
    int rank = call->rank, kept_rank = call->kept_rank;
    nd_axis axes[ND_MAX_RANK];
    int64_t budget = tile_points(call), length = 1;
    int64_t depth = searches(call) && !runs_along(call, kept_rank - 1, rank - 1)
                        ? nd_least(SEARCH_DEPTH, call->extents[rank - 1])
                        : 1;
    budget /= depth;
    for (int kept = kept_rank - 1, along = rank - 1; kept >= 0 || along >= kept_rank;) {
        int d = runs_along(call, kept, along) ? along-- : kept--;
        axes[d] = (nd_axis){d, call->extents[d], 1};
        if (d == rank - 1) budget *= depth;
        budget = nd_axis_take(&axes[d], budget);
        if (d >= kept_rank) length *= axes[d].block;
    }
    lines->contiguous =
        kept_rank == 0 || (runs_along(call, kept_rank - 1, rank - 1) && length >= shortest);
    lines->kept =
        lines->contiguous ? (nd_axis_range){0, kept_rank} : (nd_axis_range){rank - kept_rank, rank};
    lines->along =
        lines->contiguous ? (nd_axis_range){kept_rank, rank} : (nd_axis_range){0, rank - kept_rank};
    lines->tiling.rank = rank;
    for (int d = 0; d < rank; d++)
        lines->tiling
            .axes[d < kept_rank ? lines->kept.begin + d : lines->along.begin + d - kept_rank] =
            axes[d];
    lines->groups = nd_tiling_tiles(&lines->tiling, lines->kept);
    lines->chunks = nd_tiling_tiles(&lines->tiling, lines->along);
    lines->width = nd_tiling_capacity(&lines->tiling, lines->kept);
    lines->capacity = lines->width * length;
}

nd_lines nd_lines_of(const nd_line_tiling *lines, const nd_tile *tile, bool first) {
    int64_t count = nd_tile_points(tile, lines->kept), length = nd_tile_points(tile, lines->along);
    int64_t position = 0;
    for (int i = lines->along.begin; i < lines->along.end; i++)
        position = position * lines->tiling.axes[i].extent + tile->origin[i];
    return (nd_lines){.count = count,
                      .length = length,
                      .line_stride = lines->contiguous ? length : 1,
                      .element_stride = lines->contiguous ? 1 : count,
                      .position = position,
                      .first = first};
}
