/* Where the LU, Cholesky and triangular kernels of factor/ give way. */
#ifndef ND_FASTSOLVE_TUNING_FACTOR_H
#define ND_FASTSOLVE_TUNING_FACTOR_H

#include "crossover.h"

/* Past these, the vendor takes the matrix. LU and the solves have threads for up to 1024 rows. */
static const nd_crossover nd_most_lu_order = {.sm_90 = {1024, 1024, 1024, 1024},
                                              .fast_f64 = {512, 512, 512, 512},
                                              .slow_f64 = {512, 256, 512, 256}};

static const nd_crossover nd_most_cholesky_order = {.sm_90 = {1024, 1024, 1024, 1024},
                                                    .fast_f64 = {512, 512, 512, 512},
                                                    .slow_f64 = {512, 256, 512, 256}};

/* Past this, the vendor solves with one matrix's triangles faster than a few blocks do. */
static const nd_crossover nd_most_single_triangle_order = {.sm_90 = {256, 256, 256, 256},
                                                           .fast_f64 = {256, 256, 256, 256},
                                                           .slow_f64 = {256, 128, 256, 128}};

/* The same for the whole operation, which would need several more launches around the vendor's. */
static const nd_crossover nd_most_single_cholesky_solve_order = {.sm_90 = {512, 512, 512, 512},
                                                                 .fast_f64 = {512, 512, 512, 512},
                                                                 .slow_f64 = {512, 256, 512, 256}};

/* Up to this order, one block makes a whole Cholesky factor. It is at most a block's threads. */
static const nd_crossover nd_most_one_block_cholesky_order = {.sm_90 = {128, 128, 128, 128},
                                                              .fast_f64 = {128, 128, 128, 128},
                                                              .slow_f64 = {128, 128, 128, 128}};

/* Up to this order, which is at most 16, a solve with triangles gives each right-hand side to one
 * thread. */
static const nd_crossover nd_most_tiny_triangle_order = {
    .sm_90 = {16, 16, 16, 16}, .fast_f64 = {16, 16, 16, 16}, .slow_f64 = {16, 16, 16, 16}};

/* Up to this many, each right-hand side has a block of its own. */
static const nd_crossover nd_most_separate_sides = {
    .sm_90 = {4, 4, 4, 4}, .fast_f64 = {4, 4, 4, 4}, .slow_f64 = {4, 8, 4, 8}};

/* Past this many right-hand sides of one matrix, the vendor's products win. */
static const nd_crossover nd_most_sides_of_one_matrix = {.sm_90 = {4096, 4096, 4096, 2048},
                                                         .fast_f64 = {2048, 2048, 2048, 1024},
                                                         .slow_f64 = {1024, 512, 1024, 512}};

#endif
