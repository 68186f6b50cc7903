#include "rig.h"

#include <stdlib.h>
#include <string.h>

static nd_cpu_engine engines[ND_ISA_BEST + 1];
static int engine_count;
static void *blocks[ND_MAX_INPUTS + 1];
static int block_count;

nd_kernel_call *begin_call(nd_kernel_kind kind, int rank, const int64_t *extents) {
    static nd_kernel_call call;
    while (block_count > 0) free(blocks[--block_count]);
    call = (nd_kernel_call){.size = sizeof call, .kind = kind, .rank = rank};
    memcpy(call.extents, extents, (size_t)rank * sizeof *extents);
    return &call;
}

static nd_kernel_operand *lay_out(const nd_kernel_call *call, nd_kernel_operand *operand,
                                  nd_dtype dtype, const int64_t *strides) {
    *operand = (nd_kernel_operand){.dtype = dtype, .alignment = 1};
    for (int d = 0; d < call->rank; d++) {
        operand->strides[d] = strides[d];
        *(strides[d] < 0 ? &operand->min_offset : &operand->max_offset) +=
            strides[d] * (call->extents[d] - 1);
    }
    if (dtype == ND_DTYPE_NONE) return operand;
    char *block = calloc((size_t)(operand->max_offset - operand->min_offset + 1), size_of(dtype));
    require(block);
    blocks[block_count++] = block;
    operand->data = block - operand->min_offset * (int64_t)size_of(dtype);
    operand->alignment = (uint32_t)size_of(dtype);
    return operand;
}

nd_kernel_operand *add_input(nd_kernel_call *call, nd_dtype dtype, const int64_t *strides) {
    return lay_out(call, &call->inputs[call->input_count++], dtype, strides);
}

nd_kernel_operand *set_output(nd_kernel_call *call, nd_dtype dtype, const int64_t *strides) {
    return lay_out(call, &call->output, dtype, strides);
}

int emit(nd_kernel_call *call, nd_op op, nd_dtype dtype, int a, int b, int c) {
    call->result = call->instruction_count++;
    call->instructions[call->result] =
        (nd_instruction){(uint8_t)op, (uint8_t)dtype, {(uint8_t)a, (uint8_t)b, (uint8_t)c}};
    return call->result;
}

int emit_load(nd_kernel_call *call, const nd_kernel_operand *input) {
    return emit(call, ND_OP_LOAD, input->dtype, (int)(input - call->inputs), 0, 0);
}

int emit_scalar(nd_kernel_call *call, nd_dtype dtype, number value) {
    put(dtype, &call->scalars[call->scalar_count], 0, value);
    return emit(call, ND_OP_SCALAR, dtype, call->scalar_count++, 0, 0);
}

int isa_count(void) { return engine_count; }

void run_on(int isa, const nd_kernel_call *call) {
    require(nd_cpu_engine_run(&engines[isa], call) == ND_OK);
}

int main(void) {
    nd_thread_pool *pool = nd_thread_pool_open(3);
    if (!pool) return 1;
    for (int isa = 0; isa <= ND_ISA_BEST; isa++) {
        engines[isa].pool = pool;
        engine_count = (int)nd_loops_choose(&engines[isa].loops, (nd_isa)isa) + 1;
    }
    print_message("testing instruction sets up to %s\n", engines[ND_ISA_BEST].loops.isa_name);
    int failures = run_op_tests() + run_cast_tests() + run_layout_tests() + run_provider_tests() +
                   run_device_tests();
    nd_thread_pool_close(pool);
    return failures != 0;
}
