/* The functions of nd/spatial.h. */
#include "elementwise.h"
#include "table.h"

#include <inttypes.h>
#include <nd/nd.h>
#include <nd/plugin/primitives.h>

/* Replaces the two sets, in the caller's scope, by ones in the dtype of their distances. */
static nd_status take_sets(const char *name, const nd_array **sets, nd_geometry *batch) {
    const nd_shape *a = sets[0]->view.shape, *b = sets[1]->view.shape;
    if (a->rank < 2 || b->rank < 2)
        return nd_refuse_shapes(name, sets[0], sets[1], "a set of points needs two axes");
    if (a->extents[a->rank - 1] != b->extents[b->rank - 1])
        return nd_refuse_shapes(name, sets[0], sets[1], "the points' dimensions differ");
    nd_dtype dtype = nd_dtype_promote(a->dtype, b->dtype);
    if (nd_dtype_kind(dtype) & ND_KIND_COMPLEX)
        return nd_fail(ND_ERROR_DTYPE, "coordinates must be real, not %s", nd_dtype_name(dtype));
    dtype = nd_dtype_kind(dtype) & ND_KIND_FLOAT && dtype != ND_F64 ? ND_F32 : ND_F64;
    ND_TRY(nd_batch_broadcast(name, sets[0], ND_AS_MATRIX, sets[1], ND_AS_MATRIX, batch));
    for (int i = 0; i < 2; i++) ND_TRY(nd_made(sets[i] = nd_convert(name, sets[i], dtype)));
    return ND_OK;
}

/* The differences are fused into the norm, and so are never stored. */
static nd_array *cdist(const nd_array **sets, double order) {
    nd_geometry batch;
    if (!(order > 0)) {
        nd_set_error(ND_ERROR_ARGUMENT, "the order must be over 0, not %g", order);
        return NULL;
    }
    if (take_sets("cdist", sets, &batch) != ND_OK) return NULL;
    nd_array *differences = nd_sub(nd_expand_dims(sets[0], -2), nd_expand_dims(sets[1], -3));
    return nd_norm_ex(differences, 1, (int[]){-1}, false, order);
}

nd_array *nd_cdist_ex(const nd_array *a, const nd_array *b, double order) {
    const nd_array *sets[] = {a, b};
    if (!nd_compose_begin("cdist", sets, 2)) return NULL;
    return nd_compose_end("cdist", a->rt, cdist(sets, order));
}

nd_array *nd_cdist(const nd_array *a, const nd_array *b) { return nd_cdist_ex(a, b, 2); }

static nd_status find_nearest(nd_invocation *call, int64_t k) {
    nd_geometry result = {0};
    ND_TRY(take_sets(call->operation, call->arrays, &result));
    nd_operand points = nd_invocation_matrix(call, ND_NEAREST_POINTS);
    if (k < 0 || k > points.rows)
        return nd_fail(ND_ERROR_ARGUMENT, "k is %" PRId64 ", and there are %" PRId64 " points", k,
                       points.rows);
    if (points.columns == 0) return nd_fail(ND_ERROR_SHAPE, "the points have no coordinates");
    result.extents[result.rank++] = nd_invocation_matrix(call, ND_NEAREST_QUERIES).rows;
    result.extents[result.rank++] = k;
    for (int i = ND_NEAREST_DISTANCES; i <= ND_NEAREST_INDICES; i++) {
        nd_matrices_spec spec = {
            call->operation, call->device,   i == ND_NEAREST_INDICES ? ND_I64 : points.dtype,
            result.rank,     result.extents, ND_ORDER_C};
        nd_array *output;
        ND_TRY(nd_matrices_create(call->arrays[0]->rt, &spec, &output));
        call->arrays[i] = output;
    }
    return nd_invoke(call);
}

nd_status nd_nearest(const nd_array *points, const nd_array *queries, int64_t k,
                     nd_array **distances, nd_array **indices) {
    if (distances) *distances = NULL;
    if (indices) *indices = NULL;
    nd_invocation call = {nd_primitive_of(ND_PRIMITIVE_NEAREST), "nearest",
                          .arrays = {points, queries}, .are_outputs_new = true};
    ND_TRY(nd_arrays_check(call.operation, call.arrays, 2));
    if (!distances || !indices)
        return nd_fail(ND_ERROR_ARGUMENT, "nearest: a place for a result is NULL");
    call.device = nd_arrays_device(call.arrays, 2);
    ND_TRY(nd_fail_in(call.operation, nd_scope_begin(points->rt)));
    nd_status status = nd_fail_in(call.operation, find_nearest(&call, k));
    if (status == ND_OK) {
        *distances = nd_keep(nd_invocation_output(&call, ND_NEAREST_DISTANCES));
        *indices = nd_keep(nd_invocation_output(&call, ND_NEAREST_INDICES));
    }
    (void)nd_scope_end(points->rt);
    return status;
}
