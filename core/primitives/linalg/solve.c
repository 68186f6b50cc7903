/* Square systems: general, already factorised, or triangular. */
#include "glance.h"
#include "scaling.h"

#include <nd/plugin/blas.h>

static nd_solver system_of(const char *name, const nd_array *a, const nd_array *b) {
    return (nd_solver){.name = name, .a = a, .b = b, .has_b = true, .square = true};
}

static nd_status solve(nd_solver *self) {
    nd_invocation call = {.arrays = {self->a, self->b}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_SOLVE, &call, 0));
    self->results[0] = nd_solver_shaped_as_b(self, nd_invocation_output(&call, ND_SOLVE_X));
    return ND_OK;
}

nd_array *nd_solve(const nd_array *a, const nd_array *b) {
    nd_solver self = system_of("solve", a, b);
    return nd_solver_result(&self, solve);
}

nd_array *nd_solve_vectors(const nd_array *a, const nd_array *b) {
    nd_solver self = system_of("solve_vectors", a, b);
    self.b_is_vector = true;
    return nd_solver_result(&self, solve);
}

static nd_status inv(nd_solver *self) {
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_INV, &call, 0));
    self->results[0] = nd_invocation_output(&call, ND_INV_X);
    return ND_OK;
}

nd_array *nd_inv(const nd_array *a) {
    return nd_solver_result(&(nd_solver){.name = "inv", .a = a, .square = true}, inv);
}

/* The steps do not look for a zero on the diagonal. The code is its last place there. */
static nd_array *find_zero_on_diagonal(const nd_solver *self, const nd_array *x) {
    nd_array *diagonal = nd_diagonal(self->a, 0);
    if (nd_array_size(x) == 0 || nd_is_in_safe_range(self, diagonal, false))
        return nd_fill(nd_solver_numbers(self, ND_I32), nd_scalar_int(self->rt, 0));
    nd_array *zeros = nd_equal(diagonal, nd_solver_number(self, 0));
    nd_array *places =
        nd_convert(self->name, nd_mul(zeros, nd_solver_ordinals(self, self->n)), ND_I32);
    return nd_solver_reduce(self, ND_REDUCE_MAX, places, 1);
}

/* Solves with the triangles in a, by a step that replaces its operand `side` with the solution. */
static nd_status substitute(nd_solver *self, uint32_t routine, nd_invocation *step, int side) {
    nd_invocation whole = {nd_primitive_of(ND_LAPACK_SOLVE), self->name, self->device,
                           .arrays = {self->a, self->b}};
    ND_TRY(nd_invocation_make_outputs(&whole, 1 << ND_SOLVE_INFO, false));
    nd_scaling sides;
    ND_TRY(nd_scaling_find_for_sides(self, self->b, &sides));
    nd_array *x = nd_fill(nd_invocation_output(&whole, ND_SOLVE_X), nd_scaled(sides, self->b));
    step->arrays[side] = x;
    ND_TRY(nd_solver_invoke(self, routine, step, 0));
    ND_TRY(nd_unscale_in_place(sides, x));
    self->results[0] = nd_solver_shaped_as_b(self, x);
    if (self->unit_diagonal) return ND_OK;
    self->failure = ND_ERROR_SINGULAR;
    ND_TRY(nd_made(self->codes = find_zero_on_diagonal(self, x)));
    if (nd_glance_is_zero(self->name, self->codes)) return ND_OK;
    return nd_fill_failed(self->name, x, 2, self->codes);
}

static nd_status lu_solve(nd_solver *self) {
    const nd_shape *lu = self->a->view.shape, *pivots = self->pivots->view.shape;
    bool fits = pivots->rank == lu->rank - 1;
    for (int axis = 0; fits && axis < pivots->rank; axis++)
        fits = pivots->extents[axis] == lu->extents[axis];
    if (!fits)
        return nd_refuse_shapes(self->name, self->a, self->pivots,
                                "there must be a pivot for each row");
    if (pivots->dtype != ND_I64)
        return nd_fail(ND_ERROR_DTYPE, "the pivots are %s, not i64", nd_dtype_name(pivots->dtype));
    nd_invocation getrs = {.arrays = {self->a, self->pivots}};
    return substitute(self, ND_LAPACK_GETRS, &getrs, ND_GETRS_B);
}

nd_array *nd_lu_solve(const nd_array *lu, const nd_array *pivots, const nd_array *b) {
    nd_solver self = system_of("lu_solve", lu, b);
    self.pivots = pivots;
    self.has_pivots = true;
    return nd_solver_result(&self, lu_solve);
}

static nd_status solve_triangular(nd_solver *self) {
    nd_invocation trsm = {.arrays = {[ND_BLAS_A] = self->a}, .call.alpha = {1}};
    trsm.call.flags = (self->upper ? ND_BLAS_UPPER_TRIANGLE : 0) |
                      (self->unit_diagonal ? ND_BLAS_UNIT_DIAGONAL : 0);
    return substitute(self, ND_BLAS_TRSM, &trsm, ND_BLAS_C);
}

nd_array *nd_solve_triangular_ex(const nd_array *a, const nd_array *b, bool lower,
                                 bool unit_diagonal) {
    nd_solver self = system_of("solve_triangular", a, b);
    self.upper = !lower;
    self.unit_diagonal = unit_diagonal;
    return nd_solver_result(&self, solve_triangular);
}

nd_array *nd_solve_triangular(const nd_array *a, const nd_array *b) {
    return nd_solve_triangular_ex(a, b, false, false);
}

static nd_status cholesky_solve(nd_solver *self) {
    nd_invocation potrs = {.arrays = {self->a}, .call.flags = self->upper ? ND_LAPACK_UPPER : 0};
    return substitute(self, ND_LAPACK_POTRS, &potrs, ND_POTRS_B);
}

nd_array *nd_cholesky_solve_ex(const nd_array *factor, const nd_array *b, bool upper) {
    nd_solver self = system_of("cholesky_solve", factor, b);
    self.upper = upper;
    return nd_solver_result(&self, cholesky_solve);
}

nd_array *nd_cholesky_solve(const nd_array *factor, const nd_array *b) {
    return nd_cholesky_solve_ex(factor, b, false);
}
