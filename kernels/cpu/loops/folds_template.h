/* Template for each_dtype.h. */

/* The same for every instruction set, so that the order of a sum is too. */
#define LANES ((int)(64 / sizeof(T)))

#if FLOAT_PARTS < 2
/* Lanes run side by side, taking a small tree of elements at a time, and end as a tree. */
ND_SPECIALISED T FN(fold_lanes)(T (*op)(T, T), T (*term)(T), const T *x, int64_t vectors) {
    T lanes[LANES];
    ND_SIMD for (int i = 0; i < LANES; i++) lanes[i] = term(x[i]);
    for (x += LANES, vectors--; vectors >= 8; x += 8 * LANES, vectors -= 8) {
        nd_prefetch(x, ND_PREFETCH_DISTANCE, 8);
        ND_SIMD for (int i = 0; i < LANES; i++) {
            const T *at = x + i;
            T low =
                op(op(term(at[0]), term(at[LANES])), op(term(at[2 * LANES]), term(at[3 * LANES])));
            T high = op(op(term(at[4 * LANES]), term(at[5 * LANES])),
                        op(term(at[6 * LANES]), term(at[7 * LANES])));
            lanes[i] = op(lanes[i], op(low, high));
        }
    }
    for (; vectors > 0; x += LANES, vectors--) {
        ND_SIMD for (int i = 0; i < LANES; i++) lanes[i] = op(lanes[i], term(x[i]));
    }
    _Pragma("GCC unroll 6") for (int level = 1; level <= __builtin_ctz(LANES); level++) {
        int half = LANES >> level;
        ND_SIMD for (int i = 0; i < half; i++) lanes[i] = op(lanes[i], lanes[i + half]);
    }
    return lanes[0];
}

ND_SPECIALISED void FN(fold)(T (*op)(T, T), T (*term)(T), T *out, const T *x, int64_t rows,
                             int64_t length) {
    int64_t vectors = length / LANES, done = vectors ? vectors * LANES : 1;
    for (int64_t row = 0; row < rows; row++, x += length) {
        T result = (T)(vectors ? FN(fold_lanes)(op, term, x, vectors) : term(x[0]));
        for (int64_t i = done; i < length; i++) result = op(result, term(x[i]));
        out[row] = result;
    }
}

static inline T FN(itself)(T x) { return x; }

static inline void FN(sum)(void *out, const void *in, int64_t rows, int64_t length) {
    FN(fold)(FN(nd_add), FN(itself), out, in, rows, length);
}

static inline T FN(lesser)(T a, T b) { return (T)(a < b ? a : b); }
static inline T FN(greater)(T a, T b) { return (T)(a > b ? a : b); }

/* Minding NaN at each step takes longer than a sum that shows there is none. */
ND_SPECIALISED void FN(extreme)(T (*op)(T, T), T (*plain)(T, T), T *out, const T *x, int64_t rows,
                                int64_t length) {
#if FLOAT_PARTS
    T sum;
    FN(sum)(&sum, x, 1, rows * length);
    if (isnan(sum)) {
        FN(fold)(op, FN(itself), out, x, rows, length);
        return;
    }
#endif
    (void)op;
    FN(fold)(plain, FN(itself), out, x, rows, length);
}

static void FN(min)(void *out, const void *in, int64_t rows, int64_t length) {
    FN(extreme)(FN(nd_minimum), FN(lesser), out, in, rows, length);
}

static void FN(max)(void *out, const void *in, int64_t rows, int64_t length) {
    FN(extreme)(FN(nd_maximum), FN(greater), out, in, rows, length);
}
#endif

static inline bool FN(same)(T a, T b) {
#if FLOAT_PARTS
    return FN(nd_equal)(a, b) | (FN(nd_isnan)(a) & FN(nd_isnan)(b));
#else
    return a == b;
#endif
}

/* A line is no longer than a tile, so an int will do. Only whole blocks end in a branch. */
static inline int FN(find)(T wanted, const T *x, int length, int64_t stride) {
    int first = length;
    for (int begin = 0; stride == 1 && begin < length && first == length; begin += SEARCH_BLOCK) {
        int end = length - begin < SEARCH_BLOCK ? length : begin + SEARCH_BLOCK;
        _Pragma("omp simd reduction(min : first)") for (int i = begin; i < end; i++) {
            int candidate = FN(same)(x[i], wanted) ? i : length;
            first = candidate < first ? candidate : first;
        }
    }
    for (int i = length - 1; stride != 1 && i >= 0; i--)
        first += (i - first) & -(int)FN(same)(x[i * stride], wanted);
    return first;
}

/* Searches a block of lines that lie side by side, with a line in each lane. */
ND_SPECIALISED void FN(locate_block)(T *kept, int64_t *positions, const T *extremes, const T *x,
                                     const nd_lines *at, int count) {
    int changes = 0, found[LINE_BLOCK];
    if (!at->first) {
        _Pragma("omp simd reduction(| : changes)") for (int line = 0; line < count; line++)
            changes |= !FN(same)(extremes[line], kept[line]);
        if (!changes) return;
    }
    ND_SIMD for (int line = 0; line < count; line++) found[line] = (int)at->length - 1;
    for (int i = (int)at->length - 2; i >= 0; i--) {
        const T *row = x + i * at->element_stride;
        ND_SIMD for (int line = 0; line < count; line++) found[line] +=
            (i - found[line]) & -(int)FN(same)(row[line], extremes[line]);
    }
    int64_t position = at->position;
    if (at->first) {
        ND_SIMD for (int line = 0; line < count; line++) positions[line] = position + found[line];
    } else {
        ND_SIMD for (int line = 0; line < count; line++) positions[line] +=
            (position + found[line] - positions[line]) &
            ((int64_t)FN(same)(extremes[line], kept[line]) - 1);
    }
    memcpy(kept, extremes, (size_t)count * sizeof(T));
}

static void FN(locate)(void *best, int64_t *positions, const void *extremes, const void *in,
                       const nd_lines *lines) {
    const nd_lines at = *lines;
    T *kept = best;
    int64_t line = 0;
    for (int count; at.line_stride == 1 && at.count - line >= FEWEST_LINES; line += count) {
        count = at.count - line < LINE_BLOCK ? (int)(at.count - line) : LINE_BLOCK;
        FN(locate_block)
        (kept + line, positions + line, (const T *)extremes + line, (const T *)in + line, &at,
         count);
    }
    for (; line < at.count; line++) {
        T extreme = ((const T *)extremes)[line];
        if (!at.first && FN(same)(extreme, kept[line])) continue;
        const T *x = (const T *)in + line * at.line_stride;
        kept[line] = extreme;
        positions[line] = at.position + FN(find)(extreme, x, (int)at.length, at.element_stride);
    }
}

#if FLOAT_PARTS
#include "range_template.h"
#endif

/* Rarer reductions have no fold, and are done by halving. Narrow integers are summed widened. */
static void FN(install)(nd_loops *loops) {
#if FLOAT_PARTS < 2
    if (FLOAT_PARTS || sizeof(T) == 8) loops->fold[ND_REDUCE_SUM][DTYPE] = FN(sum);
    loops->fold[ND_REDUCE_MIN][DTYPE] = FN(min);
    loops->fold[ND_REDUCE_MAX][DTYPE] = FN(max);
#endif
#if FLOAT_PARTS
    FN(install_range)(&loops->range[DTYPE]);
#endif
    loops->locate[DTYPE] = FN(locate);
}

#undef T
#undef DTYPE
#undef FN
#undef FLOAT_PARTS
