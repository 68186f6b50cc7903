/* Batches of BLAS calls at the shapes where fastsolve's kernels change their tiles or lanes. */
#include "../blas/trial.h"

#include <math.h>
#include <stdlib.h>

#define PROVIDER "fastsolve:products"

static void note_provider(void *user, const nd_property *property) {
    *(bool *)user |= strcmp(property->key, "calls." PROVIDER) == 0;
}

static bool lists_provider(nd_runtime *rt) {
    bool listed = false;
    require_ok(nd_counters_visit(rt, note_provider, &listed));
    return listed;
}

static void require_taken(nd_runtime *rt, int64_t calls) {
    if (lists_provider(rt)) assert_int_equal(calls_taken(rt, PROVIDER), calls);
}

typedef struct shape {
    int64_t batch, m, n, k;
} shape;

/* fastsolve takes each in one call and with no copy, on every GPU if the dtype is single. */
static void sweep(nd_runtime *rt, blas_function first, blas_function last, const shape *shapes,
                  size_t count) {
    uint64_t seed = count;
    for (blas_function function = first; function <= last; function++)
        for (size_t i = 0; i < count * 4; i++) {
            nd_dtype dtype = (nd_dtype)(ND_F32 + i % 4);
            trial t = trial_random(function, dtype, &seed);
            t.batch = shapes[i / 4].batch;
            t.m = shapes[i / 4].m;
            t.n = shapes[i / 4].n;
            t.k = shapes[i / 4].k;
            t.on_device[1] = t.on_device[0];
            int64_t before = calls_taken(rt, PROVIDER), copies = trial_run(rt, t);
            if (!lists_provider(rt) || dtype == ND_F64 || dtype == ND_C128) continue;
            require_that(calls_taken(rt, PROVIDER) == before + 1 && (copies == 0 || t.on_device[0]),
                         "function %d, shape %zu: %d copies", function, i / 4, (int)copies);
        }
}

static void many_matrices_share_a_block(void **state) {
    static const shape shapes[] = {
        {261, 3, 3, 3}, {70, 6, 6, 6},   {140, 1, 1, 5},  {50, 6, 3, 1},   {37, 8, 8, 8},
        {19, 9, 13, 4}, {9, 16, 16, 16}, {3, 32, 32, 32}, {5, 31, 17, 29}, {7, 5, 7, 61}};
    sweep(*state, GEMM, GEMM, shapes, COUNT(shapes));
}

static void a_long_side_is_cut_into_tiles(void **state) {
    static const shape shapes[] = {{0, 1100, 3, 3}, {0, 2, 1030, 6},  {0, 333, 1, 32},
                                   {9, 1, 45, 40},  {2, 141, 30, 17}, {2, 32, 70, 32}};
    sweep(*state, GEMM, GEMM, shapes, COUNT(shapes));
}

static void a_few_products_take_deep_tiles(void **state) {
    static const shape shapes[] = {{0, 64, 64, 64}, {3, 33, 50, 61}};
    sweep(*state, GEMM, GEMM, shapes, COUNT(shapes));
    uint64_t seed = 1;
    for (int i = 0; i < 4; i++) {
        trial t = trial_random(GEMM, ND_F32, &seed);
        t.batch = 0, t.m = 100 - i, t.n = 68 + i, t.k = 256 - 17 * i;
        trial_run(*state, t);
    }
}

/* Dense operands in either order, with a last block whose run ends within a word. */
static void tiny_matrices_back_to_back(void **state) {
    static const shape shapes[] = {{261, 3, 3, 3}, {71, 6, 6, 6},   {133, 3, 1, 6},
                                   {29, 9, 7, 15}, {2, 15, 15, 15}, {0, 1101, 3, 3},
                                   {0, 259, 6, 6}, {0, 16, 1, 15}};
    uint64_t seed = 1;
    for (size_t i = 0; i < 8 * COUNT(shapes); i++) {
        shape s = shapes[i / 8];
        trial t = {GEMM, (nd_dtype)(ND_F32 + i % 4), s.m, s.n, s.k, .batch = s.batch};
        t.seed = random_bits(&seed);
        t.beta_is_zero = t.seed >> 3 & 1;
        t.shares_a = t.seed >> 4 & 1;
        for (int which = 0; which < 2 && s.batch; which++)
            t.ops[which] = t.seed >> which & 1 ? ND_BLAS_TRANSPOSE : ND_BLAS_PLAIN;
        trial_run(*state, t);
    }
}

static void matrices_and_vectors(void **state) {
    static const shape shapes[] = {{150, 3, 3, 3}, {11, 32, 20, 32}, {4, 50, 9, 63}};
    sweep(*state, GEMV, TRMV, shapes, COUNT(shapes));
}

