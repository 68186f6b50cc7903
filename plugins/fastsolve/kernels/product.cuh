/* C = alpha A B + beta C, for a general, symmetric or triangular A, and for all of C or a triangle.
 * All but the first need the variant that is STRUCTURED.
 * Extents and strides are arguments, so one kernel serves every shape. An element of C is one chain
 * of fused multiply-adds in the order of the inner index, however the call is tiled. */
#pragma once

#include "product_factors.cuh"
#include "staging.cuh"

using patch = scalar[PATCH][PATCH];

struct range {
    int first, count;

    ND_INLINE int end() const { return first + count; }
};

ND_INLINE range part_of(int extent, int first, int most) {
    return {first, min(most, extent - first)};
}

ND_INLINE const nd_product_layout &layout_of(const parameters &p) {
    return *(const nd_product_layout *)p.integers;
}

ND_INLINE bool option(const parameters &p, int which) {
    constexpr int POSSIBLE = STRUCTURED ? ~0 : ND_WITH_CONJUGATE_A | ND_WITH_CONJUGATE_B;
    return layout_of(p).options & which & POSSIBLE;
}

ND_INLINE bool is_in_triangle(const parameters &p, int row, int column) {
    return option(p, ND_WITH_UPPER) ? row <= column : row >= column;
}

ND_INLINE scalar *shared_row(const parameters &p, int which, int matrix, int row) {
    const nd_tile_layout &x = layout_of(p).operands[which];
    return dynamic_shared<scalar>() + (x.start + matrix * x.matrix_pitch + row * x.row_pitch);
}

ND_INLINE scalar *element_at(const operand &x, scalar *start, int matrix, int row, int column) {
    return start + ((long long)matrix * int(x.batch_stride) + (long long)row * x.row_stride +
                    (long long)column * x.column_stride);
}

ND_INLINE tiles tiles_of(const parameters &p, int which, range matrices, range rows,
                         range columns) {
    const operand &x = p.operands[which];
    return {layout_of(p).operands[which],
            element_at(x, (scalar *)x.data, matrices.first, rows.first, columns.first),
            matrices.count, rows.count, columns.count};
}

ND_INLINE void load_symmetric(const parameters &p, const tiles &a, range rows, range columns) {
    int shift = rows.first - columns.first;
    bool hermitian = option(p, ND_WITH_HERMITIAN);
    for_each_place(a, [&](scalar *to, int matrix, int row, int column) {
        bool stored = is_in_triangle(p, row + shift, column);
        scalar x =
            read_global(element_at(p.operands[A], a.global, matrix, stored ? row : column - shift,
                                   stored ? column : row + shift));
        if (hermitian && !stored) x = conjugate(x);
        if (hermitian && row + shift == column) x = real_part(x);
        *to = x;
    });
}

ND_INLINE void store_triangle(const parameters &p, const tiles &c, range rows, range columns) {
    int shift = rows.first - columns.first;
    for_each_place(c, [&](scalar *from, int matrix, int row, int column) {
        if (!is_in_triangle(p, row + shift, column)) return;
        scalar x = *from;
        if (option(p, ND_WITH_HERMITIAN) && row + shift == column) x = real_part(x);
        write_global(element_at(p.operands[C], c.global, matrix, row, column), x);
    });
}

/* A thread's rows and words of columns alternate with its neighbours', which keeps their accesses
 * in different banks. What it computes past the tile's edges is never used. */
struct patch_place {
    int matrix, row_lane, column_lane, row_lanes, column_lanes;

    ND_INLINE explicit patch_place(const nd_product_layout &layout)
        : row_lanes(layout.row_lanes), column_lanes(layout.column_lanes) {
        int line = lane_quotient(threadIdx.x, layout.column_inverse);
        matrix = lane_quotient(line, layout.row_inverse);
        row_lane = line - matrix * row_lanes;
        column_lane = threadIdx.x - line * column_lanes;
    }

    ND_INLINE int row(int i) const { return row_lane + i * row_lanes; }
    ND_INLINE int column(int j) const { return column_lane + j * column_lanes; } /* without words */

    ND_INLINE void find_rows(const parameters &p, const scalar *(&a)[PATCH], int rows) const {
#pragma unroll
        for (int i = 0; i < PATCH; i++) a[i] = shared_row(p, A, matrix, min(row(i), rows - 1));
    }

    ND_INLINE word &word_in(scalar *row, int j) const {
        return ((word *)row)[column_lane + j / WORD * column_lanes];
    }

    ND_INLINE void read(scalar (&x)[PATCH], scalar *row) const {
#pragma unroll
        for (int j = 0; j < PATCH; j += WORD) {
            word w = word_in(row, j);
#pragma unroll
            for (int k = 0; k < WORD; k++) x[j + k] = w.at[k];
        }
    }

    ND_INLINE void write(scalar *row, const scalar (&x)[PATCH]) const {
#pragma unroll
        for (int j = 0; j < PATCH; j += WORD) {
            word w;
#pragma unroll
            for (int k = 0; k < WORD; k++) w.at[k] = x[j + k];
            word_in(row, j) = w;
        }
    }
};

/* For a C of one column, which would waste three quarters of a patch. */
ND_INLINE void add_vector_products(const parameters &p, const patch_place &own, patch &sums,
                                   range rows, range inner) {
    const scalar *a[PATCH], *b = shared_row(p, B, own.matrix, 0);
    own.find_rows(p, a, rows.count);
#pragma unroll 2
    for (int l = 0; l < inner.count; l++)
#pragma unroll
        for (int i = 0; i < PATCH; i++) sums[i][0] = fma(a[i][l], b[l], sums[i][0]);
}

