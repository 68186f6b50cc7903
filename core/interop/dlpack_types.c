#include "dlpack_types.h"

#include "dtype_rules.h"
#include "sized.h"

#include <string.h>

enum { INT = 0, UINT = 1, FLOAT = 2, BFLOAT = 4, COMPLEX = 5, BOOL = 6 };

static const uint8_t codes[] = {
    [ND_BOOL] = BOOL, [ND_I8] = INT,      [ND_I16] = INT,     [ND_I32] = INT,
    [ND_I64] = INT,   [ND_U8] = UINT,     [ND_U16] = UINT,    [ND_U32] = UINT,
    [ND_U64] = UINT,  [ND_F16] = FLOAT,   [ND_BF16] = BFLOAT, [ND_F32] = FLOAT,
    [ND_F64] = FLOAT, [ND_C64] = COMPLEX, [ND_C128] = COMPLEX};

nd_dl_dtype nd_dl_dtype_of(nd_dtype dtype) {
    return (nd_dl_dtype){codes[dtype], (uint8_t)(8 * nd_dtype_bytes(dtype)), 1};
}

nd_status nd_dtype_of_dl(nd_dl_dtype given, nd_dtype *dtype) {
    for (*dtype = ND_BOOL; (size_t)*dtype < ND_COUNT(codes); ++*dtype) {
        nd_dl_dtype own = nd_dl_dtype_of(*dtype);
        if (own.code == given.code && own.bits == given.bits && given.lanes == 1) return ND_OK;
    }
    return nd_fail(ND_ERROR_DTYPE, "no dtype has DLPack's code %d with %d bits and %d lanes",
                   given.code, given.bits, given.lanes);
}

static bool is_cuda(const nd_engine *engine) {
    const char *family = engine->device->provider.family;
    return family && strcmp(family, "cuda") == 0;
}

nd_status nd_dl_device_of(nd_engine *engine, int where, nd_dl_device *device) {
    const nd_bound_provider *bound = engine->device;
    if (where < 0) {
        bool is_pinned = where == ND_HOST && !bound->device.synchronous;
        *device = (nd_dl_device){is_pinned ? ND_DL_CUDA_HOST : ND_DL_CPU, 0};
        return ND_OK;
    }
    /* The later members would each cost a call of the driver. */
    nd_device_info info = {.size = ND_SIZE_THROUGH(nd_device_info, page_bytes)};
    ND_TRY(nd_engine_note(engine, bound->device.describe(bound->state, where, &info)));
    *device = (nd_dl_device){is_cuda(engine) ? ND_DL_CUDA : ND_DL_EXTENSION, info.ordinal};
    return ND_OK;
}

nd_status nd_memory_of_dl(nd_engine *engine, nd_dl_device given, nd_wrap_options *options) {
    if (given.type == ND_DL_CPU || given.type == ND_DL_CUDA_HOST) {
        bool is_pinned = given.type == ND_DL_CUDA_HOST && is_cuda(engine);
        options->memory = is_pinned ? ND_MEMORY_PINNED : ND_MEMORY_HOST;
        return ND_OK;
    }
    int32_t type = given.type == ND_DL_CUDA_MANAGED ? ND_DL_CUDA : given.type;
    int count = engine->device->device.synchronous ? 0 : engine->backend->device_count;
    options->memory = ND_MEMORY_DEVICE;
    for (options->device = 0; options->device < count; options->device++) {
        nd_dl_device own;
        ND_TRY(nd_dl_device_of(engine, options->device, &own));
        if (own.type == type && own.id == given.id) return ND_OK;
    }
    /* Every GPU reaches managed memory, and DLPack gives it the id 0 wherever it was made. */
    options->device = 0;
    if (given.type == ND_DL_CUDA_MANAGED && is_cuda(engine)) return ND_OK;
    return nd_fail(ND_ERROR_UNSUPPORTED,
                   "device %d of DLPack's type %d is none of this runtime's, whose back end is %s",
                   given.id, given.type, engine->backend->name);
}
