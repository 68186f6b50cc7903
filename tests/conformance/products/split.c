/* Products of f16 parts, element by element against |A||B|, and against the plain product. */
#include "../blas/trial.h"
#include "../values.h"

#include <math.h>

#define PROVIDER "fastsolve:split"

typedef struct runtimes {
    nd_runtime *split, *plain;
    int64_t m, n, k; /* on a GPU, large enough to be split by default */
} runtimes;

static bool is_emulated(void) { return strcmp(backend_name(), "sim") == 0; }

static void note_provider(void *user, const nd_property *property) {
    *(bool *)user |= strcmp(property->key, "calls." PROVIDER) == 0;
}

static int open_runtimes(void **state) {
    static runtimes both;
    both = is_emulated() ? (runtimes){.m = 34, .n = 40, .k = 520}
                         : (runtimes){.m = 2050, .n = 2100, .k = 520};
    both.plain = open_runtime("");
    bool listed = false;
    require_ok(nd_counters_visit(both.plain, note_provider, &listed));
    if (listed) {
        close_runtime(both.plain);
        const char *vendor = is_emulated() ? "@.blas=cblas" : "@.blas=cublas";
        both.plain = open_runtime(vendor);
        both.split = open_runtime(
            is_emulated() ? "@.blas=fastsolve:split,cblas fastsolve.split_products=always"
                          : "@.blas=fastsolve:split,cublas fastsolve.split_products=always");
    }
    *state = &both;
    return 0;
}

static int close_runtimes(void **state) {
    const runtimes *both = *state;
    if (both->split) close_runtime(both->split);
    close_runtime(both->plain);
    return 0;
}

/* Skips unless the provider is listed, and the device has the shared memory for it. */
static const runtimes *runtimes_of(void **state) {
    const runtimes *both = *state;
    if (!both->split) skip();
    nd_array *one = nd_ones(both->split, ND_F32, SHAPE(2, 2));
    require_values(nd_matmul(one, one), 2, 2, 2, 2);
    if (calls_taken(both->split, PROVIDER) == 0) skip();
    return both;
}

typedef enum data_kind {
    NORMAL,
    POSITIVE,
    CANCELLING,   /* the second half of the terms are nearly the negatives of the first */
    SCALED_LINES, /* rows and columns from 2^-40 to 2^40 */
    FEW_TINY,     /* a quarter of the terms are far below the range of f16 */
    HALF_ZERO,
    /* From here on, the plain product is the more accurate. */
    WHOLE_RANGE,
    ALTERNATING, /* every term is followed by nearly its negative */
    SUBNORMAL,
    DOMINATED,
    DATA_KINDS
} data_kind;

static nd_array *powers_of_two(nd_runtime *rt, int64_t rows, int64_t columns, double span) {
    nd_array *unit = nd_uniform(rt, ND_F32, SHAPE(rows, columns), (uint64_t)(rows + 3 * columns));
    return nd_exp2(nd_floor(nd_mul(nd_sub(unit, nd_scalar(rt, 0.5)), nd_scalar(rt, span))));
}

/* A's rows, or with `of_b` B's columns. */
static nd_array *make_lines(nd_runtime *rt, data_kind kind, nd_dtype dtype, int64_t lines,
                            int64_t k, bool of_b) {
    nd_array *x = (kind == POSITIVE ? nd_uniform : nd_normal)(rt, dtype, SHAPE(lines, k), 1 + of_b);
    nd_array *unit = nd_uniform(rt, ND_F32, SHAPE(lines, k), 5), *zero = nd_scalar(rt, 0);
    switch (kind) {
    case CANCELLING:
        require_ok(
            nd_assign(nd_slice(x, 1, k / 2, k, 1),
                      nd_mul(nd_slice(x, 1, 0, k / 2, 1), nd_scalar(rt, of_b ? -1.0001 : 1))));
        return x;
    case ALTERNATING:
        require_ok(nd_assign(nd_slice(x, 1, 1, k, 2),
                             nd_mul(nd_slice(x, 1, 0, k, 2), nd_scalar(rt, of_b ? -1.0001 : 1))));
        return x;
    case SCALED_LINES: return nd_mul(x, powers_of_two(rt, lines, 1, 80));
    case FEW_TINY:
        return nd_where(nd_less(unit, nd_scalar(rt, 0.25)), nd_mul(x, nd_scalar(rt, 1e-7)), x);
    case HALF_ZERO: return of_b ? x : nd_where(nd_less(unit, nd_scalar(rt, 0.5)), zero, x);
    case WHOLE_RANGE: return (of_b ? nd_div : nd_mul)(x, powers_of_two(rt, 1, k, 230));
    case SUBNORMAL: return nd_mul(x, nd_scalar(rt, of_b ? 0x1p100 : 0x1p-135));
    case DOMINATED: return nd_add(x, nd_mul(nd_eye_ex(rt, dtype, lines, k, 0), nd_scalar(rt, 1e6)));
    default: return x;
    }
}

