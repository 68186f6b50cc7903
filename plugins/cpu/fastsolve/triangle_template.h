/* Divides right-hand sides by a triangle. In both forms the sides are a view whose rows are
 * contiguous: a group has a vscalar for each side, and a block has LANES sides in each. */
#ifndef ND_SIMD_TRIANGLE_TEMPLATE_H
#define ND_SIMD_TRIANGLE_TEMPLATE_H

#include "multiply.h"
#include "scaling.h"

enum {
    PANEL = 4,        /* the columns that are eliminated together, from registers */
    BLOCK_PANEL = 16, /* the same for a block, by the product kernel; a multiple of LANES */
    PANEL_SIDES = (VECTOR_REGISTERS == 32 ? 4 : 2) / PARTS
};

INLINE view view_from(view x, int row, int column) {
    return (view){entry(x, row, column), x.row_step, x.column_step, x.rows - row,
                  x.columns - column};
}

INLINE view upside_down(view x) {
    return (view){entry(x, x.rows - 1, 0), -x.row_step, x.column_step, x.rows, x.columns};
}

INLINE view diagonal_of(view x) {
    return (view){x.at, x.row_step + x.column_step, 0, smaller(x.rows, x.columns), 1};
}

INLINE void apply_to_sides(view l, const divisor *pivots, vscalar *b, ptrdiff_t pitch, int sides) {
    vscalar known[PANEL][PANEL_SIDES];
    UNROLLED for (int k = 0; k < PANEL; k++) {
        if (k == l.rows) return;
        UNROLLED for (int j = 0; j < sides; j++) {
            vscalar x = b[j];
            UNROLLED for (int t = 0; t < k; t++) x = s_fnma(known[t][j], *entry(l, k, t), x);
            b[j] = known[k][j] = pivots ? divide(x, &pivots[k]) : x;
        }
        b += pitch;
    }
    for (int i = PANEL; i < l.rows; i++, b += pitch) {
        vscalar x[PANEL_SIDES];
        UNROLLED for (int j = 0; j < sides; j++) x[j] = b[j];
        UNROLLED for (int t = 0; t < PANEL; t++) {
            vscalar factor = *entry(l, i, t);
            UNROLLED for (int j = 0; j < sides; j++) x[j] = s_fnma(known[t][j], factor, x[j]);
        }
        UNROLLED for (int j = 0; j < sides; j++) b[j] = x[j];
    }
}

/* Solves for B's first rows with the first PANEL columns of a lower triangle, and takes their terms
 * from the rows below. */
OUT_OF_LINE void apply_panel(const view *lower, bool unit, const view *sides) {
    view l = *lower, b = *sides;
    divisor divisors[PANEL];
    for (int k = 0; !unit && k < smaller(l.rows, PANEL); k++)
        divisors[k] = divisor_for(*entry(l, k, k));
    const divisor *pivots = unit ? NULL : divisors;
    int j = 0;
    for (; j + PANEL_SIDES <= b.columns; j += PANEL_SIDES)
        apply_to_sides(l, pivots, b.at + j, b.row_step, PANEL_SIDES);
    for (; PANEL_SIDES > 1 && j < b.columns; j++)
        apply_to_sides(l, pivots, b.at + j, b.row_step, 1);
}

/* An upper triangle is a lower one that is read from its end. */
static void divide_group(view t, bool upper, bool unit, view b) {
    if (upper)
        t = upside_down(transposed_view(upside_down(transposed_view(t)))), b = upside_down(b);
    for (int k = 0; k < t.rows; k += PANEL) {
        view panel = view_from(t, k, k), rest = view_from(b, k, 0);
        apply_panel(&panel, unit, &rest);
    }
}

/* The sides are the rows of a block, so they are multiplied by the triangle's transpose. */
typedef struct block_triangle {
    right_factor transpose;
    bool upper, unit;
} block_triangle;

/* Solves for `width` rows of B from row `first` on, and takes their terms from the rows still to be
 * solved. `spare` has room for a square of BLOCK_PANEL. */
static void apply_block_panel(const block_triangle *t, int first, int width, view b,
                              vscalar *spare) {
    view corner = {spare, BLOCK_PANEL, 1, width, width}, solved = view_from(b, first, 0);
    right_factor others = t->transpose;
    others.first_row += first;
    others.first_column += first;
    for (int i = 0; i < width; i++)
        for (int j = t->upper ? i : 0, end = t->upper ? width : i + 1; j < end; j++)
            *entry(corner, i, j) = factor_element(&others, j, i);
    solved.rows = width;
    divide_group(corner, t->upper, t->unit, solved);
    int next = t->upper ? 0 : first + width, count = t->upper ? first : b.rows - next;
    others.first_column += next - first;
    if (count > 0)
        multiply_blocks((block){entry(b, next, 0), b.row_step}, SUBTRACT_PRODUCT,
                        (block){solved.at, b.row_step}, &others, b.columns, count, width);
}

static void divide_block(const block_triangle *t, view b, vscalar *spare) {
    for (int done = 0; done < b.rows; done += BLOCK_PANEL) {
        int width = smaller(b.rows - done, BLOCK_PANEL);
        apply_block_panel(t, t->upper ? b.rows - done - width : done, width, b, spare);
    }
}

