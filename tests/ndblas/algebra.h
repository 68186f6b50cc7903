/* What the trials of LAPACK's routines share: products that judge results, and workspace. */
#ifndef ND_TEST_NDBLAS_ALGEBRA_H
#define ND_TEST_NDBLAS_ALGEBRA_H

#include "trial.h"

matrix *positive_definite(char type, int n, char part);
matrix *adjoint(const matrix *m);
matrix leading(const matrix *m, int rows, int columns); /* a view */

/* Of the first `inner` columns of `left`, each times its weight if there are any, and `right`. */
matrix *product(const matrix *left, const matrix *weights, const matrix *right, int inner);

void require_orthonormal_columns(const matrix *q);

/* Room for vectors. Where the job puts none there, it is a single element, and read-only. */
matrix *vector_space(char type, char job, int rows, int columns);

/* A workspace, as the places of its two arguments in the list. */
typedef struct workspace {
    char type; /* 0 ends a list */
    int at;
} workspace;

/* Queries the sizes while `a` is read-only, and then calls both libraries with exactly that much.
 */
void call_with_work(char type, const char *name, arguments list, matrix *a,
                    const workspace *spaces);

#endif
