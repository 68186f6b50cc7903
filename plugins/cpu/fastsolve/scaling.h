/* Keeps eliminations away from the ends of the range, by powers of two. A lane that needs no scale
 * gets exactly 1, so it is the same whether or not its neighbours do. */
#ifndef ND_SIMD_SCALING_H
#define ND_SIMD_SCALING_H

#include "packing.h"

enum {
    SAFE_EXPONENT = BIAS / 3,             /* multipliers between rows within this stay in range */
    ROOM_EXPONENT = 24,                   /* what is left for growth below overflow */
    LIFT_EXPONENT = BY_PRECISION(48, 108) /* even, and more than takes subnormals out of being so */
};

INLINE view row_of(view x, int row) {
    return (view){entry(x, row, 0), 0, x.column_step, 1, x.columns};
}
INLINE view side_of(view x, int column) {
    return (view){entry(x, 0, column), x.row_step, 0, x.rows, 1};
}

INLINE vreal largest_in(view x) {
    vreal largest = v_zero();
    for (int i = 0; i < x.rows; i++)
        for (int j = 0; j < x.columns; j++)
            largest = v_max(s_largest_part(*entry(x, i, j)), largest);
    return largest;
}

OUT_OF_LINE void scale_by(const view *x, vreal factor) {
    for (int i = 0; i < x->rows; i++)
        for (int j = 0; j < x->columns; j++) *entry(*x, i, j) = s_scale(*entry(*x, i, j), factor);
}

/* Numbers are scaled down only while quotients by the smallest of them keep room to grow. With
 * `across`, all the lanes belong to one matrix. */
OUT_OF_LINE vreal least_factor_for(const view *x, bool across) {
    vreal least = v_all(REAL_MAX);
    for (int i = 0; i < x->rows; i++)
        for (int j = 0; j < x->columns; j++) {
            vreal size = s_largest_part(*entry(*x, i, j));
            least = v_select(v_is_zero(size), least, v_min(size, least));
        }
    if (across) least = -v_max_across(-least);
    return v_min(v_power_of_two(-BIAS / 2 - 1) * v_inverse_power(v_power_below(least)), v_all(1));
}

/* Given the least and the most of the rows' largest elements. */
INLINE vmask are_extreme_rows(vreal least, vreal most) {
    return v_less(least, v_power_of_two(-SAFE_EXPONENT)) |
           v_less_equal(v_power_of_two(SAFE_EXPONENT + 1), most);
}

/* The most by which a row may be raised, given its largest right-hand side. That binds only if the
 * solution overflows, and keeps the infinity from spreading to all of it as NaN. */
INLINE vreal most_factor_for(vreal side) {
    return v_min(v_inverse_power(v_power_below(side)), v_all(1)) * v_power_of_two(BIAS - 1);
}

/* Scales each extreme row of A, and gives every row's factor. `factors` starts as the largest
 * right-hand side of each row. */
OUT_OF_LINE void scale_rows(const view *a, bool across, vreal *factors) {
    for (int i = 0; i < a->rows; i++) {
        view row = row_of(*a, i);
        vreal largest = across ? v_max_across(largest_in(row)) : largest_in(row);
        vreal to_one = v_inverse_power(v_power_below(largest));
        vreal down = v_max(to_one * v_power_of_two(SAFE_EXPONENT), least_factor_for(&row, across));
        vreal up = v_min(to_one * v_power_of_two(-SAFE_EXPONENT), most_factor_for(factors[i]));
        factors[i] = v_select(are_extreme_rows(largest, largest),
                              v_select(v_less(largest, v_all(1)), up, down), v_all(1));
        scale_by(&row, factors[i]);
    }
}

INLINE bool has_extreme_row(view a, bool across) {
    vreal least = v_all(1), most = v_all(1);
    for (int i = 0; i < a.rows; i++) {
        vreal largest = largest_in(row_of(a, i));
        if (across) largest = v_max_across(largest);
        least = v_min(largest, least);
        most = v_max(largest, most);
    }
    return m_any(are_extreme_rows(least, most));
}

INLINE vmask is_tiny(vreal largest) {
    return v_less(largest, v_power_of_two(-BIAS / 2)) & v_greater(largest, v_zero());
}

INLINE vmask is_huge(vreal largest) {
    return v_less_equal(v_power_of_two(BIAS + 1 - ROOM_EXPONENT), largest);
}

/* Scales x if it is near an end of the range, and by little, so that small elements survive beside
 * large ones. Returns the factor that undoes this. */
OUT_OF_LINE vreal rescue(const view *x, bool across) {
    vreal largest = across ? v_max_across(largest_in(*x)) : largest_in(*x);
    if (!m_any(is_tiny(largest) | is_huge(largest))) return v_all(1);
    vreal down = v_max(v_power_of_two(-ROOM_EXPONENT), least_factor_for(x, across));
    vreal factor = v_select(is_tiny(largest), v_power_of_two(LIFT_EXPONENT),
                            v_select(is_huge(largest), down, v_all(1)));
    scale_by(x, factor);
    return v_inverse_power(factor);
}

/* Divides by a pivot of any size, with products alone where they are fused. A quotient that can be
 * represented is exact, so that a repeated row gives a pivot of 0. */
typedef struct divisor {
    vscalar pivot; /* times the scale, and if complex times a part of it again */
    vreal scale, denominator, reciprocal;
} divisor;

INLINE divisor divisor_for(vscalar pivot) {
    if (!ND_COMPLEX && !FUSES) return (divisor){.pivot = pivot};
    vreal scale = v_inverse_power(v_power_below(s_largest_part(pivot) * 4));
    pivot = s_scale(pivot, scale);
    vreal denominator = ND_COMPLEX ? s_square(pivot) : s_real(pivot);
    /* A quotient by infinity is one of 0 by 1. */
    vmask is_infinite = v_less(v_all(REAL_MAX), v_abs(denominator));
    denominator = v_select(is_infinite, v_all(1), denominator);
    /* A complex number is turned before it is scaled, so that an overflow makes no NaN. Only an
     * extreme pivot needs some of its scale first. */
    if (ND_COMPLEX) {
        vreal early = v_min(v_max(scale * v_power_of_two(-BIAS / 2), v_min(scale, v_all(1))),
                            v_power_of_two(FRACTION_BITS + 2));
        early = v_max(early, v_power_of_two(-4));
        pivot = s_scale(pivot, early);
        scale *= v_inverse_power(early);
    }
    return (divisor){s_select(is_infinite, s_one(), pivot), v_select(is_infinite, v_zero(), scale),
                     denominator, 1 / denominator};
}

INLINE vreal refined_quotient(vreal x, const divisor *by) {
    if (!FUSES) return x / by->denominator;
    vreal rough = x * by->reciprocal;
    vreal refined = v_fma(v_fnma(rough, by->denominator, x), by->reciprocal, rough);
    return v_select(v_is_finite(rough), refined, rough);
}

INLINE vscalar divide(vscalar x, const divisor *by) {
    if (!ND_COMPLEX && !FUSES) return s_from_real(s_real(x) / s_real(by->pivot));
    if (!ND_COMPLEX) return s_from_real(refined_quotient(s_real(x) * by->scale, by));
    vreal re = s_real(x), im = s_imag(x), by_re = s_real(by->pivot), by_im = s_imag(by->pivot);
    return s_make(refined_quotient(v_fma(im, by_im, re * by_re) * by->scale, by),
                  refined_quotient((im * by_re - re * by_im) * by->scale, by));
}

#endif
