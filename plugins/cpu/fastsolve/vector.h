/* Vectors of real numbers, for the instruction set and dtype that this unit is compiled for. The
 * operators + - * / work on them, also with a `real`, and v[lane] is one number. */
#ifndef ND_SIMD_VECTOR_H
#define ND_SIMD_VECTOR_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A name that other units see carries the instruction set and the dtype. */
#define JOIN_NAME(name, isa, dtype) name##_##isa##_##dtype
#define EXPAND_NAME(name, isa, dtype) JOIN_NAME(name, isa, dtype)
#define TYPED(name) EXPAND_NAME(name, ND_ISA, ND_DTYPE)

#if ND_UNROLLS && defined(__OPTIMIZE__)
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif
#define OUT_OF_LINE static __attribute__((noinline, unused))

/* Before a loop of at most 16 turns, whose count is a constant once it is inlined. */
#if ND_UNROLLS && !defined(__clang__)
#define UNROLLED _Pragma("GCC unroll 16")
#else
#define UNROLLED
#endif

#if ND_REAL_BYTES == 4
typedef float real;
typedef int32_t real_bits;
#define BY_PRECISION(narrow, wide) narrow
#else
typedef double real;
typedef int64_t real_bits;
#define BY_PRECISION(narrow, wide) wide
#endif

#define REAL_EPSILON BY_PRECISION(FLT_EPSILON, DBL_EPSILON)
#define REAL_MIN BY_PRECISION(FLT_MIN, DBL_MIN)
#define REAL_MAX BY_PRECISION(FLT_MAX, DBL_MAX)

enum {
    LANES = ND_VECTOR_BYTES / ND_REAL_BYTES,
    FRACTION_BITS = BY_PRECISION(FLT_MANT_DIG, DBL_MANT_DIG) - 1,
    BIAS = BY_PRECISION(FLT_MAX_EXP, DBL_MAX_EXP) - 1
};

typedef real vreal __attribute__((vector_size(ND_VECTOR_BYTES)));
typedef real_bits vbits __attribute__((vector_size(ND_VECTOR_BYTES)));

#include "instructions.h"

INLINE vreal v_load(const real *from) {
    vreal v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINE void v_store(real *to, vreal v) { memcpy(to, &v, sizeof v); }

INLINE vreal v_zero(void) { return (vreal){0}; }
INLINE vreal v_all(real x) { return x - v_zero(); }

/* 0, 1, 2, ... Indices are kept as reals, so that one kind of mask serves all. */
INLINE vreal v_lane_numbers(void) {
    static const real numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return v_load(numbers);
}

/* These touch only the first `count` reals, or LANES if that is less. Other lanes load zeros. */
INLINE vreal v_load_some(const real *from, int count) {
    vmask some = v_less(v_lane_numbers(), v_all((real)count));
#if defined(X86) && ND_VECTOR_BYTES == 64
    return X86(maskz_loadu)(some, from);
#elif defined(X86) && ND_VECTOR_BYTES == 32
    return X86(maskload)(from, (__m256i)some);
#else
    vreal v = v_zero();
    UNROLLED for (int lane = 0; lane < LANES; lane++) v[lane] = some[lane] ? from[lane] : 0;
    return v;
#endif
}

INLINE void v_store_some(real *to, vreal v, int count) {
#if defined(X86) && ND_VECTOR_BYTES == 64
    X86(mask_storeu)(to, v_less(v_lane_numbers(), v_all((real)count)), v);
#else /* AVX2's masked stores are slow on AMD's processors */
    UNROLLED for (int lane = 0; lane < LANES; lane++) {
        if (lane < count) to[lane] = v[lane];
    }
#endif
}

INLINE vbits v_sign_bits(vreal x) { return (vbits)x & (vbits)v_all((real)-0.0); }
INLINE vreal v_abs(vreal x) { return (vreal)((vbits)x & ~(vbits)v_all((real)-0.0)); }
INLINE vreal v_copysign(vreal size, vreal sign) {
    return (vreal)((vbits)v_abs(size) | v_sign_bits(sign));
}

INLINE vmask v_greater(vreal a, vreal b) { return v_less(b, a); }
INLINE vmask v_is_zero(vreal x) { return v_equal(x, v_zero()); }
INLINE vmask v_is_nan(vreal x) { return (vmask)~v_equal(x, x); }
INLINE vmask v_is_finite(vreal x) { return v_less_equal(v_abs(x), v_all(REAL_MAX)); }

INLINE vmask m_none(void) { return (vmask){0}; }
INLINE bool m_any(vmask m) { return m_bits(m) != 0; }
INLINE bool m_all(vmask m) { return m_bits(m) == (1U << LANES) - 1; }

/* 2 to a constant power within the normal range. */
INLINE vreal v_power_of_two(int exponent) {
    return (vreal)(((real_bits)(BIAS + exponent) << FRACTION_BITS) + (vbits){0});
}

/* The power of two at or below |x|, kept to where it and its reciprocal are normal numbers. */
INLINE vreal v_power_below(vreal x) {
    vreal power = (vreal)((vbits)x & (vbits)v_all((real)INFINITY));
    return v_min(v_max(power, v_power_of_two(1 - BIAS)), v_power_of_two(BIAS - 1));
}

/* The reciprocal of such a power, without a division. */
INLINE vreal v_inverse_power(vreal power) {
    return (vreal)((vbits)v_power_of_two(BIAS) - (vbits)power);
}

/* The sum or the largest of the lanes, in every lane. */
INLINE vreal v_sum_across(vreal x) {
    UNROLLED for (int distance = LANES / 2; distance > 0; distance /= 2) {
        x += v_exchange_lanes(x, distance);
    }
    return x;
}

INLINE vreal v_max_across(vreal x) {
    UNROLLED for (int distance = LANES / 2; distance > 0; distance /= 2) {
        x = v_max(x, v_exchange_lanes(x, distance));
    }
    return x;
}

static inline int smaller(int a, int b) { return a < b ? a : b; }
static inline int larger(int a, int b) { return a > b ? a : b; }

#endif
