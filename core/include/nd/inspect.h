/* Looking at element-wise work that is still queued, to see what ndrt may fuse. */
#ifndef ND_INSPECT_H
#define ND_INSPECT_H

#include <nd/dtype.h>
#include <nd/error.h>

/* What kind of work is queued for an array. */
typedef enum nd_pending_kind {
    ND_PENDING_NONE = 0,       /* everything asked of the array has been submitted */
    ND_PENDING_DEFINITION = 1, /* it is the result of an element-wise op */
    ND_PENDING_ASSIGNMENT = 2  /* some of its elements are to be overwritten */
} nd_pending_kind;

/* An input or the result of a queued op. */
typedef struct nd_pending_operand {
    nd_dtype dtype;               /* the type of its elements */
    bool is_scalar;               /* it is a kernel argument, not memory */
    bool is_pending;              /* it is itself queued, and so a candidate for fusion */
    int64_t strides[ND_MAX_RANK]; /* in elements, along the op's axes; 0 where it is broadcast */
} nd_pending_operand;

/* A queued op, as nd_inspect describes it. */
typedef struct nd_pending_op {
    size_t size;                    /* set by the caller to sizeof(nd_pending_op) */
    nd_pending_kind kind;           /* ND_PENDING_NONE if there is no such op */
    const char *op;                 /* its static name, such as "add", "tanh" or "assign" */
    int rank;                       /* the number of axes that it runs over */
    int64_t shape[ND_MAX_RANK];     /* the extents of those axes */
    nd_pending_operand result;      /* what it writes */
    int operand_count;              /* how many of `operands` it has */
    nd_pending_operand operands[3]; /* what it reads */
} nd_pending_op;

/* Describes the latest queued op that writes the array's memory. Submits nothing, and does not
 * block. Thread-safe, though another thread may submit the op at any time. */
ND_API nd_status nd_inspect(const nd_array *array, nd_pending_op *op);

#endif
