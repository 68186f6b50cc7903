/* Arithmetic on `real`, which the generated source defines. */
#pragma once

#include "device.cuh"

constexpr bool SINGLE = sizeof(real) == 4;
constexpr int FRACTION_BITS = SINGLE ? 23 : 20; /* of the high word */
constexpr int BIAS = SINGLE ? 127 : 1023;
constexpr int NOT_FINITE = (2 * BIAS + 1) << FRACTION_BITS;
constexpr real ROUNDOFF = SINGLE ? 0x1p-24 : 0x1p-53;

/* In a matrix scaled to about 1, a smaller sum of squares is negligible, and may have underflowed.
 */
constexpr real LEAST_SQUARE = SINGLE ? 0x1p-100 : 0x1p-900;

/* Orders numbers by size well enough to choose a scale, with NaNs above infinity. */
ND_INLINE int magnitude(real x) {
    return (SINGLE ? __float_as_int(x) : __double2hiint(x)) & 0x7fffffff;
}

ND_INLINE real from_high_word(int word) {
    return SINGLE ? real(__int_as_float(word)) : real(__hiloint2double(word, 0));
}

ND_INLINE real power_of_two(int exponent) {
    return from_high_word((exponent + BIAS) << FRACTION_BITS);
}

/* Nearly scaling(magnitude).in(), in fewer instructions. */
ND_INLINE real scale_to_one(int magnitude) {
    return from_high_word(
        max((2 * BIAS << FRACTION_BITS) - (magnitude & NOT_FINITE), 1 << FRACTION_BITS));
}

ND_INLINE real not_a_number() { return __int_as_float(0x7fc00000); }

/* Exact factors that take numbers of some magnitude to about 1, and back. */
struct scaling {
    int exponent;
    ND_INLINE explicit scaling(int largest)
        : exponent(min(max((largest >> FRACTION_BITS) - BIAS, 1 - BIAS), BIAS - 1)) {}
    ND_INLINE real in() const { return power_of_two(-exponent); }
    ND_INLINE real out() const { return power_of_two(exponent); }
};

/* For eliminations, which form no squares. They are scaled only near the ends of the range, and by
 * little, so that small entries survive beside large ones. The exponent is even. */
ND_INLINE int rescue_exponent(int largest) {
    int exponent = (largest >> FRACTION_BITS) - BIAS;
    if (exponent > BIAS - 24) return -24;
    if (exponent < -BIAS / 2) return SINGLE ? 48 : 108;
    return 0;
}

/* The rest are good to an ulp, for normal arguments and results only: the hardware's estimate and a
 * Newton step, without the branches that IEEE's special cases take. */
ND_INLINE float refine_inverse_root(float x, float y) {
    return fma(fma(-x * y, y, 1.0f), 0.5f * y, y);
}

ND_INLINE float inverse_root(float x) { return refine_inverse_root(x, estimate_inverse_root(x)); }

/* This one takes subnormal numbers too. */
ND_INLINE float any_inverse_root(float x) { return refine_inverse_root(x, rsqrtf(x)); }

ND_INLINE float root(float x) {
    float y = estimate_inverse_root(x), r = x * y;
    return fma(fma(-r, r, x), 0.5f * y, r);
}

ND_INLINE float reciprocal(float x) {
    float y = estimate_reciprocal(x);
    return fma(fma(-x, y, 1.0f), y, y);
}

/* The shorter estimates of f64 take a step of the third order. */
ND_INLINE double inverse_root(double x) {
    double y = estimate_inverse_root(x), error = fma(-x, y * y, 1.0);
    return fma(fma(0.375, error, 0.5), y * error, y);
}

ND_INLINE double any_inverse_root(double x) { return rsqrt(x); }

ND_INLINE double root(double x) {
    double y = inverse_root(x), r = x * y;
    return fma(fma(-r, r, x), 0.5 * y, r);
}

ND_INLINE double reciprocal(double x) {
    double y = estimate_reciprocal(x), error = fma(-x, y, 1.0);
    return fma(fma(error, error, error), y, y);
}

/* These are good to a few ulps. */
ND_INLINE real rough_reciprocal(real x) { return SINGLE ? estimate_reciprocal(x) : reciprocal(x); }

ND_INLINE real rough_root(real x) {
    return x * (SINGLE ? estimate_inverse_root(x) : inverse_root(x));
}
