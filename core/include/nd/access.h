/* The bracket through which a host's own code touches array memory. Between begin and end the
 * arrays are current where asked for and do not move; any other use of them that conflicts fails
 * with ND_ERROR_BUSY. A bracket may be ended on another thread.
 *
 * The calls are thread-safe. The caller owns a bracket until nd_access_end, and what it gets from
 * one lasts as long. Asking a bracket for its pointers or its stream never blocks. */
#ifndef ND_ACCESS_H
#define ND_ACCESS_H

#include <nd/error.h>

typedef struct nd_access nd_access;

typedef enum nd_access_mode {
    ND_ACCESS_READ = 1,
    ND_ACCESS_WRITE = 2, /* every element is written, and none is read first */
    ND_ACCESS_READ_WRITE = 3
} nd_access_mode;

/* For code on the CPU. Blocks until the pointers can be used; returns an input's late failure. */
ND_API nd_access *nd_access_host(size_t count, nd_array *const *arrays,
                                 const nd_access_mode *modes);

/* For work that the host submits to nd_access_stream, on the first array's device. Holds a context
 * until the end, and blocks only while none is free. Late failures pass to the outputs. */
ND_API nd_access *nd_access_device(size_t count, nd_array *const *arrays,
                                   const nd_access_mode *modes);

/* The same for work on the host's own stream (a cudaStream_t, where NULL is the default stream). */
ND_API nd_access *nd_access_device_on(size_t count, nd_array *const *arrays,
                                      const nd_access_mode *modes, void *stream);

/* The address of the first element of `arrays[index]`; nd_array_strides gives the rest. */
ND_API void *nd_access_data(const nd_access *access, size_t index);

/* The native stream of a device bracket; NULL where the device has none. */
ND_API void *nd_access_stream(const nd_access *access);

/* Notes the submitted work, without waiting for it, and uses up the handle, which is refused from
 * then on. Safe after nd_close. */
ND_API nd_status nd_access_end(nd_access *access);

#endif
