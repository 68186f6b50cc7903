/* Eigh of one large matrix on the whole device: a reduction that keeps the matrix on chip or goes
 * through a wider band, divide and conquer with a product for each level, and a back-transformation
 * by panels of reflectors. Nothing waits for the device. The matrices of a batch go one by one. */
#include "forms.h"
#include "grid_stages.h"
#include "stages.h"
#include "tuning/spectral.h"
#include "two_stage.h"
#include "walk.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

enum { WARP_LANES = 32, TILE_SIDE = 32, PLACES_PER_BLOCK = ND_GRID_STEP_THREADS / WARP_LANES };

/* Leaves and panels are multiples of this, so that all that BLAS sees is aligned. */
enum { ORDER_UNIT = 4 };

typedef struct problem {
    nd_walk *walk;
    nd_grid_sizes sizes;
    nd_dtype dtype, real;
    int64_t n, leaf, places, panel, panels;
    bool with_vectors, has_two_stages;
    nd_two_stage two_stage;
    nd_operand a, values, vectors, info;

    /* The workspace. `cleared` spans the parts from `band` to `reflectors`. */
    nd_operand cleared, band, exchange, tree_values, leaf_vectors, gains, reflectors;
    nd_operand largest, records, scratch, ranks, inverses, triangles, projection;

    /* The first holds the working copy, and later V T. The first two take turns with the band's
     * vectors. The third holds a level's own vectors, and later the result. */
    void *squares[3];
} problem;

static int64_t round_up(int64_t x, int64_t unit) { return (x + unit - 1) / unit * unit; }
static int64_t larger(int64_t x, int64_t y) { return x > y ? x : y; }

static nd_operand take(const problem *p, bool wanted, nd_dtype dtype, int64_t rows,
                       int64_t columns) {
    return wanted ? nd_walk_take_for(p->walk, 1, dtype, rows, columns) : ND_NO_OPERAND;
}

static nd_status launch(const problem *p, nd_kernel_launch kernel) {
    return nd_walk_submit(p->walk, &kernel);
}

static nd_status multiply_batch(const problem *p, int64_t batch, nd_operand c, nd_operand a,
                                nd_operand b, uint32_t flags) {
    return nd_walk_blas(p->walk, (nd_call){.routine = ND_BLAS_GEMM,
                                           .accuracy = ND_ACCURACY_NORMWISE,
                                           .flags = p->dtype == p->real ? 0 : flags,
                                           .batch = batch,
                                           .alpha = {1},
                                           .operands = {a, b, c}});
}

static const nd_grid_sizes *sizes_for(const nd_launcher *launcher) {
    return launcher->lowers_thresholds ? &nd_lowered_grid_sizes : &nd_measured_grid_sizes;
}

static int64_t most_blocks(const nd_launcher *launcher, int device) {
    return nd_smaller(launcher->devices[device].info.multiprocessors,
                      sizes_for(launcher)->most_blocks);
}

static bool needs_two_stages(const nd_launcher *launcher, int device, const nd_operand *a) {
    const nd_device_info *info = &launcher->devices[device].info;
    return a->rows > (launcher->lowers_thresholds
                          ? ND_MOST_LOWERED_ONE_STAGE_ORDER
                          : nd_crossover_on(&nd_most_one_stage_order, info, a->dtype));
}

static int64_t pitch_of(const problem *p) {
    return round_up(p->n, ND_LINE_BYTES / nd_spectral_bytes(p->dtype));
}

/* Of a block's columns, from which on they fit in its shared memory. */
static int64_t first_resident(const problem *p, int64_t order, int64_t blocks, bool is_triangle) {
    int64_t bytes = nd_spectral_bytes(p->dtype), packet = ND_PACKET_BYTES / bytes;
    int64_t room = (ND_GRID_SHARED_BYTES - nd_grid_room_bytes(p->dtype)) / bytes;
    int64_t slant = is_triangle ? blocks / packet * packet : 0,
            first = nd_blocks_for(order, blocks);
    for (int64_t kept = 0; first > 0 && kept < p->sizes.most_resident; kept++, first--) {
        room -= round_up(order, packet) - (first - 1) * slant;
        if (room < 0) break;
    }
    return first;
}

