/* Some steps of the tridiagonal reduction of one matrix, by all blocks of a cooperative launch.
 *
 * The columns are dealt out in turn. A block keeps as many of its last ones as fit in shared
 * memory, and the others stay in the working copy, which has both triangles. Each thread looks
 * after PACKETS packets of rows.
 *
 * The blocks meet once in a step. For each of its columns, a block publishes the product with the
 * step's column and the element in the next row. From those every block works out the reflector,
 * the update and the next column for itself, all to the same bits. As in reduction.cuh, the update
 * waits for the next step's pass.
 *
 * Two steps' numbers are kept. A block publishes a third only when it has the second from all
 * blocks that still have columns, and these have then read the first. */
#pragma once

#include "exchange.cuh"
#include "grid_stages.h"
#include "reflector.cuh"

constexpr int WARPS = THREADS / 32, COLUMNS_AT_ONCE = 8 / PACKETS;

template <class T> struct __align__(ND_PACKET_BYTES) warp_shares {
    T of[WARPS];

    template <int FIRST = 0, int COUNT = WARPS> ND_INLINE T total() const {
        if constexpr (COUNT == 1)
            return of[FIRST];
        else
            return total<FIRST, COUNT / 2>() + total<FIRST + COUNT / 2, COUNT / 2>();
    }
};

/* Element (i, j) grows by v[i] for_v[j] + w[i] for_w[j]. */
struct __align__(ND_PACKET_BYTES) update_factors {
    scalar for_v, for_w;
};

struct __align__(ND_PACKET_BYTES) grid_room {
    scalar products[WARPS][ND_MOST_OWNED_COLUMNS];
    update_factors factors[ND_MOST_OWNED_COLUMNS];
    warp_shares<real> tail_square, correction;
    scalar head, first_w;
};

static_assert(sizeof(grid_room) <= ND_GRID_ROOM_SCALARS * sizeof(scalar));

/* One row of the reflector, of its update's other vector, and of the next column. */
struct row_state {
    scalar v, w, x;

    /* `element` is that of the next column, and `product` that with the tail of this one. */
    ND_INLINE void receive(const householder &h, scalar product, scalar element) {
        w = h.gain * fma(h.scale, product, element);
        x = element;
    }

    /* The update is -v w^H - w v^H, and the second w takes the correction of both. */
    ND_INLINE void advance(real correction, scalar first_w) {
        w = fma(-correction, v, w);
        x = fma(-v, conjugate(first_w), x) + -w;
    }
};

struct grid_reduction {
    const parameters &p;
    grid_room &room = *dynamic_shared<grid_room>();
    const operand &matrix = p.operands[ND_GRID_MATRIX];
    const int n = matrix.columns, blocks = gridDim.x, pitch = (n + PACKET - 1) & -PACKET;
    const int owned = (n - 1 - int(blockIdx.x)) / blocks + 1;
    const int first_resident = max(owned - p.integers[ND_GRID_RESIDENT_COLUMNS], 0);
    int first_live = 0; /* among the block's columns */

    /* Thread c also follows the row that mirrors the block's column c. */
    row_state rows[PACKETS][PACKET] = {}, mirror = {};

    ND_INLINE int top_of(int s) const { return (s * blockDim.x + threadIdx.x) * PACKET; }
    ND_INLINE int column_of(int c) const { return blockIdx.x + c * blocks; }

    ND_INLINE bool reaches(int s, int row) const {
        return top_of(s) + PACKET > row && top_of(s) < n;
    }

    ND_INLINE scalar *off_chip(int c) const {
        return (scalar *)matrix.data + column_of(c) * matrix.column_stride;
    }

    ND_INLINE scalar *on_chip(int c) const {
        return (scalar *)&room + ND_GRID_ROOM_SCALARS + (c - first_resident) * pitch;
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
            for (int s = 0; s < PACKETS; s++) {
                if (top_of(s) >= n) continue;
                packet &near = (packet &)on_chip(c)[top_of(s)];
                packet &far = (packet &)off_chip(c)[top_of(s)];
                (INWARDS ? near : far) = INWARDS ? far : near;
            }
    }

