/* QR, least squares and the SVD at the sizes that a provider may route through Gram matrices, on
 * inputs that such a route must either treat with care or hand back. */
#include "../lapack/dense.h"

#include <float.h>
#include <math.h>

typedef enum taker { EITHER, FASTSOLVE, VENDOR } taker;

/* Up to here, routes with a block for each matrix take what would be handed back. */
enum { MOST_BLOCK_ROWS = 1024 };

typedef struct input {
    const char *name;
    flavour kind;
    taker in_f32, in_f64;
    double spread;  /* the condition number is about eps to the power of minus this */
    double grading; /* the same for the ratio of the first column's length to the last's */
} input;

static const input inputs[] = {
    {"random", FLAVOUR_RANDOM, FASTSOLVE, FASTSOLVE, 0, 0},
    {"condition eps^-0.1", FLAVOUR_RANDOM, FASTSOLVE, FASTSOLVE, 0.1, 0},
    {"condition eps^-0.4", FLAVOUR_RANDOM, FASTSOLVE, FASTSOLVE, 0.4, 0},
    {"condition eps^-0.7", FLAVOUR_RANDOM, FASTSOLVE, FASTSOLVE, 0.7, 0},
    {"condition 1/eps", FLAVOUR_RANDOM, EITHER, EITHER, 1, 0},
    {"graded columns", FLAVOUR_RANDOM, EITHER, EITHER, 0, 2},
    {"huge", FLAVOUR_HUGE, FASTSOLVE, VENDOR, 0, 0},
    {"tiny", FLAVOUR_TINY, FASTSOLVE, VENDOR, 0, 0},
    {"half rank", FLAVOUR_HALF_RANK, EITHER, EITHER, 0, 0},
    {"ones", FLAVOUR_ONES, EITHER, EITHER, 0, 0},
    {"zero", FLAVOUR_ZERO, VENDOR, VENDOR, 0, 0},
};

typedef struct problem {
    nd_runtime *rt;
    const input *from;
    sample values;
    nd_array *a;
    int64_t m, n;
    uint64_t seed;
    int64_t fast_calls, decomposed_calls;
    bool taken; /* by fastsolve, at the last look */
    int failures;
} problem;

static bool is_single(nd_dtype dtype) { return dtype == ND_F32 || dtype == ND_C64; }

static double epsilon_of(nd_dtype dtype) { return is_single(dtype) ? FLT_EPSILON : DBL_EPSILON; }

static void judge(problem *p, const char *what, double ratio) {
    if (ratio < LAPACK_THRESHOLD) return;
    p->failures++;
    print_error("%s, %s %d x %d: %s is %g\n", p->from->name, nd_dtype_name(p->values.dtype),
                (int)p->m, (int)p->n, what, ratio);
}

/* The steps of a call that was handed back may come to fastsolve again. */
static bool was_taken(problem *p) {
    int64_t fast = p->fast_calls, decomposed = p->decomposed_calls;
    p->fast_calls = calls_taken(p->rt, ":fastsolve");
    p->decomposed_calls = counter(p->rt, "calls.decomposed");
    return p->fast_calls > fast && p->decomposed_calls == decomposed;
}

/* Who took the calls since the last look. Whether f32 is taken depends on the chip's speed in f64,
 * so that is expected only once the random matrix, which comes first, has been. */
static void judge_taker(problem *p, bool only_if_random) {
    static bool takes_f32;
    p->taken = was_taken(p);
    bool single = is_single(p->values.dtype);
    if (single && p->from == inputs) takes_f32 = p->taken;
    taker wanted = single ? p->from->in_f32 : p->from->in_f64;
    if (wanted == VENDOR && p->m <= MOST_BLOCK_ROWS) wanted = EITHER;
    if (!lists_fastsolve(p->rt) || wanted == EITHER || (single && !takes_f32)) return;
    if (only_if_random && p->from != inputs) return;
    if (p->taken != (wanted == FASTSOLVE)) judge(p, "the choice of provider", INFINITY);
}

