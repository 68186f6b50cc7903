/* nd_sort and nd_argsort, against the definition of a stable order. */
#include "../values.h"

#include <math.h>
#include <stdlib.h>

static bool comes_before(double a, double b) { return a < b || (isnan(b) && !isnan(a)); }

static void *read_all(const nd_array *array) {
    require_made(array);
    size_t bytes = (size_t)nd_array_size(array) * nd_dtype_size(nd_array_dtype(array));
    void *data = malloc(bytes + 1);
    require(data);
    require_ok(nd_read(array, data, bytes));
    return data;
}

/* Elements must be exact in f64. Neighbours in strict order of (value, index) are a permutation. */
static void check_sorting(const nd_array *array, int axis) {
    nd_array *sorted = nd_sort_ex(array, axis), *places = nd_argsort_ex(array, axis);
    require(nd_array_dtype(sorted) == nd_array_dtype(array) && nd_array_dtype(places) == ND_I64);
    require_shape_at(__FILE__, __LINE__, sorted, nd_array_rank(array), nd_array_shape(array));
    double *values = read_all(nd_astype(array, ND_F64));
    char *given = read_all(array), *got = read_all(sorted);
    int64_t *order = read_all(places), length = nd_array_extent(array, axis), step = 1;
    for (int later = axis + 1; later < nd_array_rank(array); later++)
        step *= nd_array_extent(array, later);
    int64_t bytes = (int64_t)nd_dtype_size(nd_array_dtype(array));
    for (int64_t at = 0; at < nd_array_size(array); at++) {
        int64_t place = at / step % length, start = at - place * step;
        require(order[at] >= 0 && order[at] < length);
        int64_t from = start + order[at] * step;
        require(memcmp(got + at * bytes, given + from * bytes, (size_t)bytes) == 0);
        if (place == 0) continue;
        double before = values[start + order[at - step] * step];
        require_that(comes_before(before, values[from]) ||
                         (!comes_before(values[from], before) && order[at - step] < order[at]),
                     "%s, lines of %ld: element %ld is out of order",
                     nd_dtype_name(nd_array_dtype(array)), (long)length, (long)at);
    }
    free(values);
    free(given);
    free(got);
    free(order);
}

/* Many ties, and for a floating-point dtype every special value. */
static nd_array *random_array(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape) {
    static const double specials[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, -NAN, 1e-40, -1e-310};
    int64_t size = 1;
    for (int axis = 0; axis < rank; axis++) size *= shape[axis];
    double *values = malloc((size_t)size * sizeof *values + 1);
    require(values);
    uint64_t seed = (uint64_t)size;
    bool is_float = dtype >= ND_F16, is_unsigned = dtype >= ND_U8 && dtype <= ND_U64;
    int64_t span = nd_dtype_size(dtype) == 1 ? 100 : nd_dtype_size(dtype) == 2 ? 30000 : 1 << 30;
    for (int64_t i = 0; i < size; i++) {
        int64_t kind = random_below(&seed, 8), whole = random_below(&seed, kind < 3 ? 5 : span);
        values[i] = (double)(is_unsigned ? 2 * whole : kind % 2 ? -whole : whole);
        if (is_float && kind == 7) values[i] = specials[random_below(&seed, COUNT(specials))];
        if (is_float && kind == 6) values[i] = ldexp(random_signed_unit(&seed), (int)whole % 12);
    }
    nd_array *array = nd_astype(nd_from_host(rt, ND_F64, rank, shape, values), dtype);
    free(values);
    return array;
}

static void every_real_dtype_sorts_stably_with_nan_last(void **state) {
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_F64; dtype++) {
        check_sorting(random_array(*state, dtype, SHAPE(40, 77)), 1);
        check_sorting(random_array(*state, dtype, SHAPE(3, 5000)), 1);
        check_sorting(random_array(*state, dtype, SHAPE(9001)), 0);
    }
}

static void lines_of_any_length_sort(void **state) {
    static const int64_t lengths[] = {1, 2, 3, 24, 25, 64, 1023, 1025, 4096, 4097, 70001};
    for (size_t i = 0; i < COUNT(lengths); i++)
        check_sorting(random_array(*state, ND_F32, SHAPE(1 + 20000 / lengths[i], lengths[i])), 1);
}

/* A GPU has more to do for a long line of floats if either of its ends is a NaN. */
static void long_lines_sort_with_nans_of_one_sign_or_none(void **state) {
    nd_array *line = nd_normal(*state, ND_F32, SHAPE(70001), 1);
    nd_array *is_rare = nd_greater(line, nd_scalar(*state, 3));
    check_sorting(line, 0);
    check_sorting(nd_where(is_rare, nd_scalar(*state, NAN), line), 0);
    check_sorting(
        nd_copysign(nd_where(is_rare, nd_scalar(*state, NAN), line), nd_scalar(*state, -1)), 0);
}

