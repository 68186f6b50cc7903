/* Some steps of the tridiagonal reduction of one matrix, by all blocks of a cooperative launch.
 *
 * In each step the blocks publish two vectors: the matrix times the tail of the step's column, and
 * the next column. From those every block works out the reflector, the update and the next step's
 * column for itself, all to the same bits. As in reduction.cuh, the update waits for the next pass.
 *
 * With whole columns the blocks meet once in a step. With a triangle each block has a share in all
 * rows of the product, so they first meet to add those up.
 *
 * Two steps' vectors are kept. A block publishes a third only when it has the second from all
 * blocks that still have columns, and these have then read the first. */
#pragma once

#include "exchange.cuh"
#include "grid_columns.cuh"
#include "reflector.cuh"

enum exchanged { PRODUCT, NEXT_COLUMN };

ND_INLINE void receive_row(row_state &row, const householder &h, scalar product, scalar element) {
    row.w = h.gain * fma(h.scale, product, element);
    row.x = element;
}

/* The update is -v w^H - w v^H, and the second w takes the correction of both. */
ND_INLINE void advance_row(row_state &row, real correction, scalar first_w) {
    row.w = fma(-correction, row.v, row.w);
    row.x = fma(-row.v, conjugate(first_w), row.x) + -row.w;
}

ND_INLINE void share(warp_shares<real> &shares, real term) {
    term = sum_over_lanes(term);
    if (threadIdx.x % 32 == 0) shares.of[threadIdx.x / 32] = term;
}

struct grid_reduction : grid_columns {
    int k = 0;             /* the step */
    row_state mirror = {}; /* thread c follows the row that mirrors the block's column c */

    ND_INLINE void begin() {
        for (int i = threadIdx.x; i < ROOM_BYTES / ND_PACKET_BYTES; i += blockDim.x)
            ((packet *)&room)[i] = {};
        const scalar *first = (const scalar *)matrix.data;
        for_rows([&](int i, row_state &row) { row.x = i < n ? first[i] : scalar(0); });
        if (int(threadIdx.x) < owned) mirror.x = first[column_of(threadIdx.x)];
        move_resident_columns<true>();
        __syncthreads();
    }

    ND_INLINE bool has_column() const {
        return int(threadIdx.x) >= first_live && int(threadIdx.x) < owned;
    }

    ND_INLINE void store_band(int column, real value) const {
        const operand &band = p.operands[ND_GRID_BAND];
        entry((real *)band.data, band, k, column) = value * (1 << ND_GRID_HEADROOM);
    }

    /* Leaves only the tail in x, and returns the thread's share of its square. */
    ND_INLINE real cut_tail(bool keeps) {
        real square = 0;
        for_rows([&](int i, row_state &row) {
            if (i == k && keeps) store_band(ND_BAND_DIAGONAL, real_part(row.x));
            if (i == k + 1) room.head = row.x;
            if (i <= k + 1) row.x = 0;
            square = add_square(square, row.x);
        });
        return square;
    }

    /* The exchange starts as zeros, and each launch at a multiple of four steps. */
    ND_INLINE channel vector(int which) const {
        const operand &x = p.operands[ND_GRID_EXCHANGE];
        return {(scalar *)x.data + (k % 2 * 2 + which) * x.column_stride, k & 2 ? 0 : TAG};
    }

    /* One for each block's rows, and one for the columns of all. A step may overwrite the last
     * one's, since its product has been published. */
    ND_INLINE channel shares(int source) const {
        const operand &x = p.operands[ND_GRID_EXCHANGE];
        return {(scalar *)x.data + (ND_EXCHANGE_COLUMNS + source) * x.column_stride,
                k & 1 ? 0 : TAG};
    }

    /* Returns the product and the element of the thread's column. It has a barrier. */
    ND_INLINE void multiply(scalar &product, scalar &element) {
        packet row_sums[PACKETS] = {};
        if (TRIANGLE) {
            if (has_column())
                room.factors[threadIdx.x].x = column_of(threadIdx.x) > k + 1 ? mirror.x : scalar(0);
            __syncthreads();
        }
        update(k + 1, row_sums);
#pragma unroll
        for (int s = 0; TRIANGLE && s < PACKETS; s++) {
            if (!reaches(s, k + 1)) continue;
            shares(blockIdx.x).publish(top_of(s), row_sums[s]);
            if (column_of(first_live) == k + 1)
                vector(NEXT_COLUMN).publish(top_of(s), (packet &)column(first_live)[top_of(s)]);
        }
        __syncthreads();
        if (!has_column()) return;
        const int c = threadIdx.x;
        product = sum_over_warps(room.products, c);
        if (!TRIANGLE) {
            element = conjugate(column<true>(c)[k + 1]);
            vector(NEXT_COLUMN).publish(column_of(c), element);
        }
        (TRIANGLE ? shares(blocks) : vector(PRODUCT)).publish(column_of(c), product);
    }

    /* The thread's part of the blocks' shares in a packet of rows. */
    ND_INLINE packet collect_shares(int top) const {
        constexpr int AT_ONCE = 5;
        const int groups = blockDim.x / CHUNK_PACKETS;
        packet sum = {};
        if (top + PACKET <= k + 1 || top >= n) return sum;
        for (int first = threadIdx.x / CHUNK_PACKETS; first <= blocks; first += AT_ONCE * groups) {
            packet found[AT_ONCE];
            await(found, k + 1, n, [&](int j) {
                int source = first + j * groups;
                return packet_place{shares(source), source <= blocks ? top : pitch};
            });
#pragma unroll
            for (int j = 0; j < AT_ONCE; j++)
#pragma unroll
                for (int r = 0; r < PACKET; r++) sum.at[r] = sum.at[r] + found[j].at[r];
        }
        return sum;
    }

