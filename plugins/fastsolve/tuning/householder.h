/* Where the Householder route ends. Its tiles also bound the length of a column. */
#ifndef ND_FASTSOLVE_TUNING_HOUSEHOLDER_H
#define ND_FASTSOLVE_TUNING_HOUSEHOLDER_H

#include "crossover.h"

/* Of reflectors. Past it the vendor's matrix products win. */
static const nd_crossover nd_most_householder_order = {.sm_90 = {1024, 1024, 1024, 640},
                                                       .fast_f64 = {512, 512, 512, 512},
                                                       .slow_f64 = {512, 256, 512, 256}};

/* The same for ormqr, whose reflectors all come one after another. */
static const nd_crossover nd_most_ormqr_order = {.sm_90 = {512, 512, 512, 512},
                                                 .fast_f64 = {512, 512, 512, 512},
                                                 .slow_f64 = {512, 256, 512, 256}};

/* Of reflectors times the columns that they act on, for the same reason. */
static const nd_crossover nd_most_householder_area = {
    .sm_90 = {1 << 21, 1 << 21, 1 << 21, 1 << 21},
    .fast_f64 = {1 << 20, 1 << 20, 1 << 20, 1 << 20},
    .slow_f64 = {1 << 20, 1 << 18, 1 << 20, 1 << 18}};

/* A warp for each matrix of up to this order is wasteful, so a long batch goes to the vendor. */
enum { ND_TINY_HOUSEHOLDER_ORDER = 6 };
static const nd_crossover nd_most_tiny_householder_batch = {.sm_90 = {4096, 4096, 4096, 4096},
                                                            .fast_f64 = {4096, 4096, 4096, 4096},
                                                            .slow_f64 = {2048, 512, 2048, 512}};

/* Longer columns are cut into pieces, where the routine allows that. */
static const nd_crossover nd_most_whole_column_rows = {.sm_90 = {2048, 2048, 2048, 1024},
                                                       .fast_f64 = {2048, 2048, 2048, 1024},
                                                       .slow_f64 = {2048, 2048, 2048, 1024}};

/* Up to this order, a fit that needs an SVD gets it from its own block, and nothing waits. */
static const nd_crossover nd_most_jacobi_fit_order = {
    .sm_90 = {64, 64, 64, 48}, .fast_f64 = {64, 64, 64, 48}, .slow_f64 = {64, 64, 64, 48}};

/* CholeskyQR, which takes a batch's matrices in turn, wins on so few with so many rows. */
static const nd_crossover nd_most_cholesky_qr_batch = {
    .sm_90 = {2, 2, 2, 2}, .fast_f64 = {2, 2, 2, 2}, .slow_f64 = {2, 2, 2, 2}};
static const nd_crossover nd_least_cholesky_qr_rows = {.sm_90 = {1025, 1025, 1025, 1025},
                                                       .fast_f64 = {1025, 1025, 1025, 1025},
                                                       .slow_f64 = {1025, 1025, 1025, 1025}};

/* It also wins in a batch of any length from this m n^2 on. */
static const nd_crossover nd_least_cholesky_qr_work = {
    .sm_90 = {1 << 28, 1 << 27, 1 << 27, 1 << 26},
    .fast_f64 = {1 << 28, 1 << 27, 1 << 27, 1 << 26},
    .slow_f64 = {1 << 28, 1 << 27, 1 << 27, 1 << 26}};

#endif
