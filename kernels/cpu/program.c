#include "program.h"

enum { SLOW_OP_COST = 12, PINNED = ND_MAX_STEPS };

#define ARITY(NAME, value, name, arity, typing, kinds) [value] = (arity),
static const uint8_t arities[ND_OP_SLOTS] = {ND_OP_TABLE(ARITY)};

static bool is_half(nd_dtype dtype) { return dtype == ND_F16 || dtype == ND_BF16; }

static int add_step(nd_program *program, nd_tile_step_kind kind, nd_dtype dtype, int source) {
    int index = program->step_count++;
    program->steps[index] = (nd_tile_step){.kind = (uint8_t)kind,
                                           .dtype = (uint8_t)dtype,
                                           .source = (uint8_t)source,
                                           .last_use = (uint16_t)index};
    size_t bytes = nd_dtype_describe(dtype)->bytes;
    if (bytes > program->widest) program->widest = bytes;
    program->cost += kind != ND_STEP_SCALAR;
    return index;
}

static int add_argument(nd_program *program, int index, int argument) {
    nd_tile_step *step = &program->steps[index];
    step->args[step->arity++] = (uint16_t)argument;
    program->steps[argument].last_use = (uint16_t)index;
    return index;
}

static int add_loop(nd_program *program, nd_map_loop loop, nd_dtype dtype) {
    int index = add_step(program, ND_STEP_LOOP, dtype, 0);
    program->steps[index].loop = loop;
    return index;
}

static int add_cast(nd_program *program, int value, nd_dtype target) {
    nd_dtype source = program->steps[value].dtype;
    if (source == target) return value;
    nd_dtype wide = nd_wide_dtype(source), next = source == wide ? target : wide;
    int cast = add_loop(program, program->loops->cast[source][next], next);
    return add_cast(program, add_argument(program, cast, value), target);
}

static bool is_scalar_two(const nd_program *program, int value) {
    const nd_tile_step *step = &program->steps[value];
    if (step->kind != ND_STEP_SCALAR || step->is_input) return false;
    union {
        nd_element element;
        float single;
    } scalar = {program->call->scalars[step->source]};
    return step->dtype == ND_F32 ? scalar.single == 2
                                 : step->dtype == ND_F64 && scalar.element.parts[0] == 2;
}

static int add_operation(nd_program *program, const nd_instruction *instruction,
                         const int *values) {
    int op = instruction->op, arity = op < ND_OP_SLOTS ? arities[op] : 0, args[3] = {0};
    if (arity == 0) return add_loop(program, NULL, instruction->dtype);
    for (int i = 0; i < arity; i++) args[i] = values[instruction->args[i]];
    if (op == ND_OP_POW && is_scalar_two(program, args[1])) {
        op = ND_OP_MUL;
        args[1] = args[0];
    }
    nd_dtype operands = program->steps[args[arity - 1]].dtype, result = instruction->dtype;
    if (is_half(operands) && op == ND_OP_WHERE) {
        operands = ND_U16;
    } else if (is_half(operands)) {
        operands = ND_F32;
        for (int i = 0; i < arity; i++) args[i] = add_cast(program, args[i], ND_F32);
        if (is_half(result)) result = ND_F32;
    }
    int step = add_loop(program, program->loops->map[op][operands], result);
    for (int i = 0; i < arity; i++) add_argument(program, step, args[i]);
    if (op > ND_OP_SQRT || (op >= ND_OP_FLOOR_DIVIDE && op <= ND_OP_POW))
        program->cost += SLOW_OP_COST;
    return add_cast(program, step, instruction->dtype);
}

static int add_load(nd_program *program, nd_dtype dtype, int source) {
    bool is_uniform = true;
    for (int d = 0; is_uniform && d < program->call->rank; d++)
        is_uniform = program->call->inputs[source].strides[d] == 0;
    int index = add_step(program, is_uniform ? ND_STEP_SCALAR : ND_STEP_LOAD, dtype, source);
    program->steps[index].is_input = true;
    return index;
}

static int add_instruction(nd_program *program, const nd_instruction *instruction,
                           const int *values) {
    nd_dtype dtype = instruction->dtype;
    int first = instruction->args[0];
    switch (instruction->op) {
    case ND_OP_LOAD: return add_load(program, dtype, first);
    case ND_OP_SCALAR: return add_step(program, ND_STEP_SCALAR, dtype, first);
    case ND_OP_INDEX: return add_step(program, ND_STEP_INDEX, dtype, first);
    case ND_OP_CAST: return add_cast(program, values[first], dtype);
    case ND_OP_GATHER:
        program->cost += SLOW_OP_COST;
        return add_argument(program, add_step(program, ND_STEP_GATHER, dtype, first),
                            values[instruction->args[1]]);
    default: return add_operation(program, instruction, values);
    }
}

/* A slot is reused once its value is dead, the warmest first. Scalars are spread over their slots
 * before the first tile, so they share with nothing. */
static void assign_slots(nd_program *program) {
    uint16_t vacant[ND_MAX_STEPS];
    int vacancies = 0;
    program->steps[program->result].last_use = PINNED;
    program->steps[program->scatter_offset].last_use = PINNED;
    for (int i = 0; i < program->step_count; i++) {
        nd_tile_step *step = &program->steps[i];
        if (step->kind == ND_STEP_SCALAR) step->last_use = PINNED;
        bool reuses = vacancies > 0 && step->kind != ND_STEP_SCALAR;
        step->slot = reuses ? vacant[--vacancies] : (uint16_t)program->slot_count++;
        for (int j = 0; j < step->arity; j++) {
            nd_tile_step *argument = &program->steps[step->args[j]];
            if (argument->last_use != i) continue;
            vacant[vacancies++] = argument->slot;
            argument->last_use = PINNED; /* it may be the next argument too */
        }
    }
}

bool nd_program_lower(nd_program *program, const nd_loops *loops, const nd_kernel_call *call) {
    program->call = call;
    program->loops = loops;
    program->step_count = program->slot_count = 0;
    program->cost = 1;
    program->widest = 1;
    int offset = call->kind == ND_KERNEL_SCATTER ? call->scatter_offset : call->result;
    int values[ND_MAX_INSTRUCTIONS];
    for (int i = 0; i <= call->result || i <= offset; i++)
        values[i] = add_instruction(program, &call->instructions[i], values);
    for (int i = 0; i < program->step_count; i++)
        if (program->steps[i].kind == ND_STEP_LOOP && !program->steps[i].loop) return false;
    program->result = values[call->result];
    program->scatter_offset = values[offset];
    assign_slots(program);
    return true;
}
