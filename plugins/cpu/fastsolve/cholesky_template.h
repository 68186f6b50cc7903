/* CHOLESKY and POTRF, a panel of columns at a time from the left. */
#include "multiply.h"
#include "scaling.h"
#include "tuning.h"

enum { CHOLESKY_PANEL = 4, CHOLESKY_BLOCK_PANEL = 12 };

/* A and L with the triangle in question below the diagonal. POTRF keeps the other one. */
typedef struct cholesky_call {
    nd_operand a, l;
    const nd_operand *info;
    int n;
    bool in_place;
} cholesky_call;

INLINE cholesky_call cholesky_call_of(const nd_call *call) {
    bool in_place = call->routine == ND_LAPACK_POTRF;
    nd_operand a = call->operands[ND_CHOLESKY_A];
    if (call->flags & ND_LAPACK_UPPER) a = nd_transposed(a);
    return (cholesky_call){a, in_place ? a : call->operands[ND_CHOLESKY_L],
                           &call->operands[in_place ? ND_POTRF_INFO : ND_CHOLESKY_INFO],
                           (int)a.rows, in_place};
}

/* Only a tiny matrix needs a scale, and its diagonal shows that. */
INLINE vreal lift_for(vreal largest_diagonal, int exponent) {
    return v_select(is_tiny(largest_diagonal), v_power_of_two(exponent), v_all(1));
}

INLINE vreal note_minor(vreal info, vreal square, int k) {
    vmask fails = v_is_zero(info) & ~v_greater(square, v_zero());
    return v_select(fails, v_all((real)(k + 1)), info);
}

/* Factorises columns from `first` on, which lack only each other's terms, from A into L. */
INLINE vreal cholesky_panel(view l, view a, int first, int width, vreal info) {
    vscalar top[CHOLESKY_PANEL][CHOLESKY_PANEL] = {0};
    vreal reciprocals[CHOLESKY_PANEL] = {0};
    UNROLLED for (int i = 0; i < CHOLESKY_PANEL; i++) {
        if (i == width) return info;
        vreal square = s_real(*entry(a, first + i, first + i));
        UNROLLED for (int j = 0; j < i; j++) {
            vscalar x = *entry(a, first + i, first + j);
            UNROLLED for (int k = 0; k < j; k++) x = s_fnma(top[i][k], s_conj(top[j][k]), x);
            *entry(l, first + i, first + j) = top[i][j] = x = s_scale(x, reciprocals[j]);
            square = s_real(s_fnma(x, s_conj(x), s_from_real(square)));
        }
        info = note_minor(info, square, first + i);
        vreal root = v_sqrt(square);
        *entry(l, first + i, first + i) = s_from_real(root);
        if (first + i + 1 < l.rows) reciprocals[i] = 1 / root;
    }
    for (int i = first + CHOLESKY_PANEL; i < l.rows; i++) {
        vscalar x[CHOLESKY_PANEL];
        UNROLLED for (int j = 0; j < CHOLESKY_PANEL; j++) {
            x[j] = *entry(a, i, first + j);
            UNROLLED for (int k = 0; k < j; k++) x[j] = s_fnma(x[k], s_conj(top[j][k]), x[j]);
            *entry(l, i, first + j) = x[j] = s_scale(x[j], reciprocals[j]);
        }
    }
    return info;
}

/* L is column-major. It may be A itself, and must be if there are several panels. */
INLINE vreal cholesky_of_group(view l, view a, bool fails_as_nan) {
    int n = a.rows;
    vreal largest = v_zero(), info = v_zero();
    for (int k = 0; k < n; k++) largest = v_max(s_real(*entry(a, k, k)), largest);
    bool lifts = m_any(is_tiny(largest));
    if (lifts)
        scale_by(&(view){a.at, a.row_step, a.column_step, n, n}, lift_for(largest, LIFT_EXPONENT));
    for (int k = 0; k < n; k += CHOLESKY_PANEL) {
        int width = smaller(n - k, CHOLESKY_PANEL);
        if (k > 0)
            multiply_groups((block){entry(l, k, k), l.column_step}, SUBTRACT_PRODUCT,
                            (block){entry(l, k, 0), l.column_step},
                            &(group_factor){entry(l, k, 0), l.column_step, 1, true}, n - k, width,
                            k);
        info = cholesky_panel(l, a, k, width, info);
    }
    vmask spoilt = fails_as_nan ? (vmask)~v_is_zero(info) : m_none();
    /* Along the rows, or the compiler would call memset for each short column. */
    for (int i = 0; i < n; i++)
        for (int j = i + 1; j < n; j++) *entry(l, i, j) = s_zero();
    if (lifts || m_any(spoilt))
        scale_by(&(view){l.at, 1, l.column_step, n, n},
                 v_select(spoilt, v_all((real)NAN), lift_for(largest, -LIFT_EXPONENT / 2)));
    return info;
}

