/* Solves a system by ScaLAPACK's LU and by its Cholesky, and checks the residuals.
 *
 * Nothing here knows of ndrt. With libndblas.so preloaded, the products by which each rank updates
 * its part of the matrix run on that rank's GPU. */
#include <float.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* ScaLAPACK has no C header. A routine in Fortran also takes the length of each string. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int columns);
void Cblacs_gridinfo(int context, int *rows, int *columns, int *row, int *column);
void Cblacs_exit(int keeps_mpi);
int numroc_(const int *n, const int *block, const int *place, const int *first, const int *places);
void pdgesv_(const int *n, const int *sides, double *a, const int *ia, const int *ja,
             const int *a_layout, int *pivots, double *b, const int *ib, const int *jb,
             const int *b_layout, int *info);
void pdposv_(const char *triangle, const int *n, const int *sides, double *a, const int *ia,
             const int *ja, const int *a_layout, double *b, const int *ib, const int *jb,
             const int *b_layout, int *info, size_t triangle_length);

enum { MOST_ORDER = 1000000 };
static const int zero = 0, one = 1;
static int n, block;
static bool is_definite;

/* This rank's share of the rows or the columns, which are dealt out in blocks. */
typedef struct share {
    int places, place, count;
} share;
static share rows, columns;

static int global(share of, int local) {
    return (local / block * of.places + of.place) * block + local % block;
}

/* A hash between -1 and 1, so that any rank can make any element. LU has to pivot, and Cholesky
 * gets a symmetric matrix with a dominant diagonal. */
static double element(int i, int j) {
    uint64_t bits = is_definite && i < j ? (uint64_t)j << 32 | i : (uint64_t)i << 32 | j;
    for (int round = 0; round < 3; round++) bits = ((bits ^ bits >> 29) + 1) * 0x9E3779B97F4A7C15;
    return (double)(bits >> 11) * 0x1p-52 - 1 + (is_definite && i == j ? n : 0);
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    if (memory) return memory;
    fputs("scalapack: out of memory\n", stderr);
    MPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static double magnitude(double x) { return x < 0 ? -x : x; }

/* |A x - b| / (|A| |x| n eps) for a b of ones, in 1-norms. It uses no BLAS. */
static double scaled_residual(const double *own_x) {
    double *x = allocate(3 * (size_t)n, sizeof *x), *product = x + n, *column_sums = product + n;
    for (int i = 0; columns.place == 0 && i < rows.count; i++) x[global(rows, i)] = own_x[i];
    MPI_Allreduce(MPI_IN_PLACE, x, n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    for (int j = 0; j < columns.count; j++)
        for (int i = 0; i < rows.count; i++) {
            int row = global(rows, i), column = global(columns, j);
            double value = element(row, column);
            product[row] += value * x[column];
            column_sums[column] += magnitude(value);
        }
    MPI_Allreduce(MPI_IN_PLACE, product, 2 * n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    double residual = 0, norm_of_x = 0, norm_of_a = 0;
    for (int i = 0; i < n; i++) {
        residual += magnitude(product[i] - 1);
        norm_of_x += magnitude(x[i]);
        if (column_sums[i] > norm_of_a) norm_of_a = column_sums[i];
    }
    free(x);
    return residual / (norm_of_a * norm_of_x * n * DBL_EPSILON);
}

static bool solve(int context) {
    int lead = rows.count > 0 ? rows.count : 1, info = 0;
    const int a_layout[] = {1, context, n, n, block, block, 0, 0, lead};
    const int b_layout[] = {1, context, n, 1, block, block, 0, 0, lead};
    double *a = allocate((size_t)lead * columns.count, sizeof *a), *x = allocate(lead, sizeof *x);
    int *pivots = allocate((size_t)lead + block, sizeof *pivots);
    for (int i = 0; i < rows.count; i++) x[i] = 1;
    for (int j = 0; j < columns.count; j++)
        for (int i = 0; i < rows.count; i++)
            a[(size_t)j * lead + i] = element(global(rows, i), global(columns, j));

    double start = MPI_Wtime();
    if (is_definite)
        pdposv_("L", &n, &one, a, &one, &one, a_layout, x, &one, &one, b_layout, &info, 1);
    else pdgesv_(&n, &one, a, &one, &one, a_layout, pivots, x, &one, &one, b_layout, &info);
    double seconds = MPI_Wtime() - start, residual = scaled_residual(x);

    bool passed = info == 0 && residual < 1;
    if (rows.place == 0 && columns.place == 0)
        printf("%s: %s, info %d, scaled residual %.2g, %.3f s\n", is_definite ? "Cholesky" : "LU",
               passed ? "passed" : "FAILED", info, residual, seconds);
    free(a);
    free(x);
    free(pivots);
    return passed;
}

static int size_from(const char *text) {
    char *end;
    long value = strtol(text, &end, 10);
    return *end == '\0' && value > 0 && value <= MOST_ORDER ? (int)value : 0;
}

int main(int argc, char **argv) {
    if (argc != 3 || !(n = size_from(argv[1])) || !(block = size_from(argv[2]))) {
        fprintf(stderr, "usage: scalapack ORDER BLOCK, each from 1 to %d\n", MOST_ORDER);
        return 2;
    }
    int ranks, grid[2] = {0, 0}, context;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Dims_create(ranks, 2, grid);
    Cblacs_get(-1, 0, &context);
    Cblacs_gridinit(&context, "Row", grid[0], grid[1]);
    Cblacs_gridinfo(context, &rows.places, &columns.places, &rows.place, &columns.place);
    rows.count = numroc_(&n, &block, &rows.place, &zero, &rows.places);
    columns.count = numroc_(&n, &block, &columns.place, &zero, &columns.places);

    bool passed = solve(context);
    is_definite = true;
    passed &= solve(context);
    Cblacs_exit(1);
    MPI_Finalize();
    return !passed;
}
