/* The general eigenproblem, by GEEV. Its guards and its packed vectors are dealt with here, once
 * for every provider of that step. */
#include "decompositions.h"
#include "linalg/scaling.h"
#include "linalg/signs.h"

static nd_array *but_first(const nd_array *array) { return nd_slice(array, -1, 1, INT64_MAX, 1); }

static nd_array *but_last(const nd_array *array) { return nd_slice(array, -1, 0, -1, 1); }

/* The second vector of a pair is made last, so that it is exactly the conjugate of the first. */
static nd_status unpack_vectors(const nd_solver *solver, const nd_invocation *whole,
                                const nd_array *packed) {
    nd_array *vectors = nd_invocation_output(whole, ND_EIG_VECTORS);
    nd_array *imaginary_parts = nd_imag(but_last(whole->arrays[ND_EIG_VALUES]));
    nd_array *starts_pair =
        nd_expand_dims(nd_greater(imaginary_parts, nd_solver_number(solver, 0)), -2);
    nd_array *second_parts = nd_where(starts_pair, but_first(packed), nd_solver_number(solver, 0));
    ND_TRY(nd_assign(nd_select(vectors, -1, -1), nd_select(packed, -1, -1)));
    ND_TRY(nd_assign(
        but_last(vectors),
        nd_add(but_last(packed), nd_mul(second_parts, nd_scalar_complex(solver->rt, 0, 1)))));
    ND_TRY(nd_fix_eigh_signs(whole));
    return nd_assign(but_first(vectors),
                     nd_where(starts_pair, nd_conj(but_last(vectors)), but_first(vectors)));
}

/* Scales the solver's a, and replaces a matrix that is not finite by zeros. `is_finite` stays NULL
 * if a glance shows that all are. */
static nd_status make_safe(nd_solver *solver, nd_scaling *scaling, nd_array **is_finite) {
    if (nd_is_in_safe_range(solver, solver->a, true)) return ND_OK;
    *is_finite = nd_all_ex(nd_isfinite(solver->a), 2, (const int[]){-2, -1}, false);
    ND_TRY(nd_solver_scale(solver, scaling));
    nd_array *is_kept = nd_expand_dims(nd_expand_dims(*is_finite, -1), -1);
    ND_TRY(nd_made(solver->a = nd_where(is_kept, solver->a, nd_solver_number(solver, 0))));
    return nd_scaling_for_vectors(scaling);
}

nd_status nd_decompose_eig(const nd_invocation *whole) {
    nd_solver solver = nd_solver_of(whole);
    nd_array *values = nd_invocation_output(whole, ND_EIG_VALUES);
    nd_array *vectors = nd_invocation_output(whole, ND_EIG_VECTORS);
    nd_array *info = nd_invocation_output(whole, ND_EIG_INFO);
    if (nd_array_size(solver.a) == 0) return nd_assign(info, nd_scalar_int(solver.rt, 0));
    nd_scaling scaling = {0};
    nd_array *is_finite = NULL;
    ND_TRY(make_safe(&solver, &scaling, &is_finite));

    bool is_real = solver.dtype == solver.real;
    nd_array *work = nd_solver_matrices(&solver, solver.dtype, solver.n, solver.n);
    nd_invocation geev = {
        .arrays = {nd_fill(work, solver.a), values, is_real ? NULL : vectors, info}};
    ND_TRY(nd_solver_invoke(&solver, ND_LAPACK_GEEV, &geev, vectors ? 0 : 1 << ND_GEEV_V));
    if (vectors)
        ND_TRY(is_real ? unpack_vectors(&solver, whole, geev.arrays[ND_GEEV_V])
                       : nd_fix_eigh_signs(whole));
    ND_TRY(nd_unscale_in_place(scaling, values));
    if (!is_finite) return ND_OK;
    return nd_assign(info, nd_where(is_finite, info, nd_scalar_int(solver.rt, 1)));
}
