/* LU with partial pivoting, on matrices that are packed by rows, and the calls LU and GETRF. */
#ifndef ND_SIMD_LU_TEMPLATE_H
#define ND_SIMD_LU_TEMPLATE_H

#include "triangle_template.h"
#include "tuning.h"

/* The first largest element so far. A NaN is never chosen, but its row spreads it to a pivot. */
typedef struct pivot_search {
    vreal size, place;
} pivot_search;

INLINE void consider(pivot_search *best, vscalar x, vreal place) {
    vreal size = s_part_sum(x);
    best->place = v_select(v_greater(size, best->size), place, best->place);
    best->size = v_max(size, best->size);
}

/* Below a pivot of 0 there are only zeros, which stay. */
INLINE vscalar nonzero(vscalar pivot) { return s_select(s_is_zero(pivot), s_one(), pivot); }

/* The product is rounded first, so that a multiple of the pivot's row tends to cancel. A fused step
 * would keep the factor's rounding error, and miss that [[1, 2], [3, 6]] is singular. */
INLINE vscalar eliminated(vscalar x, vscalar factor, vscalar top) {
    return s_sub(x, s_mul(factor, top));
}

/* A NaN anywhere in a square matrix reaches the last pivot, and it is then not known to be
 * singular. */
INLINE vreal unless_nan(vreal info, vscalar last_pivot) {
    return v_select(v_is_nan(s_part_sum(last_pivot)), v_zero(), info);
}

static vmask has_nan(view x) {
    vmask found = m_none();
    for (int i = 0; i < x.rows; i++)
        for (int j = 0; j < x.columns; j++) found |= v_is_nan(s_part_sum(*entry(x, i, j)));
    return found;
}

/* Makes column k's multipliers, and takes their terms from the next `others` columns. Returns the
 * place of the pivot in the first of those. */
INLINE vreal eliminate_column(view a, int k, int others) {
    vscalar *row = entry(a, k, k), top[PANEL];
    UNROLLED for (int j = 0; j <= others; j++) top[j] = row[j];
    divisor pivot = divisor_for(nonzero(top[0]));
    vreal place = v_all((real)(k + 1));
    pivot_search best = {v_zero(), place};
    for (int i = k + 1; i < a.rows; i++, place += 1) {
        row += a.row_step;
        vscalar factor = row[0] = divide(row[0], &pivot);
        UNROLLED for (int j = 1; j <= others; j++) {
            vscalar x = row[j] = eliminated(row[j], factor, top[j]);
            if (j == 1) consider(&best, x, place);
        }
    }
    return best.place;
}

/* Eliminates the first `steps` columns; the others may be right-hand sides. Exchanges leave out the
 * earlier panels unless L is wanted. Gives each step's row from 0, and returns `info`. */
OUT_OF_LINE vreal factor_group(view a, int steps, bool wants_l, vreal *pivots) {
    vreal info = v_zero();
    for (int first = 0; first < steps; first += PANEL) {
        int end = smaller(first + PANEL, steps);
        view exchanged = view_from(a, 0, wants_l ? 0 : first);
        vreal place = v_all((real)first);
        pivot_search best = {v_zero(), place};
        for (int i = first; i < a.rows; i++, place += 1)
            consider(&best, *entry(a, i, first), place);
        for (int k = first; k < end; k++) {
            exchange_in_group(&exchanged, k, pivots[k] = best.place, k + 1);
            info = note_zero(info, *entry(a, k, k), k);
            UNROLLED for (int others = 0; others < PANEL; others++) {
                if (others == end - 1 - k) best.place = eliminate_column(a, k, others);
            }
        }
        view panel = view_from(a, first, first), rest = view_from(a, first, end);
        if (rest.columns > 0) apply_panel(&panel, true, &rest);
    }
    return info;
}

static int find_pivot(const vscalar *column, int k, int vectors) {
    int first = k / LANES;
    vreal places = v_lane_numbers() + (real)(first * LANES);
    pivot_search best = {v_zero(), v_all((real)k)};
    consider(&best, s_select(rows_from(k, first), column[first], s_zero()), places);
    for (int v = first + 1; v < vectors; v++) consider(&best, column[v], places += (real)LANES);
    vmask largest = v_equal(best.size, v_max_across(best.size));
    return (int)-v_max_across(v_select(largest, -best.place, v_all(-REAL_MAX)))[0];
}

