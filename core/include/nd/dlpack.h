/* Sharing arrays with other libraries through DLPack, with no copy. To look inside the tensors,
 * include DLPack's own header as well. All of these are thread-safe. */
#ifndef ND_DLPACK_H
#define ND_DLPACK_H

#include <nd/wrap.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* Gives the DLDeviceType and the device id that an export of the array would have. Does not
 * block. */
ND_API nd_status nd_dlpack_device(const nd_array *array, int32_t *device_type, int32_t *device_id);

/* Finds which of the runtime's devices can work, with no copy, on memory of a DLDeviceType and
 * device id. For host memory that is the cpu back end's device. Returns ND_ERROR_UNSUPPORTED if the
 * runtime has none. Does not block. */
ND_API nd_status nd_dlpack_find_device(nd_runtime *rt, int32_t device_type, int32_t device_id,
                                       int *device);

/* Exports the array as a tensor of DLPack 1.0 over the same elements. The tensor's deleter must be
 * called once, on any thread, and may be called after nd_close. Until then the elements stay where
 * they are, and behave like wrapped memory (nd/wrap.h). A scalar or a cached table is copied, and
 * flagged so. `handoff` and `stream` say how the consumer's work is ordered with ndrt's.
 *
 * `device_type` is 0 for where the array is worked on, or kDLCPU or kDLCUDAHost to bring it to the
 * host first. kDLCPU implies ND_HANDOFF_BLOCKING, which waits for the array's work. Otherwise the
 * call blocks only to learn of a late failure, and then fails with it. */
ND_API struct DLManagedTensorVersioned *nd_to_dlpack(const nd_array *array, int32_t device_type,
                                                     nd_handoff handoff, void *stream);

/* Exports the array as nd_to_dlpack does, in the struct from before DLPack 1.0. That has no flags,
 * so a read-only array is refused. */
ND_API struct DLManagedTensor *nd_to_dlpack_legacy(const nd_array *array, int32_t device_type,
                                                   nd_handoff handoff, void *stream);

/* Returns an array over the memory of another library's tensor, as nd_wrap_ex does. The array takes
 * the tensor over and later calls its deleter, unless the call fails. `stream` is the one that the
 * producer was told to make the tensor ready on. */
ND_API nd_array *nd_from_dlpack(nd_runtime *rt, struct DLManagedTensorVersioned *tensor,
                                nd_handoff handoff, void *stream);

/* Imports a tensor as nd_from_dlpack does, from the struct from before DLPack 1.0. */
ND_API nd_array *nd_from_dlpack_legacy(nd_runtime *rt, struct DLManagedTensor *tensor,
                                       nd_handoff handoff, void *stream);

/* Returns an array over a DLTensor for the length of a stream scope, as nd_borrow does. The tensor
 * must be on the scope's device. */
ND_API nd_array *nd_borrow_dlpack(nd_runtime *rt, const void *tensor, bool writable);

#endif
