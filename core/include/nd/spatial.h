/* Distances between points, as in scipy.spatial. A set of points is a matrix with a point in each
 * row, and leading axes are a batch and broadcast. Two sets that promote to f32 or a half type give
 * f32, other real ones give f64, and complex ones are refused. Distances come from the coordinates'
 * differences, so those of close points keep their digits, and no square overflows or underflows.
 *
 * The calls are thread-safe, and do not wait for a GPU. The caller owns each result. */
#ifndef ND_SPATIAL_H
#define ND_SPATIAL_H

#include <nd/array.h>

/* Returns the n x m distances from each of the n points of `a` to each of the m points of `b`. The
 * plain form is Euclidean. nd_cdist_ex takes the order of a Minkowski distance, which is over 0 and
 * may be INFINITY. */
ND_API nd_array *nd_cdist(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_cdist_ex(const nd_array *a, const nd_array *b, double order);

/* Finds the `k` nearest points to each of n queries. It gives their n x k Euclidean distances,
 * nearest first, and their i64 rows in `points`. Of points at the same distance the first comes
 * first, and a distance of NaN comes last. `k` is at most the number of points, which have at least
 * one coordinate.
 *
 * It is exact, since it looks at every pair, but keeps only 16 bytes for each result, a copy of the
 * two sets, and at most 32 MiB more. On failure both results are set to NULL. */
ND_API nd_status nd_nearest(const nd_array *points, const nd_array *queries, int64_t k,
                            nd_array **distances, nd_array **indices);

#endif
