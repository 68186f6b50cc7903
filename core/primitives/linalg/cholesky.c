/* The Cholesky factor. If a = u^H u, then the transpose of a has the transpose of u for its lower
 * factor, so providers only ever make that one. */
#include "solver.h"

static nd_status cholesky(nd_solver *self) {
    nd_invocation call = {.arrays = {self->upper ? nd_matrix_transpose(self->a) : self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_CHOLESKY, &call, 0));
    nd_array *l = nd_invocation_output(&call, ND_CHOLESKY_L);
    self->results[0] = self->upper ? nd_matrix_transpose(l) : l;
    return ND_OK;
}

nd_array *nd_cholesky_ex(const nd_array *a, bool upper) {
    return nd_solver_result(
        &(nd_solver){.name = "cholesky", .a = a, .square = true, .upper = upper}, cholesky);
}

nd_array *nd_cholesky(const nd_array *a) { return nd_cholesky_ex(a, false); }