/* A column-major panel, whose rows past the matrix's are zeros. */
static void factor_block_panel(block panel, int vectors, int columns, int steps, int *pivots) {
    vscalar *factors = column_of(panel, BLOCK_PANEL);
    for (int k = 0; k < steps; k++) {
        vscalar *column = column_of(panel, k);
        int other = pivots[k] = find_pivot(column, k, vectors), first = k / LANES;
        divisor pivot = divisor_for(nonzero(s_broadcast(column, other)));
        for (int j = 0; other != k && j < columns; j++) {
            vscalar *each = column_of(panel, j), old = s_broadcast(each, k);
            s_set(each, k, s_broadcast(each, other));
            s_set(each, other, old);
        }
        vmask below = rows_from(k + 1, first);
        factors[first] = s_select(below, divide(column[first], &pivot), s_zero());
        column[first] = s_select(below, factors[first], column[first]);
        for (int v = first + 1; v < vectors; v++)
            factors[v] = column[v] = divide(column[v], &pivot);
        for (int j = k + 1; j < columns; j++) {
            vscalar *each = column_of(panel, j), top = s_broadcast(each, k);
            each[first] = s_select(below, s_fnma(top, factors[first], each[first]), each[first]);
            for (int v = first + 1; v < vectors; v++) each[v] = s_fnma(top, factors[v], each[v]);
        }
    }
}

/* One matrix in scratch memory, whose rows are the columns of a block. */
typedef struct block_lu {
    view rows;
    int m, n;
    block panel;
    vscalar *spare, *end;
} block_lu;

static ptrdiff_t block_lu_scratch(int m, int n) {
    return vectors_for(m) * LANES * pitch_for(n) + (BLOCK_PANEL + 1) * pitch_for(m) +
           BLOCK_PANEL * BLOCK_PANEL;
}

static block block_of(view rows) { return (block){rows.at, rows.row_step}; }

static block_lu pack_block_lu(const nd_operand *a, int64_t matrix, vscalar *scratch) {
    int m = (int)a->rows, n = (int)a->columns, padded = vectors_for(m) * LANES;
    block_lu self = {.rows = {scratch, pitch_for(n), 1, m, vectors_for(n)}, .m = m, .n = n};
    self.panel = (block){entry(self.rows, padded, 0), pitch_for(m)};
    self.spare = column_of(self.panel, BLOCK_PANEL + 1);
    self.end = scratch + block_lu_scratch(m, n);
    nd_operand transpose = nd_transposed(*a);
    pack_block(block_of(self.rows), &transpose, matrix);
    memset(entry(self.rows, m, 0), 0,
           (size_t)((padded - m) * self.rows.row_step) * sizeof(vscalar));
    return self;
}

static vscalar pivot_in(const block_lu *self, int k) {
    return s_broadcast(entry(self->rows, k, 0), k);
}

/* Each panel is transposed to be factorised. Gives each step's row from 0, and returns `info`. */
static vreal factor_block(const block_lu *self, int *pivots) {
    block all = block_of(self->rows);
    block_triangle l = {part_of(all, 0, 0), false, true};
    vreal info = v_zero();
    for (int first = 0, steps = smaller(self->m, self->n); first < steps; first += BLOCK_PANEL) {
        int columns = smaller(self->n - first, BLOCK_PANEL),
            width = smaller(steps - first, BLOCK_PANEL);
        int across = vectors_for(columns), down = vectors_for(self->m - first);
        block corner = block_from(all, first / LANES, first);
        transpose_block(self->panel, corner, across, down);
        factor_block_panel(self->panel, down, columns, width, pivots + first);
        for (int k = first; k < first + width; k++)
            exchange_in_block(self->rows, k, pivots[k] += first);
        transpose_block(corner, self->panel, down, across);
        for (int k = first; k < first + width; k++) info = note_zero(info, pivot_in(self, k), k);
        if (first + columns < self->n)
            apply_block_panel(&l, first, width, view_from(self->rows, 0, (first + columns) / LANES),
                              self->spare);
    }
    return info;
}

