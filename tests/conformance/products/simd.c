/* Products at the shapes where the CPU's kernels change their form, tiles or packing. */
#include "../blas/trial.h"

#include <math.h>

/* Whole numbers from -6 to 6, whose products every dtype holds exactly. */
static nd_array *whole_numbers(nd_runtime *rt, int64_t batch, int64_t rows, int64_t columns,
                               uint64_t *seed) {
    static int32_t values[1 << 17];
    require(batch * rows * columns <= (int64_t)COUNT(values));
    for (int64_t i = 0; i < batch * rows * columns; i++)
        values[i] = (int32_t)(random_bits(seed) % 13) - 6;
    return nd_from_host(rt, ND_I32, SHAPE(batch, rows, columns), values);
}

/* Bit 0 of the form transposes A in memory, bit 1 B, and bits 2 and 3 share them among the batch.
 * Products of integers go to no provider of BLAS. */
static void check_exact(nd_runtime *rt, nd_dtype dtype, const int64_t *shape, unsigned form,
                        uint64_t *seed) {
    require_ok(nd_scope_begin(rt));
    nd_array *exact[2], *typed[2];
    for (int i = 0; i < 2; i++) {
        bool turns = form >> i & 1;
        int64_t rows = shape[1 + i], columns = shape[2 + i];
        exact[i] = whole_numbers(rt, form >> (2 + i) & 1 ? 1 : shape[0], turns ? columns : rows,
                                 turns ? rows : columns, seed);
        typed[i] = nd_astype(exact[i], dtype);
        if (turns)
            exact[i] = nd_matrix_transpose(exact[i]), typed[i] = nd_matrix_transpose(typed[i]);
    }
    double wrong;
    nd_array *differs = nd_not_equal(nd_matmul(typed[0], typed[1]), nd_matmul(exact[0], exact[1]));
    require_ok(nd_item(nd_sum(differs), &wrong));
    require_that(wrong == 0, "%g wrong in %s %d x (%d x %d x %d), form %u", wrong,
                 nd_dtype_name(dtype), (int)shape[0], (int)shape[1], (int)shape[2], (int)shape[3],
                 form);
    require_ok(nd_scope_end(rt));
}

static void plain_products_are_exact(void **state) {
    static const int64_t shapes[][4] = {
        /* the batch, and m x k times k x n */
        {291, 3, 3, 3},  {35, 1, 1, 1},    {35, 2, 1, 3},    {70, 3, 2, 1},     {37, 1, 9, 2},
        {37, 6, 6, 6},   {19, 7, 19, 5},   {18, 8, 8, 8},    {17, 9, 13, 17},   {17, 16, 16, 16},
        {3, 31, 17, 29}, {17, 14, 33, 49}, {2, 75, 70, 83},  {1, 20, 140, 130}, {1, 2100, 3, 3},
        {1, 5, 7, 1030}, {2, 530, 12, 20}, {2, 17, 20, 530}, {20, 30, 32, 1}};
    uint64_t seed = 1;
    for (unsigned i = 0; i < 16 * COUNT(shapes); i++)
        check_exact(*state, (nd_dtype)(ND_F32 + i % 4), shapes[i / 16],
                    i % 16 < 4 ? 0 : (unsigned)random_bits(&seed) % 16, &seed);
    /* The baseline leaves the larger ones to the host. */
    require(calls_taken(*state, ":simd-products") > 4 * calls_taken(*state, ":cblas"));
}

static void any_layout_and_coefficients(void **state) {
    uint64_t seed = 2;
    for (int i = 0; i < 160; i++) {
        trial t = trial_random(i % 5 ? GEMM : TRSM, (nd_dtype)(ND_F32 + i % 4), &seed);
        uint64_t most = i % 3 ? 12 : 40;
        t.batch = (int64_t)(random_bits(&seed) % 20);
        t.m = 1 + (int64_t)(random_bits(&seed) % most);
        t.n = 1 + (int64_t)(random_bits(&seed) % most);
        t.k = 1 + (int64_t)(random_bits(&seed) % 32);
        trial_run(*state, t);
    }
    require(calls_taken(*state, ":simd-products") >= 150);
}

static void a_zero_alpha_drops_a_nan(void **state) {
    for (int64_t n = 2; n <= 32; n *= 16) {
        nd_array *a = nd_broadcast_to(nd_scalar(*state, NAN), SHAPE(n, n));
        nd_array *c = nd_ones(*state, ND_F64, SHAPE(n, n));
        require_ok(nd_blas_gemm(ND_BLAS_PLAIN, ND_BLAS_PLAIN, nd_scalar(*state, 0), a, a,
                                nd_scalar(*state, 3), c));
        double sum;
        require_ok(nd_item(nd_sum(c), &sum));
        require(sum == (double)(3 * n * n));
    }
}

static const struct CMUnitTest tests[] = {
    runtime_test(plain_products_are_exact),
    runtime_test(any_layout_and_coefficients),
    runtime_test(a_zero_alpha_drops_a_nan),
};
CONFORMANCE_GROUP(simd_products, tests)
