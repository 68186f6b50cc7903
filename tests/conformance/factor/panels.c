/* LU, Cholesky and triangular solves of matrices that span several panels, at sizes on either side
 * of those where the blocked kernels change their ways. */
#include "../lapack/trial.h"

#include <math.h>

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

/* Few and many right-hand sides have kernels of their own. */
enum { FEW_SIDES = 2, MANY_SIDES = 35 };

static void run_trial(nd_runtime *rt, void (*check)(trial *), trial t) {
    int failures = 0;
    t.rt = rt;
    t.k = t.m < t.n ? t.m : t.n;
    t.count = t.count ? t.count : 1;
    t.batch = DIMS(t.count);
    t.spoiled = -1;
    t.seed = (uint64_t)(t.m * 7 + t.kind + t.dtype);
    t.failures = &failures;
    require_ok(nd_scope_begin(rt));
    check(&t);
    require_ok(nd_scope_end(rt));
    dense_forget();
    require_that(failures == 0, "%d failures", failures);
}

/* The dtypes take turns with the layouts and the flags. */
static void run_dtypes(nd_runtime *rt, void (*check)(trial *), trial t) {
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        t.dtype = dtypes[i];
        t.variant = (unsigned)(t.m + t.kind) + (unsigned)i;
        t.layout = (int)(t.variant % TRIAL_LAYOUTS);
        run_trial(rt, check, t);
    }
}

static sample sides_of(trial *t, int64_t count) {
    sample b = dense_generate(t->dtype, trial_shape(t, DIMS(t->n, count)), FLAVOUR_RANDOM, GENERAL,
                              &t->seed);
    return t->kind >= FLAVOUR_SUBNORMAL ? dense_scaled(b, dense_scale_of(t->dtype, t->kind) / 2)
                                        : b;
}

static void judge_solution(const trial *t, const char *what, sample a, const nd_array *x,
                           sample b) {
    if (!trial_ran(t, what, nd_check(x))) return;
    sample solved = dense_read(x);
    FOR_GOOD_MATRICES(t, i) {
        trial_judge(t, what, i,
                    product_ratio(dense_matrix(a, i), dense_matrix(solved, i), dense_matrix(b, i)));
    }
}

static void check_solve(trial *t) {
    sample a = trial_input(t, GENERAL), b = sides_of(t, 1);
    judge_solution(t, "solve", a, nd_solve(trial_upload(t, a), trial_upload(t, b)), b);
}

static void check_systems(trial *t) {
    sample a = trial_input(t, GENERAL);
    nd_array *matrices = trial_upload(t, a), *lu, *pivots;
    require_ok(nd_lu_factor(matrices, &lu, &pivots));
    for (int64_t sides = FEW_SIDES; sides <= MANY_SIDES; sides += MANY_SIDES - FEW_SIDES) {
        sample b = sides_of(t, sides);
        judge_solution(t, "solve", a, nd_solve(matrices, trial_upload(t, b)), b);
        judge_solution(t, "lu_solve", a, nd_lu_solve(lu, pivots, trial_upload(t, b)), b);
        nd_array *x = trial_upload(t, b);
        require_ok(nd_lapack_getrs(lu, pivots, x, ND_LAPACK_ADJOINT));
        judge_solution(t, "getrs", dense_adjoint(a), x, b);
    }
    if (t->kind == FLAVOUR_SUBNORMAL) return;
    sample inverses = dense_read(nd_inv(matrices)), identity = dense_identity(t->dtype, t->n);
    FOR_GOOD_MATRICES(t, i) {
        trial_judge(t, "inv", i,
                    product_ratio(dense_matrix(a, i), dense_matrix(inverses, i), identity));
    }
}

static void systems_are_solved(void **state) {
    run_dtypes(*state, check_systems, (trial){.m = 16, .n = 16, .count = 3});
    run_dtypes(*state, check_systems, (trial){.m = 64, .n = 64, .count = 2});
    static const flavour kinds[] = {FLAVOUR_ILL_CONDITIONED, FLAVOUR_TINY, FLAVOUR_SUBNORMAL,
                                    FLAVOUR_BRINK};
    for (size_t i = 0; i < COUNT(kinds); i++)
        run_dtypes(*state, check_systems, (trial){.m = 67, .n = 67, .kind = kinds[i]});
    run_trial(*state, check_solve, (trial){.dtype = ND_F32, .m = 512, .n = 512});
    run_trial(*state, check_solve, (trial){.dtype = ND_C128, .m = 515, .n = 515});
}

