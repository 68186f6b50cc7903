#include "sharing.h"
#include "sized.h"

#include <stdlib.h>

/* Leaves room to count bytes, and to add offsets, in 64 bits. */
#define MAX_REACH (INT64_C(1) << 56)

nd_status nd_partner_make(int where, nd_handoff handoff, void *stream, nd_partner *partner) {
    if (handoff < ND_HANDOFF_BLOCKING || handoff > ND_HANDOFF_NONE)
        return nd_fail(ND_ERROR_ARGUMENT, "%d is no nd_handoff", (int)handoff);
    *partner = (nd_partner){.handoff = where == ND_PAGEABLE ? ND_HANDOFF_BLOCKING : handoff,
                            .stream = stream};
    return ND_OK;
}

nd_status nd_handoff_refuse_capture(nd_engine *engine, int device, nd_handoff handoff,
                                    void *stream) {
    bool uses_stream = handoff == ND_HANDOFF_STREAM || handoff == ND_HANDOFF_STREAM_ONCE;
    return uses_stream ? nd_native_refuse_capture(engine, device, stream) : ND_OK;
}

nd_status nd_stream_is_captured(nd_runtime *rt, int device, void *stream, bool *captured) {
    static const char name[] = "stream_is_captured";
    ND_TRY(nd_runtime_check(name, rt));
    ND_TRY(nd_fail_in(name, nd_engine_check_device(&rt->engine, device)));
    if (device == ND_HOST || !captured)
        return nd_fail(ND_ERROR_ARGUMENT, "%s: it needs a device and a result pointer", name);
    return nd_fail_in(name, nd_native_is_captured(&rt->engine, device, stream, captured));
}

/* Strides that lead to no second element stay as in C order, whatever the caller has there. */
static nd_status apply_strides(const int64_t *strides, nd_geometry *geometry) {
    for (int i = 0; i < geometry->rank; i++)
        if (geometry->extents[i] == 0) return ND_OK;
    int64_t total = 0;
    for (int i = 0; strides && i < geometry->rank; i++) {
        int64_t steps = geometry->extents[i] - 1, most = steps ? (MAX_REACH - total) / steps : 0;
        if (steps == 0) continue;
        if (strides[i] > most || strides[i] < -most)
            return nd_fail(ND_ERROR_SHAPE, "strides %s reach over more than 2^56 elements",
                           nd_extents_text(geometry->rank, strides).text);
        geometry->strides[i] = strides[i];
        total += steps * llabs(strides[i]);
    }
    return ND_OK;
}

const nd_shape *nd_outside_shape(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *extents,
                                 const int64_t *strides) {
    nd_geometry geometry;
    if (nd_dtype_check(dtype) != ND_OK ||
        nd_geometry_make(rank, extents, ND_ORDER_C, &geometry) != ND_OK ||
        apply_strides(strides, &geometry) != ND_OK)
        return NULL;
    return nd_shape_intern(rt->shapes, dtype, &geometry);
}

static nd_status locate(const nd_engine *engine, const nd_wrap_options *options, int *where) {
    if (options->memory < ND_MEMORY_HOST || options->memory > ND_MEMORY_DEVICE)
        return nd_fail(ND_ERROR_ARGUMENT, "%d is no nd_memory_kind", (int)options->memory);
    ND_TRY(nd_engine_check_device(engine, options->device));
    if (options->memory == ND_MEMORY_DEVICE && options->device == ND_HOST)
        return nd_fail(ND_ERROR_ARGUMENT, "device memory needs a device, not ND_HOST");
    bool is_plain = options->memory == ND_MEMORY_HOST || nd_engine_is_host(engine);
    *where = is_plain                              ? ND_PAGEABLE
             : options->memory == ND_MEMORY_PINNED ? ND_HOST
                                                   : options->device;
    return ND_OK;
}

