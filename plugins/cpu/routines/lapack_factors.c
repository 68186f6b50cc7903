/* Cholesky and QR. */
#include "lapack_blocked.h"

typedef void potrs_function(const char *triangle, const int *n, const int *nrhs, const void *a,
                            const int *lda, void *b, const int *ldb, int *info,
                            size_t triangle_length);
typedef void orgqr_function(const int *m, const int *n, const int *k, void *a, const int *lda,
                            const void *tau, void *work, const int *lwork, int *info);
typedef void ormqr_function(const char *side, const char *transposition, const int *m, const int *n,
                            const int *k, void *a, const int *lda, const void *tau, void *c,
                            const int *ldc, void *work, const int *lwork, int *info,
                            size_t side_length, size_t transposition_length);

enum { NOTE_REFLECTORS = ND_FIRST_HOST_NOTE, NOTE_SHIFTS };

nd_status nd_host_plan_cholesky(void *library, const nd_call *call, nd_plan *plan) {
    (void)library;
    nd_cholesky_ask_layouts(call, plan);
    return ND_OK;
}

nd_status nd_host_potrf(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    (void)workspace;
    const nd_operand *a = &call->operands[ND_POTRF_A];
    nd_triangle_form form = nd_triangle_form_of(call);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand stored = nd_packed(nd_operand_matrix(a, matrix), a->dtype, a->rows, a->rows);
        stored.column_stride = form.pitch;
        *(int *)nd_operand_matrix(&call->operands[ND_POTRF_INFO], matrix) =
            nd_blocked_potrf(nd_host_team_of(library, plan), &stored, form.upper);
    }
    return ND_OK;
}

typedef struct cholesky_system {
    potrs_function *potrs;
    nd_triangle_form form;
    const void *factor;
} cholesky_system;

static void solve_columns(void *shared, const nd_operand *b, int64_t first) {
    (void)first;
    const cholesky_system *self = shared;
    int n = (int)b->rows, nrhs = (int)b->columns, info;
    int lda = (int)self->form.pitch, ldb = nd_host_pitch(b);
    self->potrs(self->form.upper ? "U" : "L", &n, &nrhs, self->factor, &lda, b->data, &ldb, &info,
                1);
}

nd_status nd_host_potrs(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    (void)workspace;
    cholesky_system system = {(potrs_function *)nd_lapack_symbol(library, call),
                              nd_triangle_form_of(call), NULL};
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand b = nd_matrix_at(&call->operands[ND_POTRS_B], matrix);
        if (nd_solve_if_extreme(nd_lapack_helper(library, ND_HELPER_GEMM, &b), call, matrix))
            continue;
        system.factor = nd_operand_matrix(&call->operands[ND_POTRS_FACTOR], matrix);
        nd_share_columns(nd_host_team_of(library, plan), solve_columns, &system, &b);
    }
    return ND_OK;
}

/* The QR routines take the same arguments for a query as for their work: `lwork` tells which. */
typedef void qr_step(nd_host_function symbol, const nd_call *call, void *a, void *tau, void *c,
                     void *work, int lwork);

static void call_geqrf(nd_host_function symbol, const nd_call *call, void *a, void *tau, void *c,
                       void *work, int lwork) {
    (void)c;
    const nd_operand *shape = &call->operands[ND_GEQRF_A];
    int m = (int)shape->rows, n = (int)shape->columns, lda = nd_host_pitch(shape), info;
    ((nd_geqrf_function *)symbol)(&m, &n, a, &lda, tau, work, &lwork, &info);
}

static void call_orgqr(nd_host_function symbol, const nd_call *call, void *a, void *tau, void *c,
                       void *work, int lwork) {
    (void)c;
    const nd_operand *shape = &call->operands[ND_ORGQR_A];
    int m = (int)shape->rows, n = (int)shape->columns, k = (int)call->operands[ND_ORGQR_TAU].rows;
    int lda = nd_host_pitch(shape), info;
    ((orgqr_function *)symbol)(&m, &n, &k, a, &lda, tau, work, &lwork, &info);
}

/* `a` is packed. */
static void call_ormqr(nd_host_function symbol, const nd_call *call, void *a, void *tau, void *c,
                       void *work, int lwork) {
    const nd_operand *shape = &call->operands[ND_ORMQR_C];
    int m = (int)shape->rows, n = (int)shape->columns, k = (int)call->operands[ND_ORMQR_TAU].rows;
    int lda = (int)call->operands[ND_ORMQR_A].rows, ldc = nd_host_pitch(shape), info;
    const char *adjoint = nd_is_complex(shape) ? "C" : "T";
    ((ormqr_function *)symbol)(call->flags & ND_LAPACK_RIGHT ? "R" : "L",
                               call->flags & ND_LAPACK_ADJOINT ? adjoint : "N", &m, &n, &k, a, &lda,
                               tau, c, &ldc, work, &lwork, &info, 1, 1);
}

