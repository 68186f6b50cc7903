/* Element-wise operations, with NumPy 2's broadcasting, promotion and results.
 *
 * Each function but nd_assign returns a new array. It checks its arguments at once, but the work
 * may run later, in one kernel with other element-wise calls. To use a plain number as an argument,
 * make it with nd_scalar.
 *
 * Integers wrap around, and floats give infinities and NaN with no error. A function that is
 * defined for floats alone, such as nd_sin, converts integers to the narrowest float that holds
 * them. Angles are in radians.
 *
 * The calls are thread-safe and do not wait for the device. The caller owns each result. */
#ifndef ND_OPS_H
#define ND_OPS_H

#include <nd/array.h>

/* Returns a copy, which keeps F order where the array has it, and is otherwise in C order. */
ND_API nd_array *nd_copy(const nd_array *array);

/* Returns a copy in the given order, cast to `dtype` as by nd_astype. */
ND_API nd_array *nd_copy_ex(const nd_array *array, nd_dtype dtype, nd_order order);

/* Returns a copy that is cast to `dtype`, in the order that nd_copy gives. A float truncates and
 * saturates on its way to an integer, and NaN gives 0. A complex number loses its imaginary part,
 * except on its way to bool. */
ND_API nd_array *nd_astype(const nd_array *array, nd_dtype dtype);

/* Writes `source`, broadcast and cast, into `target`. The two may overlap. */
ND_API nd_status nd_assign(nd_array *target, const nd_array *source);

/* Returns a + b. */
ND_API nd_array *nd_add(const nd_array *a, const nd_array *b);

/* Returns a - b. */
ND_API nd_array *nd_sub(const nd_array *a, const nd_array *b);

/* Returns a * b, element by element. nd_matmul is the matrix product. */
ND_API nd_array *nd_mul(const nd_array *a, const nd_array *b);

/* Returns a / b, which is f64 for integers. */
ND_API nd_array *nd_div(const nd_array *a, const nd_array *b);

/* Returns a / b, rounded down, for real arrays. An integer over 0 gives 0. */
ND_API nd_array *nd_floor_divide(const nd_array *a, const nd_array *b);

/* Returns what nd_floor_divide leaves over, which has the sign of b. An integer over 0 gives 0. */
ND_API nd_array *nd_remainder(const nd_array *a, const nd_array *b);

/* Returns the lesser of each pair of elements, or NaN if either is NaN. */
ND_API nd_array *nd_minimum(const nd_array *a, const nd_array *b);

/* Returns the greater of each pair of elements, or NaN if either is NaN. */
ND_API nd_array *nd_maximum(const nd_array *a, const nd_array *b);

/* Returns the angle of the point (b, a), from -pi to pi, for real arrays. */
ND_API nd_array *nd_atan2(const nd_array *a, const nd_array *b);

/* Returns sqrt(a^2 + b^2) for real arrays, with no overflow on the way. */
ND_API nd_array *nd_hypot(const nd_array *a, const nd_array *b);

/* Returns the magnitude of a with the sign of b, for real arrays. */
ND_API nd_array *nd_copysign(const nd_array *a, const nd_array *b);

/* Returns the next float after a in the direction of b, for real arrays. */
ND_API nd_array *nd_nextafter(const nd_array *a, const nd_array *b);

/* Returns log(exp(a) + exp(b)) for real arrays, with no overflow on the way. */
ND_API nd_array *nd_logaddexp(const nd_array *a, const nd_array *b);

/* Returns +array, which is a copy. */
ND_API nd_array *nd_positive(const nd_array *array);

/* Returns -array. */
ND_API nd_array *nd_negative(const nd_array *array);

/* Returns the magnitude of each element, which is real for a complex array. */
ND_API nd_array *nd_abs(const nd_array *array);

/* Returns each element divided by its magnitude, and 0 for an element that is 0. */
ND_API nd_array *nd_sign(const nd_array *array);

/* Returns each element times itself. */
ND_API nd_array *nd_square(const nd_array *array);

/* Returns 1 / array. Unlike NumPy's, it gives floats for integers, as nd_div does. */
ND_API nd_array *nd_reciprocal(const nd_array *array);

/* Returns a to the power b. An integer to a negative integer power is ND_ERROR_DTYPE: at once if
 * the exponent is from nd_scalar_int, and otherwise as a late failure (see nd_check). */
ND_API nd_array *nd_pow(const nd_array *a, const nd_array *b);

/* Compares each pair of elements, and returns a bool array. Integers are compared exactly, even
 * between i64 and u64. */
ND_API nd_array *nd_equal(const nd_array *a, const nd_array *b);         /* a == b */
ND_API nd_array *nd_not_equal(const nd_array *a, const nd_array *b);     /* a != b */
ND_API nd_array *nd_less(const nd_array *a, const nd_array *b);          /* a < b */
ND_API nd_array *nd_less_equal(const nd_array *a, const nd_array *b);    /* a <= b */
ND_API nd_array *nd_greater(const nd_array *a, const nd_array *b);       /* a > b */
ND_API nd_array *nd_greater_equal(const nd_array *a, const nd_array *b); /* a >= b */

