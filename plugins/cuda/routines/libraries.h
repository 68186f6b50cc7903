/* The functions that are taken from cuBLAS and cuSOLVER. To use another, add it to a list. */
#ifndef ND_CUDA_LIBRARIES_H
#define ND_CUDA_LIBRARIES_H

#include "routines/routine_table.h"

#include <cublas_v2.h>
#include <cusolverDn.h>

/* clang-format off */
#define ND_CUBLAS_FUNCTIONS(X)          \
    X(cublasCreate)                     \
    X(cublasDestroy)                    \
    X(cublasGetStatusName)              \
    X(cublasSetMathMode)                \
    X(cublasSetStream)                  \
    X(cublasSetWorkspace)               \
    X(cublasGemmEx_64)                  \
    X(cublasGemmStridedBatchedEx_64)

/* Routines with s, d, c and z forms, as X(name, what follows the letter). */
#define ND_CUBLAS_TYPED_FUNCTIONS(X)        \
    X(gemm, gemm_v2_64)                     \
    X(getrf_batched, getrfBatched)          \
    X(getrs_batched, getrsBatched)          \
    X(trsm_batched, trsmBatched)

#define ND_CUSOLVER_FUNCTIONS(X)            \
    X(cusolverDnCreate)                     \
    X(cusolverDnCreateGesvdjInfo)           \
    X(cusolverDnCreateParams)               \
    X(cusolverDnDestroy)                    \
    X(cusolverDnDestroyGesvdjInfo)          \
    X(cusolverDnDestroyParams)              \
    X(cusolverDnSetStream)                  \
    X(cusolverDnXgeqrf)                     \
    X(cusolverDnXgeqrf_bufferSize)          \
    X(cusolverDnXgesvd)                     \
    X(cusolverDnXgesvd_bufferSize)          \
    X(cusolverDnXgetrf)                     \
    X(cusolverDnXgetrf_bufferSize)          \
    X(cusolverDnXgetrs)                     \
    X(cusolverDnXpotrf)                     \
    X(cusolverDnXpotrf_bufferSize)          \
    X(cusolverDnXpotrs)                     \
    X(cusolverDnXsyevd)                     \
    X(cusolverDnXsyevd_bufferSize)

/* As X(name, what follows s and d, what follows c and z). */
#define ND_CUSOLVER_TYPED_FUNCTIONS(X)                              \
    X(gesvdj_batched, gesvdjBatched, gesvdjBatched)                 \
    X(gesvdj_size, gesvdjBatched_bufferSize, gesvdjBatched_bufferSize) \
    X(orgqr, orgqr, ungqr)                                          \
    X(orgqr_size, orgqr_bufferSize, ungqr_bufferSize)               \
    X(ormqr, ormqr, unmqr)                                          \
    X(ormqr_size, ormqr_bufferSize, unmqr_bufferSize)               \
    X(potrf_batched, potrfBatched, potrfBatched)
/* clang-format on */

/* The four forms of a routine differ only in what their pointers point to. */
typedef cublasStatus_t nd_cublas_gemm(cublasHandle_t, cublasOperation_t, cublasOperation_t,
                                      int64_t m, int64_t n, int64_t k, const void *alpha,
                                      const void *a, int64_t lda, const void *b, int64_t ldb,
                                      const void *beta, void *c, int64_t ldc);
typedef cublasStatus_t nd_cublas_getrf_batched(cublasHandle_t, int n, void *const *a, int lda,
                                               int *pivots, int *info, int batch);
typedef cublasStatus_t nd_cublas_getrs_batched(cublasHandle_t, cublasOperation_t, int n, int nrhs,
                                               void *const *a, int lda, const int *pivots,
                                               void *const *b, int ldb, int *host_info, int batch);
typedef cublasStatus_t nd_cublas_trsm_batched(cublasHandle_t, cublasSideMode_t, cublasFillMode_t,
                                              cublasOperation_t, cublasDiagType_t, int m, int n,
                                              const void *alpha, void *const *a, int lda,
                                              void *const *b, int ldb, int batch);

typedef cusolverStatus_t nd_cusolver_gesvdj_batched(cusolverDnHandle_t, cusolverEigMode_t, int m,
                                                    int n, void *a, int lda, void *s, void *u,
                                                    int ldu, void *v, int ldv, void *work,
                                                    int lwork, int *info, gesvdjInfo_t, int batch);
typedef cusolverStatus_t nd_cusolver_gesvdj_size(cusolverDnHandle_t, cusolverEigMode_t, int m,
                                                 int n, const void *a, int lda, const void *s,
                                                 const void *u, int ldu, const void *v, int ldv,
                                                 int *lwork, gesvdjInfo_t, int batch);
typedef cusolverStatus_t nd_cusolver_orgqr(cusolverDnHandle_t, int m, int n, int k, void *a,
                                           int lda, const void *tau, void *work, int lwork,
                                           int *info);
typedef cusolverStatus_t nd_cusolver_orgqr_size(cusolverDnHandle_t, int m, int n, int k,
                                                const void *a, int lda, const void *tau,
                                                int *lwork);
