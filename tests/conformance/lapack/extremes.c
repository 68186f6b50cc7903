/* Extreme pivots, NaN and low rank, through the steps and through the functions built on them. */
#include "trial.h"

#include <math.h>

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

static nd_array *scalar(const trial *t, number value) {
    sample one = dense_zeros(t->dtype, (dims){0});
    one.values[0] = value;
    return trial_upload(t, one);
}

/* Returns no values, and counts a failure, if the result has failed. */
static sample result_of(const trial *t, const char *what, const nd_array *array) {
    return trial_ran(t, what, nd_check(array)) ? dense_read(array) : (sample){0};
}

static void judge_product(const trial *t, const char *what, sample a, const nd_array *x, sample b) {
    sample solved = result_of(t, what, x);
    if (solved.values) solved.shape = b.shape;
    for (int64_t i = 0; solved.values && i < t->count; i++)
        trial_judge(t, what, i,
                    product_ratio(dense_matrix(a, i), dense_matrix(solved, i), dense_matrix(b, i)));
}

static sample sides_of(trial *t, int64_t count) {
    sample b = dense_generate(t->dtype, trial_shape(t, DIMS(t->n, count)), FLAVOUR_RANDOM, GENERAL,
                              &t->seed);
    return dense_scaled(b, dense_scale_of(t->dtype, t->kind) / 2);
}

/* Triangles of the trial's size, whose complex pivots are far from either axis. */
static sample triangles_of(trial *t, bool upper) {
    sample a = trial_input(t, HERMITIAN);
    for (int64_t at = 0; at < a.size; at++) {
        int64_t i = at / t->n % t->n, j = at % t->n;
        if (upper ? i > j : i < j) a.values[at] = 0;
        if (i == j && t->dtype >= ND_C64) a.values[at] *= 1 + I;
    }
    return a;
}

static void check_trsm(trial *t, sample a, bool upper, nd_blas_op op, bool right) {
    sample b = sides_of(t, 3), used = op == ND_BLAS_ADJOINT     ? dense_adjoint(a)
                                      : op == ND_BLAS_TRANSPOSE ? dense_transpose(a)
                                                                : a;
    nd_array *x = trial_upload(t, right ? dense_transpose(b) : b);
    nd_status status = nd_blas_trsm(
        right ? ND_BLAS_RIGHT : ND_BLAS_LEFT, upper ? ND_BLAS_UPPER : ND_BLAS_LOWER, op,
        ND_BLAS_NON_UNIT, scalar(t, -1), trial_upload(t, with_junk_opposite(a, upper)), x);
    if (!trial_ran(t, "trsm", status)) return;
    judge_product(t, "trsm", right ? dense_transpose(used) : used,
                  right ? nd_matrix_transpose(x) : x, dense_scaled(b, -1));
    sample column = sides_of(t, 1), vector = column;
    vector.shape.rank--;
    trial plain = *t;
    plain.layout = t->variant & 16 ? LAYOUT_REVERSED : LAYOUT_STEPPED;
    x = trial_upload(&plain, vector);
    status = nd_blas_trsv(upper ? ND_BLAS_UPPER : ND_BLAS_LOWER, op, ND_BLAS_NON_UNIT,
                          trial_upload(t, a), x);
    if (trial_ran(t, "trsv", status)) judge_product(t, "trsv", used, x, column);
}

static void check_triangular(trial *t) {
    static const nd_blas_op ops[] = {ND_BLAS_PLAIN, ND_BLAS_TRANSPOSE, ND_BLAS_ADJOINT};
    bool upper = t->variant & 1;
    t->layout = t->variant & 2 ? LAYOUT_COLUMNS : LAYOUT_PADDED;
    sample a = triangles_of(t, upper), b = sides_of(t, 2);
    for (size_t i = 0; i < COUNT(ops); i++)
        check_trsm(t, a, upper, ops[i], t->variant >> (2 + i) & 1);
    judge_product(t, "solve_triangular", a,
                  nd_solve_triangular_ex(trial_upload(t, a), trial_upload(t, b), !upper, false), b);
}

static void triangular_solves_divide_by_any_pivot(void **state) {
    sweep_extremes(state, &(family){.check = check_triangular, .square = true});
}

