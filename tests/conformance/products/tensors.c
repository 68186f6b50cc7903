/* einsum, adjoints and nearest points. tests/numpy has the sweeps over dtypes and layouts. */
#include "../linalg/samples.h"

#include <math.h>
#include <stdlib.h>

static void require_product(const nd_array *got, const sample *a, const sample *b) {
    sample read = sample_read(got);
    require_made(read.values);
    require(product_error(a, b, &read) <= PRODUCT_BOUND);
    sample_free(&read);
}

static void einsum_of_a_batch_is_one_product(void **state) {
    uint64_t seed = 1;
    sample a = sample_random(ND_F32, DIMS(5, 3, 4), &seed);
    sample b = sample_random(ND_F32, DIMS(5, 4, 6), &seed);
    nd_array *arrays[] = {nd_matrix_transpose(sample_upload(*state, &a, LAYOUT_C, 0)),
                          sample_upload(*state, &b, LAYOUT_C, 0)};
    int64_t kernels = counter(*state, "kernels.launched");
    nd_array *product = nd_einsum("...ji, ...jk", 2, arrays);
    require_ok(nd_eval(product));
    assert_int_equal(counter(*state, "kernels.launched"), kernels);
    assert_int_equal(calls_taken(*state, ""), 1);
    require_product(product, &a, &b);
    sample_free(&a);
    sample_free(&b);
}

/* In the order given, the first product would be of 2^40 elements. */
static void einsum_takes_the_cheap_order(void **state) {
    nd_array *x = nd_ones(*state, ND_F64, SHAPE(1 << 20));
    double sum = 0;
    require_ok(nd_item(nd_einsum("i,j,i,j", 4, (nd_array *[]){x, x, x, x}), &sum));
    require(sum == 0x1p40);
}

static nd_array *complex_square(nd_runtime *rt) {
    return nd_from_host(rt, ND_C128, SHAPE(2, 2), (double[]){1, 1, 0, 2, 3, 0, 0, -1});
}

static void require_gram(const nd_array *product) {
    static const double wanted[] = {11, 0, 2, -1, 2, 1, 5, 0};
    double got[COUNT(wanted)];
    require_ok(nd_read(product, got, sizeof got));
    for (size_t i = 0; i < COUNT(wanted); i++) require(got[i] == wanted[i]);
}

static void an_adjoint_is_not_copied_into_a_product(void **state) {
    nd_array *a = complex_square(*state);
    int64_t kernels = counter(*state, "kernels.launched");
    require_gram(nd_matmul(nd_adjoint(a), a));
    require_gram(nd_matmul(nd_matrix_transpose(nd_conj(a)), a));
    assert_int_equal(counter(*state, "kernels.launched"), kernels);
}

static void an_adjoint_keeps_the_values_that_it_was_taken_of(void **state) {
    nd_array *a = complex_square(*state), *adjoint = nd_adjoint(a);
    require_ok(nd_assign(a, nd_scalar(*state, 7)));
    require_gram(nd_matmul(adjoint, complex_square(*state)));
    a = complex_square(*state);
    adjoint = nd_adjoint(nd_mul(a, nd_scalar(*state, 2)));
    require_ok(nd_assign(adjoint, nd_adjoint(a)));
    require_gram(nd_matmul(adjoint, a));
}

enum { SIDE = 41, POINTS = SIDE * SIDE, NEIGHBOURS = 5 };

/* An inner point of a grid has itself, and then four that tie, in the order of their rows. */
static void check_grid(nd_runtime *rt, nd_dtype dtype, double spacing, int64_t query_step) {
    static double grid[POINTS][2], distances[POINTS][NEIGHBOURS];
    static int64_t indices[POINTS][NEIGHBOURS];
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++) {
            grid[row * SIDE + column][0] = spacing * row;
            grid[row * SIDE + column][1] = spacing * column;
        }
    nd_array *points = nd_astype(nd_from_host(rt, ND_F64, SHAPE(POINTS, 2), grid), dtype), *d,
             *rows;
    nd_array *queries = nd_slice(points, 0, 0, POINTS, query_step);
    require_ok(nd_nearest(points, queries, NEIGHBOURS, &d, &rows));
    size_t count = (size_t)nd_array_shape(queries)[0];
    require_ok(nd_read(nd_astype(d, ND_F64), distances, count * sizeof distances[0]));
    require_ok(nd_read(rows, indices, count * sizeof indices[0]));
    for (size_t query = 0; query < count; query++) {
        int64_t own = (int64_t)query * query_step;
        require(indices[query][0] == own && distances[query][0] == 0);
        if (own < SIDE || own >= POINTS - SIDE || (own + 1) % SIDE < 2) continue;
        const int64_t around[] = {own - SIDE, own - 1, own + 1, own + SIDE};
        for (int i = 1; i < NEIGHBOURS; i++)
            require(indices[query][i] == around[i - 1] && distances[query][i] == spacing);
    }
}

static void nearest_points_of_a_grid_at_any_scale(void **state) {
    for (int sign = -1; sign <= 1; sign++) {
        check_grid(*state, ND_F32, ldexp(1, 100 * sign), sign ? 97 : 1);
        check_grid(*state, ND_F64, ldexp(1, 1000 * sign), sign ? 500 : 3);
    }
}

static void distances_keep_the_digits_of_close_points(void **state) {
    nd_array *a =
        nd_from_host(*state, ND_F32, SHAPE(2, 2), (float[]){1e6F, 1e6F, 1e6F + 3, 1e6F + 4});
    float got[4];
    require_ok(nd_read(nd_cdist(a, a), got, sizeof got));
    require(got[0] == 0 && got[1] == 5 && got[2] == 5 && got[3] == 0);
}

static const struct CMUnitTest tests[] = {
    runtime_test(einsum_of_a_batch_is_one_product),
    runtime_test(einsum_takes_the_cheap_order),
    runtime_test(an_adjoint_is_not_copied_into_a_product),
    runtime_test(an_adjoint_keeps_the_values_that_it_was_taken_of),
    runtime_test(nearest_points_of_a_grid_at_any_scale),
    runtime_test(distances_keep_the_digits_of_close_points),
};
CONFORMANCE_GROUP(products_tensors, tests)
