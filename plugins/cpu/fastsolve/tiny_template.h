/* SOLVE, INV and DET of systems whose rows fit in registers.
 *
 * Such a group is one chain of dependent divisions. So several groups go through each stage in
 * turn, in loops short enough for the processor to overlap their turns. */
#ifndef ND_SIMD_TINY_TEMPLATE_H
#define ND_SIMD_TINY_TEMPLATE_H

#include "determinant_template.h"
#include "lu_template.h"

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

/* Scales the extreme rows of a group's A, and those of its B unless that is NULL. */
OUT_OF_LINE void scale_system(const view *a, const view *b, vreal *row_factors) {
    for (int i = 0; i < a->rows; i++) row_factors[i] = b ? largest_in(row_of(*b, i)) : v_zero();
    scale_rows(a, false, row_factors);
    if (b) scale_sides(b, row_factors);
}

enum { TINY_ORDER = ND_COMPLEX ? 8 : 12 };

/* Some groups. Each has its A by rows and with no gaps, and then the rest, at these offsets. */
typedef struct tiny_groups {
    vscalar *first;
    ptrdiff_t step; /* from one group to the next */
    int count;
    ptrdiff_t row_factors, units, b, x;
    view b_form, x_form; /* all but their addresses */
    bool is_by_columns, inverts;
    bool is_scaled[MOST_GROUPS_AT_ONCE], has_units[MOST_GROUPS_AT_ONCE];
    vreal info[MOST_GROUPS_AT_ONCE];
} tiny_groups;

INLINE vscalar *tiny_matrix(const tiny_groups *all, int group) {
    return all->first + group * all->step;
}

INLINE view placed(view form, vscalar *at) {
    form.at = at;
    return form;
}

/* The lanes in which the step that has `left` rows to go exchanged each later row with its own. */
INLINE vmask *exchanges_of(vscalar *a, int n, int left) {
    return (vmask *)(a + n * n) + (left - 1) * (left - 2) / 2;
}

/* With no scratch memory yet. */
static tiny_groups tiny_layout(int n, int sides, int64_t matrices) {
    tiny_groups all = {.row_factors =
                           n * n + (int)(n * (n - 1) / 2 * sizeof(vmask) / sizeof(vscalar)) + 1};
    all.units = all.row_factors + n;
    all.b = all.units + sides;
    all.x = all.b + n * sides;
    all.step = all.x + n * sides;
    all.count = groups_at_once(all.step, matrices);
    return all;
}

INLINE void exchange_if(vmask lanes, vscalar *x, vscalar *y) {
    vscalar old = *x;
    *x = s_select(lanes, *y, old);
    *y = s_select(lanes, old, *y);
}

/* With so few quotients by each pivot, a real division is quicker than making its divisor. */
INLINE vscalar tiny_quotient(vscalar x, vscalar pivot) {
    if (!ND_COMPLEX) return s_from_real(s_real(x) / s_real(pivot));
    divisor by = divisor_for(pivot);
    return divide(x, &by);
}

INLINE vreal largest_of(const vscalar *x, ptrdiff_t step, int n) {
    vreal largest = s_largest_part(x[0]);
    UNROLLED for (int i = 1; i < TINY_ORDER; i++) {
        if (i < n) largest = v_max(s_largest_part(x[i * step]), largest);
    }
    return largest;
}

OUT_OF_LINE void transpose_tiny(vscalar *a, int n) {
    for (int i = 1; i < n; i++)
        for (int j = 0; j < i; j++) {
            vscalar old = a[i * n + j];
            a[i * n + j] = a[j * n + i];
            a[j * n + i] = old;
        }
}

OUT_OF_LINE void scale_tiny(tiny_groups *all, int group, int n) {
    vscalar *a = tiny_matrix(all, group);
    view b = placed(all->b_form, a + all->b);
    scale_system(&(view){a, n, 1, n, n}, all->inverts ? NULL : &b, (vreal *)(a + all->row_factors));
    all->has_units[group] = all->inverts || rescue_sides(b, (vreal *)(a + all->units));
}

