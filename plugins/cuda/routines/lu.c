#include "chunks.h"
#include "solve_guard.h"

enum { NOTE_ON_CHIP = ND_FIRST_OWN_NOTE };

/* cuBLAS takes lists of addresses and 32-bit pivots. */
static nd_status plan_batched(nd_cuda_handles *handles, const nd_call *call, size_t copied_bytes,
                              nd_plan *plan) {
    nd_plan_chunks(call, ND_BATCH_LIMIT, copied_bytes, plan);
    nd_reserve_each(plan, ND_NOTE_LISTS, 2 * sizeof(void *));
    nd_reserve_each(plan, ND_NOTE_INTEGERS, (size_t)call->operands[0].rows * sizeof(int));
    return nd_need_cublas(handles);
}

/* A block is too much for each of a great many tiny matrices. */
bool nd_getrf_stays_on_chip(const nd_call *call) {
    enum { TINY_ORDER = 32, MANY = 512 };
    const nd_operand *a = &call->operands[ND_GETRF_A];
    if (a->rows == a->columns && a->rows <= TINY_ORDER && call->batch > MANY) return false;
    return nd_lu_fits_on_chip(a->rows, a->columns, nd_element_bytes(a));
}

static nd_status plan_getrf_batched(nd_cuda_handles *handles, const nd_call *call, nd_plan *plan) {
    const nd_operand *a = &call->operands[ND_GETRF_A];
    if (nd_is_complex(a)) {
        nd_plan_chunks(call, INT_MAX, 0, plan);
        return ND_OK;
    }
    ND_TRY(plan_batched(handles, call, nd_matrix_bytes(a), plan));
    nd_reserve_each(plan, ND_NOTE_COPY, nd_matrix_bytes(a));
    return ND_OK;
}

nd_status nd_plan_getrf(void *library, const nd_call *call, nd_plan *plan) {
    nd_cuda_handles *handles = library;
    const nd_operand *a = &call->operands[ND_GETRF_A];
    bool has_layouts = nd_lapack_ask_layouts(call, plan);
    plan->recordable = true;
    plan->notes[NOTE_ON_CHIP] = nd_getrf_stays_on_chip(call);
    if (plan->notes[NOTE_ON_CHIP]) {
        plan->layouts[ND_GETRF_A] = ND_LAYOUT_ANY;
        nd_plan_chunks(call, INT_MAX, 0, plan);
        return ND_OK;
    }
    if (!has_layouts) return ND_OK;
    if (nd_suits_batched(a, call->batch)) return plan_getrf_batched(handles, call, plan);
    ND_TRY(nd_need_cusolver(handles));
    cudaDataType type = nd_cuda_data_type(a->dtype);
    size_t bytes = 0;
    cusolverStatus_t code = nd_cusolver.cusolverDnXgetrf_bufferSize(
        handles->solver, handles->solver_params, a->rows, a->columns, type, NULL,
        nd_column_pitch(a), type, &bytes, &plan->host_workspace_bytes);
    nd_reserve_for_vendor(plan, bytes);
    nd_reserve_repair(plan, a);
    return nd_check_cusolver(handles, code, "cusolverDnXgetrf_bufferSize");
}

/* getrfBatched compares complex pivots by their squares, which overflow and underflow. */
static nd_status getrf_batched(nd_cuda_handles *handles, const nd_call *chunk, const nd_plan *plan,
                               const nd_workspace *workspace) {
    cudaStream_t stream = handles->stream;
    nd_operand a = chunk->operands[ND_GETRF_A], kept = {0};
    int64_t *pivots = chunk->operands[ND_GETRF_PIVOTS].data;
    int *info = chunk->operands[ND_GETRF_INFO].data;
    int n = (int)a.rows, count = (int)chunk->batch;
    if (!nd_is_complex(&a)) {
        void **list = nd_reserved(plan, workspace, ND_NOTE_LISTS);
        int *narrow = nd_reserved(plan, workspace, ND_NOTE_INTEGERS);
        kept = nd_copy_like(&a, plan, workspace);
        ND_TRY(nd_need_cublas(handles));
        ND_TRY(nd_launched(handles, nd_copy_matrices(stream, count, kept, a, ND_COPY_ALL)));
        ND_TRY(nd_list_matrices(handles, chunk, &a, list));
        cublasStatus_t code = nd_cublas.getrf_batched[nd_precision(a.dtype)](
            handles->blas, n, list, (int)nd_column_pitch(&a), narrow, info, count);
        ND_TRY(nd_check_cublas(handles, code, "cuBLAS getrfBatched"));
        ND_TRY(nd_launched(handles, nd_widen_pivots(stream, pivots, narrow, n, count)));
    }
    return nd_launched(handles, nd_factor_lu(stream, count, a, kept, pivots, info));
}

