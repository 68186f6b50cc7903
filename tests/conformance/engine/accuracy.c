/* Sums are accurate, and repeat. */
#include "measures.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { LENGTH = 1 << 20 };

/* A running f32 sum of these is 1% out. Pairwise summation is within log2(n) / 2 epsilons. */
static void require_accurate_sums(nd_runtime *rt, int rank, const int64_t *shape, int axis) {
    nd_array *tenths = stored(nd_full(rt, ND_F32, rank, shape, 0.1));
    double exact = (double)0.1F * (double)shape[axis];
    double error =
        item_of(nd_select(nd_reshape(nd_sum_ex(tenths, 1, &axis, false), SHAPE(-1)), 0, -1)) -
        exact;
    require_that(fabs(error) <= 10 * FLT_EPSILON * exact, "off by %g of %g", error, exact);
}

static void sums_are_as_accurate_as_pairwise_along_any_axis(void **state) {
    require_accurate_sums(*state, SHAPE(LENGTH + 3), 0);
    require_accurate_sums(*state, SHAPE(LENGTH, 3), 0);
    require_accurate_sums(*state, SHAPE(3, LENGTH), 1);
    require_accurate_sums(*state, SHAPE(LENGTH / 64, 130), 0);
}

/* Of terms that are all 0.1: the last element of `sums`, divided by `count`. */
static void require_tenths(const char *what, const nd_array *sums, double count) {
    double last = item_of(nd_select(nd_real(nd_reshape(sums, SHAPE(-1))), 0, -1));
    double error = last / count / (double)0.1F - 1;
    require_that(fabs(error) <= 32 * FLT_EPSILON, "%s of %s is off by %g", what,
                 nd_dtype_name(nd_array_dtype(sums)), error);
}

static void long_products_are_accurate(void **state) {
    enum { TERMS = LENGTH + 1025 };
    nd_runtime *rt = *state;
    for (nd_dtype dtype = ND_F32; dtype <= ND_C64; dtype += ND_C64 - ND_F32) {
        require_ok(nd_scope_begin(rt));
        nd_array *rows = stored(nd_full(rt, dtype, SHAPE(3, TERMS), 0.1));
        nd_array *columns = nd_reshape(rows, SHAPE(TERMS, 3)), *x = nd_select(rows, 0, 1);
        nd_array *ones = stored(nd_ones(rt, dtype, SHAPE(TERMS)));
        require_tenths("vecdot", nd_vecdot(x, ones), TERMS);
        require_tenths("matmul", nd_matmul(x, ones), TERMS);
        require_tenths("matvec", nd_matvec(rows, ones), TERMS);
        require_tenths("vecmat", nd_vecmat(ones, columns), TERMS);
        require_tenths("vecdot of rows", nd_vecdot(rows, ones), TERMS);
        require_tenths("vecdot of pairs", nd_vecdot(rows, nd_div(rows, x)), TERMS);
        require_tenths("adjoint", nd_matvec(nd_adjoint(columns), ones), TERMS);
        require_tenths("batch", nd_matvec(nd_expand_dims(rows, 1), nd_div(rows, x)), TERMS);
        require_tenths("asum", nd_blas_asum(x), TERMS);
        require_tenths("nrm2", nd_blas_nrm2(x), sqrt(TERMS));
        require_ok(nd_scope_end(rt));
    }
}

/* sim's BLAS compensates its sums as the host's does, so only the count shows what a GPU's would
 * have lost. */
static void a_device_keeps_long_batched_products_from_its_blas(void **state) {
    if (strcmp(backend_name(), "sim") != 0) skip();
    nd_array *rows = stored(nd_full(*state, ND_F32, SHAPE(3, 10000), 0.1));
    nd_array *ones = stored(nd_ones(*state, ND_F32, SHAPE(3, 10000)));
    int64_t before = counter(*state, "calls.sim:cblas");
    require_tenths("vecdot of pairs", nd_vecdot(rows, ones), 10000);
    assert_int_equal(counter(*state, "calls.sim:cblas"), before);
}

static void a_long_product_conjugates_without_a_copy(void **state) {
    enum { TERMS = 20000, COLUMNS = 32, BYTES = TERMS * COLUMNS * 8 };
    nd_runtime *rt = *state;
    nd_array *a = nd_empty(rt, ND_C64, SHAPE(TERMS, COLUMNS));
    require_ok(nd_assign(a, nd_scalar_complex(rt, 1, 2)));
    nd_array *sums = nd_matvec(nd_adjoint(stored(a)), nd_ones(rt, ND_C64, SHAPE(TERMS)));
    require_values(nd_all(nd_equal(sums, nd_scalar_complex(rt, TERMS, -2 * TERMS))), 1);
    if (strcmp(backend_name(), "cpu") != 0) assert_in_range(peak_bytes(rt), BYTES, BYTES * 3 / 2);
}