static void any_axis_of_any_view_sorts(void **state) {
    nd_array *whole = random_array(*state, ND_F64, SHAPE(4, 6, 1, 50));
    nd_array *views[] = {whole, nd_transpose(whole), nd_slice(whole, 3, 48, 2, -3),
                         nd_broadcast_to(nd_slice(whole, 1, 2, 3, 1), SHAPE(4, 5, 3, 50))};
    for (size_t i = 0; i < COUNT(views); i++)
        for (int axis = 0; axis < 4; axis++) check_sorting(views[i], axis);
    check_sorting(random_array(*state, ND_I64, SHAPE(2, 4500, 3)), 1);
}

static void the_widest_integers_keep_every_bit(void **state) {
    int64_t numbers[] = {INT64_MAX, -1, INT64_MAX - 1, INT64_MIN, 0, INT64_MIN + 1};
    require_values(nd_argsort(nd_from_host(*state, ND_I64, SHAPE(6), numbers)), 3, 5, 1, 4, 2, 0);
    require_values(nd_argsort(nd_from_host(*state, ND_U64, SHAPE(6), numbers)), 4, 2, 0, 3, 5, 1);
}

static void the_plain_forms_take_the_last_axis(void **state) {
    nd_array *a = nd_from_host(*state, ND_F64, SHAPE(2, 3), (double[]){3, NAN, 1, 2, 2, -1});
    require_values(nd_sort(a), 1, 3, NAN, -1, 2, 2);
    require_values(nd_argsort(a), 2, 0, 1, 2, 0, 1);
    require_values(nd_sort_ex(a, -2), 2, 2, -1, 3, NAN, 1);
    require_shape(nd_argsort(nd_zeros(*state, ND_F32, SHAPE(3, 0))), 3, 0);
}

static void bad_arguments_are_refused(void **state) {
    assert_null(nd_sort(nd_zeros(*state, ND_C64, SHAPE(3))));
    require_error(ND_ERROR_DTYPE, "sort: c64 (3");
    assert_null(nd_argsort_ex(nd_zeros(*state, ND_F32, SHAPE(3)), 1));
    require(strstr(nd_error_message(), "argsort: "));
    assert_null(nd_sort(nd_scalar(*state, 1)));
}

static void a_late_failure_passes_through(void **state) {
    nd_array *zeros = nd_zeros(*state, ND_F64, SHAPE(2, 2));
    assert_int_equal(nd_check(nd_argsort(nd_inv(zeros))), ND_ERROR_SINGULAR);
}

static nd_status sort_in_place(void *array) { return nd_assign(array, nd_sort_ex(array, 0)); }

static void what_no_provider_takes_runs_on_the_host(void **state) {
    (void)state;
    if (strcmp(backend_name(), "cpu") == 0) skip();
    nd_runtime *rt = open_runtime(strcmp(backend_name(), "cuda") == 0 ? "cuda.primitives=" : "");
    nd_array *pending = nd_negative(counting(rt, SHAPE(4)));
    require_values(nd_add(nd_sort(pending), nd_scalar(rt, 1)), -2, -1, 0, 1);
    assert_int_equal(counter(rt, "calls.host"), 1);
    assert_null(nd_record(rt, sort_in_place, pending));
    assert_non_null(strstr(nd_error_message(), "runs on the host"));
    close_runtime(rt);
}

static void a_sort_replays(void **state) {
    if (strcmp(backend_name(), "sim") == 0) skip(); /* it sorts on the host */
    nd_array *a = nd_zeros(*state, ND_F64, SHAPE(3, 2));
    nd_recording *recording = nd_record(*state, sort_in_place, a);
    require_made(recording);
    require_ok(nd_assign(a, nd_negative(counting(*state, SHAPE(3, 2)))));
    require_ok(nd_replay(recording));
    require_values(a, -4, -5, -2, -3, 0, -1);
    assert_int_equal(counter(*state, "calls.host"), 0);
    nd_recording_release(recording);
}

static const struct CMUnitTest tests[] = {
    runtime_test(every_real_dtype_sorts_stably_with_nan_last),
    runtime_test(lines_of_any_length_sort),
    runtime_test(long_lines_sort_with_nans_of_one_sign_or_none),
    runtime_test(any_axis_of_any_view_sorts),
    runtime_test(the_widest_integers_keep_every_bit),
    runtime_test(the_plain_forms_take_the_last_axis),
    runtime_test(bad_arguments_are_refused),
    runtime_test(a_late_failure_passes_through),
    cmocka_unit_test(what_no_provider_takes_runs_on_the_host),
    runtime_test(a_sort_replays),
};
CONFORMANCE_GROUP(sort, tests)
