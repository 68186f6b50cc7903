/* A status for each matrix of a batch, from the codes that a solver left with its results. */
#include "solver.h"

#include <stdlib.h>
#include <string.h>

nd_status nd_solver_attach_codes(const nd_solver *self, nd_array *result) {
    nd_buffer *buffer = result->view.buffer;
    const nd_shape *shape = self->codes->view.shape;
    size_t bytes = (size_t)shape->rank * sizeof(int64_t);
    struct nd_batch_codes *kept = malloc(sizeof *kept + bytes);
    if (!kept) return nd_fail_no_memory();
    kept->codes = nd_buffer_retain(self->codes->view.buffer);
    kept->failure = self->failure;
    kept->rank = shape->rank;
    memcpy(kept->extents, shape->extents, bytes);
    buffer->batch_codes = kept;
    return ND_OK;
}

static nd_array *codes_of(nd_runtime *rt, const struct nd_batch_codes *kept) {
    nd_geometry geometry;
    if (nd_geometry_make(kept->rank, kept->extents, ND_ORDER_C, &geometry) != ND_OK) return NULL;
    const nd_shape *shape = nd_shape_intern(rt->shapes, ND_I32, &geometry);
    return shape ? nd_array_read_only(rt, (nd_view){nd_buffer_retain(kept->codes), shape, 0})
                 : NULL;
}

static nd_array *status_of(const char *name, const nd_array *result) {
    nd_runtime *rt = result->rt;
    const struct nd_batch_codes *kept = result->view.buffer->batch_codes;
    if (!kept) {
        nd_set_error(ND_ERROR_ARGUMENT, "the array is not the result of a solver that can fail");
        return NULL;
    }
    nd_array *codes = codes_of(rt, kept), *failed = nd_not_equal(codes, nd_scalar_int(rt, 0));
    nd_array *status = nd_mul(nd_convert(name, failed, ND_I32), nd_scalar_int(rt, kept->failure));
    /* A solver that can fail in two ways gives the other status as a negative code. */
    status = nd_where(nd_less(codes, nd_scalar_int(rt, 0)), nd_negative(codes), status);
    /* At once, since a replay writes the codes again, and gives them its failures. */
    if (nd_eval(status) != ND_OK) return NULL;
    nd_failures_clear(status->view.buffer);
    return status;
}

nd_array *nd_batch_status(const nd_array *result) {
    static const char name[] = "batch_status";
    if (!nd_compose_begin(name, &result, 1)) return NULL;
    return nd_compose_end(name, result->rt, status_of(name, result));
}
