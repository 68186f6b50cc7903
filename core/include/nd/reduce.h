/* Reductions and scans, with NumPy 2's dtypes and results. Each returns a new array, and is
 * submitted at once with its pending input fused in. Float sums are as accurate as pairwise
 * summation, half types accumulate in f32, and a result repeats bit for bit on one device. A float
 * result that its dtype can hold is not lost to overflow or underflow on the way.
 *
 * The plain forms, such as nd_sum, take all the elements. The _ex forms work along the `axis_count`
 * axes that `axes` lists in any order, where a negative one counts from the end. `keepdims` leaves
 * those axes in the result with extent 1.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_REDUCE_H
#define ND_REDUCE_H

#include <nd/array.h>

/* In place of `axis_count`, stands for every axis. `axes` may then be NULL. */
enum { ND_ALL_AXES = -1 };

/* Reduces all the elements to an array of rank 0. */
ND_API nd_array *nd_sum(const nd_array *array);  /* the sum; integers are added in 64 bits */
ND_API nd_array *nd_prod(const nd_array *array); /* the product; integers multiply in 64 bits */
ND_API nd_array *nd_min(const nd_array *array);  /* the smallest element, or NaN if there is one */
ND_API nd_array *nd_max(const nd_array *array);  /* the largest element, or NaN if there is one */
ND_API nd_array *nd_any(const nd_array *array);  /* whether some element is not 0, as a bool */
ND_API nd_array *nd_all(const nd_array *array);  /* whether no element is 0, as a bool */
ND_API nd_array *nd_mean(const nd_array *array); /* the mean, which is f64 for integers */

/* Returns the sum along the listed axes, as nd_sum does over all. */
ND_API nd_array *nd_sum_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns the product along the listed axes, as nd_prod does over all. */
ND_API nd_array *nd_prod_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns the smallest element along the listed axes, or NaN where there is one. */
ND_API nd_array *nd_min_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns the largest element along the listed axes, or NaN where there is one. */
ND_API nd_array *nd_max_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns, as bools, whether some element along the listed axes is not 0. */
ND_API nd_array *nd_any_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns, as bools, whether no element along the listed axes is 0. */
ND_API nd_array *nd_all_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns the arithmetic mean along the listed axes, which is f64 for integers. */
ND_API nd_array *nd_mean_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims);

/* Returns nd_sum_ex with NumPy's `dtype` argument: the elements are cast to it first, and the
 * result has it. With ND_DTYPE_NONE the result has the usual dtype. */
ND_API nd_array *nd_sum_as(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                           nd_dtype dtype);

/* Returns nd_prod_ex with a `dtype` argument, as in nd_sum_as. */
ND_API nd_array *nd_prod_as(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                            nd_dtype dtype);

/* Returns how many elements are not 0, as i64. */
ND_API nd_array *nd_count_nonzero(const nd_array *array);
ND_API nd_array *nd_count_nonzero_ex(const nd_array *array, int axis_count, const int *axes,
                                     bool keepdims);

/* Returns the i64 index of the first smallest element, or of the first NaN if there is one. The
 * index counts in C order over the axes that are reduced. */
ND_API nd_array *nd_argmin(const nd_array *array);

/* Returns the i64 index of the first largest element, or of the first NaN if there is one. The
 * index counts in C order over the axes that are reduced. */
ND_API nd_array *nd_argmax(const nd_array *array);

/* Returns the index that nd_argmin does, along the listed axes. */
ND_API nd_array *nd_argmin_ex(const nd_array *array, int axis_count, const int *axes,
                              bool keepdims);

/* Returns the index that nd_argmax does, along the listed axes. */
ND_API nd_array *nd_argmax_ex(const nd_array *array, int axis_count, const int *axes,
                              bool keepdims);

/* Returns the variance of all the elements, with their number as the divisor. */
ND_API nd_array *nd_var(const nd_array *array);

/* Returns the standard deviation of all the elements, which is the square root of nd_var. */
ND_API nd_array *nd_std(const nd_array *array);

/* Returns the variance along the listed axes. The divisor is the number of elements less `ddof`. */
ND_API nd_array *nd_var_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                           double ddof);

/* Returns the standard deviation along the listed axes, which is the square root of nd_var_ex. */
ND_API nd_array *nd_std_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                           double ddof);

/* Returns the norm of the elements taken as one vector, as numpy.linalg.vector_norm does. `order`
 * is 2, the Euclidean norm, in the plain form. It may be 0 or infinite. nd_matrix_norm has the
 * norms of matrices. */
ND_API nd_array *nd_norm(const nd_array *array);
ND_API nd_array *nd_norm_ex(const nd_array *array, int axis_count, const int *axes, bool keepdims,
                            double order);

/* Returns log(sum(exp(x))) over all the elements x of a real array. Large values do not
 * overflow. */
ND_API nd_array *nd_logsumexp(const nd_array *array);

/* Returns exp(x) / sum(exp(x)) in the shape of a real array. As in SciPy, the sum is over all the
 * elements. Large values do not overflow. */
ND_API nd_array *nd_softmax(const nd_array *array);

/* Returns what nd_logsumexp does, along the listed axes. */
ND_API nd_array *nd_logsumexp_ex(const nd_array *array, int axis_count, const int *axes,
                                 bool keepdims);

/* Returns what nd_softmax does, with each sum taken along the listed axes. */
ND_API nd_array *nd_softmax_ex(const nd_array *array, int axis_count, const int *axes);

/* Returns the running sums of all the elements in C order, as a vector. */
ND_API nd_array *nd_cumsum(const nd_array *array);

/* Returns the running products of all the elements in C order, as a vector. */
ND_API nd_array *nd_cumprod(const nd_array *array);

/* Returns the running sums along one axis, in the shape of the array. */
ND_API nd_array *nd_cumsum_ex(const nd_array *array, int axis);

/* Returns the running products along one axis, in the shape of the array. */
ND_API nd_array *nd_cumprod_ex(const nd_array *array, int axis);

/* Returns the running sums along one axis, with a `dtype` as in nd_sum_as. With `include_initial`,
 * a 0 comes first, so the axis grows by one. */
ND_API nd_array *nd_cumulative_sum(const nd_array *array, int axis, nd_dtype dtype,
                                   bool include_initial);

/* Returns the running products along one axis, with a `dtype` as in nd_sum_as. With
 * `include_initial`, a 1 comes first, so the axis grows by one. */
ND_API nd_array *nd_cumulative_prod(const nd_array *array, int axis, nd_dtype dtype,
                                    bool include_initial);

#endif
