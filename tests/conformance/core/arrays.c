/* Dtypes, layouts, views, copies and casts. */
#include "values.h"

#include <math.h>
#include <stdlib.h>

static void every_dtype_comes_back_as_it_went_in(void **state) {
    uint64_t seed = 1;
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++) {
        size_t size = nd_dtype_size(dtype);
        unsigned char in[5 * 7 * 16], out[sizeof in];
        for (size_t i = 0; i < sizeof in; i++)
            in[i] = (unsigned char)random_below(&seed, dtype == ND_BOOL ? 2 : 256);
        nd_array *array = nd_from_host_ex(*state, dtype, SHAPE(5, 7), in, ND_ORDER_F, 0);
        require_ok(nd_read(nd_transpose(array), out, 35 * size));
        assert_memory_equal(in, out, 35 * size);
        require_ok(nd_read(array, out, 35 * size));
        for (size_t i = 0; i < 35; i++)
            assert_memory_equal(out + i * size, in + (i % 7 * 5 + i / 7) * size, size);
    }
}

static void empty_arrays_and_extreme_ranks_work(void **state) {
    nd_array *empty = nd_from_host(*state, ND_F64, SHAPE(3, 0), NULL);
    require_shape(nd_sub(empty, counting(*state, SHAPE(2, 1, 1))), 2, 3, 0);
    require_ok(nd_read(nd_transpose(empty), NULL, 0));
    require(item_of(nd_norm(empty)) == 0);
    require(item_of(nd_norm(nd_from_host(*state, ND_F64, 0, NULL, &(double){-3}))) == 3);

    int64_t shape[ND_MAX_RANK];
    for (int i = 0; i < ND_MAX_RANK; i++) shape[i] = 2;
    nd_array *cube = counting(*state, ND_MAX_RANK, shape);
    nd_array *flat = nd_reshape(nd_sub(nd_transpose(cube), cube), SHAPE(-1));
    require_values(nd_slice(flat, 0, 0, 4, 1), 0, 32767, 16382, 49149);
}

static void views_pick_what_numpy_picks(void **state) {
    nd_array *x = counting(*state, SHAPE(3, 4));
    require_values(nd_slice(x, 1, INT64_MAX, INT64_MIN, -2), 3, 1, 7, 5, 11, 9);
    require_values(nd_slice(x, 0, -2, 100, INT64_MAX), 4, 5, 6, 7);
    require_values(nd_slice(x, 0, 1, INT64_MIN, INT64_MIN), 4, 5, 6, 7);
    require_shape(nd_slice(x, -1, 3, 1, 1), 3, 0);
    require_values(nd_select(x, -1, -1), 3, 7, 11);
    require_values(nd_diagonal(x, 1), 1, 6, 11);
    require_values(nd_diagonal(x, -1), 4, 9);
    require_shape(nd_diagonal(x, INT64_MIN), 0);
    require_shape(nd_expand_dims(x, -1), 3, 4, 1);
    require_shape(nd_squeeze(nd_expand_dims(x, 1)), 3, 4);
    require_values(nd_broadcast_to(nd_select(x, 1, 0), SHAPE(2, 3)), 0, 4, 8, 0, 4, 8);
    nd_array *cube = counting(*state, SHAPE(2, 1, 3));
    require_values(nd_permute(cube, 3, (int[]){-1, 0, 1}), 0, 3, 1, 4, 2, 5);
    require_shape(nd_matrix_transpose(cube), 2, 3, 1);

    require(!nd_permute(cube, 3, (int[]){0, 2, -1}));
    require_error(ND_ERROR_INDEX, "axis 2 is given twice");
    require(!nd_select(x, 0, 3));
    require_error(ND_ERROR_INDEX, "index 3 is outside axis 0 of shape (3, 4)");
    require(!nd_slice(x, 0, 0, 1, 0));
    require(!nd_broadcast_to(x, SHAPE(4)));
    assert_int_equal(nd_assign(nd_broadcast_to(x, SHAPE(2, 3, 4)), x), ND_ERROR_ARGUMENT);
}

static void reshape_is_a_view_wherever_strides_allow(void **state) {
    nd_array *x = counting(*state, SHAPE(2, 6));
    nd_array *evens = nd_reshape(nd_slice(x, 1, 0, 6, 2), SHAPE(3, -1));
    require_ok(nd_assign(evens, nd_scalar(*state, -1)));
    nd_array *copy = nd_reshape(nd_transpose(x), SHAPE(12));
    require_values(copy, -1, -1, 1, 7, -1, -1, 3, 9, -1, -1, 5, 11);
    require_ok(nd_assign(copy, nd_scalar(*state, 0)));
    require_values(x, -1, 1, -1, 3, -1, 5, -1, 7, -1, 9, -1, 11);
}

