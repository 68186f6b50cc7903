/* Test matrices, and plain arithmetic on the host for judging factorisations as LAPACK's tests do.
 *
 * Every sample returned here lasts until dense_forget: never give one to sample_free. Only the
 * test's own thread may call these. */
#ifndef ND_TEST_DENSE_H
#define ND_TEST_DENSE_H

#include "../linalg/samples.h"

enum { LAPACK_THRESHOLD = 30 };

typedef enum flavour {
    FLAVOUR_RANDOM,
    FLAVOUR_ILL_CONDITIONED, /* singular values from 1 down to 100 eps */
    FLAVOUR_HUGE,            /* squares overflow */
    FLAVOUR_TINY,            /* squares underflow; the last flavour of full rank */
    FLAVOUR_HALF_RANK,
    FLAVOUR_ONES,
    FLAVOUR_ZERO,
    FLAVOUR_FAINT,     /* two columns whose squares are subnormal below their first elements */
    FLAVOUR_ALIKE,     /* identical columns; if Hermitian, blocks of them */
    FLAVOUR_FEW_ROWS,  /* the same, with only three rows that are not zero */
    FLAVOUR_GRADED,    /* rows that fall from 1 to where squares underflow */
    FLAVOUR_SUBNORMAL, /* well conditioned, as is the next, but no pivot has a reciprocal */
    FLAVOUR_BRINK,     /* the sum of two pivots overflows */
    FLAVOUR_COUNT
} flavour;

typedef enum symmetry { GENERAL, HERMITIAN, POSITIVE_DEFINITE } symmetry;

/* A batch of matrices with values that the dtype holds exactly. */
sample dense_generate(nd_dtype dtype, dims shape, flavour kind, symmetry form, uint64_t *seed);
sample dense_zeros(nd_dtype dtype, dims shape);

/* The size of a flavour's largest elements, and a copy times `scale`, rounded to the dtype. */
long double dense_scale_of(nd_dtype dtype, flavour kind);
sample dense_scaled(sample a, long double scale);

/* The last two flavours have subnormal elements, or inverses, which lose up to this factor. */
enum { SUBNORMAL_LOSS = 16 };

/* Fails the test if the array cannot be read. */
sample dense_read(const nd_array *array);

void dense_forget(void);

/* One matrix of a batch, or one vector as a column, sharing its values. */
sample dense_matrix(sample batch, int64_t index);
sample dense_vector(sample batch, int64_t index);

static inline int64_t dense_rows(sample a) { return a.shape.extents[a.shape.rank - 2]; }
static inline int64_t dense_columns(sample a) { return a.shape.extents[a.shape.rank - 1]; }
static inline number *dense_at(sample a, int64_t i, int64_t j) {
    return &a.values[i * dense_columns(a) + j];
}

/* These two take batches too. */
sample dense_transpose(sample a);
sample dense_adjoint(sample a);

sample dense_identity(nd_dtype dtype, int64_t n);
sample dense_product(sample a, sample b);

/* The top left corner, filled out with zeros where `a` is smaller. */
sample dense_corner(sample a, int64_t rows, int64_t columns);
sample dense_triangle(sample a, bool upper);
sample dense_diagonal(sample column, int64_t rows, int64_t columns);

/* The 1-norm. */
long double dense_norm(sample a);
bool dense_is_finite(sample a);

/* |got - wanted| / (scale n eps) in got's dtype, where n is the largest extent of either factor.
 * Infinite for a NaN or for unequal shapes. */
double residual_ratio(sample got, sample wanted, long double scale, int64_t n);

/* The same for a b against `wanted`, at the scale |a| |b|. */
double product_ratio(sample a, sample b, sample wanted);

/* |q^H q - I| / (rows eps). */
double orthogonality_ratio(sample q);

/* LAPACK's tests of eigenvalues and singular values count in ulps, which are 2 eps. */
static inline double in_ulps(double ratio) { return ratio / 2; }

#endif
