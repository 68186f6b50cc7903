#include "refold.h"

#include "inexact.h"

nd_float_fold nd_float_fold_of(const nd_kernel_call *call, const nd_loops *loops, nd_dtype dtype) {
    nd_float_fold fold = {.rule = {1, 1, false}};
    if (call->reduction > ND_REDUCE_PROD || !loops->range[dtype].are_sound) return fold;
    nd_sum_form form = nd_kernel_sum_form(call);
    return (nd_float_fold){&loops->range[dtype],
                           loops,
                           dtype,
                           nd_dtype_describe(dtype)->bytes,
                           call->reduction == ND_REDUCE_PROD,
                           {form.power, form.divisor, form.takes_root}};
}

static nd_c128 load(const nd_float_fold *fold, const char *values, int64_t index) {
    return nd_load_inexact(values + (size_t)index * fold->size, fold->dtype);
}

const void *nd_float_fold_terms(const nd_float_fold *fold, void *terms, const void *values,
                                int64_t count) {
    const void *args[] = {values, terms};
    if (fold->rule.power == 2) {
        fold->loops->square_terms(terms, args, count);
        return terms;
    }
    nd_element power;
    nd_store_inexact(&power, fold->dtype, (nd_c128){fold->rule.power, 0});
    nd_plane spread = {.rows = 1, .columns = count, .target_column = (int64_t)fold->size};
    fold->all_loops->copy[__builtin_ctzll(fold->size)](terms, (const char *)&power, &spread);
    fold->all_loops->map[ND_OP_POW][fold->dtype](terms, args, count);
    fold->loops->keep_traces(terms, args, count);
    return terms;
}

static bool is_sound(const nd_float_fold *fold, const char *totals, int64_t line) {
    return fold->loops->are_sound(totals + (size_t)line * fold->size, 1, &fold->rule);
}

/* A line that is not followed has an exponent of NaN. */
static bool is_followed(const nd_extended *total) { return !isnan(total->exponent); }

void nd_refold_begin(const nd_refold *self) {
    for (int64_t line = 0; line < self->count; line++)
        self->totals[line] = nd_extended_make(self->fold->multiplies, 0,
                                              is_sound(self->fold, self->attempts, line) ? NAN : 0);
}

/* An element that is itself NaN or infinite explains the first attempt. */
static bool is_explained(double total, double attempt) {
    return isnan(total) || (isinf(total) && total == attempt);
}

static bool is_open(const nd_refold *self, int64_t line) {
    const nd_extended *total = &self->totals[line];
    if (!is_followed(total)) return false;
    nd_c128 attempt = load(self->fold, self->attempts, line);
    return !is_explained(total->high.re, attempt.re) ||
           (self->fold->dtype >= ND_C64 && !is_explained(total->high.im, attempt.im));
}

static inline void include(const nd_float_fold *fold, nd_extended *total, nd_c128 x, double power) {
    nd_extended term = nd_extended_term(x, power);
    *total = fold->multiplies ? nd_extended_mul(*total, term) : nd_extended_add(*total, term);
}

bool nd_refold_add(const nd_refold *self, const char *values, const char *parts,
                   const nd_lines *lines) {
    const nd_float_fold *fold = self->fold;
    bool any_open = false;
    for (int64_t line = 0; line < self->count; line++) {
        if (!is_open(self, line)) continue;
        nd_extended total = self->totals[line];
        if (is_sound(fold, parts, line)) {
            include(fold, &total, load(fold, parts, line), 1);
        } else {
            for (int64_t i = 0; i < lines->length; i++)
                include(fold, &total,
                        load(fold, values, line * lines->line_stride + i * lines->element_stride),
                        fold->rule.power);
        }
        self->totals[line] = total;
        any_open |= is_open(self, line);
    }
    return any_open;
}

void nd_refold_end(const nd_refold *self, char *results) {
    const nd_float_fold *fold = self->fold;
    for (int64_t line = 0; line < self->count; line++)
        if (is_followed(&self->totals[line]))
            nd_store_inexact(results + (size_t)line * fold->size, fold->dtype,
                             fold->multiplies ? nd_extended_product(self->totals[line])
                                              : nd_extended_finish(self->totals[line], fold->rule));
}
