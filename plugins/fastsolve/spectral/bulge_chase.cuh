/* Reduces a Hermitian band to a tridiagonal one, by all blocks of a cooperative launch.
 *
 * Each block stays at one position of the sweeps, and keeps in its registers the square on the
 * diagonal there and the square beside it. From one sweep to the next both move down by one row and
 * column. So a block needs only the reflector of the position before it, and the row that leaves
 * the position after it. Neither is sent again until the other has come back, so each has one
 * place.
 */
#pragma once

#include "exchange.cuh"
#include "grid_stages.h"
#include "reflector.cuh"
#include "sweep_tiles.cuh"

constexpr int WARPS = THREADS / 32, SHARE = WIDTH / WARPS;
static_assert(WIDTH == 32 && SHARE == 8, "a lane has each row, and sum_columns folds three times");

/* A warp's columns in one row. */
using row_share = scalar[SHARE];

/* A message has a number for each slot, and then one more. */
enum message_kind { REFLECTOR, TOP_ROW };

struct message {
    scalar own, last;
};

/* Row or column i of the matrix has slot i - 1, modulo the width. */
struct chase_window {
    const parameters &p;
    const int n = p.operands[ND_CHASE_MATRIX].columns, position = blockIdx.x;
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    row_share beside, square;
    int sweep = 0;

    ND_INLINE int column_of(int q) const { return warp * SHARE + q; }
    ND_INLINE int top() const { return sweep + 1 + position * WIDTH; }
    ND_INLINE int head() const { return sweep % WIDTH; }
    ND_INLINE int newest() const { return (sweep + WIDTH - 1) % WIDTH; }

    ND_INLINE scalar band_element(int i, int j) const {
        const operand &a = p.operands[ND_CHASE_MATRIX];
        if (j < 0 || max(i, j) >= n || i - j > WIDTH) return 0;
        scalar x = entry((const scalar *)a.data, a, max(i, j), min(i, j));
        return i == j ? scalar(real_part(x)) : i > j ? x : conjugate(x);
    }

    ND_INLINE void store_band(int row, int column, real value) const {
        const operand &band = p.operands[ND_CHASE_BAND];
        entry((real *)band.data, band, row, column) = value * (1 << ND_GRID_HEADROOM);
    }

    ND_INLINE void load() {
#pragma unroll
        for (int q = 0; q < SHARE; q++) {
            beside[q] = band_element(top() + lane, top() - WIDTH + column_of(q));
            square[q] = band_element(top() + lane, top() + column_of(q));
        }
        if (position == 0 && threadIdx.x == 0)
            store_band(0, ND_BAND_DIAGONAL, real_part(band_element(0, 0)));
    }

    /* The messages start as zeros. */
    ND_INLINE channel line(message_kind kind, int sender, int of_sweep) const {
        const operand &x = p.operands[ND_CHASE_MESSAGES];
        return {(scalar *)x.data + (2 * sender + kind) * x.column_stride, of_sweep % 2 ? 0 : TAG};
    }

    /* By halving, since an index that is not constant would put the packet in memory. */
    ND_INLINE scalar own_element(packet x) const {
#pragma unroll
        for (int half = PACKET / 2; half > 0; half /= 2)
#pragma unroll
            for (int r = 0; r < half; r++)
                x.at[r] = lane & half ? scalar(x.at[r + half]) : scalar(x.at[r]);
        return x.at[0];
    }

    /* A message that nobody sends is zeros. */
    ND_INLINE void receive(message (&got)[2]) const {
        const bool is_sent[] = {position > 0, sweep > 0 && top() + WIDTH <= n};
        const channel lines[] = {line(REFLECTOR, position - 1, sweep),
                                 line(TOP_ROW, position + 1, sweep - 1)};
        packet found[4];
        await(found, 0, WIDTH + 1, [&](int j) {
            int first = !is_sent[j / 2] ? 2 * WIDTH : j % 2 ? WIDTH : lane & -PACKET;
            return packet_place{lines[j / 2], first};
        });
#pragma unroll
        for (int kind = 0; kind < 2; kind++)
            got[kind] = {own_element(found[2 * kind]), found[2 * kind + 1].at[0]};
    }

    ND_INLINE void spread(row_share &x, scalar own) const {
#pragma unroll
        for (int q = 0; q < SHARE; q++) x[q] = from_lane(own, column_of(q));
    }

    /* The square's first column moves beside it, and the new row and column take the free slot. */
    ND_INLINE void move_down(message row) {
        const bool is_new_row = lane == newest();
        row_share last_row;
        spread(last_row, row.own);
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            if (column_of(q) == newest()) {
                beside[q] = is_new_row ? row.own : square[q];
                square[q] = is_new_row ? row.last : conjugate(row.own);
            } else if (is_new_row) {
                beside[q] = 0;
                square[q] = last_row[q];
            }
    }

