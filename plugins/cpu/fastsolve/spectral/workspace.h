/* How the orthogonal factorisations lay out their scratch memory, and scale what they put there.
 * Every matrix here is a column-major group. */
#ifndef ND_SIMD_WORKSPACE_H
#define ND_SIMD_WORKSPACE_H

#include "../packing.h"

/* Without a base it only counts, so one function both sizes and divides the memory. */
typedef struct arena {
    vreal *base;
    size_t used;
} arena;

INLINE vreal *take_reals(arena *memory, size_t count) {
    vreal *start = memory->base ? memory->base + memory->used : NULL;
    memory->used += count;
    return start;
}

INLINE vscalar *take_scalars(arena *memory, size_t count) {
    return (vscalar *)take_reals(memory, PARTS * count);
}

/* Long columns get an odd pitch, which spreads a row over the cache's sets. */
INLINE ptrdiff_t group_pitch(int rows) { return rows < 16 ? rows : rows | 1; }

INLINE block take_matrix(arena *memory, int rows, int columns) {
    return (block){take_scalars(memory, (size_t)(group_pitch(rows) * columns)), group_pitch(rows)};
}

INLINE bool is_wanted(const nd_operand *output) { return output->dtype != ND_DTYPE_NONE; }

INLINE vreal sign_of(vreal x) { return v_select(v_less(x, v_zero()), v_all(-1), v_all(1)); }

/* conj(a) b + c, without the negation that s_conj would leave in a loop. */
INLINE vscalar s_conj_fma(vscalar a, vscalar b, vscalar c) {
    c = s_scale_add(b, s_real(a), c);
    if (!ND_COMPLEX) return c;
    return s_make(v_fma(s_imag(a), s_imag(b), s_real(c)), v_fnma(s_imag(a), s_real(b), s_imag(c)));
}

INLINE void clear(vscalar *x, int count) {
    for (int i = 0; i < count; i++) x[i] = s_zero();
}

INLINE void conjugate(block a, int rows, int columns) {
    for (int j = 0; ND_COMPLEX && j < columns; j++)
        for (int i = 0; i < rows; i++) column_of(a, j)[i] = s_conj(column_of(a, j)[i]);
}

/* Scaled numbers are about 2^LIFT, which leaves room above for sums of their squares, and much room
 * below for the squares of what elimination leaves of them. */
enum { LIFT = BY_PRECISION(40, 400) };

/* A sum of squares under this may have lost digits to underflow, and counts as 0. */
#define LEAST_SQUARE (REAL_MIN / REAL_EPSILON)

/* Powers of two that are applied twice, since their squares may be out of range. */
typedef struct scaling {
    vreal in, out;
} scaling;

INLINE scaling scaling_for(vreal largest) {
    vbits root = ((vbits)v_power_below(largest) >> 1) + ((vbits)v_all(1) >> 1);
    vreal out = (vreal)(root & (vbits)v_all((real)INFINITY)) * v_power_of_two(-LIFT / 2);
    return (scaling){v_inverse_power(out), out};
}

INLINE vscalar scaled(vscalar x, vreal factor) { return s_scale(s_scale(x, factor), factor); }

INLINE vreal largest_of_column(const vscalar *x, int rows) {
    vreal largest = v_zero();
    for (int i = 0; i < rows; i++) largest = v_max(s_largest_part(x[i]), largest);
    return largest;
}

OUT_OF_LINE scaling scale_column(vscalar *x, int rows) {
    scaling scale = scaling_for(largest_of_column(x, rows));
    for (int i = 0; i < rows; i++) x[i] = scaled(x[i], scale.in);
    return scale;
}

/* Scales a matrix, or its lower triangle, and returns the lanes that are finite. The others become
 * zeros, on which no iteration spends any time. */
OUT_OF_LINE vmask scale_matrix(block a, int rows, int columns, bool is_lower, scaling *scale) {
    vreal largest = v_zero(), zero_or_nan = v_zero();
    for (int j = 0; j < columns; j++) {
        const vscalar *x = column_of(a, j);
        vreal of_column = v_zero();
        vscalar products = s_zero();
        for (int i = is_lower ? j : 0; i < rows; i++) {
            of_column = v_max(s_largest_part(x[i]), of_column);
            products = s_scale_add(x[i], v_zero(), products);
        }
        largest = v_max(of_column, largest);
        zero_or_nan += s_part_sum(products);
    }
    *scale = scaling_for(largest);
    vreal in = scale->in;
    vmask finite = v_is_zero(zero_or_nan);
    for (int j = 0; j < columns; j++) {
        vscalar *x = column_of(a, j);
        for (int i = is_lower ? j : 0; i < rows; i++)
            x[i] = s_select(finite, scaled(x[i], in), s_zero());
    }
    return finite;
}

/* Writes `info`, and returns what to multiply the results by: 1, or NaN where they are bad. */
INLINE vreal report_failures(const nd_operand *info, nd_group group, vmask good) {
    vreal code = v_select(good, v_zero(), v_all(1));
    unpack_integers(info, group, &code);
    return v_select(good, v_all(1), v_all((real)NAN));
}

#endif
