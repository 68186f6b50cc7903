/* What the host and the interpreter agree on. Its one argument stays within 4 KiB. */
#ifndef ND_CUDA_INTERPRETER_PARAMETERS_H
#define ND_CUDA_INTERPRETER_PARAMETERS_H

#include "parameters.h"

/* A thread keeps its values on its stack. Were that to pass the 1 KiB that every context reserves,
 * the driver would stop the device and take more memory for each thread that it can hold. */
enum {
    ND_INTERPRETER_VALUES = 32,
    ND_INTERPRETER_OPERANDS = 17,
    ND_INTERPRETER_SCALARS = 32,
    ND_INTERPRETER_INSTRUCTIONS = 128,
    ND_INTERPRETER_STATE_BYTES = 16 + ND_EXTENDED_BYTES /* the most that a partial result takes */
};

typedef enum nd_interpreter_job {
    ND_JOB_MAP,
    ND_JOB_SCATTER,
    ND_JOB_SCATTER_LARGEST,
    ND_JOB_REDUCE,
    ND_JOB_FIND_POSITION,
    ND_JOB_SCAN
} nd_interpreter_job;

/* An nd_instruction whose values are places on the stack. `dtype` is that of its arguments, and
 * `c` that of its result, except in WHERE. */
typedef struct nd_bytecode {
    unsigned op : 7, dtype : 4, target : 5, a : 5, b : 5, c : 5;
} nd_bytecode;

typedef struct nd_interpreter_parameters {
    nd_geometry geometry; /* only space 1 has packs, and a map has all its points there */
    nd_operand_place places[ND_INTERPRETER_OPERANDS];
    unsigned long long scalars[ND_INTERPRETER_SCALARS][2];
    unsigned long long extents[ND_INDEXING_GENERAL]; /* in C order, the kept ones first */
    long long strides[ND_INTERPRETER_OPERANDS][ND_INDEXING_GENERAL];
    nd_bytecode program[ND_INTERPRETER_INSTRUCTIONS];
    unsigned char instruction_count, result, scatter_offset;
    unsigned char rank, kept_rank, lanes, unroll;
    unsigned char job, merge_op, result_dtype, output_dtype;
} nd_interpreter_parameters;

#endif
