/* What happens when memory runs out. */
#ifndef ND_BUFFER_RECLAIM_H
#define ND_BUFFER_RECLAIM_H

#include "task.h"

/* As nd_block_take, but waits for work in flight, then evicts the least recently used buffers that
 * nobody holds, and only then fails, with a message. Hold the gate alone, and no buffer's lock. */
ND_RARE nd_status nd_reclaim_block(nd_engine *engine, int place, size_t bytes, nd_block **block);

/* A task's own operands can lie so that no gap between them is large enough. If they would fit side
 * by side, evicts them, and says whether any moved. Hold the gate alone, and none of them. */
bool nd_reclaim_operands(nd_engine *engine, const nd_task *task);

#endif
