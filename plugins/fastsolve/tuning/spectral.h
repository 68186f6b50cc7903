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

/* The Gram route takes matrices in turn. So it leaves longer batches of tall ones, with up to so
 * many columns, to the core, which takes the SVD of their Rs. */
enum { ND_MOST_GRAM_SVD_BATCH = 4 };
static const nd_crossover nd_most_stacked_svd_order = {.sm_90 = {512, 512, 512, 512},
                                                       .fast_f64 = {256, 256, 256, 256},
                                                       .slow_f64 = {128, 128, 128, 128}};

#endif