static void check_factors(trial *t) {
    sample a = trial_input(t, GENERAL);
    nd_array *p, *l, *u;
    require_ok(nd_lu(trial_upload(t, a), &p, &l, &u));
    sample lower = dense_matrix(dense_read(l), 0), matrix = dense_matrix(a, 0);
    sample rebuilt = dense_product(dense_product(dense_matrix(dense_read(p), 0), lower),
                                   dense_matrix(dense_read(u), 0));
    rebuilt.dtype = t->dtype;
    trial_judge(t, "lu", 0, residual_ratio(rebuilt, matrix, dense_norm(matrix), t->n));
    for (int64_t at = 0; at < lower.size; at++)
        trial_expect(t, "lu's multipliers", 0, cabsl(lower.values[at]) < 1.42L);
}

static void any_shape_and_rank_has_lu_factors(void **state) {
    static const int64_t shapes[][2] = {{100, 35}, {530, 20}, {35, 100}, {32, 70}, {5, 40}};
    for (size_t i = 0; i < COUNT(shapes); i++)
        run_dtypes(*state, check_factors, (trial){.m = shapes[i][0], .n = shapes[i][1]});
    static const flavour kinds[] = {FLAVOUR_HALF_RANK, FLAVOUR_ONES, FLAVOUR_GRADED};
    for (size_t i = 0; i < COUNT(kinds); i++)
        run_dtypes(*state, check_factors, (trial){.m = 70, .n = 70, .kind = kinds[i]});
}

/* In the first column, rows 37 and 50 are larger than the others by a bit or two. */
static void check_ties(trial *t) {
    sample a = trial_input(t, GENERAL);
    for (int64_t i = 0; i < t->m; i++) *dense_at(a, i, 0) = i % 2 ? 1 : -1;
    *dense_at(a, 37, 0) = *dense_at(a, 50, 0) =
        real_dtype(t->dtype) == ND_F32 ? 1 + 0x1p-22 : 1 + 0x1p-51;
    nd_array *lu, *pivots;
    require_ok(nd_lu_factor(trial_upload(t, a), &lu, &pivots));
    trial_expect(t, "the first pivot", 0, integer_at(dense_read(pivots), 0) == 38);
}

static void the_pivot_is_the_first_of_the_largest(void **state) {
    run_dtypes(*state, check_ties, (trial){.m = 70, .n = 2});
}

/* The rows are 2 to the -100 up to 2 to the 120 times those of an ordinary system, or for f64 seven
 * times as far apart. */
static void check_scaled_rows(trial *t) {
    sample a = trial_input(t, GENERAL), b = sides_of(t, 1);
    int reach = real_dtype(t->dtype) == ND_F32 ? 1 : 7;
    sample extreme_a = dense_scaled(a, 1), extreme_b = dense_scaled(b, 1);
    for (int64_t i = 0; i < t->n; i++) {
        long double factor = ldexpl(1, (int)(i % 5 * 55 - 100) * reach);
        for (int64_t j = 0; j < t->n; j++) *dense_at(extreme_a, i, j) *= factor;
        extreme_b.values[i] *= factor;
    }
    nd_array *x = nd_solve(trial_upload(t, extreme_a), trial_upload(t, extreme_b));
    judge_solution(t, "solve", a, x, b);

    nd_array *sign, *logs[2];
    require_ok(nd_slogdet(trial_upload(t, a), &sign, &logs[0]));
    require_ok(nd_slogdet(trial_upload(t, extreme_a), &sign, &logs[1]));
    number growth = dense_read(logs[1]).values[0] - dense_read(logs[0]).values[0];
    trial_expect(t, "slogdet", 0, cabsl(growth / (logl(2) * 10 * t->n * reach) - 1) < 0.01L);
}

static void rows_may_span_the_whole_range(void **state) {
    run_dtypes(*state, check_scaled_rows, (trial){.m = 70, .n = 70});
}

static void judge_cholesky(const trial *t, const char *what, sample a, sample factors, bool upper) {
    FOR_GOOD_MATRICES(t, i) {
        sample l = dense_matrix(factors, i), matrix = dense_matrix(a, i);
        if (upper) l = dense_adjoint(l);
        trial_judge(
            t, what, i,
            residual_ratio(dense_product(l, dense_adjoint(l)), matrix, dense_norm(matrix), t->n));
    }
}

static void check_cholesky(trial *t) {
    bool upper = t->variant & 2;
    sample a = trial_input(t, POSITIVE_DEFINITE), given = with_junk_opposite(a, upper);
    nd_array *factor = trial_upload(t, given), *info = trial_output(t, ND_I32, (dims){0});
    judge_cholesky(t, "cholesky", a, dense_read(nd_cholesky_ex(factor, upper)), upper);

    require_ok(nd_lapack_potrf(factor, info, upper ? ND_LAPACK_UPPER : 0));
    trial_expect(t, "potrf's other triangle", 0,
                 junk_is_kept(dense_matrix(dense_read(factor), 0), upper));
    sample b = sides_of(t, t->variant & 1 ? FEW_SIDES : MANY_SIDES);
    judge_solution(t, "cholesky_solve", a, nd_cholesky_solve_ex(factor, trial_upload(t, b), upper),
                   b);
}

