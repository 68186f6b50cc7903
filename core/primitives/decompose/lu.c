/* LU factors, and the solutions and determinants that come from them. */
#include "decompositions.h"
#include "glance.h"
#include "linalg/scaling.h"

nd_status nd_decompose_lu(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *lu = nd_fill(nd_invocation_output(whole, ND_LU_FACTORS), solver.a);
    nd_invocation getrf = {.arrays = {lu, whole->arrays[ND_LU_PIVOTS], whole->arrays[ND_LU_INFO]}};
    return nd_solver_invoke(&solver, ND_LAPACK_GETRF, &getrf, 0);
}

/* The LU factors of a matrix whose rows were scaled first. */
typedef struct factors {
    nd_scaling rows;
    nd_invocation call;
} factors;

/* Where looking is free, rows are measured only if the pivots show that they have to be. `info` may
 * be NULL. */
static nd_status factorise(const nd_solver *solver, const nd_array *info, factors *self) {
    *self = (factors){.call.arrays = {[ND_LU_A] = solver->a, [ND_LU_INFO] = info}};
    bool tries_plain = nd_can_glance(solver->rt);
    if (tries_plain) {
        ND_TRY(nd_solver_invoke(solver, ND_LAPACK_LU, &self->call, 0));
        if (nd_is_in_safe_range(solver, nd_diagonal(self->call.arrays[ND_LU_FACTORS], 0), false))
            return ND_OK;
    }
    ND_TRY(nd_scaling_find_for_rows(solver, &self->rows));
    if (tries_plain && !self->rows.factors) return ND_OK;
    self->call.arrays[ND_LU_A] = nd_scaled(self->rows, solver->a);
    return nd_solver_invoke(solver, ND_LAPACK_LU, &self->call, 0);
}

static nd_status substitute(const nd_solver *solver, const factors *lu, const nd_array *b,
                            nd_array *x) {
    nd_invocation getrs = {
        .arrays = {lu->call.arrays[ND_LU_FACTORS], lu->call.arrays[ND_LU_PIVOTS], nd_fill(x, b)}};
    return nd_solver_invoke(solver, ND_LAPACK_GETRS, &getrs, 0);
}

nd_status nd_decompose_solve(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *x = nd_invocation_output(whole, ND_SOLVE_X);
    nd_array *info = nd_invocation_output(whole, ND_SOLVE_INFO);
    if (nd_array_size(x) == 0) return nd_assign(info, nd_scalar_int(solver.rt, 0));
    factors lu;
    solver.b = whole->arrays[ND_SOLVE_B];
    ND_TRY(factorise(&solver, info, &lu));
    const nd_array *b = nd_scaled(lu.rows, solver.b);
    nd_scaling sides;
    ND_TRY(nd_scaling_find_for_sides(&solver, b, &sides));
    ND_TRY(substitute(&solver, &lu, nd_scaled(sides, b), x));
    return nd_unscale_in_place(sides, x);
}

nd_status nd_decompose_inv(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    factors lu;
    ND_TRY(factorise(&solver, whole->arrays[ND_INV_INFO], &lu));
    nd_array *x = nd_invocation_output(whole, ND_INV_X);
    ND_TRY(substitute(&solver, &lu, nd_solver_identity(&solver, solver.n, solver.n), x));
    /* Not before, since a large row times a large column of the inverse would overflow. */
    return lu.rows.factors ? nd_assign(x, nd_mul(x, nd_matrix_transpose(lu.rows.factors))) : ND_OK;
}

static nd_array *wide_logarithm(const nd_solver *solver, const nd_array *sizes) {
    return nd_log(nd_convert(solver->name, sizes, ND_F64));
}

/* As in NumPy, through logarithms in f64, so that no partial product overflows. */
nd_status nd_decompose_det(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    factors lu;
    ND_TRY(factorise(&solver, NULL, &lu));
    nd_array *diagonal = nd_diagonal(lu.call.arrays[ND_LU_FACTORS], 0), *signs = nd_sign(diagonal);
    nd_array *unmoved =
        nd_equal(lu.call.arrays[ND_LU_PIVOTS], nd_solver_ordinals(&solver, solver.n));
    nd_array *product =
        nd_solver_reduce(&solver, ND_REDUCE_PROD, nd_where(unmoved, signs, nd_negative(signs)), 1);
    nd_array *sign = nd_add(product, nd_solver_number(&solver, 0)); /* never -0 */
    nd_array *logs = wide_logarithm(&solver, nd_abs(diagonal));
    if (lu.rows.factors)
        logs = nd_sub(logs, wide_logarithm(&solver, nd_select(lu.rows.factors, -1, 0)));
    nd_array *log_abs = nd_solver_reduce(&solver, ND_REDUCE_SUM, logs, 1);
    if (whole->arrays[ND_DET_VALUE])
        return nd_assign(nd_invocation_output(whole, ND_DET_VALUE), nd_mul(sign, nd_exp(log_abs)));
    ND_TRY(nd_assign(nd_invocation_output(whole, ND_DET_SIGN), sign));
    return nd_assign(nd_invocation_output(whole, ND_DET_LOG), log_abs);
}
