/* Runs the steps of the search for nearest points on the thread pool. */
#include "cpu_primitives.h"

#include "primitives/nearest.h"
#include "thread_pool.h"

enum { THREAD_TERMS = 1 << 16 /* what pays for waking a thread */, CHUNKS_PER_THREAD = 8 };

typedef struct pass_in_chunks {
    nd_nearest_search search;
    nd_nearest_pass pass;
    int64_t chunk_steps;
} pass_in_chunks;

static void run_chunk(void *shared, int slot, int64_t chunk) {
    (void)slot;
    const pass_in_chunks *self = shared;
    int64_t step = chunk * self->chunk_steps, end = step + self->chunk_steps;
    for (; step < end && step < self->search.steps[self->pass]; step++)
        (self->search.distances.dtype == ND_F32 ? nd_nearest_step_f32 : nd_nearest_step_f64)(
            &self->search, self->pass, step);
}

static nd_status supports(void *pool, int device, const nd_call *call, nd_plan *plan) {
    (void)device;
    nd_nearest_search search;
    if (!nd_nearest_describe(call, nd_thread_pool_limit(pool), NULL, &search)) return ND_DECLINED;
    plan->workspace_bytes = search.workspace_bytes;
    return ND_OK;
}

static nd_status run(void *pool, nd_context *context, const nd_call *call, const nd_plan *plan,
                     const nd_workspace *workspace) {
    (void)context, (void)plan;
    int limit = nd_thread_pool_limit(pool);
    pass_in_chunks self;
    if (!nd_nearest_describe(call, limit, workspace->device, &self.search)) return ND_DECLINED;
    const nd_operand *points = &self.search.points.given;
    for (self.pass = 0; self.pass < ND_NEAREST_PASSES; self.pass++) {
        int64_t steps = self.search.steps[self.pass];
        int64_t rows = self.pass == ND_SEARCH_PARTS ? points->rows / self.search.parts : 1;
        double terms = (double)steps * (double)rows * (double)points->columns;
        int threads = (int)fmin(terms / THREAD_TERMS + 1, limit);
        self.chunk_steps = (steps - 1) / ((int64_t)threads * CHUNKS_PER_THREAD) + 1;
        nd_thread_pool_run(pool, threads, run_chunk, &self, (steps - 1) / self.chunk_steps + 1);
    }
    return ND_OK;
}

const nd_primitive_row nd_cpu_nearest = {ND_PRIMITIVE_NEAREST, supports, run};
