/* The element-wise operations as a table, from which a module can generate code for each.
 *
 * Results are NumPy 2's. The arguments of an instruction all have one dtype, of one of `kinds`;
 * the core inserts the casts. Integers wrap, an integer divided by 0 is 0, and f16 and bf16 are
 * computed in f32 and rounded after every operation. */
#ifndef ND_PLUGIN_OP_TABLE_H
#define ND_PLUGIN_OP_TABLE_H

/* Dtype kinds, as a mask. */
enum {
    ND_KIND_BOOL = 1,                                   /* bool alone */
    ND_KIND_INT = 2,                                    /* the signed and the unsigned integers */
    ND_KIND_FLOAT = 4,                                  /* f16, bf16, f32 and f64 */
    ND_KIND_COMPLEX = 8,                                /* c64 and c128 */
    ND_KINDS_BITS = ND_KIND_BOOL | ND_KIND_INT,         /* bool and the integers */
    ND_KINDS_REAL = ND_KIND_INT | ND_KIND_FLOAT,        /* the integers and the floats */
    ND_KINDS_INEXACT = ND_KIND_FLOAT | ND_KIND_COMPLEX, /* the float and complex dtypes */
    ND_KINDS_NUMBER = ND_KINDS_REAL | ND_KIND_COMPLEX,  /* all but bool */
    ND_KINDS_ALL = ND_KINDS_NUMBER | ND_KIND_BOOL       /* every dtype */
};

/* How the result's dtype follows from the arguments'. */
typedef enum nd_typing {
    ND_TYPING_SAME = 0,  /* the result has their dtype */
    ND_TYPING_BOOL = 1,  /* the result is bool */
    ND_TYPING_REAL = 2,  /* their dtype, but the real type of a complex one */
    ND_TYPING_WHERE = 3, /* the first argument is bool; the result is like the other two */
    ND_TYPING_RANDOM = 4 /* u64 arguments; u64 from random_bits, f64 from random_normal */
} nd_typing;

/* clang-format off */
/* Expands to X(NAME, pinned value, name, arity, typing, kinds) for each op, where `typing` follows
 * ND_TYPING_. */
