/* Exponentials and powers, against what is known in closed form. */
#include "../engine/measures.h"
#include "near.h"

#include <math.h>

/* On either side of the largest order that fastsolve takes. */
static const int64_t orders[] = {2, 7, 32, 33};

typedef struct trial {
    nd_runtime *rt;
    nd_dtype dtype;
    int64_t order;
    double tolerance;
} trial;

static void for_each_trial(nd_runtime *rt, void (*check)(const trial *)) {
    for (size_t i = 0; i < COUNT(solver_dtypes); i++)
        for (size_t k = 0; k < COUNT(orders); k++) {
            require_ok(nd_scope_begin(rt));
            nd_dtype dtype = solver_dtypes[i];
            check(&(trial){rt, dtype, orders[k], is_single(dtype) ? 2e-5 : 4e-14});
            require_ok(nd_scope_end(rt));
        }
}

static nd_array *times(const trial *self, const nd_array *array, double factor) {
    return nd_mul(array, nd_scalar(self->rt, factor));
}

static nd_array *identity_of(const trial *self) {
    return nd_eye(self->rt, self->dtype, self->order);
}

/* `fill` on the diagonal, but for these four in the corners. */
static nd_array *cornered(const trial *self, double fill, double a, double b, double c, double d) {
    nd_array *whole = nd_copy(times(self, identity_of(self), fill));
    int64_t n = self->order;
    nd_array *corners = nd_from_host(self->rt, ND_F64, SHAPE(2, 2), (double[]){a, b, c, d});
    require_ok(nd_assign(nd_slice(nd_slice(whole, 0, 0, n, n - 1), 1, 0, n, n - 1),
                         nd_astype(corners, self->dtype)));
    return whole;
}

/* v v^H for a unit vector, which is complex if the dtype is. */
static nd_array *projection_of(const trial *self) {
    nd_array *v = nd_add(counting(self->rt, SHAPE(self->order, 1)), nd_scalar(self->rt, -2.5));
    v = self->dtype >= ND_C64 ? nd_sqrt(nd_astype(v, ND_C128)) : v;
    v = nd_div(v, nd_norm(v));
    return nd_astype(nd_matmul(v, nd_conj(nd_matrix_transpose(v))), self->dtype);
}

/* The matrix with the eigenvalue `along` for that vector, and `across` for all others. */
static nd_array *with_spectrum(const trial *self, double along, double across) {
    return nd_add(times(self, identity_of(self), across),
                  times(self, projection_of(self), along - across));
}

static void check_exponentials(const trial *self) {
    double tolerance = self->tolerance, e = exp(1);
    require_near(nd_expm(with_spectrum(self, 0, 0)), identity_of(self), 0);
    require_near(nd_expm(with_spectrum(self, 9, -2)), with_spectrum(self, exp(9), exp(-2)),
                 tolerance);
    /* The condition number is the norm, of which this is about 20 epsilons. */
    require_near(nd_expm(with_spectrum(self, -30, -31)), with_spectrum(self, exp(-30), exp(-31)),
                 4 * tolerance);
    require_near(nd_expm(cornered(self, 0, 0, -20, 20, 0)),
                 cornered(self, 1, cos(20), -sin(20), sin(20), cos(20)), tolerance);
    /* A large norm with small powers, a stiff system, and one whose powers overflow. */
    require_near(nd_diagonal(nd_expm(cornered(self, 0, 1, 1e20, 0, -1)), 0),
                 nd_diagonal(cornered(self, 1, e, 0, 0, 1 / e), 0), tolerance);
    require_near(nd_expm(cornered(self, -1, -1e7, 0, 1e7, -1)),
                 cornered(self, 1 / e, 0, 0, 1 / e / (1 - 1e-7), 1 / e), tolerance);
    double huge = is_single(self->dtype) ? 1e20 : 1e80;
    require_near(nd_expm(cornered(self, 0, -huge, 0, 0, 1)), cornered(self, 1, 0, 0, 0, e),
                 tolerance);
}

static void exponentials_are_right(void **state) { for_each_trial(*state, check_exponentials); }

static void check_batch(const trial *self) {
    nd_array *unit = with_spectrum(self, 1, -0.5);
    nd_array *scales = vector_of(self->rt, VALUES(0.01, NAN, 40, 3, INFINITY));
    nd_array *batch = nd_mul(unit, nd_astype(nd_reshape(scales, SHAPE(5, 1, 1)), self->dtype));
    nd_array *results = nd_expm(batch);
    nd_array *nans = nd_reshape(nd_astype(nd_isnan(results), ND_F64), SHAPE(5, -1));
    require_values(nd_mean_ex(nans, 1, (int[]){1}, false), 0, 1, 0, 0, 1);
    require_near(nd_select(results, 0, 0), with_spectrum(self, exp(0.01), exp(-0.005)),
                 self->tolerance);
    require_near(nd_select(results, 0, 3), with_spectrum(self, exp(3), exp(-1.5)), self->tolerance);
}

