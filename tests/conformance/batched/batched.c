/* The solvers on batches of small, hard matrices. */
#include "../solvers/outcome.h"
#include "medley.h"

#include <math.h>

static void judge_product(const medley *batch, const char *what, int64_t index, sample left,
                          sample right) {
    sample a = dense_matrix(batch->values, index);
    medley_judge(batch, what, index,
                 residual_ratio(dense_product(left, right), a, dense_norm(a),
                                batch->m + batch->n - batch->k));
}

static void judge_true(const medley *batch, const char *what, int64_t index, bool holds) {
    medley_judge(batch, what, index, holds ? 0 : INFINITY);
}

static void judge_triangle(const medley *batch, int64_t index, sample matrix, bool upper) {
    medley_judge(batch, "the triangle", index,
                 residual_ratio(matrix, dense_triangle(matrix, upper), 0, 1));
}

static void judge_order(const medley *batch, int64_t index, sample values, int direction) {
    for (int64_t j = 1; j < values.size; j++)
        judge_true(batch, "the order", index,
                   direction * creall(values.values[j] - values.values[j - 1]) >= 0);
}

static void require_failure(const medley *batch, const nd_array *result, nd_status failure) {
    assert_int_equal(nd_check(result), batch->count > 1 ? failure : ND_OK);
}

/* A matrix that fails has nothing but NaN in its results. */
static void judge_nan(const medley *batch, sample results, hardship kind) {
    int64_t each = results.size / batch->distinct;
    for (int64_t j = 0; (int64_t)kind < batch->distinct && j < each; j++)
        judge_true(batch, "the NaN", kind, isnan(creall(results.values[kind * each + j])));
}

static void check_solve(medley *batch) {
    sample b = medley_sides(batch, batch->n % 3 == 2 ? 2 * batch->n + 1 : 1);
    nd_array *solution = nd_solve(batch->a, medley_upload(batch, b));
    require_failure(batch, solution, ND_ERROR_SINGULAR);
    sample x = medley_read(batch, solution);
    judge_nan(batch, x, HARDSHIP_ZERO);
    FOR_MATRICES_BEFORE(HARDSHIP_BARELY_REGULAR, batch, i) {
        medley_judge(
            batch, "solve", i,
            product_ratio(dense_matrix(batch->values, i), dense_matrix(x, i), dense_matrix(b, i)));
    }
}

static void check_inverse(medley *batch) {
    sample x = medley_read(batch, nd_inv(batch->a));
    judge_nan(batch, x, HARDSHIP_ZERO);
    FOR_MATRICES_BEFORE(HARDSHIP_BARELY_REGULAR, batch, i) {
        medley_judge(batch, "inv", i,
                     product_ratio(dense_matrix(batch->values, i), dense_matrix(x, i),
                                   dense_identity(batch->dtype, batch->n)));
    }
}

/* Undoes the exchanges on the rows of L. */
static sample permuted_lower(const medley *batch, int64_t index, sample factors, sample pivots) {
    sample l = dense_corner(dense_triangle(factors, false), batch->m, batch->k);
    for (int64_t j = 0; j < batch->k; j++) *dense_at(l, j, j) = 1;
    for (int64_t j = 0; j < l.size; j++)
        judge_true(batch, "the pivoting", index,
                   cabsl(l.values[j]) <= (is_complex(batch) ? 1.4143L : 1.0001L));
    for (int64_t row = batch->k - 1; row >= 0; row--) {
        int64_t other = (int64_t)creall(pivots.values[row]) - 1;
        require(other >= row && other < batch->m);
        for (int64_t j = 0; j < batch->k; j++) {
            number kept = *dense_at(l, row, j);
            *dense_at(l, row, j) = *dense_at(l, other, j);
            *dense_at(l, other, j) = kept;
        }
    }
    return l;
}

