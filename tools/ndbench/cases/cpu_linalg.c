/* A product and a solve on the cpu back end, in f64 and F order. The baseline writes into fixed
 * buffers and solves in place; its inputs are put back untimed. */
#include "bench.h"
#include "data.h"
#include "openblas.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

typedef struct problem {
    nd_array *(*operation)(const nd_array *a, const nd_array *b);
    nd_array *a, *b, *result;
    double *raw_a, *raw_b, *raw_result, *factors;
    lapack_int *pivots;
    size_t a_bytes, b_bytes;
} problem;

static nd_array *random_matrix(const bench *b, int64_t columns, uint64_t seed, double **data) {
    const int64_t shape[] = {b->size, columns};
    *data = bench_malloc((size_t)(b->size * columns) * sizeof(double));
    data_fill(*data, ND_F64, b->size * columns, seed);
    return need_made(nd_from_host_ex(b->rt, ND_F64, 2, shape, *data, ND_ORDER_F, 0));
}

static problem *set_up(bench *b, int64_t columns) {
    problem *p = b->state;
    p->a = random_matrix(b, b->size, 1, &p->raw_a);
    p->b = random_matrix(b, columns, 2, &p->raw_b);
    p->a_bytes = (size_t)(b->size * b->size) * sizeof(double);
    p->b_bytes = (size_t)(b->size * columns) * sizeof(double);
    p->raw_result = bench_malloc(p->b_bytes);
    return p;
}

static void ours(bench *b, int64_t calls) {
    problem *p = b->state;
    double start = start_clock_when_idle();
    for (int64_t i = 0; i < calls; i++) {
        nd_release(p->result);
        p->result = p->operation(p->a, p->b);
        need_ok(nd_eval(p->result));
    }
    need_ok(nd_sync(b->rt));
    b->own_seconds = seconds_now() - start;
}

static void check(bench *b, double tolerance) {
    problem *p = b->state;
    int count = (int)nd_array_size(p->result);
    double *difference = bench_malloc(p->b_bytes);
    need_ok(nd_read(nd_transpose(p->result), difference, p->b_bytes));
    cblas_daxpy(count, -1, p->raw_result, 1, difference, 1);
    bench_check_error(b, cblas_dnrm2(count, difference, 1) / cblas_dnrm2(count, p->raw_result, 1),
                      tolerance);
    report_openblas(b);
    free(difference);
}

static void tear_down(bench *b) {
    problem *p = b->state;
    void *memory[] = {p->raw_a, p->raw_b, p->raw_result, p->factors, p->pivots};
    for (size_t i = 0; i < COUNT(memory); i++) free(memory[i]);
}

static void set_up_gemm(bench *b) {
    set_up(b, b->size)->operation = nd_matmul;
    b->expect = (struct bench_expectation){"calls.cpu:cblas", 1, 1};
}

static void baseline_gemm(bench *b, int64_t calls) {
    problem *p = b->state;
    int n = (int)b->size;
    double start = start_clock_when_idle();
    for (int64_t i = 0; i < calls; i++)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, p->raw_a, n, p->raw_b, n,
                    0, p->raw_result, n);
    b->own_seconds = seconds_now() - start;
}

static void check_gemm(bench *b) { check(b, 1e-13); }

static void set_up_solve(bench *b) {
    problem *p = set_up(b, 1);
    p->operation = nd_solve;
    p->factors = bench_malloc(p->a_bytes);
    p->pivots = bench_malloc((size_t)b->size * sizeof *p->pivots);
    /* The solve whole, or as its two steps. */
    b->expect = (struct bench_expectation){"calls.cpu:lapacke", 1, 2};
}

static void restore_solve(bench *b) {
    problem *p = b->state;
    memcpy(p->factors, p->raw_a, p->a_bytes);
    memcpy(p->raw_result, p->raw_b, p->b_bytes);
}

static void baseline_solve(bench *b, int64_t calls) {
    (void)calls;
    problem *p = b->state;
    int n = (int)b->size;
    double start = start_clock_when_idle();
    lapack_int info = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, p->factors, n, p->pivots);
    if (info == 0)
        info = LAPACKE_dgetrs_work(LAPACK_COL_MAJOR, 'N', n, 1, p->factors, n, p->pivots,
                                   p->raw_result, n);
    if (info != 0) bench_fail("the baseline gave info %d", (int)info);
    b->own_seconds = seconds_now() - start;
}

static void check_solve(bench *b) { check(b, 1e-8); }

static const bench_steps gemm = {.state_size = sizeof(problem),
                                 .set_up = set_up_gemm,
                                 .ours = ours,
                                 .baseline = baseline_gemm,
                                 .check = check_gemm,
                                 .tear_down = tear_down};

static const bench_steps solve = {.state_size = sizeof(problem),
                                  .set_up = set_up_solve,
                                  .ours = ours,
                                  .baseline = baseline_solve,
                                  .restore = restore_solve,
                                  .check = check_solve,
                                  .tear_down = tear_down};

static const bench_case cpu_cases[] = {
    {"cpu-linalg/gemm", "OpenBLAS dgemm", 0.95, "cpu", &gemm, .size = 2048},
    {"cpu-linalg/solve", "OpenBLAS dgetrf + dgetrs in place", 0.95, "cpu", &solve, .size = 2048},
};
BENCH_CASES(cpu_cases)
