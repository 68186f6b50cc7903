/* Choosing providers and their libraries. */
#include "samples.h"

#include <math.h>
#include <stdio.h>
#include <unistd.h>

static void only_on(const char *backend) {
    if (strcmp(backend_name(), backend) != 0) skip();
}

static nd_runtime *open_picky(const char *list) {
    only_on("cpu");
    const char *overrides[] = {"runtime.backend=cpu", "runtime.plugin_path=" PICKY_DIRECTORY, list};
    nd_runtime *rt = nd_open_with(&(nd_open_options){.size = sizeof(nd_open_options),
                                                     .overrides = overrides,
                                                     .override_count = COUNT(overrides)});
    require_made(rt);
    return rt;
}

static void check_solve(nd_runtime *rt, dims a_shape, dims b_shape, layout how) {
    uint64_t seed = 1;
    sample a = sample_random(ND_F64, a_shape, &seed), b = sample_random(ND_F64, b_shape, &seed);
    sample x = sample_read(nd_solve(sample_upload(rt, &a, how, 0), sample_upload(rt, &b, how, 0)));
    require_made(x.values);
    require(solution_error(&a, &b, &x, false) <= SOLUTION_BOUND);
    sample_free(&a);
    sample_free(&b);
    sample_free(&x);
}

static void a_call_goes_to_the_first_provider_that_takes_it(void **state) {
    (void)state;
    nd_runtime *rt = open_picky("cpu.lapack=picky, lapacke");
    check_solve(rt, DIMS(5, 1, 1), DIMS(5, 1, 3), LAYOUT_C);
    check_solve(rt, DIMS(5, 1, 1), DIMS(5, 1, 3), LAYOUT_STEPPED);
    assert_int_equal(
        nd_check(nd_solve(nd_from_host(rt, ND_F64, SHAPE(3, 1, 1), (double[]){1, 1, 0}),
                          nd_from_host(rt, ND_F64, SHAPE(3, 1, 1), (double[3]){0}))),
        ND_ERROR_SINGULAR);
    assert_int_equal(nd_error_index(), 2);
    assert_int_equal(calls_taken(rt, "picky"), 3);
    assert_int_equal(calls_taken(rt, "lapacke"), 0);

    check_solve(rt, DIMS(5, 2, 2), DIMS(5, 2, 3), LAYOUT_C);
    check_solve(rt, DIMS(3, 3), DIMS(3, 3), LAYOUT_C);
    assert_int_equal(calls_taken(rt, "picky"), 3);
    assert_int_equal(calls_taken(rt, "lapacke"), 4);
    close_runtime(rt);
}

static void a_step_that_all_decline_is_an_error(void **state) {
    (void)state;
    nd_runtime *rt = open_picky("cpu.lapack=picky");
    nd_array *a = nd_from_host(rt, ND_F64, SHAPE(3, 3), (double[9]){0});
    assert_null(nd_solve(a, a));
    require_error(ND_ERROR_UNSUPPORTED, "cpu.lapack");
    close_runtime(rt);
}

typedef struct blas_facts {
    char vendor[32];
    int64_t threads;
} blas_facts;

static void note_fact(void *user, const nd_property *property) {
    blas_facts *facts = user;
    if (strcmp(property->key, "blas.threads") == 0) facts->threads = property->integer;
    if (strcmp(property->key, "blas.vendor") == 0)
        snprintf(facts->vendor, sizeof facts->vendor, "%s", property->text);
}

static void check_library(const char *settings, const char *vendor, int64_t threads) {
    nd_runtime *rt = open_runtime(settings);
    blas_facts facts = {"", -1};
    require_ok(nd_properties_visit(rt, note_fact, &facts));
    assert_string_equal(facts.vendor, vendor);
    assert_int_equal(facts.threads, threads);
    nd_array *a = nd_from_host(rt, ND_F64, SHAPE(2, 2), (double[]){1, 2, 3, 4});
    double got[4];
    require_ok(nd_read(nd_matmul(a, a), got, sizeof got));
    assert_memory_equal(got, ((double[]){7, 10, 15, 22}), sizeof got);
    check_solve(rt, DIMS(9, 9), DIMS(9, 2), LAYOUT_C);
    close_runtime(rt);
}

static void the_thread_count_takes_effect(void **state) {
    (void)state;
    only_on("cpu");
    check_library("cpu.threads=3", "OPENBLAS", 3);
    check_library("cpu.threads=1", "OPENBLAS", 1);
}

enum { SMALL_ORDER = 48 };

static void find_eigenvalues(nd_runtime *rt, int64_t n, double *values) {
    nd_scope_begin(rt);
    nd_array *found = nd_eigvalsh(nd_normal(rt, ND_F64, SHAPE(n, n), 1));
    nd_read(nd_slice(found, 0, 0, SMALL_ORDER, 1), values, SMALL_ORDER * sizeof *values);
    nd_scope_end(rt);
}

static void find_small_or_large(void *shared, int index) {
    double values[SMALL_ORDER];
    for (int i = 0; i < (index == 0 ? 1 : 5); i++)
        find_eigenvalues(shared, index == 0 ? 66 : SMALL_ORDER, values);
}