typedef cusolverStatus_t nd_cusolver_ormqr(cusolverDnHandle_t, cublasSideMode_t, cublasOperation_t,
                                           int m, int n, int k, const void *a, int lda,
                                           const void *tau, void *c, int ldc, void *work, int lwork,
                                           int *info);
typedef cusolverStatus_t nd_cusolver_ormqr_size(cusolverDnHandle_t, cublasSideMode_t,
                                                cublasOperation_t, int m, int n, int k,
                                                const void *a, int lda, const void *tau,
                                                const void *c, int ldc, int *lwork);
typedef cusolverStatus_t nd_cusolver_potrf_batched(cusolverDnHandle_t, cublasFillMode_t, int n,
                                                   void **a, int lda, int *info, int batch);

/* These came with CUDA 12.6.2, so older headers lack them. */
typedef cusolverStatus_t nd_cusolver_syev_batched(cusolverDnHandle_t, cusolverDnParams_t,
                                                  cusolverEigMode_t, cublasFillMode_t, int64_t n,
                                                  cudaDataType a_type, void *a, int64_t lda,
                                                  cudaDataType w_type, void *w,
                                                  cudaDataType compute_type, void *device_work,
                                                  size_t device_bytes, void *host_work,
                                                  size_t host_bytes, int *info, int64_t batch);
typedef cusolverStatus_t nd_cusolver_syev_batched_size(
    cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t, cublasFillMode_t, int64_t n,
    cudaDataType a_type, const void *a, int64_t lda, cudaDataType w_type, const void *w,
    cudaDataType compute_type, size_t *device_bytes, size_t *host_bytes, int64_t batch);
typedef cusolverStatus_t nd_cusolver_geev(cusolverDnHandle_t, cusolverDnParams_t,
                                          cusolverEigMode_t left, cusolverEigMode_t right,
                                          int64_t n, cudaDataType a_type, void *a, int64_t lda,
                                          cudaDataType w_type, void *w, cudaDataType vl_type,
                                          void *vl, int64_t ldvl, cudaDataType vr_type, void *vr,
                                          int64_t ldvr, cudaDataType compute_type,
                                          void *device_work, size_t device_bytes, void *host_work,
                                          size_t host_bytes, int *info);
typedef cusolverStatus_t nd_cusolver_geev_size(
    cusolverDnHandle_t, cusolverDnParams_t, cusolverEigMode_t left, cusolverEigMode_t right,
    int64_t n, cudaDataType a_type, const void *a, int64_t lda, cudaDataType w_type, const void *w,
    cudaDataType vl_type, const void *vl, int64_t ldvl, cudaDataType vr_type, const void *vr,
    int64_t ldvr, cudaDataType compute_type, size_t *device_bytes, size_t *host_bytes);

#define ND_FUNCTION_FIELD(function) __typeof__(function) *(function);
#define ND_CUBLAS_TYPED_FIELD(name, symbol) nd_cublas_##name *(name)[ND_PRECISIONS];
#define ND_CUSOLVER_TYPED_FIELD(name, real, complex) nd_cusolver_##name *(name)[ND_PRECISIONS];

typedef struct nd_cublas_functions {
    ND_CUBLAS_FUNCTIONS(ND_FUNCTION_FIELD)
    ND_CUBLAS_TYPED_FUNCTIONS(ND_CUBLAS_TYPED_FIELD)
} nd_cublas_functions;

typedef struct nd_cusolver_functions {
    ND_CUSOLVER_FUNCTIONS(ND_FUNCTION_FIELD)
    ND_CUSOLVER_TYPED_FUNCTIONS(ND_CUSOLVER_TYPED_FIELD)
    /* NULL where the library that is found at run time is older. */
    nd_cusolver_geev *cusolverDnXgeev;
    nd_cusolver_geev_size *cusolverDnXgeev_bufferSize;
    nd_cusolver_syev_batched *cusolverDnXsyevBatched;
    nd_cusolver_syev_batched_size *cusolverDnXsyevBatched_bufferSize;
} nd_cusolver_functions;

/* Filled by the time that a handle of the library has been made. */
extern nd_cublas_functions nd_cublas;
extern nd_cusolver_functions nd_cusolver;

static inline cudaDataType nd_cuda_data_type(nd_dtype dtype) {
    static const cudaDataType types[] = {
        [ND_F16] = CUDA_R_16F, [ND_BF16] = CUDA_R_16BF, [ND_F32] = CUDA_R_32F,
        [ND_F64] = CUDA_R_64F, [ND_C64] = CUDA_C_32F,   [ND_C128] = CUDA_C_64F};
    return types[dtype];
}

static inline cublasOperation_t nd_cublas_operation(nd_transposition transposition) {
    static const cublasOperation_t operations[] = {
        [ND_AS_STORED] = CUBLAS_OP_N, [ND_TRANSPOSED] = CUBLAS_OP_T, [ND_ADJOINT] = CUBLAS_OP_C};
    return operations[transposition];
}

#endif
