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
