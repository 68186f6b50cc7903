/* Element types. A complex number is two reals, real part first; a bool is one byte, 0 or 1.
 *
 * The calls need no runtime, are thread-safe and never block. */
#ifndef ND_DTYPE_H
#define ND_DTYPE_H

#include <nd/api.h>

/* The type of an array's elements. */
typedef enum nd_dtype {
    ND_DTYPE_NONE = 0, /* no dtype: marks a failure, or leaves the choice to ndrt */
    ND_BOOL = 1,       /* one byte that is 0 or 1 */
    ND_I8 = 2,         /* a signed integer of 8 bits */
    ND_I16 = 3,        /* a signed integer of 16 bits */
    ND_I32 = 4,        /* a signed integer of 32 bits */
    ND_I64 = 5,        /* a signed integer of 64 bits */
    ND_U8 = 6,         /* an unsigned integer of 8 bits */
    ND_U16 = 7,        /* an unsigned integer of 16 bits */
    ND_U32 = 8,        /* an unsigned integer of 32 bits */
    ND_U64 = 9,        /* an unsigned integer of 64 bits */
    ND_F16 = 10,       /* IEEE 754 half precision */
    ND_BF16 = 11,      /* bfloat16, which is the upper half of a float */
    ND_F32 = 12,       /* single precision: C's float */
    ND_F64 = 13,       /* double precision: C's double */
    ND_C64 = 14,       /* a complex number of two floats */
    ND_C128 = 15       /* a complex number of two doubles */
} nd_dtype;

/* Returns the bytes in one element, or 0 for a value that is no dtype. */
ND_API size_t nd_dtype_size(nd_dtype dtype);

/* Returns a static name such as "f32", or "none" for a value that is no dtype. */
ND_API const char *nd_dtype_name(nd_dtype dtype);

/* Returns the dtype that NumPy 2 promotes the two to. bf16 with f16 gives f32. */
ND_API nd_dtype nd_dtype_promote(nd_dtype a, nd_dtype b);

#endif
