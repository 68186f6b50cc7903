#include "panels.h"

#include "provider.h"
#include "tuning/blocked.h"
#include "views.h"

#include <nd/plugin/dtype_table.h>

enum { WARP = 32, PARKED_SQUARES = 2 };

static nd_operand for_update(nd_operand x) {
    x.mode = ND_ACCESS_READ_WRITE;
    return x;
}

nd_kernel_name nd_panels_kernel(nd_kernel_id id, const nd_operand *a) {
    nd_kernel_name usual = {id, a->dtype, 0}, taller = {id, a->dtype, 1};
    return nd_kernel_exists(taller) && a->rows > nd_kernel_form_of(usual).threads ? taller : usual;
}

static nd_kernel_form form_of(nd_kernel_id id, const nd_operand *a) {
    return nd_kernel_form_of(nd_panels_kernel(id, a));
}

/* With a block along x for each matrix unless the launch says otherwise, and whole warps for
 * `threads`, as far as the kernel has them. */
static nd_status submit_named(nd_panels self, int64_t threads, nd_kernel_launch *launch) {
    launch->batch = self.batch;
    launch->starts_early = self.batch == 1;
    if (!launch->grid[0]) launch->grid[0] = (unsigned)self.batch;
    if (threads < nd_kernel_form_of(launch->name).threads)
        launch->threads = nd_blocks_for(threads, WARP) * WARP;
    return nd_walk_submit(self.walk, launch);
}

static nd_status submit(nd_panels self, nd_kernel_id id, int64_t threads,
                        nd_kernel_launch *launch) {
    launch->name = nd_panels_kernel(id, &launch->operands[0]);
    return submit_named(self, threads, launch);
}

nd_operand nd_panels_carve(char **next, nd_dtype dtype, int64_t rows, int64_t columns,
                           int64_t batch) {
    nd_operand made = nd_view_packed(*next, dtype, rows, columns);
    *next += nd_view_bytes(made, batch);
    return made;
}

nd_status nd_panels_survey(nd_panels self, nd_operand a, const nd_lu_operands *lu) {
    bool copies = a.dtype != ND_DTYPE_NONE;
    nd_kernel_launch launch = {.grid[1] = nd_blocks_for(lu->factors.rows, WARP),
                               .operands = {nd_view_read(copies ? a : lu->factors),
                                            copies ? for_update(lu->factors) : ND_NO_OPERAND,
                                            lu->shifts}};
    return submit(self, ND_KERNEL_SURVEY_ROWS, lu->factors.columns, &launch);
}

nd_status nd_panels_eliminate(nd_panels self, const nd_lu_operands *lu, bool scales_rows) {
    int64_t m = lu->factors.rows, n = lu->factors.columns;
    int64_t panel = form_of(ND_KERNEL_LU_STEP, &lu->factors).columns;
    for (int64_t first = 0; first < n && first - panel < m; first += panel) {
        nd_kernel_launch launch = {
            .grid[1] = first ? nd_blocks_for(n - first, panel) : 1,
            .integers = {(int)first},
            .operands = {for_update(lu->factors), for_update(lu->pivots),
                         scales_rows && first == 0 ? lu->shifts : ND_NO_OPERAND}};
        ND_TRY(submit(self, ND_KERNEL_LU_STEP, first ? m - first + panel : m, &launch));
    }
    return ND_OK;
}

/* For the kernels whose blocks take turns with the columns. */
static unsigned blocks_for_turns(nd_panels self, int64_t turns, int64_t each_multiprocessor) {
    return (unsigned)nd_smaller(turns,
                                each_multiprocessor * nd_walk_device(self.walk)->multiprocessors);
}

static nd_status exchange_rows(nd_panels self, const nd_lu_operands *lu, int64_t begin, int64_t end,
                               int64_t panel, int64_t left) {
    int64_t tile = form_of(ND_KERNEL_EXCHANGE_ROWS, &lu->factors).columns;
    nd_kernel_launch launch = {
        .grid[1] = blocks_for_turns(self, nd_blocks_for(lu->factors.columns - left, tile), 1),
        .integers = {(int)begin, (int)end, (int)panel, (int)left},
        .operands = {for_update(lu->factors), nd_view_read(lu->pivots)}};
    return submit(self, ND_KERNEL_EXCHANGE_ROWS, 2 * (end - begin), &launch);
}

