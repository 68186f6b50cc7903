/* Every result of a failed matrix is NaN, its neighbours' are right, and nd_batch_status tells
 * which is which. */
#include "near.h"

#include <math.h>

/* Five identities, of which the second and the last have `bad` on their diagonal. */
static nd_array *batch_of(nd_runtime *rt, nd_dtype dtype, int64_t order, double bad) {
    nd_array *a =
        nd_copy(nd_broadcast_to(nd_eye_ex(rt, dtype, order, order, 0), SHAPE(5, order, order)));
    nd_array *spoiled = nd_select(nd_select(nd_slice(a, 0, 1, 5, 3), 1, 1), 1, 1);
    require_ok(nd_assign(spoiled, nd_scalar(rt, bad)));
    return a;
}

static void require_two_failed(nd_array *result, nd_status failure) {
    require_values(nd_batch_status(result), ND_OK, failure, ND_OK, ND_OK, failure);
    assert_int_equal(nd_check(result), failure);
    assert_int_equal(nd_error_index(), 1);
    require_ok(nd_clear_failure(result));
    require_values(nd_batch_status(result), ND_OK, failure, ND_OK, ND_OK, failure);
    nd_array *nans = nd_reshape(nd_astype(nd_isnan(result), ND_F64), SHAPE(5, -1));
    require_values(nd_mean_ex(nans, 1, (int[]){1}, false), 0, 1, 0, 0, 1);
}

static void check_order(nd_runtime *rt, nd_dtype dtype, int64_t order) {
    nd_array *singular = batch_of(rt, dtype, order, 0), *b = nd_ones(rt, dtype, SHAPE(order));
    nd_array *out[4];
    require_two_failed(nd_solve(singular, b), ND_ERROR_SINGULAR);
    require_two_failed(nd_inv(singular), ND_ERROR_SINGULAR);
    require_two_failed(nd_solve_triangular(singular, b), ND_ERROR_SINGULAR);
    require_ok(nd_lu_factor(singular, &out[0], &out[1]));
    require_two_failed(out[0], ND_ERROR_SINGULAR);

    nd_array *indefinite = batch_of(rt, dtype, order, -1);
    require_two_failed(nd_cholesky(indefinite), ND_ERROR_NOT_POSITIVE_DEFINITE);
    require_two_failed(nd_cholesky_ex(indefinite, true), ND_ERROR_NOT_POSITIVE_DEFINITE);

    nd_array *infinite = batch_of(rt, dtype, order, INFINITY);
    require_ok(nd_eigh(infinite, &out[0], &out[1]));
    for (int i = 0; i < 2; i++) require_two_failed(out[i], ND_ERROR_NO_CONVERGENCE);
    require_ok(nd_svd(infinite, &out[0], &out[1], &out[2]));
    for (int i = 0; i < 3; i++) require_two_failed(out[i], ND_ERROR_NO_CONVERGENCE);
    require_ok(nd_lstsq_ex(infinite, b, -1, &out[0], &out[1], &out[3], &out[2]));
    for (int i = 0; i < 3; i++) require_two_failed(out[i], ND_ERROR_NO_CONVERGENCE);
    require_ok(nd_clear_failure(out[3]));
    require_values(out[3], (double)order, 0, (double)order, (double)order, 0);
    require_two_failed(nd_pinv(infinite), ND_ERROR_NO_CONVERGENCE);
    require_two_failed(nd_cond(infinite), ND_ERROR_NO_CONVERGENCE);
}

static void failed_matrices_are_nan_and_have_a_status(void **state) {
    for (size_t i = 0; i < COUNT(solver_dtypes); i++) {
        check_order(*state, solver_dtypes[i], 2);
        check_order(*state, solver_dtypes[i], 35);
    }
}

static void a_shared_matrix_fails_for_all_its_sides(void **state) {
    nd_array *x =
        nd_solve(nd_zeros(*state, ND_F32, SHAPE(2, 2)), nd_ones(*state, ND_F32, SHAPE(2, 2, 1)));
    require_values(nd_batch_status(x), ND_ERROR_SINGULAR);
    require_ok(nd_clear_failure(x));
    require_values(x, NAN, NAN, NAN, NAN);
}

