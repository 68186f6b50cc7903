/* One seed is one stream, on every back end and in every release. The literals come from a separate
 * Philox4x32-10 that reproduces Random123's known answers; its normal numbers are within 3 epsilons
 * of Box and Muller's formula in libm. */
#include "measures.h"

#include <math.h>

enum { LENGTH = 65536 };
static const uint64_t seed = 0x0123456789abcdef;

/* Elements 0, 1, 2 and the last. The result is the sum of all elements' bits as f64. */
static uint64_t require_stream(const nd_array *array, const double want[4]) {
    static union {
        double value;
        uint64_t bits;
    } got[LENGTH];
    require_ok(nd_read(nd_astype(array, ND_F64), got, sizeof got));
    for (int i = 0; i < 4; i++) {
        double value = got[i < 3 ? i : LENGTH - 1].value;
        require_that(value == want[i], "got %.17g, not %.17g", value, want[i]);
    }
    uint64_t checksum = 0;
    for (int i = 0; i < LENGTH; i++) checksum += got[i].bits;
    return checksum;
}

static void the_uniform_stream_is_pinned(void **state) {
    static const struct {
        nd_dtype dtype;
        int digits;
        double numerators[4];
    } streams[] = {
        {ND_F64, 53, {6950657403062788, 2893646986066242, 4582323829799365, 5901151550326327}},
        {ND_F32, 24, {12946608, 5389837, 8535243, 10991751}},
        {ND_F16, 11, {1580, 657, 1041, 1341}},
        {ND_BF16, 8, {197, 82, 130, 167}},
    };
    for (size_t s = 0; s < COUNT(streams); s++) {
        double want[4];
        for (int i = 0; i < 4; i++) want[i] = ldexp(streams[s].numerators[i], -streams[s].digits);
        uint64_t checksum =
            require_stream(nd_uniform(*state, streams[s].dtype, SHAPE(256, 256), seed), want);
        if (streams[s].dtype == ND_F64) assert_int_equal(checksum, 0x0a19c5649f60f555);
    }
}

static void the_normal_stream_is_pinned_and_ignores_the_shape(void **state) {
    double want[] = {-0.04484886934576502, -0.32210962252211783, -1.4808486600383453,
                     -0.48587789898141026};
    assert_int_equal(require_stream(nd_normal(*state, ND_F64, SHAPE(LENGTH), seed), want),
                     0x7ed0bb05b7a05f08);
    assert_int_equal(require_stream(nd_normal(*state, ND_F64, SHAPE(4, 128, 128), seed), want),
                     0x7ed0bb05b7a05f08);
    for (int i = 0; i < 4; i++) want[i] = (float)want[i];
    require_stream(nd_normal(*state, ND_F32, SHAPE(LENGTH), seed), want);
}

/* Within four standard errors. */
static void require_mean(nd_array *terms, double mean, double variance) {
    double got = item_of(nd_mean(stored(terms)));
    require_that(fabs(got - mean) < 4 * sqrt(variance / LENGTH), "%g is not %g", got, mean);
}

static void moments_are_right_and_seeds_are_independent(void **state) {
    nd_array *u = stored(nd_uniform(*state, ND_F64, SHAPE(LENGTH), 1));
    nd_array *x = stored(nd_normal(*state, ND_F64, SHAPE(LENGTH), 1));
    nd_array *y = stored(nd_normal(*state, ND_F64, SHAPE(LENGTH), 2));
    nd_array *squares = nd_square(x);
    require_mean(u, 1.0 / 2, 1.0 / 12);
    require_mean(nd_square(u), 1.0 / 3, 4.0 / 45);
    require_mean(x, 0, 1);
    require_mean(squares, 1, 2);
    require_mean(nd_mul(squares, x), 0, 15);
    require_mean(nd_square(squares), 3, 96);
    require_mean(nd_mul(x, y), 0, 1);
    require_mean(nd_mul(squares, u), 1.0 / 2, 3.0 / 4);
}

static void complex_numbers_are_pairs_of_real_ones(void **state) {
    nd_array *pairs = nd_uniform(*state, ND_F32, SHAPE(LENGTH, 2), seed);
    nd_array *z = nd_uniform(*state, ND_C64, SHAPE(LENGTH), seed);
    assert_int_equal(nd_array_dtype(z), ND_C64);
    require(item_of(nd_all(nd_equal(nd_real(z), nd_select(pairs, 1, 0)))) == 1);
    require(item_of(nd_all(nd_equal(nd_imag(z), nd_select(pairs, 1, 1)))) == 1);
    z = stored(nd_normal(*state, ND_C128, SHAPE(LENGTH), seed));
    require_mean(nd_square(nd_real(z)), 0.5, 0.5);
    require_mean(nd_square(nd_imag(z)), 0.5, 0.5);
    require_mean(nd_mul(nd_real(z), nd_imag(z)), 0, 0.25);
}

/* The full range gives the upper word of each fraction, and the f64 uniform stream its top bits. */
static void integers_scale_the_uniform_stream(void **state) {
    nd_array *fractions =
        nd_select(stored(nd_uniform(*state, ND_F64, SHAPE(LENGTH, 2), seed)), 1, 1);
    nd_array *words = nd_integers_ex(*state, ND_U64, SHAPE(LENGTH), 0, UINT64_MAX, seed);
    nd_array *top = nd_right_shift(words, nd_scalar_int(*state, 11));
    require(item_of(nd_all(nd_equal(nd_mul(top, nd_scalar(*state, 0x1p-53)), fractions))) == 1);
    nd_array *dice = nd_integers(*state, ND_I8, SHAPE(LENGTH), -2, 4, seed);
    nd_array *want =
        nd_sub(nd_floor(nd_mul(fractions, nd_scalar(*state, 6))), nd_scalar(*state, 2));
    require(item_of(nd_all(nd_equal(dice, want))) == 1);
}

/* With only 64 random bits, multiples of 3 would be half of these. */
static void integers_of_a_wide_range_have_no_bias(void **state) {
    nd_array *x = nd_integers_ex(*state, ND_U64, SHAPE(LENGTH), 0, (3ULL << 62) - 1, seed);
    nd_array *rest = nd_remainder(x, nd_scalar_int(*state, 3));
    require_mean(nd_logical_not(rest), 1.0 / 3, 2.0 / 9);
    require_mean(nd_less(x, nd_scalar_int(*state, 1LL << 62)), 1.0 / 3, 2.0 / 9);
}

static const struct CMUnitTest tests[] = {
    runtime_test(the_uniform_stream_is_pinned),
    runtime_test(the_normal_stream_is_pinned_and_ignores_the_shape),
    runtime_test(moments_are_right_and_seeds_are_independent),
    runtime_test(complex_numbers_are_pairs_of_real_ones),
    runtime_test(integers_scale_the_uniform_stream),
    runtime_test(integers_of_a_wide_range_have_no_bias),
};
CONFORMANCE_GROUP(random, tests)
