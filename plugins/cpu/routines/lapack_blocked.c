/* Each factorisation goes a panel of columns at a time, and looks one panel ahead: the caller
 * updates and factorises the next panel while the helpers update the columns after it. */
#include "lapack_blocked.h"

typedef void laswp_function(const int *n, void *a, const int *lda, const int *first,
                            const int *last, const int *pivots, const int *step);
typedef void trsm_function(const char *side, const char *triangle, const char *transposition,
                           const char *diagonal, const int *m, const int *n, const void *alpha,
                           const void *a, const int *lda, void *b, const int *ldb, size_t, size_t,
                           size_t, size_t);
typedef void gemm_function(const char *, const char *, const int *m, const int *n, const int *k,
                           const void *alpha, const void *a, const int *lda, const void *b,
                           const int *ldb, const void *beta, void *c, const int *ldc, size_t,
                           size_t);
typedef void herk_function(const char *triangle, const char *transposition, const int *n,
                           const int *k, const void *alpha, const void *a, const int *lda,
                           const void *beta, void *c, const int *ldc, size_t, size_t);
typedef void larft_function(const char *direction, const char *storage, const int *n, const int *k,
                            const void *v, const int *ldv, const void *tau, void *t, const int *ldt,
                            size_t, size_t);
typedef void larfb_function(const char *side, const char *transposition, const char *direction,
                            const char *storage, const int *m, const int *n, const int *k,
                            const void *v, const int *ldv, const void *t, const int *ldt, void *c,
                            const int *ldc, void *work, const int *ldwork, size_t, size_t, size_t,
                            size_t);

enum {
    LEAST_PANEL = 32,
    WIDEST_PANEL = 256,
    LEAST_PANELS = 16,
    AMPLE_COLUMNS = 128, /* an update of that many repays its own packed copy of the panel */
    MOST_PARTS_PER_THREAD = 4
};

typedef struct blocked blocked;

struct blocked {
    nd_host_team team;
    nd_operand a;
    int m, n, pitch, steps, panel;

    /* Both take the panel that starts at column `step`. */
    void (*factorise)(blocked *self, int step);
    void (*update)(const blocked *self, int step, int first, int count);
    int step, part_width; /* of the present run */
    int info;
    bool stops_at_info;

    int *pivots;
    bool upper;
    char *tau, *workspace;
};

static int least(int a, int b) { return a < b ? a : b; }

static void *at(const nd_operand *a, int64_t i, int64_t j) {
    return nd_part_of(a, i, j, 1, 1).data;
}

/* 1 or -1, in the dtype of `a` or its real one. */
static const void *unit(const nd_operand *a, int sign) {
    static const float narrow[2][2] = {{-1}, {1}};
    static const double wide[2][2] = {{-1}, {1}};
    return nd_is_narrow(a) ? (const void *)narrow[sign > 0] : wide[sign > 0];
}

static const char *adjoint(const nd_operand *a) { return nd_is_complex(a) ? "C" : "T"; }

static nd_host_function symbol(const blocked *self, int helper) {
    return nd_lapack_helper(self->team.library, helper, &self->a);
}

/* Wide panels make faster updates, but one thread has to keep up with the others on them. */
static blocked blocked_of(nd_host_team team, const nd_operand *a) {
    blocked self = {team, *a, (int)a->rows, (int)a->columns, .pitch = nd_host_pitch(a)};
    self.a.row_stride = 1;
    self.a.column_stride = self.pitch;
    self.steps = least(self.m, self.n);
    int panels = 2 * team.threads > LEAST_PANELS ? 2 * team.threads : LEAST_PANELS;
    for (self.panel = LEAST_PANEL;
         self.panel < WIDEST_PANEL && 2 * self.panel <= self.steps / panels;)
        self.panel *= 2;
    return self;
}

static int width_at(const blocked *self, int step) {
    return least(self->panel, self->steps - step);
}

static void update_part(void *shared, int slot, int64_t index) {
    (void)slot;
    blocked *self = shared;
    int next = self->step + width_at(self, self->step), ahead = width_at(self, next);
    if (index > 0) {
        int first = next + ahead + (int)(index - 1) * self->part_width;
        self->update(self, self->step, first, least(self->part_width, self->n - first));
    } else if (ahead > 0) {
        self->update(self, self->step, next, ahead);
        self->factorise(self, next);
    }
}

