/* Copies between arrays and the host's memory, moves, and late failures. */
#include "event.h"
#include "external.h"
#include "pack.h"
#include "region.h"

#include <nd/ops.h>

/* Up to this size a read is submitted behind the work it needs and waited for once. */
enum { SHORT_READ_BYTES = 64 << 10 };

static nd_status check_data(const char *name, const nd_array *array, const void *data,
                            size_t bytes) {
    ND_TRY(nd_array_check(name, array));
    ND_TRY(nd_refuse_recording(name, &array->rt->engine));
    const nd_shape *shape = array->view.shape;
    if (bytes != nd_view_bytes(&array->view))
        return nd_fail(ND_ERROR_ARGUMENT, "%s: %s of shape %s has %zu bytes, not %zu", name,
                       nd_dtype_name(shape->dtype), nd_shape_text(shape).text,
                       nd_view_bytes(&array->view), bytes);
    if (!data && bytes > 0) return nd_fail(ND_ERROR_ARGUMENT, "%s: the data pointer is NULL", name);
    return ND_OK;
}

static nd_status write_dense(const nd_view *view, const void *data) {
    if (view->shape->size == 0) return ND_OK;
    ND_TRY(nd_queue_resolve(view->buffer, ND_ACCESS_READ_WRITE));
    ND_TRY(nd_queue_free_orphans((nd_runtime *)view->buffer->engine));
    return nd_region_write(view->buffer, nd_view_byte_offset(view), data, nd_view_bytes(view));
}

nd_array *nd_from_host_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                          const void *data, nd_order order, int device) {
    nd_array *array = nd_empty_ex(rt, dtype, rank, shape, order, device);
    if (!array) return NULL;
    nd_status status = check_data("from_host", array, data, nd_view_bytes(&array->view));
    if (status == ND_OK) status = nd_fail_in("from_host", write_dense(&array->view, data));
    return nd_result_if(status, array);
}

nd_array *nd_from_host(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                       const void *data) {
    return nd_from_host_ex(rt, dtype, rank, shape, data, ND_ORDER_C, 0);
}

/* An assignment runs later, when it is too late to choose another way. */
static bool fits_with_packed_copy(const nd_view *view) {
    const nd_buffer *buffer = view->buffer;
    uint64_t limit = nd_engine_place(buffer->engine, buffer->device)->limit;
    return nd_buffer_charge(buffer, buffer->device) + nd_view_bytes(view) <= limit - limit / 8;
}

/* Whether a handle is NULL for want of memory. If so, it is as though it had not been tried. */
static bool lacked_memory(const void *handle, const nd_error *before) {
    if (handle || nd_error_code() != ND_ERROR_OUT_OF_MEMORY) return false;
    nd_error_restore(before);
    return true;
}

nd_status nd_write(nd_array *array, const void *data, size_t bytes) {
    ND_TRY(check_data("write", array, data, bytes));
    ND_TRY(nd_array_check_writable("write", array));
    const nd_shape *shape = array->view.shape;
    if (shape->is_c) return nd_fail_in("write", write_dense(&array->view, data));
    if (!fits_with_packed_copy(&array->view)) return nd_unpack_on_host(&array->view, data);
    nd_error error;
    nd_error_save(&error);
    nd_array *packed = nd_from_host_ex(array->rt, shape->dtype, shape->rank, shape->extents, data,
                                       ND_ORDER_C, array->view.buffer->device);
    if (lacked_memory(packed, &error)) return nd_unpack_on_host(&array->view, data);
    nd_status status = nd_assign(array, packed);
    nd_release(packed);
    return status;
}

/* A handle to the elements in C order, with nothing pending on them. */
static nd_array *packed_for_reading(const nd_array *array) {
    const nd_shape *shape = array->view.shape;
    nd_array *packed = shape->is_c ? nd_retain(array) : nd_copy_ex(array, shape->dtype, ND_ORDER_C);
    return packed ? nd_result_if(nd_queue_resolve(packed->view.buffer, ND_ACCESS_READ), packed)
                  : NULL;
}

static nd_event *start_read(const nd_view *view, void *data) {
    nd_buffer *buffer = view->buffer;
    nd_buffer *staging = nd_buffer_create(buffer->engine, nd_view_bytes(view), ND_HOST);
    if (!staging) return NULL;
    int place = nd_buffer_best_place(buffer);
    nd_status status =
        nd_region_copy(place == ND_HOST ? buffer->device : place, ND_LANE_POOL,
                       (nd_region){staging, ND_HOST, 0, 0},
                       (nd_region){buffer, place, nd_view_byte_offset(view), 0}, staging->bytes, 1);
    if (status == ND_OK)
        return nd_event_create(buffer->engine, nd_buffer_last_write(staging, ND_HOST), staging,
                               data);
    nd_buffer_release(staging);
    return NULL;
}

/* Returns ND_DECLINED if there is no pinned memory to spare for it. */
static nd_status read_short(const nd_view *view, void *data) {
    nd_error error;
    nd_error_save(&error);
    nd_event *event = start_read(view, data);
    if (lacked_memory(event, &error)) return ND_DECLINED;
    nd_status status = nd_event_wait(event);
    nd_event_release(event);
    return status;
}