INLINE void prepare_tiny(tiny_groups *all, int group, int n) {
    vscalar *a = tiny_matrix(all, group);
    if (all->is_by_columns) transpose_tiny(a, n);
    vreal least = v_all(1), most = least;
    for (int i = 0; i < n; i++) {
        vreal largest = largest_of(a + i * n, 1, n);
        least = v_min(largest, least), most = v_max(largest, most);
    }
    vmask extreme = are_extreme_rows(least, most);
    view b = placed(all->b_form, a + all->b);
    for (int j = 0; !all->inverts && j < b.columns; j++) {
        vreal largest = largest_of(entry(b, 0, j), b.row_step, n);
        extreme |= is_tiny(largest) | is_huge(largest);
    }
    all->has_units[group] = false;
    if ((all->is_scaled[group] = m_any(extreme))) scale_tiny(all, group, n);
}

/* The step that has `left` rows to go. Each row in turn changes places with the pivot's row if it
 * has the better pivot, and leaves its earlier multipliers behind. */
INLINE void eliminate_tiny(vscalar *a, int n, int left) {
    vscalar *corner = a + (n - left) * (n + 1), *row = corner, top[TINY_ORDER];
    vmask *exchanges = exchanges_of(a, n, left);
    UNROLLED for (int j = 0; j < left; j++) top[j] = corner[j];
    for (int i = 1; i < left; i++) {
        row += n;
        vmask better = exchanges[i - 1] = v_greater(s_part_sum(row[0]), s_part_sum(top[0]));
        UNROLLED for (int j = 0; j < left; j++) exchange_if(better, &top[j], &row[j]);
    }
    UNROLLED for (int j = 0; j < left; j++) corner[j] = top[j];
    vscalar pivot = nonzero(top[0]);
    for (; row != corner; row -= n) {
        vscalar factor = row[0] = tiny_quotient(row[0], pivot);
        UNROLLED for (int j = 1; j < left; j++) row[j] = eliminated(row[j], factor, top[j]);
    }
}

/* Rows and columns count from the last, so that every order has the same code. */
INLINE void substitute_tiny(vscalar *a, view x, view b, int n) {
    const vscalar *last = a + n * n - 1;
    vscalar y[TINY_ORDER];
    UNROLLED for (int i = 0; i < TINY_ORDER; i++) y[i] = i < n ? *entry(b, n - 1 - i, 0) : s_zero();
    UNROLLED for (int k = TINY_ORDER - 1; k > 0; k--) {
        if (k >= n) continue;
        const vmask *exchanges = exchanges_of(a, n, k + 1);
        UNROLLED for (int i = k - 1; i >= 0; i--) exchange_if(exchanges[k - 1 - i], &y[k], &y[i]);
        UNROLLED for (int i = 0; i < k; i++) y[i] = s_fnma(y[k], last[-i * n - k], y[i]);
    }
    UNROLLED for (int i = 0; i < TINY_ORDER; i++) {
        if (i == n) break;
        UNROLLED for (int k = 0; k < i; k++) y[i] = s_fnma(y[k], last[-i * n - k], y[i]);
        *entry(x, n - 1 - i, 0) = y[i] = tiny_quotient(y[i], last[-i * n - i]);
    }
}

OUT_OF_LINE void mend_tiny(tiny_groups *all, int group, int n) {
    vscalar *a = tiny_matrix(all, group);
    vreal info = v_zero();
    for (int k = 0; k < n; k++) info = note_zero(info, a[k * n + k], k);
    all->info[group] = unless_nan(info, a[n * n - 1]);
    finish_sides(placed(all->x_form, a + all->x),
                 all->has_units[group] ? (vreal *)(a + all->units) : NULL, all->info[group]);
}