/* Takes any element but 0 as true, and returns a bool array. */
ND_API nd_array *nd_logical_and(const nd_array *a, const nd_array *b); /* a && b */
ND_API nd_array *nd_logical_or(const nd_array *a, const nd_array *b);  /* a || b */
ND_API nd_array *nd_logical_xor(const nd_array *a, const nd_array *b); /* exactly one is true */
ND_API nd_array *nd_logical_not(const nd_array *array);                /* !array */

/* Tests each element, and returns a bool array. */
ND_API nd_array *nd_isnan(const nd_array *array);    /* whether it, or either part of it, is NaN */
ND_API nd_array *nd_isinf(const nd_array *array);    /* whether it, or either part, is infinite */
ND_API nd_array *nd_isfinite(const nd_array *array); /* whether it is neither infinite nor NaN */
ND_API nd_array *nd_signbit(const nd_array *array);  /* whether its sign bit is set, as in -0.0 */

/* Works on the bits of integers or bools. */
ND_API nd_array *nd_bitwise_and(const nd_array *a, const nd_array *b); /* a & b */
ND_API nd_array *nd_bitwise_or(const nd_array *a, const nd_array *b);  /* a | b */
ND_API nd_array *nd_bitwise_xor(const nd_array *a, const nd_array *b); /* a ^ b */

/* Shifts the bits of integers. A count that is negative, or is the dtype's width or more, shifts
 * every bit out. */
ND_API nd_array *nd_left_shift(const nd_array *a, const nd_array *b);  /* a << b */
ND_API nd_array *nd_right_shift(const nd_array *a, const nd_array *b); /* a >> b */

/* Flips every bit of an integer, and negates a bool. */
ND_API nd_array *nd_bitwise_not(const nd_array *array);

/* Returns the element of `a` where the condition is not 0, and that of `b` elsewhere. */
ND_API nd_array *nd_where(const nd_array *condition, const nd_array *a, const nd_array *b);

/* Limits each element to the range from `low` to `high`. A NaN in any of the three gives NaN. */
ND_API nd_array *nd_clip(const nd_array *array, const nd_array *low, const nd_array *high);

/* Rounds each element to a whole number, and keeps its dtype. Only nd_round takes a complex
 * array. */
ND_API nd_array *nd_floor(const nd_array *array); /* rounds down */
ND_API nd_array *nd_ceil(const nd_array *array);  /* rounds up */
ND_API nd_array *nd_trunc(const nd_array *array); /* rounds toward 0 */
ND_API nd_array *nd_round(const nd_array *array); /* rounds to the nearest, and halves to even */

/* Returns the complex conjugate. */
ND_API nd_array *nd_conj(const nd_array *array);

/* Returns the real parts. Unlike NumPy's, the result is a copy. */
ND_API nd_array *nd_real(const nd_array *array);

/* Returns the imaginary parts, which are zeros for a real array. Unlike NumPy's, the result is a
 * copy. */
ND_API nd_array *nd_imag(const nd_array *array);

/* Applies a function to each element x. Outside the function's domain, a real x gives NaN. */
ND_API nd_array *nd_sqrt(const nd_array *array);    /* the principal square root */
ND_API nd_array *nd_cbrt(const nd_array *array);    /* the cube root, of a real array */
ND_API nd_array *nd_exp(const nd_array *array);     /* e to the power x */
ND_API nd_array *nd_exp2(const nd_array *array);    /* 2 to the power x, of a real array */
ND_API nd_array *nd_expm1(const nd_array *array);   /* exp(x) - 1, accurate near 0 */
ND_API nd_array *nd_log(const nd_array *array);     /* the natural logarithm */
ND_API nd_array *nd_log2(const nd_array *array);    /* the logarithm to base 2 */
ND_API nd_array *nd_log10(const nd_array *array);   /* the logarithm to base 10 */
ND_API nd_array *nd_log1p(const nd_array *array);   /* log(1 + x), accurate near 0 */
ND_API nd_array *nd_sin(const nd_array *array);     /* the sine */
ND_API nd_array *nd_cos(const nd_array *array);     /* the cosine */
ND_API nd_array *nd_tan(const nd_array *array);     /* the tangent */
ND_API nd_array *nd_asin(const nd_array *array);    /* the inverse sine */
ND_API nd_array *nd_acos(const nd_array *array);    /* the inverse cosine */
ND_API nd_array *nd_atan(const nd_array *array);    /* the inverse tangent */
ND_API nd_array *nd_sinh(const nd_array *array);    /* the hyperbolic sine */
ND_API nd_array *nd_cosh(const nd_array *array);    /* the hyperbolic cosine */
ND_API nd_array *nd_tanh(const nd_array *array);    /* the hyperbolic tangent */
ND_API nd_array *nd_asinh(const nd_array *array);   /* the inverse hyperbolic sine */
ND_API nd_array *nd_acosh(const nd_array *array);   /* the inverse hyperbolic cosine */
ND_API nd_array *nd_atanh(const nd_array *array);   /* the inverse hyperbolic tangent */
ND_API nd_array *nd_erf(const nd_array *array);     /* the error function, of a real array */
ND_API nd_array *nd_sigmoid(const nd_array *array); /* 1 / (1 + exp(-x)), of a real array */

#endif