static void each_matrix_has_its_own_scale(void **state) { for_each_trial(*state, check_batch); }

/* The order is past that of fastsolve's kernel, and a factor of 2 adds one squaring. */
static int64_t launches_for_exponential(nd_runtime *rt, double factor) {
    nd_array *a = stored(nd_mul(nd_normal(rt, ND_F64, SHAPE(2, 40, 40), 1), nd_scalar(rt, factor)));
    int64_t before = launches(rt);
    stored(nd_expm(a));
    return launches(rt) - before;
}

static void the_steps_between_products_are_fused(void **state) {
    int64_t unsquared = launches_for_exponential(*state, 1e-3);
    assert_in_range(unsquared, 1, 17);
    int64_t squared = launches_for_exponential(*state, 1);
    assert_in_range(launches_for_exponential(*state, 2) - squared, 1, 6);
}

static uint64_t peak_beside(double corner) {
    nd_runtime *rt = open_runtime("");
    nd_array *a = nd_normal(rt, ND_F64, SHAPE(8, 40, 40), 1);
    require_ok(nd_assign(nd_select(nd_reshape(a, SHAPE(-1)), 0, 0), nd_scalar(rt, corner)));
    stored(nd_expm(stored(a)));
    uint64_t peak = peak_bytes(rt);
    close_runtime(rt);
    return peak;
}

static void one_wild_matrix_takes_little_more_memory(void **state) {
    (void)state;
    if (strcmp(backend_name(), "cpu") != 0) skip(); /* a device's peak depends on its pace */
    uint64_t most = peak_beside(1) * 5 / 4;
    assert_in_range(peak_beside(NAN), 1, most);
    assert_in_range(peak_beside(-1e300), 1, most);
}

static void check_powers(const trial *self) {
    nd_array *a = with_spectrum(self, 2, 0.5);
    for (int64_t k = -5; k <= 7; k += k == 0 ? 1 : k < 0 ? 5 : 6)
        require_near(nd_matrix_power(a, k),
                     with_spectrum(self, pow(2, (double)k), pow(2, (double)-k)), self->tolerance);
    require_near(nd_hermitian_power(a, -0.25), with_spectrum(self, pow(2, -0.25), pow(2, 0.25)),
                 self->tolerance);
    require_near(nd_hermitian_power(with_spectrum(self, 4, 0), 1.5), with_spectrum(self, 8, 0),
                 self->tolerance);
}

static void powers_are_right(void **state) { for_each_trial(*state, check_powers); }

static void bad_matrices_fail_late(void **state) {
    nd_array *a = nd_from_host(*state, ND_F64, SHAPE(3, 2, 2),
                               (double[]){4, 0, 0, 1, 1, 0, 0, 0, 1, 2, 2, 1});
    nd_array *inverse_roots = nd_hermitian_power(a, -0.5);
    require_values(nd_batch_status(inverse_roots), ND_OK, ND_ERROR_NOT_POSITIVE_DEFINITE,
                   ND_ERROR_NOT_POSITIVE_DEFINITE);
    require_values(nd_batch_status(nd_hermitian_power(a, 0.5)), ND_OK, ND_OK,
                   ND_ERROR_NOT_POSITIVE_DEFINITE);
    require_values(nd_batch_status(nd_matrix_power(a, -3)), ND_OK, ND_ERROR_SINGULAR, ND_OK);

    nd_array *passed_on = nd_expm(inverse_roots);
    require_made(passed_on);
    assert_int_equal(nd_check(passed_on), ND_ERROR_NOT_POSITIVE_DEFINITE);
    require_ok(nd_clear_failure(passed_on));
    require_values(nd_isnan(passed_on), 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1);

    assert_null(nd_hermitian_power(a, NAN));
    require_error(ND_ERROR_ARGUMENT, "exponent");
}

static const struct CMUnitTest tests[] = {
    runtime_test(exponentials_are_right),
    runtime_test(each_matrix_has_its_own_scale),
    runtime_test(the_steps_between_products_are_fused),
    cmocka_unit_test(one_wild_matrix_takes_little_more_memory),
    runtime_test(powers_are_right),
    runtime_test(bad_matrices_fail_late),
};
CONFORMANCE_GROUP(linalg_matrix_functions, tests)
