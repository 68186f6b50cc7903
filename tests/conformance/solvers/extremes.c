/* A result that the dtype can hold is not lost to overflow or underflow on the way. Each case is
 * tried at an order for each kind of route, as the top left corner of an identity. */
#include "near.h"

#include <math.h>

typedef struct trial {
    nd_runtime *rt;
    nd_dtype dtype;
    int64_t order;
    double huge, tiny; /* in the top binade, and subnormal */
} trial;

static void for_each_trial(nd_runtime *rt, void (*check)(const trial *)) {
    static const int64_t orders[] = {2, 40};
    for (size_t i = 0; i < COUNT(solver_dtypes); i++) {
        for (size_t k = 0; k < COUNT(orders); k++) {
            bool single = is_single(solver_dtypes[i]);
            require_ok(nd_scope_begin(rt));
            check(&(trial){rt, solver_dtypes[i], orders[k], single ? 0x1.8p127 : 0x1.8p1023,
                           single ? 0x1p-140 : 0x1p-1060});
            require_ok(nd_scope_end(rt));
        }
    }
}

static nd_array *matrix_of(const trial *self, double a, double b, double c, double d) {
    nd_array *whole = nd_copy(nd_eye_ex(self->rt, self->dtype, self->order, self->order, 0));
    require_ok(
        nd_assign(nd_slice(nd_slice(whole, 0, 0, 2, 1), 1, 0, 2, 1),
                  nd_astype(nd_from_host(self->rt, ND_F64, SHAPE(2, 2), (double[]){a, b, c, d}),
                            self->dtype)));
    return whole;
}

static nd_array *side_of(const trial *self, double first, double second) {
    return nd_select(matrix_of(self, first, 0, second, 0), 1, 0);
}

static nd_array *column_of(const trial *self, double value) {
    return nd_astype(
        nd_mul(nd_ones(self->rt, ND_F64, SHAPE(2 * self->order, 1)), nd_scalar(self->rt, value)),
        self->dtype);
}

static void check_solutions(const trial *self) {
    double huge = self->huge, tiny = self->tiny;
    nd_array *ones = side_of(self, 1, 1);
    require_near(nd_solve(matrix_of(self, tiny, 0, 0, 1), side_of(self, tiny, 1)), ones, 1e-6);
    require_near(nd_solve(matrix_of(self, 3 * tiny, tiny, tiny, 3 * tiny),
                          side_of(self, 4 * tiny, 4 * tiny)),
                 ones, 1e-6);
    require_near(nd_solve(matrix_of(self, huge, huge, -huge, huge), side_of(self, huge, 0)),
                 side_of(self, 0.5, 0.5), 1e-6);
    require_near(nd_solve(matrix_of(self, 1, 1, -1, 1), side_of(self, huge, huge)),
                 side_of(self, 0, huge), 1e-6);
    /* The multiplier between these rows underflows. */
    double large = huge / 16, small = is_single(self->dtype) ? 0x1p-40 : 0x1p-400;
    require_near(nd_solve(matrix_of(self, large, 2 * large, 3 * small, small),
                          side_of(self, 3 * large, 4 * small)),
                 ones, 1e-6);
}

static void solutions_stay_in_range(void **state) { for_each_trial(*state, check_solutions); }

static void check_overflow(const trial *self) {
    double large = is_single(self->dtype) ? 0x1p100 : 0x1p850;
    nd_array *a = matrix_of(self, 1 / large, 0, 0, 1), *b = side_of(self, -large, 3);
    nd_array *solutions[] = {
        nd_solve(a, b), nd_solve_triangular(a, b),
        nd_select(nd_solve(nd_broadcast_to(a, SHAPE(20, self->order, self->order)), b), 0, 19)};
    for (size_t i = 0; i < COUNT(solutions); i++) {
        nd_array *x = nd_slice(solutions[i], 0, 0, 2, 1);
        require_values(nd_real(x), -INFINITY, 3);
        /* On a GPU, the other part of a complex infinity may be NaN. */
        if (strcmp(backend_name(), "cpu") == 0) require_values(nd_imag(x), 0, 0);
    }
}

static void a_solution_that_overflows_is_infinite(void **state) {
    /* NVIDIA's libraries may give NaN. */
    if (strcmp(backend_name(), "cuda") == 0 && !lists_fastsolve(*state)) skip();
    for_each_trial(*state, check_overflow);
}

