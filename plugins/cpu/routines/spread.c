#include "spread.h"

#include "host_call.h"

#include <stdatomic.h>

enum {
    CALL_ELEMENTS = 64,        /* what a call costs by itself */
    THREAD_ELEMENTS = 1 << 14, /* what pays for waking a thread */
    GEEV_WEIGHT = 16,          /* how much more it does with an element than the others do */
    MAX_THREADS = 32,          /* more only contend for OpenBLAS's lock on its buffers */
    CHUNKS_PER_THREAD = 4
};

static int thread_count(const nd_host_library *library, const nd_call *call, const nd_plan *plan) {
    if (call->batch == 1 || plan->host_workspace_bytes > 0 || !nd_host_call_is_small(call))
        return 1;
    int64_t elements = CALL_ELEMENTS;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        elements += call->operands[i].rows * call->operands[i].columns;
    if (call->routine == ND_LAPACK_GEEV) elements *= GEEV_WEIGHT;
    int64_t wanted = call->batch / (THREAD_ELEMENTS / elements + 1);
    return wanted < 2 ? 1
                      : (int)nd_smaller(nd_smaller(wanted, MAX_THREADS), library->batch_threads);
}

void nd_spread_plan(const nd_host_library *library, const nd_call *call, nd_plan *plan) {
    size_t threads = (size_t)thread_count(library, call, plan);
    if (threads > 1) plan->workspace_bytes = nd_align_workspace(plan->workspace_bytes) * threads;
}

typedef struct spread_batch {
    const nd_routine_row *row;
    nd_host_library *library;
    const nd_call *call;
    nd_plan plan; /* of one thread */
    char *workspace;
    int64_t chunk_size;
    _Atomic nd_status status;
} spread_batch;

static void run_chunk(void *shared, int slot, int64_t index) {
    spread_batch *self = shared;
    nd_call chunk = nd_host_call_chunk(self->call, index * self->chunk_size, self->chunk_size);
    size_t bytes = self->plan.workspace_bytes;
    nd_workspace own = {bytes ? self->workspace + (size_t)slot * bytes : NULL, NULL};
    nd_status status = nd_host_call_run(self->library, self->row, &chunk, &self->plan, &own);
    if (status != ND_OK) self->status = status;
}

static nd_status run_chunks(nd_host_library *library, const nd_routine_row *row,
                            const nd_call *call, const nd_plan *plan, const nd_workspace *workspace,
                            int threads) {
    int64_t chunk_size = (call->batch - 1) / ((int64_t)threads * CHUNKS_PER_THREAD) + 1;
    spread_batch self = {row, library, call, *plan, workspace->device, chunk_size, ND_OK};
    self.plan.workspace_bytes /= (size_t)threads;
    nd_thread_pool_run(library->pool, threads, run_chunk, &self,
                       (call->batch - 1) / chunk_size + 1);
    return self.status;
}

nd_status nd_spread_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                        const nd_plan *plan, const nd_workspace *workspace) {
    int threads = thread_count(library, call, plan);
    return threads == 1 ? nd_host_call_run(library, row, call, plan, workspace)
                        : run_chunks(library, row, call, plan, workspace, threads);
}
