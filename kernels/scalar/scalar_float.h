/* Template: a real float type ND_T. ND_FN and ND_CAST name its functions, ND_MATH its libm's. */

#include "scalar_ordered.h"

ND_SCALAR ND_T ND_FN(add)(ND_T a, ND_T b) { return a + b; }
ND_SCALAR ND_T ND_FN(sub)(ND_T a, ND_T b) { return a - b; }
ND_SCALAR ND_T ND_FN(mul)(ND_T a, ND_T b) { return a * b; }
ND_SCALAR ND_T ND_FN(div)(ND_T a, ND_T b) { return a / b; }
ND_SCALAR ND_T ND_FN(negative)(ND_T a) { return -a; }
ND_SCALAR ND_T ND_FN(abs)(ND_T a) { return ND_MATH(fabs)(a); }
ND_SCALAR ND_T ND_FN(abs_squared)(ND_T a) { return a * a; }
ND_SCALAR ND_T ND_FN(round)(ND_T a) { return ND_MATH(rint)(a); }

ND_SCALAR nd_bool ND_FN(isnan)(ND_T a) { return isnan(a) != 0; }
ND_SCALAR nd_bool ND_FN(isinf)(ND_T a) { return ND_FN(abs)(a) == ND_INFINITY; }
ND_SCALAR nd_bool ND_FN(isfinite)(ND_T a) { return ND_FN(abs)(a) < ND_INFINITY; }

/* A NaN on either side is the result. */
ND_SCALAR ND_T ND_FN(minimum)(ND_T a, ND_T b) {
    ND_T least = a < b ? a : b;
    return isnan(a) ? a : least;
}

ND_SCALAR ND_T ND_FN(maximum)(ND_T a, ND_T b) {
    ND_T greatest = a > b ? a : b;
    return isnan(a) ? a : greatest;
}

ND_SCALAR ND_T ND_FN(sign)(ND_T a) { return isnan(a) ? a : (ND_T)((a > 0) - (a < 0)); }

/* CUDA's hypot may round the largest finite results up to infinity. */
ND_SCALAR ND_T ND_FN(hypot)(ND_T a, ND_T b) {
    ND_T length = ND_MATH(hypot)(a, b);
    if (!ND_FN(isinf)(length) || ND_FN(isinf)(a) || ND_FN(isinf)(b)) return length;
    ND_T larger = ND_FN(maximum)(ND_FN(abs)(a), ND_FN(abs)(b));
    return larger * ND_MATH(sqrt)(a / larger * (a / larger) + b / larger * (b / larger));
}

ND_SCALAR ND_T ND_FN(atan2)(ND_T a, ND_T b) { return ND_MATH(atan2)(a, b); }
ND_SCALAR ND_T ND_FN(copysign)(ND_T a, ND_T b) { return ND_MATH(copysign)(a, b); }
ND_SCALAR ND_T ND_FN(floor)(ND_T a) { return ND_MATH(floor)(a); }
ND_SCALAR ND_T ND_FN(ceil)(ND_T a) { return ND_MATH(ceil)(a); }
ND_SCALAR ND_T ND_FN(trunc)(ND_T a) { return ND_MATH(trunc)(a); }
ND_SCALAR ND_T ND_FN(sqrt)(ND_T a) { return ND_MATH(sqrt)(a); }
ND_SCALAR ND_T ND_FN(cbrt)(ND_T a) { return ND_MATH(cbrt)(a); }
ND_SCALAR ND_T ND_FN(exp)(ND_T a) { return ND_MATH(exp)(a); }
ND_SCALAR ND_T ND_FN(exp2)(ND_T a) { return ND_MATH(exp2)(a); }
ND_SCALAR ND_T ND_FN(expm1)(ND_T a) { return ND_MATH(expm1)(a); }
ND_SCALAR ND_T ND_FN(log)(ND_T a) { return ND_MATH(log)(a); }
ND_SCALAR ND_T ND_FN(log2)(ND_T a) { return ND_MATH(log2)(a); }
ND_SCALAR ND_T ND_FN(log10)(ND_T a) { return ND_MATH(log10)(a); }
ND_SCALAR ND_T ND_FN(log1p)(ND_T a) { return ND_MATH(log1p)(a); }
ND_SCALAR ND_T ND_FN(sin)(ND_T a) { return ND_MATH(sin)(a); }
ND_SCALAR ND_T ND_FN(cos)(ND_T a) { return ND_MATH(cos)(a); }
ND_SCALAR ND_T ND_FN(tan)(ND_T a) { return ND_MATH(tan)(a); }
ND_SCALAR ND_T ND_FN(asin)(ND_T a) { return ND_MATH(asin)(a); }
ND_SCALAR ND_T ND_FN(acos)(ND_T a) { return ND_MATH(acos)(a); }
ND_SCALAR ND_T ND_FN(atan)(ND_T a) { return ND_MATH(atan)(a); }
ND_SCALAR ND_T ND_FN(sinh)(ND_T a) { return ND_MATH(sinh)(a); }
ND_SCALAR ND_T ND_FN(cosh)(ND_T a) { return ND_MATH(cosh)(a); }
ND_SCALAR ND_T ND_FN(tanh)(ND_T a) { return ND_MATH(tanh)(a); }
ND_SCALAR ND_T ND_FN(asinh)(ND_T a) { return ND_MATH(asinh)(a); }
ND_SCALAR ND_T ND_FN(acosh)(ND_T a) { return ND_MATH(acosh)(a); }
ND_SCALAR ND_T ND_FN(atanh)(ND_T a) { return ND_MATH(atanh)(a); }
ND_SCALAR ND_T ND_FN(erf)(ND_T a) { return ND_MATH(erf)(a); }

ND_SCALAR ND_T ND_FN(sigmoid)(ND_T a) {
    ND_T small = ND_MATH(exp)(-ND_FN(abs)(a));
    return (a < 0 ? small : 1) / (1 + small);
}

/* A square is exactly rounded, as NumPy's is. */
ND_SCALAR ND_T ND_FN(pow)(ND_T a, ND_T b) { return b == 2 ? a * a : ND_MATH(pow)(a, b); }

/* The remainder has the sign of the divisor, as in Python. */
ND_SCALAR ND_T ND_FN(remainder)(ND_T a, ND_T b) {
    ND_T rest = ND_MATH(fmod)(a, b);
    if (rest == 0) return ND_FN(copysign)(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

/* Not floor(a / b), whose rounding could disagree with the remainder. */
ND_SCALAR ND_T ND_FN(floor_divide)(ND_T a, ND_T b) {
    if (b == 0) return a / b;
    ND_T rest = ND_MATH(fmod)(a, b), quotient = (a - rest) / b;
    if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
    if (quotient == 0) return ND_FN(copysign)(0, a / b);
    ND_T whole = ND_FN(floor)(quotient);
    return quotient - whole > (ND_T)0.5 ? whole + 1 : whole;
}

ND_SCALAR ND_T ND_FN(widen)(ND_T x) { return x; }
ND_SCALAR ND_T ND_CAST(i64)(nd_i64 x) { return (ND_T)x; }
ND_SCALAR ND_T ND_CAST(u64)(nd_u64 x) { return (ND_T)x; }
ND_SCALAR ND_T ND_CAST(f32)(nd_f32 x) { return (ND_T)x; }
ND_SCALAR ND_T ND_CAST(f64)(nd_f64 x) { return (ND_T)x; }
ND_SCALAR ND_T ND_CAST(c128)(nd_c128 x) { return (ND_T)x.re; }

#undef ND_T
#undef ND_FN
#undef ND_CAST
#undef ND_MATH
