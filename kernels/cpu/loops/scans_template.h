/* Template for each_dtype.h. */

#if !FLOAT_PARTS
ND_SPECIALISED void FN(scan)(T (*op)(T, T), T *out, T *carries, const T *in, nd_lines lines) {
    for (int64_t line = 0; line < lines.count; line++) {
        int64_t at = line * lines.line_stride;
        T running = in[at];
        if (!lines.first) running = op(carries[line], running);
        out[at] = running;
        for (int64_t i = 1; i < lines.length; i++) {
            at += lines.element_stride;
            out[at] = running = op(running, in[at]);
        }
        carries[line] = running;
    }
}
#endif

#if FLOAT_PARTS
ND_SPECIALISED running_product FN(multiply_line)(running_product running, T *out, const T *in,
                                                 int64_t left, int64_t stride) {
    const bool is_real = FLOAT_PARTS == 1;
    if (running.exponent == 0) {
        for (; left > 0; left--, in += stride, out += stride) {
            nd_c128 x = nd_load_inexact(in, DTYPE);
            nd_c128 next =
                is_real ? (nd_c128){running.value.re * x.re, 0} : nd_mul_c128(running.value, x);
            if (!is_plain(next, is_real)) break;
            nd_store_inexact(out, DTYPE, running.value = next);
        }
    }
    for (; left > 0; left--, in += stride, out += stride) {
        running = multiply_slowly(running, nd_load_inexact(in, DTYPE));
        nd_store_inexact(
            out, DTYPE,
            nd_extended_product((nd_extended){running.value, .exponent = running.exponent}));
    }
    return running;
}
#endif

static __attribute__((flatten)) void FN(running_product)(void *out, void *carries, const void *in,
                                                         const nd_lines *lines) {
#if FLOAT_PARTS
    running_product *products = carries;
    for (int64_t line = 0, at = 0; line < lines->count; line++, at += lines->line_stride)
        products[line] =
            FN(multiply_line)(lines->first ? empty_product : products[line], (T *)out + at,
                              (const T *)in + at, lines->length, lines->element_stride);
#else
    FN(scan)(FN(nd_mul), out, carries, in, *lines);
#endif
}

static void FN(running_sum)(void *out, void *carries, const void *in, const nd_lines *lines) {
#if FLOAT_PARTS
    typedef __typeof__(FN(nd_abs)(*(T *)out)) part;
    for (int64_t i = 0; i < lines->count * FLOAT_PARTS; i++) {
        running_sum running = lines->first ? empty_sum : ((running_sum *)carries)[i];
        int64_t at = i / FLOAT_PARTS * lines->line_stride * FLOAT_PARTS + i % FLOAT_PARTS;
        for (int64_t left = lines->length; left > 0;
             left--, at += lines->element_stride * FLOAT_PARTS)
            ((part *)out)[at] = (part)(sizeof(part) < sizeof(double) ? add_plainly : add_to)(
                &running, ((const part *)in)[at]);
        ((running_sum *)carries)[i] = running;
    }
#else
    FN(scan)(FN(nd_add), out, carries, in, *lines);
#endif
}

static void FN(install)(nd_loops *loops) {
    loops->scan[ND_REDUCE_SUM][DTYPE] = FN(running_sum);
    loops->scan[ND_REDUCE_PROD][DTYPE] = FN(running_product);
}

#undef T
#undef DTYPE
#undef FN
#undef FLOAT_PARTS
