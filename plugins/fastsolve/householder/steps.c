#include "steps.h"

#include "tiles.h"
#include "tuning/blocked.h"

static nd_kernel_name tiles_for(const nd_walk *walk, nd_kernel_id id, int64_t rows,
                                int64_t columns) {
    nd_dtype dtype = walk->call->operands[0].dtype;
    return (nd_kernel_name){id, dtype, nd_tile_variant(dtype, rows, columns)};
}

static nd_status launch_over(const nd_walk *walk, nd_kernel_launch *launch, int64_t columns) {
    if (!nd_kernel_exists(launch->name)) return ND_DECLINED;
    launch->grid[0] = nd_blocks_for(columns, nd_tile_form(launch->name).columns);
    launch->grid[1] = (unsigned)walk->call->batch;
    return nd_walk_launch(walk, launch);
}

nd_status nd_walk_launch_tiles(const nd_walk *walk, nd_kernel_launch *launch, int64_t rows,
                               int64_t columns) {
    launch->name = tiles_for(walk, launch->name.id, rows, columns);
    return launch_over(walk, launch, columns);
}

static int64_t rows_in_piece(const nd_reflectors *q, nd_operand x) {
    return q->pieces ? nd_blocks_for(x.rows, q->pieces) : x.rows;
}

/* One launch applies a panel to the columns after it, up to `stop`, and factors the next panel. The
 * very first scales all columns. */
static nd_status factor_panels(const nd_walk *walk, nd_kernel_name name, nd_operand a,
                               nd_operand sides, const nd_reflectors *to, int begin, int stop) {
    int reflectors = (int)rows_in_piece(to, to->tau);
    bool is_clustered = name.id == ND_KERNEL_FACTOR_CLUSTER_PANEL;
    nd_kernel_launch launch = {
        .name = name,
        .grid = {[2] = (unsigned)to->pieces},
        .team = is_clustered ? ND_TEAM_CLUSTER : ND_TEAM_BLOCK,
        .starts_early = walk->call->batch == 1,
        .integers = {[ND_PANEL_DONE] = begin, [ND_PANEL_START] = begin, [ND_PANEL_COLUMN] = begin},
        .operands = {[ND_PANEL_A] = nd_view_read(a),
                     [ND_PANEL_SIDES] = nd_view_read(sides),
                     [ND_PANEL_FACTORS] = to->factors,
                     [ND_PANEL_TAU] = to->tau,
                     [ND_PANEL_EXPONENTS] = to->exponents,
                     [ND_PANEL_SQUARES] = to->squares,
                     [ND_PANEL_GIVEN] = nd_view_read(to->given)}};
    int *at = launch.integers;
    for (int64_t columns = begin ? 1 : to->factors.columns;; columns = stop - at[ND_PANEL_COLUMN]) {
        if (is_clustered)
            launch.grid[2] = nd_cluster_blocks_for(a.rows - at[ND_PANEL_DONE],
                                                   nd_cluster_tile_rows(name.variant));
        ND_TRY(launch_over(walk, &launch, columns));
        if (is_clustered && nd_walk_skips_repeats(walk)) return ND_OK;
        at[ND_PANEL_DONE] = at[ND_PANEL_START];
        at[ND_PANEL_COLUMN] += (int)nd_tile_form(launch.name).columns;
        at[ND_PANEL_START] = at[ND_PANEL_COLUMN] < reflectors ? at[ND_PANEL_COLUMN] : reflectors;
        if (at[ND_PANEL_DONE] == reflectors || at[ND_PANEL_COLUMN] >= stop) return ND_OK;
        if (!is_clustered)
            launch.name.variant = nd_shorter_tile_variant(launch.name.variant,
                                                          rows_in_piece(to, a) - at[ND_PANEL_DONE]);
    }
}

nd_status nd_walk_factor(const nd_walk *walk, nd_operand a, nd_operand sides,
                         const nd_reflectors *to) {
    int columns = (int)to->factors.columns;
    nd_kernel_name name = tiles_for(walk, ND_KERNEL_FACTOR_PANEL, rows_in_piece(to, a), columns);
    return factor_panels(walk, name, a, sides, to, 0, columns);
}

nd_status nd_walk_factor_in_clusters(const nd_walk *walk, nd_operand a, nd_operand sides,
                                     const nd_reflectors *to, int64_t begin, int64_t stop) {
    int variant = nd_cluster_tile_variant(a.rows - begin, nd_walk_device(walk)->cluster_blocks);
    return factor_panels(walk, (nd_kernel_name){ND_KERNEL_FACTOR_CLUSTER_PANEL, a.dtype, variant},
                         a, sides, to, (int)begin, (int)stop);
}

nd_status nd_walk_reflect(const nd_walk *walk, const nd_reflectors *q, nd_operand source,
                          nd_operand exponents, nd_operand target, int flags) {
    nd_kernel_launch launch = {.name.id = ND_KERNEL_APPLY_REFLECTORS,
                               .grid = {[2] = (unsigned)q->pieces},
                               .integers = {flags},
                               .operands = {[ND_REFLECT_FACTORS] = nd_view_read(q->factors),
                                            [ND_REFLECT_TAU] = nd_view_read(q->tau),
                                            [ND_REFLECT_SOURCE] = nd_view_read(source),
                                            [ND_REFLECT_TARGET] = target,
                                            [ND_REFLECT_GIVEN] = nd_view_read(exponents)}};
    return nd_walk_launch_tiles(walk, &launch, rows_in_piece(q, target), target.columns);
}

nd_status nd_walk_copy(const nd_walk *walk, const nd_reflectors *source, nd_operand given,
                       nd_operand target, int kind) {
    nd_kernel_launch launch = {.name = {ND_KERNEL_COPY_COLUMNS, target.dtype, 0},
                               .grid = {[2] = (unsigned)source->pieces},
                               .integers = {kind},
                               .operands = {[ND_COPY_SOURCE] = nd_view_read(source->factors),
                                            [ND_COPY_TARGET] = target,
                                            [ND_COPY_EXPONENTS] = nd_view_read(source->exponents),
                                            [ND_COPY_GIVEN] = nd_view_read(given)}};
    launch.grid[0] = nd_blocks_for(walk->call->batch * rows_in_piece(source, target) *
                                       nd_blocks_for(target.columns, ND_COPY_RUN),
                                   nd_kernel_form_of(launch.name).threads);
    return nd_walk_launch(walk, &launch);
}
