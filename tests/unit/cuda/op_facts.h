/* The table of ops, for tests that go through all of them. */
#ifndef ND_TEST_CUDA_OP_FACTS_H
#define ND_TEST_CUDA_OP_FACTS_H

#include <nd/plugin/kernels.h>

typedef struct op_facts {
    nd_op op;
    int arity;
    nd_typing typing;
    unsigned kinds;
} op_facts;

#define OP_FACTS(NAME, value, name, arity, typing, kinds)                                          \
    {ND_OP_##NAME, (arity), ND_TYPING_##typing, (kinds)},
static const op_facts ops[] = {ND_OP_TABLE(OP_FACTS)};

static inline bool op_takes(const op_facts *facts, nd_dtype dtype) {
    if (facts->typing == ND_TYPING_RANDOM) return dtype == ND_U64;
    return facts->kinds & nd_dtype_describe(dtype)->kind;
}

static inline nd_dtype result_dtype(const op_facts *facts, nd_dtype dtype) {
    if (facts->typing == ND_TYPING_BOOL) return ND_BOOL;
    if (facts->typing == ND_TYPING_REAL && dtype >= ND_C64)
        return dtype == ND_C64 ? ND_F32 : ND_F64;
    return facts->op == ND_OP_RANDOM_NORMAL ? ND_F64 : dtype;
}

#endif
