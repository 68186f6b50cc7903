#include "dlpack_types.h"
#include "loan.h"
#include "sharing.h"

static const char operation[] = "from_dlpack";

static nd_status check_arguments(const nd_runtime *rt, const void *tensor) {
    ND_TRY(nd_runtime_check(operation, rt));
    return tensor ? ND_OK : nd_fail_null(operation);
}

static char *data_of(const nd_dl_tensor *tensor) {
    return tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
}

static nd_status find_device(nd_engine *engine, nd_dl_device given, int *device) {
    nd_wrap_options options = {0};
    ND_TRY(nd_memory_of_dl(engine, given, &options));
    if (options.memory != ND_MEMORY_DEVICE && !engine->device->device.synchronous)
        return nd_fail(ND_ERROR_UNSUPPORTED, "the back end %s does not work on the host",
                       engine->backend->name);
    *device = options.device;
    return ND_OK;
}

nd_status nd_dlpack_find_device(nd_runtime *rt, int32_t device_type, int32_t device_id,
                                int *device) {
    static const char name[] = "dlpack_find_device";
    ND_TRY(nd_runtime_check(name, rt));
    if (!device) return nd_fail(ND_ERROR_ARGUMENT, "%s: the result pointer is NULL", name);
    return nd_fail_in(name,
                      find_device(&rt->engine, (nd_dl_device){device_type, device_id}, device));
}

static nd_status check_borrowed(nd_engine *engine, const nd_dl_tensor *tensor, nd_dtype *dtype) {
    if (!tensor) return nd_fail(ND_ERROR_ARGUMENT, "the tensor is NULL");
    int device;
    ND_TRY(find_device(engine, tensor->device, &device));
    const nd_loan *loan = nd_loan_of(engine);
    if (loan && device != loan->options.device)
        return nd_fail(ND_ERROR_ARGUMENT, "the tensor is on device %d, and the scope on device %d",
                       device, loan->options.device);
    return nd_dtype_of_dl(tensor->dtype, dtype);
}

nd_array *nd_borrow_dlpack(nd_runtime *rt, const void *tensor, bool writable) {
    const nd_dl_tensor *given = tensor;
    nd_dtype dtype;
    if (nd_runtime_check("borrow", rt) != ND_OK ||
        nd_fail_in("borrow", check_borrowed(&rt->engine, given, &dtype)) != ND_OK)
        return NULL;
    return nd_borrow(rt, dtype, given->rank, given->extents, given->strides, data_of(given),
                     writable);
}

static nd_array *import(nd_runtime *rt, const nd_dl_tensor *tensor, nd_wrap_options options) {
    nd_dtype dtype;
    if (nd_fail_in(operation, nd_dtype_of_dl(tensor->dtype, &dtype)) != ND_OK ||
        nd_fail_in(operation, nd_memory_of_dl(&rt->engine, tensor->device, &options)) != ND_OK)
        return NULL;
    options.strides = tensor->strides;
    return nd_result_of(operation, nd_wrap_memory(rt, dtype, tensor->rank, tensor->extents,
                                                  data_of(tensor), &options));
}

static void delete_versioned(void *user) {
    struct DLManagedTensorVersioned *managed = user;
    if (managed->deleter) managed->deleter(managed);
}

static void delete_legacy(void *user) {
    struct DLManagedTensor *managed = user;
    if (managed->deleter) managed->deleter(managed);
}

nd_array *nd_from_dlpack(nd_runtime *rt, struct DLManagedTensorVersioned *tensor,
                         nd_handoff handoff, void *stream) {
    if (check_arguments(rt, tensor) != ND_OK) return NULL;
    if (tensor->major != ND_DL_MAJOR) {
        nd_set_error(ND_ERROR_UNSUPPORTED, "%s: the tensor is of DLPack %u.%u, not %d.x", operation,
                     tensor->major, tensor->minor, ND_DL_MAJOR);
        return NULL;
    }
    return import(rt, &tensor->tensor,
                  (nd_wrap_options){.handoff = handoff,
                                    .read_only = tensor->flags & ND_DL_READ_ONLY,
                                    .stream = stream,
                                    .release = delete_versioned,
                                    .user = tensor});
}

nd_array *nd_from_dlpack_legacy(nd_runtime *rt, struct DLManagedTensor *tensor, nd_handoff handoff,
                                void *stream) {
    if (check_arguments(rt, tensor) != ND_OK) return NULL;
    return import(
        rt, &tensor->tensor,
        (nd_wrap_options){
            .handoff = handoff, .stream = stream, .release = delete_legacy, .user = tensor});
}
