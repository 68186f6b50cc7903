/* Arithmetic that stays in range where the library's does not; see routines/substitution.h. It is
 * slow, so the library gets every matrix that a cheap test passes.
 *
 * An operand here is one matrix, and its `data` points at it. */
#ifndef ND_CPU_CAREFUL_H
#define ND_CPU_CAREFUL_H

#include "host_library.h"
#include "routines/lapack_form.h"
#include "routines/substitution.h"

static inline bool nd_is_narrow(const nd_operand *a) {
    return a->dtype == ND_F32 || a->dtype == ND_C64;
}

static inline int nd_max_exponent(const nd_operand *a) { return nd_is_narrow(a) ? 127 : 1023; }

static inline nd_operand nd_matrix_at(const nd_operand *batch, int64_t index) {
    nd_operand one = *batch;
    one.data = nd_operand_matrix(batch, index);
    return one;
}

/* The part of `a` that starts at (i, j). */
static inline nd_operand nd_part_of(const nd_operand *a, int64_t i, int64_t j, int64_t rows,
                                    int64_t columns) {
    nd_operand part = *a;
    part.data =
        (char *)a->data + (i * a->row_stride + j * a->column_stride) * (int64_t)nd_element_bytes(a);
    part.rows = rows;
    part.columns = columns;
    return part;
}

typedef struct nd_number {
    double re, im;
} nd_number;

nd_number nd_element(const nd_operand *a, int64_t i, int64_t j);
void nd_exchange_rows(const nd_operand *a, int64_t i, int64_t other);

/* These change every element. The second multiplies by 2 to the power `by`. */
void nd_divide_all(const nd_operand *a, nd_number divisor);
void nd_shift_all(const nd_operand *a, int by);
void nd_fill_with_nan(const nd_operand *a);

/* The exponent of the largest part, or one of these, which order as magnitudes do. */
enum { ND_ALL_ZERO = -2000, ND_HAS_INFINITY = 2000, ND_HAS_NAN };
int nd_top_exponent(const nd_operand *a);

/* Quick looks at a contiguous column. The first is true at least if it is not finite. The second
 * is whether some part has an exponent of at least `high` or is not finite, or none has one of at
 * least `low`; both are those of normal numbers. */
bool nd_may_not_be_finite(const nd_operand *column);
bool nd_is_large_or_faint(const nd_operand *column, int low, int high);

/* The exponents of the pivots that a library can invert are within this of 0. */
int nd_pivot_exponent_limit(const nd_operand *a);

/* Whether the diagonal has an element that is neither 0 nor within that limit. */
bool nd_has_extreme_pivot(const nd_operand *a);

/* C -= A B, by the library's `gemm`. B and C are both by columns or both by rows, and a complex A
 * that is conjugated is in the other order. */
void nd_subtract_product(nd_host_function gemm, const nd_operand *c, const nd_operand *a,
                         bool conjugate, const nd_operand *b);

/* Solves one system of a GETRS, POTRS or TRSM if it has an extreme pivot, and says whether. */
bool nd_solve_if_extreme(nd_host_function gemm, const nd_call *call, int64_t matrix);

#endif
