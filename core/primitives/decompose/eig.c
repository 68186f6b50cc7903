/* The general eigenproblem, by GEEV. Its guards and its packed vectors are dealt with here, once
 * for every provider of that step. */
#include "decompositions.h"
#include "linalg/scaling.h"
#include "linalg/signs.h"
#include "recorder.h"

#include <float.h>
#include <stdlib.h>

static nd_array *but_first(const nd_array *array) { return nd_slice(array, -1, 1, INT64_MAX, 1); }

static nd_array *but_last(const nd_array *array) { return nd_slice(array, -1, 0, -1, 1); }

static nd_array *starts_pair(const nd_solver *solver, const nd_array *values) {
    return nd_expand_dims(nd_greater(nd_imag(but_last(values)), nd_solver_number(solver, 0)), -2);
}

/* Leaves the second vector of each pair for mirror_pairs. */
static nd_status unpack(const nd_solver *solver, const nd_array *values, const nd_array *packed,
                        nd_array *vectors) {
    nd_array *imaginary_parts =
        nd_where(starts_pair(solver, values), but_first(packed), nd_solver_number(solver, 0));
    ND_TRY(nd_assign(nd_select(vectors, -1, -1), nd_select(packed, -1, -1)));
    return nd_assign(
        but_last(vectors),
        nd_add(but_last(packed), nd_mul(imaginary_parts, nd_scalar_complex(solver->rt, 0, 1))));
}

/* This comes last, so that the conjugates are exact. */
static nd_status mirror_pairs(const nd_solver *solver, const nd_array *values, nd_array *vectors) {
    return nd_assign(but_first(vectors), nd_where(starts_pair(solver, values),
                                                  nd_conj(but_last(vectors)), but_first(vectors)));
}

static nd_array *column_lengths(const nd_array *matrices) {
    return nd_norm_ex(matrices, 1, (const int[]){-2}, true, 2);
}

/* A row with |a v - w v| for each column. */
static nd_array *residuals_of(const nd_solver *solver, const nd_array *w, const nd_array *v) {
    return column_lengths(nd_sub(nd_precise_matmul(solver->a, v), nd_mul(v, w)));
}

/* The solution for the side times `size`, with a length of 1. */
static nd_array *direction_of(const nd_solver *solver, const nd_array *a, const nd_array *side,
                              const nd_array *size) {
    nd_invocation solve = {.arrays = {a, nd_astype(nd_mul(side, size), ND_C128)}};
    if (nd_solver_invoke(solver, ND_LAPACK_SOLVE, &solve, 0) != ND_OK) return NULL;
    const nd_array *x = solve.arrays[ND_SOLVE_X];
    return nd_div(x, column_lengths(x));
}

/* A step of inverse iteration, in c128 for its range. The shift is moved off the eigenvalue so that
 * no pivot is exactly 0, and the start is unlike any vector that a matrix is likely to have. A step
 * with the adjoint comes first, since the left vector is the side that gives the least residual. */
static nd_array *iterate_inversely(const nd_solver *solver, const nd_array *w,
                                   const nd_array *norms) {
    nd_array *least =
        nd_mul(nd_astype(norms, ND_F64), nd_solver_number(solver, DBL_EPSILON * DBL_EPSILON));
    nd_array *shift =
        nd_add(nd_mul(nd_astype(w, ND_C128), nd_solver_number(solver, 1 + DBL_EPSILON)), least);
    nd_array *shifted =
        nd_sub(solver->a, nd_mul(nd_solver_identity(solver, solver->n, solver->n), shift));
    nd_array *start = nd_sin(nd_astype(nd_solver_ordinals(solver, solver->n), ND_F64));
    nd_array *left = direction_of(solver, nd_conj(nd_matrix_transpose(shifted)),
                                  nd_expand_dims(start, -1), least);
    return left ? nd_astype(direction_of(solver, shifted, left, least), nd_array_dtype(w)) : NULL;
}

