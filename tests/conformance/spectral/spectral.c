/* Eigh and the SVD on batches of hard matrices that are too large for a lane group. */
#include "../lapack/dense.h"

#include <float.h>
#include <math.h>

/* Bands that are hard for divide and conquer, or for the QR iteration, follow the flavours of
 * dense.h. A hollow one has zeros on its diagonal. */
enum { GLUED = FLAVOUR_COUNT, CLUSTERED, GRADED_BAND, RISING_BAND, HOLLOW, NOT_FINITE, KINDS };

enum { ALL_KINDS = (1 << KINDS) - 1, FEW_KINDS = 1 << FLAVOUR_RANDOM | 1 << FLAVOUR_HALF_RANK };

typedef struct batch {
    nd_dtype dtype;
    int64_t m, n;
    unsigned kinds; /* a bit for each matrix */
    bool full;      /* U and VH are square */
} batch;

/* For eigh, `left` has the eigenvectors, and `right` is their adjoint. */
typedef struct factors {
    sample left, values, right;
} factors;

static bool is_single(nd_dtype dtype) { return dtype == ND_F32 || dtype == ND_C64; }

static bool emulates_fastsolve(nd_runtime *rt) {
    return lists_fastsolve(rt) && strcmp(backend_name(), "sim") == 0;
}

static sample make_band(const batch *b, int kind, symmetry form) {
    long double ulp = is_single(b->dtype) ? FLT_EPSILON : DBL_EPSILON;
    int64_t k = b->m < b->n ? b->m : b->n;
    sample a = dense_zeros(b->dtype, DIMS(b->m, b->n));
    for (int64_t i = 0; i < k; i++) {
        int64_t depth = kind == RISING_BAND ? k - 1 - i : kind == HOLLOW ? 0 : i;
        long double grade = powl(ulp, 3.0L * (long double)depth / (long double)k);
        long double wilkinson = fabsl((long double)(i % 11 - 5));
        long double glue = i % 11 == 10 ? sqrtl(ulp) : 1;
        *dense_at(a, i, i) = kind == GLUED ? wilkinson : kind == CLUSTERED ? 1 : grade;
        if (kind == HOLLOW && i % 7 % 3 == 0) *dense_at(a, i, i) = 0;
        if (i + 1 == k) break;
        *dense_at(a, i, i + 1) = kind == GLUED ? glue : kind == CLUSTERED ? 24 * ulp : grade;
        if (form == HERMITIAN) *dense_at(a, i + 1, i) = *dense_at(a, i, i + 1);
    }
    return dense_scaled(a, 1);
}

static sample make_matrix(const batch *b, int kind, symmetry form) {
    if (kind >= GLUED && kind != NOT_FINITE) return make_band(b, kind, form);
    uint64_t seed = (uint64_t)(1000 * b->m + b->n);
    flavour plain = kind == NOT_FINITE ? FLAVOUR_RANDOM : (flavour)kind;
    sample a = dense_generate(b->dtype, DIMS(b->m, b->n), plain, form, &seed);
    if (kind == NOT_FINITE) *dense_at(a, b->m - 1, b->n / 2) = b->m % 2 ? NAN : INFINITY;
    return a;
}

static sample make_batch(const batch *b, symmetry form) {
    sample all = dense_zeros(b->dtype, DIMS(__builtin_popcount(b->kinds), b->m, b->n));
    for (int kind = 0, index = 0; kind < KINDS; kind++)
        if (b->kinds >> kind & 1)
            memcpy(dense_matrix(all, index++).values, make_matrix(b, kind, form).values,
                   (size_t)(b->m * b->n) * sizeof(number));
    return all;
}

static sample read_result(const batch *b, nd_array *result) {
    require_made(result);
    assert_int_equal(nd_check(result), b->kinds >> NOT_FINITE ? ND_ERROR_NO_CONVERGENCE : ND_OK);
    require_ok(nd_clear_failure(result));
    return dense_read(result);
}

static factors decompose(const batch *b, const nd_array *a, symmetry form) {
    nd_array *left = NULL, *values = NULL, *right = NULL;
    require_ok(form == HERMITIAN ? nd_eigh(a, &values, &left)
                                 : nd_svd_ex(a, b->full, &left, &values, &right));
    sample vectors = read_result(b, left);
    return (factors){vectors, read_result(b, values),
                     right ? read_result(b, right) : dense_adjoint(vectors)};
}

