/* Questions about dtypes, with the array API standard's names and NumPy's answers.
 *
 * The calls are thread-safe and never block. Only nd_result_type needs a runtime. */
#ifndef ND_DTYPE_INFO_H
#define ND_DTYPE_INFO_H

#include <nd/array.h>

/* Sets of dtypes, which may be joined with |. */
enum {
    ND_DTYPES_BOOL = 1,
    ND_DTYPES_SIGNED = 2,
    ND_DTYPES_UNSIGNED = 4,
    ND_DTYPES_FLOAT = 8,
    ND_DTYPES_COMPLEX = 16,
    ND_DTYPES_INTEGRAL = ND_DTYPES_SIGNED | ND_DTYPES_UNSIGNED,
    ND_DTYPES_NUMERIC = ND_DTYPES_INTEGRAL | ND_DTYPES_FLOAT | ND_DTYPES_COMPLEX
};

/* Whether the dtype is in any of the sets. A value that is no dtype is in none. */
ND_API bool nd_isdtype(nd_dtype dtype, unsigned sets);

/* Whether the two promote to `to`, which is NumPy's safe casting. */
ND_API bool nd_can_cast(nd_dtype from, nd_dtype to);

/* The dtype that the arrays promote to, with weak scalars giving way; ND_DTYPE_NONE on failure. */
ND_API nd_dtype nd_result_type(size_t count, nd_array *const *arrays);

/* For a float dtype, or the parts of a complex one: the distance from 1 to the next number, the
 * greatest finite number and the least positive normal one. Any other is ND_ERROR_DTYPE. */
ND_API nd_status nd_finfo(nd_dtype dtype, double *eps, double *max, double *smallest_normal);

/* The range of an integer dtype. Any other is ND_ERROR_DTYPE. */
ND_API nd_status nd_iinfo(nd_dtype dtype, int64_t *min, uint64_t *max);

#endif
