/* A determinant from its pivots. It is gathered as a fraction and an exponent, so that no partial
 * product overflows. */
#ifndef ND_SIMD_DETERMINANT_TEMPLATE_H
#define ND_SIMD_DETERMINANT_TEMPLATE_H

#include "scaling.h"

typedef struct determinant {
    vscalar fraction;
    vreal exponent;
} determinant;

/* A small integer lies in the last bits of its sum with 2^FRACTION_BITS, so these two convert
 * nothing, which few instruction sets could for f64. */
typedef BY_PRECISION(uint32_t, uint64_t) vunsigned __attribute__((vector_size(ND_VECTOR_BYTES)));

INLINE vreal exponent_of(vreal power) {
    vreal shift = v_power_of_two(FRACTION_BITS);
    return (vreal)((vunsigned)power >> FRACTION_BITS | (vunsigned)shift) - (shift + (real)BIAS);
}

INLINE vreal two_to_the(vreal exponent) {
    return (vreal)((vunsigned)(exponent + (v_power_of_two(FRACTION_BITS) + (real)BIAS))
                   << FRACTION_BITS);
}

INLINE vscalar take_exponent(determinant *self, vscalar x) {
    vreal power = v_power_below(s_largest_part(x));
    self->exponent += exponent_of(power);
    return s_scale(x, v_inverse_power(power));
}

/* `row_factors` are what scale_rows gave, or NULL. */
OUT_OF_LINE determinant determinant_of(view pivots, vmask is_odd, const vreal *row_factors) {
    determinant self = {s_select(is_odd, s_negate(s_one()), s_one()), v_zero()};
    for (int k = 0; k < pivots.rows; k++) {
        vscalar pivot = take_exponent(&self, *entry(pivots, k, 0));
        self.fraction = take_exponent(&self, s_mul(self.fraction, pivot));
        if (row_factors) self.exponent -= exponent_of(row_factors[k]);
    }
    self.fraction = s_add(self.fraction, s_zero()); /* never -0 */
    return self;
}

static void unpack_number(const nd_operand *to, nd_group group, vscalar x) {
    flat_group number = flat_group_for(to, &x);
    unpack_flat(&number, group);
}

OUT_OF_LINE void unpack_determinant(const nd_call *call, nd_group group, determinant self) {
    if (call->operands[ND_DET_VALUE].dtype) {
        vreal most = v_all(BIAS - 1), first = v_min(v_max(self.exponent, -most), most);
        vreal rest = v_min(v_max(self.exponent - first, -most), most);
        unpack_number(&call->operands[ND_DET_VALUE], group,
                      s_scale(s_scale(self.fraction, two_to_the(rest)), two_to_the(first)));
        return;
    }
    vreal size = s_abs(self.fraction), nonzero_size = v_select(v_is_zero(size), v_all(1), size);
    unpack_number(
        &call->operands[ND_DET_SIGN], group,
        s_make(s_real(self.fraction) / nonzero_size, s_imag(self.fraction) / nonzero_size));
    /* So that a logarithm near 0 does not cancel. */
    vmask halves = v_greater(size, v_all((real)1.5));
    size = v_select(halves, size / 2, size);
    vreal exponent = v_select(halves, self.exponent + 1, self.exponent), logarithm = v_zero();
    for (int lane = 0; lane < group.count; lane++)
        logarithm[lane] = (real)(log((double)size[lane]) + (double)exponent[lane] * M_LN2);
    unpack_reals(&call->operands[ND_DET_LOG], group, &logarithm);
}

#endif
