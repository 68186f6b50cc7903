/* Eigenvalues and singular values. cuSOLVER's iterations are driven from the host, and promise
 * nothing about NaN or about extreme scales, so they see only finite matrices scaled to near 1.
 * Their results are checked, and made once more from a disturbed matrix if they fail. */
#include "chunks.h"

enum {
    SPECTRAL_BATCH_LIMIT = 16384, /* XsyevBatched fails from about twice this */
    SYEV_BATCHED_MAX_ORDER = 1024,
    SYEV_LOOP_MIN_ORDER = 257, /* from here, XsyevBatched costs several single calls at least */
    SYEV_LOOP_MAX_BATCH = 4,
    SYEV_BATCHED_MAX_BYTES = 1 << 30,
    GESVDJ_MAX_ORDER = 32,
    SCREENED_MAX_ORDER = 256 /* above it, the wait for the checks is short beside the work */
};
enum { NOTE_U = ND_FIRST_OWN_NOTE, NOTE_V = ND_NOTE_LISTS /* of which these have none */ };

/* For the copy of each matrix, and for nd_spectral_notes. */
static void reserve_for_checks(const nd_operand *a, nd_plan *plan) {
    nd_reserve_each(plan, ND_NOTE_COPY, nd_matrix_bytes(a));
    nd_reserve_each(plan, ND_NOTE_CHECKS, (size_t)a->columns * sizeof(double));
    nd_reserve_each(plan, ND_NOTE_INTEGERS, (size_t)(a->columns + 2) * sizeof(int));
}

/* Runs the vendor's routine on the normalised matrices `a`. */
typedef nd_status decomposition(nd_cuda_handles *handles, const nd_call *chunk, const nd_operand *a,
                                const nd_plan *plan, const nd_workspace *workspace);

static nd_status checked(const nd_cuda_handles *handles, cudaError_t error) {
    return nd_cuda_check(handles->provider->services, error, "checking cuSOLVER's results");
}

/* No kernel in flight writes to them: the call that launched one has waited for it. */
static nd_status clear_signals(nd_cuda_handles *handles) {
    if (!handles->signals) {
        void *made;
        ND_TRY(checked(handles, cudaHostAlloc(&made, sizeof(nd_spectral_signals),
                                              cudaHostAllocMapped | cudaHostAllocPortable)));
        handles->signals = made;
    }
    if (!handles->signalled) {
        cudaEvent_t made;
        ND_TRY(checked(handles, cudaEventCreateWithFlags(&made, cudaEventDisableTiming)));
        handles->signalled = made;
    }
    *handles->signals = (nd_spectral_signals){0};
    return ND_OK;
}

/* Waiting for the checks leaves the device idle until the next call reaches it. So a small
 * eigenproblem is screened, which the host hears of while the vendor's work is still running, and
 * is checked only if it is suspect. */
static nd_status run_checked(nd_cuda_handles *handles, const nd_call *chunk, const nd_plan *plan,
                             const nd_workspace *workspace, decomposition *decompose,
                             const nd_spectral_input *input, const nd_spectra *results) {
    ND_TRY(nd_need_cusolver(handles));
    ND_TRY(clear_signals(handles));
    cudaStream_t stream = handles->stream;
    int64_t count = chunk->batch;
    int *integers = nd_reserved(plan, workspace, ND_NOTE_INTEGERS);
    nd_spectral_notes notes = {.column_squares = nd_reserved(plan, workspace, ND_NOTE_CHECKS),
                               .failed = integers,
                               .exponents = integers + count,
                               .column_exponents = integers + 2 * count,
                               .signals = handles->signals};
    ND_TRY(nd_launched(handles, nd_normalize_matrices(stream, count, *input, notes, false)));
    if (input->is_screened) ND_TRY(checked(handles, cudaEventRecord(handles->signalled, stream)));
    ND_TRY(decompose(handles, chunk, &input->target, plan, workspace));
    if (input->is_screened) {
        ND_TRY(checked(handles, cudaEventSynchronize(handles->signalled)));
        if (!handles->signals->suspect) notes.signals = NULL;
    }
    ND_TRY(nd_launched(handles, nd_restore_spectra(stream, count, *results, notes, false)));
    if (!notes.signals) return ND_OK;
    ND_TRY(checked(handles, cudaStreamSynchronize(stream)));
    if (!handles->signals->failed) return ND_OK;

    ND_TRY(nd_launched(handles, nd_normalize_matrices(stream, count, *input, notes, true)));
    ND_TRY(decompose(handles, chunk, &input->target, plan, workspace));
    return nd_launched(handles, nd_restore_spectra(stream, count, *results, notes, true));
}

