/* The dtypes as a table, from which a module can generate code for each. */
#ifndef ND_PLUGIN_DTYPE_TABLE_H
#define ND_PLUGIN_DTYPE_TABLE_H

#include <nd/dtype.h>
#include <nd/plugin/op_table.h>

/* clang-format off */
/* Expands to X(NAME, name, bytes, kind) for each dtype, where `kind` follows ND_KIND_. */
#define ND_DTYPE_TABLE(X)      \
    X(BOOL, bool,  1, BOOL)    \
    X(I8,   i8,    1, INT)     \
    X(I16,  i16,   2, INT)     \
    X(I32,  i32,   4, INT)     \
    X(I64,  i64,   8, INT)     \
    X(U8,   u8,    1, INT)     \
    X(U16,  u16,   2, INT)     \
    X(U32,  u32,   4, INT)     \
    X(U64,  u64,   8, INT)     \
    X(F16,  f16,   2, FLOAT)   \
    X(BF16, bf16,  2, FLOAT)   \
    X(F32,  f32,   4, FLOAT)   \
    X(F64,  f64,   8, FLOAT)   \
    X(C64,  c64,   8, COMPLEX) \
    X(C128, c128, 16, COMPLEX)
/* clang-format on */

/* A row of that table, as nd_dtype_describe gives it. */
typedef struct nd_dtype_facts {
    const char *name; /* such as "f32" */
    size_t bytes;     /* the size of one element */
    unsigned kind;    /* such as ND_KIND_FLOAT */
} nd_dtype_facts;

/* Returns a dtype's name, size and kind, since modules cannot call nd_dtype_size. A value that is
 * no dtype has 0 bytes and no kind. */
static inline const nd_dtype_facts *nd_dtype_describe(nd_dtype dtype) {
#define ND_DTYPE_FACTS(NAME, name, bytes, kind) {#name, (bytes), ND_KIND_##kind},
    static const nd_dtype_facts facts[] = {{"none", 0, 0}, ND_DTYPE_TABLE(ND_DTYPE_FACTS)};
#undef ND_DTYPE_FACTS
    return &facts[(size_t)dtype < sizeof facts / sizeof facts[0] ? dtype : ND_DTYPE_NONE];
}

#endif
