/* Element-wise operations, with NumPy 2's broadcasting, promotion and results. Each
 * returns a new array. Arguments are checked at once; the work may run later, fused with more.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_OPS_H
#define ND_OPS_H

#include <nd/array.h>

/* A copy that keeps F order where the array has it, and is otherwise in C order. */
ND_API nd_array *nd_copy(const nd_array *array);
ND_API nd_array *nd_copy_ex(const nd_array *array, nd_dtype dtype, nd_order order);
ND_API nd_array *nd_astype(const nd_array *array, nd_dtype dtype);

/* Writes `source`, broadcast and cast, into `target`. The two may overlap. */
ND_API nd_status nd_assign(nd_array *target, const nd_array *source);

ND_API nd_array *nd_add(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_sub(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_mul(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_div(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_floor_divide(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_remainder(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_minimum(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_maximum(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_atan2(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_hypot(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_copysign(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_nextafter(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_logaddexp(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_positive(const nd_array *array);
ND_API nd_array *nd_negative(const nd_array *array);
ND_API nd_array *nd_abs(const nd_array *array);
ND_API nd_array *nd_sign(const nd_array *array);
ND_API nd_array *nd_square(const nd_array *array);

/* 1 / array. Unlike NumPy's, it gives floats for integers, as nd_div does. */
ND_API nd_array *nd_reciprocal(const nd_array *array);

/* An integer to a negative integer power is ND_ERROR_DTYPE: at once if the exponent is from
 * nd_scalar_int, and otherwise as a late failure (see nd_check). */
ND_API nd_array *nd_pow(const nd_array *a, const nd_array *b);

/* Comparisons are exact, even between i64 and u64. Logic takes anything but 0 as true. */
ND_API nd_array *nd_equal(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_not_equal(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_less(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_less_equal(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_greater(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_greater_equal(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_logical_and(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_logical_or(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_logical_xor(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_logical_not(const nd_array *array);
ND_API nd_array *nd_isnan(const nd_array *array);
ND_API nd_array *nd_isinf(const nd_array *array);
ND_API nd_array *nd_isfinite(const nd_array *array);
ND_API nd_array *nd_signbit(const nd_array *array);

ND_API nd_array *nd_bitwise_and(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_bitwise_or(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_bitwise_xor(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_left_shift(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_right_shift(const nd_array *a, const nd_array *b);
ND_API nd_array *nd_bitwise_not(const nd_array *array);

ND_API nd_array *nd_where(const nd_array *condition, const nd_array *a, const nd_array *b);
ND_API nd_array *nd_clip(const nd_array *array, const nd_array *low, const nd_array *high);

/* nd_round takes halves to the even neighbour. */
ND_API nd_array *nd_floor(const nd_array *array);
ND_API nd_array *nd_ceil(const nd_array *array);
ND_API nd_array *nd_trunc(const nd_array *array);
ND_API nd_array *nd_round(const nd_array *array);

/* Unlike NumPy's, nd_real and nd_imag give copies. */
ND_API nd_array *nd_conj(const nd_array *array);
ND_API nd_array *nd_real(const nd_array *array);
ND_API nd_array *nd_imag(const nd_array *array);

ND_API nd_array *nd_sqrt(const nd_array *array);
ND_API nd_array *nd_cbrt(const nd_array *array);
ND_API nd_array *nd_exp(const nd_array *array);
ND_API nd_array *nd_exp2(const nd_array *array);
ND_API nd_array *nd_expm1(const nd_array *array);
ND_API nd_array *nd_log(const nd_array *array);
ND_API nd_array *nd_log2(const nd_array *array);
ND_API nd_array *nd_log10(const nd_array *array);
ND_API nd_array *nd_log1p(const nd_array *array);
ND_API nd_array *nd_sin(const nd_array *array);
ND_API nd_array *nd_cos(const nd_array *array);
ND_API nd_array *nd_tan(const nd_array *array);
ND_API nd_array *nd_asin(const nd_array *array);
ND_API nd_array *nd_acos(const nd_array *array);
ND_API nd_array *nd_atan(const nd_array *array);
ND_API nd_array *nd_sinh(const nd_array *array);
ND_API nd_array *nd_cosh(const nd_array *array);
ND_API nd_array *nd_tanh(const nd_array *array);
ND_API nd_array *nd_asinh(const nd_array *array);
ND_API nd_array *nd_acosh(const nd_array *array);
ND_API nd_array *nd_atanh(const nd_array *array);
ND_API nd_array *nd_erf(const nd_array *array);
ND_API nd_array *nd_sigmoid(const nd_array *array);

#endif
