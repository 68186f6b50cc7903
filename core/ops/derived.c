/* Element-wise functions that choose among the table's ops, or combine them. */
#include "elementwise.h"
#include "reduce.h"

#include <nd/create.h>
#include <nd/ops.h>

static unsigned kind_of(const nd_array *array) { return nd_dtype_kind(nd_array_dtype(array)); }

static bool is_weak_integer(const nd_array *array) {
    return array->is_weak && array->view.shape->dtype == ND_I64;
}

static bool may_be_negative(const nd_array *array) {
    if (is_weak_integer(array)) return array->view.buffer->constant.integer < 0;
    return kind_of(array) == ND_KIND_INT && !nd_dtype_is_unsigned(array->view.shape->dtype);
}

/* Their common dtype, f64, would round. A negative value settles it, and the rest fit in u64. */
static nd_array *compare_with_u64(const char *name, nd_op op, const nd_array *a,
                                  const nd_array *b) {
    nd_runtime *rt = a->rt;
    bool signed_first = may_be_negative(a);
    nd_array *wide = nd_convert(name, signed_first ? a : b, ND_I64);
    nd_array *bits = nd_convert(name, wide, ND_U64);
    nd_array *otherwise = nd_binary(name, op, signed_first ? bits : a, signed_first ? b : bits);
    bool if_negative = op == ND_OP_NOT_EQUAL || (op != ND_OP_EQUAL && signed_first);
    nd_array *negative = nd_binary(name, ND_OP_LESS, wide, nd_scalar_int(rt, 0));
    return nd_choose(name, negative, nd_full(rt, ND_BOOL, 0, NULL, if_negative), otherwise);
}

static bool overflows(const nd_array *scalar, const nd_array *other) {
    return is_weak_integer(scalar) && kind_of(other) == ND_KIND_INT &&
           !nd_integer_fits(scalar->view.buffer->constant.integer, other->view.shape->dtype);
}

static nd_array *compare(const char *name, nd_op op, const nd_array *a, const nd_array *b) {
    const nd_array *both[] = {a, b};
    if (nd_arrays_check(name, both, 2) != ND_OK) return NULL;
    bool mixed = (nd_array_dtype(a) == ND_U64 && may_be_negative(b)) ||
                 (nd_array_dtype(b) == ND_U64 && may_be_negative(a));
    if (!mixed && !overflows(a, b) && !overflows(b, a)) return nd_apply(name, op, both);
    if (!nd_compose_begin(name, both, 2)) return NULL;
    return nd_compose_end(
        name, a->rt,
        mixed ? compare_with_u64(name, op, a, b)
              : nd_binary(name, op, nd_convert(name, a, ND_I64), nd_convert(name, b, ND_I64)));
}

nd_array *nd_equal(const nd_array *a, const nd_array *b) {
    return compare("equal", ND_OP_EQUAL, a, b);
}

nd_array *nd_not_equal(const nd_array *a, const nd_array *b) {
    return compare("not_equal", ND_OP_NOT_EQUAL, a, b);
}

nd_array *nd_less(const nd_array *a, const nd_array *b) {
    return compare("less", ND_OP_LESS, a, b);
}

nd_array *nd_less_equal(const nd_array *a, const nd_array *b) {
    return compare("less_equal", ND_OP_LESS_EQUAL, a, b);
}

/* With the operands swapped, the result still belongs on the first one's device. */
static nd_array *compare_swapped(const char *name, nd_op op, const nd_array *a, const nd_array *b) {
    nd_array *result = compare(name, op, b, a);
    if (result) result->view.buffer->device = nd_arrays_device((const nd_array *[]){a, b}, 2);
    return result;
}

nd_array *nd_greater(const nd_array *a, const nd_array *b) {
    return compare_swapped("greater", ND_OP_LESS, a, b);
}

nd_array *nd_greater_equal(const nd_array *a, const nd_array *b) {
    return compare_swapped("greater_equal", ND_OP_LESS_EQUAL, a, b);
}

static nd_array *logic(const char *name, nd_op op, const nd_array *a, const nd_array *b) {
    if (!nd_compose_begin(name, (const nd_array *[]){a, b}, 2)) return NULL;
    return nd_compose_end(
        name, a->rt,
        nd_binary(name, op, nd_convert(name, a, ND_BOOL), nd_convert(name, b, ND_BOOL)));
}

nd_array *nd_logical_and(const nd_array *a, const nd_array *b) {
    return logic("logical_and", ND_OP_BITWISE_AND, a, b);
}

nd_array *nd_logical_or(const nd_array *a, const nd_array *b) {
    return logic("logical_or", ND_OP_BITWISE_OR, a, b);
}

nd_array *nd_logical_xor(const nd_array *a, const nd_array *b) {
    return logic("logical_xor", ND_OP_BITWISE_XOR, a, b);
}

nd_array *nd_logical_not(const nd_array *array) {
    nd_array *truth = nd_convert("logical_not", array, ND_BOOL);
    nd_array *result = nd_unary("logical_not", ND_OP_BITWISE_NOT, truth);
    nd_release(truth);
    return result;
}

nd_array *nd_where(const nd_array *condition, const nd_array *a, const nd_array *b) {
    return nd_choose("where", condition, a, b);
}

/* A bound past the end of an integer dtype cannot bind. */
static bool is_beyond(const nd_array *bound, const nd_array *array, bool above) {
    return overflows(bound, array) && (bound->view.buffer->constant.integer > 0) == above;
}