static void cholesky_factors_solve_systems(void **state) {
    run_dtypes(*state, check_cholesky, (trial){.m = 64, .n = 64, .count = 2});
    run_dtypes(*state, check_cholesky, (trial){.m = 99, .n = 99, .kind = FLAVOUR_ILL_CONDITIONED});
    run_dtypes(*state, check_cholesky, (trial){.m = 129, .n = 129});
    run_trial(*state, check_cholesky, (trial){.dtype = ND_F64, .m = 230, .n = 230, .count = 2});
}

static void check_triangles(trial *t) {
    bool upper = t->variant & 1, unit = t->variant & 2;
    sample a = dense_triangle(dense_matrix(trial_input(t, POSITIVE_DEFINITE), 0), upper);
    a = dense_scaled(a, 1 / dense_norm(a));
    nd_array *triangle = trial_upload(t, with_junk_opposite(a, upper));
    for (int64_t i = 0; unit && i < t->n; i++) *dense_at(a, i, i) = 1;
    sample b = dense_matrix(sides_of(t, MANY_SIDES), 0);
    judge_solution(t, "solve_triangular", a,
                   nd_solve_triangular_ex(triangle, trial_upload(t, b), !upper, unit), b);
}

static void triangles_take_many_sides(void **state) {
    run_dtypes(*state, check_triangles, (trial){.m = 16, .n = 16});
    run_dtypes(*state, check_triangles, (trial){.m = 17, .n = 17});
    run_dtypes(*state, check_triangles, (trial){.m = 70, .n = 70});
}

/* The middle one of three is all NaN and has this status, and the others are as they were. */
static void expect_lone_failure(const trial *t, const char *what, const nd_array *sound,
                                nd_array *result, nd_status status) {
    trial_expect(t, what, 1, integer_at(dense_read(nd_batch_status(result)), 1) == status);
    require_ok(nd_clear_failure(result));
    sample before = dense_read(sound), after = dense_read(result);
    for (int64_t at = 0; at < after.size; at++)
        trial_expect(t, what, at * 3 / after.size,
                     at * 3 / after.size == 1 ? isnan(creall(after.values[at]))
                                              : after.values[at] == before.values[at]);
}

static void check_failures(trial *t) {
    sample a = trial_input(t, POSITIVE_DEFINITE), bad = dense_scaled(a, 1);
    int64_t place = t->n - 20;
    for (int64_t i = 0; i < t->n; i++)
        *dense_at(dense_matrix(bad, 1), i, place) = *dense_at(dense_matrix(bad, 1), place, i) = 0;
    nd_array *good = trial_upload(t, a), *singular = trial_upload(t, bad);
    nd_array *b = trial_upload(t, sides_of(t, 1)), *info = trial_output(t, ND_I32, (dims){0});
    expect_lone_failure(t, "cholesky", nd_cholesky(good), nd_cholesky(singular),
                        ND_ERROR_NOT_POSITIVE_DEFINITE);
    expect_lone_failure(t, "solve", nd_solve(good, b), nd_solve(singular, b), ND_ERROR_SINGULAR);

    require_ok(nd_lapack_potrf(trial_upload(t, bad), info, 0));
    trial_expect(t, "potrf's info", 1, integer_at(dense_read(info), 1) == place + 1);
    require_ok(nd_lapack_getrf(singular, trial_output(t, ND_I64, DIMS(t->n)), info));
    trial_expect(t, "getrf's info", 1, integer_at(dense_read(info), 1) == place + 1);

    *dense_at(dense_matrix(bad, 1), 0, t->n - 1) = NAN;
    expect_lone_failure(t, "solve with a NaN", nd_solve(good, b), nd_solve(trial_upload(t, bad), b),
                        ND_OK);
}

static void a_failed_matrix_leaves_its_neighbours_alone(void **state) {
    run_trial(*state, check_failures, (trial){.dtype = ND_C64, .m = 60, .n = 60, .count = 3});
    run_trial(*state, check_failures, (trial){.dtype = ND_F64, .m = 140, .n = 140, .count = 3});
}

static void check_shared_matrix(trial *t) {
    sample a = dense_matrix(trial_input(t, GENERAL), 0), b = sides_of(t, 1);
    nd_array *copies = nd_broadcast_to(trial_upload(t, a), SHAPE(t->count, t->n, t->n));
    sample solved = dense_read(nd_solve(copies, trial_upload(t, b)));
    FOR_GOOD_MATRICES(t, i) {
        trial_judge(t, "solve", i, product_ratio(a, dense_matrix(solved, i), dense_matrix(b, i)));
    }
}

