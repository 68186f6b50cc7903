/* A set of address ranges that tells in logarithmic time whether any meets a given one. It is a
 * treap in which each node knows the highest end below it. The caller owns the nodes, and locks. */
#ifndef ND_BUFFER_INTERVAL_TREE_H
#define ND_BUFFER_INTERVAL_TREE_H

#include <stdbool.h>
#include <stdint.h>

typedef struct nd_interval {
    uintptr_t start, end; /* the caller's; start < end, and `end` is not in the range */
    uintptr_t highest_end;
    struct nd_interval *left, *right;
} nd_interval;

/* The empty set is NULL. These return the new root. */
nd_interval *nd_intervals_add(nd_interval *root, nd_interval *node);
nd_interval *nd_intervals_remove(nd_interval *root, const nd_interval *node);

/* Whether any but `node` itself meets it. */
bool nd_intervals_meet(const nd_interval *root, const nd_interval *node);

#endif