static cusolverEigMode_t eig_mode(bool vectors) {
    return vectors ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR;
}

static bool wants_eigenvectors(const nd_call *call) {
    return !(call->flags & ND_LAPACK_VALUES_ONLY);
}

/* Raises the two sizes to what `count` matrices need, or with a count of 0 to what Xsyevd does. */
static nd_status size_syevd(const nd_cuda_handles *handles, const nd_call *call, int64_t count,
                            size_t *device_bytes, size_t *host_bytes) {
    const nd_operand *a = &call->operands[ND_SYEVD_A];
    cudaDataType type = nd_cuda_data_type(a->dtype);
    cudaDataType real = nd_cuda_data_type(call->operands[ND_SYEVD_W].dtype);
    bool vectors = wants_eigenvectors(call);
    int64_t pitch = vectors ? nd_column_pitch(a) : a->rows;
    size_t device = 0, host = 0;
    cusolverStatus_t code = count ? nd_cusolver.cusolverDnXsyevBatched_bufferSize(
                                        handles->solver, handles->solver_params, eig_mode(vectors),
                                        CUBLAS_FILL_MODE_LOWER, a->rows, type, NULL, pitch, real,
                                        NULL, type, &device, &host, count)
                                  : nd_cusolver.cusolverDnXsyevd_bufferSize(
                                        handles->solver, handles->solver_params, eig_mode(vectors),
                                        CUBLAS_FILL_MODE_LOWER, a->rows, type, NULL, pitch, real,
                                        NULL, type, &device, &host);
    if (device > *device_bytes) *device_bytes = device;
    if (host > *host_bytes) *host_bytes = host;
    return nd_check_cusolver(
        handles, code, count ? "cusolverDnXsyevBatched_bufferSize" : "cusolverDnXsyevd_bufferSize");
}

/* XsyevBatched's workspace can be far larger than its matrices, so chunks shrink until it is not.
 */
static nd_status reserve_for_syevd(const nd_cuda_handles *handles, const nd_call *call,
                                   nd_plan *plan) {
    size_t bytes;
    uint64_t *count = &plan->notes[ND_NOTE_CHUNK];
    for (;; *count = (*count + 1) / 2) {
        bytes = plan->host_workspace_bytes = 0;
        ND_TRY(size_syevd(handles, call, (int64_t)*count, &bytes, &plan->host_workspace_bytes));
        if (bytes <= SYEV_BATCHED_MAX_BYTES || *count <= 1) break;
    }
    int64_t last = call->batch % nd_chunk_size(plan);
    if (last) ND_TRY(size_syevd(handles, call, last, &bytes, &plan->host_workspace_bytes));
    nd_reserve_for_vendor(plan, bytes);
    return ND_OK;
}

