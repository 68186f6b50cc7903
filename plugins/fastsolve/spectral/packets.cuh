/* What all stages of the spectral route use. */
#pragma once

#include "scalar.cuh"
#include "stages.h"

template <class T> struct __align__(ND_PACKET_BYTES) packet_of {
    static constexpr int LENGTH = ND_PACKET_BYTES / sizeof(T);
    T at[LENGTH];
};

using packet = packet_of<scalar>;
constexpr int PACKET = packet::LENGTH;

template <class T> ND_INLINE T *matrix_of(const operand &x, long long index) {
    return (T *)x.data + index * x.batch_stride;
}

template <class T> ND_INLINE T &entry(T *matrix, const operand &x, int row, int column) {
    return matrix[(long long)row * x.row_stride + (long long)column * x.column_stride];
}

ND_INLINE real from_partner(real x, int bit) { return __shfl_xor_sync(WARP, x, bit); }

ND_INLINE complex from_partner(complex x, int bit) {
    return {from_partner(x.re, bit), from_partner(x.im, bit)};
}

/* Over each group of that many lanes, all of which get the same result. */
template <class T> ND_INLINE T sum_over_lanes(T x, int lanes) {
#pragma unroll
    for (int bit = 16; bit > 0; bit /= 2)
        if (bit < lanes) x = x + from_partner(x, bit);
    return x;
}

/* Good to about an ulp for normal arguments and results, and without a branch. */
ND_INLINE float quick_reciprocal(float x) { return estimate_reciprocal(x); }

ND_INLINE double quick_reciprocal(double x) {
#ifdef ND_EMULATED
    double y = __hiloint2double(__double2hiint(1 / x), 0);
#else
    double y;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(y) : "d"(x));
#endif
    double error = fma(-x, y, 1.0);
    return fma(y, fma(error, error, error), y);
}
