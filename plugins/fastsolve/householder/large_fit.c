/* One fit with a large triangle T. Substitution stands if the norms of T and of its inverse
 * show that no singular value is near the cut-off. Any other matrix is handed back. */
#include "factor/panels.h"
#include "steps.h"

#include <math.h>
#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

enum { WARP = 32 };

static nd_status take_step(const nd_walk *walk, nd_kernel_launch launch) {
    launch.name = (nd_kernel_name){ND_KERNEL_LARGE_FIT_STEP, launch.operands[0].dtype, 0};
    launch.grid[0] =
        nd_blocks_for(launch.operands[0].columns, nd_kernel_form_of(launch.name).threads / WARP);
    return nd_walk_launch(walk, &launch);
}

/* The host's workspace is pinned, so the kernel can write to it. */
static nd_status measure(const nd_walk *walk, nd_operand matrix, int place) {
    nd_operand squares = nd_view_packed(walk->workspace.host, ND_F64, matrix.columns, 1);
    return take_step(walk, (nd_kernel_launch){
                               .operands = {nd_view_read(matrix), nd_view_member(squares, place)}});
}

/* Of the two measured matrices' norms, in Frobenius's sense. It is infinite if either may have lost
 * terms to underflow, and until the walk runs. */
static nd_status fetch_product(const nd_walk *walk, int64_t k, double *product) {
    *product = INFINITY;
    if (!walk->context) return ND_OK;
    ND_TRY(nd_route_wait(walk->launcher, walk->context));
    const double *squares = walk->workspace.host;
    double sums[2] = {0, 0};
    for (int64_t j = 0; j < 2 * k; j++) sums[j / k] += squares[j];
    if (sums[0] > 0x1p-60 && sums[1] > 0x1p-60) *product = sqrt(sums[0] * sums[1]);
    return ND_OK;
}

/* Frobenius's norms overstate the condition number up to k times, which single precision's cut-off
 * cannot afford. Those of the two Gram matrices overstate it by only the root of that. */
static nd_status prove_rank(nd_walk *walk, const nd_operand matrices[2], nd_operand spare) {
    double limit = 0.5 / walk->call->alpha[0], bound;
    for (int i = 0; i < 2; i++) ND_TRY(measure(walk, matrices[i], i));
    ND_TRY(fetch_product(walk, spare.rows, &bound));
    if (bound < limit) return ND_OK;
    if (walk->context && !(bound < limit * (double)spare.rows)) return ND_DECLINED;
    for (int i = 0; i < 2; i++) {
        ND_TRY(nd_walk_multiply(walk, spare, 1, nd_view_transposed(matrices[i]), matrices[i], 0,
                                ND_BLAS_CONJUGATE_A));
        ND_TRY(measure(walk, spare, i));
    }
    ND_TRY(fetch_product(walk, spare.rows, &bound));
    return !walk->context || sqrt(bound) < limit ? ND_OK : ND_DECLINED;
}

nd_status nd_walk_large_fit(nd_walk *walk, nd_operand factors, nd_operand exponents) {
    const nd_operand *x = walk->call->operands;
    int64_t k = x[ND_LSTSQ_X].rows, sides = x[ND_LSTSQ_X].columns;
    nd_operand triangle = nd_walk_take_aligned(walk, factors.dtype, k, k);
    nd_operand solved = nd_walk_take_aligned(walk, factors.dtype, k, k + sides);
    nd_operand spare = nd_walk_take_aligned(walk, factors.dtype, k, k);
    nd_operand shifts = nd_walk_take(walk, ND_I32, sides, 1);
    walk->host_bytes = 2 * (size_t)k * sizeof(double);
    factors.rows = k;
    ND_TRY(take_step(walk,
                     (nd_kernel_launch){.operands = {nd_view_read(factors), nd_view_read(exponents),
                                                     triangle, solved, x[ND_LSTSQ_INFO], shifts}}));
    ND_TRY(nd_panels_solve_triangle(walk, triangle, solved, ND_SWEEP_UPPER));
    nd_reflectors solution = {.factors = nd_view_from(solved, 0, k), .exponents = shifts};
    ND_TRY(nd_walk_copy(walk, &solution, ND_NO_OPERAND, x[ND_LSTSQ_X], ND_COPY_ALL));
    return prove_rank(walk, (nd_operand[]){triangle, nd_view_block(solved, 0, 0, k, k)}, spare);
}