/* The rows that one step exchanges with its own, and in which lanes. */
typedef struct exchange_list {
    int count;
    ptrdiff_t offsets[LANES];
    vmask lanes[LANES];
} exchange_list;

INLINE void exchange_columns(const exchange_list *with, vscalar *top, int columns) {
    vscalar old[PANEL], new[PANEL];
    UNROLLED for (int j = 0; j < columns; j++) old[j] = new[j] = top[j];
    for (int i = 0; i < with->count; i++) {
        vscalar *row = top + with->offsets[i];
        vmask lanes = with->lanes[i];
        UNROLLED for (int j = 0; j < columns; j++) {
            vscalar x = row[j];
            new[j] = s_select(lanes, x, new[j]);
            row[j] = s_select(lanes, old[j], x);
        }
    }
    UNROLLED for (int j = 0; j < columns; j++) top[j] = new[j];
}

/* Exchanges row k of a group with each lane's own `other`, which is `least` or later. It goes
 * through those rows or through the lanes, whichever are fewer. */
OUT_OF_LINE void exchange_in_group(const view *group, int k, vreal other, int least) {
    if (m_all(v_equal(other, v_all((real)k)))) return;
    view x = *group;
    exchange_list with;
    bool by_lanes = x.rows - least > LANES;
    with.count = by_lanes ? LANES : x.rows - least;
    for (int i = 0; i < with.count; i++) {
        real row = by_lanes ? other[i] : (real)(least + i);
        with.offsets[i] = ((int)row - k) * x.row_step;
        with.lanes[i] =
            by_lanes ? v_equal(v_lane_numbers(), v_all((real)i)) : v_equal(other, v_all(row));
    }
    int j = 0;
    for (; j + PANEL / PARTS <= x.columns; j += PANEL / PARTS)
        exchange_columns(&with, entry(x, k, j), PANEL / PARTS);
    for (; j < x.columns; j++) exchange_columns(&with, entry(x, k, j), 1);
}

static void exchange_in_block(view x, int k, int other) {
    vscalar *top = entry(x, k, 0), *row = entry(x, other, 0);
    for (int j = 0; other != k && j < x.columns; j++) {
        vscalar old = top[j];
        top[j] = row[j];
        row[j] = old;
    }
}

/* The place from 1 of the first 0 on a diagonal, given that of the elements before k. */
INLINE vreal note_zero(vreal info, vscalar pivot, int k) {
    return v_select(v_is_zero(info) & s_is_zero(pivot), v_all((real)(k + 1)), info);
}

/* Scales extreme sides, and returns whether there were any. */
static bool rescue_sides(view b, vreal *units) {
    bool any = false;
    for (int j = 0; j < b.columns; j++) {
        view side = side_of(b, j);
        vreal largest = largest_in(side);
        bool is_extreme = m_any(is_tiny(largest) | is_huge(largest));
        units[j] = is_extreme ? rescue(&side, false) : v_all(1);
        any |= is_extreme;
    }
    return any;
}

/* Undoes that, unless `units` is NULL, and makes the lanes that have an `info` NaN. */
static void finish_sides(view x, const vreal *units, vreal info) {
    for (int j = 0; (units || !m_all(v_is_zero(info))) && j < x.columns; j++) {
        view side = side_of(x, j);
        scale_by(&side, v_select(v_is_zero(info), units ? units[j] : v_all(1), v_all((real)NAN)));
    }
}

static void set_identity(view b) {
    for (int i = 0; i < b.rows; i++) {
        for (int j = 0; j < b.columns; j++) *entry(b, i, j) = s_zero();
        *entry(b, i, i) = s_one();
    }
}

/* A block takes this many sides at a time, or more if they are short. */
static int sides_at_once(int n) { return (n > BLOCK_PANEL ? 4 : 16) * LANES; }

/* Some sides of one matrix. Without a B, they are the identity's. */
typedef struct side_range {
    int64_t matrix, first;
    int count;
} side_range;

static nd_operand sides_as_rows(const nd_operand *b, side_range some) {
    nd_operand rows = nd_transposed(*b);
    rows.data = (real *)b->data + some.first * b->column_stride * PARTS;
    rows.rows = some.count;
    return rows;
}

static view pack_sides(vscalar *to, int n, const nd_operand *b, side_range some) {
    view x = {to, vectors_for(some.count), 1, n, vectors_for(some.count)};
    if (b) {
        nd_operand rows = sides_as_rows(b, some);
        pack_block((block){x.at, x.row_step}, &rows, some.matrix);
        return x;
    }
    memset(to, 0, (size_t)(n * x.columns) * sizeof *to);
    for (int j = 0; j < some.count; j++) s_set(entry(x, (int)some.first + j, 0), j, s_one());
    return x;
}

static void unpack_sides(const nd_operand *to, side_range some, view x) {
    nd_operand rows = sides_as_rows(to, some);
    unpack_block(&rows, some.matrix, (block){x.at, x.row_step});
}

#endif
