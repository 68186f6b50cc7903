/* One large matrix. Clusters factor a block of its columns, and the chosen BLAS applies the block's
 * reflectors V to the rest as I - V T V^H. The inverse of T is the upper triangle of V^H V with
 * 1 / tau on its diagonal, so T is applied by substitution, and never formed. */
#include "factor/panels.h"
#include "steps.h"
#include "tiles.h"
#include "tuning/blocked.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

bool nd_goes_by_blocks(const nd_launcher *launcher, int device, const nd_call *call) {
    enum { MOST_COLUMNS = 1 << 15 };
    const nd_operand *a = &call->operands[0];
    bool fits = call->routine == ND_LAPACK_LSTSQ;
    if (!nd_suits_blocked_routes(launcher, device, call) ||
        !(call->routine == ND_LAPACK_QR || call->routine == ND_LAPACK_GEQRF ||
          (fits && a->rows >= a->columns)))
        return false;
    int most_blocks = launcher->devices[device].info.cluster_blocks;
    bool is_long = a->rows >= nd_blocked_size_for(launcher, call, &nd_least_blocked_qr_rows) &&
                   a->columns >= nd_blocked_size_for(launcher, call, &nd_least_blocked_qr_columns);
    bool is_large = nd_smaller(a->rows, a->columns) >=
                    nd_blocked_size_for(launcher, call, &nd_least_blocked_qr_order);
    return (is_long || is_large) &&
           a->columns + (fits ? call->operands[ND_LSTSQ_B].columns : 0) <= MOST_COLUMNS &&
           nd_cluster_tile_variant(a->rows, most_blocks) < ND_CLUSTER_TILE_SHAPES;
}

static nd_status take_step(const nd_walk *walk, int kind, nd_operand target, nd_operand other,
                           nd_operand tau) {
    nd_kernel_launch launch = {.name = {ND_KERNEL_BLOCK_REFLECTOR_STEP, target.dtype, 0},
                               .starts_early = true,
                               .integers = {kind},
                               .operands = {target, other, nd_view_read(tau)}};
    launch.grid[0] = nd_blocks_for(target.rows, nd_kernel_form_of(launch.name).threads);
    launch.grid[2] = (unsigned)target.columns;
    return nd_walk_launch(walk, &launch);
}

/* The reflectors of one block, and the room to apply them. */
typedef struct block {
    nd_operand v, tau;
    nd_operand square, covered; /* the top of V, and where R's part of that waits */
    nd_operand inverse;         /* of T */
} block;

static block block_at(const nd_reflectors *q, int64_t begin) {
    int64_t count = nd_smaller(q->inverses.rows, q->tau.rows - begin);
    return (block){nd_view_block(q->factors, begin, begin, q->factors.rows - begin, count),
                   nd_view_block(q->tau, begin, 0, count, 1),
                   nd_view_block(q->factors, begin, begin, count, count),
                   nd_view_block(q->covered, 0, 0, count, count),
                   nd_view_block(q->inverses, 0, begin, count, count)};
}

static nd_status project(nd_walk *walk, nd_operand products, nd_operand v, nd_operand c) {
    return nd_walk_multiply_to(walk, ND_ACCURACY_UNLESS_GRADED, products, 1, nd_view_transposed(v),
                               c, 0, ND_BLAS_CONJUGATE_A);
}

/* Keeps the inverse of T, and multiplies the columns from `stop` on by the block's Q^H. They lie
 * beside V, so one product serves both. */
static nd_status close_block(nd_walk *walk, const nd_reflectors *q, int64_t begin, int64_t stop) {
    block b = block_at(q, begin);
    nd_operand all = nd_view_from(q->factors, begin, begin);
    nd_operand products = nd_view_block(q->products, 0, 0, b.tau.rows, all.columns);
    nd_operand gram = nd_view_block(products, 0, 0, b.tau.rows, b.tau.rows);
    ND_TRY(take_step(walk, ND_BLOCK_UNCOVER, b.square, b.covered, b.tau));
    ND_TRY(project(walk, products, b.v, all));
    ND_TRY(take_step(walk, ND_BLOCK_INVERSES, gram, b.inverse, b.tau));
    if (stop < q->factors.columns) {
        products = nd_view_from(products, 0, stop - begin);
        ND_TRY(nd_panels_solve_triangle(walk, gram, products, ND_SWEEP_LOWER));
        ND_TRY(nd_walk_multiply_to(walk, ND_ACCURACY_UNLESS_GRADED,
                                   nd_view_from(all, 0, stop - begin), -1, b.v, products, 1, 0));
    }
    return take_step(walk, ND_BLOCK_COVER, b.square, b.covered, b.tau);
}

nd_status nd_walk_factor_blocks(nd_walk *walk, nd_operand a, nd_operand sides, nd_reflectors *q,
                                int64_t q_columns) {
    int64_t k = q->tau.rows, columns = a.columns + sides.columns;
    int64_t width = nd_walk_size(walk, &nd_qr_block_columns);
    if (k >= nd_walk_size(walk, &nd_least_wide_qr_order)) width *= 2;
    int64_t most = nd_smaller(width, k);
    q->factors = nd_walk_take_aligned(walk, a.dtype, a.rows, columns);
    q->covered = nd_walk_take(walk, a.dtype, most, most);
    q->inverses = nd_walk_take_aligned(walk, a.dtype, most, k);
    q->products =
        nd_walk_take_aligned(walk, a.dtype, most, q_columns > columns ? q_columns : columns);
    for (int64_t begin = 0; begin < k; begin += width) {
        int64_t stop = begin + width;
        if (stop >= k && columns < stop + width) stop = columns;
        ND_TRY(nd_walk_factor_in_clusters(walk, a, sides, q, begin, stop));
        if (stop < columns || q_columns > 0) ND_TRY(close_block(walk, q, begin, stop));
    }
    return ND_OK;
}

nd_status nd_walk_form_q_of_blocks(nd_walk *walk, const nd_reflectors *q, nd_operand target) {
    ND_TRY(take_step(walk, ND_BLOCK_SIGNS, target, nd_view_read(q->factors), ND_NO_OPERAND));
    int64_t width = q->inverses.rows;
    for (int64_t begin = (q->tau.rows - 1) / width * width; begin >= 0; begin -= width) {
        block b = block_at(q, begin);
        nd_operand c = nd_view_from(target, begin, begin);
        nd_operand products = nd_view_block(q->products, 0, 0, b.tau.rows, c.columns);
        ND_TRY(take_step(walk, ND_BLOCK_UNCOVER, b.square, b.covered, b.tau));
        ND_TRY(project(walk, products, b.v, c));
        ND_TRY(nd_panels_solve_triangle(walk, b.inverse, products, ND_SWEEP_UPPER));
        ND_TRY(nd_walk_multiply_to(walk, ND_ACCURACY_UNLESS_GRADED, c, -1, b.v, products, 1, 0));
    }
    return ND_OK;
}