nd_status nd_panels_eliminate_block(nd_panels self, const nd_lu_operands *lu, int64_t begin,
                                    int64_t end, int64_t left) {
    int64_t m = lu->factors.rows, most_blocks = nd_walk_device(self.walk)->cluster_blocks;
    int64_t each = nd_walk_size(self.walk, &nd_lu_cluster_block_rows);
    nd_kernel_name name = {ND_KERNEL_LU_STEP, lu->factors.dtype, 0};
    bool is_clustered = m - begin > nd_walk_size(self.walk, &nd_most_one_block_lu_rows);
    if (is_clustered) name.id = ND_KERNEL_LU_CLUSTER_STEP;
    name.variant = m - begin > most_blocks * nd_kernel_form_of(name).threads;
    nd_kernel_form form = nd_kernel_form_of(name);
    if (m - begin > most_blocks * form.threads) return ND_DECLINED;
    nd_operand a = for_update(nd_view_block(lu->factors, 0, 0, m, end));
    for (int64_t first = begin; first < end; first += form.columns) {
        int64_t rows = m - (first > begin ? first - form.columns : first), blocks = 1;
        if (is_clustered) blocks = nd_smaller(nd_cluster_blocks_for(rows, each), most_blocks);
        nd_kernel_launch launch = {
            .name = name,
            .grid = {1, first > begin ? nd_blocks_for(end - first, form.columns) : 1,
                     (unsigned)blocks},
            .team = is_clustered ? ND_TEAM_CLUSTER : ND_TEAM_BLOCK,
            .integers = {(int)first, (int)begin},
            .operands = {a, for_update(lu->pivots)}};
        ND_TRY(submit_named(self, nd_blocks_for(rows, blocks), &launch));
        if (nd_walk_skips_repeats(self.walk)) break;
    }
    return exchange_rows(self, lu, begin, end, form.columns, left);
}

nd_status nd_panels_scale_system(nd_panels self, const nd_system *system, nd_operand b) {
    const nd_lu_operands *lu = &system->lu;
    nd_kernel_launch launch = {.grid[1] = blocks_for_turns(self, lu->factors.columns, 2),
                               .operands = {for_update(lu->factors), nd_view_read(lu->shifts),
                                            system->shifts, nd_view_read(b), system->sides}};
    return submit(self, ND_KERNEL_SCALE_SYSTEM, INT32_MAX, &launch);
}

nd_status nd_panels_finish_system(nd_panels self, const nd_system *system, nd_operand x,
                                  nd_operand info, int flags) {
    const nd_lu_operands *lu = &system->lu;
    unsigned blocks = blocks_for_turns(self, x.columns, 2);
    unsigned least =
        nd_blocks_for(x.columns, form_of(ND_KERNEL_FINISH_SYSTEM, &lu->factors).threads);
    nd_kernel_launch launch = {
        .grid[1] = blocks > least ? blocks : least,
        .integers = {flags},
        .operands = {nd_view_read(lu->factors), info, nd_view_read(system->sides),
                     nd_view_read(system->shifts), x,
                     system->inverts ? nd_view_read(lu->pivots) : ND_NO_OPERAND}};
    return submit(self, ND_KERNEL_FINISH_SYSTEM, INT32_MAX, &launch);
}

nd_status nd_panels_finish_lu(nd_panels self, const nd_lu_operands *lu, nd_operand info) {
    int64_t panel = form_of(ND_KERNEL_LU_FINISH, &lu->factors).columns;
    nd_kernel_launch launch = {.grid[1] = nd_blocks_for(lu->factors.columns, panel),
                               .operands = {for_update(lu->factors), for_update(lu->pivots),
                                            nd_view_read(lu->shifts), info}};
    return submit(self, ND_KERNEL_LU_FINISH, lu->factors.rows, &launch);
}

nd_status nd_panels_determinant(nd_panels self, const nd_lu_operands *lu,
                                const nd_operand results[3]) {
    nd_kernel_launch launch = {.operands = {nd_view_read(lu->factors), results[0], results[1],
                                            results[2], nd_view_read(lu->pivots),
                                            nd_view_read(lu->shifts)}};
    return submit(self, ND_KERNEL_DETERMINANT_OF_FACTORS, WARP, &launch);
}