typedef struct errors {
    double largest, mean; /* over |A||B|, in units of roundoff */
} errors;

static errors errors_of(nd_runtime *rt, data_kind kind, nd_dtype dtype, int64_t m, int64_t n,
                        int64_t k) {
    require_ok(nd_scope_begin(rt));
    nd_dtype wide = dtype == ND_F32 ? ND_F64 : ND_C128;
    nd_array *a = make_lines(rt, kind, dtype, m, k, false);
    nd_array *b = nd_matrix_transpose(make_lines(rt, kind, dtype, n, k, true));
    nd_array *wide_a = nd_astype(a, wide), *wide_b = nd_astype(b, wide);
    nd_array *misses = nd_div(nd_abs(nd_sub(nd_matmul(a, b), nd_matmul(wide_a, wide_b))),
                              nd_matmul(nd_abs(wide_a), nd_abs(wide_b)));
    errors found = {item_of(nd_max(misses)) * 0x1p24, item_of(nd_mean(misses)) * 0x1p24};
    require_ok(nd_scope_end(rt));
    return found;
}

/* The host's BLAS adds in blocks, and is more accurate than a GPU's, so sim allows fixed errors.
 * Two plain products differ in the order of their sums, and so somewhat in their errors. */
static void require_as_accurate(const runtimes *both, data_kind kind, nd_dtype dtype, int64_t m,
                                int64_t n, int64_t k) {
    errors split = errors_of(both->split, kind, dtype, m, n, k);
    errors allowed = errors_of(both->plain, kind, dtype, m, n, k);
    if (kind >= WHOLE_RANGE) allowed = (errors){2 * allowed.largest, 2 * allowed.mean};
    double walk = sqrt((double)k * (dtype == ND_C64 ? 2 : 1));
    if (is_emulated())
        allowed = kind >= WHOLE_RANGE ? (errors){2 * walk, walk / 4}
                  : kind == POSITIVE  ? (errors){8, 3}
                                      : (errors){2, 0.25};
    require_that(split.largest <= allowed.largest && split.mean <= allowed.mean,
                 "sample %d in %s, k = %d: errors of %g and %g, where %g and %g are allowed", kind,
                 nd_dtype_name(dtype), (int)k, split.largest, split.mean, allowed.largest,
                 allowed.mean);
}

static void no_sample_is_less_accurate(void **state) {
    const runtimes *both = runtimes_of(state);
    for (data_kind kind = 0; kind < DATA_KINDS; kind++) {
        require_as_accurate(both, kind, ND_F32, both->m, both->n, both->k);
        require_as_accurate(both, kind, ND_C64, both->m, both->n, both->k / 2);
    }
}

static void long_sums_are_finished_outside_the_tensor_cores(void **state) {
    const runtimes *both = runtimes_of(state);
    if (is_emulated()) return require_as_accurate(both, POSITIVE, ND_F32, 8, 8, 1 << 12);
    for (data_kind kind = NORMAL; kind <= CANCELLING; kind++)
        require_as_accurate(both, kind, ND_F32, 1024, 1024, 1 << 15);
}

static void require_equal(const nd_array *got, const nd_array *wanted) {
    require(item_of(nd_all(nd_equal(got, wanted))) == 1);
}

static void what_is_exact_in_f32_stays_exact(void **state) {
    const runtimes *both = runtimes_of(state);
    nd_runtime *rt = both->split;
    nd_array *a = nd_normal(rt, ND_F32, SHAPE(both->m, both->k), 1);
    require_equal(nd_matmul(a, nd_eye_ex(rt, ND_F32, both->k, both->n, 0)),
                  nd_matmul(nd_astype(a, ND_F64), nd_eye_ex(rt, ND_F64, both->k, both->n, 0)));
    nd_array *whole = nd_floor(nd_mul(a, nd_scalar(rt, 20))), *wide = nd_astype(whole, ND_F64);
    require_equal(nd_matmul(whole, nd_matrix_transpose(whole)),
                  nd_matmul(wide, nd_matrix_transpose(wide)));
}

/* Rows of the identity, of cancelling terms and of ordinary ones share tiles, and C is updated. */
static void each_element_is_updated_once(void **state) {
    nd_runtime *rt = runtimes_of(state)->split;
    enum { ROWS = 200, COLUMNS = 10, INNER = 128 };
    nd_array *a = nd_floor(nd_mul(nd_normal(rt, ND_F32, SHAPE(ROWS, INNER), 1), nd_scalar(rt, 20)));
    nd_array *b = nd_ones(rt, ND_F32, SHAPE(INNER, COLUMNS)), *first = nd_slice(a, 0, 0, 40, 1);
    require_ok(
        nd_assign(nd_slice(first, 1, 1, INNER, 2), nd_negative(nd_slice(first, 1, 0, INNER, 2))));
    require_ok(nd_assign(nd_select(a, 0, ROWS - 1), nd_select(nd_eye(rt, ND_F32, INNER), 0, 0)));
    nd_array *c = nd_ones(rt, ND_F32, SHAPE(ROWS, COLUMNS));
    require_ok(
        nd_blas_gemm(ND_BLAS_PLAIN, ND_BLAS_PLAIN, nd_scalar(rt, 1), a, b, nd_scalar(rt, 3), c));
    require_equal(c, nd_add(nd_sum_ex(a, 1, (int[]){1}, true), nd_scalar(rt, 3)));
}