nd_array *nd_clip(const nd_array *array, const nd_array *low, const nd_array *high) {
    const nd_array *all[] = {array, low, high};
    if (!nd_compose_begin("clip", all, 3)) return NULL;
    nd_array *result = nd_astype(array, nd_common_dtype(all, 3));
    if (result && !is_beyond(low, result, false))
        result = nd_binary("clip", ND_OP_MAXIMUM, result, low);
    if (result && !is_beyond(high, result, true))
        result = nd_binary("clip", ND_OP_MINIMUM, result, high);
    return nd_compose_end("clip", array->rt, result);
}

nd_array *nd_square(const nd_array *array) {
    if (nd_array_dtype(array) == ND_BOOL) return nd_astype(array, ND_I8);
    return nd_binary("square", ND_OP_MUL, array, array);
}

nd_array *nd_positive(const nd_array *array) {
    nd_dtype dtype;
    if (nd_array_check("positive", array) != ND_OK ||
        nd_fail_in("positive", nd_op_dtype(ND_OP_NEGATIVE, &array, 1, &dtype)) != ND_OK)
        return NULL;
    return nd_copy(array);
}

nd_array *nd_reciprocal(const nd_array *array) {
    const char *name = "reciprocal";
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    return nd_compose_end(name, array->rt,
                          nd_binary(name, ND_OP_DIV, nd_scalar_int(array->rt, 1), array));
}

nd_array *nd_from_parts(const char *name, const nd_array *real, const nd_array *imaginary) {
    if (!imaginary) return NULL;
    nd_array *unit = nd_scalar_complex(imaginary->rt, 0, 1);
    return nd_binary(name, ND_OP_ADD, real, nd_binary(name, ND_OP_MUL, imaginary, unit));
}

/* The exponents are on the device, so a negative one is a late failure. */
static nd_array *checked_integer_power(const nd_array *a, const nd_array *b) {
    static const nd_check_kind kind = {
        "pow", ND_ERROR_DTYPE, "an integer to a negative integer power is no integer", NULL};
    if (!nd_compose_begin("pow", (const nd_array *[]){a, b}, 2)) return NULL;
    nd_array *power = nd_binary("pow", ND_OP_POW, a, b);
    if (power && power->view.shape->size > 0) {
        nd_array *negative = nd_binary("pow", ND_OP_LESS, b, nd_scalar_int(a->rt, 0));
        nd_array *code = nd_reduce("pow", negative, ND_REDUCE_MAX, ND_I32, ~0U, false);
        if (!code || nd_queue_watch(&power, 1, code, &kind) != ND_OK) power = NULL;
    }
    return nd_compose_end("pow", a->rt, power);
}

nd_array *nd_pow(const nd_array *a, const nd_array *b) {
    if (nd_arrays_check("pow", (const nd_array *[]){a, b}, 2) != ND_OK) return NULL;
    const nd_element *exponent = &b->view.buffer->constant;
    if (is_weak_integer(b) && exponent->integer < 0 && (kind_of(a) & ND_KINDS_BITS)) {
        nd_set_error(ND_ERROR_DTYPE, "pow: %s to a negative integer power is no integer",
                     nd_dtype_name(nd_array_dtype(a)));
        return NULL;
    }
    if (may_be_negative(b) &&
        nd_dtype_kind(nd_common_dtype((const nd_array *[]){a, b}, 2)) == ND_KIND_INT)
        return checked_integer_power(a, b);
    /* NumPy's shortcuts, of which the root differs from pow at -0 and -inf. */
    if (b->is_weak && (kind_of(a) & ND_KINDS_INEXACT) && kind_of(b) != ND_KIND_COMPLEX) {
        double power = is_weak_integer(b) ? (double)exponent->integer : exponent->parts[0];
        if (power == 2) return nd_binary("pow", ND_OP_MUL, a, a);
        if (power == 0.5 && nd_array_dtype(a) != ND_F16) return nd_unary("pow", ND_OP_SQRT, a);
    }
    return nd_binary("pow", ND_OP_POW, a, b);
}

/* For ops that change only some kinds of number. */
static nd_array *apply_to(unsigned kinds, const char *name, nd_op op, const nd_array *array) {
    return !nd_array_is_live(array) || (kind_of(array) & kinds) ? nd_unary(name, op, array)
                                                                : nd_copy(array);
}

nd_array *nd_floor(const nd_array *array) {
    return apply_to(ND_KINDS_INEXACT, "floor", ND_OP_FLOOR, array);
}

nd_array *nd_ceil(const nd_array *array) {
    return apply_to(ND_KINDS_INEXACT, "ceil", ND_OP_CEIL, array);
}

nd_array *nd_trunc(const nd_array *array) {
    return apply_to(ND_KINDS_INEXACT, "trunc", ND_OP_TRUNC, array);
}

nd_array *nd_round(const nd_array *array) {
    return apply_to(ND_KINDS_INEXACT | ND_KIND_BOOL, "round", ND_OP_ROUND, array);
}

nd_array *nd_conj(const nd_array *array) {
    if (nd_array_dtype(array) == ND_BOOL) return nd_astype(array, ND_I8);
    return apply_to(ND_KIND_COMPLEX, "conj", ND_OP_CONJ, array);
}

nd_array *nd_real(const nd_array *array) {
    return apply_to(ND_KIND_COMPLEX, "real", ND_OP_REAL, array);
}

nd_array *nd_imag(const nd_array *array) {
    if (!nd_array_is_live(array) || kind_of(array) == ND_KIND_COMPLEX)
        return nd_unary("imag", ND_OP_IMAG, array);
    if (!nd_compose_begin("imag", &array, 1)) return NULL;
    const nd_shape *shape = array->view.shape;
    return nd_compose_end("imag", array->rt,
                          nd_full_ex(array->rt, shape->dtype, shape->rank, shape->extents,
                                     nd_scalar_int(array->rt, 0), ND_ORDER_C,
                                     array->view.buffer->device));
}