static factors member(factors all, int64_t index) {
    return (factors){dense_matrix(all.left, index), dense_vector(all.values, index),
                     dense_matrix(all.right, index)};
}

static void judge(const batch *b, int kind, const char *what, double ratio) {
    require_that(ratio < LAPACK_THRESHOLD, "%s of %s %d x %d, kind %d: %g", what,
                 nd_dtype_name(b->dtype), (int)b->m, (int)b->n, kind, ratio);
}

static void judge_matrix(const batch *b, int kind, symmetry form, sample a, factors f,
                         sample values_alone) {
    if (kind == NOT_FINITE) {
        sample all[] = {f.left, f.values, f.right, values_alone};
        for (size_t i = 0; i < COUNT(all); i++)
            for (int64_t j = 0; j < all[i].size; j++) require(isnan(creall(all[i].values[j])));
        return;
    }
    int64_t longer = b->m > b->n ? b->m : b->n;
    long double scale = dense_norm(a) * (kind == FLAVOUR_SUBNORMAL ? SUBNORMAL_LOSS : 1);
    sample middle = dense_diagonal(f.values, dense_columns(f.left), dense_rows(f.right));
    sample product = dense_product(dense_product(f.left, middle), f.right);
    judge(b, kind, "the residual", in_ulps(residual_ratio(product, a, scale, longer)));
    judge(b, kind, "the left vectors", orthogonality_ratio(f.left));
    judge(b, kind, "the right vectors", orthogonality_ratio(dense_adjoint(f.right)));
    judge(b, kind, "the values alone",
          in_ulps(residual_ratio(values_alone, f.values, scale * f.values.size, longer)));
    for (int64_t i = 1; i < f.values.size; i++) {
        long double before = creall(f.values.values[i - 1]), here = creall(f.values.values[i]);
        require(form == HERMITIAN ? before <= here : before >= here && here >= 0);
    }
}

static void check_batch(nd_runtime *rt, const batch *b, symmetry form) {
    sample all = make_batch(b, form);
    nd_scope_begin(rt);
    nd_array *a = sample_upload(rt, &all, (layout)((b->m + b->dtype) % LAYOUT_COUNT), 0);
    factors f = decompose(b, a, form);
    sample alone = read_result(b, form == HERMITIAN ? nd_eigvalsh(a) : nd_svdvals(a));
    nd_scope_end(rt);
    for (int kind = 0, index = 0; kind < KINDS; kind++) {
        if (!(b->kinds >> kind & 1)) continue;
        judge_matrix(b, kind, form, dense_matrix(all, index), member(f, index),
                     dense_vector(alone, index));
        index++;
    }
    dense_forget();
}

static void try_batch(nd_runtime *rt, const batch *b, symmetry form) {
    bool is_simd = strcmp(backend_name(), "cpu") == 0 && b->kinds == ALL_KINDS;
    const char *provider = is_simd ? ":simd-solvers" : ":fastsolve";
    int64_t ours = calls_taken(rt, provider), calls = calls_taken(rt, "");
    check_batch(rt, b, form);
    if (!is_simd && !emulates_fastsolve(rt)) return;
    assert_int_equal(calls_taken(rt, provider) - ours, 2);
    assert_int_equal(calls_taken(rt, "") - calls, 2);
}

/* The last two start as triangles in global memory, and move on chip. */
static void eigenvectors_are_orthogonal_for_every_kind(void **state) {
    static const batch batches[] = {{ND_F32, 33, 33, ALL_KINDS, false},
                                    {ND_F64, 36, 36, ALL_KINDS, false},
                                    {ND_C64, 35, 35, ALL_KINDS, false},
                                    {ND_F32, 64, 64, FEW_KINDS, false},
                                    {ND_F32, 213, 213, 1 << FLAVOUR_RANDOM, false},
                                    {ND_C128, 110, 110, 1 << FLAVOUR_RANDOM, false}};
    for (size_t i = 0; i < COUNT(batches); i++) try_batch(*state, &batches[i], HERMITIAN);
}

