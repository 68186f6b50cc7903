/* The three forms of a determinant that was gathered as a fraction and an exponent. */
#pragma once

#include "scalar.cuh"

struct determinant_forms {
    scalar value, sign;
    real logarithm;
};

/* The fraction is as fraction_part leaves it. */
ND_INLINE determinant_forms determinant_from(scalar fraction, int exponent) {
    if (modulus(fraction) < real(0.75)) { /* so that a logarithm near 0 does not cancel */
        fraction = fraction * real(2);
        exponent--;
    }
    if (is_zero(fraction)) fraction = 0; /* without a sign */
    return {shifted(fraction, exponent), sign_of(fraction),
            fma(real(exponent), real(0.6931471805599453), log(modulus(fraction)))};
}