/* Xgetrf can turn a matrix with a NaN into finite factors and an info of 0, and multiplies by the
 * reciprocals of pivots. */
static nd_status getrf_one(nd_cuda_handles *handles, const nd_call *chunk, const nd_plan *plan,
                           const nd_workspace *workspace) {
    ND_TRY(nd_need_cusolver(handles));
    nd_operand a = chunk->operands[ND_GETRF_A];
    int64_t *pivots = chunk->operands[ND_GETRF_PIVOTS].data;
    int *info = chunk->operands[ND_GETRF_INFO].data;
    nd_repair repair = nd_repair_of(&a, plan, workspace);
    ND_TRY(nd_launched(handles, nd_before_getrf(handles->stream, a, repair)));
    cudaDataType type = nd_cuda_data_type(a.dtype);
    cusolverStatus_t code = nd_cusolver.cusolverDnXgetrf(
        handles->solver, handles->solver_params, a.rows, a.columns, type, a.data,
        nd_column_pitch(&a), pivots, type, workspace->device, plan->notes[ND_NOTE_VENDOR_SIZE],
        workspace->host, plan->host_workspace_bytes, info);
    ND_TRY(nd_check_cusolver(handles, code, "cusolverDnXgetrf"));
    return nd_launched(handles, nd_after_getrf(handles->stream, a, repair, pivots, info));
}

nd_status nd_run_getrf(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    if (!plan->notes[NOTE_ON_CHIP])
        return (nd_is_batched(plan) ? getrf_batched : getrf_one)(handles, chunk, plan, workspace);
    return nd_launched(handles, nd_factor_lu_on_chip(handles->stream, (int)chunk->batch,
                                                     chunk->operands[ND_GETRF_A],
                                                     chunk->operands[ND_GETRF_PIVOTS].data,
                                                     chunk->operands[ND_GETRF_INFO].data));
}

static nd_status plan_solve(nd_cuda_handles *handles, const nd_call *call, size_t copied_bytes,
                            nd_plan *plan) {
    const nd_operand *lu = &call->operands[ND_GETRS_LU], *b = &call->operands[ND_GETRS_B];
    plan->recordable = true;
    if (nd_suits_batched_solve(lu, b, call->batch)) {
        ND_TRY(plan_batched(handles, call, copied_bytes + nd_matrix_bytes(b), plan));
    } else {
        ND_TRY(nd_need_cusolver(handles));
        nd_reserve_for_vendor(plan, 0);
        nd_reserve_each(plan, ND_NOTE_INTEGERS, (size_t)lu->rows * sizeof(int64_t));
    }
    plan->notes[ND_NOTE_CHECKS] = nd_reserve(plan, nd_solve_guard_bytes(call, nd_chunk_size(plan)));
    return ND_OK;
}

nd_status nd_plan_getrs(void *library, const nd_call *call, nd_plan *plan) {
    return nd_lapack_ask_layouts(call, plan) ? plan_solve(library, call, 0, plan) : ND_OK;
}

