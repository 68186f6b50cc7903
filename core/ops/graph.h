/* Recorded tasks as graphs, where the device has those, and otherwise one after another. */
#ifndef ND_OPS_GRAPH_H
#define ND_OPS_GRAPH_H

#include "recorder.h"

/* Either a graph of consecutive tasks, or one task that no graph can hold. */
typedef struct nd_graph_part {
    void *native;
    nd_task *task;
} nd_graph_part;

/* Starts zeroed. A graph has the scratch memory of the library handles it was captured with built
 * in, so it needs a context that nothing else uses while it lives. */
typedef struct nd_graph {
    nd_lease *own;
    nd_graph_part *parts; /* NULL until they are made */
    size_t part_count;
    nd_fence last_launch;
} nd_graph;

/* Call it from a task's launch. `moved` says that the tasks' addresses have changed. */
nd_status nd_graph_launch(nd_graph *graph, const nd_recorded_task *tasks, bool moved,
                          nd_lease *lease);

/* Blocks until the last launch is done. */
void nd_graph_finish(nd_graph *graph);

#endif
