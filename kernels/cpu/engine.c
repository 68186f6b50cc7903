#include "engine.h"

#include <stdlib.h>

/* Simple operations that take about as long as waking a thread does, several times over. */
enum { WORK_PER_THREAD = 1 << 19 };

int nd_deserved_threads(const nd_thread_pool *pool, double work) {
    if (work < 2 * WORK_PER_THREAD) return 1;
    int limit = nd_thread_pool_limit(pool);
    return work / WORK_PER_THREAD < limit ? (int)(work / WORK_PER_THREAD) : limit;
}

nd_status nd_cpu_engine_run(const nd_cpu_engine *engine, const nd_kernel_call *call) {
    nd_program program;
    if (!nd_program_lower(&program, &engine->loops, call)) return ND_ERROR_UNSUPPORTED;
    double work = program.cost;
    for (int i = 0; i < call->rank; i++) work *= (double)call->extents[i];
    int threads = nd_deserved_threads(engine->pool, work);
    switch (call->kind) {
    case ND_KERNEL_MAP: return nd_run_map(&program, engine->pool, threads);
    case ND_KERNEL_REDUCE: return nd_run_reduction(&program, engine->pool, threads);
    case ND_KERNEL_SCAN: return nd_run_scan(&program, engine->pool, threads);
    /* Points may meet in the output, so they cannot be shared out. */
    case ND_KERNEL_SCATTER: return nd_run_map(&program, engine->pool, 1);
    default: return ND_ERROR_UNSUPPORTED;
    }
}

/* By hand, because aligned_alloc misses malloc's fast path and small calls would feel it. */
bool nd_scratch_allocate(nd_scratch *scratch, size_t shared_bytes, size_t slot_bytes, int slots) {
    shared_bytes = nd_scratch_round(shared_bytes);
    scratch->slot_bytes = nd_scratch_round(slot_bytes);
    char *allocation =
        malloc(ND_SCRATCH_ALIGNMENT + shared_bytes + (size_t)slots * scratch->slot_bytes);
    if (!allocation) return false;
    scratch->allocation = allocation;
    scratch->shared = allocation + (-(uintptr_t)allocation & (ND_SCRATCH_ALIGNMENT - 1));
    scratch->slots = scratch->shared + shared_bytes;
    return true;
}
