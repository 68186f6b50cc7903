#include "preload.h"

#include "provider.h"
#include "vendor.h"

#include <nd/plugin/device.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    PRODUCT_ORDER = 512,
    ORDER = 128, /* past the sizes at which the libraries take short cuts */
    BATCH = 16,
    BATCH_ORDER = 16,
    MATRIX_BYTES = PRODUCT_ORDER * PRODUCT_ORDER * 16,
    WORK_BYTES = 16 << 20,
    SCRATCH_BYTES = 4 * MATRIX_BYTES + WORK_BYTES
};

/* Operands whose values do not matter. */
typedef struct rehearsal {
    const nd_cuda_handles *handles;
    char *source, *a, *b, *c, *work, *host_work;
    int *info;
    nd_dtype dtype;
    cudaDataType type, real;
    size_t bytes, host_bytes; /* that the next call needs */
} rehearsal;

/* A call that fails only leaves its kernels for later, and a real call would report the failure. */
static void note(const rehearsal *r, int code, const char *what) {
    const nd_services *services = r->handles->provider->services;
    if (code != 0)
        services->log(services, ND_LOG_DEBUG, "warm_up: %s gave code %d for dtype %d", what, code,
                      (int)r->dtype);
}

static void multiply(rehearsal *r) {
    /* Read as any of the dtypes, or as the f32 that scales halves, these are not 0. */
    static _Alignas(16) const float alpha[4] = {1, 1, 1, 1}, beta[4] = {0};
    cublasComputeType_t compute =
        r->dtype == ND_F64 || r->dtype == ND_C128 ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F;
    for (int form = 0; form < 4; form++) {
        cublasOperation_t left = form & 1 ? CUBLAS_OP_T : CUBLAS_OP_N,
                          right = form & 2 ? CUBLAS_OP_T : CUBLAS_OP_N;
        int64_t n = PRODUCT_ORDER, m = BATCH_ORDER;
        note(r,
             nd_cublas.cublasGemmEx_64(r->handles->blas, left, right, n, n, n, alpha, r->source,
                                       r->type, n, r->source, r->type, n, beta, r->c, r->type, n,
                                       compute, CUBLAS_GEMM_DEFAULT),
             "gemm");
        note(r,
             nd_cublas.cublasGemmStridedBatchedEx_64(r->handles->blas, left, right, m, m, m, alpha,
                                                     r->source, r->type, m, m * m, r->source,
                                                     r->type, m, m * m, beta, r->c, r->type, m,
                                                     m * m, BATCH, compute, CUBLAS_GEMM_DEFAULT),
             "batched gemm");
    }
}

/* Takes the result of a workspace query. If the call can be made, gives it a fresh matrix. The
 * wait frees the host workspace of the call before. */
static bool is_ready(const rehearsal *r, cusolverStatus_t queried) {
    cudaStream_t stream = r->handles->stream;
    note(r, queried, "a workspace query");
    return queried == CUSOLVER_STATUS_SUCCESS && r->bytes <= WORK_BYTES &&
           r->host_bytes <= WORK_BYTES &&
           cudaMemcpyAsync(r->a, r->source, MATRIX_BYTES, cudaMemcpyDeviceToDevice, stream) ==
               cudaSuccess &&
           cudaStreamSynchronize(stream) == cudaSuccess;
}

static void factor(rehearsal *r) {
    cusolverDnHandle_t solver = r->handles->solver;
    cusolverDnParams_t params = r->handles->solver_params;
    cudaDataType type = r->type;
    cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    int64_t n = ORDER, *pivots = (int64_t *)r->c;
    if (is_ready(r, nd_cusolver.cusolverDnXgetrf_bufferSize(solver, params, n, n, type, r->a, n,
                                                            type, &r->bytes, &r->host_bytes))) {
        cusolverStatus_t code =
            nd_cusolver.cusolverDnXgetrf(solver, params, n, n, type, r->a, n, pivots, type, r->work,
                                         r->bytes, r->host_work, r->host_bytes, r->info);
        if (code == CUSOLVER_STATUS_SUCCESS)
            code = nd_cusolver.cusolverDnXgetrs(solver, params, CUBLAS_OP_N, n, n, type, r->a, n,
                                                pivots, type, r->b, n, r->info);
        note(r, code, "getrf or getrs");
    }
    if (is_ready(r, nd_cusolver.cusolverDnXpotrf_bufferSize(solver, params, lower, n, type, r->a, n,
                                                            type, &r->bytes, &r->host_bytes)))
        note(r,
             nd_cusolver.cusolverDnXpotrf(solver, params, lower, n, type, r->a, n, type, r->work,
                                          r->bytes, r->host_work, r->host_bytes, r->info),
             "potrf");
    if (is_ready(r,
                 nd_cusolver.cusolverDnXgeqrf_bufferSize(solver, params, n, n, type, r->a, n, type,
                                                         r->b, type, &r->bytes, &r->host_bytes)))
        note(r,
             nd_cusolver.cusolverDnXgeqrf(solver, params, n, n, type, r->a, n, type, r->b, type,
                                          r->work, r->bytes, r->host_work, r->host_bytes, r->info),
             "geqrf");
}