    /* The chunks of rows are dealt out in turn. */
    ND_INLINE void add_up_shares() const {
        constexpr int CHUNK = CHUNK_PACKETS * PACKET;
        const int lane = threadIdx.x % 32;
        for (int top = blockIdx.x * CHUNK; top < n; top += blocks * CHUNK) {
            packet sum = collect_shares(top + lane % CHUNK_PACKETS * PACKET);
#pragma unroll
            for (int r = 0; r < PACKET; r++)
                sum.at[r] = sum.at[r] + from_partner(sum.at[r], CHUNK_PACKETS);
            if (top >= blocks * CHUNK) __syncthreads();
            if (lane < CHUNK_PACKETS)
                (packet &)room.chunk_sums[threadIdx.x / 32][lane * PACKET] = sum;
            __syncthreads();
            for (int i = threadIdx.x; i < CHUNK && top + i < n; i += blockDim.x)
                vector(PRODUCT).publish(top + i, sum_over_warps(room.chunk_sums, i));
        }
    }

    /* One that changes nothing is kept as zeros. */
    ND_INLINE void keep_reflector(const householder &h) {
        const operand &kept = p.operands[ND_GRID_REFLECTORS];
        if (threadIdx.x == 0) store_band(ND_BAND_BESIDE, h.image);
        if (!kept.data || is_zero(h.gain)) return;
        if (threadIdx.x == 0) ((scalar *)p.operands[ND_GRID_GAINS].data)[k] = h.gain;
        scalar *reflector = (scalar *)kept.data + k * kept.column_stride;
        for_rows([&](int i, row_state &row) {
            if (i > k && i < n) reflector[i] = row.v;
        });
    }

    ND_INLINE void follow_mirror(const householder &h, scalar product, scalar element) {
        const int j = column_of(threadIdx.x);
        if (TRIANGLE) {
            packet found[2];
            await(found, j, j + 1, [&](int v) { return packet_place{vector(v), j & -PACKET}; });
#pragma unroll
            for (int r = 0; r < PACKET; r++)
                if (r == j % PACKET) {
                    product = found[PRODUCT].at[r];
                    element = found[NEXT_COLUMN].at[r];
                }
        }
        mirror.v = j == k + 1 ? scalar(1) : mirror.x * h.scale;
        receive_row(mirror, h, product, element);
        room.factors[threadIdx.x].for_v = -conjugate(mirror.w);
        room.factors[threadIdx.x].for_w = -conjugate(mirror.v);
    }

    /* Returns the thread's share of the correction. What the rows above the step receive is finite,
     * and goes nowhere. */
    ND_INLINE real receive(const householder &h) {
        packet found[2 * PACKETS];
        await(found, k + 1, n, [&](int j) { return packet_place{vector(j % 2), top_of(j / 2)}; });
        scalar sum = 0;
#pragma unroll
        for (int s = 0; s < PACKETS; s++)
#pragma unroll
            for (int r = 0; r < PACKET; r++) {
                row_state &row = rows[s][r];
                receive_row(row, h, found[2 * s + PRODUCT].at[r], found[2 * s + NEXT_COLUMN].at[r]);
                if (top_of(s) + r == k + 1) room.first_w = row.w;
                sum = fma(conjugate(row.w), row.v, sum);
            }
        return real_part(h.gain * sum);
    }

    /* Returns whether the block has more to do. */
    ND_INLINE bool step(bool keeps) {
        real square = cut_tail(keeps);
        if (k == n - 1) return false;
        scalar product = 0, element = 0;
        multiply(product, element);
        share(room.tail_square, square); /* while the numbers are on their way */
        __syncthreads();
        if (TRIANGLE) add_up_shares();
        householder h;
        h.aim(room.head, room.tail_square.total());
        for_rows([&](int i, row_state &row) { row.v = i == k + 1 ? scalar(1) : row.x * h.scale; });
        if (keeps) keep_reflector(h);
        if (column_of(owned - 1) == k + 1 && k + 1 < n - 1) return false;
        if (has_column()) follow_mirror(h, product, element);
        share(room.correction, receive(h));
        __syncthreads();

        real correction = room.correction.total();
        scalar first_w = room.first_w;
        for_rows([&](int, row_state &row) { advance_row(row, correction, first_w); });
        advance_row(mirror, correction, first_w);
        return true;
    }
};

/* A launch that does not finish the matrix must leave every block a column, and one on a triangle
 * must not finish it. The results of a step are kept by the block of the next column. */
ND_INLINE void tridiagonalise_across_grid(const parameters &p) {
    grid_reduction r{{p}};
    r.begin();
    for (int keeper = 0; r.k < p.integers[ND_GRID_STEPS]; r.k++) {
        if (r.k + 1 < r.n) keeper = keeper + 1 < r.blocks ? keeper + 1 : 0;
        if (!r.step(keeper == int(blockIdx.x))) return;
    }
    packet unused[PACKETS] = {};
    r.update(r.k, unused);
    r.move_resident_columns<false>();
}
