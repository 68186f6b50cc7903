/* Least squares, the pseudo-inverse and the rank. */
#include "outcome.h"

#include <math.h>

/* The rank that the flavour has, and a cut-off that is far from all its singular values. The
 * default is not that for random f32 matrices, nor for rounded ones of less than full rank. */
static int64_t expected_rank(const trial *t, double *rcond) {
    bool is_deficient = t->kind > FLAVOUR_TINY;
    *rcond = is_deficient ? 1e-3 : t->kind == FLAVOUR_ILL_CONDITIONED || t->k > 2 ? 0 : -1;
    if (t->kind == FLAVOUR_HALF_RANK) return (t->k + 1) / 2;
    return is_deficient ? t->kind == FLAVOUR_ONES : t->k;
}

static sample difference(sample a, sample b) {
    sample made = dense_zeros(a.dtype, a.shape);
    for (int64_t i = 0; i < a.size; i++) made.values[i] = a.values[i] - b.values[i];
    return made;
}

static void judge_residuals(const trial *t, int64_t index, sample sums, sample misses,
                            long double scale) {
    sample squares = dense_product(dense_adjoint(misses), misses),
           wanted = dense_zeros(sums.dtype, sums.shape);
    for (int64_t j = 0; j < sums.size; j++) wanted.values[j] = *dense_at(squares, j, j);
    trial_judge(t, "lstsq's residuals", index,
                residual_ratio(sums, wanted, scale * scale, longer_side(t)));
}

/* Penrose's conditions, which only the pseudo-inverse meets. Their errors grow with the condition.
 */
static void judge_pinv(const trial *t, int64_t index, sample a, sample x) {
    long double condition = dense_norm(a) * dense_norm(x);
    sample ax = dense_product(a, x), xa = dense_product(x, a);
    int64_t n = longer_side(t);
    trial_judge(t, "pinv: a x a", index,
                in_ulps(residual_ratio(dense_product(ax, a), a, condition * dense_norm(a), n)));
    trial_judge(t, "pinv: x a x", index,
                in_ulps(residual_ratio(dense_product(xa, x), x, condition * dense_norm(x), n)));
    trial_judge(t, "pinv: a x", index,
                in_ulps(residual_ratio(ax, dense_adjoint(ax), condition, n)));
    trial_judge(t, "pinv: x a", index,
                in_ulps(residual_ratio(xa, dense_adjoint(xa), condition, n)));
}

/* The misses are orthogonal to the range of a, and x lies in the range of its pseudo-inverse. */
static void judge_solution(const trial *t, int64_t index, sample a, sample pinv, sample b,
                           sample x) {
    sample adjoint = dense_adjoint(a);
    long double size = dense_norm(a) * dense_norm(x) + dense_norm(b);
    trial_judge(t, "lstsq's misses", index,
                residual_ratio(dense_product(adjoint, dense_product(a, x)),
                               dense_product(adjoint, b), dense_norm(adjoint) * size,
                               longer_side(t)));
    trial_judge(t, "lstsq's length", index,
                residual_ratio(dense_product(pinv, dense_product(a, x)), x, dense_norm(pinv) * size,
                               longer_side(t)));
}

static void check_least_squares(trial *t) {
    double rcond;
    int64_t rank = expected_rank(t, &rcond);
    nd_dtype real = real_dtype(t->dtype);
    sample a = trial_input(t, GENERAL);
    sides b = make_sides(t);
    nd_array *matrices = trial_upload(t, a), *results[4];
    require_ok(
        nd_lstsq_ex(matrices, b.array, rcond, &results[0], &results[1], &results[2], &results[3]));
    if (rcond < 0 && t->variant & 1) results[0] = nd_lstsq(matrices, b.array);
    sample x = telling_outcome(t, "lstsq", results[0], t->dtype, solution_tail(t, b));
    sample sums = outcome(t, "lstsq", results[1], real, DIMS(b.columns));
    sample ranks = telling_outcome(t, "lstsq", results[2], ND_I64, (dims){0});
    sample s = outcome(t, "lstsq", results[3], real, DIMS(t->k));
    sample pinv =
        telling_outcome(t, "pinv", nd_pinv_ex(matrices, rcond), t->dtype, DIMS(t->n, t->m));
    sample counts =
        telling_outcome(t, "matrix_rank", nd_matrix_rank_ex(matrices, 0, rcond), ND_I64, (dims){0});
    FOR_GOOD_MATRICES(t, i) {
        sample matrix = dense_matrix(a, i), found = solution_of(b, x, i), side = side_of(b, i);
        trial_expect(t, "lstsq's rank", i, integer_at(ranks, i) == rank);
        trial_expect(t, "matrix_rank", i, integer_at(counts, i) == rank);
        judge_pinv(t, i, matrix, dense_matrix(pinv, i));
        judge_solution(t, i, matrix, dense_matrix(pinv, i), side, found);
        judge_residuals(t, i, dense_vector(sums, i), difference(side, dense_product(matrix, found)),
                        dense_norm(matrix) * dense_norm(found) + dense_norm(side));
        if (t->k > 12) continue; /* the oracle is slow */
        sample values = singular_values_of(matrix);
        trial_judge(t, "lstsq's singular values", i,
                    in_ulps(residual_ratio(dense_vector(s, i), values, dense_norm(values),
                                           longer_side(t))));
    }
    expect_unchanged(t, "lstsq's a", matrices, a);
    expect_unchanged(t, "lstsq's b", b.array, b.values);
}

