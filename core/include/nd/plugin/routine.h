/* Primitives: all that a provider runs outside the fused kernels. One descriptor and one table of
 * functions serve the blas, lapack and primitives roles. Each role takes a list of providers, and a
 * call goes to the first that does not decline it. When all decline, the core breaks the call into
 * other primitives if it can, and otherwise runs it on the host.
 *
 * nd/plugin/blas.h, lapack.h, solvers.h and primitives.h list the routines. */
#ifndef ND_PLUGIN_ROUTINE_H
#define ND_PLUGIN_ROUTINE_H

#include <nd/access.h>
#include <nd/array.h>
#include <nd/dtype.h>
#include <nd/plugin/contexts.h>

/* The most operands that a call has. */
enum { ND_MAX_OPERANDS = 8 };

/* A batch of matrices; a vector has one column. Strides count elements, and may be 0 or negative.
 * No extent is 0, and an operand that is written overlaps neither itself nor any other. */
typedef struct nd_operand {
    void *data;            /* the first element; NULL until run */
    nd_dtype dtype;        /* ND_DTYPE_NONE when the call does without this operand */
    nd_access_mode mode;   /* whether the call reads it, writes it, or both */
    int64_t rows, columns; /* the size of each matrix */
    int64_t row_stride, column_stride, batch_stride; /* to the next row, column and matrix */
} nd_operand;

/* The axes of an operand of any rank. Its nd_operand is then one column of all its elements, whose
 * strides mean nothing. */
typedef struct nd_axes {
    int rank;                                           /* the number of axes */
    int64_t extents[ND_MAX_RANK], strides[ND_MAX_RANK]; /* of each axis; strides count elements */
} nd_axes;

/* What the error of each element of a product is judged against. */
typedef enum nd_accuracy {
    ND_ACCURACY_PLAIN = 0,         /* the error of a chain of fused multiply-adds */
    ND_ACCURACY_COMPONENTWISE = 1, /* that element of |A||B|, as in an elimination */

    /* The lengths of its row and column, unless a few of their terms are far above the rest, as the
     * heavy rows of a weighted fit are. */
    ND_ACCURACY_UNLESS_GRADED = 2,

    /* Those lengths always, in operands that have been scaled to about 1. */
    ND_ACCURACY_NORMWISE = 3
} nd_accuracy;

/* One call of a routine. The core has checked shapes and dtypes. A later core may offer a routine
 * with another dtype in its first operand: decline one you do not know. Whatever else would change
 * the result comes as a new routine or flag. */
typedef struct nd_call {
    size_t size;
    uint32_t routine;                     /* such as ND_BLAS_GEMM; decline one you do not know */
    uint32_t flags;                       /* the routine's own; decline one you do not know */
    int64_t batch;                        /* the number of matrices in each operand */
    double alpha[2], beta[2];             /* the routine's factors, as real and imaginary parts */
    nd_operand operands[ND_MAX_OPERANDS]; /* in the places that the routine's header gives */

    /* Revision 2. These two are NULL unless the routine says otherwise, and last only until the
     * function that is given the call returns. */
    const nd_axes *axes;    /* one for each operand, up to the last that is present */
    const void *attributes; /* the routine's own struct, which starts with its size */

    /* Where a matrix's `info` is not 0, its floating-point outputs are to be all NaN. A provider
     * that does this itself sets `writes_nan` in its plan, which saves the core a launch. */
    bool wants_nan;

    /* Set by nd_context.run_blas, whose caller has no workspace to give. A provider then leaves out
     * the safeguards that would need some, such as that against extreme pivots. */
    bool lacks_workspace;

    /* The signs and phases of the factors are to be those of nd/linalg.h. A provider that sees to
     * this itself sets `fixes_signs` in its plan, which saves the core two or three launches. */
    bool wants_signs;

    /* The call is part of a solver, so an option that rounds products' inputs does not apply. */
    bool wants_full_precision;

    uint32_t accuracy; /* the nd_accuracy that a product needs; a provider may always give more */
} nd_call;

/* What a provider needs of an operand. The core copies one that falls short, and asks again. All
 * but the first also rule out a negative batch stride. A provider that asks for a layout that the
 * core is too old to know is passed over. */
typedef enum nd_layout {
    ND_LAYOUT_ANY = 0,             /* any strides will do */
    ND_LAYOUT_COLUMNS_OR_ROWS = 1, /* either of ND_LAYOUT_COLUMNS and ND_LAYOUT_ROWS */
    ND_LAYOUT_COLUMNS = 2,         /* column-major: nd_column_pitch is not 0 */
    ND_LAYOUT_ROWS = 3,            /* row-major: nd_row_pitch is not 0 */
    ND_LAYOUT_PACKED = 4 /* no gap between columns, nor between matrices unless all are one */
} nd_layout;