nd_status nd_outside_check_address(const nd_shape *shape, const void *data, int where) {
    if (shape->size == 0) return ND_OK;
    if (!data) return nd_fail(ND_ERROR_ARGUMENT, "the data pointer is NULL");
    size_t bytes = nd_dtype_bytes(shape->dtype);
    bool by_parts = where == ND_PAGEABLE && nd_dtype_kind(shape->dtype) == ND_KIND_COMPLEX;
    size_t alignment = by_parts ? bytes / 2 : bytes;
    uintptr_t address = (uintptr_t)data;
    if (address & (alignment - 1))
        return nd_fail(ND_ERROR_ARGUMENT, "%s data at %p is not aligned to %zu bytes",
                       nd_dtype_name(shape->dtype), data, alignment);
    if (address <= (size_t)-shape->min_offset * bytes ||
        UINTPTR_MAX - address < (size_t)(shape->max_offset + 1) * bytes)
        return nd_fail(ND_ERROR_ARGUMENT, "the strides lead from %p out of the address space",
                       data);
    return ND_OK;
}

static size_t bytes_of(const nd_runs *runs) {
    int64_t bytes = runs->bytes;
    for (int i = 0; i < runs->rank; i++) bytes *= runs->axes[i].extent;
    return (size_t)bytes;
}

/* The buffer runs from the lowest element to the highest. */
static nd_array *wrap_shape(nd_runtime *rt, const nd_shape *shape, char *data, int where,
                            const nd_wrap_options *options) {
    nd_partner owner;
    if (nd_outside_check_address(shape, data, where) != ND_OK ||
        nd_partner_make(where, options->handoff, options->stream, &owner) != ND_OK)
        return NULL;
    size_t element_bytes = nd_dtype_bytes(shape->dtype), span = 0;
    nd_runs runs = {0};
    if (shape->size > 0) {
        runs = nd_runs_between(element_bytes, shape->rank, shape->extents, shape->strides,
                               shape->strides);
        span = (size_t)(shape->max_offset - shape->min_offset + 1) * element_bytes;
        data += runs.target_start;
    }
    nd_view view = {nd_buffer_create(&rt->engine, span, options->device), shape,
                    -shape->min_offset};
    if (!view.buffer) return NULL;
    bool is_writable =
        !options->read_only && nd_runs_are_apart(&runs) && bytes_of(&runs) == nd_view_bytes(&view);
    if (is_writable) view.buffer->gap_bytes = span - nd_view_bytes(&view);
    if (nd_external_wrap(view.buffer, data, where, &runs, owner) != ND_OK) {
        nd_buffer_release(view.buffer);
        return NULL;
    }
    nd_shape_retain(shape);
    nd_array *array = nd_array_read_only(rt, view);
    if (!array) return NULL;
    array->is_read_only = !is_writable;
    view.buffer->external->callback = options->release;
    view.buffer->external->user = options->user;
    return array;
}

nd_array *nd_wrap_memory(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *extents,
                         void *data, const nd_wrap_options *options) {
    int where;
    if (locate(&rt->engine, options, &where) != ND_OK) return NULL;
    if (where != ND_PAGEABLE &&
        nd_handoff_refuse_capture(&rt->engine, options->device, options->handoff,
                                  options->stream) != ND_OK)
        return NULL;
    nd_externals_collect(&rt->engine);
    const nd_shape *shape = nd_outside_shape(rt, dtype, rank, extents, options->strides);
    if (!shape) return NULL;
    nd_array *array = wrap_shape(rt, shape, data, where, options);
    nd_shape_release(shape);
    return array;
}

nd_array *nd_wrap_ex(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape, void *data,
                     const nd_wrap_options *options) {
    if (nd_runtime_check("wrap", rt) != ND_OK) return NULL;
    nd_wrap_options known;
    nd_status status = nd_take_request("nd_wrap_options", &known, sizeof known, options,
                                       ND_SIZE_THROUGH(nd_wrap_options, user));
    return nd_result_of(
        "wrap", status == ND_OK ? nd_wrap_memory(rt, dtype, rank, shape, data, &known) : NULL);
}

nd_array *nd_wrap(nd_runtime *rt, nd_dtype dtype, int rank, const int64_t *shape, void *data) {
    return nd_wrap_ex(rt, dtype, rank, shape, data,
                      &(nd_wrap_options){.size = sizeof(nd_wrap_options)});
}
