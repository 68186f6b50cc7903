/* QR, its steps and least squares on hard matrices that are too large for a lane group. */
#include "../batched/medley.h"

#include <math.h>

typedef struct size {
    nd_dtype dtype;
    int64_t m, n;
} size;

static void try_sizes(nd_runtime *rt, void (*check)(medley *), const size *sizes, size_t count) {
    for (const size *s = sizes; s < sizes + count; s++)
        try_medley(rt, &(medley_test){check, GENERAL}, s->dtype, DIMS(HARDSHIP_COUNT, s->m, s->n));
}

static void judge_qr(const medley *batch, int64_t index, sample q, sample r) {
    sample a = dense_matrix(batch->values, index);
    medley_judge(batch, "q r", index,
                 residual_ratio(dense_product(q, dense_triangle(r, true)), a, dense_norm(a),
                                batch->m + batch->n - batch->k));
    medley_judge(batch, "q", index, orthogonality_ratio(q));
}

static void check_qr(medley *batch) {
    nd_array *results[2];
    require_ok(nd_qr_ex(batch->a, batch->m < 100 && batch->m % 2, &results[0], &results[1]));
    sample qs = medley_read(batch, results[0]), rs = medley_read(batch, results[1]);
    require(!dense_is_finite(dense_matrix(rs, HARDSHIP_NAN)));
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        sample r = dense_matrix(rs, i);
        judge_qr(batch, i, dense_matrix(qs, i), r);
        medley_judge(batch, "the triangle", i, residual_ratio(r, dense_triangle(r, true), 0, 1));
        for (int64_t j = 0; lists_own_kernels(batch->rt) && j < batch->k; j++)
            require(creall(*dense_at(r, j, j)) >= 0 && cimagl(*dense_at(r, j, j)) == 0);
    }
}

/* One panel and several, groups of one warp and of several, and columns in pieces. */
static void qr_is_orthogonal_at_any_rank(void **state) {
    static const size sizes[] = {{ND_F32, 128, 3},  {ND_F32, 35, 67}, {ND_F32, 2048, 3},
                                 {ND_F64, 260, 33}, {ND_C64, 47, 34}, {ND_C128, 65, 33},
                                 {ND_C128, 1027, 5}};
    try_sizes(*state, check_qr, sizes, COUNT(sizes));
}

/* Q^H A is R, and so is the adjoint of A^H Q. */
static void qr_steps_agree_over_several_panels(void **state) {
    static const size sizes[] = {{ND_F32, 140, 36}, {ND_C128, 70, 40}};
    uint64_t seed = 7;
    for (const size *s = sizes; s < sizes + COUNT(sizes); s++) {
        medley batch = {.rt = *state, .dtype = s->dtype, .count = 2, .m = s->m, .n = s->n};
        batch.k = s->n;
        batch.values =
            dense_generate(s->dtype, DIMS(2, s->m, s->n), FLAVOUR_HALF_RANK, GENERAL, &seed);
        sample adjoint = dense_adjoint(batch.values);
        nd_array *a = sample_upload(batch.rt, &batch.values, LAYOUT_C, 0), *left = nd_copy(a);
        nd_array *right = sample_upload(batch.rt, &adjoint, LAYOUT_C, 0);
        nd_array *tau = nd_zeros(batch.rt, s->dtype, SHAPE(2, s->n));
        require_ok(nd_lapack_geqrf(a, tau));
        sample factors = dense_read(a);
        require_ok(nd_lapack_ormqr(a, tau, left, ND_LAPACK_ADJOINT));
        require_ok(nd_lapack_ormqr(a, tau, right, ND_LAPACK_RIGHT));
        require_ok(nd_lapack_orgqr(a, tau));
        sample q = dense_read(a), products[] = {dense_read(left), dense_adjoint(dense_read(right))};
        for (int64_t i = 0; i < batch.count; i++) {
            sample r = dense_triangle(dense_matrix(factors, i), true);
            judge_qr(&batch, i, dense_matrix(q, i), dense_corner(r, s->n, s->n));
            for (size_t j = 0; j < COUNT(products); j++)
                medley_judge(&batch, "ormqr", i,
                             residual_ratio(dense_matrix(products[j], i), r, dense_norm(r), s->m));
        }
        dense_forget();
    }
}

/* B is A A^H Y, so the shortest solution is A^H Y, however many singular values are dropped. The
 * matrices near the ends of the range have no such B. */
