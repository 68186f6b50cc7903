/* A product of any dtype as a real one, in tiles of C: how its lines are read and C is written. */
#pragma once

#include "product_factors.cuh"
#include "split_parameters.h"
#include "warp.cuh"

constexpr int PARTS = COMPLEX ? 2 : 1, PACK_TERMS = 8, SUMS = 64, WARP_ROWS = 16;

/* A thread's share of a tile. An even sum and the next one are neighbours in a row. */
using tile_sums = float[SUMS];

struct real_line {
    const scalar *data; /* NULL for padding */
    int stride, length;
    bool conjugated, exchanged;

    /* (re, -im) of a column gives the real part of a product, and (im, re) the imaginary part. */
    ND_INLINE real_line(const parameters &p, int line, bool of_b) {
        const operand &x = p.operands[of_b ? ND_SPLIT_B : ND_SPLIT_A];
        int row = of_b ? line / PARTS : line;
        data = row < x.rows ? (const scalar *)x.data + (long long)row * x.row_stride : nullptr;
        stride = x.column_stride;
        length = data ? x.columns : 0;
        exchanged = COMPLEX && of_b && line % 2;
        conjugated = bool(p.integers[0] & (of_b ? ND_WITH_CONJUGATE_B : ND_WITH_CONJUGATE_A)) !=
                     (of_b && !exchanged);
    }

    ND_INLINE void put(float *to, real x) const { *to = x; }
    ND_INLINE void put(float *to, complex x) const {
        if (conjugated) x = conjugate(x);
        to[0] = exchanged ? x.im : x.re;
        to[1] = exchanged ? x.re : x.im;
    }

    ND_INLINE void load(float (&terms)[PACK_TERMS], int pack) const {
        constexpr int EACH = PACK_TERMS / PARTS;
        const scalar *first = data + (pack * EACH < length ? (long long)pack * EACH * stride : 0);
        scalar values[EACH];
        if (stride == 1 && (pack + 1) * EACH <= length && (unsigned long long)first % 16 == 0) {
            const float4 words[] = {((const float4 *)first)[0], ((const float4 *)first)[1]};
            memcpy(values, words, sizeof values);
        } else {
#pragma unroll
            for (int i = 0; i < EACH; i++)
                values[i] = pack * EACH + i < length ? *element(first, stride, i) : scalar(0);
        }
#pragma unroll
        for (int i = 0; i < EACH; i++) put(terms + i * PARTS, values[i]);
    }
};

ND_INLINE nd_line_facts *facts_of(const parameters &p, int line) {
    return (nd_line_facts *)p.operands[ND_SPLIT_FACTS].data + line;
}

/* Tiles that follow each other lie in a band of C, and so share their lines in the L2 cache. */
struct c_tile {
    int a, b; /* its tiles of lines, counting from A's first */
    nd_tile_verdict *verdict;

    ND_INLINE c_tile(const parameters &p, int number) {
        constexpr int BAND = 16;
        int rows = p.integers[ND_SPLIT_ROW_TILES], columns = p.integers[ND_SPLIT_COLUMN_TILES];
        int first = number / (BAND * columns) * BAND, height = min(BAND, rows - first);
        int within = number - first * columns;
        a = first + within % height;
        b = rows + within / height;
        verdict = (nd_tile_verdict *)facts_of(p, (rows + columns) * ND_SPLIT_LINES) + number;
    }

    /* `row_of` and `column_of` say where sum i belongs, and a row outside C leaves it out. All the
     * old elements are read before any is written, so that the reads overlap. */
    template <class Row, class Column>
    ND_INLINE void finish(const parameters &p, const tile_sums &sums, Row row_of,
                          Column column_of) const {
        const operand &c = p.operands[ND_SPLIT_C];
        const scalar alpha = read_factor(p, ALPHA), beta = read_factor(p, BETA);
        const int first_row = a * ND_SPLIT_LINES;
        const int first_column = (b - p.integers[ND_SPLIT_ROW_TILES]) * (ND_SPLIT_LINES / PARTS);
        auto is_inside = [&](int i) {
            return row_of(i) < c.rows - first_row &&
                   first_column + column_of(i) / PARTS < c.columns;
        };
        auto place_of = [&](int i) {
            return (scalar *)c.data + (long long)(first_row + row_of(i)) * c.row_stride +
                   (first_column + column_of(i) / PARTS);
        };
        scalar results[SUMS / PARTS];
#pragma unroll
        for (int i = 0; i < SUMS; i += PARTS) {
            scalar product;
            set_parts(product, sums[i], sums[i + PARTS - 1]);
            results[i / PARTS] = is_zero(alpha) ? scalar(0) : scaled(alpha, product);
        }
        if (!is_zero(beta)) {
#pragma unroll
            for (int i = 0; i < SUMS; i += PARTS)
                results[i / PARTS] =
                    results[i / PARTS] + scaled(beta, is_inside(i) ? *place_of(i) : scalar(0));
        }
#pragma unroll
        for (int i = 0; i < SUMS; i += PARTS)
            if (is_inside(i)) write_global(place_of(i), results[i / PARTS]);
    }
};