/* Mixes columns of falling length by a cosine transform, so that no scaling undoes the harm. */
static sample generate(problem *p, nd_dtype dtype) {
    int64_t n = p->n;
    sample a = dense_generate(dtype, DIMS(p->m, n), p->from->kind, GENERAL, &p->seed);
    if (p->from->spread == 0 && p->from->grading == 0) return a;
    sample mixer = dense_zeros(dtype, DIMS(n, n));
    for (int64_t i = 0; i < n; i++) {
        double fall = pow(epsilon_of(dtype), (double)i / (double)(n - 1));
        if (p->from->grading != 0) *dense_at(mixer, i, i) = pow(fall, p->from->grading);
        for (int64_t j = 0; j < n && p->from->spread != 0; j++)
            *dense_at(mixer, i, j) = pow(fall, p->from->spread) *
                                     cos(M_PI * ((double)i + 0.5) * ((double)j + 0.5) / (double)n);
    }
    return dense_scaled(dense_product(a, mixer), 1);
}

/* LAPACK's factor of m would hide the loss from an inverted triangle, so fastsolve gets n. */
static void judge_product(problem *p, const char *what, sample left, sample right) {
    sample product = dense_product(left, right);
    judge(p, what,
          residual_ratio(product, p->values, dense_norm(p->values), p->taken ? p->n : p->m));
}

static void check_qr(problem *p) {
    nd_array *q_array, *r_array;
    require_ok(nd_qr(p->a, &q_array, &r_array));
    judge_taker(p, false);
    sample q = dense_read(q_array), r = dense_read(r_array);
    judge_product(p, "A - Q R", q, r);
    judge(p, "Q^T Q - I", orthogonality_ratio(q));
    judge(p, "R below its diagonal", residual_ratio(r, dense_triangle(r, true), 0, 1));
    judge(p, "R alone", residual_ratio(dense_read(nd_qr_r(p->a)), r, dense_norm(r), p->n));
    judge_taker(p, false);
}

static void check_svd(problem *p) {
    nd_array *u_array, *s_array, *vh_array;
    require_ok(nd_svd_ex(p->a, false, &u_array, &s_array, &vh_array));
    judge_taker(p, false);
    sample u = dense_read(u_array), vh = dense_read(vh_array);
    sample s = dense_vector(dense_read(s_array), 0);
    judge_product(p, "A - U S V^T", u, dense_product(dense_diagonal(s, p->n, p->n), vh));
    judge(p, "U^T U - I", orthogonality_ratio(u));
    judge(p, "V^T V - I", orthogonality_ratio(dense_adjoint(vh)));
    for (int64_t i = 0; i < p->n; i++)
        if (creall(s.values[i]) < (i + 1 < p->n ? creall(s.values[i + 1]) : 0))
            judge(p, "the order of S", INFINITY);
    sample alone = dense_vector(dense_read(nd_svdvals(p->a)), 0);
    judge(p, "S alone", in_ulps(residual_ratio(alone, s, dense_norm(s), p->n)));
    /* The values alone of a small matrix that is not tall are the vendor's. */
    if (p->m >= 4 * p->n) judge_taker(p, false);
    (void)was_taken(p);
}

static void check_lstsq(problem *p) {
    nd_dtype dtype = p->values.dtype;
    sample b = dense_generate(dtype, DIMS(p->m, 1 + p->n % 2), FLAVOUR_RANDOM, GENERAL, &p->seed);
    sample x = dense_read(nd_lstsq(p->a, sample_upload(p->rt, &b, LAYOUT_C, 0)));
    judge_taker(p, true);
    sample adjoint = dense_adjoint(p->values);
    long double a_norm = dense_norm(p->values), fit = a_norm * dense_norm(x);
    judge(p, "A^T (B - A X)",
          residual_ratio(dense_product(adjoint, dense_product(p->values, x)),
                         dense_product(adjoint, b), a_norm * (fit + dense_norm(b)), p->m));
    /* Dividing by a singular value that should have been dropped makes X far longer than this. */
    double rcond = (double)p->m * epsilon_of(dtype);
    judge(p, "|X|", (double)(fit * rcond / dense_norm(b)) / (double)p->n);
}

