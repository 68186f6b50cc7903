/* What the host and the kernels agree on. A kernel's one argument is, in this order: the geometry,
 * the operands (the output first), the scalars (at least one), the ranks of two spaces, and their
 * dimensions. Each space has its dimensions fastest first, each a divisor followed by a stride for
 * every operand. Everything is made of 8-byte words. */
#ifndef ND_CUDA_PARAMETERS_H
#define ND_CUDA_PARAMETERS_H

enum { ND_BLOCK_SHIFT = 8, ND_BLOCK_THREADS = 1 << ND_BLOCK_SHIFT, ND_BUILTIN_UNROLL = 4 };

/* The most lanes that a pack of a reduction or a scan has, and the most packs in a batch. */
enum { ND_MOST_FOLD_LANES = 8, ND_MOST_FOLD_UNROLL = 8 };

/* The most that a kernel's argument may take under CUDA 12.0. */
enum { ND_MOST_ARGUMENT_BYTES = 4096 };

/* The dimensions that a space has room for. The general kind alone counts in 64 bits, and its
 * second space starts where the first ends, which keeps the argument small. */
enum { ND_INDEXING_FLAT = 1, ND_INDEXING_NESTED = 4, ND_INDEXING_GENERAL = 16 };

/* A pack is a few neighbouring points, its lanes, in the fastest dimension of one space. */
enum {
    ND_ACCESS_NONE,    /* only its offsets are used */
    ND_ACCESS_STRIDED, /* an access for each lane */
    ND_ACCESS_PACKED,  /* one aligned access for the pack */
    ND_ACCESS_UNIFORM, /* the lanes share an element */
    ND_ACCESS_TILED    /* transposed through shared memory */
};

/* The side of a tile that holds `bytes` at each point and fits in static shared memory. */
#define ND_TILE_SIDE(bytes) ((bytes) <= 8 ? 64 : 32)
enum { ND_TILE_MAX_BYTES = 40 };

/* What a float sum adds up, and the room for a partial one in an extended range. */
enum { ND_TERMS_VALUES, ND_TERMS_SQUARES, ND_TERMS_POWERS, ND_TERMS_AS_POWER_SAYS };
enum { ND_EXTENDED_BYTES = 40 };

#define ND_TERMS_OF(power)                                                                         \
    ((power) == 1 ? ND_TERMS_VALUES : (power) == 2 ? ND_TERMS_SQUARES : ND_TERMS_POWERS)

typedef struct nd_geometry {
    unsigned long long counts[2]; /* of packs in each space; for tiles, the plane's extents */
    unsigned long long lane_extent;
    unsigned long long chunk; /* packs that one block of a scan covers */
    void *partials;           /* [split][kept pack][lane] */
    double power, divisor;    /* of a float sum; 1 if it has none */
    unsigned splits;
    unsigned char group_shift;  /* 2^this threads of a block share a kept pack */
    unsigned char kept_fastest; /* neighbouring threads are in different groups */
    unsigned char totals_only;  /* the first pass of a split scan */
    unsigned char takes_root;   /* of a float sum */
} nd_geometry;

typedef struct nd_operand_place {
    void *data;
    long long min_offset, max_offset;
} nd_operand_place;

/* For n < 2^31, n / extent is (n + the high half of n * multiplier) >> shift. */
typedef struct nd_divisor {
    unsigned long long extent;
    unsigned multiplier, shift;
} nd_divisor;

#endif
