#include "engine.h"

#include <stdlib.h>

enum { OPERATIONS_PER_NANOSECOND = 12, STRIDED_COST = 6, SHORT_ROW = 64 };

int nd_deserved_threads(const nd_thread_pool *pool, double work) {
    return nd_thread_pool_deserved(pool, work / OPERATIONS_PER_NANOSECOND);
}

/* Roughly, whether a map moves the operand's elements one by one, or a few at a time. */
static bool is_strided(const nd_kernel_call *call, const nd_kernel_operand *operand) {
    int last = call->rank - 1;
    if (call->kind != ND_KERNEL_MAP || last < 1 || operand->dtype == ND_DTYPE_NONE) return false;
    return llabs(operand->strides[last]) > 1 ||
           (call->extents[last] < SHORT_ROW && operand->strides[last - 1] != call->extents[last]);
}

nd_status nd_cpu_engine_run(const nd_cpu_engine *engine, const nd_kernel_call *call) {
    nd_program program;
    if (!nd_program_lower(&program, &engine->loops, call)) return ND_ERROR_UNSUPPORTED;
    double work = program.cost;
    for (int i = 0; i < call->input_count; i++)
        work += is_strided(call, &call->inputs[i]) ? STRIDED_COST : 0;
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
