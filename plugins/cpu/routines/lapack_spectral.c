/* Eigenvalues and singular values. LAPACK scales very large and very small matrices itself, but one
 * that is not finite can make it print, loop for long or leave the process, so it never sees one.
 */
#include "lapack_calls.h"

#include <math.h>
#include <string.h>

/* The complex forms take real workspace too. */
typedef void real_gesdd(const char *job, const int *m, const int *n, void *a, const int *lda,
                        void *s, void *u, const int *ldu, void *vh, const int *ldvh, void *work,
                        const int *lwork, int *iwork, int *info, size_t job_length);
typedef void complex_gesdd(const char *job, const int *m, const int *n, void *a, const int *lda,
                           void *s, void *u, const int *ldu, void *vh, const int *ldvh, void *work,
                           const int *lwork, void *rwork, int *iwork, int *info, size_t job_length);
typedef void syevd_function(const char *job, const char *triangle, const int *n, void *a,
                            const int *lda, void *w, void *work, const int *lwork, int *iwork,
                            const int *liwork, int *info, size_t job_length,
                            size_t triangle_length);
typedef void heevd_function(const char *job, const char *triangle, const int *n, void *a,
                            const int *lda, void *w, void *work, const int *lwork, void *rwork,
                            const int *lrwork, int *iwork, const int *liwork, int *info,
                            size_t job_length, size_t triangle_length);
typedef void real_geev(const char *left_job, const char *right_job, const int *n, void *a,
                       const int *lda, void *wr, void *wi, void *vl, const int *ldvl, void *vr,
                       const int *ldvr, void *work, const int *lwork, int *info, size_t left_length,
                       size_t right_length);
typedef void complex_geev(const char *left_job, const char *right_job, const int *n, void *a,
                          const int *lda, void *w, void *vl, const int *ldvl, void *vr,
                          const int *ldvr, void *work, const int *lwork, void *rwork, int *info,
                          size_t left_length, size_t right_length);

enum { NOTE_RWORK = ND_FIRST_HOST_NOTE, NOTE_IWORK, NOTE_UNWANTED, NOTE_STAGED };

typedef struct work {
    void *main, *reals;
    int *integers;
    int length; /* of `main`, or -1 to ask for it there */
} work;

static work work_in(const nd_plan *plan, const nd_workspace *workspace) {
    return (work){workspace->device, nd_reserved(plan, workspace, NOTE_RWORK),
                  nd_reserved(plan, workspace, NOTE_IWORK), (int)plan->notes[ND_NOTE_LWORK]};
}

/* LAPACK's norm of a complex matrix takes the moduli, which must not overflow either. */
static bool is_finite(const nd_operand *a, const void *data, int64_t offset, bool real_part_only) {
    const float *narrow = data;
    const double *wide = data;
    if (nd_is_complex(a)) offset *= 2;
    if (!nd_is_complex(a) || real_part_only)
        return nd_is_narrow(a) ? isfinite(narrow[offset]) : isfinite(wide[offset]);
    return nd_is_narrow(a) ? isfinite(hypotf(narrow[offset], narrow[offset + 1]))
                           : isfinite(hypot(wide[offset], wide[offset + 1]));
}

static bool input_is_finite(const nd_call *call, int64_t matrix) {
    const nd_operand *a = &call->operands[0];
    const void *data = nd_operand_matrix(a, matrix);
    bool triangle = call->routine == ND_LAPACK_SYEVD, upper = call->flags & ND_LAPACK_UPPER;
    int64_t pitch = nd_column_pitch(a);
    for (int64_t j = 0; j < a->columns; j++) {
        int64_t end = triangle && upper ? j + 1 : a->rows;
        for (int64_t i = triangle && !upper ? j : 0; i < end; i++)
            if (!is_finite(a, data, i + j * pitch, triangle && i == j)) return false;
    }
    return true;
}

/* All ones is a NaN in each dtype. */
static void fill_with_nan(const nd_operand *result, int64_t matrix) {
    if (!result->dtype) return;
    size_t bytes = nd_element_bytes(result), pitch = (size_t)nd_column_pitch(result);
    for (size_t j = 0; j < (size_t)result->columns; j++)
        memset((char *)nd_operand_matrix(result, matrix) + j * pitch * bytes, 0xff,
               (size_t)result->rows * bytes);
}