/* The launch for what is left of the matrix, but for its operands. It ends where another launch
 * would have fewer threads, fewer blocks or more columns on chip. Launches on a triangle all have
 * the same blocks, as their exchange needs. */
static nd_kernel_launch reduction_for(const problem *p, int64_t order) {
    const nd_grid_sizes *sizes = &p->sizes;
    int64_t packets = nd_blocks_for(order * nd_spectral_bytes(p->dtype), ND_PACKET_BYTES);
    int64_t all = most_blocks(p->walk->limits, p->walk->device);
    int64_t blocks = nd_smaller(nd_blocks_for(order, sizes->least_owned), all);
    bool is_triangle = packets > (int64_t)ND_GRID_THREADS * nd_grid_packets(ND_GRID_TRIANGLE - 1) ||
                       first_resident(p, order, blocks, false) > 0;
    if (is_triangle) blocks = all;
    int variant = is_triangle ? ND_GRID_TRIANGLE : 0;
    variant += packets > sizes->most_threads * nd_grid_packets(variant);
    int64_t threads =
        larger(nd_blocks_for(packets, nd_grid_packets(variant)), nd_blocks_for(order, blocks));
    int64_t steps = is_triangle                   ? sizes->step_unit
                    : order <= sizes->last_launch ? order
                                                  : round_up(order / 4, sizes->step_unit);
    return (nd_kernel_launch){{ND_KERNEL_GRID_REDUCTION, p->dtype, variant},
                              .grid = {(unsigned)blocks},
                              .threads = (unsigned)round_up(threads, WARP_LANES),
                              .team = ND_TEAM_GRID,
                              .integers = {[ND_GRID_STEPS] = (int)steps,
                                           [ND_GRID_FIRST_RESIDENT] =
                                               (int)first_resident(p, order, blocks, is_triangle)}};
}

/* A smaller order may have wider panels. It must not need more room, since the Gram route plans for
 * one order and goes on to smaller ones. */
static nd_operand take_panel_rows(const problem *p, int64_t columns) {
    int64_t widest = nd_smaller(p->sizes.most_panel, round_up(p->n, ORDER_UNIT));
    nd_operand room = take(p, p->with_vectors, p->dtype, widest, columns);
    return nd_view_packed(room.data, room.dtype, p->panel, columns);
}

static void lay_out(problem *p) {
    bool vectors = p->with_vectors;
    int64_t pitch = pitch_of(p), padded = p->panels * p->panel;
    size_t start = p->walk->used_bytes;
    p->band = take(p, true, p->real, p->places, ND_BAND_COLUMNS);
    if (p->has_two_stages) {
        p->two_stage =
            (nd_two_stage){.walk = p->walk, .sizes = p->sizes, .dtype = p->dtype, .n = p->n};
        nd_two_stage_take_zeros(&p->two_stage, vectors);
    } else {
        nd_kernel_launch first = reduction_for(p, p->n);
        int64_t shares = first.name.variant >= ND_GRID_TRIANGLE ? first.grid[0] + 1 : 0;
        p->exchange = take(p, true, p->dtype, pitch, ND_EXCHANGE_COLUMNS + shares);
    }
    p->tree_values = take(p, true, p->real, p->places, 1);
    p->leaf_vectors = take(p, true, p->real, round_up(p->leaf, ND_STRIP_ROWS), p->places);
    p->gains = take(p, vectors || p->has_two_stages, p->dtype, padded, 1);
    p->reflectors = take(p, vectors, p->dtype, pitch, padded);
    int64_t cleared = (int64_t)(p->walk->used_bytes - start) / nd_spectral_bytes(p->dtype);
    p->cleared = nd_view_packed(p->band.data, p->dtype, cleared, 1);

    if (p->has_two_stages) nd_two_stage_take_room(&p->two_stage);
    int64_t tiles = nd_blocks_for(p->n, TILE_SIDE);
    p->largest = take(p, true, ND_I32, nd_smaller(tiles * tiles, ND_GRID_STEP_THREADS), 1);
    p->records = take(p, true, p->real, ND_RECORD_REALS * p->leaf,
                      (nd_merge_levels(p->leaf) + 1) * (p->places / p->leaf));
    p->scratch = take(p, true, p->real, p->places, ND_MERGE_SCRATCH_REALS);
    p->ranks = take(p, true, ND_I32, p->n, 1);
    p->inverses = take_panel_rows(p, padded);
    p->triangles = take_panel_rows(p, padded);
    p->projection = take_panel_rows(p, p->n);
    int64_t side = vectors ? larger(larger(pitch, padded), p->places) : pitch;
    p->squares[0] = take(p, true, p->dtype, side, side).data;
    p->squares[1] = take(p, vectors, p->real, p->places, p->places).data;
    p->squares[2] = take(p, vectors, p->dtype, side, side).data;
}

