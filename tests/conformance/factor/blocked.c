/* fastsolve's routes for one large matrix: hard matrices with the thresholds lowered, and on a GPU
 * random ones of the sizes at which the routes change their kernels. */
#include "../batched/medley.h"
#include "checks.h"

#include <math.h>
#include <stdio.h>

static bool is_emulated(void) { return strcmp(backend_name(), "sim") == 0; }

static nd_runtime *open_lowered(void **state, const char *more) {
    if (!lists_fastsolve(*state)) skip();
    char settings[128];
    snprintf(settings, sizeof settings, "fastsolve.thresholds=lowered %s", more);
    return open_runtime(settings);
}

static void lu_is_right_at_any_scale_and_rank(void **state) {
    nd_runtime *rt = open_lowered(state, "");
    run_dtypes(rt, check_systems, (trial){.m = 83, .n = 83, .kind = FLAVOUR_ILL_CONDITIONED});
    run_trial(rt, check_systems,
              (trial){.dtype = ND_F32, .m = 45, .n = 45, .kind = FLAVOUR_SUBNORMAL});
    run_trial(rt, check_systems, (trial){.dtype = ND_F64, .m = 45, .n = 45, .kind = FLAVOUR_BRINK});
    run_dtypes(rt, check_scaled_rows, (trial){.m = 70, .n = 70});
    run_dtypes(rt, check_ties, (trial){.m = 70, .n = 2});
    run_dtypes(rt, check_factors, (trial){.m = 130, .n = 43});
    run_dtypes(rt, check_factors, (trial){.m = 43, .n = 90});
    run_dtypes(rt, check_factors, (trial){.m = 70, .n = 70, .kind = FLAVOUR_ONES});
    close_runtime(rt);
}

static void cholesky_is_right_across_blocks(void **state) {
    nd_runtime *rt = open_lowered(state, "");
    run_dtypes(rt, check_cholesky, (trial){.m = 99, .n = 99, .kind = FLAVOUR_ILL_CONDITIONED});
    run_trial(rt, check_cholesky, (trial){.dtype = ND_F64, .m = 200, .n = 200});
    close_runtime(rt);
}

static void expect_all_nan(const trial *t, const char *what, nd_array *result, nd_status status) {
    trial_expect(t, what, 0, nd_check(result) == status);
    require_ok(nd_clear_failure(result));
    sample values = dense_read(result);
    for (int64_t at = 0; at < values.size; at++)
        trial_expect(t, what, 0, isnan(creall(values.values[at])));
}

static void check_lone_failures(trial *t) {
    sample a = trial_input(t, POSITIVE_DEFINITE);
    int64_t place = t->n - 20;
    for (int64_t i = 0; i < t->n; i++) *dense_at(a, i, place) = *dense_at(a, place, i) = 0;
    nd_array *b = trial_upload(t, sides_of(t, 1)), *info = trial_output(t, ND_I32, (dims){0});
    expect_all_nan(t, "cholesky", nd_cholesky(trial_upload(t, a)), ND_ERROR_NOT_POSITIVE_DEFINITE);
    expect_all_nan(t, "solve", nd_solve(trial_upload(t, a), b), ND_ERROR_SINGULAR);
    require_ok(nd_lapack_potrf(trial_upload(t, a), info, 0));
    trial_expect(t, "potrf's info", 0, integer_at(dense_read(info), 0) == place + 1);
    require_ok(nd_lapack_getrf(trial_upload(t, a), trial_output(t, ND_I64, DIMS(t->n)), info));
    trial_expect(t, "getrf's info", 0, integer_at(dense_read(info), 0) == place + 1);

    *dense_at(a, 0, t->n - 1) = NAN;
    expect_all_nan(t, "solve with a NaN", nd_solve(trial_upload(t, a), b), ND_OK);
    expect_all_nan(t, "det with a NaN", nd_det(trial_upload(t, a)), ND_OK);
    expect_all_nan(t, "lstsq with a NaN", nd_lstsq(trial_upload(t, a), b), ND_ERROR_NO_CONVERGENCE);
}

static void failures_give_nan_and_their_place(void **state) {
    nd_runtime *rt = open_lowered(state, "");
    run_trial(rt, check_lone_failures, (trial){.dtype = ND_F64, .m = 70, .n = 70});
    close_runtime(rt);
}