static size_t complex_bytes(const nd_operand *a) {
    return nd_element_bytes(a) * (nd_is_complex(a) ? 1 : 2);
}

/* These routines make OpenBLAS 0.3.21 read a column past the end of a complex matrix, where nothing
 * may be mapped. So they work on copies in the workspace, followed by a column to spare. */
static void reserve_staging(const nd_call *call, nd_plan *plan) {
    const nd_operand *a = &call->operands[0];
    if (!nd_is_complex(a) && call->routine != ND_LAPACK_GEEV) return;
    int64_t elements = a->rows + a->columns;
    for (const nd_operand *each = a; each < a + ND_MAX_OPERANDS; each++)
        if (nd_is_complex(each)) elements += each->rows * each->columns;
    plan->notes[NOTE_STAGED] = nd_reserve(plan, (size_t)elements * complex_bytes(a));
}

/* The call for one matrix of the batch, with its complex operands staged. */
static nd_call stage(const nd_call *call, int64_t matrix, const nd_plan *plan,
                     const nd_workspace *workspace) {
    nd_call one = *call;
    char *room = nd_reserved(plan, workspace, NOTE_STAGED);
    for (int i = 0; i < ND_MAX_OPERANDS; i++) {
        const nd_operand *own = &call->operands[i];
        if (own->dtype) one.operands[i].data = nd_operand_matrix(own, matrix);
        if (!nd_is_complex(own)) continue;
        one.operands[i] = nd_packed(room, own->dtype, own->rows, own->columns);
        if (own->mode & ND_ACCESS_READ) nd_host_copy_matrix(&one.operands[i], 0, own, matrix);
        room += (size_t)(own->rows * own->columns) * nd_element_bytes(own);
    }
    return one;
}

static void unstage(const nd_call *call, int64_t matrix, const nd_call *one) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (nd_is_complex(&call->operands[i]))
            nd_host_copy_matrix(&call->operands[i], matrix, &one->operands[i], 0);
}

static nd_status reserve_rest(void *library, const nd_call *call, double reals, double integers,
                              nd_plan *plan) {
    const nd_operand *a = &call->operands[0];
    if (!nd_is_complex(a)) reals = 0;
    ND_TRY(nd_host_check_work(library, call, reals));
    plan->notes[NOTE_RWORK] = nd_reserve(plan, (size_t)reals * nd_element_bytes(a) / 2);
    plan->notes[NOTE_IWORK] = nd_reserve(plan, (size_t)integers * sizeof(int));
    return ND_OK;
}

/* gesdd makes both factors or neither, so one that is not wanted goes to the workspace. Only the
 * longer side's factor has a full form, which leaves the unwanted one thin. */
typedef struct svd_form {
    const char *job;
    nd_operand u, vh;
} svd_form;

static svd_form svd_form_of(const nd_call *call, void *unwanted) {
    const nd_operand *a = &call->operands[ND_GESVD_A];
    int64_t k = nd_smaller(a->rows, a->columns);
    svd_form form = {"S", call->operands[ND_GESVD_U], call->operands[ND_GESVD_VH]};
    if (!form.u.dtype && !form.vh.dtype) form.job = "N";
    nd_operand u = nd_packed(unwanted, a->dtype, a->rows, k);
    nd_operand vh = nd_packed(unwanted, a->dtype, k, a->columns);
    if (!form.u.dtype) form.u = u;
    if (!form.vh.dtype) form.vh = vh;
    if (form.u.columns > k || form.vh.rows > k) form.job = "A";
    return form;
}

