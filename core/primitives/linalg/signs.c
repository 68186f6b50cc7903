#include "signs.h"

#include <math.h>

/* Stored, since the arrays that they come from are about to change. A 0 gives 1. */
static nd_array *phases_of(const nd_solver *solver, const nd_array *numbers) {
    nd_array *is_zero = nd_equal(numbers, nd_solver_number(solver, 0));
    nd_array *phases = nd_where(is_zero, nd_solver_number(solver, 1), nd_sign(numbers));
    return nd_eval(phases) == ND_OK ? phases : NULL;
}

/* Since pi is transcendental, this sum is never exactly 0 for an eigenvector of floating-point
 * numbers. A rule about the largest element would flip with rounding wherever two are equal. */
static nd_array *phases_of_rows(const nd_solver *solver, const nd_array *rows) {
    nd_array *places =
        nd_convert(solver->name, nd_solver_ordinals(solver, solver->n), solver->real);
    nd_array *weights =
        nd_div(nd_solver_number(solver, 1), nd_add(places, nd_solver_number(solver, M_PI - 1)));
    return phases_of(solver, nd_solver_reduce(solver, ND_REDUCE_SUM, nd_mul(rows, weights), 1));
}

/* Multiplies the first k columns, and leaves no -0 behind. */
static nd_status turn_columns(const nd_solver *solver, nd_array *matrices, const nd_array *phases) {
    nd_array *first = nd_slice(matrices, -1, 0, solver->k, 1);
    nd_array *turned = nd_mul(first, nd_expand_dims(phases, -2));
    ND_TRY(nd_assign(first, nd_add(turned, nd_solver_number(solver, 0))));
    return nd_eval(matrices);
}

nd_array *nd_signs_of_diagonal(const nd_solver *solver, const nd_array *r) {
    nd_array *is_negative = nd_less(nd_real(nd_diagonal(r, 0)), nd_solver_number(solver, 0));
    return nd_convert(
        solver->name,
        nd_where(is_negative, nd_solver_number(solver, -1), nd_solver_number(solver, 1)),
        solver->real);
}

nd_status nd_fix_qr_signs(const nd_invocation *qr) {
    nd_solver solver = nd_solver_of(qr);
    nd_array *q = nd_invocation_output(qr, ND_QR_Q), *r = nd_invocation_output(qr, ND_QR_R);
    nd_array *signs = nd_signs_of_diagonal(&solver, r);
    ND_TRY(nd_eval(signs));
    if (q) ND_TRY(turn_columns(&solver, q, signs));
    return turn_columns(&solver, nd_matrix_transpose(r), signs);
}

nd_status nd_fix_eigh_signs(const nd_invocation *eigh) {
    nd_solver solver = nd_solver_of(eigh);
    nd_array *vectors = nd_invocation_output(eigh, ND_EIGH_VECTORS);
    return turn_columns(&solver, vectors,
                        nd_conj(phases_of_rows(&solver, nd_matrix_transpose(vectors))));
}

nd_status nd_fix_svd_signs(const nd_invocation *svd) {
    nd_solver solver = nd_solver_of(svd);
    nd_array *vh = nd_invocation_output(svd, ND_SVD_VH), *phases = phases_of_rows(&solver, vh);
    ND_TRY(turn_columns(&solver, nd_invocation_output(svd, ND_SVD_U), phases));
    return turn_columns(&solver, nd_matrix_transpose(vh), nd_conj(phases));
}
