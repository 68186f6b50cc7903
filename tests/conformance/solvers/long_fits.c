/* The default cut-off of lstsq and pinv keeps what the data determine, however many rows there are,
 * and still drops columns that really are dependent. */
#include "near.h"

#include <math.h>

/* The columns 1, x and, with `third`, that many x plus 1; and y = 50 + x / 2. */
static nd_array *design(nd_runtime *rt, nd_dtype dtype, int64_t points, double first, double last,
                        double third, nd_array **y) {
    nd_array *x = nd_add(
        nd_mul(counting(rt, SHAPE(points)), nd_scalar(rt, (last - first) / (double)(points - 1))),
        nd_scalar(rt, first));
    nd_array *a = nd_ones(rt, ND_F64, SHAPE(points, third != 0 ? 3 : 2));
    require_ok(nd_assign(nd_select(a, 1, 1), x));
    if (third != 0)
        require_ok(nd_assign(nd_select(a, 1, 2),
                             nd_add(nd_mul(x, nd_scalar(rt, third)), nd_scalar(rt, 1))));
    *y = nd_astype(nd_add(nd_mul(x, nd_scalar(rt, 0.5)), nd_scalar(rt, 50)), dtype);
    return nd_astype(a, dtype);
}

static void require_fit(const nd_array *a, const nd_array *y, const nd_array *wanted, int rank,
                        double tolerance) {
    nd_array *x, *residuals, *got_rank, *s;
    require_near(nd_lstsq(a, y), wanted, tolerance);
    require_near(nd_matmul(nd_pinv(a), y), wanted, tolerance);
    require_ok(nd_lstsq_ex(a, y, -1, &x, &residuals, &got_rank, &s));
    require_near(x, wanted, tolerance);
    require_values(got_rank, rank);
}

static void a_line_is_found_through_many_points(void **state) {
    nd_runtime *rt = *state;
    for (size_t i = 0; i < COUNT(solver_dtypes); i++) {
        nd_array *y, *a = design(rt, solver_dtypes[i], 100000, 0, 200, 0, &y);
        require_fit(a, y, vector_of(rt, VALUES(50, 0.5)), 2, 1e-4);
        require_values(nd_matrix_rank(a), is_single(solver_dtypes[i]) ? 1 : 2); /* as NumPy's */
    }
    /* The condition is about 10^12. */
    nd_array *y, *a = design(rt, ND_F64, 100000, 1e7, 1e7 + 400, 0, &y);
    require_fit(a, y, vector_of(rt, VALUES(50, 0.5)), 2, 1e-3);
}

/* Of all x with x0 + x2 = 50 and x1 + x2 = 1/2, the shortest has x2 = x0 + x1. */
static void dependent_columns_give_the_shortest_solution(void **state) {
    static const int64_t lengths[] = {33, 200, 255, 256, 1000, 100001};
    nd_runtime *rt = *state;
    const double third = 50.5 / 3;
    for (size_t i = 0; i < COUNT(solver_dtypes); i++) {
        for (size_t k = 0; k < COUNT(lengths); k++) {
            require_ok(nd_scope_begin(rt));
            nd_array *y, *a = design(rt, solver_dtypes[i], lengths[k], 0, 2, 1, &y);
            require_fit(a, y, vector_of(rt, VALUES(50 - third, 0.5 - third, third)), 2, 1e-4);

            /* Equal rows round alike, so their errors add up. */
            a = nd_mul(nd_ones(rt, solver_dtypes[i], SHAPE(lengths[k], 5)), nd_scalar(rt, 0.1));
            require_fit(a, nd_select(a, 1, 0), nd_scalar(rt, 0.2), 1, 1e-4);
            require_ok(nd_scope_end(rt));
        }
    }
}

/* The conditions pass 10^6. */
static void the_units_of_a_column_do_not_make_it_dependent(void **state) {
    nd_runtime *rt = *state;
    nd_array *y, *a = design(rt, ND_F32, 16385, 0, 0x1p20, 0, &y);
    nd_array *line = vector_of(rt, VALUES(50, 0.5));
    require_fit(a, y, line, 2, 1e-2); /* rounding the products with y costs 1e-3 */
    nd_array *of_wide = nd_pinv(nd_astype(nd_transpose(a), ND_C64));
    assert_int_equal(nd_array_dtype(of_wide), ND_C64);
    require_near(nd_matmul(y, of_wide), line, 1e-2);

    nd_array *repeated = design(rt, ND_F32, 16385, 0, 0x1p20, 1, &y);
    require_ok(nd_assign(nd_select(repeated, 1, 2), nd_select(a, 1, 1)));
    require_fit(repeated, y, vector_of(rt, VALUES(50, 0.25, 0.25)), 2, 1e-2);
}

static void a_wide_matrix_keeps_its_rank_too(void **state) {
    nd_array *y, *a = nd_transpose(design(*state, ND_F32, 50000, 0, 200, 0, &y));
    nd_array *b = nd_astype(nd_matmul(nd_astype(a, ND_F64), nd_astype(y, ND_F64)), ND_F32);
    require_near(nd_lstsq(a, b), y, 1e-4);
}

static void a_long_matrix_that_is_not_finite_fails_alone(void **state) {
    nd_runtime *rt = *state;
    nd_array *y, *one = design(rt, ND_F64, 1000, 0, 200, 0, &y);
    nd_array *a = nd_copy(nd_broadcast_to(one, SHAPE(3, 1000, 2)));
    require_ok(
        nd_assign(nd_select(nd_select(nd_select(a, 0, 1), 0, 500), 0, 1), nd_scalar(rt, NAN)));
    nd_array *x = nd_lstsq(a, y);
    require_values(nd_batch_status(x), ND_OK, ND_ERROR_NO_CONVERGENCE, ND_OK);
    require_ok(nd_clear_failure(x));
    require_near(nd_select(x, 0, 2), vector_of(rt, VALUES(50, 0.5)), 1e-10);
}

static const struct CMUnitTest tests[] = {
    runtime_test(a_line_is_found_through_many_points),
    runtime_test(dependent_columns_give_the_shortest_solution),
    runtime_test(the_units_of_a_column_do_not_make_it_dependent),
    runtime_test(a_wide_matrix_keeps_its_rank_too),
    runtime_test(a_long_matrix_that_is_not_finite_fails_alone),
};
CONFORMANCE_GROUP(linalg_long_fits, tests)
