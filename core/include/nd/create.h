/* New arrays with contents, in C order on device 0 unless they say otherwise. They take no memory
 * until they are needed.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_CREATE_H
#define ND_CREATE_H

#include <nd/array.h>

/* Returns an array of zeros. */
ND_API nd_array *nd_zeros(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape);

/* Returns an array of ones. */
ND_API nd_array *nd_ones(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape);

/* Returns an array whose elements are all `value`, cast to the dtype. For a complex value, or an
 * integer that a double cannot hold, use nd_full_ex. */
ND_API nd_array *nd_full(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                         double value);

/* Returns an array filled with the array `value`, which is broadcast to the shape and cast to the
 * dtype. `order` and `device` are as in nd_empty_ex. */
ND_API nd_array *nd_full_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                            const nd_array *value, nd_order order, int device);

/* Returns an array with unspecified contents and the shape, dtype and device of `array`. It is in F
 * order if `array` is. The elements of `array` are not read. */
ND_API nd_array *nd_empty_like(const nd_array *array);

/* Returns zeros in the shape, dtype, device and order that nd_empty_like would give. */
ND_API nd_array *nd_zeros_like(const nd_array *array);

/* Returns ones in the shape, dtype, device and order that nd_empty_like would give. */
ND_API nd_array *nd_ones_like(const nd_array *array);

/* Returns `value`, broadcast and cast, in the shape, dtype, device and order that nd_empty_like
 * would give. */
ND_API nd_array *nd_full_like(const nd_array *array, const nd_array *value);

/* Returns the n x n identity matrix. */
ND_API nd_array *nd_eye(nd_runtime *rt, nd_dtype dtype, int64_t n);

/* Returns a matrix with ones on the diagonal that is `offset` above the main one, and zeros
 * elsewhere. A negative offset is below the main diagonal. */
ND_API nd_array *nd_eye_ex(nd_runtime *rt, nd_dtype dtype, int64_t rows, int64_t columns,
                           int64_t offset);

/* Returns the vector start, start + step, ..., which ends short of `stop`. The elements are
 * computed in f64 and then cast to the dtype. */
ND_API nd_array *nd_arange(nd_runtime *rt, nd_dtype dtype, double start, double stop, double step);

/* Returns the vector that nd_arange would, for integers, which stay exact past 2^53. An integer
 * dtype must hold every element. */
ND_API nd_array *nd_arange_int(nd_runtime *rt, nd_dtype dtype, int64_t start, int64_t stop,
                               int64_t step);

/* Returns a vector of `count` evenly spaced numbers that begins at `start` and ends exactly at
 * `stop`. In nd_linspace_ex without `endpoint`, it ends one step short of `stop`. */
ND_API nd_array *nd_linspace(nd_runtime *rt, nd_dtype dtype, double start, double stop,
                             int64_t count);
ND_API nd_array *nd_linspace_ex(nd_runtime *rt, nd_dtype dtype, double start, double stop,
                                int64_t count, bool endpoint);

/* Returns the vector that nd_linspace_ex would, between two complex numbers and in a complex dtype.
 * `start` and `stop` each point to a real and an imaginary part. */
ND_API nd_array *nd_linspace_complex(nd_runtime *rt, nd_dtype dtype, const double *start,
                                     const double *stop, int64_t count, bool endpoint);

/* Makes coordinate grids from `count` vectors, as numpy.meshgrid does. `grids[i]` holds the
 * elements of `arrays[i]` along axis i, repeated along the others, on that array's device. With
 * `xy`, which is NumPy's default, the first two axes are swapped. `arrays` and `grids` must be
 * different lists. On any other failure all the grids are set to NULL. */
ND_API nd_status nd_meshgrid(size_t count, nd_array *const *arrays, bool xy, nd_array **grids);

/* Returns random numbers that are uniform on [0, 1), in a float or complex dtype. The two parts of
 * a complex number are independent. Element i in C order depends only on the seed, the dtype and i:
 * it is the same on every back end and in every release. So use a new seed for each array. */
ND_API nd_array *nd_uniform(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                            uint64_t seed);

/* Returns normal random numbers with mean 0 and variance 1, in a float or complex dtype. The two
 * parts of a complex number are independent, and each has variance 1/2. The seed decides the
 * elements as in nd_uniform. */
ND_API nd_array *nd_normal(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                           uint64_t seed);

/* Returns random integers that are uniform from `low` up to but without `high`. The dtype is bool
 * or an integer one, and must hold them all. Each is scaled from 128 random bits, so the chances of
 * any two values differ by at most one part in 2^64. Element i depends only on the seed, the range
 * and i. */
ND_API nd_array *nd_integers(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                             int64_t low, int64_t high, uint64_t seed);

/* Returns random integers as nd_integers does, from `low` to `low + span` with both ends included.
 * This reaches the whole range of i64 or u64. */
ND_API nd_array *nd_integers_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                                int64_t low, uint64_t span, uint64_t seed);

#endif
