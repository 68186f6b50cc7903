/* Template: sums and products of the real type ND_T and the complex type ND_Z, in their own range.
 * Whatever is lost to that range leaves a trace in the result, which is then not sound.
 *
 * ND_FN and ND_Z_FN name their functions. ND_LEAST is the least positive number, ND_NORMAL the
 * least normal one and ND_GREATEST the greatest. Beside a sum of ND_SMALL_SUM, no number of
 * subnormal roundings matters. The last bit of a mean below ND_LARGE_MEAN has a square. */

/* The power of `x`, but never 0 unless `x` is. So a sum of 0 is sound, and needs no second look. */
ND_SCALAR ND_T ND_FN(keep_trace)(ND_T x, ND_T power) {
    ND_T size = ND_FN(abs)(x), least = size < ND_LEAST ? size : ND_LEAST;
    return least > power ? least : power;
}

ND_SCALAR ND_T ND_FN(square_term)(ND_T x) { return ND_FN(keep_trace)(x, x * x); }

ND_SCALAR ND_Z ND_Z_FN(square_term)(ND_Z x) {
    return ND_Z_FN(make)(ND_FN(square_term)(x.re), ND_FN(square_term)(x.im));
}

/* NaN for a product that underflows. One that overflows leaves its own trace. */
ND_SCALAR ND_T ND_FN(traced_mul)(ND_T a, ND_T b) {
    ND_T product = a * b, x = ND_FN(abs)(a), y = ND_FN(abs)(b), lesser = x < y ? x : y;
    ND_T lost = ND_FN(abs)(product) < ND_NORMAL ? lesser : 0;
    return lost > 0 ? (ND_T)ND_NAN : product;
}

ND_SCALAR ND_Z ND_Z_FN(traced_mul)(ND_Z a, ND_Z b) {
    ND_Z product = ND_Z_FN(mul)(a, b);
    nd_bool is_lost = ND_FN(abs)(product.re) + ND_FN(abs)(product.im) < 4 * ND_NORMAL &&
                      (a.re != 0 || a.im != 0) && (b.re != 0 || b.im != 0);
    return is_lost ? ND_Z_FN(make)(ND_NAN, ND_NAN) : product;
}

/* The bounds on the larger part of a sound sum that is not 0. A large mean has to be exact, or the
 * variance of equal numbers would overflow. */
ND_SCALAR ND_T ND_FN(least_sound)(nd_sum_rule rule) {
    return rule.power == 1 ? 0 : ND_SMALL_SUM + (ND_T)rule.divisor * ND_NORMAL;
}

ND_SCALAR ND_T ND_FN(greatest_sound)(nd_sum_rule rule) {
    if (rule.power == 1) return rule.divisor == 1 ? ND_GREATEST : ND_LARGE_MEAN;
    return rule.divisor < 1 ? ND_GREATEST / 2 * (ND_T)rule.divisor : ND_GREATEST;
}

ND_SCALAR nd_bool ND_FN(is_within)(ND_T size, ND_T least, ND_T greatest) {
    return (size <= greatest) & ((size >= least) | (size == 0));
}

ND_SCALAR nd_bool ND_FN(is_sound)(ND_T total, nd_sum_rule rule) {
    return ND_FN(is_within)(ND_FN(abs)(total), ND_FN(least_sound)(rule),
                            ND_FN(greatest_sound)(rule));
}

ND_SCALAR nd_bool ND_Z_FN(is_sound)(ND_Z total, nd_sum_rule rule) {
    return ND_FN(is_sound)(ND_Z_FN(larger_part)(total), rule);
}

ND_SCALAR ND_T ND_FN(root)(ND_T x, nd_f64 power) {
    return power == 2 ? ND_FN(sqrt)(x) : ND_FN(pow)(x, (ND_T)(1 / power));
}

#undef ND_T
#undef ND_Z
#undef ND_FN
#undef ND_Z_FN
#undef ND_LEAST
#undef ND_NORMAL
#undef ND_GREATEST
#undef ND_SMALL_SUM
#undef ND_LARGE_MEAN