static void check_fit(medley *batch) {
    sample b = medley_sides(batch, batch->m % 2 ? 1 : 5), shortest[HARDSHIP_COUNT] = {0};
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        if (i == HARDSHIP_NEAR_OVERFLOW || i == HARDSHIP_NEAR_UNDERFLOW) continue;
        sample a = dense_matrix(batch->values, i), side = dense_matrix(b, i);
        shortest[i] = dense_product(dense_adjoint(a), side);
        sample exact = dense_scaled(dense_product(a, shortest[i]), 1);
        memcpy(side.values, exact.values, (size_t)side.size * sizeof(number));
    }
    nd_array *solution = nd_lstsq(batch->a, medley_upload(batch, b));
    assert_int_equal(nd_check(solution), ND_ERROR_NO_CONVERGENCE);
    sample xs = medley_read(batch, solution);
    require(isnan(creall(dense_matrix(xs, HARDSHIP_NAN).values[0])));
    FOR_MATRICES_BEFORE(HARDSHIP_COUNT, batch, i) {
        sample a = dense_matrix(batch->values, i), x = dense_matrix(xs, i),
               turned = dense_adjoint(a);
        long double scale =
            dense_norm(turned) * (dense_norm(a) * dense_norm(x) + dense_norm(dense_matrix(b, i)));
        medley_judge(batch, "lstsq", i,
                     residual_ratio(dense_product(turned, dense_product(a, x)),
                                    dense_product(turned, dense_matrix(b, i)), scale,
                                    batch->m + batch->n));
        if (!shortest[i].values) continue;
        /* Rounding errors in B grow by up to the inverse of the cut-off. */
        bool is_ill = i == HARDSHIP_NONE || (i >= HARDSHIP_ILL_CONDITIONED && i <= HARDSHIP_GRADED);
        long double length = dense_norm(shortest[i]);
        medley_judge(batch, "lstsq's length", i,
                     is_ill ? (dense_norm(x) < 2 * length ? 0 : INFINITY)
                            : residual_ratio(x, shortest[i], length, batch->m + batch->n));
    }
}

static void fits_are_shortest_at_any_rank(void **state) {
    static const size sizes[] = {{ND_F32, 101, 65}, {ND_F32, 1, 40},  {ND_F32, 2050, 4},
                                 {ND_F64, 33, 33},  {ND_C64, 17, 66}, {ND_C128, 49, 52},
                                 {ND_C128, 3, 1030}};
    try_sizes(*state, check_fit, sizes, COUNT(sizes));
}

/* The columns are 1, x up to 2^20, and with `repeats` x again, which only an SVD can settle. Tall,
 * the solution is 2^16 and a slope of 1/2 shared out. Wide, it is x less its mean. */
static void check_units(nd_runtime *rt, bool repeats, bool wide) {
    enum { POINTS = 512, BATCH = 3 };
    sample a = dense_zeros(ND_F32, DIMS(POINTS, 2 + repeats));
    sample x = dense_zeros(ND_F32, DIMS(wide ? POINTS : 2 + repeats, 1));
    for (int64_t i = 0; i < a.size; i++)
        a.values[i] = i % dense_columns(a) ? 2048 * (int)(i / dense_columns(a)) : 1;
    for (int64_t i = 0; i < x.size; i++)
        x.values[i] = wide      ? (POINTS - 1) / 2.0 - (double)i
                      : i == 0  ? 0x1p16
                      : repeats ? 0.25
                                : 0.5;
    if (wide) a = dense_transpose(a);
    sample b = dense_product(a, x);
    nd_array *batch = nd_broadcast_to(sample_upload(rt, &a, LAYOUT_C, 0),
                                      SHAPE(BATCH, dense_rows(a), dense_columns(a)));
    sample got = dense_read(nd_lstsq(batch, sample_upload(rt, &b, LAYOUT_C, 0)));
    got = dense_matrix(got, BATCH - 1);
    /* In f32, rounding blurs the repeated direction, which moves x by a few parts in a hundred. */
    double blur = repeats ? 100 : 1;
    require(residual_ratio(got, x, dense_norm(x) * blur, POINTS) < LAPACK_THRESHOLD);
    require(residual_ratio(dense_product(a, got), b, dense_norm(b), POINTS) < LAPACK_THRESHOLD);
    dense_forget();
}

static void long_fits_allow_for_the_units_of_columns(void **state) {
    for (int i = 0; i < 4; i++) check_units(*state, i % 2, i / 2);
}

static const struct CMUnitTest qr_tests[] = {runtime_test(qr_is_orthogonal_at_any_rank),
                                             runtime_test(qr_steps_agree_over_several_panels)};
static const struct CMUnitTest fit_tests[] = {
    runtime_test(fits_are_shortest_at_any_rank),
    runtime_test(long_fits_allow_for_the_units_of_columns)};

CONFORMANCE_GROUP(batched_long_qr, qr_tests)
CONFORMANCE_GROUP(batched_long_fits, fit_tests)
