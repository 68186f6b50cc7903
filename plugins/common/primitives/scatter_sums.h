/* What scatter-add is on every back end. This compiles as C and as CUDA.
 *
 * Each real number of the target is a cell. Its terms are added as integers, so their order cannot
 * matter. A float becomes two limbs of fixed point under an anchor, which is an exponent field that
 * none of the cell's terms exceeds. The limbs leave room for every carry, and between them hold 64
 * bits for 2^30 terms, and more for fewer. */
#ifndef ND_COMMON_SCATTER_SUMS_H
#define ND_COMMON_SCATTER_SUMS_H

#include "sort_lines.h"

#include <math.h>

typedef struct nd_scatter_sums {
    int64_t bins, width, count; /* the width counts reals */
    int64_t index_step, row_step, column_step;
    bool wraps, is_float;
    int bytes, limb_bits;
    void *target;
    const int64_t *indices;
    const void *values;
    int32_t *info;
} nd_scatter_sums;

/* Two's complement. Under the anchor of infinity they count the terms that are +inf and -inf, and
 * a NaN counts as both. */
typedef struct nd_limbs {
    uint64_t high, low;
} nd_limbs;

#ifdef __cplusplus
extern "C" {
#endif

/* False for a dtype that it does not know, or more cells than a workspace could hold. */
bool nd_scatter_sums_describe(const nd_call *call, nd_scatter_sums *sums);

#ifdef __cplusplus
}
#endif

/* The row that an index names, or -1. */
ND_HOST_AND_DEVICE int64_t nd_scatter_bin(const nd_scatter_sums *sums, int64_t index) {
    if (index < 0 && sums->wraps) index += sums->bins;
    return index >= 0 && index < sums->bins ? index : -1;
}

ND_HOST_AND_DEVICE uint64_t nd_scatter_term(const nd_scatter_sums *sums, int bytes, int64_t row,
                                            int64_t column) {
    return nd_bits_load(sums->values, bytes, row * sums->row_step + column * sums->column_step);
}

ND_HOST_AND_DEVICE int nd_float_precision(int bytes) { return bytes == 4 ? 24 : 53; }
ND_HOST_AND_DEVICE int nd_infinite_exponent(int bytes) { return bytes == 4 ? 0xff : 0x7ff; }

/* The exponent field, but 1 for a subnormal number, which has that scale, and 0 for a zero. */
ND_HOST_AND_DEVICE int nd_term_exponent(int bytes, uint64_t bits) {
    uint64_t magnitude = bytes == 4 ? bits & INT32_MAX : bits & INT64_MAX;
    int field = (int)(magnitude >> (nd_float_precision(bytes) - 1));
    return field > 0 ? field : magnitude != 0;
}

ND_HOST_AND_DEVICE nd_limbs nd_term_limbs(int bytes, int limb_bits, uint64_t bits, int anchor) {
    int precision = nd_float_precision(bytes), infinite = nd_infinite_exponent(bytes);
    int field = (int)(bits >> (precision - 1)) & infinite;
    uint64_t hidden = (uint64_t)1 << (precision - 1), fraction = bits & (hidden - 1);
    bool is_negative = bits >> (8 * bytes - 1);
    nd_limbs limbs = {0, 0};
    if (anchor == infinite) {
        limbs.high = field == infinite && (fraction || !is_negative);
        limbs.low = field == infinite && (fraction || is_negative);
        return limbs;
    }
    uint64_t rest = field ? hidden | fraction : fraction;
    int shift = anchor - (field ? field : 1) + precision - limb_bits;
    if (shift <= 0) {
        limbs.high = rest << -shift;
    } else if (shift < precision + limb_bits) {
        limbs.high = shift < precision ? rest >> shift : 0;
        rest -= shift < precision ? limbs.high << shift : 0;
        limbs.low = shift <= limb_bits ? rest << (limb_bits - shift) : rest >> (shift - limb_bits);
    }
    if (is_negative) limbs.high = -limbs.high, limbs.low = -limbs.low;
    return limbs;
}

ND_HOST_AND_DEVICE double nd_limbs_add(int bytes, int limb_bits, nd_limbs sum, int anchor,
                                       double start) {
    int infinite = nd_infinite_exponent(bytes);
    if (anchor == infinite)
        return sum.high && sum.low ? (double)NAN : sum.high ? start + HUGE_VAL : start - HUGE_VAL;
    int64_t unit = (int64_t)1 << limb_bits;
    int64_t high = (int64_t)sum.high + ((int64_t)sum.low >> limb_bits);
    double units = (double)high * (double)unit + (double)((int64_t)sum.low & (unit - 1));
    int scale = anchor - infinite / 2 + 1 - 2 * limb_bits;
    double total = ldexp(units, scale);
    if (total - total == 0) return start + total;
    /* The start may bring a sum that overflows back into range. */
    return 4 * (start / 4 + ldexp(units, scale - 2));
}

ND_HOST_AND_DEVICE void nd_scatter_finish(const nd_scatter_sums *sums, int64_t cell, nd_limbs sum,
                                          int anchor) {
    if (!sum.high && !sum.low) return;
    if (!sums->is_float) {
        ((uint64_t *)sums->target)[cell] += sum.high;
    } else if (sums->bytes == 4) {
        float *target = (float *)sums->target + cell;
        *target = (float)nd_limbs_add(4, sums->limb_bits, sum, anchor, *target);
    } else {
        double *target = (double *)sums->target + cell;
        *target = nd_limbs_add(8, sums->limb_bits, sum, anchor, *target);
    }
}

#endif
