/* Least squares by the QR of [A B], or by that of A's transpose if A is wide. */
#include "routines/long_fit.h"
#include "steps.h"
#include "tuning/blocked.h"
#include "tuning/householder.h"

#include <nd/plugin/solvers.h>

/* Fills in the first operands of `fit`, and for a wide A gives the reflectors. */
static nd_status reduce_to_triangle(nd_walk *walk, bool wide, nd_operand *fit, nd_levels *q) {
    nd_operand a = walk->call->operands[ND_LSTSQ_A], b = walk->call->operands[ND_LSTSQ_B];
    if (wide) a = nd_view_transposed(a);
    int64_t k = a.columns, sides = b.columns, columns = wide ? k : k + sides;
    nd_dtype real = is_single(a.dtype) ? ND_F32 : ND_F64;
    fit[ND_FIT_EXPONENTS] = nd_walk_take(walk, ND_I32, k + sides, 1);
    fit[ND_FIT_SQUARES] = nd_walk_take(walk, real, k, ND_SQUARES_COUNT);
    q->last.tau = nd_walk_take(walk, a.dtype, k, 1);
    q->last.exponents = nd_view_block(fit[ND_FIT_EXPONENTS], 0, 0, columns, 1);
    q->last.squares = fit[ND_FIT_SQUARES];
    ND_TRY(nd_goes_by_blocks(walk->limits, walk->device, walk->call)
               ? nd_walk_factor_blocks(walk, a, b, &q->last, 0)
               : nd_walk_factor_levels(walk, a, wide ? ND_NO_OPERAND : b, q));
    fit[ND_FIT_FACTORS] = nd_view_block(q->last.factors, 0, 0, k, k);
    if (!wide) {
        fit[ND_FIT_SIDES] = nd_view_block(q->last.factors, 0, k, k, sides);
        return ND_OK;
    }
    fit[ND_FIT_SIDES] = nd_walk_take(walk, a.dtype, k, sides);
    nd_reflectors scaled = {.factors = fit[ND_FIT_SIDES],
                            .exponents = nd_view_block(fit[ND_FIT_EXPONENTS], k, 0, sides, 1)};
    return nd_walk_factor(walk, b, ND_NO_OPERAND, &scaled);
}

static nd_status settle(nd_walk *walk, nd_kernel_launch fit) {
    nd_operand sides = fit.operands[ND_FIT_SIDES];
    fit.name = (nd_kernel_name){.id = ND_KERNEL_SETTLE_FIT};
    fit.grid[0] = 1;
    fit.operands[ND_FIT_INFO] = walk->call->operands[ND_LSTSQ_INFO];
    if (sides.rows > nd_crossover_on(&nd_most_jacobi_fit_order,
                                     &walk->limits->devices[walk->device].info, sides.dtype)) {
        nd_status status = nd_walk_settle_by_svd(walk, &fit);
        if (status != ND_DECLINED) return status;
    }
    int64_t squares = fit.integers[ND_FIT_WIDE] && fit.integers[ND_FIT_WEIGHS] ? 2 : 1;
    fit.operands[ND_FIT_ROWS] =
        nd_walk_take(walk, sides.dtype, squares * sides.rows + sides.columns, sides.rows);
    return nd_walk_launch(walk, &fit);
}

nd_status nd_walk_least_squares(nd_walk *walk) {
    const nd_operand *a = &walk->call->operands[ND_LSTSQ_A], *x = &walk->call->operands[ND_LSTSQ_X];
    bool wide = a->rows < a->columns;
    int64_t k = wide ? a->rows : a->columns, sides = x->columns;
    nd_kernel_launch fit = {
        .name.id = ND_KERNEL_SOLVE_TRIANGLE,
        .numbers = {walk->call->alpha[0]},
        .integers = {[ND_FIT_WIDE] = wide, [ND_FIT_WEIGHS] = nd_fit_weighs_columns(walk->call)}};
    nd_levels q = {0};
    ND_TRY(reduce_to_triangle(walk, wide, fit.operands, &q));
    if (!wide && nd_suits_blocked_routes(walk->limits, walk->device, walk->call) &&
        k > nd_walk_size(walk, &nd_most_tiled_fit_order)) {
        nd_status status = nd_walk_large_fit(walk, q.last.factors, q.last.exponents);
        /* What it hands back goes on to the tiles, so the stages before the run see both ways. */
        if (k > ND_MOST_FIT_ORDER || status > ND_OK || (status == ND_OK && walk->context))
            return status;
        if (status != ND_OK && !walk->context) return status;
    }
    nd_operand solution = fit.operands[ND_FIT_SOLUTION] = nd_walk_take(walk, a->dtype, k, sides);
    ND_TRY(nd_walk_launch_tiles(walk, &fit, k, k + sides));

    ND_TRY(settle(walk, fit));

    nd_operand exponents = nd_view_block(fit.operands[ND_FIT_EXPONENTS], k, 0, sides, 1);
    return wide ? nd_walk_reflect_levels(walk, &q, solution, exponents, *x, ND_REFLECT_CONJUGATE)
                : nd_walk_copy(walk, &(nd_reflectors){.factors = solution, .exponents = exponents},
                               ND_NO_OPERAND, *x, ND_COPY_ALL);
}
