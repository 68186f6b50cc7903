/* One right-hand side, and a matrix in F order. nd_solve keeps its inputs, and the copy that this
 * takes is timed; the baseline works in place, and its inputs are put back untimed. */
#include "gpu.h"
#include "grid_errors.h"

#include <cusolverDn.h>
#include <stdlib.h>

typedef struct solve {
    nd_array *a, *b, *x;
    void *raw_a, *raw_b, *factors, *raw_x, *pivots, *work, *host_work;
    int *info;
    size_t work_bytes, host_work_bytes;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
} solve;

static void set_up(bench *b) {
    solve *s = b->state;
    const int64_t n = b->size, shape[] = {n, n};
    cudaDataType type = gpu_type(b->row->dtype);
    s->raw_a = gpu_random(b->row->dtype, n * n, 1);
    s->raw_b = gpu_random(b->row->dtype, n, 2);
    s->a = gpu_to_array(b, s->raw_a, 2, shape, ND_ORDER_F, 0);
    s->b = gpu_to_array(b, s->raw_b, 1, shape, ND_ORDER_F, 0);
    s->factors = gpu_alloc((size_t)(n * n) * nd_dtype_size(b->row->dtype));
    s->raw_x = gpu_alloc((size_t)n * nd_dtype_size(b->row->dtype));
    s->pivots = gpu_alloc((size_t)n * sizeof(int64_t));
    s->info = gpu_alloc(2 * sizeof(int));

    need_gpu(cusolverDnCreate(&s->handle));
    need_gpu(cusolverDnSetStream(s->handle, gpu_stream()));
    need_gpu(cusolverDnCreateParams(&s->params));
    need_gpu(cusolverDnXgetrf_bufferSize(s->handle, s->params, n, n, type, s->factors, n, type,
                                         &s->work_bytes, &s->host_work_bytes));
    s->work = gpu_alloc(s->work_bytes);
    s->host_work = bench_malloc(s->host_work_bytes + 1);
    b->expect = BENCH_STAYS_ON_DEVICE;
}

static void ours(bench *b, int64_t calls) {
    solve *s = b->state;
    for (int64_t i = 0; i < calls; i++) {
        nd_release(s->x);
        s->x = nd_solve(s->a, s->b);
        need_ok(nd_eval(s->x));
    }
    need_ok(nd_sync(b->rt));
}

static void restore(bench *b) {
    solve *s = b->state;
    gpu_copy(s->factors, s->raw_a, (size_t)(b->size * b->size) * nd_dtype_size(b->row->dtype));
    gpu_copy(s->raw_x, s->raw_b, (size_t)b->size * nd_dtype_size(b->row->dtype));
    gpu_wait();
}

static void baseline(bench *b, int64_t calls) {
    (void)calls;
    solve *s = b->state;
    int64_t n = b->size;
    cudaDataType type = gpu_type(b->row->dtype);
    need_gpu(cusolverDnXgetrf(s->handle, s->params, n, n, type, s->factors, n, s->pivots, type,
                              s->work, s->work_bytes, s->host_work, s->host_work_bytes,
                              &s->info[0]));
    need_gpu(cusolverDnXgetrs(s->handle, s->params, CUBLAS_OP_N, n, 1, type, s->factors, n,
                              s->pivots, type, s->raw_x, n, &s->info[1]));
    gpu_wait();
}

static void check(bench *b) {
    solve *s = b->state;
    int info = -1;
    gpu_copy(&info, s->info, sizeof info);
    gpu_wait();
    if (info != 0) bench_fail("the baseline's getrf gave info %d", info);
    /* In f32 two right solutions may have no digit in common, so the residual is judged. */
    if (b->row->dtype == ND_F32)
        bench_check_error(b, grid_error(judge_solution, &(grid_arrays){{s->a, s->b}, {s->x}}), 1);
    else
        bench_check_error(b, gpu_array_error(s->x, s->raw_x), 1e-7);
}

static void tear_down(bench *b) {
    solve *s = b->state;
    void *memory[] = {s->raw_a, s->raw_b, s->factors, s->raw_x, s->pivots, s->work, s->info};
    for (size_t i = 0; i < COUNT(memory); i++) need_gpu(cudaFree(memory[i]));
    free(s->host_work);
    need_gpu(cusolverDnDestroyParams(s->params));
    need_gpu(cusolverDnDestroy(s->handle));
}

static const bench_steps steps = {.state_size = sizeof(solve),
                                  .set_up = set_up,
                                  .ours = ours,
                                  .baseline = baseline,
                                  .restore = restore,
                                  .check = check,
                                  .tear_down = tear_down};

static const bench_case solve_cases[] = {
    {"solve-large", "cusolverDnXgetrf + Xgetrs in place", 1.6, "cuda", &steps, 8192,
     .dtype = ND_F64},
    {"solve-large/f32", "cusolverDnXgetrf + Xgetrs in place", 0, "cuda", &steps, 8192,
     .dtype = ND_F32},
};
BENCH_CASES(solve_cases)