static nd_status plan_qr(qr_step *step, void *library, const nd_call *call, nd_plan *plan) {
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    nd_host_team team = nd_host_team_of(library, plan);
    if (team.threads > 1) {
        nd_reserve(plan, nd_blocked_qr_bytes(team, &call->operands[0], step == call_orgqr));
        return ND_OK;
    }
    nd_work_answer answer = {{0}};
    step(nd_lapack_symbol(library, call), call, NULL, NULL, NULL, &answer, -1);
    return nd_host_reserve_work(library, call, answer, plan);
}

nd_status nd_host_plan_geqrf(void *library, const nd_call *call, nd_plan *plan) {
    ND_TRY(plan_qr(call_geqrf, library, call, plan));
    plan->notes[NOTE_SHIFTS] =
        nd_reserve(plan, (size_t)call->operands[ND_GEQRF_A].columns * sizeof(int));
    return ND_OK;
}

/* Scaling a column by a power of two leaves Q as it is, and scales that column of R. One near
 * overflow goes down by just enough for the sums of a reflection, and a faint one up to 1. Returns
 * the shift that undoes this, or ND_HAS_NAN for a column that is not finite. */
static int balance(const nd_operand *column) {
    enum { HEADROOM = 20 };
    int low = -nd_max_exponent(column) / 2, high = nd_max_exponent(column) - HEADROOM;
    if (!nd_is_large_or_faint(column, low, high)) return 0;
    int exponent = nd_top_exponent(column);
    if (exponent >= ND_HAS_INFINITY) return ND_HAS_NAN;
    int shift = exponent == ND_ALL_ZERO ? 0 : exponent >= high ? HEADROOM : exponent;
    nd_shift_all(column, -shift);
    return shift;
}

static void balance_columns(void *all_shifts, const nd_operand *part, int64_t first) {
    int *shifts = (int *)all_shifts + first;
    for (int64_t j = 0; j < part->columns; j++) {
        nd_operand column = nd_part_of(part, 0, j, part->rows, 1);
        shifts[j] = balance(&column);
    }
}

nd_status nd_host_geqrf(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    int *shifts = nd_reserved(plan, workspace, NOTE_SHIFTS);
    nd_host_team team = nd_host_team_of(library, plan);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand a = nd_matrix_at(&call->operands[ND_GEQRF_A], matrix);
        nd_share_columns(team, balance_columns, shifts, &a);
        void *tau = nd_operand_matrix(&call->operands[ND_GEQRF_TAU], matrix);
        if (team.threads > 1)
            nd_blocked_geqrf(team, &a, tau, workspace->device);
        else
            call_geqrf(nd_lapack_symbol(library, call), call, a.data, tau, NULL, workspace->device,
                       (int)plan->notes[ND_NOTE_LWORK]);
        for (int64_t j = 0; j < a.columns; j++) {
            if (shifts[j] == 0) continue;
            nd_operand of_r = nd_part_of(&a, 0, j, nd_smaller(j + 1, a.rows), 1);
            if (shifts[j] == ND_HAS_NAN)
                nd_fill_with_nan(&of_r);
            else
                nd_shift_all(&of_r, shifts[j]);
        }
    }
    return ND_OK;
}

nd_status nd_host_plan_orgqr(void *library, const nd_call *call, nd_plan *plan) {
    return plan_qr(call_orgqr, library, call, plan);
}

nd_status nd_host_orgqr(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    nd_host_team team = nd_host_team_of(library, plan);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand a = nd_matrix_at(&call->operands[ND_ORGQR_A], matrix);
        nd_operand tau = nd_matrix_at(&call->operands[ND_ORGQR_TAU], matrix);
        if (team.threads > 1)
            nd_blocked_orgqr(team, &a, &tau, workspace->device);
        else
            call_orgqr(nd_lapack_symbol(library, call), call, a.data, tau.data, NULL,
                       workspace->device, (int)plan->notes[ND_NOTE_LWORK]);
    }
    return ND_OK;
}

/* LAPACK writes to the reflectors and restores them, so it gets a copy: others may be reading.
 * OpenBLAS 0.3.21 reads an element past the end of complex ones. */
nd_status nd_host_plan_ormqr(void *library, const nd_call *call, nd_plan *plan) {
    ND_TRY(plan_qr(call_ormqr, library, call, plan));
    const nd_operand *a = &call->operands[ND_ORMQR_A];
    size_t elements = (size_t)(a->rows * call->operands[ND_ORMQR_TAU].rows) + 1;
    plan->notes[NOTE_REFLECTORS] = nd_reserve(plan, elements * nd_element_bytes(a));
    return ND_OK;
}

nd_status nd_host_ormqr(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    const nd_operand *a = &call->operands[ND_ORMQR_A], *tau = &call->operands[ND_ORMQR_TAU];
    nd_operand copy =
        nd_packed(nd_reserved(plan, workspace, NOTE_REFLECTORS), a->dtype, a->rows, tau->rows);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_host_copy_matrix(&copy, 0, a, matrix);
        call_ormqr(nd_lapack_symbol(library, call), call, copy.data, nd_operand_matrix(tau, matrix),
                   nd_operand_matrix(&call->operands[ND_ORMQR_C], matrix), workspace->device,
                   (int)plan->notes[ND_NOTE_LWORK]);
    }
    return ND_OK;
}
