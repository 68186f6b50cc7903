#include "problems.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);
void dgesv_(const int *, const int *, double *, const int *, int *, double *, const int *, int *);
void dposv_(const char *, const int *, const int *, double *, const int *, double *, const int *,
            int *);
void dsyevd_(const char *, const char *, const int *, double *, const int *, double *, double *,
             const int *, int *, const int *, int *);
void dgesdd_(const char *, const int *, const int *, double *, const int *, double *, double *,
             const int *, double *, const int *, double *, const int *, int *, int *);

static void *numbers(int count) {
    void *memory = calloc((size_t)count, sizeof(double));
    if (!memory) abort();
    return memory;
}

static bool is_near(double value, double expected) { return fabs(value - expected) < 1e-9; }

/* A(i, l) is i + 1 and B(l, j) is j + 1, and C starts as ones, so every sum is exact. */
const char *multiply(int m, int n, int k, double beta) {
    double *a = numbers(m * k), *b = numbers(k * n), *c = numbers(m * n), one = 1;
    for (int i = 0; i < m * k; i++) a[i] = i % m + 1;
    for (int j = 0; j < n; j++)
        for (int l = 0; l < k; l++) b[j * k + l] = j + 1;
    for (int i = 0; i < m * n; i++) c[i] = 1;
    dgemm_("N", "N", &m, &n, &k, &one, a, &m, b, &k, &beta, c, &m);
    int right = 0;
    for (int j = 0; j < n; j++)
        for (int i = 0; i < m; i++) right += c[j * m + i] == (i + 1.0) * (j + 1) * k + beta;
    free(a);
    free(b);
    free(c);
    return right == m * n ? "right" : "wrong";
}

/* I + 1 1', whose eigenvalues are 1 and n + 1. With `uplo`, the other triangle is NaN. */
static double *matrix(int n, char uplo) {
    double *a = numbers(n * n);
    for (int j = 0; j < n; j++)
        for (int i = 0; i < n; i++) {
            bool unused = (uplo == 'L' && i < j) || (uplo == 'U' && i > j);
            a[j * n + i] = unused ? NAN : 1.0 + (i == j);
        }
    return a;
}

static const char *judge(bool is_right, int info) {
    return is_right && info == 0 ? "right" : "wrong";
}

static const char *solve(int n, char uplo) {
    double *a = matrix(n, uplo), *x = numbers(n);
    int *pivots = numbers(n), info = 1, one = 1;
    for (int i = 0; i < n; i++) x[i] = n + 1;
    if (uplo)
        dposv_(&uplo, &n, &one, a, &n, x, &n, &info);
    else
        dgesv_(&n, &one, a, &n, pivots, x, &n, &info);
    double last_pivot = (n + 1.0) / n;
    bool is_right = is_near(a[n * n - 1], uplo ? sqrt(last_pivot) : last_pivot) &&
                    is_near(a[uplo == 'U' ? n * n - n : n - 1], uplo ? sqrt(0.5) : 0.5);
    for (int i = 0; i < n; i++) is_right = is_right && is_near(x[i], 1);
    const char *verdict = judge(is_right, info);
    for (int i = 0; i < n && !uplo; i++)
        if (pivots[i] != i + 1) verdict = "wrong";
    free(a);
    free(x);
    free(pivots);
    return verdict;
}

const char *solve_by_lu(int n) { return solve(n, 0); }

const char *solve_by_cholesky(int n, char uplo) { return solve(n, uplo); }

static const char *decompose(int n, bool is_svd) {
    int length = 5 * n * n + 8 * n + 1, info = 1, *integers = numbers(length);
    double *a = matrix(n, is_svd ? 0 : 'L'), *values = numbers(n), *vt = numbers(n * n);
    double *work = numbers(length);
    if (is_svd)
        dgesdd_("O", &n, &n, a, &n, values, NULL, &n, vt, &n, work, &length, integers, &info);
    else
        dsyevd_("V", "L", &n, a, &n, values, work, &length, integers, &length, &info);
    int largest = is_svd ? 0 : n - 1;
    bool is_right = true;
    for (int i = 0; i < n; i++)
        is_right = is_right && is_near(values[i], i == largest ? n + 1 : 1) &&
                   is_near(fabs(a[largest * n + i]), 1 / sqrt(n));
    const char *verdict = judge(is_right, info);
    free(integers);
    free(a);
    free(values);
    free(vt);
    free(work);
    return verdict;
}

const char *find_eigenvalues(int n) { return decompose(n, false); }

const char *find_singular_values(int n) { return decompose(n, true); }
