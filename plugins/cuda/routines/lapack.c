/* The cusolver provider. Batches of small matrices mostly go to cuBLAS, which has routines for
 * them. */
#include "chunks.h"
#include "cuda_routines.h"
#include "preload.h"

#include <stdlib.h>
#include <string.h>

static const nd_routine_row rows[] = {
    {ND_LAPACK_GETRF, 0, nd_plan_getrf, nd_run_getrf},
    {ND_LAPACK_GETRS, ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT, nd_plan_getrs, nd_run_getrs},
    {ND_LAPACK_GETRI, 0, nd_plan_getri, nd_run_getri},
    {ND_LAPACK_POTRF, ND_LAPACK_UPPER, nd_plan_potrf, nd_run_potrf},
    {ND_LAPACK_POTRS, ND_LAPACK_UPPER, nd_plan_potrs, nd_run_potrs},
    {ND_LAPACK_GEQRF, 0, nd_plan_geqrf, nd_run_geqrf},
    {ND_LAPACK_ORGQR, 0, nd_plan_orgqr, nd_run_orgqr},
    {ND_LAPACK_ORMQR, ND_LAPACK_ADJOINT | ND_LAPACK_RIGHT, nd_plan_ormqr, nd_run_ormqr},
    {ND_LAPACK_GESVD, 0, nd_plan_gesvd, nd_run_gesvd},
    {ND_LAPACK_SYEVD, ND_LAPACK_UPPER | ND_LAPACK_VALUES_ONLY, nd_plan_syevd, nd_run_syevd},
    {ND_LAPACK_GEEV, 0, nd_plan_geev, nd_run_geev},
};

/* Asking cuSOLVER for a workspace's size is slow beside a small factorisation. */
enum { RECENT_PLANS = 8 };
struct nd_recent_plans {
    nd_call calls[RECENT_PLANS];
    nd_plan plans[RECENT_PLANS];
    int oldest;
};

static bool is_same_call(const nd_call *a, const nd_call *b) {
    return a->routine == b->routine && a->flags == b->flags && a->batch == b->batch &&
           memcmp(a->operands, b->operands, sizeof a->operands) == 0;
}

static nd_status plan_call(void *state, nd_context *context, const nd_call *call, nd_plan *plan) {
    nd_cuda_handles *handles;
    ND_TRY(nd_cuda_handles_of(state, context, &handles));
    if (!handles->plans && !(handles->plans = calloc(1, sizeof *handles->plans)))
        return nd_no_memory(handles->provider->services);
    struct nd_recent_plans *recent = handles->plans;
    for (int i = 0; i < RECENT_PLANS; i++) {
        if (!is_same_call(&recent->calls[i], call)) continue;
        *plan = recent->plans[i];
        return ND_OK;
    }
    ND_TRY(nd_cuda_routines_plan(state, context, call, plan));
    recent->calls[recent->oldest] = *call;
    recent->plans[recent->oldest] = *plan;
    recent->oldest = (recent->oldest + 1) % RECENT_PLANS;
    return ND_OK;
}

static nd_status run_in_chunks(void *state, nd_context *context, const nd_call *call,
                               const nd_plan *plan, const nd_workspace *workspace) {
    nd_call chunk = *call;
    for (int64_t first = 0; first < call->batch; first += chunk.batch) {
        chunk.batch = nd_smaller(call->batch - first, nd_chunk_size(plan));
        for (int i = 0; i < ND_MAX_OPERANDS; i++)
            if (call->operands[i].dtype)
                chunk.operands[i].data = nd_operand_matrix(&call->operands[i], first);
        ND_TRY(nd_cuda_routines_run(state, context, &chunk, plan, workspace));
    }
    return ND_OK;
}

static nd_status open_lapack(const nd_services *services, void **state) {
    ND_TRY(nd_cuda_routines_open(services, rows, ND_COUNT(rows), state));
    /* TF32 is for products: a factorisation keeps its accuracy. */
    ((nd_cuda_routines *)*state)->tf32 = false;
    return ND_OK;
}

static nd_status warm_up(void *state, nd_context *context) {
    nd_cuda_handles *handles;
    ND_TRY(nd_cuda_handles_of(state, context, &handles));
    ND_TRY(nd_need_cublas(handles));
    ND_TRY(nd_need_cusolver(handles));
    ND_TRY(nd_preload_cublas(handles));
    return nd_preload_cusolver(handles);
}

static nd_status prepare(void *state, nd_preparation *preparation, const nd_call *call,
                         nd_plan *plan) {
    (void)preparation, (void)plan;
    if (call->routine == ND_LAPACK_GETRF && nd_getrf_stays_on_chip(call)) return ND_OK;
    if (call->routine == ND_LAPACK_GEEV && nd_geev_suits_host(call)) return ND_DECLINED;
    const nd_services *services = ((const nd_cuda_routines *)state)->services;
    ND_TRY(nd_load_cublas(services));
    return nd_load_cusolver(services);
}

static const nd_routine_vtable vtable = {.size = sizeof vtable,
                                         .supports = nd_cuda_routines_supports,
                                         .prepare = prepare,
                                         .plan = plan_call,
                                         .run = run_in_chunks,
                                         .warm_up = warm_up};

const nd_provider nd_cusolver_provider = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_LAPACK,
    .name = "cusolver",
    .family = "cuda",
    .summary = "NVIDIA's cuSOLVER, with cuBLAS for batches",
    .vtable = &vtable,
    .open = open_lapack,
    .close = free,
    .close_slot = nd_cuda_routines_close_slot,
};
