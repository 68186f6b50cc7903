/* Softmax along the last axis, which a provider may take whole. */
#include "../values.h"

#include <math.h>
#include <stdlib.h>

static double *read_doubles(const nd_array *array) {
    require_made(array);
    size_t bytes = (size_t)nd_array_size(array) * sizeof(double);
    double *data = malloc(bytes);
    require(data);
    require_ok(nd_read(nd_astype(array, ND_F64), data, bytes));
    return data;
}

/* `floor` is the spacing of the dtype's subnormal numbers. */
static void check_lines(const nd_array *array, double tolerance, double floor) {
    const nd_array *result = nd_softmax_ex(array, 1, (int[]){-1});
    require_made(result);
    assert_int_equal(nd_array_dtype(result), nd_array_dtype(array));
    double *x = read_doubles(array), *y = read_doubles(result);
    int64_t length = nd_array_extent(array, -1);
    for (int64_t first = 0; first < nd_array_size(array); first += length) {
        long double sum = 0;
        for (int64_t i = first; i < first + length; i++) sum += expl(x[i]);
        for (int64_t i = first; i < first + length; i++) {
            double expected = (double)(expl(x[i]) / sum);
            require_that(fabs(y[i] - expected) <= tolerance * expected + floor,
                         "%s lines of %lld: element %lld is %g, not %g",
                         nd_dtype_name(nd_array_dtype(array)), (long long)length, (long long)i,
                         y[i], expected);
        }
    }
    free(x);
    free(y);
}

static void lines_of_any_length_and_alignment(void **state) {
    static const int64_t lengths[] = {1,   3,    8,    17,   32,    100,  512,
                                      513, 1032, 4096, 9001, 16384, 16385};
    static const double tolerances[] = {6e-4, 4e-3, 2e-6, 4e-15};
    for (nd_dtype dtype = ND_F16; dtype <= ND_F64; dtype++) {
        for (size_t i = 0; i < COUNT(lengths); i++) {
            require_ok(nd_scope_begin(*state));
            int64_t lines = 2 + 900 / lengths[i], size = lines * lengths[i];
            nd_array *waves = nd_sin(counting(*state, SHAPE(size + 1)));
            nd_array *all = nd_astype(nd_mul(waves, nd_scalar(*state, 3)), dtype);
            require_ok(nd_eval(all));
            for (int64_t start = 0; start < 2; start++)
                check_lines(
                    nd_reshape(nd_slice(all, 0, start, start + size, 1), SHAPE(lines, lengths[i])),
                    tolerances[dtype - ND_F16], dtype == ND_F16 ? 0x1p-24 : 0);
            require_ok(nd_scope_end(*state));
        }
    }
}

static void a_line_that_is_not_finite_spoils_no_other(void **state) {
    const float lines[][2] = {{NAN, 1},       {3e38F, -3e38F},        {INFINITY, 1},
                              {-INFINITY, 1}, {-INFINITY, -INFINITY}, {-1e30F, -1e30F}};
    nd_array *y = nd_softmax_ex(nd_from_host(*state, ND_F32, SHAPE(6, 2), lines), 1, (int[]){1});
    require_values(nd_where(nd_isnan(y), nd_scalar(*state, -1), y), -1, -1, 1, 0, -1, -1, 0, 1, -1,
                   -1, 0.5, 0.5);
}

static nd_status softmax_in_place(void *array) { return nd_assign(array, nd_softmax(array)); }

static void a_softmax_replays(void **state) {
    nd_array *a = nd_zeros(*state, ND_F64, SHAPE(4));
    nd_recording *recording = nd_record(*state, softmax_in_place, a);
    require_made(recording);
    require_ok(nd_assign(a, nd_from_host(*state, ND_F64, SHAPE(4), (double[]){0, -1e9, 0, -1e9})));
    require_ok(nd_replay(recording));
    require_values(a, 0.5, 0, 0.5, 0);
    nd_recording_release(recording);
}

static const struct CMUnitTest tests[] = {
    runtime_test(lines_of_any_length_and_alignment),
    runtime_test(a_line_that_is_not_finite_spoils_no_other),
    runtime_test(a_softmax_replays),
};
CONFORMANCE_GROUP(softmax, tests)
