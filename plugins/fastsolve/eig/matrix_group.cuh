/* The N lanes that work on one matrix, which stays in shared memory. Unlike a lane_group, it
 * waits only for its own lanes, since each matrix takes its own way through the iteration. */
#pragma once

#include "qr.cuh"

/* The odd pitch spreads a column over the banks. */
template <class T> using square = T[N][N + 1];

struct eig_room {
    union {
        square<real> sizes;      /* while balancing */
        square<scalar> h;        /* on its way to Schur form */
        square<complex> vectors; /* at the end */
    };
    square<scalar> z;
    scalar reflected[N];
};

struct matrix_group {
    int lane, n, first_lane;
    unsigned mask;

    ND_INLINE explicit matrix_group(int order)
        : lane(threadIdx.x % N), n(order), first_lane(threadIdx.x % 32 - lane),
          mask(WARP >> (32 - N) << first_lane) {}

    ND_INLINE bool has_line() const { return lane < n; }
    ND_INLINE void sync() const { __syncwarp(mask); }
    ND_INLINE unsigned vote(bool holds) const {
        return (__ballot_sync(mask, holds) & mask) >> first_lane;
    }

    template <class T> ND_INLINE T from(int source, T value) const {
        return each_part(value, [&](auto part) { return __shfl_sync(mask, part, source, N); });
    }

    ND_INLINE real sum(real value) const {
        for (int step = N / 2; step > 0; step /= 2) value += __shfl_xor_sync(mask, value, step);
        return value;
    }

    ND_INLINE int largest(int value) const {
        for (int step = N / 2; step > 0; step /= 2)
            value = max(value, __shfl_xor_sync(mask, value, step));
        return value;
    }
};

ND_INLINE complex operator-(complex x, complex y) { return x + -y; }

constexpr int NO_EXPONENT = -(1 << 24);

/* That of the larger part, as frexp gives it. */
template <class T> ND_INLINE int exponent_of(T x) {
    int exponent;
    fraction_part(x, exponent);
    return is_zero(x) ? NO_EXPONENT : exponent;
}
