/* A statistic that its dtype can hold is not lost to overflow or underflow on the way. */
#include "measures.h"

#include <float.h>
#include <math.h>

typedef struct range {
    nd_dtype dtype, complex_dtype;
    double huge, epsilon; /* twice `huge` overflows */
    double large, small;  /* their squares do not exist */
} range;

static const range ranges[] = {{ND_F32, ND_C64, 0x1.8p127, FLT_EPSILON, 0x1p100, 0x1p-100},
                               {ND_F64, ND_C128, 0x1.8p1023, DBL_EPSILON, 0x1p700, 0x1p-700}};

#define require_near(in, array, expected)                                                          \
    do {                                                                                           \
        double got = item_of(array), wanted = (expected);                                          \
        require_that(fabs(got - wanted) <= 16 * (in)->epsilon * fabs(wanted), "%s: %g, not %g",    \
                     nd_dtype_name((in)->dtype), got, wanted);                                     \
    } while (0)

static nd_array *typed(nd_runtime *rt, const range *in, size_t count, const double *values) {
    return stored(nd_astype(vector_of(rt, count, values), in->dtype));
}

static nd_array *norm_of_order(const nd_array *x, double order) {
    return nd_norm_ex(x, ND_ALL_AXES, NULL, false, order);
}

static nd_array *times_i(const range *in, const nd_array *x) {
    return nd_mul(nd_astype(x, in->complex_dtype), nd_scalar_complex(nd_array_runtime(x), 0, 1));
}

static void norms_span_the_whole_range(void **state) {
    nd_runtime *rt = *state;
    for (const range *in = ranges; in < ranges + COUNT(ranges); in++) {
        for (int i = 0; i < 2; i++) {
            double unit = i ? in->small : in->large;
            nd_array *x = typed(rt, in, VALUES(3 * unit, -4 * unit));
            require_near(in, nd_norm(x), 5 * unit);
            require_near(in, nd_norm(nd_add(x, times_i(in, x))), sqrt(50) * unit);
            require_near(in, nd_matrix_norm(nd_reshape(x, SHAPE(2, 1))), 5 * unit);
            require_near(in, norm_of_order(x, 3), cbrt(91) * unit);
            require_near(in, norm_of_order(x, -2), 2.4 * unit);
        }
        require_near(in, norm_of_order(typed(rt, in, VALUES(3, 4)), 5000), 4);
        require_values(nd_norm(typed(rt, in, VALUES(0, 0))), 0);
        require_values(nd_norm(typed(rt, in, VALUES(in->huge, in->huge))), INFINITY);
        require_values(nd_norm(typed(rt, in, VALUES(1, -INFINITY))), INFINITY);
        require_values(nd_norm(typed(rt, in, VALUES(INFINITY, NAN))), NAN);
        require_values(norm_of_order(typed(rt, in, VALUES(0, 3)), -2), 0);
    }
    require_values(nd_norm(vector_of(rt, VALUES(0x3p-1074, 0x4p-1074))), 0x5p-1074);
    require_values(nd_norm(nd_full(rt, ND_BF16, SHAPE(4), 0x1p100)), 0x1p101);
}

static void moments_span_the_whole_range(void **state) {
    nd_runtime *rt = *state;
    for (const range *in = ranges; in < ranges + COUNT(ranges); in++) {
        double huge = in->huge, root = sqrt(huge);
        nd_array *same = typed(rt, in, VALUES(huge, huge, huge, huge));
        require_values(nd_mean(same), huge);
        require_values(nd_imag(nd_mean(times_i(in, same))), huge);
        require_near(in, nd_std(typed(rt, in, VALUES(huge, -huge, -huge))), huge / 3 * sqrt(8));
        require_near(in, nd_std(typed(rt, in, VALUES(in->small, -in->small))), in->small);
        nd_array *spread = typed(rt, in, VALUES(root, -root, root, -root));
        require_near(in, nd_var(spread), huge);
        require_near(in, nd_var(times_i(in, spread)), huge);
        require_near(in, nd_logsumexp(same), huge);
        /* A mean that was off by one bit would leave deviations with no square. */
        nd_array *level = stored(nd_full(rt, in->dtype, SHAPE(1001), 1.1 * in->large));
        require_values(nd_var(level), 0);
        require_values(nd_std(level), 0);
    }
}

static void sums_and_products_outlast_their_partial_results(void **state) {
    nd_runtime *rt = *state;
    for (const range *in = ranges; in < ranges + COUNT(ranges); in++) {
        double huge = in->huge, large = in->large, small = in->small;
        nd_array *terms = typed(rt, in, VALUES(huge, huge, huge, -huge, -huge));
        require_values(nd_sum(terms), huge);
        require_values(nd_sum(typed(rt, in, VALUES(huge, -huge, huge, -huge, 1))), 1);
        require_values(nd_cumsum(terms), huge, INFINITY, INFINITY, INFINITY, huge);
        require_values(nd_sum(typed(rt, in, VALUES(huge, huge, huge, -INFINITY))), -INFINITY);
        nd_array *factors =
            typed(rt, in, VALUES(large, large, small, small, small, -small, large, large));
        require_values(nd_cumprod(factors), large, INFINITY, large, 1, small, 0, -small, -1);
        require_values(nd_prod(typed(rt, in, VALUES(large, large, large, 0))), 0);
        require_values(nd_real(nd_prod(times_i(in, factors))), -1);
        for (int order = 0; order < 3; order++) {
            double row[] = {large, large, large, large};
            row[0] = row[1 + order] = small;
            require_values(nd_prod(typed(rt, in, COUNT(row), row)), 1);
        }
    }
}

