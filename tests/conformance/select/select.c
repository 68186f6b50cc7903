/* Selection and scatter-add, at the sizes where a GPU changes its method. tests/numpy has the rules
 * of broadcasting and dtypes. */
#include "../values.h"

#include <math.h>
#include <stdlib.h>

#define INDICES(rt, ...) nd_astype(vector_of((rt), VALUES(__VA_ARGS__)), ND_I64)

static void require_same(const nd_array *got, const nd_array *wanted) {
    require_shape_at(__FILE__, __LINE__, got, nd_array_rank(wanted), nd_array_shape(wanted));
    nd_array *both_nan = nd_logical_and(nd_isnan(got), nd_isnan(wanted));
    require(item_of(nd_all(nd_logical_or(nd_equal(got, wanted), both_nan))) == 1);
}

/* Whole numbers from 0 to bound - 1. */
static nd_array *whole_numbers(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                               int64_t bound) {
    nd_array *unit = nd_uniform(rt, ND_F64, rank, shape, (uint64_t)bound);
    return nd_astype(nd_floor(nd_mul(unit, nd_scalar_int(rt, bound))), dtype);
}

static void check_topk(const nd_array *array, int64_t k, int axis) {
    for (int largest = 0; largest < 2; largest++) {
        nd_array *values, *indices;
        require_ok(nd_topk_ex(array, k, axis, largest, &values, &indices));
        nd_array *order = nd_argsort_ex(largest ? nd_negative(array) : array, axis);
        require_same(indices, nd_slice(order, axis, 0, k, 1));
        require_same(values, nd_take_along_axis(array, indices, axis));
    }
}

static void topk_is_the_start_of_a_stable_sort(void **state) {
    static const int64_t cases[][3] = {{300, 7, 3},     {40, 500, 1},    {5, 513, 40},
                                       {3, 4099, 10},   {2, 9000, 1024}, {2, 9000, 1025},
                                       {1, 70001, 600}, {2, 5000, 5000}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        check_topk(whole_numbers(*state, ND_F32, 2, cases[i], 1 << 20), cases[i][2], 1);
        check_topk(whole_numbers(*state, i % 2 ? ND_I64 : ND_I8, 2, cases[i], 9), cases[i][2], 1);
    }
    check_topk(whole_numbers(*state, ND_F16, SHAPE(5000, 3), 1000), 20, 0);
}

static void topk_takes_nan_for_the_largest(void **state) {
    nd_array *values, *indices, *array = vector_of(*state, VALUES(1, -NAN, INFINITY, NAN, 1));
    require_ok(nd_topk(array, 4, &values, &indices));
    require_values(values, NAN, NAN, INFINITY, 1);
    require_values(indices, 1, 3, 2, 0);
    assert_int_equal(nd_topk(array, 6, &values, &indices), ND_ERROR_ARGUMENT);
    require(!values && !indices);
    assert_int_equal(nd_topk(array, 1, &values, NULL), ND_ERROR_ARGUMENT);
}

static void searching_and_sets_follow_the_order_of_a_sort(void **state) {
    nd_array *array = vector_of(*state, VALUES(2, NAN, -0.0, 2, 0, -NAN, -5));
    require_values(nd_searchsorted(nd_sort(array), array), 3, 5, 1, 3, 1, 5, 0);
    require_values(nd_searchsorted_ex(nd_sort(array), array, true), 5, 7, 3, 5, 3, 7, 1);
    nd_array *values, *indices, *inverse, *counts;
    require_ok(nd_unique_ex(array, true, &values, &indices, &inverse, &counts));
    require_values(values, -5, 0, 2, NAN);
    require_values(indices, 6, 2, 0, 1);
    require_values(inverse, 2, 3, 1, 2, 1, 3, 0);
    require_values(counts, 1, 2, 2, 2);
    require_values(nd_isin(array, vector_of(*state, VALUES(NAN, 0, -5))), 0, 0, 1, 0, 1, 0, 1);
}