typedef struct lu_call {
    const nd_operand *a, *factors, *pivots, *info;
} lu_call;

static lu_call lu_call_of(const nd_call *call) {
    const nd_operand *x = call->operands;
    if (call->routine == ND_LAPACK_GETRF)
        return (lu_call){&x[ND_GETRF_A], &x[ND_GETRF_A], &x[ND_GETRF_PIVOTS], &x[ND_GETRF_INFO]};
    return (lu_call){&x[ND_LU_A], &x[ND_LU_FACTORS], &x[ND_LU_PIVOTS], &x[ND_LU_INFO]};
}

/* The factors keep A's own rows, so the matrix has one scale, which only U then has to lose. */
static void lu_groups(const nd_call *call, nd_group many, void *scratch) {
    lu_call self = lu_call_of(call);
    int m = (int)self.a->rows, n = (int)self.a->columns, steps = smaller(m, n);
    view a = {scratch, n | 1, 1, m, n};
    for (int first = 0; first < many.count; first += LANES) {
        nd_group group = lanes_from(many, first);
        pack_group(a.at, a.row_step, 1, self.a, group);
        vmask is_spoilt = has_nan(a);
        if (m_any(is_spoilt)) scale_by(&a, v_select(is_spoilt, v_all((real)NAN), v_all(1)));
        vreal pivots[GROUP_ORDER], unit = rescue(&a, false),
                                   info = factor_group(a, steps, true, pivots);
        for (int k = 0; k < steps; k++) {
            view u = row_of(view_from(a, 0, k), k);
            if (!m_all(v_equal(unit, v_all(1)))) scale_by(&u, unit);
            pivots[k] += 1;
        }
        unpack_group(self.factors, group, a.at, a.row_step, 1);
        unpack_integers(self.pivots, group, pivots);
        unpack_info(self.info, group, info);
    }
}

static void lu_block(const nd_call *call, nd_group one, void *scratch) {
    lu_call self = lu_call_of(call);
    block_lu lu = pack_block_lu(self.a, one.first, scratch);
    int pivots[BLOCK_ORDER];
    if (m_any(has_nan(lu.rows))) scale_by(&lu.rows, v_all((real)NAN));
    vreal unit = rescue(&lu.rows, true), info = factor_block(&lu, pivots);
    int64_t *places = (int64_t *)self.pivots->data + one.first * self.pivots->batch_stride;
    for (int k = 0; k < smaller(lu.m, lu.n); k++) {
        vscalar *row = entry(lu.rows, k, 0);
        for (int v = k / LANES; unit[0] != 1 && v < lu.rows.columns; v++)
            row[v] = s_scale(row[v], v_select(rows_from(k, v), unit, v_all(1)));
        places[k * self.pivots->row_stride] = pivots[k] + 1;
    }
    nd_operand transpose = nd_transposed(*self.factors);
    unpack_block(&transpose, one.first, block_of(lu.rows));
    unpack_integers(self.info, one, &info);
}

static double group_lu_products(int n, int sides) {
    return n * (n * (n / 2.0 + sides + 10) + 8 * sides + 60);
}

static double block_lu_products(int n, int sides) {
    return n * (n * ((n / 4.0 + 20) / LANES + vectors_for(sides) / 2.0) + 200);
}

static bool plan_lu(const nd_call *call, nd_simd_plan *plan) {
    const nd_operand *a = &call->operands[ND_LU_A];
    if (!fits_blocks(call, a->rows) || !fits_blocks(call, a->columns)) return false;
    int m = (int)a->rows, n = (int)a->columns, mean = (m + n) / 2;
    if (suits_groups(call, larger(m, n), GROUP_ORDER))
        return plan_groups(plan, lu_groups, m * (n | 1), group_lu_products(mean, 0));
    return plan_blocks(plan, lu_block, block_lu_scratch(m, n), block_lu_products(mean, 0));
}

#endif
