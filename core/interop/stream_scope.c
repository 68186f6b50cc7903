#include "lease.h"
#include "loan.h"
#include "queue.h"
#include "recorder.h"
#include "replica.h"
#include "sharing.h"
#include "sized.h"

#include <nd/scope.h>

enum { MAX_WRITABLE = 16 };

/* The rest of the thread's stream scope, beside its loan. */
static _Thread_local struct {
    nd_lease *lease;
    int writable_count;
    nd_buffer *writable[MAX_WRITABLE]; /* retained */
} scope;

static nd_status check_options(nd_engine *engine, const nd_stream_scope_options *options) {
    ND_TRY(nd_engine_check_device(engine, options->device));
    if (options->device == ND_HOST || !options->allocate || !options->release)
        return nd_fail(ND_ERROR_ARGUMENT, "it needs a device, and both functions of an allocator");
    if (nd_thread_loan.engine)
        return nd_fail(ND_ERROR_BUSY, "this thread is in a stream scope already");
    if (engine->works_on_host && !engine->device->device.synchronous)
        return nd_fail(ND_ERROR_UNSUPPORTED, "the runtime keeps no arrays in device memory");
    return nd_native_refuse_capture(engine, options->device, options->stream);
}

static nd_status begin(nd_runtime *rt, const nd_stream_scope_options *given) {
    static _Atomic uint64_t last_id;
    nd_engine *engine = &rt->engine;
    nd_stream_scope_options options;
    ND_TRY(nd_take_request("nd_stream_scope_options", &options, sizeof options, given,
                           ND_SIZE_THROUGH(nd_stream_scope_options, user)));
    ND_TRY(check_options(engine, &options));
    ND_TRY(nd_scope_begin(rt));
    scope.lease = NULL;
    scope.writable_count = 0;
    nd_status status = engine->device->device.synchronous
                           ? ND_OK
                           : nd_lease_bind(engine, options.device, options.stream, &scope.lease);
    if (status != ND_OK) {
        (void)nd_scope_end(rt);
        return status;
    }
    nd_engine_retain(engine);
    nd_thread_loan = (nd_loan){engine, ++last_id, nd_work_place(engine, options.device),
                               scope.lease ? scope.lease->stream : NULL, options};
    return ND_OK;
}

nd_status nd_stream_scope_begin(nd_runtime *rt, const nd_stream_scope_options *options) {
    static const char operation[] = "stream_scope_begin";
    ND_TRY(nd_runtime_check(operation, rt));
    ND_TRY(nd_refuse_recording(operation, &rt->engine));
    return nd_fail_in(operation, begin(rt, options));
}

static nd_status find_loan(const char *operation, const nd_runtime *rt, const nd_loan **loan) {
    if ((*loan = nd_loan_of(&rt->engine))) return ND_OK;
    return nd_fail(ND_ERROR_ARGUMENT, "%s: this thread is in no stream scope of the runtime",
                   operation);
}

/* Brings the contents to the loan's place, and orders its stream after the work on them. */
static nd_status settle(const char *operation, const nd_loan *loan, nd_buffer *buffer) {
    ND_TRY(nd_queue_resolve(buffer, ND_ACCESS_READ));
    nd_lock_take(&buffer->lock);
    bool is_ready = nd_replica_is_ready(buffer, loan->place, ND_ACCESS_READ, loan->stream);
    nd_lock_give(&buffer->lock);
    if (is_ready) return ND_OK;
    nd_use use = {.buffer = buffer, .mode = ND_ACCESS_READ, .place = loan->place};
    return nd_task_submit(loan->engine, &(nd_task){.name = operation,
                                                   .device = loan->options.device,
                                                   .uses = &use,
                                                   .use_count = 1,
                                                   .is_untraced = true});
}

