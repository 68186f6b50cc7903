/* Work as users write it, for the cases of workloads.c. */
#ifndef ND_BENCH_WORKLOADS_H
#define ND_BENCH_WORKLOADS_H

#include "bench.h"

enum { MOST_BATCHES = 3, MOST_CONSTANTS = 4, MOST_RESULTS = 3 };

typedef struct work_arrays {
    nd_array *batches[MOST_BATCHES]; /* the inputs whose first axis is the batch */
    nd_array *constants[MOST_CONSTANTS];
    nd_array *results[MOST_RESULTS];
} work_arrays;

typedef struct work_shape {
    nd_dtype dtype;
    int64_t count, rows, columns;
} work_shape;

/* All of these are called in a scope. */
typedef struct workload {
    void (*make_inputs)(nd_runtime *rt, work_shape shape, work_arrays *arrays);
    void (*compute)(work_arrays *arrays);

    /* The relative error of the results. NULL compares them with what `compute` gives. */
    double (*judge)(const work_arrays *arrays);
} workload;

extern const workload product_work, softmax_work, cumsum_work;
extern const workload fft_work, rfft_work, ifft2_work, irfft_work;
extern const workload sort_work, argsort_work, topk_work, scatter_add_work;
extern const workload kalman_work, mmse_work, svd_work, qr_work, eigh_work;
extern const workload nearest_work, argmin_work;

/* |got - wanted| / |wanted| */
double work_difference(const nd_array *got, const nd_array *wanted);

#endif
