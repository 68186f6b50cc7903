/* A level of divide and conquer on one long band, in phases that each take a launch. All nodes of
 * a level have one size, for which the band is padded with zeros. A warp looks after each place.
 *
 * As in merge.cuh, a vector keeps its place, and a merge needs only its children's first and last
 * rows. It writes out the matrix by which the host multiplies the children's vectors, deflation
 * included. The nodes' matrices are stacked. */
#pragma once

#include "grid_stages.h"
#include "secular.cuh"

constexpr int LANES = 32, WARPS = THREADS / LANES;

/* Terms with nearly one pole form a group, and its first stands for all. Each of the others gets
 * the vector that is orthogonal to the weights of the group so far. */
struct group_member {
    real weight, square_before;
    int slot, head; /* among the sorted terms; `head` is -1 if the weight is negligible */
};

struct node_summary {
    real unit, total; /* the scale, and the sum of the squares of the weights */
    int count;        /* of the terms that deflation leaves */
};

struct tree_level {
    const parameters &p;
    const int places = p.operands[ND_TREE_VALUES].rows, size = p.integers[ND_NODE_SIZE];
    const int lane = threadIdx.x % LANES, place = blockIdx.x * WARPS + threadIdx.x / LANES;
    const int node = p.integers[ND_PHASE] == ND_DEFLATE ? blockIdx.x : place / size;
    const int begin = node * size, middle = begin + size / 2, end = begin + size;
    real *const values = (real *)p.operands[ND_TREE_VALUES].data;
    char *scratch = (char *)p.operands[ND_TREE_SCRATCH].data;

    template <class T> ND_INLINE T *take() {
        scratch += places * sizeof(T);
        return (T *)scratch - places;
    }

    /* By place. `edges` has the one end that is also an end of the node. */
    vector_ends *const ends = take<vector_ends>();
    real *const edges = take<real>();
    group_member *const members = take<group_member>();
    secular_term *const exact_terms = take<secular_term>();

    /* By slot. The last two are for the heads of groups. */
    secular_term *const sorted = take<secular_term>();
    int *const place_of = take<int>();
    real *const group_squares = take<real>();
    int *const term_of = take<int>();

    secular_term *const terms = take<secular_term>() + begin;
    secular_root *const roots = take<secular_root>() + begin;
    node_summary &summary = take<node_summary>()[node];

    ND_INLINE vector_ends ends_of_child(int at) const {
        if (!p.integers[ND_FOLLOWS_LEAVES]) return ends[at];
        const operand &leaves = p.operands[ND_TREE_LEAF_VECTORS];
        const real *column = &entry((const real *)leaves.data, leaves, 0, at);
        return {column[0], column[size / 2 - 1]};
    }

    ND_INLINE void list_term() const {
        const operand &band = p.operands[ND_TREE_BAND];
        real beside = entry((const real *)band.data, band, middle - 1, ND_BAND_BESIDE);
        vector_ends own = ends_of_child(place);
        real largest = fabs(beside), of_all = 0;
        int slot = begin + rank_among<LANES>(values, begin, end, place, of_all);

        /* Where the band splits, one part's large values must not set the scale for another's. */
#pragma unroll 4
        for (int i = begin + lane; i < end; i += LANES) {
            vector_ends other = ends_of_child(i);
            if ((i < middle ? other.last : other.first) != 0)
                largest = fmax(largest, fabs(values[i]));
        }
        scaling scale(largest_in_warp(magnitude(largest)));
        if (lane > 0) return;
        real left = sqrt(fabs(beside * scale.in())), right = copysign(left, beside);
        bool is_left = place < middle;
        sorted[slot] = {values[place] * scale.in(), is_left ? left * own.last : right * own.first};
        place_of[slot] = place;
        edges[place] = is_left ? own.first : own.last;
        if (place == begin) summary = {scale.out(), 2 * left * left, 0};
    }

    /* No group spans a gap between poles, so each run without one is grouped by itself. */
    ND_INLINE bool begins_run(int slot) const {
        return slot == begin || sorted[slot].pole - sorted[slot - 1].pole > DEFLATION_TOLERANCE;
    }

    ND_INLINE void group_run(int slot, real length) const {
        int head = -1;
        real pole = 0, square = 0;
        do {
            secular_term term = sorted[slot];
            int own = place_of[slot];
            bool counts = fabs(term.weight) * length > DEFLATION_TOLERANCE;
            if (counts && (head < 0 || term.pole - pole > DEFLATION_TOLERANCE)) {
                head = slot;
                pole = term.pole;
                square = 0;
            }
            members[own] = {term.weight, square, slot, counts ? head : -1};
            group_squares[slot] = 0;
            if (counts) group_squares[head] = square = add_square(square, term.weight);
        } while (++slot < end && !begins_run(slot));
    }

