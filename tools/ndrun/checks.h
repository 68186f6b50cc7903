/* What ndrun asks of a solver's input and results, beyond what the library does. Each check returns
 * false with the cause in the thread's ndrt error. */
#ifndef ND_NDRUN_CHECKS_H
#define ND_NDRUN_CHECKS_H

#include "operations.h"

/* Whether the OP reads only the lower triangles of its inputs. */
bool reads_lower_triangle(const operation *op);

/* Each must be symmetric or Hermitian, up to rounding. One that holds only zeros above its diagonal
 * is taken as a stored triangle, with a warning. */
bool check_symmetry(const operation *op, const job *work);

/* A solver's results must be finite. */
bool check_results(const operation *op, const job *work);

#endif
