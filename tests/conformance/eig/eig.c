/* The general and the generalised eigenproblems. tests/numpy/test_eig.py compares the values. */
#include "../lapack/dense.h"

#include <math.h>

/* Shapes that are hard for the QR iteration follow the flavours of dense.h. */
enum { CYCLE = FLAVOUR_COUNT, JORDAN, BADLY_SCALED, WILD, NOT_FINITE };

static const nd_dtype dtypes[] = {ND_F32, ND_F64, ND_C64, ND_C128};

static sample make_matrix(nd_dtype dtype, int64_t n, int kind) {
    uint64_t seed = (uint64_t)n;
    flavour plain = kind < FLAVOUR_COUNT ? (flavour)kind : FLAVOUR_RANDOM;
    sample a = dense_generate(dtype, DIMS(n, n), plain, GENERAL, &seed);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            number *element = dense_at(a, i, j);
            if (kind == CYCLE) *element = i == (j + 1) % n;
            if (kind == JORDAN) *element = i == j || i == j + 1;
            if (kind == WILD)
                *element *= ldexpl(1, (int)((i * i * 7 + j * 13 + i * j * 5) % 61) - 30);
            if (kind == BADLY_SCALED) *element *= ldexpl(1, (int)(30 * i / n - 30 * j / n));
        }
    if (kind == NOT_FINITE) *dense_at(a, n - 1, 0) = n % 2 ? NAN : INFINITY;
    return a;
}

static void require_all_nan(sample x) {
    for (int64_t i = 0; i < x.size; i++) assert_true(isnan(creall(x.values[i])));
}

static void require_exact_pairs(sample values, sample vectors) {
    int64_t n = dense_rows(vectors);
    for (int64_t j = 0; j < n; j++) {
        int64_t own = j;
        if (cimagl(values.values[own]) > 0) j++;
        assert_true(j < n && values.values[j] == conjl(values.values[own]));
        for (int64_t i = 0; i < n; i++)
            assert_true(*dense_at(vectors, i, j) == conjl(*dense_at(vectors, i, own)));
    }
}

static void require_unit_vectors_in_phase(sample vectors, long double bound) {
    int64_t n = dense_rows(vectors);
    for (int64_t j = 0; j < n; j++) {
        number sum = 0, square = 0;
        for (int64_t i = 0; i < n; i++) {
            sum += *dense_at(vectors, i, j) / ((long double)i + (long double)M_PI);
            square += *dense_at(vectors, i, j) * conjl(*dense_at(vectors, i, j));
        }
        require_that(cabsl(square - 1) <= bound, "vector %d has length^2 %Lg", (int)j,
                     creall(square));
        assert_true(cabsl(sum - cabsl(sum)) <= bound);
    }
}

static void judge(sample a, sample values, sample vectors, int kind) {
    int64_t n = dense_rows(a);
    sample got = dense_zeros(vectors.dtype, DIMS(n, n));
    for (int64_t i = 0; i < n * n; i++) got.values[i] = vectors.values[i] * values.values[i % n];
    double ratio = in_ulps(
        residual_ratio(got, dense_product(a, vectors), dense_norm(a) * dense_norm(vectors), n));
    require_that(ratio < LAPACK_THRESHOLD, "%s of order %d and kind %d has the residual %g",
                 nd_dtype_name(a.dtype), (int)n, kind, ratio);
    require_unit_vectors_in_phase(vectors, ldexpl(4 * n, vectors.dtype == ND_C64 ? -23 : -52));
    if (a.dtype != vectors.dtype) require_exact_pairs(values, vectors);
}

static sample read_despite_failure(nd_array *result, nd_status failure, int64_t index) {
    require_made(result);
    assert_int_equal(nd_check(result), failure);
    assert_int_equal(nd_error_index(), index);
    require_ok(nd_clear_failure(result));
    return dense_read(result);
}

/* The last of the kinds is NOT_FINITE. */
static void try_batch(nd_runtime *rt, nd_dtype dtype, int64_t n, const int *kinds, int64_t count) {
    sample a = dense_zeros(dtype, DIMS(count, n, n));
    for (int64_t i = 0; i < count; i++)
        memcpy(dense_matrix(a, i).values, make_matrix(dtype, n, kinds[i]).values,
               (size_t)(n * n) * sizeof(number));
    nd_array *given = sample_upload(rt, &a, (layout)(n % LAYOUT_COUNT), 0), *w = NULL, *v = NULL;
    require_ok(nd_eig(given, &w, &v));
    sample statuses = dense_read(nd_batch_status(v));
    sample values = read_despite_failure(w, ND_ERROR_NO_CONVERGENCE, count - 1);
    sample vectors = read_despite_failure(v, ND_ERROR_NO_CONVERGENCE, count - 1);
    sample alone = read_despite_failure(nd_eigvals(given), ND_ERROR_NO_CONVERGENCE, count - 1);
    for (int64_t i = 0; i < count - 1; i++) {
        assert_true(statuses.values[i] == ND_OK && dense_is_finite(dense_vector(alone, i)));
        judge(dense_matrix(a, i), dense_vector(values, i), dense_matrix(vectors, i), kinds[i]);
    }
    assert_true(statuses.values[count - 1] == ND_ERROR_NO_CONVERGENCE);
    require_all_nan(dense_vector(values, count - 1));
    require_all_nan(dense_vector(alone, count - 1));
    require_all_nan(dense_matrix(vectors, count - 1));
    dense_forget();
}