static void sweep(blocked *self) {
    int threads = self->team.threads;
    self->factorise(self, 0);
    for (; self->step < self->steps && !(self->stops_at_info && self->info);
         self->step += width_at(self, self->step)) {
        int next = self->step + width_at(self, self->step);
        int rest = self->n - next - width_at(self, next);
        int parts = least(rest / AMPLE_COLUMNS, MOST_PARTS_PER_THREAD * threads);
        self->part_width = (int)nd_part_length(rest, parts > threads ? parts : 2 * threads - 1);
        nd_host_team_run(self->team, update_part, self, 1 + nd_part_count(rest, self->part_width));
    }
}

void nd_exchange_by_pivots(const nd_host_library *library, const nd_operand *a, int first, int end,
                           const int *pivots) {
    int n = (int)a->columns, lda = (int)a->column_stride, from = first + 1, step = 1;
    laswp_function *laswp = (laswp_function *)nd_lapack_helper(library, ND_HELPER_LASWP, a);
    laswp(&n, a->data, &lda, &from, &end, pivots, &step);
}

void nd_eliminate(const nd_host_library *library, const nd_operand *a, int step, int steps,
                  int first, int count, const int *pivots) {
    int end = step + steps, below = (int)a->rows - end, pitch = (int)a->column_stride;
    nd_operand columns = nd_part_of(a, 0, first, a->rows, count);
    nd_exchange_by_pivots(library, &columns, step, end, pivots);
    ((trsm_function *)nd_lapack_helper(library, ND_HELPER_TRSM, a))(
        "L", "L", "N", "U", &steps, &count, unit(a, 1), at(a, step, step), &pitch,
        at(a, step, first), &pitch, 1, 1, 1, 1);
    if (below > 0)
        ((gemm_function *)nd_lapack_helper(library, ND_HELPER_GEMM, a))(
            "N", "N", &below, &count, &steps, unit(a, -1), at(a, end, step), &pitch,
            at(a, step, first), &pitch, unit(a, 1), at(a, end, first), &pitch, 1, 1);
}

/* With a NaN in a column, a vendor's search may end outside it. */
static void factorise_lu(blocked *self, int step) {
    int m = self->m - step, n = width_at(self, step), info;
    ((nd_getrf_function *)symbol(self, ND_HELPER_GETRF))(&m, &n, at(&self->a, step, step),
                                                         &self->pitch, self->pivots + step, &info);
    for (int i = step; i < step + n; i++) self->pivots[i] = least(self->pivots[i] + step, self->m);
    if (info > 0 && !self->info) self->info = step + info;
}

static void update_lu(const blocked *self, int step, int first, int count) {
    nd_eliminate(self->team.library, &self->a, step, width_at(self, step), first, count,
                 self->pivots);
}

static void make_later_exchanges(void *shared, int slot, int64_t index) {
    (void)slot;
    const blocked *self = shared;
    int step = (int)index * self->panel;
    nd_operand panel = nd_part_of(&self->a, 0, step, self->m, self->panel);
    nd_exchange_by_pivots(self->team.library, &panel, step + self->panel, self->steps,
                          self->pivots);
}

int nd_blocked_getrf(nd_host_team team, const nd_operand *a, int *pivots) {
    blocked self = blocked_of(team, a);
    if (team.threads == 1) {
        ((nd_getrf_function *)symbol(&self, ND_HELPER_GETRF))(&self.m, &self.n, a->data,
                                                              &self.pitch, pivots, &self.info);
        return self.info;
    }
    self.factorise = factorise_lu;
    self.update = update_lu;
    self.pivots = pivots;
    sweep(&self);
    nd_host_team_run(team, make_later_exchanges, &self, (self.steps - 1) / self.panel);
    return self.info;
}

/* Element (i, j) of the lower factor, whose transpose the upper triangle stores. */
static void *lower(const blocked *self, int i, int j) {
    return self->upper ? at(&self->a, j, i) : at(&self->a, i, j);
}