static nd_status getrs_batched(nd_cuda_handles *handles, const nd_call *chunk, void **lists,
                               int *narrow) {
    ND_TRY(nd_need_cublas(handles));
    const nd_operand *lu = &chunk->operands[ND_GETRS_LU], *b = &chunk->operands[ND_GETRS_B];
    const nd_operand *pivots = &chunk->operands[ND_GETRS_PIVOTS];
    int n = (int)lu->rows, count = (int)chunk->batch;
    int bad_argument = 0; /* which the status reports too */
    ND_TRY(nd_list_both(handles, chunk, ND_GETRS_LU, ND_GETRS_B, lists));
    ND_TRY(nd_launched(handles, nd_narrow_pivots(handles->stream, narrow, pivots->data,
                                                 pivots->batch_stride, n, count)));
    cublasStatus_t code = nd_cublas.getrs_batched[nd_precision(lu->dtype)](
        handles->blas, nd_cublas_operation(nd_lapack_transposition(chunk)), n, (int)b->columns,
        lists, (int)nd_column_pitch(lu), narrow, lists + count, (int)nd_column_pitch(b),
        &bad_argument, count);
    return nd_check_cublas(handles, code, "cuBLAS getrsBatched");
}

static nd_status getrs_one(nd_cuda_handles *handles, const nd_call *chunk, int64_t *pivots,
                           int *info) {
    ND_TRY(nd_need_cusolver(handles));
    const nd_operand *lu = &chunk->operands[ND_GETRS_LU], *b = &chunk->operands[ND_GETRS_B];
    /* A wild pivot would be an illegal address, which ends the process's use of the device. */
    ND_TRY(nd_launched(handles,
                       nd_bound_pivots(handles->stream, pivots,
                                       chunk->operands[ND_GETRS_PIVOTS].data, (int)lu->rows)));
    cudaDataType type = nd_cuda_data_type(lu->dtype);
    cusolverStatus_t code = nd_cusolver.cusolverDnXgetrs(
        handles->solver, handles->solver_params,
        nd_cublas_operation(nd_lapack_transposition(chunk)), lu->rows, b->columns, type, lu->data,
        nd_column_pitch(lu), pivots, type, b->data, nd_column_pitch(b), info);
    return nd_check_cusolver(handles, code, "cusolverDnXgetrs");
}

nd_status nd_run_getrs(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    void *pivots = nd_reserved(plan, workspace, ND_NOTE_INTEGERS);
    void *guard = nd_reserved(plan, workspace, ND_NOTE_CHECKS);
    ND_TRY(nd_solve_guard_begin(library, chunk, guard));
    ND_TRY(nd_is_batched(plan)
               ? getrs_batched(library, chunk, nd_reserved(plan, workspace, ND_NOTE_LISTS), pivots)
               : getrs_one(library, chunk, pivots, nd_reserved(plan, workspace, ND_NOTE_INFO)));
    return nd_solve_guard_end(library, chunk, guard);
}

/* cuSOLVER has no getri, and cuBLAS's is not in place: solve for the identity with a copy. */
static nd_call as_getrs(const nd_call *getri, nd_operand factors) {
    return (nd_call){.size = getri->size,
                     .routine = ND_LAPACK_GETRS,
                     .batch = getri->batch,
                     .operands = {[ND_GETRS_LU] = factors,
                                  [ND_GETRS_PIVOTS] = getri->operands[ND_GETRI_PIVOTS],
                                  [ND_GETRS_B] = getri->operands[ND_GETRI_A]}};
}

nd_status nd_plan_getri(void *library, const nd_call *call, nd_plan *plan) {
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    const nd_operand *a = &call->operands[ND_GETRI_A];
    nd_call getrs = as_getrs(call, *a);
    ND_TRY(plan_solve(library, &getrs, nd_matrix_bytes(a), plan));
    nd_reserve_each(plan, ND_NOTE_COPY, nd_matrix_bytes(a));
    return ND_OK;
}

nd_status nd_run_getri(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    cudaStream_t stream = handles->stream;
    nd_operand a = chunk->operands[ND_GETRI_A], factors = nd_copy_like(&a, plan, workspace);
    int *info = chunk->operands[ND_GETRI_INFO].data;
    ND_TRY(nd_launched(handles, nd_find_zero_pivots(stream, chunk->batch, a, info)));
    ND_TRY(nd_launched(handles, nd_copy_matrices(stream, chunk->batch, factors, a, ND_COPY_ALL)));
    ND_TRY(nd_launched(handles, nd_set_identities(stream, chunk->batch, a)));
    nd_call getrs = as_getrs(chunk, factors);
    return nd_run_getrs(handles, &getrs, plan, workspace);
}