/* A device this small has room for two of these matrices in a chunk. */
static void long_batches_run_in_chunks(void **state) {
    (void)state;
    nd_runtime *rt = open_runtime(strcmp(backend_name(), "sim") == 0 ? "@.device_memory=8MiB" : "");
    trial five = {.dtype = ND_F64, .m = 40, .n = 40, .count = 5};
    run_trial(rt, check_solve, five);
    run_trial(rt, check_shared_matrix, five);
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    runtime_test(systems_are_solved),
    runtime_test(any_shape_and_rank_has_lu_factors),
    runtime_test(the_pivot_is_the_first_of_the_largest),
    runtime_test(rows_may_span_the_whole_range),
    runtime_test(cholesky_factors_solve_systems),
    runtime_test(triangles_take_many_sides),
    runtime_test(a_failed_matrix_leaves_its_neighbours_alone),
    cmocka_unit_test(long_batches_run_in_chunks),
};
CONFORMANCE_GROUP(batched_panels, tests)

static void check_all(trial *t) {
    check_systems(t);
    check_factors(t);
    if (t->kind == FLAVOUR_RANDOM) check_cholesky(t);
}

/* Each count leaves the last group ragged, and is enough for one matrix in each lane. */
static void long_batches_take_a_lane_each(void **state) {
    static const int64_t orders[] = {1, 2, 3, 4, 5, 8, 9, 12, 13, 18};
    for (size_t i = 0; i < COUNT(orders); i++)
        run_dtypes(*state, check_all, (trial){.m = orders[i], .n = orders[i], .count = 19});
    static const flavour kinds[] = {FLAVOUR_TINY, FLAVOUR_SUBNORMAL, FLAVOUR_BRINK};
    for (size_t i = 0; i < 2 * COUNT(kinds); i++) {
        int64_t n = i % 2 ? 14 : 6;
        run_dtypes(*state, check_all, (trial){.m = n, .n = n, .count = 9, .kind = kinds[i / 2]});
    }
    run_dtypes(*state, check_factors, (trial){.m = 14, .n = 6, .count = 9});
    run_dtypes(*state, check_factors, (trial){.m = 6, .n = 14, .count = 9});
    run_trial(*state, check_solve, (trial){.dtype = ND_F32, .m = 45, .n = 45, .count = 259});
    assert_int_equal(calls_taken(*state, ":lapacke"), 0);
}

static void check_many_sides(trial *t) {
    sample a = trial_input(t, GENERAL), b = sides_of(t, 1100 / t->n);
    nd_array *matrices = trial_upload(t, a), *lu, *pivots;
    require_ok(nd_lu_factor(matrices, &lu, &pivots));
    judge_solution(t, "solve", a, nd_solve(matrices, trial_upload(t, b)), b);
    judge_solution(t, "lu_solve", a, nd_lu_solve(lu, pivots, trial_upload(t, b)), b);
}

static void many_sides_go_a_few_vectors_at_a_time(void **state) {
    run_dtypes(*state, check_many_sides, (trial){.m = 1, .n = 1});
    run_dtypes(*state, check_many_sides, (trial){.m = 3, .n = 3, .count = 2});
    run_dtypes(*state, check_many_sides, (trial){.m = 17, .n = 17, .count = 2});
}

static void check_repeated_row(trial *t) {
    sample a = trial_input(t, GENERAL);
    for (int64_t i = 0; i < t->count; i++)
        for (int64_t j = 0; j < t->n; j++)
            *dense_at(dense_matrix(a, i), t->n - 1, j) =
                *dense_at(dense_matrix(a, i), i % (t->n - 1), j);
    sample statuses = dense_read(nd_batch_status(nd_inv(trial_upload(t, a))));
    for (int64_t i = 0; i < t->count; i++)
        trial_expect(t, "inv's status", i, integer_at(statuses, i) == ND_ERROR_SINGULAR);
}

static void a_repeated_row_is_exactly_singular(void **state) {
    static const int64_t orders[] = {2, 7, 19, 53};
    for (size_t i = 0; i < COUNT(orders); i++)
        run_dtypes(*state, check_repeated_row,
                   (trial){.m = orders[i], .n = orders[i], .count = 11});
}

static const struct CMUnitTest simd_tests[] = {
    runtime_test(long_batches_take_a_lane_each),
    runtime_test(many_sides_go_a_few_vectors_at_a_time),
    runtime_test(a_repeated_row_is_exactly_singular),
};
CONFORMANCE_GROUP(simd_factors, simd_tests)
