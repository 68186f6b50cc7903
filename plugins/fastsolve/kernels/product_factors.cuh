/* The alpha and beta of a BLAS call. */
#pragma once

#include "product_parameters.h"
#include "scalar.cuh"

enum { A, B, C, ALPHA, BETA };

ND_INLINE void set_parts(real &x, double re, double) { x = re; }
ND_INLINE void set_parts(complex &x, double re, double im) { x = {real(re), real(im)}; }

ND_INLINE scalar read_factor(const parameters &p, int which) {
    const void *data = p.operands[which].data;
    int options = p.integers[0];
    scalar factor;
    if (!data)
        set_parts(factor, p.numbers[2 * (which - ALPHA)], p.numbers[2 * (which - ALPHA) + 1]);
    else if (options & (which == ALPHA ? ND_WITH_REAL_ALPHA : ND_WITH_REAL_BETA))
        factor = read_global((const real *)data);
    else
        factor = read_global((const scalar *)data);
    return which == ALPHA && options & ND_WITH_CONJUGATE_ALPHA ? conjugate(factor) : factor;
}

/* A real factor keeps an infinity or a NaN in one part of x out of the other. */
ND_INLINE real scaled(real factor, real x) { return factor * x; }
ND_INLINE complex scaled(complex factor, complex x) {
    return factor.im == 0 ? x * factor.re : factor * x;
}
