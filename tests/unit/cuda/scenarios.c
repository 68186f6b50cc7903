#include "scenarios.h"

#include "harness.h"
#include "scalar.h"

#include <string.h>

enum { MARGIN = 32 }; /* elements on each side of an operand */

uint8_t add_instruction(nd_kernel_call *call, nd_op op, nd_dtype dtype, int a, int b, int c) {
    require(call->instruction_count < ND_MAX_INSTRUCTIONS);
    call->instructions[call->instruction_count] =
        (nd_instruction){(uint8_t)op, (uint8_t)dtype, {(uint8_t)a, (uint8_t)b, (uint8_t)c}};
    call->result = call->instruction_count++;
    return (uint8_t)call->result;
}

void store_number(nd_dtype dtype, double re, double im, void *element) {
    union {
        int64_t integer; /* little-endian, so its first bytes are the narrower integers */
        nd_f16 half;
        float singles[2];
        double doubles[2];
    } number = {.doubles = {re, im}};
    if (dtype <= ND_U64) number.integer = (int64_t)re;
    if (dtype == ND_F16) number.half = nd_narrow_f16((float)re);
    if (dtype == ND_BF16) number.half = nd_narrow_bf16((float)re);
    if (dtype == ND_F32 || dtype == ND_C64)
        memcpy(number.singles, (float[]){(float)re, (float)im}, sizeof number.singles);
    memcpy(element, &number, (size_t)nd_bytes_of(dtype));
}

static uint8_t load(nd_kernel_call *call, nd_op op, nd_dtype dtype, int input) {
    if (call->input_count <= input) call->input_count = input + 1;
    call->inputs[input].dtype = op == ND_OP_INDEX ? ND_DTYPE_NONE : dtype;
    return add_instruction(call, op, dtype, input, 0, 0);
}

static uint8_t scalar(nd_kernel_call *call, nd_dtype dtype) {
    store_number(dtype, 2, -5, &call->scalars[0]);
    call->scalar_count = 1;
    return add_instruction(call, ND_OP_SCALAR, dtype, 0, 0, 0);
}

static void write_program(const scenario *scene, nd_kernel_call *call) {
    nd_dtype dtype = scene->input;
    if (scene->recipe == FILL) {
        scalar(call, dtype);
        return;
    }
    if (scene->recipe == GATHERED || scene->recipe == MARKED)
        call->scatter_offset = load(call, ND_OP_LOAD, ND_I64, 1);
    call->inputs[0].dtype = dtype;
    if (scene->recipe == GATHERED)
        add_instruction(call, ND_OP_GATHER, dtype, 0, call->scatter_offset, 0);
    else if (scene->recipe == MARKED && scene->reduction == ND_REDUCE_NONE)
        scalar(call, dtype);
    else
        load(call, ND_OP_LOAD, dtype, 0);
    int value = call->result;
    if (scene->recipe == NUMBERED)
        add_instruction(call, ND_OP_ADD, dtype, value, load(call, ND_OP_INDEX, ND_I64, 1), 0);
    if (scene->recipe == PRODUCT || scene->recipe == AFFINE)
        value = add_instruction(call, ND_OP_MUL, dtype, value, load(call, ND_OP_LOAD, dtype, 1), 0);
    if (scene->recipe == AFFINE)
        add_instruction(call, ND_OP_ADD, dtype, value, scalar(call, dtype), 0);
    if (scene->result != dtype)
        add_instruction(call, ND_OP_CAST, scene->result, call->result, 0, 0);
}

/* The dimension that is `position` from the fastest. */
static int dimension_at(layout how, int rank, int position) {
    if (how == FORTRAN) return position;
    return rank - 1 - (how == TRANSPOSED && position < 2 ? 1 - position : position);
}

static void lay_out(trial *made, int index, layout how, int rank) {
    nd_kernel_operand *operand = index == 0 ? &made->call.output : &made->call.inputs[index - 1];
    int64_t step = how == BACKWARDS ? -2 : 1;
    for (int position = 0; position < rank; position++) {
        int d = dimension_at(how, rank, position);
        if (position == 0 ? how == ONE_COLUMN : how == ONE_ROW) continue;
        operand->strides[d] = step;
        *(step < 0 ? &operand->min_offset : &operand->max_offset) +=
            (made->call.extents[d] - 1) * step;
        step *= made->call.extents[d];
        if (position == 0 && (how == PADDED || how == TRANSPOSED)) step = (step + 15) / 16 * 16;
    }
    size_t bytes = (size_t)nd_bytes_of(operand->dtype);
    size_t origin = (size_t)(MARGIN + (how == SHIFTED) - operand->min_offset);
    made->origin_bytes[index] = origin * bytes;
    made->block_bytes[index] = (origin + (size_t)operand->max_offset + MARGIN) * bytes;
    operand->alignment = 1U << __builtin_ctzll(made->origin_bytes[index] | 16);
}

static nd_kernel_kind kind_of(nd_skeleton skeleton) {
    if (skeleton == ND_SKELETON_SCATTER) return ND_KERNEL_SCATTER;
    if (skeleton == ND_SKELETON_SCAN) return ND_KERNEL_SCAN;
    return skeleton <= ND_SKELETON_TILES ? ND_KERNEL_MAP : ND_KERNEL_REDUCE;
}

void make_trial(const scenario *scene, int multiprocessors, uint64_t *seed, trial *made) {
    *made = (trial){.call = {.size = sizeof made->call,
                             .kind = kind_of(scene->skeleton),
                             .reduction = scene->reduction,
                             .kept_rank = scene->kept_rank}};
    nd_kernel_call *call = &made->call;
    for (; call->rank < (int)COUNT(scene->extents) && scene->extents[call->rank]; call->rank++) {
        int64_t extent = scene->extents[call->rank];
        if (extent < 0) extent *= -multiprocessors;
        if (seed)
            extent = 2 + (random_below(seed, extent - 1) >>
                          (random_below(seed, 3) ? 0 : random_below(seed, 12)));
        call->extents[call->rank] = extent;
    }
    write_program(scene, call);
    call->output.dtype = scene->reduction >= ND_REDUCE_ARGMIN ? ND_I64 : scene->result;
    lay_out(made, 0, scene->layouts[0],
            call->kind == ND_KERNEL_REDUCE ? call->kept_rank : call->rank);
    for (int k = 1; k <= call->input_count; k++) lay_out(made, k, scene->layouts[k], call->rank);
}

void fill_block(const scenario *scene, const trial *made, int operand, uint64_t *seed,
                void *block) {
    nd_dtype dtype = nd_operand_of(&made->call, operand)->dtype;
    size_t bytes = (size_t)nd_bytes_of(dtype), size = made->block_bytes[operand];
    bool sums = scene->reduction == ND_REDUCE_SUM || scene->reduction == ND_REDUCE_PROD;
    bool has_nan = operand == 1 && strstr(scene->name, "NaN") && random_below(seed, 2);
    int64_t spread = sums ? 2 : bytes <= 2 ? 60 : 1000;
    for (size_t at = 0; at < size; at += bytes) {
        /* Odd, so that a product of integers never wraps to 0. */
        double re = (double)(2 * (random_below(seed, 2 * spread) - spread) + 1);
        double im = dtype >= ND_C64 ? (double)(2 * random_below(seed, spread) + 1) : 0;
        store_number(dtype, has_nan && random_below(seed, 700) == 0 ? NAN : re, im,
                     (char *)block + at);
    }
}
