/* What the CPU's SIMD kernels owe to a program that was written for LAPACK. */
#include "../lapack/trial.h"

#include <fenv.h>
#include <math.h>

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

static void require_each(const nd_array *x, double wanted) {
    double least, most;
    require_ok(nd_item(nd_min(x), &least));
    require_ok(nd_item(nd_max(x), &most));
    require_that(least == wanted && most == wanted, "%g to %g, not %g", least, most, wanted);
}

/* A is the identity but for its first element, and b is all ones but for that row. */
static void check_first_quotient(nd_runtime *rt, nd_dtype dtype, int64_t n, double pivot,
                                 double side, double wanted) {
    require_ok(nd_scope_begin(rt));
    nd_array *a = nd_copy(nd_broadcast_to(nd_eye(rt, dtype, n), SHAPE(9, n, n)));
    nd_array *b = nd_ones(rt, dtype, SHAPE(9, n, 1));
    require_ok(nd_assign(nd_select(nd_select(a, -1, 0), -1, 0), nd_scalar(rt, pivot)));
    require_ok(nd_assign(nd_select(b, -2, 0), nd_scalar(rt, side)));
    nd_array *solutions[] = {nd_solve(a, b), nd_solve_triangular(a, b)};
    for (size_t i = 0; i < COUNT(solutions); i++) {
        require_each(nd_real(nd_select(solutions[i], -2, 0)), wanted);
        require_each(nd_real(nd_slice(solutions[i], -2, 1, n, 1)), 1);
    }
    if (dtype < ND_C64) require_each(nd_det(a), pivot);
    require_ok(nd_scope_end(rt));
}

static void infinite_pivots_give_zero_and_overflows_infinity(void **state) {
    static const int64_t orders[] = {2, 14, 70};
    for (size_t i = 0; i < COUNT(orders) * COUNT(dtypes); i++) {
        nd_dtype dtype = dtypes[i % COUNT(dtypes)];
        double large = dtype == ND_F32 || dtype == ND_C64 ? 0x1p33 : 0x1p300;
        int64_t n = orders[i / COUNT(dtypes)];
        check_first_quotient(*state, dtype, n, INFINITY, 1, 0);
        check_first_quotient(*state, dtype, n, -1 / large, large * large * large, -INFINITY);
    }
}

/* Column j of the inverse is that of an ordinary matrix, over the scale of row j. */
static void inverses_of_extreme_rows_do_not_overflow(void **state) {
    static const int64_t orders[] = {3, 14, 70};
    nd_runtime *rt = *state;
    for (size_t i = 0; i < COUNT(orders) * COUNT(dtypes); i++) {
        nd_dtype dtype = dtypes[i % COUNT(dtypes)];
        int64_t n = orders[i / COUNT(dtypes)];
        int reach = dtype == ND_F32 || dtype == ND_C64 ? 110 : 900;
        double factors[70], error;
        for (int j = 0; j < n; j++) factors[j] = ldexp(1, (j % 3 - 1) * reach);
        nd_array *scales = nd_astype(nd_from_host(rt, ND_F64, SHAPE(n), factors), dtype);
        nd_array *a = nd_astype(nd_add(nd_normal(rt, ND_F64, SHAPE(9, n, n), 1),
                                       nd_mul(nd_eye(rt, ND_F64, n), nd_scalar(rt, 30))),
                                dtype);
        nd_array *x = nd_mul(nd_inv(nd_mul(a, nd_expand_dims(scales, -1))), scales);
        require_ok(nd_item(nd_norm(nd_sub(x, nd_inv(a))), &error));
        require_that(error < 1e-4, "%s, order %d: %g", nd_dtype_name(dtype), (int)n, error);
    }
}

typedef struct recorded_fit {
    nd_array *a, *b, *x;
} recorded_fit;

static nd_status fit_into(void *argument) {
    const recorded_fit *fit = argument;
    return nd_assign(fit->x, nd_lstsq(fit->a, fit->b));
}

/* The kernel hands such a fit back to the core, which a replay could not do. */
static void a_recorded_long_fit_may_lose_rank(void **state) {
    nd_runtime *rt = *state;
    recorded_fit fit = {nd_normal(rt, ND_F32, SHAPE(300, 2), 1), nd_ones(rt, ND_F32, SHAPE(300)),
                        nd_zeros(rt, ND_F32, SHAPE(2))};
    nd_recording *recording = nd_record(rt, fit_into, &fit);
    require(recording);
    require_ok(nd_assign(fit.a, nd_scalar(rt, 1)));
    require_ok(nd_replay(recording));
    nd_recording_release(recording);
    double error;
    require_ok(nd_item(nd_norm(nd_sub(fit.x, nd_scalar(rt, 0.5))), &error));
    require(error < 1e-6);
}

static void ordinary_matrices_spring_no_trap(void **state) {
#ifdef __GLIBC__
    enum { TRAPS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW };
    nd_array *a = nd_normal(*state, ND_F64, SHAPE(600, 9, 9), 1);
    require_ok(nd_eval(a));
    feclearexcept(FE_ALL_EXCEPT);
    if (feenableexcept(TRAPS) < 0) skip();
    nd_status of_eigh = nd_check(nd_eigvalsh(a)), of_svd = nd_check(nd_svdvals(a));
    assert_int_equal(fedisableexcept(TRAPS), TRAPS);
    require_ok(of_eigh);
    require_ok(of_svd);
#else
    (void)state;
    skip();
#endif
}

static const struct CMUnitTest tests[] = {
    runtime_test(infinite_pivots_give_zero_and_overflows_infinity),
    runtime_test(inverses_of_extreme_rows_do_not_overflow),
    runtime_test(a_recorded_long_fit_may_lose_rank),
    runtime_test(ordinary_matrices_spring_no_trap),
};
CONFORMANCE_GROUP(simd_edges, tests)
