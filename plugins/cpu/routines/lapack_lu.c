/* LU and its users. LAPACK's 32-bit pivots live in the workspace.
 *
 * A library makes NaN of what follows an extreme pivot, and no look at the input can foresee one:
 * what is left of identical columns shrinks by epsilon at each step. So GETRF keeps a copy. */
#include "lapack_blocked.h"

#include <math.h>
#include <stdlib.h>

typedef void getrs_function(const char *transposition, const int *n, const int *nrhs, const void *a,
                            const int *lda, const int *pivots, void *b, const int *ldb, int *info,
                            size_t transposition_length);
typedef void getri_function(const int *n, void *a, const int *lda, const int *pivots, void *work,
                            const int *lwork, int *info);

enum { NOTE_PIVOTS = ND_FIRST_HOST_NOTE, NOTE_SIDE, NOTE_KEPT, NOTE_SHIFTS };

enum {
    MOST_KEPT_BYTES = 256 << 20, /* a larger matrix reaches the library in panels */
    BYTES_PER_TASK = 1 << 17
};

_Static_assert((int)ND_GETRF_PIVOTS == (int)ND_GETRS_PIVOTS &&
                   (int)ND_GETRF_PIVOTS == (int)ND_GETRI_PIVOTS,
               "one plan serves all three");

static nd_status plan_pivoted(const nd_call *call, nd_plan *plan) {
    nd_lapack_ask_layouts(call, plan);
    plan->notes[NOTE_PIVOTS] =
        nd_reserve(plan, (size_t)call->operands[ND_GETRF_PIVOTS].rows * sizeof(int));
    return ND_OK;
}

static int64_t bytes_of(const nd_operand *a) {
    return a->rows * a->columns * (int64_t)nd_element_bytes(a);
}

nd_status nd_host_plan_getrf(void *library, const nd_call *call, nd_plan *plan) {
    (void)library;
    int64_t bytes = nd_smaller(bytes_of(&call->operands[ND_GETRF_A]), MOST_KEPT_BYTES);
    plan->notes[NOTE_KEPT] = nd_reserve(plan, (size_t)bytes);
    return plan_pivoted(call, plan);
}

typedef struct survey {
    const nd_operand *a;
    char *kept; /* or NULL */
    int64_t columns_per_task;
    atomic_bool has_nan, is_not_finite;
} survey;

static void survey_columns(void *shared, int slot, int64_t task) {
    (void)slot;
    survey *self = shared;
    const nd_operand *a = self->a;
    int64_t j = task * self->columns_per_task;
    int64_t end = nd_smaller(j + self->columns_per_task, a->columns);
    int64_t column_bytes = a->rows * (int64_t)nd_element_bytes(a), together = 1;
    if (a->column_stride == a->rows) together = end - j;
    for (; j < end; j += together) {
        nd_operand run = nd_part_of(a, 0, j, together * a->rows, 1);
        if (self->kept) memcpy(self->kept + j * column_bytes, run.data, (size_t)bytes_of(&run));
        int exponent = nd_may_not_be_finite(&run) ? nd_top_exponent(&run) : 0;
        if (exponent == ND_HAS_NAN) self->has_nan = true;
        if (exponent >= ND_HAS_INFINITY) self->is_not_finite = true;
    }
}

/* Looks for what is not finite, and copies `a` if it fits. Its columns are contiguous. */
static void run_survey(nd_host_team team, survey *self) {
    const nd_operand *a = self->a;
    int64_t bytes = bytes_of(a), tasks = nd_smaller(1 + bytes / BYTES_PER_TASK, a->columns);
    if (bytes > MOST_KEPT_BYTES) self->kept = NULL;
    self->columns_per_task = tasks == 1 ? a->columns : (a->columns - 1) / tasks + 1;
    nd_thread_pool_run(team.library->pool, team.threads, survey_columns, self,
                       (a->columns - 1) / self->columns_per_task + 1);
}

/* Returns false, with `a` as it was, if the library's factors cannot be trusted. */
static bool try_library(nd_host_team team, const nd_operand *a, void *kept, int *pivots,
                        int *info) {
    *info = nd_blocked_getrf(team, a, pivots);
    if (!nd_has_extreme_pivot(a)) return true;
    nd_operand copy = nd_packed(kept, a->dtype, a->rows, a->columns);
    nd_host_copy_matrix(a, 0, &copy, 0);
    return false;
}