static void tiny_imaginary_parts_keep_their_digits(void **state) {
    const runtimes *both = runtimes_of(state);
    nd_runtime *rt = both->split;
    nd_array *real = nd_add(nd_uniform(rt, ND_F32, SHAPE(both->m, both->k), 1), nd_scalar(rt, 1));
    nd_array *a = nd_mul(real, nd_scalar_complex(rt, 1, 0x1p-60));
    nd_array *c = nd_matmul(a, nd_matrix_transpose(a));
    nd_array *ratios = nd_mul(nd_div(nd_imag(c), nd_real(c)), nd_scalar(rt, 0x1p59));
    require(item_of(nd_max(nd_abs(nd_sub(ratios, nd_scalar(rt, 1))))) < 1e-4);
}

static void what_is_not_finite_stays_in_its_row_and_matrix(void **state) {
    const runtimes *both = runtimes_of(state);
    nd_runtime *rt = both->split;
    nd_array *a = nd_normal(rt, ND_F32, SHAPE(3, both->m, both->k), 1);
    nd_array *b = nd_normal(rt, ND_F32, SHAPE(3, both->k, both->n), 2);
    nd_array *before = nd_matmul(a, b);
    for (int i = 0; i < 2; i++)
        require_ok(nd_assign(nd_select(nd_select(nd_select(a, 0, i), 0, 5), 0, both->k - 1),
                             nd_scalar(rt, i ? NAN : INFINITY)));
    nd_array *after = nd_matmul(a, b), *row = nd_select(after, 1, 5);
    require_values(nd_sum(nd_logical_not(nd_isfinite(after))), 2 * (double)both->n);
    require_values(nd_sum(nd_isinf(nd_select(row, 0, 0))), (double)both->n);
    require_values(nd_sum(nd_isnan(nd_select(row, 0, 1))), (double)both->n);
    require_equal(nd_select(after, 0, 2), nd_select(before, 0, 2));
}

static void any_layout_factor_and_edge_is_taken(void **state) {
    static const int64_t shapes[][4] = {{0, 129, 3, 65}, {2, 5, 131, 17}, {0, 7, 9, 200}};
    nd_runtime *rt = runtimes_of(state)->split;
    uint64_t seed = 1;
    for (size_t i = 0; i < 8 * COUNT(shapes); i++) {
        trial t = trial_random(GEMM, i % 2 ? ND_C64 : ND_F32, &seed);
        const int64_t *shape = shapes[i / 8];
        t.batch = shape[0], t.m = shape[1], t.n = shape[2], t.k = shape[3];
        trial_run(rt, t);
    }
    assert_int_equal(calls_taken(rt, PROVIDER), 1 + 8 * COUNT(shapes));
}

static void it_declines_when_memory_is_short_or_it_is_off(void **state) {
    const char *const settings[] = {
        is_zero_copy(runtimes_of(state)->plain)
            ? "fastsolve.split_products=always memory.host_limit=16MiB"
            : "fastsolve.split_products=always memory.device_limit=16MiB",
        "fastsolve.split_products=never"};
    enum { SIDE = 40, INNER = 1 << 15 };
    for (size_t i = 0; i < COUNT(settings); i++) {
        nd_runtime *rt = open_runtime(settings[i]);
        nd_array *a = nd_ones(rt, ND_F32, SHAPE(SIDE, INNER));
        require_values(nd_min(nd_matmul(a, nd_matrix_transpose(a))), INNER);
        assert_int_equal(calls_taken(rt, PROVIDER), 0);
        close_runtime(rt);
    }
}

#define split_test(test) cmocka_unit_test_setup_teardown(test, open_runtimes, close_runtimes)

static const struct CMUnitTest tests[] = {
    split_test(no_sample_is_less_accurate),
    split_test(long_sums_are_finished_outside_the_tensor_cores),
    split_test(what_is_exact_in_f32_stays_exact),
    split_test(each_element_is_updated_once),
    split_test(tiny_imaginary_parts_keep_their_digits),
    split_test(what_is_not_finite_stays_in_its_row_and_matrix),
    split_test(any_layout_factor_and_edge_is_taken),
    split_test(it_declines_when_memory_is_short_or_it_is_off),
};
CONFORMANCE_GROUP(products_split, tests)