static void find_spectra(rehearsal *r) {
    cusolverDnHandle_t solver = r->handles->solver;
    cusolverDnParams_t params = r->handles->solver_params;
    cudaDataType type = r->type, real = r->real;
    cublasFillMode_t lower = CUBLAS_FILL_MODE_LOWER;
    cusolverEigMode_t vectors = CUSOLVER_EIG_MODE_VECTOR;
    int64_t n = ORDER, m = BATCH_ORDER;
    if (is_ready(r, nd_cusolver.cusolverDnXsyevd_bufferSize(solver, params, vectors, lower, n, type,
                                                            r->a, n, real, r->b, type, &r->bytes,
                                                            &r->host_bytes)))
        note(r,
             nd_cusolver.cusolverDnXsyevd(solver, params, vectors, lower, n, type, r->a, n, real,
                                          r->b, type, r->work, r->bytes, r->host_work,
                                          r->host_bytes, r->info),
             "syevd");
    if (nd_cusolver.cusolverDnXsyevBatched &&
        is_ready(r, nd_cusolver.cusolverDnXsyevBatched_bufferSize(solver, params, vectors, lower, m,
                                                                  type, r->a, m, real, r->b, type,
                                                                  &r->bytes, &r->host_bytes, 2)))
        note(r,
             nd_cusolver.cusolverDnXsyevBatched(solver, params, vectors, lower, m, type, r->a, m,
                                                real, r->b, type, r->work, r->bytes, r->host_work,
                                                r->host_bytes, r->info, 2),
             "syevBatched");
    char *u = r->c, *vh = r->c + MATRIX_BYTES / 2;
    if (is_ready(r, nd_cusolver.cusolverDnXgesvd_bufferSize(
                        solver, params, 'S', 'S', n, m, type, r->a, n, real, r->b, type, u, n, type,
                        vh, m, type, &r->bytes, &r->host_bytes)))
        note(r,
             nd_cusolver.cusolverDnXgesvd(solver, params, 'S', 'S', n, m, type, r->a, n, real, r->b,
                                          type, u, n, type, vh, m, type, r->work, r->bytes,
                                          r->host_work, r->host_bytes, r->info),
             "gesvd");
}

static void solve(rehearsal *r) {
    factor(r);
    find_spectra(r);
}

/* Words that differ, and make normal numbers in every floating-point dtype. */
static void invent_numbers(uint16_t *words) {
    uint32_t state = 1;
    for (size_t i = 0; i < MATRIX_BYTES / sizeof *words; i++) {
        state = state * 1664525U + 1013904223U;
        words[i] = (uint16_t)(0x3f80U | state >> 25);
    }
}

static nd_status rehearse(rehearsal *r, nd_dtype first, void (*calls)(rehearsal *r)) {
    const nd_services *services = r->handles->provider->services;
    cudaStream_t stream = r->handles->stream;
    r->a = r->source + MATRIX_BYTES;
    r->b = r->a + MATRIX_BYTES;
    r->c = r->b + MATRIX_BYTES;
    r->work = r->c + MATRIX_BYTES;
    r->info = (int *)(r->b + MATRIX_BYTES / 2);
    invent_numbers((uint16_t *)r->host_work);
    cudaError_t error =
        cudaMemcpyAsync(r->source, r->host_work, MATRIX_BYTES, cudaMemcpyHostToDevice, stream);
    if (error == cudaSuccess) error = cudaMemsetAsync(r->a, 0, (size_t)3 * MATRIX_BYTES, stream);
    for (r->dtype = first; r->dtype <= ND_C128 && error == cudaSuccess; r->dtype++) {
        r->type = nd_cuda_data_type(r->dtype);
        r->real = r->dtype == ND_F64 || r->dtype == ND_C128 ? CUDA_R_64F : CUDA_R_32F;
        calls(r);
    }
    cudaError_t waited = cudaStreamSynchronize(stream);
    (void)cudaGetLastError();
    return nd_cuda_check(services, error == cudaSuccess ? waited : error, "loading kernels");
}

/* `done` has a bit for each device's number. With no memory to spare, the kernels load later. */
static nd_status preload(const nd_cuda_handles *handles, _Atomic uint64_t *done, nd_dtype first,
                         void (*calls)(rehearsal *r)) {
    const nd_services *services = handles->provider->services;
    int64_t wanted = 0;
    nd_device_info info = {.size = sizeof info};
    ND_TRY(nd_read_number(services, "kernels.preload", &wanted));
    ND_TRY(services->device->describe(services->device_state, handles->device, &info));
    uint64_t bit = UINT64_C(1) << info.ordinal % 64;
    if (!wanted || *done & bit) return ND_OK;
    void *scratch = NULL;
    if (cudaMalloc(&scratch, SCRATCH_BYTES) != cudaSuccess) {
        (void)cudaGetLastError();
        return ND_OK;
    }
    rehearsal r = {.handles = handles, .source = scratch, .host_work = malloc(WORK_BYTES)};
    nd_status status = r.host_work ? rehearse(&r, first, calls) : nd_no_memory(services);
    if (status == ND_OK) *done |= bit;
    free(r.host_work);
    cudaError_t freed = cudaFree(scratch);
    return status == ND_OK ? nd_cuda_check(services, freed, "cudaFree") : status;
}

nd_status nd_preload_cublas(const nd_cuda_handles *handles) {
    static _Atomic uint64_t done;
    return preload(handles, &done, ND_F16, multiply);
}

nd_status nd_preload_cusolver(const nd_cuda_handles *handles) {
    static _Atomic uint64_t done;
    return preload(handles, &done, ND_F32, solve);
}
