/* What the kernels that give one eigenproblem the whole device and their host agree on. */
#ifndef ND_FASTSOLVE_GRID_STAGES_H
#define ND_FASTSOLVE_GRID_STAGES_H

enum {
    ND_GRID_THREADS = 512,      /* the most in a block of the reduction */
    ND_GRID_STEP_THREADS = 256, /* in a block of the other kernels */
    ND_MOST_OWNED_COLUMNS = 64, /* by a block of the reduction */
    ND_GRID_HEADROOM = 16,      /* the working copy is scaled to about 2^-this */
    ND_EXCHANGE_COLUMNS = 4,    /* and for a triangle one more than there are blocks */
    ND_MERGE_SCRATCH_REALS = 24 /* for each place */
};

/* The reduction's integers and operands. All operands begin at the launch's first step. */
enum { ND_GRID_STEPS, ND_GRID_FIRST_RESIDENT };
enum { ND_GRID_MATRIX, ND_GRID_REFLECTORS, ND_GRID_GAINS, ND_GRID_BAND, ND_GRID_EXCHANGE };

/* The other two kernels each do one of several phases, which their first integer names. */
enum { ND_PHASE, ND_NODE_SIZE, ND_FOLLOWS_LEAVES };

enum { ND_LIST_TERMS, ND_DEFLATE, ND_FIND_ROOTS, ND_FIND_WEIGHTS, ND_MAKE_VECTORS, ND_RANK_VALUES };
enum {
    ND_TREE_BAND,
    ND_TREE_VALUES,
    ND_TREE_LEAF_VECTORS,
    ND_TREE_SCRATCH,
    ND_TREE_RESULT, /* the level's vectors, or at last the values in order */
    ND_TREE_RANKS
};

enum { ND_SURVEY, ND_LOAD, ND_MIRROR, ND_GATHER_VECTORS, ND_CLOSE_TRIANGLES };

#endif