    using warp_shares = scalar[WARPS][WIDTH];

    ND_INLINE void share_product(warp_shares &shares, const row_share &row,
                                 const row_share &x) const {
        scalar sums[2] = {0, 0};
#pragma unroll
        for (int q = 0; q < SHARE; q++) sums[q % 2] = fma(row[q], x[q], sums[q % 2]);
        shares[warp][lane] = sums[0] + sums[1];
    }

    ND_INLINE scalar total(const warp_shares &shares) const {
        return (shares[0][lane] + shares[1][lane]) + (shares[2][lane] + shares[3][lane]);
    }

    /* Applies the earlier reflector from the right, and returns the column that is to be cleared.
     * It has a barrier. */
    ND_INLINE scalar make_bulge(message reflector) {
        __shared__ warp_shares shares;
        __shared__ scalar column[WIDTH];
        row_share u;
        spread(u, reflector.own);
        share_product(shares, beside, u);
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            if (column_of(q) == (position ? head() : newest())) column[lane] = beside[q];
        __syncthreads();
        scalar y = total(shares) * reflector.last * real(-2);
        conjugate_all(u);
        add_multiple(beside, y, u);
        return column[lane] + y;
    }

    ND_INLINE void sum_columns(row_share &x) const {
        fold_across_lanes<1, 32>(x);
        const scalar folded = x[0];
#pragma unroll
        for (int q = 0; q < SHARE; q++) x[q] = from_lane(folded, q / 4 | (q & 2) | q % 2 * 4);
    }

    ND_INLINE void reflect_beside(const householder &h, scalar v) {
        row_share sums;
#pragma unroll
        for (int q = 0; q < SHARE; q++) sums[q] = conjugate(v) * beside[q];
        sum_columns(sums);
        add_multiple(beside, -(conjugate(h.gain) * v), sums);
        if (lane != head()) return;
#pragma unroll
        for (int first = 0; first < SHARE; first += PACKET) {
            packet part;
#pragma unroll
            for (int r = 0; r < PACKET; r++)
                part.at[r] = column_of(first + r) == head() ? scalar(h.image) : beside[first + r];
            line(TOP_ROW, position, sweep).publish(column_of(first), part);
        }
    }

    /* It has a barrier. */
    ND_INLINE void reflect_square(const householder &h, scalar v) {
        __shared__ warp_shares shares;
        row_share vs, ws;
        spread(vs, v);
        share_product(shares, square, vs);
        __syncthreads();
        scalar w = h.gain * total(shares);
        w = fma(sum_over_lanes(real_part(conjugate(h.gain * v) * w)) / -2, v, w);
        spread(ws, conjugate(w));
        conjugate_all(vs);
        add_multiple(square, -v, ws);
        add_multiple(square, -w, vs);
#pragma unroll
        for (int q = 0; q < SHARE; q++)
            if (column_of(q) == head() && lane == head()) {
                line(TOP_ROW, position, sweep).publish(WIDTH, scalar(real_part(square[q])));
                if (position == 0) store_band(sweep + 1, ND_BAND_DIAGONAL, real_part(square[q]));
            }
    }

    ND_INLINE void keep_reflector(const householder &h, scalar v) const {
        if (position == 0 && lane == 0) store_band(sweep, ND_BAND_BESIDE, h.image);
        const operand &tiles = p.operands[ND_CHASE_TILES];
        if (!tiles.data) return;
        const unsigned positions = p.integers[ND_TILE_POSITIONS], span = positions * WIDTH;
        scalar *tile = sweep_tile(tiles, sweep / span, position / positions);
        tile[sweep % span * span + position % positions * WIDTH + unsigned(lane - sweep) % WIDTH] =
            lane == head() ? h.gain : v;
    }

    /* A gain may be 2, which a message cannot hold, so half of it is sent. */
    ND_INLINE void step() {
        message got[2];
        receive(got);
        if (sweep > 0) move_down(got[TOP_ROW]);
        const scalar x = make_bulge(got[REFLECTOR]);
        householder h;
        h.aim(from_lane(x, head()), sum_over_lanes(lane == head() ? 0 : square_of(x)));
        const scalar v = lane == head() ? scalar(1) : x * h.scale;
        if (warp == 0) {
            line(REFLECTOR, position, sweep).publish(lane, v);
            if (lane == 0) line(REFLECTOR, position, sweep).publish(WIDTH, h.gain * real(0.5));
        }
        reflect_beside(h, v);
        reflect_square(h, v);
        if (warp == 0) keep_reflector(h, v);
    }
};

ND_INLINE void chase_bulges(const parameters &p) {
    chase_window window{p};
    window.load();
#pragma unroll 1
    for (; window.top() < window.n; window.sweep++) window.step();
}
