/* Complex functions beside their branch points, on both sides of their cuts and at the ends of the
 * range. Each part is judged alone, against the C library's long double functions. */
#include "measures.h"

#include <complex.h>
#include <float.h>
#include <math.h>

typedef long double _Complex wide;

static wide expm1_of(wide z) {
    long double x = creall(z), y = cimagl(z), sine = sinl(y / 2);
    long double real = fabsl(x) < 1 ? expm1l(x) * cosl(y) - 2 * sine * sine : creall(cexpl(z)) - 1;
    return __builtin_complex(real + 0, cimagl(cexpl(z))); /* the standard has no -0 here */
}

static wide log1p_of(wide z) {
    long double x = creall(z), y = cimagl(z);
    wide plain = clogl(__builtin_complex(1 + x, y));
    return fabsl(x) < 0.25L && fabsl(y) < 2
               ? __builtin_complex(log1pl(2 * x + y * y + x * x) / 2, cimagl(plain))
               : plain;
}

static wide log2_of(wide z) { return clogl(z) / logl(2); }
static wide log10_of(wide z) { return clogl(z) / logl(10); }

static const struct {
    const char *name;
    nd_array *(*ours)(const nd_array *);
    wide (*exact)(wide);
} functions[] = {
    {"expm1", nd_expm1, expm1_of}, {"log1p", nd_log1p, log1p_of}, {"log2", nd_log2, log2_of},
    {"log10", nd_log10, log10_of}, {"asin", nd_asin, casinl},     {"acos", nd_acos, cacosl},
    {"atan", nd_atan, catanl},     {"asinh", nd_asinh, casinhl},  {"acosh", nd_acosh, cacoshl},
    {"atanh", nd_atanh, catanhl},
};

static const double sizes[] = {0,    0x1p-1074,   1e-200,      1e-30,    1e-9, 0.3, 1 - 0x1p-53,
                               1,    1 + 0x1p-52, 1 + 0x1p-23, 2,        7.5,  3e8, 1e19,
                               3e38, 1e200,       DBL_MAX,     INFINITY, NAN};
enum { PARTS = 2 * COUNT(sizes), POINTS = PARTS * PARTS };

/* The standard leaves open the sign of an underflow, and some where the argument is not finite. */
static bool part_agrees(double got, long double exact, double least_size, nd_dtype dtype,
                        bool sign_counts) {
    bool narrow = dtype == ND_C64;
    double want = narrow ? (float)exact : (double)exact;
    if (isnan(want) || isnan(got)) return isnan(want) && isnan(got);
    if (!sign_counts || (want == 0 && exact != 0)) got = copysign(got, want);
    double size = fmax(fabs(want), least_size);
    double unit = narrow ? fmax(size * FLT_EPSILON, FLT_TRUE_MIN) / 4
                         : fmax(size * DBL_EPSILON, DBL_TRUE_MIN);
    return !signbit(got) == !signbit(want) &&
           (got == want || (isfinite(want) && fabs(got - want) <= 4 * unit));
}

static void check_dtype(nd_runtime *rt, nd_dtype dtype) {
    static double points[POINTS][2], got[POINTS][2];
    for (int i = 0; i < 2 * POINTS; i++) {
        int part = i % 2 ? i / 2 % PARTS : i / 2 / PARTS;
        points[i / 2][i % 2] = part % 2 ? -sizes[part / 2] : sizes[part / 2];
    }
    nd_array *z = stored(nd_astype(nd_from_host(rt, ND_C128, SHAPE(POINTS), points), dtype));
    require_ok(nd_read(nd_astype(z, ND_C128), points, sizeof points));
    for (size_t f = 0; f < COUNT(functions); f++) {
        require_ok(nd_read(nd_astype(functions[f].ours(z), ND_C128), got, sizeof got));
        for (int i = 0; i < POINTS; i++) {
            long double x = points[i][0], y = points[i][1];
            wide want = functions[f].exact(__builtin_complex(x, y));
            bool is_expm1 = functions[f].ours == nd_expm1;
            /* Its real part is a difference of terms of this size, which may cancel. */
            double terms = is_expm1 ? (double)fminl(cimagl(want) * cimagl(want), 1) : 0;
            bool is_open = isnan(x) || isnan(y) || (is_expm1 && isinf(x) && isinf(y));
            require_that(part_agrees(got[i][0], creall(want), terms, dtype, !is_open) &&
                             part_agrees(got[i][1], cimagl(want), 0, dtype, !is_open),
                         "%s %s(%.17Lg%+.17Lgi) is %.17g%+.17gi, not %.17Lg%+.17Lgi",
                         nd_dtype_name(dtype), functions[f].name, x, y, got[i][0], got[i][1],
                         creall(want), cimagl(want));
        }
    }
}

static void each_part_is_accurate_in_c64(void **state) { check_dtype(*state, ND_C64); }
static void each_part_is_accurate_in_c128(void **state) { check_dtype(*state, ND_C128); }

static const struct CMUnitTest tests[] = {
    runtime_test(each_part_is_accurate_in_c64),
    runtime_test(each_part_is_accurate_in_c128),
};
CONFORMANCE_GROUP(accuracy_complex, tests)
