/* The Fourier transforms, against their definition as a product with a matrix of roots. */
#include "../solvers/near.h"

#include <math.h>
#include <stdlib.h>

static nd_array *roots(nd_runtime *rt, int64_t n, double sign) {
    double *parts = malloc((size_t)(2 * n * n) * sizeof *parts);
    require(parts);
    for (int64_t i = 0; i < n * n; i++) {
        double angle = sign * 2 * M_PI * (double)(i / n * (i % n) % n) / (double)n;
        parts[2 * i] = cos(angle);
        parts[2 * i + 1] = sin(angle);
    }
    nd_array *made = nd_from_host(rt, ND_C128, SHAPE(n, n), parts);
    free(parts);
    return made;
}

static nd_array *noise(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape) {
    nd_array *places = counting(rt, rank, shape), *squares = nd_mul(places, places);
    nd_array *x = nd_sin(squares);
    if (dtype == ND_C64 || dtype == ND_C128)
        x = nd_add(x, nd_mul(nd_cos(nd_add(squares, places)), nd_scalar_complex(rt, 0, 1)));
    return nd_astype(x, dtype);
}

/* Along one of three axes, with no scale. */
static nd_array *by_definition(nd_runtime *rt, const nd_array *x, int axis, double sign) {
    int order[] = {0, 1, 2};
    order[axis] = 2;
    order[2] = axis;
    nd_array *lines = nd_permute(nd_astype(x, ND_C128), 3, order);
    return nd_permute(nd_matmul(lines, roots(rt, nd_array_extent(x, axis), sign)), 3, order);
}

static double tolerance_of(nd_dtype dtype) { return is_single(dtype) ? 3e-6 : 2e-14; }

/* Each radix, primes on both sides of the largest, and enough lines for several threads. */
static void every_kind_of_length_is_transformed(void **state) {
    static const int64_t lengths[] = {1, 2, 3, 16, 30, 61, 67, 154, 256, 262};
    nd_runtime *rt = *state;
    for (size_t i = 0; i < COUNT(lengths) * COUNT(solver_dtypes); i++) {
        nd_dtype dtype = solver_dtypes[i % COUNT(solver_dtypes)];
        int64_t n = lengths[i / COUNT(solver_dtypes)];
        require_ok(nd_scope_begin(rt));
        nd_array *x = noise(rt, dtype, SHAPE(2, n == 256 ? 40 : 3, n));
        nd_array *wanted = by_definition(rt, x, 2, -1);
        require_near(nd_fft(x), wanted, tolerance_of(dtype));
        require_near(nd_ifft(nd_fft(x)), x, tolerance_of(dtype));
        if (dtype == ND_F32 || dtype == ND_F64) {
            require_near(nd_rfft(x), nd_slice(wanted, 2, 0, n / 2 + 1, 1), tolerance_of(dtype));
            require_near(nd_irfft_ex(nd_rfft(x), n, -1, ND_FFT_BACKWARD), x, tolerance_of(dtype));
        }
        require_ok(nd_scope_end(rt));
    }
}

static void any_axes_are_transformed(void **state) {
    nd_runtime *rt = *state;
    for (int mask = 1; mask < 16; mask++) {
        nd_dtype dtype = mask < 8 ? ND_C64 : ND_C128;
        nd_array *x = noise(rt, dtype, SHAPE(mask == 15 ? 1 : 4, 5, 6)), *wanted = x;
        int axes[3], count = 0;
        for (int axis = 2; axis >= 0; axis--) {
            if (!(mask >> axis & 1)) continue;
            axes[count++] = axis;
            wanted = by_definition(rt, wanted, axis, 1);
        }
        require_near(nd_ifftn_ex(x, count, axes, NULL, ND_FFT_FORWARD), wanted,
                     tolerance_of(dtype));
    }
}

/* The terms are not those of any real array, and must come through the call unchanged. */
static void the_way_back_to_reals_ignores_what_is_not_hermitian(void **state) {
    nd_runtime *rt = *state;
    for (int i = 0; i < 12; i++) {
        nd_dtype dtype = i % 2 ? ND_C64 : ND_C128;
        int count = i / 4 + 1;
        int64_t n = i & 2 ? 32 : 33;
        nd_array *x = noise(rt, dtype, SHAPE(3, 4, 17)), *mixed = x;
        for (int axis = 3 - count; axis < 2; axis++) mixed = by_definition(rt, mixed, axis, 1);
        nd_array *whole = nd_zeros(rt, ND_C128, SHAPE(3, 4, n));
        require_ok(nd_assign(nd_slice(whole, 2, 0, 17, 1), mixed));
        require_ok(
            nd_assign(nd_slice(whole, 2, 17, n, 1), nd_conj(nd_slice(mixed, 2, n - 17, 0, -1))));
        nd_array *got = nd_irfftn_ex(x, count, (int[]){0, 1, 2} + 3 - count,
                                     (int64_t[]){3, 4, n} + 3 - count, ND_FFT_FORWARD);
        require_near(got, nd_real(by_definition(rt, whole, 2, 1)), tolerance_of(dtype));
        require_near(x, noise(rt, dtype, SHAPE(3, 4, 17)), 0);
    }
}

static void a_real_view_may_start_anywhere(void **state) {
    nd_array *x = noise(*state, ND_F32, SHAPE(1, 1, 65)), *view = nd_slice(x, 2, 1, 65, 1);
    require_near(nd_rfftn(view), nd_slice(by_definition(*state, view, 2, -1), 2, 0, 33, 1), 3e-6);
    require_near(x, noise(*state, ND_F32, SHAPE(1, 1, 65)), 0);
}

/* The first plans have been dropped by the time that their results are read. */
static void many_shapes_follow_each_other(void **state) {
    enum { SHAPES = 40 };
    nd_array *x = noise(*state, ND_C64, SHAPE(1, SHAPES, 8)), *results[SHAPES];
    for (int i = 0; i < SHAPES; i++) results[i] = nd_fft(nd_slice(x, 1, 0, i + 1, 1));
    nd_array *wanted = by_definition(*state, x, 2, -1);
    for (int i = 0; i < SHAPES; i++)
        require_near(results[i], nd_slice(wanted, 1, 0, i + 1, 1), 3e-6);
}

static const struct CMUnitTest tests[] = {
    runtime_test(every_kind_of_length_is_transformed),
    runtime_test(any_axes_are_transformed),
    runtime_test(the_way_back_to_reals_ignores_what_is_not_hermitian),
    runtime_test(a_real_view_may_start_anywhere),
    runtime_test(many_shapes_follow_each_other),
};
CONFORMANCE_GROUP(fft, tests)
