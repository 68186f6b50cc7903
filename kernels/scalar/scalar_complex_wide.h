/* The complex functions that c64 computes in c128: the inverse trigonometric and hyperbolic ones,
 * and the relatives of exp and log. The sign of a zero picks the side of a branch cut, and
 * infinities and NaN follow the array API standard. scalar.h includes this after c128's others. */
#ifndef ND_SCALAR_COMPLEX_WIDE_H
#define ND_SCALAR_COMPLEX_WIDE_H

#define ND_LN_2 0.6931471805599453

ND_SCALAR nd_c128 nd_swap_parts(nd_c128 z) { return nd_make_c128(z.im, z.re); }

ND_SCALAR_OUTLINED nd_c128 nd_outlined_log(nd_c128 z) { return nd_log_c128(z); }
ND_SCALAR_OUTLINED nd_c128 nd_outlined_sqrt(nd_c128 z) { return nd_sqrt_c128(z); }
ND_SCALAR_OUTLINED nd_f64 nd_outlined_atan2(nd_f64 y, nd_f64 x) { return nd_atan2_f64(y, x); }

ND_SCALAR_OUTLINED nd_c128 nd_complex_expm1_c128(nd_c128 z) {
    nd_c128 power = nd_exp_c128(z);
    if (!(nd_abs_f64(z.re) < 1)) return nd_make_c128(power.re - 1, power.im);
    nd_f64 sine = nd_sin_f64(z.im / 2), versine = 2 * sine * sine;
    /* Adding 0 turns -0 into the 0 that the array API standard asks for. */
    return nd_make_c128(nd_expm1_f64(z.re) * (1 - versine) - versine + 0, power.im);
}

ND_SCALAR_OUTLINED nd_c128 nd_complex_log1p_c128(nd_c128 z) {
    nd_f64 x = z.re, y = z.im;
    if (!(x > -0.5 && x < 1 && nd_abs_f64(y) < 1)) return nd_outlined_log(nd_make_c128(1 + x, y));
    /* |1 + z|^2 - 1 is 2x + x^2 + y^2. The terms may cancel, so their rounding errors are kept. */
    nd_f64 xx = x * x, yy = y * y, sum = 2 * x + xx;
    nd_f64 lost = (xx - (sum - 2 * x)) + fma(x, x, -xx) + fma(y, y, -yy);
    return nd_make_c128(nd_log1p_f64((sum + yy) + lost) / 2, nd_outlined_atan2(y, 1 + x));
}

/* On the axes the real functions take over, which are exact at the powers of their base. */
ND_SCALAR_OUTLINED nd_c128 nd_complex_log2_c128(nd_c128 z) {
    nd_c128 w = nd_scale_c128(nd_outlined_log(z), 1.4426950408889634);
    if (z.re == 0 || z.im == 0) w.re = nd_log2_f64(nd_larger_part_c128(z));
    return w;
}

ND_SCALAR_OUTLINED nd_c128 nd_complex_log10_c128(nd_c128 z) {
    nd_c128 w = nd_scale_c128(nd_outlined_log(z), 0.4342944819032518);
    if (z.re == 0 || z.im == 0) w.re = nd_log10_f64(nd_larger_part_c128(z));
    return w;
}

/* With z = cos(u + iv), the real part of z is cos u cosh v. `leg` is sin u cosh v, or a positive
 * number where only its sign matters, so the two give the angle. */
typedef struct nd_arc {
    nd_f64 leg, v; /* neither is negative */
} nd_arc;

/* Kahan's method, by the roots of 1 - z and 1 + z. In the first quadrant nothing cancels. */
ND_SCALAR_OUTLINED nd_arc nd_arc_of(nd_c128 z) {
    nd_f64 x = nd_abs_f64(z.re), y = nd_abs_f64(z.im);
    nd_arc arc = {1, y};
    if (x > 0x1p28 || y > 0x1p28) {
        arc.leg = y;
        arc.v = nd_outlined_log(z).re + ND_LN_2;
    } else if (!(x < 0x1p-28 && y < 0x1p-28)) {
        nd_c128 below = nd_outlined_sqrt(nd_make_c128(1 - x, y));
        nd_c128 above = nd_outlined_sqrt(nd_make_c128(1 + x, y));
        if (x != 0) arc.leg = below.re * above.re + below.im * above.im;
        arc.v = nd_asinh_f64(below.re * above.im + below.im * above.re);
    }
    return arc;
}

ND_SCALAR nd_c128 nd_complex_asin_c128(nd_c128 z) {
    nd_arc arc = nd_arc_of(z);
    return nd_make_c128(nd_outlined_atan2(z.re, arc.leg), arc.v * nd_unit_like_c128(z.im));
}

ND_SCALAR nd_c128 nd_complex_acos_c128(nd_c128 z) {
    nd_arc arc = nd_arc_of(z);
    return nd_make_c128(nd_outlined_atan2(arc.leg, z.re), -arc.v * nd_unit_like_c128(z.im));
}

ND_SCALAR nd_c128 nd_complex_asinh_c128(nd_c128 z) {
    return nd_swap_parts(nd_complex_asin_c128(nd_swap_parts(z)));
}

ND_SCALAR nd_c128 nd_complex_acosh_c128(nd_c128 z) {
    nd_c128 w = nd_complex_acos_c128(z);
    return nd_make_c128(nd_abs_f64(w.im), w.re * nd_unit_like_c128(z.im));
}

ND_SCALAR_OUTLINED nd_c128 nd_complex_atanh_c128(nd_c128 z) {
    nd_f64 x = nd_abs_f64(z.re), y = nd_abs_f64(z.im), size = nd_larger_part_c128(z);
    nd_c128 w = {0, isnan(y) ? y : 1.5707963267948966};
    if (!nd_isinf_c128(z) && size > 0x1p60) {
        /* The real part of 1 / z, with no square that could overflow. */
        w.re = x / size / nd_abs_squared_c128(nd_make_c128(x / size, y / size)) / size;
    } else if (!nd_isinf_c128(z)) {
        w.im = nd_outlined_atan2(2 * y, (1 - x) * (1 + x) - y * y) / 2;
        if (x == 1 && y < 0x1p-60)
            w.re = (ND_LN_2 - nd_log_f64(y)) / 2;
        else if (x != 0)
            w.re = nd_log1p_f64(4 * x / ((1 - x) * (1 - x) + y * y)) / 4;
    }
    return nd_make_c128(w.re * nd_unit_like_c128(z.re), w.im * nd_unit_like_c128(z.im));
}

ND_SCALAR nd_c128 nd_complex_atan_c128(nd_c128 z) {
    return nd_swap_parts(nd_complex_atanh_c128(nd_swap_parts(z)));
}

#define ND_THROUGH_C128(name)                                                                      \
    ND_SCALAR nd_c64 nd_complex_##name##_c64(nd_c64 z) {                                           \
        return nd_cast_c64_from_c128(nd_complex_##name##_c128(nd_widen_c64(z)));                   \
    }
ND_THROUGH_C128(expm1)
ND_THROUGH_C128(log1p)
ND_THROUGH_C128(log2)
ND_THROUGH_C128(log10)
ND_THROUGH_C128(asin)
ND_THROUGH_C128(acos)
ND_THROUGH_C128(atan)
ND_THROUGH_C128(asinh)
ND_THROUGH_C128(acosh)
ND_THROUGH_C128(atanh)
#undef ND_THROUGH_C128
#undef ND_LN_2

#endif