/* A NaN counts as largest, so that no zero is chosen over it. */
static int factor_first_column(const nd_operand *a) {
    int row = 0;
    double peak = 0;
    for (int i = 0; i < a->rows && !isnan(peak); i++) {
        nd_number x = nd_element(a, i, 0);
        double size = fabs(x.re) + fabs(x.im);
        if (!(size <= peak)) peak = size, row = i;
    }
    nd_exchange_rows(a, 0, row);
    nd_operand below = nd_part_of(a, 1, 0, a->rows - 1, 1);
    if (peak != 0) nd_divide_all(&below, nd_element(a, 0, 0));
    return row + 1;
}

/* By halves, down to single columns. With room to keep them in, it offers the library the first
 * panels that fit there. */
/* NOLINTNEXTLINE(misc-no-recursion): at most 31 deep */
static void factor_by_halves(nd_host_team team, const nd_operand *a, void *kept, int *pivots) {
    int m = (int)a->rows, n = (int)a->columns, steps = m < n ? m : n, half = steps / 2;
    if (steps == 1) {
        pivots[0] = factor_first_column(a);
        return;
    }
    if (kept && bytes_of(a) <= MOST_KEPT_BYTES) {
        int info;
        survey panel = {.a = a, .kept = kept};
        run_survey(team, &panel);
        if (!panel.is_not_finite && try_library(team, a, kept, pivots, &info)) return;
        kept = NULL;
    }
    nd_operand left = nd_part_of(a, 0, 0, m, half);
    nd_operand rest = nd_part_of(a, half, half, m - half, n - half);
    factor_by_halves(team, &left, kept, pivots);
    nd_eliminate(team.library, a, 0, half, half, n - half, pivots);
    factor_by_halves(team, &rest, kept, pivots + half);
    for (int i = half; i < steps; i++) pivots[i] += half;
    nd_exchange_by_pivots(team.library, &left, half, steps, pivots);
}

static int first_zero_pivot(const nd_operand *lu) {
    for (int i = 0; i < nd_smaller(lu->rows, lu->columns); i++) {
        nd_number pivot = nd_element(lu, i, i);
        if (pivot.re == 0 && pivot.im == 0) return i + 1;
    }
    return 0;
}

/* Returns info. */
static int factor(nd_host_team team, const nd_operand *a, void *kept, int *pivots) {
    int info;
    survey whole = {.a = a, .kept = kept};
    run_survey(team, &whole);
    if (whole.has_nan) {
        nd_fill_with_nan(a);
        for (int i = 0; i < nd_smaller(a->rows, a->columns); i++) pivots[i] = i + 1;
        return 0;
    }
    if (whole.kept && !whole.is_not_finite && try_library(team, a, kept, pivots, &info))
        return info;
    factor_by_halves(team, a, whole.kept ? NULL : kept, pivots);
    return first_zero_pivot(a);
}

nd_status nd_host_getrf(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    const nd_operand *pivots = &call->operands[ND_GETRF_PIVOTS];
    int *narrow = nd_reserved(plan, workspace, NOTE_PIVOTS);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand a = nd_matrix_at(&call->operands[ND_GETRF_A], matrix);
        a.column_stride = nd_column_pitch(&a);
        a.row_stride = 1;
        *(int *)nd_operand_matrix(&call->operands[ND_GETRF_INFO], matrix) = factor(
            nd_host_team_of(library, plan), &a, nd_reserved(plan, workspace, NOTE_KEPT), narrow);
        int64_t *wide = nd_operand_matrix(pivots, matrix);
        for (int64_t i = 0; i < pivots->rows; i++) wide[i] = nd_smaller(narrow[i], a.rows);
    }
    return ND_OK;
}

static const int *narrow_pivots(const nd_call *call, int64_t matrix, const nd_plan *plan,
                                const nd_workspace *workspace) {
    const int64_t *wide = nd_operand_matrix(&call->operands[ND_GETRS_PIVOTS], matrix);
    int n = (int)call->operands[ND_GETRS_PIVOTS].rows;
    int *narrow = nd_reserved(plan, workspace, NOTE_PIVOTS);
    for (int i = 0; i < n; i++) narrow[i] = wide[i] >= 1 && wide[i] <= n ? (int)wide[i] : i + 1;
    return narrow;
}

/* OpenBLAS 0.3.21 reads an element past the end of one complex right-hand side. */
static bool moves_side(const nd_operand *b) { return nd_is_complex(b) && b->columns == 1; }

nd_status nd_host_plan_getrs(void *library, const nd_call *call, nd_plan *plan) {
    (void)library;
    const nd_operand *b = &call->operands[ND_GETRS_B];
    if (moves_side(b))
        plan->notes[NOTE_SIDE] = nd_reserve(plan, (size_t)(b->rows + 1) * nd_element_bytes(b));
    return plan_pivoted(call, plan);
}

