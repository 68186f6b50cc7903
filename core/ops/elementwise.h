/* Typing and broadcasting of element-wise operations, for the other ops to build on. */
#ifndef ND_OPS_ELEMENTWISE_H
#define ND_OPS_ELEMENTWISE_H

#include "queue.h"

/* Applies a row of ND_OP_TABLE to as many arrays as it takes, promoting them as NumPy 2 does.
 * Failures carry `name`, which is static. */
nd_array *nd_apply(const char *name, nd_op op, const nd_array *const *arrays);

static inline nd_array *nd_unary(const char *name, nd_op op, const nd_array *array) {
    return nd_apply(name, op, &array);
}

static inline nd_array *nd_binary(const char *name, nd_op op, const nd_array *a,
                                  const nd_array *b) {
    return nd_apply(name, op, (const nd_array *[]){a, b});
}

static inline nd_array *nd_choose(const char *name, const nd_array *condition, const nd_array *a,
                                  const nd_array *b) {
    return nd_apply(name, ND_OP_WHERE, (const nd_array *[]){condition, a, b});
}

/* nd_astype under another name, but only a new handle if the array has that dtype already. */
nd_array *nd_convert(const char *name, const nd_array *array, nd_dtype dtype);

/* An i64 array, never stored unless it has to be, of each point's offset under the strides. */
nd_array *nd_offsets(const char *name, nd_runtime *rt, const nd_geometry *geometry, int device);

/* Inside a scope. The complex array with these parts, of which the imaginary one is finite. */
nd_array *nd_from_parts(const char *name, const nd_array *real, const nd_array *imaginary);

/* An op made of others opens a scope for its temporaries, and leaves through nd_compose_end. */
static inline bool nd_compose_begin(const char *name, const nd_array *const *arrays, size_t count) {
    return nd_arrays_check(name, arrays, count) == ND_OK && nd_scope_begin(arrays[0]->rt) == ND_OK;
}

/* The same for one that makes an array of `dtype` from none. */
static inline bool nd_create_begin(const char *name, nd_runtime *rt, nd_dtype dtype) {
    return nd_runtime_check(name, rt) == ND_OK &&
           nd_fail_in(name, nd_dtype_check(dtype)) == ND_OK && nd_scope_begin(rt) == ND_OK;
}

static inline nd_array *nd_compose_end(const char *name, nd_runtime *rt, nd_array *result) {
    result = nd_result_of(name, nd_keep(result));
    (void)nd_scope_end(rt);
    return result;
}

/* As nd_arrays_check, for a caller's list, which must not be empty. */
static inline nd_status nd_list_check(const char *name, const nd_array *const *arrays,
                                      size_t count) {
    if (count > 0 && count <= INT32_MAX && arrays) return nd_arrays_check(name, arrays, count);
    return nd_fail(ND_ERROR_ARGUMENT, "%s: it needs at least one array", name);
}

bool nd_integer_fits(int64_t value, nd_dtype dtype);

/* The dtype that the arrays promote to, with weak scalars giving way. */
nd_dtype nd_common_dtype(const nd_array *const *arrays, int count);

/* The dtype that an op of the table computes in, given these arguments. */
nd_status nd_op_dtype(nd_op op, const nd_array *const *arrays, int count, nd_dtype *chosen);

/* An array as a step's argument of dtype `cast_to`. Refuses a weak integer that does not fit it. */
nd_status nd_array_source(const nd_array *array, nd_dtype cast_to, nd_source *source);

/* A new contiguous array that the step defines. */
nd_array *nd_define(nd_runtime *rt, const nd_step *step, nd_dtype dtype, int rank,
                    const int64_t *extents, nd_order order, int device);

#endif