static void factorise_cholesky(blocked *self, int step) {
    int width = width_at(self, step), below = self->n - step - width, info;
    const char *triangle = self->upper ? "U" : "L";
    ((nd_potrf_function *)symbol(self, ND_HELPER_POTRF))(triangle, &width, lower(self, step, step),
                                                         &self->pitch, &info, 1);
    if (info > 0) self->info = step + info;
    if (info > 0 || below == 0) return;
    ((trsm_function *)symbol(self, ND_HELPER_TRSM))(
        self->upper ? "L" : "R", triangle, adjoint(&self->a), "N", self->upper ? &width : &below,
        self->upper ? &below : &width, unit(&self->a, 1), lower(self, step, step), &self->pitch,
        lower(self, step + width, step), &self->pitch, 1, 1, 1, 1);
}

static void update_cholesky(const blocked *self, int step, int first, int count) {
    const nd_operand *a = &self->a;
    const int *pitch = &self->pitch;
    int width = width_at(self, step), end = first + count, below = self->n - end;
    const void *level = lower(self, first, step);
    ((herk_function *)symbol(self, ND_HELPER_HERK))(
        self->upper ? "U" : "L", self->upper ? adjoint(a) : "N", &count, &width, unit(a, -1), level,
        pitch, unit(a, 1), lower(self, first, first), pitch, 1, 1);
    if (below == 0) return;
    gemm_function *gemm = (gemm_function *)symbol(self, ND_HELPER_GEMM);
    if (self->upper)
        gemm(adjoint(a), "N", &count, &below, &width, unit(a, -1), level, pitch,
             lower(self, end, step), pitch, unit(a, 1), lower(self, end, first), pitch, 1, 1);
    else
        gemm("N", adjoint(a), &below, &count, &width, unit(a, -1), lower(self, end, step), pitch,
             level, pitch, unit(a, 1), lower(self, end, first), pitch, 1, 1);
}

int nd_blocked_potrf(nd_host_team team, const nd_operand *a, bool upper) {
    blocked self = blocked_of(team, a);
    if (team.threads == 1) self.panel = self.n;
    self.factorise = factorise_cholesky;
    self.update = update_cholesky;
    self.stops_at_info = true;
    self.upper = upper;
    if (team.threads == 1)
        factorise_cholesky(&self, 0);
    else
        sweep(&self);
    return self.info;
}

/* The workspace of a QR has a panel's length of elements for each column, twice over. The first
 * half has the triangle T of each block reflector, and the second is scratch for whoever works on
 * that column. A copy of the reflectors follows, if Q is formed. */
static char *triangle_at(const blocked *self, int64_t step) {
    return self->workspace + (size_t)(step * self->panel) * nd_element_bytes(&self->a);
}

static char *scratch_at(const blocked *self, int column) {
    return triangle_at(self, (int64_t)self->n + self->panel + column);
}

size_t nd_blocked_qr_bytes(nd_host_team team, const nd_operand *a, bool forms_q) {
    blocked self = blocked_of(team, a);
    /* OpenBLAS 0.3.21 reads past the end of some complex vectors: leave a column to spare. */
    int64_t elements = (2 * a->columns + self.panel + 1) * self.panel;
    return (size_t)(elements + (forms_q ? a->rows * (a->columns + 1) : 0)) * nd_element_bytes(a);
}

static void form_triangle(const blocked *self, const nd_operand *reflectors, int step) {
    int m = self->m - step, width = width_at(self, step), pitch = (int)reflectors->column_stride;
    ((larft_function *)symbol(self, ND_HELPER_LARFT))(
        "F", "C", &m, &width, at(reflectors, step, step), &pitch,
        self->tau + (size_t)step * nd_element_bytes(&self->a), triangle_at(self, step),
        &self->panel, 1, 1);
}

static void reflect(const blocked *self, const nd_operand *reflectors, const char *transposition,
                    int step, int first, int count) {
    int m = self->m - step, width = width_at(self, step), pitch = (int)reflectors->column_stride;
    ((larfb_function *)symbol(self, ND_HELPER_LARFB))(
        "L", transposition, "F", "C", &m, &count, &width, at(reflectors, step, step), &pitch,
        triangle_at(self, step), &self->panel, at(&self->a, step, first), &self->pitch,
        scratch_at(self, first), &count, 1, 1, 1, 1);
}

