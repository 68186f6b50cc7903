/* Which calls go by Householder's QR on tiles in registers, and the steps of each routine. */
#include "tuning/householder.h"
#include "steps.h"

#include <float.h>
#include <nd/plugin/solvers.h>

/* A chunk's matrices are one axis of a grid, and its elements are counted in 32 bits. */
enum { MOST_CHUNK_ELEMENTS = 1 << 26 };

enum { MOST_LONE_FIT_ROWS = 4096 };

enum { NOTE_CHUNK };

static int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }

/* Pieces give only the reduced form, so the complete one is factored as geqrf's is. */
static nd_status qr(nd_walk *walk, const nd_operand *operands) {
    nd_operand a = operands[ND_QR_A], r = operands[ND_QR_R];
    nd_levels q = {.last.tau = nd_walk_take(walk, a.dtype, nd_smaller(a.rows, a.columns), 1)};
    q.last.exponents = nd_walk_take(walk, ND_I32, a.columns, 1);
    if (nd_goes_by_blocks(walk->limits, walk->device, walk->call)) {
        nd_operand target = operands[ND_QR_Q];
        ND_TRY(nd_walk_factor_blocks(walk, a, ND_NO_OPERAND, &q.last,
                                     target.dtype ? target.columns : 0));
        ND_TRY(nd_walk_copy(walk, &q.last, ND_NO_OPERAND, r, ND_COPY_R));
        return target.dtype ? nd_walk_form_q_of_blocks(walk, &q.last, target) : ND_OK;
    }
    bool is_complete = r.rows == a.rows;
    if (is_complete) q.last.factors = nd_walk_take(walk, a.dtype, a.rows, a.columns);
    ND_TRY(is_complete ? nd_walk_factor(walk, a, ND_NO_OPERAND, &q.last)
                       : nd_walk_factor_levels(walk, a, ND_NO_OPERAND, &q));
    ND_TRY(nd_walk_copy(walk, &q.last, ND_NO_OPERAND, r, ND_COPY_R));
    if (operands[ND_QR_Q].dtype == ND_DTYPE_NONE) return ND_OK;
    return nd_walk_reflect_levels(walk, &q, ND_NO_OPERAND, ND_NO_OPERAND, operands[ND_QR_Q],
                                  ND_REFLECT_SIGNS);
}

static nd_status geqrf(nd_walk *walk, const nd_operand *operands) {
    nd_operand a = operands[ND_GEQRF_A];
    nd_reflectors q = {.tau = operands[ND_GEQRF_TAU],
                       .exponents = nd_walk_take(walk, ND_I32, a.columns, 1)};
    bool by_blocks = nd_goes_by_blocks(walk->limits, walk->device, walk->call);
    if (!by_blocks) q.factors = nd_walk_take(walk, a.dtype, a.rows, a.columns);
    ND_TRY(by_blocks ? nd_walk_factor_blocks(walk, a, ND_NO_OPERAND, &q, 0)
                     : nd_walk_factor(walk, a, ND_NO_OPERAND, &q));
    return nd_walk_copy(walk, &q, ND_NO_OPERAND, a, ND_COPY_FACTORS);
}

static nd_status orgqr(nd_walk *walk, const nd_operand *operands) {
    nd_operand a = operands[ND_ORGQR_A], tau = operands[ND_ORGQR_TAU];
    nd_reflectors q = {.factors = nd_walk_take(walk, a.dtype, a.rows, tau.rows), .tau = tau};
    ND_TRY(
        nd_walk_copy(walk, &(nd_reflectors){.factors = a}, ND_NO_OPERAND, q.factors, ND_COPY_ALL));
    return nd_walk_reflect(walk, &q, ND_NO_OPERAND, ND_NO_OPERAND, a, 0);
}

/* The transpose of C Q is conj(Q^H) C'. */
static nd_status ormqr(nd_walk *walk, const nd_operand *operands) {
    bool right = walk->call->flags & ND_LAPACK_RIGHT,
         adjoint = walk->call->flags & ND_LAPACK_ADJOINT;
    nd_reflectors q = {.factors = operands[ND_ORMQR_A], .tau = operands[ND_ORMQR_TAU]};
    nd_operand c = right ? nd_view_transposed(operands[ND_ORMQR_C]) : operands[ND_ORMQR_C];
    int flags = (adjoint != right ? ND_REFLECT_ADJOINT : 0) | (right ? ND_REFLECT_CONJUGATE : 0);
    return nd_walk_reflect(walk, &q, c, ND_NO_OPERAND, c, flags);
}

static nd_status walk_through(nd_walk *walk) {
    switch (walk->call->routine) {
    case ND_LAPACK_QR: return qr(walk, walk->call->operands);
    case ND_LAPACK_GEQRF: return geqrf(walk, walk->call->operands);
    case ND_LAPACK_ORGQR: return orgqr(walk, walk->call->operands);
    case ND_LAPACK_ORMQR: return ormqr(walk, walk->call->operands);
    default: return nd_walk_least_squares(walk);
    }
}

/* A fit that wants every singular value needs an SVD anyway. Jacobi takes rows below the rounding
 * errors for zero, so the cut-off must not be lower than those. */