/* A triangular A's other half is passed over, since a zero would spread B's infinities and NaNs. */
template <bool TRIANGULAR>
ND_INLINE void add_products(const parameters &p, const patch_place &own, patch &sums, range rows,
                            range inner) {
    const scalar *a[PATCH];
    own.find_rows(p, a, rows.count);
    constexpr int UNROLL = TRIANGULAR || sizeof(scalar) > 8 ? 1 : sizeof(scalar) > 4 ? 4 : 8;
#pragma unroll UNROLL
    for (int l = 0; l < inner.count; l++) {
        scalar b[PATCH];
        own.read(b, shared_row(p, B, own.matrix, l));
#pragma unroll
        for (int i = 0; i < PATCH; i++) {
            int row = rows.first + own.row(i), column = inner.first + l;
            bool is_one = TRIANGULAR && row == column && option(p, ND_WITH_UNIT_DIAGONAL);
            if (!TRIANGULAR || is_in_triangle(p, row, column))
                add_multiple(sums[i], is_one ? scalar(1) : a[i][l], b);
        }
    }
}

/* Leaves the results in C's place in shared memory, which has the old ones unless beta is 0. */
ND_INLINE void combine(const parameters &p, const patch_place &own, const patch &sums, int rows,
                       scalar alpha, scalar beta) {
#pragma unroll
    for (int i = 0; i < PATCH; i++) {
        if (own.row(i) >= rows) break;
        scalar *row = shared_row(p, C, own.matrix, own.row(i)), results[PATCH], old[PATCH];
#pragma unroll
        for (int j = 0; j < PATCH; j++) results[j] = scaled(alpha, sums[i][j]);
        if (!is_zero(beta)) {
            own.read(old, row);
#pragma unroll
            for (int j = 0; j < PATCH; j++) results[j] = results[j] + scaled(beta, old[j]);
        }
        own.write(row, results);
    }
}

ND_INLINE void compute_tiles(const parameters &p, range matrices, range rows, range columns) {
    bool triangular = option(p, ND_WITH_TRIANGULAR_A), upper = option(p, ND_WITH_UPPER);
    scalar alpha = read_factor(p, ALPHA), beta = read_factor(p, BETA);
    if (!is_zero(beta)) begin_loading(tiles_of(p, C, matrices, rows, columns));

    patch_place own(layout_of(p));
    patch sums = {};
    int first = triangular && upper ? rows.first : 0;
    int end = is_zero(alpha) ? 0 : triangular && !upper ? rows.end() : p.operands[A].columns;
    for (range inner; first < end; first = inner.end()) {
        inner = part_of(end, first, layout_of(p).depth);
        tiles a = tiles_of(p, A, matrices, rows, inner),
              b = tiles_of(p, B, matrices, inner, columns);
        begin_loading(b);
        if (option(p, ND_WITH_SYMMETRIC_A))
            load_symmetric(p, a, rows, inner);
        else
            begin_loading(a);
        finish_own_copies();
        if (COMPLEX && option(p, ND_WITH_CONJUGATE_A)) conjugate_own_copies(a);
        if (COMPLEX && option(p, ND_WITH_CONJUGATE_B)) conjugate_own_copies(b);
        __syncthreads();
        if (own.matrix < matrices.count) {
            if (triangular)
                add_products<true>(p, own, sums, rows, inner);
            else if (layout_of(p).operands[B].row_pitch == 1)
                add_vector_products(p, own, sums, rows, inner);
            else
                add_products<false>(p, own, sums, rows, inner);
        }
        __syncthreads();
    }
    if (end == 0) {
        finish_own_copies();
        __syncthreads();
    }

    if (own.matrix < matrices.count) combine(p, own, sums, rows.count, alpha, beta);
    __syncthreads();
    tiles c = tiles_of(p, C, matrices, rows, columns);
    if (option(p, ND_WITH_TRIANGLE_OF_C))
        store_triangle(p, c, rows, columns);
    else
        store_tiles(c);
}

ND_INLINE void product(const parameters &p) {
    const nd_product_layout &layout = layout_of(p);
    int m = p.operands[C].rows, height = layout.rows;
    unsigned group = blockIdx.x, row_block = 0, column_block = 0;
    if (layout.column_blocks > 1) {
        column_block = group % layout.column_blocks;
        group /= layout.column_blocks;
    }
    if (layout.row_blocks > 1) {
        row_block = group % layout.row_blocks;
        group /= layout.row_blocks;
    }
    range matrices = part_of(int(p.batch), group * layout.matrices, layout.matrices);
    range columns = part_of(p.operands[C].columns, column_block * layout.columns, layout.columns);

    /* A product in place takes all the rows in one block, in the order in which no tile reads what
     * an earlier one has overwritten. */
    bool in_place = option(p, ND_WITH_TRIANGULAR_A), upper = option(p, ND_WITH_UPPER);
    int first = in_place && !upper ? (m - 1) / height * height : row_block * height;
    for (;;) {
        range rows = part_of(m, first, height);
        bool is_outside = upper ? rows.first >= columns.end() : columns.first >= rows.end();
        if (option(p, ND_WITH_TRIANGLE_OF_C) && is_outside) return;
        compute_tiles(p, matrices, rows, columns);
        if (!in_place || (upper ? rows.end() == m : first == 0)) return;
        first += upper ? height : -height;
        __syncthreads();
    }
}