static void check_qr(trial *t) {
    sample a = trial_input(t, GENERAL), matrix = dense_matrix(a, 0);
    nd_array *results[2];
    require_ok(nd_qr_ex(trial_upload(t, a), t->m < 100, &results[0], &results[1]));
    sample q = dense_matrix(dense_read(results[0]), 0), r = dense_matrix(dense_read(results[1]), 0);
    trial_judge(t, "q r", 0,
                residual_ratio(dense_product(q, dense_triangle(r, true)), matrix,
                               dense_norm(matrix), t->m + t->n - t->k));
    trial_judge(t, "q", 0, orthogonality_ratio(q));
    for (int64_t j = 0; j < t->k; j++)
        trial_expect(t, "r's diagonal", 0, creall(*dense_at(r, j, j)) >= 0);
}

/* Past 256 rows a cluster has two blocks. */
static void qr_is_orthogonal_at_any_scale_and_rank(void **state) {
    nd_runtime *rt = open_lowered(state, "");
    run_dtypes(rt, check_qr, (trial){.m = 290, .n = 67, .kind = FLAVOUR_HALF_RANK});
    run_dtypes(rt, check_qr, (trial){.m = 37, .n = 100});
    static const flavour kinds[] = {FLAVOUR_ONES, FLAVOUR_GRADED, FLAVOUR_TINY, FLAVOUR_BRINK};
    for (size_t i = 0; i < COUNT(kinds); i++)
        run_trial(rt, check_qr,
                  (trial){.dtype = i % 2 ? ND_F32 : ND_C64, .m = 75, .n = 66, .kind = kinds[i]});
    close_runtime(rt);
}

/* B is A A^H Y, so the shortest solution is A^H Y at any rank. */
static void check_fit(trial *t) {
    sample a = trial_input(t, GENERAL), matrix = dense_matrix(a, 0);
    sample y = dense_generate(t->dtype, DIMS(t->m, 2), FLAVOUR_RANDOM, GENERAL, &t->seed);
    sample x = dense_scaled(dense_product(dense_adjoint(matrix), y), 1 / dense_norm(matrix));
    sample b = dense_scaled(dense_product(matrix, x), 1);
    sample got = dense_read(nd_lstsq(trial_upload(t, a), sample_upload(t->rt, &b, LAYOUT_C, 0)));
    trial_judge(t, "lstsq", 0, residual_ratio(dense_matrix(got, 0), x, dense_norm(x), t->m + t->n));
}

static void fits_stand_only_at_full_rank(void **state) {
    nd_runtime *rt = open_lowered(state, "");
    run_dtypes(rt, check_fit, (trial){.m = 130, .n = 66});
    run_trial(rt, check_fit, (trial){.dtype = ND_F32, .m = 90, .n = 33});
    run_trial(rt, check_fit, (trial){.dtype = ND_F32, .m = 90, .n = 45, .kind = FLAVOUR_TINY});
    run_trial(rt, check_fit, (trial){.dtype = ND_F64, .m = 90, .n = 45, .kind = FLAVOUR_HALF_RANK});
    close_runtime(rt);
}

static double norm_of(const nd_array *x) {
    double norm = NAN;
    require_ok(nd_item(nd_norm(x), &norm));
    return norm;
}

typedef struct problem {
    nd_array *a, *positive, *b;
    nd_array *x, *inverse, *l, *q, *r;
} problem;

static void draw(nd_runtime *rt, problem *self, nd_dtype dtype, int64_t n, uint64_t seed) {
    self->a = nd_normal(rt, dtype, SHAPE(n, n), seed);
    self->b = nd_normal(rt, dtype, SHAPE(n, 1), seed + 1);
    nd_array *shift = nd_mul(nd_eye(rt, dtype, n), nd_scalar(rt, 8 * sqrt((double)n)));
    self->positive = nd_add(nd_add(self->a, nd_adjoint(self->a)), shift);
    require_ok(nd_eval(self->positive));
    require_ok(nd_eval(self->b));
}

static nd_status solve_problem(void *user) {
    problem *self = user;
    self->x = nd_solve(self->a, self->b);
    self->inverse = nd_inv(self->a);
    self->l = nd_cholesky(self->positive);
    return nd_qr(self->a, &self->q, &self->r);
}

