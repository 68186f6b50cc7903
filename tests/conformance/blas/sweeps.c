/* Levels 2 and 3, over dtypes, layouts, sizes and options. */
#include "trial.h"

#include <stdio.h>
#include <unistd.h>

static void sweep(nd_runtime *rt, blas_function first, blas_function last, int rounds) {
    uint64_t seed = first;
    for (blas_function function = first; function <= last; function++)
        for (nd_dtype dtype = function == GEMM ? ND_F16 : ND_F32; dtype <= ND_C128; dtype++)
            for (int round = 0; round < rounds; round++)
                trial_run(rt, trial_random(function, dtype, &seed));
}

/* One test for each, so that one failure hides no other. */
static void gemv_and_ger(void **state) { sweep(*state, GEMV, GERC, 40); }
static void symv_and_hemv(void **state) { sweep(*state, SYMV, HEMV, 40); }
static void trmv_and_trsv(void **state) { sweep(*state, TRMV, TRSV, 40); }
static void gemm(void **state) { sweep(*state, GEMM, GEMM, 60); }
static void symm_and_hemm(void **state) { sweep(*state, SYMM, HEMM, 40); }
static void syrk_and_its_kin(void **state) { sweep(*state, SYRK, HER2K, 30); }
static void trmm_and_trsm(void **state) { sweep(*state, TRMM, TRSM, 40); }

static trial plain(blas_function function, nd_dtype dtype, int64_t m, int64_t n, int64_t k) {
    return (trial){.function = function, .dtype = dtype, .m = m, .n = n, .k = k, .seed = 1};
}

static void syrk_transposed_and_not_in_both_precisions(void **state) {
    for (int choice = 0; choice < 4; choice++) {
        trial t = plain(SYRK, choice & 1 ? ND_F64 : ND_F32, 6, 6, 9);
        t.ops[0] = choice & 2 ? ND_BLAS_TRANSPOSE : ND_BLAS_PLAIN;
        trial_run(*state, t);
    }
}

/* Past the blocks of the libraries' kernels. */
static void tall_and_wide(void **state) {
    uint64_t seed = 2;
    for (blas_function function = 0; function < FUNCTION_COUNT; function++)
        for (int wide = 0; wide < 2; wide++) {
            trial t = trial_random(function, wide ? ND_C64 : ND_F64, &seed);
            t.m = wide ? 3 : 131;
            t.n = wide ? 67 : 2;
            t.k = wide ? 4 : 70;
            t.batch = 0;
            trial_run(*state, t);
        }
}

static void very_large_and_very_small(void **state) {
    uint64_t seed = 3;
    for (blas_function function = 0; function < FUNCTION_COUNT; function++)
        for (int choice = 0; choice < 8; choice++) {
            trial t = trial_random(function, ND_F32 + choice % 4, &seed);
            t.exponent = (choice % 2 ? 950 : 90) * (choice < 4 ? 1 : -1);
            trial_run(*state, t);
        }
}

/* Each bit of `choice` picks an order or an option. */
static void either_order_needs_no_copy(void **state) {
    static const blas_function chosen[] = {GEMV, GER,  GERC, HEMV, TRMV,
                                           TRSV, GEMM, SYMM, SYRK, TRSM};
    for (size_t i = 0; i < COUNT(chosen); i++)
        for (int choice = 0; choice < 8; choice++) {
            trial t = plain(chosen[i], ND_C128, 3, 4, 5);
            t.layouts[0] = choice & 1 ? LAYOUT_F : LAYOUT_C;
            t.layouts[1] = t.layouts[2] = choice & 2 ? LAYOUT_F : LAYOUT_PADDED;
            if (chosen[i] == GEMM) t.layouts[1] = LAYOUT_TRANSPOSED;
            if (choice & 2 && (chosen[i] == GEMV || chosen[i] == GER))
                t.layouts[1] = LAYOUT_REVERSED;
            t.ops[0] = choice & 4 ? ND_BLAS_TRANSPOSE : ND_BLAS_PLAIN;
            require_that(trial_run(*state, t) == 0, "function %d, choice %d", chosen[i], choice);
        }
}

/* Whatever the options, the adjoint among them. */
static void one_order_throughout_needs_no_copy(void **state) {
    uint64_t seed = 4;
    for (blas_function function = 0; function < FUNCTION_COUNT; function++)
        for (int round = 0; round < 8; round++) {
            trial t = trial_random(function, ND_C64, &seed);
            t.m = t.n = t.k = 3;
            t.batch = 0;
            t.on_device[0] = t.on_device[1] = false;
            t.layouts[0] = t.layouts[1] = t.layouts[2] = round % 2 ? LAYOUT_F : LAYOUT_C;
            require_that(trial_run(*state, t) == 0, "function %d, round %d", function, round);
        }
}

