/* The arithmetic of every element-wise operation, shared by the C compiler, nvcc and NVRTC.
 *
 * - nd_<op>_<dtype>(arguments), for each row of ND_OP_TABLE and each non-half dtype of its kinds.
 * - Half types are computed as nd_narrow_f16(nd_<op>_f32(nd_widen_f16(x))), and likewise bf16.
 * - A cast is nd_cast_<target>_from_<wide>(nd_widen_<source>(x)). Widening is exact: signed
 *   integers go to i64, bool and unsigned ones to u64, halves to f32, and c64 to c128.
 *
 * Compile without contraction (-ffp-contract=off, --fmad=false). These files include one another by
 * bare name, because NVRTC is handed them as text. A template undefines its parameters. */
#ifndef ND_SCALAR_H
#define ND_SCALAR_H

#include "scalar_extended.h"
#include "scalar_half.h"
#include "scalar_random.h"
#include "scalar_types.h"

#define ND_T nd_f32
#define ND_FN(op) nd_##op##_f32
#define ND_CAST(wide) nd_cast_f32_from_##wide
#define ND_MATH(name) name##f
#include "scalar_float.h"

#define ND_T nd_f64
#define ND_FN(op) nd_##op##_f64
#define ND_CAST(wide) nd_cast_f64_from_##wide
#define ND_MATH(name) name
#include "scalar_float.h"

#define ND_T nd_c64
#define ND_FN(op) nd_##op##_c64
#define ND_CAST(wide) nd_cast_c64_from_##wide
#define ND_PART nd_f32
#define ND_PART_FN(op) nd_##op##_f32
#define ND_HUGE 8e37F
#define ND_TINY 1e-30F
#define ND_LOG_HUGE 87
#include "scalar_complex.h"

#define ND_T nd_c128
#define ND_FN(op) nd_##op##_c128
#define ND_CAST(wide) nd_cast_c128_from_##wide
#define ND_PART nd_f64
#define ND_PART_FN(op) nd_##op##_f64
#define ND_HUGE 4e307
#define ND_TINY 1e-290
#define ND_LOG_HUGE 708
#include "scalar_complex.h"

#include "scalar_complex_wide.h"

#define ND_T nd_f32
#define ND_Z nd_c64
#define ND_FN(op) nd_##op##_f32
#define ND_Z_FN(op) nd_##op##_c64
#define ND_LEAST 0x1p-149F
#define ND_NORMAL 0x1p-126F
#define ND_GREATEST 0x1.fffffep127F
#define ND_SMALL_SUM 0x1p-96F
#define ND_LARGE_MEAN 0x1p80F
#include "scalar_fold.h"

#define ND_T nd_f64
#define ND_Z nd_c128
#define ND_FN(op) nd_##op##_f64
#define ND_Z_FN(op) nd_##op##_c128
#define ND_LEAST 0x1p-1074
#define ND_NORMAL 0x1p-1022
#define ND_GREATEST 0x1.fffffffffffffp1023
#define ND_SMALL_SUM 0x1p-960
#define ND_LARGE_MEAN 0x1p556
#include "scalar_fold.h"

#include "scalar_bool.h"

#define ND_T nd_i8
#define ND_FN(op) nd_##op##_i8
#define ND_CAST(wide) nd_cast_i8_from_##wide
#define ND_BITS 8
#define ND_SIGNED 1
#include "scalar_integer.h"

#define ND_T nd_u8
#define ND_FN(op) nd_##op##_u8
#define ND_CAST(wide) nd_cast_u8_from_##wide
#define ND_BITS 8
#define ND_SIGNED 0
#include "scalar_integer.h"

#define ND_T nd_i16
#define ND_FN(op) nd_##op##_i16
#define ND_CAST(wide) nd_cast_i16_from_##wide
#define ND_BITS 16
#define ND_SIGNED 1
#include "scalar_integer.h"

#define ND_T nd_u16
#define ND_FN(op) nd_##op##_u16
#define ND_CAST(wide) nd_cast_u16_from_##wide
#define ND_BITS 16
#define ND_SIGNED 0
#include "scalar_integer.h"

#define ND_T nd_i32
#define ND_FN(op) nd_##op##_i32
#define ND_CAST(wide) nd_cast_i32_from_##wide
#define ND_BITS 32
#define ND_SIGNED 1
#include "scalar_integer.h"

#define ND_T nd_u32
#define ND_FN(op) nd_##op##_u32
#define ND_CAST(wide) nd_cast_u32_from_##wide
#define ND_BITS 32
#define ND_SIGNED 0
#include "scalar_integer.h"

#define ND_T nd_i64
#define ND_FN(op) nd_##op##_i64
#define ND_CAST(wide) nd_cast_i64_from_##wide
#define ND_BITS 64
#define ND_SIGNED 1
#include "scalar_integer.h"

#define ND_T nd_u64
#define ND_FN(op) nd_##op##_u64
#define ND_CAST(wide) nd_cast_u64_from_##wide
#define ND_BITS 64
#define ND_SIGNED 0
#include "scalar_integer.h"

#endif