/* Any view of `counting` holds its own offsets, so its strides are an oracle for its elements. */
static void require_follows_strides(const nd_array *copy, const nd_array *view, double first) {
    size_t count = (size_t)nd_array_size(view);
    double *expected = calloc(count + 1, sizeof *expected);
    require(expected);
    for (size_t i = 0; i < count; i++) {
        int64_t rest = (int64_t)i, offset = 0;
        for (int axis = nd_array_rank(view) - 1; axis >= 0; axis--) {
            offset += rest % nd_array_shape(view)[axis] * nd_array_strides(view)[axis];
            rest /= nd_array_shape(view)[axis];
        }
        expected[i] = first + (double)offset;
    }
    require_values_at(__FILE__, __LINE__, copy, count, expected);
    free(expected);
}

static void copies_of_random_layouts_are_right(void **state) {
    uint64_t seed = 2;
    for (int round = 0; round < 200; round++) {
        require_ok(nd_scope_begin(*state));
        int rank = 1 + (int)random_below(&seed, 4), axes[4] = {0, 1, 2, 3};
        int64_t shape[4];
        for (int i = 0; i < rank; i++) shape[i] = 1 + random_below(&seed, rank == 2 ? 90 : 9);
        nd_array *view = counting(*state, rank, shape);
        double first = 0;
        for (int i = 0; i < rank; i++) {
            static const int64_t steps[] = {1, 1, 1, -1, 2, -3};
            int64_t step = steps[random_below(&seed, COUNT(steps))];
            int64_t start = step > 0 ? random_below(&seed, shape[i]) / 4 : shape[i] - 1;
            first += (double)(start * nd_array_strides(view)[i]);
            view = nd_slice(view, i, start, step > 0 ? INT64_MAX : INT64_MIN, step);
            int other = (int)random_below(&seed, i + 1), axis = axes[i];
            axes[i] = axes[other];
            axes[other] = axis;
        }
        view = nd_permute(view, rank, axes);
        require_follows_strides(nd_copy_ex(view, ND_F64, round % 2), view, first);
        require_follows_strides(nd_reshape(view, SHAPE(nd_array_shape(view)[0], -1)), view, first);
        require_ok(nd_scope_end(*state));
    }
}

static void casts_truncate_saturate_and_round(void **state) {
    nd_array *x = vector_of(*state, VALUES(-1.9, 0, 2.5, 300, NAN, 2049));
    require_values(nd_astype(x, ND_I8), -1, 0, 2, 127, 0, 127);
    require_values(nd_astype(x, ND_BOOL), 1, 0, 1, 1, 1, 1);
    require_values(nd_astype(x, ND_F16), -1.900390625, 0, 2.5, 300, NAN, 2048);
    require_values(nd_astype(x, ND_BF16), -1.8984375, 0, 2.5, 300, NAN, 2048);
    require_values(nd_astype(x, ND_C64), (float)-1.9, 0, 2.5, 300, NAN, 2049);
    require(item_of(nd_astype(nd_select(x, 0, 0), ND_F16)) == -1.900390625);
}

static void dtypes_promote_as_in_numpy(void **state) {
    static const nd_dtype cases[][3] = {
        {ND_BOOL, ND_U8, ND_U8},  {ND_I8, ND_U8, ND_I16},    {ND_I64, ND_U64, ND_F64},
        {ND_I32, ND_U16, ND_I32}, {ND_I8, ND_F16, ND_F16},   {ND_I16, ND_F16, ND_F32},
        {ND_I32, ND_F32, ND_F64}, {ND_F16, ND_BF16, ND_F32}, {ND_F64, ND_C64, ND_C128},
        {ND_I16, ND_C64, ND_C64}, {ND_U32, ND_C64, ND_C128}, {ND_U8, ND_BF16, ND_BF16}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(nd_dtype_promote(cases[i][0], cases[i][1]), cases[i][2]);
        assert_int_equal(nd_dtype_promote(cases[i][1], cases[i][0]), cases[i][2]);
    }
    nd_runtime *rt = *state;
    nd_array *bytes = nd_empty(rt, ND_U8, SHAPE(2)), *floats = nd_empty(rt, ND_F32, SHAPE(2));
    assert_int_equal(nd_array_dtype(nd_sub(floats, nd_scalar(rt, 0.5))), ND_F32);
    assert_int_equal(nd_array_dtype(nd_sub(floats, nd_scalar_complex(rt, 0, 1))), ND_C64);
    assert_int_equal(nd_array_dtype(nd_sub(nd_scalar_int(rt, 255), bytes)), ND_U8);
    assert_int_equal(nd_array_dtype(nd_sub(bytes, nd_scalar(rt, 1))), ND_F64);
    require(!nd_sub(bytes, nd_scalar_int(rt, 256)));
    require_error(ND_ERROR_DTYPE, "256 does not fit in u8");
}

