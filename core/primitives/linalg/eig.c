/* The general eigenproblem. */
#include "solver.h"

static nd_status eig(nd_solver *self) {
    bool with_vectors = self->result_count == 2;
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_EIG, &call, with_vectors ? 0 : 1 << ND_EIG_VECTORS));
    self->results[0] = nd_invocation_output(&call, ND_EIG_VALUES);
    self->results[1] = nd_invocation_output(&call, ND_EIG_VECTORS);
    return ND_OK;
}

nd_status nd_eig(const nd_array *a, nd_array **values, nd_array **vectors) {
    return nd_solver_run(&(nd_solver){.name = "eig", .a = a, .square = true}, eig, 2,
                         (nd_array * *[]){values, vectors});
}

nd_array *nd_eigvals(const nd_array *a) {
    return nd_solver_result(&(nd_solver){.name = "eigvals", .a = a, .square = true}, eig);
}