static void sweep_dtypes(void **state, void (*check)(problem *), int64_t m, int64_t n,
                         nd_dtype wide, nd_dtype single) {
    problem p = {.rt = *state, .m = m, .n = n, .seed = (uint64_t)(m + n)};
    (void)was_taken(&p);
    /* The judge's arithmetic is slow, and the other providers have groups of their own. */
    size_t step = !lists_fastsolve(p.rt) ? 4 : wide == ND_C128 ? 3 : 1;
    for (size_t i = 0; i < 2 * COUNT(inputs); i += step) {
        p.from = &inputs[i % COUNT(inputs)];
        p.values = generate(&p, i < COUNT(inputs) ? wide : single);
        p.a = sample_upload(p.rt, &p.values, (layout)((i + (size_t)n) % LAYOUT_COUNT), 0);
        check(&p);
        dense_forget();
    }
    assert_int_equal(p.failures, 0);
}

static void sweep(void **state, void (*check)(problem *), int64_t m, int64_t n) {
    sweep_dtypes(state, check, m, n, ND_F64, ND_F32);
}

static void test_complex_matrices(void **state) {
    sweep_dtypes(state, check_qr, 1031, 17, ND_C128, ND_C64);
    sweep_dtypes(state, check_lstsq, 1031, 17, ND_C128, ND_C64);
    sweep_dtypes(state, check_svd, 1031, 17, ND_C128, ND_C64);
}

static void test_qr(void **state) {
    sweep(state, check_qr, 1031, 17);
    if (!lists_fastsolve(*state)) return;
    sweep(state, check_qr, 6001, 3);
    sweep(state, check_qr, 420, 40);
}

static void test_least_squares(void **state) {
    sweep(state, check_lstsq, 1031, 17);
    if (lists_fastsolve(*state)) sweep(state, check_lstsq, 420, 40);
}

/* B is a multiple of A's first column, so Q^T B is far longer than B's elements or than X. */
static void test_fits_to_sides_at_the_ends_of_the_range(void **state) {
    if (!lists_fastsolve(*state)) skip();
    static const double sizes[][2] = {{1, 0x1p1022}, {0x1p-300, 0x1p-1070}};
    uint64_t seed = 4;
    for (size_t i = 0; i < COUNT(sizes); i++) {
        sample a = dense_generate(ND_F64, DIMS(6001, 3), FLAVOUR_RANDOM, GENERAL, &seed);
        sample b = dense_zeros(ND_F64, DIMS(6001, 1)), wanted = dense_zeros(ND_F64, DIMS(3, 1));
        for (int64_t j = 0; j < a.size; j++) a.values[j] *= sizes[i][0];
        for (int64_t row = 0; row < b.size; row++) {
            *dense_at(a, row, 0) = sizes[i][0];
            b.values[row] = sizes[i][1];
        }
        wanted.values[0] = sizes[i][1] / sizes[i][0];
        sample x = dense_read(nd_lstsq(sample_upload(*state, &a, LAYOUT_C, 0),
                                       sample_upload(*state, &b, LAYOUT_C, 0)));
        require(residual_ratio(x, wanted, dense_norm(wanted), b.size) < LAPACK_THRESHOLD);
    }
    assert_int_equal(calls_taken(*state, ":fastsolve"), COUNT(sizes));
    dense_forget();
}

static void test_svd_of_tall_matrices(void **state) { sweep(state, check_svd, 1031, 17); }

static void test_svd_of_large_matrices(void **state) {
    sweep(state, check_svd, 66, 66);
    if (lists_fastsolve(*state)) sweep(state, check_svd, 130, 75);
}