typedef struct findings {
    const nd_array *values, *norms, *residuals, *is_bad; /* each broadcasts over the vectors */
} findings;

static nd_array *column_of(const nd_array *array, int64_t j) {
    return nd_slice(array, -1, j, j + 1, 1);
}

static nd_status repair_column(const nd_solver *solver, const findings *found, nd_array *vectors,
                               int64_t j) {
    nd_array *w = column_of(found->values, j), *v = column_of(vectors, j);
    nd_array *x = iterate_inversely(solver, w, found->norms);
    nd_array *is_better = nd_less(residuals_of(solver, w, x), column_of(found->residuals, j));
    ND_TRY(nd_assign(v, nd_where(nd_logical_and(column_of(found->is_bad, j), is_better), x, v)));
    return nd_eval(vectors);
}

/* GEEV balances the matrix, and undoing that can magnify the errors of a vector until it is none.
 * Such a vector is found again. */
static nd_status repair_vectors(const nd_solver *solver, const nd_array *values,
                                nd_array *vectors) {
    enum { TOLERANCE = 4 };
    findings found = {.values = nd_expand_dims(values, -2),
                      .norms = nd_norm_ex(solver->a, 2, (const int[]){-2, -1}, true, 2)};
    found.residuals = residuals_of(solver, found.values, vectors);
    double epsilon = solver->real == ND_F32 ? FLT_EPSILON : DBL_EPSILON;
    found.is_bad = nd_greater(
        found.residuals,
        nd_mul(found.norms, nd_solver_number(solver, TOLERANCE * epsilon * (double)solver->n)));
    if (solver->dtype == solver->real)
        found.is_bad = nd_logical_and(
            found.is_bad, nd_greater_equal(nd_imag(found.values), nd_solver_number(solver, 0)));
    nd_array *columns = nd_any_ex(
        nd_reshape(found.is_bad, 2, (int64_t[]){nd_array_size(values) / solver->n, solver->n}), 1,
        (const int[]){0}, false);
    ND_TRY(nd_clear_failure(columns)); /* one that a brought with it */

    bool *needs_repair = malloc((size_t)solver->n);
    if (!needs_repair) return nd_fail_no_memory();
    nd_status status = nd_read(columns, needs_repair, (size_t)solver->n);
    for (int64_t j = 0; j < solver->n && status == ND_OK; j++) {
        if (!needs_repair[j] || (status = nd_scope_begin(solver->rt)) != ND_OK) continue;
        status = repair_column(solver, &found, vectors, j);
        (void)nd_scope_end(solver->rt);
    }
    free(needs_repair);
    return status;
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
    if (vectors && nd_recorder_of(&solver.rt->engine))
        return nd_fail(ND_ERROR_UNSUPPORTED,
                       "it checks its vectors on the host here, and so cannot be recorded");
    nd_scaling scaling = {0};
    nd_array *is_finite = NULL;
    ND_TRY(make_safe(&solver, &scaling, &is_finite));

    bool is_real = solver.dtype == solver.real;
    nd_array *work = nd_solver_matrices(&solver, solver.dtype, solver.n, solver.n);
    nd_invocation geev = {
        .arrays = {nd_fill(work, solver.a), values, is_real ? NULL : vectors, info}};
    ND_TRY(nd_solver_invoke(&solver, ND_LAPACK_GEEV, &geev, vectors ? 0 : 1 << ND_GEEV_V));
    if (vectors) {
        if (is_real) ND_TRY(unpack(&solver, values, geev.arrays[ND_GEEV_V], vectors));
        ND_TRY(repair_vectors(&solver, values, vectors));
        ND_TRY(nd_fix_eigh_signs(whole));
        if (is_real) ND_TRY(mirror_pairs(&solver, values, vectors));
    }
    ND_TRY(nd_unscale_in_place(scaling, values));
    if (!is_finite) return ND_OK;
    return nd_assign(info, nd_where(is_finite, info, nd_scalar_int(solver.rt, 1)));
}