static void hard_matrices_have_eigenpairs(void **state) {
    static const int kinds[] = {FLAVOUR_RANDOM, FLAVOUR_HUGE, FLAVOUR_TINY,   FLAVOUR_HALF_RANK,
                                FLAVOUR_ONES,   FLAVOUR_ZERO, FLAVOUR_GRADED, CYCLE,
                                JORDAN,         BADLY_SCALED, WILD,           NOT_FINITE};
    for (size_t i = 0; i < COUNT(dtypes); i++) {
        try_batch(*state, dtypes[i], i % 2 ? 3 : 6, kinds, COUNT(kinds));
        if (strcmp(backend_name(), "sim") == 0) continue;
        try_batch(*state, dtypes[i], 32, kinds, COUNT(kinds));
        try_batch(*state, dtypes[i], 33, kinds, COUNT(kinds));
    }
    try_batch(*state, ND_F32, 32, (const int[]){FLAVOUR_RANDOM, NOT_FINITE}, 2);
}

static void try_alone(nd_runtime *rt, nd_dtype dtype, int64_t n, int kind) {
    sample a = make_matrix(dtype, n, kind);
    nd_array *given = sample_upload(rt, &a, LAYOUT_C, 0), *w = NULL, *v = NULL;
    require_ok(nd_eig(given, &w, &v));
    judge(a, dense_vector(dense_read(w), 0), dense_read(v), kind);
    assert_true(dense_is_finite(dense_read(nd_eigvals(given))));
    dense_forget();
}

/* Only single matrices this large go to cuSOLVER. */
static void large_matrices_have_eigenpairs(void **state) {
    for (int kind = 0; kind < NOT_FINITE; kind++)
        if (kind != FLAVOUR_SUBNORMAL && kind != FLAVOUR_BRINK)
            try_alone(*state, kind % 2 ? ND_C128 : ND_C64, 56, kind);
    bool is_cuda = strcmp(backend_name(), "cuda") == 0;
    try_alone(*state, ND_F32, is_cuda ? 352 : 34, FLAVOUR_HUGE);
    try_alone(*state, ND_F64, is_cuda ? 232 : 34, CYCLE);
    try_alone(*state, ND_F64, is_cuda ? 232 : 34, BADLY_SCALED);
}

static void an_earlier_failure_passes_through(void **state) {
    nd_array *w = NULL, *v = NULL;
    require_ok(nd_eig(nd_inv(nd_zeros(*state, ND_F64, SHAPE(40, 40))), &w, &v));
    assert_int_equal(nd_check(w), ND_ERROR_SINGULAR);
    assert_int_equal(nd_check(v), ND_ERROR_SINGULAR);
}

static void a_generalised_problem_fails_by_itself(void **state) {
    enum { GOOD, INDEFINITE_B, NAN_IN_A, INFINITE_B, PROBLEMS, ORDER = 4 };
    uint64_t seed = 1;
    dims shape = DIMS(PROBLEMS, ORDER, ORDER);
    sample a = dense_generate(ND_C64, shape, FLAVOUR_RANDOM, HERMITIAN, &seed);
    sample b = dense_generate(ND_C64, shape, FLAVOUR_RANDOM, POSITIVE_DEFINITE, &seed);
    *dense_at(dense_matrix(b, INDEFINITE_B), 2, 2) = -1;
    *dense_at(dense_matrix(a, NAN_IN_A), 2, 1) = NAN;
    *dense_at(dense_matrix(b, INFINITE_B), ORDER - 1, ORDER - 1) = INFINITY;
    nd_array *w = NULL, *v = NULL;
    require_ok(nd_eigh_generalized(sample_upload(*state, &a, LAYOUT_C, 0),
                                   sample_upload(*state, &b, LAYOUT_F, 0), &w, &v));
    sample statuses = dense_read(nd_batch_status(w));
    assert_true(statuses.values[GOOD] == ND_OK && statuses.values[INFINITE_B] != ND_OK);
    assert_true(statuses.values[INDEFINITE_B] == ND_ERROR_NOT_POSITIVE_DEFINITE);
    assert_true(statuses.values[NAN_IN_A] == ND_ERROR_NO_CONVERGENCE);
    sample values = read_despite_failure(w, ND_ERROR_NOT_POSITIVE_DEFINITE, INDEFINITE_B);
    sample vectors = read_despite_failure(v, ND_ERROR_NOT_POSITIVE_DEFINITE, INDEFINITE_B);
    for (int i = GOOD + 1; i < PROBLEMS; i++) {
        require_all_nan(dense_vector(values, i));
        require_all_nan(dense_matrix(vectors, i));
    }
    sample x = dense_matrix(vectors, GOOD), adjoint = dense_adjoint(x);
    assert_true(product_ratio(adjoint, dense_product(dense_matrix(b, GOOD), x),
                              dense_identity(ND_C64, ORDER)) < LAPACK_THRESHOLD);
    assert_true(product_ratio(adjoint, dense_product(dense_matrix(a, GOOD), x),
                              dense_diagonal(dense_vector(values, GOOD), ORDER, ORDER)) <
                LAPACK_THRESHOLD);
    dense_forget();
}

static const struct CMUnitTest tests[] = {
    runtime_test(hard_matrices_have_eigenpairs),
    runtime_test(large_matrices_have_eigenpairs),
    runtime_test(an_earlier_failure_passes_through),
    runtime_test(a_generalised_problem_fails_by_itself),
};
CONFORMANCE_GROUP(batched_eig, tests)
