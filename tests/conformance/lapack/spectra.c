/* Eigenvalues and singular values. */
#include "trial.h"

#include <math.h>

enum { VARIANT_UPPER = 1, VARIANT_FULL = 1, VARIANT_U = 2, VARIANT_VH = 4 };

static void judge(const trial *t, const char *what, int64_t matrix, double ratio) {
    trial_judge(t, what, matrix, in_ulps(ratio));
}

static bool is_sorted(sample values, int direction) {
    for (int64_t i = 1; i < values.size; i++)
        if (direction * creall(values.values[i] - values.values[i - 1]) < 0) return false;
    return true;
}

static bool is_all_nan(sample values) {
    for (int64_t i = 0; i < values.size; i++)
        if (!isnan(creall(values.values[i]))) return false;
    return true;
}

static void judge_codes(const trial *t, const char *what, const nd_array *info, sample values) {
    sample codes = dense_read(info);
    for (int64_t i = 0; i < t->count; i++)
        trial_expect(t, what, i,
                     i == t->spoiled
                         ? integer_at(codes, i) > 0 && is_all_nan(dense_vector(values, i))
                         : integer_at(codes, i) == 0);
}

static void judge_values(const trial *t, const char *what, sample got, sample wanted) {
    FOR_GOOD_MATRICES(t, i) {
        sample mine = dense_transpose(dense_vector(got, i));
        sample theirs = dense_transpose(dense_vector(wanted, i));
        judge(t, what, i, residual_ratio(mine, theirs, dense_norm(theirs), t->m + t->n - t->k));
    }
}

/* Returns no values if the call failed. */
static sample run_syevd(const trial *t, nd_array *a, uint32_t flags) {
    nd_array *w = trial_output(t, real_dtype(t->dtype), DIMS(t->n));
    nd_array *info = trial_output(t, ND_I32, (dims){0});
    if (!trial_ran(t, "syevd", nd_lapack_syevd(a, w, info, flags))) return (sample){0};
    sample values = dense_read(w);
    judge_codes(t, "syevd's info", info, values);
    return values;
}

static void check_eigen(trial *t) {
    bool upper = t->variant & VARIANT_UPPER;
    uint32_t flags = upper ? ND_LAPACK_UPPER : 0;
    sample a = trial_input(t, HERMITIAN), stored = with_junk_opposite(a, upper);
    nd_array *with = trial_upload(t, stored), *without = trial_upload(t, stored);
    sample values = run_syevd(t, with, flags);
    sample alone = run_syevd(t, without, flags | ND_LAPACK_VALUES_ONLY);
    if (!values.values || !alone.values) return;
    sample vectors = dense_read(with), left_over = dense_read(without);
    FOR_GOOD_MATRICES(t, i) {
        sample v = dense_matrix(vectors, i), w = dense_vector(values, i),
               matrix = dense_matrix(a, i);
        sample rebuilt =
            dense_product(dense_product(v, dense_diagonal(w, t->n, t->n)), dense_adjoint(v));
        judge(t, "syevd", i, residual_ratio(rebuilt, matrix, dense_norm(matrix), t->n));
        judge(t, "syevd's orthogonality", i, orthogonality_ratio(v));
        trial_expect(t, "syevd's order", i, is_sorted(w, 1));
        trial_expect(t, "the other triangle", i, junk_is_kept(dense_matrix(left_over, i), upper));
    }
    judge_values(t, "syevd's values alone", alone, values);
    if (t->spoiled >= 0)
        trial_expect(t, "syevd's NaN", t->spoiled, is_all_nan(dense_matrix(vectors, t->spoiled)));
}

typedef struct svd {
    sample s, u, vh; /* with no values where not computed */
} svd;

static svd run_gesvd(const trial *t, sample input, unsigned wanted) {
    bool full = t->variant & VARIANT_FULL;
    nd_array *a = trial_upload(t, input), *s = trial_output(t, real_dtype(t->dtype), DIMS(t->k));
    nd_array *info = trial_output(t, ND_I32, (dims){0}), *u = NULL, *vh = NULL;
    if (wanted & VARIANT_U) u = trial_output(t, t->dtype, DIMS(t->m, full ? t->m : t->k));
    if (wanted & VARIANT_VH) vh = trial_output(t, t->dtype, DIMS(full ? t->n : t->k, t->n));
    nd_status status = u && vh ? nd_lapack_gesvd(a, s, u, vh, info)
                       : u     ? nd_lapack_gesvd_u(a, s, u, info)
                       : vh    ? nd_lapack_gesvd_vh(a, s, vh, info)
                               : nd_lapack_gesvd_values(a, s, info);
    svd made = {0};
    if (!trial_ran(t, "gesvd", status)) return made;
    made.s = dense_read(s);
    if (u) made.u = dense_read(u);
    if (vh) made.vh = dense_read(vh);
    judge_codes(t, "gesvd's info", info, made.s);
    return made;
}

