#include "spread.h"

#include "library_threads.h"

#include <nd/plugin/lapack.h>
#include <stdatomic.h>

enum {
    SMALL_ELEMENTS = 64 * 64,  /* a library's own threads begin to pay about here */
    CALL_ELEMENTS = 64,        /* what a call costs by itself */
    THREAD_ELEMENTS = 1 << 14, /* what pays for waking a thread */
    MAX_THREADS = 32,          /* OpenBLAS has buffers for only so many callers */
    CHUNKS_PER_THREAD = 4
};

static bool is_small(const nd_call *call) {
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (call->operands[i].rows * call->operands[i].columns > SMALL_ELEMENTS) return false;
    return true;
}

static int thread_count(const nd_thread_pool *pool, const nd_call *call, const nd_plan *plan) {
    if (call->batch == 1 || plan->host_workspace_bytes > 0 || !is_small(call)) return 1;
    int64_t elements = CALL_ELEMENTS;
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        elements += call->operands[i].rows * call->operands[i].columns;
    int64_t wanted = call->batch / (THREAD_ELEMENTS / elements + 1);
    return wanted < 2
               ? 1
               : (int)nd_smaller(nd_smaller(wanted, MAX_THREADS), nd_thread_pool_limit(pool));
}

void nd_spread_plan(const nd_thread_pool *pool, const nd_call *call, nd_plan *plan) {
    size_t threads = (size_t)thread_count(pool, call, plan);
    if (threads > 1) plan->workspace_bytes = nd_align_workspace(plan->workspace_bytes) * threads;
}

typedef struct job {
    const nd_routine_row *row;
    void *library;
    const nd_call *call;
    nd_plan plan; /* of one thread */
    char *workspace;
    int64_t chunk_size;
    _Atomic nd_status status;
} job;

static nd_status run_row(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                         const nd_plan *plan, const nd_workspace *workspace) {
    nd_host_count_calls(library, 1);
    nd_status status = row->run(library, call, plan, workspace);
    nd_host_count_calls(library, -1);
    return status;
}

static void run_chunk(void *shared, int slot, int64_t index) {
    job *self = shared;
    int64_t first = index * self->chunk_size;
    nd_call chunk = *self->call;
    chunk.batch = nd_smaller(self->chunk_size, chunk.batch - first);
    for (int i = 0; i < ND_MAX_OPERANDS; i++)
        if (chunk.operands[i].dtype != ND_DTYPE_NONE)
            chunk.operands[i].data = nd_operand_matrix(&chunk.operands[i], first);
    size_t bytes = self->plan.workspace_bytes;
    nd_workspace own = {bytes ? self->workspace + (size_t)slot * bytes : NULL, NULL};
    nd_status status = run_row(self->library, self->row, &chunk, &self->plan, &own);
    if (status != ND_OK) self->status = status;
}

static nd_status run_chunks(nd_host_library *library, const nd_routine_row *row,
                            const nd_call *call, const nd_plan *plan, const nd_workspace *workspace,
                            int threads) {
    int64_t chunk_size = (call->batch - 1) / ((int64_t)threads * CHUNKS_PER_THREAD) + 1;
    job self = {row, library, call, *plan, workspace->device, chunk_size, ND_OK};
    self.plan.workspace_bytes /= (size_t)threads;
    nd_thread_pool_run(library->pool, threads, run_chunk, &self,
                       (call->batch - 1) / chunk_size + 1);
    return self.status;
}

nd_status nd_spread_run(nd_host_library *library, const nd_routine_row *row, const nd_call *call,
                        const nd_plan *plan, const nd_workspace *workspace) {
    int threads = thread_count(library->pool, call, plan);
    nd_work_size size = is_small(call) ? ND_SMALL_WORK : ND_LARGE_WORK;
    /* One small BLAS call is too short to pay for the bracket. */
    if (size == ND_SMALL_WORK && threads == 1 && row->routine < ND_LAPACK_FIRST_STEP)
        return run_row(library, row, call, plan, workspace);
    nd_library_enter(library, size);
    nd_status status = threads == 1 ? run_row(library, row, call, plan, workspace)
                                    : run_chunks(library, row, call, plan, workspace, threads);
    nd_library_leave(library, size);
    return status;
}
