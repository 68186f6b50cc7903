#include "oracle.h"

#include <math.h>

typedef __int128 wide;

static wide floor_quotient(wide a, wide b) {
    wide quotient = a / b;
    return (b > 0 ? quotient * b > a : quotient * b < a) ? quotient - 1 : quotient;
}

static uint64_t power(uint64_t base, uint64_t exponent) {
    return exponent == 0 ? 1 : power(base * base, exponent / 2) * (exponent % 2 ? base : 1);
}

static wide of_integers(nd_op op, int bits, wide a, wide b) {
    bool shifts_out = b < 0 || b >= bits;
    switch (op) {
    case ND_OP_ADD: return a + b;
    case ND_OP_SUB: return a - b;
    case ND_OP_MUL: return (uint64_t)((uint64_t)a * (uint64_t)b);
    case ND_OP_FLOOR_DIVIDE: return b ? floor_quotient(a, b) : 0;
    case ND_OP_REMAINDER: return b ? a - b * floor_quotient(a, b) : 0;
    case ND_OP_POW: return b >= 0 || a == 1 || a == -1 ? power((uint64_t)a, (uint64_t)b) : 0;
    case ND_OP_BITWISE_AND: return a & b;
    case ND_OP_BITWISE_OR: return a | b;
    case ND_OP_BITWISE_XOR: return a ^ b;
    case ND_OP_BITWISE_NOT: return bits == 1 ? !a : -a - 1;
    case ND_OP_LEFT_SHIFT: return shifts_out ? 0 : a * ((wide)1 << b);
    case ND_OP_RIGHT_SHIFT: return floor_quotient(a, (wide)1 << (shifts_out ? bits : b));
    case ND_OP_NEGATIVE: return -a;
    case ND_OP_ABS: return a < 0 ? -a : a;
    case ND_OP_SIGN: return a < 0 ? -1 : a > 0;
    default: fail_at(__FILE__, __LINE__, "no integer oracle for op %d", op);
    }
}

static long double python_remainder(long double a, long double b) {
    long double rest = remainderl(a, b);
    if (rest == 0) return copysignl(0, b);
    return signbit(rest) == signbit(b) ? rest : rest + b;
}

static long double python_quotient(long double a, long double b) {
    if (b == 0) return a / b;
    if (isinf(a)) return NAN;
    if (isinf(b) && a != 0 && signbit(a) != signbit(b) && !isnan(a)) return -1;
    return floorl(a / b);
}

static long double of_reals(nd_op op, long double a, long double b) {
    static long double (*const unary[ND_OP_SLOTS])(long double) = {
        [ND_OP_ABS] = fabsl,    [ND_OP_FLOOR] = floorl,     [ND_OP_CEIL] = ceill,
        [ND_OP_TRUNC] = truncl, [ND_OP_ROUND] = nearbyintl, [ND_OP_SQRT] = sqrtl,
        [ND_OP_CBRT] = cbrtl,   [ND_OP_EXP] = expl,         [ND_OP_EXP2] = exp2l,
        [ND_OP_EXPM1] = expm1l, [ND_OP_LOG] = logl,         [ND_OP_LOG2] = log2l,
        [ND_OP_LOG10] = log10l, [ND_OP_LOG1P] = log1pl,     [ND_OP_SIN] = sinl,
        [ND_OP_COS] = cosl,     [ND_OP_TAN] = tanl,         [ND_OP_ASIN] = asinl,
        [ND_OP_ACOS] = acosl,   [ND_OP_ATAN] = atanl,       [ND_OP_SINH] = sinhl,
        [ND_OP_COSH] = coshl,   [ND_OP_TANH] = tanhl,       [ND_OP_ASINH] = asinhl,
        [ND_OP_ACOSH] = acoshl, [ND_OP_ATANH] = atanhl,     [ND_OP_ERF] = erfl};
    switch (op) {
    case ND_OP_ADD: return a + b;
    case ND_OP_SUB: return a - b;
    case ND_OP_MUL: return a * b;
    case ND_OP_DIV: return a / b;
    case ND_OP_FLOOR_DIVIDE: return python_quotient(a, b);
    case ND_OP_REMAINDER: return python_remainder(a, b);
    case ND_OP_POW: return powl(a, b);
    case ND_OP_ATAN2: return atan2l(a, b);
    case ND_OP_HYPOT: return hypotl(a, b);
    case ND_OP_COPYSIGN: return copysignl(a, b);
    case ND_OP_NEGATIVE: return -a;
    case ND_OP_ABS_SQUARED: return a * a;
    case ND_OP_SIGN: return a == 0 ? 0 : isnan(a) ? a : copysignl(1, a);
    case ND_OP_SIGMOID: return a < 0 ? expl(a) / (1 + expl(a)) : 1 / (1 + expl(-a));
    default: require_that(unary[op], "no real oracle for op %d", op); return unary[op](a);
    }
}