/* Through products with b, which cost little at any order. */
static void judge_problem(const problem *self, nd_dtype dtype, int64_t n) {
    nd_array *a = self->a, *b = self->b, *lh = nd_adjoint(self->l), *qh = nd_adjoint(self->q);
    nd_array *y = nd_matmul(self->inverse, b), *ab = nd_matmul(a, b),
             *pb = nd_matmul(self->positive, b);
    const double errors[] = {
        norm_of(nd_sub(nd_matmul(a, self->x), b)) / norm_of(a) / norm_of(self->x),
        norm_of(nd_sub(nd_matmul(a, y), b)) / norm_of(a) / norm_of(self->inverse),
        norm_of(nd_sub(nd_matmul(self->l, nd_matmul(lh, b)), pb)) / norm_of(pb),
        norm_of(nd_sub(nd_matmul(self->q, nd_matmul(self->r, b)), ab)) / norm_of(ab),
        norm_of(nd_sub(nd_matmul(qh, nd_matmul(self->q, b)), b)) / norm_of(b)};
    double roundoff = real_dtype(dtype) == ND_F32 ? 0x1p-24 : 0x1p-53;
    for (size_t i = 0; i < COUNT(errors); i++)
        require_that(errors[i] < 4 * sqrt((double)n) * roundoff, "%s of order %d: error %d is %g",
                     nd_dtype_name(dtype), (int)n, (int)i, errors[i] / roundoff);
}

static void a_replay_factorises_new_matrices(void **state) {
    enum { ORDER = 70 };
    nd_runtime *rt = open_lowered(state, "");
    problem self, next;
    draw(rt, &self, ND_F64, ORDER, 1);
    draw(rt, &next, ND_F64, ORDER, 3);
    nd_recording *recording = nd_record(rt, solve_problem, &self);
    require_made(recording);
    assert_int_equal(counter(rt, "calls.fastsolve:fastsolve"), 4);
    require_ok(nd_assign(self.a, next.a));
    require_ok(nd_assign(self.positive, next.positive));
    require_ok(nd_replay(recording));
    judge_problem(&self, ND_F64, ORDER);
    nd_recording_release(recording);
    close_runtime(rt);
}

static nd_runtime *open_splitting(void **state) {
    return open_lowered(
        state, is_emulated() ? "fastsolve.split_products=always @.blas=fastsolve:split,cblas"
                             : "fastsolve.split_products=always @.blas=fastsolve:split,cublas");
}

static void updates_on_tensor_cores_keep_their_bounds(void **state) {
    nd_runtime *rt = open_splitting(state);
    int64_t n = is_emulated() ? 50 : 500;
    for (nd_dtype dtype = ND_F32; dtype <= ND_C64; dtype += ND_C64 - ND_F32) {
        problem self;
        draw(rt, &self, dtype, n, 1);
        require_ok(solve_problem(&self));
        judge_problem(&self, dtype, n);
        nd_array *values = NULL, *v = NULL;
        require_ok(nd_eigh(self.positive, &values, &v));
        double error = norm_of(nd_sub(nd_matmul(self.positive, v), nd_mul(v, values)));
        require(error < 4 * sqrt((double)n) * 0x1p-24 * norm_of(self.positive));
    }
    close_runtime(rt);
}

/* The last rows of R depend on the light rows alone, as in a fit with heavily weighted constraints.
 */
static void check_light_rows(nd_array *a, int64_t heavy) {
    nd_array *top = nd_slice(a, 0, 0, heavy, 1);
    require_ok(nd_assign(top, nd_mul(top, nd_scalar(nd_array_runtime(a), 0x1p30))));
    nd_array *got = nd_qr_r(a), *wanted = nd_qr_r(nd_astype(a, ND_F64));
    int64_t rows = nd_array_shape(got)[0];
    got = nd_slice(got, 0, heavy, rows, 1);
    wanted = nd_slice(wanted, 0, heavy, rows, 1);
    require(norm_of(nd_sub(got, wanted)) < 2e-5 * norm_of(wanted));
}

/* The light rows are most of the matrix, or few, or mostly zeros. */
static void heavy_rows_do_not_drown_the_others(void **state) {
    enum { HEAVY = 5, COLUMNS = 70, SPARSE_ROWS = 500 };
    nd_runtime *rt = open_splitting(state);
    check_light_rows(nd_normal(rt, ND_F32, SHAPE(150, COLUMNS), 1), HEAVY);
    check_light_rows(nd_normal(rt, ND_F32, SHAPE(36, 100), 2), 30);
    nd_array *sparse = nd_normal(rt, ND_F32, SHAPE(SPARSE_ROWS, COLUMNS), 3);
    nd_array *light = nd_slice(sparse, 0, HEAVY, SPARSE_ROWS, 1);
    require_ok(nd_assign(light, nd_maximum(nd_sub(light, nd_scalar(rt, 2.3)), nd_scalar(rt, 0))));
    check_light_rows(sparse, HEAVY);
    close_runtime(rt);
}