/* Values alone come from a copy, which keeps the other triangle. */
nd_status nd_plan_syevd(void *library, const nd_call *call, nd_plan *plan) {
    const nd_operand *a = &call->operands[ND_SYEVD_A];
    ND_TRY(nd_need_cusolver(library));
    bool batched = call->batch > (a->rows >= SYEV_LOOP_MIN_ORDER ? SYEV_LOOP_MAX_BATCH : 1) &&
                   a->rows <= SYEV_BATCHED_MAX_ORDER && nd_cusolver.cusolverDnXsyevBatched;
    plan->blocks = true;
    nd_lapack_ask_layouts(call, plan);
    if (batched) plan->layouts[ND_SYEVD_A] = plan->layouts[ND_SYEVD_W] = ND_LAYOUT_PACKED;
    if (!wants_eigenvectors(call)) plan->layouts[ND_SYEVD_A] = ND_LAYOUT_ANY;
    if (!nd_has_layouts(call, plan)) return ND_OK;
    if (batched) nd_plan_chunks(call, SPECTRAL_BATCH_LIMIT, nd_matrix_bytes(a), plan);
    ND_TRY(reserve_for_syevd(library, call, plan));
    reserve_for_checks(a, plan);
    return ND_OK;
}

static nd_status call_syevd(nd_cuda_handles *handles, const nd_call *chunk, const nd_operand *a,
                            const nd_plan *plan, const nd_workspace *workspace) {
    const nd_operand *w = &chunk->operands[ND_SYEVD_W];
    cudaDataType type = nd_cuda_data_type(a->dtype), real = nd_cuda_data_type(w->dtype);
    cusolverEigMode_t mode = eig_mode(wants_eigenvectors(chunk));
    size_t bytes = plan->notes[ND_NOTE_VENDOR_SIZE];
    int *info = chunk->operands[ND_SYEVD_INFO].data;
    if (nd_is_batched(plan))
        return nd_check_cusolver(handles,
                                 nd_cusolver.cusolverDnXsyevBatched(
                                     handles->solver, handles->solver_params, mode,
                                     CUBLAS_FILL_MODE_LOWER, a->rows, type, a->data, a->rows, real,
                                     w->data, type, workspace->device, bytes, workspace->host,
                                     plan->host_workspace_bytes, info, chunk->batch),
                                 "cusolverDnXsyevBatched");
    cusolverStatus_t code = nd_cusolver.cusolverDnXsyevd(
        handles->solver, handles->solver_params, mode, CUBLAS_FILL_MODE_LOWER, a->rows, type,
        a->data, nd_column_pitch(a), real, w->data, type, workspace->device, bytes, workspace->host,
        plan->host_workspace_bytes, info);
    return nd_check_cusolver(handles, code, "cusolverDnXsyevd");
}

nd_status nd_run_syevd(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    nd_operand a = chunk->operands[ND_SYEVD_A], copy = nd_copy_like(&a, plan, workspace);
    nd_stored_part part = chunk->flags & ND_LAPACK_UPPER ? ND_STORED_UPPER : ND_STORED_LOWER;
    nd_spectral_input input = {
        .source = a, .target = copy, .part = part, .is_screened = a.rows <= SCREENED_MAX_ORDER};
    nd_spectra results = {.values = chunk->operands[ND_SYEVD_W],
                          .info = chunk->operands[ND_SYEVD_INFO].data,
                          .rows = a.rows};
    if (wants_eigenvectors(chunk)) {
        input.kept = copy;
        input.target = results.vectors[0] = a;
    }
    return run_checked(library, chunk, plan, workspace, call_syevd, &input, &results);
}

/* gesvd needs m >= n. The transpose of A has the factors VH^T and U^T, with nothing conjugated, so
 * a wide matrix, or a square one in C order, is taken row by row. */
typedef struct tall_svd {
    bool transposed;
    nd_operand a, s, u, vh;
    int *info;
} tall_svd;

static tall_svd tall_form(const nd_call *call) {
    const nd_operand *a = &call->operands[ND_GESVD_A], *s = &call->operands[ND_GESVD_S];
    const nd_operand *u = &call->operands[ND_GESVD_U], *vh = &call->operands[ND_GESVD_VH];
    int *info = call->operands[ND_GESVD_INFO].data;
    if (a->rows > a->columns || (a->rows == a->columns && (nd_column_pitch(a) || !nd_row_pitch(a))))
        return (tall_svd){false, *a, *s, *u, *vh, info};
    return (tall_svd){true, nd_transposed(*a), *s, nd_transposed(*vh), nd_transposed(*u), info};
}