/* Returns the leading dimension of a column-major operand, or 0 if it is not one. The stride of an
 * extent of 1 means nothing, so take leading dimensions from here and not from the strides. */
static inline int64_t nd_column_pitch(const nd_operand *operand) {
    if (operand->rows > 1 && operand->row_stride != 1) return 0;
    if (operand->columns == 1) return operand->rows;
    return operand->column_stride >= operand->rows ? operand->column_stride : 0;
}

/* Returns the leading dimension of a row-major operand, or 0 if it is not one. */
static inline int64_t nd_row_pitch(const nd_operand *operand) {
    if (operand->columns > 1 && operand->column_stride != 1) return 0;
    if (operand->rows == 1) return operand->columns;
    return operand->row_stride >= operand->columns ? operand->row_stride : 0;
}

/* Returns whether an operand of `batch` matrices lies as `layout` asks. */
static inline bool nd_has_layout(const nd_operand *operand, int64_t batch, nd_layout layout) {
    if (layout == ND_LAYOUT_ANY) return true;
    if (batch > 1 && operand->batch_stride < 0) return false;
    if (layout == ND_LAYOUT_PACKED)
        return nd_column_pitch(operand) == operand->rows &&
               (batch == 1 || operand->batch_stride == 0 ||
                operand->batch_stride == operand->rows * operand->columns);
    bool either = layout == ND_LAYOUT_COLUMNS_OR_ROWS;
    return ((either || layout == ND_LAYOUT_COLUMNS) && nd_column_pitch(operand) != 0) ||
           ((either || layout == ND_LAYOUT_ROWS) && nd_row_pitch(operand) != 0);
}

/* What a provider chose for a call. The core zeroes it, and carries it from stage to stage. */
typedef struct nd_plan {
    size_t size;
    size_t workspace_bytes;      /* where the device's operands live */
    size_t host_workspace_bytes; /* run may touch it at once; it lasts until the work is done */
    nd_layout layouts[ND_MAX_OPERANDS]; /* what the provider needs of each operand */
    bool blocks;                        /* run waits for the device */
    bool recordable;   /* run may be captured in a graph, unless it has host workspace */
    uint64_t notes[8]; /* the provider's own */
    bool writes_nan;   /* revision 2: see nd_call.wants_nan */
    bool fixes_signs;  /* revision 2: see nd_call.wants_signs */
    bool calls_others; /* revision 2: nd_provider.launches_through_device does not hold this time */
} nd_plan;

/* The scratch memory that a plan asked for. */
typedef struct nd_workspace {
    void *device, *host; /* of the plan's `workspace_bytes` and `host_workspace_bytes` */
} nd_workspace;

/* What a provider has while it prepares a call. */
typedef struct nd_preparation {
    size_t size;
    int device; /* where the call will run */

    /* Prepares a call that the provider will make through nd_context.run_call. */
    nd_status (*prepare_call)(struct nd_preparation *preparation, const nd_call *call);
} nd_preparation;

/* The functions of a blas, lapack or primitives provider. A call goes through supports, prepare,
 * plan and run, and any of them may decline it. A provider needs run, and at least one of supports
 * and plan. They are called on many threads at once. */
typedef struct nd_routine_vtable {
    size_t size;

    /* Returns ND_DECLINED, or says what the call needs, where that takes a library's handle. It
     * submits no work, and is called again for each context that a recording runs on. */
    nd_status (*plan)(void *state, nd_context *context, const nd_call *call, nd_plan *plan);

    /* Submits the call to the context's stream. May still return ND_DECLINED, if every operand
     * that the call reads is as it was. */
    nd_status (*run)(void *state, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace);

    /* Optional. Pays now for what the first call on this context would. */
    nd_status (*warm_up)(void *state, nd_context *context);

    /* Revision 2. Returns ND_DECLINED, or says what the call needs. It is cheap and has no effects,
     * and no context is held. */
    nd_status (*supports)(void *state, int device, const nd_call *call, nd_plan *plan);

    /* Optional. Compiles or loads what run will need, with no context held and the device not made
     * current. It is called before every run, so it must be quick when there is nothing to do. What
     * it puts in the plan's notes must stay valid until close. */
    nd_status (*prepare)(void *state, nd_preparation *preparation, const nd_call *call,
                         nd_plan *plan);
} nd_routine_vtable;

#endif
