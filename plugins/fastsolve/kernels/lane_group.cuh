/* A lane group is the part of a warp that works on one matrix, padded with zeros to N x N. Each
 * lane keeps one line of it, a row or a column, in registers. The generated source defines N and
 * LANES.
 *
 * Whatever takes a group must be reached by the whole warp. So a loop ends only on a size, which
 * all matrices share, or on a vote of the warp; and registers are indexed only in unrolled loops.
 *
 * The widest line takes half of a lane's registers. So no kernel keeps two: it reads another lane's
 * line as it uses it, and where lines are WIDE, reads it again for a second use. */
#pragma once

#include "warp.cuh"

using line = scalar[N];

constexpr int GROUPS = THREADS / LANES;
constexpr bool WIDE = sizeof(line) > 256;

/* Rows of a tile are moved 16 bytes at a time. Its pitch spreads both rows and columns over the
 * banks, and its size does the same for the groups of a warp. */
constexpr int PACKED = 16 / sizeof(scalar), PITCH = N + PACKED, BANKS = 128 / sizeof(scalar);
constexpr int TILE_SIZE = N * PITCH + (LANES < BANKS ? (LANES - N * PITCH) & (BANKS - 1) : 0);

struct __align__(16) pack {
    scalar values[PACKED];
};

ND_INLINE bool any_in_warp(bool holds) { return __any_sync(WARP, holds); }

/* Both take at least the elements from `first` up to `end`, in shared memory. */
ND_INLINE void write_packed(scalar *target, const line &x, int first = 0) {
#pragma unroll
    for (int j = 0; j < N; j += PACKED) {
        if (j + PACKED <= first) continue;
        pack some;
#pragma unroll
        for (int i = 0; i < PACKED; i++) some.values[i] = x[j + i];
        *reinterpret_cast<pack *>(target + j) = some;
    }
}

ND_INLINE void read_packed(line &x, const scalar *source, int first = 0, int end = N) {
#pragma unroll
    for (int j = 0; j < N; j += PACKED) {
        if (j + PACKED <= first || j >= end) continue;
        pack some = *reinterpret_cast<const pack *>(source + j);
#pragma unroll
        for (int i = 0; i < PACKED; i++) x[j + i] = some.values[i];
    }
}

/* Before a second use of what read_packed gave. The barrier keeps the compiler from holding it. */
ND_INLINE void read_again(line &x, const scalar *source, int first = 0) {
    if (!WIDE) return;
    __syncwarp();
    read_packed(x, source, first);
}

struct lane_group {
    int lane;
    long long matrix;
    bool writes;  /* groups past the end of the batch repeat its last matrix, and write nothing */
    scalar *tile; /* N x PITCH in shared memory; each use begins with a barrier */

    ND_INLINE explicit lane_group(long long batch) {
        __shared__ __align__(16) scalar tiles[GROUPS][TILE_SIZE];
        lane = threadIdx.x % LANES;
        matrix = (long long)blockIdx.x * GROUPS + threadIdx.x / LANES;
        writes = matrix < batch;
        if (!writes) matrix = batch - 1;
        tile = tiles[threadIdx.x / LANES];
    }

    ND_INLINE bool has_line() const { return N == LANES || lane < N; }

    template <class T> ND_INLINE T from(int source, T value) const {
        return from_lane(value, source, LANES);
    }

    /* Another lane's line, from `first` on. */
    template <int K>
    ND_INLINE void fetch(scalar (&copy)[K], int source, const scalar (&x)[K], int first = 0) const {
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
            value = combine(value, from_partner(value, step));
        return value;
    }

    template <class T> ND_INLINE T sum(T value) const {
        return reduce(value, [](T a, T b) { return a + b; });
    }

    ND_INLINE int largest(int value) const {
        if (LANES == 32) return largest_in_warp(value);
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

    ND_INLINE scalar *row(int index) const { return tile + index * PITCH; }

    /* Makes `x` row `place` of the tile. The lanes' places are a permutation. */
    ND_INLINE void put(const line &x, int place) const {
        __syncwarp();
        if (has_line()) write_packed(row(place), x);
        __syncwarp();
    }

    ND_INLINE void put_column(const line &x) const {
        __syncwarp();
#pragma unroll
        for (int j = 0; j < N; j++)
            if (has_line()) row(j)[lane] = x[j];
        __syncwarp();
    }

    ND_INLINE void get_row(line &x) const {
#pragma unroll
        for (int j = 0; j < N; j++) x[j] = 0;
        if (has_line()) read_packed(x, row(lane));
    }

    ND_INLINE void get_column(line &x) const {
#pragma unroll
        for (int j = 0; j < N; j++) x[j] = has_line() ? row(j)[lane] : 0;
    }

    ND_INLINE void permute(line &x, int place) const {
        put(x, place);
        get_row(x);
    }

    ND_INLINE void transpose(line &x, int place) const {
        put(x, place);
        get_column(x);
    }

    /* Makes a row of the tile from an element of each lane. A barrier must lie between the last use
     * of that row and this. */
    ND_INLINE void publish(int index, scalar value) const {
        if (has_line()) row(index)[lane] = value;
        __syncwarp();
    }
};

ND_INLINE void set_unit_vector(line &x, int index, real length = 1) {
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = j == index ? length : 0;
}

ND_INLINE void fill(line &x, scalar value) {
#pragma unroll
    for (int j = 0; j < N; j++) x[j] = value;
}

/* x[index], or 0 if there is none. */
ND_INLINE scalar pick(const line &x, int index) {
    scalar value = 0;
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
    fill(x, 0);
    return not_a_number();
}
