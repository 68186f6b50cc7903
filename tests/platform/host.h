/* What the tests on the mock driver and on a real one both do as a host. */
#ifndef ND_TEST_PLATFORM_HOST_H
#define ND_TEST_PLATFORM_HOST_H

#include "harness.h"

#include <nd/nd.h>

#define require_ok(call) require_that((call) == ND_OK, "%s: %s", #call, nd_error_message())

static inline nd_runtime *open_text(const char *text, nd_log_callback log) {
    return nd_open_with(
        &(nd_open_options){.size = sizeof(nd_open_options), .text = text, .log = log});
}

static inline int64_t counter(nd_runtime *rt, const char *name) {
    int64_t value = 0;
    require_ok(nd_counter(rt, name, &value));
    return value;
}

/* DLPack's DLManagedTensor, as a producer lays it out. */
typedef struct vector_tensor {
    void *data;
    int32_t device_type, device_id, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *extents, *strides;
    uint64_t byte_offset;
    void *manager, *deleter;
    int64_t length;
} vector_tensor;

enum { DL_CUDA = 2, DL_CUDA_MANAGED = 13 };

/* `tensor` must outlive the array. */
static inline nd_array *import_doubles(nd_runtime *rt, vector_tensor *tensor, void *data,
                                       int64_t length, int32_t device_type, int32_t device_id) {
    *tensor = (vector_tensor){data,
                              device_type,
                              device_id,
                              .rank = 1,
                              .code = 2,
                              .bits = 64,
                              .lanes = 1,
                              .extents = &tensor->length,
                              .length = length};
    return nd_from_dlpack_legacy(rt, (struct DLManagedTensor *)tensor, ND_HANDOFF_BLOCKING, NULL);
}

#endif
