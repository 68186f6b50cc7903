/* The inner loops, which know nothing of calls or tiles, in the best instruction set at hand. */
#ifndef ND_CPU_LOOPS_H
#define ND_CPU_LOOPS_H

#include "scalar_extended.h"

#include <nd/plugin/dtype_table.h>
#include <nd/plugin/kernels.h>

enum {
    ND_OP_SLOTS = ND_OP_COMPLEX_ATANH + 1,
    ND_DTYPE_SLOTS = ND_C128 + 1,
    ND_ELEMENT_SIZES = 5, /* 1, 2, 4, 8 and 16 bytes */
    ND_CARRY_BYTES = 48
};

/* out[i] = op(args[0][i], ...). `out` may be one of the arguments, but overlaps none otherwise. */
typedef void (*nd_map_loop)(void *out, const void *const *args, int64_t count);

/* Combines each of `rows` runs of `length` elements into one element of `out`. */
typedef void (*nd_fold_loop)(void *out, const void *in, int64_t rows, int64_t length);

/* Lines of elements within a dense tile; the strides count elements. */
typedef struct nd_lines {
    int64_t count, length;
    int64_t line_stride, element_stride;
    int64_t position; /* of the lines' first elements, along the whole reduction or scan */
    bool first;       /* nothing came before them */
} nd_lines;

/* Where a line's new extreme differs from `best`, replaces that and notes where it first occurs. */
typedef void (*nd_locate_loop)(void *best, int64_t *positions, const void *extremes, const void *in,
                               const nd_lines *lines);

/* Continues a running sum or product along each line. `carries` has ND_CARRY_BYTES for each. */
typedef void (*nd_scan_loop)(void *out, void *carries, const void *in, const nd_lines *lines);

/* The strides count bytes. */
typedef struct nd_plane {
    int64_t rows, columns;
    int64_t target_row, target_column, source_row, source_column;
} nd_plane;
typedef void (*nd_copy_loop)(char *target, const char *source, const nd_plane *plane);

/* The loops around scalar_fold.h, for a float or complex dtype. */
typedef struct nd_range_loops {
    nd_map_loop square_terms, traced_mul;
    nd_fold_loop fold_squares;
    nd_map_loop keep_traces;   /* real only */
    nd_fold_loop fold_product; /* likewise */
    bool (*are_sound)(const void *totals, int64_t count, const nd_sum_rule *rule);
    void (*finish)(void *out, const void *totals, int64_t count, const nd_sum_rule *rule);
} nd_range_loops;

/* An entry that does not apply is NULL. */
typedef struct nd_loops {
    const char *isa_name;
    nd_map_loop map[ND_OP_SLOTS][ND_DTYPE_SLOTS];     /* by the arguments' dtype */
    nd_map_loop cast[ND_DTYPE_SLOTS][ND_DTYPE_SLOTS]; /* [from][to], from or to a wide dtype */
    nd_fold_loop fold[ND_REDUCE_MAX + 1][ND_DTYPE_SLOTS];
    nd_scan_loop scan[ND_REDUCE_PROD + 1][ND_DTYPE_SLOTS];
    nd_locate_loop locate[ND_DTYPE_SLOTS];
    nd_range_loops range[ND_DTYPE_SLOTS];
    nd_copy_loop copy[ND_ELEMENT_SIZES]; /* by log2 of the element's size */
} nd_loops;

typedef enum nd_isa {
    ND_ISA_BASELINE,
    ND_ISA_AVX2,
    ND_ISA_AVX512,
    ND_ISA_BEST = ND_ISA_AVX512
} nd_isa;

/* Fills `loops` for the best instruction set of this processor, up to `ceiling`, and returns it. */
nd_isa nd_loops_choose(nd_loops *loops, nd_isa ceiling);

enum { ND_CACHE_LINE = 64, ND_PREFETCH_DISTANCE = 4096 };

/* A hint, which may reach past the end of any object. */
static inline void nd_prefetch(const void *base, int64_t distance, int64_t lines) {
    _Pragma("GCC unroll 8") for (int64_t i = 0; i < lines; i++)
        __builtin_prefetch((const char *)base + distance + i * ND_CACHE_LINE);
}

/* The dtype that a cast from `dtype` passes through: see scalar.h. */
static inline nd_dtype nd_wide_dtype(nd_dtype dtype) {
    switch (dtype) {
    case ND_I8:
    case ND_I16:
    case ND_I32: return ND_I64;
    case ND_BOOL:
    case ND_U8:
    case ND_U16:
    case ND_U32: return ND_U64;
    case ND_F16:
    case ND_BF16: return ND_F32;
    case ND_C64: return ND_C128;
    default: return dtype;
    }
}

#endif
