/* SOLVE, INV and DET. They keep no factors, so each extreme row gets a scale of its own. */
#include "determinant_template.h"
#include "lu_template.h"

enum { TINY_ORDER = 4 };

typedef struct solve_call {
    const nd_operand *a, *b;    /* b is NULL for the identity */
    const nd_operand *x, *info; /* NULL for a determinant */
    int n, sides;
} solve_call;

INLINE solve_call solve_call_of(const nd_call *call) {
    const nd_operand *all = call->operands;
    solve_call self = {.a = all, .n = (int)all->rows};
    if (call->routine == ND_LAPACK_DET) return self;
    bool inverts = call->routine == ND_LAPACK_INV;
    self.b = inverts ? NULL : &all[ND_SOLVE_B];
    self.x = &all[inverts ? ND_INV_X : ND_SOLVE_X];
    self.info = &all[inverts ? ND_INV_INFO : ND_SOLVE_INFO];
    self.sides = (int)self.x->columns;
    return self;
}

OUT_OF_LINE void scale_sides(const view *b, const vreal *row_factors) {
    for (int i = 0; i < b->rows; i++) {
        view row = row_of(*b, i);
        scale_by(&row, row_factors[i]);
    }
}

/* A system that stays in registers. Each row in turn changes places with the pivot's row if it has
 * the better pivot, and leaves its multipliers behind. */
typedef struct tiny_lu {
    vscalar a[TINY_ORDER][TINY_ORDER];
    vmask exchanges[TINY_ORDER][TINY_ORDER], is_odd;
    divisor pivots[TINY_ORDER];
    vreal info;
} tiny_lu;

INLINE void exchange_if(vmask lanes, vscalar *x, vscalar *y) {
    vscalar old = *x;
    *x = s_select(lanes, *y, old);
    *y = s_select(lanes, old, *y);
}

/* With so few quotients by each pivot, a real division is quicker than making its divisor. */
INLINE vscalar divide_by_pivot(const tiny_lu *self, vscalar x, int k) {
    return ND_COMPLEX ? divide(x, &self->pivots[k])
                      : s_from_real(s_real(x) / s_real(self->pivots[k].pivot));
}

INLINE void factor_tiny(tiny_lu *self, view a, int n) {
    UNROLLED for (int i = 0; i < n * n; i++) self->a[i / n][i % n] = *entry(a, i / n, i % n);
    self->info = v_zero();
    self->is_odd = m_none();
    UNROLLED for (int k = 0; k < n; k++) {
        vscalar *top = self->a[k];
        UNROLLED for (int i = k + 1; i < n; i++) {
            vmask better = v_greater(s_part_sum(self->a[i][k]), s_part_sum(top[k]));
            UNROLLED for (int j = k; j < n; j++) exchange_if(better, &top[j], &self->a[i][j]);
            self->is_odd ^= self->exchanges[k][i] = better;
        }
        self->info = note_zero(self->info, top[k], k);
        self->pivots[k] =
            ND_COMPLEX ? divisor_for(nonzero(top[k])) : (divisor){.pivot = nonzero(top[k])};
        UNROLLED for (int i = k + 1; i < n; i++) {
            vscalar *row = self->a[i];
            row[k] = divide_by_pivot(self, row[k], k);
            UNROLLED for (int j = k + 1; j < n; j++) row[j] = s_fnma(top[j], row[k], row[j]);
        }
    }
}

INLINE void substitute_tiny(const tiny_lu *self, view x, view b, vreal unit, int n) {
    vscalar y[TINY_ORDER];
    UNROLLED for (int i = 0; i < n; i++) y[i] = *entry(b, i, 0);
    UNROLLED for (int k = 0; k < n; k++) {
        UNROLLED for (int i = k + 1; i < n; i++) exchange_if(self->exchanges[k][i], &y[k], &y[i]);
        UNROLLED for (int i = k + 1; i < n; i++) y[i] = s_fnma(y[k], self->a[i][k], y[i]);
    }
    UNROLLED for (int k = n - 1; k >= 0; k--) {
        y[k] = divide_by_pivot(self, y[k], k);
        UNROLLED for (int i = 0; i < k; i++) y[i] = s_fnma(y[k], self->a[i][k], y[i]);
        *entry(x, k, 0) = s_scale(y[k], unit);
    }
}

