/* Scales each line to the top of f16's range, and splits its terms into a high and a low part. */
#pragma once

#include "split_tiles.cuh"

/* A line's largest term is brought to 2^TOP or up to twice that, and a term from 2^LARGE on counts
 * as large. Within 2^MOST_EXPONENT, either way, no sum of products overflows. */
constexpr int TOP = 14, LARGE = 8, MOST_EXPONENT = 48;

/* A warp takes 4 packs from each of 8 lines, and so whole sectors of memory in either layout. */
constexpr int LINES_IN_WARP = 8, PACKS_AT_ONCE = THREADS / ND_SPLITTING_LINES;

struct split_line {
    const scalar *data; /* NULL for padding */
    int stride, length;
    bool conjugated, exchanged;

    /* (re, -im) of a column gives the real part of a product, and (im, re) the imaginary part. */
    ND_INLINE split_line(const parameters &p, int line, bool of_b) {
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
#pragma unroll
        for (int i = 0; i < EACH; i++)
            put(terms + i * PARTS,
                pack * EACH + i < length ? first[(long long)i * stride] : scalar(0));
    }

    /* Calls visit(pack, terms) for the thread's packs, with two of them in flight. */
    template <class Visit> ND_INLINE void for_each_pack(int first, int end, Visit visit) const {
#pragma unroll 1
        for (int pack = first; pack < end; pack += 2 * PACKS_AT_ONCE) {
            float terms[2][PACK_TERMS];
            load(terms[0], pack);
            load(terms[1], pack + PACKS_AT_ONCE);
            visit(pack, terms[0]);
            if (pack + PACKS_AT_ONCE < end) visit(pack + PACKS_AT_ONCE, terms[1]);
        }
    }
};

ND_INLINE void split_lines(const parameters &p) {
    __shared__ int largest[ND_SPLITTING_LINES], counts[ND_SPLITTING_LINES];
    constexpr int GROUPS = ND_SPLITTING_LINES / LINES_IN_WARP;
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int own = warp % GROUPS * LINES_IN_WARP + lane % LINES_IN_WARP;
    const int first_pack = warp / GROUPS * (32 / LINES_IN_WARP) + lane / LINES_IN_WARP;
    const int packs = p.integers[ND_SPLIT_STEPS] * PACKS_IN_LINE,
              inner = p.integers[ND_SPLIT_INNER];
    const int index = blockIdx.x * ND_SPLITTING_LINES + own;
    const int rows = p.integers[ND_SPLIT_ROW_TILES] * ND_SPLIT_LINES;
    const split_line line(p, index < rows ? index : index - rows, index >= rows);
    if (first_pack == 0) largest[own] = counts[own] = 0;
    __syncthreads();

    int top = 0;
    line.for_each_pack(first_pack, packs, [&](int, const float(&terms)[PACK_TERMS]) {
#pragma unroll
        for (float term : terms) top = max(top, magnitude(term));
    });
    atomicMax(&largest[own], top);
    __syncthreads();

    top = largest[own];
    int exponent = (top >> FRACTION_BITS) - BIAS, count = 0;
    const bool in_range = abs(exponent) <= MOST_EXPONENT;
    const float scale = power_of_two(in_range ? TOP - exponent : 0);
    if (in_range || top == 0)
        line.for_each_pack(first_pack, packs, [&](int pack, const float(&terms)[PACK_TERMS]) {
            half_pack high, low;
#pragma unroll
            for (int i = 0; i < PACK_TERMS; i++) {
                float term = terms[i] * scale;
                count += fabs(term) >= (1 << LARGE);
                high.terms[i] = to_half(term);
                low.terms[i] = to_half(term - from_half(high.terms[i]));
            }
            char *tile = tile_at(p, index / ND_SPLIT_LINES, pack / PACKS_IN_LINE);
            *pack_at(tile, index % ND_SPLIT_LINES, pack % PACKS_IN_LINE) = high;
            *pack_at(tile + PART_BYTES, index % ND_SPLIT_LINES, pack % PACKS_IN_LINE) = low;
        });
    atomicAdd(&counts[own], count);
    __syncthreads();

    /* A line of zeros loses nothing, and one that is out of range has no large terms. */
    if (first_pack == 0) {
        ((float *)p.operands[ND_SPLIT_UNITS].data)[index] =
            power_of_two(in_range ? exponent - TOP : 0);
        if (top == 0) counts[own] = inner;
    }
    __syncthreads();
    if (threadIdx.x > 0) return;
    count = inner;
    for (int other : counts) count = min(count, other);
    ((int *)p.operands[ND_SPLIT_COUNTS].data)[blockIdx.x] = count;
}