/* The matrix of 1000 rows starts in global memory and moves on chip. */
static void singular_vectors_are_orthogonal_for_every_kind(void **state) {
    static const batch batches[] = {
        {ND_F32, 33, 33, ALL_KINDS, false}, {ND_F64, 41, 34, ALL_KINDS, true},
        {ND_C64, 20, 37, ALL_KINDS, false}, {ND_F32, 60, 3, ALL_KINDS, false},
        {ND_F32, 40, 1, FEW_KINDS, true},   {ND_F64, 64, 64, FEW_KINDS, false},
        {ND_C64, 70, 66, FEW_KINDS, true},  {ND_C128, 1000, 9, FEW_KINDS, false}};
    for (size_t i = 0; i < COUNT(batches); i++) try_batch(*state, &batches[i], GENERAL);
}

static void long_columns_go_through_qr(void **state) {
    enum { HARD = FEW_KINDS | 1 << FLAVOUR_ONES | 1 << FLAVOUR_HUGE | 1 << NOT_FINITE };
    check_batch(*state, &(batch){ND_F32, 1030, 66, HARD, false}, GENERAL);
    if (emulates_fastsolve(*state))
        require(counter(*state, "calls.decomposed") >= 2 && calls_taken(*state, ":fastsolve") >= 2);
}

static void require_same(sample x, sample y) {
    for (int64_t i = 0; i < x.size; i++) require(x.values[i] == y.values[i]);
}

static void require_same_factors(factors x, factors y) {
    require_same(x.left, y.left);
    require_same(x.values, y.values);
    require_same(x.right, y.right);
}

/* Backwards, each matrix has another lane and other neighbours. One thread has the widest groups.
 */
static void compare_simd_groups(nd_runtime *rt) {
    nd_runtime *serial = open_runtime("cpu.threads=1");
    for (int i = 0; i < 4; i++) {
        symmetry form = i % 2 ? HERMITIAN : GENERAL;
        batch b = {i / 2 ? ND_C128 : ND_F32, 34, 34, ALL_KINDS, false};
        sample all = make_batch(&b, form);
        factors forwards = decompose(&b, sample_upload(rt, &all, LAYOUT_C, 0), form);
        nd_array *reversed = nd_flip_ex(sample_upload(serial, &all, LAYOUT_F, 0), 1, (int[]){0});
        factors backwards = decompose(&b, reversed, form);
        for (int kind = 0; kind < NOT_FINITE; kind++)
            require_same_factors(member(forwards, kind), member(backwards, KINDS - 1 - kind));
        dense_forget();
    }
    close_runtime(serial);
}

/* A device with so little memory takes the batch in several chunks. */
static void results_depend_on_neither_neighbours_nor_chunks(void **state) {
    if (strcmp(backend_name(), "cpu") == 0) {
        compare_simd_groups(*state);
        return;
    }
    if (!emulates_fastsolve(*state)) skip();
    nd_runtime *rt = open_runtime("sim.device_memory=4MiB sim.page_size=0");
    batch many = {ND_F32, 34, 34, ALL_KINDS, false}, one = {ND_F32, 34, 34, 1 << GLUED, false};
    sample all = make_batch(&many, GENERAL), lone = make_batch(&one, GENERAL);
    factors alone = decompose(&one, sample_upload(rt, &lone, LAYOUT_F, 0), GENERAL);
    int64_t for_one = counter(rt, "sim.launches");
    factors among = member(decompose(&many, sample_upload(rt, &all, LAYOUT_C, 0), GENERAL), GLUED);
    require(counter(rt, "sim.launches") - for_one > 2 * for_one);
    require_same_factors(alone, among);
    dense_forget();
    close_runtime(rt);
}

/* Columns start off chip, the last leaf is short or empty, and the last panel is padded. */
static void the_whole_device_takes_every_kind(void **state) {
    (void)state;
    static const batch batches[] = {{ND_F32, 33, 33, ALL_KINDS, false},
                                    {ND_F64, 35, 35, ALL_KINDS, false},
                                    {ND_C64, 34, 34, ALL_KINDS, false},
                                    {ND_C128, 41, 41, FEW_KINDS | 1 << GLUED, false},
                                    {ND_F64, 101, 101, 1 << FLAVOUR_RANDOM, false},
                                    {ND_F32, 64, 64, FEW_KINDS, false}};
    nd_runtime *rt = open_runtime("fastsolve.thresholds=lowered");
    for (size_t i = 0; i < COUNT(batches); i++) {
        bool emulated = emulates_fastsolve(rt);
        int64_t launches = emulated ? counter(rt, "sim.launches") : 0;
        try_batch(rt, &batches[i], HERMITIAN);
        if (emulated) require(counter(rt, "sim.launches") - launches > 50);
    }
    close_runtime(rt);
}