nd_status nd_panels_substitute(nd_panels self, const nd_substitution *solve) {
    const nd_lu_operands *lu = &solve->lu;
    nd_kernel_name name = nd_panels_kernel(solve->kernel, &lu->factors);
    nd_kernel_form form = nd_kernel_form_of(name);
    nd_kernel_launch launch = {.name = name,
                               .numbers = {solve->number[0], solve->number[1]},
                               .integers = {solve->sweeps[0], solve->sweeps[1], solve->flags},
                               .operands = {nd_view_read(lu->factors), nd_view_read(lu->pivots),
                                            nd_view_read(solve->b), for_update(solve->x),
                                            nd_view_read(lu->shifts), solve->info, solve->alpha}};
    if (solve->kernel == ND_KERNEL_SUBSTITUTE_TINY) {
        launch.grid[0] = nd_blocks_for(self.batch * solve->x.columns, form.threads);
        return submit_named(self, form.threads, &launch);
    }
    launch.grid[1] = nd_blocks_for(solve->x.columns, form.columns);
    return submit_named(self, solve->x.rows, &launch);
}

size_t nd_panels_cholesky_bytes(const nd_operand *a) {
    nd_kernel_form form = form_of(ND_KERNEL_CHOLESKY_STEP, a);
    size_t elements = a->rows > form.threads ? PARKED_SQUARES * form.columns * form.columns : 0;
    return elements * nd_dtype_describe(a->dtype)->bytes;
}

nd_status nd_panels_fill_cholesky(nd_panels self, nd_operand l, nd_operand a, nd_operand info) {
    enum { NAN_BLOCKS_ACROSS = 8 };
    nd_kernel_form form = form_of(ND_KERNEL_FILL_CHOLESKY, &l);
    nd_kernel_launch launch = {
        .grid = {0, nd_blocks_for(l.rows, form.threads),
                 a.dtype ? nd_blocks_for(l.columns, form.columns) : NAN_BLOCKS_ACROSS},
        .operands = {for_update(l), nd_view_read(a), nd_view_read(info)}};
    return submit(self, ND_KERNEL_FILL_CHOLESKY, form.threads, &launch);
}

/* Where the diagonal square of the panel from `first` on waits for the next launch, if it must. */
static nd_operand parked_square(nd_operand l, unsigned threads, void *workspace, int64_t batch,
                                int64_t first) {
    if (first < 0 || l.rows - first <= threads) return ND_NO_OPERAND;
    nd_operand squares = nd_view_packed(workspace, l.dtype, ND_CHOLESKY_PANEL, ND_CHOLESKY_PANEL);
    return nd_view_member(squares, first / ND_CHOLESKY_PANEL % PARKED_SQUARES * batch);
}

nd_status nd_panels_cholesky_block(nd_panels self, nd_operand a, nd_operand l, nd_operand info,
                                   int flags, void *workspace, int64_t begin, int64_t end) {
    unsigned threads = form_of(ND_KERNEL_CHOLESKY_STEP, &l).threads;
    int64_t n = l.rows, panel = ND_CHOLESKY_PANEL;
    /* Only the blocked route walks with a call, and prepares that kernel. */
    nd_kernel_id id = ND_KERNEL_LONE_CHOLESKY_STEP;
    if (!self.walk->call || !nd_kernel_exists((nd_kernel_name){id, l.dtype, 0}))
        id = ND_KERNEL_CHOLESKY_STEP;
    if (flags & ND_PANELS_ALL_AT_ONCE) end = 1;
    for (int64_t first = begin; first < end; first += panel) {
        nd_operand square = parked_square(l, threads, workspace, self.batch, first);
        nd_operand parked = parked_square(l, threads, workspace, self.batch, first - panel);
        nd_kernel_launch launch = {
            .grid[1] = square.dtype ? nd_blocks_for(n - first - panel, threads - panel) : 1,
            .grid[2] = first > begin ? nd_blocks_for(end - first, panel) : 1,
            .integers = {(int)first, flags, (int)begin},
            .operands = {nd_view_read(first > panel ? l : a), for_update(l), for_update(info),
                         square, nd_view_read(parked)}};
        ND_TRY(submit(self, id, n - first, &launch));
        if (nd_walk_skips_repeats(self.walk)) break;
    }
    return ND_OK;
}
