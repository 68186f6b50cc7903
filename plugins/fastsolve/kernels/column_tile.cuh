/* A tile of a matrix in a block's registers. A group of LANES threads holds WIDTH whole columns, of
 * which each thread has DEPTH rows. Reflectors, or the columns of a triangle, stream past the tile
 * through shared memory. If CLUSTERED, the blocks of a cluster hold the columns between them. */
#pragma once

#include "cluster.cuh"
#include "scaled_columns.cuh"

constexpr int GROUPS = THREADS / LANES, TILE_ROWS = LANES * DEPTH, TILE_COLUMNS = GROUPS * WIDTH;

using column = scalar[DEPTH];
using tile = column[WIDTH];

/* One access to shared memory moves this many of a thread's rows. */
constexpr int PACK = 16 / sizeof(scalar), COLUMN_PACKETS = TILE_ROWS / PACK;

struct __align__(16) packet {
    scalar rows[PACK];
};

/* A stream brings in BURST columns between barriers, while the BURST before them are in use. */
constexpr int BURST = 2 * THREADS > COLUMN_PACKETS ? 2 * THREADS / COLUMN_PACKETS : 1;
constexpr int STREAM_PACKETS = 2 * BURST * COLUMN_PACKETS;

/* A row-major matrix is turned PACK * LANES rows at a time, at a pitch that spreads the banks. */
constexpr int TURN_PITCH = TILE_COLUMNS + (LANES < 8 * PACK ? 8 * PACK / LANES : 1);
constexpr int TURN_PACKETS = LANES * TURN_PITCH;

static_assert(DEPTH % PACK == 0 && THREADS % TILE_COLUMNS == 0 && BURST <= THREADS);

/* Whoever uses it ends with a barrier. */
ND_INLINE packet *shared_packets() {
    __shared__ packet packets[STREAM_PACKETS > TURN_PACKETS ? STREAM_PACKETS : TURN_PACKETS];
    return packets;
}

ND_INLINE int own_lane() { return threadIdx.x % LANES; }
ND_INLINE int own_group() { return threadIdx.x / LANES; }
ND_INLINE int own_row(int i) { return i * LANES + own_lane(); }
ND_INLINE int own_column(int w) { return w * GROUPS + own_group(); }

/* Whether the thread's warp has work, in a tile of which so many columns exist. */
ND_INLINE bool has_columns(int count) {
    return LANES > 32 || int(threadIdx.x / 32 * 32 / LANES) < count;
}

constexpr int QUARTER = DEPTH / 4;

template <int VALUE> struct constant { static constexpr int value = VALUE; };

/* Calls use(constant<I>), where the quarter of the tile that has the row starts at a thread's I-th
 * row. Registers take only constant indices, so this is how a step leaves some out. */
template <class Use> ND_INLINE void with_quarter_of(int row, Use use) {
    if (row < TILE_ROWS / 2)
        row < TILE_ROWS / 4 ? use(constant<0>()) : use(constant<QUARTER>());
    else
        row < TILE_ROWS / 4 * 3 ? use(constant<2 * QUARTER>()) : use(constant<3 * QUARTER>());
}

/* The rows that earlier blocks of the cluster hold. */
ND_INLINE int rows_above() { return CLUSTERED ? blockIdx.z * TILE_ROWS : 0; }

/* Each warp trades with the same warp of the other blocks, and needs no barrier for that. */
struct cluster_reducer {
    static constexpr int RUN = LANES < 32 ? LANES : 32, MOST_LETTERS = 2;
    static_assert(!CLUSTERED || RUN >= MOST_CLUSTER_BLOCKS, "a lane serves each block");
    using slots = letter[2][MOST_LETTERS][MOST_CLUSTER_BLOCKS];

    mailbox *boxes;
    slots *own_slots;
    unsigned round, rank, own_rank;

    /* For the whole cluster. */
    ND_INLINE void open() {
        __shared__ mailbox all[THREADS / 32][2];
        boxes = pinned(all[threadIdx.x / 32]);
        own_slots = &pinned(*dynamic_shared<slots>()) + threadIdx.x / RUN;
        round = 0;
        rank = threadIdx.x % RUN;
        own_rank = from_lane(int(blockIdx.z), 0); /* which keeps it in a register */
        if (threadIdx.x % 32 < 2) boxes[threadIdx.x % 32].open();
        sync_cluster();
    }

