/* Multiplies eigenvectors by the reflectors of the bulge chase, from the last sweep to the first. A
 * block takes some columns through one tile of reflectors, and y counts tiles that share no row.
 *
 * A thread keeps the rows of one position, in a packet of columns. After each sweep they all move
 * up by a row, so a row enters at the tile's first position and leaves at its last. */
#pragma once

#include "async_copy.cuh"
#include "sweep_tiles.cuh"

/* A round is so many sweeps, whose rows of one column are two sectors of memory. The pitch of the
 * staged reflectors keeps the positions in different banks. */
constexpr int ROUND = 4 * PACKET, PITCH = WIDTH + PACKET;

struct sweep_block {
    const parameters &p;
    const operand &vectors = p.operands[ND_SWEEP_VECTORS];
    const int positions = p.integers[ND_TILE_POSITIONS], span = positions * WIDTH;
    const int chunk = p.integers[ND_TILE_CHUNK] + blockIdx.y;
    const int pass = p.integers[ND_TILE_PASS] + blockIdx.y, first_row = (chunk + pass) * span;
    const int across = 32 / positions, columns = THREADS / positions * PACKET;
    const int position = threadIdx.x % 32 / across, first_column = blockIdx.x * columns;
    const int own = (threadIdx.x / 32 * across + threadIdx.x % across) * PACKET;
    scalar *const shared = &pinned(*dynamic_shared<scalar>());
    scalar x[PACKET][WIDTH];

    /* Rounds take turns with two sets of these. */
    struct stage {
        scalar *reflectors, *entering, *leaving;
    };

    ND_INLINE stage stage_for(int sweep) const {
        const int reflectors = ROUND * positions * PITCH, rows = ROUND * columns;
        scalar *first = shared + sweep / ROUND % 2 * (reflectors + 2 * rows);
        return {first, first + reflectors, first + reflectors + rows};
    }

    /* Both count from the block's first. NULL outside the matrix. */
    ND_INLINE scalar *place_of(int row, int column) const {
        row += first_row;
        column += first_column;
        return row < vectors.rows && column < vectors.columns
                   ? (scalar *)vectors.data + (long long)column * vectors.column_stride + row
                   : nullptr;
    }

    /* The columns are aligned, and padded to whole packets. */
    template <bool LOADS> ND_INLINE void move_window(int top) {
#pragma unroll
        for (int c = 0; c < PACKET; c++)
#pragma unroll
            for (int k = 0; k < WIDTH; k += PACKET) {
                const int row = top + position * WIDTH + k;
                packet *place = (packet *)place_of(row, own + c), part = {};
                if (LOADS && place) part = *place;
#pragma unroll
                for (int r = 0; r < PACKET; r++)
                    if (LOADS)
                        x[c][k + r] = first_row + row + r < vectors.rows ? part.at[r] : scalar(0);
                    else
                        part.at[r] = x[c][k + r];
                if (!LOADS && place) *place = part;
            }
    }

    ND_INLINE void fetch_round(int sweep) const {
        constexpr int PACKETS = WIDTH / PACKET;
        const stage to = stage_for(sweep);
        const word *tile =
            (const word *)(sweep_tile(p.operands[ND_SWEEP_TILES], chunk, pass) + sweep * span);
        for (int i = threadIdx.x; i < ROUND * positions * PACKETS; i += THREADS)
            begin_copy((word *)to.reflectors + i + i / PACKETS, tile + i);
        for (int i = threadIdx.x; i < ROUND * columns; i += THREADS) {
            scalar *slot = to.entering + i % ROUND * columns + i / ROUND;
            if (const scalar *place = place_of(sweep + i % ROUND, i / ROUND))
                begin_copy(slot, place);
            else
                *slot = 0;
        }
    }

    ND_INLINE void store_round(int sweep) const {
        const scalar *leaving = stage_for(sweep).leaving;
        for (int i = threadIdx.x; i < ROUND * columns; i += THREADS)
            if (scalar *place = place_of(span + sweep + i % ROUND, i / ROUND))
                *place = leaving[i % ROUND * columns + i / ROUND];
    }

    static ND_INLINE void read_reflector(scalar (&v)[WIDTH], const scalar *staged) {
#pragma unroll
        for (int k = 0; k < WIDTH; k += PACKET) {
            const packet part = *(const packet *)(staged + k);
#pragma unroll
            for (int r = 0; r < PACKET; r++) v[k + r] = part.at[r];
        }
    }

    ND_INLINE void apply(const stage &from, int step) {
        const scalar *staged = from.reflectors + (step * positions + position) * PITCH;
        scalar v[WIDTH], factors[PACKET];
        read_reflector(v, staged);
#pragma unroll
        for (int c = 0; c < PACKET; c++) factors[c] = -v[0] * (x[c][0] + dot(v, x[c], 1));
        if (PACKET == 1) { /* the widest numbers leave no registers to keep it in */
            asm volatile("" ::: "memory");
            read_reflector(v, staged);
        }
        const packet entering = *(const packet *)(from.entering + step * columns + own);
        packet leaving;
#pragma unroll
        for (int c = 0; c < PACKET; c++) {
            leaving.at[c] = fma(factors[c], v[WIDTH - 1], x[c][WIDTH - 1]);
            const scalar from_above = from_lane(leaving.at[c], threadIdx.x - across);
#pragma unroll
            for (int k = WIDTH - 2; k > 0; k--) x[c][k + 1] = fma(factors[c], v[k], x[c][k]);
            x[c][1] = x[c][0] + factors[c];
            x[c][0] = position > 0 ? from_above : entering.at[c];
        }
        if (position == positions - 1) *(packet *)(from.leaving + step * columns + own) = leaving;
    }
};

/* A tile has from 2 to 16 positions, which is what the shared memory allows. */
ND_INLINE void apply_sweeps(const parameters &p) {
    sweep_block block{p};
    block.fetch_round(block.span - ROUND);
    block.move_window<true>(block.span);
#pragma unroll 1
    for (int sweep = block.span - ROUND;; sweep -= ROUND) {
        finish_own_copies();
        __syncthreads();
        if (sweep + ROUND < block.span) block.store_round(sweep + ROUND);
        if (sweep < 0) break;
        if (sweep > 0) block.fetch_round(sweep - ROUND);
        const sweep_block::stage stage = block.stage_for(sweep);
#pragma unroll 1
        for (int step = ROUND - 1; step >= 0; step--) block.apply(stage, step);
    }
    block.move_window<false>(0);
}