#define ND_OP_TABLE(X)                                                       \
    X(ADD,           16, add,           2, SAME,   ND_KINDS_ALL)             \
    X(SUB,           17, sub,           2, SAME,   ND_KINDS_NUMBER)          \
    X(MUL,           18, mul,           2, SAME,   ND_KINDS_ALL)             \
    X(DIV,           19, div,           2, SAME,   ND_KINDS_INEXACT)         \
    X(FLOOR_DIVIDE,  20, floor_divide,  2, SAME,   ND_KINDS_REAL)            \
    X(REMAINDER,     21, remainder,     2, SAME,   ND_KINDS_REAL)            \
    X(POW,           22, pow,           2, SAME,   ND_KINDS_NUMBER)          \
    X(MINIMUM,       23, minimum,       2, SAME,   ND_KINDS_ALL)             \
    X(MAXIMUM,       24, maximum,       2, SAME,   ND_KINDS_ALL)             \
    X(ATAN2,         25, atan2,         2, SAME,   ND_KIND_FLOAT)            \
    X(HYPOT,         26, hypot,         2, SAME,   ND_KIND_FLOAT)            \
    X(COPYSIGN,      27, copysign,      2, SAME,   ND_KIND_FLOAT)            \
    X(EQUAL,         32, equal,         2, BOOL,   ND_KINDS_ALL)             \
    X(NOT_EQUAL,     33, not_equal,     2, BOOL,   ND_KINDS_ALL)             \
    X(LESS,          34, less,          2, BOOL,   ND_KINDS_ALL)             \
    X(LESS_EQUAL,    35, less_equal,    2, BOOL,   ND_KINDS_ALL)             \
    X(BITWISE_AND,   40, bitwise_and,   2, SAME,   ND_KINDS_BITS)            \
    X(BITWISE_OR,    41, bitwise_or,    2, SAME,   ND_KINDS_BITS)            \
    X(BITWISE_XOR,   42, bitwise_xor,   2, SAME,   ND_KINDS_BITS)            \
    X(BITWISE_NOT,   43, bitwise_not,   1, SAME,   ND_KINDS_BITS)            \
    X(LEFT_SHIFT,    44, left_shift,    2, SAME,   ND_KIND_INT)              \
    X(RIGHT_SHIFT,   45, right_shift,   2, SAME,   ND_KIND_INT)              \
    X(WHERE,         48, where,         3, WHERE,  ND_KINDS_ALL)             \
    X(NEGATIVE,      56, negative,      1, SAME,   ND_KINDS_NUMBER)          \
    X(ABS,           57, abs,           1, REAL,   ND_KINDS_ALL)             \
    X(ABS_SQUARED,   58, abs_squared,   1, REAL,   ND_KINDS_INEXACT)         \
    X(SIGN,          59, sign,          1, SAME,   ND_KINDS_NUMBER)          \
    X(CONJ,          60, conj,          1, SAME,   ND_KIND_COMPLEX)          \
    X(REAL,          61, real,          1, REAL,   ND_KIND_COMPLEX)          \
    X(IMAG,          62, imag,          1, REAL,   ND_KIND_COMPLEX)          \
    X(FLOOR,         64, floor,         1, SAME,   ND_KIND_FLOAT)            \
    X(CEIL,          65, ceil,          1, SAME,   ND_KIND_FLOAT)            \
    X(TRUNC,         66, trunc,         1, SAME,   ND_KIND_FLOAT)            \
    X(ROUND,         67, round,         1, SAME,   ND_KINDS_INEXACT)         \
    X(ISNAN,         72, isnan,         1, BOOL,   ND_KINDS_INEXACT)         \
    X(ISINF,         73, isinf,         1, BOOL,   ND_KINDS_INEXACT)         \
    X(ISFINITE,      74, isfinite,      1, BOOL,   ND_KINDS_INEXACT)         \
    X(SQRT,          80, sqrt,          1, SAME,   ND_KINDS_INEXACT)         \
    X(CBRT,          81, cbrt,          1, SAME,   ND_KIND_FLOAT)            \
    X(EXP,           82, exp,           1, SAME,   ND_KINDS_INEXACT)         \
    X(EXP2,          83, exp2,          1, SAME,   ND_KIND_FLOAT)            \
    X(EXPM1,         84, expm1,         1, SAME,   ND_KIND_FLOAT)            \
    X(LOG,           85, log,           1, SAME,   ND_KINDS_INEXACT)         \
    X(LOG2,          86, log2,          1, SAME,   ND_KIND_FLOAT)            \
    X(LOG10,         87, log10,         1, SAME,   ND_KIND_FLOAT)            \
    X(LOG1P,         88, log1p,         1, SAME,   ND_KIND_FLOAT)            \
    X(SIN,           89, sin,           1, SAME,   ND_KINDS_INEXACT)         \
    X(COS,           90, cos,           1, SAME,   ND_KINDS_INEXACT)         \
    X(TAN,           91, tan,           1, SAME,   ND_KINDS_INEXACT)         \
    X(ASIN,          92, asin,          1, SAME,   ND_KIND_FLOAT)            \
    X(ACOS,          93, acos,          1, SAME,   ND_KIND_FLOAT)            \
    X(ATAN,          94, atan,          1, SAME,   ND_KIND_FLOAT)            \
    X(SINH,          95, sinh,          1, SAME,   ND_KINDS_INEXACT)         \
    X(COSH,          96, cosh,          1, SAME,   ND_KINDS_INEXACT)         \
    X(TANH,          97, tanh,          1, SAME,   ND_KINDS_INEXACT)         \
    X(ASINH,         98, asinh,         1, SAME,   ND_KIND_FLOAT)            \
    X(ACOSH,         99, acosh,         1, SAME,   ND_KIND_FLOAT)            \
    X(ATANH,        100, atanh,         1, SAME,   ND_KIND_FLOAT)            \
    X(ERF,          101, erf,           1, SAME,   ND_KIND_FLOAT)            \
    X(SIGMOID,      102, sigmoid,       1, SAME,   ND_KIND_FLOAT)            \
    /* Of (counter, seed): 64 random bits, and a standard normal number. */  \
    /* Both are the same, bit for bit, on every back end. */                 \
    X(RANDOM_BITS,  112, random_bits,   2, RANDOM, ND_KIND_INT)              \
    X(RANDOM_NORMAL,113, random_normal, 2, RANDOM, ND_KIND_INT)              \
    /* Since revision 2. A row's kinds never grow, because a provider */     \
    /* can tell only whether it knows the op. */                             \
    X(COMPLEX_EXPM1, 114, complex_expm1, 1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_LOG2,  115, complex_log2,  1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_LOG10, 116, complex_log10, 1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_LOG1P, 117, complex_log1p, 1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_ASIN,  118, complex_asin,  1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_ACOS,  119, complex_acos,  1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_ATAN,  120, complex_atan,  1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_ASINH, 121, complex_asinh, 1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_ACOSH, 122, complex_acosh, 1, SAME,   ND_KIND_COMPLEX)         \
    X(COMPLEX_ATANH, 123, complex_atanh, 1, SAME,   ND_KIND_COMPLEX)
/* clang-format on */

#endif
