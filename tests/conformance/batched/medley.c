#include "medley.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static bool is_cpu(void) { return strcmp(backend_name(), "cpu") == 0; }

/* A module under test may stand before the CPU's kernels, or in their place. */
static void note_first_solver(void *user, const nd_property *property) {
    const char *own = "simd-solvers";
    if (property->group && strcmp(property->group, "providers") == 0 &&
        strcmp(property->key, "lapack") == 0)
        *(bool *)user = strncmp(property->text, own, strlen(own)) == 0;
}

bool lists_own_kernels(nd_runtime *rt) {
    bool is_first = false;
    if (is_cpu()) require_ok(nd_properties_visit(rt, note_first_solver, &is_first));
    return is_first || lists_fastsolve(rt);
}

static bool is_emulated(nd_runtime *rt) {
    int64_t launches = 0;
    return nd_counter(rt, "sim.launches", &launches) == ND_OK;
}

static long double singular_value(const medley *batch, hardship kind, int64_t i) {
    long double ulp = is_single(batch) ? FLT_EPSILON : DBL_EPSILON;
    long double place = batch->k > 1 ? (long double)i / (long double)(batch->k - 1) : 0;
    switch (kind) {
    case HARDSHIP_REPEATED: return i % 2 ? 1 : 0.5L;
    case HARDSHIP_CLUSTERED: return 1 - 4 * ulp * (long double)i;
    case HARDSHIP_ILL_CONDITIONED: return powl(100 * ulp, place);
    case HARDSHIP_BARELY_REGULAR: return powl(ulp, place);
    default: return i == 0;
    }
}

/* The columns of a random unitary matrix, by Gram and Schmidt, as rows. */
static sample random_basis(medley *batch, int64_t length) {
    sample basis = dense_generate(is_complex(batch) ? ND_C128 : ND_F64, DIMS(batch->k, length),
                                  FLAVOUR_RANDOM, GENERAL, &batch->seed);
    for (int64_t i = 0; i < batch->k; i++)
        for (int64_t j = 0; j <= i; j++) {
            number *row = dense_at(basis, i, 0), *earlier = dense_at(basis, j, 0);
            number product = 0;
            for (int64_t l = 0; l < length; l++) product += row[l] * conjl(earlier[l]);
            number weight = j < i ? product : 1 - 1 / sqrtl(creall(product));
            for (int64_t l = 0; l < length; l++) row[l] -= weight * earlier[l];
        }
    return basis;
}

static sample with_singular_values(medley *batch, hardship kind, symmetry form) {
    sample left = random_basis(batch, batch->m);
    sample right = form == GENERAL ? random_basis(batch, batch->n) : left;
    left = dense_adjoint(left);
    for (int64_t j = 0; j < batch->k; j++) {
        long double value = singular_value(batch, kind, j);
        if (form == HERMITIAN && j % 3 == 1) value = -value;
        for (int64_t i = 0; i < batch->m; i++) *dense_at(left, i, j) *= value;
    }
    return dense_product(left, right);
}

/* Norms stay representable, and no entry that matters is subnormal. */
static long double scale_of(const medley *batch, hardship kind) {
    if (kind == HARDSHIP_NEAR_OVERFLOW) return (is_single(batch) ? FLT_MAX : DBL_MAX) / 256;
    if (kind == HARDSHIP_NEAR_UNDERFLOW) return (is_single(batch) ? FLT_MIN : DBL_MIN) * 0x1p16;
    return 1;
}

static void round_scaled(const medley *batch, sample matrix, hardship kind) {
    for (int64_t i = 0; i < matrix.size; i++) {
        number value = matrix.values[i] * scale_of(batch, kind);
        matrix.values[i] = is_single(batch) ? (float complex)value : (double complex)value;
    }
}

static long double grade(const medley *batch, int64_t index, int64_t count) {
    return powl(is_single(batch) ? FLT_EPSILON : DBL_EPSILON, (long double)index / count);
}

static sample make_matrix(medley *batch, hardship kind, symmetry form) {
    flavour plain = kind == HARDSHIP_ONES   ? FLAVOUR_ONES
                    : kind == HARDSHIP_ZERO ? FLAVOUR_ZERO
                                            : FLAVOUR_RANDOM;
    sample made =
        kind >= HARDSHIP_REPEATED && kind <= HARDSHIP_RANK_ONE && kind != HARDSHIP_GRADED
            ? with_singular_values(batch, kind, form)
            : dense_generate(batch->dtype, DIMS(batch->m, batch->n), plain, form, &batch->seed);
    for (int64_t i = 0; kind == HARDSHIP_GRADED && i < made.size; i++)
        made.values[i] *=
            grade(batch, i / batch->n, batch->m) * grade(batch, i % batch->n, batch->n);
    round_scaled(batch, made, kind);
    for (int64_t i = 0; form != GENERAL && i < batch->n; i++) {
        for (int64_t j = 0; j < i; j++) *dense_at(made, j, i) = conjl(*dense_at(made, i, j));
        *dense_at(made, i, i) = creall(*dense_at(made, i, i));
    }
    if (kind == HARDSHIP_NAN) *dense_at(made, batch->k / 2, batch->k / 2) = NAN;
    return made;
}

sample medley_sides(medley *batch, int64_t columns) {
    sample made = dense_generate(batch->dtype, DIMS(batch->distinct, batch->m, columns),
                                 FLAVOUR_RANDOM, GENERAL, &batch->seed);
    for (int64_t i = 0; i < batch->distinct; i++)
        round_scaled(batch, dense_matrix(made, i), hardship_of(i));
    return made;
}

