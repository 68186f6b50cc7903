/* Calls that between them take every path through the kernels. Their values are small integers, so
 * that results are exact in any order of summation. */
#ifndef ND_TEST_CUDA_SCENARIOS_H
#define ND_TEST_CUDA_SCENARIOS_H

#include "arrangement.h"

typedef enum layout {
    DENSE,
    PADDED,     /* rows start on multiples of 16 elements */
    SHIFTED,    /* dense, but one element off alignment */
    BACKWARDS,  /* every other element, last first */
    TRANSPOSED, /* the last two dimensions swapped */
    FORTRAN,
    ONE_ROW,   /* broadcast over all but the last dimension */
    ONE_COLUMN /* broadcast over the last */
} layout;

typedef enum recipe {
    COPY,     /* x, cast to the result's dtype */
    FILL,     /* s */
    PRODUCT,  /* x * y */
    AFFINE,   /* x * y + s */
    NUMBERED, /* x + the index under y's strides */
    GATHERED, /* x, further on by y */
    MARKED    /* x, stored further on by y; s where the points that meet must agree */
} recipe;

typedef struct scenario {
    const char *name;
    nd_skeleton skeleton; /* the path that the full extents must take */
    int lanes;
    bool split;
    nd_reduction reduction;
    recipe recipe;
    nd_dtype input, result;
    int kept_rank;
    int64_t extents[7]; /* ending in 0; a negative one is multiplied by the multiprocessor count */
    layout layouts[3];  /* of the output, x and y */
} scenario;

enum { SCENARIO_COUNT = 47 };
extern const scenario scenarios[SCENARIO_COUNT];

/* Each operand lies in a block of its own, with margins. */
typedef struct trial {
    nd_kernel_call call;
    size_t block_bytes[3], origin_bytes[3];
} trial;

/* With the scenario's own extents when `seed` is NULL, else with random smaller ones. */
void make_trial(const scenario *scene, int multiprocessors, uint64_t *seed, trial *made);

void fill_block(const scenario *scene, const trial *made, int operand, uint64_t *seed, void *block);

void store_number(nd_dtype dtype, double re, double im, void *element);

/* Appends an instruction and returns its value. */
uint8_t add_instruction(nd_kernel_call *call, nd_op op, nd_dtype dtype, int a, int b, int c);

#endif
