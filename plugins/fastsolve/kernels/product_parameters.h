/* What the host and the BLAS kernels agree on. Their operands are those of nd/plugin/blas.h, and
 * their numbers are the parts of alpha and then of beta, for which an operand may stand in. */
#ifndef ND_FASTSOLVE_PRODUCT_PARAMETERS_H
#define ND_FASTSOLVE_PRODUCT_PARAMETERS_H

enum {
    ND_PRODUCT_THREADS = 128,
    ND_PRODUCT_PATCH = 4, /* a thread computes this many rows and columns of C */
    ND_PRODUCT_WORD = 16, /* the bytes of the widest access to shared memory */
    ND_VECTOR_THREADS = 256,
    ND_VECTOR_UNROLL = 4 /* the loads that a thread has in flight */
};

enum { ND_GENERAL_PRODUCT, ND_STRUCTURED_PRODUCT, ND_PRODUCT_VARIANTS };

/* A variant of the packed product says how much smaller its patches are. */
enum { ND_PACKED_VARIANTS = 2 };

/* Every kernel's first integer is a set of these. */
enum {
    ND_WITH_CONJUGATE_A = 1 << 0,
    ND_WITH_CONJUGATE_B = 1 << 1,
    ND_WITH_CONJUGATE_ALPHA = 1 << 2,
    ND_WITH_REAL_ALPHA = 1 << 3, /* the operand's dtype is real */
    ND_WITH_REAL_BETA = 1 << 4,
    ND_WITH_SYMMETRIC_A = 1 << 5,
    ND_WITH_TRIANGULAR_A = 1 << 6, /* B is then C itself */
    ND_WITH_TRIANGLE_OF_C = 1 << 7,
    ND_WITH_UPPER = 1 << 8, /* these three describe whichever of them applies */
    ND_WITH_HERMITIAN = 1 << 9,
    ND_WITH_UNIT_DIAGONAL = 1 << 10
};

/* A thread's number is divided by a count of lanes through its inverse: 2^ND_INVERSE_BITS over the
 * count, rounded up. */
enum { ND_INVERSE_BITS = 20 };

/* A tile's extents are packed into one word, from these bits on. The last is always 1. */
enum { ND_EXTENT_BITS = 10 };
enum { ND_MATRICES_BIT = 0, ND_ROWS_BIT = 10, ND_COLUMNS_BIT = 20, ND_ONE_BIT = 30 };

typedef struct nd_tile_axis {
    int extent_bit;
    int stride, pitch;  /* in global and in shared memory */
    int lanes, inverse; /* the threads along it */
} nd_tile_axis;

/* Shared memory holds an operand's tiles by rows. All of these count elements. */
typedef struct nd_tile_layout {
    int start, row_pitch;
    int matrix_pitch; /* 0 if there is one tile */

    /* For the copy: neighbouring threads differ along the first, and loop along the last. */
    nd_tile_axis axes[3];
    int by_words; /* whether a step along the first is a word of columns */

    int block_step; /* instead, for the packed product: between the blocks' runs, or 0 if shared */
} nd_tile_layout;

/* The product's integers. A block takes a tile of C from each of several matrices, and goes through
 * the inner extent `depth` terms at a time. */
typedef struct nd_product_layout {
    int options;
    int matrices, rows, columns, depth;
    unsigned row_blocks, column_blocks;
    int row_lanes, column_lanes; /* the threads that compute one tile */
    int row_inverse, column_inverse;
    nd_tile_layout operands[3];
} nd_product_layout;

/* The integers of the level-1 kernels, whose vectors are columns. */
enum {
    ND_VECTOR_OPTIONS,
    ND_VECTOR_OPERATION,
    ND_VECTOR_LANES /* for each vector of a reduction: a power of two, up to the whole block */
};

enum {
    ND_VECTOR_DOT,
    ND_VECTOR_NRM2,
    ND_VECTOR_ASUM,
    ND_VECTOR_IAMAX,
    ND_VECTOR_AXPY,
    ND_VECTOR_SWAP,
    ND_VECTOR_ROT
};

#endif
