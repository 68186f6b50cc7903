#include "batched_vendor.h"

#include <stdlib.h>

/* Every array is passed as void *, so one list of arguments serves both precisions. */
#define CUBLAS(v, name, ...)                                                                       \
    need_gpu((v)->dtype == ND_F32 ? cublasS##name(gpu_cublas(), __VA_ARGS__)                       \
                                  : cublasD##name(gpu_cublas(), __VA_ARGS__))
#define CUSOLVER(v, name, ...)                                                                     \
    need_gpu((v)->dtype == ND_F32 ? cusolverDnS##name((v)->solver, __VA_ARGS__)                    \
                                  : cusolverDnD##name((v)->solver, __VA_ARGS__))

enum { MOST_FOR_XSYEV = 30000 };

/* cusolverDnXsyevBatched came with CUDA 12.6.2. Before that, syevjBatched is the baseline. */
#if CUSOLVER_VERSION < 11701
#define cusolverDnXsyevBatched(...) ((void)type, CUSOLVER_STATUS_NOT_SUPPORTED)
#define cusolverDnXsyevBatched_bufferSize cusolverDnXsyevBatched
#endif

static bool tries_xsyev(const vendor_batch *v) {
    return CUSOLVER_VERSION >= 11701 && v->operation == BATCHED_EIGH && v->count <= MOST_FOR_XSYEV;
}
static const cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
static const cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;

/* One copy of the operands, as dense batches and as arrays of pointers. */
typedef struct copy {
    void *a, *b, *each_a, *each_b;
} copy;

static void solve(const vendor_batch *v, copy c) {
    int n = v->n, bad_argument = 0;
    CUBLAS(v, getrfBatched, n, c.each_a, n, v->pivots, v->info, v->count);
    CUBLAS(v, getrsBatched, CUBLAS_OP_N, n, 1, c.each_a, n, v->pivots, c.each_b, n, &bad_argument,
           v->count);
    need_gpu(bad_argument);
}

static void cholesky(const vendor_batch *v, copy c) {
    CUSOLVER(v, potrfBatched, lower, v->n, c.each_a, v->n, v->info, v->count);
}

static void qr(const vendor_batch *v, copy c) {
    int bad_argument = 0;
    CUBLAS(v, geqrfBatched, v->m, v->n, c.each_a, v->m, c.each_b, &bad_argument, v->count);
    need_gpu(bad_argument);
}

static void eigh(const vendor_batch *v, copy c) {
    cudaDataType type = gpu_type(v->dtype);
    if (v->tridiagonal)
        need_gpu(cusolverDnXsyevBatched(v->solver, v->params, vectors, lower, v->n, type, c.a, v->n,
                                        type, c.b, type, v->work, v->work_bytes, v->host_work,
                                        v->host_work_bytes, v->info, v->count));
    else
        CUSOLVER(v, syevjBatched, vectors, lower, v->n, c.a, v->n, c.b, v->work, v->work_count,
                 v->info, v->syevj, v->count);
}

static void svd(const vendor_batch *v, copy c) {
    int n = v->n;
    CUSOLVER(v, gesvdjBatched, vectors, n, n, c.a, n, c.b, v->u, n, v->v, n, v->work, v->work_count,
             v->info, v->gesvdj, v->count);
}

static void lstsq(const vendor_batch *v, copy c) {
    int bad_argument = 0;
    CUBLAS(v, gelsBatched, CUBLAS_OP_N, v->m, v->n, 1, c.each_a, v->m, c.each_b, v->m,
           &bad_argument, v->info, v->count);
    need_gpu(bad_argument);
}

static const struct route {
    const char *name;
    void (*run)(const vendor_batch *v, copy c);
    int copies; /* for n up to 8; fewer for the slow ones */
} routes[] = {
    [BATCHED_SOLVE] = {VENDOR_SOLVE, solve, MOST_COPIES},
    [BATCHED_CHOLESKY] = {VENDOR_CHOLESKY, cholesky, MOST_COPIES},
    [BATCHED_QR] = {VENDOR_QR, qr, MOST_COPIES},
    [BATCHED_EIGH] = {"cuSOLVER syevjBatched", eigh, 16},
    [BATCHED_SVD] = {VENDOR_SVD, svd, 8},
    [BATCHED_LSTSQ] = {VENDOR_LSTSQ, lstsq, 8},
};

static copy copy_at(const vendor_batch *v, size_t index) {
    size_t first = index * (size_t)v->count;
    return (copy){v->a.copies + index * v->a.bytes, v->b.copies + index * v->b.bytes,
                  (void *)(v->a.pointers + first), (void *)(v->b.pointers + first)};
}

void vendor_batch_run(const vendor_batch *v, int copies) {
    for (int i = 0; i < copies; i++) routes[v->operation].run(v, copy_at(v, (size_t)i));
    gpu_wait();
}

void vendor_batch_restore(const vendor_batch *v) {
    for (size_t i = 0; i < (size_t)v->copies; i++) {
        gpu_copy(copy_at(v, i).a, v->a.original, v->a.bytes);
        gpu_copy(copy_at(v, i).b, v->b.original, v->b.bytes);
    }
    gpu_wait();
}

static vendor_operand make_operand(const vendor_batch *v, int columns, const void *data) {
    size_t each = (size_t)(v->m * columns) * nd_dtype_size(v->dtype);
    size_t bytes = each * (size_t)v->count, all = (size_t)v->count * (size_t)v->copies;
    vendor_operand made = {bytes, gpu_alloc(bytes), gpu_alloc(each * all),
                           gpu_alloc(all * sizeof(void *))};
    void **pointers = bench_malloc(all * sizeof *pointers);
    for (size_t i = 0; i < all; i++) pointers[i] = made.copies + i * each;
    gpu_copy((void *)made.pointers, (void *)pointers, all * sizeof *pointers);
    gpu_copy(made.original, data, bytes);
    gpu_wait();
    free((void *)pointers);
    return made;
}

static void make_workspace(vendor_batch *v) {
    copy c = copy_at(v, 0);
    int n = v->n;
    cudaDataType type = gpu_type(v->dtype);
    if (v->operation == BATCHED_SVD) {
        v->u = gpu_alloc(v->a.bytes);
        v->v = gpu_alloc(v->a.bytes);
        CUSOLVER(v, gesvdjBatched_bufferSize, vectors, n, n, c.a, n, c.b, v->u, n, v->v, n,
                 &v->work_count, v->gesvdj, v->count);
    }
    if (v->operation == BATCHED_EIGH)
        CUSOLVER(v, syevjBatched_bufferSize, vectors, lower, n, c.a, n, c.b, &v->work_count,
                 v->syevj, v->count);
    if (tries_xsyev(v))
        need_gpu(cusolverDnXsyevBatched_bufferSize(v->solver, v->params, vectors, lower, n, type,
                                                   c.a, n, type, c.b, type, &v->work_bytes,
                                                   &v->host_work_bytes, v->count));
    v->work = gpu_alloc(v->work_bytes + (size_t)(v->work_count + 1) * sizeof(double));
    v->host_work = bench_malloc(v->host_work_bytes + 1);
}

/* The second call's time, since the first loads code. */
static double time_eigh(vendor_batch *v, bool tridiagonal) {
    v->tridiagonal = tridiagonal;
    double start = 0;
    for (int i = 0; i < 2; i++) {
        vendor_batch_restore(v);
        start = bench_start_clock();
        vendor_batch_run(v, 1);
    }
    return seconds_now() - start;
}

const char *vendor_batch_open(vendor_batch *v, const void *a, const void *b) {
    /* Enough calls that the wait at the end of a sample counts for little. */
    v->copies = v->count > MOST_FOR_XSYEV ? 2 : routes[v->operation].copies / (v->n > 8 ? 4 : 1);
    v->a = make_operand(v, v->n, a);
    v->b = make_operand(v, 1, b);
    v->pivots = gpu_alloc((size_t)v->count * (size_t)v->n * sizeof(int));
    v->info = gpu_alloc((size_t)v->count * sizeof(int));
    need_gpu(cusolverDnCreate(&v->solver));
    need_gpu(cusolverDnSetStream(v->solver, gpu_stream()));
    need_gpu(cusolverDnCreateParams(&v->params));
    need_gpu(cusolverDnCreateSyevjInfo(&v->syevj));
    need_gpu(cusolverDnCreateGesvdjInfo(&v->gesvdj));
    make_workspace(v);
    if (tries_xsyev(v)) {
        double jacobi = time_eigh(v, false);
        v->tridiagonal = time_eigh(v, true) < jacobi;
    }
    return v->tridiagonal ? "cuSOLVER XsyevBatched" : routes[v->operation].name;
}

void *vendor_batch_read(const vendor_batch *v) {
    bool in_a = v->operation == BATCHED_CHOLESKY || v->operation == BATCHED_QR;
    const vendor_operand *result = in_a ? &v->a : &v->b;
    void *data = bench_malloc(result->bytes);
    gpu_copy(data, result->copies, result->bytes);
    gpu_wait();
    return data;
}

void vendor_batch_close(vendor_batch *v) {
    void *memory[] = {v->a.original, v->a.copies, (void *)v->a.pointers,
                      v->b.original, v->b.copies, (void *)v->b.pointers,
                      v->u,          v->v,        v->work,
                      v->pivots,     v->info};
    for (size_t i = 0; i < COUNT(memory); i++) need_gpu(cudaFree(memory[i]));
    free(v->host_work);
    need_gpu(cusolverDnDestroyGesvdjInfo(v->gesvdj));
    need_gpu(cusolverDnDestroySyevjInfo(v->syevj));
    need_gpu(cusolverDnDestroyParams(v->params));
    need_gpu(cusolverDnDestroy(v->solver));
}