/* Without the other factor: the columns of a v are orthogonal, and as long as the values say. */
static void judge_one_side(const trial *t, const char *what, int64_t matrix, sample a, sample v,
                           sample s) {
    sample image = dense_product(a, v), lengths = dense_diagonal(s, t->k, dense_columns(v));
    judge(t, what, matrix,
          residual_ratio(dense_product(dense_adjoint(image), image),
                         dense_product(dense_adjoint(lengths), lengths),
                         dense_norm(a) * dense_norm(dense_adjoint(a)), t->m + t->n - t->k));
    judge(t, what, matrix, orthogonality_ratio(v));
}

static void check_svd(trial *t) {
    sample a = trial_input(t, GENERAL);
    unsigned fewer = t->variant & VARIANT_U ? VARIANT_U : t->variant & VARIANT_VH;
    if (t->variant & 8 && t->variant & 16) fewer = 0;
    svd both = run_gesvd(t, a, VARIANT_U | VARIANT_VH), part = run_gesvd(t, a, fewer);
    if (!both.s.values || !part.s.values) return;
    FOR_GOOD_MATRICES(t, i) {
        sample u = dense_matrix(both.u, i), vh = dense_matrix(both.vh, i);
        sample s = dense_vector(both.s, i), matrix = dense_matrix(a, i);
        sample rebuilt = dense_product(
            dense_product(u, dense_diagonal(s, dense_columns(u), dense_rows(vh))), vh);
        judge(t, "gesvd", i,
              residual_ratio(rebuilt, matrix, dense_norm(matrix), t->m + t->n - t->k));
        judge(t, "gesvd's u", i, orthogonality_ratio(u));
        judge(t, "gesvd's vh", i, orthogonality_ratio(dense_adjoint(vh)));
        trial_expect(t, "gesvd's order", i,
                     is_sorted(s, -1) && (t->k == 0 || creall(s.values[t->k - 1]) >= 0));
        if (part.u.values)
            judge_one_side(t, "gesvd_u", i, dense_adjoint(matrix), dense_matrix(part.u, i), s);
        if (part.vh.values)
            judge_one_side(t, "gesvd_vh", i, matrix, dense_adjoint(dense_matrix(part.vh, i)), s);
    }
    judge_values(t, "gesvd's values with fewer factors", part.s, both.s);
    if (t->spoiled >= 0)
        trial_expect(t, "gesvd's NaN", t->spoiled,
                     is_all_nan(dense_matrix(both.u, t->spoiled)) &&
                         is_all_nan(dense_matrix(both.vh, t->spoiled)));
}

static const family eigen = {check_eigen, true, FLAVOUR_ZERO};
static const family singular = {check_svd, false, FLAVOUR_ZERO};

static void eigen_in_every_layout(void **state) { sweep_layouts(state, &eigen); }
static void eigen_of_hard_matrices(void **state) { sweep_flavours(state, &eigen); }
static void eigen_beside_a_nan(void **state) { sweep_not_finite(state, &eigen); }
static void svd_in_every_layout(void **state) { sweep_layouts(state, &singular); }
static void svd_of_hard_matrices(void **state) { sweep_flavours(state, &singular); }
static void svd_beside_a_nan(void **state) { sweep_not_finite(state, &singular); }

static void spectra_of_vanishing_columns(void **state) {
    sweep_underflows(state, &eigen);
    sweep_underflows(state, &singular);
}

static void spectra_at_the_ends_of_the_range(void **state) {
    sweep_extremes(state, &eigen);
    sweep_extremes(state, &singular);
}

static void batches_past_the_vendors_limits(void **state) {
    try_batch(state, &eigen, ND_F32, 32769, 2, 2);
    try_batch(state, &singular, ND_F32, 16385, 2, 2);
}

static void small_batches_spread_over_threads(void **state) {
    (void)state;
    if (strcmp(backend_name(), "cpu") != 0) skip();
    void *rt = open_runtime("cpu.threads=3");
    try_batch(&rt, &eigen, ND_C128, 701, 6, 6);
    require(counter(rt, "lapack.threaded") > 0);
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    runtime_test(eigen_in_every_layout),
    runtime_test(eigen_of_hard_matrices),
    runtime_test(eigen_beside_a_nan),
    runtime_test(svd_in_every_layout),
    runtime_test(svd_of_hard_matrices),
    runtime_test(svd_beside_a_nan),
    runtime_test(batches_past_the_vendors_limits),
    runtime_test(spectra_of_vanishing_columns),
    runtime_test(spectra_at_the_ends_of_the_range),
};
CONFORMANCE_GROUP(lapack_spectra, tests)

static const struct CMUnitTest thread_tests[] = {
    cmocka_unit_test(small_batches_spread_over_threads),
};
CONFORMANCE_GROUP(lapack_threads, thread_tests)