/* More than a grid's short dimension holds. */
static void a_long_batch_is_split(void **state) {
    if (strcmp(backend_name(), "cuda") != 0) skip();
    trial t = plain(TRSM, ND_F32, 2, 1, 2);
    t.batch = 66000;
    trial_run(*state, t);
}

static void small_batches_spread_over_threads(void **state) {
    (void)state;
    if (strcmp(backend_name(), "cuda") == 0) skip();
    static const blas_function chosen[] = {GEMM, HERK, TRSM};
    for (int threads = 1; threads <= 3; threads += 2) {
        nd_runtime *rt =
            open_runtime(threads == 1 ? "@.blas=cblas @.threads=1" : "@.blas=cblas @.threads=3");
        for (size_t i = 0; i < COUNT(chosen); i++) {
            trial t = plain(chosen[i], chosen[i] == GEMM ? ND_BF16 : ND_C64, 3, 2, 2);
            t.batch = 701;
            trial_run(rt, t);
        }
        assert_int_equal(counter(rt, "blas.threaded"), threads == 1 ? 0 : COUNT(chosen));
        close_runtime(rt);
    }
}

static void sweep_library(const char *path) {
    if (strcmp(backend_name(), "cpu") != 0) skip();
    if (access(path, R_OK) != 0) {
        print_message("%s is not installed\n", path);
        skip();
    }
    char settings[256];
    snprintf(settings, sizeof settings, "cpu.threads=1 cpu.blas_library=%s", path);
    nd_runtime *rt = open_runtime(settings);
    sweep(rt, GEMV, TRSM, 8);
    close_runtime(rt);
}

static void on_blis(void **state) {
    (void)state;
    sweep_library(SYSTEM_LIBRARIES "/libblis.so.4");
}

static void on_the_reference_library(void **state) {
    (void)state;
    sweep_library(SYSTEM_LIBRARIES "/blas/libblas.so.3");
}

/* No extent is a multiple of a tile's. */
static void large_calls_are_shared_in_tiles(void **state) {
    (void)state;
    if (strcmp(backend_name(), "cpu") != 0) skip();
    static const blas_function chosen[] = {GEMV, GER, GERC, GEMM, SYMM, HEMM, TRMM, TRSM};
    nd_runtime *rt = open_runtime("cpu.blas=cblas cpu.threads=4");
    uint64_t seed = 5;
    for (size_t i = 0; i < COUNT(chosen); i++) {
        for (int round = 0; round < 6; round++) {
            trial t = trial_random(chosen[i], round % 2 ? ND_C128 : ND_F64, &seed);
            bool has_vectors = chosen[i] < GEMM;
            t.m = has_vectors ? 259 : 97;
            t.n = has_vectors ? 273 : 83;
            t.k = has_vectors ? 265 : 70;
            t.batch = round == 5 ? 2 : 0;
            int64_t before = counter(rt, "blas.threaded");
            trial_run(rt, t);
            require_that(counter(rt, "blas.threaded") > before, "function %d, round %d", chosen[i],
                         round);
        }
    }
    close_runtime(rt);
}

static const struct CMUnitTest tests[] = {
    runtime_test(gemv_and_ger),
    runtime_test(symv_and_hemv),
    runtime_test(trmv_and_trsv),
    runtime_test(gemm),
    runtime_test(symm_and_hemm),
    runtime_test(syrk_and_its_kin),
    runtime_test(trmm_and_trsm),
    runtime_test(syrk_transposed_and_not_in_both_precisions),
    runtime_test(tall_and_wide),
    runtime_test(very_large_and_very_small),
    runtime_test(either_order_needs_no_copy),
    runtime_test(one_order_throughout_needs_no_copy),
    runtime_test(a_long_batch_is_split),
    cmocka_unit_test(on_blis),
    cmocka_unit_test(on_the_reference_library),
};
CONFORMANCE_GROUP(blas, tests)

static const struct CMUnitTest thread_tests[] = {
    cmocka_unit_test(small_batches_spread_over_threads),
    cmocka_unit_test(large_calls_are_shared_in_tiles),
};
CONFORMANCE_GROUP(blas_threads, thread_tests)
