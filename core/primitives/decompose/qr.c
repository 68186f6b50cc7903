#include "decompositions.h"
#include "linalg/solver.h"

static nd_array *first_columns(const nd_array *matrices, int64_t count) {
    return nd_slice(matrices, -1, 0, count, 1);
}

/* Turns the reflectors that GEQRF left in `work`, which may be q itself, into q. */
static nd_status form_q(const nd_solver *solver, const nd_array *work, const nd_array *tau,
                        nd_array *q) {
    if (work != q) {
        if (nd_array_extent(q, -1) > solver->k) ND_TRY(nd_assign(q, nd_solver_number(solver, 0)));
        ND_TRY(nd_assign(first_columns(q, solver->k), first_columns(work, solver->k)));
    }
    return nd_solver_invoke(solver, ND_LAPACK_ORGQR, &(nd_invocation){.arrays = {q, tau}}, 0);
}

nd_status nd_decompose_qr(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *q = nd_invocation_output(whole, ND_QR_Q), *r = nd_invocation_output(whole, ND_QR_R);
    int64_t inner = nd_invocation_matrix(whole, ND_QR_R).rows;
    nd_array *work =
        q && inner == solver.n ? q : nd_solver_matrices(&solver, solver.dtype, solver.m, solver.n);
    nd_invocation geqrf = {.arrays = {nd_fill(work, solver.a)}};
    ND_TRY(nd_solver_invoke(&solver, ND_LAPACK_GEQRF, &geqrf, 0));
    ND_TRY(nd_assign(r, nd_triu(nd_slice(work, -2, 0, inner, 1), 0)));
    ND_TRY(nd_eval(r));
    return q ? form_q(&solver, work, geqrf.arrays[ND_GEQRF_TAU], q) : ND_OK;
}