static int call_gesdd(void *library, const nd_call *call, const svd_form *form, work space) {
    const nd_operand *shape = &call->operands[ND_GESVD_A];
    int m = (int)shape->rows, n = (int)shape->columns, lda = nd_host_pitch(shape), info;
    int ldu = nd_host_pitch(&form->u), ldvh = nd_host_pitch(&form->vh);
    void *a = shape->data, *s = call->operands[ND_GESVD_S].data;
    void *u = form->u.data, *vh = form->vh.data;
    nd_host_function symbol = nd_lapack_symbol(library, call);
    if (nd_is_complex(shape))
        ((complex_gesdd *)symbol)(form->job, &m, &n, a, &lda, s, u, &ldu, vh, &ldvh, space.main,
                                  &space.length, space.reals, space.integers, &info, 1);
    else
        ((real_gesdd *)symbol)(form->job, &m, &n, a, &lda, s, u, &ldu, vh, &ldvh, space.main,
                               &space.length, space.integers, &info, 1);
    return info;
}

nd_status nd_host_plan_gesvd(void *library, const nd_call *call, nd_plan *plan) {
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    const nd_operand *a = &call->operands[ND_GESVD_A];
    svd_form form = svd_form_of(call, NULL);
    bool vectors = form.job[0] != 'N';
    double k = (double)nd_smaller(a->rows, a->columns), longer = (double)(a->rows + a->columns) - k;
    ND_TRY(nd_host_check_work(library, call, (vectors ? 4 * k * k : 0) + 80 * k + longer));
    nd_work_answer answer = {{0}};
    call_gesdd(library, call, &form, (work){.main = &answer, .length = -1});
    ND_TRY(nd_host_reserve_work(library, call, answer, plan));
    double reals = vectors ? k * fmax(5 * k + 5, 2 * longer + 2 * k + 1) : 7 * k;
    ND_TRY(reserve_rest(library, call, reals, 8 * k, plan));
    int64_t unwanted = !vectors                             ? 0
                       : !call->operands[ND_GESVD_U].dtype  ? form.u.rows * form.u.columns
                       : !call->operands[ND_GESVD_VH].dtype ? form.vh.rows * form.vh.columns
                                                            : 0;
    plan->notes[NOTE_UNWANTED] = nd_reserve(plan, (size_t)unwanted * nd_element_bytes(a));
    reserve_staging(call, plan);
    return ND_OK;
}

nd_status nd_host_gesvd(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        int *info = nd_operand_matrix(&call->operands[ND_GESVD_INFO], matrix);
        if (input_is_finite(call, matrix)) {
            nd_call one = stage(call, matrix, plan, workspace);
            svd_form form = svd_form_of(&one, nd_reserved(plan, workspace, NOTE_UNWANTED));
            *info = call_gesdd(library, &one, &form, work_in(plan, workspace));
            unstage(call, matrix, &one);
            continue;
        }
        *info = 1;
        for (int i = ND_GESVD_S; i <= ND_GESVD_VH; i++) fill_with_nan(&call->operands[i], matrix);
    }
    return ND_OK;
}

static bool wants_vectors(const nd_call *call) { return !(call->flags & ND_LAPACK_VALUES_ONLY); }

/* These are LAPACK's documented sizes; only the main workspace gains from being larger. */
static double syevd_reals(const nd_call *call) {
    double n = (double)call->operands[ND_SYEVD_A].rows;
    return wants_vectors(call) ? 2 * n * n + 6 * n + 1 : n;
}

static int syevd_integers(const nd_call *call) {
    return wants_vectors(call) ? 5 * (int)call->operands[ND_SYEVD_A].rows + 3 : 1;
}

static int call_syevd(void *library, const nd_call *call, work space) {
    const nd_operand *shape = &call->operands[ND_SYEVD_A];
    const char *job = wants_vectors(call) ? "V" : "N";
    const char *triangle = call->flags & ND_LAPACK_UPPER ? "U" : "L";
    int n = (int)shape->rows, lda = nd_host_pitch(shape), info;
    int reals = (int)syevd_reals(call), integers = syevd_integers(call);
    void *a = shape->data, *w = call->operands[ND_SYEVD_W].data;
    nd_host_function symbol = nd_lapack_symbol(library, call);
    if (nd_is_complex(shape))
        ((heevd_function *)symbol)(job, triangle, &n, a, &lda, w, space.main, &space.length,
                                   space.reals, &reals, space.integers, &integers, &info, 1, 1);
    else
        ((syevd_function *)symbol)(job, triangle, &n, a, &lda, w, space.main, &space.length,
                                   space.integers, &integers, &info, 1, 1);
    return info;
}