static void structured_matrices_of_several_tiles(void **state) {
    static const shape shapes[] = {{45, 5, 6, 3}, {3, 70, 37, 35}};
    sweep(*state, SYMM, TRMM, shapes, COUNT(shapes));
    for (int choice = 0; choice < 4; choice++)
        trial_run(*state, (trial){.function = TRMM,
                                  .dtype = ND_F32,
                                  .batch = 2,
                                  .m = choice & 1 ? 33 : 150,
                                  .n = choice & 1 ? 150 : 33,
                                  .side = (nd_blas_side)(choice & 1),
                                  .triangle = (nd_blas_triangle)(choice >> 1),
                                  .seed = 1});
}

static void a_zero_alpha_reads_no_factor(void **state) {
    if (!lists_provider(*state)) skip();
    nd_array *a = nd_broadcast_to(nd_scalar(*state, NAN), SHAPE(2, 1, 1));
    nd_array *c = nd_from_host(*state, ND_F64, SHAPE(2, 1, 1), (double[]){1, 2});
    require_ok(nd_blas_gemm(ND_BLAS_PLAIN, ND_BLAS_PLAIN, nd_scalar(*state, 0), a, a,
                            nd_scalar(*state, 3), c));
    double got[2];
    require_ok(nd_read(c, got, sizeof got));
    require(got[0] == 3 && got[1] == 6);
}

static void infinity_stays_in_its_matrix_and_triangle(void **state) {
    if (!lists_provider(*state)) skip();
    nd_array *a = nd_from_host(*state, ND_F32, SHAPE(2, 2, 2), (float[]){2, NAN, 1, 1, 1, 0, 3, 1});
    nd_array *x = nd_from_host(*state, ND_F32, SHAPE(2, 2), (float[]){1, INFINITY, 1, 2});
    require_ok(nd_blas_trmv(ND_BLAS_LOWER, ND_BLAS_PLAIN, ND_BLAS_NON_UNIT, a, x));
    float got[4];
    require_ok(nd_read(x, got, sizeof got));
    require(got[0] == 2 && got[1] == INFINITY && got[2] == 1 && got[3] == 5);
    require_taken(*state, 1);
}

enum { VECTORS = 5 };

/* Vector v is all of one size, but for an element v from the end that is -2 times as large. The
 * sizes reach both ends of the range. */
static void check_reductions(nd_runtime *rt, int64_t length, bool interleaved) {
    static const float sizes[VECTORS] = {3, 0x1p100F, 0x1p-140F, 0x1p-70F, 1};
    float *values = malloc(VECTORS * (size_t)length * sizeof *values), norms[VECTORS],
          sums[VECTORS];
    require_made(values);
    for (int64_t v = 0; v < VECTORS; v++)
        for (int64_t i = 0; i < length; i++)
            values[interleaved ? i * VECTORS + v : v * length + i] =
                sizes[v] * (i == length - 1 - v ? -2.0F : 1.0F);
    nd_array *x = interleaved
                      ? nd_transpose(nd_from_host(rt, ND_F32, SHAPE(length, VECTORS), values))
                      : nd_from_host(rt, ND_F32, SHAPE(VECTORS, length), values);
    free(values);
    int64_t places[VECTORS];
    require_ok(nd_read(nd_blas_nrm2(x), norms, sizeof norms));
    require_ok(nd_read(nd_blas_asum(x), sums, sizeof sums));
    require_ok(nd_read(nd_blas_iamax(x), places, sizeof places));
    for (int v = 0; v < VECTORS; v++) {
        double norm = sizes[v] * sqrt((double)length + 3);
        require(fabs(norms[v] - norm) <= 1e-6 * norm + 0x1p-149);
        require(sums[v] == sizes[v] * (float)(length + 1));
        assert_int_equal(places[v], length - 1 - v);
    }
}

static void each_vector_is_reduced_at_its_own_scale(void **state) {
    if (!lists_provider(*state)) skip();
    static const int64_t lengths[] = {5, 100, 200, 2500};
    for (size_t i = 0; i < 2 * COUNT(lengths); i++) check_reductions(*state, lengths[i / 2], i % 2);
    require_taken(*state, 6 * (int64_t)COUNT(lengths));
}

static const struct CMUnitTest tests[] = {
    runtime_test(many_matrices_share_a_block),
    runtime_test(a_long_side_is_cut_into_tiles),
    runtime_test(a_few_products_take_deep_tiles),
    runtime_test(tiny_matrices_back_to_back),
    runtime_test(matrices_and_vectors),
    runtime_test(structured_matrices_of_several_tiles),
    runtime_test(a_zero_alpha_reads_no_factor),
    runtime_test(infinity_stays_in_its_matrix_and_triangle),
    runtime_test(each_vector_is_reduced_at_its_own_scale),
};
CONFORMANCE_GROUP(products, tests)