/* OpenBLAS's threads would add in another order, which shows in the last bits. */
static void a_small_factorisation_leaves_the_librarys_threads_idle(void **state) {
    (void)state;
    only_on("cpu");
    double alone[SMALL_ORDER] = {1}, with_threads[SMALL_ORDER] = {2};
    nd_runtime *rt = open_runtime("cpu.threads=1");
    find_eigenvalues(rt, SMALL_ORDER, alone);
    close_runtime(rt);
    rt = open_runtime("cpu.threads=2");
    find_eigenvalues(rt, SMALL_ORDER, with_threads);
    assert_memory_equal(alone, with_threads, sizeof alone);

    run_threads(3, find_small_or_large, rt);
    blas_facts facts = {"", -1};
    require_ok(nd_properties_visit(rt, note_fact, &facts));
    assert_int_equal(facts.threads, 2);
    close_runtime(rt);
}

#define BLIS SYSTEM_LIBRARIES "/libblis.so.4"
#define REFERENCE_BLAS SYSTEM_LIBRARIES "/blas/libblas.so.3"
#define REFERENCE_LAPACK SYSTEM_LIBRARIES "/lapack/liblapack.so.3"

static void blis_can_be_named(void **state) {
    (void)state;
    only_on("cpu");
    if (access(BLIS, R_OK) != 0) skip();
    check_library("cpu.threads=1 cpu.blas_library=" BLIS, "BLIS", 1);
}

static void the_reference_libraries_can_be_named(void **state) {
    (void)state;
    only_on("cpu");
    if (access(REFERENCE_BLAS, R_OK) != 0 || access(REFERENCE_LAPACK, R_OK) != 0) skip();
    check_library("cpu.blas_library=" REFERENCE_BLAS " cpu.lapack_library=" REFERENCE_LAPACK,
                  "GENERIC", 1);
}

static void a_wrong_library_is_refused_at_open(void **state) {
    (void)state;
    only_on("cpu");
    static const char *const cases[][2] = {{"cpu.blas_library=libabsent.so", "libabsent.so"},
                                           {"cpu.lapack_library=libm.so.6", "no routine sgetrf_"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *overrides[] = {"runtime.backend=cpu", cases[i][0]};
        assert_null(nd_open_with(&(nd_open_options){
            .size = sizeof(nd_open_options), .overrides = overrides, .override_count = 2}));
        require_that(strstr(nd_error_message(), cases[i][1]), "%s", nd_error_message());
    }
}

static float square_of_one_and_a_bit(const char *settings) {
    enum { N = 512 };
    static float diagonal[N][N], square[N][N];
    for (int i = 0; i < N; i++) diagonal[i][i] = 1 + 0x1p-20F;
    nd_runtime *rt = open_runtime(settings);
    nd_array *matrix = nd_from_host(rt, ND_F32, SHAPE(N, N), diagonal);
    require_ok(nd_read(nd_matmul(matrix, matrix), square, sizeof square));
    close_runtime(rt);
    return square[77][77];
}

static void note_generation(void *user, const nd_property *property) {
    if (property->index == 0 && strcmp(property->key, "cuda.deviceMajor") == 0)
        *(int64_t *)user = property->integer;
}

static void tf32_is_used_only_when_asked_for(void **state) {
    int64_t generation = 0;
    require_ok(nd_properties_visit(*state, note_generation, &generation));
    only_on("cuda");
    if (generation < 8) skip();
    require(square_of_one_and_a_bit("") == 1 + 0x1p-19F);
    require(square_of_one_and_a_bit("cuda.tf32=true") == 1);
}

/* The pseudo-inverse ends in a product that is large enough for cuBLAS. */
static void tf32_stays_out_of_the_solvers(void **state) {
    (void)state;
    enum { N = 128 };
    static float diagonal[N][N], inverse[N][N];
    only_on("cuda");
    for (int i = 0; i < N; i++) diagonal[i][i] = 1 + 0x1p-14F;
    nd_runtime *rt = open_runtime("cuda.tf32=true");
    require_ok(
        nd_read(nd_pinv(nd_from_host(rt, ND_F32, SHAPE(N, N), diagonal)), inverse, sizeof inverse));
    close_runtime(rt);
    require(fabsf(inverse[77][77] * diagonal[77][77] - 1) < 0x1p-17F);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_call_goes_to_the_first_provider_that_takes_it),
    cmocka_unit_test(a_step_that_all_decline_is_an_error),
    cmocka_unit_test(the_thread_count_takes_effect),
    cmocka_unit_test(a_small_factorisation_leaves_the_librarys_threads_idle),
    cmocka_unit_test(blis_can_be_named),
    cmocka_unit_test(the_reference_libraries_can_be_named),
    cmocka_unit_test(a_wrong_library_is_refused_at_open),
    runtime_test(tf32_is_used_only_when_asked_for),
    cmocka_unit_test(tf32_stays_out_of_the_solvers),
};
CONFORMANCE_GROUP(linalg_providers, tests)
