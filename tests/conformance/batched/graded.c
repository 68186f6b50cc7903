/* Eigh and the SVD keep the small values of graded and block-diagonal matrices. Every matrix here
 * is positive definite, so both have the same values and vectors, which are known. */
#include "medley.h"

#include <math.h>

enum { MOST_ORDER = 40, BATCH = 5 };

typedef struct spectrum {
    sample a, vectors;
    long double values[MOST_ORDER]; /* ascending */
} spectrum;

static bool is_narrow(nd_dtype dtype) { return dtype == ND_F32 || dtype == ND_C64; }

/* A complex matrix has row i times this, and column i times its conjugate. */
static number phase_of(nd_dtype dtype, int64_t i) {
    static const number quarters[] = {1, I, -1, -I};
    return dtype == ND_C64 || dtype == ND_C128 ? quarters[i % 4] : 1;
}

static spectrum empty_spectrum(nd_dtype dtype, int64_t n) {
    return (spectrum){dense_zeros(dtype, DIMS(n, n)), dense_zeros(dtype, DIMS(n, n)), {0}};
}

/* One large element at (place, place). The other rows and columns hold the band 1, 4, 1. */
static spectrum block_diagonal(nd_dtype dtype, int64_t n, int64_t place, long double large) {
    spectrum s = empty_spectrum(dtype, n);
    *dense_at(s.a, place, place) = s.values[n - 1] = large;
    *dense_at(s.vectors, place, n - 1) = 1;
    for (int64_t i = 0, last = 0; i < n - 1; i++) {
        int64_t row = i + (i >= place);
        number phase = phase_of(dtype, i);
        *dense_at(s.a, row, row) = 4;
        if (i > 0) {
            *dense_at(s.a, row, last) = phase * conjl(phase_of(dtype, i - 1));
            *dense_at(s.a, last, row) = conjl(*dense_at(s.a, row, last));
        }
        last = row;
        for (int64_t k = 0; k < n - 1; k++) {
            long double angle = M_PIl * (long double)(n - 1 - k) / (long double)n;
            s.values[k] = 4 + 2 * cosl(angle);
            *dense_at(s.vectors, row, k) =
                phase * sinl(angle * (long double)(i + 1)) * sqrtl(2 / (long double)n);
        }
    }
    return s;
}

/* D (I + ones) D, where D falls so steeply that the values are the pivots of an elimination, and
 * the vectors nearly the identity's. Row i has the rank `ranks[i]`, from the largest. */
static spectrum graded(nd_dtype dtype, int64_t n, const int *ranks) {
    spectrum s = empty_spectrum(dtype, n);
    int step = is_narrow(dtype) ? -12 : -80;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j < n; j++)
            *dense_at(s.a, i, j) = ldexpl(1 + (i == j), step * (ranks[i] + ranks[j])) *
                                   phase_of(dtype, i) * conjl(phase_of(dtype, j));
        s.values[n - 1 - ranks[i]] = ldexpl(ranks[i] + 2, 2 * step * ranks[i]) / (ranks[i] + 1);
        *dense_at(s.vectors, i, n - 1 - ranks[i]) = 1;
    }
    return s;
}

static long double tolerance_of(nd_dtype dtype) { return is_narrow(dtype) ? 1e-5L : 1e-13L; }

static void judge_values(const char *what, const spectrum *s, sample got, bool descending) {
    int64_t n = dense_rows(s->a);
    for (int64_t k = 0; k < n; k++) {
        long double value = creall(got.values[descending ? n - 1 - k : k]);
        require_that(fabsl(value / s->values[k] - 1) <= tolerance_of(s->a.dtype),
                     "%s of order %d in %s: %Lg, and not %Lg", what, (int)n,
                     nd_dtype_name(s->a.dtype), value, s->values[k]);
    }
}

static void judge_vectors(const char *what, const spectrum *s, sample got, bool descending) {
    int64_t n = dense_rows(s->a);
    sample cosines = dense_product(dense_adjoint(s->vectors), got);
    for (int64_t k = 0; k < n; k++) {
        long double cosine = cabsl(*dense_at(cosines, k, descending ? n - 1 - k : k));
        require_that(fabsl(cosine - 1) <= tolerance_of(s->a.dtype),
                     "%s of order %d in %s: vector %d has a cosine of %Lg", what, (int)n,
                     nd_dtype_name(s->a.dtype), (int)k, cosine);
    }
}

/* The members of a batch take the spectra in turn. */
static void check_batch(nd_runtime *rt, const spectrum *spectra, int kinds, int64_t count) {
    int64_t n = dense_rows(spectra->a);
    sample all = dense_zeros(spectra->a.dtype, DIMS(count, n, n));
    for (int64_t i = 0; i < all.size; i++)
        all.values[i] = spectra[i / (n * n) % kinds].a.values[i % (n * n)];
    nd_array *a = sample_upload(rt, &all, LAYOUT_C, 0), *w, *v, *u, *s, *vh;
    require_ok(nd_eigh(a, &w, &v));
    require_ok(nd_svd(a, &u, &s, &vh));
    sample values[] = {dense_read(w), dense_read(nd_eigvalsh(a)), dense_read(s),
                       dense_read(nd_svdvals(a))};
    sample vectors[] = {dense_read(v), dense_read(u), dense_adjoint(dense_read(vh))};
    for (int64_t i = 0; i < count; i++) {
        const spectrum *wanted = &spectra[i % kinds];
        for (int k = 0; k < 4; k++)
            judge_values(k < 2 ? "eigh" : "svd", wanted, dense_vector(values[k], i), k >= 2);
        for (int k = 0; k < 3; k++)
            judge_vectors(k < 1 ? "eigh" : "svd", wanted, dense_matrix(vectors[k], i), k >= 1);

        /* Eigenvectors and right singular vectors follow one convention, and U turns with V. */
        sample pairs =
            dense_product(dense_adjoint(dense_matrix(vectors[1], i)), dense_matrix(vectors[2], i));
        sample same =
            dense_product(dense_adjoint(dense_matrix(vectors[0], i)), dense_matrix(vectors[2], i));
        for (int64_t k = 0; k < n; k++) {
            assert_true(cabsl(*dense_at(pairs, k, k) - 1) < 1e-3L);
            if (n <= 4) assert_true(cabsl(*dense_at(same, n - 1 - k, k) - 1) < 1e-3L);
        }
    }
}

