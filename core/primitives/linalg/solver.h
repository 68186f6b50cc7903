/* One call of a solver in nd/linalg.h. Its method runs in a scope, which releases the temporaries.
 * The helpers pass a NULL array's failure on, so a chain of them needs one check. */
#ifndef ND_PRIMITIVES_SOLVER_H
#define ND_PRIMITIVES_SOLVER_H

#include "elementwise.h"
#include "products/matmul.h"
#include "table.h"

#include <nd/nd.h>
#include <nd/plugin/solvers.h>

enum { ND_MAX_SOLVER_RESULTS = 4 };

typedef struct nd_solver {
    /* From the caller. */
    const char *name;
    const nd_array *a, *b, *pivots;
    bool has_b, has_pivots;
    bool square; /* refuse any other a */
    bool upper, unit_diagonal, full;
    bool shows_vectors; /* singular vectors are results, so their signs matter */
    double rcond, tolerance;
    const nd_array *rconds; /* if not NULL, one for each matrix, in place of rcond */
    nd_matrix_norm_kind norm;
    int64_t count; /* an integer power */
    double power;
    bool keeps_dtype; /* a stays as it is, even if integers or halves */

    /* For the method, which finds a and b cast to `dtype`, and a vector b made a column. */
    nd_runtime *rt;
    int device, result_count;
    nd_dtype dtype, real;
    int64_t m, n, k;
    bool b_is_vector; /* the caller may set it, for a batch of them */

    /* From the method. A NULL result stands for a failure of the call. The results get `failure`,
     * late, for each matrix whose code is not 0. */
    nd_array *results[ND_MAX_SOLVER_RESULTS];
    const nd_array *codes;
    nd_status failure;
    bool codes_are_flags; /* and so say nothing of where a matrix failed */
} nd_solver;

typedef nd_status nd_method(nd_solver *self);

/* Checks the arguments, runs the method, and hands over all its results or none. */
nd_status nd_solver_run(nd_solver *self, nd_method *method, int count, nd_array **const *outputs);
nd_array *nd_solver_result(nd_solver *self, nd_method *method);

/* For a decomposition: a solver whose a is the first operand. */
nd_solver nd_solver_of(const nd_invocation *whole);

/* Invokes a routine on `call`'s arrays, after making each output that it lacks and that is not in
 * the mask `unwanted`. `full` chooses their shapes. */
nd_status nd_solver_invoke(const nd_solver *self, uint32_t routine, nd_invocation *call,
                           unsigned unwanted);

/* The same for a routine whose `info` is to be the solver's late failure. The outputs of a matrix
 * that fails are NaN. */
nd_status nd_solver_attempt(nd_solver *self, uint32_t routine, nd_invocation *call,
                            unsigned unwanted);

/* Lets nd_batch_status find the solver's codes from a result that nobody else has yet. */
nd_status nd_solver_attach_codes(const nd_solver *self, nd_array *result);

/* Uninitialised arrays with a matrix or a vector for each matrix of a. */
nd_array *nd_solver_matrices(const nd_solver *self, nd_dtype dtype, int64_t rows, int64_t columns);
nd_array *nd_solver_vectors(const nd_solver *self, nd_dtype dtype, int64_t length);
nd_array *nd_solver_numbers(const nd_solver *self, nd_dtype dtype);

/* An x for a x = b, with the rank that the caller's b asks for. */
static inline nd_array *nd_solver_shaped_as_b(const nd_solver *self, nd_array *x) {
    return self->b_is_vector ? nd_select(x, -1, 0) : x;
}

/* Assigns, and returns `target`. */
static inline nd_array *nd_fill(nd_array *target, const nd_array *source) {
    return nd_assign(target, source) == ND_OK ? target : NULL;
}

/* i64 numbers that take no memory: element (i, j) is i * row_step + j * column_step. */
nd_array *nd_solver_grid(const nd_solver *self, int64_t rows, int64_t columns, int64_t row_step,
                         int64_t column_step);

/* The identity as bools, and the vector 1, 2, ... */
nd_array *nd_solver_identity(const nd_solver *self, int64_t rows, int64_t columns);
nd_array *nd_solver_ordinals(const nd_solver *self, int64_t count);

static inline nd_array *nd_solver_number(const nd_solver *self, double value) {
    return nd_scalar(self->rt, value);
}

nd_array *nd_solver_adjoint(const nd_solver *self, const nd_array *matrices);

/* Reduces, and drops, the last `axes` axes, in the array's own dtype. */
nd_array *nd_solver_reduce(const nd_solver *self, nd_reduction reduction, const nd_array *array,
                           int axes);

#endif