    /* Gives lane r of each run what that run has in block r, or zeros. */
    template <int FIRST, class T, int K> ND_INLINE void trade(T (&x)[K]) {
        constexpr int BYTES = sizeof(T) * (K - FIRST), LETTERS = (BYTES - 1) / sizeof(letter) + 1;
        static_assert(LETTERS <= MOST_LETTERS);
        letter own[LETTERS] = {};
        memcpy(own, x + FIRST, BYTES);
        auto &slot = (*own_slots)[round % 2];
        mailbox &box = boxes[round % 2];
#pragma unroll
        for (int i = 0; i < LETTERS; i++)
            if (rank < gridDim.z) box.send(rank, &slot[i][own_rank], own[i]);
        if (threadIdx.x % 32 == 0) box.expect(32 / RUN * LETTERS * gridDim.z);
        box.wait(round++ / 2);
#pragma unroll
        for (int i = 0; i < LETTERS; i++) own[i] = rank < gridDim.z ? slot[i][rank] : letter{};
        memcpy((void *)(x + FIRST), own, BYTES);
    }
};

/* Combines numbers over a group, and gives all its threads the same result. Where a group has
 * several warps, the whole block must call. */
struct group_reducer {
    int side = 0;
    cluster_reducer cluster;

    template <int FIRST, class T, int K, class Combine>
    static ND_INLINE void reduce_in_warp(T (&x)[K], Combine combine) {
#pragma unroll
        for (int bit = 1; bit < LANES && bit < 32; bit *= 2)
#pragma unroll
            for (int j = FIRST; j < K; j++) x[j] = combine(x[j], from_partner(x[j], bit));
    }

    template <int FIRST = 0, class T, int K, class Combine>
    ND_INLINE void reduce(T (&x)[K], Combine combine) {
        reduce_in_warp<FIRST>(x, combine);
        if constexpr (LANES > 32) {
            __shared__ T partials[2][THREADS / 32][K];
            side ^= 1;
#pragma unroll
            for (int j = FIRST; j < K; j++)
                if (threadIdx.x % 32 == 0) partials[side][threadIdx.x / 32][j] = x[j];
            __syncthreads();
            const T(*group)[K] = partials[side] + own_group() * (LANES / 32);
#pragma unroll
            for (int j = FIRST; j < K; j++) {
                x[j] = group[0][j];
#pragma unroll
                for (int warp = 1; warp < LANES / 32; warp++) x[j] = combine(x[j], group[warp][j]);
            }
        }
        if constexpr (CLUSTERED) {
            cluster.trade<FIRST>(x);
            reduce_in_warp<FIRST>(x, combine);
        }
    }

    template <int FIRST = 0, class T, int K> ND_INLINE void sum(T (&x)[K]) {
        reduce<FIRST>(x, [](T a, T b) { return a + b; });
    }

    template <int K> ND_INLINE void largest(int (&x)[K]) {
        reduce(x, [](int a, int b) { return max(a, b); });
    }
};

/* A column of the block's matrix from some row down. One outside the matrix has no length. */
struct strip {
    scalar *data;
    int stride, length;

    ND_INLINE strip(const operand &x, int j, int top = 0)
        : data(&element_of<scalar>(x, top, j)), stride(x.row_stride),
          length(j >= 0 && j < x.columns ? x.rows - top : 0) {}

    /* Rows first, first + step and so on, with zeros past the end. */
    template <int K> ND_INLINE void read(scalar (&x)[K], int first, int step) const {
        scalar *at = data + (long long)first * stride;
#pragma unroll
        for (int i = 0; i < K; i++)
            x[i] = i * step < length - first ? *element(at, stride, i * step) : scalar(0);
    }

    ND_INLINE void write(const column &x) const {
        scalar *at = data + (long long)own_lane() * stride;
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            if (i * LANES < length - own_lane()) write_global(element(at, stride, i * LANES), x[i]);
    }
};

ND_INLINE bool runs_along_rows(const operand &x) {
    return x.columns > 1 && abs(x.column_stride) < abs(x.row_stride);
}

/* `strip_of(j)` gives the tile's column j. With `turn`, neighbouring threads read along a row. */
template <class Strips> ND_INLINE void load_tile(tile &x, bool turn, Strips strip_of) {
    constexpr int ROWS_AT_ONCE = THREADS / TILE_COLUMNS;
    int across = threadIdx.x % TILE_COLUMNS, down = threadIdx.x / TILE_COLUMNS;
#pragma unroll
    for (int w = 0; w < WIDTH; w++)
        strip_of(turn ? across : own_column(w))
            .read(x[w], turn ? w * ROWS_AT_ONCE + down : own_lane(), LANES);
    if (!turn) return;
    scalar(*slabs)[LANES][TURN_PITCH] = (scalar(*)[LANES][TURN_PITCH])shared_packets();
#pragma unroll
    for (int first = 0; first < DEPTH; first += PACK) {
#pragma unroll
        for (int e = 0; e < PACK * WIDTH; e++)
            slabs[e % PACK][e / PACK * ROWS_AT_ONCE + down][across] = x[e / PACK][first + e % PACK];
        __syncthreads();
#pragma unroll
        for (int e = 0; e < PACK * WIDTH; e++)
            x[e / PACK][first + e % PACK] = slabs[e % PACK][own_lane()][own_column(e / PACK)];
        __syncthreads();
    }
}

