#include "cholesky_qr.h"

#include "provider.h"

#include <math.h>
#include <nd/plugin/blas.h>

enum { MAX_PASSES = 4, MOST_ONE_PASS_ORDER = 128 };
enum { SQUARES, COLUMN_SUMS, ROW_SUMS };

/* Limits on a pass's growth, which is |X|_1 |X|_inf for the inverse X of the balanced factor. That
 * bounds |X|_2^2, by which the rounding errors of the Gram matrix are multiplied in Q^H Q. */
static const double last_pass_growth = 8, last_pass_growth_for_f32 = 0x1p22;
/* A product with X is much faster than substitution, but its residual may grow as |X|_2 does. */
static const double product_growth = 0x1p12;
/* Past this a factor that Cholesky found is mostly rounding error. */
static const double trusted_growth = 0x1p50;

typedef struct pass {
    nd_operand gram, factor, inverse;
    double growth; /* infinite if Cholesky broke down */
    nd_range squares;
} pass;

/* x = a R^-1, where x may be a. */
static nd_status divide(const nd_large_work *work, nd_operand x, nd_operand a, nd_operand r) {
    if (r.rows > MOST_ONE_PASS_ORDER) {
        ND_TRY(nd_work_copy(work, x, a));
        return nd_work_triangular(work, ND_BLAS_TRSM, ND_BLAS_A_ON_RIGHT, x, r);
    }
    nd_kernel_launch launch = {
        .name = {ND_KERNEL_DIVIDE_ROWS, work->dtype, 0},
        .operands = {x, nd_view_read(a), nd_view_read(nd_view_transposed(r))}};
    launch.grid[0] = nd_blocks_for(x.rows, nd_kernel_form_of(launch.name).threads);
    return nd_launcher_run(work->launcher, work->context, &launch);
}

static nd_status factor_gram(const nd_large_work *work, pass *self, double shift) {
    nd_operand lower = nd_view_transposed(self->factor);
    ND_TRY(nd_work_balance(work, self->gram, shift, lower, self->inverse));
    ND_TRY(nd_work_cholesky(work, lower));
    /* From the right, since it is X R that must be close to I. */
    ND_TRY(divide(work, self->inverse, self->inverse, self->factor));
    ND_TRY(nd_work_list_diagonal(work, SQUARES, self->gram));
    ND_TRY(nd_work_list_sums(work, COLUMN_SUMS, self->inverse, false));
    ND_TRY(nd_work_list_sums(work, ROW_SUMS, nd_view_transposed(self->inverse), false));
    ND_TRY(nd_work_unbalance(work, self->gram, self->factor, self->inverse));
    ND_TRY(nd_work_fetch_report(work));

    int64_t n = self->gram.rows;
    self->squares = nd_work_range(work, SQUARES, n);
    self->growth = work->report->cholesky_info != 0 ? INFINITY
                                                    : nd_work_range(work, COLUMN_SUMS, n).most *
                                                          nd_work_range(work, ROW_SUMS, n).most;
    bool safe = nd_is_safe_square(self->squares.least) && nd_is_safe_square(self->squares.most);
    return safe ? ND_OK : ND_DECLINED;
}

static nd_status factor_basis(const nd_large_work *work, nd_operand basis, bool may_shift,
                              pass *self) {
    ND_TRY(nd_work_project(work, self->gram, basis, basis));
    ND_TRY(factor_gram(work, self, 0));
    if (self->growth <= trusted_growth) return ND_OK;
    if (!may_shift) return ND_DECLINED;
    /* Well above the rounding errors of a balanced Gram matrix, whose norm is at most n. */
    ND_TRY(factor_gram(work, self, 32 * (double)basis.columns * ND_ROUNDOFF));
    return isfinite(self->growth) ? ND_OK : ND_DECLINED;
}

/* basis = basis R^-1, in the spare matrix. */
static nd_status advance(const nd_large_work *work, const pass *self, nd_operand *basis) {
    nd_operand old = *basis;
    *basis = nd_work_matrix(work, work->spare, old.rows, old.columns);
    if (old.data != basis->data && self->growth <= product_growth)
        return nd_work_multiply(work, *basis, old, self->inverse);
    return divide(work, *basis, old, self->factor);
}

nd_status nd_cholesky_qr(const nd_large_work *work, nd_operand a, nd_qr_factors *factors) {
    int64_t n = a.columns;
    pass self = {.gram = nd_work_matrix(work, work->gram, n, n),
                 .factor = nd_view_transposed(nd_work_matrix(work, work->factor, n, n)),
                 .inverse = nd_work_matrix(work, work->inverse, n, n)};
    *factors = (nd_qr_factors){nd_work_matrix(work, work->r, n, n), a, self.inverse, 1};
    for (int index = 0; index < MAX_PASSES; index++) {
        ND_TRY(factor_basis(work, factors->basis, index == 0, &self));
        if (index == 0) factors->condition = sqrt((double)n * self.squares.most);
        factors->condition *= sqrt(self.growth / self.squares.least);
        ND_TRY(index == 0 ? nd_work_copy(work, factors->r, self.factor)
                          : nd_work_triangular(work, ND_BLAS_TRMM, 0, factors->r, self.factor));
        /* A shifted pass is never the last: its growth is near the reciprocal of the shift. */
        if (self.growth <= (work->single ? last_pass_growth_for_f32 : last_pass_growth))
            return ND_OK;
        ND_TRY(advance(work, &self, &factors->basis));
    }
    return ND_DECLINED;
}