static void check_unequal_columns(const trial *self) {
    double large = is_single(self->dtype) ? 0x1p100 : 0x1p900, small = 1 / large;
    nd_array *a = matrix_of(self, large, small, large, 2 * small);
    nd_array *sizes = nd_diagonal(matrix_of(self, large, 0, 0, small), 0);
    require_near(nd_det(a), nd_scalar(self->rt, 1), 1e-5);
    require_near(nd_mul(nd_solve(a, side_of(self, 2, 3)), sizes), side_of(self, 1, 1), 1e-6);
    require_near(nd_mul(nd_inv(a), nd_expand_dims(sizes, -1)), matrix_of(self, 2, -1, -1, 1), 1e-6);
}

static void small_columns_survive_beside_large(void **state) {
    for_each_trial(*state, check_unequal_columns);
}

static void check_substitutions(const trial *self) {
    double huge = self->huge;
    nd_array *b = side_of(self, huge, huge), *lu, *pivots;
    require_ok(nd_lu_factor(matrix_of(self, 1, 1, -1, 1), &lu, &pivots));
    require_near(nd_lu_solve(lu, pivots, b), side_of(self, 0, huge), 1e-6);
    require_near(nd_cholesky_solve(nd_cholesky(matrix_of(self, 4, -2, -2, 4)), b),
                 side_of(self, huge / 2, huge / 2), 1e-6);
    require_near(nd_solve_triangular(matrix_of(self, 4, -1, 0, 1), b),
                 side_of(self, huge / 2, huge), 1e-6);

    nd_array *singular = matrix_of(self, 1, 0, 0, 0);
    assert_int_equal(nd_check(nd_cholesky_solve(nd_cholesky(singular), b)),
                     ND_ERROR_NOT_POSITIVE_DEFINITE);
    nd_array *solutions[] = {nd_lu_solve(singular, pivots, b), nd_cholesky_solve(singular, b)};
    for (size_t i = 0; i < COUNT(solutions); i++) {
        assert_int_equal(nd_check(solutions[i]), ND_ERROR_SINGULAR);
        require_ok(nd_clear_failure(solutions[i]));
        require_values(nd_all(nd_isnan(solutions[i])), 1);
    }
}

static void substitutions_stay_in_range_or_fail(void **state) {
    for_each_trial(*state, check_substitutions);
}

static void check_inverses(const trial *self) {
    double huge = self->huge;
    nd_array *inverse = nd_inv(matrix_of(self, huge, huge, -huge, huge));
    nd_array *corner = nd_slice(nd_slice(inverse, 0, 0, 2, 1), 1, 0, 2, 1);
    require_near(nd_mul(nd_astype(corner, ND_C128), nd_scalar(self->rt, huge)),
                 nd_from_host(self->rt, ND_F64, SHAPE(2, 2), ((double[]){0.5, -0.5, 0.5, 0.5})),
                 1e-5);
}

static void inverses_stay_in_range(void **state) { for_each_trial(*state, check_inverses); }

static void check_determinants(const trial *self) {
    double huge = self->huge, tiny = self->tiny;
    nd_array *sign, *log_abs, *one = nd_scalar(self->rt, 1);
    require_near(nd_det(matrix_of(self, tiny, 0, 0, 1)), nd_scalar(self->rt, tiny), 1e-5);
    require_ok(nd_slogdet(matrix_of(self, 2 * tiny, tiny, tiny, 3 * tiny), &sign, &log_abs));
    require_near(sign, one, 1e-6);
    require_near(log_abs, nd_scalar(self->rt, log(5) + 2 * log(tiny)), 1e-6);
    require_ok(nd_slogdet(matrix_of(self, huge, huge, -huge, huge), &sign, &log_abs));
    require_near(sign, one, 1e-6);
    require_near(log_abs, nd_scalar(self->rt, log(2) + 2 * log(huge)), 1e-6);
}

static void determinants_stay_in_range(void **state) { for_each_trial(*state, check_determinants); }

