/* The few operations that vector extensions cannot say, or say well. Only vector.h includes this.
 *
 * - A vmask has a truth for each lane. It takes & | ^ ~, and m_bits gives lane i as bit i.
 * - Comparisons are false for a NaN. v_max and v_min give their second operand if either is one.
 * - v_fma is a b + c and v_fnma is c - a b, which are rounded once if FUSES. */
#ifndef ND_SIMD_INSTRUCTIONS_H
#define ND_SIMD_INSTRUCTIONS_H

#if ND_VECTOR_BYTES == 64 && defined(__AVX512F__)
#include <immintrin.h>
#define X86(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#elif ND_VECTOR_BYTES == 32 && defined(__AVX2__)
#include <immintrin.h>
#define X86(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#elif ND_VECTOR_BYTES == 16 && defined(__SSE2__)
#include <emmintrin.h>
#define X86(name) BY_PRECISION(_mm_##name##_ps, _mm_##name##_pd)
#elif ND_VECTOR_BYTES == 16 && defined(__aarch64__)
#include <arm_neon.h>
#define NEON(name) BY_PRECISION(name##_f32, name##_f64)
#endif

#if ND_VECTOR_BYTES == 64 || defined(NEON)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#if defined(X86) && ND_VECTOR_BYTES == 64

typedef BY_PRECISION(__mmask16, __mmask8) vmask;
#define COMPARE BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)

INLINE vmask v_less(vreal a, vreal b) { return COMPARE(a, b, _CMP_LT_OQ); }
INLINE vmask v_less_equal(vreal a, vreal b) { return COMPARE(a, b, _CMP_LE_OQ); }
INLINE vmask v_equal(vreal a, vreal b) { return COMPARE(a, b, _CMP_EQ_OQ); }
INLINE vreal v_select(vmask m, vreal yes, vreal no) { return X86(mask_blend)(m, no, yes); }
INLINE unsigned m_bits(vmask m) { return m; }

#else

typedef vbits vmask;

INLINE vmask v_less(vreal a, vreal b) { return (vmask)(a < b); }
INLINE vmask v_less_equal(vreal a, vreal b) { return (vmask)(a <= b); }
INLINE vmask v_equal(vreal a, vreal b) { return (vmask)(a == b); }

INLINE vreal v_select(vmask m, vreal yes, vreal no) {
#if defined(X86) && ND_VECTOR_BYTES == 32
    return X86(blendv)(no, yes, (vreal)m);
#else
    return (vreal)((m & (vbits)yes) | (~m & (vbits)no));
#endif
}

INLINE unsigned m_bits(vmask m) {
#ifdef X86
    return (unsigned)X86(movemask)((vreal)m);
#else
    unsigned bits = 0;
    UNROLLED for (int lane = 0; lane < LANES; lane++) bits |= (unsigned)m[lane] & 1U << lane;
    return bits;
#endif
}

#endif

#ifdef X86
INLINE vreal v_max(vreal a, vreal b) { return X86(max)(a, b); }
INLINE vreal v_min(vreal a, vreal b) { return X86(min)(a, b); }
#else
INLINE vreal v_max(vreal a, vreal b) { return v_select(v_less(b, a), a, b); }
INLINE vreal v_min(vreal a, vreal b) { return v_select(v_less(a, b), a, b); }
#endif

INLINE vreal v_sqrt(vreal x) {
#if defined(X86)
    return X86(sqrt)(x);
#elif defined(NEON)
    return NEON(vsqrtq)(x);
#else
    for (int lane = 0; lane < LANES; lane++) x[lane] = BY_PRECISION(sqrtf, sqrt)(x[lane]);
    return x;
#endif
}

#if defined(X86) && ND_VECTOR_BYTES > 16
enum { FUSES = 1 };
INLINE vreal v_fma(vreal a, vreal b, vreal c) { return X86(fmadd)(a, b, c); }
INLINE vreal v_fnma(vreal a, vreal b, vreal c) { return X86(fnmadd)(a, b, c); }
#elif defined(NEON)
enum { FUSES = 1 };
INLINE vreal v_fma(vreal a, vreal b, vreal c) { return NEON(vfmaq)(c, a, b); }
INLINE vreal v_fnma(vreal a, vreal b, vreal c) { return NEON(vfmsq)(c, a, b); }
#else
enum { FUSES = 0 };
INLINE vreal v_fma(vreal a, vreal b, vreal c) { return a * b + c; }
INLINE vreal v_fnma(vreal a, vreal b, vreal c) { return c - a * b; }
#endif

/* Lane i of SHUFFLE(a, b, place, x) is lane place(i, x) of a followed by b. */
#define EACH_OF_2(f, x, i) f(i, x), f((i) + 1, x)
#define EACH_OF_4(f, x, i) EACH_OF_2(f, x, i), EACH_OF_2(f, x, (i) + 2)
#define EACH_OF_8(f, x, i) EACH_OF_4(f, x, i), EACH_OF_4(f, x, (i) + 4)
#define EACH_OF_16(f, x, i) EACH_OF_8(f, x, i), EACH_OF_8(f, x, (i) + 8)
#if ND_VECTOR_BYTES == 64
#define EACH_LANE BY_PRECISION(EACH_OF_16, EACH_OF_8)
#elif ND_VECTOR_BYTES == 32
#define EACH_LANE BY_PRECISION(EACH_OF_8, EACH_OF_4)
#else
#define EACH_LANE BY_PRECISION(EACH_OF_4, EACH_OF_2)
#endif
#ifdef __clang__
#define SHUFFLE(a, b, place, x) __builtin_shufflevector(a, b, EACH_LANE(place, x, 0))
#else
#define SHUFFLE(a, b, place, x) __builtin_shuffle(a, b, (vbits){EACH_LANE(place, x, 0)})
#endif

#define PARTNER(i, distance) (((i) ^ (distance)) % LANES)

/* Lanes i and i ^ distance change places. The distance is a constant power of two. */
INLINE vreal v_exchange_lanes(vreal x, int distance) {
    switch (distance) {
    case 1: return SHUFFLE(x, x, PARTNER, 1);
    case 2: return SHUFFLE(x, x, PARTNER, 2);
    case 4: return SHUFFLE(x, x, PARTNER, 4);
    default: return SHUFFLE(x, x, PARTNER, 8);
    }
}

#endif