static nd_status factor_first(void *user) {
    nd_array **arrays = user;
    return nd_lu_factor(arrays[0], &arrays[1], &arrays[2]);
}

/* One block of columns needs no BLAS, so its graph may be built node by node. */
static void a_replay_keeps_its_clusters(void **state) {
    nd_runtime *rt = open_lowered(state, "");
    nd_array *recorded[3] = {nd_normal(rt, ND_F32, SHAPE(100, 36), 1)};
    nd_array *direct[3] = {nd_normal(rt, ND_F32, SHAPE(100, 36), 2)};
    require_ok(nd_eval(recorded[0]));
    require_ok(factor_first(direct));
    nd_recording *recording = nd_record(rt, factor_first, recorded);
    require_made(recording);
    require_ok(nd_assign(recorded[0], direct[0]));
    require_ok(nd_replay(recording));
    require(norm_of(nd_sub(recorded[1], direct[1])) == 0);
    nd_recording_release(recording);
    close_runtime(rt);
}

/* There is room for A, but not for a copy, which cuSOLVER would want too. */
static void geqrf_declines_when_memory_is_short(void **state) {
    if (!is_emulated()) skip();
    nd_runtime *rt = open_lowered(state, "memory.device_limit=6MiB");
    int64_t m = 4096, n = 120;
    nd_array *a = nd_normal(rt, ND_F64, SHAPE(n, m), 1), *tau = nd_zeros(rt, ND_F64, SHAPE(n));
    double length = norm_of(nd_slice(a, 0, 0, 1, 1));
    require_ok(nd_lapack_geqrf(nd_matrix_transpose(a), tau));
    require(fabs(norm_of(nd_slice(nd_slice(a, 0, 0, 1, 1), 1, 0, 1, 1)) / length - 1) < 1e-13);
    assert_int_equal(counter(rt, "calls.fastsolve:fastsolve"), 0);
    close_runtime(rt);
}

static void large_matrices_have_small_residuals(void **state) {
    static const struct {
        nd_dtype dtype;
        int64_t n;
    } sizes[] = {{ND_F32, 1100}, {ND_F64, 1025}, {ND_C64, 1300}, {ND_C128, 1157},
                 {ND_F64, 4201}, {ND_C64, 4133}, {ND_F32, 8300}, {ND_C128, 8213}};
    nd_runtime *rt = *state;
    if (is_emulated() || !lists_fastsolve(rt)) skip();
    for (size_t i = 0; i < COUNT(sizes); i++) {
        if (sizes[i].n > most_test_order(rt)) continue;
        problem self;
        require_ok(nd_scope_begin(rt));
        draw(rt, &self, sizes[i].dtype, sizes[i].n, i);
        require_ok(solve_problem(&self));
        judge_problem(&self, sizes[i].dtype, sizes[i].n);
        /* A's left half fits its product with any x exactly. */
        nd_array *half = nd_slice(self.a, 1, 0, sizes[i].n / 2, 1),
                 *x = nd_slice(self.b, 0, 0, sizes[i].n / 2, 1);
        double error = norm_of(nd_sub(nd_lstsq(half, nd_matmul(half, x)), x)) / norm_of(x);
        require(error < (real_dtype(sizes[i].dtype) == ND_F32 ? 2e-5 : 4e-14));
        require_ok(nd_scope_end(rt));
    }
}

static const struct CMUnitTest tests[] = {
    runtime_test(lu_is_right_at_any_scale_and_rank),
    runtime_test(cholesky_is_right_across_blocks),
    runtime_test(failures_give_nan_and_their_place),
    runtime_test(qr_is_orthogonal_at_any_scale_and_rank),
    runtime_test(fits_stand_only_at_full_rank),
    runtime_test(a_replay_factorises_new_matrices),
    runtime_test(updates_on_tensor_cores_keep_their_bounds),
    runtime_test(heavy_rows_do_not_drown_the_others),
    runtime_test(a_replay_keeps_its_clusters),
    runtime_test(geqrf_declines_when_memory_is_short),
    runtime_test(large_matrices_have_small_residuals),
};
CONFORMANCE_GROUP(batched_blocked, tests)
