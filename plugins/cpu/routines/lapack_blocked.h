/* LU, Cholesky and QR of one matrix on the threads of the pool, out of the library's
 * single-threaded routines. An operand here is one column-major matrix, and the results are those
 * of the LAPACK routine of the same name. */
#ifndef ND_CPU_LAPACK_BLOCKED_H
#define ND_CPU_LAPACK_BLOCKED_H

#include "lapack_calls.h"

/* These return info. With a team of one, they are the library's own routines. */
int nd_blocked_getrf(nd_host_team team, const nd_operand *a, int *pivots);
int nd_blocked_potrf(nd_host_team team, const nd_operand *a, bool upper);

/* The workspace of the second of these if `forms_q`, and else of the first. */
size_t nd_blocked_qr_bytes(nd_host_team team, const nd_operand *a, bool forms_q);
void nd_blocked_geqrf(nd_host_team team, const nd_operand *a, void *tau, void *workspace);
void nd_blocked_orgqr(nd_host_team team, const nd_operand *a, const nd_operand *tau,
                      void *workspace);

/* Makes the row exchanges of the steps from `first` to before `end`, counted from 0. */
void nd_exchange_by_pivots(const nd_host_library *library, const nd_operand *a, int first, int end,
                           const int *pivots);

/* Applies the `steps` of an LU from `step` on to `count` later columns from `first` on. */
void nd_eliminate(const nd_host_library *library, const nd_operand *a, int step, int steps,
                  int first, int count, const int *pivots);

/* Calls `work` on parts of `a` that together have each of its columns once. */
typedef void nd_columns_task(void *argument, const nd_operand *part, int64_t first_column);
void nd_share_columns(nd_host_team team, nd_columns_task *work, void *argument,
                      const nd_operand *a);

#endif