/* One panel, from A in the order of its memory to a dense and column-major L. */
static void cholesky_tiny_groups(const nd_call *call, nd_group many, void *scratch) {
    cholesky_call self = cholesky_call_of(call);
    int n = self.n, at_once = groups_at_once(2 * n * n, many.count);
    flat_group l = flat_group_for(&self.l, scratch), a = flat_group_for(&self.a, l.view.at + n * n);
    l.step = a.step = 2 * n * n;
    for (int first = 0; first < many.count; first += at_once * LANES) {
        nd_group some = groups_from(many, first, at_once);
        pack_flat(&a, some);
        for (int g = 0; g * LANES < some.count; g++)
            unpack_info(self.info, lanes_from(some, g * LANES),
                        cholesky_of_group(view_of_group(&l, g), view_of_group(&a, g), true));
        unpack_flat(&l, some);
    }
}

static void cholesky_groups(const nd_call *call, nd_group many, void *scratch) {
    cholesky_call self = cholesky_call_of(call);
    int n = self.n, pitch = n | 1;
    view l = {scratch, 1, pitch, n, n}, kept = {l.at + n * pitch, 1, pitch, n, n};
    for (int first = 0; first < many.count; first += LANES) {
        nd_group group = lanes_from(many, first);
        pack_group(l.at, 1, pitch, &self.a, group);
        if (self.in_place) copy_view(kept, l);
        vreal info = cholesky_of_group(l, l, !self.in_place);
        for (int j = 1; self.in_place && j < n; j++)
            for (int i = 0; i < j; i++) *entry(l, i, j) = *entry(kept, i, j);
        unpack_group(&self.l, group, l.at, 1, pitch);
        unpack_info(self.info, group, info);
    }
}

static vreal cholesky_of_block(block l, int n) {
    int vectors = vectors_for(n);
    vreal info = v_zero();
    for (int j = 0, panel = 0; j < n; j++) {
        int v = j / LANES;
        if (j % CHOLESKY_BLOCK_PANEL == 0) {
            right_factor done = adjoint_of(l, panel = j, 0);
            multiply_blocks(block_from(l, v, j), SUBTRACT_PRODUCT, block_from(l, v, 0), &done,
                            vectors - v, smaller(n - j, CHOLESKY_BLOCK_PANEL), j);
        }
        right_factor recent = adjoint_of(l, j, panel);
        multiply_blocks(block_from(l, v, j), SUBTRACT_PRODUCT, block_from(l, v, panel), &recent,
                        vectors - v, 1, j - panel);
        vscalar *column = column_of(l, j);
        vreal square = s_real(s_broadcast(column, j)), root = v_sqrt(square), reciprocal = 1 / root;
        info = note_minor(info, square, j);
        for (int i = 0; i < v; i++) column[i] = s_zero();
        column[v] = s_select(rows_from(j + 1, v), s_scale(column[v], reciprocal),
                             s_select(rows_from(j, v), s_from_real(root), s_zero()));
        for (int i = v + 1; i < vectors; i++) column[i] = s_scale(column[i], reciprocal);
    }
    return info;
}

static void cholesky_block(const nd_call *call, nd_group one, void *scratch) {
    cholesky_call self = cholesky_call_of(call);
    int n = self.n;
    block l = {scratch, pitch_for(n)}, kept = block_from(l, 0, n);
    view all = {l.at, l.pitch, 1, n, vectors_for(n)};
    pack_block(l, &self.a, one.first);
    if (self.in_place) memcpy(kept.at, l.at, (size_t)(n * l.pitch) * sizeof(vscalar));
    vreal largest = v_zero();
    for (int j = 0; j < n; j++) largest = v_max(s_real(s_broadcast(column_of(l, j), j)), largest);
    bool lifts = m_any(is_tiny(largest));
    if (lifts) scale_by(&all, v_power_of_two(LIFT_EXPONENT));
    vreal info = cholesky_of_block(l, n);
    if (lifts) scale_by(&all, v_power_of_two(-LIFT_EXPONENT / 2));
    if (info[0] != 0 && !self.in_place) scale_by(&all, v_all((real)NAN));
    for (int j = 1; self.in_place && j < n; j++)
        for (int v = 0; v * LANES < j; v++)
            column_of(l, j)[v] =
                s_select(rows_from(j, v), column_of(l, j)[v], column_of(kept, j)[v]);
    unpack_block(&self.l, one.first, l);
    unpack_integers(self.info, one, &info);
}

static bool plan_cholesky(const nd_call *call, nd_simd_plan *plan) {
    if (!fits_blocks(call, call->operands[ND_CHOLESKY_A].rows)) return false;
    int n = (int)call->operands[ND_CHOLESKY_A].rows,
        copies = call->routine == ND_LAPACK_POTRF ? 2 : 1;
    double products = n * n * (n / 6.0 + 8);
    plan->writes_nan = true;
    if (n <= CHOLESKY_PANEL && copies == 1 && nd_row_pitch(&call->operands[ND_CHOLESKY_L]) != n)
        return plan_groups(plan, cholesky_tiny_groups,
                           2 * n * n * groups_at_once(2 * n * n, call->batch), products);
    if (suits_groups(call, n, GROUP_ORDER))
        return plan_groups(plan, cholesky_groups, n * (n | 1) * copies, products);
    return plan_blocks(plan, cholesky_block, n * pitch_for(n) * copies, products / LANES + 150 * n);
}
