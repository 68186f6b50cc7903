/* Sweeps of one family of routines. A sweep goes on past a wrong result, and names every one. */
#ifndef ND_TEST_TRIAL_H
#define ND_TEST_TRIAL_H

#include "dense.h"

/* The samples' layouts, and the transposes of two of them: each matrix column-major. */
enum { LAYOUT_COLUMNS = LAYOUT_COUNT, LAYOUT_PADDED_COLUMNS, TRIAL_LAYOUTS };

typedef struct trial {
    nd_runtime *rt;
    nd_dtype dtype;
    dims batch;
    int64_t m, n, k, count; /* k is min(m, n), and `count` the matrices in the batch */
    int layout;
    flavour kind;
    int64_t spoiled;  /* the matrix that holds `poison`, or -1 */
    double poison;    /* NaN or infinity */
    unsigned variant; /* random bits that choose flags */
    uint64_t seed;
    int *failures;
} trial;

typedef struct family {
    void (*check)(trial *t);
    bool square;
    flavour last_flavour;
} family;

/* Tests whose `*state` is a runtime call these. */
void sweep_layouts(void **state, const family *routines);
void sweep_flavours(void **state, const family *routines);
void sweep_not_finite(void **state, const family *routines);

/* Matrices of ordinary size in which elimination meets columns too small to square. */
void sweep_underflows(void **state, const family *routines);

/* Matrices at either end of the dtype's range, of sizes that take each of the providers' routes. */
void sweep_extremes(void **state, const family *routines);

/* Matrices that the CPU shares among its threads in panels, the last of which is ragged. */
void sweep_panels(void **state, const family *routines);

/* One batch of `count` random matrices. */
void try_batch(void **state, const family *routines, nd_dtype dtype, int64_t count, int64_t m,
               int64_t n);

/* The batch's axes, then those of `tail`. */
dims trial_shape(const trial *t, dims tail);

/* The m x n matrices of the trial. The poison is on the diagonal, so in both triangles. */
sample trial_input(trial *t, symmetry form);

/* These are in the trial's layout, and last as long as the trial. */
nd_array *trial_upload(const trial *t, sample values);
nd_array *trial_output(const trial *t, nd_dtype dtype, dims tail);

/* The next matrix to judge after `index`, from -1: each but the spoiled one, or in a large batch
 * an even spread that includes the last. */
int64_t trial_next(const trial *t, int64_t index);
#define FOR_GOOD_MATRICES(t, i)                                                                    \
    for (int64_t(i) = trial_next((t), -1); (i) < (t)->count; (i) = trial_next((t), (i)))

/* These count and print a failure. The first returns whether the call succeeded. */
bool trial_ran(const trial *t, const char *what, nd_status status);
void trial_judge(const trial *t, const char *what, int64_t matrix, double ratio);
void trial_expect(const trial *t, const char *what, int64_t matrix, bool holds);

/* A copy whose other triangle holds numbers that must not matter, and a check that they stayed. */
sample with_junk_opposite(sample matrices, bool upper);
bool junk_is_kept(sample matrix, bool upper);

static inline nd_dtype real_dtype(nd_dtype dtype) {
    return dtype == ND_C64 ? ND_F32 : dtype == ND_C128 ? ND_F64 : dtype;
}

static inline int64_t integer_at(sample integers, int64_t index) {
    return (int64_t)creall(integers.values[index]);
}

#endif
