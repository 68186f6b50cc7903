#include "full_rank.h"

#include "glance.h"

#include <float.h>
#include <math.h>
#include <nd/plugin/blas.h>

/* Longer columns need the SVD in blocks, whose rounding errors do not grow with them. */
enum { LONGEST_ASPECT = 16, LEAST_COLUMNS = 8 };

static bool suits_qr(const nd_solver *solver, const nd_array *b) {
    if (!nd_can_glance(solver->rt) || solver->n < LEAST_COLUMNS || solver->m < solver->n ||
        solver->m / LONGEST_ASPECT >= solver->n || nd_array_size(solver->a) == 0)
        return false;
    int rank = nd_array_rank(solver->a);
    bool has_own_sides = nd_array_rank(b) == rank;
    for (int axis = 0; has_own_sides && axis < rank - 2; axis++)
        has_own_sides = nd_array_extent(b, axis) == nd_array_extent(solver->a, axis);
    return has_own_sides && nd_array_size(b) > 0 && nd_array_extent(b, -1) <= solver->n;
}

/* Whether each estimate of a condition number is within the cut-off's, with room for rounding. */
static bool are_within_cut_off(const nd_solver *solver, const nd_array *conditions) {
    double noise = (double)solver->n * (solver->real == ND_F32 ? FLT_EPSILON : DBL_EPSILON);
    return nd_glance_is_within(solver->name, conditions, 0, 0.5 / fmax(solver->rcond, noise), true);
}

static nd_array *largest_over_least(const nd_solver *solver, const nd_array *sizes) {
    return nd_div(nd_solver_reduce(solver, ND_REDUCE_MAX, sizes, 1),
                  nd_solver_reduce(solver, ND_REDUCE_MIN, sizes, 1));
}

/* r^-1 `sides`, or NULL. */
static nd_array *divide(const nd_solver *solver, const nd_array *r, const nd_array *sides) {
    nd_array *x = nd_solver_matrices(solver, solver->dtype, solver->n, nd_array_extent(sides, -1));
    nd_invocation trsm = {.arrays = {[ND_BLAS_A] = r, [ND_BLAS_C] = nd_fill(x, sides)},
                          .call = {.flags = ND_BLAS_UPPER_TRIANGLE, .alpha = {1}}};
    return trsm.arrays[ND_BLAS_C] && nd_solver_invoke(solver, ND_BLAS_TRSM, &trsm, 0) == ND_OK
               ? x
               : NULL;
}

/* The diagonal of R gives a lower bound on the condition number, and the norms of R and its inverse
 * an upper one. Both cost far less than the singular values, which decide what lies between. */
static nd_status require_full_rank(nd_solver *solver, const nd_array *r, bool wants_values,
                                   nd_truncated_svd *svd) {
    nd_array *conditions = largest_over_least(solver, nd_abs(nd_diagonal(r, 0)));
    ND_TRY(nd_made(conditions));
    if (!are_within_cut_off(solver, conditions)) return ND_DECLINED;
    if (!wants_values) {
        nd_array *identity = nd_solver_identity(solver, solver->n, solver->n);
        ND_TRY(nd_made(identity));
        conditions =
            nd_mul(nd_matrix_norm(nd_triu(r, 0)), nd_matrix_norm(divide(solver, r, identity)));
        ND_TRY(nd_made(conditions));
        if (are_within_cut_off(solver, conditions)) return ND_OK;
    }
    nd_solver square = *solver;
    square.m = square.n;
    ND_TRY(nd_made(square.a = nd_triu(r, 0)));
    ND_TRY(nd_made(svd->factors.s = nd_solver_singular_values(&square)));
    ND_TRY(nd_made(svd->kept = nd_less(nd_solver_number(solver, 0), svd->factors.s)));
    ND_TRY(nd_made(conditions = largest_over_least(solver, svd->factors.s)));
    return are_within_cut_off(solver, conditions) ? ND_OK : ND_DECLINED;
}

/* The QR factorisation of a with b beside it leaves Q^H b beside R. */
nd_status nd_fit_if_full_rank(nd_solver *solver, const nd_array *b, bool wants_values,
                              nd_truncated_svd *svd, nd_array **x) {
    if (!suits_qr(solver, b)) return ND_DECLINED;
    int64_t n = solver->n, width = n + nd_array_extent(b, -1);
    nd_array *both = nd_solver_matrices(solver, solver->dtype, solver->m, width);
    ND_TRY(nd_assign(nd_slice(both, -1, 0, n, 1), solver->a));
    ND_TRY(nd_assign(nd_slice(both, -1, n, width, 1), b));
    ND_TRY(nd_solver_invoke(solver, ND_LAPACK_GEQRF, &(nd_invocation){.arrays = {both}}, 0));

    nd_array *top = nd_slice(both, -2, 0, n, 1), *r = nd_slice(top, -1, 0, n, 1);
    nd_array *projected = nd_slice(top, -1, n, width, 1);
    ND_TRY(nd_made(projected));
    /* A side that is not finite may have reached its neighbours. */
    if (!nd_glance_is_within(solver->name, projected, 0, DBL_MAX, true)) return ND_DECLINED;
    ND_TRY(require_full_rank(solver, r, wants_values, svd));
    ND_TRY(nd_made(*x = divide(solver, r, projected)));
    /* Near overflow, a product in the substitution may be too large where the solution is not. */
    return nd_glance_is_within(solver->name, *x, 0, DBL_MAX, true) ? ND_OK : ND_DECLINED;
}
