/* New arrays with contents, in C order on device 0 unless they say otherwise. They take no memory
 * until they are needed.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_CREATE_H
#define ND_CREATE_H

#include <nd/array.h>

ND_API nd_array *nd_zeros(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape);
ND_API nd_array *nd_ones(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape);
ND_API nd_array *nd_full(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                         double value);

/* Filled with `value`, broadcast and cast; `order` and `device` are as in nd_empty_ex. */
ND_API nd_array *nd_full_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                            const nd_array *value, nd_order order, int device);

/* With the shape, dtype and device of `array`, and in F order if it is. Its elements are not read.
 */
ND_API nd_array *nd_empty_like(const nd_array *array);
ND_API nd_array *nd_zeros_like(const nd_array *array);
ND_API nd_array *nd_ones_like(const nd_array *array);
ND_API nd_array *nd_full_like(const nd_array *array, const nd_array *value);

/* Ones on the main diagonal, or on the one `offset` above it. */
ND_API nd_array *nd_eye(nd_runtime *rt, nd_dtype dtype, int64_t n);
ND_API nd_array *nd_eye_ex(nd_runtime *rt, nd_dtype dtype, int64_t rows, int64_t columns,
                           int64_t offset);

/* start, start + step, ... short of stop. */
ND_API nd_array *nd_arange(nd_runtime *rt, nd_dtype dtype, double start, double stop, double step);

/* The same for integers, which stay exact past 2^53. An integer dtype must hold every element. */
ND_API nd_array *nd_arange_int(nd_runtime *rt, nd_dtype dtype, int64_t start, int64_t stop,
                               int64_t step);

/* `count` evenly spaced numbers from start; the plain form ends exactly at stop. */
ND_API nd_array *nd_linspace(nd_runtime *rt, nd_dtype dtype, double start, double stop,
                             int64_t count);
ND_API nd_array *nd_linspace_ex(nd_runtime *rt, nd_dtype dtype, double start, double stop,
                                int64_t count, bool endpoint);

/* The same between two complex numbers, each given as its two parts, in a complex dtype. */
ND_API nd_array *nd_linspace_complex(nd_runtime *rt, nd_dtype dtype, const double *start,
                                     const double *stop, int64_t count, bool endpoint);

/* Grid i holds the elements of array i along axis i, repeated along the others, on that array's
 * device. With `xy`, which is NumPy's default, the first two axes are swapped. The two lists must
 * be different ones. On any other failure all the grids are NULL. */
ND_API nd_status nd_meshgrid(size_t count, nd_array *const *arrays, bool xy, nd_array **grids);

/* Uniform on [0, 1), and standard normal, in a float or complex dtype. A complex number has
 * independent parts: uniform on [0, 1), or normal with variance 1/2. Element i in C order depends
 * only on the seed, the dtype and i: it is the same on every back end and in every release. */
ND_API nd_array *nd_uniform(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                            uint64_t seed);
ND_API nd_array *nd_normal(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                           uint64_t seed);

/* Uniform integers from `low` up to but without `high`, or from `low` to `low + span` with both
 * ends. The dtype is bool or an integer one, and must hold them all. Each is scaled from 128 random
 * bits, so the chances of any two values differ by at most one part in 2^64. Element i depends only
 * on the seed, the range and i. */
ND_API nd_array *nd_integers(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                             int64_t low, int64_t high, uint64_t seed);
ND_API nd_array *nd_integers_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                                int64_t low, uint64_t span, uint64_t seed);

#endif
