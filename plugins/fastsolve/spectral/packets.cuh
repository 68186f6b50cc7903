/* What all stages of the spectral route use. */
#pragma once

#include "stages.h"
#include "warp.cuh"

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

/* Leaves in x[0] the sum of x[j] over the lanes that differ in bits FIRST up to END, and returns
 * the lane's j. Each exchange halves the elements that a lane still has. */
template <int FIRST, int END, int COUNT> ND_INLINE int fold_across_lanes(scalar (&x)[COUNT]) {
    int index = 0, lane = threadIdx.x % 32;
#pragma unroll
    for (int bit = FIRST, half = COUNT / 2; bit < END; bit *= 2, half /= 2) {
        bool upper = lane & bit;
        if (half == 0) x[0] = x[0] + from_partner(x[0], bit);
        index += upper ? half : 0;
#pragma unroll
        for (int j = 0; j < COUNT / 2; j++)
            if (j < half)
                x[j] = (upper ? x[j + half] : x[j]) + from_partner(upper ? x[j] : x[j + half], bit);
    }
    return index;
}
