/* QR and the thin SVD of one f64 matrix. Ours is in C order and is kept; the baseline's is in F
 * order, is destroyed, and is put back untimed. */
#include "gpu.h"

#include <cusolverDn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Adding a constant to the entries raises the condition number to about it times sqrt(3 n). */
static const struct shape {
    const char *name;
    int64_t columns; /* 0 for a square */
    double offset;
} shapes[] = {
    {"tall-qr", 64, 0},   {"tall-qr/correlated", 64, 1},   {"tall-qr/ill-conditioned", 64, 1e9},
    {"tall-svd", 128, 0}, {"tall-svd/correlated", 128, 1}, {"svd-large", 0, 0},
};

typedef struct tall {
    int m, n;
    nd_array *a, *left, *values, *right; /* Q and R, or U, S and V^T */
    double *fresh, *raw_a, *raw_left, *raw_values, *raw_right;
    void *work, *host_work;
    size_t work_bytes, host_work_bytes;
    int work_count;
    int *info;
    cusolverDnHandle_t handle;
    cusolverDnParams_t params;
    gesvdjInfo_t jacobi;
    void (*route)(struct tall *t);
} tall;

static size_t bytes_of(int64_t rows, int64_t columns) {
    return (size_t)(rows * columns) * sizeof(double);
}

static void configure(bench *b) { bench_set(b, "cuda.lapack=fastsolve,cusolver"); }

static void set_up_matrix(bench *b) {
    tall *t = b->state;
    const struct shape *shape = shapes;
    while (strcmp(shape->name, b->row->name) != 0) shape++;
    t->m = (int)b->size;
    t->n = shape->columns ? (int)shape->columns : t->m;
    t->fresh = gpu_random(ND_F64, (int64_t)t->m * t->n, 1);
    nd_array *noise = gpu_to_array(b, t->fresh, 2, (int64_t[]){t->m, t->n}, ND_ORDER_C, 0);
    t->a = nd_add(noise, nd_scalar(b->rt, shape->offset));
    need_ok(nd_eval(t->a));

    nd_array *by_columns = need_made(nd_copy_ex(t->a, ND_F64, ND_ORDER_F));
    const nd_access_mode read = ND_ACCESS_READ;
    nd_access *access = need_made(nd_access_device_on(1, &by_columns, &read, gpu_stream()));
    gpu_copy(t->fresh, nd_access_data(access, 0), bytes_of(t->m, t->n));
    gpu_wait();
    need_ok(nd_access_end(access));
    nd_release(by_columns);
    nd_release(noise);

    t->raw_a = gpu_alloc(bytes_of(t->m, t->n));
    t->raw_values = gpu_alloc(bytes_of(t->n, 1));
    t->raw_right = gpu_alloc(bytes_of(t->n, t->n));
    t->info = gpu_alloc(sizeof(int));
    need_gpu(cusolverDnCreate(&t->handle));
    need_gpu(cusolverDnSetStream(t->handle, gpu_stream()));
    need_gpu(cusolverDnCreateParams(&t->params));
    need_gpu(cusolverDnCreateGesvdjInfo(&t->jacobi));
    b->expect = (struct bench_expectation){"calls.fastsolve:fastsolve", 1, 1};
}

/* One block serves a routine that counts bytes and another that counts elements. */
static void take_workspace(tall *t) {
    size_t counted = bytes_of(t->work_count, 1);
    t->work = gpu_alloc(counted > t->work_bytes ? counted : t->work_bytes);
    t->host_work = bench_malloc(t->host_work_bytes + 1);
}

static void restore(bench *b) {
    tall *t = b->state;
    gpu_copy(t->raw_a, t->fresh, bytes_of(t->m, t->n));
    gpu_wait();
}

static void baseline(bench *b, int64_t calls) {
    (void)calls;
    tall *t = b->state;
    t->route(t);
    gpu_wait();
}

