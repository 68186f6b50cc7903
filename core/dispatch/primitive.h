/* A primitive as data: what its operands are, and how they are shaped and typed. */
#ifndef ND_DISPATCH_PRIMITIVE_H
#define ND_DISPATCH_PRIMITIVE_H

#include "matrices.h"

/* The first operand is a batch of m x n matrices, k is min(m, n), and the second has r columns. */
typedef enum nd_extent_rule {
    ND_EXTENT_ANY = 0,
    ND_EXTENT_M,
    ND_EXTENT_N,
    ND_EXTENT_K,
    ND_EXTENT_R, /* an output with this extent has the batch of the first two operands together */
    ND_EXTENT_AT_MOST_K,
    ND_EXTENT_K_OR_M,
    ND_EXTENT_K_OR_N
} nd_extent_rule;

/* An operand's dtype, given the first operand's. */
typedef enum nd_type_rule {
    ND_TYPE_SAME = 0,
    ND_TYPE_REAL,
    ND_TYPE_COMPLEX,
    ND_TYPE_INDEX, /* i64 */
    ND_TYPE_INFO   /* i32, and 0 for a matrix that did not fail */
} nd_type_rule;

typedef enum nd_parameter_trait {
    ND_TRAIT_OPTIONAL = 1,
    ND_TRAIT_BASIS = 2,  /* it is the identity when there is nothing to make it from */
    ND_TRAIT_TARGET = 4, /* a matrix or a vector to act on; `from_right` swaps its two rules */
    ND_TRAIT_SCALED = 8  /* it is multiplied by beta, and so is not read when that is 0 */
} nd_parameter_trait;

typedef struct nd_parameter {
    const char *name;
    nd_access_mode mode;
    nd_form form; /* where this is ND_AS_MATRIX, the caller may give another */
    nd_type_rule type;
    nd_extent_rule rows, columns; /* an ND_AS_ARRAY has the first operand's extents instead */
    unsigned traits;
} nd_parameter;

struct nd_invocation;

typedef struct nd_primitive {
    uint32_t routine;
    const char *name;
    nd_parameter parameters[ND_MAX_OPERANDS]; /* a place that it does not use has no name */
    uint32_t flags;                           /* those that a host may give */
    nd_status failure;                        /* what an `info` other than 0 means */

    /* Masks of the operands whose rows, or whose columns, are independent problems. When the batch
     * shares all the other operands, it becomes one large call. The flag exchanges the two. */
    unsigned independent_rows, independent_columns;
    uint32_t from_right;

    /* Optional. Computes the outputs through other primitives, in a scope of its own. It also gets
     * the calls that no provider can: those with an empty operand, and those whose batch of
     * right-hand sides shares one matrix. */
    nd_status (*decompose)(const struct nd_invocation *whole);

    /* Optional. Does for the outputs what `wants_signs` asks, in a scope of its own. */
    nd_status (*fix_signs)(const struct nd_invocation *whole);
    bool decomposition_fixes_signs;
} nd_primitive;

#endif
