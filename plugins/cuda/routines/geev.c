/* The general eigenproblem. cuSOLVER takes one matrix at a time, and iterates with the host's help.
 */
#include "chunks.h"

/* cuSOLVER's time grows about as the order, and the host's as its cube, but the host takes a batch
 * side by side. */
bool nd_geev_suits_host(const nd_call *call) {
    enum { LEAST_F32_ORDER = 352, LEAST_F64_ORDER = 232, LEAST_COMPLEX_ORDER = 56 };
    enum { MOST_SPREAD_ORDER = 400 };
    const nd_operand *a = &call->operands[ND_GEEV_A];
    if (call->batch > 1) return a->rows <= MOST_SPREAD_ORDER;
    if (nd_is_complex(a)) return a->rows < LEAST_COMPLEX_ORDER;
    return a->rows < (a->dtype == ND_F32 ? LEAST_F32_ORDER : LEAST_F64_ORDER);
}

typedef struct geev_form {
    cudaDataType type, value_type;
    cusolverEigMode_t mode;
    int64_t n, a_pitch, v_pitch;
} geev_form;

static geev_form form_of(const nd_call *call) {
    const nd_operand *a = &call->operands[ND_GEEV_A], *v = &call->operands[ND_GEEV_V];
    return (geev_form){.type = nd_cuda_data_type(a->dtype),
                       .value_type = nd_cuda_data_type(call->operands[ND_GEEV_W].dtype),
                       .mode = v->dtype ? CUSOLVER_EIG_MODE_VECTOR : CUSOLVER_EIG_MODE_NOVECTOR,
                       .n = a->rows,
                       .a_pitch = nd_column_pitch(a),
                       .v_pitch = v->dtype ? nd_column_pitch(v) : a->rows};
}

nd_status nd_plan_geev(void *library, const nd_call *call, nd_plan *plan) {
    nd_cuda_handles *handles = library;
    ND_TRY(nd_need_cusolver(handles));
    if (!nd_cusolver.cusolverDnXgeev || !nd_cusolver.cusolverDnXgeev_bufferSize) return ND_DECLINED;
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    geev_form form = form_of(call);
    size_t bytes = 0;
    cusolverStatus_t code = nd_cusolver.cusolverDnXgeev_bufferSize(
        handles->solver, handles->solver_params, CUSOLVER_EIG_MODE_NOVECTOR, form.mode, form.n,
        form.type, NULL, form.a_pitch, form.value_type, NULL, form.type, NULL, form.n, form.type,
        NULL, form.v_pitch, form.type, &bytes, &plan->host_workspace_bytes);
    ND_TRY(nd_check_cusolver(handles, code, "cusolverDnXgeev_bufferSize"));
    nd_reserve_for_vendor(plan, bytes);
    plan->blocks = true;
    return ND_OK;
}

nd_status nd_run_geev(void *library, const nd_call *chunk, const nd_plan *plan,
                      const nd_workspace *workspace) {
    nd_cuda_handles *handles = library;
    ND_TRY(nd_need_cusolver(handles));
    const nd_operand *operands = chunk->operands;
    geev_form form = form_of(chunk);
    cusolverStatus_t code = nd_cusolver.cusolverDnXgeev(
        handles->solver, handles->solver_params, CUSOLVER_EIG_MODE_NOVECTOR, form.mode, form.n,
        form.type, operands[ND_GEEV_A].data, form.a_pitch, form.value_type,
        operands[ND_GEEV_W].data, form.type, NULL, form.n, form.type, operands[ND_GEEV_V].data,
        form.v_pitch, form.type, workspace->device, plan->notes[ND_NOTE_VENDOR_SIZE],
        workspace->host, plan->host_workspace_bytes, operands[ND_GEEV_INFO].data);
    ND_TRY(nd_check_cusolver(handles, code, "cusolverDnXgeev"));
    /* The next matrix will write to the host's workspace, which a copy may still be reading. */
    return nd_cuda_check(handles->provider->services, cudaStreamSynchronize(handles->stream),
                         "waiting for cusolverDnXgeev");
}
