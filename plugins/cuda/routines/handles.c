#include "handles.h"

#include "idle_handles.h"
#include "provider.h"
#include "vendor.h"

#include <stdlib.h>

nd_cublas_functions nd_cublas;
nd_cusolver_functions nd_cusolver;

/* clang-format off */
#define CUBLAS_SYMBOL(function) ND_CUDA_SYMBOL(nd_cublas_functions, function),
#define CUBLAS_FORM(name, letter, symbol, precision) \
    {"cublas" letter #symbol, \
     offsetof(nd_cublas_functions, name) + (precision) * sizeof(void *)},
#define CUBLAS_FORMS(name, symbol) \
    CUBLAS_FORM(name, "S", symbol, 0) CUBLAS_FORM(name, "D", symbol, 1) \
    CUBLAS_FORM(name, "C", symbol, 2) CUBLAS_FORM(name, "Z", symbol, 3)
#define CUSOLVER_SYMBOL(function) ND_CUDA_SYMBOL(nd_cusolver_functions, function),
#define CUSOLVER_FORM(name, letter, symbol, precision) \
    {"cusolverDn" letter #symbol, \
     offsetof(nd_cusolver_functions, name) + (precision) * sizeof(void *)},
#define CUSOLVER_FORMS(name, real, complex) \
    CUSOLVER_FORM(name, "S", real, 0) CUSOLVER_FORM(name, "D", real, 1) \
    CUSOLVER_FORM(name, "C", complex, 2) CUSOLVER_FORM(name, "Z", complex, 3)

static const nd_cuda_symbol cublas_symbols[] = {
    ND_CUBLAS_FUNCTIONS(CUBLAS_SYMBOL)
    ND_CUBLAS_TYPED_FUNCTIONS(CUBLAS_FORMS)
};
static const nd_cuda_symbol cusolver_symbols[] = {
    ND_CUSOLVER_FUNCTIONS(CUSOLVER_SYMBOL)
    ND_CUSOLVER_TYPED_FUNCTIONS(CUSOLVER_FORMS)
};
static const nd_cuda_symbol optional_cusolver_symbols[] = {
    CUSOLVER_SYMBOL(cusolverDnXgeev)
    CUSOLVER_SYMBOL(cusolverDnXgeev_bufferSize)
    CUSOLVER_SYMBOL(cusolverDnXsyevBatched)
    CUSOLVER_SYMBOL(cusolverDnXsyevBatched_bufferSize)
};
/* clang-format on */

static nd_cuda_library cublas_library = {"libcublas.so." ND_CUDA_TEXT(CUBLAS_VER_MAJOR),
                                         cublas_symbols, ND_COUNT(cublas_symbols), &nd_cublas, 0};
static nd_cuda_library cusolver_library = {"libcusolver.so." ND_CUDA_TEXT(CUSOLVER_VER_MAJOR),
                                           cusolver_symbols, ND_COUNT(cusolver_symbols),
                                           &nd_cusolver, 0};
static nd_cuda_library optional_cusolver_library = {
    "libcusolver.so." ND_CUDA_TEXT(CUSOLVER_VER_MAJOR), optional_cusolver_symbols,
    ND_COUNT(optional_cusolver_symbols), &nd_cusolver, 0};

nd_status nd_load_cublas(const nd_services *services) {
    return nd_cuda_library_load(services, &cublas_library);
}

nd_status nd_load_cusolver(const nd_services *services) {
    ND_TRY(nd_cuda_library_load(services, &cusolver_library));
    return nd_cuda_library_load_optional(services, &optional_cusolver_library);
}

/* The libraries have no code for a lost device, so the stream is asked. */
static nd_status fail(const nd_cuda_handles *handles, bool out_of_memory, const char *what,
                      const char *name, int code) {
    const nd_services *services = handles->provider->services;
    cudaError_t error = cudaStreamQuery(handles->stream);
    if (nd_cuda_error_is_sticky(error)) return nd_cuda_fail(services, error, what);
    (void)cudaGetLastError();
    return services->fail(out_of_memory ? ND_ERROR_OUT_OF_MEMORY : ND_ERROR_DEVICE,
                          "%s failed (%s, code %d)", what, name, code);
}

nd_status nd_check_cublas(const nd_cuda_handles *handles, cublasStatus_t code, const char *what) {
    if (code == CUBLAS_STATUS_SUCCESS) return ND_OK;
    return fail(handles, code == CUBLAS_STATUS_ALLOC_FAILED, what,
                nd_cublas.cublasGetStatusName(code), (int)code);
}

