/* What a guest computes, on random square matrices in pageable memory. Results are checked on a
 * random vector, with loops that use no BLAS. */
#include "data.h"
#include "guest.h"

#include <f77blas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

void dsyevd_(const char *job, const char *uplo, const int *n, double *a, const int *lda,
             double *values, double *work, const int *lwork, int *iwork, const int *liwork,
             int *info, size_t job_length, size_t uplo_length);
void dgesdd_(const char *job, const int *m, const int *n, double *a, const int *lda, double *values,
             double *u, const int *ldu, double *vt, const int *ldvt, double *work, const int *lwork,
             int *iwork, int *info, size_t job_length);

static struct problem {
    guest_routine routine;
    int n, columns, info, work_size, integer_count;
    double *a, *x;          /* the inputs, which stay as they are; x and y have `columns` */
    double *c, *u, *vt, *y; /* c and y start as copies of them; dgemm multiplies a by u */
    double *work, *scratch[3];
    int *integers;
    size_t block_count;
    void *blocks[16];
} p;

/* Aligned alike in every guest, and touched, so that no call pays for a page's first use. */
static void *block(size_t count, size_t size) {
    enum { PAGE = 4096 };
    void *memory = aligned_alloc(PAGE, (count * size / PAGE + 1) * PAGE);
    if (!memory) bench_fail("out of host memory");
    return p.blocks[p.block_count++] = memset(memory, 1, count * size);
}

static double *random_block(size_t count, uint64_t seed) {
    double *numbers = block(count, sizeof(double));
    data_fill(numbers, ND_F64, (int64_t)count, seed);
    return numbers;
}

static void call(void) {
    int *n = &p.n;
    double one = 1, zero = 0;
    switch (p.routine) {
    case GUEST_DGEMM: dgemm_("N", "N", n, n, n, &one, p.a, n, p.u, n, &zero, p.c, n); break;
    case GUEST_DGESV: dgesv_(n, &p.columns, p.c, n, p.integers, p.y, n, &p.info); break;
    case GUEST_DSYEVD:
        dsyevd_("V", "L", n, p.c, n, p.y, p.work, &p.work_size, p.integers, &p.integer_count,
                &p.info, 1, 1);
        break;
    case GUEST_DGESDD:
        dgesdd_("S", n, n, p.c, n, p.y, p.u, n, p.vt, n, p.work, &p.work_size, p.integers, &p.info,
                1);
    }
    if (p.info != 0) bench_fail("info is %d", p.info);
}

/* OpenBLAS 0.3.26 runs all of dgesv on one core while B has under 10,000 elements. */
static int right_hand_sides(int size) { return 1 + size / 64; }

static void set_up(guest_routine routine, int size) {
    while (p.block_count) free(p.blocks[--p.block_count]);
    p = (struct problem){routine, size, routine == GUEST_DGESV ? right_hand_sides(size) : 1,
                         .work_size = -1, .integer_count = 8 * size};
    size_t n = (size_t)size, columns = (size_t)p.columns;
    p.a = random_block(n * n, 1);
    p.x = random_block(n * columns, 2);
    p.c = block(n * n, sizeof(double));
    p.y = block(n * columns, sizeof(double));
    p.integers = block((size_t)p.integer_count, sizeof(int));
    for (size_t i = 0; i < COUNT(p.scratch); i++) p.scratch[i] = block(n, sizeof(double));
    if (routine == GUEST_DGEMM || routine == GUEST_DGESDD) p.u = random_block(n * n, 3);
    if (routine == GUEST_DGESDD) p.vt = block(n * n, sizeof(double));
    for (size_t j = 0; routine == GUEST_DSYEVD && j < n; j++)
        for (size_t i = 0; i < j; i++) p.a[j * n + i] = p.a[i * n + j];
    if (routine == GUEST_DSYEVD || routine == GUEST_DGESDD) {
        p.work = p.y;
        call(); /* the query */
        p.work_size = (int)p.work[0];
        p.work = block((size_t)p.work_size, sizeof(double));
    }
}

/* LAPACK destroys its inputs, so its calls are timed one by one, between copies. */
static double time_calls(int64_t calls) {
    bool destroys = p.routine != GUEST_DGEMM;
    size_t column_bytes = (size_t)p.n * sizeof(double);
    double seconds = 0;
    for (int64_t run = destroys ? 1 : calls; calls > 0; calls -= run) {
        if (destroys) {
            memcpy(p.c, p.a, (size_t)p.n * column_bytes);
            memcpy(p.y, p.x, (size_t)p.columns * column_bytes);
        }
        double start = seconds_now();
        for (int64_t i = 0; i < run; i++) call();
        seconds += seconds_now() - start;
    }
    return seconds;
}

/* Puts m·x, or its transpose's, in a scratch vector. */
static double *apply(int scratch, const double *m, bool transposed, const double *x) {
    size_t n = (size_t)p.n;
    double *y = memset(p.scratch[scratch], 0, n * sizeof *y);
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < n; i++)
            y[transposed ? j : i] += m[j * n + i] * x[transposed ? i : j];
    return y;
}

static double length(const double *x) {
    double sum = 0;
    for (int i = 0; i < p.n; i++) sum += x[i] * x[i];
    return sqrt(sum);
}

static double distance(double *x, const double *y) {
    for (int i = 0; i < p.n; i++) x[i] -= y[i];
    return length(x);
}

static double relative_error(double *x, const double *expected) {
    return distance(x, expected) / length(expected);
}

static double orthogonality(const double *q) {
    return relative_error(apply(0, q, true, apply(1, q, false, p.x)), p.x);
}

static double factor_error(const double *left, const double *right, bool transpose_right) {
    double *middle = apply(1, right, transpose_right, p.x);
    for (int i = 0; i < p.n; i++) middle[i] *= p.y[i];
    double error = relative_error(apply(0, left, false, middle), apply(2, p.a, false, p.x));
    return error + orthogonality(left) + orthogonality(right);
}

/* The 2-norm of A is about the root of n. */
static double solution_error(int column) {
    size_t first = (size_t)column * (size_t)p.n;
    const double *y = p.y + first;
    return distance(apply(0, p.a, false, y), p.x + first) / (sqrt(p.n) * length(y));
}

static double residual(void) {
    switch (p.routine) {
    case GUEST_DGEMM:
        return relative_error(apply(0, p.c, false, p.x),
                              apply(2, p.a, false, apply(1, p.u, false, p.x)));
    case GUEST_DGESV: return solution_error(0) + solution_error(p.columns - 1);
    case GUEST_DSYEVD: return factor_error(p.c, p.c, true);
    default: return factor_error(p.u, p.vt, false);
    }
}

double guest_perform(guest_request request) {
    if (request.routine != p.routine || request.size != p.n) set_up(request.routine, request.size);
    return request.calls ? time_calls(request.calls) : residual();
}
