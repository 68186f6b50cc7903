/* The general product, for tiny matrices that lie back to back, C's by rows. A block's share of
 * each operand is one run of memory, which is copied as it lies, in whole words whatever the
 * matrices' extents. That takes a fifth of the instructions of copying tiles, which would otherwise
 * bound the speed. The results are those of product.cuh. */
#pragma once

#include "product.cuh"

struct run {
    scalar *global, *shared;
    int count;

    ND_INLINE run(const parameters &p, int which) {
        const operand &x = p.operands[which];
        const nd_tile_layout &layout = layout_of(p).operands[which];
        long long first = (long long)blockIdx.x * layout.block_step;
        long long all = (long long)x.rows * x.columns + (p.batch - 1) * x.batch_stride;
        global = (scalar *)x.data + first;
        shared = dynamic_shared<scalar>() + layout.start;
        count = int(layout.block_step ? min(all - first, (long long)layout.block_step) : all);
    }

    template <class Move> ND_INLINE void for_each(Move move) const {
        int words = unsigned(count) / WORD, last = words * WORD + threadIdx.x;
#pragma unroll 1
        for (int i = threadIdx.x; i < words; i += THREADS)
            move((word *)shared + i, (word *)global + i);
        if (WORD > 1 && last < count) move(shared + last, global + last);
    }
};

/* Counts bytes, which spares each access a shift. */
ND_INLINE scalar &in_shared(int offset) { return *(scalar *)(dynamic_shared<char>() + offset); }

constexpr int BYTES = sizeof(scalar);

/* Where a thread's rows and columns are. Past an edge it repeats the last matrix, row or column,
 * and so stores again what another thread stores too. Past the end of a run it computes what is
 * never copied back. */
struct patch_offsets {
    int a_rows[PATCH], b_columns[PATCH], c_rows[PATCH], c_columns[PATCH];

    ND_INLINE explicit patch_offsets(const parameters &p) {
        const nd_product_layout &layout = layout_of(p);
        patch_place own(layout);
        int matrix = min(own.matrix, layout.matrices - 1);
        auto offset = [&](int which, int index, int pitch) {
            const nd_tile_layout &x = layout.operands[which];
            return (x.start + matrix * x.matrix_pitch) * BYTES + index * (pitch * BYTES);
        };
#pragma unroll
        for (int i = 0; i < PATCH; i++) {
            int row = min(own.row(i), layout.rows - 1);
            int column = min(own.column(i), layout.columns - 1);
            a_rows[i] = offset(A, row, p.operands[A].row_stride);
            b_columns[i] = offset(B, column, p.operands[B].column_stride);
            c_rows[i] = offset(C, row, layout.columns);
            c_columns[i] = column * BYTES;
        }
    }

    /* Calls visit(element of C, sum). */
    template <class Visit> ND_INLINE void for_each(patch &sums, Visit visit) const {
#pragma unroll
        for (int i = 0; i < PATCH; i++)
#pragma unroll
            for (int j = 0; j < PATCH; j++) visit(in_shared(c_rows[i] + c_columns[j]), sums[i][j]);
    }
};

ND_INLINE void add_packed_products(const parameters &p, const patch_offsets &own, patch &sums) {
    int a_step = p.operands[A].column_stride * BYTES, b_step = p.operands[B].row_stride * BYTES;
#pragma unroll 1
    for (int left = p.operands[A].columns, a = 0, b = 0; left > 0;
         left--, a += a_step, b += b_step) {
        scalar b_row[PATCH];
#pragma unroll
        for (int j = 0; j < PATCH; j++) b_row[j] = in_shared(own.b_columns[j] + b);
#pragma unroll
        for (int i = 0; i < PATCH; i++) add_multiple(sums[i], in_shared(own.a_rows[i] + a), b_row);
    }
}

ND_INLINE void packed_product(const parameters &p) {
    auto load = [](auto *to, auto *from) { begin_copy(to, from); };
    run(p, A).for_each(load);
    run(p, B).for_each(load);
    scalar alpha = read_factor(p, ALPHA), beta = read_factor(p, BETA);
    run c(p, C);
    if (!is_zero(beta)) c.for_each(load);
    patch_offsets own(p);
    patch sums = {};
    finish_own_copies();
    __syncthreads();

    if (!is_zero(alpha)) add_packed_products(p, own, sums);
    own.for_each(sums, [&](scalar &, scalar &sum) { sum = scaled(alpha, sum); });
    if (!is_zero(beta)) {
        own.for_each(sums, [&](scalar &old, scalar &sum) { sum = sum + scaled(beta, old); });
        __syncthreads();
    }
    own.for_each(sums, [](scalar &result, scalar &sum) { result = sum; });
    __syncthreads();
    c.for_each([](auto *from, auto *to) { write_global(to, *from); });
}