nd_status nd_check_cusolver(const nd_cuda_handles *handles, cusolverStatus_t code,
                            const char *what) {
    if (code == CUSOLVER_STATUS_SUCCESS) return ND_OK;
    return fail(handles, code == CUSOLVER_STATUS_ALLOC_FAILED, what, "cusolverStatus_t", (int)code);
}

/* With a workspace of its own, a handle allocates nothing later, even while it is being recorded.
 * Like the handle's other memory, it is the vendor's and lies outside the runtime's limit. */
static nd_status take_blas_workspace(nd_cuda_handles *handles) {
    const nd_services *services = handles->provider->services;
    int ordinal, generation;
    ND_TRY(nd_cuda_check(services, cudaGetDevice(&ordinal), "cudaGetDevice"));
    ND_TRY(nd_cuda_check(
        services, cudaDeviceGetAttribute(&generation, cudaDevAttrComputeCapabilityMajor, ordinal),
        "cudaDeviceGetAttribute"));
    handles->blas_workspace_bytes = (size_t)(generation >= 9 ? 32 : 4) << 20;
    void *workspace;
    ND_TRY(nd_cuda_check(services, cudaMalloc(&workspace, handles->blas_workspace_bytes),
                         "cudaMalloc of cuBLAS's workspace"));
    handles->blas_workspace = workspace;
    return ND_OK;
}

static nd_status set_math_mode(nd_cuda_handles *handles, cublasHandle_t blas, bool tf32) {
    /* Left to itself, cuBLAS may add the parts of a split half product in half precision. */
    unsigned mode = CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
    if (tf32) mode |= CUBLAS_TF32_TENSOR_OP_MATH;
    ND_TRY(nd_check_cublas(handles, nd_cublas.cublasSetMathMode(blas, (cublasMath_t)mode),
                           "cublasSetMathMode"));
    handles->uses_tf32 = tf32;
    return ND_OK;
}

nd_status nd_choose_precision(nd_cuda_handles *handles, const nd_call *call) {
    bool tf32 = handles->provider->tf32 &&
                !(ND_HAS(call, wants_full_precision) && call->wants_full_precision);
    return tf32 == handles->uses_tf32 ? ND_OK : set_math_mode(handles, handles->blas, tf32);
}

static nd_status bind_cublas(nd_cuda_handles *handles, cublasHandle_t blas) {
    ND_TRY(set_math_mode(handles, blas, handles->provider->tf32));
    /* In this order: setting the stream discards the workspace. */
    ND_TRY(nd_check_cublas(handles, nd_cublas.cublasSetStream(blas, handles->stream),
                           "cublasSetStream"));
    if (!handles->blas_workspace) ND_TRY(take_blas_workspace(handles));
    return nd_check_cublas(
        handles,
        nd_cublas.cublasSetWorkspace(blas, handles->blas_workspace, handles->blas_workspace_bytes),
        "cublasSetWorkspace");
}

/* An idle handle lets go of its stream and workspace, which do not outlive the runtime. */
static void retire_cublas(cublasHandle_t blas) {
    if (nd_cublas.cublasSetStream(blas, NULL) != CUBLAS_STATUS_SUCCESS ||
        !nd_idle_handle_keep(ND_CUBLAS_HANDLE, blas))
        (void)nd_cublas.cublasDestroy(blas);
}

static void retire_cusolver(cusolverDnHandle_t solver) {
    if (nd_cusolver.cusolverDnSetStream(solver, NULL) != CUSOLVER_STATUS_SUCCESS ||
        !nd_idle_handle_keep(ND_CUSOLVER_HANDLE, solver))
        (void)nd_cusolver.cusolverDnDestroy(solver);
}

nd_status nd_need_cublas(nd_cuda_handles *handles) {
    if (handles->blas) return ND_OK;
    ND_TRY(nd_load_cublas(handles->provider->services));
    cublasHandle_t blas = nd_idle_handle_take(ND_CUBLAS_HANDLE);
    if (!blas) ND_TRY(nd_check_cublas(handles, nd_cublas.cublasCreate(&blas), "cublasCreate"));
    nd_status status = bind_cublas(handles, blas);
    if (status == ND_OK)
        handles->blas = blas;
    else
        retire_cublas(blas);
    return status;
}

