/* Functions of real floats that are chains of the table's ops. */
#include "elementwise.h"

#include <nd/dtype_info.h>
#include <nd/ops.h>

/* It runs inside a scope, on two arrays of one float dtype. */
typedef nd_array *formula(const char *name, const nd_array *a, const nd_array *b);

static nd_array *with_scalar(const char *name, nd_op op, const nd_array *array, double value) {
    return array ? nd_binary(name, op, array, nd_scalar(array->rt, value)) : NULL;
}

static nd_array *apply(const char *name, formula *compute, const nd_array *a, const nd_array *b) {
    const nd_array *both[] = {a, b};
    if (!nd_compose_begin(name, both, 2)) return NULL;
    nd_dtype dtype;
    nd_array *x = NULL, *y = NULL;
    if (nd_op_dtype(ND_OP_HYPOT, both, 2, &dtype) == ND_OK) {
        x = nd_convert(name, a, dtype);
        y = nd_convert(name, b, dtype);
    }
    nd_array *result = x && y ? compute(name, x, y) : NULL;
    if (result) result->view.buffer->device = nd_arrays_device(both, 2);
    return nd_compose_end(name, a->rt, result);
}

/* Multiplying or dividing a normal number by the float below 1 moves it by more than half a step
 * and at most a whole one, so it rounds to its neighbour. The smallest are evenly spaced. */
static nd_array *next_after(const char *name, const nd_array *from, const nd_array *to) {
    double eps, max, normal;
    if (nd_finfo(nd_array_dtype(from), &eps, &max, &normal) != ND_OK) return NULL;
    nd_array *size = nd_unary(name, ND_OP_ABS, from);
    nd_array *is_small = with_scalar(name, ND_OP_LESS, size, 2 * normal);
    nd_array *larger = nd_choose(name, is_small, with_scalar(name, ND_OP_ADD, size, eps * normal),
                                 with_scalar(name, ND_OP_DIV, size, 1 - eps / 2));
    nd_array *smaller = nd_choose(name, is_small, with_scalar(name, ND_OP_SUB, size, eps * normal),
                                  with_scalar(name, ND_OP_MUL, size, 1 - eps / 2));
    smaller = with_scalar(name, ND_OP_MINIMUM, smaller, max);
    nd_array *side = nd_choose(name, with_scalar(name, ND_OP_EQUAL, from, 0), to, from);
    nd_array *grows = nd_binary(name, ND_OP_NOT_EQUAL, nd_binary(name, ND_OP_LESS, from, to),
                                with_scalar(name, ND_OP_LESS, side, 0));
    nd_array *next = nd_binary(name, ND_OP_COPYSIGN, nd_choose(name, grows, larger, smaller), side);
    nd_array *arrives = nd_binary(name, ND_OP_BITWISE_OR, nd_binary(name, ND_OP_EQUAL, from, to),
                                  nd_unary(name, ND_OP_ISNAN, to));
    return nd_choose(name, arrives, to, next);
}

nd_array *nd_nextafter(const nd_array *a, const nd_array *b) {
    return apply("nextafter", next_after, a, b);
}

static nd_array *log_add_exp(const char *name, const nd_array *a, const nd_array *b) {
    nd_dtype dtype = nd_array_dtype(a), wide = nd_dtype_is_half(dtype) ? ND_F32 : dtype;
    nd_array *x = nd_convert(name, a, wide), *y = nd_convert(name, b, wide);
    nd_array *most = nd_binary(name, ND_OP_MAXIMUM, x, y);
    /* Equal infinities have no difference. */
    nd_array *gap =
        nd_choose(name, nd_binary(name, ND_OP_EQUAL, x, y), nd_scalar(a->rt, 0),
                  nd_binary(name, ND_OP_SUB, nd_binary(name, ND_OP_MINIMUM, x, y), most));
    nd_array *excess = nd_unary(name, ND_OP_LOG1P, nd_unary(name, ND_OP_EXP, gap));
    return nd_convert(name, nd_binary(name, ND_OP_ADD, most, excess), dtype);
}

nd_array *nd_logaddexp(const nd_array *a, const nd_array *b) {
    return apply("logaddexp", log_add_exp, a, b);
}

nd_array *nd_signbit(const nd_array *array) {
    const char *name = "signbit";
    if (!nd_compose_begin(name, &array, 1)) return NULL;
    nd_array *unit = nd_binary(name, ND_OP_COPYSIGN, nd_scalar(array->rt, 1), array);
    return nd_compose_end(name, array->rt, with_scalar(name, ND_OP_LESS, unit, 0));
}