static void householder(tall *t) {
    need_gpu(cusolverDnXgeqrf(t->handle, t->params, t->m, t->n, CUDA_R_64F, t->raw_a, t->m,
                              CUDA_R_64F, t->raw_values, CUDA_R_64F, t->work, t->work_bytes,
                              t->host_work, t->host_work_bytes, t->info));
    need_gpu(cudaMemcpy2DAsync(t->raw_right, bytes_of(t->n, 1), t->raw_a, bytes_of(t->m, 1),
                               bytes_of(t->n, 1), (size_t)t->n, cudaMemcpyDefault, gpu_stream()));
    need_gpu(cusolverDnDorgqr(t->handle, t->m, t->n, t->n, t->raw_a, t->m, t->raw_values, t->work,
                              t->work_count, t->info));
}

static void set_up_qr(bench *b) {
    tall *t = b->state;
    set_up_matrix(b);
    need_gpu(cusolverDnXgeqrf_bufferSize(t->handle, t->params, t->m, t->n, CUDA_R_64F, t->raw_a,
                                         t->m, CUDA_R_64F, t->raw_values, CUDA_R_64F,
                                         &t->work_bytes, &t->host_work_bytes));
    need_gpu(cusolverDnDorgqr_bufferSize(t->handle, t->m, t->n, t->n, t->raw_a, t->m, t->raw_values,
                                         &t->work_count));
    take_workspace(t);
    t->route = householder;
}

static void polar(tall *t) {
    double perturbation;
    need_gpu(cusolverDnXgesvdp(t->handle, t->params, CUSOLVER_EIG_MODE_VECTOR, 1, t->m, t->n,
                               CUDA_R_64F, t->raw_a, t->m, CUDA_R_64F, t->raw_values, CUDA_R_64F,
                               t->raw_left, t->m, CUDA_R_64F, t->raw_right, t->n, CUDA_R_64F,
                               t->work, t->work_bytes, t->host_work, t->host_work_bytes, t->info,
                               &perturbation));
}

static void jacobi(tall *t) {
    need_gpu(cusolverDnDgesvdj(t->handle, CUSOLVER_EIG_MODE_VECTOR, 1, t->m, t->n, t->raw_a, t->m,
                               t->raw_values, t->raw_left, t->m, t->raw_right, t->n, t->work,
                               t->work_count, t->info, t->jacobi));
}

static double best_time(bench *b, void (*route)(tall *t)) {
    ((tall *)b->state)->route = route;
    double best = INFINITY;
    for (int i = 0; i < 3; i++) {
        restore(b);
        double start = bench_start_clock();
        baseline(b, 1);
        best = fmin(best, seconds_now() - start);
    }
    return best;
}

/* Jacobi's method is in the running only while there are few columns. */
static void set_up_svd(bench *b) {
    tall *t = b->state;
    set_up_matrix(b);
    t->raw_left = gpu_alloc(bytes_of(t->m, t->n));
    need_gpu(cusolverDnXgesvdp_bufferSize(
        t->handle, t->params, CUSOLVER_EIG_MODE_VECTOR, 1, t->m, t->n, CUDA_R_64F, t->raw_a, t->m,
        CUDA_R_64F, t->raw_values, CUDA_R_64F, t->raw_left, t->m, CUDA_R_64F, t->raw_right, t->n,
        CUDA_R_64F, &t->work_bytes, &t->host_work_bytes));
    need_gpu(cusolverDnDgesvdj_bufferSize(t->handle, CUSOLVER_EIG_MODE_VECTOR, 1, t->m, t->n,
                                          t->raw_a, t->m, t->raw_values, t->raw_left, t->m,
                                          t->raw_right, t->n, &t->work_count, t->jacobi));
    take_workspace(t);
    bool by_jacobi = t->m > t->n && best_time(b, jacobi) < best_time(b, polar);
    t->route = by_jacobi ? jacobi : polar;
    b->baseline_name = by_jacobi ? "cusolverDnDgesvdj" : "cusolverDnXgesvdp";
}

