/* The kernels role: runs a small typed program at every point of a strided index space. */
#ifndef ND_PLUGIN_KERNELS_H
#define ND_PLUGIN_KERNELS_H

#include <nd/dtype.h>
#include <nd/plugin/aggregate.h>
#include <nd/plugin/contexts.h>
#include <nd/plugin/dtype_table.h>
#include <nd/plugin/op_table.h>

/* The limits of a program. */
enum {
    ND_MAX_INSTRUCTIONS = 128, /* the most instructions */
    ND_MAX_INPUTS = 16,        /* the most arrays that it reads */
    ND_MAX_SCALARS = 32        /* the most scalar arguments */
};

/* What an instruction computes. Besides these values, each row of ND_OP_TABLE gives one, which is
 * ND_OP_ and the row's NAME. */
typedef enum nd_op {
    ND_OP_LOAD = 0,   /* the element of inputs[args[0]] at this point */
    ND_OP_SCALAR = 1, /* scalars[args[0]] */
    ND_OP_INDEX = 2,  /* i64: the point's offset under the strides of inputs[args[0]] */
    ND_OP_GATHER = 3, /* as LOAD, but further on by the i64 value args[1], in elements */
    /* Value args[0] in the instruction's dtype, rounded once. Floats go to integers by truncating
     * and saturating, and NaN gives 0; a complex number loses its imaginary part, but to bool. */
    ND_OP_CAST = 4,
#define ND_OP_VALUE(NAME, value, name, arity, typing, kinds) ND_OP_##NAME = (value),
    ND_OP_TABLE(ND_OP_VALUE)
#undef ND_OP_VALUE
} nd_op;

/* One step of a program. Instruction i defines value i from earlier values. */
typedef struct nd_instruction {
    uint8_t op;      /* an nd_op */
    uint8_t dtype;   /* the nd_dtype of the result */
    uint8_t args[3]; /* its arguments; unused ones are 0 */
} nd_instruction;

/* One element as it would lie in memory, in the dtype of the instruction that reads it. */
typedef union nd_element {
    unsigned char bytes[16]; /* an element of any dtype */
    double parts[2];         /* an f64, or the two parts of a c128 */
    int64_t integer;         /* an i64 */
} nd_element;

/* An array that a program reads or writes. */
typedef struct nd_kernel_operand {
    void *data;         /* the element at the origin; NULL in plan, and for an INDEX input */
    nd_dtype dtype;     /* ND_DTYPE_NONE for an INDEX input */
    uint32_t alignment; /* of `data`, in bytes: a power of two up to 16, known in plan too */
    int64_t min_offset, max_offset; /* the elements it may touch; GATHER and SCATTER clamp */
    int64_t strides[ND_MAX_RANK];   /* in elements; zero and negative ones occur */
} nd_kernel_operand;

/* What a call does with the result of its program at each point. */
typedef enum nd_kernel_kind {
    /* Stores the result at each point. An input may be the very elements of the output, under the
     * same strides; in no other way, and in no other kind, do operands overlap the output. */
    ND_KERNEL_MAP = 0,
    /* Combines the results along the dimensions from `kept_rank` on, where output strides are 0. */
    ND_KERNEL_REDUCE = 1,
    /* Stores the running SUM or PROD along the last dimension; `kept_rank` is rank - 1. */
    ND_KERNEL_SCAN = 2,
    /* As MAP, but further on by the i64 value `scatter_offset`. Points that meet store the same
     * value, unless `reduction` is MAX: then the dtype is i64, and the output keeps the largest. */
    ND_KERNEL_SCATTER = 3
} nd_kernel_kind;

/* How a call combines results. The reductions combine as the ops ADD, MUL, MINIMUM and MAXIMUM do,
 * in the result's dtype, which is not a half type. A float SUM is as accurate as pairwise
 * summation. The order of combining depends only on the call and the device, so results repeat bit
 * for bit. A float SUM or PROD that its dtype can hold is not lost to overflow or underflow on the
 * way. */
typedef enum nd_reduction {
    ND_REDUCE_NONE = 0, /* the call combines nothing */
    ND_REDUCE_SUM = 1,  /* the sum */
    ND_REDUCE_PROD = 2, /* the product */
    ND_REDUCE_MIN = 3,  /* the smallest */
    ND_REDUCE_MAX = 4,  /* the largest */
    /* i64: the first NaN's, else the first extreme's, C-order index in the reduced dimensions. */
    ND_REDUCE_ARGMIN = 5,
    ND_REDUCE_ARGMAX = 6
} nd_reduction;

/* What a float or complex SUM of ND_KERNEL_REDUCE does besides adding, to each part of a complex
 * value separately. But the square of either part may be added to either part of the sum. Neither
 * the terms nor their sum need be within the dtype's range. */
typedef struct nd_sum_form {
    /* Unless it is 0, the terms are the values to this power. Only 2 takes values that are complex
     * or negative. */
    double power;
    double divisor;  /* unless it is 0, the sum is divided by it; it is positive and finite */
    bool takes_root; /* the result is the `power`th root of that */
} nd_sum_form;

