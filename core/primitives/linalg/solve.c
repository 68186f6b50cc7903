/* Square systems: general, already factorised, or triangular. */
#include "solver.h"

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

static nd_status substitute(nd_solver *self, uint32_t flags) {
    nd_invocation call = {.arrays = {self->a, self->b, [ND_SUBSTITUTE_PIVOTS] = self->pivots}};
    call.call.flags = flags | (self->upper ? ND_SUBSTITUTE_UPPER : 0);
    ND_TRY(self->unit_diagonal
               ? nd_solver_invoke(self, ND_LAPACK_SUBSTITUTE, &call, 1 << ND_SUBSTITUTE_INFO)
               : nd_solver_attempt(self, ND_LAPACK_SUBSTITUTE, &call, 0));
    self->results[0] = nd_solver_shaped_as_b(self, nd_invocation_output(&call, ND_SUBSTITUTE_X));
    return ND_OK;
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
    return substitute(self, 0);
}

nd_array *nd_lu_solve(const nd_array *lu, const nd_array *pivots, const nd_array *b) {
    nd_solver self = system_of("lu_solve", lu, b);
    self.pivots = pivots;
    self.has_pivots = true;
    return nd_solver_result(&self, lu_solve);
}

static nd_status solve_triangular(nd_solver *self) {
    return substitute(self, self->unit_diagonal ? ND_SUBSTITUTE_UNIT_DIAGONAL : 0);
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
    return substitute(self, ND_SUBSTITUTE_CHOLESKY);
}

nd_array *nd_cholesky_solve_ex(const nd_array *factor, const nd_array *b, bool upper) {
    nd_solver self = system_of("cholesky_solve", factor, b);
    self.upper = upper;
    return nd_solver_result(&self, cholesky_solve);
}

nd_array *nd_cholesky_solve(const nd_array *factor, const nd_array *b) {
    return nd_cholesky_solve_ex(factor, b, false);
}
