/* Part of folds_template.h: the nd_range_loops of a float or complex dtype. */

#if FLOAT_PARTS == 1
/* Several vectors at a time, which pays for keeping the trace. */
static void FN(square_terms)(void *out, const void *const *args, int64_t count) {
    const T *x = args[0];
    T *terms = out;
    for (; count >= 4 * LANES; count -= 4 * LANES, x += 4 * LANES, terms += 4 * LANES) {
        ND_SIMD for (int i = 0; i < LANES; i++) {
            _Pragma("GCC unroll 4") for (int at = 0; at < 4 * LANES; at += LANES) terms[at + i] =
                FN(nd_square_term)(x[at + i]);
        }
    }
    for (int64_t i = 0; i < count; i++) terms[i] = FN(nd_square_term)(x[i]);
}

static __attribute__((flatten)) void FN(fold_product)(void *out, const void *in, int64_t rows,
                                                      int64_t length) {
    FN(fold)(FN(nd_traced_mul), FN(itself), out, in, rows, length);
}

static void FN(keep_traces)(void *out, const void *const *args, int64_t count) {
    const T *x = args[0], *powers = args[1];
    ND_SIMD for (int64_t i = 0; i < count; i++)((T *)out)[i] = FN(nd_keep_trace)(x[i], powers[i]);
}

static void FN(fold_squares)(void *out, const void *in, int64_t rows, int64_t length) {
    FN(fold)(FN(nd_add), FN(nd_square_term), out, in, rows, length);
}

static bool FN(are_sound)(const void *totals, int64_t count, const nd_sum_rule *rule) {
    const T *x = totals, least = FN(nd_least_sound)(*rule), most = FN(nd_greatest_sound)(*rule);
    if (count == 1) return FN(nd_is_within)(FN(nd_abs)(*x), least, most);
    if (rule->power == 1 && rule->divisor == 1) {
        T sum; /* if this is finite, they all are */
        FN(sum)(&sum, totals, 1, count);
        if (FN(nd_isfinite)(sum)) return true;
    }
    T marks = 0; /* as wide as the totals, so that no mask is narrowed */
    _Pragma("omp simd reduction(+ : marks)") for (int64_t i = 0; i < count; i++) {
        T size = FN(nd_abs)(x[i]), too_small = size < least ? size : 0;
        marks += size <= most ? too_small : 1;
    }
    return marks == 0;
}

static void FN(finish)(void *out, const void *totals, int64_t count, const nd_sum_rule *rule) {
    T *results = out, divisor = (T)rule->divisor;
    ND_SIMD for (int64_t i = 0; i < count; i++) results[i] = ((const T *)totals)[i] / divisor;
    if (rule->takes_root && rule->power == 2) {
        ND_SIMD for (int64_t i = 0; i < count; i++) results[i] = FN(nd_sqrt)(results[i]);
    } else if (rule->takes_root) {
        for (int64_t i = 0; i < count; i++) results[i] = FN(nd_root)(results[i], rule->power);
    }
}
#else
#define PART_FN(name) _Generic(((T *)0)->re, float : name##_f32, double : name##_f64)

/* The squares of both parts go to the real one. */
static void FN(fold_squares)(void *out, const void *in, int64_t rows, int64_t length) {
    for (int64_t row = 0; row < rows; row++) {
        T *sum = (T *)out + row;
        sum->im = 0;
        PART_FN(fold_squares)(&sum->re, (const T *)in + row * length, 1, 2 * length);
    }
}

static void FN(square_terms)(void *out, const void *const *args, int64_t count) {
    PART_FN(square_terms)(out, args, 2 * count);
}

static bool FN(are_sound)(const void *totals, int64_t count, const nd_sum_rule *rule) {
    const nd_sum_rule own = *rule;
    int sound = 1;
    _Pragma("omp simd reduction(& : sound)") for (int64_t i = 0; i < count; i++) sound &=
        FN(nd_is_sound)(((const T *)totals)[i], own);
    return sound;
}

static void FN(finish)(void *out, const void *totals, int64_t count, const nd_sum_rule *rule) {
    PART_FN(finish)(out, totals, 2 * count, rule);
}
#undef PART_FN
#endif

/* As in maps.c, the complex product is compiled only where GCC cannot contract it. */
#if FLOAT_PARTS == 1 || defined(ND_ISA_IS_BASELINE)
static void FN(traced_mul)(void *out, const void *const *args, int64_t count) {
    const T *a = args[0], *b = args[1];
    ND_SIMD for (int64_t i = 0; i < count; i++)((T *)out)[i] = FN(nd_traced_mul)(a[i], b[i]);
}
#endif

static void FN(install_range)(nd_range_loops *loops) {
    loops->square_terms = FN(square_terms);
    loops->fold_squares = FN(fold_squares);
    loops->are_sound = FN(are_sound);
    loops->finish = FN(finish);
#if FLOAT_PARTS == 1 || defined(ND_ISA_IS_BASELINE)
    loops->traced_mul = FN(traced_mul);
#endif
#if FLOAT_PARTS == 1
    loops->keep_traces = FN(keep_traces);
    loops->fold_product = FN(fold_product);
#endif
}