/* Values on both sides of 1/16 of the largest, where a route may split the spectrum. */
static void test_clustered_singular_values(void **state) {
    static const input clustered = {"clustered", FLAVOUR_RANDOM, EITHER, FASTSOLVE, 0, 0};
    problem p = {.rt = *state, .from = &clustered, .m = MOST_BLOCK_ROWS + 7, .n = 96, .seed = 1};
    sample sides[2], s = dense_zeros(ND_F64, DIMS(p.n, 1));
    for (int side = 0; side < 2; side++) {
        dims shape = DIMS(side == 0 ? p.m : p.n, p.n);
        sample random = dense_generate(ND_F64, shape, FLAVOUR_RANDOM, GENERAL, &p.seed);
        nd_array *q, *r;
        require_ok(nd_qr(sample_upload(p.rt, &random, LAYOUT_C, 0), &q, &r));
        sides[side] = dense_read(q);
    }
    for (int64_t i = 0; i < p.n; i++) s.values[i] = i < 3 ? 1 : i < 90 ? 0x1p-4 : 0x1p-12;
    p.values = dense_product(sides[0], dense_product(dense_diagonal(s, p.n, p.n), sides[1]));
    p.a = sample_upload(p.rt, &p.values, LAYOUT_C, 0);
    (void)was_taken(&p);
    check_svd(&p);
    judge(&p, "S", residual_ratio(dense_vector(dense_read(nd_svdvals(p.a)), 0), s, 1, p.n));
    dense_forget();
    assert_int_equal(p.failures, 0);
}

static void test_matrices_that_are_not_finite(void **state) {
    uint64_t seed = 2;
    for (int i = 0; i < 4; i++) {
        sample values =
            dense_generate(i % 2 ? ND_F32 : ND_F64, DIMS(1031, 17), FLAVOUR_RANDOM, GENERAL, &seed);
        *dense_at(values, 700, 5) = i < 2 ? NAN : INFINITY;
        nd_array *a = sample_upload(*state, &values, LAYOUT_C, 0);
        require(!dense_is_finite(dense_read(nd_qr_r(a))));
        assert_int_equal(nd_check(nd_svdvals(a)), ND_ERROR_NO_CONVERGENCE);
        assert_int_equal(nd_check(nd_lstsq(a, nd_slice(a, 1, 0, 1, 1))), ND_ERROR_NO_CONVERGENCE);
    }
    require(counter(*state, "calls.decomposed") >= 12);
    dense_forget();
}

/* The second time, the last matrix hands the call back, which must not change the first's bits. */
static void test_batches(void **state) {
    if (!lists_fastsolve(*state)) skip();
    problem p = {.rt = *state, .from = inputs, .m = 1 << 15, .n = 4, .seed = 3};
    sample batch = dense_generate(ND_F64, DIMS(2, p.m, p.n), FLAVOUR_RANDOM, GENERAL, &p.seed);
    sample firsts[4];
    for (int round = 0; round < 2; round++) {
        nd_array *a = sample_upload(p.rt, &batch, LAYOUT_C, 0), *q, *r, *u, *s, *vh;
        require_ok(nd_qr(a, &q, &r));
        require_ok(nd_svd_ex(a, false, &u, &s, &vh));
        assert_int_equal(was_taken(&p), round == 0);
        sample factors[] = {dense_read(q), dense_read(r), dense_read(u),
                            dense_read(nd_mul(nd_expand_dims(s, -1), vh))};
        for (int i = 0; i < 4; i++) {
            p.values = dense_matrix(batch, i % 2);
            const sample *pair = &factors[i - i % 2];
            judge_product(&p, "A less its factors", dense_matrix(pair[0], i % 2),
                          dense_matrix(pair[1], i % 2));
            sample first = dense_matrix(factors[i], 0);
            if (round == 0) firsts[i] = first;
            for (int64_t j = 0; j < first.size; j++)
                require(first.values[j] == firsts[i].values[j]);
        }
        for (int64_t i = 0; i < p.m; i++) *dense_at(dense_matrix(batch, 1), i, 2) = 0;
    }
    dense_forget();
    assert_int_equal(p.failures, 0);
}

static const struct CMUnitTest tests[] = {
    runtime_test(test_qr),
    runtime_test(test_least_squares),
    runtime_test(test_fits_to_sides_at_the_ends_of_the_range),
    runtime_test(test_svd_of_tall_matrices),
    runtime_test(test_svd_of_large_matrices),
    runtime_test(test_complex_matrices),
    runtime_test(test_clustered_singular_values),
    runtime_test(test_matrices_that_are_not_finite),
    runtime_test(test_batches),
};
CONFORMANCE_GROUP(tall, tests)
