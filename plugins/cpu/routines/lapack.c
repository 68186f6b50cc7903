/* The lapacke provider. */
#include "cpu_routines.h"
#include "lapack_calls.h"

#include <float.h>
#include <inttypes.h>
#include <limits.h>

/* In the order of nd_lapack_routine. The SVD is by divide and conquer, which is far faster. */
static const nd_host_symbols symbols[] = {
    ND_HOST_SYMBOLS("getrf"),
    ND_HOST_SYMBOLS("getrs"),
    ND_HOST_SYMBOLS("getri"),
    ND_HOST_SYMBOLS("potrf"),
    ND_HOST_SYMBOLS("potrs"),
    ND_HOST_SYMBOLS("geqrf"),
    {"sorgqr_", "dorgqr_", "cungqr_", "zungqr_"},
    {"sormqr_", "dormqr_", "cunmqr_", "zunmqr_"},
    ND_HOST_SYMBOLS("gesdd"),
    {"ssyevd_", "dsyevd_", "cheevd_", "zheevd_"},
    ND_HOST_SYMBOLS("geev"),
    [ND_HELPER_GEMM] = ND_HOST_SYMBOLS("gemm"),
    [ND_HELPER_TRSM] = ND_HOST_SYMBOLS("trsm"),
    [ND_HELPER_LASWP] = ND_HOST_SYMBOLS("laswp"),
    [ND_HELPER_HERK] = {"ssyrk_", "dsyrk_", "cherk_", "zherk_"},
    [ND_HELPER_LARFT] = ND_HOST_SYMBOLS("larft"),
    [ND_HELPER_LARFB] = ND_HOST_SYMBOLS("larfb"),
};

static const nd_routine_row rows[] = {
    {ND_LAPACK_GETRF, 0, nd_host_plan_getrf, nd_host_getrf},
    {ND_LAPACK_GETRS, ND_LAPACK_TRANSPOSE | ND_LAPACK_ADJOINT, nd_host_plan_getrs, nd_host_getrs},
    {ND_LAPACK_GETRI, 0, nd_host_plan_getri, nd_host_getri},
    {ND_LAPACK_POTRF, ND_LAPACK_UPPER, nd_host_plan_cholesky, nd_host_potrf},
    {ND_LAPACK_POTRS, ND_LAPACK_UPPER, nd_host_plan_cholesky, nd_host_potrs},
    {ND_LAPACK_GEQRF, 0, nd_host_plan_geqrf, nd_host_geqrf},
    {ND_LAPACK_ORGQR, 0, nd_host_plan_orgqr, nd_host_orgqr},
    {ND_LAPACK_ORMQR, ND_LAPACK_ADJOINT | ND_LAPACK_RIGHT, nd_host_plan_ormqr, nd_host_ormqr},
    {ND_LAPACK_GESVD, 0, nd_host_plan_gesvd, nd_host_gesvd},
    {ND_LAPACK_SYEVD, ND_LAPACK_UPPER | ND_LAPACK_VALUES_ONLY, nd_host_plan_syevd, nd_host_syevd},
    {ND_LAPACK_GEEV, 0, nd_host_plan_geev, nd_host_geev},
};

nd_status nd_host_check_work(const nd_host_library *library, const nd_call *call, double elements) {
    if (elements >= 0 && elements < INT_MAX) return ND_OK;
    return library->services->fail(
        ND_ERROR_UNSUPPORTED, "%s cannot count the workspace of a %" PRId64 " x %" PRId64 " matrix",
        library->name, call->operands[0].rows, call->operands[0].columns);
}

nd_status nd_host_reserve_work(const nd_host_library *library, const nd_call *call,
                               nd_work_answer answer, nd_plan *plan) {
    nd_dtype dtype = call->operands[0].dtype;
    /* A count that went through an f32 may have been rounded down. */
    double elements = dtype == ND_F32 || dtype == ND_C64
                          ? (double)answer.narrow[0] * (1 + (double)FLT_EPSILON)
                          : answer.wide[0];
    ND_TRY(nd_host_check_work(library, call, elements));
    plan->notes[ND_NOTE_LWORK] = (uint64_t)elements + 1;
    /* OpenBLAS 0.3.21 reads one step past the end of some complex rows: leave a column to spare. */
    const nd_operand *a = &call->operands[0];
    size_t spare = nd_is_complex(a) ? (size_t)(a->rows + a->columns) : 0;
    nd_reserve(plan, (plan->notes[ND_NOTE_LWORK] + spare) * nd_element_bytes(a));
    return ND_OK;
}

static nd_status open_lapack(const nd_services *services, void **state) {
    static const nd_host_interface interface = {"lapack_library", symbols, ND_COUNT(symbols), rows,
                                                ND_COUNT(rows)};
    return nd_host_library_open(services, &interface, state);
}

const nd_provider nd_lapacke_provider = {
    .size = sizeof(nd_provider),
    .role = ND_ROLE_LAPACK,
    .name = "lapacke",
    .family = "cpu",
    .summary = "the host's LAPACK, opened by name",
    .vtable = &nd_host_library_vtable,
    .open = open_lapack,
    .close = nd_host_library_close,
    .counters = nd_host_library_counters,
};
