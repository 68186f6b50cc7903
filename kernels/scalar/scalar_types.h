/* The value types, and what differs between the three compilers. */
#ifndef ND_SCALAR_TYPES_H
#define ND_SCALAR_TYPES_H

#ifdef __CUDACC_RTC__
typedef long long nd_i64;
typedef unsigned long long nd_u64;
#else
#include <math.h>
#include <stdint.h>
typedef int64_t nd_i64;
typedef uint64_t nd_u64;
#endif

/* A GPU's compiler inlines every call unless told not to, and takes long over many large ones. */
#ifdef __CUDACC__
#define ND_SCALAR __device__ inline
#define ND_SCALAR_OUTLINED __device__ __noinline__ inline
#else
#define ND_SCALAR static inline
#define ND_SCALAR_OUTLINED static inline
#endif

typedef unsigned char nd_bool; /* 0 or 1 */
typedef signed char nd_i8;
typedef short nd_i16;
typedef int nd_i32;
typedef unsigned char nd_u8;
typedef unsigned short nd_u16;
typedef unsigned nd_u32;
typedef unsigned short nd_f16; /* the bits */
typedef unsigned short nd_bf16;
typedef float nd_f32;
typedef double nd_f64;
typedef struct nd_c64 {
    nd_f32 re, im;
} nd_c64;
typedef struct nd_c128 {
    nd_f64 re, im;
} nd_c128;

#ifdef __CUDACC__
ND_SCALAR nd_u32 nd_bits_of_f32(nd_f32 x) { return __float_as_uint(x); }
ND_SCALAR nd_f32 nd_f32_of_bits(nd_u32 bits) { return __uint_as_float(bits); }
ND_SCALAR nd_u64 nd_bits_of_f64(nd_f64 x) { return (nd_u64)__double_as_longlong(x); }
ND_SCALAR nd_f64 nd_f64_of_bits(nd_u64 bits) { return __longlong_as_double((long long)bits); }
#else
typedef union nd_pun32 {
    nd_f32 value;
    nd_u32 bits;
} nd_pun32;
typedef union nd_pun64 {
    nd_f64 value;
    nd_u64 bits;
} nd_pun64;
ND_SCALAR nd_u32 nd_bits_of_f32(nd_f32 x) { return (nd_pun32){.value = x}.bits; }
ND_SCALAR nd_f32 nd_f32_of_bits(nd_u32 bits) { return (nd_pun32){.bits = bits}.value; }
ND_SCALAR nd_u64 nd_bits_of_f64(nd_f64 x) { return (nd_pun64){.value = x}.bits; }
ND_SCALAR nd_f64 nd_f64_of_bits(nd_u64 bits) { return (nd_pun64){.bits = bits}.value; }
#endif

#define ND_INFINITY nd_f32_of_bits(0x7f800000U)
#define ND_NAN nd_f32_of_bits(0x7fc00000U)

#endif
