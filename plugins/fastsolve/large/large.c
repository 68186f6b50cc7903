/* Which calls the large routes take, what room they need, and how their results reach the call's
 * operands. The matrices of a batch go one by one, and any of them may hand the call back. */
#include "cholesky_qr.h"
#include "gram_svd.h"
#include "provider.h"
#include "tuning/spectral.h"

#include <nd/plugin/blas.h>
#include <nd/plugin/solvers.h>

enum {
    MIN_TALL_ASPECT = 4,
    MIN_TALL_COLUMNS = 2,
    MIN_TALL_ELEMENTS = 1 << 14,
    MIN_TALL_ELEMENTS_IN_BATCH = 1 << 17,
    MIN_SVD_COLUMNS = 64, /* these two unless the matrix is tall */
    MIN_VALUES_COLUMNS = 192,
    MAX_COLUMNS = 1 << 14,
    MAX_SIDES = 1 << 20,
    MAX_F64_SLOWDOWN = 4
};

/* Every routine here has its matrix first. */
enum { MATRIX = 0 };
enum { NOTE_LAPACK_BYTES, NOTE_LAPACK_HOST_BYTES };

typedef struct arena {
    char *base; /* NULL while planning */
    size_t used;
} arena;

static void *take_bytes(arena *from, size_t bytes) {
    size_t start = from->used;
    from->used += nd_block_bytes(bytes);
    return from->base ? from->base + start : NULL;
}

static void *take(arena *from, bool wanted, int64_t count, nd_dtype dtype) {
    return wanted ? take_bytes(from, (size_t)count * nd_dtype_describe(dtype)->bytes) : NULL;
}

static nd_large_work lay_out(const nd_call *call, const nd_plan *plan, arena *device, arena *host) {
    const nd_operand *a = &call->operands[MATRIX];
    bool svd = call->routine == ND_LAPACK_SVD, lstsq = call->routine == ND_LAPACK_LSTSQ;
    int64_t m = a->rows, n = a->columns, sides = lstsq ? call->operands[ND_LSTSQ_B].columns : 0;
    nd_dtype wide = nd_work_dtype(a->dtype);
    nd_large_work work = {
        .dtype = wide,
        .single = a->dtype != wide,
        .rows = m,
        .columns = n,
        .lapack_needs = {.size = sizeof(nd_plan),
                         .workspace_bytes = plan->notes[NOTE_LAPACK_BYTES],
                         .host_workspace_bytes = plan->notes[NOTE_LAPACK_HOST_BYTES]}};
    work.report = take(host, true, 1 + ND_REPORT_LISTS * n, ND_F64);
    work.values = take(host, svd, n, ND_F64);
    work.device_report = take(device, true, 1 + ND_REPORT_LISTS * n, ND_F64);
    void *lapack_room = take_bytes(device, work.lapack_needs.workspace_bytes);
    size_t host_bytes = work.lapack_needs.host_workspace_bytes;
    work.cholesky_room = (nd_workspace){lapack_room, take_bytes(host, host_bytes)};
    work.eigen_room = (nd_workspace){lapack_room, take_bytes(host, svd ? host_bytes : 0)};
    work.spare = take(device, true, m * n, wide);
    bool with_q = call->routine == ND_LAPACK_QR && call->operands[ND_QR_Q].dtype;
    work.tall = take(device, lstsq || (work.single && (svd || with_q)), m * n, wide);
    work.gram = take(device, true, n * n, wide);
    work.factor = take(device, true, n * n, wide);
    work.inverse = take(device, true, n * n, wide);
    work.r = take(device, true, n * n, wide);
    work.inner_u = take(device, svd, n * n, wide);
    work.inner_v = take(device, svd, n * n, wide);
    work.v = take(device, svd, n * n, wide);
    work.b = take(device, lstsq && work.single, m * sides, wide);
    work.x = take(device, lstsq, n * sides, wide);
    return work;
}

/* The vendor's batched routines win on many matrices of middling size. */
static bool is_tall(const nd_call *call) {
    const nd_operand *a = &call->operands[MATRIX];
    int64_t elements = call->batch > 1 ? MIN_TALL_ELEMENTS_IN_BATCH : MIN_TALL_ELEMENTS;
    return a->columns >= MIN_TALL_COLUMNS && a->rows / MIN_TALL_ASPECT >= a->columns &&
           a->rows >= elements / a->columns;
}

