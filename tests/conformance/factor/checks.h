/* Trials of LU and Cholesky on matrices of a chosen size. */
#ifndef ND_TEST_FACTOR_CHECKS_H
#define ND_TEST_FACTOR_CHECKS_H

#include "../lapack/trial.h"

/* Few and many right-hand sides have kernels of their own. */
enum { FEW_SIDES = 2, MANY_SIDES = 35 };

void run_trial(nd_runtime *rt, void (*check)(trial *), trial t);
void run_dtypes(nd_runtime *rt, void (*check)(trial *), trial t);
sample sides_of(trial *t, int64_t count);
void judge_solution(const trial *t, const char *what, sample a, const nd_array *x, sample b);
void check_solve(trial *t);
void check_systems(trial *t);
void check_factors(trial *t);
void check_ties(trial *t);
void check_scaled_rows(trial *t);
void check_cholesky(trial *t);

#endif
