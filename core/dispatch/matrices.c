#include "matrices.h"

#include "queue.h"

nd_status nd_refuse_shapes(const char *operation, const nd_array *a, const nd_array *b,
                           const char *problem) {
    return nd_fail(ND_ERROR_SHAPE, "%s: shapes %s and %s: %s", operation,
                   nd_shape_text(a->view.shape).text, nd_shape_text(b->view.shape).text, problem);
}

nd_status nd_batch_broadcast(const char *operation, const nd_array *a, nd_form a_form,
                             const nd_array *b, nd_form b_form, nd_geometry *batch) {
    const nd_shape *first = a->view.shape, *second = b->view.shape;
    batch->rank = 0;
    if (nd_geometry_broadcast(batch, nd_batch_rank(first, a_form), first->extents) &&
        nd_geometry_broadcast(batch, nd_batch_rank(second, b_form), second->extents))
        return ND_OK;
    return nd_refuse_shapes(operation, a, b, "the batch axes do not broadcast");
}

static nd_status intern(nd_runtime *rt, const nd_matrices_spec *spec, const nd_shape **shape) {
    nd_geometry geometry;
    ND_TRY(nd_geometry_make(spec->rank, spec->extents, ND_ORDER_C, &geometry));
    if (spec->order == ND_ORDER_F) {
        int rows = spec->rank - 2;
        geometry.strides[rows] = 1;
        geometry.strides[rows + 1] = spec->extents[rows];
    }
    *shape = nd_shape_intern(rt->shapes, spec->dtype, &geometry);
    return nd_made(*shape);
}

nd_status nd_matrices_create(nd_runtime *rt, const nd_matrices_spec *spec, nd_array **made) {
    const nd_shape *shape;
    ND_TRY(nd_fail_in(spec->operation, intern(rt, spec, &shape)));
    *made = nd_array_create(rt, shape, spec->device);
    if (*made) nd_recorder_note_result((*made)->view.buffer);
    nd_shape_release(shape);
    return nd_fail_in(spec->operation, nd_made(*made));
}

nd_status nd_matrices_copy(const nd_array *source, const nd_matrices_spec *spec, nd_array **made) {
    const nd_shape *shape;
    ND_TRY(nd_fail_in(spec->operation, intern(source->rt, spec, &shape)));
    nd_step step = {
        spec->operation, ND_OP_CAST, spec->dtype, 1, {nd_view_source(&source->view, spec->dtype)}};
    *made = nd_queue_define(source->rt, &step, shape, spec->device);
    nd_shape_release(shape);
    return nd_made(*made);
}

nd_status nd_matrices_duplicate(const char *operation, nd_dtype dtype, int device,
                                const nd_array *source, nd_array **made) {
    const nd_shape *shape = source->view.shape;
    bool by_columns = shape->rank >= 2 && shape->strides[shape->rank - 2] == 1;
    nd_matrices_spec spec = {operation,   device,         dtype,
                             shape->rank, shape->extents, by_columns ? ND_ORDER_F : ND_ORDER_C};
    return nd_matrices_copy(source, &spec, made);
}

nd_status nd_matrices_cast(const char *operation, nd_dtype dtype, int device,
                           const nd_array **array, nd_array **owned) {
    if ((*array)->view.shape->dtype == dtype) return ND_OK;
    ND_TRY(nd_matrices_duplicate(operation, dtype, device, *array, owned));
    *array = *owned;
    return ND_OK;
}
