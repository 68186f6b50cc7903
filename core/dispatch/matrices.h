/* Arrays seen as batches of matrices. */
#ifndef ND_DISPATCH_MATRICES_H
#define ND_DISPATCH_MATRICES_H

#include "handle.h"

/* What an array's last axes are; those before them are its batch. */
typedef enum nd_form {
    ND_AS_MATRIX = 0,
    ND_AS_COLUMN,
    ND_AS_ROW,
    ND_AS_SCALAR,
    ND_AS_TRANSPOSE,
    ND_AS_ARRAY /* all its axes are its own, and it has no batch */
} nd_form;

static inline int nd_batch_rank(const nd_shape *shape, nd_form form) {
    if (form == ND_AS_ARRAY) return 0;
    return shape->rank - (form == ND_AS_SCALAR                        ? 0
                          : form == ND_AS_COLUMN || form == ND_AS_ROW ? 1
                                                                      : 2);
}

/* One matrix of the array, with no data and no batch stride. */
static inline nd_operand nd_matrix_of(const nd_shape *shape, nd_form form) {
    nd_operand matrix = {.dtype = shape->dtype, .rows = 1, .columns = 1};
    int axis = nd_batch_rank(shape, form);
    if (form == ND_AS_ARRAY) matrix.rows = shape->size;
    if (form == ND_AS_SCALAR || form == ND_AS_ARRAY) return matrix;
    if (form != ND_AS_ROW) {
        matrix.rows = shape->extents[axis + (form == ND_AS_TRANSPOSE)];
        matrix.row_stride = shape->strides[axis + (form == ND_AS_TRANSPOSE)];
    }
    if (form != ND_AS_COLUMN) {
        matrix.columns = shape->extents[axis + (form == ND_AS_MATRIX)];
        matrix.column_stride = shape->strides[axis + (form == ND_AS_MATRIX)];
    }
    return matrix;
}

/* Sets the rank and extents of `batch` to the two arrays' batches broadcast together. */
nd_status nd_batch_broadcast(const char *operation, const nd_array *a, nd_form a_form,
                             const nd_array *b, nd_form b_form, nd_geometry *batch);

/* Fails with ND_ERROR_SHAPE and "operation: shapes A and B: problem". */
nd_status nd_refuse_shapes(const char *operation, const nd_array *a, const nd_array *b,
                           const char *problem);

/* A new dense array, as part of `operation`. With ND_ORDER_F its last two axes, and only they, are
 * in column-major order. */
typedef struct nd_matrices_spec {
    const char *operation;
    int device;
    nd_dtype dtype;
    int rank;
    const int64_t *extents;
    nd_order order;
} nd_matrices_spec;

/* The caller releases `*made`. The first leaves the contents unspecified; the second fills them
 * from `source`, broadcast and cast. */
nd_status nd_matrices_create(nd_runtime *rt, const nd_matrices_spec *spec, nd_array **made);
nd_status nd_matrices_copy(const nd_array *source, const nd_matrices_spec *spec, nd_array **made);

/* The same for a copy in any dtype that keeps column-major matrices so. */
nd_status nd_matrices_duplicate(const char *operation, nd_dtype dtype, int device,
                                const nd_array *source, nd_array **made);

/* Replaces `*array`, if it has another dtype, by a copy that is also left in `*owned`. */
nd_status nd_matrices_cast(const char *operation, nd_dtype dtype, int device,
                           const nd_array **array, nd_array **owned);

/* The status behind a handle. */
static inline nd_status nd_made(const void *handle) {
    if (handle) return ND_OK;
    nd_status status = nd_error_code();
    return status == ND_OK ? ND_ERROR_ARGUMENT : status;
}

#endif
