/* Running sums and products. Each element waits for the last, so one instruction set will do. */
#include "inexact.h"
#include "install.h"
#include "scalar.h"

/* A sum and what its roundings lost, so that errors do not grow along a line. */
typedef struct running_sum {
    double sum, lost;
    bool is_scaled; /* both are 2^-64 of their values, because the sum is near or past overflow */
} running_sum;

static const running_sum empty_sum = {-0.0, 0, false};

static inline double add_plainly(running_sum *running, double x) {
    double sum = running->sum + x, added = sum - running->sum;
    running->lost += (running->sum - (sum - added)) + (x - added);
    running->sum = sum;
    /* Nothing is added to -0, nor the NaN that an infinity leaves in `lost`. */
    return islessgreater(running->lost, 0.0) ? sum + running->lost : sum;
}

static inline void set_scaled(running_sum *running, bool is_scaled) {
    if (running->is_scaled == is_scaled) return;
    double scale = is_scaled ? 0x1p-64 : 0x1p64;
    *running = (running_sum){running->sum * scale, running->lost * scale, is_scaled};
}

static inline double add_to(running_sum *running, double x) {
    if (__builtin_expect(!running->is_scaled && fabs(running->sum + x) < 0x1p1022, 1))
        return add_plainly(running, x);
    set_scaled(running, true);
    double sum = add_plainly(running, x * 0x1p-64);
    set_scaled(running, !(fabs(running->sum) < 0x1p900));
    return sum * 0x1p64;
}

/* value * 2^exponent */
typedef struct running_product {
    nd_c128 value;
    double exponent;
} running_product;

static const running_product empty_product = {{1, 0}, 0};

static __attribute__((noinline)) running_product multiply_slowly(running_product running,
                                                                 nd_c128 x) {
    nd_extended product = nd_extended_mul(
        (nd_extended){running.value, .exponent = running.exponent}, nd_extended_term(x, 1));
    return (running_product){product.high, product.exponent};
}

/* Whether the product needs no exponent. */
ND_SPECIALISED bool is_plain(nd_c128 product, bool is_real) {
    return nd_is_moderate(is_real ? fabs(product.re) : fabs(product.re) + fabs(product.im));
}

#define TEMPLATE "scans_template.h"
#include "each_dtype.h"

void nd_install_scans(nd_loops *loops) { INSTALL_EACH_DTYPE(loops); }
