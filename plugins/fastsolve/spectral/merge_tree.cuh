/* The tree of divide and conquer on a band, and what a merge leaves for the vectors.
 *
 * The band's columns are halved down to single ones. A merge keeps each vector at its place, so
 * that nothing is sorted until the end. For the SVD, a node has one column more than it has rows.
 * Its last place holds the null vector on the right, and on the left a row that joins it to the
 * next node. The whole band gets a column of zeros for that, which no thread looks after. */
#pragma once

#include "packets.cuh"

struct tree_node {
    int begin = 0, middle, end;

    /* The node around a place, at a depth from the root. */
    ND_INLINE tree_node(int n, int depth, int place) : end(n + SVD) {
        for (middle = end / 2; depth > 0; depth--) {
            begin = place >= middle ? middle : begin;
            end = place >= middle ? end : middle;
            middle = (begin + end) / 2;
        }
    }

    ND_INLINE bool is_leaf() const { return end - begin < 2; }
    ND_INLINE int end_of_values() const { return end - SVD; }
};

ND_INLINE int levels_of(int n) { return 32 - __clz(n + SVD - 1); }

/* Of a member of the batch. Where those are the leaves of a longer band, the last may be short. */
ND_INLINE int order_of_band(const parameters &p, int order, int member) {
    int whole = p.integers[ND_WHOLE_ORDER];
    return whole ? min(order, whole - member * order) : order;
}

struct __align__(2 * sizeof(real)) vector_ends {
    real first, last;
};

/* A term of the secular equation 1 + sum of weight^2 / distance = 0. */
struct __align__(2 * sizeof(real)) secular_term {
    real pole, weight;
};

/* A root is kept as its offset from the nearest pole, so that all distances are accurate. For the
 * SVD, offsets and distances are between squares. */
struct __align__(2 * sizeof(real)) secular_root {
    real origin, offset;

    ND_INLINE real distance_to(real pole) const {
        return SVD ? fma(pole - origin, pole + origin, -offset) : pole - origin - offset;
    }

    ND_INLINE real value() const {
        return SVD ? root(fma(origin, origin, offset)) : origin + offset;
    }
};

/* Moves the weight of place `from` to place `to`. */
struct deflation {
    real cosine, sine;
    int from, to;

    ND_INLINE void apply(real &at_to, real &at_from) const {
        real x = at_to, y = at_from;
        at_to = fma(cosine, x, sine * y);
        at_from = fma(cosine, y, -sine * x);
    }
};

/* There is one for each level and place, and a last level whose `rotation.to` is the place's rank.
 * A node's rotations are listed from its first place, until one is from -1. The first of an SVD's
 * is for the right vectors alone. Then a place whose weight is not 0 gets a new vector: the sum of
 * the node's vectors, each times its weight over its distance, times a factor. */
struct merge_record {
    secular_term term;
    secular_root root;
    real factor, left_factor;
    deflation rotation;
};

static_assert(sizeof(merge_record) <= ND_RECORD_REALS * sizeof(real));
