/* The library handles that a provider keeps in each context, and the provider slots that are the
 * same for cuBLAS and cuSOLVER. */
#ifndef ND_CUDA_HANDLES_H
#define ND_CUDA_HANDLES_H

#include "libraries.h"

typedef struct nd_cuda_routines {
    const nd_services *services;
    const nd_routine_row *rows; /* their `library` is the context's nd_cuda_handles */
    size_t row_count;
    bool tf32;
} nd_cuda_routines;

/* Each handle is bound to the context's stream once, when a routine first needs it. */
typedef struct nd_cuda_handles {
    const nd_cuda_routines *provider;
    nd_context *context;
    int device;
    cudaStream_t stream;
    cublasHandle_t blas;
    bool uses_tf32; /* the math mode that it now has */
    void *blas_workspace;
    size_t blas_workspace_bytes;
    cusolverDnHandle_t solver;
    cusolverDnParams_t solver_params;
    gesvdjInfo_t jacobi;
    struct nd_spectral_signals *signals; /* pinned */
    cudaEvent_t signalled;
    struct nd_recent_plans *plans;
} nd_cuda_handles;

nd_status nd_cuda_routines_open(const nd_services *services, const nd_routine_row *rows,
                                size_t row_count, void **state);
void nd_cuda_routines_close_slot(void *state, void *slot);
nd_status nd_cuda_routines_supports(void *state, int device, const nd_call *call, nd_plan *plan);
nd_status nd_cuda_routines_plan(void *state, nd_context *context, const nd_call *call,
                                nd_plan *plan);
nd_status nd_cuda_routines_run(void *state, nd_context *context, const nd_call *call,
                               const nd_plan *plan, const nd_workspace *workspace);

nd_status nd_cuda_handles_of(const nd_cuda_routines *provider, nd_context *context,
                             nd_cuda_handles **handles);

/* These only load the library, and need no device. */
nd_status nd_load_cublas(const nd_services *services);
nd_status nd_load_cusolver(const nd_services *services);

/* These load the library and make its handle, unless that has been done. */
nd_status nd_need_cublas(nd_cuda_handles *handles);
nd_status nd_need_cusolver(nd_cuda_handles *handles);

/* Gives the cuBLAS handle the math mode for this call. */
nd_status nd_choose_precision(nd_cuda_handles *handles, const nd_call *call);

/* These set the thread's error on a failure, naming `what` and the vendor's code. */
nd_status nd_check_cublas(const nd_cuda_handles *handles, cublasStatus_t code, const char *what);
nd_status nd_check_cusolver(const nd_cuda_handles *handles, cusolverStatus_t code,
                            const char *what);

#endif
