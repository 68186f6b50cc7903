/* One f64 matrix in C order, against OpenBLAS called as SciPy calls it: a column-major copy of the
 * input, a look for NaN, a new workspace, and SciPy's fastest driver. The baseline is spared
 * SciPy's interpreter, its new outputs and its estimates of the condition number. */
#include "data.h"
#include "openblas.h"
#include "workloads.h"

#include <cblas.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = LAPACK_COL_MAJOR };

typedef struct problem {
    int m, n;
    nd_array *a, *b, *results[MOST_RESULTS];
    double *raw_a, *raw_b;
    double *copy, *raw_results[MOST_RESULTS]; /* column-major */
    lapack_int *pivots;
} problem;

typedef struct operation {
    nd_array *(*unary)(const nd_array *a);
    nd_array *(*binary)(const nd_array *a, const nd_array *b);
    nd_status (*factorise)(const nd_array *a, nd_array **results); /* whose signs are arbitrary */
    lapack_int (*baseline)(problem *p);
    bool is_tall, is_definite, has_square_b;
} operation;

typedef struct single_case {
    bench_case row;
    const operation *op;
} single_case;

static const operation *operation_of(const bench *b) { return ((const single_case *)b->row)->op; }

static double *by_columns(const problem *p, double *target) {
    cblas_domatcopy(CblasRowMajor, CblasTrans, p->m, p->n, 1, p->raw_a, p->n, target, p->m);
    return target;
}

static double *copy_of_b(const problem *p) {
    return memcpy(p->raw_results[0], p->raw_b, (size_t)p->m * sizeof(double));
}

static lapack_int blas_matmul(problem *p) {
    int n = p->n;
    cblas_dgemm(CblasColMajor, CblasTrans, CblasTrans, n, n, n, 1, p->raw_a, n, p->raw_b, n, 0,
                p->raw_results[0], n);
    return 0;
}

static lapack_int lapack_solve(problem *p) {
    int n = p->n;
    lapack_int info = LAPACKE_dgetrf(COLUMNS, n, n, by_columns(p, p->copy), n, p->pivots);
    return info ? info
                : LAPACKE_dgetrs_work(COLUMNS, 'N', n, 1, p->copy, n, p->pivots, copy_of_b(p), n);
}

static lapack_int lapack_inv(problem *p) {
    int n = p->n;
    double *x = by_columns(p, p->raw_results[0]);
    lapack_int info = LAPACKE_dgetrf(COLUMNS, n, n, x, n, p->pivots);
    return info ? info : LAPACKE_dgetri_work(COLUMNS, n, x, n, p->pivots, p->copy, n * n);
}

static lapack_int lapack_cholesky(problem *p) {
    int n = p->n;
    double *l = by_columns(p, p->raw_results[0]);
    LAPACKE_dlaset_work(COLUMNS, 'U', n - 1, n - 1, 0, 0, l + n, n);
    return LAPACKE_dpotrf(COLUMNS, 'L', n, l, n);
}

static lapack_int lapack_qr(problem *p) {
    int n = p->n;
    double *q = by_columns(p, p->raw_results[0]), *r = p->raw_results[1], *tau = p->raw_results[2];
    lapack_int info = LAPACKE_dgeqrf(COLUMNS, n, n, q, n, tau);
    LAPACKE_dlaset_work(COLUMNS, 'L', n, n, 0, 0, r, n);
    LAPACKE_dlacpy_work(COLUMNS, 'U', n, n, q, n, r, n);
    return info ? info : LAPACKE_dorgqr_work(COLUMNS, n, n, n, q, n, tau, p->copy, n * n);
}

static lapack_int lapack_eigh(problem *p) {
    return LAPACKE_dsyevd(COLUMNS, 'V', 'L', p->n, by_columns(p, p->raw_results[1]), p->n,
                          p->raw_results[0]);
}

static lapack_int lapack_svd(problem *p) {
    int n = p->n;
    return LAPACKE_dgesdd(COLUMNS, 'S', n, n, by_columns(p, p->copy), n, p->raw_results[1],
                          p->raw_results[0], n, p->raw_results[2], n);
}

static lapack_int lapack_lstsq(problem *p) {
    lapack_int rank;
    return LAPACKE_dgelsd(COLUMNS, p->m, p->n, 1, by_columns(p, p->copy), p->m, copy_of_b(p), p->m,
                          p->raw_results[1], -1, &rank);
}

static nd_status our_qr(const nd_array *a, nd_array **out) { return nd_qr(a, out, out + 1); }
static nd_status our_eigh(const nd_array *a, nd_array **out) { return nd_eigh(a, out, out + 1); }

static nd_status our_svd(const nd_array *a, nd_array **out) {
    return nd_svd(a, out, out + 1, out + 2);
}