typedef struct lu_system {
    getrs_function *getrs;
    const char *transposition;
    nd_operand lu;
    const int *pivots;
} lu_system;

static void solve_columns(void *shared, const nd_operand *b, int64_t first) {
    (void)first;
    const lu_system *self = shared;
    int n = (int)b->rows, nrhs = (int)b->columns, info;
    int lda = nd_host_pitch(&self->lu), ldb = nd_host_pitch(b);
    self->getrs(self->transposition, &n, &nrhs, self->lu.data, &lda, self->pivots, b->data, &ldb,
                &info, 1);
}

nd_status nd_host_getrs(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    const nd_operand *b = &call->operands[ND_GETRS_B];
    lu_system system = {.getrs = (getrs_function *)nd_lapack_symbol(library, call),
                        .transposition = nd_transposition_letter(nd_lapack_transposition(call))};
    bool moves = moves_side(b);
    nd_operand moved = nd_packed(nd_reserved(plan, workspace, NOTE_SIDE), b->dtype, b->rows, 1);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        if (nd_solve_if_extreme(nd_lapack_helper(library, ND_HELPER_GEMM, b), call, matrix))
            continue;
        system.lu = nd_matrix_at(&call->operands[ND_GETRS_LU], matrix);
        system.pivots = narrow_pivots(call, matrix, plan, workspace);
        nd_operand sides = moves ? moved : nd_matrix_at(b, matrix);
        if (moves) nd_host_copy_matrix(&moved, 0, b, matrix);
        nd_share_columns(nd_host_team_of(library, plan), solve_columns, &system, &sides);
        if (moves) nd_host_copy_matrix(b, matrix, &moved, 0);
    }
    return ND_OK;
}

nd_status nd_host_plan_getri(void *library, const nd_call *call, nd_plan *plan) {
    int n = (int)call->operands[ND_GETRI_A].rows, query = -1, info;
    nd_work_answer answer = {{0}};
    ((getri_function *)nd_lapack_symbol(library, call))(&n, NULL, &n, NULL, &answer, &query, &info);
    ND_TRY(nd_host_reserve_work(library, call, answer, plan));
    plan->notes[NOTE_SHIFTS] = nd_reserve(plan, (size_t)n * sizeof(int));
    return plan_pivoted(call, plan);
}

/* Scales each column of U just so far that its pivot is not extreme. Scaling that row of the
 * inverse by the same power of two makes up for it. */
static void tame_pivots(const nd_operand *lu, int *shifts) {
    int limit = nd_pivot_exponent_limit(lu);
    for (int64_t j = 0; j < lu->columns; j++) {
        nd_operand pivot = nd_part_of(lu, j, j, 1, 1), column = nd_part_of(lu, 0, j, j + 1, 1);
        int exponent = nd_top_exponent(&pivot);
        bool tame = abs(exponent) <= limit || abs(exponent) >= ND_HAS_INFINITY;
        shifts[j] = tame ? 0 : (exponent < 0 ? -limit : limit) - exponent;
        nd_shift_all(&column, shifts[j]);
    }
}

nd_status nd_host_getri(void *library, const nd_call *call, const nd_plan *plan,
                        const nd_workspace *workspace) {
    getri_function *getri = (getri_function *)nd_lapack_symbol(library, call);
    int *shifts = nd_reserved(plan, workspace, NOTE_SHIFTS);
    for (int64_t matrix = 0; matrix < call->batch; matrix++) {
        nd_operand a = nd_matrix_at(&call->operands[ND_GETRI_A], matrix);
        int n = (int)a.rows, lda = nd_host_pitch(&a), lwork = (int)plan->notes[ND_NOTE_LWORK];
        int *info = nd_operand_matrix(&call->operands[ND_GETRI_INFO], matrix);
        bool extreme = nd_has_extreme_pivot(&a);
        if (extreme && nd_top_exponent(&a) == ND_HAS_NAN) {
            nd_fill_with_nan(&a);
            *info = 0;
            continue;
        }
        if (extreme) tame_pivots(&a, shifts);
        getri(&n, a.data, &lda, narrow_pivots(call, matrix, plan, workspace), workspace->device,
              &lwork, info);
        for (int i = 0; extreme && i < n; i++) {
            nd_operand row = nd_part_of(&a, i, 0, 1, n);
            nd_shift_all(&row, shifts[i]);
        }
    }
    return ND_OK;
}
