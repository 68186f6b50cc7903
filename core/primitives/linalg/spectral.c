/* The Hermitian eigenproblem and the singular value decomposition. */
#include "factors.h"

static nd_status eigh(nd_solver *self) {
    bool with_vectors = self->result_count == 2;
    nd_invocation call = {.arrays = {self->upper ? nd_solver_adjoint(self, self->a) : self->a},
                          .call.wants_signs = with_vectors};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_EIGH, &call, with_vectors ? 0 : 1 << ND_EIGH_VECTORS));
    self->results[0] = nd_invocation_output(&call, ND_EIGH_VALUES);
    self->results[1] = nd_invocation_output(&call, ND_EIGH_VECTORS);
    return ND_OK;
}

nd_status nd_eigh_ex(const nd_array *a, bool upper, nd_array **values, nd_array **vectors) {
    return nd_solver_run(&(nd_solver){.name = "eigh", .a = a, .square = true, .upper = upper}, eigh,
                         2, (nd_array * *[]){values, vectors});
}

nd_status nd_eigh(const nd_array *a, nd_array **values, nd_array **vectors) {
    return nd_eigh_ex(a, false, values, vectors);
}

nd_array *nd_eigvalsh_ex(const nd_array *a, bool upper) {
    return nd_solver_result(
        &(nd_solver){.name = "eigvalsh", .a = a, .square = true, .upper = upper}, eigh);
}

nd_array *nd_eigvalsh(const nd_array *a) { return nd_eigvalsh_ex(a, false); }

nd_status nd_solver_svd(nd_solver *self, bool with_vectors, nd_svd_factors *factors) {
    bool is_wide = self->m < self->n;
    nd_invocation call = {.arrays = {is_wide ? nd_matrix_transpose(self->a) : self->a},
                          .call.wants_signs = self->shows_vectors};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_SVD, &call,
                             with_vectors ? 0 : 1 << ND_SVD_U | 1 << ND_SVD_VH));
    *factors = (nd_svd_factors){nd_invocation_output(&call, ND_SVD_U),
                                nd_invocation_output(&call, ND_SVD_S),
                                nd_invocation_output(&call, ND_SVD_VH)};
    if (is_wide && with_vectors)
        *factors = (nd_svd_factors){nd_matrix_transpose(factors->vh), factors->s,
                                    nd_matrix_transpose(factors->u)};
    return ND_OK;
}

nd_array *nd_solver_singular_values(nd_solver *self) {
    nd_svd_factors factors;
    return nd_solver_svd(self, false, &factors) == ND_OK ? factors.s : NULL;
}

static nd_status svd(nd_solver *self) {
    nd_svd_factors factors;
    ND_TRY(nd_solver_svd(self, true, &factors));
    self->results[0] = factors.u;
    self->results[1] = factors.s;
    self->results[2] = factors.vh;
    return ND_OK;
}

nd_status nd_svd_ex(const nd_array *a, bool full_matrices, nd_array **u, nd_array **s,
                    nd_array **vh) {
    return nd_solver_run(
        &(nd_solver){.name = "svd", .a = a, .full = full_matrices, .shows_vectors = true}, svd, 3,
        (nd_array * *[]){u, s, vh});
}

nd_status nd_svd(const nd_array *a, nd_array **u, nd_array **s, nd_array **vh) {
    return nd_svd_ex(a, true, u, s, vh);
}

static nd_status svdvals(nd_solver *self) {
    return nd_made(self->results[0] = nd_solver_singular_values(self));
}

nd_array *nd_svdvals(const nd_array *a) {
    return nd_solver_result(&(nd_solver){.name = "svdvals", .a = a}, svdvals);
}
