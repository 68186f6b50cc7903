/* The search for nearest points, in three passes of independent steps, which the cpu module runs on
 * its threads and the cuda module as kernels, with the same results.
 *
 * 1. Both sets are packed into groups of points, a coordinate at a time.
 * 2. A step takes a few queries through one part of the groups, and keeps a heap of the nearest
 *    points for each. Sums of squares rule most points out, and only the rest get an exact
 * distance.
 * 3. A step merges the parts' heaps of one query, and writes them out in order. */
#ifndef ND_COMMON_NEAREST_H
#define ND_COMMON_NEAREST_H

#include <float.h>
#include <math.h>
#include <nd/plugin/primitives.h>
#include <stdalign.h>
#include <string.h>

#ifdef __CUDACC__
#define ND_NEAREST_STEP static inline __device__
#define ND_NEAREST_UNROLLED _Pragma("unroll")
#define ND_NEAREST_ROLLED _Pragma("unroll 1")
#define ND_ADD_SQUARE(sum, x) fma(x, x, sum)
#else
#define ND_NEAREST_STEP static inline
#define ND_NEAREST_UNROLLED
#define ND_NEAREST_ROLLED
#define ND_ADD_SQUARE(sum, x) ((sum) + (x) * (x))
#endif

enum { ND_NEAREST_GROUP = 16, ND_NEAREST_QUERIES_AT_ONCE = 2 };

typedef enum nd_nearest_pass {
    ND_PACK_POINTS,
    ND_PACK_QUERIES,
    ND_SEARCH_PARTS,
    ND_MERGE_PARTS,
    ND_NEAREST_PASSES
} nd_nearest_pass;

/* The bits of a distance order it as a number, with NaN last. */
typedef struct nd_neighbour {
    uint64_t distance;
    int64_t index;
} nd_neighbour;

typedef struct nd_packed_set {
    nd_operand given;
    int64_t groups; /* in one matrix */
    void *packed;
} nd_packed_set;

typedef struct nd_nearest_search {
    nd_packed_set points, queries;
    nd_operand distances, indices;
    int64_t parts, steps_in_part;
    int64_t group_step; /* scrambles the order, in which sorted points would each enter the heap */
    int64_t steps[ND_NEAREST_PASSES];
    nd_neighbour *heaps;
    size_t workspace_bytes;
} nd_nearest_search;

#ifdef __cplusplus
extern "C" {
#endif

/* Divides the points among enough parts for about `wanted_steps` to run at once. The workspace may
 * be NULL, to learn its size. False for a call that it does not take. */
bool nd_nearest_describe(const nd_call *call, int64_t wanted_steps, void *workspace,
                         nd_nearest_search *search);

#ifdef __cplusplus
}
#endif

ND_NEAREST_STEP bool nd_is_nearer(nd_neighbour a, nd_neighbour b) {
    return a.distance < b.distance || (a.distance == b.distance && a.index < b.index);
}

/* The farthest is at the top of a heap. */
ND_NEAREST_STEP void nd_replace_farthest(nd_neighbour *heap, int64_t count, nd_neighbour next) {
    int64_t place = 0;
    for (int64_t child = 1; child < count; place = child, child = 2 * child + 1) {
        if (child + 1 < count && nd_is_nearer(heap[child], heap[child + 1])) child++;
        if (!nd_is_nearer(next, heap[child])) break;
        heap[place] = heap[child];
    }
    heap[place] = next;
}

ND_NEAREST_STEP double nd_distance_of(nd_neighbour neighbour) {
    double distance;
    memcpy(&distance, &neighbour.distance, sizeof distance);
    return distance;
}

ND_NEAREST_STEP nd_neighbour *nd_heap_of(const nd_nearest_search *self, int64_t matrix,
                                         int64_t query, int64_t part) {
    return self->heaps + ((matrix * self->queries.given.rows + query) * self->parts + part) *
                             self->indices.columns;
}

#define ND_REAL float
#define ND_REAL_EPSILON FLT_EPSILON
#define ND_REAL_MIN FLT_MIN
#define ND_TYPED(name) name##_f32
#include "nearest_steps.h"

#define ND_REAL double
#define ND_REAL_EPSILON DBL_EPSILON
#define ND_REAL_MIN DBL_MIN
#define ND_TYPED(name) name##_f64
#include "nearest_steps.h"

#endif
