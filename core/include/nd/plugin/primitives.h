/* The routines of the primitives role, which takes all that is neither BLAS nor LAPACK. Their
 * operands have any rank, so a call has `axes` and a batch of 1. The plan's layouts are ignored. */
#ifndef ND_PLUGIN_PRIMITIVES_H
#define ND_PLUGIN_PRIMITIVES_H

#include <nd/plugin/routine.h>

/* Where the numbers of this role's routines start. */
enum { ND_FIRST_PRIMITIVE = 1024 };

/* The values of nd_call.routine for this role. */
typedef enum nd_primitive_routine {
    ND_PRIMITIVE_SORT = 1024,       /* sorts lines, with nd_sort_attributes */
    ND_PRIMITIVE_FFT = 1056,        /* a Fourier transform, with nd_fft_attributes */
    ND_PRIMITIVE_NEAREST = 1072,    /* finds each query's nearest points */
    ND_PRIMITIVE_SOFTMAX = 1025,    /* the softmax of each line */
    ND_PRIMITIVE_TOPK = 1040,       /* the start of each sorted line, with nd_topk_attributes */
    ND_PRIMITIVE_SEARCH = 1041,     /* a binary search, with nd_search_attributes */
    ND_PRIMITIVE_SCATTER_ADD = 1042 /* adds at indices, with nd_scatter_add_attributes */
} nd_primitive_routine;

/* The operands of ND_PRIMITIVE_SORT, which sorts each line along one axis into ascending order.
 * Equal elements keep their order, -0 equals 0, and every NaN is equal to the others and greater
 * than any number. The operands have the same extents, and one of the two outputs is wanted. */
enum {
    ND_SORT_INPUT = 0,  /* of any dtype but a complex one */
    ND_SORT_VALUES = 1, /* the input's elements, bit for bit */
    ND_SORT_INDICES = 2 /* i64: where along the axis each of them came from */
};

/* The options of ND_PRIMITIVE_SORT. */
typedef struct nd_sort_attributes {
    size_t size;
    int axis; /* the axis that the lines lie along */
} nd_sort_attributes;

/* The operands of ND_PRIMITIVE_FFT, which computes the discrete Fourier transform over neighbouring
 * axes, times `scale`. Both operands are dense, in C order, and of one precision, single or double.
 * The axes are the last ones or, if both operands are complex, may be the first. A forward
 * transform may have a real input, and an inverse one a real output. For its n points along the
 * last axis the other operand has n / 2 + 1 terms, and the inverse ignores what in those is not
 * Hermitian. */
enum {
    ND_FFT_INPUT = 0, /* the array to transform */
    ND_FFT_OUTPUT = 1 /* its transform */
};

/* The most axes that one call transforms. */
enum { ND_MOST_FFT_AXES = 3 };

/* The options of ND_PRIMITIVE_FFT. */
typedef struct nd_fft_attributes {
    size_t size;
    int first_axis, axis_count; /* the neighbouring axes to transform */
    bool inverse;               /* the exponent is positive */
    double scale;               /* what the result is multiplied by */
} nd_fft_attributes;

/* The options of ND_PRIMITIVE_TOPK, which gives the start of each sorted line. It has the operands
 * of a sort, but both outputs are wanted. They have the same strides, and their extent along the
 * axis is k. */
typedef struct nd_topk_attributes {
    size_t size;
    int axis;     /* the axis that the lines lie along */
    bool largest; /* the order descends, and equal elements still keep theirs */
} nd_topk_attributes;

/* The operands of ND_PRIMITIVE_SEARCH, a binary search in the order of a sort. All the operands are
 * dense, in C order. */
enum {
    ND_SEARCH_SORTED = 0, /* the vector to search */
    ND_SEARCH_VALUES = 1, /* what to look for, of its dtype */
    ND_SEARCH_PLACES = 2  /* i64: for each value, how many of the vector come before it */
};

/* The options of ND_PRIMITIVE_SEARCH. */
typedef struct nd_search_attributes {
    size_t size;
    bool right; /* equal elements count too */
} nd_search_attributes;

/* The operands of ND_PRIMITIVE_SCATTER_ADD, which adds row i of the values to row indices[i] of the
 * target. The result repeats bit for bit. */
enum {
    ND_SCATTER_ADD_TARGET = 0,  /* a dense matrix in C order: i64, f32, f64, c64 or c128 */
    ND_SCATTER_ADD_INDICES = 1, /* an i64 vector */
    ND_SCATTER_ADD_VALUES = 2,  /* a matrix of the target's dtype, dense in C order if complex */
    ND_SCATTER_ADD_INFO = 3     /* one i32: 1 if an index is out of range, and nothing was added */
};

/* The options of ND_PRIMITIVE_SCATTER_ADD. */
typedef struct nd_scatter_add_attributes {
    size_t size;
    bool wraps; /* a negative index counts from the end */
} nd_scatter_add_attributes;

/* The operands of ND_PRIMITIVE_SOFTMAX, which computes exp(x - max(x)) over its sum, for each line
 * x along the last axis. Both operands are dense, in C order, and of one real float dtype. Half
 * types are computed in f32. */
enum {
    ND_SOFTMAX_INPUT = 0, /* the lines x */
    ND_SOFTMAX_RESULT = 1 /* their softmax */
};

/* The operands of ND_PRIMITIVE_NEAREST, which finds each query's k nearest points, as nd_nearest
 * does. Unlike the others, it takes batches of matrices, and has no `axes`. */
enum {
    ND_NEAREST_POINTS = 0,    /* m x d, f32 or f64: the points to search */
    ND_NEAREST_QUERIES = 1,   /* n x d: the points to search for */
    ND_NEAREST_DISTANCES = 2, /* n x k: to each query's nearest points */
    ND_NEAREST_INDICES = 3    /* n x k, i64: the rows of those points */
};

#endif
