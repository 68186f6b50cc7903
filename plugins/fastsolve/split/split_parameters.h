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

/* Operands. The splitting reads A and the transpose of B, and the product has C and `PLAIN` in
 * their places. Each of the last three has A's share first. */
enum {
    ND_SPLIT_A = 0,
    ND_SPLIT_B = 1,
    ND_SPLIT_C = 0,
    ND_SPLIT_PLAIN = 1, /* the alpha and beta of the plain product that follows */
    ND_SPLIT_TILES = 2, /* a column each, along the terms first */
    ND_SPLIT_UNITS = 5, /* for each line, the factor that undoes its scaling */
    ND_SPLIT_COUNTS = 6 /* for each splitting block, the fewest large terms in one of its lines */
};

/* Integers, after the options of product_parameters.h. The last three count tiles. */
enum { ND_SPLIT_INNER = 1, ND_SPLIT_STEPS, ND_SPLIT_ROW_TILES, ND_SPLIT_COLUMN_TILES };

#endif