INLINE vreal largest_of(const vscalar *x, ptrdiff_t step, int n) {
    vreal largest = s_largest_part(x[0]);
    UNROLLED for (int i = 1; i < n; i++) largest = v_max(s_largest_part(x[i * step]), largest);
    return largest;
}

typedef struct tiny_system {
    flat_group a, b, x;
    bool inverts, is_scaled;
    vreal row_factors[TINY_ORDER], info;
    vmask is_odd;
} tiny_system;

/* Without sides, it leaves the pivots on A's diagonal. */
INLINE void solve_tiny(tiny_system *self, int n) {
    const view a = self->a.view, b = self->b.view, x = self->x.view;
    vmask extreme = m_none();
    UNROLLED for (int i = 0; i < n; i++) extreme |=
        is_extreme_row(largest_of(entry(a, i, 0), a.column_step, n));
    if ((self->is_scaled = m_any(extreme))) {
        scale_rows(&self->a.view, false, self->row_factors);
        scale_sides(&self->b.view, self->row_factors);
    }
    vreal units[GROUP_SIDES];
    extreme = m_none();
    for (int j = 0; !self->inverts && j < b.columns; j++) {
        vreal largest = largest_of(entry(b, 0, j), b.row_step, n);
        extreme |= is_tiny(largest) | is_huge(largest);
    }
    bool has_units = m_any(extreme) && rescue_sides(b, units);
    tiny_lu lu;
    factor_tiny(&lu, a, n);
    self->info = unless_nan(lu.info, lu.a[n - 1][n - 1]);
    vreal unit = v_select(v_is_zero(self->info), v_all(1), v_all((real)NAN));
    for (int j = 0; j < b.columns; j++)
        substitute_tiny(&lu, side_of(x, j), side_of(b, j), has_units ? unit * units[j] : unit, n);
    if (b.columns > 0) return;
    self->is_odd = lu.is_odd;
    UNROLLED for (int k = 0; k < n; k++) * entry(a, k, k) = lu.a[k][k];
}

static void solve_tiny_groups(const nd_call *call, nd_group many, void *scratch) {
    solve_call self = solve_call_of(call);
    int n = self.n;
    tiny_system each;
    each.a = flat_group_for(self.a, scratch);
    each.b = each.x = (flat_group){.view = {each.a.view.at + n * n, 1, n, n, self.sides}};
    if (self.b) each.b = flat_group_for(self.b, each.b.view.at);
    if (self.x) each.x = flat_group_for(self.x, each.b.view.at + n * self.sides);
    each.inverts = self.x && !self.b;
    each.is_scaled = true;
    for (int first = 0; first < many.count; first += LANES) {
        nd_group group = lanes_from(many, first);
        pack_flat(&each.a, group);
        if (self.b) pack_flat(&each.b, group);
        if (each.inverts && each.is_scaled) set_identity(each.b.view);
        UNROLLED for (int order = 2; order <= TINY_ORDER; order++) {
            if (order == n) solve_tiny(&each, order);
        }
        if (self.x) {
            unpack_flat(&each.x, group);
            unpack_integers(self.info, group, &each.info);
        } else {
            unpack_determinant(call, group,
                               determinant_of(diagonal_of(each.a.view), each.is_odd,
                                              each.is_scaled ? each.row_factors : NULL));
        }
    }
}