static void long_products_keep_their_factors_and_layouts(void **state) {
    enum { TERMS = 140001 };
    nd_runtime *rt = *state;
    nd_array *a = nd_astype(nd_remainder(counting(rt, SHAPE(2, TERMS)), nd_scalar(rt, 5)), ND_I64);
    nd_array *b = nd_astype(nd_remainder(counting(rt, SHAPE(TERMS, 3)), nd_scalar(rt, 7)), ND_I64);
    for (int64_t columns = 1; columns <= 3; columns += 2) {
        nd_array *right = nd_slice(b, 1, 0, columns, 1);
        nd_array *exact = nd_add(nd_mul(nd_matmul(a, right), nd_scalar(rt, 2)), nd_scalar(rt, 3));
        for (nd_order order = ND_ORDER_C; order <= ND_ORDER_F; order++) {
            nd_array *c = nd_copy_ex(nd_ones(rt, ND_F32, SHAPE(2, columns)), ND_F32, order);
            require_ok(nd_blas_gemm(ND_BLAS_PLAIN, ND_BLAS_PLAIN, nd_scalar(rt, 2),
                                    nd_astype(a, ND_F32), nd_astype(right, ND_F32),
                                    stored(nd_full(rt, ND_F32, 0, NULL, 3)), c));
            require_values(nd_all(nd_equal(c, exact)), 1);
        }
    }
}

static void long_jobs_are_accurate(void **state) {
    nd_runtime *rt = *state;
    nd_array *x = nd_full(rt, ND_F32, SHAPE(LENGTH), 0.1),
             *ones = nd_ones(rt, ND_F32, SHAPE(LENGTH));
    nd_array *sum = nd_empty(rt, ND_F32, 0, NULL);
    require_ok(nd_aggregate(&(nd_jobs){.size = sizeof(nd_jobs),
                                       .kind = ND_JOB_DOT,
                                       .count = 1,
                                       .arrays = (nd_array *[]){x, ones, sum}}));
    require_tenths("a dot job", sum, LENGTH);
    nd_array *matrices[] = {nd_expand_dims(x, 0), nd_expand_dims(ones, 1),
                            nd_empty(rt, ND_F32, SHAPE(1, 1))};
    require_ok(nd_aggregate(&(nd_jobs){.size = sizeof(nd_jobs),
                                       .kind = ND_JOB_GEMM,
                                       .count = 1,
                                       .arrays = matrices,
                                       .reals = (double[]){1, 0}}));
    require_tenths("a gemm job", matrices[2], LENGTH);
}

/* In its own precision an f16 sum of ones stalls at 2048, and a bf16 one at 256. */
static void halves_accumulate_in_f32(void **state) {
    for (nd_dtype dtype = ND_F16; dtype <= ND_BF16; dtype++) {
        nd_array *ones = stored(nd_ones(*state, dtype, SHAPE(32768))), *total = nd_sum(ones);
        assert_int_equal(nd_array_dtype(total), dtype);
        require(item_of(total) == 32768);
        require(item_of(nd_select(nd_cumsum(ones), 0, -1)) == 32768);
    }
    /* The sum is beyond f16, and the mean is not. */
    require(item_of(nd_mean(stored(nd_full(*state, ND_F16, SHAPE(32768), 1000)))) == 1000);
}

static void a_large_mean_does_not_spoil_the_variance(void **state) {
    require_values(nd_var(vector_of(*state, VALUES(1e12 + 4, 1e12 + 7, 1e12 + 13, 1e12 + 16))),
                   22.5);
}

typedef struct repeats {
    nd_array *values;
    double sums[4][8];
} repeats;

static void sum_repeatedly(void *shared, int index) {
    repeats *self = shared;
    for (size_t i = 0; i < COUNT(self->sums[0]); i++) {
        nd_array *total = nd_sum(self->values);
        if (nd_item(total, &self->sums[index][i]) != ND_OK) self->sums[index][i] = NAN;
        nd_release(total);
    }
}

static void a_sum_repeats_bit_for_bit_whatever_else_runs(void **state) {
    repeats self = {.values = stored(nd_uniform(*state, ND_F32, SHAPE(LENGTH / 2 + 77), 1))};
    self.values = stored(nd_sub(self.values, nd_scalar(*state, 0.5)));
    double alone = item_of(nd_sum(self.values));
    run_threads(COUNT(self.sums), sum_repeatedly, &self);
    for (size_t thread = 0; thread < COUNT(self.sums); thread++)
        for (size_t i = 0; i < COUNT(self.sums[0]); i++) require(self.sums[thread][i] == alone);
}

static const struct CMUnitTest tests[] = {
    runtime_test(sums_are_as_accurate_as_pairwise_along_any_axis),
    runtime_test(long_products_are_accurate),
    runtime_test(a_device_keeps_long_batched_products_from_its_blas),
    runtime_test(a_long_product_conjugates_without_a_copy),
    runtime_test(long_products_keep_their_factors_and_layouts),
    runtime_test(long_jobs_are_accurate),
    runtime_test(halves_accumulate_in_f32),
    runtime_test(a_large_mean_does_not_spoil_the_variance),
    runtime_test(a_sum_repeats_bit_for_bit_whatever_else_runs),
};
CONFORMANCE_GROUP(accuracy, tests)
