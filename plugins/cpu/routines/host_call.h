/* One call into a host library, on the threads that threading.h chooses for it. */
#ifndef ND_CPU_HOST_CALL_H
#define ND_CPU_HOST_CALL_H

#include "threading.h"

/* The row's plan, with the threading and a workspace for each thread of the batch. */
nd_status nd_host_call_plan(nd_host_library *library, const nd_routine_row *row,
                            const nd_call *call, nd_plan *plan);

/* The row's run, inside the library's gate. It may wait for other calls, and does not nest. */
nd_status nd_host_call_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                           const nd_plan *plan, const nd_workspace *workspace);

/* A library, and the threads of the pool that a row's run may use on one matrix. */
typedef struct nd_host_team {
    const nd_host_library *library;
    int threads;
} nd_host_team;

static inline nd_host_team nd_host_team_of(const nd_host_library *library, const nd_plan *plan) {
    return (nd_host_team){library, nd_threading_of(plan).matrix};
}

/* nd_thread_pool_run, for tasks that call the library. Each such call stays on its thread. */
void nd_host_team_run(nd_host_team team, nd_task task, void *argument, int64_t count);

/* The length of the parts that cut `extent` into at most `parts`, in whole vectors. */
static inline int64_t nd_part_length(int64_t extent, int64_t parts) {
    enum { GRAIN = 16 };
    return ((extent - 1) / (parts * GRAIN) + 1) * GRAIN;
}

static inline int64_t nd_part_count(int64_t extent, int64_t length) {
    return extent > 0 && length > 0 ? (extent - 1) / length + 1 : 0;
}

#endif