    ND_INLINE void begin() {
        for (int i = threadIdx.x; i < ND_GRID_ROOM_SCALARS; i += blockDim.x)
            ((scalar *)&room)[i] = 0;
        const scalar *column = (const scalar *)matrix.data;
        for_rows([&](int i, row_state &row) { row.x = i < n ? column[i] : scalar(0); });
        if (int(threadIdx.x) < owned) mirror.x = column[column_of(threadIdx.x)];
        move_resident_columns<true>();
        __syncthreads();
    }

    /* Updates the columns from `c` to `end`, or the first few of them, from a row on, and leaves
     * the warp's share of their products with x. */
    ND_INLINE void update_columns(scalar *start, int stride, int c, int end, int from) const {
        packet held[COLUMNS_AT_ONCE][PACKETS];
        scalar products[COLUMNS_AT_ONCE] = {};
#pragma unroll
        for (int j = 0; j < COLUMNS_AT_ONCE; j++)
#pragma unroll
            for (int s = 0; s < PACKETS; s++)
                if (c + j < end && reaches(s, from))
                    held[j][s] = (packet &)start[j * stride + top_of(s)];
#pragma unroll
        for (int j = 0; j < COLUMNS_AT_ONCE; j++) {
            update_factors factors = room.factors[min(c + j, end - 1)];
#pragma unroll
            for (int s = 0; s < PACKETS; s++) {
                if (c + j >= end || !reaches(s, from)) continue;
#pragma unroll
                for (int r = 0; r < PACKET; r++) {
                    const row_state &row = rows[s][r];
                    scalar &a = held[j][s].at[r];
                    a = fma(row.v, factors.for_v, fma(row.w, factors.for_w, a));
                    products[j] = fma(conjugate(a), row.x, products[j]);
                }
                (packet &)start[j * stride + top_of(s)] = held[j][s];
            }
        }
        c += fold_across_lanes<1, 32>(products);
        if (threadIdx.x % 32 < COLUMNS_AT_ONCE && c < end)
            room.products[threadIdx.x / 32][c] = products[0];
    }

    /* Of all rows and columns from this one. Every other pass over those off chip goes backwards,
     * so that it starts with what the cache still has. */
    ND_INLINE void update(int from) {
        if (column_of(first_live) < from) first_live++;
        int groups = (first_resident - first_live + COLUMNS_AT_ONCE - 1) / COLUMNS_AT_ONCE;
#pragma unroll 1
        for (int g = 0; g < groups; g++) {
            int c = first_live + (from % 2 ? groups - 1 - g : g) * COLUMNS_AT_ONCE;
            update_columns(off_chip(c), blocks * matrix.column_stride, c, first_resident, from);
        }
#pragma unroll 1
        for (int c = max(first_resident, first_live); c < owned; c += COLUMNS_AT_ONCE)
            update_columns(on_chip(c), pitch, c, owned, from);
    }

    ND_INLINE void store_band(int k, int column, real value) const {
        const operand &band = p.operands[ND_GRID_BAND];
        entry((real *)band.data, band, k, column) = value * (1 << ND_GRID_HEADROOM);
    }

    /* Leaves only the tail in x. */
    ND_INLINE real cut_tail(int k, bool keeps) {
        real square = 0;
        for_rows([&](int i, row_state &row) {
            if (i == k && keeps) store_band(k, ND_BAND_DIAGONAL, real_part(row.x));
            if (i == k + 1) room.head = row.x;
            if (i <= k + 1) row.x = 0;
            square = add_square(square, row.x);
        });
        return square;
    }

    /* The products, and after them the elements. */
    ND_INLINE scalar *exchange(int k, int which) const {
        const operand &x = p.operands[ND_GRID_EXCHANGE];
        return (scalar *)x.data + (k % 2 * 2 + which) * x.column_stride;
    }

    /* The exchange starts as zeros, and each launch at a multiple of four steps. */
    static ND_INLINE int tag_of(int k) { return k & 2 ? 0 : TAG; }

