/* The generalised Hermitian eigenproblem, and ranges of eigenvalues. With b = l l^H, the problem
 * a v = w b v is the standard one for l^-1 a l^-H, whose vectors are l^H v. */
#include "signs.h"
#include "solver.h"

#include <inttypes.h>

typedef struct problem {
    nd_solver solver; /* first, since the method is given its address */
    bool is_subset;
    int64_t first, last;
} problem;

static nd_status check_problem(const problem *asked) {
    const nd_solver *self = &asked->solver;
    if (self->has_b && (self->b_is_vector || nd_array_extent(self->b, -1) != self->n))
        return nd_fail(ND_ERROR_SHAPE, "a is of order %" PRId64 ", and b is not a square matrix",
                       self->n);
    if (!asked->is_subset ||
        (0 <= asked->first && asked->first <= asked->last && asked->last < self->n))
        return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT,
                   "eigenvalues %" PRId64 " to %" PRId64 " are no range among the %" PRId64
                   " that count from 0",
                   asked->first, asked->last, self->n);
}

static nd_status factorise(nd_solver *self) {
    nd_invocation call = {.arrays = {self->a}};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_CHOLESKY, &call, 0));
    self->results[0] = nd_invocation_output(&call, ND_CHOLESKY_L);
    return ND_OK;
}

/* The factor carries its late failure, which the results inherit. For that failure to have the
 * index of its problem, a batch of b is repeated; a single b fails them all, the first included. */
static nd_array *factor_of_b(const nd_solver *self) {
    const nd_array *b = self->b;
    if (nd_array_size(b) > self->n * self->n) {
        nd_geometry all;
        if (nd_batch_broadcast(self->name, self->a, ND_AS_MATRIX, b, ND_AS_MATRIX, &all) != ND_OK)
            return NULL;
        all.extents[all.rank] = all.extents[all.rank + 1] = self->n;
        b = nd_broadcast_to(b, all.rank + 2, all.extents);
    }
    return nd_solver_result(&(nd_solver){.name = self->name, .a = b}, factorise);
}

static nd_array *standard_form(const nd_solver *self, const nd_array *l) {
    nd_array *below = nd_tril(self->a, -1), *diagonal = nd_real(nd_triu(nd_tril(self->a, 0), 0));
    nd_array *a = nd_add(nd_add(below, nd_solver_adjoint(self, below)), diagonal);
    /* An infinite pivot would only make zeros, where the problem has to fail. */
    nd_array *pivots = nd_expand_dims(nd_real(nd_diagonal(l, 0)), -1);
    a = nd_add(a, nd_sub(pivots, pivots));
    nd_array *half = nd_solve_triangular_ex(l, a, true, false);
    return nd_solve_triangular_ex(l, nd_solver_adjoint(self, half), true, false);
}

/* A negative code is a status of its own, for nd_batch_status. */
static nd_status note_bad_factors(nd_solver *self, const nd_array *l) {
    nd_array *statuses = nd_batch_status(l);
    nd_array *is_bad = nd_not_equal(statuses, nd_scalar_int(self->rt, ND_OK));
    nd_array *codes = (nd_array *)self->codes;
    ND_TRY(nd_assign(codes, nd_where(is_bad, nd_negative(statuses), codes)));
    return nd_eval(codes);
}

static nd_array *subset_of(const problem *asked, nd_array *all) {
    return asked->is_subset ? nd_slice(all, -1, asked->first, asked->last + 1, 1) : all;
}

static nd_status eigh(nd_solver *self) {
    const problem *asked = (const problem *)self;
    ND_TRY(check_problem(asked));
    bool with_vectors = self->result_count == 2;
    nd_array *l = self->has_b ? factor_of_b(self) : NULL;
    nd_invocation call = {.arrays = {self->has_b ? standard_form(self, l) : self->a},
                          .call.wants_signs = with_vectors && !self->has_b};
    ND_TRY(nd_solver_attempt(self, ND_LAPACK_EIGH, &call, with_vectors ? 0 : 1 << ND_EIGH_VECTORS));
    if (l) ND_TRY(note_bad_factors(self, l));
    self->results[0] = nd_copy(subset_of(asked, nd_invocation_output(&call, ND_EIGH_VALUES)));
    if (!with_vectors) return ND_OK;

    nd_array *vectors = subset_of(asked, nd_invocation_output(&call, ND_EIGH_VECTORS));
    if (l) vectors = nd_solve_triangular(nd_solver_adjoint(self, l), vectors);
    ND_TRY(nd_made(call.arrays[ND_EIGH_VECTORS] = self->results[1] = nd_copy(vectors)));
    return l && nd_array_size(vectors) > 0 ? nd_fix_eigh_signs(&call) : ND_OK;
}

static nd_solver standard(const char *name, const nd_array *a) {
    return (nd_solver){.name = name, .a = a, .square = true};
}

static nd_solver generalized(const char *name, const nd_array *a, const nd_array *b) {
    return (nd_solver){.name = name, .a = a, .b = b, .has_b = true, .square = true};
}

static nd_status find_pairs(problem asked, nd_array **values, nd_array **vectors) {
    return nd_solver_run(&asked.solver, eigh, 2, (nd_array * *[]){values, vectors});
}

static nd_array *find_values(problem asked) { return nd_solver_result(&asked.solver, eigh); }

nd_status nd_eigh_generalized(const nd_array *a, const nd_array *b, nd_array **values,
                              nd_array **vectors) {
    return find_pairs((problem){.solver = generalized("eigh_generalized", a, b)}, values, vectors);
}

nd_array *nd_eigvalsh_generalized(const nd_array *a, const nd_array *b) {
    return find_values((problem){.solver = generalized("eigvalsh_generalized", a, b)});
}

nd_status nd_eigh_subset(const nd_array *a, int64_t first, int64_t last, nd_array **values,
                         nd_array **vectors) {
    return find_pairs((problem){standard("eigh_subset", a), true, first, last}, values, vectors);
}

nd_array *nd_eigvalsh_subset(const nd_array *a, int64_t first, int64_t last) {
    return find_values((problem){standard("eigvalsh_subset", a), true, first, last});
}

nd_status nd_eigh_generalized_subset(const nd_array *a, const nd_array *b, int64_t first,
                                     int64_t last, nd_array **values, nd_array **vectors) {
    return find_pairs((problem){generalized("eigh_generalized_subset", a, b), true, first, last},
                      values, vectors);
}

nd_array *nd_eigvalsh_generalized_subset(const nd_array *a, const nd_array *b, int64_t first,
                                         int64_t last) {
    return find_values(
        (problem){generalized("eigvalsh_generalized_subset", a, b), true, first, last});
}