static void subtract_and_norm_work_in_each_linear_algebra_dtype(void **state) {
    const double a[] = {1, 2, 3, 4, 5, 6, 7, 8}, b[] = {0, 1, 1, 2};
    for (nd_dtype dtype = ND_F32; dtype <= ND_C128; dtype++) {
        nd_dtype given = dtype >= ND_C64 ? ND_C128 : ND_F64;
        nd_array *left = nd_astype(nd_from_host(*state, given, SHAPE(2, 2), a), dtype);
        nd_array *right = nd_astype(nd_from_host(*state, given, SHAPE(2), b), dtype);
        nd_array *norm = nd_norm(nd_sub(nd_transpose(left), right));
        assert_int_equal(nd_array_dtype(norm),
                         dtype == ND_F32 || dtype == ND_C64 ? ND_F32 : ND_F64);
        /* Real: 1, 2, 2, 3. Complex: 1+i, 4+4i, 3+3i, 6+6i. */
        double expected = sqrt(dtype >= ND_C64 ? 124 : 18);
        require(fabs(item_of(norm) - expected) <= 1e-7 * expected);
    }
}

static void writes_reach_only_the_view(void **state) {
    nd_array *x = counting(*state, SHAPE(2, 3));
    require_ok(nd_write(nd_select(x, 1, 1), (double[]){-1, -2}, 2 * sizeof(double)));
    require_ok(nd_move(x, ND_HOST));
    require_ok(nd_write(nd_slice(nd_select(x, 0, 1), 0, 2, 3, 1), &(double){9}, sizeof(double)));
    require_values(nd_add(x, nd_scalar(*state, 0)), 0, -1, 2, 3, -2, 9);
}

static void reshape_view_never_copies(void **state) {
    nd_array *x = counting(*state, SHAPE(2, 4));
    nd_array *evens = nd_reshape_view(nd_slice(x, 1, 0, 4, 2), SHAPE(-1));
    require_ok(nd_assign(evens, nd_scalar(*state, -1)));
    require_values(x, -1, 1, -1, 3, -1, 5, -1, 7);
    require(!nd_reshape_view(nd_transpose(x), SHAPE(8)));
    require_error(ND_ERROR_SHAPE, "without a copy");
}

static void integer_ranges_are_exact(void **state) {
    int64_t got[3];
    require_ok(
        nd_read(nd_arange_int(*state, ND_I64, INT64_MAX - 3, INT64_MAX, 1), got, sizeof got));
    assert_memory_equal(got, ((int64_t[]){INT64_MAX - 3, INT64_MAX - 2, INT64_MAX - 1}),
                        sizeof got);
    require_ok(
        nd_read(nd_arange_int(*state, ND_I64, INT64_MIN, INT64_MAX, INT64_MAX), got, sizeof got));
    assert_memory_equal(got, ((int64_t[]){INT64_MIN, -1, INT64_MAX - 1}), sizeof got);
    require_shape(nd_arange_int(*state, ND_I64, INT64_MAX, INT64_MIN, INT64_MIN), 2);
    require_values(nd_arange_int(*state, ND_U8, 255, -1, -85), 255, 170, 85, 0);
    require_values(nd_arange_int(*state, ND_F32, -1, 4, 2), -1, 1, 3);
    require_shape(nd_arange_int(*state, ND_I8, 1000, 0, 1), 0);
    require(!nd_arange_int(*state, ND_U8, 0, 257, 1));
    require_error(ND_ERROR_DTYPE, "from 0 to 256 do not fit in u8");
    require(!nd_arange_int(*state, ND_I64, 0, 1, 0));
    require(!nd_arange_int(*state, ND_I64, INT64_MIN, INT64_MAX, 1));
    require_error(ND_ERROR_ARGUMENT, "there is no range");
}

static const struct CMUnitTest tests[] = {
    runtime_test(every_dtype_comes_back_as_it_went_in),
    runtime_test(empty_arrays_and_extreme_ranks_work),
    runtime_test(views_pick_what_numpy_picks),
    runtime_test(reshape_is_a_view_wherever_strides_allow),
    runtime_test(reshape_view_never_copies),
    runtime_test(integer_ranges_are_exact),
    runtime_test(copies_of_random_layouts_are_right),
    runtime_test(casts_truncate_saturate_and_round),
    runtime_test(dtypes_promote_as_in_numpy),
    runtime_test(subtract_and_norm_work_in_each_linear_algebra_dtype),
    runtime_test(writes_reach_only_the_view),
};
CONFORMANCE_GROUP(arrays, tests)