/* A program, with the index space and the operands that it runs on. It is plain data with no
 * pointers of its own; entries past the counts and the rank are undefined. There is at least one
 * dimension and one point. The core has merged what dimensions it can, and put those with the
 * smallest strides last: in a map by the output, and within the kept and the reduced dimensions of
 * a reduction by the inputs. Only a lone dimension, or a lone reduced or scanned one, can have
 * extent 1. */
typedef struct nd_kernel_call {
    size_t size;
    nd_kernel_kind kind;    /* what becomes of the results */
    nd_reduction reduction; /* how they are combined */
    int rank, kept_rank;    /* how many dimensions there are, and how many are not reduced */
    int instruction_count, input_count, scalar_count; /* how much of each table is used */
    int result; /* the value to store or combine; of the output's dtype, but in ARGMIN and ARGMAX */
    int scatter_offset;           /* the value that gives the offsets of ND_KERNEL_SCATTER */
    int64_t extents[ND_MAX_RANK]; /* the length of each dimension */
    nd_instruction instructions[ND_MAX_INSTRUCTIONS]; /* the program */
    nd_element scalars[ND_MAX_SCALARS];               /* what ND_OP_SCALAR reads */
    nd_kernel_operand output;                         /* where the results go */
    nd_kernel_operand inputs[ND_MAX_INPUTS];          /* what LOAD, INDEX and GATHER read */
    nd_sum_form sum; /* all 0 unless the provider `takes_sum_forms` */
} nd_kernel_call;

/* What a provider chose for a call. It is plain data, good for any number of runs of the same call
 * until it is released. */
typedef struct nd_kernel_plan {
    size_t size;
    size_t workspace_bytes; /* of uninitialised memory where the device's operands live */
    uint64_t notes[16];     /* the provider's own, from plan to run */

    /* The rest came with revision 2. The provider sets this if planning again later may give a
     * faster plan, with the same results and no more workspace. */
    bool provisional;

    /* The core sets these two. The function waits for all the work that the runtime has submitted.
     * It is for plan alone to call, and is NULL when a context is held. */
    bool holds_context; /* as under a device bracket, so compiling now would hold others up */
    nd_status (*wait_for_work)(struct nd_kernel_plan *plan);
} nd_kernel_plan;

/* Returns the call's nd_sum_form, with 1 for a power or a divisor that it lacks. */
static inline nd_sum_form nd_kernel_sum_form(const nd_kernel_call *call) {
    nd_sum_form form = {0, 0, false};
    if (call->size >= (size_t)((const char *)(&call->sum + 1) - (const char *)call))
        form = call->sum;
    if (form.power == 0) form.power = 1;
    if (form.divisor == 0) form.divisor = 1;
    return form;
}

/* Returns whether these headers name the op. A later core may send one that they do not. */
static inline bool nd_op_is_known(unsigned op) {
#define ND_OP_MATCHES(NAME, value, name, arity, typing, kinds) || op == (value)
    return op <= ND_OP_CAST ND_OP_TABLE(ND_OP_MATCHES);
#undef ND_OP_MATCHES
}

/* Returns whether the headers that a module was built with name all that is in a call. Under a core
 * that is no newer than they are, this is one comparison. */
static inline bool nd_kernel_call_is_known(const nd_services *services,
                                           const nd_kernel_call *call) {
    if (services->revision <= ND_PLUGIN_REVISION) return true;
    bool known = call->kind <= ND_KERNEL_SCATTER && call->reduction <= ND_REDUCE_ARGMAX;
    for (int i = 0; known && i < call->instruction_count; i++)
        known = nd_op_is_known(call->instructions[i].op) &&
                nd_dtype_describe((nd_dtype)call->instructions[i].dtype)->bytes > 0;
    return known;
}

/* The functions of a kernels provider. Every slot is thread-safe. Plan and aggregate return
 * ND_DECLINED for a call that the provider does not know or cannot do, which the host gets as
 * ND_ERROR_UNSUPPORTED. */
typedef struct nd_kernels_vtable {
    size_t size;

    /* Chooses a kernel, and compiles it if need be. Called with no lock held, and with no context
     * unless the plan says so. */
    nd_status (*plan)(void *state, int device, const nd_kernel_call *call, nd_kernel_plan *plan);

    /* Submits the call to the context's stream. Neither waits nor allocates device memory. */
    nd_status (*run)(void *state, nd_context *context, const nd_kernel_call *call,
                     const nd_kernel_plan *plan, void *workspace);

    /* Optional. Submits at least one job to the context's stream, under the same rules. */
    nd_status (*aggregate)(void *state, nd_context *context, const nd_aggregate_call *call);

    /* Whether it heeds nd_kernel_call.sum. Otherwise the core makes means, variances and norms of
     * element-wise ops and plain sums, which may overflow. */
    bool takes_sum_forms;

    /* Optional. The plan will not run again, though its work may be in flight. A core of revision 1
     * releases none. */
    void (*release)(void *state, const nd_kernel_plan *plan);

    /* Optional. Pays now for what the first call on this device would. It is given no context. */
    nd_status (*warm_up)(void *state, int device);
} nd_kernels_vtable;

#endif