static nd_status bind_cusolver(nd_cuda_handles *handles, cusolverDnHandle_t solver) {
    ND_TRY(nd_check_cusolver(handles, nd_cusolver.cusolverDnSetStream(solver, handles->stream),
                             "cusolverDnSetStream"));
    return nd_check_cusolver(handles, nd_cusolver.cusolverDnCreateParams(&handles->solver_params),
                             "cusolverDnCreateParams");
}

nd_status nd_need_cusolver(nd_cuda_handles *handles) {
    if (handles->solver) return ND_OK;
    ND_TRY(nd_load_cusolver(handles->provider->services));
    cusolverDnHandle_t solver = nd_idle_handle_take(ND_CUSOLVER_HANDLE);
    if (!solver)
        ND_TRY(
            nd_check_cusolver(handles, nd_cusolver.cusolverDnCreate(&solver), "cusolverDnCreate"));
    nd_status status = bind_cusolver(handles, solver);
    if (status == ND_OK)
        handles->solver = solver;
    else
        retire_cusolver(solver);
    return status;
}

nd_status nd_cuda_handles_of(const nd_cuda_routines *provider, nd_context *context,
                             nd_cuda_handles **handles) {
    void **slot = &context->slots[provider->services->slot];
    if (!*slot) {
        nd_cuda_handles *made = malloc(sizeof *made);
        if (!made) return nd_no_memory(provider->services);
        *made = (nd_cuda_handles){
            .provider = provider, .device = context->device, .stream = context->stream};
        made->context = context;
        *slot = made;
    }
    *handles = *slot;
    return ND_OK;
}

/* Failures here have nowhere to go, and a lost device makes all of these calls fail. */
void nd_cuda_routines_close_slot(void *state, void *slot) {
    const nd_services *services = ((const nd_cuda_routines *)state)->services;
    const nd_device_vtable *device = services->device;
    nd_cuda_handles *handles = slot;
    if (!handles) return;
    void *previous = NULL;
    bool entered =
        device->enter && device->enter(services->device_state, handles->device, &previous) == ND_OK;
    if (handles->signalled) (void)cudaEventDestroy(handles->signalled);
    if (handles->signals) (void)cudaFreeHost(handles->signals);
    if (handles->jacobi) (void)nd_cusolver.cusolverDnDestroyGesvdjInfo(handles->jacobi);
    if (handles->solver) {
        (void)nd_cusolver.cusolverDnDestroyParams(handles->solver_params);
        if (entered) retire_cusolver(handles->solver);
    }
    if (handles->blas && entered) retire_cublas(handles->blas);
    if (handles->blas_workspace) (void)cudaFree(handles->blas_workspace);
    if (entered) device->leave(services->device_state, previous);
    free(handles->plans);
    free(handles);
}

nd_status nd_cuda_routines_open(const nd_services *services, const nd_routine_row *rows,
                                size_t row_count, void **state) {
    ND_TRY(nd_cuda_library_find(services, &cublas_library));
    ND_TRY(nd_cuda_library_find(services, &cusolver_library));
    int64_t tf32;
    ND_TRY(nd_read_number(services, "cuda.tf32", &tf32));
    nd_cuda_routines *provider = malloc(sizeof *provider);
    if (!provider) return nd_no_memory(services);
    *provider = (nd_cuda_routines){services, rows, row_count, tf32 != 0};
    *state = provider;
    return ND_OK;
}

nd_status nd_cuda_routines_supports(void *state, int device, const nd_call *call, nd_plan *plan) {
    (void)device, (void)plan;
    const nd_cuda_routines *provider = state;
    return nd_routine_find(provider->rows, provider->row_count, call) ? ND_OK : ND_DECLINED;
}

nd_status nd_cuda_routines_plan(void *state, nd_context *context, const nd_call *call,
                                nd_plan *plan) {
    const nd_cuda_routines *provider = state;
    const nd_routine_row *row = nd_routine_find(provider->rows, provider->row_count, call);
    if (!row) return ND_DECLINED;
    nd_cuda_handles *handles;
    ND_TRY(nd_cuda_handles_of(provider, context, &handles));
    return row->plan(handles, call, plan);
}

nd_status nd_cuda_routines_run(void *state, nd_context *context, const nd_call *call,
                               const nd_plan *plan, const nd_workspace *workspace) {
    const nd_cuda_routines *provider = state;
    nd_cuda_handles *handles;
    ND_TRY(nd_cuda_handles_of(provider, context, &handles));
    return nd_routine_find(provider->rows, provider->row_count, call)
        ->run(handles, call, plan, workspace);
}
