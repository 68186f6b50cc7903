/* What the host and the kernels of the split product agree on.
 *
 * A line is a row of A or a column of B, as real numbers. A complex row has its parts side by side,
 * and a complex column becomes two lines, which give the two parts of C. */
#ifndef ND_FASTSOLVE_SPLIT_PARAMETERS_H
#define ND_FASTSOLVE_SPLIT_PARAMETERS_H

enum {
    /* A tile is the high f16 parts of so many lines and terms, and then their low parts. */
    ND_SPLIT_LINES = 128,
    ND_SPLIT_TERMS = 64,
    ND_SPLIT_TILE_BYTES = ND_SPLIT_LINES * ND_SPLIT_TERMS * 4,

    ND_SPLITTING_THREADS = 512,
    ND_SPLITTING_LINES = 32, /* for each block */

    /* Two groups of four warps multiply, and one more warp fetches their tiles. */
    ND_MULTIPLYING_THREADS = 256,
    ND_SPLIT_PRODUCT_THREADS = ND_MULTIPLYING_THREADS + 32,
    ND_SPLIT_STAGES = 3,
    ND_SPLIT_ALIGNMENT = 1024, /* of a tile in shared memory */
    ND_SPLIT_SHARED_BYTES = ND_SPLIT_STAGES * 2 * ND_SPLIT_TILE_BYTES + ND_SPLIT_ALIGNMENT
};

/* Operands, besides the alpha and beta of nd/plugin/blas.h. A's lines come before B's. */
enum {
    ND_SPLIT_A = 0,
    ND_SPLIT_B = 1, /* transposed */
    ND_SPLIT_C = 2,
    ND_SPLIT_TILES = 5, /* a column each, along the terms first */
    ND_SPLIT_FACTS = 6  /* the nd_line_facts of each line, and then the nd_tile_verdicts */
};

typedef struct nd_line_facts {
    float unit;    /* undoes its scaling */
    float squares; /* the sum of its scaled terms' */
    int large;     /* how many of those are large; all or none under the looser bounds */
} nd_line_facts;

/* For each warp's rows of a tile of C, whether they are left to the plain product. */
typedef struct nd_tile_verdict {
    int is_plain[ND_MULTIPLYING_THREADS / 32];
} nd_tile_verdict;

/* Integers, after the options of product_parameters.h. The last three count tiles. */
enum {
    ND_SPLIT_ACCURACY = 1,
    ND_SPLIT_INNER,
    ND_SPLIT_STEPS,
    ND_SPLIT_ROW_TILES,
    ND_SPLIT_COLUMN_TILES
};

/* As nd_accuracy. */
enum { ND_SPLIT_PLAIN, ND_SPLIT_COMPONENTWISE, ND_SPLIT_UNLESS_GRADED, ND_SPLIT_NORMWISE };

#endif