static void solutions_inverses_and_ranks(void **state) {
    sweep_all(state, &(family){check_least_squares, false, FLAVOUR_ZERO});
}

static void require_values(const nd_array *array, size_t count, const double *wanted) {
    sample got = dense_read(array);
    assert_int_equal(got.size, count);
    for (size_t i = 0; i < count; i++)
        require_that(cabsl(got.values[i] - wanted[i]) <= 1e-14 * fmax(fabs(wanted[i]), 1),
                     "element %zu is %Lg, not %g", i, creall(got.values[i]), wanted[i]);
    dense_forget();
}

static void cut_offs_take_effect(void **state) {
    double diagonal[3][3] = {{8}, {0, 0.5}, {0, 0, 1e-15}};
    nd_array *a = nd_from_host(*state, ND_F64, SHAPE(3, 3), diagonal);
    nd_array *b = nd_from_host(*state, ND_F64, SHAPE(3), (double[]){8, 1, 3}), *x, *sums, *rank, *s;
    require_values(nd_matrix_rank(a), 1, (double[]){2});
    require_values(nd_matrix_rank_ex(a, 0, 0), 1, (double[]){3});
    require_values(nd_matrix_rank_ex(a, 0, 0.1), 1, (double[]){1});
    require_values(nd_matrix_rank_ex(a, 0.4, 0), 1, (double[]){2});
    require_values(nd_matrix_rank_ex(a, 9, -1), 1, (double[]){0});
    require_values(nd_diagonal(nd_pinv(a), 0), 3, (double[]){0.125, 2, 0});
    require_values(nd_diagonal(nd_pinv_ex(a, 0.1), 0), 3, (double[]){0.125, 0, 0});
    require_values(nd_lstsq(a, b), 3, (double[]){1, 2, 0});
    require_ok(nd_lstsq_ex(a, b, 0.1, &x, &sums, &rank, &s));
    require_values(x, 3, (double[]){1, 0, 0});
    require_values(sums, 1, (double[]){10});
    assert_null(nd_pinv_ex(a, NAN));
    require_error(ND_ERROR_ARGUMENT, "pinv: ");
}

static void one_matrix_serves_a_batch_of_sides(void **state) {
    nd_array *a = nd_from_host(*state, ND_F64, SHAPE(2, 1), (double[]){1, 1}), *x, *sums, *rank, *s;
    nd_array *b = nd_from_host(*state, ND_F64, SHAPE(3, 2, 1), (double[]){1, 3, 2, 2, 0, 6});
    require_ok(nd_lstsq_ex(a, b, -1, &x, &sums, &rank, &s));
    require_shape(x, ND_F64, DIMS(3, 1, 1));
    require_values(x, 3, (double[]){2, 2, 3});
    require_values(sums, 3, (double[]){2, 0, 18});
    require_values(rank, 1, (double[]){1});
    require_values(s, 1, (double[]){M_SQRT2});
}

/* A triangle with ones on its diagonal and -1 above has one singular value near 2^-n, of which the
 * diagonal of its R shows nothing. The pseudo-inverse is the judge of what a cut-off drops. */
static void a_small_value_that_r_hides_is_dropped(void **state) {
    enum { N = 140 };
    nd_runtime *rt = *state;
    nd_array *b = nd_normal(rt, ND_F64, SHAPE(N, 1), 1), *identity = nd_eye(rt, ND_F64, N);
    nd_array *above = nd_triu(nd_ones(rt, ND_F64, SHAPE(N, N)), 1);
    /* Only the last takes the condition number past the cut-off. */
    static const double weights[] = {0.02, 0.065, 1};
    for (size_t i = 0; i < COUNT(weights); i++) {
        nd_array *a = nd_sub(identity, nd_mul(above, nd_scalar(rt, weights[i])));
        nd_array *wanted = nd_matmul(nd_pinv(a), b), *x, *sums, *rank, *s;
        require_ok(nd_lstsq_ex(a, b, -1, &x, &sums, &rank, &s));
        require_values(rank, 1, (double[]){weights[i] == 1 ? N - 1 : N});
        double error = NAN;
        nd_array *misses =
            nd_add(nd_norm(nd_sub(x, wanted)), nd_norm(nd_sub(nd_lstsq(a, b), wanted)));
        require_ok(nd_item(nd_div(misses, nd_norm(wanted)), &error));
        require_that(error < 1e-9, "weight %g is out by %g", weights[i], error);
    }
}

static const struct CMUnitTest tests[] = {
    runtime_test(solutions_inverses_and_ranks),
    runtime_test(cut_offs_take_effect),
    runtime_test(a_small_value_that_r_hides_is_dropped),
    runtime_test(one_matrix_serves_a_batch_of_sides),
};
CONFORMANCE_GROUP(linalg_least_squares, tests)
