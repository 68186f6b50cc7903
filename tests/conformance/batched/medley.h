/* Batches in which hard matrices of every kind are neighbours, so that they share a warp. */
#ifndef ND_TEST_MEDLEY_H
#define ND_TEST_MEDLEY_H

#include "../lapack/dense.h"

typedef enum hardship {
    HARDSHIP_NONE,
    HARDSHIP_NAN,
    HARDSHIP_NEAR_OVERFLOW,
    HARDSHIP_NEAR_UNDERFLOW,
    HARDSHIP_REPEATED,  /* two singular values */
    HARDSHIP_CLUSTERED, /* singular values a few ulps apart */
    HARDSHIP_ILL_CONDITIONED,
    HARDSHIP_BARELY_REGULAR, /* the condition is 1/eps; it and the rest may have no factors */
    HARDSHIP_GRADED,         /* rows and columns that fall to eps times the first */
    HARDSHIP_RANK_ONE,
    HARDSHIP_ONES,
    HARDSHIP_ZERO,
    HARDSHIP_COUNT
} hardship;

enum { MEDLEY_PERIOD = 3 * HARDSHIP_COUNT + 1 }; /* a longer batch repeats its matrices */

typedef struct medley {
    nd_runtime *rt;
    nd_dtype dtype;
    int64_t count, m, n, k;
    int64_t distinct; /* the matrices to judge, which `values` has */
    layout how;
    uint64_t seed;
    sample values;
    nd_array *a;
} medley;

static inline bool is_single(const medley *batch) {
    return batch->dtype == ND_F32 || batch->dtype == ND_C64;
}

static inline bool is_complex(const medley *batch) {
    return batch->dtype == ND_C64 || batch->dtype == ND_C128;
}

static inline hardship hardship_of(int64_t index) {
    hardship kind = (hardship)(index % HARDSHIP_COUNT);
    return kind == HARDSHIP_NAN && index != HARDSHIP_NAN ? HARDSHIP_NONE : kind;
}

/* Whether fastsolve is listed, or the CPU's SIMD kernels. Both give the signs themselves, and the
 * same bits to a matrix whatever its neighbours. */
bool lists_own_kernels(nd_runtime *rt);

typedef struct medley_test {
    void (*check)(medley *batch);
    symmetry form;
} medley_test;

/* Runs the check, which makes one call, and asserts that fastsolve took it if it is listed, or
 * on the CPU that the SIMD kernels took it unless a side is long. */
void try_medley(nd_runtime *rt, const medley_test *test, nd_dtype dtype, dims shape);

/* Square matrices of every order up to 32, some in each dtype, then batches of one and of very
 * many. */
void sweep_medleys(nd_runtime *rt, const medley_test *test);

/* Random right-hand sides, of the size of their matrix. */
sample medley_sides(medley *batch, int64_t columns);
nd_array *medley_upload(const medley *batch, sample values);

/* The distinct matrices of a result, whose late failure is forgotten. */
sample medley_read(const medley *batch, nd_array *result);

void medley_judge(const medley *batch, const char *what, int64_t index, double ratio);

/* Every matrix that has no NaN, and whose hardship comes before `end`. */
#define FOR_MATRICES_BEFORE(end, batch, i)                                                         \
    for (int64_t(i) = 0; (i) < (batch)->distinct; (i)++)                                           \
        if (hardship_of(i) != HARDSHIP_NAN && hardship_of(i) < (end))

#endif
