/* Blocked Cholesky. A block has the diagonal square of a tile in its first warp, and a group of
 * the rows below in the others. Every group factorises that square for itself, so none waits for
 * another. */
#pragma once

#include "panels.cuh"

static_assert(PANEL == 32, "the diagonal square is one warp's");

struct __align__(16) published_columns {
    /* Conjugated, with what is under the diagonal from PANEL on. Steps take turns with the two, and
     * the margins let every thread write without a branch. */
    scalar columns[2][PANEL + THREADS];
    real squares[PANEL + 1]; /* of the diagonal */
};

/* The next pivot is published with a column, so that a step has one barrier. The LIVE columns that
 * have yet to be factorised are the first of x. */
template <int LIVE>
ND_INLINE void cholesky_stages(scalar (&x)[PANEL], real &inverse, published_columns &shared,
                               row_writer &out, int width) {
    int place = threadIdx.x;
#pragma unroll 1
    for (int k = PANEL - LIVE; k < min(PANEL - LIVE + STAGE, width); k++) {
        scalar factor = x[0] * inverse, *column = shared.columns[k % 2] + PANEL;
        if (place == k + 1)
            shared.squares[place] = real_part(fma(-factor, conjugate(factor), x[1]));
        column[place - k - 1] = conjugate(factor);
        __syncthreads();
        real square = k + 1 < width ? shared.squares[k + 1] : 1;
        scalar below[LIVE];
        read_shared(below, column);
        out.put(factor, place > k);
#pragma unroll
        for (int j = 1; j < LIVE; j++) x[j - 1] = fma(-factor, below[j - 1], x[j]);
        inverse = any_inverse_root(square);
    }
    if constexpr (LIVE > STAGE) cholesky_stages<LIVE - STAGE>(x, inverse, shared, out, width);
}

/* Returns to the first warp the place, from 1, of the first pivot that is not positive, or 0. */
ND_INLINE int factor_tile(scalar (&x)[PANEL], const matrix &target, int row, int first, bool writes,
                          int width) {
    __shared__ published_columns published;
    published_columns &shared = pinned(published);
    int place = threadIdx.x;
    if (place == 0) shared.squares[0] = real_part(x[0]);
    __syncthreads();
    real inverse = any_inverse_root(shared.squares[0]);
    row_writer out = {&target(row, first), target.column_stride, writes};
    cholesky_stages<PANEL>(x, inverse, shared, out, width);
    real square = place < width ? shared.squares[place] : 1;
    if (place < width && writes) target(row, first + place) = sqrt(square);
    return __ffs(__ballot_sync(WARP, !(square > 0)));
}

/* The mirror image of a warp's square, as far as it is above the diagonal. */
ND_INLINE void clear_mirror(const matrix &l, int top, int tile) {
    int row = tile + threadIdx.x % 32, end = min(top + 32, l.columns);
    scalar *at = &l(row, top);
#pragma unroll 8
    for (int column = top; column < top + 32; column++, at += l.column_stride)
        if (row < column && column < end) *at = 0;
}

/* Operands: A, L, info, a square to park (optional), the square that the launch before parked
 * (optional). Integers: the first column, the flags, the column where this run of launches began.
 *
 * Each tile from that column on takes the update of the panel before it, and the first is then
 * factorised. Where several groups read its diagonal square, that cannot be overwritten until the
 * next launch, and is parked. ALL_AT_ONCE instead goes through the tiles from left to right.
 * A LONE matrix leaves registers to spare, which hasten its updates. */
template <bool LONE> ND_INLINE void cholesky_step(const parameters &p) {
    __shared__ square_block known;
    follow_earlier_launch();
    matrix a = matrix_of(p.operands[0]), l = matrix_of(p.operands[1]);
    int &info = entry_of<int>(p.operands[2], 0);
    int n = l.rows, first = p.integers[0], flags = p.integers[1],
        earliest = max(first - PANEL, p.integers[2]);
    int place = threadIdx.x, offset = place < 32 ? 0 : (place & -32) + blockIdx.y * (THREADS - 32);
    int tile = first + blockIdx.z * PANEL;
    if (blockIdx.y > 0 && tile + 32 + blockIdx.y * (THREADS - 32) >= n) return;
    bool owns = place >= 32 || blockIdx.y == 0;
    if (p.operands[4].data && blockIdx.y == 0 && blockIdx.z + 1 == gridDim.z)
        for (int j = place / 32; j <= place % 32; j += THREADS / 32)
            l(first - PANEL + place % 32, first - PANEL + j) =
                matrix_of(p.operands[4])(place % 32, j);

#pragma unroll 1
    for (;; first = tile += PANEL) {
        int top = tile + offset, row = top + place % 32, width = min(PANEL, n - tile);
        bool takes_part = owns || tile == first, writes = owns && row < n;
        scalar x[PANEL] = {};
        if (takes_part && top < n) load_tile(x, a, top, tile);
#pragma unroll 1
        for (int panel = earliest; panel < first; panel += PANEL) {
            __syncthreads();
            multipliers_with<LONE ? 64 : 32> own;
            if (takes_part && (LONE ? top : row) < n)
                own.open(l, LONE ? min(row, n - 1) : row, panel);
            known.fill<false>(l, tile, panel);
            __syncthreads();
            LONE ? own.subtract_in_pairs(x, known) : own.subtract_product(x, known);
        }
        if (tile != first) return store_row(l, row, tile, writes ? min(width, place + 1) : 0, x);

        if (flags & ND_PANELS_WRITE_ZEROS && owns && top < n) clear_mirror(l, top, tile);
        bool parks = p.operands[3].data && place < 32;
        int failed = factor_tile(x, parks ? matrix_of(p.operands[3]) : l, parks ? place : row,
                                 parks ? 0 : tile, writes, width);
        if (place == 0 && owns && (tile == 0 || (failed && info == 0)))
            info = failed ? tile + failed : 0;
        if (tile + PANEL >= n) break;
        if (!(flags & ND_PANELS_ALL_AT_ONCE)) return;
    }
    if (flags & ND_PANELS_WRITE_NAN && __syncthreads_or(place == 0 && info != 0))
        for (int at = place; at < n * n; at += blockDim.x) set_nan(l(at % n, at / n));
}

/* Operands: L, and A or info. With A, L becomes its lower triangle, with zeros above. With an info
 * that is not 0, L becomes all NaN. A warp takes each square. */
ND_INLINE void fill_cholesky(const parameters &p) {
    follow_earlier_launch();
    matrix l = matrix_of(p.operands[0]), a = matrix_of(p.operands[1]);
    int row = blockIdx.y * THREADS + threadIdx.x, top = row & -32, tile = blockIdx.z * PANEL;
    if (!a.data) {
        if (entry_of<int>(p.operands[2], 0) == 0) return;
        for (int j = blockIdx.z; j < l.columns && row < l.rows; j += gridDim.z) set_nan(l(row, j));
        return;
    }
    scalar x[PANEL] = {};
    if (top >= tile) load_tile(x, a, top, tile);
#pragma unroll
    for (int j = 0; j < PANEL; j++)
        if (tile + j > row) x[j] = 0;
    store_row(l, row, tile, count_in(l, row, tile), x);
}
