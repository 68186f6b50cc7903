#ifndef ND_PRIMITIVES_MATMUL_H
#define ND_PRIMITIVES_MATMUL_H

#include <nd/array.h>

/* nd_matmul of two batches of matrices, for a solver: no option trades its precision for speed. */
nd_array *nd_precise_matmul(const nd_array *a, const nd_array *b);

#endif
