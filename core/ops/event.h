/* Events: copies that the host polls or waits for. */
#ifndef ND_OPS_EVENT_H
#define ND_OPS_EVENT_H

#include "buffer.h"

#include <nd/transfer.h>

/* Done once the fence has passed. If `staging` is not NULL, the event takes over that reference,
 * also on failure, and finishes by copying its host replica to `data`. */
nd_event *nd_event_create(nd_engine *engine, nd_fence fence, nd_buffer *staging, void *data);

/* For work that is over. Unless `status` is ND_OK, the event keeps the thread's error to return. */
nd_event *nd_event_create_done(nd_engine *engine, nd_status status);

#endif
