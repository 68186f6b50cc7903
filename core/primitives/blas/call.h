/* The one path of every nd_blas function: a row says what its formula is, and a call fills it in.
 */
#ifndef ND_PRIMITIVES_BLAS_CALL_H
#define ND_PRIMITIVES_BLAS_CALL_H

#include "table.h"

#include <nd/blas.h>
#include <nd/plugin/blas.h>

enum { ND_BLAS_ARRAYS = ND_BLAS_C + 1, ND_BLAS_OPERANDS = ND_BLAS_BETA + 1 };

/* What alpha or beta is to a formula. */
typedef enum nd_blas_factor {
    ND_FACTOR_ABSENT = 0,
    ND_FACTOR_ONE,   /* the provider takes it, and the caller does not give it */
    ND_FACTOR_GIVEN, /* in the dtype of the arrays */
    ND_FACTOR_REAL
} nd_blas_factor;

/* Formulas that are not routines of the providers, since the queue does them as well and fuses. */
enum { ND_BLAS_QUEUED_COPY = 256, ND_BLAS_QUEUED_SCAL };

typedef struct nd_blas_formula {
    const char *name;
    uint32_t routine;
    /* The rows and columns of op(A), op(B) and C, or NULL for none. Each is m, n or k; s for the
     * one of m and n that is on A's side; or 1 for an axis that the array does not have. */
    const char *axes[ND_BLAS_ARRAYS];
    nd_blas_factor factors[2];
    uint32_t flags;
} nd_blas_formula;

/* What the caller gave. An option that the formula does not have is 0. */
typedef struct nd_blas_call {
    const nd_array *operands[ND_BLAS_OPERANDS]; /* in the order of nd/plugin/blas.h */
    nd_blas_op ops[2];
    nd_blas_triangle triangle;
    nd_blas_side side;
    nd_blas_diagonal diagonal;
} nd_blas_call;

/* A formula whose C is one number for each of the batch. */
static inline bool nd_blas_reduces(const nd_blas_formula *formula) {
    return formula->routine >= ND_BLAS_DOT && formula->routine <= ND_BLAS_IAMAX;
}

static inline bool nd_blas_updates_triangle(const nd_blas_formula *formula) {
    return formula->routine == ND_BLAS_SYRK || formula->routine == ND_BLAS_SYR2K;
}

static inline bool nd_blas_writes_a(const nd_blas_formula *formula) {
    return formula->routine == ND_BLAS_SWAP || formula->routine == ND_BLAS_ROT;
}

/* Refuses whatever is wrong with a call, and gives the invocation the three arrays and their forms.
 * The C of a reduction is not there yet, and is left alone. */
nd_status nd_blas_check(const nd_blas_formula *formula, const nd_blas_call *call,
                        nd_invocation *invocation);

nd_status nd_blas_update(const nd_blas_formula *formula, const nd_blas_call *call);

/* Returns a new C. */
nd_array *nd_blas_reduce(const nd_blas_formula *formula, const nd_array *a, const nd_array *b);

#endif
