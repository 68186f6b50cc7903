/* nd_solver_into gives what nd/linalg.h gives, into outputs of either order. */
#include "../lapack/dense.h"

#include <math.h>

enum { BATCH = 2, SIDES = 2, MOST_ARRAYS = 8 };

typedef struct problem {
    nd_runtime *rt;
    nd_dtype dtype;
    bool by_columns; /* the order of the outputs' matrices */
    uint64_t seed;
} problem;

typedef struct arrays {
    nd_array *items[MOST_ARRAYS]; /* up to the first NULL */
} arrays;
#define ARRAYS(...) ((arrays){{__VA_ARGS__}})

static nd_array *matrices(problem *self, int64_t rows, int64_t columns, symmetry form) {
    sample a =
        dense_generate(self->dtype, DIMS(BATCH, rows, columns), FLAVOUR_RANDOM, form, &self->seed);
    return sample_upload(self->rt, &a, LAYOUT_C, 0);
}

static nd_array *output_like(const problem *self, const nd_array *wanted) {
    require_made(wanted);
    bool turned = self->by_columns && nd_array_rank(wanted) == 3;
    const nd_array *model = turned ? nd_matrix_transpose(wanted) : wanted;
    nd_array *output =
        nd_empty(self->rt, nd_array_dtype(model), nd_array_rank(model), nd_array_shape(model));
    return turned ? nd_matrix_transpose(output) : output;
}

static void require_close(const nd_array *output, const nd_array *wanted, bool up_to_signs) {
    sample got = dense_read(output), right = dense_read(wanted);
    long double largest = 0;
    for (int64_t i = 0; i < right.size; i++) largest = fmaxl(largest, cabsl(right.values[i]));
    for (int64_t i = 0; i < right.size; i++) {
        number x = got.values[i], y = right.values[i];
        assert_true(cabsl(up_to_signs ? cabsl(x) - cabsl(y) : x - y) <= 1e-9L * largest);
    }
}

static void require_same(const problem *self, nd_solver_kind kind, uint32_t flags, arrays given,
                         arrays wanted) {
    size_t inputs = 0, outputs = 0;
    while (given.items[inputs]) inputs++;
    assert_non_null(wanted.items[0]);
    for (; wanted.items[outputs]; outputs++)
        given.items[inputs + outputs] = output_like(self, wanted.items[outputs]);
    bool is_qr = kind == ND_SOLVER_QR || kind == ND_SOLVER_QR_R;
    if (!is_qr && kind != ND_SOLVER_EXPM && !(flags & ND_SOLVER_UNIT_DIAGONAL)) {
        wanted.items[outputs] = nd_zeros(self->rt, ND_I32, SHAPE(BATCH));
        given.items[inputs + outputs++] = nd_ones(self->rt, ND_I32, SHAPE(BATCH));
    }
    require_ok(nd_solver_into(kind, flags, 1e-12, inputs + outputs, given.items));
    for (size_t i = 0; i < outputs; i++)
        require_close(given.items[inputs + i], wanted.items[i], is_qr);
}

static void try_systems(problem *self, int64_t n) {
    nd_array *a = matrices(self, n, n, GENERAL), *b = matrices(self, n, SIDES, GENERAL);
    nd_array *lu, *pivots, *definite = matrices(self, n, n, POSITIVE_DEFINITE);
    require_ok(nd_lu_factor(a, &lu, &pivots));
    require_same(self, ND_SOLVER_LU_FACTOR, 0, ARRAYS(a), ARRAYS(lu, pivots));
    require_same(self, ND_SOLVER_LU_SOLVE, 0, ARRAYS(lu, b, pivots), ARRAYS(nd_solve(a, b)));
    require_same(self, ND_SOLVER_LU_SOLVE, 0,
                 ARRAYS(nd_select(lu, 0, 1), b, nd_select(pivots, 0, 1)),
                 ARRAYS(nd_solve(nd_select(a, 0, 1), b)));
    require_same(self, ND_SOLVER_SOLVE, 0, ARRAYS(a, b), ARRAYS(nd_solve(a, b)));
    require_same(self, ND_SOLVER_INV, 0, ARRAYS(a), ARRAYS(nd_inv(a)));
    require_same(self, ND_SOLVER_EXPM, 0, ARRAYS(a), ARRAYS(nd_expm(a)));
    require_same(self, ND_SOLVER_SOLVE_TRIANGULAR, ND_SOLVER_UNIT_DIAGONAL, ARRAYS(lu, b),
                 ARRAYS(nd_solve_triangular_ex(lu, b, true, true)));
    for (uint32_t upper = 0; upper <= ND_SOLVER_UPPER; upper++) {
        nd_array *half = upper ? nd_triu(definite, 0) : nd_tril(definite, 0);
        nd_array *factor = nd_cholesky_ex(half, upper);
        require_same(self, ND_SOLVER_CHOLESKY, upper, ARRAYS(half), ARRAYS(factor));
        require_same(self, ND_SOLVER_CHOLESKY_SOLVE, upper, ARRAYS(factor, b),
                     ARRAYS(nd_solve(definite, b)));
        require_same(self, ND_SOLVER_SOLVE_TRIANGULAR, upper, ARRAYS(definite, b),
                     ARRAYS(nd_solve(half, b)));
    }
}

static void try_eigenproblems(problem *self, int64_t n) {
    nd_array *a = matrices(self, n, n, GENERAL), *values, *vectors;
    require_ok(nd_eig(a, &values, &vectors));
    require_same(self, ND_SOLVER_EIG, 0, ARRAYS(a), ARRAYS(values, vectors));
    require_same(self, ND_SOLVER_EIGVALS, 0, ARRAYS(a), ARRAYS(nd_eigvals(a)));
    require_ok(nd_eigh_ex(a, true, &values, &vectors));
    require_same(self, ND_SOLVER_EIGH, ND_SOLVER_UPPER, ARRAYS(a), ARRAYS(values, vectors));
    require_same(self, ND_SOLVER_EIGVALSH, 0, ARRAYS(a), ARRAYS(nd_eigvalsh(a)));
}

