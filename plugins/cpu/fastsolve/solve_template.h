/* SOLVE, INV and DET. They keep no factors, so each extreme row gets a scale of its own. An inverse
 * takes those scales on its columns at the end, since on the identity they could overflow. */
#include "determinant_template.h"
#include "tiny_template.h"

/* The sides lie beside A, and are eliminated with it. */
static void solve_group(const nd_call *call, const solve_call *self, nd_group group, view both) {
    int n = self->n;
    view a = {both.at, both.row_step, 1, n, n}, b = view_from(both, 0, n);
    pack_group(a.at, a.row_step, 1, self->a, group);
    if (self->b) pack_group(b.at, b.row_step, 1, self->b, group);
    if (self->x && !self->b) set_identity(b);
    vreal row_factors[GROUP_ORDER], pivots[GROUP_ORDER], units[GROUP_SIDES];
    bool is_scaled = has_extreme_row(a, false);
    if (is_scaled) scale_system(&a, self->b ? &b : NULL, row_factors);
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
    finish_sides(b, has_units ? units : is_scaled && !self->b ? row_factors : NULL, info);
    unpack_group(self->x, group, b.at, b.row_step, 1);
    unpack_info(self->info, group, info);
}

static void solve_groups(const nd_call *call, nd_group many, void *scratch) {
    solve_call self = solve_call_of(call);
    view both = {scratch, (self.n + self.sides) | 1, 1, self.n, self.n + self.sides};
    for (int first = 0; first < many.count; first += LANES)
        solve_group(call, &self, lanes_from(many, first), both);
}

static void scale_block_rows(const solve_call *self, int64_t matrix, const view *a,
                             vreal *factors) {
    for (int i = 0; i < self->n; i++) factors[i] = v_zero();
    if (self->b) {
        right_factor b = factor_in_place(self->b, matrix, false);
        for (int i = 0; i < self->n; i++)
            for (int j = 0; j < self->sides; j++)
                factors[i] = v_max(s_largest_part(factor_element(&b, i, j)), factors[i]);
    }
    scale_rows(a, true, factors);
}

static void solve_block(const nd_call *call, nd_group one, void *scratch) {
    solve_call self = solve_call_of(call);
    int n = self.n, pivots[BLOCK_ORDER];
    block_lu lu = pack_block_lu(self.a, one.first, scratch);
    vreal *row_factors = has_extreme_row(lu.rows, true) ? (vreal *)lu.end : NULL;
    if (row_factors) scale_block_rows(&self, one.first, &lu.rows, row_factors);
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
        if (row_factors && self.b) scale_sides(&x, row_factors);
        bool has_units = self.b ? rescue_sides(x, units) : row_factors != NULL;
        for (int j = 0; has_units && !self.b && j < x.columns * LANES; j++)
            units[j / LANES][j % LANES] = j < some.count ? row_factors[some.first + j][0] : 1;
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
    if (sides <= GROUP_SIDES && suits_groups(call, n, sides <= 4 ? TINY_ORDER : 8))
        return plan_tiny(call, n, sides, plan);
    if (sides <= GROUP_SIDES && suits_groups(call, larger(n, (n + sides) * 2 / 3), GROUP_ORDER))
        return plan_groups(plan, solve_groups, n * ((n + sides) | 1), group_lu_products(n, sides));
    int vectors = vectors_for(smaller(larger(sides, 1), sides_at_once(n)));
    return plan_blocks(plan, solve_block, block_lu_scratch(n, n) + n * (1 + vectors),
                       block_lu_products(n, sides));
}