static problem problem_of(nd_walk *walk) {
    const nd_operand *x = walk->call->operands;
    problem p = {.walk = walk,
                 .sizes = *sizes_for(walk->limits),
                 .dtype = x[ND_EIGH_A].dtype,
                 .real = x[ND_EIGH_VALUES].dtype,
                 .n = x[ND_EIGH_A].rows,
                 .with_vectors = x[ND_EIGH_VECTORS].dtype != ND_DTYPE_NONE,
                 .has_two_stages = needs_two_stages(walk->limits, walk->device, &x[ND_EIGH_A])};
    int64_t leaves = 2;
    while (leaves * p.sizes.most_leaf < p.n) leaves *= 2;
    p.leaf = round_up(nd_blocks_for(p.n, leaves), ORDER_UNIT);
    p.places = leaves * p.leaf;
    p.panels = nd_blocks_for(p.n, p.sizes.most_panel);
    p.panel = round_up(nd_blocks_for(p.n, p.panels), ORDER_UNIT);
    lay_out(&p);
    return p;
}

/* n rows of a matrix with the working copy's pitch. */
static nd_operand pitched(const problem *p, void *data, int64_t columns) {
    return nd_view_block(nd_view_packed(data, p->dtype, pitch_of(p), columns), 0, 0, p->n, columns);
}

/* The first of a batch of blocks that lie so many elements apart. */
static nd_operand blocks_of(nd_operand x, int64_t rows, int64_t columns, int64_t apart) {
    x.batch_stride = apart;
    return nd_view_block(x, 0, 0, rows, columns);
}

static nd_status load(const problem *p, nd_operand copy) {
    nd_kernel_name name = {ND_KERNEL_GRID_STEP, p->dtype, 0};
    ND_TRY(launch(p, (nd_kernel_launch){name, .grid = {(unsigned)p->largest.rows},
                                        .integers = {ND_SURVEY},
                                        .operands = {p->a, p->largest, p->cleared}}));
    return launch(p, (nd_kernel_launch){name,
                                        .grid = {nd_blocks_for(copy.rows, TILE_SIDE),
                                                 nd_blocks_for(copy.columns, TILE_SIDE)},
                                        .integers = {ND_LOAD},
                                        .operands = {p->a, p->largest, copy, p->band, p->info}});
}

