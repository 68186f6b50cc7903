/* A batch of SYEVD or GESVD steps, as the whole EIGH or SVD of other routes. Those have read all of
 * a matrix before they write its eigenvectors, so these may take its place. */
#include "provider.h"
#include "route.h"
#include "tuning/spectral.h"
#include "views.h"

#include <nd/plugin/solvers.h>

/* The notes before it are those of the route that it names. */
enum { NOTE_WHOLE_ROUTE = ND_NOTE_ROUTE - 1 };

static const nd_route *const whole_routes[] = {&nd_small_route, &nd_grid_eigh_route,
                                               &nd_spectral_route};

typedef struct whole_call {
    nd_call call;
    size_t spare_bytes; /* at the start of the workspace */
} whole_call;

static nd_operand rows_reversed(nd_operand x) {
    x = nd_view_moved(x, (x.rows - 1) * x.row_stride);
    x.row_stride = -x.row_stride;
    return x;
}

/* With both axes backwards the upper triangle is the lower, and the eigenvectors are backwards. */
static void arrange_eigh(const nd_call *step, whole_call *whole) {
    nd_operand a = step->operands[ND_SYEVD_A], vectors = a, *x = whole->call.operands;
    if (step->flags & ND_LAPACK_UPPER) {
        vectors = rows_reversed(a);
        a = nd_view_transposed(rows_reversed(nd_view_transposed(vectors)));
    }
    whole->call.routine = ND_LAPACK_EIGH;
    x[ND_EIGH_A] = nd_view_read(a);
    x[ND_EIGH_VALUES] = step->operands[ND_SYEVD_W];
    x[ND_EIGH_VECTORS] = step->flags & ND_LAPACK_VALUES_ONLY ? ND_NO_OPERAND : vectors;
    x[ND_EIGH_INFO] = step->operands[ND_SYEVD_INFO];
}

/* An SVD makes both sides' vectors or neither, so a side that is not wanted goes to `spare`. */
static void arrange_svd(const nd_call *step, void *spare, whole_call *whole) {
    const nd_operand *given = step->operands;
    nd_operand a = given[ND_GESVD_A], *x = whole->call.operands;
    bool wide = a.rows < a.columns;
    if (wide) a = nd_view_transposed(a);
    whole->call.routine = ND_LAPACK_SVD;
    x[ND_SVD_A] = nd_view_read(a);
    x[ND_SVD_U] = wide ? nd_view_transposed(given[ND_GESVD_VH]) : given[ND_GESVD_U];
    x[ND_SVD_S] = given[ND_GESVD_S];
    x[ND_SVD_VH] = wide ? nd_view_transposed(given[ND_GESVD_U]) : given[ND_GESVD_VH];
    x[ND_SVD_INFO] = given[ND_GESVD_INFO];
    bool has_u = x[ND_SVD_U].dtype != ND_DTYPE_NONE, has_vh = x[ND_SVD_VH].dtype != ND_DTYPE_NONE;
    if (has_u == has_vh) return;
    nd_operand unwanted = nd_view_packed(spare, a.dtype, has_u ? a.columns : a.rows, a.columns);
    x[has_u ? ND_SVD_VH : ND_SVD_U] = unwanted;
    whole->spare_bytes = nd_block_bytes(nd_view_bytes(unwanted, step->batch));
}

static whole_call whole_of(const nd_call *step, void *spare) {
    whole_call whole = {.call = {.size = sizeof(nd_call), .batch = step->batch}};
    if (step->routine == ND_LAPACK_SYEVD)
        arrange_eigh(step, &whole);
    else
        arrange_svd(step, spare, &whole);
    return whole;
}

static bool is_known(const nd_call *call) {
    if (call->routine == ND_LAPACK_GESVD) return call->flags == 0;
    return call->routine == ND_LAPACK_SYEVD &&
           !(call->flags & ~(uint32_t)(ND_LAPACK_UPPER | ND_LAPACK_VALUES_ONLY));
}

/* A lone SYEVD has one route at all orders, since the Gram route plans its workspace for one order
 * but goes on to smaller ones. A lone GESVD is taken where it may be one that the Gram route has
 * handed back. */
static nd_status route_supports(const nd_route *route, const nd_launcher *launcher, int device,
                                const nd_call *whole, nd_plan *plan) {
    const nd_device_info *info = &launcher->devices[device].info;
    const nd_operand *a = &whole->operands[0];
    if (whole->batch == 1 && whole->routine == ND_LAPACK_EIGH)
        return route == &nd_grid_eigh_route ? nd_grid_eigh_plan(launcher, device, whole, plan)
                                            : ND_DECLINED;
    if (whole->batch == 1 && a->rows <= nd_crossover_on(&nd_least_gram_svd_order, info, a->dtype))
        return ND_DECLINED;
    if (route != &nd_spectral_route) return route->supports(launcher, device, whole, plan);
    return nd_launcher_can_address(whole) && nd_spectral_beats_vendor(info, whole)
               ? nd_spectral_plan(launcher, device, whole, plan)
               : ND_DECLINED;
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (!is_known(call)) return ND_DECLINED;
    whole_call whole = whole_of(call, NULL);
    for (size_t i = 0; i < ND_COUNT(whole_routes); i++) {
        if (route_supports(whole_routes[i], launcher, device, &whole.call, plan) != ND_OK) continue;
        plan->notes[NOTE_WHOLE_ROUTE] = i;
        plan->workspace_bytes += whole.spare_bytes;
        return ND_OK;
    }
    return ND_DECLINED;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    whole_call whole = whole_of(call, NULL);
    return whole_routes[plan->notes[NOTE_WHOLE_ROUTE]]->prepare(launcher, preparation, &whole.call,
                                                                plan);
}

static nd_status plan_workspace(nd_context *context, const nd_call *call, nd_plan *plan) {
    const nd_route *route = whole_routes[plan->notes[NOTE_WHOLE_ROUTE]];
    whole_call whole = whole_of(call, NULL);
    return route->plan ? route->plan(context, &whole.call, plan) : ND_OK;
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    nd_workspace rest = workspace ? *workspace : (nd_workspace){0};
    whole_call whole = whole_of(call, rest.device);
    if (whole.spare_bytes) rest.device = (char *)rest.device + whole.spare_bytes;
    return whole_routes[plan->notes[NOTE_WHOLE_ROUTE]]->run(launcher, context, &whole.call, plan,
                                                            &rest);
}

const nd_route nd_spectral_step_route = {supports, prepare, plan_workspace, run};
