/* A reduction of an inflated chain that is too long for one kernel. It runs a tile at a time, so
 * that each cut is stored only for that tile. */
#ifndef ND_QUEUE_TILES_H
#define ND_QUEUE_TILES_H

#include "group.h"

/* Under the queue's lock. As nd_group_of_pass, but it also builds `group->stages`, which
 * nd_stages_free frees whatever the outcome. Sets `*blocker` to NULL, or to a node to run first. */
nd_status nd_stages_of_pass(nd_queue *queue, const nd_pass *pass, uint64_t sequence,
                            nd_group *group, nd_node **blocker);
void nd_stages_free(nd_group *group);

/* Submits the stages and then the group, for each tile. Hold no lock. */
nd_status nd_group_launch_tiles(nd_group *group);

#endif
