#include "panels.h"

#include "provider.h"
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
static nd_status submit(nd_panels self, nd_kernel_id id, int64_t threads,
                        nd_kernel_launch *launch) {
    launch->name = nd_panels_kernel(id, &launch->operands[0]);
    launch->batch = self.batch;
    if (!launch->grid[0]) launch->grid[0] = (unsigned)self.batch;
    if (threads < nd_kernel_form_of(launch->name).threads)
        launch->threads = nd_blocks_for(threads, WARP) * WARP;
    return nd_launcher_run(self.launcher, self.context, launch);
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
    nd_kernel_form form = form_of(solve->kernel, &lu->factors);
    nd_kernel_launch launch = {.numbers = {solve->number[0], solve->number[1]},
                               .integers = {solve->sweeps[0], solve->sweeps[1], solve->flags},
                               .operands = {nd_view_read(lu->factors), nd_view_read(lu->pivots),
                                            nd_view_read(solve->b), for_update(solve->x),
                                            nd_view_read(lu->shifts), solve->info, solve->alpha}};
    if (solve->kernel == ND_KERNEL_SUBSTITUTE_TINY) {
        launch.grid[0] = nd_blocks_for(self.batch * solve->x.columns, form.threads);
        return submit(self, solve->kernel, form.threads, &launch);
    }
    launch.grid[1] = nd_blocks_for(solve->x.columns, form.columns);
    return submit(self, solve->kernel, solve->x.rows, &launch);
}

size_t nd_panels_cholesky_bytes(const nd_operand *a) {
    nd_kernel_form form = form_of(ND_KERNEL_CHOLESKY_STEP, a);
    size_t elements = a->rows > form.threads ? PARKED_SQUARES * form.columns * form.columns : 0;
    return elements * nd_dtype_describe(a->dtype)->bytes;
}

nd_status nd_panels_cholesky(nd_panels self, nd_operand a, nd_operand l, nd_operand info, int flags,
                             void *workspace) {
    nd_kernel_form form = form_of(ND_KERNEL_CHOLESKY_STEP, &l);
    int64_t n = l.rows, panel = form.columns;
    nd_operand squares[PARKED_SQUARES] = {ND_NO_OPERAND, ND_NO_OPERAND}, parked = ND_NO_OPERAND;
    char *next = workspace;
    for (int i = 0; i < PARKED_SQUARES && n > form.threads; i++)
        squares[i] = nd_panels_carve(&next, l.dtype, panel, panel, self.batch);
    int64_t end = flags & ND_PANELS_ALL_AT_ONCE ? 1 : n;
    for (int64_t first = 0; first < end; first += panel) {
        bool parks = n - first > form.threads;
        nd_kernel_launch launch = {
            .grid[1] = parks ? nd_blocks_for(n - first - panel, form.threads - panel) : 1,
            .grid[2] = first ? nd_blocks_for(n - first, panel) : 1,
            .integers = {(int)first, flags},
            .operands = {nd_view_read(first > panel ? l : a), for_update(l), for_update(info),
                         parks ? squares[first / panel % PARKED_SQUARES] : ND_NO_OPERAND, parked}};
        ND_TRY(submit(self, ND_KERNEL_CHOLESKY_STEP, n - first, &launch));
        parked = nd_view_read(launch.operands[3]);
    }
    return ND_OK;
}
