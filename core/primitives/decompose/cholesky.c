#include "decompositions.h"
#include "linalg/solver.h"

nd_status nd_decompose_cholesky(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *l = nd_fill(nd_invocation_output(whole, ND_CHOLESKY_L), nd_tril(solver.a, 0));
    nd_invocation potrf = {.arrays = {l, whole->arrays[ND_CHOLESKY_INFO]}};
    return nd_solver_invoke(&solver, ND_LAPACK_POTRF, &potrf, 0);
}
