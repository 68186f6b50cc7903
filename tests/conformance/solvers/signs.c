/* Factors have the same signs and phases on every route, whatever the length of the batch. */
#include "near.h"

#include <math.h>
#include <stdlib.h>

static nd_array *random_matrices(nd_runtime *rt, nd_dtype dtype, int64_t count, int64_t m,
                                 int64_t n) {
    double *parts = malloc((size_t)(2 * count * m * n) * sizeof *parts);
    require(parts);
    uint64_t seed = 7;
    for (int64_t i = 0; i < 2 * count * m * n; i++) parts[i] = random_signed_unit(&seed);
    nd_array *a = nd_from_host(rt, dtype >= ND_C64 ? ND_C128 : ND_F64, SHAPE(count, m, n), parts);
    free(parts);
    return nd_astype(a, dtype);
}

static void require_positive(const nd_array *numbers) {
    require(item_of(nd_min(nd_real(numbers))) > -1e-6);
    require(item_of(nd_max(nd_abs(nd_imag(numbers)))) < 1e-5);
}

static void require_rows_turned(nd_runtime *rt, const nd_array *rows) {
    nd_array *places = nd_add(counting(rt, SHAPE(nd_array_extent(rows, -1))), nd_scalar(rt, M_PI));
    require_positive(nd_sum_ex(nd_div(rows, places), 1, (int[]){-1}, false));
}

static nd_array *adjoint(const nd_array *a) { return nd_conj(nd_matrix_transpose(a)); }

static void check_shape(nd_runtime *rt, nd_dtype dtype, int64_t count, int64_t m, int64_t n) {
    nd_array *a = random_matrices(rt, dtype, count, m, n), *q, *r, *u, *s, *vh, *w, *v;
    require_ok(nd_qr(a, &q, &r));
    require_positive(nd_diagonal(r, 0));
    require_near(nd_matmul(q, r), a, 1e-4);
    require_near(nd_qr_r(a), r, 1e-4);

    require_ok(nd_svd_ex(a, false, &u, &s, &vh));
    require_rows_turned(rt, m < n ? nd_matrix_transpose(u) : vh);
    require_near(nd_matmul(nd_mul(u, nd_expand_dims(s, -2)), vh), a, 1e-4);
    if (m != n) return;

    nd_array *hermitian = nd_add(a, adjoint(a));
    require_ok(nd_eigh_ex(hermitian, true, &w, &v));
    require_rows_turned(rt, nd_matrix_transpose(v));
    require_near(nd_matmul(nd_mul(v, nd_expand_dims(w, -2)), adjoint(v)), hermitian, 1e-4);
}

static void every_route_keeps_the_convention(void **state) {
    static const int64_t shapes[][3] = {{5, 3, 3},   {2, 4, 9},   {3, 20, 7},
                                        {2, 36, 36}, {1, 34, 34}, {1, 4100, 4}};
    for (size_t i = 0; i < COUNT(solver_dtypes); i++)
        for (size_t k = 0; k < COUNT(shapes); k++)
            check_shape(*state, solver_dtypes[i], shapes[k][0], shapes[k][1], shapes[k][2]);
}

/* The elements of each vector tie in size, which leaves a rule about the largest to rounding. */
static void known_factors_have_known_signs(void **state) {
    const double h = M_SQRT1_2;
    nd_array *a = nd_from_host(*state, ND_F64, SHAPE(2, 2), (double[]){2, 1, 1, 2});
    nd_array *w, *v, *u, *s, *vh, *q, *r;
    require_ok(nd_eigh(a, &w, &v));
    require_near(nd_reshape(v, SHAPE(4)), vector_of(*state, VALUES(h, h, -h, h)), 1e-14);
    require_ok(nd_svd(nd_negative(a), &u, &s, &vh));
    require_near(nd_reshape(vh, SHAPE(4)), vector_of(*state, VALUES(h, h, h, -h)), 1e-14);
    require_near(nd_reshape(u, SHAPE(4)), vector_of(*state, VALUES(-h, -h, -h, h)), 1e-14);
    require_ok(nd_qr(nd_from_host(*state, ND_F64, SHAPE(2, 1), (double[]){3, 4}), &q, &r));
    require_near(nd_reshape(q, SHAPE(2)), vector_of(*state, VALUES(0.6, 0.8)), 1e-15);
}

static const struct CMUnitTest tests[] = {
    runtime_test(every_route_keeps_the_convention),
    runtime_test(known_factors_have_known_signs),
};
CONFORMANCE_GROUP(linalg_signs, tests)
