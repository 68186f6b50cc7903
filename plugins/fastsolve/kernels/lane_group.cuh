/* A lane group is the part of a warp that works on one matrix, padded with zeros to N x N. Each
 * lane keeps one line of it, a row or a column, in registers. The generated source defines N and
 * LANES.
 *
 * Whatever takes a group must be reached by the whole warp. So a loop ends only on a size, which
 * all matrices share, or on a vote of the warp; and registers are indexed only in unrolled loops.
 */
#pragma once

#include "real.cuh"

constexpr int GROUPS = THREADS / LANES;
constexpr int PITCH = N + 1; /* so that rows and columns both spread over the banks */

using line = real[N];

ND_INLINE bool any_in_warp(bool holds) { return __any_sync(WARP, holds); }

struct lane_group {
    int lane;
    long long matrix;
    bool writes; /* groups past the end of the batch repeat its last matrix, and write nothing */
    real *tile;  /* N x PITCH in shared memory; each use begins with a barrier */

    ND_INLINE explicit lane_group(long long batch) {
        __shared__ __align__(16) real tiles[GROUPS][N * PITCH];
        lane = threadIdx.x % LANES;
        matrix = (long long)blockIdx.x * GROUPS + threadIdx.x / LANES;
        writes = matrix < batch;
        if (!writes) matrix = batch - 1;
        tile = tiles[threadIdx.x / LANES];
    }

    ND_INLINE bool has_line() const { return N == LANES || lane < N; }

    template <class T> ND_INLINE T from(int source, T value) const {
        return __shfl_sync(WARP, value, source, LANES);
    }

    /* Another lane's line, from `first` on. */
    template <int K>
    ND_INLINE void fetch(real (&copy)[K], int source, const real (&x)[K], int first = 0) const {
#pragma unroll
        for (int j = 0; j < K; j++)
            if (j >= first) copy[j] = from(source, x[j]);
    }

    /* A bit for each lane of the group. */
    ND_INLINE unsigned vote(bool holds) const {
        unsigned bits = __ballot_sync(WARP, holds);
        return bits >> (threadIdx.x % 32 - lane) & WARP >> (32 - LANES);
    }

    ND_INLINE int last_lane(bool holds) const { return 31 - __clz(vote(holds)); }

    template <class T, class F> ND_INLINE T reduce(T value, F combine) const {
#pragma unroll
        for (int step = LANES / 2; step > 0; step /= 2)
            value = combine(value, __shfl_xor_sync(WARP, value, step));
        return value;
    }

    template <class T> ND_INLINE T sum(T value) const {
        return reduce(value, [](T a, T b) { return a + b; });
    }

    ND_INLINE int largest(int value) const {
#if __CUDA_ARCH__ >= 800
        if (LANES == 32) return __reduce_max_sync(WARP, value);
#endif
        return reduce(value, [](int a, int b) { return max(a, b); });
    }

    /* Where this lane's value comes among those of the first `count`, ascending. None is NaN. */
    ND_INLINE int rank(real value, int count) const {
        int before = 0;
        for (int other = 0; other < count; other++) {
            real theirs = from(other, value);
            before += theirs < value || (theirs == value && other < lane);
        }
        return lane < count ? before : lane;
    }

    /* Makes `x` row `place` of the tile. The lanes' places are a permutation. */
    ND_INLINE void put(const line &x, int place) const {
        __syncwarp();
#pragma unroll
        for (int j = 0; j < N; j++)
            if (has_line()) tile[place * PITCH + j] = x[j];
        __syncwarp();
    }

    ND_INLINE void get(line &x, int lane_stride, int stride) const {
#pragma unroll
        for (int j = 0; j < N; j++) x[j] = has_line() ? tile[lane * lane_stride + j * stride] : 0;
    }

    ND_INLINE void permute(line &x, int place) const {
        put(x, place);
        get(x, PITCH, 1);
    }

    ND_INLINE void transpose(line &x, int place) const {
        put(x, place);
        get(x, 1, PITCH);
    }

    /* Spreads a vector with an element in each lane, through one of N slots of the tile. A barrier
     * must lie between the last use of the slot and this. */
    ND_INLINE void publish(int slot, real value) const {
        if (has_line()) tile[slot * N + lane] = value;
        __syncwarp();
    }

    /* Reads it from `first` on, 16 bytes at a time. */
    ND_INLINE void read(line &x, int slot, int first) const {
        constexpr int PACKED = 16 / sizeof(real);
        struct __align__(16) pack {
            real values[PACKED];
        };
#pragma unroll
        for (int j = 0; j < N; j += PACKED) {
            if (j + PACKED <= first) continue;
            pack some = *reinterpret_cast<const pack *>(tile + slot * N + j);
#pragma unroll
            for (int i = 0; i < PACKED; i++) x[j + i] = some.values[i];
        }
    }
};

ND_INLINE void set_unit_vector(line &x, int index) {
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = j == index;
}

/* Zeros after element `last`. */
ND_INLINE void cut_after(line &x, int last) {
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = j <= last ? x[j] : 0;
}

/* x[index], or 0 if there is none. */
ND_INLINE real pick(const line &x, int index) {
    real value = 0;
#pragma unroll
    for (int j = 0; j < N; j++) value = j == index ? x[j] : value;
    return value;
}

/* Scales the group's matrix to about 1, and returns the factor that undoes this. A matrix that is
 * not finite becomes zeros, on which every iteration ends at once, and its factor is NaN. */
ND_INLINE real normalise(const lane_group &g, line &x) {
    int largest = g.largest(magnitude(x));
    scaling scale(largest);
    multiply(x, scale.in());
    if (largest < NOT_FINITE) return scale.out();
    cut_after(x, -1);
    return not_a_number();
}