static void factorise_qr(blocked *self, int step) {
    int m = self->m - step, width = width_at(self, step), length = width * self->panel, info;
    ((nd_geqrf_function *)symbol(self, ND_HELPER_GEQRF))(
        &m, &width, at(&self->a, step, step), &self->pitch,
        self->tau + (size_t)step * nd_element_bytes(&self->a), scratch_at(self, step), &length,
        &info);
    if (step + width < self->n) form_triangle(self, &self->a, step);
}

static void update_qr(const blocked *self, int step, int first, int count) {
    reflect(self, &self->a, adjoint(&self->a), step, first, count);
}

void nd_blocked_geqrf(nd_host_team team, const nd_operand *a, void *tau, void *workspace) {
    blocked self = blocked_of(team, a);
    self.factorise = factorise_qr;
    self.update = update_qr;
    self.tau = tau;
    self.workspace = workspace;
    sweep(&self);
}

static nd_operand kept_reflectors(const blocked *self) {
    return nd_packed(scratch_at(self, self->n), self->a.dtype, self->m, self->steps);
}

static void keep_panel(void *shared, int slot, int64_t index) {
    (void)slot;
    const blocked *self = shared;
    int step = (int)index * self->panel;
    nd_operand kept = kept_reflectors(self);
    nd_operand to = nd_part_of(&kept, step, step, self->m - step, width_at(self, step));
    nd_operand from = nd_part_of(&self->a, step, step, to.rows, to.columns);
    nd_host_copy_matrix(&to, 0, &from, 0);
    form_triangle(self, &kept, step);
}

/* Columns further right meet more reflectors, so tasks take them from the two ends in turn. */
static void form_columns(void *shared, int slot, int64_t index) {
    (void)slot;
    const blocked *self = shared;
    int64_t part = index % 2 ? index / 2 : nd_part_count(self->n, self->panel) - 1 - index / 2;
    int first = (int)part * self->panel, count = least(self->panel, self->n - first);
    size_t bytes = nd_element_bytes(&self->a);
    for (int j = first; j < first + count; j++) {
        memset(at(&self->a, 0, j), 0, (size_t)self->m * bytes);
        memcpy(at(&self->a, j, j), unit(&self->a, 1), bytes);
    }
    nd_operand kept = kept_reflectors(self);
    int last = (self->steps - 1) / self->panel * self->panel;
    for (int step = least(first, last); step >= 0; step -= self->panel)
        reflect(self, &kept, "N", step, first, count);
}

void nd_blocked_orgqr(nd_host_team team, const nd_operand *a, const nd_operand *tau,
                      void *workspace) {
    blocked self = blocked_of(team, a);
    self.steps = (int)tau->rows;
    self.tau = tau->data;
    self.workspace = workspace;
    nd_host_team_run(team, keep_panel, &self, nd_part_count(self.steps, self.panel));
    nd_host_team_run(team, form_columns, &self, nd_part_count(self.n, self.panel));
}

typedef struct shared_columns {
    nd_columns_task *work;
    void *argument;
    const nd_operand *a;
    int64_t width;
} shared_columns;

static void take_columns(void *shared, int slot, int64_t index) {
    (void)slot;
    const shared_columns *self = shared;
    int64_t first = index * self->width, left = self->a->columns - first;
    nd_operand part = nd_part_of(self->a, 0, first, self->a->rows, nd_smaller(self->width, left));
    self->work(self->argument, &part, first);
}

/* No part is a single column, which OpenBLAS 0.3.21 reads past the end of if it is complex. */
void nd_share_columns(nd_host_team team, nd_columns_task *work, void *argument,
                      const nd_operand *a) {
    int64_t width = team.threads == 1 ? a->columns : nd_part_length(a->columns, team.threads);
    if (width >= a->columns) {
        work(argument, a, 0);
        return;
    }
    while (a->columns % width == 1) width++;
    nd_host_team_run(team, take_columns, &(shared_columns){work, argument, a, width},
                     nd_part_count(a->columns, width));
}
