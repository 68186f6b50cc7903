/* Where the BLAS kernels hand over to the vendor. */
#ifndef ND_FASTSOLVE_TUNING_PRODUCTS_H
#define ND_FASTSOLVE_TUNING_PRODUCTS_H

#include "crossover.h"

/* The largest inner extent, and the largest shorter side of C, where C may be as long as it likes.
 */
static const nd_crossover nd_most_product_order = {
    .sm_90 = {32, 32, 32, 24}, .fast_f64 = {32, 24, 32, 16}, .slow_f64 = {32, 16, 32, 16}};

/* The largest side of a C that may have a longer inner extent, and the largest such extent. */
static const nd_crossover nd_most_thin_order = {
    .sm_90 = {16, 8, 16, 4}, .fast_f64 = {16, 8, 16, 4}, .slow_f64 = {16, 8, 16, 4}};
static const nd_crossover nd_most_thin_inner = {
    .sm_90 = {512, 256, 512, 128}, .fast_f64 = {256, 128, 256, 64}, .slow_f64 = {256, 64, 256, 64}};

/* The largest side of a matrix that multiplies a vector. */
static const nd_crossover nd_most_matvec_order = {
    .sm_90 = {128, 128, 64, 16}, .fast_f64 = {64, 64, 64, 16}, .slow_f64 = {64, 16, 64, 16}};

/* The largest order, and the most multiply-adds in a whole batch, at which the products take no
 * longer than the vendor's call does on the host. */
static const nd_crossover nd_most_lone_product_order = {
    .sm_90 = {96, 64, 64, 32}, .fast_f64 = {64, 64, 64, 32}, .slow_f64 = {64, 16, 32, 16}};
static const nd_crossover nd_most_lone_work = {.sm_90 = {1 << 26, 1 << 26, 1 << 26, 1 << 23},
                                               .fast_f64 = {1 << 24, 1 << 23, 1 << 23, 1 << 21},
                                               .slow_f64 = {1 << 24, 1 << 18, 1 << 22, 1 << 16}};

/* A larger order at which that holds for half as many, since they take small, deep tiles. */
static const nd_crossover nd_most_deep_product_order = {.sm_90 = {256, 0, 0, 0}};

/* The most multiply-adds in each matrix of a batch for which the vendor would take a call each. */
static const nd_crossover nd_most_unlooped_work = {
    .sm_90 = {1 << 26, 1 << 25, 1 << 25, 1 << 24},
    .fast_f64 = {1 << 25, 1 << 25, 1 << 24, 1 << 23},
    .slow_f64 = {1 << 25, 1 << 23, 1 << 24, 1 << 22}};

#endif
