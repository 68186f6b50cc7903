/* A stream scope (nd/stream_scope.h) on PyTorch's current stream and allocator. All of these need
 * the GIL, and one scope's calls are made on one thread. */
#ifndef NDPY_TORCH_SCOPE_H
#define NDPY_TORCH_SCOPE_H

#include "binding.h"

typedef struct ndpy_torch_scope {
    nd_runtime *rt;
    int32_t device_type, device_id; /* DLPack's */
} ndpy_torch_scope;

/* Begins a scope on the tensor's device, and returns 1. Returns 0 with no exception if there can be
 * none: the stream is being captured, PyTorch is too old, or ndrt cannot use the device. */
int ndpy_torch_begin(ndpy_torch_scope *scope, PyObject *tensor);

/* The tensor's memory as it is, whatever its gradient and its conjugate and negative bits. */
nd_array *ndpy_torch_borrow(const ndpy_torch_scope *scope, PyObject *tensor, bool writable);

enum { NDPY_MAX_TORCH_RESULTS = 8 };

/* A list of ordinary tensors on the arrays' memory, or on copies where that is not theirs to keep.
 */
PyObject *ndpy_torch_results(const ndpy_torch_scope *scope, size_t count, nd_array *const *arrays);

/* Ends the scope, and so releases its handles but those of Arrays. An exception that is set already
 * stays. */
bool ndpy_torch_end(const ndpy_torch_scope *scope);

#endif
