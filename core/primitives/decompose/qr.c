#include "decompositions.h"
#include "linalg/signs.h"

/* Up to this height, a pass over memory costs more than the arithmetic that ORGQR would save. */
enum { MOST_SHORT_ROWS = 16 };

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

/* The signs take no pass of their own: R gets them as it is copied, and Q is the reflectors'
 * product with their diagonal matrix. */
static nd_status split_with_signs(const nd_solver *solver, nd_array *work, nd_array *tau,
                                  nd_array *q, nd_array *r) {
    nd_array *signs = nd_signs_of_diagonal(solver, work), *zero = nd_solver_number(solver, 0);
    if (q) ND_TRY(nd_eval(signs));
    nd_array *turned = nd_mul(nd_slice(work, -2, 0, solver->k, 1), nd_expand_dims(signs, -1));
    ND_TRY(nd_assign(r, nd_triu(nd_add(turned, zero), 0)));
    ND_TRY(nd_eval(r));
    if (!q) return ND_OK;
    nd_array *on_diagonal = nd_solver_identity(solver, solver->m, solver->k);
    ND_TRY(nd_assign(q, nd_where(on_diagonal, nd_expand_dims(signs, -2), zero)));
    return nd_solver_invoke(solver, ND_LAPACK_ORMQR, &(nd_invocation){.arrays = {work, tau, q}}, 0);
}

nd_status nd_decompose_qr(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *q = nd_invocation_output(whole, ND_QR_Q), *r = nd_invocation_output(whole, ND_QR_R);
    int64_t inner = nd_invocation_matrix(whole, ND_QR_R).rows;
    bool wants_signs = whole->call.wants_signs && nd_array_size(r) > 0;
    bool fuses_signs = wants_signs && inner == solver.k && (!q || solver.m <= MOST_SHORT_ROWS);
    nd_array *work = q && inner == solver.n && !fuses_signs
                         ? q
                         : nd_solver_matrices(&solver, solver.dtype, solver.m, solver.n);
    nd_invocation geqrf = {.arrays = {nd_fill(work, solver.a)}};
    ND_TRY(nd_solver_invoke(&solver, ND_LAPACK_GEQRF, &geqrf, 0));
    nd_array *tau = nd_invocation_output(&geqrf, ND_GEQRF_TAU);
    if (fuses_signs) return split_with_signs(&solver, work, tau, q, r);
    ND_TRY(nd_assign(r, nd_triu(nd_slice(work, -2, 0, inner, 1), 0)));
    ND_TRY(nd_eval(r));
    if (q) ND_TRY(form_q(&solver, work, tau, q));
    return wants_signs ? nd_fix_qr_signs(whole) : ND_OK;
}
