/* LU factors, and determinants. */
#include "solver.h"

static nd_status lu_factor(nd_solver *self) {
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_LU, &call, 0));
    self->results[0] = nd_invocation_output(&call, ND_LU_FACTORS);
    self->results[1] = nd_invocation_output(&call, ND_LU_PIVOTS);
    return ND_OK;
}

nd_status nd_lu_factor(const nd_array *a, nd_array **lu, nd_array **pivots) {
    return nd_solver_run(&(nd_solver){.name = "lu_factor", .a = a}, lu_factor, 2,
                         (nd_array * *[]){lu, pivots});
}

/* The exchanges must be made in turn, which GETRS does on the device: with the identity for its
 * factors, it does nothing else. Row numbers are exact in any dtype whose m x m matrix fits. */
static nd_array *permutation_matrices(const nd_solver *self, const nd_array *pivots) {
    int64_t m = self->m;
    nd_array *p = nd_solver_matrices(self, self->real, m, m);
    if (nd_array_size(self->a) == 0) return nd_fill(p, nd_solver_identity(self, m, m));
    nd_array *all_pivots = nd_fill(nd_solver_vectors(self, ND_I64, m), nd_solver_ordinals(self, m));
    if (!nd_fill(nd_slice(all_pivots, -1, 0, self->k, 1), pivots)) return NULL;
    nd_array *rows =
        nd_fill(nd_solver_matrices(self, self->real, m, 1), nd_solver_grid(self, m, 1, 1, 0));
    nd_invocation getrs = {
        .arrays = {nd_fill(p, nd_solver_identity(self, m, m)), all_pivots, rows}};
    if (nd_solver_invoke(self, ND_LAPACK_GETRS, &getrs, 0) != ND_OK) return NULL;
    return nd_fill(p, nd_equal(nd_solver_grid(self, m, m, 1, 0), nd_matrix_transpose(rows)));
}

static nd_status lu(nd_solver *self) {
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_invoke(self, ND_LAPACK_LU, &call, 0));
    const nd_array *factors = call.arrays[ND_LU_FACTORS];
    nd_array *below = nd_tril(nd_slice(factors, -1, 0, self->k, 1), -1);
    self->results[0] = permutation_matrices(self, call.arrays[ND_LU_PIVOTS]);
    self->results[1] = nd_add(below, nd_solver_identity(self, self->m, self->k));
    self->results[2] = nd_triu(nd_slice(factors, -2, 0, self->k, 1), 0);
    return ND_OK;
}

nd_status nd_lu(const nd_array *a, nd_array **p, nd_array **l, nd_array **u) {
    return nd_solver_run(&(nd_solver){.name = "lu", .a = a}, lu, 3, (nd_array * *[]){p, l, u});
}

static nd_status determinant(nd_solver *self) {
    bool split = self->result_count == 2;
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_invoke(self, ND_LAPACK_DET, &call,
                            split ? 1 << ND_DET_VALUE : 1 << ND_DET_SIGN | 1 << ND_DET_LOG));
    self->results[0] = nd_invocation_output(&call, split ? ND_DET_SIGN : ND_DET_VALUE);
    self->results[1] = nd_invocation_output(&call, ND_DET_LOG);
    return ND_OK;
}

nd_array *nd_det(const nd_array *a) {
    return nd_solver_result(&(nd_solver){.name = "det", .a = a, .square = true}, determinant);
}

nd_status nd_slogdet(const nd_array *a, nd_array **sign, nd_array **log_abs) {
    return nd_solver_run(&(nd_solver){.name = "slogdet", .a = a, .square = true}, determinant, 2,
                         (nd_array * *[]){sign, log_abs});
}
