/* Solutions from factors, by the step that takes them. */
#include "decompositions.h"
#include "linalg/scaling.h"

#include <nd/plugin/blas.h>

/* The steps do not look for a zero on the diagonal. This gives its last place there. */
static nd_array *find_zero_on_diagonal(const nd_solver *solver, const nd_array *x) {
    nd_array *diagonal = nd_diagonal(solver->a, 0);
    if (nd_array_size(x) == 0 || nd_is_in_safe_range(solver, diagonal, false))
        return nd_scalar_int(solver->rt, 0);
    nd_array *zeros = nd_equal(diagonal, nd_solver_number(solver, 0));
    nd_array *places =
        nd_convert(solver->name, nd_mul(zeros, nd_solver_ordinals(solver, solver->n)), ND_I32);
    return nd_solver_reduce(solver, ND_REDUCE_MAX, places, 1);
}

static nd_status replace_sides(const nd_solver *solver, const nd_invocation *whole, nd_array *x) {
    const nd_array *pivots = whole->arrays[ND_SUBSTITUTE_PIVOTS];
    uint32_t flags = whole->call.flags;
    bool upper = flags & ND_SUBSTITUTE_UPPER;
    if (pivots) {
        nd_invocation getrs = {.arrays = {solver->a, pivots, x}};
        return nd_solver_invoke(solver, ND_LAPACK_GETRS, &getrs, 0);
    }
    if (flags & ND_SUBSTITUTE_CHOLESKY) {
        nd_invocation potrs = {.arrays = {solver->a, x}, .call.flags = upper ? ND_LAPACK_UPPER : 0};
        return nd_solver_invoke(solver, ND_LAPACK_POTRS, &potrs, 0);
    }
    nd_invocation trsm = {.arrays = {[ND_BLAS_A] = solver->a, [ND_BLAS_C] = x}, .call.alpha = {1}};
    trsm.call.flags = (upper ? ND_BLAS_UPPER_TRIANGLE : 0) |
                      (flags & ND_SUBSTITUTE_UNIT_DIAGONAL ? ND_BLAS_UNIT_DIAGONAL : 0);
    return nd_solver_invoke(solver, ND_BLAS_TRSM, &trsm, 0);
}

nd_status nd_decompose_substitute(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    const nd_array *b = whole->arrays[ND_SUBSTITUTE_B];
    nd_array *x = nd_invocation_output(whole, ND_SUBSTITUTE_X);
    nd_array *info = nd_invocation_output(whole, ND_SUBSTITUTE_INFO);
    nd_scaling sides;
    ND_TRY(nd_scaling_find_for_sides(&solver, b, &sides));
    ND_TRY(replace_sides(&solver, whole, nd_fill(x, nd_scaled(sides, b))));
    ND_TRY(nd_unscale_in_place(sides, x));
    return info ? nd_assign(info, find_zero_on_diagonal(&solver, x)) : ND_OK;
}