static nd_status reduce(const problem *p) {
    nd_operand copy = nd_view_packed(p->squares[0], p->dtype, pitch_of(p), p->n);
    ND_TRY(load(p, copy));
    if (p->has_two_stages)
        return nd_two_stage_reduce(&p->two_stage, pitched(p, copy.data, p->n), p->reflectors,
                                   p->gains, p->band);
    bool was_triangle = false;
    for (int64_t k = 0; k < p->n;) {
        nd_kernel_launch kernel = reduction_for(p, p->n - k);
        bool is_triangle = kernel.name.variant >= ND_GRID_TRIANGLE;
        unsigned tiles = nd_blocks_for(p->n - k, TILE_SIDE);
        nd_operand rest = nd_view_block(copy, k, k, p->n - k, p->n - k);
        if (was_triangle && !is_triangle)
            ND_TRY(launch(p, (nd_kernel_launch){{ND_KERNEL_GRID_STEP, p->dtype, 0},
                                                .grid = {tiles, tiles},
                                                .integers = {ND_MIRROR},
                                                .operands = {rest}}));
        kernel.operands[ND_GRID_MATRIX] = nd_view_from(copy, k, k);
        kernel.operands[ND_GRID_REFLECTORS] = nd_view_from(p->reflectors, k, k);
        kernel.operands[ND_GRID_GAINS] = nd_view_from(p->gains, k, 0);
        kernel.operands[ND_GRID_BAND] = nd_view_from(p->band, k, 0);
        kernel.operands[ND_GRID_EXCHANGE] = nd_view_from(p->exchange, k, 0);
        ND_TRY(launch(p, kernel));
        k += kernel.integers[ND_GRID_STEPS];
        was_triangle = is_triangle;
    }
    return ND_OK;
}

static nd_operand leaves_of(const problem *p, int64_t rows) {
    return blocks_of(p->leaf_vectors, rows, p->leaf, p->leaf_vectors.rows * p->leaf);
}

/* They are a batch for the kernels that take a band in one block. */
static nd_status solve_leaves(const problem *p) {
    unsigned count = nd_blocks_for(p->n, p->leaf);
    int64_t columns = nd_merge_levels(p->leaf) + 1;
    nd_operand records = blocks_of(p->records, p->records.rows, columns, p->records.rows * columns);
    nd_operand band = nd_view_read(blocks_of(p->band, p->leaf, ND_BAND_COLUMNS, p->leaf));
    ND_TRY(launch(p, (nd_kernel_launch){{ND_KERNEL_EIGH_MERGE, p->real, 0},
                                        .grid = {count},
                                        .batch = count,
                                        .integers = {[ND_WHOLE_ORDER] = (int)p->n},
                                        .operands = {[ND_MERGE_BAND] = band,
                                                     [ND_MERGE_VALUES] = blocks_of(
                                                         p->tree_values, p->leaf, 1, p->leaf),
                                                     [ND_MERGE_RECORDS] = records}}));
    return launch(p, (nd_kernel_launch){
                         {ND_KERNEL_EIGH_STRIPS, p->real, 0},
                         .grid = {nd_blocks_for(p->leaf, ND_STRIP_ROWS), count},
                         .batch = count,
                         .integers = {[ND_WHOLE_ORDER] = (int)p->n},
                         .operands = {[ND_STRIPS_RECORDS] = nd_view_read(records),
                                      [ND_STRIPS_RIGHT] = leaves_of(p, p->leaf_vectors.rows)}});
}

static nd_status merge_phase(const problem *p, int phase, int64_t size, nd_operand result) {
    return launch(
        p, (nd_kernel_launch){
               {ND_KERNEL_GRID_MERGE, p->real, 0},
               .grid = {nd_blocks_for(p->places, phase == ND_DEFLATE ? size : PLACES_PER_BLOCK)},
               .integers = {phase, (int)size, size == 2 * p->leaf},
               .operands = {[ND_TREE_BAND] = nd_view_read(p->band),
                            [ND_TREE_VALUES] = p->tree_values,
                            [ND_TREE_LEAF_VECTORS] = nd_view_read(p->leaf_vectors),
                            [ND_TREE_SCRATCH] = p->scratch,
                            [ND_TREE_RESULT] = result,
                            [ND_TREE_RANKS] = p->ranks}});
}

/* The vectors of a level's nodes are stacked, so each child has its own rows in all three operands
 * of the level's product. */
