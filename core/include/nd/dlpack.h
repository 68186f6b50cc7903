/* Sharing arrays with other libraries through DLPack, with no copy. To look inside the tensors,
 * include DLPack's own header as well. All of these are thread-safe. */
#ifndef ND_DLPACK_H
#define ND_DLPACK_H

#include <nd/wrap.h>

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/* The DLDeviceType and device id that an export of the array would have. Does not block. */
ND_API nd_status nd_dlpack_device(const nd_array *array, int32_t *device_type, int32_t *device_id);

/* The runtime's device that works on memory of a DLDeviceType and device id where it lies; the cpu
 * back end's for host memory. ND_ERROR_UNSUPPORTED if it has none. Does not block. */
ND_API nd_status nd_dlpack_find_device(nd_runtime *rt, int32_t device_type, int32_t device_id,
                                       int *device);

/* Returns a tensor of DLPack 1.0 over the array's elements. Its deleter must be called once, on any
 * thread, and may be after nd_close. Until then the elements stay where they are, and behave like
 * wrapped memory (nd/wrap.h). A scalar or a cached table is copied, and flagged so.
 *
 * `device_type` is 0 for where the array is worked on, or kDLCPU or kDLCUDAHost to bring it to the
 * host first. kDLCPU implies ND_HANDOFF_BLOCKING, which waits for the array's work. Otherwise the
 * call blocks only to learn of a late failure, which it returns instead of a tensor. */
ND_API struct DLManagedTensorVersioned *nd_to_dlpack(const nd_array *array, int32_t device_type,
                                                     nd_handoff handoff, void *stream);

/* The same for the struct from before 1.0. It has no flags, so a read-only array is refused. */
ND_API struct DLManagedTensor *nd_to_dlpack_legacy(const nd_array *array, int32_t device_type,
                                                   nd_handoff handoff, void *stream);

/* nd_wrap_ex of a tensor, with its deleter for `release`: the array takes the tensor over, unless
 * the call fails. `stream` is the one that the producer was told to make the tensor ready on. */
ND_API nd_array *nd_from_dlpack(nd_runtime *rt, struct DLManagedTensorVersioned *tensor,
                                nd_handoff handoff, void *stream);
ND_API nd_array *nd_from_dlpack_legacy(nd_runtime *rt, struct DLManagedTensor *tensor,
                                       nd_handoff handoff, void *stream);

/* nd_borrow (nd/stream_scope.h) of a DLTensor, which must be on the scope's device. */
ND_API nd_array *nd_borrow_dlpack(nd_runtime *rt, const void *tensor, bool writable);

#endif