static void check_whole_lu(trial *t) {
    sample a = trial_input(t, GENERAL), identity = dense_identity(t->dtype, t->n);
    nd_array *p, *l, *u;
    if (!trial_ran(t, "lu", nd_lu(trial_upload(t, a), &p, &l, &u))) return;
    sample ps = dense_read(p), ls = dense_read(l), us = dense_read(u);
    bool inverts = t->m == t->n && t->kind == FLAVOUR_BRINK;
    sample inverses = inverts ? result_of(t, "inv", nd_inv(trial_upload(t, a))) : (sample){0};
    FOR_GOOD_MATRICES(t, i) {
        sample rebuilt = dense_product(dense_matrix(ls, i), dense_matrix(us, i));
        sample matrix = dense_matrix(a, i);
        rebuilt = dense_product(dense_matrix(ps, i), rebuilt);
        rebuilt.dtype = t->dtype;
        trial_judge(t, "lu", i, residual_ratio(rebuilt, matrix, dense_norm(matrix), t->n));
        if (inverses.values)
            trial_judge(t, "inv", i, product_ratio(matrix, dense_matrix(inverses, i), identity));
    }
}

static void lu_and_inv_divide_by_any_pivot(void **state) {
    sweep_extremes(state, &(family){.check = check_whole_lu});
}

/* Runs a check on one matrix of each dtype, and counts its failures. */
static int try_dtypes(void **state, void (*check)(trial *), flavour kind, int64_t m, int64_t n) {
    int failures = 0;
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        trial t = {*state,
                   dtypes[i],
                   .m = m,
                   .n = n,
                   .k = m < n ? m : n,
                   .count = 1,
                   .kind = kind,
                   .layout = LAYOUT_COLUMNS,
                   .spoiled = -1,
                   .seed = 1,
                   .failures = &failures};
        require_ok(nd_scope_begin(t.rt));
        check(&t);
        require_ok(nd_scope_end(t.rt));
        dense_forget();
    }
    return failures;
}

static bool are_equal(sample got, sample wanted) {
    for (int64_t i = 0; i < got.size; i++)
        if (got.values[i] != wanted.values[i]) return false;
    return true;
}

/* The identity, but for [[1, 1, 1], [0, s, 0], [0, s, 1]] at its end. All of this is exact. */
static void check_one_faint_pivot(trial *t) {
    long double faint = dense_scale_of(t->dtype, FLAVOUR_SUBNORMAL) / 1024;
    int64_t middle = t->n - 2;
    sample a = dense_identity(t->dtype, t->n), x = dense_zeros(t->dtype, DIMS(t->n, 1));
    *dense_at(a, middle - 1, middle) = *dense_at(a, middle - 1, middle + 1) = 1;
    *dense_at(a, middle, middle) = *dense_at(a, middle + 1, middle) = faint;
    x.values[middle] = 2;
    nd_array *lu = trial_upload(t, a), *pivots = trial_output(t, ND_I64, DIMS(t->n));
    nd_array *info = trial_output(t, ND_I32, (dims){0}), *b = trial_upload(t, dense_product(a, x));
    require_ok(nd_lapack_getrf(lu, pivots, info));
    require_ok(nd_lapack_getrs(lu, pivots, b, 0));
    *dense_at(a, middle + 1, middle) = 1;
    trial_expect(t, "getrf", 0, are_equal(dense_read(lu), a) && !integer_at(dense_read(info), 0));
    trial_expect(t, "getrs", 0, are_equal(dense_read(b), x));

    /* As a Cholesky factor, whose square has no pivot in range at all. */
    sample factor = dense_identity(t->dtype, t->n), side = dense_zeros(t->dtype, DIMS(t->n, 2));
    *dense_at(factor, middle, middle) = faint;
    *dense_at(side, 0, 0) = *dense_at(side, t->n - 1, 1) = 3;
    b = trial_upload(t, side);
    require_ok(nd_lapack_potrs(trial_upload(t, factor), b, 0));
    trial_expect(t, "potrs", 0, are_equal(dense_read(b), side));
}

static void one_faint_pivot_spoils_nothing(void **state) {
    int failures = 0;
    failures += try_dtypes(state, check_one_faint_pivot, FLAVOUR_RANDOM, 3, 3);
    failures += try_dtypes(state, check_one_faint_pivot, FLAVOUR_RANDOM, 270, 270);
    require_that(failures == 0, "%d failures", failures);
}

static int64_t count_nan(sample values) {
    int64_t count = 0;
    for (int64_t i = 0; i < values.size; i++)
        count += isnan(creall(values.values[i])) || isnan(cimagl(values.values[i]));
    return count;
}

static void expect_all_nan(const trial *t, const char *what, const nd_array *array) {
    sample values = result_of(t, what, array);
    trial_expect(t, what, 0, count_nan(values) == values.size);
}