    ND_INLINE void publish_column(int k, int c, scalar &product, scalar &element) const {
        warp_shares<scalar> shares;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++) shares.of[warp] = room.products[warp][c];
        element = conjugate(c < first_resident ? off_chip(c)[k + 1] : on_chip(c)[k + 1]);
        product = shares.total();
        publish(exchange(k, 1) + column_of(c), element, tag_of(k));
        publish(exchange(k, 0) + column_of(c), product, tag_of(k));
    }

    /* One that changes nothing is kept as zeros. */
    ND_INLINE void keep_reflector(int k, const householder &h) {
        const operand &kept = p.operands[ND_GRID_REFLECTORS];
        if (threadIdx.x == 0) store_band(k, ND_BAND_BESIDE, h.image);
        if (!kept.data || is_zero(h.gain)) return;
        if (threadIdx.x == 0) ((scalar *)p.operands[ND_GRID_GAINS].data)[k] = h.gain;
        scalar *column = (scalar *)kept.data + k * kept.column_stride;
        for_rows([&](int i, row_state &row) {
            if (i > k && i < n) column[i] = row.v;
        });
    }

    /* Returns the thread's share of the correction. */
    ND_INLINE real receive(int k, const householder &h) {
        received_packet products[PACKETS] = {}, elements[PACKETS] = {};
        for (;; __nanosleep(p.integers[ND_GRID_PAUSE])) {
            bool complete = true;
#pragma unroll
            for (int s = 0; s < PACKETS; s++) {
                if (!reaches(s, k + 1)) continue;
                elements[s].fetch(exchange(k, 1) + top_of(s));
                products[s].fetch(exchange(k, 0) + top_of(s));
            }
#pragma unroll
            for (int s = 0; s < PACKETS; s++)
#pragma unroll
                for (int r = 0; r < PACKET; r++)
                    complete &= (top_of(s) + r <= k) | (top_of(s) + r >= n) |
                                (products[s].has(r, tag_of(k)) & elements[s].has(r, tag_of(k)));
            if (complete) break;
        }
        scalar sum = 0;
#pragma unroll
        for (int s = 0; s < PACKETS; s++)
#pragma unroll
            for (int r = 0; r < PACKET; r++) {
                row_state &row = rows[s][r];
                scalar product, element;
                products[s].take(r, product);
                elements[s].take(r, element);
                row.receive(h, product, element);
                if (top_of(s) + r == k + 1) room.first_w = row.w;
                sum = fma(conjugate(row.w), row.v, sum);
            }
        return real_part(h.gain * sum);
    }

    ND_INLINE void share(warp_shares<real> &shares, real term) const {
        term = sum_over_lanes(term);
        if (threadIdx.x % 32 == 0) shares.of[threadIdx.x / 32] = term;
    }

    /* Returns whether the block has more to do. What dead rows receive is finite, and goes nowhere.
     */
    ND_INLINE bool step(int k, bool keeps) {
        share(room.tail_square, cut_tail(k, keeps));
        if (k == n - 1) return false;
        update(k + 1);
        __syncthreads();

        const int c = threadIdx.x, last = column_of(owned - 1);
        const bool has_column = c >= first_live && c < owned;
        scalar product = 0, element = 0;
        if (has_column) publish_column(k, c, product, element);
        householder h;
        h.aim(room.head, room.tail_square.total());
        for_rows([&](int i, row_state &row) { row.v = i == k + 1 ? scalar(1) : row.x * h.scale; });
        if (keeps) keep_reflector(k, h);
        if (last == k + 1 && last < n - 1) return false;
        if (has_column) {
            mirror.v = column_of(c) == k + 1 ? scalar(1) : mirror.x * h.scale;
            mirror.receive(h, product, element);
            room.factors[c] = {-conjugate(mirror.w), -conjugate(mirror.v)};
        }
        share(room.correction, receive(k, h));
        __syncthreads();

        real correction = room.correction.total();
        scalar first_w = room.first_w;
        for_rows([&](int, row_state &row) { row.advance(correction, first_w); });
        mirror.advance(correction, first_w);
        return true;
    }
};

/* A launch that does not finish the matrix must leave every block a column. The results of a step
 * are kept by the block of the next column. */
ND_INLINE void tridiagonalise_across_grid(const parameters &p) {
    grid_reduction r{p};
    r.begin();
    const int steps = p.integers[ND_GRID_STEPS];
    for (int k = 0, keeper = 0; k < steps; k++) {
        if (k + 1 < r.n) keeper = keeper + 1 < r.blocks ? keeper + 1 : 0;
        if (!r.step(k, keeper == int(blockIdx.x))) return;
    }
    r.update(steps);
    r.move_resident_columns<false>();
}