/* The last panel is short or has one row, updates are delayed, and the chase has several tiles. */
static void two_stages_take_every_kind(void **state) {
    if (!lists_fastsolve(*state)) skip();
    static const batch batches[] = {{ND_F32, 105, 105, FEW_KINDS | 1 << GLUED, false},
                                    {ND_F64, 131, 131, 1 << FLAVOUR_RANDOM, false},
                                    {ND_C64, 129, 129, 1 << FLAVOUR_RANDOM, false},
                                    {ND_C128, 106, 106, 1 << FLAVOUR_RANDOM, false}};
    nd_runtime *rt = open_runtime("fastsolve.thresholds=lowered");
    for (size_t i = 0; i < COUNT(batches); i++) {
        batch b = batches[i];
        if (!emulates_fastsolve(rt)) b.kinds = ALL_KINDS;
        try_batch(rt, &b, HERMITIAN);
    }
    assert_int_equal(calls_taken(rt, emulates_fastsolve(rt) ? ":lapacke" : ":cusolver"), 0);
    close_runtime(rt);
}

static double norm_of(const nd_array *x) {
    double norm = NAN;
    require_ok(nd_item(nd_norm(x), &norm));
    return norm;
}

/* A dense matrix with the eigenvalues of `a`. */
static nd_array *reflected(nd_runtime *rt, const nd_array *a, int64_t n) {
    nd_dtype dtype = nd_array_dtype(a);
    nd_array *v = nd_normal(rt, dtype, SHAPE(n, 1), 1), *outer = nd_matmul(v, nd_adjoint(v));
    nd_array *h = nd_sub(nd_eye(rt, dtype, n), nd_div(nd_add(outer, outer), nd_norm(outer)));
    return nd_matmul(nd_matmul(h, a), h);
}

/* The host is too slow to judge these, so the device does. */
static void judge_on_device(nd_runtime *rt, const batch *b, int kind, const nd_array *a) {
    nd_array *values = NULL, *v = NULL;
    require_ok(nd_eigh(a, &values, &v));
    double unit = (is_single(b->dtype) ? FLT_EPSILON : DBL_EPSILON) * sqrt((double)b->n);
    double scale = unit * norm_of(a);
    judge(b, kind, "the residual", norm_of(nd_sub(nd_matmul(a, v), nd_mul(v, values))) / scale);
    judge(b, kind, "the values alone", norm_of(nd_sub(nd_eigvalsh(a), values)) / scale);
    nd_array *identity = nd_eye(rt, b->dtype, b->n);
    judge(b, kind, "the vectors",
          norm_of(nd_sub(nd_matmul(nd_adjoint(v), v), identity)) / (unit * norm_of(identity)));
}

/* On a GPU the longer ones start off chip, and the last ones take two stages. */
static void large_matrices_are_as_accurate(void **state) {
    static const batch batches[] = {{ND_F32, 3001, 3001, 0, false}, {ND_F64, 2100, 2100, 0, false},
                                    {ND_C64, 1024, 1024, 0, false}, {ND_C128, 777, 777, 0, false},
                                    {ND_F32, 300, 300, 0, false},   {ND_F32, 6001, 6001, 0, false},
                                    {ND_F64, 8500, 8500, 0, false}, {ND_C64, 4610, 4610, 0, false},
                                    {ND_C128, 3333, 3333, 0, false}};
    nd_runtime *rt = *state;
    if (strcmp(backend_name(), "cuda") != 0 || !lists_fastsolve(rt)) skip();
    for (const batch *b = batches; b < batches + COUNT(batches); b++) {
        if (b->n > most_test_order(rt)) continue;
        nd_scope_begin(rt);
        nd_array *x = nd_normal(rt, b->dtype, SHAPE(b->n, b->n), 2), *few = nd_slice(x, 1, 0, 5, 1);
        judge_on_device(rt, b, FLAVOUR_RANDOM, nd_add(x, nd_adjoint(x)));
        judge_on_device(rt, b, FLAVOUR_HALF_RANK, nd_matmul(few, nd_adjoint(few)));
        bool is_quick = b->n < 2500 && b->n < most_test_order(rt) / 2;
        for (int kind = GLUED; kind < NOT_FINITE && is_quick; kind++) {
            sample band = make_band(b, kind, HERMITIAN);
            nd_array *a = sample_upload(rt, &band, LAYOUT_C, 0);
            judge_on_device(rt, b, kind, a);
            judge_on_device(rt, b, kind, reflected(rt, a, b->n));
            dense_forget();
        }
        nd_scope_end(rt);
    }
}

