/* Products of arrays of any rank, with NumPy's names, promotion and results. Each result is a new
 * array that the caller owns; it is dense, but not always in C order. The calls are thread-safe,
 * and do not wait for the device. */
#ifndef ND_TENSOR_H
#define ND_TENSOR_H

#include <nd/array.h>

/* Computes numpy.einsum with optimize=True, as in nd_einsum("bij,bjk->bik", 2, arrays). The
 * subscripts may hold letters, "...", spaces and "->". Arrays are contracted two at a time, the
 * cheapest pair first, as matrix products or as sums with the multiplication fused in. It takes up
 * to 32 arrays with 64 different axes among them, and no intermediate result may have more than
 * ND_MAX_RANK. */
ND_API nd_array *nd_einsum(const char *subscripts, size_t count, nd_array *const *arrays);

/* Sums the products over the last `count` axes of `a` and the first `count` of `b`. The result has
 * the other axes of `a`, and then those of `b`. */
ND_API nd_array *nd_tensordot(const nd_array *a, const nd_array *b, int count);

/* Sums the products as nd_tensordot does, over `count` pairs of axes: `a_axes[i]` of `a` with
 * `b_axes[i]` of `b`. */
ND_API nd_array *nd_tensordot_ex(const nd_array *a, const nd_array *b, int count, const int *a_axes,
                                 const int *b_axes);

/* Returns the matrix of the products of each element of `a` with each of `b`, both taken in C
 * order. */
ND_API nd_array *nd_outer(const nd_array *a, const nd_array *b);

/* Returns the Kronecker product. Together, the two arrays may have at most ND_MAX_RANK axes that
 * are longer than 1. */
ND_API nd_array *nd_kron(const nd_array *a, const nd_array *b);

/* Returns the cross products of vectors of 3 elements, which lie along `axis`, or in the plain form
 * along the last axis. The other axes broadcast. */
ND_API nd_array *nd_cross(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_cross_ex(const nd_array *a, const nd_array *b, int axis);

/* Returns the sum of a diagonal of the last two axes, as numpy.linalg.trace does. The plain form
 * takes the main diagonal, and a positive `offset` is above it. */
ND_API nd_array *nd_trace(const nd_array *array);
ND_API nd_array *nd_trace_ex(const nd_array *array, int64_t offset);

#endif
