/* Template: an integer type ND_T of ND_BITS bits, ND_SIGNED or not. ND_FN and ND_CAST name its
 * functions. Whatever can overflow is computed in an unsigned type, and wraps. */

#include "scalar_ordered.h"

#if ND_BITS == 64
#define ND_WRAP nd_u64
#else
#define ND_WRAP nd_u32
#endif
#define ND_GREATEST ((ND_T)(~(ND_WRAP)0 >> (8 * sizeof(ND_WRAP) - ND_BITS + ND_SIGNED)))
#define ND_LEAST ((ND_T)~ND_GREATEST)

ND_SCALAR ND_T ND_FN(add)(ND_T a, ND_T b) { return (ND_T)((ND_WRAP)a + (ND_WRAP)b); }
ND_SCALAR ND_T ND_FN(sub)(ND_T a, ND_T b) { return (ND_T)((ND_WRAP)a - (ND_WRAP)b); }
ND_SCALAR ND_T ND_FN(mul)(ND_T a, ND_T b) { return (ND_T)((ND_WRAP)a * (ND_WRAP)b); }
ND_SCALAR ND_T ND_FN(negative)(ND_T a) { return (ND_T)(0 - (ND_WRAP)a); }
ND_SCALAR ND_T ND_FN(minimum)(ND_T a, ND_T b) { return (ND_T)(a < b ? a : b); }
ND_SCALAR ND_T ND_FN(maximum)(ND_T a, ND_T b) { return (ND_T)(a > b ? a : b); }
ND_SCALAR ND_T ND_FN(bitwise_and)(ND_T a, ND_T b) { return (ND_T)(a & b); }
ND_SCALAR ND_T ND_FN(bitwise_or)(ND_T a, ND_T b) { return (ND_T)(a | b); }
ND_SCALAR ND_T ND_FN(bitwise_xor)(ND_T a, ND_T b) { return (ND_T)(a ^ b); }
ND_SCALAR ND_T ND_FN(bitwise_not)(ND_T a) { return (ND_T)~a; }

/* A count that is negative, or not less than the width, shifts every bit out. */
ND_SCALAR ND_T ND_FN(left_shift)(ND_T a, ND_T b) {
    return (ND_T)((ND_WRAP)b < ND_BITS ? (ND_WRAP)a << b : 0);
}

#if ND_SIGNED
ND_SCALAR ND_T ND_FN(right_shift)(ND_T a, ND_T b) {
    return (ND_T)(a >> ((ND_WRAP)b < ND_BITS ? b : ND_BITS - 1));
}

ND_SCALAR ND_T ND_FN(abs)(ND_T a) { return (ND_T)(a < 0 ? ND_FN(negative)(a) : a); }
ND_SCALAR ND_T ND_FN(sign)(ND_T a) { return (ND_T)((a > 0) - (a < 0)); }

/* Rounds down, as in Python. The least integer over -1 wraps to itself. */
ND_SCALAR ND_T ND_FN(floor_divide)(ND_T a, ND_T b) {
    if (b == 0) return 0;
    if (b == -1) return ND_FN(negative)(a);
    return (ND_T)(a / b - (a % b != 0 && (a < 0) != (b < 0)));
}

ND_SCALAR ND_T ND_FN(remainder)(ND_T a, ND_T b) {
    if (b == 0 || b == -1) return 0;
    ND_T rest = (ND_T)(a % b);
    return (ND_T)(rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest);
}

ND_SCALAR nd_i64 ND_FN(widen)(ND_T x) { return x; }
#else
ND_SCALAR ND_T ND_FN(right_shift)(ND_T a, ND_T b) { return (ND_T)(b < ND_BITS ? a >> b : 0); }
ND_SCALAR ND_T ND_FN(abs)(ND_T a) { return a; }
ND_SCALAR ND_T ND_FN(sign)(ND_T a) { return a != 0; }
ND_SCALAR ND_T ND_FN(floor_divide)(ND_T a, ND_T b) { return (ND_T)(b == 0 ? 0 : a / b); }
ND_SCALAR ND_T ND_FN(remainder)(ND_T a, ND_T b) { return (ND_T)(b == 0 ? 0 : a % b); }
ND_SCALAR nd_u64 ND_FN(widen)(ND_T x) { return x; }
#endif

/* The core gives the result of a negative exponent a late failure. Under that lies the true power
 * truncated towards zero: 0, unless the base is 1 or -1. */
ND_SCALAR ND_T ND_FN(pow)(ND_T a, ND_T b) {
#if ND_SIGNED
    if (b < 0 && a != 1 && a != -1) return 0;
#endif
    ND_WRAP power = 1, square = (ND_WRAP)a;
    for (ND_WRAP exponent = (ND_WRAP)b; exponent != 0; exponent >>= 1) {
        if (exponent & 1) power *= square;
        square *= square;
    }
    return (ND_T)power;
}

ND_SCALAR ND_T ND_CAST(i64)(nd_i64 x) { return (ND_T)x; }
ND_SCALAR ND_T ND_CAST(u64)(nd_u64 x) { return (ND_T)x; }

/* Where the greatest integer is no float, it rounds up, to the first value out of range. */
ND_SCALAR ND_T ND_CAST(f32)(nd_f32 x) {
    if (x >= (nd_f32)ND_GREATEST) return ND_GREATEST;
    if (x <= (nd_f32)ND_LEAST) return ND_LEAST;
    return (ND_T)(isnan(x) ? 0 : x);
}

ND_SCALAR ND_T ND_CAST(f64)(nd_f64 x) {
    if (x >= (nd_f64)ND_GREATEST) return ND_GREATEST;
    if (x <= (nd_f64)ND_LEAST) return ND_LEAST;
    return (ND_T)(isnan(x) ? 0 : x);
}

ND_SCALAR ND_T ND_CAST(c128)(nd_c128 x) { return ND_CAST(f64)(x.re); }

#undef ND_T
#undef ND_FN
#undef ND_CAST
#undef ND_BITS
#undef ND_SIGNED
#undef ND_WRAP
#undef ND_GREATEST
#undef ND_LEAST
