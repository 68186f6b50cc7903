/* For the host: an element of f32, f64, c64 or c128 in memory, as a c128. */
#ifndef ND_INEXACT_H
#define ND_INEXACT_H

#include "scalar_types.h"

#include <nd/dtype.h>

static inline nd_c128 nd_load_inexact(const void *element, nd_dtype dtype) {
    const float *narrow = element;
    const double *wide = element;
    switch (dtype) {
    case ND_F32: return (nd_c128){narrow[0], 0};
    case ND_C64: return (nd_c128){narrow[0], narrow[1]};
    case ND_F64: return (nd_c128){wide[0], 0};
    default: return (nd_c128){wide[0], wide[1]};
    }
}

static inline void nd_store_inexact(void *element, nd_dtype dtype, nd_c128 x) {
    switch (dtype) {
    case ND_F32: *(float *)element = (float)x.re; break;
    case ND_C64: *(nd_c64 *)element = (nd_c64){(float)x.re, (float)x.im}; break;
    case ND_F64: *(double *)element = x.re; break;
    default: *(nd_c128 *)element = x;
    }
}

#endif
