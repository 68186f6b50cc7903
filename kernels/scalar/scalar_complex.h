/* Template: a complex type ND_T, whose parts are ND_PART. ND_FN and ND_CAST name its functions, and
 * ND_PART_FN those of its parts. Four times ND_HUGE is finite, and so is exp(ND_LOG_HUGE); above
 * ND_TINY nothing is lost to subnormals. Infinities and NaN follow C's Annex G where NumPy does. */

ND_SCALAR ND_T ND_FN(make)(ND_PART re, ND_PART im) {
    ND_T z = {re, im};
    return z;
}

ND_SCALAR ND_T ND_FN(scale)(ND_T a, ND_PART by) { return ND_FN(make)(a.re * by, a.im * by); }

ND_SCALAR ND_PART ND_FN(larger_part)(ND_T a) {
    return ND_PART_FN(maximum)(ND_PART_FN(abs)(a.re), ND_PART_FN(abs)(a.im));
}

/* 1 or -1. A NaN's sign depends on how it was computed, so it does not count. */
ND_SCALAR ND_PART ND_FN(unit_like)(ND_PART x) { return isnan(x) ? 1 : ND_PART_FN(copysign)(1, x); }

ND_SCALAR ND_T ND_FN(add)(ND_T a, ND_T b) { return ND_FN(make)(a.re + b.re, a.im + b.im); }
ND_SCALAR ND_T ND_FN(sub)(ND_T a, ND_T b) { return ND_FN(make)(a.re - b.re, a.im - b.im); }
ND_SCALAR ND_T ND_FN(negative)(ND_T a) { return ND_FN(make)(-a.re, -a.im); }
ND_SCALAR ND_T ND_FN(conj)(ND_T a) { return ND_FN(make)(a.re, -a.im); }
ND_SCALAR ND_PART ND_FN(real)(ND_T a) { return a.re; }
ND_SCALAR ND_PART ND_FN(imag)(ND_T a) { return a.im; }
ND_SCALAR ND_PART ND_FN(abs)(ND_T a) { return ND_PART_FN(hypot)(a.re, a.im); }
ND_SCALAR ND_PART ND_FN(abs_squared)(ND_T a) { return a.re * a.re + a.im * a.im; }
ND_SCALAR ND_T ND_FN(where)(nd_bool condition, ND_T a, ND_T b) { return condition ? a : b; }

ND_SCALAR ND_T ND_FN(round)(ND_T a) {
    return ND_FN(make)(ND_PART_FN(round)(a.re), ND_PART_FN(round)(a.im));
}

ND_SCALAR nd_bool ND_FN(isnan)(ND_T a) { return isnan(a.re) || isnan(a.im); }
ND_SCALAR nd_bool ND_FN(isinf)(ND_T a) { return ND_PART_FN(isinf)(a.re) | ND_PART_FN(isinf)(a.im); }
ND_SCALAR nd_bool ND_FN(isfinite)(ND_T a) { return ND_PART_FN(isfinite)(ND_FN(larger_part)(a)); }
ND_SCALAR nd_bool ND_FN(equal)(ND_T a, ND_T b) { return a.re == b.re && a.im == b.im; }
ND_SCALAR nd_bool ND_FN(not_equal)(ND_T a, ND_T b) { return !ND_FN(equal)(a, b); }

/* The order is lexicographic, and a NaN in either part is unordered. */
ND_SCALAR nd_bool ND_FN(less)(ND_T a, ND_T b) {
    return a.re == b.re ? a.im < b.im : a.re < b.re && !isnan(a.im) && !isnan(b.im);
}

ND_SCALAR nd_bool ND_FN(less_equal)(ND_T a, ND_T b) {
    return ND_FN(less)(a, b) || ND_FN(equal)(a, b);
}

ND_SCALAR ND_T ND_FN(minimum)(ND_T a, ND_T b) {
    return ND_FN(isnan)(a) || ND_FN(less_equal)(a, b) ? a : b;
}

