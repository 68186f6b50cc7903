/* The large fits that need an SVD. The host lists them, and their triangles go to the batched SVD,
 * as many at a time as the workspace has places for. */
#include "steps.h"

#include <nd/plugin/solvers.h>

enum { MOST_WORKSPACE_RATIO = 4, GATHER_BLOCKS = 32 };

typedef struct hard_fits {
    const nd_kernel_launch *settle;
    nd_call svd; /* its batch is the number of places */
    nd_plan plan;
    nd_workspace room;
} hard_fits;

static nd_status lay_out(nd_walk *walk, int64_t places, hard_fits *fits) {
    nd_operand r = fits->settle->operands[ND_FIT_FACTORS], *x = fits->svd.operands;
    int64_t k = r.rows;
    fits->svd = (nd_call){.size = sizeof(nd_call), .routine = ND_LAPACK_SVD, .batch = places};
    x[ND_SVD_A] = nd_walk_take_for(walk, places, r.dtype, k, k);
    nd_operand vectors = nd_walk_take_for(walk, places, r.dtype, k, 2 * k);
    x[ND_SVD_U] = nd_view_block(vectors, 0, 0, k, k);
    x[ND_SVD_VH] = nd_view_block(vectors, 0, k, k, k);
    x[ND_SVD_S] =
        nd_walk_take_for(walk, places, fits->settle->operands[ND_FIT_SQUARES].dtype, k, 1);
    x[ND_SVD_INFO] = nd_walk_take_for(walk, places, ND_I32, 1, 1);
    fits->plan = (nd_plan){.size = sizeof(nd_plan)};
    ND_TRY(nd_spectral_plan(walk->limits, walk->device, &fits->svd, &fits->plan));
    fits->room.device = nd_walk_take_bytes(walk, fits->plan.workspace_bytes);
    return ND_OK;
}

/* Makes room for as many as keep the workspace within its bound, and for one at least. */
static nd_status make_places(nd_walk *walk, hard_fits *fits) {
    const nd_call *call = walk->call;
    nd_walk one = {.call = call, .device = walk->device, .limits = walk->limits};
    ND_TRY(lay_out(&one, 1, fits));
    size_t bound = MOST_WORKSPACE_RATIO * nd_view_bytes(call->operands[ND_LSTSQ_A], call->batch);
    int64_t places = (int64_t)(((double)bound - (double)walk->used_bytes) / (double)one.used_bytes);
    return lay_out(walk, places < 1 ? 1 : places < call->batch ? places : call->batch, fits);
}

static nd_operand side_by_side(nd_operand x, int64_t columns) {
    x.columns = columns;
    x.batch_stride = 0;
    return x;
}

static nd_status solve_listed(const nd_walk *walk, const hard_fits *fits, nd_operand list) {
    const nd_operand *fit = fits->settle->operands, *x = fits->svd.operands;
    nd_call svd = fits->svd;
    int64_t count = svd.batch = list.rows, k = x[ND_SVD_A].rows;
    nd_kernel_launch gather = {
        .name.id = ND_KERNEL_GATHER_TRIANGLES,
        .grid = {GATHER_BLOCKS, (unsigned)count},
        .integers = {[ND_FIT_WIDE] = fits->settle->integers[ND_FIT_WIDE]},
        .operands = {[ND_GATHER_FACTORS] = fit[ND_FIT_FACTORS],
                     [ND_GATHER_EXPONENTS] = fit[ND_FIT_EXPONENTS],
                     [ND_GATHER_LIST] = list,
                     [ND_GATHER_TRIANGLES] = side_by_side(x[ND_SVD_A], k * count)}};
    nd_kernel_launch apply = {
        .name.id = ND_KERNEL_APPLY_SVDS,
        .grid = {(unsigned)fit[ND_FIT_SIDES].columns, (unsigned)count},
        .numbers = {walk->call->alpha[0]},
        .operands = {[ND_SVDS_LIST] = list,
                     [ND_SVDS_VECTORS] = side_by_side(x[ND_SVD_U], 2 * k * count),
                     [ND_SVDS_VALUES] = side_by_side(x[ND_SVD_S], count),
                     [ND_SVDS_FAILURES] = nd_view_transposed(side_by_side(x[ND_SVD_INFO], count)),
                     [ND_SVDS_SIDES] = fit[ND_FIT_SIDES],
                     [ND_SVDS_SOLUTION] = fit[ND_FIT_SOLUTION],
                     [ND_SVDS_INFO] = fit[ND_FIT_INFO]}};
    ND_TRY(nd_walk_launch(walk, &gather));
    ND_TRY(
        walk->context
            ? nd_spectral_route.run(walk->launcher, walk->context, &svd, &fits->plan, &fits->room)
            : nd_spectral_route.prepare(walk->launcher, walk->preparation, &svd, &fits->plan));
    return nd_walk_launch(walk, &apply);
}

/* The host's workspace is pinned, so the kernels can write the marks and read the list. */
nd_status nd_walk_settle_by_svd(nd_walk *walk, nd_kernel_launch *settle) {
    hard_fits fits = {.settle = settle};
    ND_TRY(make_places(walk, &fits));
    int32_t *marks = walk->workspace.host;
    settle->integers[ND_FIT_DEFERS] = true;
    settle->operands[ND_FIT_MARKS] = nd_view_packed(marks, ND_I32, 1, 1);
    size_t bytes = nd_view_bytes(settle->operands[ND_FIT_MARKS], walk->call->batch);
    if (bytes > walk->host_bytes) walk->host_bytes = bytes;
    ND_TRY(nd_walk_launch(walk, settle));
    nd_operand list = {marks, ND_I32, ND_ACCESS_READ, 1, 1, 1, 1, 0};
    if (!walk->context) return walk->launcher ? solve_listed(walk, &fits, list) : ND_OK;

    ND_TRY(nd_route_wait(walk->launcher, walk->context));
    int64_t count = 0, places = fits.svd.batch;
    for (int32_t i = 0; i < walk->call->batch; i++)
        if (marks[i]) marks[count++] = i;
    for (int64_t first = 0; first < count; first += places)
        ND_TRY(solve_listed(
            walk, &fits,
            nd_view_block(list, first, 0, count - first < places ? count - first : places, 1)));
    return ND_OK;
}
