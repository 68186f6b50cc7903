/* Solutions from factors: SUBSTITUTE, GETRS, GETRI, POTRS and TRSM. */
#include "routines/substitution.h"
#include "triangle_template.h"
#include "tuning.h"

typedef struct substitution_call {
    nd_substitution steps;
    const nd_operand *b; /* NULL for the identity */
    nd_operand x, info;
    int n;
    bool fails_as_nan;
} substitution_call;

static void describe_substitution(const nd_call *call, substitution_call *self) {
    self->steps = nd_substitution_of(call);
    bool is_whole = call->routine == ND_LAPACK_SUBSTITUTE,
         inverts = call->routine == ND_LAPACK_GETRI;
    self->b = inverts ? NULL : &self->steps.b;
    self->x = is_whole ? call->operands[ND_SUBSTITUTE_X] : self->steps.b;
    self->info = is_whole  ? call->operands[ND_SUBSTITUTE_INFO]
                 : inverts ? call->operands[ND_GETRI_INFO]
                           : (nd_operand){0};
    self->n = (int)self->x.rows;
    self->fails_as_nan = call->wants_nan;
}

/* From 0. One that is out of range exchanges nothing. */
static int pivot_of(const substitution_call *self, int64_t matrix, int k) {
    const nd_operand *pivots = &self->steps.pivots;
    int64_t pivot =
        ((const int64_t *)pivots->data)[matrix * pivots->batch_stride + k * pivots->row_stride];
    return pivot >= 1 && pivot <= self->n ? (int)pivot - 1 : k;
}

static void exchange_sides(const substitution_call *self, nd_group group, view x, bool in_groups) {
    for (int step = 0; self->steps.pivots.dtype && step < self->n; step++) {
        int k = self->steps.undoes_exchanges ? self->n - 1 - step : step, least = self->n;
        if (!in_groups) {
            exchange_in_block(x, k, pivot_of(self, group.first, k));
            continue;
        }
        vreal others = v_all((real)k);
        for (int lane = 0; lane < group.count; lane++) {
            int other = pivot_of(self, group.first + lane, k);
            others[lane] = (real)other;
            least = smaller(least, other);
        }
        exchange_in_group(&x, k, others, least);
    }
}

/* Returns false if alpha is 0, and so the triangles are not to be read. */
static bool apply_alpha(const substitution_call *self, view x) {
    vscalar alpha = coefficient(self->steps.alpha, &self->steps.stored_alpha);
    if (is_number(alpha, 1)) return true;
    bool is_zero = is_number(alpha, 0);
    for (int i = 0; i < x.rows; i++)
        for (int j = 0; j < x.columns; j++)
            *entry(x, i, j) = is_zero ? s_zero() : s_mul(alpha, *entry(x, i, j));
    return !is_zero;
}

/* In a group, `factors` is the first triangle's matrix, packed. In a block it is only spare room.
 */
static void divide_by_triangles(const substitution_call *self, int64_t matrix, view factors, view x,
                                bool in_groups) {
    const nd_triangle *first = self->steps.triangles;
    bool is_conjugate = false;
    for (const nd_triangle *t = first; t < first + self->steps.triangle_count; t++) {
        if (!in_groups) {
            nd_operand transpose = nd_transposed(t->a);
            block_triangle in_place = {factor_in_place(&transpose, matrix, t->conjugate), t->upper,
                                       t->unit};
            divide_block(&in_place, x, factors.at);
            continue;
        }
        if (t->conjugate != is_conjugate) conjugate_all(factors);
        is_conjugate = t->conjugate;
        divide_group(t->a.row_stride == first->a.row_stride ? factors : transposed_view(factors),
                     t->upper, t->unit, x);
    }
}

static void substitute(const substitution_call *self, nd_group group, view factors, view x,
                       vreal info, bool in_groups) {
    if (!apply_alpha(self, x)) return;
    vreal units[GROUP_SIDES];
    bool is_scaled = self->b && rescue_sides(x, units);
    if (!self->steps.undoes_exchanges) exchange_sides(self, group, x, in_groups);
    divide_by_triangles(self, group.first, factors, x, in_groups);
    if (self->steps.undoes_exchanges) exchange_sides(self, group, x, in_groups);
    finish_sides(x, is_scaled ? units : NULL, self->fails_as_nan ? info : v_zero());
}

static void substitute_groups(const nd_call *call, nd_group many, void *scratch) {
    substitution_call self;
    describe_substitution(call, &self);
    int n = self.n, sides = (int)self.x.columns;
    flat_group factors = flat_group_for(&self.steps.triangles[0].a, scratch);
    view x = {factors.view.at + n * n, sides, 1, n, sides};
    for (int first = 0; first < many.count; first += LANES) {
        nd_group group = lanes_from(many, first);
        pack_flat(&factors, group);
        if (self.b)
            pack_group(x.at, sides, 1, self.b, group);
        else
            set_identity(x);
        vreal info = v_zero();
        for (int k = 0; self.info.dtype && k < n; k++)
            info = note_zero(info, *entry(factors.view, k, k), k);
        substitute(&self, group, factors.view, x, info, true);
        unpack_group(&self.x, group, x.at, sides, 1);
        unpack_info(&self.info, group, info);
    }
}

/* GETRI overwrites the factors, so it has to take all its sides at once. */
static int sides_per_item(const substitution_call *self) {
    return self->b ? sides_at_once(self->n) : self->n;
}

static int64_t items_per_matrix(const substitution_call *self) {
    return (self->x.columns - 1) / sides_per_item(self) + 1;
}

static void substitute_block(const nd_call *call, nd_group item, void *scratch) {
    substitution_call self;
    describe_substitution(call, &self);
    side_range some = {item.first / items_per_matrix(&self),
                       item.first % items_per_matrix(&self) * sides_per_item(&self), 0};
    some.count = (int)nd_smaller(self.x.columns - some.first, sides_per_item(&self));
    nd_group one = {some.matrix, 1};
    view spare = {.at = scratch},
         x = pack_sides(spare.at + BLOCK_PANEL * BLOCK_PANEL, self.n, self.b, some);
    right_factor factors = factor_in_place(&self.steps.triangles[0].a, some.matrix, false);
    vreal info = v_zero();
    for (int k = 0; self.info.dtype && k < self.n; k++)
        info = note_zero(info, factor_element(&factors, k, k), k);
    substitute(&self, one, spare, x, info, false);
    unpack_sides(&self.x, some, x);
    if (some.first == 0) unpack_integers(&self.info, one, &info);
}

static bool plan_substitution(const nd_call *call, nd_simd_plan *plan) {
    if (!fits_blocks(call, call->operands[0].rows)) return false;
    substitution_call self;
    describe_substitution(call, &self);
    int n = self.n;
    int64_t sides = self.x.columns;
    if (sides == 1 && n > ONE_SIDE_ORDER) return false;
    plan->writes_nan = true;
    if (suits_groups(call, n, GROUP_ORDER) && sides <= GROUP_SIDES && (sides < LANES || n <= 8))
        return plan_groups(plan, substitute_groups, n * (n + sides),
                           n * (double)(n * (sides + 4) + 8 * sides + 30));
    int vectors = vectors_for((int)nd_smaller(sides, sides_per_item(&self)));
    plan->items *= items_per_matrix(&self);
    return plan_blocks(plan, substitute_block, BLOCK_PANEL * BLOCK_PANEL + n * vectors,
                       n * (vectors * (n / 2.0 + 10) + 50));
}
