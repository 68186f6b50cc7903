/* Small matrices at the ends of each dtype's range, and with NaN beside zeros. */
#include "../solvers/outcome.h"
#include "medley.h"

#include <float.h>
#include <math.h>

typedef struct range {
    nd_runtime *rt;
    nd_dtype dtype;
    long double faint, vast; /* a subnormal number, and one that cannot be doubled */
    number phase;
    long double tolerance;
} range;

static sample matrix_of(const range *r, int64_t rows, int64_t columns, const number *values) {
    sample made = dense_zeros(r->dtype, DIMS(rows, columns));
    for (int64_t i = 0; i < made.size; i++) made.values[i] = values[i] * r->phase;
    return made;
}

#define MATRIX(r, rows, columns, ...)                                                              \
    upload(r, matrix_of(r, rows, columns, (const number[]){__VA_ARGS__}))

static nd_array *upload(const range *r, sample values) {
    return sample_upload(r->rt, &values, LAYOUT_C, 0);
}

static void require_element(const range *r, const char *what, const nd_array *array, int64_t index,
                            number wanted) {
    number got = dense_read(array).values[index];
    require_that(cabsl(got - wanted) <= r->tolerance * cabsl(wanted), "%s in %s: %Lg, and not %Lg",
                 what, nd_dtype_name(r->dtype), creall(got), creall(wanted));
}

static void in_each_dtype(void **state, void (*check)(const range *)) {
    const range ranges[] = {{*state, ND_F32, 0x1p-132L, 0x3p126L, 1, 1e-4L},
                            {*state, ND_F64, 0x1p-1030L, 0x3p1022L, 1, 1e-12L},
                            {*state, ND_C64, 0x1p-132L, 0x3p126L, I, 1e-4L},
                            {*state, ND_C128, 0x1p-1030L, 0x3p1022L, I, 1e-12L}};
    for (size_t i = 0; i < COUNT(ranges); i++) {
        check(&ranges[i]);
        dense_forget();
    }
}

static void check_one_faint_entry(const range *r) {
    nd_array *a = MATRIX(r, 2, 2, r->faint, 0, 0, 1);
    nd_array *one = nd_solve(a, MATRIX(r, 2, 1, r->faint, 1)), *several = nd_solve(a, a);
    for (int64_t i = 0; i < 2; i++) {
        require_element(r, "solve", one, i, 1);
        require_element(r, "solve for two sides", several, 3 * i, 1);
    }
    require_element(r, "det", nd_det(a), 0, r->faint * r->phase * r->phase);
}

static void check_scaled_by(const range *r, long double s) {
    nd_array *a = MATRIX(r, 2, 2, 2 * s, s, s, 3 * s), *b = MATRIX(r, 2, 1, s, -2 * s);
    nd_array *sign = NULL, *log_abs = NULL;
    require_ok(nd_slogdet(a, &sign, &log_abs));
    require_element(r, "slogdet's sign", sign, 0, r->phase * r->phase);
    require_element(r, "slogdet", log_abs, 0, logl(5) + 2 * logl(s));
    require_element(r, "solve", nd_solve(a, b), 1, -1);
    require_element(r, "solve for two sides", nd_solve(a, a), 3, 1);
    require_element(r, "lstsq", nd_lstsq(a, b), 1, -1);
    if (s > 1) require_element(r, "inv", nd_inv(a), 0, 0.6L / s / r->phase);
}

static void check_both_ends(const range *r) {
    check_one_faint_entry(r);
    check_scaled_by(r, r->faint);
    check_scaled_by(r, r->vast / 3);
    long double v = r->vast;
    nd_array *ones = MATRIX(r, 4, 1, 1, 1, 1, 1), *vast = MATRIX(r, 4, 1, v, v, v, v);
    require_element(r, "the fit to vast sides", nd_lstsq(ones, vast), 0, v);
    require_element(r, "the fit of a vast matrix", nd_lstsq(vast, vast), 0, 1);
    /* The multiplier between these rows underflows. */
    long double large = v / 16, small = 1 / sqrtl(v);
    nd_array *uneven = MATRIX(r, 2, 2, large, 2 * large, 3 * small, small);
    require_element(r, "det", nd_det(uneven), 0, -5 * large * small * r->phase * r->phase);
    require_element(r, "inv", nd_inv(uneven), 1, 0.4L / small / r->phase);
    require_element(r, "solve for two sides", nd_solve(uneven, uneven), 3, 1);
    nd_array *growing = MATRIX(r, 2, 2, v, v, -v, v);
    require_element(r, "solve", nd_solve(growing, MATRIX(r, 2, 1, v, v)), 1, 1);
}

static void results_in_range_are_not_lost_on_the_way(void **state) {
    in_each_dtype(state, check_both_ends);
}

static void require_nan(const nd_array *result) {
    require_that(nd_check(result) == ND_OK, "%s", nd_error_message());
    require(isnan(creall(dense_read(result).values[0])));
}

static void check_nan_beside_zeros(const range *r) {
    for (int place = 0; place < 4; place++) {
        sample values = dense_zeros(r->dtype, DIMS(2, 2));
        values.values[place] = NAN;
        nd_array *a = upload(r, values);
        require_nan(nd_solve(a, MATRIX(r, 2, 1, 0, 0)));
        require_nan(nd_inv(a));
        require_nan(nd_det(a));
    }
}

static void a_nan_is_never_singular(void **state) { in_each_dtype(state, check_nan_beside_zeros); }

/* No multiplier here is a power of two. */
static void check_multiples(const range *r) {
    const nd_array *singular[] = {MATRIX(r, 2, 2, 1, 2, 3, 6), MATRIX(r, 2, 2, 3, 3, 1, 1),
                                  MATRIX(r, 3, 3, 1, 2, 3, 2, -1, 1, 5, 10, 15),
                                  MATRIX(r, 4, 4, 7, 1, 2, 7, 1, 4, 0, 1, 3, 2, 5, 3, 2, 0, 1, 2)};
    for (size_t i = 0; i < COUNT(singular); i++) {
        const nd_array *a = singular[i];
        nd_array *factors = NULL, *pivots = NULL;
        require_ok(nd_lu_factor(a, &factors, &pivots));
        assert_int_equal(nd_check(factors), ND_ERROR_SINGULAR);
        assert_int_equal(nd_check(nd_inv(a)), ND_ERROR_SINGULAR);
        assert_int_equal(nd_check(nd_solve(a, nd_select(a, 1, 0))), ND_ERROR_SINGULAR);
        require_element(r, "det", nd_det(a), 0, 0);
    }
}

/* A vendor's library may round either way. */
static void multiples_of_a_row_or_column_are_singular(void **state) {
    if (!lists_own_kernels(*state)) skip();
    in_each_dtype(state, check_multiples);
}

static const struct CMUnitTest tests[] = {runtime_test(results_in_range_are_not_lost_on_the_way),
                                          runtime_test(multiples_of_a_row_or_column_are_singular),
                                          runtime_test(a_nan_is_never_singular)};
CONFORMANCE_GROUP(batched_extremes, tests)