nd_status nd_stream_scope_result(const nd_array *array, void **data, void **owner) {
    static const char operation[] = "stream_scope_result";
    const nd_loan *loan;
    ND_TRY(nd_array_check(operation, array));
    ND_TRY(find_loan(operation, array->rt, &loan));
    if (!data || !owner)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: a result pointer is NULL", operation);
    *data = *owner = NULL;
    nd_buffer *buffer = array->view.buffer;
    if (array->view.shape->size == 0 || buffer->loan_id != loan->id ||
        nd_buffer_is_external(buffer))
        return ND_OK;
    ND_TRY(settle(operation, loan, buffer));
    nd_lock_take(&buffer->lock);
    const nd_replica *replica = nd_buffer_replica(buffer, loan->place);
    if (replica->is_lent && (*owner = nd_lent_block_owner(replica->block)))
        *data = replica->data + nd_view_byte_offset(&array->view);
    nd_lock_give(&buffer->lock);
    return ND_OK;
}

static nd_status fill_borrowed(const nd_loan *loan, nd_buffer *buffer, void *start) {
    if (buffer->bytes == 0) return ND_OK;
    nd_block *block;
    ND_TRY(nd_loan_adopt(loan, start, buffer->bytes, &block));
    nd_replica_attach(buffer, loan->place, block, true);
    buffer->version = nd_buffer_replica(buffer, loan->place)->version = 1;
    buffer->address_bits = (uint8_t)(uintptr_t)start;
    return ND_OK;
}

static nd_array *borrow(nd_runtime *rt, const nd_loan *loan, const nd_shape *shape, char *data,
                        bool writable) {
    if (nd_outside_check_address(shape, data, loan->stream ? loan->place : ND_PAGEABLE) != ND_OK)
        return NULL;
    if (writable && (scope.writable_count == MAX_WRITABLE || (shape->size && !shape->is_dense))) {
        nd_set_error(ND_ERROR_ARGUMENT, "a scope takes %d writable arrays, which must be dense",
                     MAX_WRITABLE);
        return NULL;
    }
    size_t bytes = nd_dtype_bytes(shape->dtype);
    size_t span = shape->size ? (size_t)(shape->max_offset - shape->min_offset + 1) * bytes : 0;
    nd_view view = {nd_buffer_create(&rt->engine, span, loan->options.device), shape,
                    -shape->min_offset};
    if (!view.buffer) return NULL;
    if (fill_borrowed(loan, view.buffer, span ? data - nd_view_byte_offset(&view) : NULL) !=
        ND_OK) {
        nd_buffer_release(view.buffer);
        return NULL;
    }
    nd_shape_retain(shape);
    nd_array *array = nd_array_read_only(rt, view);
    if (!array || !writable) return array;
    array->is_read_only = false;
    if (span) scope.writable[scope.writable_count++] = nd_buffer_retain(view.buffer);
    return array;
}

nd_array *nd_borrow(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape,
                    const int64_t *strides, void *data, bool writable) {
    static const char operation[] = "borrow";
    const nd_loan *loan;
    if (nd_runtime_check(operation, rt) != ND_OK || find_loan(operation, rt, &loan) != ND_OK)
        return NULL;
    const nd_shape *interned = nd_outside_shape(rt, dtype, rank, shape, strides);
    if (!interned) return nd_result_of(operation, NULL);
    nd_array *array = borrow(rt, loan, interned, data, writable);
    nd_shape_release(interned);
    return nd_result_of(operation, array);
}

nd_status nd_stream_scope_end(nd_runtime *rt) {
    static const char operation[] = "stream_scope_end";
    const nd_loan *loan = rt ? nd_loan_of((const nd_engine *)rt) : NULL;
    if (!loan) {
        ND_TRY(nd_runtime_check(operation, rt));
        return find_loan(operation, rt, &loan);
    }
    nd_engine *engine = loan->engine;
    nd_status status = nd_runtime_check(operation, rt);
    if (nd_engine_forked(engine)) {
        nd_thread_loan.engine = NULL;
        return status;
    }
    for (int i = 0; i < scope.writable_count; i++) {
        if (status == ND_OK) status = settle(operation, loan, scope.writable[i]);
        rt->release_buffer(scope.writable[i]);
    }
    nd_status ended = nd_scope_end(rt);
    nd_thread_loan.engine = NULL;
    if (scope.lease) nd_lease_unbind(scope.lease);
    nd_engine_release(engine);
    return status != ND_OK ? status : ended;
}
