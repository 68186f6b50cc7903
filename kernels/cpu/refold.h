/* Float sums and products: their terms, and the second attempt at those that are not sound. */
#ifndef ND_CPU_REFOLD_H
#define ND_CPU_REFOLD_H

#include "loops/loops.h"

typedef struct nd_float_fold {
    const nd_range_loops *loops; /* NULL for any other reduction */
    const nd_loops *all_loops;
    nd_dtype dtype;
    size_t size; /* of a value */
    bool multiplies;
    nd_sum_rule rule;
} nd_float_fold;

nd_float_fold nd_float_fold_of(const nd_kernel_call *call, const nd_loops *loops, nd_dtype dtype);

/* Raises the values to the rule's power, and returns `terms`. */
const void *nd_float_fold_terms(const nd_float_fold *fold, void *terms, const void *values,
                                int64_t count);

/* A group of lines, of which only those whose first attempt is not sound are followed. */
typedef struct nd_refold {
    const nd_float_fold *fold;
    const char *attempts;
    nd_extended *totals;
    int64_t count;
} nd_refold;

void nd_refold_begin(const nd_refold *self);

/* Adds a tile, whose lines fold to `parts` in their own dtype. Returns false once no further tile
 * can change a result. */
bool nd_refold_add(const nd_refold *self, const char *values, const char *parts,
                   const nd_lines *lines);

/* Replaces the results of the lines that were followed. */
void nd_refold_end(const nd_refold *self, char *results);

#endif