static void masks_and_index_arrays_pick_and_assign(void **state) {
    nd_array *array = nd_transpose(counting(*state, SHAPE(2, 3)));
    nd_array *mask = nd_greater(array, nd_scalar(*state, 2.5));
    require_values(nd_nonzero(mask), 0, 1, 2, 1, 1, 1);
    require_values(nd_take_mask(array, mask), 3, 4, 5);
    require_ok(nd_put_mask(array, mask, vector_of(*state, VALUES(7, 8, 9))));
    nd_array *indices[] = {INDICES(*state, 0, -1), INDICES(*state, 1, 0)};
    require_values(nd_take_at(array, 2, indices, 0), 7, 2);
    require_ok(nd_put_at(array, 2, indices, nd_scalar(*state, -1), 0));
    require_values(array, 0, -1, 1, 8, -1, 9);

    require_ok(nd_put_mask(array, mask, vector_of(*state, VALUES(7, 8))));
    assert_int_equal(nd_check(array), ND_ERROR_SHAPE);
    require_ok(nd_clear_failure(array));
    require_values(array, 0, -1, 1, 8, -1, 9);
    indices[1] = INDICES(*state, 2, 0); /* row 0, column 2 would be a place in the flat array */
    assert_int_equal(nd_check(nd_take_at(array, 2, indices, 0)), ND_ERROR_INDEX);
}

static nd_array *sums_at(nd_runtime *rt, int64_t bins, const nd_array *indices,
                         const nd_array *values) {
    nd_array *sums = nd_zeros(rt, nd_array_dtype(values), SHAPE(bins, nd_array_extent(values, -1)));
    require_ok(nd_scatter_add(sums, indices, values, 0));
    return sums;
}

static double *doubles_of(const nd_array *array) {
    size_t bytes = (size_t)nd_array_size(array) * sizeof(double);
    double *values = malloc(bytes);
    require(values);
    require_ok(nd_read(nd_astype(array, ND_F64), values, bytes));
    return values;
}

/* `spread` is how many powers of two the terms' sizes range over. */
static void check_sums(nd_runtime *rt, nd_dtype dtype, int64_t count, int64_t width, int64_t bins,
                       int64_t spread) {
    nd_array *indices = whole_numbers(rt, ND_I64, SHAPE(count), bins);
    nd_array *values =
        nd_sub(whole_numbers(rt, ND_F64, SHAPE(count, width), 1 << 20), nd_scalar(rt, 1 << 18));
    nd_array *powers = nd_negative(nd_remainder(indices, nd_scalar_int(rt, spread)));
    values = nd_astype(nd_mul(values, nd_expand_dims(nd_exp2(powers), 1)), dtype);
    nd_array *sums = sums_at(rt, bins, indices, values);

    /* A bin's terms share a scale, so their sum is exact in f64. */
    double *places = doubles_of(indices), *terms = doubles_of(values);
    double *wanted = calloc((size_t)(bins * width), sizeof *wanted);
    require(wanted);
    for (int64_t i = 0; i < count * width; i++)
        wanted[(int64_t)places[i / width] * width + i % width] += terms[i];
    require_same(sums, nd_astype(nd_from_host(rt, ND_F64, SHAPE(bins, width), wanted), dtype));
    free(places);
    free(terms);
    free(wanted);
}

static void sums_are_rounded_once_in_bins_of_any_scale(void **state) {
    static const int64_t cases[][3] = {{40000, 1, 3},      {20000, 1, 5000},  {3000, 21, 300},
                                       {40, 700, 5},       {2000, 9, 900},    {20000, 1, 100000},
                                       {530001, 1, 70001}, {270001, 2, 30011}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        check_sums(*state, ND_I64, cases[i][0], cases[i][1], cases[i][2], 1);
        for (nd_dtype dtype = ND_F32; dtype <= ND_F64; dtype++)
            for (int64_t spread = 1; spread < 200; spread += 120)
                check_sums(*state, dtype, cases[i][0], cases[i][1], cases[i][2], spread);
    }
    check_sums(*state, ND_F32, 3000, 64, 1 << 15, 1); /* few of many rows */
}

