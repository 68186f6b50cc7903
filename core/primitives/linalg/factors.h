/* The singular value decomposition of a solver's a, for the solvers that build on it. */
#ifndef ND_PRIMITIVES_FACTORS_H
#define ND_PRIMITIVES_FACTORS_H

#include "solver.h"

typedef struct nd_svd_factors {
    nd_array *u, *s, *vh;
} nd_svd_factors;

/* As nd_solver_attempt, for a tall or wide a. `self->full` asks for square u and vh. */
nd_status nd_solver_svd(nd_solver *self, bool with_vectors, nd_svd_factors *factors);

/* The singular values alone, or NULL. */
nd_array *nd_solver_singular_values(nd_solver *self);

typedef struct nd_truncated_svd {
    nd_svd_factors factors; /* which may be in double precision where a is not */
    nd_array *kept;         /* for each singular value, whether `rcond` lets it count */
} nd_truncated_svd;

nd_status nd_solver_truncated_svd(nd_solver *self, nd_truncated_svd *svd);
nd_array *nd_solver_count(const nd_solver *self, const nd_array *kept);

/* V S^+ rows, where S^+ inverts the singular values that are kept. */
nd_array *nd_solver_apply_pseudo_inverse(const nd_solver *self, const nd_truncated_svd *svd,
                                         const nd_array *rows);

#endif