static bool suits_route(const nd_launcher *launcher, const nd_call *call) {
    const nd_operand *operands = call->operands, *u = &operands[ND_SVD_U];
    int64_t n = operands[MATRIX].columns;
    switch (call->routine) {
    case ND_LAPACK_QR: return is_tall(call) && operands[ND_QR_R].rows == n;
    case ND_LAPACK_SVD:
        return (is_tall(call) || nd_is_lowered_spectral_call(launcher, call) ||
                n >= (u->dtype ? MIN_SVD_COLUMNS : MIN_VALUES_COLUMNS)) &&
               (!u->dtype || u->columns == n);
    case ND_LAPACK_LSTSQ:
        /* Where singular values are wanted too, the core's steps come back here for the SVD. */
        return is_tall(call) && !operands[ND_LSTSQ_S].dtype &&
               operands[ND_LSTSQ_B].columns <= MAX_SIDES;
    default: return false;
    }
}

static bool is_batch_of_tall_svds(const nd_device_info *device, const nd_call *call) {
    const nd_operand *a = &call->operands[MATRIX];
    return call->routine == ND_LAPACK_SVD && call->batch > ND_MOST_GRAM_SVD_BATCH &&
           a->rows / 2 >= a->columns &&
           a->columns <= nd_crossover_on(&nd_most_stacked_svd_order, device, a->dtype);
}

static nd_status supports(const nd_launcher *launcher, int device, const nd_call *call,
                          nd_plan *plan) {
    const nd_operand *a = &call->operands[MATRIX];
    /* Most chips that are not made for computing centres are far slower in f64 than in f32. */
    bool has_fast_f64 = launcher->devices[device].info.f64_slowdown <= MAX_F64_SLOWDOWN;
    nd_dtype wide = nd_work_dtype(a->dtype);
    if (nd_kernel_dtype_index(a->dtype) < 0 || (a->dtype != wide && !has_fast_f64))
        return ND_DECLINED;
    if (call->flags != 0 || a->columns > MAX_COLUMNS || !suits_route(launcher, call) ||
        !nd_launcher_can_address(call))
        return ND_DECLINED;
    if (is_batch_of_tall_svds(&launcher->devices[device].info, call)) return ND_DECLINED;
    plan->blocks = plan->fixes_signs = true;
    plan->writes_nan = true; /* it hands back every matrix that would fail */
    /* BLAS sees wide operands as they are, and conjugates only one that it transposes. */
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (call->operands[i].dtype == wide)
            plan->layouts[i] =
                wide == ND_C128 && i == MATRIX ? ND_LAYOUT_COLUMNS : ND_LAYOUT_COLUMNS_OR_ROWS;
    return ND_OK;
}

static nd_status prepare(nd_launcher *launcher, nd_preparation *preparation, const nd_call *call,
                         const nd_plan *plan) {
    (void)plan;
    const nd_operand *a = &call->operands[MATRIX];
    return nd_work_prepare(launcher, preparation, a->dtype, a->columns,
                           call->routine == ND_LAPACK_SVD);
}

static nd_status plan_workspace(nd_context *context, const nd_call *call, nd_plan *plan) {
    nd_plan needs = {.size = sizeof needs};
    ND_TRY(nd_work_plan(context, call->operands[MATRIX].dtype, call->operands[MATRIX].columns,
                        call->routine == ND_LAPACK_SVD, &needs));
    plan->notes[NOTE_LAPACK_BYTES] = needs.workspace_bytes;
    plan->notes[NOTE_LAPACK_HOST_BYTES] = needs.host_workspace_bytes;
    arena device = {0}, host = {0};
    (void)lay_out(call, plan, &device, &host);
    plan->workspace_bytes = device.used;
    plan->host_workspace_bytes = host.used;
    return ND_OK;
}

/* The operand itself if it has the work's dtype, and otherwise a matrix of its shape in `room`. */
static nd_operand widened(const nd_large_work *work, nd_operand operand, void *room) {
    return operand.dtype == work->dtype ? operand
                                        : nd_work_matrix(work, room, operand.rows, operand.columns);
}

static nd_status factor(const nd_large_work *work, nd_operand a, nd_qr_factors *qr) {
    nd_operand wide = widened(work, a, work->spare);
    ND_TRY(nd_work_copy(work, wide, a));
    return nd_cholesky_qr(work, wide, qr);
}

