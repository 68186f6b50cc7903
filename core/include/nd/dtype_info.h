/* Questions about dtypes, with the array API standard's names and NumPy's answers.
 *
 * The calls are thread-safe and never block. Only nd_result_type needs a runtime. */
#ifndef ND_DTYPE_INFO_H
#define ND_DTYPE_INFO_H

#include <nd/array.h>

/* Sets of dtypes for nd_isdtype, which may be joined with |. */
enum {
    ND_DTYPES_BOOL = 1,     /* bool alone */
    ND_DTYPES_SIGNED = 2,   /* i8, i16, i32 and i64 */
    ND_DTYPES_UNSIGNED = 4, /* u8, u16, u32 and u64 */
    ND_DTYPES_FLOAT = 8,    /* f16, bf16, f32 and f64 */
    ND_DTYPES_COMPLEX = 16, /* c64 and c128 */
    /* The signed and the unsigned integers. */
    ND_DTYPES_INTEGRAL = ND_DTYPES_SIGNED | ND_DTYPES_UNSIGNED,
    /* Every dtype but bool. */
    ND_DTYPES_NUMERIC = ND_DTYPES_INTEGRAL | ND_DTYPES_FLOAT | ND_DTYPES_COMPLEX
};

/* Returns whether the dtype is in any of the sets, such as ND_DTYPES_FLOAT. A value that is no
 * dtype is in none. */
ND_API bool nd_isdtype(nd_dtype dtype, unsigned sets);

/* Returns whether `from` and `to` promote to `to`, which is NumPy's safe casting. */
ND_API bool nd_can_cast(nd_dtype from, nd_dtype to);

/* Returns the dtype that `count` arrays promote to, or ND_DTYPE_NONE on failure. Weakly typed
 * scalars (see nd_scalar) give way to the other arrays. */
ND_API nd_dtype nd_result_type(size_t count, nd_array *const *arrays);

/* Gives the limits of a float dtype, or of the parts of a complex one: the distance from 1 to the
 * next number, the greatest finite number and the least positive normal one. Any other dtype is
 * ND_ERROR_DTYPE. */
ND_API nd_status nd_finfo(nd_dtype dtype, double *eps, double *max, double *smallest_normal);

/* Gives the least and the greatest value of an integer dtype. Any other dtype is ND_ERROR_DTYPE. */
ND_API nd_status nd_iinfo(nd_dtype dtype, int64_t *min, uint64_t *max);

#endif