    /* By a block for each node. */
    ND_INLINE void deflate() const {
        __shared__ int counts[WARPS];
        real length = sqrt(summary.total);
        for (int slot = begin + threadIdx.x; slot < end; slot += THREADS)
            if (begins_run(slot)) group_run(slot, length);
        int count = 0;
        for (int slot = begin + threadIdx.x; slot - int(threadIdx.x) < end; slot += THREADS) {
            __syncthreads();
            real square = slot < end ? group_squares[slot] : 0;
            unsigned heads = __ballot_sync(WARP, square > 0);
            if (lane == 0) counts[threadIdx.x / LANES] = __popc(heads);
            __syncthreads();
            int term = count + __popc(heads & ((1U << lane) - 1));
            for (int warp = 0; warp < WARPS; warp++) {
                if (warp < int(threadIdx.x) / LANES) term += counts[warp];
                count += counts[warp];
            }
            if (!(square > 0)) continue;
            terms[term] = {sorted[slot].pole, sqrt(square)};
            term_of[slot] = term;
        }
        if (threadIdx.x == 0) summary.count = count;
    }

    ND_INLINE void find_root() const {
        int count = summary.count, j = place - begin;
        if (j >= count) return;
        secular_root found =
            count == 1 ? secular_root{terms[0].pole, square_of(terms[0].weight)}
                       : solve_secular<LANES>(terms, count, j,
                                              summary.total + square_of(DEFLATION_TOLERANCE));
        if (lane == 0) roots[j] = found;
    }

    ND_INLINE void find_weight() const {
        group_member own = members[place];
        secular_term term = {};
        if (own.head >= 0) {
            int j = term_of[own.head];
            term = terms[j];
            term.weight =
                own.weight / term.weight * exact_weight<LANES>(terms, roots, summary.count, j);
        }
        if (lane == 0) exact_terms[place] = term;
    }

    /* Writes element(i) for each row i of the node, and finds the ends of the new vector. */
    template <class F> ND_INLINE void write_vector(F element) const {
        const operand &result = p.operands[ND_TREE_RESULT];
        vector_ends sums = {};
#pragma unroll 4
        for (int i = begin + lane; i < end; i += LANES) {
            real x = element(i), edge = edges[i];
            sums = {fma(i < middle ? edge : 0, x, sums.first),
                    fma(i < middle ? 0 : edge, x, sums.last)};
            if (result.data) entry((real *)result.data, result, i, place - begin) = x;
        }
        sums = {sum_over_lanes(sums.first), sum_over_lanes(sums.last)};
        if (lane == 0) ends[place] = sums;
    }

    ND_INLINE void make_root_vector(secular_root root) const {
        real scale = sqrt(fabs(root.offset)), square = 0; /* the scale keeps the square in range */
        auto element = [&](int i) {
            secular_term term = exact_terms[i];
            real inverse = scale * rough_reciprocal(root.distance_to(term.pole));
            return term.weight == 0 ? 0 : term.weight * inverse;
        };
#pragma unroll 4
        for (int i = begin + lane; i < end; i += LANES) square = add_square(square, element(i));
        real factor = inverse_root(sum_over_lanes(square));
        write_vector([&](int i) { return element(i) * factor; });
        if (lane == 0) values[place] = root.value() * summary.unit;
    }

    ND_INLINE void make_vector() const {
        group_member own = members[place];
        if (own.head < 0) return write_vector([&](int i) { return real(i == place); });
        if (own.head == own.slot) return make_root_vector(roots[term_of[own.head]]);
        real before = sqrt(own.square_before);
        real length = sqrt(add_square(own.square_before, own.weight));
        real cosine = before / length, factor = -own.weight / length / before;
        write_vector([&](int i) {
            group_member other = members[i];
            bool precedes = other.head == own.head && other.slot < own.slot;
            return i == place ? cosine : precedes ? other.weight * factor : 0;
        });
    }

    ND_INLINE void rank_value() const {
        const operand &band = p.operands[ND_TREE_BAND], &result = p.operands[ND_TREE_RESULT];
        if (place >= result.rows) return;
        real largest = 0;
        int rank = rank_among<LANES>(values, 0, result.rows, place, largest);
        if (lane > 0) return;
        ((int *)p.operands[ND_TREE_RANKS].data)[place] = rank;
        entry((real *)result.data, result, rank, 0) =
            values[place] * entry((const real *)band.data, band, 0, ND_BAND_UNIT);
    }
};

static_assert(5 * sizeof(secular_term) + 2 * (sizeof(real) + sizeof(int)) + sizeof(group_member) +
                  sizeof(node_summary) <=
              ND_MERGE_SCRATCH_REALS * sizeof(real));

/* The number of places is a multiple of WARPS. */
ND_INLINE void merge_across_grid(const parameters &p) {
    const tree_level level{p};
    switch (p.integers[ND_PHASE]) {
    case ND_LIST_TERMS: return level.list_term();
    case ND_DEFLATE: return level.deflate();
    case ND_FIND_ROOTS: return level.find_root();
    case ND_FIND_WEIGHTS: return level.find_weight();
    case ND_MAKE_VECTORS: return level.make_vector();
    default: return level.rank_value();
    }
}
