/* Sums and products whose range has no end. A fold runs in its own dtype first, and only a result
 * that is not sound (see scalar_fold.h) is computed again with these. */
#ifndef ND_SCALAR_EXTENDED_H
#define ND_SCALAR_EXTENDED_H

#include "scalar_types.h"

/* An nd_sum_form, with 1 for a power or a divisor that it lacks. A product has the plain rule. */
typedef struct nd_sum_rule {
    nd_f64 power, divisor;
    nd_bool takes_root;
} nd_sum_rule;

/* (high + low) * 2^exponent. `low` is what the roundings of a sum have lost. */
typedef struct nd_extended {
    nd_c128 high, low;
    nd_f64 exponent; /* a whole number */
} nd_extended;

ND_SCALAR nd_f64 nd_times_power_of_two(nd_f64 x, nd_f64 exponent) {
    return exponent == 0 ? x : ldexp(x, (int)fmin(fmax(exponent, -4096.0), 4096.0));
}

/* Whether any two such numbers have a product, and any count of products a sum. */
ND_SCALAR nd_bool nd_is_moderate(nd_f64 size) { return size >= 0x1p-400 && size <= 0x1p400; }

ND_SCALAR nd_extended nd_extended_make(nd_f64 re, nd_f64 im, nd_f64 exponent) {
    nd_extended x = {{re, im}, {0, 0}, exponent};
    nd_f64 size = fabs(re) > fabs(im) ? fabs(re) : fabs(im);
    if (nd_is_moderate(size) || size == 0 || !(size < (nd_f64)ND_INFINITY)) return x;
    nd_f64 scale = size > 1 ? 0x1p-600 : 0x1p600;
    x.high.re *= scale;
    x.high.im *= scale;
    x.exponent += size > 1 ? 600 : -600;
    return x;
}

/* The whole parts of power * log2(x) go to the exponent, so that the fraction keeps its bits. */
ND_SCALAR nd_extended nd_extended_power(nd_f64 x, nd_f64 power) {
    if (x == 0 || !(x < (nd_f64)ND_INFINITY)) return nd_extended_make(pow(x, power), 0, 0);
    int exponent;
    nd_f64 fine = power * log2(frexp(x, &exponent)), coarse = power * exponent;
    fine += fma(power, (nd_f64)exponent, -coarse);
    nd_f64 fraction = (coarse - floor(coarse)) + (fine - floor(fine));
    return nd_extended_make(exp2(fraction), 0, floor(coarse) + floor(fine));
}

/* What an element adds to a sum, or with a power of 1 multiplies a product by. */
ND_SCALAR nd_extended nd_extended_term(nd_c128 x, nd_f64 power) {
    if (power != 1 && power != 2) return nd_extended_power(x.re, power);
    nd_extended term = nd_extended_make(x.re, x.im, 0);
    if (power == 1) return term;
    term.high.re *= term.high.re;
    term.high.im *= term.high.im;
    term.exponent *= 2;
    return term;
}

ND_SCALAR nd_extended nd_extended_align(nd_extended x, nd_f64 exponent) {
    nd_f64 shift = x.exponent - exponent;
    nd_extended aligned = {
        {nd_times_power_of_two(x.high.re, shift), nd_times_power_of_two(x.high.im, shift)},
        {nd_times_power_of_two(x.low.re, shift), nd_times_power_of_two(x.low.im, shift)},
        exponent};
    return aligned;
}

/* Exactly a + b - sum, or 0 if the sum is not finite. */
ND_SCALAR nd_f64 nd_rounding_error(nd_f64 a, nd_f64 b, nd_f64 sum) {
    nd_f64 added = sum - a;
    return fabs(sum) < (nd_f64)ND_INFINITY ? (a - (sum - added)) + (b - added) : 0;
}

ND_SCALAR nd_bool nd_extended_is_zero(nd_extended x) {
    return x.high.re == 0 && x.high.im == 0 && x.low.re == 0 && x.low.im == 0;
}

ND_SCALAR nd_extended nd_extended_add(nd_extended a, nd_extended b) {
    if (a.exponent != b.exponent) {
        nd_bool a_leads =
            nd_extended_is_zero(b) || (!nd_extended_is_zero(a) && a.exponent > b.exponent);
        nd_extended other = a_leads ? b : a;
        if (!a_leads) a = b;
        b = nd_extended_align(other, a.exponent);
    }
    nd_c128 high = {a.high.re + b.high.re, a.high.im + b.high.im};
    a.low.re += b.low.re + nd_rounding_error(a.high.re, b.high.re, high.re);
    a.low.im += b.low.im + nd_rounding_error(a.high.im, b.high.im, high.im);
    a.high = high;
    return a;
}

/* Real numbers are kept apart, or an infinite one would get an imaginary part of NaN. */
ND_SCALAR nd_extended nd_extended_mul(nd_extended a, nd_extended b) {
    nd_c128 x = a.high, y = b.high;
    nd_bool is_real = x.im == 0 && y.im == 0;
    return nd_extended_make(is_real ? x.re * y.re : x.re * y.re - x.im * y.im,
                            is_real ? 0 : x.re * y.im + x.im * y.re, a.exponent + b.exponent);
}

ND_SCALAR nd_f64 nd_extended_root(nd_f64 x, nd_f64 exponent, nd_f64 power) {
    if (power == 2) return nd_times_power_of_two(sqrt(x), exponent / 2);
    if (x == 0 || !(x < (nd_f64)ND_INFINITY)) return pow(x, 1 / power);
    nd_f64 whole = floor(exponent / power), rest = (fma(-whole, power, exponent) + log2(x)) / power;
    rest = fmin(fmax(rest, -0x1p60), 0x1p60);
    return nd_times_power_of_two(exp2(rest - floor(rest)), whole + floor(rest));
}

/* The quotient is corrected by its remainder, so the mean of equal numbers is that number. */
ND_SCALAR nd_f64 nd_extended_finish_part(nd_f64 high, nd_f64 low, nd_f64 exponent,
                                         nd_sum_rule rule) {
    nd_f64 x = high / rule.divisor;
    nd_f64 correction = (fma(-x, rule.divisor, high) + low) / rule.divisor;
    if (fabs(correction) > 0) x += correction;
    return rule.takes_root ? nd_extended_root(x, exponent, rule.power)
                           : nd_times_power_of_two(x, exponent);
}

ND_SCALAR nd_c128 nd_extended_finish(nd_extended x, nd_sum_rule rule) {
    nd_c128 result = {nd_extended_finish_part(x.high.re, x.low.re, x.exponent, rule),
                      nd_extended_finish_part(x.high.im, x.low.im, x.exponent, rule)};
    return result;
}

ND_SCALAR nd_c128 nd_extended_product(nd_extended x) {
    nd_c128 result = {nd_times_power_of_two(x.high.re, x.exponent),
                      nd_times_power_of_two(x.high.im, x.exponent)};
    return result;
}

#endif
