#include "chunks.h"

#include <inttypes.h>

/* Batches go to our kernel: geqrfBatched loses orthogonality on dependent columns. */
static bool geqrf_suits_batched(const nd_operand *a, int64_t batch) {
    enum { MAX_ROWS = 4096, MAX_COLUMNS = 256, ROWS_PER_MATRIX = 16 };
    return batch > 1 && a->rows <= MAX_ROWS && a->columns <= MAX_COLUMNS &&
           batch >= a->rows / ROWS_PER_MATRIX;
}

static nd_status size_geqrf(nd_cuda_handles *handles, const nd_operand *a, nd_plan *plan) {
    ND_TRY(nd_need_cusolver(handles));
    cudaDataType type = nd_cuda_data_type(a->dtype);
    size_t bytes = 0;
    cusolverStatus_t code = nd_cusolver.cusolverDnXgeqrf_bufferSize(
        handles->solver, handles->solver_params, a->rows, a->columns, type, NULL,
        nd_column_pitch(a), type, NULL, type, &bytes, &plan->host_workspace_bytes);
    nd_reserve_for_vendor(plan, bytes);
    return nd_check_cusolver(handles, code, "cusolverDnXgeqrf_bufferSize");
}

nd_status nd_plan_geqrf(void *library, const nd_call *call, nd_plan *plan) {
    const nd_operand *a = &call->operands[ND_GEQRF_A];
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    plan->recordable = true;
    if (geqrf_suits_batched(a, call->batch)) {
        nd_plan_chunks(call, INT_MAX, 0, plan);
        return ND_OK;
    }
    ND_TRY(size_geqrf(library, a, plan));
    nd_reserve_repair(plan, a);
    return ND_OK;
}

static nd_status geqrf_one(nd_cuda_handles *handles, const nd_call *chunk, const nd_plan *plan,
                           const nd_workspace *workspace) {
    const nd_operand *a = &chunk->operands[ND_GEQRF_A];
    cudaDataType type = nd_cuda_data_type(a->dtype);
    cusolverStatus_t code = nd_cusolver.cusolverDnXgeqrf(
        handles->solver, handles->solver_params, a->rows, a->columns, type, a->data,
        nd_column_pitch(a), type, chunk->operands[ND_GEQRF_TAU].data, type, workspace->device,
        plan->notes[ND_NOTE_VENDOR_SIZE], workspace->host, plan->host_workspace_bytes,
        nd_reserved(plan, workspace, ND_NOTE_INFO));
    return nd_check_cusolver(handles, code, "cusolverDnXgeqrf");
}

/* The vendor's sum of a column's squares can overflow or underflow. */
nd_status nd_run_geqrf(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    nd_operand a = chunk->operands[ND_GEQRF_A], tau = chunk->operands[ND_GEQRF_TAU];
    if (nd_is_batched(plan))
        return nd_launched(handles, nd_factor_qr(handles->stream, chunk->batch, a, tau));
    nd_repair repair = nd_repair_of(&a, plan, workspace);
    ND_TRY(nd_need_cusolver(handles));
    ND_TRY(nd_launched(handles, nd_before_geqrf(handles->stream, a, repair)));
    ND_TRY(geqrf_one(handles, chunk, plan, workspace));
    return nd_launched(handles, nd_after_geqrf(handles->stream, a, tau, repair));
}

/* ORGQR and ORMQR both begin with the reflectors and tau. */
static nd_operand reflectors_of(const nd_call *call) {
    nd_operand reflectors = call->operands[ND_ORMQR_A];
    reflectors.columns = call->operands[ND_ORMQR_TAU].rows;
    return reflectors;
}

/* The vendor has neither routine for batches. Each thread of our kernel goes through all of a
 * matrix's reflectors, and through so many of their elements in the time of one vendor call. */
static bool suits_kernel(const nd_call *call) {
    enum { MAX_ELEMENTS = 1 << 16, ELEMENTS_PER_MATRIX = 1024 };
    nd_operand reflectors = reflectors_of(call);
    int64_t elements = reflectors.rows * reflectors.columns;
    return call->batch > 1 && elements <= MAX_ELEMENTS &&
           call->batch >= elements / ELEMENTS_PER_MATRIX;
}

/* These two routines have no 64-bit forms. */
static nd_status ask_narrow_layouts(const nd_cuda_handles *handles, const nd_call *call,
                                    nd_plan *plan) {
    nd_lapack_ask_layouts(call, plan);
    for (int i = 0; i < ND_MAX_OPERANDS && call->operands[i].dtype; i++) {
        const nd_operand *a = &call->operands[i];
        if (a->rows > INT_MAX / a->columns)
            return handles->provider->services->fail(
                ND_ERROR_UNSUPPORTED,
                "cuSOLVER forms or applies Q in up to %d elements, not %" PRId64 " x %" PRId64,
                INT_MAX, a->rows, a->columns);
        if (nd_column_pitch(a) > INT_MAX / a->columns) plan->layouts[i] = ND_LAYOUT_PACKED;
    }
    return ND_OK;
}