typedef struct gesvd_factor {
    signed char job;
    int64_t pitch; /* which is checked even when the factor is not wanted */
} gesvd_factor;

static gesvd_factor factor_of(const nd_operand *factor, int64_t order) {
    if (!factor->dtype) return (gesvd_factor){'N', order};
    return (gesvd_factor){factor->rows == factor->columns ? 'A' : 'S', nd_column_pitch(factor)};
}

static nd_status plan_gesvd_one(const nd_cuda_handles *handles, const tall_svd *svd,
                                nd_plan *plan) {
    const nd_operand *a = &svd->a;
    cudaDataType type = nd_cuda_data_type(a->dtype);
    gesvd_factor u = factor_of(&svd->u, a->rows), vh = factor_of(&svd->vh, a->columns);
    size_t bytes = 0;
    cusolverStatus_t code = nd_cusolver.cusolverDnXgesvd_bufferSize(
        handles->solver, handles->solver_params, u.job, vh.job, a->rows, a->columns, type, NULL,
        a->rows, nd_cuda_data_type(svd->s.dtype), NULL, type, NULL, u.pitch, type, NULL, vh.pitch,
        type, &bytes, &plan->host_workspace_bytes);
    nd_reserve_for_vendor(plan, bytes);
    return nd_check_cusolver(handles, code, "cusolverDnXgesvd_bufferSize");
}

static nd_status gesvd_one(const nd_cuda_handles *handles, const tall_svd *svd, const nd_plan *plan,
                           const nd_workspace *workspace) {
    const nd_operand *a = &svd->a;
    cudaDataType type = nd_cuda_data_type(a->dtype);
    gesvd_factor u = factor_of(&svd->u, a->rows), vh = factor_of(&svd->vh, a->columns);
    cusolverStatus_t code = nd_cusolver.cusolverDnXgesvd(
        handles->solver, handles->solver_params, u.job, vh.job, a->rows, a->columns, type, a->data,
        nd_column_pitch(a), nd_cuda_data_type(svd->s.dtype), svd->s.data, type, svd->u.data,
        u.pitch, type, svd->vh.data, vh.pitch, type, workspace->device,
        plan->notes[ND_NOTE_VENDOR_SIZE], workspace->host, plan->host_workspace_bytes, svd->info);
    return nd_check_cusolver(handles, code, "cusolverDnXgesvd");
}

/* Its defaults are what is wanted: full accuracy, and sorted values. */
static nd_status need_jacobi(nd_cuda_handles *handles) {
    if (handles->jacobi) return ND_OK;
    gesvdjInfo_t made = NULL;
    ND_TRY(nd_check_cusolver(handles, nd_cusolver.cusolverDnCreateGesvdjInfo(&made),
                             "cusolverDnCreateGesvdjInfo"));
    handles->jacobi = made;
    return ND_OK;
}

/* gesvdjBatched takes packed matrices and makes full U and V, so all three live in the workspace.
 */
static nd_status plan_gesvdj(nd_cuda_handles *handles, const nd_call *call, const tall_svd *svd,
                             nd_plan *plan) {
    ND_TRY(need_jacobi(handles));
    int m = (int)svd->a.rows, n = (int)svd->a.columns, elements = 0;
    size_t bytes = nd_element_bytes(&svd->a);
    nd_plan_chunks(call, SPECTRAL_BATCH_LIMIT, (size_t)(m * n + m * m + n * n) * bytes, plan);
    cusolverStatus_t code = nd_cusolver.gesvdj_size[nd_precision(svd->a.dtype)](
        handles->solver, eig_mode(svd->u.dtype || svd->vh.dtype), m, n, NULL, m, NULL, NULL, m,
        NULL, n, &elements, handles->jacobi, (int)nd_chunk_size(plan));
    ND_TRY(nd_check_cusolver(handles, code, "cuSOLVER gesvdjBatched_bufferSize"));
    nd_reserve_vendor_elements(plan, elements, &svd->a);
    nd_reserve_each(plan, NOTE_U, (size_t)(m * m) * bytes);
    nd_reserve_each(plan, NOTE_V, (size_t)(n * n) * bytes);
    return ND_OK;
}