static bool is_known(const nd_call *call) {
    nd_dtype dtype = call->operands[0].dtype;
    switch (call->routine) {
    case ND_LAPACK_QR:
    case ND_LAPACK_GEQRF:
    case ND_LAPACK_ORGQR: return call->flags == 0;
    case ND_LAPACK_ORMQR: return !(call->flags & ~(uint32_t)(ND_LAPACK_ADJOINT | ND_LAPACK_RIGHT));
    case ND_LAPACK_LSTSQ:
        return call->flags == 0 && call->operands[ND_LSTSQ_S].dtype == ND_DTYPE_NONE &&
               call->alpha[0] >= (is_single(dtype) ? FLT_EPSILON : DBL_EPSILON);
    default: return false;
    }
}

/* How many vectors the reflectors act on. */
static int64_t width_of(const nd_call *call) {
    const nd_operand *x = call->operands;
    switch (call->routine) {
    case ND_LAPACK_QR: return larger(x[ND_QR_R].rows, x[ND_QR_R].columns);
    case ND_LAPACK_ORMQR:
        return call->flags & ND_LAPACK_RIGHT ? x[ND_ORMQR_C].rows : x[ND_ORMQR_C].columns;
    case ND_LAPACK_LSTSQ: return nd_smaller(x->rows, x->columns) + x[ND_LSTSQ_B].columns;
    default: return x->columns;
    }
}

static bool is_too_large(const nd_device_info *info, const nd_call *call, int64_t order) {
    nd_dtype dtype = call->operands[0].dtype;
    const nd_crossover *most_order =
        call->routine == ND_LAPACK_ORMQR ? &nd_most_ormqr_order : &nd_most_householder_order;
    /* The other way to fit is an SVD, which never wins on order alone. */
    return (call->routine != ND_LAPACK_LSTSQ && order > nd_crossover_on(most_order, info, dtype)) ||
           order * width_of(call) > nd_crossover_on(&nd_most_householder_area, info, dtype);
}

static bool is_best(const nd_launcher *launcher, int device, const nd_call *call) {
    const nd_device_info *info = &launcher->devices[device].info;
    const nd_operand *a = &call->operands[0];
    int64_t order = nd_smaller(a->rows, a->columns);
    if (!nd_goes_by_blocks(launcher, device, call) && is_too_large(info, call, order)) return false;
    if (larger(a->rows, width_of(call)) <= ND_TINY_HOUSEHOLDER_ORDER)
        return call->batch <= nd_crossover_on(&nd_most_tiny_householder_batch, info, a->dtype);
    bool few = call->batch <= nd_crossover_on(&nd_most_cholesky_qr_batch, info, a->dtype);
    /* The core can afford to settle so few long fits in double precision, even where that is slow.
     */
    if (few && call->routine == ND_LAPACK_LSTSQ && is_single(a->dtype) &&
        a->rows > MOST_LONE_FIT_ROWS)
        return false;
    bool suits_cholesky =
        (few && a->rows >= nd_crossover_on(&nd_least_cholesky_qr_rows, info, a->dtype)) ||
        a->rows * order * order >= nd_crossover_on(&nd_least_cholesky_qr_work, info, a->dtype);
    return !suits_cholesky ||
           nd_large_route.supports(launcher, device, call, &(nd_plan){0}) != ND_OK;
}

/* The chunks are of about one length. 0 if even one matrix has too many elements. */
static int64_t chunk_length(const nd_call *call) {
    int64_t most = ND_MOST_GRID_EXTENT;
    for (const nd_operand *x = call->operands; x < call->operands + ND_MAX_OPERANDS; x++)
        if (x->dtype != ND_DTYPE_NONE)
            most = nd_smaller(most, MOST_CHUNK_ELEMENTS / (x->rows * x->columns));
    return most ? nd_blocks_for(call->batch, nd_blocks_for(call->batch, most)) : 0;
}

static nd_call chunk_of(const nd_call *call, int64_t first, int64_t length) {
    nd_call chunk = *call;
    chunk.batch = nd_smaller(length, call->batch - first);
    for (nd_operand *x = chunk.operands; x < chunk.operands + ND_MAX_OPERANDS; x++)
        *x = nd_view_member(*x, first);
    return chunk;
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    if (!is_known(call) || !nd_launcher_can_address(call) || !is_best(launcher, device, call))
        return ND_DECLINED;
    bool by_blocks = nd_goes_by_blocks(launcher, device, call);
    nd_call chunk = chunk_of(call, 0, by_blocks ? 1 : chunk_length(call));
    if (chunk.batch == 0) return ND_DECLINED;
    ND_TRY(nd_walk_measure(walk_through, launcher, device, &chunk, plan));
    plan->notes[NOTE_CHUNK] = (uint64_t)chunk.batch;
    if (by_blocks && call->routine == ND_LAPACK_QR)
        plan->layouts[ND_QR_Q] = ND_LAYOUT_COLUMNS_OR_ROWS;
    plan->writes_nan = plan->fixes_signs = true;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    nd_call chunk = chunk_of(call, 0, (int64_t)plan->notes[NOTE_CHUNK]);
    return nd_walk_prepare(launcher, preparation, &chunk, plan);
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    int64_t length = (int64_t)plan->notes[NOTE_CHUNK];
    for (int64_t first = 0; first < call->batch; first += length) {
        nd_call chunk = chunk_of(call, first, length);
        ND_TRY(nd_walk_run(launcher, context, &chunk, plan, workspace));
    }
    return ND_OK;
}

/* A call that needs BLAS is one chunk, so it is planned whole. */
const nd_route nd_householder_route = {supports, prepare, nd_walk_plan, run};
