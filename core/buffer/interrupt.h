/* Waits that the host's interrupt callback may end with ND_ERROR_INTERRUPTED. They are for places
 * where giving up leaves nothing half done. In a runtime with no callback, or on a thread that
 * holds something, they are plain waits. Thread-safe. */
#ifndef ND_BUFFER_INTERRUPT_H
#define ND_BUFFER_INTERRUPT_H

#include "stream.h"

nd_status nd_fence_wait_interruptibly(nd_fence fence);

/* Waits for all submitted work. */
nd_status nd_streams_wait_interruptibly(nd_engine *engine);

#endif