static void check_fits(const trial *self) {
    double huge = self->huge, tiny = self->tiny;
    nd_array *one = nd_scalar(self->rt, 1), *x, *residuals, *rank, *s;
    require_near(nd_lstsq(column_of(self, 1), column_of(self, huge)), nd_scalar(self->rt, huge),
                 1e-5);
    require_near(nd_lstsq(column_of(self, huge), column_of(self, huge)), one, 1e-5);
    require_near(nd_lstsq(column_of(self, tiny), column_of(self, tiny)), one, 1e-5);
    require_ok(nd_lstsq_ex(column_of(self, huge / 16), column_of(self, huge), -1, &x, &residuals,
                           &rank, &s));
    require_near(x, nd_scalar(self->rt, 16), 1e-5);
    require_near(s, nd_scalar(self->rt, huge / 16 * sqrt(2 * (double)self->order)), 1e-5);
    require_values(rank, 1);

    require_values(nd_matrix_rank(column_of(self, huge)), 1);
    require_values(nd_matrix_rank_ex(column_of(self, huge / 16), huge / 16, -1), 1);
    require_values(nd_matrix_rank_ex(column_of(self, huge / 16), huge, -1), 0);
    nd_array *inverse = nd_astype(nd_pinv(column_of(self, huge)), ND_C128);
    require_near(nd_sum(nd_mul(inverse, nd_scalar(self->rt, huge))), one, 1e-4);
}

static void fits_stay_in_range(void **state) { for_each_trial(*state, check_fits); }

static void check_unequal_sides(const trial *self) {
    /* Past order 32, fastsolve has the narrower range that docs/fastsolve.md gives. */
    bool is_limited = self->order > 32 && lists_fastsolve(self->rt);
    double large = is_single(self->dtype) ? (is_limited ? 1e18 : 1e30) : is_limited ? 1e150 : 1e300;
    double small = 1 / large;
    nd_array *a = matrix_of(self, 1, 0, 0, 1), *b = side_of(self, large, small), *fits[2];
    nd_array *residuals, *rank, *s;
    fits[0] = nd_lstsq(a, b);
    require_ok(nd_lstsq_ex(a, b, -1, &fits[1], &residuals, &rank, &s));
    for (size_t i = 0; i < COUNT(fits); i++)
        for (int64_t k = 0; k < 2; k++)
            require_near(nd_select(fits[i], 0, k), nd_select(b, 0, k), 1e-6);

    require_ok(nd_lstsq_ex(nd_slice(a, 1, 0, 1, 1), side_of(self, self->huge, 3), -1, &fits[1],
                           &residuals, &rank, &s));
    require_near(residuals, nd_scalar(self->rt, 9), 1e-6);
}

static void fits_keep_small_elements_beside_large(void **state) {
    for_each_trial(*state, check_unequal_sides);
}

static void check_unequal_rows(const trial *self) {
    double large = is_single(self->dtype) ? 0x1p100 : 0x1p950;
    nd_array *a = nd_from_host(self->rt, ND_F64, SHAPE(3, 2), ((double[]){1, large, 0, 3, 0, 4}));
    nd_array *r = nd_qr_r(nd_astype(a, self->dtype));
    require_near(nd_select(nd_diagonal(r, 0), 0, 1), nd_scalar(self->rt, 5), 1e-6);
}

static void qr_keeps_small_rows_beside_large(void **state) {
    if (strcmp(backend_name(), "cpu") != 0)
        skip(); /* a GPU's errors are beside each column's norm */
    for_each_trial(*state, check_unequal_rows);
}

static void check_conditions(const trial *self) {
    if (self->order > 2) return;
    double huge = self->huge, tiny = self->tiny;
    require_near(nd_cond(matrix_of(self, huge, huge, -huge, huge)), nd_scalar(self->rt, 1), 1e-5);
    require_near(nd_cond_ex(matrix_of(self, 4 * tiny, 0, 0, tiny), ND_NORM_ONE),
                 nd_scalar(self->rt, 4), 1e-6);
}

static void conditions_stay_in_range(void **state) { for_each_trial(*state, check_conditions); }

static const struct CMUnitTest tests[] = {
    runtime_test(solutions_stay_in_range),
    runtime_test(a_solution_that_overflows_is_infinite),
    runtime_test(inverses_stay_in_range),
    runtime_test(small_columns_survive_beside_large),
    runtime_test(substitutions_stay_in_range_or_fail),
    runtime_test(determinants_stay_in_range),
    runtime_test(fits_stay_in_range),
    runtime_test(fits_keep_small_elements_beside_large),
    runtime_test(qr_keeps_small_rows_beside_large),
    runtime_test(conditions_stay_in_range),
};
CONFORMANCE_GROUP(solve_extremes, tests)
