/* Random arrays. Each element follows from the seed and its place in C order. */
#include "elementwise.h"

#include <inttypes.h>
#include <math.h>
#include <nd/create.h>
#include <nd/dtype_info.h>

typedef struct stream {
    const char *name;
    nd_runtime *rt;
    int rank;
    const int64_t *shape;
    uint64_t seed;
} stream;

static nd_array *with_integer(const stream *self, nd_op op, const nd_array *array, int64_t value) {
    return nd_binary(self->name, op, array, nd_scalar_int(self->rt, value));
}

/* Draw number `which` of the `count` that each element takes. */
static nd_array *draw(const stream *self, nd_op op, int which, int count) {
    nd_geometry geometry;
    if (nd_geometry_make(self->rank, self->shape, ND_ORDER_C, &geometry) != ND_OK) return NULL;
    nd_array *counters = nd_offsets(self->name, self->rt, &geometry, 0);
    if (count > 1)
        counters =
            with_integer(self, ND_OP_ADD, with_integer(self, ND_OP_MUL, counters, count), which);
    if (!counters) return NULL;
    nd_source key = {.dtype = ND_U64, .cast_to = ND_U64, .scalar.integer = (int64_t)self->seed};
    nd_step step = {self->name,
                    op,
                    op == ND_OP_RANDOM_BITS ? ND_U64 : ND_F64,
                    2,
                    {nd_view_source(&counters->view, ND_U64), key}};
    return nd_define(self->rt, &step, step.dtype, self->rank, self->shape, ND_ORDER_C, 0);
}

/* One of the `count` parts of each element, in a real dtype. */
typedef nd_array *distribution(const stream *self, nd_dtype dtype, int part, int count);

static nd_array *uniform(const stream *self, nd_dtype dtype, int part, int count) {
    /* No more bits than the dtype holds exactly, so that nothing rounds up to 1. */
    int digits = dtype == ND_F64 ? 53 : dtype == ND_F32 ? 24 : dtype == ND_F16 ? 11 : 8;
    nd_array *top = with_integer(self, ND_OP_RIGHT_SHIFT,
                                 draw(self, ND_OP_RANDOM_BITS, part, count), 64 - digits);
    return nd_binary(self->name, ND_OP_MUL, nd_convert(self->name, top, dtype),
                     nd_scalar(self->rt, ldexp(1, -digits)));
}

static nd_array *normal(const stream *self, nd_dtype dtype, int part, int count) {
    nd_array *values = draw(self, ND_OP_RANDOM_NORMAL, part, count);
    if (count > 1)
        values = nd_binary(self->name, ND_OP_MUL, values, nd_scalar(self->rt, sqrt(1.0 / count)));
    return nd_convert(self->name, values, dtype);
}

static nd_array *floats(const stream *self, distribution *sample, nd_dtype dtype) {
    if (!nd_create_begin(self->name, self->rt, dtype)) return NULL;
    nd_dtype real = nd_dtype_real(dtype);
    nd_array *values = NULL;
    if (nd_dtype_kind(real) != ND_KIND_FLOAT)
        nd_set_error(ND_ERROR_DTYPE, "%s is no float or complex dtype", nd_dtype_name(dtype));
    else if (real == dtype)
        values = sample(self, dtype, 0, 1);
    else
        values = nd_from_parts(self->name, sample(self, real, 0, 2), sample(self, real, 1, 2));
    return nd_compose_end(self->name, self->rt, values);
}

nd_array *nd_uniform(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                     uint64_t seed) {
    return floats(&(stream){"uniform", rt, rank, shape, seed}, uniform, dtype);
}

nd_array *nd_normal(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape, uint64_t seed) {
    return floats(&(stream){"normal", rt, rank, shape, seed}, normal, dtype);
}

static nd_array *low_half(const stream *self, const nd_array *words) {
    return with_integer(self, ND_OP_BITWISE_AND, words, UINT32_MAX);
}

static nd_array *high_half(const stream *self, const nd_array *words) {
    return with_integer(self, ND_OP_RIGHT_SHIFT, words, 32);
}

/* (digit * (span + 1) + carry) / 2^32, for a digit of 32 bits and a carry of at most `span`. */
static nd_array *carry_on(const stream *self, const nd_array *digit, uint64_t span,
                          const nd_array *carry) {
    int64_t low = (int64_t)(span & UINT32_MAX) + 1, high = (int64_t)(span >> 32);
    nd_array *sum = with_integer(self, ND_OP_MUL, digit, low);
    if (carry) sum = nd_binary(self->name, ND_OP_ADD, sum, high ? low_half(self, carry) : carry);
    sum = high_half(self, sum);
    if (!high) return sum;
    if (carry) sum = nd_binary(self->name, ND_OP_ADD, sum, high_half(self, carry));
    return nd_binary(self->name, ND_OP_ADD, sum, with_integer(self, ND_OP_MUL, digit, high));
}

/* The whole part of span + 1 times a fraction of 128 random bits, by long multiplication. Unlike
 * rejection, this takes the same steps at every element. */
static nd_array *up_to(const stream *self, uint64_t span) {
    nd_array *carry = NULL;
    for (int digit = 0; digit < 4; digit += 2) {
        nd_array *bits = draw(self, ND_OP_RANDOM_BITS, digit / 2, 2);
        if (!(carry = carry_on(self, low_half(self, bits), span, carry)) ||
            !(carry = carry_on(self, high_half(self, bits), span, carry)))
            return NULL;
    }
    return carry;
}

static nd_status check_range(nd_dtype dtype, int64_t low, uint64_t span) {
    int64_t min = 0;
    uint64_t max = 1;
    if (!(nd_dtype_kind(dtype) & ND_KINDS_BITS))
        return nd_fail(ND_ERROR_DTYPE, "%s is no integer dtype", nd_dtype_name(dtype));
    if (dtype != ND_BOOL) ND_TRY(nd_iinfo(dtype, &min, &max));
    if (low >= min && (low < 0 || (uint64_t)low <= max) && span <= max - (uint64_t)low)
        return ND_OK;
    return nd_fail(ND_ERROR_DTYPE,
                   "%s does not hold %" PRId64 " and the %" PRIu64 " integers after it",
                   nd_dtype_name(dtype), low, span);
}

nd_array *nd_integers_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                         int64_t low, uint64_t span, uint64_t seed) {
    const stream self = {"integers", rt, rank, shape, seed};
    if (!nd_create_begin(self.name, rt, dtype)) return NULL;
    nd_array *steps = check_range(dtype, low, span) == ND_OK ? up_to(&self, span) : NULL;
    nd_array *values = with_integer(&self, ND_OP_ADD, nd_convert(self.name, steps, ND_I64), low);
    return nd_compose_end(self.name, rt, nd_convert(self.name, values, dtype));
}

nd_array *nd_integers(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape, int64_t low,
                      int64_t high, uint64_t seed) {
    if (nd_runtime_check("integers", rt) != ND_OK) return NULL;
    if (low < high)
        return nd_integers_ex(rt, dtype, rank, shape, low, (uint64_t)high - (uint64_t)low - 1,
                              seed);
    nd_set_error(ND_ERROR_ARGUMENT, "integers: there are none from %" PRId64 " up to %" PRId64, low,
                 high);
    return NULL;
}