/* Every other line is out of range, in each of the ways that a back end cuts up its work. */
static void check_lines(nd_runtime *rt, const range *in, int64_t lines, int64_t length, int axis) {
    nd_array *odd = nd_remainder(nd_arange(rt, ND_I64, 0, (double)lines, 1), nd_scalar_int(rt, 2));
    nd_array *units = nd_where(odd, nd_scalar(rt, in->huge), nd_scalar(rt, 3));
    units = stored(nd_expand_dims(nd_astype(units, in->dtype), axis));
    nd_array *rising =
        nd_less(nd_arange(rt, ND_I64, 0, (double)length, 1), nd_scalar_int(rt, length / 2 + 1));
    nd_array *signs = nd_astype(nd_where(rising, nd_scalar(rt, 1), nd_scalar(rt, -1)), in->dtype);
    nd_array *x = stored(nd_mul(units, nd_expand_dims(signs, 1 - axis)));
    require_values(nd_all(nd_equal(nd_sum_ex(x, 1, &axis, true), units)), 1);
    require_values(nd_all(nd_equal(nd_mean_ex(nd_abs(x), 1, &axis, true), units)), 1);
    nd_array *last = nd_slice(nd_cumsum_ex(x, axis), axis, length - 1, length, 1);
    require_values(nd_all(nd_equal(last, units)), 1);
    nd_array *norms = nd_norm_ex(nd_div(x, nd_scalar(rt, 1024)), 1, &axis, true, 2);
    require_near(in, nd_min(nd_div(norms, units)), sqrt((double)length) / 1024);
    require_near(in, nd_max(nd_div(norms, units)), sqrt((double)length) / 1024);
}

static void only_the_lines_that_need_it_are_rescaled(void **state) {
    static const int64_t sizes[][2] = {{2, 200001}, {8, 40001}, {36, 1025}, {100000, 3}};
    for (const range *in = ranges; in < ranges + COUNT(ranges); in++) {
        for (size_t i = 0; i < 2 * COUNT(sizes); i++) {
            require_ok(nd_scope_begin(*state));
            check_lines(*state, in, sizes[i / 2][0], sizes[i / 2][1], (int)(i % 2));
            require_ok(nd_scope_end(*state));
        }
    }
}

static void a_norm_or_a_mean_is_one_launch(void **state) {
    nd_array *x = vector_of(*state, VALUES(3e200, 4e200));
    int64_t before = launches(*state);
    stored(nd_norm(x));
    stored(nd_mean(x));
    assert_int_equal(launches(*state) - before, 2);
}

static void other_functions_span_the_whole_range(void **state) {
    nd_runtime *rt = *state;
    const range *in = &ranges[1];
    nd_array *tiny = nd_astype(nd_scalar_complex(rt, 0x3p-1074, 0x4p-1074), ND_C128);
    require_near(in, nd_real(nd_div(nd_conj(tiny), tiny)), -0.28);
    require_near(in, nd_real(nd_sign(nd_add(tiny, nd_scalar(rt, 0x1p-1074)))), sqrt(0.5));
    nd_array *large = nd_astype(nd_scalar_complex(rt, 0, 0x1p520), ND_C128);
    require_values(nd_real(nd_pow(large, nd_scalar_int(rt, -2))), -0x1p-1040);
    require(fabs(item_of(nd_sigmoid(vector_of(rt, VALUES(-720)))) / exp(-720) - 1) < 1e-9);
    require_values(nd_linspace(rt, ND_F64, -0x1p1023, 0x1p1023, 3), -0x1p1023, 0, 0x1p1023);
}

static void a_negative_integer_power_is_a_failure(void **state) {
    nd_runtime *rt = *state;
    nd_array *bases = nd_astype(vector_of(rt, VALUES(2, 3)), ND_I32);
    nd_array *exponents = nd_astype(vector_of(rt, VALUES(2, -2)), ND_I8);
    assert_null(nd_pow(bases, nd_scalar_int(rt, -1)));
    require_error(ND_ERROR_DTYPE, "negative integer power");
    assert_int_equal(nd_check(nd_sum(nd_pow(bases, exponents))), ND_ERROR_DTYPE);
    require_error(ND_ERROR_DTYPE, "pow: an integer to a negative integer power");
    assert_int_equal(nd_check(nd_pow(nd_scalar_int(rt, 1), exponents)), ND_ERROR_DTYPE);
    require_values(nd_pow(bases, nd_abs(exponents)), 4, 9);
    require_values(nd_pow(nd_scalar(rt, 2), exponents), 4, 0.25);
    require_ok(nd_check(nd_pow(nd_zeros(rt, ND_I32, SHAPE(0, 2)), exponents)));
}

static const struct CMUnitTest tests[] = {
    runtime_test(norms_span_the_whole_range),
    runtime_test(moments_span_the_whole_range),
    runtime_test(sums_and_products_outlast_their_partial_results),
    runtime_test(only_the_lines_that_need_it_are_rescaled),
    runtime_test(a_norm_or_a_mean_is_one_launch),
    runtime_test(other_functions_span_the_whole_range),
    runtime_test(a_negative_integer_power_is_a_failure),
};
CONFORMANCE_GROUP(range, tests)
