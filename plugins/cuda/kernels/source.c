#include "source.h"

#include "embedded.h"
#include "prebuild.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct writer {
    FILE *stream;
    bool failed;
    const nd_kernel_form *form;
    const nd_instruction *instructions;
} writer;

#define OP_ROW(NAME, value, name, arity, typing, kinds)                                            \
    [value] = {#name, (arity), ND_TYPING_##typing, (kinds)},
static const struct {
    const char *name;
    int arity;
    nd_typing typing;
    unsigned kinds;
} ops[UINT8_MAX + 1] = {ND_OP_TABLE(OP_ROW)};

static const struct {
    const char *header, *function;
} skeletons[] = {
    [ND_SKELETON_MAP] = {"map.cuh", "nd_map"},
    [ND_SKELETON_TILES] = {"map.cuh", "nd_map_tiles"},
    [ND_SKELETON_SCATTER] = {"map.cuh", "nd_scatter"},
    [ND_SKELETON_REDUCE_LONG] = {"reduce.cuh", "nd_reduce_long"},
    [ND_SKELETON_REDUCE_SHORT] = {"reduce.cuh", "nd_reduce_short"},
    [ND_SKELETON_SCAN] = {"scan.cuh", "nd_scan"},
};

static const char *const accesses[] = {[ND_ACCESS_NONE] = "NONE",
                                       [ND_ACCESS_STRIDED] = "STRIDED",
                                       [ND_ACCESS_PACKED] = "PACKED",
                                       [ND_ACCESS_UNIFORM] = "UNIFORM",
                                       [ND_ACCESS_TILED] = "TILED"};

__attribute__((format(printf, 2, 3))) static void emit(writer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    if (vfprintf(out->stream, format, arguments) < 0) out->failed = true;
    va_end(arguments);
}

static const char *name_of(nd_dtype dtype) { return nd_dtype_describe(dtype)->name; }
static bool is_half(nd_dtype dtype) { return dtype == ND_F16 || dtype == ND_BF16; }

/* What nd_widen_<dtype> returns. */
static nd_dtype widened(nd_dtype dtype) {
    if (dtype >= ND_I8 && dtype <= ND_I64) return ND_I64;
    if (dtype <= ND_U64) return ND_U64;
    if (dtype <= ND_F32) return ND_F32;
    return dtype == ND_F64 ? ND_F64 : ND_C128;
}

static void emit_operation(writer *out, const nd_instruction *instruction) {
    int arity = ops[instruction->op].arity;
    nd_dtype dtype = out->instructions[instruction->args[arity - 1]].dtype;
    if (is_half(instruction->dtype)) emit(out, "nd_narrow_%s(", name_of(instruction->dtype));
    emit(out, "nd_%s_%s(", ops[instruction->op].name, name_of(is_half(dtype) ? ND_F32 : dtype));
    for (int i = 0; i < arity; i++) {
        int value = instruction->args[i];
        if (is_half(out->instructions[value].dtype))
            emit(out, "nd_widen_%s(v%d)", name_of(dtype), value);
        else
            emit(out, "v%d", value);
        emit(out, i + 1 < arity ? ", " : ")");
    }
    if (is_half(instruction->dtype)) emit(out, ")");
}

static void emit_value(writer *out, const nd_instruction *instruction) {
    const char *type = name_of(instruction->dtype);
    const uint8_t *args = instruction->args;
    switch (instruction->op) {
    case ND_OP_LOAD: emit(out, "in.operand%d.lanes[lane]", args[0] + 1); break;
    case ND_OP_SCALAR: emit(out, "scalar<nd_%s>(p, %d)", type, args[0]); break;
    case ND_OP_INDEX: emit(out, "lane_offset(p, at, %d, lane)", args[0] + 1); break;
    case ND_OP_GATHER:
        emit(out, "*displaced<nd_%s>(p, at, %d, lane, v%d)", type, args[0] + 1, args[1]);
        break;
    case ND_OP_CAST: {
        nd_dtype source = out->instructions[args[0]].dtype;
        emit(out, "nd_cast_%s_from_%s(nd_widen_%s(v%d))", type, name_of(widened(source)),
             name_of(source), args[0]);
        break;
    }
    case ND_OP_WHERE: emit(out, "v%d ? v%d : v%d", args[0], args[1], args[2]); break;
    default: emit_operation(out, instruction);
    }
}

/* Marks the values whose bits are stored, or give copysign its sign. A fold sees to its result. */
static void find_exposed(const writer *out, bool *exposed) {
    exposed[out->form->result] = out->form->skeleton < ND_SKELETON_REDUCE_LONG;
    for (int i = out->form->instruction_count - 1; i >= 0; i--) {
        const nd_instruction *instruction = &out->instructions[i];
        if (instruction->op == ND_OP_COPYSIGN) exposed[instruction->args[1]] = true;
        if (instruction->op == ND_OP_WHERE && exposed[i])
            exposed[instruction->args[1]] = exposed[instruction->args[2]] = true;
    }
}

static bool computes_floats(const nd_instruction *instruction) {
    return instruction->op >= ND_OP_CAST && instruction->op != ND_OP_WHERE &&
           (nd_dtype_describe(instruction->dtype)->kind & ND_KINDS_INEXACT);
}

static void emit_evaluate(writer *out) {
    bool exposed[ND_MAX_INSTRUCTIONS] = {false};
    find_exposed(out, exposed);
    emit(out,
         "    static ND_DEVICE value evaluate(const parameters &p, const inputs &in,\n"
         "                                    const point &at, int lane, nd_i64 &scatter) {\n");
    for (int i = 0; i < out->form->instruction_count; i++) {
        const char *type = name_of(out->instructions[i].dtype);
        emit(out, "        const nd_%s v%d = ", type, i);
        if (exposed[i] && computes_floats(&out->instructions[i]))
            emit(out, "nd_canonical_%s", type);
        emit(out, "(");
        emit_value(out, &out->instructions[i]);
        emit(out, ");\n");
    }
    if (out->form->skeleton == ND_SKELETON_SCATTER)
        emit(out, "        scatter = v%d;\n", out->form->scatter_offset);
    emit(out, "        return v%d;\n    }\n", out->form->result);
}

static void emit_inputs(writer *out) {
    const nd_kernel_form *form = out->form;
    nd_dtype loaded[ND_MAX_OPERANDS] = {ND_DTYPE_NONE};
    for (int i = 0; i < form->instruction_count; i++)
        if (out->instructions[i].op == ND_OP_LOAD)
            loaded[out->instructions[i].args[0] + 1] = out->instructions[i].dtype;
    emit(out, "    struct inputs {\n");
    for (int k = 1; k <= form->input_count; k++)
        if (loaded[k])
            emit(out, "        nd_input<layout, %d, nd_%s, ND_ACCESS_%s> operand%d;\n", k,
                 name_of(loaded[k]), accesses[form->access[k]], k);
    emit(out, "        template <class Visit> ND_DEVICE void each(Visit visit) {\n");
    for (int k = 1; k <= form->input_count; k++)
        if (loaded[k]) emit(out, "            visit(operand%d);\n", k);
    emit(out, "        }\n    };\n");
}

static void emit_fold(writer *out, nd_dtype dtype) {
    static const char *const merges[] = {[ND_REDUCE_SUM] = "add",
                                         [ND_REDUCE_PROD] = "mul",
                                         [ND_REDUCE_MIN] = "minimum",
                                         [ND_REDUCE_MAX] = "maximum"};
    nd_reduction reduction = out->form->reduction;
    const char *type = name_of(dtype);
    if (reduction >= ND_REDUCE_ARGMIN) {
        emit(out,
             "    using fold = nd_fold_positions<value, index, nd_less_%s, nd_equal_%s, %d>;\n",
             type, type, reduction == ND_REDUCE_ARGMAX);
        return;
    }
    /* NumPy's sums start from 0, but its running sums from the first element. */
    const char *zero = out->form->skeleton == ND_SKELETON_SCAN ? "-0.0" : "0.0";
    emit(out, "    static ND_DEVICE value identity() { return ");
    if (reduction <= ND_REDUCE_PROD)
        emit(out, "nd_cast_%s_from_f64(%s); }\n", type, reduction == ND_REDUCE_SUM ? zero : "1.0");
    else
        emit(out, "nd_bound(value(), %d); }\n", reduction == ND_REDUCE_MIN);
    if (reduction <= ND_REDUCE_PROD && dtype >= ND_F32)
        emit(out, "    using fold = nd_fold_floats<value, identity, %d, %d>;\n",
             reduction == ND_REDUCE_PROD, out->form->terms);
    else
        emit(out, "    using fold = nd_fold_values<value, nd_%s_%s, identity, false>;\n",
             merges[reduction], type);
}

static void emit_program(writer *out) {
    const nd_kernel_form *form = out->form;
    nd_dtype dtype = out->instructions[form->result].dtype;
    emit(out, "#include \"scalar.h\"\n#include \"%s\"\n", skeletons[form->skeleton].header);
    emit(out, "using layout = nd_layout<%d, %d, %d, %d, %d, %d, %d>;\n", form->indexing,
         form->input_count + 1, form->scalar_count, nd_spaces_of(form->skeleton), form->lane_space,
         form->lanes, form->unroll);
    emit(out, "struct program : layout {\n    using value = nd_%s;\n", name_of(dtype));
    emit(out, "    using output = nd_output<layout, nd_%s, ND_ACCESS_%s>;\n",
         name_of(form->reduction >= ND_REDUCE_ARGMIN ? ND_I64 : dtype), accesses[form->access[0]]);
    if (form->skeleton == ND_SKELETON_TILES)
        emit(out, "    static constexpr int tile_side = %d;\n", form->tile_side);
    if (form->skeleton == ND_SKELETON_SCATTER)
        emit(out, "    static constexpr bool keeps_largest = %d;\n",
             form->reduction == ND_REDUCE_MAX);
    if (form->skeleton >= ND_SKELETON_REDUCE_LONG) emit_fold(out, dtype);
    emit_inputs(out);
    emit_evaluate(out);
    const char *function = skeletons[form->skeleton].function;
    int blocks = nd_resident_blocks(form, dtype);
    if (blocks > 0)
        emit(out, "};\nND_LEAN_KERNEL(" ND_MAIN_KERNEL ", program, %s, %d)\n", function, blocks);
    else
        emit(out, "};\nND_KERNEL(" ND_MAIN_KERNEL ", program, %s)\n", function);
    if (form->skeleton == ND_SKELETON_REDUCE_LONG)
        emit(out, "ND_KERNEL(" ND_PARTIALS_KERNEL ", program, nd_reduce_partials)\n");
}

/* The interpreter itself widens halves and chooses for WHERE. */
static bool has_function(int op, nd_dtype dtype) {
    if (ops[op].typing == ND_TYPING_RANDOM) return dtype == ND_U64;
    return (ops[op].kinds & nd_dtype_describe(dtype)->kind) && !is_half(dtype) && op != ND_OP_WHERE;
}

static void emit_tables(writer *out) {
    emit(out, "#define ND_EACH_DTYPE(X)");
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++)
        emit(out, " X(%d, nd_%s)", dtype, name_of(dtype));
    emit(out, "\n#define ND_EACH_WIDENING(X)");
    for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++)
        emit(out, " X(%d, %d, nd_widen_%s)", dtype, widened(dtype), name_of(dtype));
    emit(out, "\n#define ND_EACH_CAST(X)");
    for (nd_dtype target = ND_BOOL; target <= ND_C128; target++)
        for (nd_dtype wide = ND_BOOL; wide <= ND_C128; wide++)
            if (widened(wide) == wide)
                emit(out, " X(%d, %d, nd_cast_%s_from_%s)", target, wide, name_of(target),
                     name_of(wide));
    emit(out, "\n#define ND_EACH_OPERATION(X)");
    for (int op = 0; op <= UINT8_MAX; op++)
        for (nd_dtype dtype = ND_BOOL; dtype <= ND_C128; dtype++)
            if (has_function(op, dtype))
                emit(out, " X(%d, %d, nd_%s_%s)", op, dtype, ops[op].name, name_of(dtype));
    emit(out, "\n");
}