nd_status nd_host_plan_syevd(void *library, const nd_call *call, nd_plan *plan) {
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    ND_TRY(nd_host_check_work(library, call, syevd_reals(call)));
    nd_work_answer answer = {{0}}, reals;
    int integers;
    call_syevd(library, call, (work){&answer, &reals, &integers, -1});
    ND_TRY(nd_host_reserve_work(library, call, answer, plan));
    reserve_staging(call, plan);
    return reserve_rest(library, call, syevd_reals(call), syevd_integers(call), plan);
}

nd_status nd_host_syevd(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        int *info = nd_operand_matrix(&call->operands[ND_SYEVD_INFO], matrix);
        if (input_is_finite(call, matrix)) {
            nd_call one = stage(call, matrix, plan, workspace);
            *info = call_syevd(library, &one, work_in(plan, workspace));
            unstage(call, matrix, &one);
            continue;
        }
        *info = 1;
        fill_with_nan(&call->operands[ND_SYEVD_W], matrix);
        if (wants_vectors(call)) fill_with_nan(&call->operands[ND_SYEVD_A], matrix);
    }
    return ND_OK;
}

/* The real form leaves the values' real parts in `space.reals`, followed by the imaginary ones. */
static int call_geev(void *library, const nd_call *call, work space) {
    const nd_operand *a = &call->operands[ND_GEEV_A], *v = &call->operands[ND_GEEV_V];
    const char *job = v->dtype ? "V" : "N";
    int n = (int)a->rows, lda = nd_host_pitch(a), ldvl = 1, info;
    int ldvr = v->dtype ? nd_host_pitch(v) : 1;
    char *parts = space.reals;
    nd_host_function symbol = nd_lapack_symbol(library, call);
    if (nd_is_complex(a))
        ((complex_geev *)symbol)("N", job, &n, a->data, &lda, call->operands[ND_GEEV_W].data, NULL,
                                 &ldvl, v->data, &ldvr, space.main, &space.length, parts, &info, 1,
                                 1);
    else
        ((real_geev *)symbol)("N", job, &n, a->data, &lda, parts,
                              parts ? parts + (size_t)n * nd_element_bytes(a) : NULL, NULL, &ldvl,
                              v->data, &ldvr, space.main, &space.length, &info, 1, 1);
    return info;
}

static void interleave(const nd_operand *values, const char *parts) {
    size_t bytes = nd_element_bytes(values) / 2, n = (size_t)values->rows;
    for (size_t i = 0; i < 2 * n; i++)
        memcpy((char *)values->data + i * bytes, parts + (i % 2 * n + i / 2) * bytes, bytes);
}

nd_status nd_host_plan_geev(void *library, const nd_call *call, nd_plan *plan) {
    if (!nd_lapack_ask_layouts(call, plan)) return ND_OK;
    const nd_operand *a = &call->operands[ND_GEEV_A];
    nd_work_answer answer = {{0}}, reals;
    call_geev(library, call,
              (work){.main = &answer, .reals = nd_is_complex(a) ? &reals : NULL, .length = -1});
    ND_TRY(nd_host_reserve_work(library, call, answer, plan));
    plan->notes[NOTE_RWORK] = nd_reserve(plan, (size_t)a->rows * complex_bytes(a));
    reserve_staging(call, plan);
    return ND_OK;
}

nd_status nd_host_geev(void *library, const nd_call *call, const nd_plan *plan,
                       const nd_workspace *workspace) {
    work space = work_in(plan, workspace);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        int *info = nd_operand_matrix(&call->operands[ND_GEEV_INFO], matrix);
        *info = 1;
        if (!input_is_finite(call, matrix)) continue;
        nd_call one = stage(call, matrix, plan, workspace);
        *info = call_geev(library, &one, space);
        if (!nd_is_complex(&one.operands[ND_GEEV_A]))
            interleave(&one.operands[ND_GEEV_W], space.reals);
        unstage(call, matrix, &one);
    }
    return ND_OK;
}