static nd_status solve_band(const problem *p, nd_operand *vectors) {
    ND_TRY(solve_leaves(p));
    *vectors = leaves_of(p, p->leaf);
    for (int64_t child = p->leaf, turn = 0; child < p->places; child *= 2, turn ^= 1) {
        nd_operand own = nd_view_packed(p->squares[2], p->real, p->places, 2 * child);
        nd_operand next = nd_view_packed(p->squares[turn], p->real, p->places, 2 * child);
        for (int phase = ND_LIST_TERMS; phase <= ND_MAKE_VECTORS; phase++)
            ND_TRY(merge_phase(p, phase, 2 * child, p->with_vectors ? own : ND_NO_OPERAND));
        if (!p->with_vectors) continue;
        ND_TRY(multiply_batch(p, p->places / child, blocks_of(next, child, 2 * child, child),
                              *vectors, blocks_of(own, child, 2 * child, child), 0));
        *vectors = blocks_of(next, 2 * child, 2 * child, 2 * child);
    }
    return merge_phase(p, ND_RANK_VALUES, p->places, p->values);
}

/* With each panel's reflectors as I - V T V^H, this finds all V T at once. */
static nd_status weigh_panels(const problem *p, nd_operand v, nd_operand weighted) {
    nd_operand inverses = blocks_of(p->inverses, p->panel, p->panel, p->panel * p->panel);
    nd_operand triangles = blocks_of(p->triangles, p->panel, p->panel, p->panel * p->panel);
    ND_TRY(multiply_batch(p, p->panels, inverses, nd_view_transposed(v), v, ND_BLAS_CONJUGATE_A));
    ND_TRY(launch(
        p, (nd_kernel_launch){{ND_KERNEL_GRID_STEP, p->dtype, 0},
                              .grid = {(unsigned)p->gains.rows},
                              .integers = {ND_CLOSE_TRIANGLES},
                              .operands = {nd_view_read(p->gains), p->inverses, p->triangles}}));
    ND_TRY(nd_walk_blas(p->walk,
                        (nd_call){.routine = ND_BLAS_TRSM,
                                  .flags = ND_BLAS_UPPER_TRIANGLE,
                                  .batch = p->panels,
                                  .alpha = {1},
                                  .operands = {[ND_BLAS_A] = inverses, [ND_BLAS_C] = triangles}}));
    return multiply_batch(p, p->panels, weighted, v, triangles, 0);
}

static nd_status back_transform(const problem *p, nd_operand vectors) {
    nd_operand v = pitched(p, p->reflectors.data, p->panel);
    nd_operand weighted = pitched(p, p->squares[0], p->panel);
    ND_TRY(weigh_panels(p, v, weighted));
    for (int64_t panel = p->panels - 1; panel >= 0; panel--) {
        int64_t top = panel * p->panel;
        if (top >= p->n) continue;
        nd_operand rows = nd_view_from(vectors, top, 0);
        nd_operand own_v = nd_view_from(nd_view_member(v, panel), top, 0);
        nd_operand own_weighted = nd_view_from(nd_view_member(weighted, panel), top, 0);
        ND_TRY(nd_walk_multiply_to(p->walk, ND_ACCURACY_NORMWISE, p->projection, 1,
                                   nd_view_transposed(own_v), rows, 0, ND_BLAS_CONJUGATE_A));
        ND_TRY(nd_walk_multiply_to(p->walk, ND_ACCURACY_NORMWISE, rows, -1, own_weighted,
                                   p->projection, 1, 0));
    }
    return ND_OK;
}