static nd_status read_packed(const nd_view *view, void *data) {
    size_t bytes = nd_view_bytes(view);
    if (bytes <= SHORT_READ_BYTES && nd_buffer_best_place(view->buffer) != ND_HOST) {
        nd_status status = read_short(view, data);
        if (status != ND_DECLINED) return status;
    }
    ND_TRY(nd_failures_check(view->buffer));
    return nd_fail_in(
        "read", nd_region_read(view->buffer, nd_view_byte_offset(view), data, bytes, ND_LANE_POOL));
}

nd_status nd_read(const nd_array *array, void *data, size_t bytes) {
    ND_TRY(check_data("read", array, data, bytes));
    if (bytes == 0) return ND_OK;
    /* A failure that is returned for the array itself is not reported again by nd_sync. */
    if (nd_buffer_is_external(array->view.buffer)) ND_TRY(nd_check(array));
    nd_error error;
    nd_error_save(&error);
    nd_array *packed = packed_for_reading(array);
    if (!array->view.shape->is_c && lacked_memory(packed, &error)) {
        ND_TRY(nd_check(array));
        return nd_pack_on_host(&array->view, data);
    }
    nd_status status = packed ? read_packed(&packed->view, data) : nd_fail_null("read");
    nd_release(packed);
    return status;
}

/* A blocking read needs no copy of the elements. Its failure waits in the event, as a late one
 * would. */
static nd_event *read_at_once(const nd_array *array, void *data, size_t bytes,
                              const nd_error *before) {
    nd_status status = nd_read(array, data, bytes);
    if (status == ND_ERROR_OUT_OF_MEMORY) return NULL;
    nd_event *event = nd_event_create_done(&array->rt->engine, status);
    if (event) nd_error_restore(before);
    return event;
}

nd_event *nd_read_async(const nd_array *array, void *data, size_t bytes) {
    if (check_data("read_async", array, data, bytes) != ND_OK) return NULL;
    nd_error error;
    nd_error_save(&error);
    nd_array *packed = packed_for_reading(array);
    nd_event *event = packed ? start_read(&packed->view, data) : NULL;
    nd_release(packed);
    return lacked_memory(event, &error) ? read_at_once(array, data, bytes, &error) : event;
}

nd_status nd_move(nd_array *array, int device) {
    ND_TRY(nd_array_check("move", array));
    ND_TRY(nd_refuse_recording("move", &array->rt->engine));
    nd_engine *engine = &array->rt->engine;
    ND_TRY(nd_fail_in("move", nd_engine_check_device(engine, device)));
    nd_buffer *buffer = array->view.buffer;
    if (nd_buffer_is_external(buffer)) {
        int where = nd_buffer_whereabouts(buffer);
        bool serves = device == ND_HOST || (engine->works_on_host && device == buffer->device);
        if (where == device || (where < 0 && serves)) return ND_OK;
        return nd_fail(ND_ERROR_UNSUPPORTED, "move: wrapped or exported memory never moves");
    }
    if (buffer->is_constant || array->is_read_only) return ND_OK;
    int home = device == ND_HOST ? buffer->device : device;
    nd_use use = {buffer, ND_ACCESS_READ_WRITE, nd_work_place(engine, device), NULL, false};
    nd_task task = {"move", home, .uses = &use, .use_count = 1, .frees_other_replicas = true};
    ND_TRY(nd_queue_resolve(buffer, ND_ACCESS_READ)); /* the contents stay, so readers can wait */
    ND_TRY(nd_task_submit(engine, &task));
    buffer->device = home;
    buffer->prefers_host = device == ND_HOST;
    return ND_OK;
}

nd_status nd_eval(const nd_array *array) {
    ND_TRY(nd_array_check("eval", array));
    return nd_queue_resolve(array->view.buffer, ND_ACCESS_READ);
}

nd_status nd_check(const nd_array *array) {
    ND_TRY(nd_array_check("check", array));
    ND_TRY(nd_refuse_recording("check", &array->rt->engine));
    ND_TRY(nd_queue_resolve(array->view.buffer, ND_ACCESS_READ));
    return nd_failures_check(array->view.buffer);
}

nd_status nd_clear_failure(nd_array *array) {
    ND_TRY(nd_array_check("clear_failure", array));
    ND_TRY(nd_refuse_recording("clear_failure", &array->rt->engine));
    /* What was computed from it before this call still inherits the failure. */
    ND_TRY(nd_queue_resolve(array->view.buffer, ND_ACCESS_READ_WRITE));
    nd_failures_clear(array->view.buffer);
    return ND_OK;
}

nd_status nd_set_failure(nd_array *array, nd_status code, int64_t index, const char *message) {
    ND_TRY(nd_array_check("set_failure", array));
    ND_TRY(nd_refuse_recording("set_failure", &array->rt->engine));
    if (code <= ND_OK || !message)
        return nd_fail(ND_ERROR_ARGUMENT, "set_failure: it needs a failure's code and a message");
    ND_TRY(nd_array_check_writable("set_failure", array));
    ND_TRY(nd_queue_resolve(array->view.buffer, ND_ACCESS_READ_WRITE));
    return nd_failures_set_reported(array->view.buffer, code, index, message);
}