static void ours(bench *b, int64_t calls) {
    tall *t = b->state;
    for (int64_t i = 0; i < calls; i++) {
        nd_release(t->left);
        nd_release(t->values);
        nd_release(t->right);
        need_ok(t->route == householder ? nd_qr(t->a, &t->left, &t->right)
                                        : nd_svd_ex(t->a, false, &t->left, &t->values, &t->right));
    }
    need_ok(nd_sync(b->rt));
}

static double norm_of(const nd_array *array) {
    double norm = NAN;
    need_ok(nd_item(nd_norm(array), &norm));
    return norm;
}

/* In the Frobenius norm, relative to that of the identity. */
static double departure_from_orthonormal(const bench *b, const nd_array *columns) {
    int64_t n = nd_array_shape(columns)[1];
    nd_array *gram = nd_matmul(nd_matrix_transpose(columns), columns);
    return norm_of(nd_sub(gram, nd_eye(b->rt, ND_F64, n))) / sqrt((double)n);
}

/* Signs differ between methods, so the factors are judged by what defines them. */
static void check(bench *b) {
    tall *t = b->state;
    int info = -1;
    gpu_copy(&info, t->info, sizeof info);
    gpu_wait();
    if (info != 0) bench_fail("the baseline gave info %d", info);
    nd_array *right = t->values ? nd_mul(nd_expand_dims(t->values, -1), t->right) : t->right;
    double residual = norm_of(nd_sub(nd_matmul(t->left, right), t->a)) / norm_of(t->a);
    double departure = departure_from_orthonormal(b, t->left), error = residual;
    if (t->values) {
        departure += departure_from_orthonormal(b, t->right);
        error += gpu_array_error(t->values, t->raw_values);
    }
    bench_figure(b, "residual", residual);
    bench_figure(b, "orthogonality", departure);
    bench_check_error(b, error + departure, 1e-12);
}

static void tear_down(bench *b) {
    tall *t = b->state;
    void *memory[] = {t->fresh,     t->raw_a, t->raw_left, t->raw_values,
                      t->raw_right, t->work,  t->info};
    for (size_t i = 0; i < COUNT(memory); i++) need_gpu(cudaFree(memory[i]));
    free(t->host_work);
    need_gpu(cusolverDnDestroyGesvdjInfo(t->jacobi));
    need_gpu(cusolverDnDestroyParams(t->params));
    need_gpu(cusolverDnDestroy(t->handle));
}

static const bench_steps qr_steps = {sizeof(tall),   .configure = configure, .set_up = set_up_qr,
                                     .ours = ours,   .baseline = baseline,   .restore = restore,
                                     .check = check, .tear_down = tear_down};
static const bench_steps svd_steps = {sizeof(tall),   .configure = configure, .set_up = set_up_svd,
                                      .ours = ours,   .baseline = baseline,   .restore = restore,
                                      .check = check, .tear_down = tear_down};

static const char qr_baseline[] = "cusolverDnXgeqrf + Dorgqr in place";
static const char svd_baseline[] = "the faster of cusolverDnDgesvdj and Xgesvdp";

static const bench_case tall_cases[] = {
    {"tall-qr", qr_baseline, 8, "cuda", &qr_steps, 1 << 20, .dtype = ND_F64},
    {"tall-qr/correlated", qr_baseline, 0, "cuda", &qr_steps, 1 << 20, .dtype = ND_F64},
    {"tall-qr/ill-conditioned", qr_baseline, 8, "cuda", &qr_steps, 1 << 20, .dtype = ND_F64},
    {"tall-svd", svd_baseline, 2, "cuda", &svd_steps, 100000, .dtype = ND_F64},
    {"tall-svd/correlated", svd_baseline, 2.5, "cuda", &svd_steps, 100000, .dtype = ND_F64},
    {"svd-large", "cusolverDnXgesvdp", 0.9, "cuda", &svd_steps, 2048, .dtype = ND_F64},
};
BENCH_CASES(tall_cases)
