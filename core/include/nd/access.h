/* Direct access to the memory of arrays, for your own CPU code or GPU kernels.
 *
 * You open a bracket on some arrays, take their addresses from it, do your work, and end it with
 * nd_access_end. While it is open, the arrays hold their latest values on the side that you asked
 * for and do not move, and any other use of them that conflicts fails with ND_ERROR_BUSY.
 *
 * The calls are thread-safe, and a bracket may be ended on another thread. The caller owns a
 * bracket until nd_access_end, and what it gets from one lasts as long. Asking a bracket for its
 * pointers or its stream never blocks. */
#ifndef ND_ACCESS_H
#define ND_ACCESS_H

#include <nd/error.h>

/* An open bracket on one or more arrays. */
typedef struct nd_access nd_access;

/* What your code does to an array while the bracket is open. */
typedef enum nd_access_mode {
    ND_ACCESS_READ = 1,      /* the elements are only read */
    ND_ACCESS_WRITE = 2,     /* every element is written, and none is read first */
    ND_ACCESS_READ_WRITE = 3 /* elements may be read, and any of them written */
} nd_access_mode;

/* Opens a bracket on `count` arrays for code that runs on the CPU, with `modes[i]` for `arrays[i]`.
 * It blocks until the pointers can be used. If an input has a late failure (see nd_check), the call
 * fails with it. */
ND_API nd_access *nd_access_host(size_t count, nd_array *const *arrays,
                                 const nd_access_mode *modes);

/* Opens a bracket on `count` arrays for work on the first array's device, with `modes[i]` for
 * `arrays[i]`. Submit your work to the stream that nd_access_stream gives. The bracket holds one of
 * the runtime's contexts until it ends, and the call blocks only while none is free. Late failures
 * of the inputs pass to the outputs. */
ND_API nd_access *nd_access_device(size_t count, nd_array *const *arrays,
                                   const nd_access_mode *modes);

/* Opens a bracket as nd_access_device does, for work on a stream of your own. `stream` is a
 * cudaStream_t, where NULL is the default stream. */
ND_API nd_access *nd_access_device_on(size_t count, nd_array *const *arrays,
                                      const nd_access_mode *modes, void *stream);

/* Returns the address of the first element of `arrays[index]`. The strides from nd_array_strides
 * lead to the other elements. */
ND_API void *nd_access_data(const nd_access *access, size_t index);

/* Returns the stream of a device bracket, which on a GPU is a cudaStream_t. It is NULL where the
 * device has no streams. */
ND_API void *nd_access_stream(const nd_access *access);

/* Ends a bracket. Later uses of its arrays follow the work that you submitted, and this call does
 * not wait for that work. The handle is refused from then on. It is safe to call after nd_close. */
ND_API nd_status nd_access_end(nd_access *access);

#endif
