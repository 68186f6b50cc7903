#include "interpreter.h"

#include <string.h>

_Static_assert(sizeof(nd_interpreter_parameters) <= ND_MOST_ARGUMENT_BYTES,
               "every driver takes it");
_Static_assert(ND_INTERPRETER_OPERANDS == ND_MAX_INPUTS + 1 &&
                   (int)ND_INTERPRETER_SCALARS == (int)ND_MAX_SCALARS &&
                   (int)ND_INTERPRETER_INSTRUCTIONS == (int)ND_MAX_INSTRUCTIONS,
               "the interpreter has room for any call");

/* Finding a point and storing or folding its value, in the units of one instruction. */
enum { POINT_WORK = 4 };

#define OP_ARITY(NAME, value, name, arity, typing, kinds) [value] = (arity),
static const uint8_t arities[1 << 7] = {[ND_OP_CAST] = 1, ND_OP_TABLE(OP_ARITY)};

/* A bit for each argument that is a value. */
static unsigned value_arguments(const nd_instruction *instruction) {
    return instruction->op == ND_OP_GATHER ? 2 : (1U << arities[instruction->op]) - 1;
}

static void find_last_uses(const nd_kernel_call *call, int *last_uses) {
    for (int i = 0; i < call->instruction_count; i++) {
        last_uses[i] = i;
        for (int k = 0; k < 3; k++)
            if (value_arguments(&call->instructions[i]) >> k & 1)
                last_uses[call->instructions[i].args[k]] = i;
    }
    last_uses[call->result] = call->instruction_count;
    if (call->kind == ND_KERNEL_SCATTER) last_uses[call->scatter_offset] = call->instruction_count;
}

/* Gives each value a place, which is free again after its last use. False if they run out. */
static bool assign_places(const nd_kernel_call *call, uint8_t *places) {
    int last_uses[ND_MAX_INSTRUCTIONS], busy_until[ND_INTERPRETER_VALUES] = {0};
    find_last_uses(call, last_uses);
    for (int i = 0; i < call->instruction_count; i++) {
        uint8_t place = 0;
        while (place < ND_INTERPRETER_VALUES && busy_until[place] > i) place++;
        if (place == ND_INTERPRETER_VALUES) return false;
        busy_until[place] = last_uses[i];
        places[i] = place;
    }
    return true;
}

static nd_bytecode encode(const nd_kernel_call *call, const uint8_t *places, int index) {
    const nd_instruction *instruction = &call->instructions[index];
    uint8_t args[3], dtype = instruction->dtype;
    for (int k = 0; k < 3; k++) {
        bool is_value = value_arguments(instruction) >> k & 1;
        args[k] = is_value ? places[instruction->args[k]] : instruction->args[k];
    }
    if (instruction->op >= ND_OP_CAST && instruction->op != ND_OP_WHERE) {
        dtype = call->instructions[instruction->args[0]].dtype;
        args[2] = instruction->dtype;
    }
    return (nd_bytecode){instruction->op, dtype, places[index], args[0], args[1], args[2]};
}

static bool folds(const nd_kernel_call *call) {
    return call->kind == ND_KERNEL_REDUCE || call->kind == ND_KERNEL_SCAN;
}

/* The product of the extents and `factor`, or the largest number if it is larger. */
static uint64_t times_points(const nd_kernel_call *call, uint64_t factor) {
    for (int d = 0; d < call->rank; d++)
        if (__builtin_mul_overflow(factor, (uint64_t)call->extents[d], &factor)) return UINT64_MAX;
    return factor;
}

uint64_t nd_interpreter_work(const nd_kernel_call *call) {
    return times_points(call, (uint64_t)call->instruction_count + POINT_WORK);
}

