/* Exchanges between the lanes of a warp, all of which must call. None of them orders memory. */
#pragma once

#include "scalar.cuh"

/* From the lane whose number differs in these bits. */
template <class T> ND_INLINE T from_partner(T x, int bits) {
    return each_part(x, [=](auto part) { return __shfl_xor_sync(WARP, part, bits); });
}

/* From a lane of the same run of `lanes`. */
template <class T> ND_INLINE T from_lane(T x, int lane, int lanes = 32) {
    return each_part(x, [=](auto part) { return __shfl_sync(WARP, part, lane, lanes); });
}

/* Over each run of that many lanes, all of which get the same result. */
template <class T> ND_INLINE T sum_over_lanes(T x, int lanes = 32) {
#pragma unroll
    for (int bit = 16; bit > 0; bit /= 2)
        if (bit < lanes) x = x + from_partner(x, bit);
    return x;
}

ND_INLINE int largest_in_warp(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WARP, value);
#else
    for (int bit = 16; bit > 0; bit /= 2) value = max(value, from_partner(value, bit));
    return value;
#endif
}
