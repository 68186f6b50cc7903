/* The signs and phases of eigenvectors and singular vectors that nd/plugin/solvers.h describes. */
#pragma once

#include "scalar.cuh"

ND_INLINE real phase_weight(int index) { return real(1 / (index + 3.141592653589793)); }

/* The factor for a vector of length 1, given the sum of its elements times their weights. */
ND_INLINE scalar phase_for(scalar sum) {
    return square_of(sum) > LEAST_SQUARE ? conjugate(sign_of(sum)) : 1;
}

/* Multiplies a vector in registers by its factor, and returns that. */
template <int K> ND_INLINE scalar fix_phase(scalar (&x)[K]) {
    scalar sum = 0;
#pragma unroll
    for (int j = 0; j < K; j++) sum = fma(phase_weight(j), x[j], sum);
    scalar phase = phase_for(sum);
#pragma unroll
    for (int j = 0; j < K; j++) x[j] = x[j] * phase;
    return phase;
}