ND_SCALAR ND_T ND_FN(maximum)(ND_T a, ND_T b) {
    return ND_FN(isnan)(a) || ND_FN(less_equal)(b, a) ? a : b;
}

ND_SCALAR ND_T ND_FN(mul)(ND_T a, ND_T b) {
    return ND_FN(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

/* A power of two whose square takes `a` away from both ends of the range. */
ND_SCALAR ND_PART ND_FN(safe_root_scale)(ND_T a) {
    ND_PART size = ND_FN(larger_part)(a);
    return size > ND_HUGE ? (ND_PART)0.5 : size < ND_TINY ? (ND_PART)4294967296.0 : 1;
}

/* Such a square. */
ND_SCALAR ND_PART ND_FN(safe_scale)(ND_T a) {
    ND_PART size = ND_PART_FN(abs)(a.re) + ND_PART_FN(abs)(a.im);
    ND_PART down = size > ND_HUGE ? (ND_PART)0.25 : 1;
    return size < ND_TINY ? (ND_PART)0x1p64 : down;
}

/* Smith's method, which squares nothing. Operands are scaled away from the ends of the range. */
ND_SCALAR ND_T ND_FN(div)(ND_T a, ND_T b) {
    if (b.re == 0 && b.im == 0) return ND_FN(scale)(a, ND_INFINITY);
    ND_PART a_scale = ND_FN(safe_scale)(a), b_scale = ND_FN(safe_scale)(b);
    a = ND_FN(scale)(a, a_scale);
    b = ND_FN(scale)(b, b_scale);
    if (ND_PART_FN(abs)(b.re) < ND_PART_FN(abs)(b.im)) {
        a = ND_FN(make)(a.im, -a.re);
        b = ND_FN(make)(b.im, -b.re);
    }
    ND_PART ratio = b.im / b.re, divisor = b.re + b.im * ratio;
    ND_T quotient = {(a.re + a.im * ratio) / divisor, (a.im - a.re * ratio) / divisor};
    return ND_FN(scale)(quotient, b_scale / a_scale);
}

/* a / |a|, as in NumPy 2. */
ND_SCALAR ND_T ND_FN(sign)(ND_T a) {
    nd_bool endless_re = ND_PART_FN(isinf)(a.re), endless_im = ND_PART_FN(isinf)(a.im);
    if (endless_re && !endless_im) return ND_FN(make)(ND_PART_FN(sign)(a.re), 0);
    if (endless_im && !endless_re) return ND_FN(make)(0, ND_PART_FN(sign)(a.im));
    a = ND_FN(scale)(a, ND_FN(safe_scale)(a));
    ND_PART length = ND_FN(abs)(a);
    return length == 0 ? ND_FN(make)(0, 0) : ND_FN(make)(a.re / length, a.im / length);
}

ND_SCALAR ND_T ND_FN(sqrt)(ND_T a) {
    if (ND_PART_FN(isinf)(a.im)) return ND_FN(make)(ND_INFINITY, a.im);
    if (a.re == 0 && a.im == 0) return ND_FN(make)(0, a.im);
    ND_PART root_scale = ND_FN(safe_root_scale)(a);
    ND_T scaled = ND_FN(scale)(a, root_scale * root_scale);
    ND_PART mean = (ND_PART_FN(abs)(scaled.re) + ND_FN(abs)(scaled)) / 2;
    ND_PART major = ND_PART_FN(sqrt)(mean) / root_scale, minor = a.im / (2 * major);
    if (a.re >= 0) return ND_FN(make)(major, minor);
    return ND_FN(make)(ND_PART_FN(abs)(minor), major * ND_FN(unit_like)(a.im));
}

ND_SCALAR ND_T ND_FN(log)(ND_T a) {
    ND_PART angle = ND_PART_FN(atan2)(a.im, a.re), size = ND_FN(larger_part)(a);
    if (size > (ND_PART)0.5 && size < 2) {
        /* Near the unit circle, log(abs) would lose what the smaller part adds. */
        ND_PART other = ND_PART_FN(minimum)(ND_PART_FN(abs)(a.re), ND_PART_FN(abs)(a.im));
        return ND_FN(make)(ND_PART_FN(log1p)((size - 1) * (size + 1) + other * other) / 2, angle);
    }
    ND_PART scale = ND_FN(safe_scale)(a);
    ND_PART length = ND_FN(abs)(ND_FN(scale)(a, scale));
    return ND_FN(make)(ND_PART_FN(log)(length) - ND_PART_FN(log)(scale), angle);
}

/* factor * exp(x + iy), which is finite for some x whose exp is not. */
ND_SCALAR ND_T ND_FN(scaled_exp)(ND_PART factor, ND_PART x, ND_PART y) {
    ND_T z = {factor * ND_PART_FN(cos)(y), factor * ND_PART_FN(sin)(y)};
    if (x > ND_LOG_HUGE) {
        z = ND_FN(scale)(z, ND_PART_FN(exp)(ND_LOG_HUGE));
        x -= ND_LOG_HUGE;
    }
    return ND_FN(scale)(z, ND_PART_FN(exp)(x));
}

ND_SCALAR ND_T ND_FN(exp)(ND_T a) {
    if (a.im == 0) return ND_FN(make)(ND_PART_FN(exp)(a.re), a.im);
    if (ND_PART_FN(isinf)(a.re) && !ND_PART_FN(isfinite)(a.im))
        return a.re < 0 ? ND_FN(make)(0, 0) : ND_FN(make)(a.re, ND_NAN);
    return ND_FN(scaled_exp)(1, a.re, a.im);
}

/* Small whole powers are products, as in NumPy. */
ND_SCALAR ND_T ND_FN(pow)(ND_T a, ND_T b) {
    ND_T one = {1, 0};
    if (b.re == 0 && b.im == 0) return one;
    if (a.re == 0 && a.im == 0) return ND_FN(scale)(one, b.re > 0 ? 0 : ND_NAN);
    if (b.im != 0 || b.re != ND_PART_FN(trunc)(b.re) || ND_PART_FN(abs)(b.re) >= 100)
        return ND_FN(exp)(ND_FN(mul)(b, ND_FN(log)(a)));
    /* The reciprocal goes first where the power of a large number might overflow. */
    nd_bool inverts_last = b.re < 0;
    if (inverts_last && ND_FN(isfinite)(a) &&
        -b.re * ND_PART_FN(log)(2 * ND_FN(larger_part)(a)) > ND_LOG_HUGE) {
        a = ND_FN(div)(one, a);
        inverts_last = 0;
    }
    int exponent = (int)ND_PART_FN(abs)(b.re);
    for (; !(exponent & 1); exponent >>= 1) a = ND_FN(mul)(a, a);
    ND_T power = a;
    while (exponent >>= 1) {
        a = ND_FN(mul)(a, a);
        if (exponent & 1) power = ND_FN(mul)(power, a);
    }
    return inverts_last ? ND_FN(div)(one, power) : power;
}

/* (cosh x cos y, |sinh x| sin y) or, if `odd`, (|sinh x| cos y, cosh x sin y), for a = x + iy. */
ND_SCALAR ND_T ND_FN(hyperbolic)(ND_T a, nd_bool odd) {
    ND_PART x = ND_PART_FN(abs)(a.re);
    if (x == ND_INFINITY && !ND_PART_FN(isfinite)(a.im)) return ND_FN(make)(x, ND_NAN);
    if (x > ND_LOG_HUGE && a.im != 0) return ND_FN(scaled_exp)((ND_PART)0.5, x, a.im);
    ND_PART sinh_x = ND_PART_FN(sinh)(x), cosh_x = ND_PART_FN(cosh)(x);
    ND_T z = {(odd ? sinh_x : cosh_x) * ND_PART_FN(cos)(a.im),
              (odd ? cosh_x : sinh_x) * ND_PART_FN(sin)(a.im)};
    if (a.im == 0) z.im = a.im;
    if (x == 0 && !ND_PART_FN(isfinite)(a.im))
        z = odd ? ND_FN(make)(0, z.im) : ND_FN(make)(z.re, 0);
    return z;
}

ND_SCALAR ND_T ND_FN(sinh)(ND_T a) {
    ND_T z = ND_FN(hyperbolic)(a, 1);
    return ND_FN(make)(z.re * ND_FN(unit_like)(a.re), z.im);
}

ND_SCALAR ND_T ND_FN(cosh)(ND_T a) {
    ND_T z = ND_FN(hyperbolic)(a, 0);
    return ND_FN(make)(z.re, z.im * ND_FN(unit_like)(a.re));
}

/* Kahan's formula, which has no cancellation. */
ND_SCALAR ND_T ND_FN(tanh)(ND_T a) {
    ND_PART x = ND_PART_FN(abs)(a.re), unit = ND_FN(unit_like)(a.re);
    if (a.im == 0) return ND_FN(make)(ND_PART_FN(tanh)(a.re), a.im);
    if (!ND_PART_FN(isfinite)(a.im))
        return x == ND_INFINITY ? ND_FN(make)(unit, 0)
                                : ND_FN(make)(x == 0 ? a.re : ND_NAN, ND_NAN);
    if (x == ND_INFINITY) return ND_FN(make)(unit, 0 * a.im);
    ND_PART t = ND_PART_FN(tan)(a.im), beta = 1 + t * t;
    if (x > 20) return ND_FN(make)(unit, 4 * t / beta * ND_PART_FN(exp)(-2 * x));
    ND_PART s = ND_PART_FN(sinh)(a.re), divisor = 1 + beta * s * s;
    return ND_FN(make)(beta * ND_PART_FN(sqrt)(1 + s * s) * s / divisor, t / divisor);
}

ND_SCALAR ND_T ND_FN(times_i)(ND_T a) { return ND_FN(make)(-a.im, a.re); }
ND_SCALAR ND_T ND_FN(over_i)(ND_T a) { return ND_FN(make)(a.im, -a.re); }
ND_SCALAR ND_T ND_FN(sin)(ND_T a) { return ND_FN(over_i)(ND_FN(sinh)(ND_FN(times_i)(a))); }
ND_SCALAR ND_T ND_FN(cos)(ND_T a) { return ND_FN(cosh)(ND_FN(times_i)(a)); }
ND_SCALAR ND_T ND_FN(tan)(ND_T a) { return ND_FN(over_i)(ND_FN(tanh)(ND_FN(times_i)(a))); }

ND_SCALAR nd_c128 ND_FN(widen)(ND_T x) {
    nd_c128 wide = {x.re, x.im};
    return wide;
}

ND_SCALAR ND_T ND_CAST(i64)(nd_i64 x) { return ND_FN(make)((ND_PART)x, 0); }
ND_SCALAR ND_T ND_CAST(u64)(nd_u64 x) { return ND_FN(make)((ND_PART)x, 0); }
ND_SCALAR ND_T ND_CAST(f32)(nd_f32 x) { return ND_FN(make)((ND_PART)x, 0); }
ND_SCALAR ND_T ND_CAST(f64)(nd_f64 x) { return ND_FN(make)((ND_PART)x, 0); }
ND_SCALAR ND_T ND_CAST(c128)(nd_c128 x) { return ND_FN(make)((ND_PART)x.re, (ND_PART)x.im); }

#undef ND_T
#undef ND_FN
#undef ND_CAST
#undef ND_PART
#undef ND_PART_FN
#undef ND_HUGE
#undef ND_TINY
#undef ND_LOG_HUGE
