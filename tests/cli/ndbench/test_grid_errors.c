/* The grid's judges pass right results, and notice one wrong element in any of them. */
#include "cases/grid_errors.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>
#include <math.h>

enum { TOLERANCE = 30 };

void bench_fail(const char *format, ...) {
    fail_msg("%s: %s", format, nd_error_message());
    abort();
}

void *bench_malloc(size_t bytes) { return need_made(malloc(bytes)); }

/* Adds to an element in the first row of the last matrix. */
static nd_array *spoilt(const nd_array *array, double amount) {
    nd_array *copy = nd_copy(array), *element = copy;
    if (nd_array_shape(array)[0] != nd_array_shape(array)[nd_array_rank(array) - 1])
        element = nd_select(element, 0, -1);
    while (nd_array_rank(element) > 0) element = nd_select(element, 0, 0);
    need_ok(nd_assign(element, nd_add(element, nd_scalar(nd_array_runtime(array), amount))));
    return copy;
}

static void try_judge(grid_judge *judge, grid_arrays arrays) {
    assert_true(grid_error(judge, &arrays) <= TOLERANCE);
    const double amounts[] = {0.5, NAN};
    for (int i = 0; i < GRID_RESULTS && arrays.results[i]; i++)
        for (size_t k = 0; k < COUNT(amounts); k++) {
            grid_arrays wrong = arrays;
            wrong.results[i] = spoilt(arrays.results[i], amounts[k]);
            assert_false(grid_error(judge, &wrong) <= TOLERANCE);
        }
}

static void try_judges(nd_runtime *rt, nd_dtype dtype, int64_t batch) {
    const int64_t n = 12, square[] = {batch, n, n}, tall[] = {batch, 2 * n, n};
    int skipped = batch == 1, rank = 3 - skipped;
    nd_array *a = nd_mul(nd_normal(rt, dtype, rank, square + skipped, 1), nd_scalar(rt, 0.3));
    nd_array *b = nd_normal(rt, dtype, rank, square + skipped, 2);
    nd_array *design = nd_normal(rt, dtype, rank, tall + skipped, 3);
    nd_array *side = nd_slice(b, -1, 0, 1, 1), *observed = nd_cos(nd_slice(design, -1, 0, 1, 1));
    nd_array *definite = nd_matmul(nd_adjoint(design), design);
    nd_array *regular = nd_add(a, nd_mul(nd_eye(rt, dtype, n), nd_scalar(rt, 3)));
    try_judge(judge_product, (grid_arrays){{a, b}, {nd_matmul(a, b)}});
    try_judge(judge_solution, (grid_arrays){{regular, side}, {nd_solve(regular, side)}});
    try_judge(judge_inverse, (grid_arrays){{regular}, {nd_inv(regular)}});
    try_judge(judge_cholesky_factor, (grid_arrays){{definite}, {nd_cholesky(definite)}});
    try_judge(judge_fit, (grid_arrays){{design, observed}, {nd_lstsq(design, observed)}});
    try_judge(judge_exponential, (grid_arrays){{a}, {nd_expm(a)}});

    grid_arrays factored = {.inputs = {a}};
    nd_array **out = factored.results;
    need_ok(nd_qr(a, &out[0], &out[1]));
    try_judge(judge_qr_factors, factored);
    need_ok(nd_eig(a, &out[0], &out[1]));
    try_judge(judge_general_spectrum, factored);
    need_ok(nd_eigh(factored.inputs[0] = nd_add(a, nd_adjoint(a)), &out[0], &out[1]));
    try_judge(judge_hermitian_spectrum, factored);
    need_ok(nd_svd_ex(factored.inputs[0] = a, false, &out[0], &out[1], &out[2]));
    try_judge(judge_singular_spectrum, factored);

    /* Factors that multiply to A, and are not what was asked for. */
    grid_arrays trivial = {{a}, {nd_add(nd_zeros_like(a), nd_eye(rt, dtype, n)), a}};
    assert_false(grid_error(judge_qr_factors, &trivial) <= TOLERANCE);
}

static void judges_tell_right_from_wrong(void **state) {
    (void)state;
    const char *on_cpu = "runtime.backend=cpu";
    nd_open_options options = {.size = sizeof options, .overrides = &on_cpu, .override_count = 1};
    nd_runtime *rt = need_made(nd_open_with(&options));
    try_judges(rt, ND_F32, 1);
    try_judges(rt, ND_C64, 5);
    try_judges(rt, ND_F64, 2800); /* of which a third are judged */
    nd_close(rt);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(judges_tell_right_from_wrong)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
