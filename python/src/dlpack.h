/* The binary layout of DLPack's tensors and of its C exchange table, as far as the binding looks
 * into them. */
#ifndef NDPY_DLPACK_H
#define NDPY_DLPACK_H

#include "binding.h"

enum {
    NDPY_DL_MAJOR = 1,
    NDPY_DL_READ_ONLY = 1,
    NDPY_DL_COPIED = 2,
    NDPY_DL_CPU = 1,
    NDPY_DL_CUDA = 2
};

typedef struct ndpy_dl_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t rank;
    struct {
        uint8_t code, bits;
        uint16_t lanes;
    } dtype;
    int64_t *extents, *strides;
    uint64_t byte_offset;
} ndpy_dl_tensor;

/* Both forms of a managed tensor have these two side by side. */
typedef struct ndpy_dl_owner {
    void *manager;
    void (*deleter)(void *managed);
} ndpy_dl_owner;

struct DLManagedTensor {
    ndpy_dl_tensor tensor;
    ndpy_dl_owner owner;
};

struct DLManagedTensorVersioned {
    uint32_t major, minor;
    ndpy_dl_owner owner;
    uint64_t flags;
    ndpy_dl_tensor tensor;
};

static inline ndpy_dl_owner *ndpy_dl_owner_of(void *managed, bool versioned) {
    return versioned ? &((struct DLManagedTensorVersioned *)managed)->owner
                     : &((struct DLManagedTensor *)managed)->owner;
}

/* Its functions return 0, or -1 with an exception. */
typedef struct ndpy_dl_exchange {
    uint32_t major, minor;
    void *older, *allocate, *to_managed, *from_managed;
    int (*describe)(void *object, ndpy_dl_tensor *tensor);
    int (*current_stream)(int32_t device_type, int32_t device_id, void **stream);
} ndpy_dl_exchange;

/* Whether any stride is negative, which PyTorch's tensors cannot be. */
bool ndpy_runs_backwards(const nd_array *array);

/* An array on the memory of a library's array on the CPU. */
PyObject *ndpy_from_host_dlpack(nd_runtime *rt, PyObject *array);

/* What Array.__dlpack__ returns for the most common request, of an array on the CPU as it is. For
 * any other it returns NULL with no exception. */
PyObject *ndpy_to_host_dlpack(PyObject *array, PyObject *args, PyObject *keywords);

#endif
