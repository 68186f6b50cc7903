/* A block's share of a matrix that all blocks of a launch reduce together.
 *
 * The columns are dealt out in turn, and each thread looks after PACKETS packets of rows. A matrix
 * that fits is kept whole in shared memory. Of a larger one only the lower TRIANGLE is kept, with
 * the squares of a packet's side on the diagonal, and the first columns stay in the working copy.
 */
#pragma once

#include "grid_stages.h"
#include "packets.cuh"

constexpr int WARPS = THREADS / 32,
              COLUMNS_AT_ONCE = TRIANGLE && (PACKETS == 4 || PACKET == 4) ? 4 : 8;

/* The blocks' sums for so many packets of rows are added up together. */
constexpr int CHUNK_PACKETS = 16;

template <class T> struct __align__(ND_PACKET_BYTES) warp_shares {
    T of[WARPS];

    template <int FIRST = 0, int COUNT = WARPS> ND_INLINE T total() const {
        if constexpr (COUNT == 1)
            return of[FIRST];
        else
            return total<FIRST, COUNT / 2>() + total<FIRST + COUNT / 2, COUNT / 2>();
    }
};

template <int COUNT> ND_INLINE scalar sum_over_warps(const scalar (&x)[WARPS][COUNT], int index) {
    warp_shares<scalar> shares;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) shares.of[warp] = x[warp][index];
    return shares.total();
}

/* Element (i, j) grows by v[i] for_v[j] + w[i] for_w[j], and then multiplies x[j]. */
struct __align__(ND_PACKET_BYTES) update_factors {
    scalar for_v, for_w, x;
};

struct __align__(ND_PACKET_BYTES) grid_room {
    scalar chunk_sums[WARPS][CHUNK_PACKETS * PACKET];
    scalar products[WARPS][ND_MOST_OWNED_COLUMNS];
    update_factors factors[ND_MOST_OWNED_COLUMNS + COLUMNS_AT_ONCE];
    warp_shares<real> tail_square, correction;
    scalar head, first_w;
};

static_assert(sizeof(grid_room) <= ROOM_BYTES);

/* One row of a reflector, of its update's other vector, and of the next column. */
struct row_state {
    scalar v, w, x;
};

/* Left alone, the compiler reads a slow special register for nearly every access. */
ND_INLINE grid_room &room_in_register() {
#ifdef ND_EMULATED
    return *dynamic_shared<grid_room>();
#else
    unsigned address = __cvta_generic_to_shared(dynamic_shared<grid_room>());
    return *(grid_room *)__cvta_shared_to_generic(from_lane(address, 0));
#endif
}

struct grid_columns {
    const parameters &p;
    grid_room &room = room_in_register();
    const operand &matrix = p.operands[ND_GRID_MATRIX];
    const int n = matrix.columns, blocks = gridDim.x, pitch = (n + PACKET - 1) & -PACKET;
    const int owned = (n - 1 - int(blockIdx.x)) / blocks + 1;
    const int first_resident = TRIANGLE ? min(p.integers[ND_GRID_FIRST_RESIDENT], owned) : 0;
    const int slant = TRIANGLE ? blocks & -PACKET : 0; /* column c is kept from row c slant on */
    int first_live = 0;
    row_state rows[PACKETS][PACKET] = {};

    ND_INLINE int top_of(int s) const { return (s * blockDim.x + threadIdx.x) * PACKET; }
    ND_INLINE int column_of(int c) const { return blockIdx.x + c * blocks; }

    ND_INLINE bool reaches(int s, int row) const {
        return top_of(s) + PACKET > row && top_of(s) < n;
    }

    /* Row 0 of the block's column c, which may not be kept itself. */
    template <bool ON_CHIP> ND_INLINE scalar *column(int c) const {
        if (!ON_CHIP) return (scalar *)matrix.data + column_of(c) * matrix.column_stride;
        int skipped = (c * (c + 1) - first_resident * (first_resident - 1)) / 2 * slant;
        return (scalar *)((char *)&room + ROOM_BYTES) + ((c - first_resident) * pitch - skipped);
    }

