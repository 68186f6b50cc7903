/* Least squares through the singular value decomposition, where QR will not do. */
#include "decompositions.h"
#include "full_rank.h"
#include "linalg/scaling.h"

/* `solver->a`, b and x are still scaled. */
static nd_status report_fit(const nd_solver *solver, const nd_invocation *whole, const nd_array *b,
                            const nd_array *x, const nd_truncated_svd *svd, nd_scaling matrices,
                            nd_scaling sides) {
    ND_TRY(nd_scaling_for_vectors(&matrices));
    ND_TRY(nd_scaling_for_vectors(&sides));
    nd_array *misses = nd_matrix_transpose(nd_sub(b, nd_precise_matmul(solver->a, x)));
    nd_array *squares = nd_unary(solver->name, ND_OP_ABS_SQUARED, misses);
    nd_array *residuals = nd_solver_reduce(solver, ND_REDUCE_SUM, squares, 1);
    ND_TRY(nd_assign(nd_invocation_output(whole, ND_LSTSQ_RESIDUALS),
                     nd_unscaled(sides, nd_unscaled(sides, residuals))));
    ND_TRY(
        nd_assign(nd_invocation_output(whole, ND_LSTSQ_RANK), nd_solver_count(solver, svd->kept)));
    return nd_assign(nd_invocation_output(whole, ND_LSTSQ_S),
                     nd_unscaled(matrices, svd->factors.s));
}

static nd_status fit_by_svd(nd_solver *solver, const nd_array *b, nd_truncated_svd *svd,
                            nd_array **x) {
    ND_TRY(nd_solver_truncated_svd(solver, svd));
    nd_array *projected = nd_precise_matmul(nd_solver_adjoint(solver, svd->factors.u), b);
    return nd_made(*x = nd_solver_apply_pseudo_inverse(solver, svd, projected));
}

nd_status nd_decompose_lstsq(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    solver.rcond = whole->call.alpha[0];
    nd_scaling matrices, sides;
    ND_TRY(nd_solver_scale(&solver, &matrices));
    ND_TRY(nd_scaling_find_for_fit(&solver, whole->arrays[ND_LSTSQ_B], &sides));
    const nd_array *b = nd_scaled(sides, whole->arrays[ND_LSTSQ_B]);
    ND_TRY(nd_made(b));

    nd_truncated_svd svd = {0};
    nd_array *x = NULL;
    nd_status status = nd_fit_if_full_rank(&solver, b, whole->arrays[ND_LSTSQ_S], &svd, &x);
    ND_TRY(status == ND_DECLINED ? fit_by_svd(&solver, b, &svd, &x) : status);
    ND_TRY(nd_assign(nd_invocation_output(whole, ND_LSTSQ_INFO),
                     solver.codes ? solver.codes : nd_scalar_int(solver.rt, 0)));
    /* In one step, since either factor alone might take x out of range. */
    nd_scaling both = sides;
    if (matrices.factors) {
        const nd_array *of_b = sides.factors ? sides.factors : nd_solver_number(&solver, 1);
        ND_TRY(nd_made(both.factors = nd_div(of_b, matrices.factors)));
    }
    ND_TRY(nd_assign(nd_invocation_output(whole, ND_LSTSQ_X), nd_unscaled(both, x)));
    if (!whole->arrays[ND_LSTSQ_S]) return ND_OK;
    return report_fit(&solver, whole, b, x, &svd, matrices, sides);
}