static void check_lu(medley *batch) {
    nd_array *lu = NULL, *exchanges = NULL;
    require_ok(nd_lu_factor(batch->a, &lu, &exchanges));
    require_failure(batch, lu, ND_ERROR_SINGULAR);
    sample factors = medley_read(batch, lu), pivots = medley_read(batch, exchanges);
    sample failed = medley_read(batch, nd_astype(nd_batch_status(lu), batch->dtype));
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        sample both = dense_matrix(factors, i);
        if (failed.values[i] != 0) {
            judge_true(batch, "a singular matrix's factors are NaN", i,
                       hardship_of(i) >= HARDSHIP_BARELY_REGULAR && isnan(creall(both.values[0])));
            continue;
        }
        judge_product(batch, "lu", i, permuted_lower(batch, i, both, dense_vector(pivots, i)),
                      dense_corner(dense_triangle(both, true), batch->k, batch->n));
    }
}

/* Against the determinant in long double, whose error grows with the condition. */
static void check_determinant(medley *batch) {
    nd_array *results[2];
    require_ok(nd_slogdet(batch->a, &results[0], &results[1]));
    sample signs = medley_read(batch, results[0]), logs = medley_read(batch, results[1]);
    FOR_MATRICES_BEFORE(HARDSHIP_ILL_CONDITIONED, batch, i) {
        sample a = dense_matrix(batch->values, i), wanted = dense_zeros(batch->dtype, DIMS(1, 1));
        number sign = 0;
        long double log_abs = 0;
        long double condition = dense_norm(a) * dense_norm(inverse_of(a, &sign, &log_abs));
        wanted.values[0] = log_abs;
        sample got = {batch->dtype, DIMS(1, 1), 1, &logs.values[i]};
        judge_true(batch, "the determinant's sign", i, cabsl(signs.values[i] - sign) < 0.01L);
        medley_judge(batch, "slogdet", i,
                     residual_ratio(got, wanted, condition + fabsl(log_abs), batch->n));
    }
}

static void check_cholesky(medley *batch) {
    nd_array *factor = nd_cholesky(batch->a);
    require_failure(batch, factor, ND_ERROR_NOT_POSITIVE_DEFINITE);
    sample factors = medley_read(batch, factor);
    judge_nan(batch, factors, HARDSHIP_ZERO);
    FOR_MATRICES_BEFORE(HARDSHIP_BARELY_REGULAR, batch, i) {
        sample l = dense_matrix(factors, i);
        judge_triangle(batch, i, l, false);
        judge_product(batch, "cholesky", i, l, dense_adjoint(l));
    }
}

static void check_qr(medley *batch) {
    nd_array *results[2];
    require_ok(nd_qr_ex(batch->a, batch->m % 2, &results[0], &results[1]));
    sample q = medley_read(batch, results[0]), r = medley_read(batch, results[1]);
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        judge_triangle(batch, i, dense_matrix(r, i), true);
        for (int64_t j = 0; j < batch->k; j++) {
            number diagonal = *dense_at(dense_matrix(r, i), j, j);
            judge_true(batch, "R's diagonal", i,
                       cimagl(diagonal) == 0 &&
                           (creall(diagonal) >= 0 || !lists_own_kernels(batch->rt)));
        }
        judge_product(batch, "qr", i, dense_matrix(q, i), dense_matrix(r, i));
        medley_judge(batch, "qr's q", i, orthogonality_ratio(dense_matrix(q, i)));
    }
}

static void judge_spectrum(const medley *batch, int64_t index, sample left, sample values,
                           sample right) {
    sample middle = dense_diagonal(values, dense_columns(left), dense_rows(right));
    judge_product(batch, "the decomposition", index, dense_product(left, middle), right);
    medley_judge(batch, "the left vectors", index, orthogonality_ratio(left));
    medley_judge(batch, "the right vectors", index, orthogonality_ratio(dense_adjoint(right)));
}

/* The signs that ndrt's own kernels give. The core's, for other providers, are tested apart. */
static void judge_phases(const medley *batch, int64_t index, sample rows) {
    for (int64_t i = 0; i < batch->k && lists_own_kernels(batch->rt); i++) {
        number sum = 0;
        for (int64_t j = 0; j < dense_columns(rows); j++)
            sum += *dense_at(rows, i, j) / ((double)j + M_PI);
        judge_true(batch, "the phase", index, cabsl(sum - cabsl(sum)) < 1e-5L);
    }
}