    ND_INLINE const scalar *column(int c) const {
        return c < first_resident ? column<false>(c) : column<true>(c);
    }

    template <class F> ND_INLINE void for_rows(F visit) {
#pragma unroll
        for (int s = 0; s < PACKETS; s++)
#pragma unroll
            for (int r = 0; r < PACKET; r++) visit(top_of(s) + r, rows[s][r]);
    }

    template <bool INWARDS> ND_INLINE void move_resident_columns() const {
#pragma unroll 4
        for (int c = max(first_resident, first_live); c < owned; c++)
#pragma unroll
            for (int s = 0; s < PACKETS; s++)
                if (reaches(s, c * slant))
                    (packet &)column<INWARDS>(c)[top_of(s)] =
                        (packet &)column<!INWARDS>(c)[top_of(s)];
    }

    /* Takes the first few columns from `c` to `end`. A branch for each would keep them from
     * overlapping, so all are worked on, and only those that exist are stored. */
    template <bool ON_CHIP>
    ND_INLINE void update_columns(int c, int end, int from, packet (&row_sums)[PACKETS]) const {
        const int stride = ON_CHIP ? pitch - c * slant : blocks * matrix.column_stride;
        scalar products[COLUMNS_AT_ONCE] = {};
#pragma unroll
        for (int s = 0; s < PACKETS; s++) {
            if (!reaches(s, TRIANGLE ? column_of(c) : from)) continue;
            scalar *start = column<ON_CHIP>(c) + top_of(s);
            const int below = top_of(s) - column_of(c);
            auto has = [&](int j) {
                return (j < end - c) & (!TRIANGLE | (below + PACKET > j * blocks));
            };
            auto place = [&](int j) {
                return (packet *)(start + (j * stride - (ON_CHIP ? j * (j + 1) / 2 * slant : 0)));
            };
            packet held[COLUMNS_AT_ONCE] = {};
#pragma unroll
            for (int j = 0; j < COLUMNS_AT_ONCE; j++)
                if (has(j)) held[j] = *place(j);
#pragma unroll
            for (int j = 0; j < COLUMNS_AT_ONCE; j++) {
                update_factors factors = room.factors[c + j];
                scalar x = has(j) & (below > j * blocks) ? factors.x : scalar(0), sum = products[j];
#pragma unroll
                for (int r = 0; r < PACKET; r++) {
                    const row_state &row = rows[s][r];
                    scalar &a = held[j].at[r];
                    a = fma(row.v, factors.for_v, fma(row.w, factors.for_w, a));
                    sum = fma(conjugate(a), row.x, sum);
                    if (TRIANGLE) row_sums[s].at[r] = fma(a, x, row_sums[s].at[r]);
                }
                products[j] = !TRIANGLE || has(j) ? sum : products[j];
            }
#pragma unroll
            for (int j = 0; j < COLUMNS_AT_ONCE; j++)
                if (has(j)) *place(j) = held[j];
        }
        c += fold_across_lanes<1, 32>(products);
        if (threadIdx.x % 32 < COLUMNS_AT_ONCE && c < end)
            room.products[threadIdx.x / 32][c] = products[0];
    }

    /* Updates all rows and columns from this one, and leaves each warp's share of the columns'
     * products with x in the room. A triangle also adds its rows' products to the sums. Every other
     * pass off chip goes backwards, so that it starts with what the cache still has. */
    ND_INLINE void update(int from, packet (&row_sums)[PACKETS]) {
        if (column_of(first_live) < from) first_live++;
        int groups = (first_resident - first_live + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE;
#pragma unroll 1
        for (int g = 0; TRIANGLE && g < groups; g++)
            update_columns<false>(first_live + (from % 2 ? groups - 1 - g : g) * COLUMNS_AT_ONCE,
                                  first_resident, from, row_sums);
#pragma unroll 1
        for (int c = max(first_resident, first_live); c < owned; c += COLUMNS_AT_ONCE)
            update_columns<true>(c, owned, from, row_sums);
    }
};