/* The sides lie beside A, and are eliminated with it. */
static void solve_group(const nd_call *call, const solve_call *self, nd_group group, view both) {
    int n = self->n;
    view a = {both.at, both.row_step, 1, n, n}, b = view_from(both, 0, n);
    pack_group(a.at, a.row_step, 1, self->a, group);
    if (self->b) pack_group(b.at, b.row_step, 1, self->b, group);
    if (self->x && !self->b) set_identity(b);
    vreal row_factors[LU_GROUP_ORDER], pivots[LU_GROUP_ORDER], units[GROUP_SIDES];
    bool is_scaled = has_extreme_row(a, false);
    if (is_scaled) {
        scale_rows(&a, false, row_factors);
        scale_sides(&b, row_factors);
    }
    bool has_units = self->b && rescue_sides(b, units);
    vreal info = factor_group(both, n, false, pivots);
    if (!self->x) {
        vmask is_odd = m_none();
        for (int k = 0; k < n; k++) is_odd ^= v_greater(pivots[k], v_all((real)k));
        unpack_determinant(call, group,
                           determinant_of(diagonal_of(a), is_odd, is_scaled ? row_factors : NULL));
        return;
    }
    info = unless_nan(info, *entry(a, n - 1, n - 1));
    divide_group(a, true, false, b);
    finish_sides(b, has_units ? units : NULL, info);
    unpack_group(self->x, group, b.at, b.row_step, 1);
    unpack_integers(self->info, group, &info);
}

static void solve_groups(const nd_call *call, nd_group many, void *scratch) {
    solve_call self = solve_call_of(call);
    view both = {scratch, (self.n + self.sides) | 1, 1, self.n, self.n + self.sides};
    for (int first = 0; first < many.count; first += LANES)
        solve_group(call, &self, lanes_from(many, first), both);
}

static void solve_block(const nd_call *call, nd_group one, void *scratch) {
    solve_call self = solve_call_of(call);
    int n = self.n, pivots[BLOCK_ORDER];
    block_lu lu = pack_block_lu(self.a, one.first, scratch);
    vreal *row_factors = has_extreme_row(lu.rows, true) ? (vreal *)lu.end : NULL;
    if (row_factors) scale_rows(&lu.rows, true, row_factors);
    vreal info = factor_block(&lu, pivots), units[GROUP_SIDES];
    if (!self.x) {
        view diagonal = {lu.end + n, 1, 0, n, 1};
        vmask is_odd = m_none();
        for (int k = 0; k < n; k++) {
            *entry(diagonal, k, 0) = pivot_in(&lu, k);
            if (pivots[k] != k) is_odd = (vmask)~is_odd;
        }
        unpack_determinant(call, one, determinant_of(diagonal, is_odd, row_factors));
        return;
    }
    info = unless_nan(info, pivot_in(&lu, n - 1));
    right_factor factors = part_of(block_of(lu.rows), 0, 0);
    for (side_range some = {one.first, 0, 0}; some.first < self.sides; some.first += some.count) {
        some.count = smaller(self.sides - (int)some.first, sides_at_once(n));
        view x = pack_sides(lu.end + n, n, self.b, some);
        if (row_factors) scale_sides(&x, row_factors);
        bool has_units = self.b && rescue_sides(x, units);
        for (int k = 0; k < n; k++) exchange_in_block(x, k, pivots[k]);
        divide_block(&(block_triangle){factors, false, true}, x, lu.spare);
        divide_block(&(block_triangle){factors, true, false}, x, lu.spare);
        finish_sides(x, has_units ? units : NULL, info);
        unpack_sides(self.x, some, x);
    }
    unpack_integers(self.info, one, &info);
}

static bool plan_solve(const nd_call *call, nd_simd_plan *plan) {
    if (!fits_blocks(call, call->operands[0].rows)) return false;
    /* Apart, the factorisation is made once and the sides spread over the threads. */
    if (call->routine == ND_LAPACK_SOLVE && call->operands[ND_SOLVE_B].columns > 4 * BLOCK_ORDER)
        return false;
    solve_call self = solve_call_of(call);
    int n = self.n, sides = self.sides;
    plan->writes_nan = true;
    if (sides <= GROUP_SIDES && n > 1 && n <= TINY_ORDER)
        return plan_groups(plan, solve_tiny_groups, n * (n + 2 * sides), n * (10 * n + 20 * sides));
    if (sides <= GROUP_SIDES && suits_groups(call, larger(n, (n + sides) * 2 / 3), LU_GROUP_ORDER))
        return plan_groups(plan, solve_groups, n * ((n + sides) | 1), group_lu_products(n, sides));
    int vectors = vectors_for(smaller(larger(sides, 1), sides_at_once(n)));
    return plan_blocks(plan, solve_block, block_lu_scratch(n, n) + n * (1 + vectors),
                       block_lu_products(n, sides));
}
