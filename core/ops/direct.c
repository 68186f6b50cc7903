#include "direct.h"

#include "external.h"
#include "queue.h"
#include "region.h"

#include <string.h>

enum { OVERLAPPED_BYTES = 4 << 20 };

bool nd_is_out_of_reach(nd_buffer *buffer, int device) {
    const nd_engine *engine = buffer->engine;
    return nd_buffer_is_external(buffer) && !engine->device->device.synchronous &&
           nd_buffer_whereabouts(buffer) != nd_work_place(engine, device);
}

static bool have_same_elements(const nd_shape *a, const nd_shape *b) {
    return a->dtype == b->dtype && a->rank == b->rank && a->size > 0 &&
           memcmp(a->extents, b->extents, (size_t)a->rank * sizeof *a->extents) == 0;
}

static nd_region region_of(const nd_view *view, int64_t start, int64_t pitch) {
    return (nd_region){view->buffer, nd_buffer_best_place(view->buffer),
                       (size_t)((int64_t)nd_view_byte_offset(view) + start), (size_t)pitch};
}

/* The call takes about as long as such an upload does, and the thread's earlier work can run
 * meanwhile. */
static nd_lane lane_for(const nd_view *target, const nd_view *source) {
    bool is_large_upload = nd_view_bytes(source) >= OVERLAPPED_BYTES &&
                           !nd_buffer_is_external(target->buffer) &&
                           nd_buffer_whereabouts(source->buffer) == ND_PAGEABLE;
    return is_large_upload ? ND_LANE_UPLOAD : ND_LANE_POOL;
}

static nd_status submit(const nd_view *target, const nd_view *source, const nd_runs *runs) {
    ND_TRY(nd_queue_resolve(source->buffer, ND_ACCESS_READ));
    ND_TRY(nd_queue_resolve(target->buffer, ND_ACCESS_READ_WRITE));
    ND_TRY(nd_queue_free_orphans((nd_runtime *)target->buffer->engine));
    nd_run_axis rows = runs->rank > 0 ? runs->axes[0] : (nd_run_axis){1, runs->bytes, runs->bytes};
    nd_region to = region_of(target, runs->target_start, rows.target);
    nd_region from = region_of(source, runs->source_start, rows.source);
    int device = to.place >= 0 ? to.place : from.place >= 0 ? from.place : to.buffer->device;
    return nd_region_copy(device, lane_for(target, source), to, from, (size_t)runs->bytes,
                          (size_t)rows.extent);
}

nd_status nd_copy_directly(const char *name, const nd_view *target, const nd_view *source) {
    int device = target->buffer->device;
    if (!nd_is_out_of_reach(target->buffer, device) && !nd_is_out_of_reach(source->buffer, device))
        return ND_DECLINED;
    const nd_shape *shape = target->shape;
    if (!have_same_elements(shape, source->shape) || source->buffer->is_constant ||
        source->buffer == target->buffer || nd_recorder_of(target->buffer->engine))
        return ND_DECLINED;
    size_t element_bytes = nd_dtype_bytes(shape->dtype);
    nd_runs runs = nd_runs_between(element_bytes, shape->rank, shape->extents, shape->strides,
                                   source->shape->strides);
    return nd_runs_are_one_copy(&runs) ? nd_fail_in(name, submit(target, source, &runs))
                                       : ND_DECLINED;
}