INLINE void solve_tiny(tiny_groups *all, int n) {
    for (int g = 0; g < all->count; g++) prepare_tiny(all, g, n);
    const ptrdiff_t step = all->step, b = all->b, x = all->x;
    const view b_form = all->b_form, x_form = all->x_form;
    vscalar *first = all->first, *end = tiny_matrix(all, all->count);
    UNROLLED for (int left = TINY_ORDER; left > 1; left--) {
        for (vscalar *a = first; left <= n && a < end; a += step) eliminate_tiny(a, n, left);
    }
    for (int j = 0; j < b_form.columns; j++)
        for (vscalar *a = first; a < end; a += step)
            substitute_tiny(a, side_of(placed(x_form, a + x), j), side_of(placed(b_form, a + b), j),
                            n);
    for (int g = 0; g < all->count; g++) {
        vmask is_singular = m_none();
        for (int k = 0; k < n; k++) is_singular |= s_is_zero(first[g * step + k * (n + 1)]);
        all->info[g] = v_zero();
        if (m_any(is_singular) || all->has_units[g]) mend_tiny(all, g, n);
    }
}

/* Up to order 4 even a loop's count takes a share of the time. */
OUT_OF_LINE void solve_any_tiny(tiny_groups *all, int n) {
    if (ND_UNROLLS && !ND_COMPLEX && n == 2)
        solve_tiny(all, 2);
    else if (ND_UNROLLS && !ND_COMPLEX && n == 3)
        solve_tiny(all, 3);
    else if (ND_UNROLLS && !ND_COMPLEX && n == 4)
        solve_tiny(all, 4);
    else
        solve_tiny(all, n);
}

static determinant tiny_determinant(const tiny_groups *all, int group, int n) {
    vscalar *a = tiny_matrix(all, group);
    vmask is_odd = m_none();
    for (int i = 0; i < n * (n - 1) / 2; i++) is_odd ^= exchanges_of(a, n, 2)[i];
    return determinant_of((view){a, n + 1, 0, n, 1}, is_odd,
                          all->is_scaled[group] ? (vreal *)(a + all->row_factors) : NULL);
}

static void solve_tiny_groups(const nd_call *call, nd_group many, void *scratch) {
    solve_call self = solve_call_of(call);
    int n = self.n;
    flat_group a = flat_group_for(self.a, NULL), b = {.view = {NULL, 1, n, n, self.sides}}, x = b;
    if (self.b) b = flat_group_for(self.b, NULL);
    if (self.x) x = flat_group_for(self.x, NULL);
    tiny_groups all = tiny_layout(n, self.sides, many.count);
    all.first = scratch, all.b_form = b.view, all.x_form = x.view;
    all.is_by_columns = a.view.row_step == 1, all.inverts = self.x && !self.b;
    if (all.inverts) all.units = all.row_factors;
    a.view.at = all.first, b.view.at = all.first + all.b, x.view.at = all.first + all.x;
    a.step = b.step = x.step = all.step;
    for (int first = 0; first < many.count; first += all.count * LANES) {
        nd_group some = groups_from(many, first, all.count);
        all.count = vectors_for(some.count);
        pack_flat(&a, some);
        if (self.b) pack_flat(&b, some);
        for (int g = 0; all.inverts && first == 0 && g < all.count; g++)
            set_identity(view_of_group(&b, g));
        solve_any_tiny(&all, n);
        if (self.x) unpack_flat(&x, some);
        for (int g = 0; g < all.count; g++) {
            if (self.x)
                unpack_info(self.info, lanes_from(some, g * LANES), all.info[g]);
            else
                unpack_determinant(call, lanes_from(some, g * LANES), tiny_determinant(&all, g, n));
        }
    }
}

static bool plan_tiny(const nd_call *call, int n, int sides, nd_simd_plan *plan) {
    tiny_groups all = tiny_layout(n, sides, call->batch);
    plan_groups(plan, solve_tiny_groups, all.count * all.step,
                n * (n * (n + 2 * sides + 4) + 10 * sides));
    widen_groups(plan, larger(plan->group_size, 8 * all.count * LANES));
    return true;
}

#endif