typedef struct recorded_eigh {
    nd_array *a, *values, *vectors;
} recorded_eigh;

static nd_status call_eigh(void *user) {
    recorded_eigh *self = user;
    return nd_eigh(self->a, &self->values, &self->vectors);
}

static void a_replay_solves_the_new_matrix(void **state) {
    if (!lists_fastsolve(*state)) skip();
    nd_runtime *rt = open_runtime("fastsolve.thresholds=lowered");
    batch b = {ND_F64, 35, 35, 1 << FLAVOUR_RANDOM, false};
    sample first = make_matrix(&b, GLUED, HERMITIAN);
    sample second = make_matrix(&b, FLAVOUR_RANDOM, HERMITIAN);
    recorded_eigh call = {.a = sample_upload(rt, &first, LAYOUT_C, 0)};
    nd_recording *recording = nd_record(rt, call_eigh, &call);
    require_made(recording);
    require_ok(nd_assign(call.a, sample_upload(rt, &second, LAYOUT_C, 0)));
    require_ok(nd_replay(recording));
    factors direct = decompose(&b, call.a, HERMITIAN);
    require_same(direct.left, dense_read(call.vectors));
    require_same(direct.values, dense_read(call.values));
    nd_recording_release(recording);
    dense_forget();
    close_runtime(rt);
}

/* The matrix and its vectors fit, but the four squares of workspace do not. */
static void the_next_provider_takes_over_when_memory_is_short(void **state) {
    if (!emulates_fastsolve(*state)) skip();
    nd_runtime *rt = open_runtime("fastsolve.thresholds=lowered memory.device_limit=512KiB");
    check_batch(rt, &(batch){ND_F64, 100, 100, 1 << FLAVOUR_RANDOM, false}, HERMITIAN);
    assert_int_equal(calls_taken(rt, ":lapacke"), 1);
    assert_int_equal(calls_taken(rt, ":fastsolve"), 1); /* the values alone need one square */
    close_runtime(rt);
}

/* A lone SYEVD is otherwise the whole device's at any order. */
static void blocks_do_not_poll_the_hosts_memory(void **state) {
    if (!emulates_fastsolve(*state)) skip();
    nd_runtime *rt = open_runtime("sim.allocator=caching-zero sim.memory=zero-copy");
    nd_array *a = nd_eye(rt, ND_F64, 40), *values = nd_empty(rt, ND_F64, SHAPE(40));
    require_ok(nd_lapack_syevd(a, values, nd_empty(rt, ND_I32, 0, NULL), 0));
    require(fabs(norm_of(values) - sqrt(40)) < 1e-13);
    assert_int_equal(calls_taken(rt, ":lapacke"), 1);
    close_runtime(rt);
}

static const struct CMUnitTest grid_tests[] = {
    runtime_test(the_whole_device_takes_every_kind),
    runtime_test(two_stages_take_every_kind),
    runtime_test(a_replay_solves_the_new_matrix),
    runtime_test(the_next_provider_takes_over_when_memory_is_short),
    runtime_test(blocks_do_not_poll_the_hosts_memory),
    runtime_test(large_matrices_are_as_accurate)};
static const struct CMUnitTest eigh_tests[] = {
    runtime_test(eigenvectors_are_orthogonal_for_every_kind)};
static const struct CMUnitTest svd_tests[] = {
    runtime_test(singular_vectors_are_orthogonal_for_every_kind),
    runtime_test(long_columns_go_through_qr),
    runtime_test(results_depend_on_neither_neighbours_nor_chunks)};

CONFORMANCE_GROUP(batched_grid_eigh, grid_tests)
CONFORMANCE_GROUP(batched_middling_eigh, eigh_tests)
CONFORMANCE_GROUP(batched_middling_svd, svd_tests)