static void check_nan_at(trial *t, sample a, int64_t i, int64_t j) {
    a = dense_scaled(a, 1);
    *dense_at(a, i, j) = NAN;
    t->variant = (unsigned)(i << 16 | j);
    nd_array *work = trial_upload(t, a), *pivots = trial_output(t, ND_I64, DIMS(t->k));
    nd_array *info = trial_output(t, ND_I32, (dims){0});
    require_ok(nd_lapack_getrf(work, pivots, info));
    trial_expect(t, "getrf's info", 0, integer_at(dense_read(info), 0) == 0);
    expect_all_nan(t, "getrf", work);
    trial_expect(t, "qr_r", 0, count_nan(result_of(t, "qr_r", nd_qr_r(trial_upload(t, a)))) > 0);
    nd_array *packed = trial_upload(t, a);
    require_ok(nd_lapack_geqrf(packed, trial_output(t, t->dtype, DIMS(t->k))));
    trial_expect(t, "geqrf", 0, count_nan(dense_triangle(dense_read(packed), true)) > 0);
    if (t->m != t->n) return;

    nd_array *zeros = trial_upload(t, dense_zeros(t->dtype, DIMS(t->n, 1)));
    require_ok(nd_lapack_getrs(work, pivots, zeros, 0));
    expect_all_nan(t, "getrs", zeros);
    require_ok(nd_lapack_getri(work, pivots, info));
    trial_expect(t, "getri's info", 0, integer_at(dense_read(info), 0) == 0);
    expect_all_nan(t, "getri", work);
    trial_expect(t, "inv", 0, count_nan(result_of(t, "inv", nd_inv(trial_upload(t, a)))) > 0);
    expect_all_nan(t, "det", nd_det(trial_upload(t, a)));

    work = trial_upload(t, a);
    require_ok(nd_lapack_potrf(work, info, i < j ? ND_LAPACK_UPPER : 0));
    sample factor = dense_read(work);
    *dense_at(factor, i, j) = i == j ? *dense_at(factor, i, j) : 0;
    trial_expect(t, "potrf", 0, integer_at(dense_read(info), 0) > 0 || count_nan(factor) > 0);
}

/* In 4 I + 0.1, in 4 I, where products with zero may be skipped, and in a matrix of zeros. */
static void check_nans(trial *t) {
    for (int kind = 0; kind < 3; kind++) {
        sample a = dense_zeros(t->dtype, DIMS(t->m, t->n));
        for (int64_t i = 0; kind == 0 && i < a.size; i++) a.values[i] = 0.1L;
        for (int64_t i = 0; kind < 2 && i < t->k; i++) *dense_at(a, i, i) += 4;
        for (int corner = 0; corner < 4; corner++)
            check_nan_at(t, a, corner & 1 ? t->m - 1 : 0, corner & 2 ? t->n - 1 : 0);
    }
}

static void a_nan_gives_nan_and_is_never_singular(void **state) {
    int failures = 0;
    static const int64_t sizes[][2] = {{2, 2}, {17, 17}, {110, 110}, {300, 3}, {3, 9}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        failures += try_dtypes(state, check_nans, FLAVOUR_RANDOM, sizes[i][0], sizes[i][1]);
    require_that(failures == 0, "%d failures", failures);
}

/* LAPACK's bound grows with the rows, and so would pass nearly anything tall. */
static void judge_tall(const trial *t, const char *what, sample a, sample left, sample right) {
    double stricter = sqrt((double)t->m) / 16;
    trial_judge(t, what, 0, stricter * orthogonality_ratio(left));
    trial_judge(t, what, 0,
                stricter * residual_ratio(dense_product(left, right), a, dense_norm(a), t->m));
}

static void check_low_rank(trial *t) {
    if (t->m > 10000 && t->dtype != ND_F32) return;
    sample a = trial_input(t, GENERAL);
    nd_array *q, *r, *u, *s, *vh;
    require_ok(nd_qr(trial_upload(t, a), &q, &r));
    judge_tall(t, "qr", a, dense_read(q), dense_read(r));
    require_ok(nd_svd_ex(trial_upload(t, a), false, &u, &s, &vh));
    sample values = dense_diagonal(dense_read(s), t->k, t->k);
    judge_tall(t, "svd", a, dense_read(u), dense_product(values, dense_read(vh)));
}

static void q_and_u_are_orthonormal_at_any_rank(void **state) {
    int failures = 0;
    failures += try_dtypes(state, check_low_rank, FLAVOUR_ONES, 20000, 32);
    failures += try_dtypes(state, check_low_rank, FLAVOUR_ONES, 700, 32);
    for (flavour kind = FLAVOUR_ALIKE; kind <= FLAVOUR_GRADED; kind++)
        failures += try_dtypes(state, check_low_rank, kind, 700, 24);
    require_that(failures == 0, "%d failures", failures);
}

static const struct CMUnitTest tests[] = {
    runtime_test(triangular_solves_divide_by_any_pivot),
    runtime_test(lu_and_inv_divide_by_any_pivot),
    runtime_test(one_faint_pivot_spoils_nothing),
    runtime_test(a_nan_gives_nan_and_is_never_singular),
    runtime_test(q_and_u_are_orthonormal_at_any_rank),
};
CONFORMANCE_GROUP(lapack_extremes, tests)