/* The result is written last, so it may take the place of the matrix. */
static nd_status solve(const problem *p) {
    nd_operand of_band, vectors = pitched(p, p->squares[2], p->n);
    ND_TRY(reduce(p));
    ND_TRY(solve_band(p, &of_band));
    if (!p->with_vectors) return ND_OK;
    ND_TRY(launch(p, (nd_kernel_launch){{ND_KERNEL_GRID_STEP, p->dtype, 0},
                                        .grid = {(unsigned)p->n},
                                        .integers = {ND_GATHER_VECTORS},
                                        .operands = {nd_view_read(of_band), nd_view_read(p->ranks),
                                                     vectors, nd_view_read(p->info)}}));
    if (p->has_two_stages) ND_TRY(nd_two_stage_undo_chase(&p->two_stage, vectors));
    ND_TRY(back_transform(p, vectors));
    ND_TRY(launch(p, (nd_kernel_launch){{ND_KERNEL_FIX_SIGNS, p->dtype, 0},
                                        .grid = {nd_blocks_for(p->n, PLACES_PER_BLOCK)},
                                        .operands = {vectors}}));
    unsigned tiles = nd_blocks_for(p->n, TILE_SIDE);
    return launch(p, (nd_kernel_launch){{ND_KERNEL_SCALED_COPY, p->dtype, 0},
                                        .grid = {tiles * tiles},
                                        .numbers = {1},
                                        .integers = {p->real == ND_F32},
                                        .operands = {p->vectors, nd_view_read(vectors)}});
}

static nd_status solve_members(nd_walk *walk, int64_t count) {
    const nd_operand *x = walk->call->operands;
    problem p = problem_of(walk);
    for (int64_t member = 0; member < count; member++) {
        p.a = nd_view_read(nd_view_member(x[ND_EIGH_A], member));
        p.values = nd_view_member(x[ND_EIGH_VALUES], member);
        p.vectors = nd_view_member(x[ND_EIGH_VECTORS], member);
        p.info = nd_view_member(x[ND_EIGH_INFO], member);
        ND_TRY(solve(&p));
    }
    return ND_OK;
}

/* The steps that this shares with other routes would otherwise take the whole batch at once. */
static nd_status solve_each(nd_walk *walk) {
    const nd_call *whole = walk->call;
    nd_call one = *whole;
    one.batch = 1;
    walk->call = &one;
    nd_status status = solve_members(walk, walk->context ? whole->batch : 1);
    walk->call = whole;
    return status;
}

nd_status nd_grid_eigh_plan(const nd_launcher *launcher, int device, const nd_call *call,
                            nd_plan *plan) {
    const nd_device_info *info = &launcher->devices[device].info;
    const nd_operand *a = &call->operands[ND_EIGH_A];
    bool fits = needs_two_stages(launcher, device, a)
                    ? nd_two_stage_fits(info, a->rows)
                    : a->rows <= most_blocks(launcher, device) * ND_MOST_OWNED_COLUMNS;
    /* In the host's memory, the blocks' polling for each other would fill the bus. */
    bool polls_host = launcher->services->works_on_host && !launcher->lowers_thresholds;
    if (!fits || polls_host || !nd_launcher_can_address(call) ||
        a->rows > nd_crossover_on(&nd_most_grid_eigh_order, info, a->dtype))
        return ND_DECLINED;
    ND_TRY(nd_walk_measure(solve_each, launcher, device, call, plan));
    plan->writes_nan = plan->fixes_signs = true;
    return ND_OK;
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (call->routine != ND_LAPACK_EIGH || call->flags != 0) return ND_DECLINED;
    const nd_device_info *info = &launcher->devices[device].info;
    const nd_operand *a = &call->operands[ND_EIGH_A];
    int64_t least = nd_crossover_on(&nd_least_grid_eigh_order, info, a->dtype);
    int64_t unit = nd_crossover_on(&nd_grid_eigh_batch_order, info, a->dtype);
    bool is_faster = call->batch == 1 ? a->rows >= least
                                      : a->rows > ND_MOST_VENDOR_BATCH_ORDER ||
                                            a->rows * a->rows / call->batch >= unit * unit;
    return is_faster || launcher->lowers_thresholds
               ? nd_grid_eigh_plan(launcher, device, call, plan)
               : ND_DECLINED;
}

const nd_route nd_grid_eigh_route = {supports, nd_walk_prepare, nd_walk_plan, nd_walk_run};
