/* Which NaN an operation gives is up to the compiler, which may swap operands or fold a negation
 * into its neighbour. So a computed NaN becomes NumPy's before anything can see its bits. */
#pragma once

#include "points.cuh"

ND_DEVICE nd_f16 nd_canonical_f16(nd_f16 x) { return (x & 0x7fff) > 0x7c00 ? 0x7e00 : x; }
ND_DEVICE nd_bf16 nd_canonical_bf16(nd_bf16 x) { return (x & 0x7fff) > 0x7f80 ? 0x7fc0 : x; }

ND_DEVICE nd_f32 nd_canonical_f32(nd_f32 x) {
    return nd_f32_of_bits(isnan(x) ? 0x7fc00000U : nd_bits_of_f32(x));
}

ND_DEVICE nd_f64 nd_canonical_f64(nd_f64 x) {
    return nd_f64_of_bits(isnan(x) ? 0x7ff8000000000000ULL : nd_bits_of_f64(x));
}

ND_DEVICE nd_c64 nd_canonical_c64(nd_c64 x) {
    return {nd_canonical_f32(x.re), nd_canonical_f32(x.im)};
}

ND_DEVICE nd_c128 nd_canonical_c128(nd_c128 x) {
    return {nd_canonical_f64(x.re), nd_canonical_f64(x.im)};
}

/* For the result of a fold, which is never a half. */
template <class T> ND_DEVICE T nd_canonical(T x) { return x; }
ND_DEVICE nd_f32 nd_canonical(nd_f32 x) { return nd_canonical_f32(x); }
ND_DEVICE nd_f64 nd_canonical(nd_f64 x) { return nd_canonical_f64(x); }
ND_DEVICE nd_c64 nd_canonical(nd_c64 x) { return nd_canonical_c64(x); }
ND_DEVICE nd_c128 nd_canonical(nd_c128 x) { return nd_canonical_c128(x); }