static void millions_of_terms_in_a_few_bins_add_up_the_same_in_any_order(void **state) {
    enum { TERMS = 1 << 21 };
    nd_array *indices = whole_numbers(*state, ND_I64, SHAPE(TERMS), 3);
    nd_array *values = nd_normal(*state, ND_F64, SHAPE(TERMS, 1), 1);
    nd_array *sums = sums_at(*state, 3, indices, values);
    require_same(sums, sums_at(*state, 3, nd_slice(indices, 0, INT64_MAX, INT64_MIN, -1),
                               nd_slice(values, 0, INT64_MAX, INT64_MIN, -1)));
    require(fabs(item_of(nd_sub(nd_sum(sums), nd_sum(values)))) < 1e-9);
    require_values(nd_sum(nd_bincount(indices, 3)), TERMS);
}

static void extreme_terms_stay_in_their_own_bins(void **state) {
    nd_array *sums = vector_of(*state, VALUES(0, 0, 0, 0, -0x1p1023, 0, 0));
    nd_array *values = vector_of(*state, VALUES(INFINITY, 1, INFINITY, -INFINITY, -NAN, 0x1p-1074,
                                                0x1p-1074, 0x1p1023, 0x1p1023, -INFINITY, 0.1));
    require_ok(nd_scatter_add(sums, INDICES(*state, 0, 0, 1, 1, 2, 3, 3, 4, 4, 5, -1), values, 0));
    require_values(sums, INFINITY, NAN, NAN, 0x1p-1073, 0x1p1023, -INFINITY, 0.1);
}

static void an_index_out_of_range_adds_nothing(void **state) {
    nd_array *sums = counting(*state, SHAPE(3));
    require_ok(nd_scatter_add(sums, INDICES(*state, 0, 3), nd_scalar(*state, 1), 0));
    assert_int_equal(nd_check(sums), ND_ERROR_INDEX);
    require_ok(nd_clear_failure(sums));
    require_values(sums, 0, 1, 2);
    assert_int_equal(nd_check(nd_bincount(INDICES(*state, 1, -1), 2)), ND_ERROR_INDEX);
    require_values(nd_bincount(INDICES(*state, 3, 1, 3), ND_LENGTH_FROM_DATA), 0, 1, 0, 2);
}

static nd_status count_the_best_two(void *arrays) {
    nd_array **given = arrays, *values, *indices;
    nd_status status = nd_topk(given[0], 2, &values, &indices);
    return status == ND_OK ? nd_scatter_add(given[1], indices, values, 0) : status;
}

static void topk_and_scatter_add_replay(void **state) {
    if (strcmp(backend_name(), "sim") == 0) skip(); /* they run on the host */
    nd_array *arrays[] = {counting(*state, SHAPE(3)), nd_zeros(*state, ND_F64, SHAPE(3))};
    nd_recording *recording = nd_record(*state, count_the_best_two, arrays);
    require_made(recording);
    require_ok(nd_assign(arrays[0], vector_of(*state, VALUES(5, 1, 4))));
    require_ok(nd_assign(arrays[1], nd_scalar(*state, 0)));
    require_ok(nd_replay(recording));
    require_ok(nd_replay(recording));
    require_values(arrays[1], 10, 0, 8);
    nd_recording_release(recording);
}

static const struct CMUnitTest tests[] = {
    runtime_test(topk_is_the_start_of_a_stable_sort),
    runtime_test(topk_takes_nan_for_the_largest),
    runtime_test(searching_and_sets_follow_the_order_of_a_sort),
    runtime_test(masks_and_index_arrays_pick_and_assign),
    runtime_test(sums_are_rounded_once_in_bins_of_any_scale),
    runtime_test(millions_of_terms_in_a_few_bins_add_up_the_same_in_any_order),
    runtime_test(extreme_terms_stay_in_their_own_bins),
    runtime_test(an_index_out_of_range_adds_nothing),
    runtime_test(topk_and_scatter_add_replay),
};
CONFORMANCE_GROUP(select, tests)