static void try_rectangles(problem *self, int64_t m, int64_t n) {
    nd_array *a = matrices(self, m, n, GENERAL), *b = matrices(self, m, SIDES, GENERAL);
    nd_array *q, *r, *u, *s, *vh, *x, *residuals, *rank;
    require_ok(nd_qr(a, &q, &r));
    require_same(self, ND_SOLVER_QR, 0, ARRAYS(a), ARRAYS(q, r));
    require_same(self, ND_SOLVER_QR_R, 0, ARRAYS(a), ARRAYS(r));
    require_ok(nd_svd_ex(a, false, &u, &s, &vh));
    require_same(self, ND_SOLVER_SVD, 0, ARRAYS(a), ARRAYS(u, s, vh));
    require_same(self, ND_SOLVER_SVDVALS, 0, ARRAYS(a), ARRAYS(s));
    require_ok(nd_lstsq_ex(a, b, 1e-12, &x, &residuals, &rank, &s));
    require_same(self, ND_SOLVER_LSTSQ, 0, ARRAYS(a, b), ARRAYS(x));
    if (m <= n) return; /* the residuals are then only rounding errors */
    require_same(self, ND_SOLVER_LSTSQ_EX, 0, ARRAYS(a, b), ARRAYS(x, residuals, rank, s));
}

static void try_each_kind(problem self, int64_t n) {
    require_ok(nd_scope_begin(self.rt));
    try_systems(&self, n);
    try_eigenproblems(&self, n);
    try_rectangles(&self, n + 2, n);
    try_rectangles(&self, n, n + 2);
    require_ok(nd_scope_end(self.rt));
    dense_forget();
}

static void every_kind_matches_its_function(void **state) {
    try_each_kind((problem){*state, ND_C128, .by_columns = true}, 3);
    try_each_kind((problem){*state, ND_C128, .by_columns = false}, 5);
    try_each_kind((problem){*state, ND_F64, .by_columns = false}, 34);
}

static void a_bad_matrix_shows_only_in_info(void **state) {
    nd_runtime *rt = *state;
    static const double elements[] = {4, 0, 0, 1, 1, 2, 2, 4};
    nd_array *a = nd_from_host(rt, ND_F64, SHAPE(2, 2, 2), elements);
    nd_array *factors = nd_empty_like(a), *info = nd_empty(rt, ND_I32, SHAPE(2));
    require_ok(nd_solver_into(ND_SOLVER_CHOLESKY, 0, 0, 3, ARRAYS(a, factors, info).items));
    sample codes = dense_read(info), l = dense_read(factors);
    assert_true(codes.values[0] == 0 && codes.values[1] == 2);
    assert_true(l.values[0] == 2 && isnan(creall(l.values[4])));

    nd_array *pivots = nd_empty(rt, ND_I64, SHAPE(2, 2));
    require_ok(
        nd_solver_into(ND_SOLVER_LU_FACTOR, 0, 0, 4, ARRAYS(a, factors, pivots, info).items));
    const number *lu = dense_read(factors).values + 4;
    assert_true(dense_read(info).values[1] == 2);
    assert_true(lu[0] == 2 && lu[1] == 4 && lu[2] == 0.5L && lu[3] == 0);
    dense_forget();
}

static void mistakes_are_refused(void **state) {
    nd_runtime *rt = *state;
    nd_array *a = nd_ones(rt, ND_F64, SHAPE(2, 2)), *x = nd_empty_like(a);
    nd_array *info = nd_empty(rt, ND_I32, 0, NULL), *tall = nd_ones(rt, ND_F64, SHAPE(3, 2));
    nd_array *spaced = nd_slice(nd_empty(rt, ND_F64, SHAPE(2, 4)), -1, 0, 4, 2);
    (void)nd_solver_into(ND_SOLVER_INV, 0, 0, 2, ARRAYS(a, x).items);
    require_error(ND_ERROR_ARGUMENT, "takes 3 arrays, not 2");
    (void)nd_solver_into(ND_SOLVER_INV, ND_SOLVER_UPPER, 0, 3, ARRAYS(a, x, info).items);
    require_error(ND_ERROR_ARGUMENT, "does not take the flags");
    (void)nd_solver_into(ND_SOLVER_INV, 0, 0, 3, ARRAYS(a, spaced, info).items);
    require_error(ND_ERROR_ARGUMENT, "x must be dense");
    (void)nd_solver_into(ND_SOLVER_INV, 0, 0, 3, ARRAYS(a, tall, info).items);
    require_error(ND_ERROR_SHAPE, "must have 2 rows");
    (void)nd_solver_into(ND_SOLVER_LSTSQ, 0, NAN, 4, ARRAYS(a, a, x, info).items);
    require_error(ND_ERROR_ARGUMENT, "rcond");
    (void)nd_solver_into(ND_SOLVER_QR, 0, 0, 3,
                         ARRAYS(tall, nd_empty(rt, ND_F64, SHAPE(3, 3)), x).items);
    require_error(ND_ERROR_SHAPE, "a column for each row");
}

static const struct CMUnitTest tests[] = {
    runtime_test(every_kind_matches_its_function),
    runtime_test(a_bad_matrix_shows_only_in_info),
    runtime_test(mistakes_are_refused),
};
CONFORMANCE_GROUP(linalg_into, tests)