static void check_eigh(medley *batch) {
    nd_array *results[2];
    require_ok(nd_eigh(batch->a, &results[0], &results[1]));
    require_failure(batch, results[0], ND_ERROR_NO_CONVERGENCE);
    sample w = medley_read(batch, results[0]), v = medley_read(batch, results[1]);
    judge_nan(batch, w, HARDSHIP_NAN);
    judge_nan(batch, v, HARDSHIP_NAN);
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        judge_order(batch, i, dense_vector(w, i), 1);
        judge_phases(batch, i, dense_transpose(dense_matrix(v, i)));
        judge_spectrum(batch, i, dense_matrix(v, i), dense_vector(w, i),
                       dense_adjoint(dense_matrix(v, i)));
    }
}

static void check_svd(medley *batch) {
    nd_array *results[3];
    require_ok(nd_svd_ex(batch->a, batch->m % 2, &results[0], &results[1], &results[2]));
    require_failure(batch, results[1], ND_ERROR_NO_CONVERGENCE);
    sample u = medley_read(batch, results[0]), s = medley_read(batch, results[1]),
           vh = medley_read(batch, results[2]);
    judge_nan(batch, u, HARDSHIP_NAN);
    judge_nan(batch, s, HARDSHIP_NAN);
    judge_nan(batch, vh, HARDSHIP_NAN);
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        sample values = dense_vector(s, i);
        judge_order(batch, i, values, -1);
        if (batch->m >= batch->n) judge_phases(batch, i, dense_matrix(vh, i));
        judge_true(batch, "the sign", i, creall(values.values[batch->k - 1]) >= 0);
        judge_spectrum(batch, i, dense_matrix(u, i), values, dense_matrix(vh, i));
    }
}

/* The shortest solution for a matrix of rank one is a^H b over the sum of a's squares. */
static void judge_shortest(const medley *batch, int64_t index, sample a, sample b, sample x) {
    long double squares = 0;
    for (int64_t j = 0; j < a.size; j++) squares += creall(a.values[j] * conjl(a.values[j]));
    sample wanted = dense_product(dense_adjoint(a), b);
    if (squares == 0) squares = 1;
    for (int64_t j = 0; j < wanted.size; j++) wanted.values[j] /= squares;
    medley_judge(batch, "lstsq's length", index,
                 residual_ratio(x, wanted, dense_norm(dense_adjoint(a)) * dense_norm(b) / squares,
                                batch->m + batch->n));
}

static sample sides_to_fit(medley *batch) {
    return medley_sides(batch, batch->m > 32 && batch->n < 8 ? 6 : 1);
}

static void judge_fits(medley *batch, sample right, nd_array *solution) {
    require_failure(batch, solution, ND_ERROR_NO_CONVERGENCE);
    sample solutions = medley_read(batch, solution);
    judge_nan(batch, solutions, HARDSHIP_NAN);
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        sample a = dense_matrix(batch->values, i), b = dense_matrix(right, i);
        sample x = dense_matrix(solutions, i), adjoint = dense_adjoint(a);
        long double size = dense_norm(adjoint) * (dense_norm(a) * dense_norm(x) + dense_norm(b));
        medley_judge(batch, "lstsq", i,
                     residual_ratio(dense_product(adjoint, dense_product(a, x)),
                                    dense_product(adjoint, b), size, batch->m + batch->n));
        if (hardship_of(i) >= HARDSHIP_RANK_ONE) judge_shortest(batch, i, a, b, x);
    }
}

static void check_plain_fit(medley *batch) {
    sample right = sides_to_fit(batch);
    judge_fits(batch, right, nd_lstsq(batch->a, medley_upload(batch, right)));
}

static void check_least_squares(medley *batch) {
    sample right = sides_to_fit(batch);
    nd_array *results[4];
    require_ok(nd_lstsq_ex(batch->a, medley_upload(batch, right), is_single(batch) ? 2e-6 : 4e-15,
                           &results[0], &results[1], &results[2], &results[3]));
    judge_fits(batch, right, results[0]);
    judge_nan(batch, medley_read(batch, results[1]), HARDSHIP_NAN);
    judge_nan(batch, medley_read(batch, results[3]), HARDSHIP_NAN);
    sample ranks = medley_read(batch, results[2]);
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        hardship kind = hardship_of(i);
        if (kind == HARDSHIP_BARELY_REGULAR || kind == HARDSHIP_GRADED) continue;
        int64_t rank = kind < HARDSHIP_RANK_ONE ? batch->k : kind != HARDSHIP_ZERO;
        judge_true(batch, "lstsq's rank", i, (int64_t)creall(ranks.values[i]) == rank);
    }
}