static void emit_interpreter(writer *out) {
#define OP_CONSTANT(NAME, ...) {"ND_OP_" #NAME, ND_OP_##NAME},
#define DTYPE_CONSTANT(NAME, ...) {"ND_" #NAME, ND_##NAME},
    static const struct {
        const char *name;
        int value;
    } constants[] = {OP_CONSTANT(SCALAR, 0) OP_CONSTANT(INDEX, 0) OP_CONSTANT(
        GATHER, 0) OP_CONSTANT(CAST, 0) ND_OP_TABLE(OP_CONSTANT) ND_DTYPE_TABLE(DTYPE_CONSTANT)};
    for (size_t i = 0; i < sizeof constants / sizeof constants[0]; i++)
        emit(out, "constexpr unsigned %s = %d;\n", constants[i].name, constants[i].value);
    emit_tables(out);
    emit(out, "#include \"interpreter.cuh\"\nND_INTERPRETER(" ND_MAIN_KERNEL ")\n");
}

static char *write_text(void (*emit_all)(writer *), writer out) {
    char *text = NULL;
    size_t length = 0;
    out.stream = open_memstream(&text, &length);
    if (!out.stream) return NULL;
    emit_all(&out);
    if (fclose(out.stream) == 0 && !out.failed) return text;
    free(text);
    return NULL;
}

char *nd_source_generate(const nd_kernel_form *form, const nd_instruction *instructions) {
    return write_text(emit_program, (writer){.form = form, .instructions = instructions});
}

char *nd_source_interpreter(void) { return write_text(emit_interpreter, (writer){0}); }

nd_kernel_source nd_source_describe(const char *text) {
    return (nd_kernel_source){.size = sizeof(nd_kernel_source),
                              .text = text,
                              .entry = ND_MAIN_KERNEL,
                              .headers = nd_kernel_headers};
}

bool nd_kernel_list(int index, nd_kernel_source *source) {
    if (index == 0) *source = nd_source_describe(nd_source_interpreter());
    return index == 0;
}
