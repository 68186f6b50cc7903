/* Calls whose right answers are known. Each returns "right" or "wrong". */
#ifndef NDBLAS_TEST_PROBLEMS_H
#define NDBLAS_TEST_PROBLEMS_H

const char *multiply(int m, int n, int k, double beta);
const char *solve_by_lu(int n);
const char *solve_by_cholesky(int n, char uplo);
const char *find_eigenvalues(int n);
const char *find_singular_values(int n);

#endif
