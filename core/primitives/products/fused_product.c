#include "fused_product.h"

#include "conjugates.h"
#include "queue.h"

#include <nd/ops.h>
#include <nd/plugin/blas.h>

/* The axes of the space of all the terms, after the batch. */
enum { AXIS_M, AXIS_N, AXIS_K, TERM_AXES };

enum { MOST_SERIAL_TERMS = 8192 };

/* The operand with its rows and columns on two of those axes, and extent 1 on the third. */
static nd_array *spread(const nd_invocation *gemm, int index, int row_axis, int column_axis) {
    nd_operand matrix = nd_invocation_matrix(gemm, index);
    nd_geometry geometry = nd_shape_geometry(nd_invocation_shape(gemm, index));
    int first = nd_invocation_batch_rank(gemm, index);
    geometry.rank = first + TERM_AXES;
    for (int axis = 0; axis < TERM_AXES; axis++) {
        bool rows = axis == row_axis, columns = axis == column_axis;
        geometry.extents[first + axis] = rows ? matrix.rows : columns ? matrix.columns : 1;
        geometry.strides[first + axis] = rows      ? matrix.row_stride
                                         : columns ? matrix.column_stride
                                                   : 0;
    }
    return nd_array_view(gemm->arrays[index], &geometry, 0);
}

static nd_array *conjugate_if(bool conjugates, nd_array *factor) {
    if (!conjugates) return factor;
    nd_array *conjugate = nd_conj(factor);
    nd_release(factor);
    return conjugate;
}

nd_status nd_fused_product(const nd_invocation *gemm) {
    const char *operation = gemm->operation;
    const nd_shape *result = nd_invocation_shape(gemm, ND_GEMM_C);
    int batch_rank = nd_invocation_batch_rank(gemm, ND_GEMM_C);
    if (batch_rank + TERM_AXES > ND_MAX_RANK)
        return nd_fail(ND_ERROR_UNSUPPORTED,
                       "%s: a product of %s takes at most %d batch axes, and its result is %s",
                       operation, nd_dtype_name(result->dtype), ND_MAX_RANK - TERM_AXES,
                       nd_shape_text(result).text);
    nd_array *a = conjugate_if(gemm->call.flags & ND_BLAS_CONJUGATE_A,
                               spread(gemm, ND_GEMM_A, AXIS_M, AXIS_K));
    nd_array *b = conjugate_if(gemm->call.flags & ND_BLAS_CONJUGATE_B,
                               spread(gemm, ND_GEMM_B, AXIS_K, AXIS_N));
    nd_array *c = spread(gemm, ND_GEMM_C, AXIS_M, AXIS_N);
    nd_array *terms = c ? nd_mul(a, b) : NULL;
    nd_status status = nd_fail_in(operation, nd_made(terms));
    if (terms)
        status =
            nd_queue_run_pass(&(nd_pass){.kind = ND_KERNEL_REDUCE,
                                         .reduction = ND_REDUCE_SUM,
                                         .space = terms->view.shape,
                                         .axes = 1U << (batch_rank + AXIS_K),
                                         .output = c->view,
                                         .name = operation,
                                         .value = nd_view_source(&terms->view, result->dtype)});
    nd_release(terms);
    nd_release(a);
    nd_release(b);
    nd_release(c);
    return status;
}

bool nd_needs_fused_product(const nd_invocation *gemm, nd_dtype dtype) {
    const nd_array *a = gemm->arrays[ND_GEMM_A], *b = gemm->arrays[ND_GEMM_B];
    int64_t terms = a->view.shape->extents[a->view.shape->rank - 1];
    if (terms <= MOST_SERIAL_TERMS || (dtype != ND_F32 && dtype != ND_C64) ||
        nd_engine_is_host(&a->rt->engine) ||
        nd_invocation_batch_rank(gemm, ND_GEMM_C) + TERM_AXES > ND_MAX_RANK)
        return false;
    /* Unless one factor is read just once, the sums cannot keep up with a gemm. */
    int64_t sums = gemm->arrays[ND_GEMM_C]->view.shape->size;
    if (a->view.shape->size / terms != sums && b->view.shape->size / terms != sums) return false;
    nd_operand c = nd_invocation_matrix(gemm, ND_GEMM_C);
    return sums > c.rows * c.columns || nd_queue_is_pending_conjugate(a) ||
           nd_queue_is_pending_conjugate(b);
}
