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

static void FN(running_product)(void *out, void *carries, const void *in, const nd_lines *lines) {
#if FLOAT_PARTS
    typedef __typeof__(FN(nd_abs)(*(T *)out)) part;
    for (int64_t line = 0; line < lines->count; line++) {
        running_product running = lines->first ? empty_product : ((running_product *)carries)[line];
        int64_t at = line * lines->line_stride * FLOAT_PARTS;
        for (int64_t left = lines->length; left > 0;
             left--, at += lines->element_stride * FLOAT_PARTS) {
            const part *x = (const part *)in + at;
            nd_c128 factor = {x[0], FLOAT_PARTS == 2 ? x[FLOAT_PARTS - 1] : 0};
            nd_c128 product = multiply_by(&running, factor, FLOAT_PARTS == 1);
            ((part *)out)[at] = (part)product.re;
            if (FLOAT_PARTS == 2) ((part *)out)[at + 1] = (part)product.im;
        }
        ((running_product *)carries)[line] = running;
    }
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
            ((part *)out)[at] = (part)add_to(&running, ((const part *)in)[at]);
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