/* Kept points are folded apart from one another, so it changes no result to take them singly. */
static void arrange_fold(const nd_kernel_call *call, nd_arrangement *arrangement) {
    nd_kernel_form *form = &arrangement->form;
    const nd_geometry *geometry = &arrangement->grid.geometry;
    if (form->skeleton == ND_SKELETON_REDUCE_SHORT) form->unroll = 1;
    if (form->lane_space == 0) form->lanes = 1;
    form->lane_space = 1;
    nd_count_packs(call, arrangement);
    arrangement->grid.blocks =
        nd_divide_up(geometry->counts[0], (uint64_t)ND_BLOCK_THREADS >> geometry->group_shift);
    size_t bytes = geometry->splits * geometry->counts[0] * ND_INTERPRETER_STATE_BYTES;
    if (geometry->splits > 1 && bytes > arrangement->workspace_bytes)
        arrangement->workspace_bytes = bytes;
}

bool nd_interpreter_arrange(const nd_kernel_call *call, nd_arrangement *arrangement) {
    uint8_t places[ND_MAX_INSTRUCTIONS];
    uint64_t points = times_points(call, 1);
    if (points > INT64_MAX || !assign_places(call, places)) return false;
    nd_arrangement changed = *arrangement;
    if (folds(call)) {
        arrange_fold(call, &changed);
    } else {
        changed.grid.geometry.counts[1] = points;
        changed.grid.blocks = nd_divide_up(points, ND_BLOCK_THREADS);
    }
    if (changed.grid.blocks > INT32_MAX) return false;
    *arrangement = changed;
    return true;
}

static nd_interpreter_job job_of(const nd_kernel_call *call) {
    switch (call->kind) {
    case ND_KERNEL_MAP: return ND_JOB_MAP;
    case ND_KERNEL_SCAN: return ND_JOB_SCAN;
    case ND_KERNEL_SCATTER:
        return call->reduction == ND_REDUCE_MAX ? ND_JOB_SCATTER_LARGEST : ND_JOB_SCATTER;
    default: return call->reduction >= ND_REDUCE_ARGMIN ? ND_JOB_FIND_POSITION : ND_JOB_REDUCE;
    }
}

static void pack_program(const nd_kernel_call *call, nd_interpreter_parameters *parameters) {
    static const uint8_t merge_ops[] = {
        [ND_REDUCE_SUM] = ND_OP_ADD,        [ND_REDUCE_PROD] = ND_OP_MUL,
        [ND_REDUCE_MIN] = ND_OP_MINIMUM,    [ND_REDUCE_MAX] = ND_OP_MAXIMUM,
        [ND_REDUCE_ARGMIN] = ND_OP_MINIMUM, [ND_REDUCE_ARGMAX] = ND_OP_MAXIMUM};
    uint8_t places[ND_MAX_INSTRUCTIONS] = {0};
    (void)assign_places(call, places); /* it succeeded when the call was arranged */
    for (int i = 0; i < call->instruction_count; i++)
        parameters->program[i] = encode(call, places, i);
    parameters->instruction_count = (uint8_t)call->instruction_count;
    parameters->result = places[call->result];
    parameters->result_dtype = call->instructions[call->result].dtype;
    if (call->kind == ND_KERNEL_SCATTER) parameters->scatter_offset = places[call->scatter_offset];
    if (folds(call)) parameters->merge_op = merge_ops[call->reduction];
    memcpy(parameters->scalars, call->scalars, (size_t)call->scalar_count * sizeof(nd_element));
}

void nd_interpreter_pack(const nd_kernel_call *call, int lanes, int unroll,
                         nd_interpreter_parameters *parameters) {
    *parameters = (nd_interpreter_parameters){
        .rank = (uint8_t)call->rank,
        .kept_rank = folds(call) ? (uint8_t)call->kept_rank : 0,
        .lanes = (uint8_t)lanes,
        .unroll = (uint8_t)unroll,
        .job = (uint8_t)job_of(call),
        .output_dtype = (uint8_t)call->output.dtype,
    };
    pack_program(call, parameters);
    size_t bytes = (size_t)call->rank * sizeof(int64_t);
    memcpy(parameters->extents, call->extents, bytes);
    for (int k = 0; k <= call->input_count; k++) {
        const nd_kernel_operand *array = nd_operand_of(call, k);
        parameters->places[k] =
            (nd_operand_place){array->data, array->min_offset, array->max_offset};
        memcpy(parameters->strides[k], array->strides, bytes);
    }
}
