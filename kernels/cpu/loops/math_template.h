/* Template: vector loops for the float type T. FN names its functions and SLEEF the library's. */

#define VECTOR FN(vector)
#define LANES ((int64_t)(VECTOR_BYTES / sizeof(T)))
#define UNALIGNED FN(unaligned)
typedef __typeof__(SLEEF(exp, u10)((T __attribute__((vector_size(VECTOR_BYTES)))){0})) VECTOR;
typedef T UNALIGNED __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(T))));

static inline VECTOR FN(padded)(const T *from, int64_t count) {
    VECTOR x = {0};
    memcpy(&x, from, (size_t)count * sizeof(T));
    return x;
}

/* A ragged end is padded, so that each element meets the same code wherever it lies. */
static __attribute__((noinline)) void FN(apply)(VECTOR (*function)(VECTOR, VECTOR), T *out,
                                                const T *a, const T *b, int64_t count) {
    for (; count >= LANES; count -= LANES, a += LANES, b += LANES, out += LANES)
        *(UNALIGNED *)out = function(*(const UNALIGNED *)a, *(const UNALIGNED *)b);
    if (count == 0) return;
    VECTOR y = function(FN(padded)(a, count), FN(padded)(b, count));
    memcpy(out, &y, (size_t)count * sizeof(T));
}

static inline bool FN(all_finite)(VECTOR y) {
    int others = 0;
    _Pragma("omp simd reduction(| : others)") for (int i = 0; i < LANES; i++) others |=
        !FN(nd_isfinite)(y[i]);
    return !others;
}

/* Some of SLEEF's functions overflow early, so libm has the last word on what is not finite. */
static VECTOR FN(mend)(VECTOR y, VECTOR x, T (*exact)(T)) {
    if (FN(all_finite)(y)) return y;
    for (int i = 0; i < LANES; i++)
        if (!FN(nd_isfinite)(y[i])) y[i] = exact(x[i]);
    return y;
}

static VECTOR FN(sinh)(VECTOR x) { return FN(mend)(SLEEF(sinh, u10)(x), x, FN(nd_sinh)); }
static VECTOR FN(cosh)(VECTOR x) { return FN(mend)(SLEEF(cosh, u10)(x), x, FN(nd_cosh)); }
static VECTOR FN(asinh)(VECTOR x) { return FN(mend)(SLEEF(asinh, u10)(x), x, FN(nd_asinh)); }
static VECTOR FN(acosh)(VECTOR x) { return FN(mend)(SLEEF(acosh, u10)(x), x, FN(nd_acosh)); }
static VECTOR FN(log1p)(VECTOR x) { return FN(mend)(SLEEF(log1p, u10)(x), x, FN(nd_log1p)); }

static VECTOR FN(sigmoid)(VECTOR x) {
    typedef __typeof__(x < 0) bits;
    bits negative = x < 0;
    VECTOR zero = {0}, small = SLEEF(exp, u10)((VECTOR)((bits)x | (bits)-zero));
    return (VECTOR)(((bits)small & negative) | ((bits)(zero + 1) & ~negative)) / (1 + small);
}

static VECTOR FN(pow)(VECTOR a, VECTOR b) {
    __typeof__(b == 2) square = b == 2, power = (__typeof__(square))SLEEF(pow, u10)(a, b);
    VECTOR y = (VECTOR)(((__typeof__(square))(a * a) & square) | (power & ~square));
    if (FN(all_finite)(y)) return y;
    for (int i = 0; i < LANES; i++)
        if (!FN(nd_isfinite)(y[i])) y[i] = FN(nd_pow)(a[i], b[i]);
    return y;
}

/* X(OP, arity, function). The suffix is the bound on the error, in tenths of the last place. */
/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(CBRT, 1, SLEEF(cbrt, u10))   X(EXP, 1, SLEEF(exp, u10))     X(EXP2, 1, SLEEF(exp2, u10))     \
    X(EXPM1, 1, SLEEF(expm1, u10)) X(LOG, 1, SLEEF(log, u10))     X(LOG2, 1, SLEEF(log2, u10))     \
    X(LOG10, 1, SLEEF(log10, u10)) X(LOG1P, 1, FN(log1p))         X(SIN, 1, SLEEF(sin, u10))       \
    X(COS, 1, SLEEF(cos, u10))     X(TAN, 1, SLEEF(tan, u10))     X(ASIN, 1, SLEEF(asin, u10))     \
    X(ACOS, 1, SLEEF(acos, u10))   X(ATAN, 1, SLEEF(atan, u10))   X(SINH, 1, FN(sinh))             \
    X(COSH, 1, FN(cosh))           X(TANH, 1, SLEEF(tanh, u35))   X(ASINH, 1, FN(asinh))           \
    X(ACOSH, 1, FN(acosh))         X(ATANH, 1, SLEEF(atanh, u10)) X(ERF, 1, SLEEF(erf, u10))       \
    X(SIGMOID, 1, FN(sigmoid))     X(POW, 2, FN(pow))             X(ATAN2, 2, SLEEF(atan2, u10))   \
    X(HYPOT, 2, SLEEF(hypot, u05))
/* clang-format on */

#define ARGUMENTS_1 (a)
#define ARGUMENTS_2 (a, b)
#define LOOP(OP, arity, function)                                                                  \
    static VECTOR FN(vector_##OP)(VECTOR a, VECTOR b) {                                            \
        return (void)b, function ARGUMENTS_##arity;                                                \
    }                                                                                              \
    static void FN(loop_##OP)(void *out, const void *const *args, int64_t count) {                 \
        FN(apply)(FN(vector_##OP), out, args[0], args[(arity)-1], count);                          \
    }
#define ENTRY(OP, arity, function) loops->map[ND_OP_##OP][DTYPE] = FN(loop_##OP);
FUNCTIONS(LOOP)

static void FN(install)(nd_loops *loops) { FUNCTIONS(ENTRY) }

#undef T
#undef DTYPE
#undef FN
#undef SLEEF