static void in_each_dtype(void **state, void (*check)(nd_runtime *, nd_dtype)) {
    if (!lists_own_kernels(*state)) skip(); /* the vendors promise only errors beside the norm */
    static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        check(*state, dtypes[i]);
        dense_forget();
    }
}

static void check_small_blocks(nd_runtime *rt, nd_dtype dtype) {
    long double vast = is_narrow(dtype) ? 0x1p126L : 0x1p1022L;
    for (int64_t n = 3; n <= 7; n += 4) {
        spectrum spectra[] = {block_diagonal(dtype, n, 0, 0x1p66L), block_diagonal(dtype, n, 0, 8),
                              block_diagonal(dtype, n, 1, vast),
                              block_diagonal(dtype, n, n - 1, 0x1p44L)};
        check_batch(rt, spectra, 1, 1);
        check_batch(rt, spectra, COUNT(spectra), 19);
    }
}

static void small_blocks_keep_their_values(void **state) {
    in_each_dtype(state, check_small_blocks);
}

static void check_middling_blocks(nd_runtime *rt, nd_dtype dtype) {
    long double large = is_narrow(dtype) ? 0x1p70L : 0x1p800L;
    spectrum spectra[] = {block_diagonal(dtype, MOST_ORDER, 0, large),
                          block_diagonal(dtype, MOST_ORDER, MOST_ORDER - 1, large),
                          block_diagonal(dtype, MOST_ORDER, 0, 0x1p30L)};
    check_batch(rt, spectra, COUNT(spectra), BATCH);
}

static void middling_blocks_keep_their_values(void **state) {
    in_each_dtype(state, check_middling_blocks);
}

/* The lowered thresholds send a lone matrix of this order across a GPU's whole grid. */
static void a_lone_large_block_keeps_its_values(void **state) {
    if (!lists_fastsolve(*state)) skip();
    nd_runtime *rt = open_runtime("fastsolve.thresholds=lowered");
    spectrum wanted = block_diagonal(ND_F32, MOST_ORDER, 0, 0x1p30L);
    nd_array *w, *v;
    require_ok(nd_eigh(sample_upload(rt, &wanted.a, LAYOUT_C, 0), &w, &v));
    judge_values("eigh", &wanted, dense_read(w), false);
    judge_vectors("eigh", &wanted, dense_read(v), false);
    dense_forget();
    close_runtime(rt);
}

static void check_gradings(nd_runtime *rt, nd_dtype dtype) {
    spectrum spectra[] = {graded(dtype, 4, (int[]){3, 2, 1, 0}),
                          graded(dtype, 4, (int[]){0, 1, 2, 3}),
                          graded(dtype, 4, (int[]){1, 3, 0, 2})};
    check_batch(rt, spectra, 1, 1);
    check_batch(rt, spectra, COUNT(spectra), BATCH);
}

static void graded_matrices_keep_their_values(void **state) {
    in_each_dtype(state, check_gradings);
}

/* Its columns are a large one, a small one, the same again, and zeros. */
static void check_tall_and_singular(nd_runtime *rt, nd_dtype dtype) {
    sample a = dense_zeros(dtype, DIMS(7, 4));
    *dense_at(a, 2, 0) = 0x1p100L;
    for (int64_t i = 3; i < 7; i++) *dense_at(a, i, 1) = *dense_at(a, i, 2) = phase_of(dtype, i);
    nd_array *u, *s, *vh;
    require_ok(nd_svd(sample_upload(rt, &a, LAYOUT_F, 0), &u, &s, &vh));
    sample values = dense_read(s), left = dense_read(u), right = dense_read(vh);
    assert_true(orthogonality_ratio(left) < LAPACK_THRESHOLD);
    assert_true(orthogonality_ratio(right) < LAPACK_THRESHOLD);
    const long double wanted[] = {0x1p100L, sqrtl(8), 0, 0};
    for (int k = 0; k < 4; k++)
        assert_true(cabsl(values.values[k] - wanted[k]) <= tolerance_of(dtype) * (wanted[k] + 1));
    values.values[0] = *dense_at(a, 2, 0) = 0;
    sample rest = dense_product(left, dense_diagonal(dense_vector(values, 0), 7, 4));
    assert_true(product_ratio(rest, right, a) < LAPACK_THRESHOLD);
}

static void tall_singular_matrices_keep_their_values(void **state) {
    in_each_dtype(state, check_tall_and_singular);
}

static const struct CMUnitTest tests[] = {
    runtime_test(small_blocks_keep_their_values),
    runtime_test(middling_blocks_keep_their_values),
    runtime_test(a_lone_large_block_keeps_its_values),
    runtime_test(graded_matrices_keep_their_values),
    runtime_test(tall_singular_matrices_keep_their_values),
};
CONFORMANCE_GROUP(batched_graded, tests)