static void sweep_rectangles_too(nd_runtime *rt, const medley_test *test) {
    static const int64_t extents[][2] = {{4, 1}, {1, 3}, {7, 4}, {6, 13}, {32, 5}, {19, 30}};
    sweep_medleys(rt, test);
    for (size_t i = 0; i < 2 * COUNT(extents); i++)
        try_medley(rt, test, i % 2 ? ND_C64 : ND_F32,
                   DIMS(HARDSHIP_COUNT, extents[i / 2][0], extents[i / 2][1]));
}

static void solutions_have_small_residuals(void **state) {
    sweep_medleys(*state, &(medley_test){check_solve, GENERAL});
}

static void inverses_have_small_residuals(void **state) {
    const medley_test test = {check_inverse, GENERAL};
    try_medley(*state, &test, ND_F64, DIMS(MEDLEY_PERIOD, 3, 3));
    try_medley(*state, &test, ND_F32, DIMS(HARDSHIP_COUNT, 13, 13));
    try_medley(*state, &test, ND_C64, DIMS(HARDSHIP_COUNT, 17, 17));
    try_medley(*state, &test, ND_C128, DIMS(HARDSHIP_COUNT, 29, 29));
}

static void lu_factors_multiply_back(void **state) {
    sweep_rectangles_too(*state, &(medley_test){check_lu, GENERAL});
}

static void determinants_have_their_logarithms(void **state) {
    const medley_test test = {check_determinant, GENERAL};
    try_medley(*state, &test, ND_F64, DIMS(MEDLEY_PERIOD, 7, 7));
    try_medley(*state, &test, ND_F32, DIMS(HARDSHIP_COUNT, 19, 19));
    try_medley(*state, &test, ND_C64, DIMS(HARDSHIP_COUNT, 32, 32));
    try_medley(*state, &test, ND_C128, DIMS(MEDLEY_PERIOD, 3, 3));
}

static void small_entries_survive_beside_large_ones(void **state) {
    static const float a[] = {0x1p125F, 0, 0, 0x3p-126F, 1, 0, 0, 1};
    static const float b[] = {0x1p125F, 0x3p-126F}, wanted[] = {1, 1, 0x1p125F, 0x3p-126F};
    nd_array *solution = nd_solve(nd_from_host(*state, ND_F32, SHAPE(2, 2, 2), a),
                                  nd_from_host(*state, ND_F32, SHAPE(2), b));
    float x[COUNT(wanted)];
    require_ok(nd_read(solution, x, sizeof x));
    for (size_t i = 0; i < COUNT(x); i++) require(fabsf(x[i] / wanted[i] - 1) < 1e-6F);
}

static void large_solutions_survive_beside_large_entries(void **state) {
    static const float a[] = {0x1p116F, 0, 0, 0x1p-116F}, b[] = {1, 128};
    nd_array *solution = nd_solve(nd_from_host(*state, ND_F32, SHAPE(2, 2), a),
                                  nd_from_host(*state, ND_F32, SHAPE(2), b));
    float x[COUNT(b)];
    require_ok(nd_read(solution, x, sizeof x));
    require(fabsf(x[0] / 0x1p-116F - 1) < 1e-6F && fabsf(x[1] / 0x1p123F - 1) < 1e-6F);
}

static void cholesky_factors_multiply_back(void **state) {
    sweep_medleys(*state, &(medley_test){check_cholesky, POSITIVE_DEFINITE});
}

static void qr_is_orthogonal_at_any_rank(void **state) {
    sweep_rectangles_too(*state, &(medley_test){check_qr, GENERAL});
}

static void eigenvectors_are_orthogonal_in_clusters(void **state) {
    sweep_medleys(*state, &(medley_test){check_eigh, HERMITIAN});
}