nd_status nd_plan_orgqr(void *library, const nd_call *call, nd_plan *plan) {
    nd_cuda_handles *handles = library;
    const nd_operand *a = &call->operands[ND_ORGQR_A];
    nd_operand reflectors = reflectors_of(call);
    plan->recordable = true;
    if (suits_kernel(call)) {
        nd_plan_chunks(call, INT_MAX, nd_matrix_bytes(&reflectors), plan);
        nd_reserve_each(plan, ND_NOTE_COPY, nd_matrix_bytes(&reflectors));
        return ND_OK;
    }
    ND_TRY(ask_narrow_layouts(handles, call, plan));
    if (!nd_has_layouts(call, plan)) return ND_OK;
    ND_TRY(nd_need_cusolver(handles));
    int elements = 0;
    cusolverStatus_t code = nd_cusolver.orgqr_size[nd_precision(a->dtype)](
        handles->solver, (int)a->rows, (int)a->columns, (int)reflectors.columns, NULL,
        (int)nd_column_pitch(a), NULL, &elements);
    nd_reserve_vendor_elements(plan, elements, a);
    return nd_check_cusolver(handles, code, "cuSOLVER orgqr_bufferSize");
}

static nd_status copy_reflectors(const nd_cuda_handles *handles, const nd_call *chunk,
                                 const nd_plan *plan, const nd_workspace *workspace,
                                 nd_operand *copy) {
    nd_operand reflectors = reflectors_of(chunk);
    *copy = nd_copy_like(&reflectors, plan, workspace);
    return nd_launched(
        handles, nd_copy_matrices(handles->stream, chunk->batch, *copy, reflectors, ND_COPY_ALL));
}

nd_status nd_run_orgqr(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    nd_operand a = chunk->operands[ND_ORGQR_A], tau = chunk->operands[ND_ORGQR_TAU], copy;
    if (nd_is_batched(plan)) {
        ND_TRY(copy_reflectors(handles, chunk, plan, workspace, &copy));
        ND_TRY(nd_launched(handles, nd_set_identities(handles->stream, chunk->batch, a)));
        return nd_launched(handles,
                           nd_apply_reflectors(handles->stream, chunk->batch, copy, tau, a, 0));
    }
    ND_TRY(nd_need_cusolver(handles));
    cusolverStatus_t code = nd_cusolver.orgqr[nd_precision(a.dtype)](
        handles->solver, (int)a.rows, (int)a.columns, (int)tau.rows, a.data,
        (int)nd_column_pitch(&a), tau.data, workspace->device, nd_vendor_elements(plan),
        nd_reserved(plan, workspace, ND_NOTE_INFO));
    return nd_check_cusolver(handles, code, "cuSOLVER orgqr");
}

static cublasSideMode_t side_of(const nd_call *call) {
    return call->flags & ND_LAPACK_RIGHT ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
}

static cublasOperation_t operation_of(const nd_call *call) {
    return call->flags & ND_LAPACK_ADJOINT ? nd_adjoint_of(&call->operands[ND_ORMQR_C])
                                           : CUBLAS_OP_N;
}

/* cuSOLVER gets a copy of the reflectors, in case it writes to them for a while as LAPACK does. */
nd_status nd_plan_ormqr(void *library, const nd_call *call, nd_plan *plan) {
    nd_cuda_handles *handles = library;
    const nd_operand *c = &call->operands[ND_ORMQR_C];
    nd_operand reflectors = reflectors_of(call);
    plan->recordable = true;
    if (suits_kernel(call)) {
        nd_plan_chunks(call, INT_MAX, 0, plan);
        return ND_OK;
    }
    ND_TRY(ask_narrow_layouts(handles, call, plan));
    plan->layouts[ND_ORMQR_A] = ND_LAYOUT_ANY;
    if (!nd_has_layouts(call, plan)) return ND_OK;
    ND_TRY(nd_need_cusolver(handles));
    int elements = 0;
    cusolverStatus_t code = nd_cusolver.ormqr_size[nd_precision(c->dtype)](
        handles->solver, side_of(call), operation_of(call), (int)c->rows, (int)c->columns,
        (int)reflectors.columns, NULL, (int)reflectors.rows, NULL, NULL, (int)nd_column_pitch(c),
        &elements);
    ND_TRY(nd_check_cusolver(handles, code, "cuSOLVER ormqr_bufferSize"));
    nd_reserve_vendor_elements(plan, elements, c);
    nd_reserve_each(plan, ND_NOTE_COPY, nd_matrix_bytes(&reflectors));
    return ND_OK;
}

nd_status nd_run_ormqr(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    nd_operand c = chunk->operands[ND_ORMQR_C], tau = chunk->operands[ND_ORMQR_TAU], copy;
    if (nd_is_batched(plan))
        return nd_launched(handles,
                           nd_apply_reflectors(handles->stream, chunk->batch, reflectors_of(chunk),
                                               tau, c, chunk->flags));
    ND_TRY(nd_need_cusolver(handles));
    ND_TRY(copy_reflectors(handles, chunk, plan, workspace, &copy));
    cusolverStatus_t code = nd_cusolver.ormqr[nd_precision(c.dtype)](
        handles->solver, side_of(chunk), operation_of(chunk), (int)c.rows, (int)c.columns,
        (int)tau.rows, copy.data, (int)copy.rows, tau.data, c.data, (int)nd_column_pitch(&c),
        workspace->device, nd_vendor_elements(plan), nd_reserved(plan, workspace, ND_NOTE_INFO));
    return nd_check_cusolver(handles, code, "cuSOLVER ormqr");
}