ND_INLINE void store_tile(const tile &x, const operand &target, int first_column, int top = 0) {
#pragma unroll
    for (int w = 0; w < WIDTH; w++) strip(target, first_column + own_column(w), top).write(x[w]);
}

/* Divides each column by a power of two that brings it to about 2^LIFT, and gives the exponents. A
 * column that is not finite becomes NaN. */
ND_INLINE void scale_columns(group_reducer &group, tile &x, int (&exponents)[WIDTH]) {
#pragma unroll
    for (int w = 0; w < WIDTH; w++) exponents[w] = magnitude(x[w]);
    group.largest(exponents);
#pragma unroll
    for (int w = 0; w < WIDTH; w++) {
        scaling scale(max(exponents[w] - (LIFT << FRACTION_BITS), 0));
        multiply(x[w], exponents[w] < NOT_FINITE ? scale.in() : not_a_number());
        exponents[w] = scale.exponent;
    }
}

/* The thread's rows from FIRST on, to and from a column in shared memory. */
template <int FIRST, int END = DEPTH> ND_INLINE void read_packets(column &x, const packet *from) {
#pragma unroll
    for (int i = FIRST / PACK; i * PACK < END; i++) {
        packet held = from[own_row(i)];
#pragma unroll
        for (int e = 0; e < PACK; e++) x[i * PACK + e] = held.rows[e];
    }
}

template <int FIRST> ND_INLINE void write_packets(packet *to, const column &x) {
#pragma unroll
    for (int i = FIRST / PACK; i < DEPTH / PACK; i++) {
        packet held;
#pragma unroll
        for (int e = 0; e < PACK; e++) held.rows[e] = x[i * PACK + e];
        to[own_row(i)] = held;
    }
}

/* What a stream takes of one column: rows `begin` up to `end`, a 1 in row `unit`, and else zeros.
 */
struct streamed_column {
    strip source;
    int begin, end, unit;

    ND_INLINE packet packet_at(int index) const {
        int first = index / LANES * (PACK * LANES) + index % LANES;
        const scalar *at = source.data + (long long)first * source.stride;
        packet held;
#pragma unroll
        for (int e = 0; e < PACK; e++) {
            int row = first + e * LANES;
            held.rows[e] = real(row == unit);
            if (row >= begin && row < end) held.rows[e] = *element(at, source.stride, e * LANES);
        }
        return held;
    }
};

/* Calls use(step, column, gain) for each step up to `count`, in the warps that `work`. The source
 * has column_of(step), gain_for(number), and number_of(step), which only reads memory, so that no
 * thread waits for it before it is due. */
template <class Source, class Use>
ND_INLINE void stream_columns(const Source &source, int count, bool work, Use use) {
    constexpr int HELD = BURST * COLUMN_PACKETS / THREADS;
    __shared__ scalar gains[2][BURST];
    packet held[HELD] = {};
    scalar number = 0;
#pragma unroll 1
    for (int first = -BURST, side = 0; first < count; first += BURST, side ^= 1) {
        packet *columns = shared_packets() + side * BURST * COLUMN_PACKETS;
        if (first >= 0) {
#pragma unroll
            for (int h = 0; h < HELD; h++) columns[h * THREADS + threadIdx.x] = held[h];
            if (threadIdx.x < BURST) gains[side][threadIdx.x] = source.gain_for(number);
            __syncthreads();
        }
        int next = first + BURST;
#pragma unroll
        for (int h = 0; h < HELD; h++) {
            unsigned index = h * THREADS + threadIdx.x;
            int step = next + index / COLUMN_PACKETS;
            if (step < count) held[h] = source.column_of(step).packet_at(index % COLUMN_PACKETS);
        }
        if (threadIdx.x < BURST && next + int(threadIdx.x) < count)
            number = source.number_of(next + threadIdx.x);
#pragma unroll 1
        for (int step = max(first, 0); work && step < min(next, count); step++)
            use(step, columns + (step - first) * COLUMN_PACKETS, gains[side][step - first]);
    }
    __syncthreads();
}
