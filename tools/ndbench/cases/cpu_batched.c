/* A batch of small solves on one thread, against a loop over LAPACK's gesv. Both keep their inputs,
 * and each side gets the matrices in its own order: ndrt by rows, and LAPACK by columns. */
#include "data.h"
#include "openblas.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_ORDER = 32 };

typedef struct batched_case {
    bench_case row;
    int order;
} batched_case;

typedef struct problem {
    nd_array *a, *b, *x;
    char *raw_a, *raw_b, *raw_x;
    int threads_before;
} problem;

static int order_of(const bench *b) { return ((const batched_case *)b->row)->order; }

static void configure(bench *b) { bench_set(b, "cpu.threads=1"); }

static nd_array *random_matrices(const bench *b, int64_t columns, uint64_t seed, char **data) {
    const int64_t shape[] = {b->size, order_of(b), columns}, count = shape[0] * shape[1] * columns;
    *data = bench_malloc((size_t)count * nd_dtype_size(b->row->dtype));
    data_fill(*data, b->row->dtype, count, seed);
    return need_made(nd_from_host(b->rt, b->row->dtype, 3, shape, *data));
}

static void set_up(bench *b) {
    problem *p = b->state;
    p->a = random_matrices(b, order_of(b), 1, &p->raw_a);
    p->b = random_matrices(b, 1, 2, &p->raw_b);
    size_t bytes = (size_t)nd_array_size(p->b) * nd_dtype_size(b->row->dtype);
    need_ok(nd_read(nd_matrix_transpose(p->a), p->raw_a, bytes * (size_t)order_of(b)));
    p->raw_x = bench_malloc(bytes);
    p->threads_before = openblas_get_num_threads();
    openblas_set_num_threads(1);
}

static void ours(bench *b, int64_t calls) {
    problem *p = b->state;
    for (int64_t call = 0; call < calls; call++) {
        nd_release(p->x);
        need_ok(nd_eval(p->x = nd_solve(p->a, p->b)));
    }
}

static void baseline(bench *b, int64_t calls) {
    const problem *p = b->state;
    int n = order_of(b);
    size_t side_bytes = (size_t)n * nd_dtype_size(b->row->dtype), bytes = (size_t)n * side_bytes;
    void *lu = bench_malloc(bytes);
    lapack_int pivots[MOST_ORDER];
    for (int64_t call = 0; call < calls; call++)
        for (size_t i = 0; i < (size_t)b->size; i++) {
            memcpy(lu, p->raw_a + i * bytes, bytes);
            void *x = memcpy(p->raw_x + i * side_bytes, p->raw_b + i * side_bytes, side_bytes);
            lapack_int info = b->row->dtype == ND_F32
                                  ? LAPACKE_sgesv_work(LAPACK_COL_MAJOR, n, 1, lu, n, pivots, x, n)
                                  : LAPACKE_dgesv_work(LAPACK_COL_MAJOR, n, 1, lu, n, pivots, x, n);
            if (info != 0) bench_fail("the baseline gave info %d", (int)info);
        }
    free(lu);
}

/* Some random matrices are nearly singular, so the solutions are compared through their products.
 */
static void check(bench *b) {
    const problem *p = b->state;
    nd_array *wanted = nd_from_host(b->rt, b->row->dtype, 3, nd_array_shape(p->b), p->raw_x);
    nd_array *misses = nd_matrix_norm(nd_matmul(p->a, nd_sub(p->x, wanted)));
    double error = 0;
    need_ok(nd_item(nd_max(nd_div(misses, nd_mul(nd_matrix_norm(p->a), nd_matrix_norm(wanted)))),
                    &error));
    bench_check_error(b, error,
                      4.0 * order_of(b) * (b->row->dtype == ND_F32 ? FLT_EPSILON : DBL_EPSILON));
}

static void tear_down(bench *b) {
    const problem *p = b->state;
    openblas_set_num_threads(p->threads_before);
    free(p->raw_a);
    free(p->raw_b);
    free(p->raw_x);
}

static const bench_steps steps = {.state_size = sizeof(problem),
                                  .configure = configure,
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .check = check,
                                  .tear_down = tear_down};

#define SOLVES(n, suffix, type, target, count)                                                     \
    {                                                                                              \
        {"cpu-batched/solve-" #n suffix,                                                           \
         "a loop over OpenBLAS gesv, on one thread",                                               \
         target,                                                                                   \
         "cpu",                                                                                    \
         &steps,                                                                                   \
         count,                                                                                    \
         .dtype = (type)},                                                                         \
            n                                                                                      \
    }
#define IN_BOTH_DTYPES(n, target, count)                                                           \
    SOLVES(n, "-f32", ND_F32, target, count), SOLVES(n, "-f64", ND_F64, target, count)

static const batched_case cases[] = {
    IN_BOTH_DTYPES(3, 20, 16384),
    IN_BOTH_DTYPES(8, 6, 16384),
    IN_BOTH_DTYPES(16, 3, 8192),
    IN_BOTH_DTYPES(32, 2, 4096),
};

__attribute__((constructor)) static void add_cases(void) {
    for (size_t i = 0; i < COUNT(cases); i++) bench_add_cases(&cases[i].row, 1);
}
