/* Judges the results of the grid's operations in plain C, with no help from the code under test. */
#ifndef ND_BENCH_GRID_ERRORS_H
#define ND_BENCH_GRID_ERRORS_H

#include "bench.h"

enum { GRID_INPUTS = 2, GRID_RESULTS = 3 };

/* Matrices, or batches of them, in f32, f64, c64 or c128. Those not used are NULL. */
typedef struct grid_arrays {
    nd_array *inputs[GRID_INPUTS], *results[GRID_RESULTS];
} grid_arrays;

typedef struct grid_sample grid_sample;
typedef double grid_judge(const grid_sample *sample);

grid_judge judge_product, judge_solution, judge_inverse, judge_cholesky_factor, judge_qr_factors,
    judge_hermitian_spectrum, judge_singular_spectrum, judge_fit, judge_general_spectrum,
    judge_exponential;

/* The largest relative residual, over the order times the dtype's epsilon. A large batch is judged
 * by matrices from all over it, the last among them. */
double grid_error(grid_judge *judge, const grid_arrays *arrays);

#endif