static void singular_vectors_are_orthogonal_at_any_rank(void **state) {
    sweep_rectangles_too(*state, &(medley_test){check_svd, GENERAL});
}

static void fits_are_shortest_at_any_rank(void **state) {
    const medley_test test = {check_least_squares, GENERAL};
    sweep_rectangles_too(*state, &test);
    try_medley(*state, &test, ND_F32, DIMS(HARDSHIP_COUNT, 64, 8));
    try_medley(*state, &test, ND_F32, DIMS(HARDSHIP_COUNT, 101, 3));
    try_medley(*state, &test, ND_F64, DIMS(HARDSHIP_COUNT, 256, 32));
    try_medley(*state, &test, ND_C128, DIMS(HARDSHIP_COUNT, 101, 3));
}

static void plain_fits_are_shortest_too(void **state) {
    static const int64_t extents[][2] = {{6, 3}, {3, 4}, {41, 7}, {16, 16}, {64, 29}};
    static const nd_dtype dtypes[] = {ND_F32, ND_C64, ND_C128};
    const medley_test test = {check_plain_fit, GENERAL};
    for (size_t i = 0; i < COUNT(extents); i++)
        for (size_t j = 0; j < COUNT(dtypes); j++)
            try_medley(*state, &test, dtypes[j],
                       DIMS(HARDSHIP_COUNT, extents[i][0], extents[i][1]));
}

typedef struct linear_system {
    nd_array *a, *b, *x;
} linear_system;

static nd_status solve_system(void *user) {
    linear_system *self = user;
    self->x = nd_solve(self->a, self->b);
    return self->x ? ND_OK : nd_error_code();
}

static void a_replay_solves_for_new_matrices(void **state) {
    static const float first[] = {0, 1, 1, 0, 1, 0, 0, 1}, second[] = {2, 0, 0, 4, 0, 4, 2, 0};
    static const float b[] = {8, 12}, wanted[] = {4, 3, 6, 2};
    linear_system self = {nd_from_host(*state, ND_F32, SHAPE(2, 2, 2), first),
                          nd_from_host(*state, ND_F32, SHAPE(2), b), NULL};
    nd_recording *recording = nd_record(*state, solve_system, &self);
    require_made(recording);
    require_ok(nd_write(self.a, second, sizeof second));
    require_ok(nd_replay(recording));
    float x[COUNT(wanted)];
    require_ok(nd_read(self.x, x, sizeof x));
    assert_memory_equal(x, wanted, sizeof x);
    nd_recording_release(recording);
}

static const struct CMUnitTest solve_tests[] = {
    runtime_test(solutions_have_small_residuals),
    runtime_test(small_entries_survive_beside_large_ones),
    runtime_test(large_solutions_survive_beside_large_entries),
    runtime_test(inverses_have_small_residuals), runtime_test(a_replay_solves_for_new_matrices)};
static const struct CMUnitTest lu_tests[] = {runtime_test(lu_factors_multiply_back),
                                             runtime_test(determinants_have_their_logarithms)};
static const struct CMUnitTest cholesky_tests[] = {runtime_test(cholesky_factors_multiply_back)};
static const struct CMUnitTest qr_tests[] = {runtime_test(qr_is_orthogonal_at_any_rank)};
static const struct CMUnitTest eigh_tests[] = {
    runtime_test(eigenvectors_are_orthogonal_in_clusters)};
static const struct CMUnitTest svd_tests[] = {
    runtime_test(singular_vectors_are_orthogonal_at_any_rank)};
static const struct CMUnitTest fit_tests[] = {runtime_test(fits_are_shortest_at_any_rank),
                                              runtime_test(plain_fits_are_shortest_too)};

CONFORMANCE_GROUP(batched_solve, solve_tests)
CONFORMANCE_GROUP(batched_lu, lu_tests)
CONFORMANCE_GROUP(batched_cholesky, cholesky_tests)
CONFORMANCE_GROUP(batched_qr, qr_tests)
CONFORMANCE_GROUP(batched_eigh, eigh_tests)
CONFORMANCE_GROUP(batched_svd, svd_tests)
CONFORMANCE_GROUP(batched_least_squares, fit_tests)