static nd_status solve_qr(const nd_large_work *work, const nd_operand *operands) {
    nd_qr_factors qr;
    ND_TRY(factor(work, operands[ND_QR_A], &qr));
    ND_TRY(nd_work_copy(work, operands[ND_QR_R], qr.r));
    if (!operands[ND_QR_Q].dtype) return ND_OK;
    nd_operand q = widened(work, operands[ND_QR_Q], work->tall);
    ND_TRY(nd_work_multiply(work, q, qr.basis, qr.finisher));
    return nd_work_copy(work, operands[ND_QR_Q], q);
}

static nd_status solve_svd(const nd_large_work *work, const nd_operand *operands) {
    bool with_vectors = operands[ND_SVD_U].dtype != ND_DTYPE_NONE;
    int64_t n = work->columns;
    nd_operand a = widened(work, operands[ND_SVD_A], work->tall);
    nd_operand u = widened(work, operands[ND_SVD_U], work->tall);
    ND_TRY(nd_work_copy(work, a, operands[ND_SVD_A]));
    ND_TRY(nd_gram_svd(work, a, with_vectors, u));
    /* The next matrix of a batch waits for the stream before it changes these values. */
    ND_TRY(nd_work_copy(work, operands[ND_SVD_S], nd_view_packed(work->values, ND_F64, n, 1)));
    if (with_vectors) {
        ND_TRY(nd_work_copy(work, operands[ND_SVD_U], u));
        ND_TRY(
            nd_work_copy_adjoint(work, operands[ND_SVD_VH], nd_work_matrix(work, work->v, n, n)));
    }
    return nd_work_report_success(work, operands[ND_SVD_INFO]);
}

/* x = scale Q^H B, with a scale that keeps it in range where B is near an end of it. */
static nd_status project(const nd_large_work *work, nd_operand x, nd_operand q, nd_operand b,
                         double *scale) {
    *scale = 1;
    ND_TRY(nd_work_project(work, x, q, b));
    if (work->single) return ND_OK;
    ND_TRY(nd_work_list_sums(work, 0, nd_view_transposed(x), false));
    ND_TRY(nd_work_fetch_report(work));
    double size = nd_work_range(work, 0, x.rows).most;
    if (size >= 0x1p-900 && size <= 0x1p900) return ND_OK;
    *scale = size < 1 ? 0x1p128 : 0x1p-128;
    ND_TRY(nd_work_scale(work, q, *scale));
    return nd_work_project(work, x, q, b);
}

/* Q is formed, since the product of A^H and B may leave the range where that of Q^H and B stays. */
static nd_status solve_lstsq(const nd_large_work *work, const nd_operand *operands, double rcond) {
    nd_qr_factors qr;
    ND_TRY(factor(work, operands[ND_LSTSQ_A], &qr));
    if (!(2 * qr.condition * rcond < 1)) return ND_DECLINED;
    nd_operand q = nd_work_matrix(work, work->tall, qr.basis.rows, work->columns);
    nd_operand b = widened(work, operands[ND_LSTSQ_B], work->b);
    nd_operand x = nd_work_matrix(work, work->x, work->columns, b.columns);
    ND_TRY(nd_work_multiply(work, q, qr.basis, qr.finisher));
    ND_TRY(nd_work_copy(work, b, operands[ND_LSTSQ_B]));
    double scale;
    ND_TRY(project(work, x, q, b, &scale));
    ND_TRY(nd_work_triangular(work, ND_BLAS_TRSM, 0, x, qr.r));
    if (scale != 1) ND_TRY(nd_work_scale(work, x, 1 / scale));
    ND_TRY(nd_work_copy(work, operands[ND_LSTSQ_X], x));
    return nd_work_report_success(work, operands[ND_LSTSQ_INFO]);
}

static nd_status run(nd_launcher *launcher, nd_context *context, const nd_call *call,
                     const nd_plan *plan, const nd_workspace *workspace) {
    arena device = {workspace->device, 0}, host = {workspace->host, 0};
    nd_large_work work = lay_out(call, plan, &device, &host);
    work.launcher = launcher;
    work.context = context;
    for (int64_t index = 0; index < call->batch; index++) {
        nd_operand operands[ND_MAX_OPERANDS];
        for (int i = 0; i < ND_MAX_OPERANDS; i++)
            operands[i] = nd_view_member(call->operands[i], index);
        ND_TRY(call->routine == ND_LAPACK_QR    ? solve_qr(&work, operands)
               : call->routine == ND_LAPACK_SVD ? solve_svd(&work, operands)
                                                : solve_lstsq(&work, operands, call->alpha[0]));
    }
    return ND_OK;
}

const nd_route nd_large_route = {supports, prepare, plan_workspace, run};