static void set_up(bench *b) {
    problem *p = b->state;
    const operation *op = operation_of(b);
    int64_t n = p->n = (int)b->size, m = p->m = op->is_tall ? 2 * p->n : p->n;
    double **buffers[] = {&p->raw_a,          &p->raw_b,          &p->copy,
                          &p->raw_results[0], &p->raw_results[1], &p->raw_results[2]};
    for (size_t i = 0; i < COUNT(buffers); i++)
        *buffers[i] = bench_malloc((size_t)(m * n) * sizeof(double));
    p->pivots = bench_malloc((size_t)n * sizeof *p->pivots);
    data_fill(p->raw_a, ND_F64, m * n, 1);
    data_fill(p->raw_b, ND_F64, m * n, 2);
    for (int64_t i = 0; op->is_definite && i < n; i++) {
        for (int64_t j = 0; j < i; j++) p->raw_a[j * n + i] = p->raw_a[i * n + j];
        p->raw_a[i * n + i] += (double)n;
    }
    p->a = need_made(nd_from_host(b->rt, ND_F64, 2, (int64_t[]){m, n}, p->raw_a));
    p->b = need_made(
        nd_from_host(b->rt, ND_F64, 2, (int64_t[]){m, op->has_square_b ? n : 1}, p->raw_b));
}

static void ours(bench *b, int64_t calls) {
    problem *p = b->state;
    const operation *op = operation_of(b);
    double start = start_clock_when_idle();
    for (int64_t call = 0; call < calls; call++) {
        for (int i = 0; i < MOST_RESULTS; i++) nd_release(p->results[i]);
        if (op->factorise)
            need_ok(op->factorise(p->a, p->results));
        else
            p->results[0] = need_made(op->unary ? op->unary(p->a) : op->binary(p->a, p->b));
        for (int i = 0; i < MOST_RESULTS && p->results[i]; i++) need_ok(nd_eval(p->results[i]));
    }
    b->own_seconds = seconds_now() - start;
}

static void baseline(bench *b, int64_t calls) {
    double start = start_clock_when_idle();
    for (int64_t call = 0; call < calls; call++) {
        lapack_int info = operation_of(b)->baseline(b->state);
        if (info != 0) bench_fail("the baseline gave info %d", (int)info);
    }
    b->own_seconds = seconds_now() - start;
}

static void check(bench *b) {
    const problem *p = b->state;
    double error = 0;
    for (int i = 0; i < MOST_RESULTS && p->results[i]; i++) {
        nd_array *got = p->results[i];
        nd_array *wanted = nd_from_host_ex(b->rt, ND_F64, nd_array_rank(got), nd_array_shape(got),
                                           p->raw_results[i], ND_ORDER_F, 0);
        error += operation_of(b)->factorise ? work_difference(nd_abs(got), nd_abs(wanted))
                                            : work_difference(got, wanted);
    }
    bench_check_error(b, error, 1e-8);
    report_openblas(b);
}

static void tear_down(bench *b) {
    problem *p = b->state;
    void *memory[] = {p->raw_a, p->raw_b, p->copy, p->pivots};
    for (size_t i = 0; i < COUNT(memory); i++) free(memory[i]);
    for (int i = 0; i < MOST_RESULTS; i++) free(p->raw_results[i]);
}

static const bench_steps steps = {.state_size = sizeof(problem),
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .check = check,
                                  .tear_down = tear_down};

static const operation matmul = {
    .binary = nd_matmul, .baseline = blas_matmul, .has_square_b = true};
static const operation solve = {.binary = nd_solve, .baseline = lapack_solve};
static const operation inv = {.unary = nd_inv, .baseline = lapack_inv};
static const operation cholesky = {
    .unary = nd_cholesky, .baseline = lapack_cholesky, .is_definite = true};
static const operation qr = {.factorise = our_qr, .baseline = lapack_qr};
static const operation eigh = {.factorise = our_eigh, .baseline = lapack_eigh, .is_definite = true};
static const operation svd = {.factorise = our_svd, .baseline = lapack_svd};
static const operation lstsq = {.binary = nd_lstsq, .baseline = lapack_lstsq, .is_tall = true};

#define AT_ORDER(name, driver, n)                                                                  \
    {                                                                                              \
        {"cpu-single/" #name "-" #n,                                                               \
         "OpenBLAS " driver ", as SciPy calls it",                                                 \
         1,                                                                                        \
         "cpu",                                                                                    \
         &steps,                                                                                   \
         .size = (n)},                                                                             \
            &(name)                                                                                \
    }
#define AT_BOTH_ORDERS(name, driver) AT_ORDER(name, driver, 256), AT_ORDER(name, driver, 1024)

static const single_case cases[] = {
    AT_BOTH_ORDERS(matmul, "dgemm"),        AT_BOTH_ORDERS(solve, "dgetrf + dgetrs"),
    AT_BOTH_ORDERS(inv, "dgetrf + dgetri"), AT_BOTH_ORDERS(cholesky, "dpotrf"),
    AT_BOTH_ORDERS(qr, "dgeqrf + dorgqr"),  AT_BOTH_ORDERS(eigh, "dsyevd"),
    AT_BOTH_ORDERS(svd, "dgesdd"),          AT_BOTH_ORDERS(lstsq, "dgelsd"),
};

__attribute__((constructor)) static void add_cases(void) {
    for (size_t i = 0; i < COUNT(cases); i++) bench_add_cases(&cases[i].row, 1);
}