static nd_status gesvdj(nd_cuda_handles *handles, const tall_svd *svd, int64_t count,
                        const nd_plan *plan, const nd_workspace *workspace) {
    ND_TRY(need_jacobi(handles));
    const nd_operand *a = &svd->a;
    int m = (int)a->rows, n = (int)a->columns;
    nd_operand u = nd_packed(nd_reserved(plan, workspace, NOTE_U), a->dtype, m, m);
    nd_operand v = nd_packed(nd_reserved(plan, workspace, NOTE_V), a->dtype, n, n);
    cusolverStatus_t code = nd_cusolver.gesvdj_batched[nd_precision(a->dtype)](
        handles->solver, eig_mode(svd->u.dtype || svd->vh.dtype), m, n, a->data, m, svd->s.data,
        u.data, m, v.data, n, workspace->device, nd_vendor_elements(plan), svd->info,
        handles->jacobi, (int)count);
    ND_TRY(nd_check_cusolver(handles, code, "cuSOLVER gesvdjBatched"));
    if (svd->u.dtype)
        ND_TRY(
            nd_launched(handles, nd_copy_matrices(handles->stream, count, svd->u, u, ND_COPY_ALL)));
    if (!svd->vh.dtype) return ND_OK;
    return nd_launched(handles, nd_copy_matrices(handles->stream, count, svd->vh, nd_transposed(v),
                                                 ND_COPY_CONJUGATE));
}

nd_status nd_plan_gesvd(void *library, const nd_call *call, nd_plan *plan) {
    tall_svd svd = tall_form(call);
    bool batched = call->batch > 1 && svd.a.rows <= GESVDJ_MAX_ORDER;
    plan->blocks = true;
    plan->layouts[ND_GESVD_S] = plan->layouts[ND_GESVD_INFO] = ND_LAYOUT_PACKED;
    plan->layouts[ND_GESVD_A] = plan->layouts[ND_GESVD_U] = plan->layouts[ND_GESVD_VH] =
        batched          ? ND_LAYOUT_ANY
        : svd.transposed ? ND_LAYOUT_ROWS
                         : ND_LAYOUT_COLUMNS;
    if (!nd_has_layouts(call, plan)) return ND_OK;
    ND_TRY(nd_need_cusolver(library));
    ND_TRY(batched ? plan_gesvdj(library, call, &svd, plan) : plan_gesvd_one(library, &svd, plan));
    reserve_for_checks(&svd.a, plan);
    return ND_OK;
}

static nd_status call_gesvd(nd_cuda_handles *handles, const nd_call *chunk, const nd_operand *a,
                            const nd_plan *plan, const nd_workspace *workspace) {
    tall_svd svd = tall_form(chunk);
    svd.a = *a;
    return nd_is_batched(plan) ? gesvdj(handles, &svd, chunk->batch, plan, workspace)
                               : gesvd_one(handles, &svd, plan, workspace);
}

nd_status nd_run_gesvd(void *library, const nd_call *chunk, const nd_plan *plan,
                       const nd_workspace *workspace) {
    tall_svd svd = tall_form(chunk);
    nd_spectral_input input = {
        .source = svd.a, .target = nd_copy_like(&svd.a, plan, workspace), .part = ND_STORED_WHOLE};
    nd_spectra results = {
        svd.s, {svd.u, nd_transposed(svd.vh)}, svd.info, svd.a.rows, nd_is_batched(plan)};
    return run_checked(library, chunk, plan, workspace, call_gesvd, &input, &results);
}
