#include "chunks.h"
#include "solve_guard.h"

/* cuSOLVER takes about twice as long over an upper triangle as over a lower one. From this order
 * that costs more than having the core transpose the matrix there and back. */
enum { ORDER_WORTH_TRANSPOSING = 128 };

static cublasFillMode_t fill_mode(nd_triangle_form form) {
    return form.upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
}

/* potrfBatched may use the other triangle as workspace, so it gets a copy. */
static nd_status plan_potrf_batched(nd_cuda_handles *handles, const nd_call *call, nd_plan *plan) {
    size_t bytes = nd_matrix_bytes(&call->operands[ND_POTRF_A]);
    plan->layouts[ND_POTRF_A] = ND_LAYOUT_ANY;
    nd_plan_chunks(call, ND_BATCH_LIMIT, bytes, plan);
    nd_reserve_each(plan, ND_NOTE_LISTS, sizeof(void *));
    nd_reserve_each(plan, ND_NOTE_COPY, bytes);
    return nd_need_cusolver(handles);
}

nd_status nd_plan_potrf(void *library, const nd_call *call, nd_plan *plan) {
    nd_cuda_handles *handles = library;
    const nd_operand *a = &call->operands[ND_POTRF_A];
    plan->recordable = true;
    nd_cholesky_ask_layouts(call, plan);
    if (nd_suits_batched(a, call->batch)) return plan_potrf_batched(handles, call, plan);
    if (a->rows >= ORDER_WORTH_TRANSPOSING)
        plan->layouts[ND_POTRF_A] =
            call->flags & ND_LAPACK_UPPER ? ND_LAYOUT_ROWS : ND_LAYOUT_COLUMNS;
    if (!nd_has_layouts(call, plan)) return ND_OK;
    ND_TRY(nd_need_cusolver(handles));
    nd_triangle_form form = nd_triangle_form_of(call);
    cudaDataType type = nd_cuda_data_type(a->dtype);
    cusolverStatus_t code = nd_cusolver.cusolverDnXpotrf_bufferSize(
        handles->solver, handles->solver_params, fill_mode(form), a->rows, type, NULL, form.pitch,
        type, &plan->workspace_bytes, &plan->host_workspace_bytes);
    return nd_check_cusolver(handles, code, "cusolverDnXpotrf_bufferSize");
}

static nd_status potrf_batched(const nd_cuda_handles *handles, const nd_call *chunk,
                               nd_operand copy, void **list) {
    nd_operand lower = chunk->operands[ND_POTRF_A];
    if (chunk->flags & ND_LAPACK_UPPER) lower = nd_transposed(lower);
    ND_TRY(nd_launched(
        handles, nd_copy_matrices(handles->stream, chunk->batch, copy, lower, ND_COPY_LOWER)));
    ND_TRY(nd_list_matrices(handles, chunk, &copy, list));
    cusolverStatus_t code = nd_cusolver.potrf_batched[nd_precision(copy.dtype)](
        handles->solver, CUBLAS_FILL_MODE_LOWER, (int)copy.rows, list, (int)copy.rows,
        chunk->operands[ND_POTRF_INFO].data, (int)chunk->batch);
    ND_TRY(nd_check_cusolver(handles, code, "cuSOLVER potrfBatched"));
    return nd_launched(handles,
                       nd_copy_matrices(handles->stream, chunk->batch, lower, copy, ND_COPY_LOWER));
}

nd_status nd_run_potrf(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    const nd_operand *a = &chunk->operands[ND_POTRF_A];
    ND_TRY(nd_need_cusolver(handles));
    if (nd_is_batched(plan))
        return potrf_batched(handles, chunk, nd_copy_like(a, plan, workspace),
                             nd_reserved(plan, workspace, ND_NOTE_LISTS));
    nd_triangle_form form = nd_triangle_form_of(chunk);
    cudaDataType type = nd_cuda_data_type(a->dtype);
    cusolverStatus_t code = nd_cusolver.cusolverDnXpotrf(
        handles->solver, handles->solver_params, fill_mode(form), a->rows, type, a->data,
        form.pitch, type, workspace->device, plan->workspace_bytes, workspace->host,
        plan->host_workspace_bytes, chunk->operands[ND_POTRF_INFO].data);
    return nd_check_cusolver(handles, code, "cusolverDnXpotrf");
}

