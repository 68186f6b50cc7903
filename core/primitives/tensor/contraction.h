/* The sum of a product of arrays over the axes that a result does not have. */
#ifndef ND_PRIMITIVES_CONTRACTION_H
#define ND_PRIMITIVES_CONTRACTION_H

#include "handle.h"

enum { ND_MAX_FACTORS = 32, ND_MAX_LABELS = 64 };

/* A number under ND_MAX_LABELS for each axis. Axes with the same one run together. */
typedef struct nd_labels {
    int rank;
    int of[ND_MAX_RANK];
} nd_labels;

typedef struct nd_factor {
    const nd_array *array;
    nd_labels labels;
} nd_factor;

typedef struct nd_contraction {
    const char *name;
    int count;
    nd_factor factors[ND_MAX_FACTORS];
    nd_labels result; /* all different, and each among the factors' */

    /* An axis has its label's extent, or else 1, which broadcasts. */
    int64_t extents[ND_MAX_LABELS];
} nd_contraction;

/* Inside a scope. It uses the description up, and returns NULL on failure. */
nd_array *nd_contract(nd_contraction *self);

#endif
