/* Runs a program at one point, with the scalar functions that its compiled form calls.
 *
 * The source that includes this defines the ND_OP_ and dtype numbers, and the tables
 * ND_EACH_DTYPE, ND_EACH_WIDENING, ND_EACH_CAST and ND_EACH_OPERATION. */
#pragma once

#include "canonical.cuh"
#include "interpreter_parameters.h"
#include "scalar.h"

/* One copy of these serves every kind of kernel. */
#define ND_SHARED_CODE __device__ __noinline__

/* A value of any dtype, in the first bytes. */
struct alignas(8) nd_cell {
    nd_u64 words[2];
};

template <class T> ND_DEVICE nd_cell nd_to_cell(T value) {
    nd_cell cell = {};
    memcpy(&cell, &value, sizeof value);
    return cell;
}

template <class T> ND_DEVICE T nd_from_cell(nd_cell cell) {
    T value;
    memcpy(&value, &cell, sizeof value);
    return value;
}

template <class R, class T> ND_DEVICE nd_cell nd_call(R (*function)(T), nd_cell a, nd_cell) {
    return nd_to_cell(function(nd_from_cell<T>(a)));
}

template <class R, class T> ND_DEVICE nd_cell nd_call(R (*function)(T, T), nd_cell a, nd_cell b) {
    return nd_to_cell(function(nd_from_cell<T>(a), nd_from_cell<T>(b)));
}

ND_DEVICE constexpr unsigned nd_pair(unsigned first, unsigned dtype) { return first << 4 | dtype; }

#define ND_FUNCTION_CASE(first, dtype, function)                                                   \
    case nd_pair(first, dtype): return nd_call(function, a, b);

ND_SHARED_CODE nd_cell nd_apply(unsigned op, unsigned dtype, nd_cell a, nd_cell b) {
    switch (nd_pair(op, dtype)) { ND_EACH_OPERATION(ND_FUNCTION_CASE) }
    return a;
}

ND_SHARED_CODE nd_cell nd_convert(unsigned to, unsigned from, nd_cell a) {
#define ND_WIDENING_CASE(source, wide, function)                                                   \
    case source: a = nd_call(function, a, b), from = wide; break;
    const nd_cell b = {};
    switch (from) { ND_EACH_WIDENING(ND_WIDENING_CASE) }
    switch (nd_pair(to, from)) { ND_EACH_CAST(ND_FUNCTION_CASE) }
    return a;
}

ND_DEVICE nd_cell nd_read(unsigned dtype, const void *data, nd_i64 offset) {
#define ND_READ_CASE(number, type)                                                                 \
    case number: return nd_to_cell(((const type *)data)[offset]);
    switch (dtype) { ND_EACH_DTYPE(ND_READ_CASE) }
    return {};
}

ND_SHARED_CODE void nd_write(unsigned dtype, void *data, nd_i64 offset, nd_cell value) {
#define ND_WRITE_CASE(number, type)                                                                \
    case number: ((type *)data)[offset] = nd_from_cell<type>(value); break;
    switch (dtype) { ND_EACH_DTYPE(ND_WRITE_CASE) }
}

ND_SHARED_CODE nd_cell nd_canonical_cell(unsigned dtype, nd_cell a) {
    switch (dtype) {
    case ND_F16: return nd_call(nd_canonical_f16, a, a);
    case ND_BF16: return nd_call(nd_canonical_bf16, a, a);
    case ND_F32: return nd_call(nd_canonical_f32, a, a);
    case ND_F64: return nd_call(nd_canonical_f64, a, a);
    case ND_C64: return nd_call(nd_canonical_c64, a, a);
    case ND_C128: return nd_call(nd_canonical_c128, a, a);
    default: return a;
    }
}

ND_DEVICE bool nd_is_half(unsigned dtype) { return dtype == ND_F16 || dtype == ND_BF16; }

ND_DEVICE nd_cell nd_operate(nd_bytecode code, nd_cell a, nd_cell b) {
    if (!nd_is_half(code.dtype)) return nd_apply(code.op, code.dtype, a, b);
    nd_cell wide = nd_apply(code.op, ND_F32, nd_convert(ND_F32, code.dtype, a),
                            nd_convert(ND_F32, code.dtype, b));
    return nd_is_half(code.c) ? nd_convert(code.c, ND_F32, wide) : wide;
}

/* The offset of a point that is `flat`, in C order, in the dimensions from `first` up to `end`. */
ND_DEVICE nd_i64 nd_offset_within(const nd_interpreter_parameters &p, int operand, int first,
                                  int end, nd_u64 flat) {
    nd_i64 offset = 0;
#pragma unroll 1
    for (int d = end - 1; d >= first; d--) {
        nd_u64 rest = d == first ? 0 : flat / p.extents[d];
        offset += (nd_i64)(flat - rest * p.extents[d]) * p.strides[operand][d];
        flat = rest;
    }
    return offset;
}

ND_SHARED_CODE nd_i64 nd_offset_of(const nd_interpreter_parameters &p, int operand, nd_u64 row,
                                   nd_u64 position) {
    return nd_offset_within(p, operand, 0, p.kept_rank, row) +
           nd_offset_within(p, operand, p.kept_rank, p.rank, position);
}

struct nd_outcome {
    nd_cell value;
    nd_i64 scatter_offset;
};

/* Arguments that an instruction lacks name place 0. */
ND_SHARED_CODE nd_outcome nd_interpret(const nd_interpreter_parameters &p, nd_u64 row,
                                       nd_u64 position) {
    nd_cell values[ND_INTERPRETER_VALUES];
    values[0] = {};
#pragma unroll 1
    for (int i = 0; i < p.instruction_count; i++) {
        const nd_bytecode code = p.program[i];
        nd_cell value;
        if (code.op == ND_OP_SCALAR) {
            value = {{p.scalars[code.a][0], p.scalars[code.a][1]}};
        } else if (code.op == ND_OP_CAST) {
            value = nd_canonical_cell(code.c, nd_convert(code.c, code.dtype, values[code.a]));
        } else if (code.op == ND_OP_WHERE) {
            value = values[nd_from_cell<nd_bool>(values[code.a]) ? code.b : code.c];
        } else if (code.op > ND_OP_CAST) {
            value = nd_canonical_cell(code.c, nd_operate(code, values[code.a], values[code.b]));
        } else {
            const nd_operand_place &place = p.places[code.a + 1];
            nd_i64 offset = nd_offset_of(p, code.a + 1, row, position);
            if (code.op == ND_OP_GATHER)
                offset = nd_displace(place, offset, nd_from_cell<nd_i64>(values[code.b]));
            value = code.op == ND_OP_INDEX ? nd_to_cell(offset)
                                           : nd_read(code.dtype, place.data, offset);
        }
        values[code.target] = value;
    }
    return {values[p.result], nd_from_cell<nd_i64>(values[p.scatter_offset])};
}
