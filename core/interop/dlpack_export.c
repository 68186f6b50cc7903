#include "dlpack_types.h"
#include "queue.h"
#include "sharing.h"

#include <nd/ops.h>
#include <stdlib.h>

static const char operation[] = "to_dlpack";

/* One export, in both forms; the consumer gets one of them. */
typedef struct exported {
    struct DLManagedTensorVersioned versioned;
    struct DLManagedTensor legacy;
    nd_array *array; /* retained */
    nd_partner partner;
    nd_geometry geometry; /* a copy, since consumers get pointers that are not const */
} exported;

static void end_export(exported *self) {
    if (nd_engine_forked(&self->array->rt->engine)) return;
    nd_error error; /* a deleter cannot fail; a fault of the device shows in the next call */
    nd_error_save(&error);
    nd_external_leave(self->array->view.buffer, &self->partner);
    nd_release(self->array);
    free(self);
    nd_error_restore(&error);
}

static void delete_versioned(struct DLManagedTensorVersioned *tensor) {
    end_export(tensor->manager);
}

static void delete_legacy(struct DLManagedTensor *tensor) { end_export(tensor->manager); }

/* Where the buffer's memory is, or would be once it is exported. */
static int whereabouts(nd_buffer *buffer) {
    return nd_buffer_is_external(buffer) ? nd_buffer_whereabouts(buffer)
                                         : nd_work_place(buffer->engine, buffer->device);
}

nd_status nd_dlpack_device(const nd_array *array, int32_t *device_type, int32_t *device_id) {
    ND_TRY(nd_array_check("dlpack_device", array));
    if (!device_type || !device_id)
        return nd_fail(ND_ERROR_ARGUMENT, "dlpack_device: a result pointer is NULL");
    nd_dl_device device;
    ND_TRY(nd_fail_in("dlpack_device", nd_dl_device_of(&array->rt->engine,
                                                       whereabouts(array->view.buffer), &device)));
    *device_type = device.type;
    *device_id = device.id;
    return ND_OK;
}

static nd_status choose_device(nd_buffer *buffer, int32_t type, int *where, nd_dl_device *device) {
    *where = whereabouts(buffer);
    bool on_host = type == ND_DL_CPU || type == ND_DL_CUDA_HOST;
    if (on_host && *where >= 0 && nd_buffer_is_external(buffer))
        return nd_fail(ND_ERROR_UNSUPPORTED,
                       "the array is shared on device %d and cannot move; export a copy", *where);
    if (on_host && *where >= 0) *where = ND_HOST;
    ND_TRY(nd_dl_device_of(buffer->engine, type == ND_DL_CPU ? ND_PAGEABLE : *where, device));
    if (type == 0 || type == device->type) return ND_OK;
    return nd_fail(ND_ERROR_UNSUPPORTED, "the array is on DLPack's device type %d, not %d",
                   device->type, type);
}

static nd_status share(exported *self, int32_t type, nd_handoff handoff, void *stream) {
    const nd_view *view = &self->array->view;
    nd_buffer *buffer = view->buffer;
    int where;
    nd_dl_device device;
    ND_TRY(choose_device(buffer, type, &where, &device));
    ND_TRY(nd_partner_make(device.type == ND_DL_CPU ? ND_PAGEABLE : where, handoff, stream,
                           &self->partner));
    ND_TRY(nd_handoff_refuse_capture(buffer->engine, where, self->partner.handoff, stream));
    /* Pending readers must not see what the consumer writes. */
    ND_TRY(nd_queue_resolve(buffer, ND_ACCESS_READ_WRITE));
    ND_TRY(nd_failures_check(buffer));
    ND_TRY(nd_external_join(buffer, where < 0 ? ND_HOST : nd_work_place(buffer->engine, where),
                            &self->partner));
    /* Other threads may have logged more meanwhile. From now on they submit it themselves. */
    nd_status status = nd_queue_resolve(buffer, ND_ACCESS_READ_WRITE);
    if (status != ND_OK) {
        nd_external_leave(buffer, &self->partner);
        return status;
    }
    char *data = buffer->external->memory.data;
    self->geometry = nd_shape_geometry(view->shape);
    /* Some consumers ignore `byte_offset`, and none counts on the alignment that it is there for.
     */
    self->versioned.tensor = self->legacy.tensor =
        (nd_dl_tensor){.data = view->shape->size > 0 ? data + nd_view_byte_offset(view) : NULL,
                       .device = device,
                       .rank = view->shape->rank,
                       .dtype = nd_dl_dtype_of(view->shape->dtype),
                       .extents = self->geometry.extents,
                       .strides = self->geometry.strides};
    return ND_OK;
}

/* Scalars have no memory, and a consumer that ignores the read-only flag would spoil a cached table
 * for everyone. */
static bool needs_copy(const nd_array *array) {
    const nd_external *external = array->view.buffer->external;
    return array->view.buffer->is_constant ||
           (array->is_read_only && !(external && external->is_wrap));
}

static uint64_t flags_of(const nd_array *array) {
    if (needs_copy(array)) return ND_DL_COPIED;
    return array->is_read_only || array->view.shape->repeats ? ND_DL_READ_ONLY : 0;
}

static nd_array *retain_or_copy(const nd_array *array) {
    if (!needs_copy(array)) return nd_retain(array);
    nd_array *copy = nd_copy(array), *retained = nd_retain(copy);
    nd_release(copy);
    return retained;
}

static exported *begin_export(const nd_array *array, int32_t type, nd_handoff handoff,
                              void *stream) {
    if (nd_array_check(operation, array) != ND_OK ||
        nd_refuse_recording(operation, &array->rt->engine) != ND_OK)
        return NULL;
    exported *self = malloc(sizeof *self);
    if (!self) {
        nd_fail_in(operation, nd_fail_no_memory());
        return NULL;
    }
    *self = (exported){.versioned = {.major = ND_DL_MAJOR,
                                     .manager = self,
                                     .deleter = delete_versioned,
                                     .flags = flags_of(array)},
                       .legacy = {.manager = self, .deleter = delete_legacy},
                       .array = retain_or_copy(array)};
    if (self->array && share(self, type, handoff, stream) == ND_OK) return self;
    nd_prefix_error(operation);
    nd_release(self->array);
    free(self);
    return NULL;
}

struct DLManagedTensorVersioned *nd_to_dlpack(const nd_array *array, int32_t device_type,
                                              nd_handoff handoff, void *stream) {
    exported *self = begin_export(array, device_type, handoff, stream);
    return self ? &self->versioned : NULL;
}

struct DLManagedTensor *nd_to_dlpack_legacy(const nd_array *array, int32_t device_type,
                                            nd_handoff handoff, void *stream) {
    if (nd_array_is_live(array) && (flags_of(array) & ND_DL_READ_ONLY)) {
        nd_set_error(ND_ERROR_UNSUPPORTED,
                     "%s: the array is read-only, which the legacy tensor cannot say", operation);
        return NULL;
    }
    exported *self = begin_export(array, device_type, handoff, stream);
    return self ? &self->legacy : NULL;
}
