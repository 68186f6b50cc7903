/* Reductions and scans, with NumPy 2's dtypes and results. Each returns a new array, and is
 * submitted at once with its pending input fused in. Float sums are as accurate as pairwise
 * summation, half types accumulate in f32, and a result repeats bit for bit on one device. A float
 * result that its dtype can hold is not lost to overflow or underflow on the way.
 *
 * The plain forms take all the elements. The _ex forms take `axis_count` axes in any order, or with
 * ND_ALL_AXES all of them; `keepdims` leaves those in the result with extent 1.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_REDUCE_H
#define ND_REDUCE_H

#include <nd/array.h>

enum { ND_ALL_AXES = -1 };

ND_API nd_array *nd_sum(const nd_array *array);
ND_API nd_array *nd_prod(const nd_array *array);
ND_API nd_array *nd_min(const nd_array *array);
ND_API nd_array *nd_max(const nd_array *array);
ND_API nd_array *nd_any(const nd_array *array);
ND_API nd_array *nd_all(const nd_array *array);
ND_API nd_array *nd_mean(const nd_array *array);
ND_API nd_array *nd_sum_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);
ND_API nd_array *nd_prod_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);
ND_API nd_array *nd_min_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);
ND_API nd_array *nd_max_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);
ND_API nd_array *nd_any_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);
ND_API nd_array *nd_all_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);
ND_API nd_array *nd_mean_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* NumPy's `dtype` argument: the elements are cast to it first, and the result has it. With
 * ND_DTYPE_NONE the result has the usual one. */
ND_API nd_array *nd_sum_as(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                           nd_dtype dtype);
ND_API nd_array *nd_prod_as(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                            nd_dtype dtype);

/* How many elements are not 0, as i64. */
ND_API nd_array *nd_count_nonzero(const nd_array *array);
ND_API nd_array *nd_count_nonzero_ex(const nd_array *array, int axis_count, const int *axes,
                                     bool keepdims);

/* The i64 index, in C order over the axes, of the first NaN or else the first extreme. */
ND_API nd_array *nd_argmin(const nd_array *array);
ND_API nd_array *nd_argmax(const nd_array *array);
ND_API nd_array *nd_argmin_ex(const nd_array *array, int axis_count, const int *axes,
                              bool keepdims);
ND_API nd_array *nd_argmax_ex(const nd_array *array, int axis_count, const int *axes,
                              bool keepdims);

/* The divisor is the count less `ddof`, which is 0 in the plain forms. */
ND_API nd_array *nd_var(const nd_array *array);
ND_API nd_array *nd_std(const nd_array *array);
ND_API nd_array *nd_var_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                           double ddof);
ND_API nd_array *nd_std_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                           double ddof);

/* As numpy.linalg.vector_norm: `order` is 2 in the plain form, and may be 0 or infinite. */
ND_API nd_array *nd_norm(const nd_array *array);
ND_API nd_array *nd_norm_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                            double order);

/* As SciPy's, for real arrays; large values do not overflow. */
ND_API nd_array *nd_logsumexp(const nd_array *array);
ND_API nd_array *nd_softmax(const nd_array *array);
ND_API nd_array *nd_logsumexp_ex(const nd_array *array, int axis_count, const int *axes,
                                 bool keepdims);
ND_API nd_array *nd_softmax_ex(const nd_array *array, int axis_count, const int *axes);

/* The plain forms run over the elements in C order, and give a vector. */
ND_API nd_array *nd_cumsum(const nd_array *array);
ND_API nd_array *nd_cumprod(const nd_array *array);
ND_API nd_array *nd_cumsum_ex(const nd_array *array, int axis);
ND_API nd_array *nd_cumprod_ex(const nd_array *array, int axis);

/* The same, with a `dtype` as in nd_sum_as. With `include_initial`, a 0 or a 1 comes first. */
ND_API nd_array *nd_cumulative_sum(const nd_array *array, int axis, nd_dtype dtype,
                                   bool include_initial);
ND_API nd_array *nd_cumulative_prod(const nd_array *array, int axis, nd_dtype dtype,
                                    bool include_initial);

#endif