/* Near 0, where the plain formulas cancel, these two take three terms of their series. */
static number complex_expm1(number z) {
    return cabsl(z) < 0x1p-20L ? z + z * z / 2 + z * z * z / 6 : cexpl(z) - 1;
}

static number complex_log1p(number z) {
    return cabsl(z) < 0x1p-20L ? z - z * z / 2 + z * z * z / 3 : clogl(z + 1);
}

static number complex_log2(number z) { return clogl(z) / logl(2); }
static number complex_log10(number z) { return clogl(z) / logl(10); }

static number of_complex(nd_op op, number a, number b) {
    static number (*const unary[ND_OP_SLOTS])(number) = {[ND_OP_CONJ] = conjl,
                                                         [ND_OP_SQRT] = csqrtl,
                                                         [ND_OP_EXP] = cexpl,
                                                         [ND_OP_LOG] = clogl,
                                                         [ND_OP_SIN] = csinl,
                                                         [ND_OP_COS] = ccosl,
                                                         [ND_OP_TAN] = ctanl,
                                                         [ND_OP_SINH] = csinhl,
                                                         [ND_OP_COSH] = ccoshl,
                                                         [ND_OP_TANH] = ctanhl,
                                                         [ND_OP_COMPLEX_EXPM1] = complex_expm1,
                                                         [ND_OP_COMPLEX_LOG2] = complex_log2,
                                                         [ND_OP_COMPLEX_LOG10] = complex_log10,
                                                         [ND_OP_COMPLEX_LOG1P] = complex_log1p,
                                                         [ND_OP_COMPLEX_ASIN] = casinl,
                                                         [ND_OP_COMPLEX_ACOS] = cacosl,
                                                         [ND_OP_COMPLEX_ATAN] = catanl,
                                                         [ND_OP_COMPLEX_ASINH] = casinhl,
                                                         [ND_OP_COMPLEX_ACOSH] = cacoshl,
                                                         [ND_OP_COMPLEX_ATANH] = catanhl};
    switch (op) {
    case ND_OP_ADD: return a + b;
    case ND_OP_SUB: return a - b;
    case ND_OP_MUL: return a * b;
    case ND_OP_DIV: return a / b;
    case ND_OP_POW:
        return b == 0          ? 1
               : a != 0        ? cpowl(a, b)
               : creall(b) > 0 ? 0
                               : __builtin_complex(nanl(""), nanl(""));
    case ND_OP_NEGATIVE: return -a;
    case ND_OP_ABS: return cabsl(a);
    case ND_OP_ABS_SQUARED: return creall(a) * creall(a) + cimagl(a) * cimagl(a);
    case ND_OP_SIGN: return a == 0 ? 0 : a / cabsl(a);
    case ND_OP_REAL: return creall(a);
    case ND_OP_IMAG: return cimagl(a);
    case ND_OP_ROUND: return __builtin_complex(nearbyintl(creall(a)), nearbyintl(cimagl(a)));
    default: require_that(unary[op], "no complex oracle for op %d", op); return unary[op](a);
    }
}

static bool has_nan(number a) { return isnan(creall(a)) || isnan(cimagl(a)); }
static bool has_infinity(number a) { return isinf(creall(a)) || isinf(cimagl(a)); }

static bool precedes(number a, number b) {
    if (has_nan(a) || has_nan(b)) return false;
    return creall(a) < creall(b) || (creall(a) == creall(b) && cimagl(a) < cimagl(b));
}

number expected(nd_op op, nd_dtype dtype, number a, number b) {
    switch (op) {
    case ND_OP_EQUAL: return a == b;
    case ND_OP_NOT_EQUAL: return a != b;
    case ND_OP_LESS: return precedes(a, b);
    case ND_OP_LESS_EQUAL: return precedes(a, b) || a == b;
    case ND_OP_MINIMUM: return has_nan(a) || (!has_nan(b) && !precedes(b, a)) ? a : b;
    case ND_OP_MAXIMUM: return has_nan(a) || (!has_nan(b) && !precedes(a, b)) ? a : b;
    case ND_OP_ISNAN: return has_nan(a);
    case ND_OP_ISINF: return has_infinity(a);
    case ND_OP_ISFINITE: return !has_nan(a) && !has_infinity(a);
    default: break;
    }
    if (kind_of(dtype) == ND_KIND_COMPLEX) return of_complex(op, a, b);
    if (kind_of(dtype) == ND_KIND_FLOAT) return of_reals(op, creall(a), creall(b));
    return (uint64_t)of_integers(op, precision_of(dtype), (wide)creall(a), (wide)creall(b));
}