nd_array *medley_upload(const medley *batch, sample values) {
    nd_array *distinct = sample_upload(batch->rt, &values, batch->how, 0);
    require_made(distinct);
    if (batch->count == batch->distinct) return distinct;
    size_t period = (size_t)values.size * nd_dtype_size(values.dtype);
    size_t periods = (size_t)(batch->count / batch->distinct + 1);
    char *all = malloc(period * periods);
    require(all);
    require_ok(nd_read(distinct, all, period));
    for (size_t i = 1; i < periods; i++) memcpy(all + i * period, all, period);
    values.shape.extents[0] = batch->count;
    nd_array *made =
        nd_from_host(batch->rt, values.dtype, values.shape.rank, values.shape.extents, all);
    free(all);
    require_made(made);
    return made;
}

/* In fastsolve, a matrix's results do not depend on its place or its neighbours. */
static void require_periodic(const medley *batch, const nd_array *result) {
    size_t each =
        (size_t)(nd_array_size(result) / batch->count) * nd_dtype_size(nd_array_dtype(result));
    char *all = malloc(each * (size_t)batch->count);
    require(all);
    require_ok(nd_read(result, all, each * (size_t)batch->count));
    size_t index = 0;
    while (index < (size_t)batch->count &&
           memcmp(all + index * each, all + index % MEDLEY_PERIOD * each, each) == 0)
        index++;
    free(all);
    assert_int_equal(index, batch->count);
}

sample medley_read(const medley *batch, nd_array *result) {
    require_made(result);
    require_ok(nd_clear_failure(result));
    if (batch->count == batch->distinct) return dense_read(result);
    if (lists_own_kernels(batch->rt)) require_periodic(batch, result);
    int64_t last = (batch->count / MEDLEY_PERIOD - 1) * MEDLEY_PERIOD;
    return dense_read(nd_slice(result, 0, last, last + MEDLEY_PERIOD, 1));
}

void medley_judge(const medley *batch, const char *what, int64_t index, double ratio) {
    require_that(ratio < LAPACK_THRESHOLD, "%s of %s %d x %d x %d in layout %d: matrix %d has %g",
                 what, nd_dtype_name(batch->dtype), (int)batch->count, (int)batch->m, (int)batch->n,
                 (int)batch->how, (int)index, ratio);
}

void try_medley(nd_runtime *rt, const medley_test *test, nd_dtype dtype, dims shape) {
    int64_t count = shape.extents[0], m = shape.extents[1], n = shape.extents[2];
    medley batch = {.rt = rt,
                    .dtype = dtype,
                    .count = count,
                    .m = m,
                    .n = n,
                    .k = m < n ? m : n,
                    .distinct = count < MEDLEY_PERIOD ? count : MEDLEY_PERIOD,
                    .how = (layout)((count + n) % LAYOUT_COUNT),
                    .seed = (uint64_t)(1000 * m + n)};
    batch.values = dense_zeros(dtype, DIMS(batch.distinct, m, n));
    for (int64_t i = 0; i < batch.distinct; i++)
        memcpy(dense_matrix(batch.values, i).values,
               make_matrix(&batch, hardship_of(i), test->form).values,
               (size_t)(m * n) * sizeof(number));
    const char *provider = is_cpu() ? ":simd-solvers" : ":fastsolve";
    int64_t before = calls_taken(rt, provider), all_before = calls_taken(rt, "");
    nd_scope_begin(rt);
    batch.a = medley_upload(&batch, batch.values);
    test->check(&batch);
    nd_scope_end(rt);
    dense_forget();
    if (!lists_own_kernels(rt) || (is_cpu() && m + n - batch.k > 256)) return;
    assert_int_equal(calls_taken(rt, provider) - before, 1);
    assert_int_equal(calls_taken(rt, "") - all_before, 1);
}

/* Other providers have no special orders or grids, and are slow at long batches. */
void sweep_medleys(nd_runtime *rt, const medley_test *test) {
    bool thorough = lists_own_kernels(rt);
    for (int64_t n = 1; n <= 32; n += thorough ? 1 : n + 1)
        try_medley(rt, test, ND_F32, DIMS(n <= 8 ? MEDLEY_PERIOD : HARDSHIP_COUNT, n, n));
    try_medley(rt, test, ND_F64, DIMS(MEDLEY_PERIOD, 3, 3));
    try_medley(rt, test, ND_F64, DIMS(HARDSHIP_COUNT, thorough ? 32 : 9, thorough ? 32 : 9));
    if (thorough) try_medley(rt, test, ND_F64, DIMS(HARDSHIP_COUNT, 21, 21));
    static const int64_t complex_orders[][2] = {{2, 3},  {8, 24}, {1, 32}, {4, 17},
                                                {13, 2}, {22, 4}, {32, 29}};
    for (size_t i = 0; i < (thorough ? COUNT(complex_orders) : 1); i++)
        for (int wide = 0; wide < 2; wide++) {
            int64_t n = complex_orders[i][wide];
            try_medley(rt, test, wide ? ND_C128 : ND_C64,
                       DIMS(n <= 8 ? MEDLEY_PERIOD : HARDSHIP_COUNT, n, n));
        }
    try_medley(rt, test, ND_F32, DIMS(1, 5, 5));
    bool is_gpu = lists_fastsolve(rt) && !is_emulated(rt);
    try_medley(rt, test, ND_F32, DIMS(is_gpu ? 270000 : 100, 3, 3));
    /* Each matrix comes in several lanes and threads, and the last group is ragged. */
    for (nd_dtype dtype = ND_F32; is_cpu() && dtype <= ND_C128; dtype++)
        try_medley(rt, test, dtype, DIMS(5 * MEDLEY_PERIOD + (int)dtype % 4, 11, 11));
}
