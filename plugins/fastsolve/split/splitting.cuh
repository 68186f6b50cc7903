/* Scales each line to the top of f16's range, and splits its terms into a high and a low part. */
#pragma once

#include "split_tiles.cuh"

/* A line's largest term is brought to 2^TOP or up to twice that, and a term from 2^LARGE on counts
 * as large. Within 2^MOST_EXPONENT, either way, no sum of products overflows. */
constexpr int TOP = 14, LARGE = 8, MOST_EXPONENT = 48;

/* Beside operands of about 1, a tiny line loses nothing that matters if it is scaled only so far.
 */
constexpr int LEAST_NORMWISE_EXPONENT = -100;

/* A term under 2^LEAST_KEPT loses digits. A line is graded if it has more such terms than chance
 * gives it, which is one and a share of those that are not zero. */
constexpr int LEAST_KEPT = -6, NONZEROS_PER_LOST_TERM = 128;

/* Under the looser bounds a line is good or bad as a whole. */
ND_INLINE bool suits_loose_bound(int accuracy, int nonzeros, int kept) {
    return accuracy == ND_SPLIT_NORMWISE ||
           nonzeros - kept <= 1 + nonzeros / NONZEROS_PER_LOST_TERM;
}

/* A warp takes 4 packs from each of 8 lines, and so whole sectors of memory in either layout. */
constexpr int LINES_IN_WARP = 8, PACKS_AT_ONCE = THREADS / ND_SPLITTING_LINES;

/* Calls visit(pack, terms) for the thread's packs, with two of them in flight. */
template <class Visit>
ND_INLINE void for_each_pack(const real_line &line, int first, int end, Visit visit) {
#pragma unroll 1
    for (int pack = first; pack < end; pack += 2 * PACKS_AT_ONCE) {
        float terms[2][PACK_TERMS];
        line.load(terms[0], pack);
        line.load(terms[1], pack + PACKS_AT_ONCE);
        visit(pack, terms[0]);
        if (pack + PACKS_AT_ONCE < end) visit(pack + PACKS_AT_ONCE, terms[1]);
    }
}

ND_INLINE void split_lines(const parameters &p) {
    __shared__ int largest[ND_SPLITTING_LINES], counts[ND_SPLITTING_LINES];
    __shared__ int nonzero_counts[ND_SPLITTING_LINES];
    __shared__ float squares[PACKS_AT_ONCE][ND_SPLITTING_LINES];
    constexpr int GROUPS = ND_SPLITTING_LINES / LINES_IN_WARP;
    const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
    const int own = warp % GROUPS * LINES_IN_WARP + lane % LINES_IN_WARP;
    const int first_pack = warp / GROUPS * (32 / LINES_IN_WARP) + lane / LINES_IN_WARP;
    const int packs = p.integers[ND_SPLIT_STEPS] * PACKS_IN_LINE,
              inner = p.integers[ND_SPLIT_INNER];
    const int index = blockIdx.x * ND_SPLITTING_LINES + own;
    const int rows = p.integers[ND_SPLIT_ROW_TILES] * ND_SPLIT_LINES;
    const real_line line(p, index < rows ? index : index - rows, index >= rows);
    if (first_pack == 0) largest[own] = counts[own] = nonzero_counts[own] = 0;
    __syncthreads();

    int top = 0;
    for_each_pack(line, first_pack, packs, [&](int, const float(&terms)[PACK_TERMS]) {
#pragma unroll
        for (float term : terms) top = max(top, magnitude(term));
    });
    atomicMax(&largest[own], top);
    __syncthreads();

    top = largest[own];
    int exponent = (top >> FRACTION_BITS) - BIAS, count = 0, nonzeros = 0;
    const int accuracy = p.integers[ND_SPLIT_ACCURACY];
    if (accuracy == ND_SPLIT_NORMWISE) exponent = max(exponent, LEAST_NORMWISE_EXPONENT);
    const bool in_range =
        exponent <= MOST_EXPONENT && (exponent >= -MOST_EXPONENT || accuracy == ND_SPLIT_NORMWISE);
    const float scale = power_of_two(in_range ? TOP - exponent : 0);
    const bool is_loose = accuracy >= ND_SPLIT_UNLESS_GRADED;
    const float least_counted = power_of_two(is_loose ? LEAST_KEPT : LARGE);
    float sum = 0;
    if (in_range || top == 0)
        for_each_pack(line, first_pack, packs, [&](int pack, const float(&terms)[PACK_TERMS]) {
            half_pack high, low;
#pragma unroll
            for (int i = 0; i < PACK_TERMS; i++) {
                float term = terms[i] * scale;
                count += fabs(term) >= least_counted;
                nonzeros += term != 0;
                sum = add_square(sum, term);
                high.terms[i] = to_half(term);
                low.terms[i] = to_half(term - from_half(high.terms[i]));
            }
            char *tile = tile_at(p, index / ND_SPLIT_LINES, pack / PACKS_IN_LINE);
            *pack_at(tile, index % ND_SPLIT_LINES, pack % PACKS_IN_LINE) = high;
            *pack_at(tile + PART_BYTES, index % ND_SPLIT_LINES, pack % PACKS_IN_LINE) = low;
        });
    atomicAdd(&counts[own], count);
    atomicAdd(&nonzero_counts[own], nonzeros);
    squares[first_pack][own] = sum;
    __syncthreads();

    /* A line of zeros loses nothing, and one that is out of range has no large terms. */
    if (first_pack > 0) return;
    for (int other = 1; other < PACKS_AT_ONCE; other++) sum += squares[other][own];
    int large = counts[own];
    if (is_loose && in_range)
        large = suits_loose_bound(accuracy, nonzero_counts[own], large) ? inner : 0;
    *facts_of(p, index) = {power_of_two(in_range ? exponent - TOP : 0), sum,
                           top == 0 ? inner : large};
}
