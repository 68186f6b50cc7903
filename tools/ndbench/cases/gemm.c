/* Square matrix products in C order, each into a new array, against cuBLAS into a fixed buffer. */
#include "gpu.h"

enum { SMALL_ORDER = 32 };

typedef struct gemm {
    nd_array *a, *b, *c;
    void *raw_a, *raw_b, *raw_c;
    size_t bytes;
    bool tf32;
} gemm;

static size_t matrix_bytes(const bench *b) {
    return (size_t)(b->size * b->size) * nd_dtype_size(b->row->dtype);
}

static void set_up_on(bench *b, int device) {
    gemm *g = b->state;
    const int64_t shape[] = {b->size, b->size};
    g->bytes = matrix_bytes(b);
    g->raw_a = gpu_random(b->row->dtype, b->size * b->size, 1);
    g->raw_b = gpu_random(b->row->dtype, b->size * b->size, 2);
    g->raw_c = gpu_alloc(g->bytes);
    g->a = gpu_to_array(b, g->raw_a, 2, shape, ND_ORDER_C, device);
    g->b = gpu_to_array(b, g->raw_b, 2, shape, ND_ORDER_C, device);

    nd_option_value tf32 = {.size = sizeof tf32};
    need_ok(nd_config_get(nd_runtime_config(b->rt), "cuda.tf32", &tf32));
    g->tf32 = tf32.integer && b->row->dtype == ND_F32;
    unsigned mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    if (g->tf32) mode |= CUBLAS_TF32_TENSOR_OP_MATH;
    need_gpu(cublasSetMathMode(gpu_cublas(), (cublasMath_t)mode));
    b->expect = b->size <= SMALL_ORDER
                    ? (struct bench_expectation){"calls.fastsolve:products", 1, 1}
                    : BENCH_STAYS_ON_DEVICE;
}

static void set_up_resident(bench *b) { set_up_on(b, 0); }

static void multiply(gemm *g) {
    nd_release(g->c);
    g->c = nd_matmul(g->a, g->b);
    need_ok(nd_eval(g->c));
}

static void ours_resident(bench *b, int64_t calls) {
    for (int64_t i = 0; i < calls; i++) multiply(b->state);
    need_ok(nd_sync(b->rt));
}

/* cuBLAS is column-major, so it is given the operands the other way round. */
static cublasStatus_t call_cublas(cublasHandle_t handle, const gemm *g, nd_dtype dtype, int n) {
    const cublasOperation_t plain = CUBLAS_OP_N;
    const float one = 1, zero = 0;
    switch (dtype) {
    case ND_F64:
        return cublasDgemm(handle, plain, plain, n, n, n, &(double){1}, g->raw_b, n, g->raw_a, n,
                           &(double){0}, g->raw_c, n);
    case ND_F32:
        return cublasSgemm(handle, plain, plain, n, n, n, &one, g->raw_b, n, g->raw_a, n, &zero,
                           g->raw_c, n);
    default:
        return cublasGemmEx(handle, plain, plain, n, n, n, &one, g->raw_b, CUDA_R_16BF, n, g->raw_a,
                            CUDA_R_16BF, n, &zero, g->raw_c, CUDA_R_16BF, n, CUBLAS_COMPUTE_32F,
                            CUBLAS_GEMM_DEFAULT);
    }
}

static void baseline(bench *b, int64_t calls) {
    cublasHandle_t handle = gpu_cublas();
    for (int64_t i = 0; i < calls; i++)
        need_gpu(call_cublas(handle, b->state, b->row->dtype, (int)b->size));
    gpu_wait();
}

static void judge(bench *b, double error) {
    const gemm *g = b->state;
    nd_dtype dtype = b->row->dtype;
    double n = (double)b->size;
    bench_check_error(b, error,
                      dtype == ND_F64               ? 1e-13
                      : dtype == ND_F32 && !g->tf32 ? 1e-5
                                                    : 5e-3);
    bench_figure(b, "tflops", 2 * n * n * n / b->ours.seconds * 1e-12);
}

static void check_resident(bench *b) {
    gemm *g = b->state;
    judge(b, gpu_array_error(g->c, g->raw_c));
}

static void tear_down(bench *b) {
    gemm *g = b->state;
    need_gpu(cudaFree(g->raw_a));
    need_gpu(cudaFree(g->raw_b));
    need_gpu(cudaFree(g->raw_c));
}

/* The device may hold a third of the three matrices. The host cache is made large enough to keep
 * the result's block, since pinning it anew would take longer than the product. */
static void configure_oversize(bench *b) {
    size_t mebibytes = matrix_bytes(b) >> 20;
    bench_set(b, "memory.device_limit=%zuMiB", mebibytes);
    bench_set(b, "cache.host_max=%zuMiB", 2 * mebibytes);
    bench_set(b, "cache.host_max_block=%zuMiB", 2 * mebibytes);
}

static void set_up_oversize(bench *b) { set_up_on(b, ND_HOST); }

static nd_access *read_on_host(nd_array *array) {
    return need_made(nd_access_host(1, &array, &(nd_access_mode){ND_ACCESS_READ}));
}

static void ours_oversize(bench *b, int64_t calls) {
    gemm *g = b->state;
    for (int64_t i = 0; i < calls; i++) {
        multiply(g);
        need_ok(nd_access_end(read_on_host(g->c)));
    }
}

static void check_oversize(bench *b) {
    gemm *g = b->state;
    uint64_t peak = bench_memory_counters(b, 0).peak_reserved;
    if (peak > g->bytes) bench_fail("%zu device bytes were reserved, over the limit", (size_t)peak);
    bench_figure(b, "peak_device_bytes", (double)peak);

    nd_access *access = read_on_host(g->c);
    gpu_copy(g->raw_a, nd_access_data(access, 0), g->bytes);
    judge(b, gpu_error(g->raw_a, g->raw_c, b->row->dtype, b->size * b->size));
    need_ok(nd_access_end(access));
}

static const bench_steps resident = {.state_size = sizeof(gemm),
                                     .set_up = set_up_resident,
                                     .ours = ours_resident,
                                     .baseline = baseline,
                                     .check = check_resident,
                                     .tear_down = tear_down};

static const bench_steps oversize = {.state_size = sizeof(gemm),
                                     .configure = configure_oversize,
                                     .set_up = set_up_oversize,
                                     .ours = ours_oversize,
                                     .baseline = baseline,
                                     .check = check_oversize,
                                     .tear_down = tear_down};

static const bench_case gemm_cases[] = {
    {"gemm-large/f32", "cublasSgemm", 2.7, "cuda", &resident, 8192, .dtype = ND_F32},
    {"gemm-large/f64", "cublasDgemm", 0.98, "cuda", &resident, 8192, .dtype = ND_F64},
    {"gemm-large/bf16", "cublasGemmEx, summing in f32", 0.98, "cuda", &resident, 8192,
     .dtype = ND_BF16},
    {"gemm-small", "cublasSgemm into a fixed buffer", 0.95, "cuda", &resident, SMALL_ORDER,
     .dtype = ND_F32},
    {"gemm-oversize", "cublasDgemm with everything on the device", 0.55, "cuda", &oversize, 16384,
     .dtype = ND_F64},
};
BENCH_CASES(gemm_cases)