static void the_status_masks_without_a_wait(void **state) {
    nd_runtime *rt = *state;
    nd_array *x = nd_solve(batch_of(rt, ND_F64, 2, 0), nd_ones(rt, ND_F64, SHAPE(2)));
    int64_t downloaded = counter(rt, "flow.bytes_to_host");
    nd_array *good = nd_equal(nd_batch_status(nd_select(x, 1, 0)), nd_scalar_int(rt, ND_OK));
    require_ok(nd_clear_failure(x));
    nd_array *total = nd_sum(nd_where(nd_expand_dims(good, -1), x, nd_scalar(rt, 0)));
    assert_int_equal(counter(rt, "flow.bytes_to_host"), downloaded);
    require_values(total, 6);

    assert_null(nd_batch_status(total));
    require_error(ND_ERROR_ARGUMENT, "batch_status: the array is not the result of a solver");
    require_shape(nd_batch_status(nd_inv(nd_zeros(rt, ND_F64, SHAPE(0, 3, 2, 2)))), 0, 3);
}

typedef struct inversion {
    nd_array *a, *inverse;
} inversion;

static nd_status invert(void *user) {
    inversion *self = user;
    return (self->inverse = nd_inv(self->a)) ? ND_OK : nd_error_code();
}

static void the_status_follows_a_replay(void **state) {
    inversion work = {batch_of(*state, ND_F64, 2, 1), NULL};
    nd_recording *recording = nd_record(*state, invert, &work);
    require_made(recording);
    nd_array *before = nd_batch_status(work.inverse);
    require_ok(nd_assign(work.a, batch_of(*state, ND_F64, 2, 0)));
    require_ok(nd_replay(recording));
    require_two_failed(work.inverse, ND_ERROR_SINGULAR);
    require_values(before, 0, 0, 0, 0, 0);
    nd_recording_release(recording);
}

static void a_failure_can_be_given_to_a_copy(void **state) {
    char message[] = "inv: 100%s singular";
    nd_array *copy = nd_ones(*state, ND_F64, SHAPE(2)), *earlier = nd_add(copy, copy);
    assert_int_equal(nd_set_failure(copy, ND_OK, 3, message), ND_ERROR_ARGUMENT);
    assert_int_equal(nd_set_failure(copy, ND_ERROR_SINGULAR, 3, NULL), ND_ERROR_ARGUMENT);
    assert_int_equal(nd_set_failure(nd_broadcast_to(copy, SHAPE(2, 2)), ND_ERROR_INDEX, 3, message),
                     ND_ERROR_ARGUMENT);
    require_ok(nd_check(copy));

    require_ok(nd_set_failure(copy, ND_ERROR_SINGULAR, 3, message));
    message[0] = '\0';
    nd_array *later = nd_add(copy, copy);
    require_ok(nd_clear_failure(copy));
    require_values(copy, 1, 1);
    require_values(earlier, 2, 2);
    assert_int_equal(nd_check(later), ND_ERROR_SINGULAR);
    assert_int_equal(nd_error_index(), 3);
    assert_string_equal(nd_error_message(), "inv: 100%s singular");

    require_ok(nd_set_failure(later, ND_ERROR_INDEX, -1, "take"));
    assert_int_equal(nd_check(later), ND_ERROR_INDEX);
    assert_int_equal(nd_error_index(), -1);
}

static const struct CMUnitTest tests[] = {
    runtime_test(failed_matrices_are_nan_and_have_a_status),
    runtime_test(a_shared_matrix_fails_for_all_its_sides),
    runtime_test(the_status_masks_without_a_wait),
    runtime_test(the_status_follows_a_replay),
    runtime_test(a_failure_can_be_given_to_a_copy),
};
CONFORMANCE_GROUP(linalg_failures, tests)
