/* Where the route for eigh and the SVD of middling matrices gives way to others. */
#ifndef ND_FASTSOLVE_TUNING_SPECTRAL_H
#define ND_FASTSOLVE_TUNING_SPECTRAL_H

#include "crossover.h"

/* One block reduces each matrix, while the others' methods give a single matrix the whole device.
 * So the route takes a lone matrix up to this order, and k times that order only in a batch of at
 * least k. The order of a rectangle is that of a square with as many elements. */
static const nd_crossover nd_most_lone_eigh_order = {
    .sm_90 = {512, 256, 288, 128}, .fast_f64 = {128, 128, 128, 96}, .slow_f64 = {128, 32, 96, 32}};

static const nd_crossover nd_most_lone_svd_order = {.sm_90 = {256, 160, 1024, 512},
                                                    .fast_f64 = {192, 128, 256, 256},
                                                    .slow_f64 = {256, 96, 256, 96}};

/* In a batch of any length. */
static const nd_crossover nd_most_eigh_order = {.sm_90 = {1024, 1024, 1024, 512},
                                                .fast_f64 = {256, 256, 256, 128},
                                                .slow_f64 = {256, 128, 256, 64}};

/* From this order on the Gram route is faster for a lone SVD, by the same rule. */
static const nd_crossover nd_least_gram_svd_order = {.sm_90 = {176, 144, 160, 128},
                                                     .fast_f64 = {1024, 1024, 1024, 1024},
                                                     .slow_f64 = {1024, 1024, 1024, 1024}};

/* The whole device takes a lone eigenproblem from the first order up to the second, and a batch of
 * up to k^2 from k times the third. Past the fourth it reduces the matrix in two stages. Other
 * chips have not been measured, and take none. */
static const nd_crossover nd_least_grid_eigh_order = {.sm_90 = {112, 88, 96, 88}};
static const nd_crossover nd_most_grid_eigh_order = {.sm_90 = {16384, 16384, 16384, 16384}};
static const nd_crossover nd_grid_eigh_batch_order = {.sm_90 = {270, 210, 220, 170}};
static const nd_crossover nd_most_one_stage_order = {.sm_90 = {5632, 4096, 4096, 2048}};
enum { ND_MOST_LOWERED_ONE_STAGE_ORDER = 104 };

/* Past this order it takes a batch of any length, since the vendor is then as slow as a loop. */
enum { ND_MOST_VENDOR_BATCH_ORDER = 1024 };

/* A launch of the reduction that does not finish the matrix has to leave more columns than it has
 * blocks, which these sizes see to. */
typedef struct nd_grid_sizes {
    int64_t most_blocks;
    int64_t most_threads;  /* in a block, unless they have all the rows that they can hold */
    int64_t least_owned;   /* columns for each block; at least 2 */
    int64_t most_resident; /* of those, in shared memory */
    int64_t step_unit;     /* a multiple of 4, of which a launch's steps are a multiple */
    int64_t last_launch;   /* the order that one launch finishes; at least twice the above */

    int64_t most_leaf;  /* which one block solves; at most 64 */
    int64_t most_panel; /* of reflectors in the back-transformation */

    /* For two stages. */
    int64_t delayed_panels; /* that are applied to the matrix together */
    int64_t tile_positions; /* in a tile of the chase's reflectors: 2, 4, 8 or 16 */
} nd_grid_sizes;

static const nd_grid_sizes nd_measured_grid_sizes = {256, 512, 4, 64, 128, 256, 32, 256, 8, 8};
static const nd_grid_sizes nd_lowered_grid_sizes = {3, 8, 2, 9, 8, 16, 8, 16, 2, 2};

/* The Gram route takes matrices in turn. So it leaves longer batches of tall ones, with up to so
 * many columns, to the core, which takes the SVD of their Rs. */
enum { ND_MOST_GRAM_SVD_BATCH = 4 };
static const nd_crossover nd_most_stacked_svd_order = {.sm_90 = {512, 512, 512, 512},
                                                       .fast_f64 = {256, 256, 256, 256},
                                                       .slow_f64 = {128, 128, 128, 128}};

#endif