nd_status nd_plan_potrs(void *library, const nd_call *call, nd_plan *plan) {
    if (!nd_cholesky_ask_layouts(call, plan)) return ND_OK;
    plan->recordable = true;
    const nd_operand *b = &call->operands[ND_POTRS_B];
    if (nd_suits_batched_solve(&call->operands[ND_POTRS_FACTOR], b, call->batch)) {
        nd_plan_chunks(call, ND_BATCH_LIMIT, nd_matrix_bytes(b), plan);
        nd_reserve_each(plan, ND_NOTE_LISTS, 2 * sizeof(void *));
    } else {
        nd_reserve_for_vendor(plan, 0);
    }
    plan->notes[ND_NOTE_CHECKS] = nd_reserve(plan, nd_solve_guard_bytes(call, nd_chunk_size(plan)));
    return nd_is_batched(plan) ? nd_need_cublas(library) : nd_need_cusolver(library);
}

/* Two triangular solves: potrsBatched takes only one right-hand side, and writes to the factor. */
static nd_status potrs_batched(nd_cuda_handles *handles, const nd_call *chunk, void **lists) {
    _Alignas(16) static const float narrow_one[2] = {1, 0};
    _Alignas(16) static const double wide_one[2] = {1, 0};
    ND_TRY(nd_need_cublas(handles));
    const nd_operand *b = &chunk->operands[ND_POTRS_B];
    const void *one =
        b->dtype == ND_F32 || b->dtype == ND_C64 ? (const void *)narrow_one : wide_one;
    nd_triangle_form form = nd_triangle_form_of(chunk);
    ND_TRY(nd_list_both(handles, chunk, ND_POTRS_FACTOR, ND_POTRS_B, lists));
    for (int pass = 0; pass < 2; pass++) {
        cublasOperation_t operation = form.upper == (pass == 0) ? nd_adjoint_of(b) : CUBLAS_OP_N;
        cublasStatus_t code = nd_cublas.trsm_batched[nd_precision(b->dtype)](
            handles->blas, CUBLAS_SIDE_LEFT, fill_mode(form), operation, CUBLAS_DIAG_NON_UNIT,
            (int)b->rows, (int)b->columns, one, lists, (int)form.pitch, lists + chunk->batch,
            (int)nd_column_pitch(b), (int)chunk->batch);
        ND_TRY(nd_check_cublas(handles, code, "cuBLAS trsmBatched"));
    }
    return ND_OK;
}

static nd_status potrs_one(nd_cuda_handles *handles, const nd_call *chunk, int *info) {
    ND_TRY(nd_need_cusolver(handles));
    const nd_operand *b = &chunk->operands[ND_POTRS_B];
    nd_triangle_form form = nd_triangle_form_of(chunk);
    cudaDataType type = nd_cuda_data_type(b->dtype);
    cusolverStatus_t code = nd_cusolver.cusolverDnXpotrs(
        handles->solver, handles->solver_params, fill_mode(form), b->rows, b->columns, type,
        chunk->operands[ND_POTRS_FACTOR].data, form.pitch, type, b->data, nd_column_pitch(b), info);
    return nd_check_cusolver(handles, code, "cusolverDnXpotrs");
}

nd_status nd_run_potrs(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    void *guard = nd_reserved(plan, workspace, ND_NOTE_CHECKS);
    ND_TRY(nd_solve_guard_begin(library, chunk, guard));
    ND_TRY(nd_is_batched(plan)
               ? potrs_batched(library, chunk, nd_reserved(plan, workspace, ND_NOTE_LISTS))
               : potrs_one(library, chunk, nd_reserved(plan, workspace, ND_NOTE_INFO)));
    return nd_solve_guard_end(library, chunk, guard);
}
