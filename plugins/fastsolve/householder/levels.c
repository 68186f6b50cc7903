/* Columns that no tile holds are cut into pieces. Each piece is factored by itself, and their
 * triangles, stacked, are a shorter matrix with the same R. */
#include "steps.h"
#include "tiles.h"
#include "tuning/householder.h"

/* A piece has several times the rows of its triangle. */
enum { LEAST_PIECE_ROWS = 512, PIECE_ASPECT = 4 };

static bool needs_pieces(const nd_walk *walk, nd_operand a, int64_t piece_rows) {
    const nd_device_info *device = &walk->limits->devices[walk->device].info;
    return a.rows > nd_crossover_on(&nd_most_whole_column_rows, device, a.dtype) &&
           a.rows > piece_rows && nd_tile_variant(a.dtype, piece_rows, a.columns) < ND_TILE_SHAPES;
}

static nd_status find_largest(const nd_walk *walk, nd_operand exponents, nd_operand largest) {
    nd_kernel_launch launch = {.name.id = ND_KERNEL_LARGEST_EXPONENTS,
                               .grid = {(unsigned)largest.rows, (unsigned)walk->call->batch},
                               .operands = {nd_view_read(exponents), largest}};
    return nd_walk_launch(walk, &launch);
}

nd_status nd_walk_factor_levels(nd_walk *walk, nd_operand a, nd_operand sides, nd_levels *q) {
    int64_t n = a.columns, columns = n + sides.columns, piece_rows = LEAST_PIECE_ROWS;
    while (piece_rows < PIECE_ASPECT * n) piece_rows *= 2;
    nd_operand shared = ND_NO_OPERAND;
    for (q->count = 0; q->count < ND_MOST_LEVELS && needs_pieces(walk, a, piece_rows); q->count++) {
        int64_t pieces = nd_blocks_for(a.rows, piece_rows);
        if (pieces > ND_MOST_GRID_EXTENT) return ND_DECLINED;
        nd_reflectors *level = &q->levels[q->count];
        *level = (nd_reflectors){.pieces = pieces, .given = shared};
        level->factors = nd_walk_take(walk, a.dtype, a.rows, columns);
        level->tau = nd_walk_take(walk, a.dtype, pieces * n, 1);
        level->exponents = nd_walk_take(walk, ND_I32, pieces * columns, 1);
        shared = nd_walk_take(walk, ND_I32, columns, 1);
        nd_operand stack = nd_walk_take(walk, a.dtype, pieces * n, columns);
        ND_TRY(nd_walk_factor(walk, a, sides, level));
        ND_TRY(find_largest(walk, level->exponents, shared));
        ND_TRY(nd_walk_copy(walk, level, shared, stack, ND_COPY_UPPER));
        a = nd_view_block(stack, 0, 0, stack.rows, n);
        if (columns > n) sides = nd_view_from(stack, 0, n);
    }
    q->last.given = shared;
    q->last.factors = nd_walk_take(walk, a.dtype, a.rows, columns);
    return nd_walk_factor(walk, a, sides, &q->last);
}

nd_status nd_walk_reflect_levels(nd_walk *walk, const nd_levels *q, nd_operand source,
                                 nd_operand exponents, nd_operand target, int flags) {
    const nd_reflectors *level = &q->last;
    for (int next = q->count - 1; next >= 0; level = &q->levels[next--]) {
        nd_operand stack = nd_walk_take(walk, target.dtype, level->factors.rows, target.columns);
        ND_TRY(nd_walk_reflect(walk, level, source, ND_NO_OPERAND, stack, flags));
        source = stack;
    }
    return nd_walk_reflect(walk, level, source, exponents, target, flags);
}
