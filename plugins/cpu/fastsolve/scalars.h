/* Vectors of the dtype's own numbers, real or complex. A complex one keeps its parts in two
 * vectors, so its arithmetic moves nothing between lanes. */
#ifndef ND_SIMD_SCALARS_H
#define ND_SIMD_SCALARS_H

#include "vector.h"

enum { PARTS = ND_COMPLEX ? 2 : 1 };

#if ND_COMPLEX

typedef struct vscalar {
    vreal re, im;
} vscalar;

INLINE vscalar s_make(vreal re, vreal im) { return (vscalar){re, im}; }
INLINE vreal s_real(vscalar x) { return x.re; }
INLINE vreal s_imag(vscalar x) { return x.im; }

INLINE vscalar s_mul(vscalar a, vscalar b) {
    return s_make(v_fnma(a.im, b.im, a.re * b.re), v_fma(a.im, b.re, a.re * b.im));
}

/* a b + c */
INLINE vscalar s_fma(vscalar a, vscalar b, vscalar c) {
    return s_make(v_fnma(a.im, b.im, v_fma(a.re, b.re, c.re)),
                  v_fma(a.im, b.re, v_fma(a.re, b.im, c.im)));
}

/* |x|^2 + sum, and |x|^2 */
INLINE vreal s_add_square(vscalar x, vreal sum) {
    return v_fma(x.im, x.im, v_fma(x.re, x.re, sum));
}
INLINE vreal s_square(vscalar x) { return v_fma(x.im, x.im, x.re * x.re); }

/* |re| + |im|, and the larger of the two */
INLINE vreal s_part_sum(vscalar x) { return v_abs(x.re) + v_abs(x.im); }
INLINE vreal s_largest_part(vscalar x) { return v_max(v_abs(x.re), v_abs(x.im)); }

#else

typedef vreal vscalar;

INLINE vscalar s_make(vreal re, vreal im) { return (void)im, re; }
INLINE vreal s_real(vscalar x) { return x; }
INLINE vreal s_imag(vscalar x) { return (void)x, v_zero(); }
INLINE vscalar s_mul(vscalar a, vscalar b) { return a * b; }
INLINE vscalar s_fma(vscalar a, vscalar b, vscalar c) { return v_fma(a, b, c); }
INLINE vreal s_add_square(vscalar x, vreal sum) { return v_fma(x, x, sum); }
INLINE vreal s_square(vscalar x) { return x * x; }
INLINE vreal s_part_sum(vscalar x) { return v_abs(x); }
INLINE vreal s_largest_part(vscalar x) { return v_abs(x); }

#endif

INLINE vscalar s_from_real(vreal x) { return s_make(x, v_zero()); }
INLINE vscalar s_zero(void) { return s_from_real(v_zero()); }
INLINE vscalar s_one(void) { return s_from_real(v_all(1)); }
INLINE vscalar s_nan(void) { return s_make(v_all((real)NAN), v_all((real)NAN)); }
INLINE vscalar s_conj(vscalar x) { return s_make(s_real(x), -s_imag(x)); }
INLINE vscalar s_negate(vscalar x) { return s_make(-s_real(x), -s_imag(x)); }

INLINE vscalar s_add(vscalar a, vscalar b) {
    return s_make(s_real(a) + s_real(b), s_imag(a) + s_imag(b));
}

INLINE vscalar s_sub(vscalar a, vscalar b) {
    return s_make(s_real(a) - s_real(b), s_imag(a) - s_imag(b));
}

/* c - a b */
INLINE vscalar s_fnma(vscalar a, vscalar b, vscalar c) {
    vscalar x =
        s_make(v_fnma(s_real(a), s_real(b), s_real(c)), v_fnma(s_real(a), s_imag(b), s_imag(c)));
    if (!ND_COMPLEX) return x;
    return s_make(v_fma(s_imag(a), s_imag(b), s_real(x)), v_fnma(s_imag(a), s_real(b), s_imag(x)));
}

/* x r, and x r + c, for a real r */
INLINE vscalar s_scale(vscalar x, vreal r) { return s_make(s_real(x) * r, s_imag(x) * r); }
INLINE vscalar s_scale_add(vscalar x, vreal r, vscalar c) {
    return s_make(v_fma(s_real(x), r, s_real(c)), v_fma(s_imag(x), r, s_imag(c)));
}

INLINE vscalar s_select(vmask m, vscalar yes, vscalar no) {
    return s_make(v_select(m, s_real(yes), s_real(no)), v_select(m, s_imag(yes), s_imag(no)));
}

INLINE vmask s_is_zero(vscalar x) { return v_is_zero(ND_COMPLEX ? s_part_sum(x) : s_real(x)); }

INLINE vscalar s_sum_across(vscalar x) {
    return s_make(v_sum_across(s_real(x)), v_sum_across(s_imag(x)));
}

/* |x|, for any finite x. */
INLINE vreal s_abs(vscalar x) {
    if (!ND_COMPLEX) return v_abs(s_real(x));
    vreal power = v_power_below(s_largest_part(x));
    return v_sqrt(s_square(s_scale(x, v_inverse_power(power)))) * power;
}

/* 1 / x, where |x|^2 is in range if x is complex. */
INLINE vscalar s_reciprocal(vscalar x) {
    return ND_COMPLEX ? s_scale(s_conj(x), 1 / s_square(x)) : s_from_real(1 / s_real(x));
}

#endif
