#include "elementwise.h"

#include "external.h"

#include <inttypes.h>
#include <nd/ops.h>
#include <string.h>

typedef struct op_row {
    int arity;
    nd_typing typing;
    unsigned kinds;
} op_row;

#define OP_ROW(NAME, value, name, arity, typing, kinds)                                            \
    [value] = {(arity), ND_TYPING_##typing, (kinds)},
static const op_row rows[] = {ND_OP_TABLE(OP_ROW)};
#undef OP_ROW

nd_dtype nd_common_dtype(const nd_array *const *arrays, int count) {
    nd_dtype strong = ND_DTYPE_NONE, weak = ND_DTYPE_NONE;
    /* Integers meet a float before one another: i8 and u8 each fit in f16, and i16 does not. */
    for (int i = 0; count > 2 && i < count; i++)
        if (!arrays[i]->is_weak && (nd_dtype_kind(arrays[i]->view.shape->dtype) & ND_KINDS_INEXACT))
            strong = arrays[i]->view.shape->dtype;
    for (int i = 0; i < count; i++) {
        nd_dtype dtype = arrays[i]->view.shape->dtype,
                 *so_far = arrays[i]->is_weak ? &weak : &strong;
        *so_far = *so_far && *so_far != dtype ? nd_dtype_promote(*so_far, dtype) : dtype;
    }
    /* Kinds are numbered in the order bool, int, float, complex. */
    if (nd_dtype_kind(weak) <= nd_dtype_kind(strong)) return strong;
    return nd_dtype_kind(strong) == ND_KIND_FLOAT ? nd_dtype_promote(strong, ND_C64) : weak;
}

bool nd_integer_fits(int64_t value, nd_dtype dtype) {
    int bits = 8 * (int)nd_dtype_bytes(dtype);
    if (nd_dtype_is_unsigned(dtype)) return value >= 0 && (bits == 64 || value >> bits == 0);
    return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

/* Converts here what C can, so that the kernel need not and is the same for 2 as for 2.0. */
static void convert_scalar(nd_source *source) {
    nd_element *value = &source->scalar;
    nd_dtype real = nd_dtype_real(source->cast_to);
    if (real != ND_F32 && real != ND_F64) return;
    double parts[2] = {source->dtype == ND_I64 ? (double)value->integer : value->parts[0],
                       source->dtype == ND_C128 ? value->parts[1] : 0};
    float narrow[2] = {source->dtype == ND_I64 ? (float)value->integer : (float)parts[0],
                       (float)parts[1]};
    *value = (nd_element){0};
    memcpy(value->bytes, real == ND_F32 ? (void *)narrow : parts, nd_dtype_bytes(source->cast_to));
    source->dtype = source->cast_to;
}

nd_status nd_array_source(const nd_array *array, nd_dtype cast_to, nd_source *source) {
    *source = nd_view_source(&array->view, cast_to);
    if (!array->view.buffer->is_constant) return ND_OK;
    source->view = (nd_view){0};
    source->scalar = array->view.buffer->constant;
    if (array->is_weak && source->dtype == ND_I64 && nd_dtype_kind(cast_to) == ND_KIND_INT &&
        !nd_integer_fits(source->scalar.integer, cast_to))
        return nd_fail(ND_ERROR_DTYPE, "the integer %" PRId64 " does not fit in %s",
                       source->scalar.integer, nd_dtype_name(cast_to));
    convert_scalar(source);
    return ND_OK;
}

nd_array *nd_define(nd_runtime *rt, const nd_step *step, nd_dtype dtype, int rank,
                    const int64_t *extents, nd_order order, int device) {
    nd_geometry geometry;
    const nd_shape *shape = NULL;
    if (nd_dtype_check(dtype) == ND_OK &&
        nd_geometry_make(rank, extents, order, &geometry) == ND_OK)
        shape = nd_shape_intern(rt->shapes, dtype, &geometry);
    if (!shape) return nd_result_of(step->name, NULL);
    nd_array *result = nd_queue_define(rt, step, shape, device);
    nd_shape_release(shape);
    return result;
}

/* NumPy takes the narrowest float that holds each integer argument, not their common dtype. */
static nd_dtype narrowest_float(const nd_array *const *arrays, int count) {
    nd_dtype dtype = ND_F16;
    for (int i = 0; i < count; i++)
        if (!arrays[i]->is_weak) dtype = nd_dtype_promote(dtype, arrays[i]->view.shape->dtype);
    return dtype;
}

nd_status nd_op_dtype(nd_op op, const nd_array *const *arrays, int count, nd_dtype *chosen) {
    nd_dtype common = nd_common_dtype(arrays, count);
    unsigned kinds = rows[op].kinds, kind = nd_dtype_kind(common);
    bool refuses_bool = op == ND_OP_SUB || op == ND_OP_NEGATIVE || op == ND_OP_SIGN;
    if (kind & kinds)
        *chosen = common;
    else if (kind == ND_KIND_BOOL && (kinds & ND_KIND_INT) && !refuses_bool)
        *chosen = ND_I8;
    else if ((kind & ND_KINDS_BITS) && !(kinds & ND_KIND_INT) && (kinds & ND_KIND_FLOAT))
        *chosen = op == ND_OP_DIV || common == ND_I64 ? ND_F64 : narrowest_float(arrays, count);
    else
        return nd_fail(ND_ERROR_DTYPE, "it is not defined for %s", nd_dtype_name(common));
    return ND_OK;
}

/* Some functions have a row of their own for complex numbers. */
static nd_op op_for(nd_op op, const nd_array *array) {
    if (nd_dtype_kind(array->view.shape->dtype) != ND_KIND_COMPLEX) return op;
    switch (op) {
    case ND_OP_EXPM1: return ND_OP_COMPLEX_EXPM1;
    case ND_OP_LOG2: return ND_OP_COMPLEX_LOG2;
    case ND_OP_LOG10: return ND_OP_COMPLEX_LOG10;
    case ND_OP_LOG1P: return ND_OP_COMPLEX_LOG1P;
    case ND_OP_ASIN: return ND_OP_COMPLEX_ASIN;
    case ND_OP_ACOS: return ND_OP_COMPLEX_ACOS;
    case ND_OP_ATAN: return ND_OP_COMPLEX_ATAN;
    case ND_OP_ASINH: return ND_OP_COMPLEX_ASINH;
    case ND_OP_ACOSH: return ND_OP_COMPLEX_ACOSH;
    case ND_OP_ATANH: return ND_OP_COMPLEX_ATANH;
    default: return op;
    }
}

static nd_status make_step(nd_op op, const nd_array *const *arrays, nd_step *step) {
    op = op_for(op, arrays[0]);
    const op_row *row = &rows[op];
    int skipped = row->typing == ND_TYPING_WHERE;
    nd_dtype dtype;
    ND_TRY(nd_op_dtype(op, arrays + skipped, row->arity - skipped, &dtype));
    step->op = op;
    step->source_count = row->arity;
    for (int i = 0; i < row->arity; i++)
        ND_TRY(nd_array_source(arrays[i], i < skipped ? ND_BOOL : dtype, &step->sources[i]));
    step->dtype = row->typing == ND_TYPING_BOOL   ? ND_BOOL
                  : row->typing == ND_TYPING_REAL ? nd_dtype_real(dtype)
                                                  : dtype;
    return ND_OK;
}

/* The usual case: the result can share the descriptor of its arguments. */
static const nd_shape *shared_shape(const nd_array *const *arrays, int count, nd_dtype dtype) {
    const nd_shape *shared = arrays[0]->view.shape;
    for (int i = 1; i < count; i++) {
        const nd_shape *shape = arrays[i]->view.shape;
        if (shared->rank == 0) shared = shape;
        if (shape != shared && shape->rank > 0) return NULL;
    }
    return shared->is_dense && shared->dtype == dtype ? shared : NULL;
}

/* A step that reads shared memory runs at once. Where its result would dwarf that memory, it reads
 * a copy instead, and stays pending. */
static nd_status copy_if_shared(const nd_array *array, const nd_geometry *space, nd_source *source,
                                nd_array **copy) {
    if (!nd_buffer_is_external(array->view.buffer)) return ND_OK;
    double size = 1;
    for (int axis = 0; axis < space->rank; axis++) size *= (double)space->extents[axis];
    if (!nd_queue_inflates(array->rt, array->view.shape->size, size)) return ND_OK;
    if (!(*copy = nd_copy(array))) return nd_error_code();
    source->view = (*copy)->view;
    return ND_OK;
}

static nd_array *define_broadcast(nd_step *step, const nd_array *const *arrays, int count,
                                  int device) {
    nd_geometry space = {0};
    bool any_f = false, all_f = true;
    for (int i = 0; i < count; i++) {
        const nd_shape *shape = arrays[i]->view.shape;
        nd_geometry before = space;
        if (!nd_geometry_broadcast(&space, shape->rank, shape->extents)) {
            nd_set_error(ND_ERROR_SHAPE, "%s: shapes %s and %s do not broadcast", step->name,
                         nd_extents_text(before.rank, before.extents).text,
                         nd_shape_text(shape).text);
            return NULL;
        }
        any_f |= shape->is_f && !shape->is_c;
        all_f &= shape->is_f;
    }
    nd_array *copies[ND_COUNT(step->sources)] = {0}, *result = NULL;
    nd_status status = ND_OK;
    for (int i = 0; i < count && status == ND_OK; i++)
        status = copy_if_shared(arrays[i], &space, &step->sources[i], &copies[i]);
    if (nd_fail_in(step->name, status) == ND_OK)
        result = nd_define(arrays[0]->rt, step, step->dtype, space.rank, space.extents,
                           any_f && all_f ? ND_ORDER_F : ND_ORDER_C, device);
    for (int i = 0; i < count; i++)
        if (copies[i]) nd_release(copies[i]);
    return result;
}

nd_array *nd_apply(const char *name, nd_op op, const nd_array *const *arrays) {
    int count = rows[op].arity;
    nd_step step;
    step.name = name;
    if (nd_arrays_check(name, arrays, (size_t)count) != ND_OK ||
        nd_fail_in(name, make_step(op, arrays, &step)) != ND_OK)
        return NULL;
    int device = nd_arrays_device(arrays, (size_t)count);
    const nd_shape *shape = shared_shape(arrays, count, step.dtype);
    return shape ? nd_queue_define(arrays[0]->rt, &step, shape, device)
                 : define_broadcast(&step, arrays, count, device);
}

nd_array *nd_offsets(const char *name, nd_runtime *rt, const nd_geometry *geometry, int device) {
    const nd_shape *shape = nd_shape_intern(rt->shapes, ND_I64, geometry);
    if (!shape) return nd_result_of(name, NULL);
    nd_step step = {
        name, ND_OP_INDEX, ND_I64, 1, {nd_view_source(&(nd_view){.shape = shape}, ND_I64)}};
    nd_array *offsets =
        nd_define(rt, &step, ND_I64, geometry->rank, geometry->extents, ND_ORDER_C, device);
    nd_shape_release(shape);
    return offsets;
}
